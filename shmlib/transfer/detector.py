"""A detector that is trained on one structure and judges another."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from shmlib.detectors.base import Detector, Rows
from shmlib.detectors.baselines import GaussianMixture
from shmlib.transfer.alignment import DOMAINS, Adaptation
from shmlib.transfer.jda import JointDistributionAdaptation
from shmlib.transfer.risk import NegativeTransferWarning, check_transfer

PAPER_ALPHA = 0.05


class TransferDetector(BaseEstimator):
    """Maps both structures into one space, and fits a detector there.

    Args:
        adaptation: The map. By default, :class:`JointDistributionAdaptation`.
        detector: By default the transfer paper's: a Gaussian mixture at 5% significance.
        train_on: Whose mapped rows the detector learns: "source", as in the paper, "both", or
            "target", which borrows nothing but the map.
        warn: Issue a :class:`NegativeTransferWarning` for what :func:`check_transfer` finds.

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
        train_on: str = "source",
        warn: bool = True,
    ) -> None:
        self.adaptation = adaptation
        self.detector = detector
        self.train_on = train_on
        self.warn = warn

    def fit(self, source: Rows, target: Rows) -> Self:
        """Learn from healthy rows of both structures, each of shape (rows, modes)."""
        if self.train_on not in (*DOMAINS, "both"):
            raise ValueError(f"train_on must be source, target or both, not {self.train_on!r}")
        self.adaptation_ = clone(self.adaptation or JointDistributionAdaptation())
        self.adaptation_.fit(source, target)
        mapped = [
            self.adaptation_.transform(rows, domain)
            for rows, domain in zip((source, target), DOMAINS, strict=True)
            if self.train_on in (domain, "both")
        ]
        self.detector_ = clone(self.detector or GaussianMixture(alpha=PAPER_ALPHA))
        self.detector_.fit(np.vstack(mapped))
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
