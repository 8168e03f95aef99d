"""Reading time stamps without ever guessing which number is the day."""

import re
from itertools import takewhile
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from shmlib.records import columns
from shmlib.records.wording import listed

DATE_ORDERS = ("dmy", "mdy", "ymd")

_DATE = (
    r"\d{1,4}[-/. ]+(?:\d{1,2}|[a-z]{3,9})[-/., ]+\d{1,4}"
    r"|[a-z]{3,9}\.? \d{1,2},? \d{4}|(?:19|20)\d{6}"
)
_STAMP = re.compile(rf"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_DATE})[\sT,_]*(.*)", re.I)
_CLOCK = re.compile(
    r"^(?:(?P<h>\d\d?)(?:[:.h]?(?P<m>[0-5]\d)(?:[:.]?(?P<s>[0-5]\d(?:\.\d+)?))?)?)?\s*"
    r"(?:h|uhr)?"
    r"(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>[01]?\d):?(?P<zm>[0-5]\d)?)?)$",
    re.I,
)
_ZONE_IN_HEADING = re.compile(r"(?:(?<![a-zA-Z])(?i:utc|gmt)|UTC|GMT)(?: ?[+-] ?[\d:.]+)?(?![a-z])")
_NUMERIC_DATES = {
    "ymd": ["%Y %m %d", "%Y%m%d", "%y %m %d"],
    "dmy": ["%d %m %Y", "%d %m %y"],
    "mdy": ["%m %d %Y", "%m %d %y"],
}
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
_NAMED_MONTHS = ["%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d"]
# Numbers that count time: (lowest, highest, units per day, value at 1970-01-01, in UTC).
_COUNTS = {
    "Excel days": (2e4, 8e4, 1, 25_569, False),
    "MATLAB days": (7.1e5, 7.7e5, 1, 719_529, False),
    "Unix seconds": (5e8, 4.2e9, 86_400, 0, True),
    "Unix milliseconds": (5e11, 4.2e12, 86_400_000, 0, True),
    "Unix nanoseconds": (5e17, 4.2e18, 86_400 * 10**9, 0, True),
}


def is_stamp(text: str) -> bool:
    return bool(_STAMP.match(text))


def with_calendar_joined(table: pd.DataFrame) -> pd.DataFrame:
    """Join columns of year, month, day and perhaps hour and minute into one of stamps."""
    named = {heading.casefold(): heading for heading in table}
    parts = [named[part] for part in takewhile(named.__contains__, _CALENDAR)]
    if len(parts) < 3 or table.head(1).map(is_stamp).any(axis=None):
        return table
    stamps = table[parts[0]]
    for mark, part in zip("-- ::", parts[1:], strict=False):
        stamps = stamps + mark + table[part].str.zfill(2)
    return table.drop(columns=parts).assign(**{", ".join(parts): stamps})


def time_columns(table: pd.DataFrame, chosen: str) -> list[str]:
    """The column of time stamps, or a column of dates and one of clock times."""
    top = table.head(50)

    def holding(pattern: str | re.Pattern[str]) -> list[str]:
        return [name for name in top if top[name].str.match(pattern).mean() >= 0.5]

    if chosen:
        found = [columns.find(chosen, table.columns)]
    else:
        dated = holding(_STAMP)
        named = [name for name in holding(r".*\d") if columns.is_time(name)]
        found = [name for name in dated if name in named] or dated or named
    if not found:
        raise ValueError(f"no times among {listed(table.columns)}: name them with --time")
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
    """Turn the one or two columns from :func:`time_columns` into times.

    Returns:
        The times, NaT where there is none, and whether they are in UTC. They are if the
        stamps carry an offset or ``timezone`` is given; otherwise they stay as written.
    """
    stamps, *clocks = (table[heading] for heading in headings)
    if clocks and (width := clocks[0][clocks[0].str.isdecimal()].str.len().max()) > 2:
        # Beside 2330, 30 is half past midnight.
        clocks[0] = clocks[0].str.zfill(4 if width <= 4 else 6).where(clocks[0] != "", "")
    if counted := _counted_times(stamps):
        times, in_utc = counted
        offsets = pd.Series(0.0 if in_utc else np.nan, index=stamps.index)
        if clocks:
            times += _clock_times(clocks[0])[0]
    else:
        parts = stamps.str.extract(_STAMP).fillna("")
        clock, offsets = _clock_times(clocks[0] if clocks else parts[1])
        times = _dates(parts[0], date_order) + clock
    if stated := _ZONE_IN_HEADING.search(" ".join(headings).replace("−", "-")):
        offsets = offsets.fillna(_clock_times(pd.Series([stated[0].replace(" ", "")]))[1][0])

    local = times.notna() & offsets.isna()
    in_utc = bool(timezone) or not local.any()
    if timezone:
        mode = table.get(columns.mode_label(table.columns), pd.Series("", index=table.index))
        times[local] = _to_utc(times[local], timezone, mode)
    elif local.any() and (times.notna() & ~local).any():
        raise ValueError(f"row {local.idxmax()} has no time zone but others do: give --timezone")
    times -= pd.to_timedelta(offsets.fillna(0.0), unit="min")
    return times.dt.round("ms").dt.as_unit("us"), in_utc


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(f"{name!r} is no time zone: give one such as Europe/Zurich") from error


def _counted_times(stamps: pd.Series) -> tuple[pd.Series, bool] | None:
    def numbers(text: pd.Series) -> pd.Series:
        return pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)

    top = numbers(stamps.head(50))
    for low, high, per_day, epoch, in_utc in _COUNTS.values():
        if top.between(low, high).mean() >= 0.5:
            counts = numbers(stamps)
            seconds = (counts.where(counts.between(low, high)) - epoch) * (86_400 / per_day)
            return pd.to_datetime(seconds.round(3 if in_utc else 0), unit="s"), in_utc
    return None


def _dates(text: pd.Series, date_order: str) -> pd.Series:
    """Read a whole column in the one format that fits it."""
    codes, written = pd.factorize(text)
    plain = written.str.replace(r"[-/., ]+", " ", regex=True)
    plain = plain.str.replace(r"(?<=[A-Za-z]{3})[A-Za-z]+", "", regex=True)
    orders = [date_order] if date_order else DATE_ORDERS
    formats = ["%Y %m %d", *(form for order in orders for form in _NUMERIC_DATES[order])]
    readings = [pd.to_datetime(plain, format=f, errors="coerce") for f in formats + _NAMED_MONTHS]
    readings = [dates.where((dates.year > 1900) & (dates.year < 2200)) for dates in readings]
    best = max(readings, key=lambda dates: dates.notna().sum())

    def at(which: np.ndarray) -> str:
        row = text.index[which[codes].argmax()]
        return f"{text[row]!r} in row {row}"

    for other in readings:
        # A spreadsheet that misread some dates leaves two formats, and has swapped one of them.
        if (stray := other.notna() & best.isna()).any():
            raise ValueError(
                f"the dates {at(best.notna() & other.isna())} and {at(stray)} are in different "
                "formats: write them all as year-month-day"
            )
        if other.notna().sum() == best.notna().sum() and not other.equals(best):
            raise ValueError(
                f"the date {at(best.notna() & (other != best))} can be read in two ways: "
                "give --date-order dmy, mdy or ymd"
            )
    return pd.Series(best.as_unit("us")[codes], index=text.index)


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


def _to_utc(times: pd.Series, timezone: str, mode: pd.Series) -> pd.Series:
    """Convert wall-clock times. The order of the rows tells autumn's repeated hour apart."""
    if len(times) and times.iloc[0] > times.iloc[-1]:
        times = times[::-1]
    certain = times.dt.tz_localize(zone(timezone), ambiguous="NaT", nonexistent="NaT").notna()
    repeated = times[~certain]
    summer = pd.Series(True, index=times.index)
    for _, hour in repeated.groupby([repeated.dt.date, mode[repeated.index]]):
        summer[hour.index] = ~(hour <= hour.shift()).cummax()
    zoned = times.dt.tz_localize(zone(timezone), ambiguous=summer.to_numpy(), nonexistent="NaT")
    return zoned.dt.tz_convert(None)
