"""The monitor's alarm: evidence of a drop, pooled over the latest readings.

Averaging signed evidence, rather than counting exceedances, finds drops too small to show in any
one reading. Noise averages away but slow wander does not, so the limit allows for both.
"""

import numpy as np
import pandas as pd

from shmlib.monitor.curve import Array

FEWEST = 3  # readings of a mode that the window must hold before it can raise an alarm
X = dict(most=144, least=6, cap=4.0, day="1D")


def window_length(time: pd.DatetimeIndex) -> int:
    """The number of readings in a day, which evens out the daily cycle, but from 6 to 144."""
    interval = time.unique().to_series().diff().median()
    return int(np.clip(round(pd.Timedelta(X["day"]) / interval), X["least"], X["most"]))


def pool(drops: Array, wander: Array, window: int) -> Array:
    """Pool evidence over each reading and those before it, in standard deviations of the sum.

    Args:
        drops: Evidence with unit variance, shape (rows, patterns), NaN where missing.
        wander: Share of that variance which all readings of a window have in common.
        window: Number of readings.
    """
    present = ~np.isnan(drops)
    shared = np.where(present, wander, 0)
    variance = _sums(np.sqrt(shared), window) ** 2 + _sums(present - shared, window)
    variance[_sums(present * 1.0, window) < FEWEST] = np.nan
    return _sums(_capped(drops), window) / np.sqrt(variance)


def shared_variance(drops: Array, window: int) -> Array:
    """Estimate ``wander`` for :func:`pool`: the mean product of two readings of one window."""
    capped, counts = _capped(drops), _sums(~np.isnan(drops) * 1.0, window)
    products = (_sums(capped, window) ** 2 - _sums(capped**2, window)).sum(axis=0)
    return np.clip(products / np.maximum((counts * (counts - 1)).sum(axis=0), 1), 0, 1)


def _capped(drops: Array) -> Array:
    """Limit each reading's say, so that a wild one cannot raise an alarm alone."""
    return np.clip(np.nan_to_num(drops), -X["cap"], X["cap"])


def _sums(values: Array, window: int) -> Array:
    totals = np.cumsum(values, axis=0)
    totals[window:] -= totals[:-window].copy()
    return totals
