"""Alarm rules: from a damage index that flickers to an alarm that someone should act on.

At a 1% false-alarm rate, hourly readings cross the threshold every four days. Damage persists and
noise does not, so a rule looks back over several readings. Each rule is causal, takes the index of
any detector and counts readings rather than hours: a gap in the record, or a reading without an
index, neither raises an alarm nor clears one.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


def median_alarm(index: ArrayLike, threshold: float, *, window: int = 12) -> NDArray[np.bool_]:
    """Alarm while more than half of the last ``window`` readings exceed the threshold.

    Args:
        index: Damage index in time order, shape (rows,). NaN marks a reading without one.
        threshold: The limit for a single reading.
        window: Number of scored readings to look back over, the present one included.

    Returns:
        Whether the alarm is on at each reading, shape (rows,).
    """
    return _exceedances(index, threshold, window) > window / 2


def consecutive_alarm(index: ArrayLike, threshold: float, *, window: int = 3) -> NDArray[np.bool_]:
    """Alarm while all of the last ``window`` readings exceed the threshold.

    ``window=1`` is no rule at all: every exceedance is an alarm. The arguments and the result are
    those of :func:`median_alarm`.
    """
    return _exceedances(index, threshold, window) == window


def alarm_episodes(alarm: pd.Series) -> pd.DataFrame:
    """One row for each unbroken run of alarms: its ``start``, ``end`` and number of ``readings``.

    An engineer is called out once for each episode, however long it lasts.
    """
    edges = np.diff(alarm.to_numpy(dtype=int), prepend=0, append=0)
    first, after = np.flatnonzero(edges > 0), np.flatnonzero(edges < 0)
    return pd.DataFrame(
        {"start": alarm.index[first], "end": alarm.index[after - 1], "readings": after - first}
    )


def _exceedances(index: ArrayLike, threshold: float, window: int) -> NDArray[np.float64]:
    """Count the exceedances among the last ``window`` scored readings."""
    if window < 1:
        raise ValueError(f"window is {window}: an alarm needs at least 1 reading")
    values = pd.Series(np.asarray(index, dtype=float))
    counts = (values.dropna() > threshold).rolling(window, min_periods=1).sum()
    return counts.reindex(values.index).ffill().fillna(0).to_numpy()
