"""A monitor together with every reading it has been given, from one file to the next."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from shmlib.detectors.monitor.monitor import Monitor
from shmlib.detectors.monitor.view import FEWEST_VALUES
from shmlib.monitor import faults
from shmlib.records import inherited_origin, modes
from shmlib.records.wording import counted

FOREIGN = 0.2  # a mode further than this share from its healthy frequency is taken for another


@dataclass(frozen=True)
class Logbook:
    """The whole history of one structure's monitoring.

    Keeping the readings is what lets files overlap, repeat or arrive out of order, and still get
    the alarms of one unbroken run.

    Attributes:
        monitor: Fitted on the readings before ``healthy_until``.
        record: All readings so far, with the ``attrs`` of the latest file.
        healthy_until: The first moment that is judged, on the record's clock.
        latest: The times of the latest file's readings.
    """

    monitor: Monitor
    record: pd.DataFrame
    healthy_until: pd.Timestamp
    latest: pd.Index

    @classmethod
    def begin(cls, record: pd.DataFrame, healthy_until: str) -> Self:
        """Fit a monitor on the readings before a date such as ``"2025-04-20"``."""
        until = _moment(healthy_until, record)
        given = record[record.index < until]
        healthy = faults.without_faults(given)
        counts = healthy[modes(record)].count()
        if not counts.any():
            raise ValueError(f"every frequency before {until} is missing or stuck at one value")
        empty = counts.index[counts < min(FEWEST_VALUES, counts.max())]
        notes = [f"Left out {mode}: it is mostly missing or stuck while healthy." for mode in empty]
        if count := given.count().sum() - healthy.count().sum():
            notes.append(f"Left {counted(count, 'stuck or swapped value')} out of the fit.")
        record = _with_notes(record.drop(columns=empty), record, notes)
        return cls(Monitor().fit(healthy.drop(columns=empty)), record, until, record.index)

    def extended(self, record: pd.DataFrame) -> Self:
        """Add another file's readings. At a time that both hold, the new file's are kept."""
        self._check_same_structure(record)
        added = record.reindex(columns=self.record.columns)
        notes = []
        if extra := [mode for mode in modes(record) if mode not in self.record]:
            notes.append(f"Did not use {', '.join(extra)}, which the model was not fitted on.")
        if (
            "air_temperature" in self.record.columns.difference(record.columns)
            and "temperature" in record
        ):
            notes.append(
                "The model uses the structure's temperature: check that this is not the air's."
            )
        if len(shared := added.index.intersection(self.record.index)):
            same = np.isclose(added.loc[shared], self.record.loc[shared], 1e-9, equal_nan=True)
            notes.append(
                f"The model had already seen {len(shared):,} of these readings; "
                f"{(~same.all(axis=1)).sum():,} differed and were replaced."
            )
        step = self.record.index.diff().median()
        if record.index[0] - self.record.index[-1] > self.monitor.window_ * step:
            notes.append(f"There is a gap after the model's last reading, {self.record.index[-1]}.")
        merged = pd.concat([self.record.drop(shared), added]).sort_index()
        merged = _with_notes(merged, record, notes)
        merged.attrs |= inherited_origin(self.record)
        return type(self)(self.monitor, merged, self.healthy_until, record.index)

    @property
    def healthy(self) -> pd.DataFrame:
        """The readings before ``healthy_until``."""
        return self.record[self.record.index < self.healthy_until]

    @cached_property
    def trusted(self) -> pd.DataFrame:
        """The readings as the monitor gets them: without the values of a stuck thermometer."""
        return faults.without_stuck_temperature(self.record, self.healthy)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The monitor's assessment of every reading, with ``training`` and ``fault`` added."""
        return self.monitor.advance(self.trusted).assign(
            training=self.record.index < self.healthy_until,
            fault=faults.describe(faults.tracking_faults(self.record, self.healthy)),
        )

    def _check_same_structure(self, record: pd.DataFrame) -> None:
        clock, expected = (frame.attrs.get("clock") for frame in (record, self.record))
        if expected == "UTC" != clock:
            raise ValueError(
                "the model's times are in UTC, but these have no zone: give --timezone"
            )
        if clock == "UTC" != expected:
            raise ValueError(
                "these times have a zone, but the model's have none: "
                "fit it again with --healthy-until and --timezone"
            )
        usual = self.healthy[self.monitor.modes_].median()
        found = record.reindex(columns=usual.index).median().dropna()
        # Sorted, so that two swapped modes are reported as a fault and not refused.
        far = np.abs(np.sort(found) / np.sort(usual[found.index]) - 1) > FOREIGN
        renumbered = len(found) < len(usual) and any(
            (usual - hz).abs().idxmin() != mode and abs(hz / usual[mode] - 1) > FOREIGN / 4
            for mode, hz in found.items()
        )
        if found.empty or far.mean() > 0.5 or renumbered:
            raise ValueError(
                f"the model is for {_in_hz(usual)}, but the file has "
                f"{_in_hz(record[modes(record)].median().dropna())}: check --model and the "
                "numbering of the modes; if both are right, have the structure inspected"
            )


def _moment(text: str, record: pd.DataFrame) -> pd.Timestamp:
    """A date as the user wrote it, on the record's clock and within its span."""
    try:
        moment = pd.Timestamp(datetime.fromisoformat(text.strip()))
    except ValueError:
        raise ValueError(
            f"--healthy-until is a date such as 2025-04-20 or 2025-04-20T14:00, not {text!r}"
        ) from None
    if moment.tz is None and (zone := record.attrs.get("timezone")):
        moment = moment.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    if moment.tz is not None:
        if record.attrs.get("clock") != "UTC":
            raise ValueError("--healthy-until has a time zone but the file has none: leave it out")
        moment = moment.tz_convert(None)
    first, last = record.index[[0, -1]]
    if not first < moment <= last + pd.Timedelta(days=1):
        raise ValueError(
            f"--healthy-until {text} is outside the record, which runs from {first} to {last}: "
            "give a date within it, or the day after its end to fit on all of it"
        )
    return moment


def _with_notes(frame: pd.DataFrame, source: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    frame.attrs = source.attrs | {"notes": [*source.attrs.get("notes", []), *notes]}
    return frame


def _in_hz(frequencies: pd.Series) -> str:
    return ", ".join(f"{mode} at {hz:.3g} Hz" for mode, hz in frequencies.items())
