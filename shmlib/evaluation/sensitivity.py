"""The smallest drop that one structure's own healthy record could reveal."""

import pandas as pd

from shmlib.detectors.monitor.monitor import Monitor
from shmlib.evaluation.injection import WINDOW, smallest_detectable_drop
from shmlib.records import modes

FEWEST_HEALTHY = 3 * WINDOW
MOST_HELD_OUT = 40 * WINDOW


def can_rehearse(healthy: pd.DataFrame) -> bool:
    """Whether every mode has enough healthy values to fit on some and hold the others out."""
    values = healthy[modes(healthy)]
    fitted = values.iloc[: len(values) - _held_out(healthy)]
    return values.count().max() >= FEWEST_HEALTHY and fitted.count().min() >= WINDOW


def rehearse_monitor(healthy: pd.DataFrame) -> tuple[pd.Series, float]:
    """Fit a monitor on the earlier healthy readings, and inject damage into the rest.

    Args:
        healthy: A record that passes :func:`can_rehearse`.

    Returns:
        The smallest detectable drop in percent, for ``all modes`` and for each mode alone, and the
        share of the held-out readings that are in alarm with no damage injected.
    """
    count = _held_out(healthy)
    monitor, held_out = Monitor().fit(healthy.iloc[:-count]), healthy.iloc[-count:]
    patterns = {"all modes": None} | {f"{mode} alone": mode for mode in modes(healthy)}
    drops = {
        name: smallest_detectable_drop(monitor, held_out, only=only)
        for name, only in patterns.items()
    }
    return pd.Series(drops), float(monitor.assess(held_out)["alarm"].mean())


def _held_out(healthy: pd.DataFrame) -> int:
    return min(len(healthy) // 3, MOST_HELD_OUT)
