from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shmlib import evaluation
from shmlib.detectors import Mahalanobis
from shmlib.detectors.alarms import consecutive_alarm
from shmlib.structures.simulated import simulate_record


def hourly(rows, **columns):
    return pd.DataFrame(columns, index=pd.date_range("2020-01-01", periods=rows, freq="h"))


class Shortfall:
    """Its index is how far f2 lies below 10 Hz, in percent, so every answer is known."""

    threshold_ = 1.1

    def damage_index(self, rows):
        return 100 * (1 - rows["f2"].to_numpy() / 10)


EVERY_READING = evaluation.DetectorAssessor(Shortfall(), rule=partial(consecutive_alarm, window=1))
MEDIAN_OF_12 = evaluation.DetectorAssessor(Shortfall())


@pytest.mark.parametrize("errors", [0, 200])
def test_interval_without_variation_is_the_exact_binomial_one(errors):
    exact = stats.binomtest(errors, 200).proportion_ci()
    assert evaluation.rate(np.arange(200) < errors) == pytest.approx((errors / 200, *exact))


def test_interval_matches_a_plain_block_bootstrap():
    rng = np.random.default_rng(0)
    flags = np.repeat(rng.random(120) < 0.3, 8)
    starts = rng.integers(960, size=(4000, 40, 1))
    shares = flags[(starts + np.arange(24)) % 960].mean(axis=(1, 2))
    expected = np.quantile(shares, [0.025, 0.975])
    assert evaluation.rate(flags)[1:] == pytest.approx(expected, abs=0.008)


def test_interval_covers_the_truth_when_errors_come_in_runs():
    rng = np.random.default_rng(1)
    rates = [evaluation.rate(np.repeat(rng.random(200) < 0.2, 6)) for _ in range(200)]
    assert 0.88 < np.mean([low < 0.2 < high for _, low, high in rates]) < 0.99


@pytest.mark.parametrize("flags", [[], [0.3, 0.9], [True, np.nan], [[True]]])
def test_rate_refuses_what_is_not_flags(flags):
    with pytest.raises(ValueError, match="True or False"):
        evaluation.rate(flags)


def test_auc_is_the_mann_whitney_statistic_even_with_ties_and_gaps():
    rng = np.random.default_rng(0)
    healthy, damaged = rng.integers(0, 10, 300), rng.integers(3, 13, 200)
    expected = stats.mannwhitneyu(damaged, healthy).statistic / (300 * 200)
    assert evaluation.auc([*healthy, np.nan], damaged) == pytest.approx(expected)
    curve = evaluation.roc(healthy, damaged)
    assert curve.loc[3].tolist() == pytest.approx([np.mean(healthy >= 3), 1])


def test_episodes_and_delay():
    alarm = hourly(8, alarm=np.array([1, 1, 0, 0, 0, 1, 0, 1], bool))["alarm"]
    episodes = evaluation.alarm_episodes(alarm)
    assert episodes["start"].dt.hour.tolist() == [0, 5, 7]
    assert episodes["end"].dt.hour.tolist() == [1, 5, 7]
    assert episodes["readings"].tolist() == [2, 1, 1]
    assert evaluation.alarm_episodes(alarm & False).empty
    assert evaluation.detection_delay(alarm, "2020-01-01 02:30") == 3
    assert evaluation.detection_delay(alarm[:5], "2020-01-01 02:00") == np.inf


def test_stages_run_to_the_next_entry_and_empty_ones_are_left_out():
    record = hourly(72, f2=np.repeat([9.0, 10, 9.78, 9.56], [24, 18, 6, 24]))
    diary = pd.Series(["crack", "break", "end"], pd.date_range("2020-01-02", periods=3))
    stages = evaluation.detection_by_stage(EVERY_READING.assess(record), diary)
    assert stages["stage"].tolist() == ["crack", "break"]
    assert stages["readings"].tolist() == [24, 24]
    assert stages["exceeds"].tolist() == [0.25, 1]
    assert stages["severity"].tolist() == pytest.approx([0, 4])


def test_drop_touches_only_the_chosen_modes_and_dates():
    record = hourly(2, f1=4.0, f2=10, temperature=20.0)
    lowered = evaluation.apply_drop(record, 5, only="f2", since="2020-01-01 01:00")
    assert lowered.to_numpy().tolist() == [[4, 10, 20], [4, 9.5, 20]]
    assert evaluation.apply_drop(record, [50, 10]).iloc[0].tolist() == [2, 9, 20]
    assert record["f2"].tolist() == [10, 10]
    with pytest.raises(ValueError, match="choose among"):
        evaluation.apply_drop(record, 1, only="temperature")
    with pytest.raises(ValueError, match="one for each of f1, f2"):
        evaluation.apply_drop(record, [1, 2, 3])


def test_a_drop_can_grow_evenly_to_its_full_size():
    lowered = evaluation.apply_drop(hourly(5, f1=10.0), 20, since="2020-01-01 01:00", over="2h")
    assert lowered["f1"].tolist() == pytest.approx([10, 10, 9, 8, 8])


def test_smallest_drop_is_the_first_step_past_the_threshold():
    record = hourly(200, f1=4.0, f2=10.0)
    assert evaluation.smallest_detectable_drop(MEDIAN_OF_12, record) == 1.25
    assert evaluation.smallest_detectable_drop(MEDIAN_OF_12, record, only="f1") == np.inf
    with pytest.raises(ValueError, match="48 healthy readings"):
        evaluation.smallest_detectable_drop(MEDIAN_OF_12, record[:47])


@pytest.mark.parametrize(("reading", "expected"), [(11, 1.25), (12, 0.25), (48, 0.25), (49, 1.25)])
def test_smallest_drop_counts_readings_12_to_48(reading, expected):
    record = hourly(60, f2=np.where(np.arange(1, 61) == reading, 9.9, 10))
    assert evaluation.smallest_detectable_drop(EVERY_READING, record) == expected


@pytest.mark.parametrize(("blind_windows", "expected"), [(1, 1.25), (2, 3.25)])
def test_smallest_drop_needs_nine_windows_in_ten(blind_windows, expected):
    record = hourly(264, f2=np.where(np.arange(264) < 24 * (blind_windows + 1), 10.2, 10))
    assert evaluation.smallest_detectable_drop(EVERY_READING, record) == expected


def test_a_median_of_12_needs_seven_lowered_readings():
    record = hourly(144, f2=10.0)
    assert evaluation.injected_delays(MEDIAN_OF_12, record, 2).tolist() == [7, 7, 7]
    assert np.isinf(evaluation.injected_delays(MEDIAN_OF_12, record, 1)).all()


def test_unscored_readings_feed_the_alarm_but_not_the_rates():
    record = hourly(80, f2=np.repeat([10, 9, 10, 9, 9, 10], [20, 2, 28, 10, 19, 1]))
    result = evaluation.evaluate(MEDIAN_OF_12, record[:50], record[60:], unscored=record[50:60])
    assert result["false_alarms"].value == 2 / 50
    assert result["missed"].value == 1 / 20
    assert result["accuracy"] == 67 / 70
    assert (result["healthy_in_alarm"].value, result["false_episodes"]) == (0, 0)
    assert result["damaged_in_alarm"].value == 1
    cold_start = evaluation.evaluate(MEDIAN_OF_12, record[:50], record[60:])
    assert cold_start["damaged_in_alarm"].value == 14 / 20


def test_assessor_takes_another_threshold():
    record = simulate_record(rows=200, dropouts=0.05)
    assessor = evaluation.DetectorAssessor(Mahalanobis().fit(record.dropna()), threshold=0)
    assessment = assessor.assess(record)
    assert assessment["exceeds"].equals(record.filter(regex="^f").notna().any(axis=1))
    assert assessment.attrs["origin"] == "simulated"
