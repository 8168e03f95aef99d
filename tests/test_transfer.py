import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eig
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import shmlib
from shmlib.datasets import Case
from shmlib.detectors import Mahalanobis
from shmlib.evaluation import apply_drop
from shmlib.structures.simulated import simulate_record
from shmlib.transfer import (
    CovarianceAlignment,
    JointDistributionAdaptation,
    NegativeTransferWarning,
    NoAdaptation,
    RatioAlignment,
    Standardisation,
    TransferDetector,
    check_transfer,
)

KERNELS = {
    "linear": lambda x, width: x @ x.T,
    "gaussian": lambda x, width: rbf_kernel(x, gamma=0.5 / width**2),
    "linear+exponential": lambda x, width: x @ x.T + np.exp(-euclidean_distances(x) / width),
}


def bridge(rows, *, scale=1.0, seed=0, low=-10, high=30):
    rng = np.random.default_rng(seed)
    temperature = rng.uniform(low, high, rows)
    change = np.outer(temperature, [-1e-3, -2e-3, -1e-3])
    change += np.outer(np.clip(-temperature, 0, None), [0.01, 0.004, 0.002])
    values = scale * np.array([4, 5, 10]) * (1 + change + rng.normal(0, 0.004, (rows, 3)))
    return pd.DataFrame(values, columns=["f1", "f2", "f3"]).assign(temperature=temperature)


def standardised(rows, healthy):
    rows, healthy = (np.asarray(each)[:, :3] for each in (rows, healthy))
    return (rows - healthy.mean(axis=0)) / healthy.std(axis=0)


def dense(kernel, in_source, classes, mu):
    """Eqs. 2 and 3 entry by entry, solved as they stand by the unsymmetric solver."""
    n = len(kernel)
    groups = [np.ones(n, bool)] + ([] if classes is None else [classes == c for c in {*classes}])
    mismatch = np.zeros((n, n))
    for group in groups:
        s, t = group & in_source, group & ~in_source
        if s.any() and t.any():
            mismatch[np.ix_(s, s)] += 1 / s.sum() ** 2
            mismatch[np.ix_(t, t)] += 1 / t.sum() ** 2
            mismatch[np.ix_(s, t)] -= 1 / (s.sum() * t.sum())
            mismatch[np.ix_(t, s)] -= 1 / (s.sum() * t.sum())
    left = kernel @ mismatch @ kernel + mu * np.eye(n)
    values, vectors = eig(left, kernel @ (np.eye(n) - 1 / n) @ kernel)
    smallest = np.argsort(np.abs(values))[:2]
    latent = kernel @ vectors[:, smallest].real
    return values[smallest].real, standardised(latent, latent)


def both(adaptation, source, target):
    return np.vstack([adaptation.transform(source, "source"), adaptation.transform(target)])


def assert_same_features(ours, theirs, atol):
    np.testing.assert_allclose(ours * np.sign(np.sum(ours * theirs, axis=0)), theirs, atol=atol)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("landmarks", "width", "mu", "atol"), [(200, 1, 1e-4, 1e-5), (120, 5, 0.1, 0.02)]
)
def test_jda_solves_the_dense_equations(kernel, landmarks, width, mu, atol):
    source, target = bridge(110), bridge(70, scale=0.7, seed=1, low=-3)
    rows = np.vstack([standardised(source, source), standardised(target, target)])
    values, latent = dense(KERNELS[kernel](rows, width), np.arange(180) < 110, np.zeros(180), mu)
    jda = JointDistributionAdaptation(kernel=kernel, width=width, mu=mu, landmarks=landmarks)
    assert_same_features(both(jda.fit(source, target), source, target), latent, atol)
    np.testing.assert_allclose(jda.eigenvalues_, values, rtol=atol)


@pytest.mark.parametrize("kernel", KERNELS)
def test_pooled_jda_solves_the_dense_equations(kernel):
    source, target = bridge(110), bridge(70, scale=0.9, seed=1, low=-3)
    rows = StandardScaler().fit_transform(pd.concat([source, target]).drop(columns="temperature"))
    np.testing.assert_allclose(
        both(Standardisation(pooled=True).fit(source, target), source, target), rows
    )
    _, latent = dense(KERNELS[kernel](rows, 1), np.arange(180) < 110, np.zeros(180), 1e-4)
    jda = JointDistributionAdaptation(kernel=kernel, width=1, mu=1e-4, pooled=True)
    assert_same_features(both(jda.fit(source, target), source, target), latent, 1e-4)


def test_pooled_linear_jda_is_blind_along_the_gap_between_the_means():
    source, target = bridge(200), bridge(200, scale=0.7, seed=1)
    jda = JointDistributionAdaptation(kernel="linear", mu=1e-8, pooled=True).fit(source, target)
    shifted = target + (source.mean() - target.mean())
    np.testing.assert_allclose(jda.transform(shifted), jda.transform(target), atol=1e-3)


def test_pseudo_labels_are_iterated_as_in_the_dense_equations():
    drop = [1, 0.96, 1, 1]
    healthy, target = bridge(60), bridge(30, scale=0.7, seed=1)
    source = pd.concat([healthy, bridge(30, seed=2) * drop])
    unknown = pd.concat([bridge(15, scale=0.7, seed=3), bridge(25, scale=0.7, seed=4) * drop])
    labels = np.repeat([0, 1], [60, 30])
    rows = np.vstack(
        [standardised(source, healthy), standardised(pd.concat([target, unknown]), target)]
    )
    kernel, in_source = KERNELS["gaussian"](rows, 2), np.arange(160) < 90
    first = latent = dense(kernel, in_source, None, 0.01)[1]
    for _ in range(4):
        guess = KNeighborsClassifier(1).fit(latent[:90], labels).predict(latent[120:])
        latent = dense(kernel, in_source, np.r_[labels, np.zeros(30), guess], 0.01)[1]

    jda = JointDistributionAdaptation(width=2, mu=0.01, iterations=4)
    jda.fit(source, target, source_labels=labels, unlabelled=unknown)
    assert_same_features(both(jda, source, pd.concat([target, unknown])), latent, 1e-5)
    np.testing.assert_array_equal(jda.pseudo_labels_, guess)
    assert np.abs(np.abs(first) - np.abs(latent)).max() > 0.1


def test_with_one_class_jda_is_tca_with_half_the_mu():
    source, target = bridge(80), bridge(60, seed=1, low=0)
    jda = JointDistributionAdaptation(width=1, mu=0.2).fit(source, target)
    tca = JointDistributionAdaptation(width=1, mu=0.1, iterations=0).fit(source, target)
    np.testing.assert_allclose(jda.transform(target), tca.transform(target), atol=1e-8)


@pytest.mark.parametrize("mu", [1e-10, 1e-4, 100])
def test_the_linear_kernel_gives_pca(mu):
    source, target = bridge(300), bridge(200, scale=0.7, seed=1, low=0)
    rows = np.vstack([standardised(source, source), standardised(target, target)])
    scores = PCA(2).fit_transform(rows)
    jda = JointDistributionAdaptation(kernel="linear", mu=mu).fit(source, target)
    assert_same_features(both(jda, source, target), standardised(scores, scores), 1e-7)


def test_repeated_rows_give_real_repeatable_features_row_by_row():
    source, target = pd.concat([bridge(12)] * 30), bridge(40, seed=1)
    jda = JointDistributionAdaptation().fit(source, target)
    latent = jda.transform(target)
    assert latent.dtype == float and np.isfinite(latent).all()
    again = JointDistributionAdaptation().fit(source, target)
    np.testing.assert_array_equal(again.transform(target), latent)
    np.testing.assert_allclose(jda.transform(target.iloc[7, :3].to_numpy()), latent[[7]], atol=1e-7)
    assert jda.transform(target[:0]).shape == (0, 2)


def test_fifty_thousand_rows_need_little_memory():
    source, target = bridge(25_000), bridge(25_000, seed=1)
    tracemalloc.start()
    JointDistributionAdaptation(kernel="linear+exponential").fit(source, target).transform(target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_covariance_alignment_whitens_both_domains():
    source, target = bridge(200), bridge(100, scale=3, seed=1, low=0)
    aligned = CovarianceAlignment().fit(source, target)
    for rows, domain in [(source, "source"), (target, "target")]:
        covariance = np.cov(aligned.transform(rows, domain).T, bias=True)
        np.testing.assert_allclose(covariance, np.eye(3), atol=1e-10)


def test_ratios_at_matched_temperatures_carry_a_winter_into_summer():
    source, winter = bridge(2000), bridge(60, scale=0.7, seed=1, high=0)
    summer = bridge(1000, scale=0.7, seed=2, low=15)

    def false_alarms(adaptation, target):
        detector = TransferDetector(adaptation, warn=False).fit(source, target)
        return detector.predict(summer).mean()

    assert false_alarms(RatioAlignment(), winter) < 0.1
    assert false_alarms(RatioAlignment(), winter.drop(columns="temperature")) > 0.8
    assert false_alarms(Standardisation(), winter) > 0.8


def test_transfer_keeps_the_false_alarm_rate_and_sees_damage():
    source, target, later = bridge(800), *(bridge(800, scale=0.7, seed=s) for s in (1, 2))
    with warnings.catch_warnings(action="error"):
        detector = TransferDetector().fit(source, target)
    assert detector.predict(later).mean() < 0.08
    assert detector.predict(later * 0.93).mean() > 0.7
    assert TransferDetector(NoAdaptation()).fit(source, target).predict(later).all()
    pooled = TransferDetector(NoAdaptation(), Mahalanobis(), train_on="both").fit(source, target)
    assert pooled.predict(later).mean() < 0.05


YEARS = simulate_record(modes=3, rows=3 * 730, interval="12h")
SOURCE, TARGET = YEARS.loc["2021"], apply_drop(YEARS.loc["2022":], 20)


def test_every_way_of_giving_the_source_fits_the_same_detector():
    known, later = TARGET.loc["2022"], TARGET.loc["2023"]
    plain = TransferDetector(RatioAlignment(), Mahalanobis())
    ahead = clone(TransferDetector(RatioAlignment(), Mahalanobis(), source=SOURCE))
    expected = clone(plain).fit(SOURCE, known).assess(later)
    for fitted in (
        clone(plain).fit(target=known, source=SOURCE),
        clone(plain).fit(SOURCE, target=known),
        clone(ahead).fit(known.assign(f4=known["f1"] * 9)),
        clone(ahead).fit(known[:100], calibration=known[100:]),
    ):
        pd.testing.assert_frame_equal(fitted.assess(later), expected)
    np.testing.assert_array_equal(expected["exceeds"], fitted.predict(later))
    for misuse in (lambda: plain.fit(known), lambda: ahead.fit(source=SOURCE, target=known)):
        with pytest.raises(ValueError, match="one source and one target"):
            misuse()


@pytest.mark.parametrize("adaptation", [JointDistributionAdaptation(), RatioAlignment()])
def test_columns_are_paired_by_name(adaptation):
    source, target = (rows.iloc[:, :3].set_axis([*"abc"], axis=1) for rows in (SOURCE, TARGET))
    detector = TransferDetector(adaptation, Mahalanobis(), warn=False)
    expected = clone(detector).fit(source, target).damage_index(target)
    fitted = clone(detector).fit(source, target[[*"cab"]])
    np.testing.assert_allclose(fitted.damage_index(target[[*"bca"]]), expected, rtol=1e-6)
    np.testing.assert_allclose(fitted.damage_index(target.iloc[0, ::-1]), expected[:1], rtol=1e-6)
    with pytest.raises(ValueError, match="under the same names"):
        detector.fit(source, target.rename(columns={"a": "d"}))


def test_gaps_are_bridged_and_an_empty_reading_is_not_scored():
    gappy = TARGET.mask(np.random.default_rng(0).random(TARGET.shape) < 0.15)
    gappy.iloc[-1] = np.nan
    fitted = TransferDetector(Standardisation(), Mahalanobis(), source=SOURCE).fit(gappy[:"2022"])
    healthy = fitted.assess(gappy.loc["2023"])
    assert healthy["scored"].mean() > 0.98 and not healthy["scored"].iloc[-1]
    assert healthy["exceeds"].mean() < 0.1
    assert fitted.assess(apply_drop(gappy.loc["2023"], 5, only="f2"))["exceeds"].mean() > 0.9


def test_compare_tries_a_detector_whose_source_is_given_in_advance():
    record = apply_drop(TARGET, 5, only="f2", since="2023-10-01")
    case = Case("twin", record, "2023-01-01", "2023-10-01", "2023-10-01")
    detectors = {
        name: TransferDetector(adaptation, Mahalanobis(), source=SOURCE)
        for name, adaptation in {"ratios": RatioAlignment(), "raw": NoAdaptation()}.items()
    }
    table = shmlib.compare(detectors, [case]).set_index("detector")
    assert table.loc["ratios", "false_alarms"] < 0.05 and table.loc["raw", "false_alarms"] == 1
    assert table.loc["ratios", "missed"] == 0 and table.loc["ratios", "false_episodes"] == 0


def test_a_detector_with_memory_sees_the_whole_record():
    class Counting(Mahalanobis):
        def _score(self, rows):
            return np.arange(len(rows), dtype=float)

    fitted = TransferDetector(Standardisation(), Counting(), warn=False).fit(SOURCE, TARGET)
    assert fitted.damage_index(bridge(5000))[-1] == 4999


def warnings_for(source, target):
    return set(check_transfer(source, target).query("warning").index)


def test_each_check_finds_its_own_kind_of_mismatch():
    source, twin = bridge(1000), bridge(400, scale=0.7, seed=1)
    assert not warnings_for(source, twin)
    assert "rows lacking" in warnings_for(source, twin[:20])
    assert "source's seasons that the target lacks" in warnings_for(source, bridge(400, low=10))
    assert "target's seasons that the source lacks" in warnings_for(bridge(400, low=10), twin)
    assert warnings_for(source, twin.assign(f1=twin.f1 + 30)) == {"ratio of relative scatter"}
    assert warnings_for(source, twin.assign(f2=twin.f2[::-1].values)) == {"gap in correlation"}
    assert "gap in shape" in warnings_for(source, twin.assign(f1=2 * twin.f1.mean() - twin.f1))


def test_without_temperatures_seasons_are_calendar_months():
    year = bridge(365).drop(columns="temperature").set_axis(pd.date_range("2020", periods=365))
    with pytest.warns(NegativeTransferWarning, match="only part of the source's seasons"):
        TransferDetector().fit(year, year[:90])
    year.loc["2020-06":] *= 0.95
    ratios = RatioAlignment().fit(year, 0.7 * year.loc[:"2020-02"])
    np.testing.assert_allclose(ratios.transform(0.7 * year), ratios.transform(year, "source"))


@pytest.mark.parametrize(
    ("settings", "spoil", "message"),
    [
        ({"kernel": "cubic"}, lambda t: t, "unknown kernel"),
        ({"mu": 0}, lambda t: t, "must be positive"),
        ({"landmarks": 10**6}, lambda t: t, "landmarks"),
        ({"kernel": "linear", "latent_dim": 4}, lambda t: t, "only 3 latent"),
        ({}, lambda t: t.drop(columns="f3"), "modes that they share"),
        ({}, lambda t: t.rename(columns={"f3": "f4"}), "modes that they share"),
        ({}, lambda t: t.assign(f1=4.0), "never changes"),
        ({}, lambda t: t[:0], "0 healthy rows"),
        ({}, lambda t: t.assign(f1=np.nan), "drop"),
    ],
)
def test_bad_input_is_refused(settings, spoil, message):
    with pytest.raises(ValueError, match=message):
        JointDistributionAdaptation(**settings).fit(bridge(50), spoil(bridge(50, seed=1)))


def test_an_unknown_domain_is_refused():
    with pytest.raises(ValueError, match="'source' or 'target'"):
        Standardisation().fit(bridge(9), bridge(9)).transform(bridge(9), domain="Target")
