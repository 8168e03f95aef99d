"""What a record's columns are called."""

import re

import pandas as pd


def modes(record: pd.DataFrame) -> list[str]:
    """Name a record's frequency columns, ``f1``, ``f2``, ..., in order of mode number."""
    names = [name for name in map(str, record.columns) if re.fullmatch(r"f\d+", name)]
    return sorted(names, key=lambda name: int(name[1:]))
