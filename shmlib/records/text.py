"""From the bytes of a text file to its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import islice
from statistics import mode
from typing import Any

import pandas as pd

TOP_ROWS = 200  # where the headings are looked for

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_SEPARATORS = "\t;|,"  # a tie goes to the earlier one, as commas may be decimal marks
_COMMON_BLANKS = ["", "NaN", "nan", "NAN", "NA", "#N/A", "null", "NULL", "-"]

_SPACE_IN_STAMP = re.compile(r"(?<=\d) (?=\d\d?:\d\d)")
_SPACE_BEFORE_HALF = re.compile(r"(?<=:\d\d) (?=[AP]M\b)")
_BOUND_SPACE = "\N{NO-BREAK SPACE}"
_READINGS = re.compile(r"^[^#%]*?(\d[.,:/-]\d|\d{6})")
_CELL = re.compile(r'"[^"]*"|\S+')
_HEADING = re.compile(r'"[^"]*"|\S+(?: \d+\b)?(?: [(\[][^)\]]*[)\]])?')  # "Mode 1 (Hz)" is one


def decoded(data: bytes) -> str:
    """A file's text, with one kind of line ending."""
    from charset_normalizer import from_bytes

    # Letter statistics mean nothing in a table of numbers, so they get a sample of one character.
    text = str(from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1).best())
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Delimited:
    """Text with commas, semicolons, tabs or bars between its columns."""

    def __init__(self, text: str, is_heading: Callable[[str], bool]) -> None:
        self.data = text.encode()
        lines = [line.decode() for line in islice(io.BytesIO(self.data), TOP_ROWS)]
        try:
            rows = {mark: list(csv.reader(lines, delimiter=mark)) for mark in _SEPARATORS}
        except csv.Error as error:
            raise ValueError(f"not a table ({error}): check the separators and quotes") from error
        agreeing = {
            mark: max(Counter(len(row) for row in rows[mark] if row[1:]).values(), default=0)
            for mark in _SEPARATORS
        }
        most = max(agreeing.values())
        tied = [mark for mark in _SEPARATORS if agreeing[mark] == most] if most else [","]
        self.separator = max(tied, key=lambda mark: sum(map(is_heading, rows[mark][0])))
        widths = [len(row) for row in rows[self.separator]]
        self.width, self.usual_width = max(widths), mode(widths)

    def top(self) -> pd.DataFrame:
        """The first rows, as text."""
        return self._read(1, nrows=TOP_ROWS, dtype=object, na_filter=False)

    def rows_from(self, row: int, numeric: Mapping[int, pd.Series]) -> pd.DataFrame:
        """The cells from a row on.

        ``numeric`` has a sample of each column that is wanted as numbers. Those that hold nothing
        else come back as floats, which is several times faster than text.
        """
        commas = any(cells.str.fullmatch(r"-?\d+,\d+").any() for cells in numeric.values())
        cells = self._read(
            row,
            dtype={place: object for place in range(self.width + 1) if place not in numeric},
            na_values=dict.fromkeys(numeric, _COMMON_BLANKS),
            keep_default_na=False,
            decimal="," if commas and self.separator != "," else ".",
            low_memory=False,
        )
        for place in numeric:
            column = cells[place]
            is_number = column.dtype.kind in "if"
            cells[place] = column.astype(float) if is_number else column.fillna("").map(str)
        # A file copied while the logger was writing can end halfway through a number.
        last = self.data[self.data.rfind(b"\n") + 1 :].count(self.separator.encode())
        if 0 < last < min(self.usual_width - 1, self.width) and len(cells):
            cells.iloc[-1, last] = float("nan") if cells[last].dtype == float else ""
        return cells

    def _read(self, row: int, **options: Any) -> pd.DataFrame:
        try:
            cells = pd.read_csv(
                io.BytesIO(self.data),
                sep=self.separator,
                names=range(self.width + 1),
                skiprows=row - 1,
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )
        except pd.errors.ParserError as error:
            cause = str(error).split("error: ")[-1].strip()
            raise ValueError(f"not a table ({cause}): check the separators and quotes") from error
        return cells.set_axis(pd.RangeIndex(row, row + len(cells)))


def with_tabs(text: str, is_heading: Callable[[str], bool]) -> str:
    """Put tabs between columns that only spaces or their positions set apart."""
    lines = text.expandtabs().split("\n")
    candidates = {
        number: re.sub(r"^\s*[#%]+", lambda mark: " " * len(mark[0]), line)
        for number, line in enumerate(lines[:TOP_ROWS])
        if not _READINGS.match(line)
    }
    found = {number: _HEADING.findall(line) for number, line in candidates.items()}
    top = max(found, key=lambda n: (sum(map(is_heading, found[n])), len(found[n])), default=None)
    if top is None or not found[top]:  # there are no headings
        return re.sub(r"(?<=\S) +", "\t", text)
    headings, apart = found[top], lines[top + 1 :]
    stamped = [_SPACE_BEFORE_HALF.sub("", _SPACE_IN_STAMP.sub("T", line)) for line in apart]
    readings = [number for number, line in enumerate(apart) if _READINGS.match(line)]
    for body in (stamped, apart):
        rows = [_CELL.findall(line) for line in body]
        if all(len(rows[number]) == len(headings) for number in readings):
            return "\n".join([*lines[:top], *map("\t".join, [headings, *rows])])

    # Some rows are short, and only the position of a value can say whose it is.
    heading = _HEADING.sub(lambda cell: cell[0].replace(" ", _BOUND_SPACE), candidates[top])
    fixed = "\n".join([heading, *(_SPACE_IN_STAMP.sub("T", apart[n]) for n in readings)])
    cells = pd.read_fwf(
        io.StringIO(fixed), header=None, dtype=str, na_filter=False, infer_nrows=len(lines)
    )
    for number, row in zip([-1, *readings], cells.to_numpy(), strict=True):
        if any(re.search(r"\d +[-+]?\d", cell) for cell in row):
            raise ValueError(
                f"the values in row {top + number + 2} do not line up with the headings in row "
                f"{top + 1}: write NaN for a missing value, or separate the columns by commas"
            )
        lines[top + number + 1] = "\t".join(row).replace(_BOUND_SPACE, " ")
    return "\n".join(lines)
