import numpy as np
import pytest

from shmlib.structures.simulated import simulate_record


def test_record_has_the_layout_asked_for():
    record = simulate_record(modes=3, rows=900, interval="7D", humidity=True, dropouts=0.1)
    assert list(record) == ["f1", "f2", "f3", "temperature", "humidity"]
    assert (record.index[1] - record.index[0]).days == 7
    assert record.isna().to_numpy().mean() == pytest.approx(0.1, abs=0.02)
    assert record.attrs["origin"] == "simulated"


@pytest.mark.parametrize(("over", "halfway"), [("0D", 2.0), ("20D", 1.0)])
def test_damage_is_the_only_difference_between_twins(over, halfway):
    healthy = simulate_record(modes=2)
    damaged = simulate_record(modes=2, damage=[0, 2], damage_from="2021-06-01", damage_over=over)
    drop = 100 * (1 - damaged / healthy)
    assert np.allclose(drop[:"2021-05-31"], 0)
    assert np.allclose(drop.loc["2021-06-11 00:00"], [0, halfway, 0])
    assert np.allclose(drop["2021-06-21":], [0, 2, 0])


def test_frost_stiffens_only_in_the_cold():
    plain, frosty = simulate_record(), simulate_record(frost=True)
    gain = 100 * (frosty.f1 / plain.f1 - 1)
    assert gain[plain.temperature > 6].max() < 0.01
    assert gain[plain.temperature < -3].min() > 1


def test_warming_accumulates_over_the_record():
    change = simulate_record(warming=4).temperature - simulate_record().temperature
    assert np.allclose(change.iloc[[0, -1]], [0, 4])


@pytest.mark.parametrize("options", [{"damage": 1}, {"damage": [1, 2]}, {"rows": 0}])
def test_contradictory_options_are_refused(options):
    with pytest.raises(ValueError, match=r"damage|rows"):
        simulate_record(**options)
