"""The monitor's alarm: evidence of a drop, pooled over the latest readings.

Averaging signed evidence, rather than counting exceedances, finds drops too small to show in any
one reading. Noise averages away but slow wander does not, so the limit allows for both. The
window holds the latest readings of each mode, so a gap neither raises an alarm nor clears one.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shmlib.detectors.monitor.curve import Array

FEWEST_POOLED = 3  # readings of a mode that are needed before it can raise an alarm
PERSISTENCE = 0.45  # share of the window that even the largest drop must fill


def window_length(time: pd.DatetimeIndex) -> int:
    """The number of readings in a day, which evens out the daily cycle, but from 6 to 144."""
    interval = time.unique().to_series().diff().median()
    return int(np.clip(round(pd.Timedelta(days=1) / interval), 6, 144))


def pool(drops: Array, wander: Array, window: int, limit: float) -> Array:
    """Pool the evidence of each reading and those before it, as a multiple of the limit.

    Args:
        drops: Evidence with unit variance, shape (rows, patterns), NaN where missing.
        wander: Share of that variance which all readings of a window have in common.
        window: Number of readings.
        limit: In standard deviations of the pooled evidence.
    """
    present = ~np.isnan(drops)
    shared = np.where(present, wander, 0)
    variance = _sums(np.sqrt(shared), present, window) ** 2 + _sums(1 - shared, present, window)
    variance[present.cumsum(axis=0) < FEWEST_POOLED] = np.nan
    # Each reading's say is capped, so that a few wild ones cannot raise an alarm.
    cap = limit * np.sqrt(shared + (1 - shared) / window) / PERSISTENCE
    return _sums(drops.clip(-cap, cap), present, window) / np.sqrt(variance) / limit


def shared_variance(drops: Array, window: int) -> Array:
    """Estimate ``wander`` for :func:`pool`, from the windows whose evidence is of a drop.

    A sum of n readings has the variance n + n (n - 1) wander, half of it on that side.
    """
    present = ~np.isnan(drops)
    counts = np.minimum(present.cumsum(axis=0), window) * present
    excess = 2 * np.maximum(_sums(drops, present, window), 0) ** 2 * present - counts
    return np.clip(excess.sum(axis=0) / np.maximum((counts * (counts - 1)).sum(axis=0), 1), 0, 1)


def latest(recent: Array, window: int) -> Array:
    """All that :func:`pool` will need again of drops and wander, shape (2, rows, patterns)."""
    gaps_first = np.argsort(~np.isnan(recent[:1]), axis=1, kind="stable")
    return np.take_along_axis(recent, gaps_first[:, -window:], axis=1)


def _sums(values: Array, present: NDArray[np.bool_], window: int) -> Array:
    """At each row, the sum of the last ``window`` values present in each column."""
    sums = []
    for column, kept in zip(values.T, present.T, strict=True):
        totals, count = np.r_[0, column[kept].cumsum()], kept.cumsum()
        sums.append(totals[count] - totals[np.maximum(count - window, 0)])
    return np.column_stack(sums)
