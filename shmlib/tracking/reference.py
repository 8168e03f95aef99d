"""The reference modes: what each mode's poles look like, learnt from those assigned to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter
from scipy.stats import binom

from shmlib.tracking.poles import Poles, mac, unit_shapes

# Differences of log frequency: 0.01 is 1%.
LEAST_NOISE = 0.0005
LEAST_DRIFT = 0.001  # from one time to the next
LEAST_SPREAD = 0.005
LEAST_COMMON_SPREAD = 0.02
CLUTTER_BIN = 0.04
CLUTTER_BINS_SMOOTHED = 11

# The latest so many times are checked for lost modes at every so many. Rare modes need the long.
WINDOWS = {6: 2, 12: 4, 24: 12, 96: 48}
LOST_P_VALUE, LOST_QUANTILE = 0.01, 0.05

LEAST_CLUTTER = 0.05  # spurious poles at one time, per unit of log frequency
PRESENCE_RANGE = (0.05, 0.95)
DRIFT_LAG = 4  # readings over which drift is told from noise
GREATEST_CORRELATION = 0.9
# Damage changes shapes and damping too, so neither is trusted as far as healthy poles suggest.
LEAST_SHAPE_SCATTER = 0.1  # mean of 1 - MAC
ODD_SHAPES = 0.005  # the share of a mode's poles whose shape may be anything
LEAST_LOOKALIKES = 0.05  # the density of other poles' MACs
MAC_GRID = np.linspace(0.05, 0.95, 10)
LEAST_DAMPING_SCATTER = 0.4  # of its logarithm
DAMPING_EVIDENCE = (-2.0, 1.0)  # the range of its log likelihood ratio


@dataclass(frozen=True)
class Reference:
    """One entry for each mode. Frequencies and their scatter are logarithms."""

    centre: np.ndarray
    common_spread: np.ndarray
    """One number: how far all modes stray together from their centres, with the weather."""
    spread: np.ndarray
    """How far each strays besides."""
    noise: np.ndarray
    """The variance of one identification."""
    drift: np.ndarray
    """The covariance of the modes' true changes from one time to the next."""
    presence: np.ndarray
    """The share of the times at which the mode is identified."""
    fewest: np.ndarray
    """``WINDOWS`` by modes: a mode is lost if it has fewer poles than this in so many times."""
    shapes: np.ndarray
    shape_evidence: np.ndarray
    """Modes by ``MAC_GRID``: the log likelihood ratio that such a MAC gives for a match."""
    damping: np.ndarray
    """The mean and standard deviation of log damping; a last row describes all poles."""
    clutter: np.ndarray
    """Two rows: log frequencies, and the density of spurious poles there."""

    @classmethod
    def learn(cls, poles: Poles, members: list[np.ndarray], spurious: np.ndarray) -> Self:
        """Describe each mode from the positions of its poles, which are in order of time."""
        level = poles.log_frequency
        noise, drift = np.transpose([_noise_and_drift(poles.row[m], level[m]) for m in members])
        series = pd.DataFrame([pd.Series(level[m]).groupby(poles.row[m]).mean() for m in members])
        centre = series.median(axis=1)
        strays = (series.T.sort_index() - centre).interpolate(limit_direction="both")
        common, changes = strays.median(axis=1), strays.diff(DRIFT_LAG)
        correlation = GREATEST_CORRELATION * changes.corr().fillna(0).to_numpy()
        np.fill_diagonal(correlation, 1)
        shapes = np.array([typical_shape(poles.shapes[m]) for m in members])
        macs = mac(poles.shapes, shapes).T
        damping = [pd.Series(poles.log_damping[m]) for m in [*members, np.arange(len(level))]]
        found = series.T.reindex(range(len(poles.times))).notna()
        presence = found.mean().clip(*PRESENCE_RANGE).to_numpy()
        return cls(
            centre=centre.to_numpy(),
            common_spread=np.array(max(common.std(), LEAST_COMMON_SPREAD)),
            spread=np.maximum(strays.sub(common, axis=0).std().to_numpy(), LEAST_SPREAD),
            noise=noise,
            drift=correlation * np.sqrt(np.outer(drift, drift)),
            presence=presence,
            fewest=np.array([_fewest(found, presence, window) for window in WINDOWS]),
            shapes=shapes,
            shape_evidence=np.array(list(map(_shape_evidence, macs, members))),
            damping=np.array([[d.mean(), max(d.std(), LEAST_DAMPING_SCATTER)] for d in damping]),
            clutter=spurious,
        )

    def clutter_at(self, level: np.ndarray) -> np.ndarray:
        """The spurious poles expected at one time, per unit of log frequency."""
        return np.interp(level, self.clutter[0], self.clutter[1])

    def likeness(self, poles: Poles) -> np.ndarray:
        """Poles by modes: the log likelihood ratio that shape and damping give for a match."""
        macs = zip(mac(poles.shapes, self.shapes).T, self.shape_evidence, strict=True)
        by_shape = np.transpose([np.interp(own, MAC_GRID, evidence) for own, evidence in macs])
        mean, deviation = self.damping.T
        density = -(((poles.log_damping[:, None] - mean) / deviation) ** 2) / 2 - np.log(deviation)
        by_damping = np.clip(density[:, :-1] - density[:, -1:], *DAMPING_EVIDENCE)
        return np.nan_to_num(by_shape) + np.nan_to_num(by_damping)


def clutter_of(poles: Poles, spurious: np.ndarray) -> np.ndarray:
    """The density of the ``spurious`` poles. A running median leaves out any modes among them."""
    level = poles.log_frequency
    edges = np.arange(level.min(), level.max() + 2 * CLUTTER_BIN, CLUTTER_BIN)
    counts, _ = np.histogram(level[spurious], edges)
    typical = median_filter(counts, CLUTTER_BINS_SMOOTHED, mode="mirror")
    # Among a few poles the median is 0, and says only that there is less than one in a bin.
    density = np.maximum(typical, 0.5) / (CLUTTER_BIN * len(poles.times))
    return np.array([edges[:-1] + CLUTTER_BIN / 2, np.maximum(density, LEAST_CLUTTER)])


def _fewest(found: pd.DataFrame, presence: np.ndarray, window: int) -> np.ndarray:
    """Fewer than chance allows, and than the healthy spells in which a mode is not excited."""
    spells = found.rolling(window).sum().quantile(LOST_QUANTILE).to_numpy()
    return np.fmin(binom.ppf(LOST_P_VALUE, window, presence), spells)


def _noise_and_drift(rows: np.ndarray, level: np.ndarray) -> tuple[float, float]:
    """Fit a random walk seen through noise: a squared change is 2 noise + drift × its duration."""
    lags = (1, min(DRIFT_LAG, len(rows) - 1))
    near, far = (_mean_square(level[lag:] - level[:-lag]) for lag in lags)
    short, long = (np.mean(rows[lag:] - rows[:-lag]) for lag in lags)
    drift = max((far - near) / max(long - short, 1), LEAST_DRIFT**2)
    return max((near - drift * short) / 2, near / 4, LEAST_NOISE**2), drift


def _mean_square(changes: np.ndarray) -> float:
    """Without the weight of the largest hundredth, which are jumps and wrong assignments."""
    return float(np.minimum(changes**2, np.quantile(changes**2, 0.99)).mean())


def typical_shape(shapes: np.ndarray) -> np.ndarray:
    """The shape with the highest mean MAC."""
    seen = np.isfinite(shapes).any(axis=0)
    if not seen.any():
        return np.full(len(seen), np.nan, complex)
    unit = unit_shapes(shapes)
    return np.where(seen, np.linalg.eigh(unit.T @ unit.conj())[1][:, -1], np.nan)


def _shape_evidence(macs: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Compare the MACs of a mode's own poles, taken as exponential, with those of all others."""
    scatter = max(LEAST_SHAPE_SCATTER, 1 - pd.Series(macs[members]).mean())
    own = np.exp((MAC_GRID - 1) / scatter) / scatter + ODD_SHAPES
    counts, _ = np.histogram(np.delete(macs, members), len(MAC_GRID), (0, 1))
    others = (counts + 1) / (counts + 1).mean()
    # That few others have such a MAC speaks for the mode only if its own poles do have it.
    return np.log(own / np.where(own > 1, np.clip(others, LEAST_LOOKALIKES, 1), 1))
