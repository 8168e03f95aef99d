"""One fair trial: false alarms and misses together, on readings that were not fitted."""

import pandas as pd

from shmlib.detectors.alarms import alarm_episodes
from shmlib.evaluation.assessor import Assessor
from shmlib.evaluation.rates import Rate, accuracy, auc, rate


def evaluate(
    assessor: Assessor,
    healthy: pd.DataFrame,
    damaged: pd.DataFrame,
    *,
    unscored: pd.DataFrame | None = None,
) -> dict[str, Rate | float]:
    """Assess held-out healthy readings and then damaged ones, in one unbroken run.

    Args:
        assessor: What is judged.
        healthy: Healthy readings that it was not fitted on.
        damaged: The damaged readings that follow.
        unscored: Readings between the two. They feed the alarm rule, but count for nothing.

    Returns:
        A :class:`Rate` each for ``false_alarms`` and ``missed`` (single readings against the
        threshold) and for ``healthy_in_alarm`` and ``damaged_in_alarm``; and the numbers
        ``accuracy``, ``auc`` and ``false_episodes``.
    """
    if healthy.empty or damaged.empty:
        raise ValueError("a trial needs both healthy and damaged readings")
    assessment = assessor.assess(pd.concat([healthy, unscored, damaged]))
    before, after = assessment.iloc[: len(healthy)], assessment.iloc[-len(damaged) :]
    return {
        "false_alarms": rate(before["exceeds"]),
        "missed": rate(~after["exceeds"]),
        "accuracy": accuracy(before["exceeds"], after["exceeds"]),
        "auc": auc(before["damage_index"], after["damage_index"]),
        "healthy_in_alarm": rate(before["alarm"]),
        "damaged_in_alarm": rate(after["alarm"]),
        "false_episodes": len(alarm_episodes(before["alarm"])),
    }
