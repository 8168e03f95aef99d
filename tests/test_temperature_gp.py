import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from shmlib import datasets
from shmlib.structures.scatter import Scatter
from shmlib.structures.temperature_gp import TemperatureGP, held_out_errors


def at(*temperatures):
    return pd.DataFrame({"temperature": temperatures})


def truth(temperature):
    curve = 1 - 0.001 * temperature + 0.08 * np.clip(-temperature / 4, 0, 1)
    return np.outer(curve, [4.0, 10.0])


def bridge(low=-8, high=30, rows=2000):
    rng = np.random.default_rng(0)
    temperature = rng.uniform(low, high, rows)
    frequencies = truth(temperature) * (1 + rng.normal(0, 0.003, (rows, 2)))
    times = pd.date_range("2020", periods=rows, freq="6h", name="time")
    return pd.DataFrame(frequencies, times, ["f1", "f2"]).assign(temperature=temperature)


@pytest.fixture(scope="module")
def model():
    return TemperatureGP().fit(bridge())


def test_a_known_curve_is_recovered_and_extrapolated(model):
    grid = at(*np.linspace(-20, 45, 60))
    np.testing.assert_allclose(model.predict(grid), truth(grid["temperature"]), rtol=0.004)
    assert model.frost_ == pytest.approx((0, -4), abs=0.5)


def test_a_constant_mean_turns_back_where_the_bilinear_one_goes_on(model):
    plain = TemperatureGP(mean="constant").fit(bridge())
    assert plain.predict(at(30, 70))["f1"].diff().iloc[-1] > 0
    assert model.predict(at(30, 70))["f1"].diff().iloc[-1] == pytest.approx(-0.16, rel=0.1)


def test_doubt_grows_outside_the_record_and_a_reading_adds_its_scatter(model):
    inside, outside = model.uncertainty(at(15, 60))["f1"]
    assert outside > 2 * inside
    reading = model.uncertainty(at(15), scatter=True)["f1"].item()
    assert reading == pytest.approx(0.003 * truth(np.array([15]))[0, 0], rel=0.2)


def test_a_record_without_frost_gets_a_straight_line():
    mild = TemperatureGP().fit(bridge(low=8, rows=60))
    assert mild.frost_ is None
    np.testing.assert_allclose(mild.predict(at(40)), truth(np.array([40])), rtol=0.005)


def test_adjusting_finds_the_drop_and_leaves_the_healthy_model_alone(model):
    damaged = bridge(low=18, high=25, rows=200) * [0.98, 0.9, 1]
    adjusted = model.adjusted_to(damaged)
    np.testing.assert_allclose(adjusted.drop_, [2, 10], atol=0.1)
    ratio = adjusted.predict(at(-6)) / model.predict(at(-6))
    np.testing.assert_allclose(ratio, [[0.98, 0.9]], atol=0.001)
    np.testing.assert_allclose(adjusted.adjusted_to(damaged).drop_, adjusted.drop_)


def test_held_out_blocks_are_calibrated_and_never_fitted_on():
    record = bridge(rows=1200)
    assert held_out_errors(TemperatureGP(), record, blocks=2)["score"].std(
        axis=0
    ).to_numpy() == pytest.approx(1, abs=0.12)
    record.iloc[600:, 0] *= 1.05
    errors = held_out_errors(TemperatureGP(), record, blocks=2)
    assert errors["error"]["f1"][errors["block"] == 2].mean() == pytest.approx(5, abs=0.2)


def test_gaps_a_stuck_mode_and_a_time_zone_do_not_stop_the_fit():
    record = bridge(rows=300).assign(f2=10.0).tz_localize("UTC")
    record.iloc[::7, 0] = record.iloc[::11, 2] = np.nan
    drawn = TemperatureGP().fit(record).sample(record.dropna())
    assert drawn.notna().all(axis=None)
    np.testing.assert_allclose(drawn["f2"], 10, atol=1e-3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda record: record.drop(columns="temperature"), "no temperature"),
        (lambda record: record.assign(temperature=record["temperature"] + 273), "unit"),
        (lambda record: record.assign(temperature=20.0), "span"),
        (lambda record: record.iloc[:10], "50 complete readings"),
        (lambda record: record.reset_index(drop=True), "indexed by time"),
    ],
)
def test_an_unusable_record_is_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        TemperatureGP().fit(spoil(bridge(rows=100)))


def test_scatter_keeps_size_correlation_and_persistence():
    rng, times = np.random.default_rng(0), pd.date_range("2020", periods=20_000, freq="h")
    temperature = rng.uniform(-10, 30, len(times))
    noise = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], len(times))
    residuals = lfilter([0.6], [1, -0.8], noise, axis=0) * np.where(temperature < 0, 3, 1)[:, None]
    scatter = Scatter().fit(times, temperature, residuals)

    def draw(degrees, times):
        return pd.DataFrame(scatter.sample(times, np.full(len(times), degrees)))

    warm, cold = draw(20.0, times), draw(-5.0, times)
    assert (warm[0].std(), cold[0].std()) == pytest.approx((1, 3), rel=0.1)
    assert warm[0].corr(warm[1]) == pytest.approx(0.7, abs=0.06)
    assert warm[0].autocorr() == pytest.approx(0.8, abs=0.06)
    weekly = draw(20.0, pd.date_range("2020", periods=3000, freq="7D"))
    assert weekly[0].autocorr() == pytest.approx(0, abs=0.06)


def test_measured_z24_is_predicted_on_held_out_blocks(measured_data):
    record = datasets.z24("measured")
    errors = held_out_errors(TemperatureGP(), record[record.index < datasets.Z24_HEALTHY_UNTIL])
    assert errors["error"]["f1"].std() < 1
    assert (errors["score"].abs() < 1.96).mean(axis=None) > 0.88
