"""A structure whose frequencies are linear in temperature and humidity, as the slab's are."""

from typing import Self

import numpy as np
import pandas as pd

from shmlib.records import WEATHER, modes

FEWEST_ROWS = 20


class LinearResponse:
    """Least squares of each frequency on temperature and humidity, with Gaussian scatter.

    The scatter is correlated between modes but not in time, as suits tests made days apart.

    Attributes:
        modes_: Names of the mode columns.
        coefficients_: Rows ``intercept`` (Hz), ``temperature`` (Hz per K) and ``humidity``
            (Hz per % RH); one column per mode.
        covariance_: Covariance of the residuals in Hz², shape (modes, modes).
    """

    def fit(self, healthy: pd.DataFrame) -> Self:
        """Fit to a healthy record with both conditions; incomplete rows are left out."""
        self.modes_ = modes(healthy)
        design, frequencies = _design(healthy), healthy[self.modes_].to_numpy()
        complete = np.isfinite(np.hstack([design, frequencies])).all(axis=1)
        design, frequencies = design[complete], frequencies[complete]
        if len(design) < FEWEST_ROWS or np.linalg.matrix_rank(design) < design.shape[1]:
            raise ValueError(
                f"A linear model needs {FEWEST_ROWS} complete readings in which temperature and "
                f"humidity both vary; these {len(design)} are not enough. Supply a longer record."
            )
        solution = np.linalg.lstsq(design, frequencies)[0]
        self.coefficients_ = pd.DataFrame(solution, ["intercept", *WEATHER], self.modes_)
        residuals = frequencies - design @ solution
        self.covariance_ = residuals.T @ residuals / (len(design) - design.shape[1])
        return self

    def predict(self, conditions: pd.DataFrame) -> pd.DataFrame:
        """Expected frequencies in Hz, (rows, modes), at the frame's conditions."""
        expected = _design(conditions) @ self.coefficients_.to_numpy()
        return pd.DataFrame(expected, conditions.index, self.modes_)

    def sample(self, conditions: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
        """A record of the expected frequencies plus measurement scatter."""
        scatter = np.random.default_rng(seed).multivariate_normal(
            np.zeros(len(self.modes_)), self.covariance_, len(conditions)
        )
        return pd.concat([self.predict(conditions) + scatter, conditions[WEATHER]], axis=1)


def _design(frame: pd.DataFrame) -> np.ndarray:
    if missing := [name for name in WEATHER if name not in frame]:
        raise ValueError(
            f"The linear model needs {' and '.join(missing)}; "
            f"available are {', '.join(map(str, frame.columns))}."
        )
    return np.column_stack([np.ones(len(frame)), frame[WEATHER].to_numpy(float)])
