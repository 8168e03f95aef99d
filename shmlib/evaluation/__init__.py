"""Judging a detector: its two kinds of error, its alarms, and the least damage that it sees.

Everything here works on an *assessor*: :class:`shmlib.Monitor`, or any fitted detector wrapped in
a :class:`DetectorAssessor`.
"""

from shmlib.detectors.alarms import alarm_episodes
from shmlib.evaluation.assessor import Assessor, DetectorAssessor
from shmlib.evaluation.delays import detection_by_stage, detection_delay
from shmlib.evaluation.injection import injected_delays, smallest_detectable_drop
from shmlib.evaluation.rates import Rate, accuracy, auc, rate, roc
from shmlib.evaluation.trial import evaluate
from shmlib.structures.damage import apply_drop

__all__ = [
    "Assessor",
    "DetectorAssessor",
    "Rate",
    "accuracy",
    "alarm_episodes",
    "apply_drop",
    "auc",
    "detection_by_stage",
    "detection_delay",
    "evaluate",
    "injected_delays",
    "rate",
    "roc",
    "smallest_detectable_drop",
]
