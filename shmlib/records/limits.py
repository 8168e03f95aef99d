"""How large a file may be."""

from shmlib.records.wording import ACCELERATIONS

MOST_ROWS = 5_000_000
MOST_COLUMNS = 1_000
MOST_MEGABYTES = 400
MOST_WORKBOOK_MEGABYTES = 50


def check_size(*, rows: int = 0, columns: int = 0, size: int = 0, workbook: bool = False) -> None:
    """Refuse a table with too many rows or columns, or whose ``size`` in bytes is too large."""
    megabytes = MOST_WORKBOOK_MEGABYTES if workbook else MOST_MEGABYTES
    remedy = f"split it by date (for raw accelerations, see {ACCELERATIONS})"
    if size > megabytes * 1e6:
        raise ValueError(f"the file is larger than the limit of {megabytes} MB: {remedy}")
    if rows > MOST_ROWS:
        raise ValueError(f"the file has more than the limit of {MOST_ROWS:,} rows: {remedy}")
    if columns > MOST_COLUMNS:
        raise ValueError(f"the file has more than the limit of {MOST_COLUMNS:,} columns")
