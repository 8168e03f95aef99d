"""Phrases for the messages and notes that users read."""

from collections.abc import Iterable

import pandas as pd


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as ``1 row`` or ``1,200 rows``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """Quote a few of a file's own words for a one-line message."""
    names = list(names)
    return ", ".join(repr(name[:40]) for name in names[:12]) + (", ..." if names[12:] else "")


def first_cell(cells: pd.Series) -> str:
    """Point to the first of some cells, for a message."""
    return f"first {cells.iloc[0][:40]!r} in row {cells.index[0]}"
