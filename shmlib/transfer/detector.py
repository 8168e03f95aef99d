"""A detector that is trained on one structure and judges another."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from shmlib.detectors.base import Detector, Rows
from shmlib.detectors.baselines import GaussianMixture
from shmlib.transfer.alignment import Adaptation
from shmlib.transfer.jda import JointDistributionAdaptation
from shmlib.transfer.risk import NegativeTransferWarning, check_transfer

PAPER_ALPHA = 0.05


class TransferDetector(BaseEstimator):
    """Maps both structures into one space, and fits a detector there.

    Args:
        adaptation: The map. By default, :class:`JointDistributionAdaptation`.
        detector: By default the transfer paper's: a Gaussian mixture at 5% significance.
        pool: Train on the target's mapped rows as well. The paper uses the source alone.
        warn: Raise a :class:`NegativeTransferWarning` for what :func:`check_transfer` finds.

    Attributes:
        adaptation\\_: The fitted map.
        detector\\_: The fitted detector, which takes mapped rows.
        threshold\\_: The detector's threshold.
    """

    def __init__(
        self,
        adaptation: Adaptation | None = None,
        detector: Detector | None = None,
        *,
        pool: bool = False,
        warn: bool = True,
    ) -> None:
        self.adaptation = adaptation
        self.detector = detector
        self.pool = pool
        self.warn = warn

    def fit(self, source: Rows, target: Rows) -> Self:
        """Learn from healthy rows of both structures, each of shape (rows, modes)."""
        self.adaptation_ = clone(self.adaptation or JointDistributionAdaptation())
        self.adaptation_.fit(source, target)
        self.detector_ = clone(self.detector or GaussianMixture(alpha=PAPER_ALPHA)).fit(
            self.adaptation_.transform(source, "source"),
            self.adaptation_.transform(target, "target") if self.pool else None,
        )
        self.threshold_ = self.detector_.threshold_
        if self.warn and len(risks := check_transfer(source, target).query("warning")):
            message = f"{'; '.join(risks['meaning'])}. See shmlib.transfer.check_transfer."
            warnings.warn(message, NegativeTransferWarning, stacklevel=2)
        return self

    def damage_index(self, rows: Rows) -> np.ndarray:
        """One index for each of the target's ``rows``. Higher is worse."""
        check_is_fitted(self, msg="%(name)s is not fitted; call fit(source, target) first")
        return self.detector_.damage_index(self.adaptation_.transform(rows, "target"))

    def predict(self, rows: Rows) -> np.ndarray:
        """True for each of the target's rows whose damage index exceeds ``threshold_``."""
        return self.damage_index(rows) > self.threshold_
