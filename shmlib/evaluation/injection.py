"""Damage of a known size and date, injected into healthy readings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.evaluation.assessor import Assessor
from shmlib.evaluation.delays import detection_delay
from shmlib.structures.damage import apply_drop

WINDOW = 48
STRIDE = 24
FIRST_COUNTED = 12
REQUIRED_SHARE = 0.9
DROPS = 0.25 * np.arange(1, 81)


def smallest_detectable_drop(
    assessor: Assessor, healthy: pd.DataFrame, *, only: str | Sequence[str] | None = None
) -> float:
    """The least drop in frequency, in percent, that reliably raises the alarm.

    Drops are tried in steps of 0.25%, each on all of ``healthy``. One is detected if the alarm is
    on at some time from reading 12 to reading 48 in 90% of 48-reading windows, a window starting
    every 24 readings. An alarm that is always on detects everything: report false alarms too.

    Args:
        assessor: What is judged.
        healthy: At least 48 healthy readings that it was not fitted on.
        only: The mode or modes to lower. By default all are.

    Returns:
        The drop, or infinity if none up to 20% is detected.
    """
    counted = _window_starts(healthy, first=0)[:, None] + np.arange(FIRST_COUNTED - 1, WINDOW)
    # No bisection: a larger drop can pass for another season, and be harder to see.
    for percent in DROPS:
        alarm = assessor.assess(apply_drop(healthy, percent, only=only))["alarm"].to_numpy()
        if alarm[counted].any(axis=1).mean() >= REQUIRED_SHARE:
            return float(percent)
    return np.inf


def injected_delays(
    assessor: Assessor,
    healthy: pd.DataFrame,
    percent: ArrayLike,
    *,
    only: str | Sequence[str] | None = None,
) -> pd.Series:
    """The detection delay of a sudden drop, tried at an onset every 24 readings.

    Each trial has 48 healthy readings before the onset and 48 lowered ones from it. The arguments
    are those of :func:`smallest_detectable_drop` and :func:`apply_drop`.

    Returns:
        The delay in readings, indexed by ``onset``; infinite where no alarm came within 48.
    """
    delays = {}
    for start in _window_starts(healthy, first=WINDOW):
        onset, around = healthy.index[start], healthy.iloc[start - WINDOW : start + WINDOW]
        assessment = assessor.assess(apply_drop(around, percent, only=only, since=onset))
        delays[onset] = detection_delay(assessment["alarm"], onset)
    return pd.Series(delays, name="delay").rename_axis("onset")


def _window_starts(healthy: pd.DataFrame, *, first: int) -> np.ndarray:
    if len(healthy) < first + WINDOW:
        raise ValueError(
            f"injected damage needs {first + WINDOW} healthy readings, but there are "
            f"{len(healthy)}; hold more out"
        )
    return np.arange(first, len(healthy) - WINDOW + 1, STRIDE)
