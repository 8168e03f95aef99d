"""The interface that every detector shares."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from shmlib.detectors.slices import blocks
from shmlib.detectors.thresholds import check_alpha
from shmlib.records import modes

Rows: TypeAlias = ArrayLike | pd.DataFrame
CHUNK_ROWS = 4096


class Detector(BaseEstimator, ABC):
    """Learns how a healthy structure's frequencies vary, and scores new readings against that.

    A subclass stores its settings, ``alpha`` among them, in its constructor and writes ``_fit``
    and ``_score``. Both receive finite float arrays of shape (rows, modes).

    Attributes:
        threshold\\_: The damage index that a healthy reading exceeds with probability ``alpha``.
        modes\\_: The columns that were fitted, or None after fitting an array.
    """

    alpha: float
    threshold_: float

    def fit(self, healthy: Rows, calibration: Rows | None = None) -> Self:
        """Learn the healthy condition and set ``threshold_``.

        Args:
            healthy: Shape (rows, modes). Of a record, only ``f1``, ``f2``, ... are used.
            calibration: Later healthy rows, with the same modes. A detector without domain
                adaptation pools them with ``healthy``.
        """
        check_alpha(self.alpha)
        self.modes_ = (modes(healthy) or None) if isinstance(healthy, pd.DataFrame) else None
        rows = as_matrix(healthy)
        if len(rows) < rows.shape[1] + 2:
            raise ValueError(
                f"{len(rows)} healthy rows are too few for {rows.shape[1]} modes; "
                "give more readings, one in each row"
            )
        if (constant := np.flatnonzero(np.ptp(rows, axis=0) == 0)).size:
            name = self.modes_[constant[0]] if self.modes_ else f"column {constant[0]}"
            raise ValueError(f"{name} never changes in the healthy rows; leave it out")
        self.n_features_in_ = rows.shape[1]
        later = None if calibration is None else self._like_fitted(calibration)
        self._fit(rows, later if later is not None and len(later) else None)
        return self

    def damage_index(self, rows: Rows) -> np.ndarray:
        """One index for each of ``rows``, of shape (rows, modes) or (modes,). Higher is worse."""
        check_is_fitted(self, "threshold_", msg="%(name)s is not fitted; call fit(healthy) first")
        return self._score_in_chunks(self._like_fitted(rows))

    def predict(self, rows: Rows) -> np.ndarray:
        """True for each row whose damage index exceeds ``threshold_``."""
        return self.damage_index(rows) > self.threshold_

    @abstractmethod
    def _fit(self, healthy: np.ndarray, calibration: np.ndarray | None) -> None:
        """Learn the model and set ``threshold_``."""

    @abstractmethod
    def _score(self, rows: np.ndarray) -> np.ndarray:
        """The damage index of between 1 and ``CHUNK_ROWS`` rows."""

    def _score_in_chunks(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([np.empty(0), *map(self._score, chunks(rows))])

    def _like_fitted(self, rows: Rows) -> np.ndarray:
        return as_fitted(rows, self.modes_, self.n_features_in_)


def as_matrix(rows: Rows, names: list[str] | None = None) -> np.ndarray:
    """Finite floats of shape (rows, modes). Of a frame, the columns ``names`` or its modes."""
    if isinstance(rows, pd.DataFrame):
        names = names or modes(rows) or list(rows.columns)
        if absent := [name for name in names if name not in rows]:
            raise ValueError(f"the rows lack {', '.join(absent)}; give every fitted mode")
        rows = rows[names]
    matrix = np.atleast_2d(np.asarray(rows, dtype=float))
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(f"expected shape (rows, modes), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError(
            "some frequencies are missing or infinite; drop those rows, or use "
            "shmlib.Monitor, which accepts gaps"
        )
    return matrix


def as_fitted(rows: Rows, names: list[str] | None, count: int) -> np.ndarray:
    """As :func:`as_matrix`, for a model that was fitted on ``count`` modes."""
    matrix = as_matrix(rows, names)
    if matrix.shape[1] != count:
        raise ValueError(
            f"the model was fitted on {count} modes, but these rows have {matrix.shape[1]}; "
            "give the same modes, one in each column"
        )
    return matrix


def chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """Successive slices of ``rows``, so that working memory does not grow with their number."""
    return (rows[block] for block in blocks(len(rows), CHUNK_ROWS))
