"""Reading numbers, and keeping count of those that had to be set aside."""

import pandas as pd

from shmlib.records import columns
from shmlib.records.wording import counted, first_cell

MISSING_WORDS = r"|[-–—.?*/]+|n\.?/?a\.?n?|n\.?d\.?|null|none|nil|missing|\\n|[+-]?inf|#.*"
_MISSING_CODES = [sign * code for sign in (1, -1) for code in (999, 999.9, 6999, 7999, 9999, 99999)]
_PLAUSIBLE = {"temperature": (-70, 100), "air_temperature": (-70, 100), "humidity": (0, 105)}
_HOTTEST_MEDIAN = 45  # °C; a higher one without a unit is far more likely Fahrenheit or kelvin


def read_values(text: pd.Series, quantity: str, notes: list[str]) -> pd.Series:
    """Turn one column into numbers, NaN where a value is missing or cannot be right.

    Args:
        text: The cells, named by their heading and indexed by row number.
        quantity: The record's name for the column, such as ``f1`` or ``temperature``.
        notes: Gets a sentence for each kind of value that is set aside.
    """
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

    values = values.mask(values.isin([*_MISSING_CODES, -99, -99.9, float("inf"), -float("inf")]))
    if quantity.endswith("temperature"):
        values = columns.in_celsius(values, text.name)
        levels = values.dropna().drop_duplicates()  # so that a stuck value counts once
        too_hot = len(levels) > 1 and levels.median() > _HOTTEST_MEDIAN
        if too_hot and not columns.says_celsius(text.name):
            raise ValueError(
                f"column {text.name!r} is typically {levels.median():.0f}, too hot for °C: "
                "add (°F), (K) or (°C) to its heading, or choose another with --temperature"
            )
    if quantity in _PLAUSIBLE:
        low, high = _PLAUSIBLE[quantity]
        wrong, why = (values < low) | (values > high), f"outside {low} to {high}"
    else:
        wrong, why = (values <= 0) | (values > 1e6), "zero, negative or beyond any frequency"
    values = values.mask(wrong)

    for bad, reason in ((rest[unreadable[codes]], "not a number"), (text[wrong], why)):
        # A dead weather sensor repeats its error code, and must not stop the monitoring.
        dead = quantity in _PLAUSIBLE and len(bad) > bad.nunique() == 1
        if len(bad) and not values.count() and not dead:
            raise ValueError(
                f"column {text.name!r} is {reason} throughout ({first_cell(bad)}): "
                "correct it, or choose the columns with --modes, --temperature or --humidity"
            )
        if len(bad):
            notes.append(
                f"Set aside {counted(len(bad), 'value')} of {text.name!r}: "
                f"{reason} ({first_cell(bad)})."
            )
    return values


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
