"""A view of the structure through one set of sensors, with limits from held-out time blocks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from shmlib.detectors.monitor.curve import WILD, Array, Curve, fit_curve, row_slices
from shmlib.detectors.monitor.evidence import Evidence, surprise, weigh
from shmlib.detectors.monitor.latent import latent_state
from shmlib.detectors.monitor.window import pool, shared_variance

ALPHA = 0.01
THRESHOLD = -np.log10(ALPHA)
BLOCKS = 5
ALARM_CHANCE = 5e-4  # that a given healthy window is in alarm, were its evidence Gaussian
LEAST_WANDER = 0.2  # no healthy record is long enough to show the slowest drift
FEWEST_VALUES = 10  # of each mode


@dataclass(frozen=True)
class View:
    """A healthy curve and its calibration.

    Attributes:
        curve: Fitted on all healthy readings that have the sensors.
        sensors: Whether the view needs temperature, and whether it needs humidity.
        reach: Without temperature, how far beyond the softest state seen weather may go.
        scale: Standard deviation of each column of evidence on held-out blocks.
        wander: Share of its variance that lasts through an alarm window.
        gain: Factor on the index that puts 1% of held-out readings above the threshold.
        limit: Pooled evidence at which the alarm is raised.
    """

    curve: Curve
    sensors: NDArray[np.bool_]
    reach: Array
    scale: Array
    wander: Array
    gain: Array
    limit: Array

    def weigh(self, values: Array, weather: Array) -> Evidence:
        """Evidence, in held-out standard deviations, from readings that have the sensors."""
        evidence = _weigh(self.curve, self.sensors, float(self.reach), values, weather)
        return evidence._replace(drops=evidence.drops / self.scale)


def fit_view(
    time: pd.DatetimeIndex,
    values: Array,
    weather: Array,
    *,
    sensors: NDArray[np.bool_],
    window: int,
    without: str,
) -> View:
    """Fit a view to healthy readings in time order.

    Args:
        time: When each was taken.
        values: Log frequencies, shape (rows, modes), with at least one mode in each row.
        weather: Temperature and centred humidity, shape (rows, 2).
        sensors: Which of the two to use. They must have no gaps.
        window: Readings in the alarm's window.
        without: An ingredient to leave out, as in :class:`shmlib.Monitor`.
    """
    days = max(time.normalize().nunique(), 20)
    state = weather[:, 0] if sensors[0] else latent_state(values, days=days, without=without)
    humidity = weather[:, 1] if sensors[1] else np.zeros(len(values))
    # After a whole year only warming remains to be seen; after one season, most of the weather.
    reach = float(np.interp(time.month.nunique(), [6, 12], [3, 1]))

    def fit(rows: NDArray[np.bool_]) -> Curve:
        data = state[rows], humidity[rows], values[rows]
        return fit_curve(*data, latent=not sensors[0], days=days, without=without)

    block = np.arange(len(values)) * BLOCKS // len(values)
    curve, parts = fit(block >= 0), []
    for held_out in (block == number for number in range(BLOCKS)):
        known = (~np.isnan(values[~held_out])).sum(axis=0) >= FEWEST_VALUES / 2
        rows = np.flatnonzero(held_out & ~np.isnan(values[:, known]).all(axis=1))
        rest = curve if without == "held-out blocks" else fit(~held_out)
        for chunk in row_slices(len(rows), len(known)):
            judged = np.where(known, values[rows[chunk]], np.nan)
            parts.append(_weigh(rest, sensors, reach, judged, weather[rows[chunk]]).drops)
    drops = np.concatenate(parts)
    if without != "robustness":
        usual = max(np.nanquantile(np.abs(drops), 0.68), 1)
        drops = drops[np.fmax.reduce(np.abs(drops), axis=1) < (WILD + 1) * usual]
    return View(curve, sensors, np.asarray(reach), *_calibrate(drops, window, without))


def _calibrate(drops: Array, window: int, without: str) -> tuple[Array, Array, Array, Array]:
    """Scale, wander, gain and limit, from the drops among held-out evidence; rises do not count.

    A short record leans on theory and on the other columns, a long one on itself.
    """
    counts = (~np.isnan(drops)).sum(axis=0)
    squares = 2 * np.nansum(np.maximum(drops, 0) ** 2, axis=0)
    scale = np.sqrt((squares + 30 * squares.sum() / counts.sum()) / (counts + 30)).clip(min=0.9)
    drops = drops / scale
    trust = len(drops) / (len(drops) + 1 / ALPHA)
    quantile = trust * np.quantile(surprise(drops), 1 - ALPHA) + (1 - trust) * THRESHOLD
    gain = np.asarray(THRESHOLD / max(quantile, THRESHOLD / 2))

    limit = -stdtrit(len(drops) / window + 20, ALARM_CHANCE / drops.shape[1])
    if without == "wander":
        return scale, np.zeros_like(scale), gain, np.asarray(limit)
    wander = shared_variance(drops, window)
    wander = np.maximum((wander + wander.mean()) / 2, LEAST_WANDER)
    # If the held-out blocks would still be in alarm, their wander is not Gaussian: give it room.
    # Not much, though: the likelier cause is damage among the readings called healthy.
    levels = np.fmax.reduce(pool(drops, wander, window, limit), axis=1, initial=1)
    return scale, wander, gain, np.asarray(limit * min(np.quantile(levels, 0.995), 1.25))


def _weigh(
    curve: Curve, sensors: NDArray[np.bool_], reach: float, values: Array, weather: Array
) -> Evidence:
    humidity = weather[:, 1] if sensors[1] else np.zeros(len(values))
    return weigh(curve, values, weather[:, 0] if sensors[0] else None, humidity, reach)
