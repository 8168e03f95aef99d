"""Holding an alarm until there is evidence of recovery."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shmlib.detectors.monitor.drops import Drops, largest
from shmlib.detectors.monitor.settings import Settings
from shmlib.detectors.monitor.windows import Array, Integers, Mask

HELD = float(np.nextafter(np.float32(1), np.float32(2)))  # the least index of a standing alarm
FIRST_LOOK_AHEAD = 256


class Test(NamedTuple):
    """A test of the present level against a baseline. Arrays have the shape (tests, modes).

    Attributes:
        estimate: Gives the drops for departures from the baseline, and their variance.
        staling: The variance that a baseline gains when it is kept for a whole season.
    """

    present: Array
    baseline: Array
    variance: Array
    staling: Array
    estimate: Callable[[Array, Array], Drops]


def held_index(
    test: Test,
    drops: Drops,
    limit: float,
    time: Integers,
    may_raise: Mask,
    inspections: Integers,
    settings: Settings,
) -> Array:
    """The test's largest drop as a multiple of the limit, kept above 1 while an alarm stands.

    An alarm freezes the baseline, so that a step never becomes its own reference. It clears when
    the drop is significantly smaller than the one that raised it. Missing modes and uncertain
    weather widen the standard error, so they cannot clear it.

    Args:
        test: What is tested.
        drops: Its estimates against the moving baseline.
        limit: In standard errors.
        time: Of each test.
        may_raise: Where a new alarm counts.
        inspections: How often the structure has been declared healthy so far. Each time clears.
        settings: The constants.
    """
    index = np.where(may_raise, largest(drops.z) / limit, 0)
    crossings, row = np.flatnonzero(index > 1), 0
    while (following := np.searchsorted(crossings, row)) < len(crossings):
        start = crossings[following]
        pattern = np.nanargmax(drops.z[start])
        raised_by = limit * drops.standard_error[start, pattern]
        departure = test.present[start] - test.baseline[start]
        lowered = departure < -settings.recovery * np.sqrt(test.variance[start])
        row, look_ahead, recovered = start + 1, FIRST_LOOK_AHEAD, False
        while row < len(index) and not recovered:
            ahead = slice(row, row + look_ahead)
            age = ((time[ahead] - time[start]) / settings.season).clip(max=1)[:, None]
            departures = test.present[ahead] - test.baseline[start]
            # Whatever has lifted some modes, such as a frost, may hide the drop in others.
            masking = largest(test.present[ahead] - np.sqrt(test.variance[ahead]))[:, None] ** 2
            variance = test.variance[ahead] + age * test.staling[ahead] + masking
            z, error = test.estimate(departures, variance)
            at_most = (z[:, pattern] + settings.recovery) * error[:, pattern]
            seen = ~np.isnan(departures[:, lowered]).any(axis=1)
            clear = seen & (at_most < raised_by) & (largest(z) <= limit)
            clear |= inspections[ahead] != inspections[start]
            recovered = bool(clear.any())
            standing = int(clear.argmax()) if recovered else len(clear)
            held = slice(row, row + standing)
            index[held] = np.maximum(index[held], largest(z[:standing]) / limit).clip(min=HELD)
            row, look_ahead = row + standing, 2 * look_ahead
    return index
