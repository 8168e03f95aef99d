"""The scatter of readings about a temperature curve, learnt from a record and drawn afresh."""

from typing import Self

import numpy as np
import pandas as pd

NODES = 100
NEIGHBOURS = 0.06  # share of the record that sets the covariance at one temperature
BANDS = (0.1, 0.4, 0.7)  # quantiles of temperature that part frosty, cool, mild and hot runs
RUN = pd.Timedelta(days=3)  # readings further apart than this are drawn independently


class Scatter:
    """Residuals, resampled in runs and rescaled to the temperature at which they are used.

    Each residual is whitened by the covariance of the readings nearest in temperature. Runs of
    them are drawn from spells about as warm, and coloured for the new temperatures. This keeps what
    independent Gaussian noise would lose: heavy tails, correlation between modes and between
    successive readings, and larger scatter in frost. Outside the record's range the covariance
    stays at that of the nearest end.
    """

    def fit(self, times: pd.Index, temperature: np.ndarray, residuals: np.ndarray) -> Self:
        """Learn from rising times and temperatures (rows,), and residuals (rows, modes)."""
        rows, count = residuals.shape
        self._interval = pd.DatetimeIndex(times).unique().diff().median()
        ahead = pd.Series(temperature[::-1]).rolling(max(RUN // self._interval, 1), min_periods=1)
        warmth = ahead.mean().to_numpy()[::-1]
        self._bands = np.quantile(warmth, BANDS)
        self._starts = np.argsort(warmth, kind="stable")
        self._nodes = np.quantile(temperature, (np.arange(NODES) + 0.5) / NODES)
        neighbours = min(rows, max(int(NEIGHBOURS * rows), 20 * count))
        covariances = np.empty((NODES, count, count))
        for number, node in enumerate(self._nodes):
            nearest = np.argpartition(np.abs(temperature - node), neighbours - 1)[:neighbours]
            covariances[number] = residuals[nearest].T @ residuals[nearest] / neighbours
        values, vectors = np.linalg.eigh(covariances)
        # The floor keeps a constant or duplicated mode invertible.
        roots = np.sqrt(np.maximum(values, 1e-18))[:, None, :]
        self._colour = (vectors * roots) @ vectors.mT
        self._white = self._apply((vectors / roots) @ vectors.mT, temperature, residuals)
        return self

    def deviation(self, temperature: np.ndarray) -> np.ndarray:
        """Each mode's standard deviation, shape (rows, modes)."""
        return np.linalg.norm(self._colour, axis=1)[self._node(temperature)]

    def sample(self, times: pd.Index, temperature: np.ndarray, *, seed: int = 0) -> np.ndarray:
        """Scatter for readings at these times and temperatures, shape (rows, modes)."""
        if not isinstance(times, pd.DatetimeIndex):
            raise ValueError("Scatter persists in time, so the conditions need a DatetimeIndex.")
        elapsed, known = times - times.min(), len(self._white)
        run, _ = (elapsed // RUN).factorize()
        band = np.digitize(np.bincount(run, temperature) / np.bincount(run), self._bands)
        limits = np.array([0, *BANDS, 1])
        quantile = np.random.default_rng(seed).uniform(limits[band], limits[band + 1])
        starts = self._starts[(quantile * known).astype(int)]
        picks = (starts[run] + (elapsed % RUN // self._interval).to_numpy()) % known
        return self._apply(self._colour, temperature, self._white[picks])

    def _node(self, temperature: np.ndarray) -> np.ndarray:
        return np.digitize(temperature, (self._nodes[1:] + self._nodes[:-1]) / 2)

    def _apply(self, matrices: np.ndarray, temperature: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Multiply each row by its temperature's matrix, without one matrix per row in memory."""
        nodes, result = self._node(temperature), np.empty_like(rows)
        for node in np.unique(nodes):
            here = nodes == node
            result[here] = rows[here] @ matrices[node]
        return result
