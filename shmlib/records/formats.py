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
_UNSUPPORTED = {
    rb"PAR1": "a Parquet file: export it with pandas.read_parquet(...).to_csv(...)",
    rb"MATLAB \d\.\d MAT": "a MATLAB file: export it as CSV with writetable",
    rb"SQLite format": "an SQLite database: export its table with sqlite3 -header -csv",
    rb'"TOB\d': "a Campbell binary table: convert it to TOA5 with CardConvert",
    rb"TDSm": f"a LabVIEW TDMS file: export it as CSV or, if it is raw, see {ACCELERATIONS}",
    rb"RIFF|\d{6}[DRQM][ \0]": f"a WAV or miniSEED recording: see {ACCELERATIONS}",
    rb'\s*(\[\s*)?\{\s*"': "JSON: export it with pandas.read_json(...).to_csv(...)",
    rb"(?i)\s*<(\?xml|!doctype|html)|%PDF": "XML, a web page or a PDF: export the table as CSV",
    rb"PK\x03\x04|BZh\d|\xfd7zXZ": "an archive: unpack it or, if it is a workbook, name it .xlsx",
    rb"\xd0\xcf\x11\xe0": "an Office file: name it .xls, or save it as CSV",
    rb"(?!\xff\xfe|\xfe\xff)(?:[^\0-\x08]{0,30}[\0-\x08]){4}": "a binary file: export it as CSV",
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
    for signature, advice in _UNSUPPORTED.items():
        if re.match(signature, data, re.DOTALL) and not data.startswith(NETCDF):
            raise ValueError(f"this format is not read. It is {advice}")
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
