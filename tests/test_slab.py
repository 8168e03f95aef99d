import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from shmlib.datasets.weather import station_weather
from shmlib.records import WEATHER
from shmlib.structures import slab
from shmlib.structures.linear import LinearResponse


@pytest.fixture(scope="module")
def record():
    return slab.simulate_slab(station_weather("Perth", "simulated"))


def test_frequencies_match_the_two_span_beam():
    # Pinned-pinned and pinned-clamped spans; the short overhangs lower them a little.
    roots = np.array([np.pi, 3.9266, 2 * np.pi, 7.0686])
    exact = roots**2 / (2 * np.pi * 3.0**2) * np.sqrt(30e9 * 0.1**2 / 12 / 2400)
    ratio = slab.bending_frequencies(30e9) / exact
    assert np.all((ratio > 0.99) & (ratio < 1))


def test_a_small_crack_takes_its_share_of_the_strain_energy():
    zone = 0.4 / 3
    share = (zone + np.sin(np.pi * zone) / np.pi) / 2
    drop = slab.crack_drop(0.1)
    assert drop["f1"] == pytest.approx(0.1 * share / 2, rel=0.01)
    assert drop["f3"] < drop["f1"] / 10  # mode 3 has a node there
    with pytest.raises(ValueError, match="under 100"):
        slab.crack_drop(100)


def test_the_record_matches_what_is_published(record):
    assert record.index.normalize().nunique() == 136
    assert record.loc["2003-06":"2005-03"].equals(record)
    assert (record["f1"].min(), record["f1"].max()) == pytest.approx((17.33, 18.26), abs=0.15)
    assert record.attrs["origin"] == "simulated"


def test_weather_of_other_years_is_refused():
    with pytest.raises(ValueError, match="136 days"):
        slab.simulate_slab(station_weather("Perth", "simulated").loc["2010":])


def test_the_linear_model_agrees_with_scikit_learn_and_the_assumed_softening(record):
    response = LinearResponse().fit(record)
    oracle = LinearRegression().fit(record[WEATHER], record[slab.MODES])
    np.testing.assert_allclose(response.predict(record), oracle.predict(record[WEATHER]))
    per_kelvin = 100 * response.coefficients_.loc["temperature"] / record[slab.MODES].mean()
    np.testing.assert_allclose(per_kelvin, -0.45 / 2, rtol=0.15)


def test_a_spread_gives_each_mode_its_own_sensitivity(record):
    def per_kelvin(rows):
        return LinearResponse().fit(rows).coefficients_.loc["temperature"] / rows[slab.MODES].mean()

    varied = slab.simulate_slab(station_weather("Perth", "simulated"), mode_spread=0.5)
    ratio = per_kelvin(varied) / per_kelvin(record)
    assert ratio.between(0.45, 1.55).all() and np.ptp(ratio) > 0.2


def test_drawn_readings_have_the_records_scatter(record):
    response = LinearResponse().fit(record)
    drawn = response.sample(pd.DataFrame({"temperature": 20.0, "humidity": 50.0}, range(20_000)))
    residuals = record[slab.MODES] - response.predict(record)
    np.testing.assert_allclose(drawn[slab.MODES].cov(), residuals.cov(), rtol=0.06)


def test_missing_or_constant_humidity_is_named(record):
    with pytest.raises(ValueError, match=r"needs humidity; available are .*temperature"):
        LinearResponse().fit(record.drop(columns="humidity"))
    with pytest.raises(ValueError, match="both vary"):
        LinearResponse().fit(record.assign(humidity=50.0))
