"""From a user's files to a record, or to a table of poles."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from shmlib.bundled import DATA
from shmlib.records import accelerations, columns, times
from shmlib.records.frequencies import read_frequencies
from shmlib.records.options import Options
from shmlib.records.poles import read_pole_rows
from shmlib.records.record import WEATHER, modes
from shmlib.records.tables import NoReadings
from shmlib.records.timed import TimedTable, read_readings, set_aside_wrong_clock, with_times
from shmlib.records.weather import joined, read_covariates, read_weather
from shmlib.records.wording import blaming, listed

EXAMPLE = DATA / "example.csv"  # a simulated footbridge

_UNITS = {"frequency": " Hz", "temperature": " °C", "air_temperature": " °C", "humidity": "%"}


def read_record(
    path: str | Path,
    *,
    sheet: str = "",
    weather: str | Path = "",
    time: str = "",
    modes: Sequence[str] = (),
    covariates: Sequence[str] = (),
    temperature: str = "",
    temperature_unit: str = "",
    humidity: str = "",
    mode_column: str = "",
    date_order: str = "",
    timezone: str = "",
    weather_timezone: str = "",
    missing_ok: bool = False,
    earlier_order: str = "",
) -> pd.DataFrame:
    """Read tracked natural frequencies from a text file, workbook or NetCDF file.

    The file has a column per mode or a row per mode, in any order. Columns are found by their
    headings, and the options settle what the file leaves open. Messages spell the options as
    the command line does: ``--date-order`` is ``date_order``.

    Args:
        path: The file, of at most 5 million rows and 50 modes.
        sheet: Name of the workbook's sheet, if several hold frequencies.
        weather: A second file, whose temperature and humidity are joined by time.
        time: Heading of the time stamps, or several, as in ``"Date,Hour"`` or ``"Y,M,D,H"``.
        modes: Headings of the frequencies in Hz, or their labels in ``mode_column``, lowest first.
        covariates: Headings, in either file, of further columns that may explain the frequencies.
        temperature: Heading of the temperature (in ``weather``, if given), or ``"none"``.
        temperature_unit: ``"C"``, ``"F"``, ``"K"`` or ``"0.1C"``, if the heading does not say.
        humidity: Heading of the relative humidity, or ``"none"``.
        mode_column: Heading of the column that names each row's mode or quantity.
        date_order: ``"dmy"``, ``"mdy"`` or ``"ymd"``, for dates that do not settle it.
        timezone: Zone of stamps without an offset, such as ``"Europe/Zurich"`` or ``"UTC+1"``.
        weather_timezone: The same for ``weather``.
        missing_ok: Let the file lack what the options name, as when they were meant for an
            earlier file. Such a column is read as empty.
        earlier_order: The order of an earlier file's dates. Unlike ``date_order``, it says
            nothing about the weather file.

    Returns:
        A frame with one row per distinct time, oldest first, indexed by ``time``. Its columns
        are ``f1``, ``f2``, ... and, where present, ``temperature``, ``air_temperature``,
        ``humidity`` and the ``covariates``; missing values are NaN. In ``attrs``:

        - ``notes`` says in sentences what was taken and set aside;
        - ``clock`` is ``"UTC"`` or ``"as written"``;
        - ``span`` holds the first and last time, and ``ranges`` each column's extremes;
        - ``set_aside`` lists each run of rows without a usable time, as its ``reason``, ``rows``,
          ``first_row``, and the good times at its ``start`` and ``end`` (None if there is none);
        - ``options`` are those with which to read the next file from the same source.

    Raises:
        FileNotFoundError: A file does not exist.
        NoReadings: The file has no rows of readings. This is a ``ValueError``.
        ValueError: A file is ambiguous or unusable. The message gives the place and the remedy.
    """
    options = Options(
        sheet=sheet,
        time=time,
        modes=modes,
        covariates=covariates,
        temperature=temperature,
        temperature_unit=temperature_unit,
        humidity=humidity,
        mode_column=mode_column,
        date_order=date_order,
        timezone=timezone,
        weather_timezone=weather_timezone,
        missing_ok=missing_ok,
        earlier_order=earlier_order,
    )
    return _read(path, weather, options, read_frequencies)


def read_poles(path: str | Path, *, weather: str | Path = "", **options: Any) -> pd.DataFrame:
    """Read untracked poles, for :func:`shmlib.track_modes`, with :func:`read_record`'s options.

    The file has a row for each pole, or a column for each rank. In NetCDF, the frequencies lie
    along the time and one more dimension.

    Returns:
        A frame with one row per pole, indexed by ``time``. Its columns are ``frequency`` in Hz
        and, where present, ``damping``, a real or complex ``shape_...`` for each channel, and the
        weather. A time without poles has one row, with no frequency. ``attrs`` is as for a record.
    """
    return _read(path, weather, Options(**options), read_pole_rows)


def _read(
    path: str | Path,
    weather: str | Path,
    options: Options,
    read_modal: Callable[[TimedTable, Options], pd.DataFrame],
) -> pd.DataFrame:
    with blaming(path):
        table = read_readings(path, options, options.sheet)
        # The option may be meant for the weather file alone, or for an earlier file.
        optional = weather or options.missing_ok
        time = "" if optional and not times.named_columns(options.time, table) else options.time
        try:
            timed = with_times(table, replace(options, time=time))
            set_aside_wrong_clock(timed)
            _check_not_samples(timed)
            result = read_modal(timed, options)
        except ValueError:
            if len(table) and accelerations.are_accelerations(table):
                raise ValueError(accelerations.MESSAGE) from None
            raise
        here = [name for name in options.covariates if columns.matching(name, timed.cells)]
        if weather:
            here = [name for name in here if name not in WEATHER]
            result = _beside(result, read_covariates(timed, here))
        else:
            result = _beside(result, read_weather(timed, options, options.covariates))
    notes = timed.summary()
    if weather:
        with blaming(weather):
            station = _station(weather, options, time_is_used=bool(time))
            elsewhere = [name for name in options.covariates if name not in here]
            values = read_weather(station, options, elsewhere)
            if (
                "temperature" not in station.taken.values()
                and options.temperature.lower() != "none"
            ):
                raise ValueError(
                    f"no temperature among {listed(station.unused())}: "
                    "name its column, or none, with --temperature"
                )
            result = _beside(result, joined(values, station, timed, options))
        notes += [f"Weather file: {note}" for note in station.summary()]
    if timed.stamps.form in times.DATE_ORDERS:
        options.earlier_order = timed.stamps.form

    ranges = _ranges(result)
    result.attrs = {
        "origin": "simulated" if Path(path).resolve() == EXAMPLE else "supplied",
        "source": Path(path).name,
        "clock": "UTC" if timed.in_utc else "as written",
        "timezone": options.timezone,
        "covariates": [name for name in options.covariates if name in result],
        "options": options.to_remember(),
        "span": [result.index[0].isoformat(), result.index[-1].isoformat()],
        "ranges": ranges,
        "set_aside": timed.set_aside,
        "notes": [_extent(result, ranges), *notes],
    }
    return result


def _beside(result: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    values = values.reindex(result.index)
    return result.assign(**{name: column.to_numpy() for name, column in values.items()})


def _check_not_samples(timed: TimedTable) -> None:
    steps = timed.time.head(1000).drop_duplicates().diff().abs().dt.total_seconds()
    if steps.count() > 2 and steps.quantile(0.9) < accelerations.LONGEST_STEP:
        raise ValueError(accelerations.MESSAGE)


def _station(path: str | Path, options: Options, *, time_is_used: bool) -> TimedTable:
    try:
        table = read_readings(path, options)
        optional = time_is_used or options.missing_ok
        time = "" if optional and not times.named_columns(options.time, table) else options.time
        own = replace(options, time=time, timezone=options.weather_timezone, earlier_order="")
        station = with_times(table, own)
    except NoReadings as error:  # the structure's own logger is not dead
        raise ValueError(str(error)) from None
    values = list(filter(columns.is_value, station.unused()))
    if station.label and values:
        station.split(values[0], station.take(station.label, "each row's label"))
    return station


def _ranges(result: pd.DataFrame) -> dict[str, list[float]]:
    names = [name for name in result if not name.startswith("shape_") and result[name].count()]
    return {name: [float(result[name].min()), float(result[name].max())] for name in names}


def _extent(result: pd.DataFrame, ranges: dict[str, list[float]]) -> str:
    units = _UNITS | dict.fromkeys(modes(result), " Hz")
    found = [
        f"{name} {low:.4g} to {high:.4g}{units.get(name, '')}"
        for name, (low, high) in ranges.items()
    ]
    span = f"{result.index[0]:%Y-%m-%d %H:%M} to {result.index[-1]:%Y-%m-%d %H:%M}"
    return f"Read {span}: {', '.join(found) or 'no values'}."
