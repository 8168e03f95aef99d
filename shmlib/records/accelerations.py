"""Telling raw recordings from tables of frequencies, so as to say what to do with them."""

import re

import numpy as np
import pandas as pd

from shmlib.records import columns
from shmlib.records.wording import ACCELERATIONS

_MESSAGE = (
    "these look like raw accelerations, not natural frequencies: identify the modes first, "
    f"as the manual shows in {ACCELERATIONS}"
)
_LONGEST_STEP = 0.5  # seconds between samples; no identification gives a result so often

_HEADING = re.compile(
    r"(?i)^a[xyz]\b|(?<![a-z])acc(?:el\w*|[xyz])?(?![a-z])|m/s(\^?2|²)|[(\[]m?g[)\]]"
)
_SAMPLE, _FEWEST_ROWS = 200, 30
_FEWEST_CROSSINGS = 0.05  # of the mean, for each sample
_DAY_NUMBERS = (2e4, 1e6)  # these too step by less than one


def check_steps(time: pd.Series) -> None:
    """Refuse times that follow each other as fast as samples do."""
    steps = time.head(1000).drop_duplicates().diff().abs().dt.total_seconds()
    if steps.count() > 2 and steps.quantile(0.9) < _LONGEST_STEP:
        raise ValueError(_MESSAGE)


def check_table(table: pd.DataFrame) -> None:
    """Refuse a table without frequencies that has the headings, signs or steps of a recording."""
    if table.empty or any(map(columns.is_frequency, table)):
        return
    top = table.head(_SAMPLE).map(str).replace(",", ".", regex=True)
    numbers = top.apply(pd.to_numeric, errors="coerce").dropna(axis="columns")
    steps = numbers.diff().iloc[1:]
    clocks = ((steps > 0) & (steps < _LONGEST_STEP)).all() & ~numbers.median().between(
        *_DAY_NUMBERS
    )
    signals = numbers[[name for name in numbers if not columns.is_measured(name)]]
    crossings = (np.sign(signals).diff().abs() == 2).mean()
    shakes = clocks.any() or (crossings > _FEWEST_CROSSINGS).mean() >= 0.5
    if any(map(_HEADING.search, table)) or (shakes and len(numbers) >= _FEWEST_ROWS):
        raise ValueError(_MESSAGE) from None
