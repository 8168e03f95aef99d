"""Alarms in time: how late they came, and at which stage of the damage."""

import numpy as np
import pandas as pd

from shmlib.evaluation.assessor import decisions


def detection_delay(alarm: pd.Series, onset: pd.Timestamp | str) -> float:
    """How many readings from ``onset`` it takes for the alarm to be on.

    The answer is 1 if it is on at the first of them, and infinite if it is never on.
    """
    alarmed = np.flatnonzero(alarm[alarm.index >= onset])
    return float(alarmed[0] + 1) if len(alarmed) else np.inf


def detection_by_stage(assessment: pd.DataFrame, diary: pd.Series) -> pd.DataFrame:
    """How each stage of the damage was judged. A stage lasts until the next one begins.

    Args:
        assessment: What an assessor's ``assess`` returned.
        diary: The name of each stage, indexed by when it began.

    Returns:
        For each stage with readings, indexed by its ``start``: the ``stage``, the number of scored
        ``readings``, the shares that ``exceeds`` and are in ``alarm``, and ``severity``, the
        median damage index as a multiple of the threshold.
    """
    diary = diary.sort_index()
    readings = decisions(assessment[assessment.index >= diary.index[0]])
    stages = (
        readings.assign(severity=readings["damage_index"] / readings["threshold"])
        .groupby(np.searchsorted(diary.index.to_numpy(), readings.index.to_numpy(), "right") - 1)
        .agg(
            readings=("exceeds", "size"),
            exceeds=("exceeds", "mean"),
            alarm=("alarm", "mean"),
            severity=("severity", "median"),
        )
    )
    begun = diary.iloc[stages.index]
    stages.insert(0, "stage", begun.to_numpy())
    return stages.set_axis(begun.index.rename("start"))
