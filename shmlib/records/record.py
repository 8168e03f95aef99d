"""What every record has, wherever it came from: its columns, and its origin."""

import re
from typing import Any

import pandas as pd

MOST_MODES = 50
WEATHER = ["temperature", "humidity"]


def modes(record: pd.DataFrame) -> list[str]:
    """Name a record's frequency columns, ``f1``, ``f2``, ..., in order of mode number."""
    names = [name for name in map(str, record.columns) if re.fullmatch(r"f\d+", name)]
    return sorted(names, key=lambda name: int(name[1:]))


def covariates(record: pd.DataFrame) -> list[str]:
    """Name the columns that may explain a record's frequencies.

    They are ``temperature``, ``humidity`` and those listed in ``attrs["covariates"]``.
    """
    names = dict.fromkeys([*WEATHER, *record.attrs.get("covariates", [])])
    return [name for name in names if name in record]


def inherited_origin(*inputs: Any) -> dict[str, str]:
    """What to add to a result's ``attrs``: anything made from a simulated input is simulated."""
    simulated = any(data.attrs.get("origin") == "simulated" for data in inputs)
    return {"origin": "simulated"} if simulated else {}
