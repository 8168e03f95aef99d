"""How a healthy structure's frequencies follow its temperature: a GP about a bilinear mean."""

import copy
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.records import modes
from shmlib.structures.scatter import Scatter

# Curves are tabulated once, so that a prediction costs an interpolation however many are asked for.
GRID = np.linspace(-60.0, 90.0, 1501)
KNEES = np.arange(-5.0, 5.01, 0.25)
FEWEST_ROWS = 50
LEAST_SPAN = 5.0  # K
BINS = 48


class TemperatureGP:
    """One Gaussian process per mode, from temperature to frequency, fitted with GPy.

    The mean function is a straight line, plus a second line below a knee near 0 °C for frost.
    The frost term levels off, at the coldest reading or before, since what is frozen cannot freeze
    further. The lines' coefficients are uncertain too, so the band widens outside the record.
    A record without frost gets the straight line alone.

    Args:
        mean: ``"bilinear"``, or ``"constant"`` to see how a GP extrapolates without physics.

    Attributes:
        modes_: Names of the mode columns.
        frost_: The knee, where stiffening starts, and the temperature where it is complete.
            None without frost.
        range_: Lowest and highest fitted temperature. Beyond them the model extrapolates.
        drop_: Percentage drop of each mode; zero unless :meth:`adjusted_to` made the model.
        scatter_: The scatter of readings about the curves.
    """

    def __init__(self, *, mean: str = "bilinear") -> None:
        self.mean = mean

    def fit(self, healthy: pd.DataFrame) -> Self:
        """Fit to a healthy record with a ``temperature`` column; incomplete rows are left out."""
        if self.mean not in ("bilinear", "constant"):
            raise ValueError(f"mean must be 'bilinear' or 'constant', not {self.mean!r}.")
        self.modes_ = modes(healthy)
        if not self.modes_ or not isinstance(healthy.index, pd.DatetimeIndex):
            raise ValueError("A record is indexed by time and has f1, f2, ...; see read_record.")
        rows = healthy[self.modes_].assign(temperature=_temperature(healthy)).dropna().sort_index()
        temperature, frequencies = rows["temperature"].to_numpy(), rows[self.modes_].to_numpy()
        if rows.index.nunique() < FEWEST_ROWS or np.ptp(temperature) < LEAST_SPAN:
            raise ValueError(
                f"A temperature model needs {FEWEST_ROWS} complete readings that span "
                f"{LEAST_SPAN:g} K; these {len(rows)} do not. Supply a longer record."
            )
        self.range_ = (float(temperature.min()), float(temperature.max()))
        centres, means, errors = _bin(rows, self.modes_)
        self.frost_ = self._find_frost(temperature, centres, means)
        curves = [self._regress(centres, means[mode], errors[mode]) for mode in self.modes_]
        self._curve, self._error = np.stack(curves, axis=-1)
        self.drop_ = pd.Series(0.0, self.modes_)
        residuals = frequencies - self.predict(rows).to_numpy()
        self.scatter_ = Scatter().fit(rows.index, temperature, residuals)
        return self

    def predict(self, conditions: pd.DataFrame) -> pd.DataFrame:
        """Expected frequencies in Hz, (rows, modes), at the frame's ``temperature``."""
        return self._look_up(self._curve, conditions) * (1 - self.drop_ / 100)

    def uncertainty(self, conditions: pd.DataFrame, *, scatter: bool = False) -> pd.DataFrame:
        """Standard deviation in Hz of the curve or, with ``scatter``, of a single reading."""
        spread = self.scatter_.deviation(GRID) if scatter else 0.0
        return self._look_up(np.hypot(self._error, spread), conditions)

    def sample(self, conditions: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
        """A record of the curve plus scatter, at the frame's times and ``temperature``."""
        expected = self.predict(conditions)
        scatter = self.scatter_.sample(conditions.index, _temperature(conditions), seed=seed)
        return (expected + scatter).assign(temperature=conditions["temperature"])

    def adjusted_to(self, damaged: pd.DataFrame) -> Self:
        """A copy with each mode's curve scaled to pass through the damaged readings.

        A few days of damage cannot show how it acts in other seasons. The copy assumes that
        each mode loses the same percentage at every temperature.
        """
        ratio = (damaged[self.modes_] / self._look_up(self._curve, damaged)).mean()
        if ratio.isna().any():
            raise ValueError("No damaged reading has a temperature. Choose an earlier start date.")
        adjusted = copy.copy(self)
        adjusted.drop_ = 100 * (1 - ratio)
        return adjusted

    def _basis(self, temperature: ArrayLike, frost: tuple[float, float] | None) -> np.ndarray:
        """Columns of the mean function, each of order one over the record."""
        coldest, warmest = self.range_
        temperature = np.asarray(temperature)
        columns = [np.ones(len(temperature))]
        if self.mean == "bilinear":
            columns.append((temperature - coldest) / (warmest - coldest))
        if frost is not None:
            knee, frozen = frost
            columns.append(np.clip((knee - temperature) / (knee - frozen), 0, 1))
        return np.column_stack(columns)

    def _find_frost(
        self, temperature: np.ndarray, centres: pd.Series, means: pd.DataFrame
    ) -> tuple[float, float] | None:
        """The frost term that fits the bins best, among knees with readings on both sides."""
        relative = (means / means.mean()).to_numpy()

        def misfit(frost: tuple[float, float]) -> float:
            basis = self._basis(centres, frost)
            return float(np.square(relative - basis @ np.linalg.lstsq(basis, relative)[0]).sum())

        low, high = np.quantile(temperature, [0.02, 0.98])
        knees = [knee for knee in KNEES if low + 1 < knee < high and self.mean == "bilinear"]
        options = [
            (float(knee), float(frozen))
            for knee in knees
            for frozen in np.linspace(self.range_[0], knee - 1, 12)
        ]
        return min(options, key=misfit, default=None)

    def _regress(self, centres: pd.Series, means: pd.Series, errors: pd.Series) -> np.ndarray:
        """One mode's posterior mean and standard deviation on the grid, shape (2, grid)."""
        import GPy

        def inputs(temperature: ArrayLike) -> np.ndarray:
            return np.column_stack([temperature, self._basis(temperature, self.frost_)])

        level, scale = means.mean(), means.std() or 1.0
        known = inputs(centres)
        # A linear kernel with a wide prior is a mean function with its coefficients integrated out.
        terms = range(1, known.shape[1])
        lines = GPy.kern.Linear(len(terms), variances=100.0, active_dims=list(terms))
        bends = GPy.kern.Matern32(1, variance=0.1, lengthscale=5.0, active_dims=[0])
        noise = GPy.kern.WhiteHeteroscedastic(
            1, len(known), (errors / scale).to_numpy() ** 2 + 1e-9
        )
        lines.fix(warning=False)
        noise.fix(warning=False)
        bends.lengthscale.constrain_bounded(2.0, 20.0, warning=False)
        target = ((means - level) / scale).to_numpy()[:, None]
        model = GPy.models.GPRegression(known, target, lines + bends + noise, noise_var=1e-6)
        model.likelihood.fix(warning=False)
        model.optimize(max_iters=20)
        mean, variance = model.predict_noiseless(inputs(GRID))
        return np.stack([level + scale * mean[:, 0], scale * np.sqrt(variance[:, 0])])

    def _look_up(self, table: np.ndarray, conditions: pd.DataFrame) -> pd.DataFrame:
        temperature = _temperature(conditions)
        columns = [np.interp(temperature, GRID, column) for column in table.T]
        return pd.DataFrame(dict(zip(self.modes_, columns, strict=True)), conditions.index)


def _temperature(frame: pd.DataFrame) -> np.ndarray:
    if "temperature" not in frame:
        raise ValueError("The record has no temperature. Add the column, or join a weather file.")
    temperature = frame["temperature"].to_numpy(float)
    if ((temperature < GRID[0]) | (temperature > GRID[-1])).any():
        raise ValueError(
            f"Temperatures must lie between {GRID[0]:g} and {GRID[-1]:g} °C. "
            "Check their unit and the mark for missing values."
        )
    return temperature


def _bin(rows: pd.DataFrame, names: list[str]) -> tuple[pd.Series, pd.DataFrame, pd.DataFrame]:
    """Mean temperature, mean frequencies and their standard errors in narrow temperature bins.

    Readings of one day err together, so a bin counts days, not readings.
    """
    temperature = rows["temperature"]
    # Half the edges follow the readings' density, half keep the sparse extremes resolved.
    shares = np.linspace(0, 1, BINS + 1)
    edges = (temperature.quantile(shares) + temperature.min() + shares * np.ptp(temperature)) / 2
    label = np.digitize(temperature, edges.iloc[1:-1])
    bins = rows.assign(day=pd.DatetimeIndex(rows.index).normalize()).groupby(label)
    variance = bins[names].var()
    pooled = variance.median()
    # A bin of very few readings borrows its variance from the others.
    weight = (bins.size() - 1) / (bins.size() + 2)
    variance = (variance.fillna(0) - pooled).mul(weight, axis=0) + pooled
    errors = np.sqrt(variance.div(bins["day"].nunique(), axis=0))
    return bins["temperature"].mean(), bins[names].mean(), errors


def held_out_errors(
    model: TemperatureGP, healthy: pd.DataFrame, *, blocks: int = 5
) -> pd.DataFrame:
    """Predict each block of consecutive readings from a model fitted on the other blocks.

    Returns:
        A frame over the record's times. ``frame["error"]`` is each mode's error in percent,
        ``frame["score"]`` the same in predicted standard deviations; ``frame["block"]`` counts
        from 1.
    """
    if blocks < 2:
        raise ValueError(f"Holding blocks out needs at least 2 of them, not {blocks}.")
    block = 1 + np.arange(len(healthy)) * blocks // len(healthy)
    parts = []
    for number in np.unique(block):
        fitted, rows = copy.copy(model).fit(healthy[block != number]), healthy[block == number]
        expected = fitted.predict(rows)
        error = rows[fitted.modes_] - expected
        score = error / fitted.uncertainty(rows, scatter=True)
        parts.append(pd.concat({"error": 100 * error / expected, "score": score}, axis=1))
    errors = pd.concat(parts)
    errors["block", ""] = block
    return errors
