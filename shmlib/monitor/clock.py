"""Dates on a record's clock, and the rows that a logger with a wrong clock has misdated."""

from datetime import datetime

import numpy as np
import pandas as pd

from shmlib.records import modes

ZONE_SLACK = pd.Timedelta(days=1)  # a clock with no zone may be this far from UTC
JUMP_AHEAD = pd.Timedelta(days=8)  # a gap this long that ends in the future is a wrong clock
JUMP_BACK = pd.Timedelta(days=5 * 365)  # a reset clock starts again years before the record
SAME_FREQUENCY = 1e-3  # one reading, exported twice, differs by at most this share
BEFORE_MODEL = "before the model's first reading"
CONTRADICTING = "in the healthy period, for which the model has other readings"


def now() -> pd.Timestamp:
    """The present, in UTC but without a zone, like a record's times."""
    return pd.Timestamp.now("UTC").tz_localize(None)


def written(time: pd.Timestamp, record: pd.DataFrame) -> str:
    """A time for a message, with its zone if the record has one."""
    return f"{time:%Y-%m-%d %H:%M}{' UTC' if record.attrs.get('clock') == 'UTC' else ''}"


def interval(times: pd.Index) -> pd.Timedelta:
    """The usual time between readings."""
    return times.unique().diff().median()


def moment(text: str, record: pd.DataFrame) -> pd.Timestamp:
    """The end of the healthy period as the user wrote it, on the record's clock."""
    try:
        until = pd.Timestamp(datetime.fromisoformat(text.strip()))
    except ValueError:
        raise ValueError(
            f"--healthy-until is a date such as 2025-04-20 or 2025-04-20T14:00, not {text!r}"
        ) from None
    if until.tz is None and (zone := record.attrs.get("timezone")):
        until = until.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    if until.tz is not None:
        if record.attrs.get("clock") != "UTC":
            raise ValueError("--healthy-until has a time zone but the file has none: leave it out")
        until = until.tz_convert(None)
    first, last = record.index[[0, -1]]
    if not first < until <= last + pd.Timedelta(days=1):
        raise ValueError(
            f"--healthy-until {text} is outside the record, which runs from {first} to {last}: "
            "give a date within it, or the day after its end to fit on all of it"
        )
    return until


def check_same_clock(record: pd.DataFrame, known: pd.DataFrame) -> None:
    """Refuse to join times that have a zone to times that have none."""
    clock, expected = (frame.attrs.get("clock") for frame in (record, known))
    if expected == "UTC" != clock:
        raise ValueError("the model's times are in UTC, but these have no zone: give --timezone")
    if clock == "UTC" != expected:
        raise ValueError(
            "these times have a zone, but the model's have none: "
            "fit it again with --healthy-until and --timezone"
        )


def misdated(
    record: pd.DataFrame, until: pd.Timestamp, known: pd.DataFrame | None = None
) -> dict[str, pd.Index]:
    """The times of a record that cannot be right, under a phrase that says why.

    Args:
        record: New readings or poles, in time order.
        until: The end of the healthy period, which a wrong clock must never add to.
        known: The readings that the model already has.
    """
    times = record.index.unique()
    if known is None:
        gaps = times.diff()
        resumed = times[(gaps > JUMP_BACK) & (times < until)]
        found = {"years before all the others": times[times < resumed.max()]}
    else:
        gaps = times - times.insert(0, known.index[-1])[:-1].to_numpy().clip(known.index[-1].asm8)
        found = {
            BEFORE_MODEL: times[times < known.index[0]],
            CONTRADICTING: _contradicting(
                record[(record.index >= known.index[0]) & (record.index < until)], known
            ),
        }
    jumps = times[(gaps > JUMP_AHEAD) & (times > now() + ZONE_SLACK)]
    found["in the future"] = times[times >= jumps.min()]
    return {why: wrong for why, wrong in found.items() if len(wrong)}


def _contradicting(rows: pd.DataFrame, known: pd.DataFrame) -> pd.Index:
    """Times that repeat a known reading with other frequencies, or fall between two."""
    if rows.empty:
        return rows.index
    names = [mode for mode in modes(rows) if mode in known]
    measured = known.index[known[modes(known)].notna().any(axis=1)]
    nearest = measured.get_indexer(rows.index, method="nearest", tolerance=interval(measured) / 2)
    between = (nearest >= 0) & ~rows.index.isin(known.index) & (rows.index < known.index[-1])
    ratio = rows[names].to_numpy() / known[names].reindex(rows.index).to_numpy()
    return rows.index[between | (np.abs(ratio - 1) > SAME_FREQUENCY).any(axis=1)].unique()
