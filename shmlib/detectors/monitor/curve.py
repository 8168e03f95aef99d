"""The healthy curve: where the frequencies lie, and how they scatter, in each state of the weather.

The state is one number: the temperature, or a latent variable in its place. The curve is made of
straight lines with a few bends, and is kept as a table over the state. Frequencies arrive here as
``100 ln(f / median)``, so that every difference is in percent and no unit matters.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shmlib.detectors.slices import blocks

Array = NDArray[np.float64]

MOST_BENDS = 4
STRAIGHT_END = 0.25  # the softest share of latent states, among which the curve may not bend
BEND_PRICE = 0.3  # of the BIC penalty, which is too strict when a whole day counts as one reading
MOST_ROWS = 20_000  # more rows than this no longer improve a curve with so few coefficients
WILD = 5.0  # a value this many standard deviations off the curve is a fault, not noise
LEAST_NOISE = 0.01  # percent; keeps a stuck mode from dividing by zero
STATE_DOUBT = 0.1  # in spreads; no thermometer reads the whole structure
SLOPE_DOUBT = 0.3  # beyond the states seen, the slope is trusted to this share of its size
BEYOND = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 12, 16, 32])  # in spreads


@dataclass(frozen=True)
class Curve:
    """A table of the healthy mean and covariance over the state.

    Attributes:
        states: Rising states, shape (nodes,). They reach far beyond those seen.
        mean: Expected frequencies, shape (nodes, modes).
        covariance: Scatter about the mean, shape (nodes, modes, modes).
        moisture: Effect of one point of humidity on each mode, shape (modes,).
        seen: Lowest and highest state fitted on.
        spread: Standard deviation of the states fitted on, judged from their lower half.
    """

    states: Array
    mean: Array
    covariance: Array
    moisture: Array
    seen: Array
    spread: Array

    def at(self, state: Array) -> Array:
        """Expected frequencies, shape (rows, modes)."""
        return np.column_stack([np.interp(state, self.states, mode) for mode in self.mean.T])

    def node(self, state: Array) -> NDArray[np.intp]:
        """The nearest row of the table."""
        return np.searchsorted((self.states[1:] + self.states[:-1]) / 2, state)

    @property
    def slope(self) -> Array:
        """Change of the mean per unit of state, shape (nodes, modes)."""
        return np.gradient(self.mean, self.states, axis=0)

    @property
    def variance(self) -> Array:
        """Variance of each mode, shape (nodes, modes)."""
        return np.diagonal(self.covariance, axis1=1, axis2=2)


def row_slices(rows: int, modes: int) -> list[slice]:
    """Slices of so few rows that comparing them with a curve takes some tens of megabytes."""
    return blocks(max(rows, 1), 2**21 // (modes**2 + 100))


def fit_curve(
    state: Array, humidity: Array, values: Array, *, latent: bool, days: int, without: str
) -> Curve:
    """Fit the curve to healthy readings.

    Args:
        state: State of each reading, shape (rows,).
        humidity: Centred humidity, shape (rows,); zeros if there is none.
        values: Log frequencies, shape (rows, modes), NaN where missing.
        latent: Whether the state was inferred from the frequencies, and not measured.
        days: Number of days with readings. Readings of one day are too alike to count separately
            as evidence for a bend.
        without: An ingredient to leave out, as in :class:`shmlib.Monitor`.
    """
    order = np.argsort(state, kind="stable")
    order = order[np.linspace(0, len(order) - 1, min(len(order), MOST_ROWS)).astype(int)]
    state, humidity, values = state[order], humidity[order], values[order]
    spread = max(np.subtract(*np.quantile(state, [0.5, 0.16])), state.std() / 4, 1e-6)
    quantiles = np.quantile(state, np.linspace(0, 1, 25))
    inner = np.unique(np.r_[quantiles, np.linspace(state[0], state[-1], 13)].round(9))
    places = np.searchsorted(state, inner - 1e-6 * spread)  # whichever way a tie was rounded
    bends = inner[(places >= 8) & (places <= len(state) - 8)]
    if latent:
        # The softest latent states are those of the lowest readings. A bend there would follow any
        # passing dip, and its continuation would then take damage of that shape for warm weather.
        bends = bends[bends >= np.quantile(state, STRAIGHT_END)]
    half = max(len(state) // 20, 30 + 5 * values.shape[1])
    half = len(state) if without == "local noise" else half
    neighbours = [slice(max(place - half, 0), place + half) for place in places]

    def basis(at: Array, moisture: Array) -> Array:
        hinges = np.maximum(bends - at[:, None], 0) / spread
        return np.column_stack([np.ones_like(at), (at - quantiles[12]) / spread, moisture, hinges])

    design, present, filled = basis(state, humidity), ~np.isnan(values), np.nan_to_num(values)
    residuals, tame, least = filled, present, np.array([_least_noise(mode) for mode in values.T])
    most_bends = 0 if without == "bends" else MOST_BENDS
    for zones in ([slice(None)], neighbours, neighbours, neighbours):
        scales = np.maximum(_scales(np.where(present, residuals, np.nan), zones), least)
        scales = np.broadcast_to(scales, (len(inner), len(least)))
        scale = np.column_stack([np.interp(state, inner, mode) for mode in scales.T])
        misfit = (residuals / scale) ** 2 * (without != "robustness")
        weights, tame = present / scale**2 / (1 + misfit / 8), present & (misfit < WILD**2)
        coefficients = _regress(design, filled, weights, days, most_bends)
        residuals = filled - design @ coefficients

    mean = basis(inner, np.zeros_like(inner)) @ coefficients
    # Only drops matter, so large rises, such as those of a slow thaw, may not widen the scatter.
    covariance = _covariances(np.minimum(residuals, 2 * scale) * tame, tame, neighbours)
    # Where the curve is steep, a small error in the state is a large one in the frequencies.
    blur = STATE_DOUBT * spread
    shift = (basis(inner + blur, 0 * inner) - basis(inner - blur, 0 * inner)) @ coefficients / 2
    covariance += shift[:, :, None] * shift[:, None, :] + np.diag(least**2)
    if without == "correlations":
        covariance *= np.eye(values.shape[1])
    line = basis(np.r_[quantiles, quantiles + 1e-3 * spread], np.zeros(50)) @ coefficients
    slopes = (line[25:] - line[:25]) / (1e-3 * spread) * (without != "extrapolation")
    table = _extend(inner, mean, covariance, slopes, spread)
    return Curve(*table, coefficients[2], state[[0, -1]], np.asarray(spread))


def _least_noise(mode: Array) -> float:
    """Half the step between values, which matters if they are coarse, as the bins of a spectrum."""
    steps = np.diff(np.unique(mode[~np.isnan(mode)]))
    return max(np.median(steps) / 2 if len(steps) else 0, LEAST_NOISE)


def _scales(residuals: Array, zones: list[slice]) -> Array:
    """Robust standard deviation of each mode in each zone, shape (zones, modes)."""
    scales = []
    for zone in zones:
        ranked = np.sort(np.abs(residuals[zone]), axis=0)  # NaN sorts last
        counts = (~np.isnan(ranked)).sum(axis=0)
        scales.append(ranked[(0.68 * counts).astype(int), np.arange(len(counts))])
    return np.fmin(scales, np.fmax.reduce(scales, axis=0, initial=0))


def _regress(design: Array, values: Array, weights: Array, days: int, most_bends: int) -> Array:
    """Weighted least squares on the first three columns and on each bend that pays its way."""
    modes = values.shape[1]
    gram = np.stack([(design.T * weight) @ design for weight in weights.T])
    gram += 1e-6 * np.eye(design.shape[1])
    moments = (weights * values).T @ design
    total = (weights * values**2).sum(axis=0) + 1e-6

    def best(options: NDArray[np.intp]) -> tuple[float, NDArray[np.intp], Array]:
        left, right = gram[:, options[:, :, None], options[:, None, :]], moments[:, options]
        solutions = np.linalg.solve(left, right[..., None])[..., 0]
        errors = np.maximum(total[:, None] - (solutions * right).sum(axis=2), 1e-9)
        costs = days * np.log(errors).sum(axis=0)
        costs += BEND_PRICE * options.shape[1] * (modes + 1) * np.log(days)
        choice = costs.round(6).argmin()
        return costs[choice], options[choice], solutions[:, choice]

    cost, columns, solution = best(np.array([[0, 1, 2]]))
    for _ in range(min(most_bends, design.shape[1] - 3)):
        unused = np.setdiff1d(np.arange(design.shape[1]), columns)
        trial = best(np.array([[*columns, column] for column in unused]))
        for _ in range(3, len(columns)):  # move each bend in turn, now that there is one more
            kept = np.delete(trial[1], 3)
            unused = np.setdiff1d(np.arange(design.shape[1]), kept)
            trial = best(np.array([[*kept, column] for column in unused]))
        if trial[0] >= cost:
            break
        cost, columns, solution = trial
    coefficients = np.zeros((design.shape[1], modes))
    coefficients[columns] = solution.T
    return coefficients


def _covariances(residuals: Array, present: NDArray[np.bool_], zones: list[slice]) -> Array:
    """Covariance in each zone, steadied by the typical zone's and by shrinking the correlations."""
    identity = np.eye(residuals.shape[1])
    counts = np.array([present[zone].sum(axis=0) for zone in zones])
    sums = np.array([residuals[zone].T @ residuals[zone] for zone in zones])
    # A zone in which a mode was hardly seen borrows its variance from the whole record.
    overall = (residuals**2).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    local = (sums + 2 * np.diag(overall)) / np.sqrt(
        (counts[:, :, None] + 2) * (counts[:, None] + 2)
    )
    quiet = np.argsort(np.trace(local, axis1=1, axis2=2), kind="stable")[: len(zones) * 2 // 3 + 1]
    covariance = 0.75 * local + 0.25 * local[quiet].mean(axis=0)
    kept = 1 / (1 + len(identity) / max(counts.mean(), 1))
    return covariance * (kept + (1 - kept) * identity)


def _extend(
    states: Array, mean: Array, covariance: Array, slopes: Array, spread: float
) -> tuple[Array, Array, Array]:
    """Continue the table beyond both ends, with growing doubt.

    Each mode keeps its last slope, but is expected to stiffen no faster than its typical slope and
    to soften at least half as fast. Frost saturates; and if the caution was needless, the structure
    only seems stiffer than expected, which is no alarm.
    """
    typical = np.median(slopes, axis=0)
    steps = BEYOND[:, None] * spread
    doubt = (SLOPE_DOUBT * steps[:, :, None]) ** 2 * np.diag((typical**2 + (typical**2).mean()) / 2)
    below = mean[0] + steps * np.minimum(-slopes[0], np.maximum(-typical, -typical / 2))
    above = mean[-1] + steps * np.minimum(slopes[-1], np.maximum(typical, typical / 2))
    return (
        np.r_[states[0] - steps[::-1, 0], states, states[-1] + steps[:, 0]],
        np.r_[below[::-1], mean, above],
        np.r_[covariance[0] + doubt[::-1], covariance, covariance[-1] + doubt],
    )
