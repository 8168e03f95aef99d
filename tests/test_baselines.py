import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import decomposition
from sklearn.metrics.pairwise import rbf_kernel

from shmlib.detectors import FactorAnalysis, GaussianMixture, KernelPCA, Mahalanobis, thresholds
from shmlib.structures.simulated import simulate_record

BASELINES = [Mahalanobis, FactorAnalysis, GaussianMixture, KernelPCA]


def two_factors(rows, seed=0):
    rng = np.random.default_rng(seed)
    loadings = np.array([[1, 1, 1, 1, 1, 1], [1, -1, 0.5, -0.5, 0, 1]])
    return 5 + rng.normal(size=(rows, 2)) @ loadings + 0.3 * rng.normal(size=(rows, 6))


def test_kde_limit_leaves_alpha_above_it():
    scores = np.random.default_rng(0).chisquare(3, 500) * 1e-9
    limit = thresholds.kde_limit(scores, 0.01)
    assert stats.gaussian_kde(scores).integrate_box_1d(limit, np.inf) == pytest.approx(0.01)


def test_chi_square_limits():
    assert thresholds.chi_square_limit(2, 0.05) == pytest.approx(-2 * np.log(0.05))
    scores = 0.3 * np.random.default_rng(0).chisquare(5, 200_000)
    limit = thresholds.scaled_chi_square_limit(scores, 0.01)
    assert limit == pytest.approx(0.3 * stats.chi2.isf(0.01, 5), rel=0.01)


@pytest.mark.parametrize("scores", [[], [1, 1, 1], [1, 2, np.nan]])
def test_limits_refuse_unusable_scores(scores):
    with pytest.raises(ValueError, match="two different"):
        thresholds.kde_limit(scores, 0.01)


def test_mahalanobis_agrees_with_scipy_and_with_a_single_cluster():
    rows, new = two_factors(300), two_factors(20, seed=1)
    precision = np.linalg.inv(np.cov(rows.T, ddof=0))
    expected = cdist(new, [rows.mean(axis=0)], "mahalanobis", VI=precision)[:, 0] ** 2
    for detector in (Mahalanobis(), GaussianMixture(components=1)):
        assert detector.fit(rows).damage_index(new) == pytest.approx(expected, rel=1e-3)


def test_mixture_finds_the_clusters_and_measures_to_the_nearest():
    centres = np.array([[0, 0], [20, 0], [0, 20]])
    rows = np.repeat(centres, 500, axis=0) + np.random.default_rng(0).normal(size=(1500, 2))
    detector = GaussianMixture().fit(rows)
    assert detector.components_ == 3
    assert detector.damage_index([[23, 0], [0, 10]]) == pytest.approx([9, 100], rel=0.15)


def test_factor_analysis_finds_the_factors_and_agrees_with_a_fit_to_every_row():
    rows = two_factors(2000)
    detector = FactorAnalysis().fit(rows)
    assert detector.factors_ == 2
    points = stats.zscore(rows)
    model = decomposition.FactorAnalysis(2, svd_method="lapack").fit(points)
    expected = np.square(points - model.transform(points) @ model.components_).sum(axis=1)
    assert detector.damage_index(rows) == pytest.approx(expected, abs=0.02 * expected.mean())


@pytest.mark.parametrize(("rows", "tolerance"), [(200, 1e-6), (900, 1e-3)])
def test_kernel_pca_agrees_with_the_dense_solution(rows, tolerance):
    healthy = simulate_record(rows=rows, frost=True).filter(regex="^f").to_numpy()
    new = healthy[::10] * [1, 0.99, 1, 1]
    detector = KernelPCA().fit(healthy)
    points, fresh = stats.zscore(healthy), stats.zmap(new, healthy)
    gamma = 0.5 / detector.width_**2
    dense = decomposition.KernelPCA(kernel="rbf", gamma=gamma).fit(points)
    kept = np.searchsorted(np.cumsum(dense.eigenvalues_) / dense.eigenvalues_.sum(), 0.99) + 1
    length = 1 - 2 * rbf_kernel(fresh, points, gamma).mean(axis=1)
    length += rbf_kernel(points, gamma=gamma).mean()
    expected = length - np.square(dense.transform(fresh)[:, :kept]).sum(axis=1)
    assert detector.components_ == kept
    assert detector.damage_index(new) == pytest.approx(expected, rel=tolerance)


def test_kernel_pca_scores_in_bounded_memory():
    detector, rows = KernelPCA().fit(two_factors(500)), two_factors(100_000)
    tracemalloc.start()
    detector.damage_index(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # the whole kernel matrix would take 320 MB


@pytest.mark.parametrize("baseline", BASELINES)
def test_false_alarms_are_near_alpha_whatever_the_units(baseline):
    rows, new = two_factors(2000), two_factors(5000, seed=1)
    detector = baseline(alpha=0.05).fit(rows)
    assert detector.predict(new).mean() == pytest.approx(0.05, abs=0.02)
    assert detector.predict(new + np.array([0, 0, 0, 0, -4, 0])).mean() > 0.9
    units = np.array([1, 1000, 1, 0.001, 1, 1])
    rescaled = baseline(alpha=0.05).fit(rows * units)
    assert rescaled.damage_index(new * units) == pytest.approx(detector.damage_index(new), rel=1e-4)


def test_records_are_matched_by_name_and_calibration_is_pooled():
    record = simulate_record(rows=300)
    detector = Mahalanobis().fit(record[:200], calibration=record[200:])
    plain = record[["f1", "f2", "f3", "f4"]].to_numpy()
    expected = Mahalanobis().fit(plain).damage_index(plain)
    assert detector.damage_index(record[record.columns[::-1]]) == pytest.approx(expected)
    assert detector.damage_index(plain[0]) == pytest.approx(expected[:1])
    assert detector.predict(record[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda record: Mahalanobis().predict(record), "call fit"),
        (lambda record: Mahalanobis(alpha=5).fit(record), "between 0 and 1"),
        (lambda record: Mahalanobis().fit(record[:4]), "too few"),
        (lambda record: Mahalanobis().fit(record.assign(f2=5.0)), "f2 never changes"),
        (lambda record: Mahalanobis().fit(record.shift().to_numpy()), "missing or infinite"),
        (lambda record: Mahalanobis().fit(record).predict(record[["f1", "f2", "f4"]]), "lack f3"),
        (lambda record: Mahalanobis().fit(record).predict([[1, 2]]), "fitted on 4 modes"),
        (lambda record: FactorAnalysis(factors=4).fit(record), "more modes than factors"),
        (lambda record: FactorAnalysis().fit(record[["f1"]]), "more modes than factors"),
        (lambda record: KernelPCA(variance=99).fit(record), "between 0 and 1"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(simulate_record(rows=50))


def test_alarm_rules_and_limits_do_not_load_scikit_learn():
    code = (
        "import sys, shmlib.detectors.alarms, shmlib.detectors.thresholds, shmlib.evaluation;"
        "sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
