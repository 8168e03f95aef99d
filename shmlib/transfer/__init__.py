"""Transfer between structures: learn on a well-known *source*, judge a little-known *target*."""

from shmlib.transfer.alignment import (
    Adaptation,
    CovarianceAlignment,
    NoAdaptation,
    RatioAlignment,
    Standardisation,
    shared_modes,
)
from shmlib.transfer.detector import TransferDetector
from shmlib.transfer.jda import JointDistributionAdaptation
from shmlib.transfer.risk import NegativeTransferWarning, check_transfer

__all__ = [
    "Adaptation",
    "CovarianceAlignment",
    "JointDistributionAdaptation",
    "NegativeTransferWarning",
    "NoAdaptation",
    "RatioAlignment",
    "Standardisation",
    "TransferDetector",
    "check_transfer",
    "shared_modes",
]
