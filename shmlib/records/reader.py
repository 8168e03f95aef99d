"""From a user's file to a record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from shmlib.bundled import DATA
from shmlib.records import columns, times
from shmlib.records.record import modes as mode_columns
from shmlib.records.tables import read_table
from shmlib.records.values import MISSING_WORDS, read_values
from shmlib.records.wording import counted, first_cell, listed

EXAMPLE = DATA / "example.csv"  # a simulated footbridge
_MOST_SET_ASIDE = 0.2  # beyond this share of the rows, the file is misunderstood and not just dirty


def read_record(
    path: str | Path,
    *,
    sheet: str = "",
    weather: str | Path = "",
    time: str = "",
    modes: Sequence[str] = (),
    temperature: str = "",
    humidity: str = "",
    date_order: str = "",
    timezone: str = "",
) -> pd.DataFrame:
    """Read natural frequencies from a CSV, TSV, Excel or Campbell TOA5 file.

    The file has a column per mode or a row per mode, in any order. Columns are found by their
    headings, and the options settle what the file leaves open. Messages spell the options as
    the command line does: ``--date-order`` is ``date_order``.

    Args:
        path: The file, of at most 5 million rows and 50 modes.
        sheet: Name of the workbook's sheet, if several hold frequencies.
        weather: A second file, whose temperature and humidity are joined by nearest time.
        time: Heading of the time stamps.
        modes: Headings of the frequencies in Hz, lowest mode first.
        temperature: Heading of the temperature (in ``weather``, if given), or ``"none"``.
        humidity: The same for relative humidity in percent.
        date_order: ``"dmy"``, ``"mdy"`` or ``"ymd"``, for dates that do not settle it.
        timezone: Zone of stamps without an offset, such as ``"Europe/Zurich"``.

    Returns:
        A frame with one row per distinct time, oldest first, indexed by ``time``. Its columns
        are ``f1``, ``f2``, ... and, where present, ``temperature``, ``air_temperature`` and
        ``humidity``; missing values are NaN. ``attrs["notes"]`` says in sentences what was
        taken and set aside, and ``attrs["clock"]`` is ``"UTC"`` or ``"as written"``.

    Raises:
        FileNotFoundError: A file does not exist.
        ValueError: A file is ambiguous or unusable. The message gives the place and the remedy.
    """
    if date_order not in ("", *times.DATE_ORDERS):
        raise ValueError(f"--date-order is dmy, mdy or ymd, not {date_order!r}")
    if timezone:
        times.zone(timezone)
    modes = [modes] if isinstance(modes, str) else modes
    with _blaming(path):
        table, notes = _table(path, sheet, [time, *modes, temperature, humidity])
        timed = _timed(table, notes, time, date_order, timezone)
        record = _frequencies(timed, modes)
        if not weather:
            record = record.join(_weather(timed, temperature, humidity))
    notes = timed.summary()
    if weather:
        with _blaming(weather):
            station = _timed(
                *_table(weather, "", [temperature, humidity]), "", date_order, timezone
            )
            if station.clock != timed.clock:
                raise ValueError("only one of the two files states its time zone: give --timezone")
            joined = _nearest(_weather(station, temperature, humidity), record.index, station.notes)
        record = record.join(joined)
        notes += [f"Weather file: {note}" for note in station.summary()]
    record.attrs = {
        "origin": "simulated" if Path(path).resolve() == EXAMPLE else "supplied",
        "source": Path(path).name,
        "clock": timed.clock,
        "timezone": timezone,
        "notes": notes,
    }
    return record


@dataclass
class _TimedTable:
    """A table whose rows have times, and the account of what has been made of it."""

    table: pd.DataFrame
    time: pd.Series
    clock: str
    taken: dict[str, str]  # heading -> what it was read as
    notes: list[str]

    def read(self, quantity: str, heading: str) -> pd.Series:
        self.taken[heading] = quantity
        return read_values(self.table[heading], quantity, self.notes)

    def unused(self) -> list[str]:
        return [heading for heading in self.table if heading not in self.taken]

    def summary(self) -> list[str]:
        taken = ", ".join(f"{heading[:60]!r} as {use}" for heading, use in self.taken.items())
        unused = [f"Did not use {listed(self.unused())}."] if self.unused() else []
        clock = ["Times are in UTC."] if self.clock == "UTC" else []
        return [f"Took {taken}.", *unused, *clock, *self.notes]


@contextmanager
def _blaming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from None


def _table(path: str | Path, sheet: str, named: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The table of readings, and a note on any sheets that were passed over."""
    wanted = {name.casefold() for name in named}
    table = read_table(
        path,
        is_heading=lambda cell: cell.casefold() in wanted or columns.is_known(cell),
        sheet=sheet,
    )
    sheets = table.attrs.pop("sheets")
    name, *others = sheets
    # Sheets that look alike may be years of one structure, or several structures.
    if alike := [other for other in others if columns.alike(sheets[name], sheets[other])]:
        raise ValueError(
            f"the sheets {listed([name, *alike])} all hold readings: "
            "copy them into one, or choose with --sheet"
        )
    notes = [f"Read the sheet {name!r}, and not {listed(others)}."] if others else []
    if any(times.is_stamp(heading) for heading in table) and not any(map(columns.is_known, table)):
        raise ValueError("there is no row of headings: add one, such as time,f1,f2,temperature")
    table = _with_units_in_headings(table)
    if table.empty:
        raise ValueError("the file has no rows of readings under a row of headings")
    if len(table.columns) == 1:
        raise ValueError(
            f"there is only the column {listed(table)}: "
            "separate the columns by commas, semicolons or tabs"
        )
    return table, notes


def _timed(
    table: pd.DataFrame, notes: list[str], time: str, date_order: str, timezone: str
) -> _TimedTable:
    table = table if time else times.with_calendar_joined(table)
    headings = times.time_columns(table, time)
    stamps, in_utc = times.read_times(table, headings, date_order, timezone)

    untimed = table.loc[stamps.isna(), headings[0]]
    for clock in headings[1:]:
        untimed = untimed + " " + table.loc[untimed.index, clock]
    # Comments and totals have no digits where the time should be, and are no sign of trouble.
    garbled = untimed[untimed.str.match(r"\d")]
    if not stamps.count() or len(garbled) > max(1, _MOST_SET_ASIDE * len(table)):
        raise ValueError(
            f"cannot read the times in column {headings[0]!r} "
            f"({first_cell(garbled if len(garbled) else untimed)}): "
            "write them as 2025-01-31 14:00, or check --time and --date-order"
        )
    if len(untimed):
        notes.append(
            f"Set aside {counted(len(untimed), 'row')} with no valid time ({first_cell(untimed)})."
        )
    return _TimedTable(
        table=table[stamps.notna()],
        time=stamps.dropna().rename("time"),
        clock="UTC" if in_utc else "as written",
        taken=dict.fromkeys(headings, "time"),
        notes=notes,
    )


def _with_units_in_headings(table: pd.DataFrame) -> pd.DataFrame:
    """Fold a row of units into the headings, and drop the rows without numbers that follow it."""
    has_numbers = table.head(4).map(lambda cell: cell.lstrip("'+-")[:1].isdigit()).any(axis=1)
    extra = int((~has_numbers).cummin().sum())
    if not extra:
        return table
    units = table.iloc[0].str.strip("[]()").replace("1/s", "Hz")
    units = units.mask((units.str.len() > 12) | units.str.fullmatch(MISSING_WORDS, case=False), "")
    names = [f"{name} [{unit}]" if unit else name for name, unit in units.items()]
    return table.iloc[extra:].set_axis(names, axis="columns")


def _frequencies(timed: _TimedTable, chosen: Sequence[str]) -> pd.DataFrame:
    found = columns.frequency_columns(timed.unused(), chosen)
    label = columns.mode_label(name for name in timed.unused() if name not in found.values())
    values = pd.DataFrame({mode: timed.read(mode, heading) for mode, heading in found.items()})
    for mode, heading in found.items():
        known = values[mode].dropna()
        if not chosen and len(known) > 20 and not timed.table[heading].str.contains("[.,]").any():
            raise ValueError(
                f"column {heading!r} holds only whole numbers, like a counter or a label: "
                "name the frequency columns with --modes"
            )
    if values.isna().all(axis=None):
        raise ValueError(f"there are no frequencies under {listed(found.values())}")

    if label and len(found) == 1 and columns.mode_number(*found.values()) is None:
        timed.taken |= {label: "mode number", **dict.fromkeys(found.values(), "frequency")}
        names = _mode_names(timed, label, values.iloc[:, 0])
        record = _without_repeats(timed, values, [timed.time, names]).iloc[:, 0].unstack()
    else:
        record = _without_repeats(timed, values, [timed.time])
    return record[mode_columns(record)].rename_axis(columns=None)


def _mode_names(timed: _TimedTable, label: str, frequency: pd.Series) -> pd.Series:
    labels = timed.table[label]
    if (labels == "").all():
        raise ValueError(f"column {label!r} is empty: fill in each row's mode, or delete it")
    if len(blank := labels[labels == ""]):
        timed.notes.append(
            f"Set aside {counted(len(blank), 'row')} with no mode ({first_cell(blank)})."
        )
    rising = frequency.groupby(labels[labels != ""]).median().sort_values().index
    columns.check_mode_count(len(rising))
    numbers = [columns.mode_number("mode " + name.removesuffix(".0")) for name in rising]
    # "Vertical 1" and "Torsion 1" are two modes, whereas "1" and "Mode 1" would be the same.
    if None in numbers or (
        len(set(numbers)) < len(numbers) and rising.str.contains("(?i)[a-z]{5}").any()
    ):
        numbers = list(range(1, len(rising) + 1))
        timed.notes.append(f"Numbered the modes by rising frequency: {listed(rising)}.")
    return labels.map({name: f"f{number}" for name, number in zip(rising, numbers, strict=True)})


def _without_repeats(
    timed: _TimedTable, values: pd.DataFrame, keys: list[pd.Series]
) -> pd.DataFrame:
    """Merge rows that share a time. Where they disagree, nothing says which is right."""
    groups = values.groupby(keys)
    lowest = groups.min()
    disputed = (groups.max() > lowest).any(axis=1)
    if disputed.any():
        when = disputed.index.get_level_values("time")[disputed.argmax()]
        rows = ", ".join(map(str, timed.time.index[timed.time == when][:6]))
        clash = f"conflicting readings at {counted(disputed.sum(), 'time')}"
        clash += f" (first {when}, rows {rows})"
        if disputed.sum() > max(1, _MOST_SET_ASIDE * len(lowest)):
            raise ValueError(f"{clash}: keep one structure per file, and give the time of day")
        hint = " If the clocks went back then, give --timezone." if timed.clock != "UTC" else ""
        timed.notes.append(f"Set aside {clash}.{hint}")
    if merged := int((groups.size()[~disputed] - 1).sum()):
        timed.notes.append(f"Merged {counted(merged, 'repeated row')}.")
    lowest[disputed] = float("nan")
    return lowest


def _weather(timed: _TimedTable, temperature: str, humidity: str) -> pd.DataFrame:
    found = columns.weather_columns(timed.unused(), temperature, humidity)
    values = {quantity: timed.read(quantity, heading) for quantity, heading in found.items()}
    weather = pd.DataFrame(values, index=timed.time.index).groupby(timed.time).mean()
    return weather.dropna(axis="columns", how="all")


def _nearest(weather: pd.DataFrame, index: pd.Index, notes: list[str]) -> pd.DataFrame:
    if weather.columns.empty:
        raise ValueError("no temperature or humidity found: name its column with --temperature")
    step = weather.index.diff().median() if len(weather) > 1 else pd.Timedelta(0)
    reach = min(max(step / 2, pd.Timedelta(hours=1)), pd.Timedelta(hours=12))
    joined = pd.DataFrame(
        {
            name: values.dropna().reindex(index, method="nearest", tolerance=reach)
            for name, values in weather.items()
        }
    )
    matched = joined.notna().any(axis=1).sum()
    within = f"within {reach / pd.Timedelta(hours=1):.3g} h"
    if not matched:
        raise ValueError(
            f"none of its times is {within} of a reading: check that the dates overlap"
        )
    notes.append(
        f"Joined to {matched:,} of {counted(len(index), 'reading')}, nearest time {within}."
    )
    return joined
