"""Reading time stamps without ever guessing which number is the day."""

import re
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from shmlib.records import columns, zones
from shmlib.records.wording import listed

DATE_ORDERS = ("dmy", "mdy", "ymd")
LONGEST_PAUSE = pd.Timedelta(days=3653)  # ten years

_FIRST_YEAR = 1971  # clocks that were never set start in 1900, 1904 or 1970
_DATE = (
    r"\d{1,4}[-/. ]+(?:\d{1,2}|[a-z]{3,9})[-/., ]+\d{1,4}"
    r"|[a-z]{3,9}\.? \d{1,2},? \d{4}|(?:18|19|20)\d\d[01]\d[0-3]\d"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_STAMP = re.compile(rf"^'?{_WEEKDAY}({_DATE})[\sT,_]*(?:- ?(?=\d\d[-:]?\d\d))?(.*)", re.I)
_CLOCK = re.compile(
    r"^(?!-|\d\d?-\d\d?$)"  # 08-10 is no hour with an offset
    r"(?:(?P<h>\d\d?)(?:[:.h]?(?P<m>[0-5]\d)(?:[:.]?(?P<s>[0-5]\d(?:\.\d+)?))?)?)?\s*"
    r"(?:h|uhr)?"
    r"(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<zone>(?:[zug+-].*)?)$",
    re.I,
)
_CALENDAR = ("year", "month", "day", "hour")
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


def are_possible(times: pd.Series) -> pd.Series:
    return (times.dt.year >= _FIRST_YEAR) & (times < pd.Timestamp.now() + LONGEST_PAUSE)


def named_columns(chosen: str, table: pd.DataFrame) -> list[str]:
    """The headings that ``--time`` names, or none if the table lacks any of them."""
    for names in ([chosen], chosen.split(",")):
        found = [columns.matching(name, table.columns) for name in names]
        if all(len(matches) == 1 for matches in found):
            return [matches[0] for matches in found]
    return []


def time_columns(table: pd.DataFrame, chosen: str) -> list[str]:
    """The column of stamps or dates, or those of year, month and day; then those of the clock."""
    top = table.head(_SAMPLE).map(str)
    dated = _holding(top, _STAMP)
    calendar = list(takewhile(bool, (_headed(top, part) for part in _CALENDAR)))
    if chosen:
        found = named_columns(chosen, table) or [columns.find(chosen, table.columns)]
    elif len(calendar) >= 3 and not dated:
        found = calendar
    else:
        titled = list(filter(columns.is_time, _holding(top, r".*\d")))
        found = [name for name in dated if name in titled] or dated or titled
        if not found:
            hint = "name them with --time, as in DATE,HOUR or YEAR,MONTH,DAY"
            raise ValueError(f"no times among {listed(table)}: {hint}")
        if found[1:]:
            raise ValueError(f"{listed(found)} could all be the time: choose with --time")
    date, clock = found[: _date_width(top, found)], found[_date_width(top, found) :]
    if (chosen and clock) or _clock_times(split_stamps(top[date[0]])[1])[0].any():
        return found
    return date + _clock_columns(top.drop(columns=date), clock)


def _clock_columns(top: pd.DataFrame, hour: list[str]) -> list[str]:
    """The column of clock times, or those of the hour, minute and second."""
    found = (
        hour
        or list(filter(columns.is_time, _holding(top, r"\d\d?[:h]\d\d")))
        or list(filter(columns.is_clock, _holding(top, r"\d{1,6}(:|h?$| UTC$)")))
    )
    if len(found) == 1 and found[0] in _holding(top, r"\d\d?$"):
        minute = _headed(top, "minute") or ("" if _headed(top, "max") else _headed(top, "min"))
        return [*found, *takewhile(bool, [minute, _headed(top, "second")])]
    return found if len(found) == 1 else []


def _headed(table: pd.DataFrame, word: str) -> str:
    return next((heading for heading in table if heading.casefold() == word), "")


def _holding(top: pd.DataFrame, pattern: str | re.Pattern[str]) -> list[str]:
    return [name for name in top if top[name].str.match(pattern).mean() >= 0.5]


def _date_width(table: pd.DataFrame, headings: list[str]) -> int:
    """How many of the time's columns make up the date: one, or year, month and day."""
    return 1 if len(headings) < 3 or table[headings[0]].head().map(str).map(is_stamp).any() else 3


def read_times(
    table: pd.DataFrame, headings: list[str], date_order: str, timezone: str
) -> tuple[pd.Series, bool]:
    """Turn the :func:`time_columns` into times, and say whether they are in UTC."""
    stamps = read_stamps(table, headings, date_order)
    return zones.on_one_clock(stamps.written, stamps.offsets, timezone)


def read_stamps(table: pd.DataFrame, headings: list[str], date_order: str) -> Stamps:
    """Understand the columns from :func:`time_columns`."""
    parts = [c.map("{:.15g}".format) if c.dtype == float else c for _, c in table[headings].items()]
    width = _date_width(table, headings)
    stamps, date_order = _spaced_out(_joined(parts[:width], "-"), date_order)
    clock = _joined(parts[width:], ":") if parts[width:] else None
    if clock is not None and (digits := clock[clock.str.isdecimal()].str.len().max()) > 2:
        # Beside 2330, 30 is half past midnight.
        clock = clock.str.zfill(4 if digits <= 4 else 6).where(clock != "", "")
    if counted := _counted_times(stamps):
        written, offsets, form, has_clock = counted
        if clock is not None and not has_clock:
            written += _clock_times(clock)[0]
    else:
        days, rest = split_stamps(stamps)
        since_midnight, offsets = _clock_times(rest if clock is None else clock)
        dates, form = _dates(days, date_order)
        written, has_clock = dates + since_midnight, bool(rest.any())
    offsets = zones.stated_offsets(table, headings, offsets)
    return Stamps(written, offsets, form, has_clock or clock is not None)


def split_stamps(stamps: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each stamp's date and what follows it. Both are empty where there is no date."""
    days, rest = [], []
    for match in map(_STAMP.match, stamps.to_numpy()):  # twice as fast as str.extract
        days.append(match[1] if match else "")
        rest.append(match[2] if match else "")
    return pd.Series(days, stamps.index, object), pd.Series(rest, stamps.index, object)


def _joined(parts: list[pd.Series], mark: str) -> pd.Series:
    return reduce(lambda text, part: text + mark + part.str.zfill(2), parts)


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
    undashed = pd.Series(written).str.replace(r"^(\d\d)-(\d\d)-(\d\d)$", r"\1:\2:\3", regex=True)
    parts = undashed.str.replace(",", ".").str.extract(_CLOCK)
    n = parts[["h", "m", "s"]].astype(float).fillna(0.0)
    half = parts["half"].fillna("").str.lower()
    hours = n["h"].where((half == "") | (n["h"] > 12), n["h"] % 12 + 12 * (half == "p"))
    seconds = hours * 3600 + n["m"] * 60 + n["s"]
    offsets = parts["zone"].fillna("").map(zones.offset).astype(float)
    valid = ((parts["zone"] == "") | offsets.notna()) & (seconds <= 86_400)  # loggers write 24:00
    clock = pd.to_timedelta(seconds.where(valid), unit="s")
    return clock.iloc[codes].set_axis(text.index), offsets.iloc[codes].set_axis(text.index)
