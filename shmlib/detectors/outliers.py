"""Outlier estimators of scikit-learn and PyOD, as detectors."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from shmlib.detectors.base import Detector, rowwise


class OutlierDetector(Detector):
    """Gives an outlier estimator an alarm, and a way through gaps.

    :func:`shmlib.compare` applies it by itself. The estimator sees the frequencies in hertz, and
    keeps its own limit between inliers and outliers. The damage index is its score, signed so that
    higher is worse and counted from the lowest healthy one.

    Args:
        estimator: From scikit-learn or PyOD, or a pipeline that ends in one. It is cloned.
        alpha: The share of healthy readings above the threshold, for a density estimator, which
            has no limit of its own.

    Attributes:
        estimator_: The fitted clone.
        looks_ahead_: Whether a row's score depends on the rows scored with it, as in PyOD's ECOD
            and COPOD. No monitor in service could give such scores.
    """

    def __init__(self, estimator: Any, *, alpha: float = 0.01) -> None:
        self.estimator = estimator
        self.alpha = alpha

    def _fit(self, healthy: np.ndarray, calibration: np.ndarray | None) -> None:
        rows = healthy if calibration is None else np.vstack([healthy, calibration])
        self.estimator_ = clone(self.estimator, safe=False)
        last = self.estimator_[-1] if isinstance(self.estimator_, Pipeline) else self.estimator_
        if hasattr(last, "novelty"):  # without it, LocalOutlierFactor cannot score new rows
            last.novelty = True
        self.estimator_.fit(rows)
        from_pyod, has_limit = hasattr(last, "decision_scores_"), hasattr(last, "decision_function")
        self._method = "decision_function" if has_limit else "score_samples"
        self._sign, self._lowest = 1 if from_pyod else -1, 0.0
        scores = self._score(rows)
        limit = last.threshold_ if from_pyod else 0 if has_limit else None
        self.looks_ahead_ = not np.allclose(self._score(rows[:2]), scores[:2], rtol=1e-4)
        self._lowest = scores.min()
        self.threshold_ = float(
            (np.quantile(scores, 1 - self.alpha) if limit is None else limit) - self._lowest
        )

    @rowwise
    def _score(self, rows: np.ndarray) -> np.ndarray:
        return self._sign * getattr(self.estimator_, self._method)(rows) - self._lowest
