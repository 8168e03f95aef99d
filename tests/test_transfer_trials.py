import numpy as np
import pandas as pd
import pytest

from shmlib.detectors import Mahalanobis
from shmlib.evaluation import apply_drop
from shmlib.evaluation import transfer as trials
from shmlib.structures.simulated import simulate_record
from shmlib.transfer import (
    JointDistributionAdaptation,
    NoAdaptation,
    TransferDetector,
    shared_modes,
)

YEARS = simulate_record(modes=3, rows=730, interval="1D")
SOURCE, TARGET = YEARS.loc["2021"], apply_drop(YEARS.loc["2022"], 20)
DAMAGED = apply_drop(TARGET[:73], 4, only="f2")
RIVALS = trials.rival_routes(JointDistributionAdaptation(), Mahalanobis(alpha=0.05))


@pytest.fixture
def spy():
    """A method that notes the target's times that it is fitted on, and those that it scores."""

    class Spy(TransferDetector):
        def fit(self, source, target):
            fitted.append(target.index)
            return super().fit(source, target)

        def assess(self, record):
            scored.append(record.index)
            return super().assess(record)

    fitted, scored = [], []
    return {"spy": Spy(NoAdaptation(), Mahalanobis())}, fitted, scored


def test_a_method_that_flags_everything_scores_the_share_of_damaged_rows():
    scores = trials.paper_protocol(RIVALS, SOURCE, TARGET, DAMAGED, seeds=[0]).loc[0]
    assert list(scores.loc["no adaptation"]) == pytest.approx([1, 0, 0.5, 1 / 6])
    assert (scores.drop("no adaptation")["accuracy"] > 0.85).all()


def test_pooled_standardising_alone_is_no_adaptation():
    fitted = trials.fit_routes(trials.with_pooled(RIVALS), SOURCE, TARGET)
    assert fitted.keys() - RIVALS.keys() == {"standardising, pooled", "JDA, pooled"}
    raw = fitted["no adaptation"].damage_index(DAMAGED)
    np.testing.assert_allclose(fitted["standardising, pooled"].damage_index(DAMAGED), raw)
    assert not RIVALS["JDA"].adaptation.pooled


def test_with_one_cluster_covariance_alignment_borrows_nothing():
    fitted = trials.fit_routes(RIVALS, SOURCE, TARGET)
    own = fitted[trials.OWN_ROWS].damage_index(DAMAGED)
    np.testing.assert_allclose(fitted["covariance alignment"].damage_index(DAMAGED), own)


def test_without_damaged_rows_accuracy_counts_false_alarms_only():
    fitted = trials.fit_routes(RIVALS, SOURCE, TARGET)
    scores = trials.score_routes(fitted, TARGET, DAMAGED[:0])
    np.testing.assert_allclose(scores["accuracy"], 1 - scores["false alarms"])
    assert scores["missed"].isna().all()


def test_the_papers_protocol_fits_a_fresh_half_and_scores_every_row(spy):
    routes, fitted, scored = spy
    trials.paper_protocol(routes, SOURCE, TARGET, DAMAGED, seeds=[0, 1])
    assert [len(times) for times in fitted] == [182, 182]
    assert not fitted[0].equals(fitted[1])
    assert scored[0].equals(TARGET.index.append(DAMAGED.index))


def test_a_rehearsal_scores_no_row_that_it_fitted(spy):
    routes, fitted, scored = spy
    trials.rehearse(routes, SOURCE, TARGET)
    assert len(fitted[0]) + scored[0].nunique() == len(TARGET)
    assert not any(times.isin(fitted[0]).any() for times in scored)


def test_a_rehearsal_rejects_a_kernel_that_hides_damage():
    narrow = TransferDetector(JointDistributionAdaptation(width=0.2), Mahalanobis())
    routes = {"narrow": narrow, "linear": trials.jda_routes(Mahalanobis())["linear"]}
    missed = trials.rehearse(routes, SOURCE, TARGET)["missed"]
    assert missed["narrow"] > 0.9 > 0.4 > missed["linear"]


def test_a_learning_curve_counts_days_with_readings_and_scores_the_others(spy):
    routes, fitted, scored = spy
    trials.learning_curve(routes, SOURCE, TARGET[::2], DAMAGED, days=[20])
    assert fitted[0].equals(TARGET.index[:40:2]) and fitted[-1][-1] == TARGET.index[-1]
    assert scored[0].equals(TARGET.index[40::2].append(DAMAGED.index))


def test_candidates_differ_in_what_they_are_trained_on():
    routes = trials.candidate_routes(JointDistributionAdaptation(), {"one": Mahalanobis()})
    fitted = trials.fit_routes(routes, SOURCE, TARGET[:60])
    assert len({route.damage_index(DAMAGED)[0] for route in fitted.values()}) == 7


def test_shared_modes_keep_a_reading_that_lacks_only_an_unshared_mode():
    source = SOURCE.assign(f3=np.nan)
    target = TARGET.drop(columns="f3").assign(f1=lambda rows: rows["f1"].shift())
    first, second = shared_modes(source, target)
    assert list(first) == list(second) == ["f1", "f2", "temperature"]
    assert (len(first), len(second), first.attrs["origin"]) == (365, 364, "simulated")
    with pytest.raises(ValueError, match="no mode in common"):
        shared_modes(source, pd.DataFrame({"f9": [1.0]}))


def test_impossible_trials_are_refused():
    with pytest.raises(ValueError, match="12 healthy target rows"):
        trials.rehearse(RIVALS, SOURCE, TARGET[:5])
    with pytest.raises(ValueError, match="365 healthy days"):
        trials.learning_curve(RIVALS, SOURCE, TARGET, DAMAGED, days=[365])
    with pytest.raises(ValueError, match="at least one seed"):
        trials.paper_protocol(RIVALS, SOURCE, TARGET, DAMAGED, seeds=[])
