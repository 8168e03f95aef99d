"""Telling a file's format from its first bytes, and opening those that are not text."""

import gzip
import io
import re
import zlib
from pathlib import Path

import pandas as pd

from shmlib.records import limits
from shmlib.records.wording import ACCELERATIONS

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")

_GZIP = b"\x1f\x8b"
_IDENTIFY = f"identify its modes first, as in {ACCELERATIONS}"
_UNSUPPORTED = {
    rb"PAR1": ("a Parquet file", "export it with pandas.read_parquet(...).to_csv(...)"),
    rb"ARROW1": ("a Feather file", "export it with pandas.read_feather(...).to_csv(...)"),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", "export it as CSV with writetable"),
    rb"SQLite format": ("an SQLite database", "export its table with sqlite3 -header -csv"),
    rb"\x93NUMPY": ("a NumPy array", "save it as CSV, with times and a row of headings"),
    rb"\x80[\x02-\x05]": ("a Python pickle", "export it with to_csv(...)"),
    rb'"TOB\d': ("a Campbell binary table", "convert it to TOA5 with CardConvert"),
    rb"TDSm": ("a LabVIEW TDMS file", f"export it as CSV or, if it is raw, {_IDENTIFY}"),
    rb"RIFF....WAVE": ("a WAV recording", _IDENTIFY),
    rb"\d{6}[DRQM][ \0]": ("a miniSEED recording", _IDENTIFY),
    rb'\s*(\[\s*)?\{\s*"': ("JSON", "export it with pandas.read_json(...).to_csv(...)"),
    rb"(?i)\s*<(\?xml|!doctype|html)": ("XML or a web page", "export the table as CSV"),
    rb"%PDF": ("a PDF", "export the table as CSV from the program that made it"),
    rb"PK\x03\x04": ("a zip archive", "unpack it or, if it is a workbook, name it .xlsx"),
    rb"\xd0\xcf\x11\xe0": ("an Office file", "name it .xls, or save it as CSV"),
    rb"BZh\d|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd": ("an archive other than gzip", "unpack it"),
    rb"(?!\xff\xfe|\xfe\xff)(?:[^\0-\x08]{0,30}[\0-\x08]){4}": (
        "a binary file",
        "export it as CSV, in UTF-8",
    ),
}


def contents(path: Path) -> bytes:
    """The bytes of a text or NetCDF file, unpacked if it is gzipped."""
    data = path.read_bytes()
    if data.startswith(_GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MOST_MEGABYTES * 10**6 + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError("the gzip file is damaged or cut short: copy it again") from error
        limits.check_size(size=len(data))
    for signature, (name, remedy) in _UNSUPPORTED.items():
        if re.match(signature, data, re.DOTALL) and not data.startswith(NETCDF):
            raise ValueError(f"this is {name}, which is not read: {remedy}")
    return data


def sheets(path: Path) -> dict[str, pd.DataFrame]:
    """The cells of each sheet of a workbook, as text, indexed by row number."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            found = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            ]
            for sheet in found:
                limits.check_size(rows=sheet.height, columns=sheet.width)
            rows = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in found}
    except CalamineError as error:
        raise ValueError("the workbook cannot be opened: save it again, or as CSV") from error
    return {
        name: pd.DataFrame(cells, range(1, len(cells) + 1), dtype=object).map(_cell_text)
        for name, cells in rows.items()
    }


def _cell_text(value: object) -> str:
    # A workbook holds whole numbers as floats, but shows them without the ".0".
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
