"""The fitted model of one structure: a chart for each set of covariates, best first."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from shmlib.detectors.monitor.chart import Chart
from shmlib.detectors.monitor.covariates import Sensors
from shmlib.detectors.monitor.events import Events
from shmlib.detectors.monitor.regression import Regression
from shmlib.detectors.monitor.scatter import resolution
from shmlib.detectors.monitor.settings import Settings
from shmlib.detectors.monitor.windows import Array, Integers, Mask, medians

FEWEST_READINGS = 30
FEWEST_VALUES = 10  # of each mode
LEAST_SHARE = 0.1  # of the healthy readings that must have a set of covariates


class Readings(NamedTuple):
    """A record as arrays, in time order, with NaN for what is missing.

    Attributes:
        frequencies: Shape (rows, modes).
        covariates: Shape (rows, covariates).
    """

    time: Integers
    frequencies: Array
    covariates: Array

    def take(self, rows: Mask | slice) -> "Readings":
        return Readings(self.time[rows], self.frequencies[rows], self.covariates[rows])


@dataclass(frozen=True)
class Model:
    """Everything that Monitor learns.

    Attributes:
        centre: Each mode's median of ``100 ln f``.
        moments: The mean and the standard deviation of each covariate, shape (2, covariates).
        ranges: The lowest and highest healthy value of each, shape (covariates, 2).
        trained_until: The time of the last healthy reading.
        level_time: A time at which the structure had the level that was fitted.
        charts: The last of them needs no covariate.
    """

    centre: Array
    sensors: Sensors
    moments: Array
    ranges: Array
    trained_until: Array
    level_time: Array
    charts: tuple[Chart, ...]

    @classmethod
    def fit(cls, healthy: Readings, events: Events, settings: Settings) -> Self:
        """Learn from readings that all have some mode, and covariates that all have some value."""
        time, logs = healthy.time, 100 * np.log(healthy.frequencies)
        centre, steps = medians(logs), resolution(healthy.frequencies)
        sensors = Sensors.fit(time, healthy.covariates)
        believed = sensors.believed(time, healthy.covariates)
        moments = np.array([np.nanmean(believed, axis=0), np.nanstd(believed, axis=0)])
        moments[1, moments[1] == 0] = 1
        covariates = (believed - moments[0]) / moments[1]
        periods = events.periods(time)
        sizes = np.bincount(periods)
        fitted_period = np.flatnonzero(sizes >= min(FEWEST_READINGS, sizes.max()))[-1]

        def fit_chart(offered: list[int]) -> Chart | None:
            rows = ~np.isnan(covariates[:, offered]).any(axis=1)
            if not _enough(logs[rows], len(logs)):
                return None
            known = np.zeros_like(covariates[rows])
            known[:, offered] = covariates[rows][:, offered]
            values = logs[rows] - centre
            values -= _offsets(time[rows], known, values, periods[rows], fitted_period, settings)
            return Chart.fit(time[rows], known, values, steps, settings)

        # All covariates; then, for when some fail, each of those in use alone; then none.
        every = list(range(covariates.shape[1]))
        best = fit_chart(every)
        alone = best.regression.sources if best else every
        if best and np.isnan(covariates).any(axis=1).mean() > LEAST_SHARE:
            alone = every  # with more rows to learn from, each may do better than all together
        fitted = [fit_chart([number]) for number in alone] if len(every) > 1 else []
        charts: dict[tuple[int, ...], Chart] = {}
        for chart in sorted(filter(None, [best, *fitted]), key=_scatter):
            needs = tuple(chart.regression.sources)
            if needs and not any(set(better) <= set(needs) for better in charts):
                charts[needs] = chart
        last = best if not every else fit_chart([])
        assert last is not None

        ranges = np.column_stack([np.nanmin(believed, axis=0), np.nanmax(believed, axis=0)])
        times = time[[-1]].astype(float), np.median(time[periods == fitted_period])[None]
        return cls(centre, sensors, moments, ranges, *times, (*charts.values(), last))

    @property
    def sources(self) -> list[int]:
        """The covariates that some chart uses."""
        return sorted({source for chart in self.charts for source in chart.regression.sources})

    def prepared(self, readings: Readings, events: Events) -> tuple[Array, Array]:
        """Centred log frequencies and standardised covariates, NaN where not to be used."""
        values = np.log(readings.frequencies, order="F")
        values *= 100
        values -= self.centre
        values[events.set_aside(readings.time)] = np.nan
        believed = self.sensors.believed(readings.time, readings.covariates)
        return values, (believed - self.moments[0]) / self.moments[1]


def _enough(values: Array, of_rows: int) -> bool:
    counts = (~np.isnan(values)).sum(axis=0)
    least = max(FEWEST_READINGS, LEAST_SHARE * of_rows)
    return len(values) >= least and counts.min() >= FEWEST_VALUES


def _scatter(chart: Chart) -> float:
    return float(np.log(chart.single.variance).mean())


def _offsets(
    time: Integers,
    covariates: Array,
    values: Array,
    periods: Integers,
    fitted_period: int,
    settings: Settings,
) -> Array | float:
    """How far works have moved each reading from the level that is to be fitted."""
    if periods[0] == periods[-1]:
        return 0.0
    longest = periods == np.bincount(periods).argmax()
    regression, _ = Regression.fit(time[longest], covariates[longest], values[longest], settings)
    residuals = values - regression.predict(time, covariates, settings)[0]
    numbers = range(max(periods[-1], fitted_period) + 1)
    levels = np.array([medians(residuals[periods == number]) for number in numbers])
    return (levels - levels[fitted_period])[periods]
