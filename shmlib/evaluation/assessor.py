"""A detector, a threshold and an alarm rule, chosen separately and tried as one."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from shmlib.detectors.alarms import median_alarm
from shmlib.records import modes

if TYPE_CHECKING:
    from shmlib.detectors.base import Detector


class Assessor(Protocol):
    """Anything that judges the readings of a record."""

    def assess(self, record: pd.DataFrame) -> pd.DataFrame:
        """One row per reading: ``damage_index``, ``threshold``, ``exceeds`` and ``alarm``."""


@dataclass(frozen=True)
class DetectorAssessor:
    """Makes an assessor of a fitted detector.

    Args:
        detector: A fitted detector.
        threshold: The limit for one reading. By default it is the detector's own.
        rule: Turns indices and the threshold into alarms; see :mod:`shmlib.detectors.alarms`.
    """

    detector: "Detector"
    _: KW_ONLY
    threshold: float | None = None
    rule: Callable[[np.ndarray, float], np.ndarray] = median_alarm

    def assess(self, record: pd.DataFrame) -> pd.DataFrame:
        """Judge each reading. One that lacks a mode has no index, and does not exceed."""
        complete = ~record[modes(record) or record.columns].isna().to_numpy().any(axis=1)
        index = np.full(len(record), np.nan)
        index[complete] = self.detector.damage_index(record[complete])
        threshold = self.detector.threshold_ if self.threshold is None else self.threshold
        assessment = pd.DataFrame(
            {
                "damage_index": index,
                "threshold": threshold,
                "exceeds": index > threshold,
                "alarm": self.rule(index, threshold),
            },
            index=record.index,
        )
        assessment.attrs = record.attrs
        return assessment
