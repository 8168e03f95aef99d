import numpy as np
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
