"""Answers about mystery bridges: recorded while a notebook runs, and scored after it has ended."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import pandas as pd
from IPython.display import display
from nbformat import NotebookNode

from shmlib.classroom.mystery import RECORD, Damage

MEDIA_TYPE = "application/x-shmlib-answer+json"
DAYS_TOLERANCE = 7
DROP_TOLERANCE = 0.3  # percent of the frequency
MISTAKES_FORGIVEN = 1


def record_answer(file: str, date: Any, mode: str | None, percent: float = 0.0) -> None:
    """Leave the answer about the bridge in ``file`` among the running cell's outputs."""
    day = None if pd.isna(date) else f"{pd.Timestamp(date):%Y-%m-%d}"
    answer = [file, day, None if mode is None else str(mode), str(float(percent))]
    display({MEDIA_TYPE: answer, "text/plain": f"Recorded: {answer}"}, raw=True)


def recorded_answers(notebook: NotebookNode) -> dict[str, Damage]:
    """The last answer about each file in a notebook that has run."""
    answers = {}
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        with suppress(KeyError, TypeError, ValueError):  # any other output
            file, day, mode, percent = output["data"][MEDIA_TYPE]
            date = None if day is None else pd.Timestamp(datetime.fromisoformat(day).date())
            answers[file] = Damage(date, mode, float(percent))
    return answers


def criteria_met(answers: Mapping[str, Damage], key: Mapping[str, Damage]) -> dict[str, bool]:
    """Whether each criterion of the mystery assignment is met, by the name of its cell.

    A verdict can be guessed, above all "healthy". So it counts only with evidence of analysis:
    the right date, or a method that tells damaged bridges from healthy ones.
    """
    right = pd.DataFrame({file: _compare(answers.get(file), key[file]) for file in key}).T
    own, checks = right.loc[RECORD], right.drop(RECORD)
    damaged = checks.loc[[file for file in checks.index if key[file].date]]
    detects = (~checks["state"]).sum() <= MISTAKES_FORGIVEN
    argued = detects or (own["date"] and key[RECORD].date is not None)
    met = {
        "method-detection": detects,
        "method-dates": (~damaged["date"]).sum() <= MISTAKES_FORGIVEN,
        "method-modes": (~damaged["mode"]).sum() <= MISTAKES_FORGIVEN,
    } | {f"verdict-{part}": argued and own[part] for part in ("date", "mode", "drop")}
    return {name: bool(value) for name, value in met.items()}


def _compare(answer: Damage | None, truth: Damage) -> dict[str, bool]:
    if answer is None or (answer.date is None) != (truth.date is None):
        return dict.fromkeys(["state", "date", "mode", "drop"], False)
    return {
        "state": True,
        "date": answer.date is None
        or truth.date is None
        or abs(answer.date.toordinal() - truth.date.toordinal()) <= DAYS_TOLERANCE,
        "mode": answer.mode == truth.mode,
        "drop": abs(answer.percent - truth.percent) <= DROP_TOLERANCE,
    }
