"""The damage index: how unlikely one reading's drop is for a healthy structure."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtr

from shmlib.detectors.monitor.drops import estimate_drops, mean_correlation
from shmlib.detectors.monitor.settings import Settings
from shmlib.detectors.monitor.windows import Array, robust_sd

ALPHA = 0.01
THRESHOLD = float(-np.log10(ALPHA))
TAILS = 10  # degrees of freedom of the Student distribution that turns z into a p-value
WILD = 2  # of the outlier bound: a healthy reading beyond this is a fault, and sets no limit
LARGEST_RISE = 2.0  # standard deviations; see estimate_drops
MOST_GAIN = 2.0


@dataclass(frozen=True)
class SingleReadings:
    """The scatter of single readings about their expected values.

    Attributes:
        variance: Of each mode.
        correlation: The mean over all pairs of modes.
        scale: The standard deviation of each pattern's z on held-out readings.
        gain: The factor on the index that puts 1% of those above the threshold.
    """

    variance: Array
    correlation: Array
    scale: Array
    gain: Array

    @classmethod
    def fit(cls, residuals: Array, added: Array, least_sd: Array, settings: Settings) -> Self:
        """Learn from held-out residuals, to whose variance their conditions have ``added``."""
        sd = np.maximum(robust_sd(residuals), least_sd)
        scaled = residuals / np.sqrt(sd**2 + added)
        sound = ~(scaled < -WILD * settings.outlier).any(axis=1)
        correlation = mean_correlation(scaled[sound].clip(-settings.outlier, settings.outlier))
        correlation = np.clip(correlation, 0, settings.highest_correlation)
        model = cls(sd**2, np.asarray(correlation), np.ones(len(sd) + 1), np.ones(1))
        model = replace(model, scale=drop_side_sd(model._z(residuals[sound], added[sound])))
        # A short record leans on theory, and a long one on itself.
        weight = sound.sum() / (sound.sum() + 1 / ALPHA)
        found = np.quantile(model.index(residuals[sound], added[sound]), 1 - ALPHA)
        gain = THRESHOLD / (weight * found + (1 - weight) * THRESHOLD)
        return replace(model, gain=np.array([min(gain, MOST_GAIN)]))

    def index(self, residuals: Array, added: Array) -> Array:
        """-log10 of the chance that a healthy reading with these modes shows so large a drop."""
        z = self._z(residuals, added)
        chance = stdtr(TAILS, -np.fmax.reduce(z, axis=1)).clip(1e-300, 1 - 1e-16)
        tests = (~np.isnan(z)).sum(axis=1)
        return -self.gain * np.log10(-np.expm1(tests * np.log1p(-chance)))

    def _z(self, residuals: Array, added: Array) -> Array:
        sd = np.sqrt(self.variance + added)
        return estimate_drops(residuals, sd, float(self.correlation), LARGEST_RISE).z / self.scale


def drop_side_sd(z: Array, *, prior_rows: int = 30, wild: float = 4.0) -> Array:
    """Each column's standard deviation, judged from its drops alone and drawn towards 1."""
    squares = 2 * np.nansum(z.clip(0, wild) ** 2, axis=0)
    return np.sqrt((squares + prior_rows) / ((~np.isnan(z)).sum(axis=0) + prior_rows))
