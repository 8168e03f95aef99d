"""Reading time stamps without ever guessing which number is the day."""

import re
from datetime import timedelta, tzinfo
from datetime import timezone as fixed_zone
from itertools import pairwise, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from shmlib.records import columns
from shmlib.records.wording import listed

DATE_ORDERS = ("dmy", "mdy", "ymd")

_DATE = (
    r"\d{1,4}[-/. ]+(?:\d{1,2}|[a-z]{3,9})[-/., ]+\d{1,4}"
    r"|[a-z]{3,9}\.? \d{1,2},? \d{4}|(?:18|19|20)\d\d[01]\d[0-3]\d"
)
_STAMP = re.compile(rf"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_DATE})[\sT,_]*(.*)", re.I)
_CLOCK = re.compile(
    r"^(?:(?P<h>\d\d?)(?:[:.h]?(?P<m>[0-5]\d)(?:[:.]?(?P<s>[0-5]\d(?:\.\d+)?))?)?)?\s*"
    r"(?:h|uhr)?"
    r"(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>[01]?\d):?(?P<zm>[0-5]\d)?)?)"
    r"(?: utc)?$",
    re.I,
)
_ZONE_IN_HEADING = re.compile(r"(?:(?<![a-zA-Z])(?i:utc|gmt)|UTC|GMT)(?: ?[+-] ?[\d:.]+)?(?![a-z])")
_OFFSET_KEY = re.compile(r"(?i)\W*(?:(?:utc|gmt)[ _]?offset|time[ _]?zone)([^:=]*)[:=]?\s*(.*)")
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
# Each format of a date, with the --date-order that chooses it where that can be in doubt.
_FORMATS = {
    **dict.fromkeys(["%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d"], ""),
    **{"%d %m %Y": "dmy", "%m %d %Y": "mdy"},
    **{"%d %m %y": "dmy", "%m %d %y": "mdy", "%y %m %d": "ymd"},
}
_YEARS = (1700, 2200)
# Numbers that count time: (lowest, highest, units per day, value at 1970-01-01, in UTC).
_COUNTS = {
    "Excel days": (2e4, 8e4, 1, 25_569, False),
    "MATLAB days": (7.1e5, 7.7e5, 1, 719_529, False),
    "Unix seconds": (5e8, 3e9, 86_400, 0, True),
    "LabVIEW seconds": (3e9, 5e9, 86_400, 2_082_844_800, True),
    "Unix milliseconds": (5e11, 4.2e12, 86_400_000, 0, True),
    "Unix microseconds": (5e14, 4.2e15, 86_400 * 10**6, 0, True),
    "Unix nanoseconds": (5e17, 4.2e18, 86_400 * 10**9, 0, True),
}
_MONTH = 31  # days
_SAMPLE = 50  # rows that show what a column holds
_ENOUGH_STAMPS = 10  # so many Unix times do not all spell a date by chance


class Stamps(NamedTuple):
    """A column of time stamps, understood but not yet on one clock."""

    written: pd.Series  # NaT where there is no valid time
    offsets: pd.Series  # minutes ahead of UTC; NaN where the file does not say
    form: str  # the date order or the kind of count, where that could have been in doubt
    has_clock: bool  # whether any stamp gives a time of day, even 00:00


def is_stamp(text: str) -> bool:
    return bool(_STAMP.match(text))


def with_calendar_joined(table: pd.DataFrame, chosen: str) -> tuple[pd.DataFrame, str]:
    """Join columns of year, month and day (or date), hour, minute and second into one of stamps.

    Returns:
        The table, and what ``chosen``, the option ``--time``, has become.
    """
    named = {heading.casefold(): heading for heading in table}
    parts = [named[part] for part in takewhile(named.__contains__, _CALENDAR)]
    dated = table.head(1).map(str).map(is_stamp).any()
    parts = named_columns(chosen, table) if chosen else [] if dated.any() else parts
    if len(parts) < 3:
        return table, chosen
    stamps = table[parts[0]]
    for mark, part in zip(" ::" if dated[parts[0]] else "-- ::", parts[1:], strict=False):
        stamps = stamps + mark + _as_text(table[part]).str.zfill(2)
    heading = ", ".join(parts)
    return table.drop(columns=parts).assign(**{heading: stamps}), heading


def named_columns(chosen: str, table: pd.DataFrame) -> list[str]:
    """The headings that ``--time`` names, or none if the table lacks any of them."""
    for names in ([chosen], chosen.split(",")):
        found = [columns.matching(name, table.columns) for name in names]
        if all(len(matches) == 1 for matches in found):
            return [matches[0] for matches in found]
    return []


def time_columns(table: pd.DataFrame, chosen: str) -> list[str]:
    """The column of time stamps, or a column of dates and one of clock times."""
    if len(pair := named_columns(chosen, table)) == 2:
        return pair
    top = table.head(_SAMPLE).map(str)

    def holding(pattern: str | re.Pattern[str]) -> list[str]:
        return [name for name in top if top[name].str.match(pattern).mean() >= 0.5]

    if chosen:
        found = [columns.find(chosen, table.columns)]
    else:
        dated = holding(_STAMP)
        named = [name for name in holding(r".*\d") if columns.is_time(name)]
        found = [name for name in dated if name in named] or dated or named
    if not found:
        raise ValueError(
            f"no times among {listed(table.columns)}: "
            "name them with --time, as in DATE,HOUR or YEAR,MONTH,DAY"
        )
    if len(found) > 1:
        raise ValueError(f"{listed(found)} could all be the time: choose with --time")
    clocks = [name for name in holding(r"\d\d?[:h]\d\d") if columns.is_time(name)]
    bare = holding(r"\d{1,6}(:|h?$)")
    clocks = clocks or [name for name in bare if columns.is_clock(name) and name not in found]
    dates_only = top[found[0]].str.extract(_STAMP)[1].dropna().str.fullmatch("[0:]*").all()
    return found + clocks if dates_only and len(clocks) == 1 else found


def read_times(
    table: pd.DataFrame, headings: list[str], date_order: str, timezone: str
) -> tuple[pd.Series, bool]:
    """Turn the one or two columns from :func:`time_columns` into times, as :func:`on_one_clock`."""
    return on_one_clock(read_stamps(table, headings, date_order), timezone)


def read_stamps(table: pd.DataFrame, headings: list[str], date_order: str) -> Stamps:
    """Understand the one or two columns from :func:`time_columns`."""
    stamps, *clocks = (_as_text(table[heading]) for heading in headings)
    if clocks and (width := clocks[0][clocks[0].str.isdecimal()].str.len().max()) > 2:
        # Beside 2330, 30 is half past midnight.
        clocks[0] = clocks[0].str.zfill(4 if width <= 4 else 6).where(clocks[0] != "", "")
    stamps, date_order = _spaced_out(stamps, date_order)
    if counted := _counted_times(stamps):
        written, offsets, form, has_clock = counted
        written += _clock_times(clocks[0])[0] if clocks else pd.Timedelta(0)
    else:
        days, rest = split_stamps(stamps)
        clock, offsets = _clock_times(clocks[0] if clocks else rest)
        dates, form = _dates(days, date_order)
        written, has_clock = dates + clock, bool(rest.any())
    if stated := _ZONE_IN_HEADING.search(" ".join(headings).replace("−", "-")):
        offsets = offsets.fillna(_offset(stated[0]))
    for heading in filter(_OFFSET_KEY.match, table):
        cells = table[heading].map(str)
        zones = {cell: _fixed_zone(heading.lower(), cell) for cell in cells.unique()[:_SAMPLE]}
        offsets = offsets.fillna(cells.map({cell: _offset(name) for cell, name in zones.items()}))
    return Stamps(written, offsets, form, has_clock or bool(clocks))


def split_stamps(stamps: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each stamp's date and what follows it. Both are empty where there is no date."""
    days, rest = [], []
    for match in map(_STAMP.match, stamps.to_numpy()):  # twice as fast as str.extract
        days.append(match[1] if match else "")
        rest.append(match[2] if match else "")
    return pd.Series(days, stamps.index, object), pd.Series(rest, stamps.index, object)


def on_one_clock(
    stamps: Stamps, timezone: str, series: pd.Series | None = None
) -> tuple[pd.Series, bool]:
    """Convert stamps to UTC if they carry an offset or ``timezone`` is given.

    ``series`` says, in a table with several rows for each time, which rows belong together.

    Returns:
        The times, NaT where there is none, and whether they are in UTC or as written.
    """
    times, offsets = stamps.written.copy(), stamps.offsets
    local = times.notna() & offsets.isna()
    if timezone:
        times[local] = _to_utc(times[local], timezone, series)
    elif local.any() and (times.notna() & ~local).any():
        raise ValueError(f"row {local.idxmax()} has no time zone but others do: give --timezone")
    if offsets.any():
        times -= pd.to_timedelta(offsets.fillna(0.0), unit="min")
    return times.dt.round("ms").dt.as_unit("us"), bool(timezone) or not local.any()


def zone(name: str) -> tzinfo:
    """The zone with a name such as ``Europe/Zurich``, or a fixed one such as ``UTC+1``."""
    if np.isfinite(minutes := _offset(name)):
        return fixed_zone(timedelta(minutes=minutes))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(
            f"{name!r} is no time zone: give one such as Europe/Zurich or UTC+1"
        ) from error


def stated_zone(above: list[list[str]]) -> str:
    """The fixed zone that the rows above a table give beside or under a key such as UTC offset."""
    for row, next_row in pairwise([*above, []]):
        for place, cell in enumerate(row):
            if not (key := _OFFSET_KEY.match(cell)):
                continue
            for value in (key[2], *row[place + 1 : place + 2], *next_row[place : place + 1]):
                if name := _fixed_zone(key[1].lower(), value):
                    return name
    return ""


def _fixed_zone(key: str, value: str) -> str:
    """The name of the zone that is given as an offset, or as a number in the key's unit."""
    if re.fullmatch(r"[+-]?\d+(\.\d+)?", value) and not re.fullmatch(r"[+-]0\d{3}", value):
        minutes = round(float(value) * (1 / 60 if "sec" in key else 1 if "min" in key else 60))
        hours, rest = divmod(abs(minutes), 60)
        value = f"UTC{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}"
    return value if np.isfinite(_offset(value)) else ""


def _offset(name: str) -> float:
    """Minutes ahead of UTC, or NaN if this is not a name such as ``GMT-05:00``."""
    if not re.match(r"(?i)utc|gmt|[+-]\d", name):
        return np.nan
    return _clock_times(pd.Series([name.replace(" ", "")]))[1][0]


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.map("{:.15g}".format) if cells.dtype == float else cells


def _sample(stamps: pd.Series) -> pd.Series:
    return stamps.iloc[:: max(1, len(stamps) // _SAMPLE)]


def _spaced_out(stamps: pd.Series, date_order: str) -> tuple[pd.Series, str]:
    """Space out stamps such as 2025071300 and 2507130000, which would pass for Unix seconds."""
    sample = _sample(stamps)
    digits = sample[sample.str.fullmatch(r"\d{10}|\d{12}")].drop_duplicates()
    if len(digits) < sample.nunique() / 2:
        return stamps, date_order

    def span(form: str, width: int) -> pd.Timedelta | None:
        times = pd.to_datetime(digits.str[:width], format=form, errors="coerce")
        return times.max() - times.min() if times.notna().mean() > 0.9 else None

    if span("%Y%m%d", 8) is not None and digits.str.match(r"(19|20).{6}([01]\d|2[0-4])").all():
        return stamps.str[:8] + " " + stamps.str[8:], date_order
    spans = {order: span("%{}%{}%{}%H%M".format(*order), 10) for order in DATE_ORDERS}
    fitting = {order: length for order, length in spans.items() if length is not None}
    could_be_unix = digits.astype(float).max() < pd.Timestamp.now().timestamp()
    if not fitting or (could_be_unix and len(digits) < _ENOUGH_STAMPS):
        return stamps, date_order
    # In a wrong order, one day's readings lie a month or a year from the next day's.
    (shortest, order), *others = sorted((length, order) for order, length in fitting.items())
    if all(length > 10 * shortest for length, _ in others):
        date_order = order
    return stamps.str.replace(r"^(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 ", regex=True), date_order


def _counted_times(stamps: pd.Series) -> Stamps | None:
    def numbers(text: pd.Series) -> pd.Series:
        return pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)

    sample = numbers(_sample(stamps))
    for name, (low, high, per_day, epoch, in_utc) in _COUNTS.items():
        if sample.between(low, high).mean() >= 0.5:
            counts = numbers(stamps)
            if len(counts) >= _ENOUGH_STAMPS and counts.diff().abs().median() > _MONTH * per_day:
                return None  # seconds since the logger started, perhaps
            seconds = (counts.where(counts.between(low, high)) - epoch) * (86_400 / per_day)
            written = pd.to_datetime(seconds.round(3 if in_utc else 0), unit="s")
            offsets = pd.Series(0.0 if in_utc else np.nan, stamps.index)
            return Stamps(written, offsets, name, in_utc or bool((counts % 1).any()))
    return None


def _dates(text: pd.Series, date_order: str) -> tuple[pd.Series, str]:
    """Read a whole column in the one format that fits it. ``date_order`` breaks a tie."""
    codes, written = pd.factorize(text)
    plain = written.str.replace(r"[-/., ]+", " ", regex=True)
    plain = plain.str.replace(r"(?<=[A-Za-z]{3})[A-Za-z]+", "", regex=True)
    readings = {}
    for form, order in _FORMATS.items():
        # Nearly every two-digit year could be a day, so the dates cannot overrule the option.
        if not (
            date_order and order and "%y" in form and (order == "ymd") != (date_order == "ymd")
        ):
            dates = pd.to_datetime(plain, format=form, errors="coerce")
            readings[form] = dates.where((dates.year > _YEARS[0]) & (dates.year < _YEARS[1]))
    fits = {form: dates.notna().sum() for form, dates in readings.items()}
    form = max(fits, key=lambda form: (fits[form], _FORMATS[form] == date_order))
    best, order = readings[form], _FORMATS[form]

    def at(which: np.ndarray) -> str:
        row = text.index[which[codes].argmax()]
        return f"{text.iloc[which[codes].argmax()]!r} in row {row}"

    for rival, other in readings.items():
        tied = fits[rival] == fits[form] or (order == "ymd" and fits[rival] > fits[form] / 2)
        # A spreadsheet that misread some dates leaves two formats, and has swapped one of them.
        if (stray := other.notna() & best.isna()).any():
            raise ValueError(
                f"the dates {at(best.notna() & other.isna())} and {at(stray)} are in different "
                "formats: write them all as year-month-day"
            )
        if tied and not other.equals(best) and not (order and order == date_order):
            raise ValueError(
                f"the date {at(best.notna() & (other != best))} can be read in two ways: "
                "give --date-order dmy, mdy or ymd"
            )
    # A date such as 01/01/2025 reads the same either way, and so settles nothing.
    settled = sum(other.equals(best) for other in readings.values()) == 1
    return pd.Series(best.as_unit("us")[codes], index=text.index), order if settled else ""


def _clock_times(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Time since midnight, and minutes ahead of UTC (NaN where the stamp does not say)."""
    codes, written = pd.factorize(text)
    parts = pd.Series(written).str.replace(",", ".").str.extract(_CLOCK)
    n = parts[["h", "m", "s", "zh", "zm"]].astype(float).fillna(0.0)
    half = parts["half"].fillna("").str.lower()
    hours = n["h"].where((half == "") | (n["h"] > 12), n["h"] % 12 + 12 * (half == "p"))
    seconds = hours * 3600 + n["m"] * 60 + n["s"]
    seconds = seconds.where(parts["zone"].notna() & (seconds <= 86_400))  # loggers write 24:00
    offsets = (n["zh"] * 60 + n["zm"]) * np.where(parts["sign"] == "-", -1, 1)
    offsets = offsets.where(parts["zone"].fillna("") != "")
    clock = pd.to_timedelta(seconds, unit="s")
    return clock.iloc[codes].set_axis(text.index), offsets.iloc[codes].set_axis(text.index)


def _to_utc(times: pd.Series, timezone: str, series: pd.Series | None) -> pd.Series:
    """Convert wall-clock times. The order of the rows tells autumn's repeated hour apart."""
    if len(times) and times.iloc[0] > times.iloc[-1]:
        times = times[::-1]
    certain = times.dt.tz_localize(zone(timezone), ambiguous="NaT", nonexistent="NaT").notna()
    repeated = times[~certain]
    keys = [repeated.dt.date] + ([] if series is None else [series[repeated.index]])
    shares_times = series is None and times.duplicated().mean() > 0.3  # as untracked poles do
    summer = pd.Series(True, index=times.index)
    for _, hour in repeated.groupby(keys):
        went_back = hour < hour.shift() if shares_times else hour <= hour.shift()
        summer[hour.index] = ~went_back.cummax()
    zoned = times.dt.tz_localize(zone(timezone), ambiguous=summer.to_numpy(), nonexistent="NaT")
    return zoned.dt.tz_convert(None)
