import numpy as np
import pandas as pd
import pytest

from shmlib.detectors.alarms import consecutive_alarm, median_alarm


def test_median_alarm_agrees_with_a_running_median():
    index = np.random.default_rng(0).normal(size=300)
    medians = np.median(np.lib.stride_tricks.sliding_window_view(index, 7), axis=1)
    assert np.array_equal(median_alarm(index, 0.2, window=7)[6:], medians > 0.2)


def test_one_wild_first_reading_raises_no_alarm():
    assert not median_alarm([9, 0, 0, 0], 1, window=3).any()


def test_unscored_readings_neither_raise_nor_clear_an_alarm():
    index = [np.nan, 2, np.nan, 2, np.nan, 0, np.nan]
    assert consecutive_alarm(index, 1, window=2).tolist() == [0, 0, 0, 1, 1, 0, 0]


def test_an_empty_window_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        median_alarm([1.0], 0, window=0)


@pytest.mark.parametrize(("interval", "delay"), [("10min", 37), ("h", 7), ("D", 7)])
@pytest.mark.parametrize("healthy", [0, 200])
def test_the_default_window_is_twelve_hours_and_at_least_twelve_readings(interval, delay, healthy):
    times = pd.date_range("2020", periods=healthy + 100, freq=interval)
    index = pd.Series(np.repeat([0, 9], [healthy, 100]), times)
    assert median_alarm(index, 1).argmax() + 1 == healthy + delay


def test_a_duration_agrees_with_the_same_number_of_readings():
    times = pd.date_range("2020", periods=500, freq="10min", tz="Europe/Rome")
    index = pd.Series(np.random.default_rng(0).normal(size=500), times)
    for threshold in (-0.2, 0, 0.2):
        expected = (index > threshold).rolling(18, min_periods=1).sum() > 9
        assert np.array_equal(median_alarm(index, threshold, window="3h"), expected)


def test_a_few_wild_readings_after_a_gap_raise_no_alarm():
    times = pd.date_range("2020", periods=2000, freq="10min").delete(slice(200, 1990))
    assert not median_alarm(np.repeat([0, 9], [200, 10]), 1, times=times).any()
