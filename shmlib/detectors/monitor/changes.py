"""Dating each change of level, with hindsight: bottom-up segmentation of daily residuals."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shmlib.detectors.monitor.chart import limit_for
from shmlib.detectors.monitor.drops import estimate_drops
from shmlib.detectors.monitor.settings import DAY, Settings
from shmlib.detectors.monitor.windows import FEWEST_PRESENT, Array, Integers, Mask, RunningSums

INTERVAL = 1.96  # standard deviations on either side of a size
STEP_SHARE = 0.5  # of a change that must happen at once, for it to be called a step
EDGE_DAYS = 2  # on either side of a change, to tell how much of it happened at once


class Change(NamedTuple):
    """A change of level. The arrays hold a difference in 100 ln f for each mode.

    Attributes:
        row: The first reading at the new level.
        size: The new level less the one before.
        margin: Half the width of the size's 95% interval.
        shift: The new level less the healthy one.
    """

    row: int
    kind: str
    size: Array
    margin: Array
    shift: Array


def find_changes(
    time: Integers, residuals: Array, watch: Mask, sd: Array, settings: Settings
) -> list[Change]:
    """The changes that led to each spell at watch, and those within it.

    Args:
        time: Of the scored readings.
        residuals: Theirs, without spikes. Shape (rows, modes).
        watch: Which are at watch or in alarm.
        sd: Of a healthy structure's steps at each reading, shape (rows, modes).
        settings: The constants.
    """
    sums, lead = RunningSums(residuals), settings.reference_lag + settings.reference
    changes, watched = [], np.flatnonzero(watch)
    starts = np.minimum(np.searchsorted(time, time[watched] - lead), watched - 2 * FEWEST_PRESENT)
    spells = np.flatnonzero(starts[1:] > watched[:-1]) + 1
    for first, after in pairwise([0, *spells, len(watched)] if len(watched) else []):
        start, noticed, stop = max(starts[first], 0), watched[first], watched[after - 1] + 1
        days = start + np.unique(time[start:stop] // DAY, return_index=True)[1]
        days = np.append(days, stop)
        edges = _segment(days, sums, sd, settings)
        if edges[1] > noticed:
            # Nothing abrupt led to the watch, so the level crept there.
            row = max(np.searchsorted(time, time[noticed] - settings.window), start)
            level = _mean(sums, row, edges[1])
            changes.append(Change(int(row), "drift", level, INTERVAL * sd[noticed], level))
        for before, edge, end in zip(edges, edges[1:], edges[2:], strict=False):
            old, new = _mean(sums, before, edge), _mean(sums, edge, end)
            day, size = np.searchsorted(days, edge), new - old
            direction = np.nan_to_num(size / sd[edge] ** 2)
            near = np.clip(days[[max(day - 1, 0), min(day + 1, len(days) - 1)]], before + 1, end)
            row = _best_split(np.nan_to_num(residuals[slice(*near)] - (old + new) / 2) @ direction)
            row = min(near[0] + row, end - 1)
            low, high = days[np.clip([day - EDGE_DAYS, day + EDGE_DAYS], 0, len(days) - 1)]
            jump = np.nan_to_num(_mean(sums, row, high) - _mean(sums, low, row)) @ direction
            kind = "step" if jump > STEP_SHARE * np.nan_to_num(size) @ direction else "drift"
            margin = INTERVAL * sd[before:end].mean(axis=0)
            changes.append(Change(int(row), kind, size, margin, new))
    return sorted(changes, key=lambda change: change.row)


def _segment(days: Integers, sums: RunningSums, sd: Array, settings: Settings) -> list[int]:
    """Join the most alike neighbours, until all differ by more than a healthy structure's steps."""
    limit = limit_for(sd.shape[1], settings.watch_limit)
    full = settings.window / DAY

    def contrast(left: int, middle: int, right: int) -> float:
        """Of two runs of days, in standard deviations. A run shorter than a window is noisier."""
        size = _mean(sums, days[middle], days[right]) - _mean(sums, days[left], days[middle])
        shortness = (max(full / (middle - left), 1) + max(full / (right - middle), 1)) / 2
        scale = np.maximum(sd[days[middle] - 1], sd[days[middle]]) * shortness
        z = estimate_drops(size[None], scale[None], settings.correlation).z
        return float(np.fmax.reduce(np.abs(z[0]), initial=0))

    edges = list(range(len(days)))
    contrasts = [contrast(*edges[i : i + 3]) for i in range(len(edges) - 2)]
    while contrasts and min(contrasts) < limit:
        weakest = int(np.argmin(contrasts))
        del edges[weakest + 1], contrasts[weakest]
        for i in (weakest - 1, weakest):
            if 0 <= i < len(contrasts):
                contrasts[i] = contrast(*edges[i : i + 3])
    return days[edges].tolist()


def _best_split(towards_new: Array) -> int:
    """Where successive values turn from the old level (negative) to the new (positive)."""
    return int(np.argmin(np.cumsum(np.append(0, towards_new))))


def _mean(sums: RunningSums, start: int, stop: int) -> Array:
    return sums.mean((np.array([start]), np.array([stop])))[0]
