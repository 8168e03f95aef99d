"""From a text file or workbook to a table of text, with no meaning attached yet."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import mode

import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from shmlib.records.wording import listed

MOST_ROWS = 5_000_000
MOST_COLUMNS = 1_000
MOST_MEGABYTES = 400
MOST_WORKBOOK_MEGABYTES = 50

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_SEPARATORS = "\t;|,"  # a tie goes to the earlier one, as commas may be decimal marks
_TOP_ROWS = 200  # where the headings are looked for


def read_table(
    path: str | Path, *, is_heading: Callable[[str], bool], sheet: str = ""
) -> pd.DataFrame:
    """Read a CSV, TSV or workbook as text, leaving out title rows and empty rows.

    Args:
        path: The file. Of a workbook, the sheet with the most known headings is read.
        is_heading: Says whether a cell is a heading that the caller knows. The row with
            the most of them, or else the first of the fullest rows, names the columns.
        sheet: The name of another sheet to read.

    Returns:
        A frame of stripped strings, indexed by row number as a spreadsheet shows it.
        Columns have distinct names; one without a heading is called ``column 3``.
        ``attrs["sheets"]`` maps each sheet that has rows to its known headings, starting with
        the one that was read.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: It is empty, too large or not a table. The caller adds the file's name.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file: check the name and the folder")
    workbook = path.suffix.lower() in _WORKBOOKS
    limit = MOST_WORKBOOK_MEGABYTES if workbook else MOST_MEGABYTES
    if path.stat().st_size > limit * 1e6:
        raise ValueError(f"the file is larger than the limit of {limit} MB: split it by date")

    sheets = _sheets(path) if workbook else {"": _text_cells(path)}
    if sheet and sheet not in sheets:
        choice = f"choose from {listed(sheets)}" if workbook else "a text file has none"
        raise ValueError(f"no sheet is called {sheet!r}: {choice}")
    sheets = {name: _tidy(cells) for name, cells in sheets.items() if sheet in ("", name)}
    candidates = [
        (list(filter(is_heading, filled)), len(filled), name, row)
        for name, cells in sheets.items()
        for row, *values in cells.head(_TOP_ROWS).itertuples()
        if (filled := [value for value in values if value])
    ]
    if not candidates:
        raise ValueError("the file is empty")
    candidates.sort(key=lambda candidate: (-len(candidate[0]), -candidate[1]))
    *_, name, row = candidates[0]
    table = _below_headings(sheets[name], row, ragged=workbook)
    table.attrs["sheets"] = {}
    for known, _, name, _ in candidates:
        table.attrs["sheets"].setdefault(name, known)
    return table


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            ]
            for sheet in sheets:
                _check_size(sheet.height, sheet.width)
            rows = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except CalamineError as error:
        raise ValueError("the workbook cannot be opened: save it again, or as CSV") from error
    return {name: pd.DataFrame(cells, dtype=object).map(_cell_text) for name, cells in rows.items()}


def _cell_text(value: object) -> str:
    # A workbook holds whole numbers as floats, but shows them without the ".0".
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _text_cells(path: Path) -> pd.DataFrame:
    data = path.read_bytes()
    _check_size(max(data.count(b"\n"), data.count(b"\r")) - 1, 0)
    # Letter statistics mean nothing in a table of numbers, so they get a sample of one character.
    text = str(from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1).best())
    stream = io.StringIO(text, newline=None)
    top = list(islice(stream, _TOP_ROWS))
    if not text.strip():
        return pd.DataFrame()
    stream.seek(0)
    try:
        widths = {
            mark: [len(row) for row in csv.reader(top, delimiter=mark)] for mark in _SEPARATORS
        }
        separator = max(_SEPARATORS, key=lambda mark: _rows_in_agreement(widths[mark]))
        separator = separator if _rows_in_agreement(widths[separator]) else ","
        width = max(widths[separator])
        _check_size(0, width)
        cells = pd.read_csv(
            stream,
            sep=separator,
            names=range(width + 1),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise ValueError(f"not a table ({cause}): check the separators and quotes") from error
    # A file copied while the logger was writing can end halfway through a number.
    last = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :].count(separator)
    if 0 < last < mode(widths[separator]) - 1:
        cells.iloc[-1, last] = ""
    return cells


def _rows_in_agreement(widths: list[int]) -> int:
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise ValueError(
            f"the file has more than the limit of {MOST_ROWS:,} rows: split it by date"
        )
    if columns > MOST_COLUMNS:
        raise ValueError(f"the file has more than the limit of {MOST_COLUMNS:,} columns")


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    stripped = {column: list(map(str.strip, cells[column].to_numpy())) for column in cells}
    cells = pd.DataFrame(stripped, index=cells.index + 1, dtype=object)
    return cells[cells.to_numpy().astype(bool).any(axis=1)]


def _below_headings(cells: pd.DataFrame, row: int, *, ragged: bool) -> pd.DataFrame:
    headings, body = cells.loc[row], cells.loc[row + 1 :]
    filled = body.to_numpy().astype(bool)
    named = (headings != "").to_numpy()
    # In a text file, a cell beyond the last heading means that the row's values have slid right.
    spilled = body.index[filled[:, named.nonzero()[0][-1] + 1 :].any(axis=1)]
    if len(spilled) and named.sum() > 1 and not ragged:
        raise ValueError(
            f"row {spilled[0]} has more cells than there are headings in row {row}: give every "
            "column a heading, and with decimal commas separate the columns by semicolons"
        )
    # Files joined end to end repeat their headings, which must not change on the way.
    repeats = body[body.iloc[:, named.argmax()] == headings.iloc[named.argmax()]]
    if len(changed := repeats.index[(repeats != headings).any(axis=1)]):
        raise ValueError(f"row {changed[0]} starts a table with other headings: split the file")

    names: list[str] = []
    for place, heading in enumerate(headings, start=1):
        name = " ".join(heading.split()) or f"column {place}"
        names.append(f"{name} (column {place})" if name in names else name)
    table = body.set_axis(names, axis="columns").loc[:, named | filled.any(axis=0)]
    return table.drop(repeats.index)
