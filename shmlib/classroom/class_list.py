"""Reading a class list, as a registry or a learning platform exports it."""

import re
from pathlib import Path

import pandas as pd

from shmlib.records import read_table

MOST_STUDENTS = 2000

# Headings in lower case, without spaces or signs. The first kind of id that is present is used.
ID_HEADINGS = (
    r"(student|matriculation|matric|candidate|registration)(id|number|no)|id|idnumber",
    r"(sis)?(user|login)(name|id)?",
    r"(student)?email(address)?",
)
NAME_HEADINGS = (
    r"(first|given|fore)names?",
    r"(last|family|sur)name",
    r"(full|student)?name|student",
)
# An id becomes the name of a folder, on any system.
ID = r"[A-Za-z0-9]([A-Za-z0-9_.@-]{0,62}[A-Za-z0-9])?"


def read_class_list(path: str | Path) -> pd.Series:
    """Students' names, indexed by id, from a CSV, TSV or workbook.

    The ids are in a column headed ``id``, ``student number``, ``username``, ``email`` or the like.
    Names are optional, in one column or two. Other columns are ignored.
    """
    try:
        table = read_table(path, is_heading=_is_heading)
        ids = _ids(table)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    first, last, whole = (_columns(table, pattern)[:1] for pattern in NAME_HEADINGS)
    parts = table[first + last if first and last else first + whole + last]
    names = [" ".join(" ".join(row).split()) for row in parts.to_numpy()]
    return pd.Series(names, index=pd.Index(ids, name="id"), name="name")


def _ids(table: pd.DataFrame) -> list[str]:
    columns = [name for pattern in ID_HEADINGS for name in _columns(table, pattern)]
    if not columns:
        raise ValueError("no column is headed 'id', 'username' or 'email': add such a heading")
    if not 0 < len(table) <= MOST_STUDENTS:
        raise ValueError(f"it lists {len(table):,} students; a class has 1 to {MOST_STUDENTS:,}")
    # Learning platforms export id columns that the university never filled in.
    column = next((name for name in columns if table[name].any()), columns[0])
    rows: dict[str, object] = {}
    for row, student in table[column].items():
        if not re.fullmatch(ID, student):
            raise ValueError(
                f"row {row} has {student[:80]!r} under {column!r}: give each student an id of up "
                "to 64 plain letters and digits, with . _ @ - allowed inside, or delete the row"
            )
        if (earlier := rows.setdefault(student.lower(), row)) != row:
            raise ValueError(f"rows {earlier} and {row} share the id {student!r}: change one")
    return table[column].tolist()


def _columns(table: pd.DataFrame, pattern: str) -> list[str]:
    return [heading for heading in table.columns if _matches(pattern, heading)]


def _is_heading(cell: str) -> bool:
    return any(_matches(pattern, cell) for pattern in ID_HEADINGS + NAME_HEADINGS)


def _matches(pattern: str, heading: str) -> bool:
    return re.fullmatch(pattern, re.sub(r"[\W_]", "", heading.lower())) is not None
