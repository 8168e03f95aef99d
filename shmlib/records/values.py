"""Reading numbers, and keeping count of those that had to be set aside."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shmlib.records.limits import MOST_SET_ASIDE
from shmlib.records.wording import counted, first_cell

MISSING_WORDS = r"|[-–—.?*/]+|n\.?/?a\.?n?|n\.?d\.?|null|none|nil|missing|\\n|[+-]?inf|#.*"
MISSING_CODES = [
    *(sign * code for sign in (1, -1) for code in (999, 999.9, 6999, 7999, 9999, 99999)),
    *(-99, -99.9),
]
MOST_CODES = 3  # distinct values that a failing sensor may write


def read_numbers(
    cells: pd.Series, notes: list[str], codes: Sequence[float] = MISSING_CODES
) -> pd.Series:
    """Turn text or floats into numbers, with NaN for ``codes`` and a note for other text."""
    values = cells if cells.dtype == float else _from_text(cells, notes)
    return values.mask(np.isin(values, [*codes, np.inf, -np.inf]))


def without(
    values: pd.Series,
    wrong: pd.Series,
    cells: pd.Series,
    reason: str,
    notes: list[str],
    remedy: str = "",
) -> pd.Series:
    """Set the ``wrong`` values aside with a note, or refuse a column that has no others.

    Given a ``remedy``, also refuse wrong values that vary as measurements do.
    """
    if not wrong.any():
        return values
    if remedy and values[wrong].nunique() > max(MOST_CODES, MOST_SET_ASIDE * values.nunique()):
        raise ValueError(f"column {cells.name!r} is often {reason}: {remedy}")
    values, bad = values.mask(wrong), cells[wrong]
    # A dead sensor repeats its error code, and must not stop the monitoring.
    if not values.count() and not len(bad) > bad.nunique() == 1:
        raise ValueError(
            f"column {cells.name!r} is {reason} throughout ({first_cell(bad)}): "
            "correct it, or choose the columns with --modes, --temperature or --humidity"
        )
    notes.append(
        f"Set aside {counted(len(bad), 'value')} of {cells.name!r}: {reason} ({first_cell(bad)})."
    )
    return values


def are_whole(values: pd.Series) -> bool:
    numbers = values.to_numpy()
    return not (numbers > np.floor(numbers)).any()


def _from_text(text: pd.Series, notes: list[str]) -> pd.Series:
    values = pd.to_numeric(text, errors="coerce").astype(float)
    rest = text[values.isna()]
    codes, written = pd.factorize(rest)
    cleaned = written.str.normalize("NFKC").str.replace("−", "-")
    cleaned = cleaned.str.replace(r"(?i)^'|\s*(hz|°\s?c|%)$", "", regex=True)
    cleaned = cleaned.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
    numbers = pd.to_numeric(cleaned.str.replace(",", "."), errors="coerce").astype(float)
    values[rest.index] = numbers[codes].to_numpy()
    _check_one_decimal_mark(text, rest.index[(numbers.notna() & cleaned.str.contains(","))[codes]])
    unreadable = numbers.isna() & ~cleaned.str.fullmatch(MISSING_WORDS, case=False)
    wrong = pd.Series(text.index.isin(rest.index[unreadable[codes]]), text.index)
    return without(values, wrong, text, "not a number", notes)


def _check_one_decimal_mark(text: pd.Series, with_comma: pd.Index) -> None:
    # Beside a decimal point, the comma of 1,234 may group thousands, and the other way round.
    if with_comma.empty:
        return
    commas, points = text[with_comma], text[text.str.match(r"-?\d+\.\d")]
    thousands = r"[1-9]\d{0,2}[.,]\d{3}"
    if len(points) and any(cells.str.fullmatch(thousands).all() for cells in (commas, points)):
        raise ValueError(
            f"column {text.name!r} has both commas ({first_cell(commas)}) and points "
            f"({first_cell(points)}): use one decimal mark and no thousands separator"
        )
