"""The expected frequencies: a robust regression, whose terms are chosen on held-out time.

Frequencies arrive as ``100 ln f``, less their median, so that every difference is in percent.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from shmlib.detectors.clock import DAY
from shmlib.detectors.monitor.settings import Settings
from shmlib.detectors.monitor.terms import CALENDAR, Term, candidate_groups, design_matrix
from shmlib.detectors.monitor.windows import Array, Integers, medians, robust_sd

MOST_ROWS = 6000  # more rows than this no longer improve so few coefficients
REWEIGHTINGS = 2
LEAST_NOISE = 0.01  # percent; keeps a constant mode from dividing by zero
TINY = 1e-6


@dataclass(frozen=True)
class Regression:
    """Each mode's log frequency as a sum of terms.

    Attributes:
        terms: One :class:`Term` in each row, shape (terms, 4).
        coefficients: The intercept's, then each term's, shape (terms + 1, modes).
        ranges: The healthy range of each standardised covariate, shape (covariates, 2).
    """

    terms: Array
    coefficients: Array
    ranges: Array

    @classmethod
    def fit(
        cls, time: Integers, covariates: Array, values: Array, settings: Settings
    ) -> tuple[Self, Array]:
        """Choose the terms and fit them.

        Args:
            time: Of healthy readings, rising.
            covariates: Standardised and without gaps, shape (rows, covariates).
            values: Shape (rows, modes), NaN where missing.
            settings: The constants.

        Returns:
            The regression, and the residuals of each block of time under a fit to the others.
        """
        ranges = np.column_stack([covariates.min(axis=0), covariates.max(axis=0)])
        groups = candidate_groups(time, covariates, settings)
        offered = list(dict.fromkeys(term for group in groups for term in group))
        block = np.arange(len(time)) * settings.blocks // len(time)
        # At random, since every n-th reading could be at one time of day.
        rows = np.sort(np.random.default_rng(0).permutation(len(time))[:MOST_ROWS])
        design = design_matrix(offered, time, covariates, ranges, rows)
        sample = values[rows]

        residuals = sample - medians(sample)
        for _ in range(REWEIGHTINGS):
            # Student's weights, so that wild values do not steer the fit.
            scale = settings.outlier * robust_sd(residuals).clip(min=LEAST_NOISE)
            weights = np.nan_to_num(1 / (1 + np.square(residuals / scale) / 2))
            fits = _BlockFits(offered, design, sample, weights, time[rows], block[rows], settings)
            terms = _choose(groups, fits, settings)
            residuals = sample - design[:, fits.columns(terms)] @ fits.on_all(terms)

        design, on_others = design_matrix(terms, time, covariates, ranges), fits.on_others(terms)
        # Holding a block out moves the mean away from it, which would overstate a seasonal swing.
        on_others[:, 0] += design.mean(axis=0) @ (fits.on_all(terms) - on_others)
        held_out = values - _by_block(design, on_others, block)
        table = np.array(terms, dtype=float).reshape(-1, len(Term._fields))
        return cls(table, fits.on_all(terms), ranges), held_out

    @property
    def term_list(self) -> list[Term]:
        return [Term(int(a), int(b), knee, int(h)) for a, b, knee, h in self.terms.tolist()]

    @property
    def sources(self) -> list[int]:
        """The covariates that some term uses."""
        return sorted({term.source for term in self.term_list} - {CALENDAR})

    def predict(self, time: Integers, covariates: Array, settings: Settings) -> tuple[Array, Array]:
        """The expected values, and how far the regression itself may be wrong there.

        Both have the shape (rows, modes).
        """
        design = design_matrix(self.term_list, time, covariates, self.ranges)
        of_knees = settings.knee_error * np.append(0, self.terms[:, 1] != 0)
        # Transposed twice, so that each mode is contiguous in memory.
        expected = (self.coefficients.T @ design.T).T
        error = ((self.coefficients.T * of_knees) @ design.T).T
        np.abs(error, out=error)
        for source in self.sources:
            values = covariates[:, source]
            beyond = values - values.clip(*self.ranges[source])
            rows = np.flatnonzero(beyond)
            continued = beyond[rows, None] * self.slopes(source, values[rows])
            linear = beyond[rows, None] * self.coefficients[1 + self.term_list.index(Term(source))]
            # Past the range seen, a knee's softening is expected to go on, and its stiffening not.
            # If that is wrong, the structure only seems stiffer than expected, which is no alarm.
            expected[rows] += np.minimum(continued - linear, 0)
            error[rows] += settings.extrapolation_error * np.abs(continued)
        return expected, error

    def slopes(self, source: int, values: Array) -> Array:
        """The effect of a lasting unit change in a covariate at ``values``, shape (rows, modes)."""
        slopes = np.zeros((len(values), self.coefficients.shape[1]))
        for term, coefficient in zip(self.term_list, self.coefficients[1:], strict=True):
            if term.source == source and not term.half_life:
                slopes[term.side * (values - term.knee) >= 0] += (term.side or 1) * coefficient
        return slopes


class _BlockFits:
    """Weighted ridge fits of any set of terms, from normal equations that are summed only once."""

    def __init__(
        self,
        terms: list[Term],
        design: Array,
        values: Array,
        weights: Array,
        time: Integers,
        block: Integers,
        settings: Settings,
    ) -> None:
        self._place = {term: column for column, term in enumerate(terms, start=1)}
        self._design, self._values, self._block = design, np.nan_to_num(values), block
        self._weights = weights
        self._days = np.unique(time // DAY, return_index=True)[1]
        # Neither the intercept nor a covariate's slope is shrunk, or they would extrapolate short.
        shrunk = np.array([False, *(term != Term(max(term.source, 0)) for term in terms)])
        self._penalty = np.where(shrunk, settings.ridge / len(self._days), TINY**2)
        parts = [block == number for number in range(settings.blocks)]
        self._grams = np.array(
            [[(design[p].T * weight[p]) @ design[p] for weight in weights.T] for p in parts]
        )
        self._moments = np.array([(weights * self._values)[p].T @ design[p] for p in parts])
        self._others = 1 - np.eye(len(parts)) if len(parts) > 1 else np.ones((1, 1))

    def columns(self, terms: list[Term]) -> list[int]:
        return [0, *(self._place[term] for term in terms)]

    def on_all(self, terms: list[Term]) -> Array:
        """Coefficients from all blocks, shape (terms + 1, modes)."""
        return self._solve(terms, np.ones((1, len(self._others))))[0]

    def on_others(self, terms: list[Term]) -> Array:
        """Coefficients with each block held out, shape (blocks, terms + 1, modes)."""
        return self._solve(terms, self._others)

    def log_error(self, terms: list[Term]) -> float:
        """The mean log of the held-out absolute error, of single readings and of daily means."""
        expected = _by_block(
            self._design[:, self.columns(terms)], self.on_others(terms), self._block
        )
        errors = (self._values - expected) * (self._weights > 0)
        daily = np.add.reduceat(errors, self._days)
        return float(np.log([np.abs(e).sum(axis=0) + TINY for e in (errors, daily)]).mean())

    def _solve(self, terms: list[Term], blocks: Array) -> Array:
        columns = np.array(self.columns(terms))
        gram = np.tensordot(blocks, self._grams[:, :, columns[:, None], columns], 1)
        moments = np.tensordot(blocks, self._moments[:, :, columns], 1)
        gram += gram[..., :1, :1] * np.diag(self._penalty[columns]) + TINY * np.eye(len(columns))
        return np.linalg.solve(gram, moments[..., None])[..., 0].swapaxes(1, 2)


def _by_block(design: Array, coefficients: Array, block: Integers) -> Array:
    parts = np.split(design, np.searchsorted(block, np.arange(1, len(coefficients))))
    return np.concatenate([part @ each for part, each in zip(parts, coefficients, strict=True)])


def _choose(groups: list[list[Term]], fits: _BlockFits, settings: Settings) -> list[Term]:
    """Forward selection: add the group that helps most, for as long as one helps enough."""
    chosen: list[Term] = []
    error = fits.log_error(chosen)
    # Plain covariates go first. Over a few days the clock could pass for a thermometer.
    for offered in ([group for group in groups if len(group) == 1], groups):
        while True:
            options = [chosen + [term for term in group if term not in chosen] for group in offered]
            options = [o for o in options if o != chosen and _knees(o) <= settings.most_knees]
            errors = [fits.log_error(option) for option in options]
            if not options or min(errors) > error - settings.least_gain:
                break
            error, chosen = min(errors), options[int(np.argmin(np.round(errors, 9)))]
    return chosen


def _knees(terms: list[Term]) -> int:
    """The most knees that any covariate has."""
    counts = Counter(term.source for term in terms if term.side and not term.half_life)
    return max(counts.values(), default=0)
