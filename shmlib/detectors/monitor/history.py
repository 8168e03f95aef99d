"""The earlier readings that can still matter. Replaying them is the one way to resume a run."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shmlib.detectors.clock import HOUR
from shmlib.detectors.monitor.assessment import usable
from shmlib.detectors.monitor.events import Events
from shmlib.detectors.monitor.model import Model, Readings
from shmlib.detectors.monitor.settings import Settings
from shmlib.detectors.monitor.windows import FEWEST_BETWEEN, FEWEST_REFERENCE, MOST_IN_DAY, Array

FORGOTTEN = 30  # half-lives, after which a running mean holds a billionth of a value


@dataclass(frozen=True)
class History:
    """The fields of :class:`Readings`, and the last time at which no alarm stood."""

    time: Array
    frequencies: Array
    covariates: Array
    quiet_until: float

    @classmethod
    def of(
        cls, past: Readings, quiet_until: float, model: Model, events: Events, settings: Settings
    ) -> Self:
        """Keep what is needed to judge every reading after ``quiet_until`` again."""
        values, covariates = model.prepared(past, events)
        since = quiet_until - settings.reference_lag - settings.reference - HOUR
        period, fitted_period = events.periods(np.array([quiet_until, *model.level_time], int))
        if period and period != fitted_period:
            since = min(since, events.changed[period - 1, 0])  # its level must be learned again
        first = int(np.searchsorted(past.time, since))
        scored, memory = ~np.isnan(values).all(axis=1), 0
        for chart in model.charts:
            # Sparse readings stretch the windows, and each mode's running median looks back too.
            rows = np.flatnonzero(usable(chart, covariates) & scored & (past.time <= since))
            rows = rows[: max(len(rows) - FEWEST_BETWEEN - FEWEST_REFERENCE, min(len(rows), 1))]
            for mode in values.T:
                first = rows[~np.isnan(mode[rows])][-MOST_IN_DAY:].min(initial=first)
            memory = max([memory, *(term.half_life for term in chart.regression.term_list)])
        reach = FORGOTTEN * memory + 2 * model.sensors.patience.max(initial=0)
        start = past.time[min(first, len(past.time) - 1)]
        kept = past.take(past.time >= start - reach)
        # Of the earliest readings only the weather is needed.
        frequencies = np.where(kept.time[:, None] >= start, kept.frequencies, np.nan)
        return cls(kept.time.astype(float), frequencies, kept.covariates, float(quiet_until))

    @property
    def readings(self) -> Readings:
        return Readings(self.time.astype(np.int64), self.frequencies, self.covariates)

    def followed_by(self, readings: Readings) -> Self:
        """These readings and then the new ones; or the new ones alone, if they are not later."""
        if not len(readings.time):
            return self
        if readings.time[0] <= self.time[-1]:
            time = readings.time.astype(float)
            return type(self)(time, readings.frequencies, readings.covariates, time[0] - 1)
        whole = Readings._make(map(np.concatenate, zip(self.readings, readings, strict=True)))
        time = whole.time.astype(float)
        return type(self)(time, whole.frequencies, whole.covariates, self.quiet_until)
