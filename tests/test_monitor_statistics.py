"""Monitor's parts against distributions whose answers are known."""

import numpy as np
import pytest
from scipy import stats

from shmlib import Monitor
from shmlib.detectors.monitor.curve import fit_curve
from shmlib.detectors.monitor.evidence import TAILS, surprise, weigh
from shmlib.detectors.monitor.window import pool, shared_variance
from shmlib.structures.simulated import simulate_record

COVARIANCE = 0.09 * np.array([[1, 0.6, 0.3], [0.6, 1, 0.5], [0.3, 0.5, 1]])


def truth(temperature):
    return np.outer(-temperature, [0.1, 0.05, 0.08]) + np.outer(
        np.maximum(-temperature, 0), [0.4] * 3
    )


def readings(seed, rows=8000):
    rng = np.random.default_rng(seed)
    temperature = rng.uniform(-10, 20, rows)
    return temperature, truth(temperature) + rng.multivariate_normal([0, 0, 0], COVARIANCE, rows)


@pytest.fixture(scope="module")
def curve():
    temperature, values = readings(0)
    return fit_curve(temperature, 0 * temperature, values, latent=False, days=300, without="")


def test_curve_recovers_a_bend_and_extrapolates_the_warm_slope(curve):
    temperature = np.array([-8.0, -3, 2, 10, 18, 30])
    assert curve.at(temperature) == pytest.approx(truth(temperature), abs=0.06)


@pytest.mark.parametrize("present", [[0, 1, 2], [0, 2]])
def test_evidence_is_the_generalised_least_squares_z_score(curve, present):
    residual, temperature = np.array([-0.5, -0.2, 0.1])[present], np.array([10.0])
    values = np.full((1, 3), np.nan)
    values[0, present] = curve.at(temperature)[0, present] + residual
    covariance = curve.covariance[curve.node(temperature)[0]][np.ix_(present, present)]
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    patterns = whiten @ np.column_stack([np.eye(len(present)), np.ones(len(present))])
    expected = -(whiten @ residual) @ patterns / np.linalg.norm(patterns, axis=0)
    drops = weigh(curve, values, temperature, np.zeros(1), 1).drops[0]
    assert drops[~np.isnan(drops)] == pytest.approx(expected)


@pytest.mark.parametrize("tests", [1, 2, 8])
def test_surprise_is_a_tail_probability_for_any_number_of_modes(tests):
    drops = np.full((100_000, 8), np.nan)
    drops[:, :tests] = np.random.default_rng(0).standard_t(TAILS, (100_000, tests))
    assert stats.kstest(10 ** -surprise(drops), "uniform").statistic < 0.006


def test_pooled_evidence_has_unit_variance_under_wander():
    rng = np.random.default_rng(0)
    lasting = np.repeat(rng.normal(size=(2000, 2)), 200, axis=0)
    drops = np.sqrt(0.3) * lasting + np.sqrt(0.7) * rng.normal(size=lasting.shape)
    drops[rng.random(drops.shape) < 0.3] = np.nan
    wander = shared_variance(drops, 12)
    assert wander == pytest.approx(0.3, abs=0.05)
    assert np.nanstd(4 * pool(drops, wander, 12, 4), axis=0) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("seed", [100, 101, 102, 103])
def test_a_passing_dip_in_the_healthy_summer_does_not_hide_later_damage(seed):
    record = simulate_record(rows=2920, wander=0.1, seed=seed).drop(columns="temperature")
    record.loc["2021-07-20":"2021-07-27", "f2"] *= 0.98
    later = record[1460:].assign(f2=lambda rows: 0.95 * rows["f2"])
    assert Monitor().fit(record[:1460]).assess(later)["alarm"].mean() > 0.99
