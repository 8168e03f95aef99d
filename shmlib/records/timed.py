"""A table whose rows have times, and the account of what has been made of it."""

from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from shmlib.records import columns, limits, times
from shmlib.records.options import Options
from shmlib.records.tables import NoReadings, read_table
from shmlib.records.wording import counted, first_cell, listed

MOST_SET_ASIDE = 0.2  # beyond this share of the rows, the file is misunderstood and not just dirty
LONGEST_PAUSE = pd.Timedelta(days=3653)  # ten years

_FIRST_YEAR = 1971  # clocks that were never set start in 1900, 1904 or 1970
_MOST_RUNS = 50  # of rows set aside, listed in a record's attrs
_SAMPLE = 2000  # rows


@dataclass
class TimedTable:
    """Columns by heading. They and ``time`` are indexed by the file's row numbers."""

    cells: dict[str, pd.Series]
    time: pd.Series
    in_utc: bool
    stamps: times.Stamps
    label: str  # the heading of the column that says what each row holds, if there is one
    missing_ok: bool
    taken: dict[str, str]  # heading -> what it was read as
    notes: list[str]
    set_aside: list[dict[str, Any]] = field(default_factory=list)

    def take(self, heading: str, use: str) -> pd.Series:
        self.taken[heading] = use
        return self.cells[heading]

    def unused(self) -> list[str]:
        return [heading for heading in self.cells if heading not in self.taken]

    def find(self, name: str) -> str:
        """The heading that an option names. If it may be missing, an empty column stands in."""
        if self.missing_ok and not columns.matching(name, self.cells):
            self.cells[name] = pd.Series(float("nan"), self.time.index, name=name)
            self.notes.append(f"There is no column {name!r} this time: its values are missing.")
        return columns.find(name, self.cells)

    def split(self, value: str, headings: pd.Series) -> None:
        """Deal the cells of one column out to the headings that their rows name."""
        limits.check_size(columns=headings.nunique())
        unit = columns.matching("unit", self.unused())
        for name, cells in self.take(value, "its values").groupby(headings, sort=False):
            stated = self.take(unit[0], "their unit")[cells.index[0]] if unit else ""
            heading = f"{name} [{stated}]" if stated else name
            self.cells[heading] = cells.rename(heading)

    def by_time(self, values: dict[str, pd.Series]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lowest and the highest value of each column at each time."""
        if self.time.is_unique:
            only = pd.DataFrame(values, self.time.index).set_index(self.time).sort_index()
            return only, only
        codes, index = pd.factorize(self.time, sort=True)
        places = pd.Series(codes, self.time.index)
        lowest, highest = {}, {}
        for name, column in values.items():
            groups = column.groupby(places[column.index].to_numpy())
            lowest[name], highest[name] = groups.min(), groups.max()
        low, high = (pd.DataFrame(found, range(len(index))) for found in (lowest, highest))
        return low.set_axis(index.rename("time")), high.set_axis(index.rename("time"))

    def clash(self, disputed: pd.Series) -> str:
        """Point to the first of the times at which rows disagree."""
        when = disputed.idxmax()
        rows = ", ".join(map(str, self.time.index[self.time == when][:6]))
        return (
            f"conflicting readings at {counted(disputed.sum(), 'time')} (first {when}, rows {rows})"
        )

    def is_daily(self) -> bool:
        """Whether every stamp is a date alone, or at midnight."""
        written = self.stamps.written.dropna()
        return bool((written == written.dt.normalize()).all())

    def summary(self) -> list[str]:
        uses = groupby(self.taken, key=self.taken.__getitem__)
        taken = "; ".join(f"{listed(headings)} as {use}" for use, headings in uses)
        unused = [f"Did not use {listed(self.unused())}."] if self.unused() else []
        form = [f"Read the dates as {self.stamps.form}."] if self.stamps.form else []
        clock = ["Times are in UTC."] if self.in_utc else []
        return [f"Took {taken}.", *unused, *form, *clock, *self.notes]


def read_readings(path: str | Path, options: Options, sheet: str = "") -> pd.DataFrame:
    """A file's table of readings. ``attrs["notes"]`` tells of sheets that were passed over."""
    measured = list(filter(None, options.measured()))
    named = [*measured, *filter(None, [options.mode_column, *options.time.split(",")])]

    def read(sheet: str) -> pd.DataFrame:
        return read_table(
            path,
            is_heading=lambda cell: _among(named, cell) or columns.is_known(cell),
            is_number=lambda name: _among(measured, name) or columns.is_measured(name),
            sheet=sheet,
        )

    try:
        table = read(sheet)
    except ValueError as error:
        if not (options.missing_ok and str(error).startswith("no sheet")):
            raise
        table = read("")
    sheets = table.attrs.get("sheets", {"": []})
    name, *others = sheets
    # Sheets that look alike may be years of one structure, or several structures.
    if alike := [other for other in others if columns.alike(sheets[name], sheets[other])]:
        raise ValueError(
            f"the sheets {listed([name, *alike])} all hold readings: "
            "copy them into one, or choose the sheet of frequencies with --sheet"
        )
    table.attrs = {
        "notes": [f"Read the sheet {name!r}, and not {listed(others)}."] if others else [],
        "zone": times.stated_zone(table.attrs.get("above", [])),
    }
    return table


def with_times(table: pd.DataFrame, options: Options) -> TimedTable:
    """Give the rows their times, and set aside those that have none."""
    notes, zone = table.attrs.pop("notes"), table.attrs.pop("zone")
    if any(map(times.is_stamp, table)) and not any(map(columns.is_time, table)):
        raise ValueError("there is no row of headings: add one, such as time,f1,f2,temperature")
    if table.empty:
        raise NoReadings("the file has no rows of readings under a row of headings")
    if len(table.columns) == 1:
        raise ValueError(
            f"there is only the column {listed(table)}: "
            "separate the columns by commas, semicolons or tabs"
        )
    table, time = times.with_calendar_joined(table, options.time)
    headings = times.time_columns(table, time)
    stamps = times.read_stamps(table, headings, options.date_order or options.earlier_order)
    shared_times = stamps.written.dropna().duplicated().mean() > MOST_SET_ASIDE
    label = _label_column(table.drop(columns=headings), options, shared_times=shared_times)
    when, in_utc = times.on_one_clock(stamps, zone or options.timezone, table.get(label))
    if zone:
        notes.append(f"The file gives its time zone as {zone}.")

    untimed = pd.Series(
        map(" ".join, table.loc[when.isna(), headings].map(str).to_numpy()),
        when.index[when.isna()],
        object,
    )
    # Comments and totals have no digits where the time should be, and are no sign of trouble.
    garbled = untimed[untimed.str.match(r"\d")]
    if not when.count() or len(garbled) > max(1, MOST_SET_ASIDE * len(table)):
        raise ValueError(
            f"cannot read the times in column {headings[0]!r} "
            f"({first_cell(garbled if len(garbled) else untimed)}): "
            "write them as 2025-01-31 14:00, or check --time and --date-order"
        )
    if len(untimed):
        notes.append(
            f"Set aside {counted(len(untimed), 'row')} with no valid time ({first_cell(untimed)})."
        )
    timed = TimedTable(
        cells=dict(table.items()),
        time=when.rename("time"),
        in_utc=in_utc,
        stamps=stamps,
        label=label,
        missing_ok=options.missing_ok,
        taken=dict.fromkeys(headings, "time"),
        notes=notes,
    )
    _set_aside(timed, when.isna(), "no valid time")
    _check_one_structure(timed, options)
    return timed


def set_aside_wrong_clock(timed: TimedTable) -> None:
    """Set aside the rows that lie decades from the rest, and refuse a file that has no others."""
    time = timed.time
    possible = (time.dt.year >= _FIRST_YEAR) & (time < pd.Timestamp.now() + LONGEST_PAUSE)
    if not possible.any():
        raise ValueError(
            f"its dates are decades away ({first_cell(time)}): "
            "check the logger's clock, --time and --date-order"
        )
    ordered = time[possible].sort_values()
    eras = [rows for _, rows in ordered.groupby((ordered.diff() > LONGEST_PAUSE).cumsum())]
    past = [rows for rows in eras if rows.iloc[0] < pd.Timestamp.now()]
    present = past[-1] if past else eras[0]
    newest_first = present.index[0] > present.index[-1]
    wrong = ~possible
    for rows in eras:
        # An earlier campaign is large and in its place, whereas a reset clock shows 1 January.
        is_campaign = (
            rows.iloc[0] < present.iloc[0]
            and len(rows) > MOST_SET_ASIDE * len(time)
            and rows.iloc[0].day_of_year > 1
            and (rows.index[0] > present.index[0]) == newest_first
        )
        if rows is not present and not is_campaign:
            wrong[rows.index] = True
    if wrong.any():
        timed.notes.append(
            f"Set aside {counted(wrong.sum(), 'row')} dated over ten years from the rest "
            f"({first_cell(time[wrong])}): check the logger's clock."
        )
        _set_aside(timed, wrong, "clock")


def _among(names: list[str], heading: str) -> bool:
    return any(columns.matching(name, [heading]) for name in names)


def _label_column(table: pd.DataFrame, options: Options, *, shared_times: bool) -> str:
    """The column that names each row's mode or quantity, in a long table."""
    if options.mode_column and columns.matching(options.mode_column, table):
        return columns.find(options.mode_column, table)
    if any(columns.mode_number(name) is not None for name in table):
        return ""
    text = table.sample(min(len(table), _SAMPLE), random_state=0).select_dtypes(exclude="number")
    found = list(filter(columns.is_mode_label, text))
    if any(map(columns.is_value, table)):
        known = {name: sum(map(columns.is_measured, text[name].unique()[:100])) for name in text}
        found = found or [name for name in text if known[name] == max(known.values()) > 0]
    # A column headed "label" may as well say healthy or damaged, unless rows share their times.
    if not found and shared_times:
        found = list(filter(columns.is_cluster_label, text))
    return next(iter(found), "")


def _set_aside(timed: TimedTable, wrong: pd.Series, reason: str) -> None:
    """Drop rows, and account for each run of them by the good times on either side."""
    if not wrong.any():
        return
    good = timed.time.mask(wrong)
    sides = pd.DataFrame({"start": good.ffill(), "end": good.bfill(), "row": good.index})[wrong]
    if good.dropna().iloc[0] > good.dropna().iloc[-1]:
        sides = sides.rename(columns={"start": "end", "end": "start"})
    runs = sides.groupby((~wrong).cumsum()[wrong])
    runs = runs.first().assign(rows=runs.size()).nlargest(_MOST_RUNS, "rows").sort_index()
    for run in runs.itertuples():
        start, end = (None if pd.isna(t) else t.isoformat() for t in (run.start, run.end))
        timed.set_aside.append(
            {"reason": reason, "rows": run.rows, "first_row": run.row, "start": start, "end": end}
        )
    timed.cells = {heading: cells[~wrong] for heading, cells in timed.cells.items()}
    timed.time = timed.time[~wrong]


def _check_one_structure(timed: TimedTable, options: Options) -> None:
    for heading in filter(columns.is_structure, timed.unused()):
        names = [str(name) for name in timed.cells[heading].dropna().unique() if name != ""]
        if len({name.casefold() for name in names}) > 1 and not _among(options.measured(), heading):
            raise ValueError(several_structures(heading, names))


def several_structures(heading: str, names: list[str]) -> str:
    return (
        f"column {heading!r} names several structures or places ({listed(names)}): "
        "keep one per file or, if they are the same, delete the column"
    )
