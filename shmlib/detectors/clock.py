"""Windows in time, for readings that come at any rate and with gaps."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Window: TypeAlias = int | str | pd.Timedelta
HOUR = 3600
DAY = 24 * HOUR
#: Time that runs backwards starts a new run of readings, as if after a gap of this length.
RESTART = 365 * DAY
MOST_RESTARTS = 1 / 3
#: A gap may fill this share of a window, or an hour if that is more.
GAP_SHARE = 1 / 12


def stamps(index: pd.Index) -> np.ndarray:
    """The time of each reading in seconds. Readings without times are taken as hourly."""
    if not isinstance(index, pd.DatetimeIndex):
        return HOUR * np.arange(len(index))
    if index.hasnans:
        raise ValueError("some readings have no time; drop those rows")
    return index.to_numpy(dtype="datetime64[s]").astype(np.int64)


def ordered_stamps(index: pd.Index) -> np.ndarray:
    """As :func:`stamps`, for readings in time order or in a few runs that are each in order."""
    seconds = stamps(index)
    if np.sum(np.diff(seconds) < 0) > max(1, len(seconds) * MOST_RESTARTS):
        raise ValueError("the readings are not in time order: use record.sort_index()")
    return seconds


def elapsed(seconds: np.ndarray) -> np.ndarray:
    """Seconds since the first reading, on a clock that never runs backwards."""
    steps = np.diff(seconds, prepend=seconds[:1])
    return np.where(steps < 0, RESTART, steps).cumsum()


def window_steps(seconds: np.ndarray, window: Window) -> tuple[np.ndarray, int]:
    """How much of a window each reading fills, and the window's length in the same unit.

    A whole number counts readings. In a duration the clock stops during a gap, so that the window
    never shrinks to a few readings: 12 hours hold 72 ten-minute readings, or 12 daily ones.
    """
    if isinstance(window, int | np.integer):
        length, steps = int(window), np.ones(len(seconds), int)
    else:
        length = int(pd.Timedelta(window).total_seconds())
        longest = max(HOUR, int(GAP_SHARE * length))
        steps = np.minimum(np.diff(elapsed(seconds)), longest)
        steps = np.r_[steps[0] if len(steps) and steps[0] else longest, steps][: len(seconds)]
    if length < 1:
        raise ValueError(f"the window is {window}: it must hold at least 1 reading")
    return steps, length


def window_starts(steps: np.ndarray, length: int) -> np.ndarray:
    """For each reading, the position of the first one in the window that it closes."""
    clock = steps.cumsum()
    return np.searchsorted(clock, clock - length, side="right")


def latest(present: np.ndarray) -> np.ndarray:
    """For each row, the position of the last true value so far in each column, or -1."""
    positions = np.arange(len(present)).reshape(-1, *[1] * (present.ndim - 1))
    return np.maximum.accumulate(np.where(present, positions, -1), axis=0)


def trailing_means(
    clock: np.ndarray, values: np.ndarray, since: ArrayLike, until: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the number of each column's values, from ``since`` to ``until`` seconds ago.

    Args:
        clock: From :func:`elapsed`, shape (rows,).
        values: Shape (rows, columns), with NaN where missing.
        since: One age, or several, which gives the results a first axis. A value of that age is
            left out.
        until: The age of the latest value that counts.
    """
    present = ~np.isnan(values)
    totals = np.zeros((2, len(values) + 1, values.shape[1]))
    np.cumsum([np.where(present, values, 0), present], axis=1, out=totals[:, 1:])
    first = np.searchsorted(clock, clock - np.expand_dims(since, -1), side="right")
    last = np.searchsorted(clock, clock - until, side="right") if until else slice(1, None)
    sums, counts = (total[last] - total.take(first, axis=0) for total in totals)
    return sums / np.where(counts > 0, counts, np.nan), counts
