"""Which of a covariate's values to believe. No rule here depends on its unit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shmlib.detectors.monitor.settings import HOUR
from shmlib.detectors.monitor.windows import Array, Integers, latest_row

USUAL = (0.05, 0.95)  # the quantiles that bound the usual values
PLAUSIBLE = 2.0  # a value further outside them, as a multiple of their span, is an error code
LEAST_PATIENCE = 3 * HOUR
PAUSE_QUANTILE, PAUSE_MARGIN = 0.99, 2.0


@dataclass(frozen=True)
class Sensors:
    """What the healthy record shows of each covariate's sensor.

    Attributes:
        plausible: The lowest and highest value to believe, shape (covariates, 2).
        patience: How long a value is carried forward, shape (covariates,). A sensor that gives no
            new value for longer is missing or stuck.
    """

    plausible: Array
    patience: Array

    @classmethod
    def fit(cls, time: Integers, covariates: Array) -> Self:
        """Learn from healthy values, shape (rows, covariates). Each column must have some."""
        plausible, patience = [], []
        for values in covariates.T:
            known = ~np.isnan(values)
            low, high = np.quantile(values[known], USUAL)
            # Rain is mostly zero, so its usual values say nothing about the others.
            margin = PLAUSIBLE * (high - low) if high > low else np.ptp(values[known])
            pauses = np.diff(time[_new_values(values)])
            usual = np.quantile(pauses, PAUSE_QUANTILE, method="lower") if len(pauses) else 0
            plausible.append([low - margin, high + margin])
            patience.append(max(PAUSE_MARGIN * usual, LEAST_PATIENCE))
        return cls(np.reshape(plausible, (-1, 2)), np.array(patience, dtype=float))

    def believed(self, time: Integers, covariates: Array) -> Array:
        """The covariates with short gaps filled, and with implausible or stuck values as NaN."""
        believed = np.full_like(covariates, np.nan)
        for number, (low, high) in enumerate(self.plausible):
            values = covariates[:, number]
            rows = _new_values(np.where((values >= low) & (values <= high), values, np.nan))
            if len(rows):
                last = rows[latest_row(rows, len(time))]
                fresh = (time - time[last] <= self.patience[number]) & (time >= time[last])
                believed[fresh, number] = values[last[fresh]]
        return believed


def _new_values(values: Array) -> Integers:
    """The rows whose value differs from the last one known."""
    known = np.flatnonzero(~np.isnan(values))
    return known[np.diff(values[known], prepend=np.inf) != 0]
