"""The terms on which frequencies may be regressed: covariates, their past, and the calendar."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from shmlib.detectors.clock import DAY
from shmlib.detectors.monitor.settings import Settings
from shmlib.detectors.monitor.windows import Array, Integers

CALENDAR = -1
KNEE_QUANTILES = (0.03, 0.06, 0.1, 0.15, 0.2, 0.27, 0.35, 0.5, 0.65, 0.8, 0.9)
FEWEST_DAYS_PAST_KNEE = 5
MINUTE, WEEK = 60, 7 * DAY
CALENDAR_GROUPS = {  # columns of the calendar that enter together
    "time of day": range(4),
    "rush hours": range(4, 12),
    "day of the week": range(12, 18),
    "time of day at weekends": range(18, 22),
}


class Term(NamedTuple):
    """One column of the regression.

    Attributes:
        source: The number of a covariate, or ``CALENDAR``.
        side: 0 for the covariate itself; -1 or 1 for how far it lies below or above ``knee``.
        knee: In standard deviations of the covariate. For the calendar, a column's number.
        half_life: 0 for the present value; else for its running mean less the present value.
    """

    source: int
    side: int = 0
    knee: float = 0.0
    half_life: int = 0

    def describe(self, covariates: Sequence[str], moments: Array) -> str:
        """In words, given the covariates' names, and their means and standard deviations."""
        if self.source == CALENDAR:
            return next(name for name, group in CALENDAR_GROUPS.items() if self.knee in group)
        words = covariates[self.source]
        if self.side:
            knee = moments[0, self.source] + self.knee * moments[1, self.source]
            words += f" {'below' if self.side < 0 else 'above'} {knee:.3g}"
        return f"recent {words}" if self.half_life else words


def candidate_groups(time: Integers, covariates: Array, settings: Settings) -> list[list[Term]]:
    """Sets of terms that enter together. ``covariates`` are standardised healthy values."""
    groups = []
    for source, values in enumerate(covariates.T):
        if not np.ptp(values):
            continue
        linear = Term(source)
        groups += [[linear], *([linear, Term(source, half_life=h)] for h in settings.half_lives)]
        for quantile in KNEE_QUANTILES if settings.most_knees else ():
            side, knee = -1 if quantile <= 0.5 else 1, float(np.quantile(values, quantile))
            if len(np.unique(time[side * (values - knee) > 0] // DAY)) >= FEWEST_DAYS_PAST_KNEE:
                hinges = [Term(source, side, knee, h) for h in (0, *settings.half_lives)]
                groups += [[linear, hinges[0]], [linear, *hinges]]
    if settings.calendar:
        groups += [
            [Term(CALENDAR, knee=column) for column in group] for group in CALENDAR_GROUPS.values()
        ]
    return groups


def design_matrix(
    terms: Sequence[Term],
    time: Integers,
    covariates: Array,
    ranges: Array,
    rows: Integers | slice = slice(None),
) -> Array:
    """A column of ones, then each term's value, at ``rows``.

    A knee's term stops growing at the edge of ``ranges``, shape (covariates, 2): frost saturates.
    """
    design = np.ones((len(time[rows]), len(terms) + 1), order="F")
    remembered: dict[int, list[tuple[int, Array]]] = {}
    for column, term in enumerate(terms, start=1):
        if term.source == CALENDAR:
            design[:, column] = _calendar()[int(term.knee)][time[rows] % WEEK // MINUTE]
            continue
        values = covariates[:, term.source]
        if term.side:
            values = (term.side * (values.clip(*ranges[term.source]) - term.knee)).clip(min=0)
        design[:, column] = values[rows]
        if term.half_life:
            remembered.setdefault(term.half_life, []).append((column, values))
    for half_life, pairs in remembered.items():
        columns, series = map(list, zip(*pairs, strict=True))
        past = pd.DataFrame(np.transpose(series)).ewm(
            halflife=pd.Timedelta(seconds=half_life), times=time.astype("datetime64[s]")
        )
        design[:, columns] = past.mean().to_numpy()[rows] - design[:, columns]
    return design


@cache
def _calendar() -> Array:
    """Each calendar column at every minute of a week, shape (columns, minutes)."""
    minutes = pd.date_range("1970-01-01", periods=WEEK // MINUTE, freq="min")
    angle = 2 * np.pi * np.arange(len(minutes)) * MINUTE / DAY
    cycle = [wave(harmonic * angle) for harmonic in range(1, 7) for wave in (np.sin, np.cos)]
    weekday = minutes.day_of_week.to_numpy()
    weekend = [(weekday >= 5) * wave for wave in cycle[:4]]
    return np.array([*cycle, *(weekday == day for day in range(1, 7)), *weekend], dtype=float)
