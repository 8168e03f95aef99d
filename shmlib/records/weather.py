"""Temperature, humidity and further covariates: read, checked, and joined by time."""

from collections.abc import Sequence

import pandas as pd

from shmlib.records import columns, times
from shmlib.records.options import TEMPERATURE_UNITS, Options
from shmlib.records.timed import MOST_SET_ASIDE, TimedTable
from shmlib.records.values import MISSING_CODES, are_whole, read_numbers, without
from shmlib.records.wording import counted, listed

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)

_CELSIUS = (-70, 100)
_KELVIN = (200, 340)
_HOT = 45  # °C: air seldom passes it, whereas 45 °F is a cool day
_HOTTEST_MEDIAN = 55  # °C, even on a steel deck
_FASTEST_CHANGE = 3  # °C in a typical hour
_FEWEST_LEVELS = 3  # fewer distinct values may be error codes
_PERCENT = (0, 105)
_DRIEST = 20  # %: the typical humidity of a desert


def read_weather(timed: TimedTable, options: Options, covariates: Sequence[str]) -> pd.DataFrame:
    """The weather and the named ``covariates``, with one row for each distinct time."""
    temperature, humidity = (
        name.lower() if name.lower() in ("", "none") else timed.find(name)
        for name in (options.temperature, options.humidity)
    )
    further = [heading for name in covariates for heading in columns.matching(name, timed.cells)]
    found = columns.weather_columns(timed.unused(), temperature, humidity, further)
    values = {}
    for name, heading in found.items():
        cells = timed.take(heading, name)
        if name == "humidity":
            values[name] = _percent(cells, timed.notes)
        else:
            is_main = name == "temperature" or not columns.temperature_unit(heading)
            values[name] = _celsius(cells, options.temperature_unit if is_main else "", timed)
    weather = _by_time(timed, values)
    named = {"temperature": temperature, "humidity": humidity}
    weather = weather[[name for name in weather if named.get(name) or weather[name].count()]]
    served = [found[name] for name in found if name != "air_temperature"]
    others = [
        name for name in covariates if name not in found and not columns.matching(name, served)
    ]
    return weather.join(read_covariates(timed, others)) if others else weather


def read_covariates(timed: TimedTable, names: list[str]) -> pd.DataFrame:
    """Columns of any quantity, in their own units, with one row for each distinct time."""
    values = {}
    for name in names:
        numbers = read_numbers(timed.take(timed.find(name), "a covariate"), timed.notes, ())
        # 999.9 is an error code among wind speeds, but not among air pressures.
        coded = numbers.isin(MISSING_CODES)
        low, high = numbers[~coded].min(), numbers[~coded].max()
        values[name] = numbers.mask(coded & ~numbers.between(2 * low - high, 2 * high - low))
    return _by_time(timed, values)


def joined(
    weather: pd.DataFrame, station: TimedTable, readings: TimedTable, options: Options
) -> pd.DataFrame:
    """A weather file's values at the times of the readings."""
    index = pd.DatetimeIndex(readings.time.drop_duplicates().sort_values())
    if station.is_daily():
        means = weather.groupby(_days(station, "")).mean()
        days = _days(readings, options.weather_timezone or options.timezone)
        values, how = means.reindex(days).set_axis(index), "by day"
    else:
        _check_same_clock(station, readings)
        if not readings.stamps.has_clock and len(index) > 1:
            means = weather.groupby(_days(station, options.timezone)).mean()
            values = means.reindex(_days(readings, "")).set_axis(index)
            how = "as the mean of each day"
        else:
            step = weather.index.diff().median() if len(weather) > 1 else HOUR
            reach = min(max(step / 2, HOUR), DAY / 2)
            nearest = {
                name: column.dropna().reindex(index, method="nearest", tolerance=reach)
                for name, column in weather.items()
            }
            values, how = pd.DataFrame(nearest, index), f"nearest time within {reach / HOUR:.3g} h"
    matched = values.notna().any(axis=1).sum()
    if not matched and weather.count().any():
        raise ValueError(
            f"it runs from {weather.index[0]:%Y-%m-%d} to {weather.index[-1]:%Y-%m-%d} and has no "
            f"value for any reading ({how}): check that the dates overlap"
        )
    station.notes.append(f"Joined to {matched:,} of {counted(len(index), 'reading')}, {how}.")
    return values


def _check_same_clock(station: TimedTable, readings: TimedTable) -> None:
    if readings.in_utc and not station.in_utc:
        raise ValueError(
            "the readings have a time zone, but this file does not state its own: "
            "give --weather-timezone, such as UTC or Europe/Zurich"
        )
    if station.in_utc and not readings.in_utc:
        raise ValueError(
            "this file has a time zone, but the readings do not state theirs: "
            "give --timezone, such as UTC or Europe/Zurich"
        )


def _days(timed: TimedTable, timezone: str) -> pd.DatetimeIndex:
    """The day of each distinct time, in order: in the zone if it is known, or else as written."""
    local = timed.stamps.written[timed.time.index]
    if timed.in_utc and timezone:
        local = timed.time.dt.tz_localize("UTC").dt.tz_convert(times.zone(timezone))
    return pd.DatetimeIndex(local.groupby(timed.time).first()).tz_localize(None).normalize()


def _by_time(timed: TimedTable, values: dict[str, pd.Series]) -> pd.DataFrame:
    lowest, highest = timed.by_time(values)
    disputed = (highest > lowest).any(axis=1)
    if disputed.sum() > max(1, MOST_SET_ASIDE * len(disputed)):
        raise ValueError(
            f"{listed(values)} has {timed.clash(disputed)}: keep one place per file, and give "
            "the time of day (--time DATE,HOUR)"
        )
    return (lowest + highest) / 2


def _celsius(cells: pd.Series, given: str, timed: TimedTable) -> pd.Series:
    tenths = "0.1C" in (given, stated := columns.temperature_unit(cells.name))
    codes = [code for code in MISSING_CODES if not (tenths and code == -99)]  # -9.9 °C
    values = read_numbers(cells, timed.notes, codes)
    typical = values.drop_duplicates().median()  # so that a stuck value counts once
    if stated == "K" and typical < _KELVIN[0]:  # a thermocouple of type K, or sensor K
        stated = ""
    unit = given or stated
    if not unit and _KELVIN[0] < typical < _KELVIN[1] and not are_whole(values):
        unit = "K"
    if not given and (doubt := _doubt(_in_celsius(values, unit), timed, stated=bool(unit))):
        raise ValueError(
            f"column {cells.name!r} {doubt}: give its unit with --temperature-unit "
            "(C, F, K, or 0.1C for tenths), or choose another with --temperature"
        )
    if stated not in ("", unit[-1:], unit) and not _doubt(
        _in_celsius(values, stated), timed, stated=True
    ):
        raise ValueError(
            f"column {cells.name!r} says that it is in {stated}, but --temperature-unit is "
            f"{given}: correct the option or the heading"
        )
    if unit not in ("", "C"):
        timed.notes.append(f"Converted {cells.name!r} from {unit} to °C.")
    values = _in_celsius(values, unit)
    wrong = (values < _CELSIUS[0]) | (values > _CELSIUS[1])
    reason = "outside {} to {} °C".format(*_CELSIUS)
    if values[wrong].nunique() > max(_FEWEST_LEVELS, MOST_SET_ASIDE * values.nunique()):
        raise ValueError(f"column {cells.name!r} is often {reason}: check --temperature-unit")
    return without(values, wrong, cells, reason, timed.notes)


def _in_celsius(values: pd.Series, unit: str) -> pd.Series:
    scale, zero = TEMPERATURE_UNITS[unit or "C"]
    return values if unit in ("", "C") else (scale * (values - zero)).round(6)


def _doubt(values: pd.Series, timed: TimedTable, *, stated: bool) -> str:
    """Why these numbers may not be °C, or nothing. Tenths and °F are usually whole numbers."""
    levels = values.dropna().drop_duplicates()
    if len(levels) > 1 and levels.median() > (_HOTTEST_MEDIAN if stated else _HOT):
        return f"is typically {levels.median():.0f}, too hot for °C"
    if stated or not are_whole(values):
        return ""
    if (hot := levels[levels.between(_HOT + 1, _KELVIN[1])]).size >= _FEWEST_LEVELS:
        return f"has whole numbers up to {hot.max():.0f}, which is hot for °C"
    series = values.groupby(timed.time).first().dropna()
    hours = (series.index.to_series().diff() / HOUR).clip(lower=1)
    rate = (series.diff().abs() / hours).median()
    if len(series) > DAY / HOUR / 2 and rate > _FASTEST_CHANGE:
        return f"changes by {rate:.0f} in a typical hour, too fast for °C"
    return ""


def _percent(cells: pd.Series, notes: list[str]) -> pd.Series:
    values = read_numbers(cells, notes)
    wet = values[values > 0]
    is_fraction = wet[wet <= _PERCENT[1]].quantile(0.9) <= _PERCENT[1] / 100
    often_zero = (values.dropna() <= 0).mean() >= MOST_SET_ASIDE
    if often_zero and wet.quantile(0.25) < _DRIEST:
        raise ValueError(
            f"column {cells.name!r} is often zero and otherwise small, like rain: "
            "name the relative humidity, or none, with --humidity"
        )
    if is_fraction:
        values = (100 * values).round(6)
        notes.append(f"Converted {cells.name!r} from a fraction to percent.")
    wrong = (values <= _PERCENT[0]) | (values > _PERCENT[1])
    if values[wrong].nunique() > max(_FEWEST_LEVELS, MOST_SET_ASIDE * values.nunique()):
        raise ValueError(
            f"column {cells.name!r} is often outside 0 to 100%: "
            "name the relative humidity, or none, with --humidity"
        )
    return without(values, wrong, cells, "zero or outside {} to {}%".format(*_PERCENT), notes)
