"""Damage as this library models it: a drop in frequency, by a percentage."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.records import modes


def apply_drop(
    record: pd.DataFrame,
    percent: ArrayLike | Mapping[str, float],
    *,
    only: str | Sequence[str] | None = None,
    since: pd.Timestamp | str | None = None,
    over: pd.Timedelta | str = "0D",
) -> pd.DataFrame:
    """A copy of ``record`` with its frequencies lowered.

    Args:
        record: The readings. Temperature and humidity are left as they are.
        percent: The drop: one number, or one for each lowered mode. A Series or a dictionary is
            matched by its labels, and the modes that it does not name stay as they are.
        only: The mode or modes to lower, such as ``"f2"``. By default all are.
        since: When the drop begins. By default it applies in full to every reading.
        over: How long after ``since`` it takes to grow evenly to its full size.
    """
    drop = drop_by_mode(record, percent, only=only)
    if since is None:
        grown = np.ones(len(record))
    elif growth := pd.Timedelta(over):
        grown = np.clip((record.index - pd.Timestamp(since)) / growth, 0, 1)
    else:
        grown = record.index >= since
    lowered, names = record.copy(), list(drop)
    lowered[names] = record[names] * (1 - np.outer(grown, list(drop.values())) / 100)
    return lowered


def drop_by_mode(
    record: pd.DataFrame,
    percent: ArrayLike | Mapping[str, float],
    *,
    only: str | Sequence[str] | None = None,
) -> dict[str, float]:
    """The percentage by which :func:`apply_drop` lowers each mode that it touches."""
    present = modes(record)
    names = present if only is None else [only] if isinstance(only, str) else list(only)
    if isinstance(percent, Mapping):
        percent = pd.Series(percent)
    if isinstance(percent, pd.Series) and not isinstance(percent.index, pd.RangeIndex):
        names = list(percent.index) if only is None else names
        percent = percent.reindex(names)
    if not names or not set(names) <= set(present):
        raise ValueError(f"cannot lower {names}; choose among the record's modes, {present}")
    drop = np.asarray(percent, dtype=float)
    if drop.shape not in ((), (len(names),)) or not np.all(drop < 100):
        raise ValueError(f"give one percentage below 100, or one for each of {', '.join(names)}")
    return dict(zip(names, np.broadcast_to(drop, len(names)).tolist(), strict=True))
