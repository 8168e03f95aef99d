"""Joining one file's readings to those before it, so that nothing is lost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shmlib.records import inherited_origin, modes

FOREIGN = 0.2  # a mode further than this share from its healthy frequency is taken for another
_DISPLACED = 0.05  # the weather and mild damage move a mode by less than this share


def merged(known: pd.DataFrame, record: pd.DataFrame) -> pd.DataFrame:
    """Both tables as one. Where both have a value, that of ``record`` is kept.

    A value that ``record`` lacks never blanks a known one. Poles, which have many rows for one
    time, are replaced a time at once, but never by none.
    """
    attrs = known.attrs | record.attrs | inherited_origin(known)
    if "frequency" in record:
        record = record[record["frequency"].notna() | ~record.index.isin(known.index)]
    overlap = known.index.isin(record.index)
    if overlap.any() and "frequency" not in record:
        record = record.reindex(columns=known.columns.union(record.columns, sort=False))
        record = record.where(record.notna(), known.reindex_like(record))
    joined = _stacked(known[~overlap] if overlap.any() else known, record)
    if not joined.index.is_monotonic_increasing:
        joined = joined.sort_index(kind="stable")
    joined.attrs = attrs
    return joined


def all_merged(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """As :func:`merged`, for many. Joining halves keeps years of daily files quick."""
    half = len(parts) // 2
    return merged(all_merged(parts[:half]), all_merged(parts[half:])) if half else parts[0]


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    if list(second) != list(first):
        names = list(dict.fromkeys([*first, *second]))
        names = list(dict.fromkeys([*modes(pd.DataFrame(columns=names)), *names]))
        first, second = first.reindex(columns=names), second.reindex(columns=names)
    return pd.concat([first, second])


def differs(rows: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    """Whether each of the rows has a value that ``other`` lacks or contradicts."""
    values, others = rows.to_numpy(), other.reindex(rows.index)
    same = np.isclose(values, others.reindex(columns=rows.columns).to_numpy(), rtol=1e-9, atol=0)
    return pd.Series((~same & ~np.isnan(values)).any(axis=1), rows.index)


def overlap_notes(known: pd.DataFrame, record: pd.DataFrame) -> list[str]:
    """What a user should know of how a file's readings meet the model's."""
    notes = []
    if "air_temperature" in known.columns.difference(record.columns) and "temperature" in record:
        notes.append(
            "The model uses the structure's temperature: check that this is not the air's."
        )
    if len(shared := record.index.intersection(known.index)):
        rows = record.loc[shared]
        replaced = differs(rows.where(known.reindex_like(rows).notna()), known).sum()
        notes.append(
            f"The model had already seen {len(shared):,} of these readings; "
            f"{replaced:,} differed and were replaced."
        )
    return notes


def check_same_structure(record: pd.DataFrame, usual: pd.Series) -> None:
    """Refuse a file whose modes are far above the model's, or are numbered otherwise.

    A file with a mode far below the model's is never refused, as that may be damage.

    Args:
        record: The new readings.
        usual: The healthy frequency of each mode, in Hz.
    """
    has = record[modes(record)].median().dropna()
    found = has[has.index.intersection(usual.index)]
    if has.empty:
        return
    # Sorted, so that two swapped modes are reported as a fault and not refused.
    ratio = np.sort(found) / np.sort(usual[found.index]) - 1
    renumbered = len(found) < len(usual) and any(
        (usual - hz).abs().idxmin() != mode and hz / usual[mode] - 1 > _DISPLACED
        for mode, hz in found.items()
    )
    foreign = found.empty or renumbered or (ratio > FOREIGN).mean() > 0.5
    if foreign and not (ratio < -_DISPLACED).any():
        raise ValueError(
            f"the model is for {_in_hz(usual)}, but the file has {_in_hz(has)}: check --model and "
            "the numbering of the modes; if the structure was rebuilt, log a 'changed' event"
        )


def _in_hz(frequencies: pd.Series) -> str:
    return ", ".join(f"{mode} at {hz:.3g} Hz" for mode, hz in frequencies.items())
