"""A monitor together with every reading it has been given, from one file to the next."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

from shmlib.detectors.monitor import Monitor
from shmlib.detectors.monitor.model import FEWEST_VALUES
from shmlib.monitor import clock, merging
from shmlib.monitor import events as log
from shmlib.monitor.faults import Faults, without_faults
from shmlib.monitor.losses import Losses, unreadable_times, wrong_clock
from shmlib.monitor.tracked import Tracked
from shmlib.records import covariates, modes
from shmlib.records.wording import counted

FLAGS = ["scored", "training", "watch", "alarm", "acknowledged", "unseen", "settling"]


@dataclass(frozen=True)
class Logbook:
    """The whole history of one structure's monitoring.

    Every result follows from the readings, ``healthy_until`` and the events alone. So files may
    overlap, repeat or arrive out of order, and the log may be edited, and the alarms are still
    those of one unbroken run.

    Attributes:
        monitor: Fitted on the :attr:`healthy` readings.
        record: All readings so far, with the ``attrs`` of the latest file.
        healthy_until: The first moment that is judged, on the record's clock.
        latest: The times of the latest file's readings.
        events: The owner's log, as from :func:`shmlib.records.read_events`.
        name: What the owner calls the structure.
        losses: The rows that could not be used, where they were many.
        tracked: The poles that the record was sorted from, if it came untracked.
        news: The times at which the latest file added or changed a value. None in a stored model.
        remarks: What has been done to the model since it was opened, as sentences.
        past: The :attr:`flags` of the readings that ``monitor`` has been advanced through, if only
            later ones have been added since. The monitor then carries on, and replays nothing.
        scores_sha256: The checksum of the ``scores.csv`` that was written with the stored model.
    """

    monitor: Monitor
    record: pd.DataFrame
    healthy_until: pd.Timestamp
    latest: pd.Index
    events: pd.DataFrame = field(default_factory=log.as_log)
    name: str = ""
    losses: Losses = field(default_factory=Losses)
    tracked: Tracked | None = None
    news: pd.Index | None = None
    remarks: tuple[str, ...] = ()
    past: pd.DataFrame | None = None
    scores_sha256: str = ""

    @classmethod
    def begin(
        cls,
        record: pd.DataFrame,
        healthy_until: str,
        *,
        events: pd.DataFrame | None = None,
        name: str = "",
    ) -> Self:
        """Fit a monitor on the readings before a date such as ``"2025-04-20"``.

        Args:
            record: The readings, or untracked poles as from :func:`shmlib.records.read_poles`.
            healthy_until: The date, in the time zone that the record was read with.
            events: The owner's log.
            name: The structure's name, for the report.
        """
        until, events = clock.moment(healthy_until, record), log.checked(events, record)
        misdated = clock.misdated(record, until)
        lost = [*wrong_clock(misdated), *unreadable_times(record, until)]
        record = _annotated(_without(record, misdated), [x.sentence for x in lost[: len(misdated)]])
        tracked = Tracked.fit(record, until, events) if "frequency" in record else None
        record = tracked.record(events) if tracked else record
        monitor, notes = _fitted(_training(record, until, events), events)
        losses = Losses().after(lost, bulk=monitor.window_, has_news=True)
        record, times = _annotated(record, notes), record.index
        return cls(monitor, record, until, times, events, name, losses, tracked, times)

    def extended(
        self, record: pd.DataFrame | None = None, *, events: pd.DataFrame | None = None
    ) -> Self:
        """Add another file's readings, replace the log with ``events``, or both.

        At a time that both hold, the new file's values are kept. Rows that a wrong clock has dated
        in the healthy period, before it or in the future are set aside. The monitor is fitted again
        only if its healthy readings or the log have changed.

        Raises:
            ValueError: The file is on another clock, or is plainly another structure's.
        """
        known, until = self.record, self.healthy_until
        events = self.events if events is None else log.checked(events, known)
        if record is None:
            record = known.iloc[:0]
            record.attrs = known.attrs | {"set_aside": []}
        clock.check_same_clock(record, known)
        misdated = clock.misdated(record, until, known)
        lost = [*wrong_clock(misdated), *unreadable_times(record, until)]
        record = _without(record, misdated)
        notes = [loss.sentence for loss in lost[: len(misdated)]]

        tracked = self._with_poles(record, events)
        if tracked:
            known = merging.merged(known[covariates(known)], tracked.record(events))
            record = known.loc[record.index.unique()]
        elif not (events["event"] == "changed").any():
            merging.check_same_structure(record, self.healthy[self.monitor.modes_].median())
        notes += merging.overlap_notes(self.record, record)
        if extra := [mode for mode in modes(record) if mode not in self.record]:
            notes.append(f"Did not use {', '.join(extra)}, which the model was not fitted on.")

        is_unknown = self.record.index.get_indexer(record.index) < 0
        news = record.index[merging.differs(record, self.record) | is_unknown]
        bulk = self.monitor.window_ if len(news) else 1
        return replace(
            self,
            record=_annotated(merging.merged(known, record), notes),
            latest=record.index if len(record) else self.latest,
            events=events,
            losses=self.losses.after(lost, bulk=bulk, has_news=len(news) > 0),
            tracked=tracked,
            news=news,
            past=self.past if (news > self.record.index[-1]).all() and not tracked else None,
        )._refitted_since(self)

    def blinded(self, reason: str) -> Self:
        """With a reason why the monitor is blind, which stands until a new reading arrives."""
        return replace(self, losses=replace(self.losses, standing=[reason]))

    @cached_property
    def healthy(self) -> pd.DataFrame:
        """The readings before ``healthy_until`` or in a ``healthy`` event, less those left out."""
        return _training(self.record, self.healthy_until, self.events)

    @cached_property
    def faults(self) -> Faults:
        """The values that look stuck or swapped."""
        return Faults(self.record, self.healthy)

    @cached_property
    def trusted(self) -> pd.DataFrame:
        """The readings as the monitor gets them: its modes only, less values known to be stuck."""
        unused = [mode for mode in modes(self.record) if mode not in self.monitor.modes_]
        trusted, stuck = self.record.drop(columns=unused), self.faults.known_stuck
        for name in trusted.columns.intersection(stuck.columns[stuck.any()]):
            trusted[name] = trusted[name].mask(stuck[name])
        return trusted

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The monitor's assessment of every reading, with ``training`` and ``fault`` added."""
        if self.past is None:
            return self.advanced[1]
        return self._scored(self.monitor.assess(self.trusted, events=self.events))

    def scores_at(self, times: pd.Index) -> pd.DataFrame:
        """Some rows of :attr:`scores`. Those of the newest readings come without a replay."""
        newest = self.advanced[1]
        return (newest if len(newest) and times.min() >= newest.index[0] else self.scores).loc[
            times
        ]

    @cached_property
    def flags(self) -> pd.DataFrame:
        """The ``FLAGS`` columns of :attr:`scores`, all that a verdict needs of the past."""
        return pd.concat([self.past, self.advanced[1].reindex(columns=FLAGS).astype(bool)])

    @cached_property
    def advanced(self) -> tuple[Monitor, pd.DataFrame]:
        """The monitor as it stands after the last reading, and its scores of those not past."""
        rows = self.trusted.iloc[0 if self.past is None else len(self.past) :]
        if rows.empty:
            return self.monitor, rows
        monitor = copy(self.monitor)
        return monitor, self._scored(monitor.advance(rows, events=self.events))

    def _scored(self, assessment: pd.DataFrame) -> pd.DataFrame:
        return assessment.assign(
            training=log.in_training(assessment.index, self.healthy_until, self.events),
            fault=self.faults.describe(slice(assessment.index[0], None)),
        )

    def _with_poles(self, poles: pd.DataFrame, events: pd.DataFrame) -> Tracked | None:
        if self.tracked is None:
            if "frequency" in poles:
                raise ValueError("the model is not for poles: fit again with --track")
            return None
        known, until = self.tracked.poles, self.healthy_until
        poles = poles[~(poles.index.isin(known.index) & (poles.index < until))]
        joined = merging.merged(known, poles) if len(poles) else known
        if events.equals(self.events) and not (poles.index < until).any():
            return replace(self.tracked, poles=joined)
        return Tracked.fit(joined, until, events)

    def _refitted_since(self, earlier: "Logbook") -> Self:
        logs = [book.events.drop(columns="note") for book in (self, earlier)]
        same_columns = covariates(self.healthy) == covariates(earlier.healthy)
        if same_columns and self.healthy.equals(earlier.healthy) and logs[0].equals(logs[1]):
            return self
        return self.refitted("its healthy readings or the log of events changed")

    def refitted(self, reason: str) -> Self:
        """With a monitor that is fitted afresh, and a remark that says why."""
        monitor, notes = _fitted(self.healthy, self.events)
        remark = f"Fitted the monitor again, because {reason}."
        return replace(self, monitor=monitor, past=None, remarks=(*self.remarks, remark, *notes))


def _training(record: pd.DataFrame, until: pd.Timestamp, events: pd.DataFrame) -> pd.DataFrame:
    rows = record[log.in_training(record.index, until, events)]
    return rows.dropna(axis="columns", how="all")


def _fitted(given: pd.DataFrame, events: pd.DataFrame) -> tuple[Monitor, list[str]]:
    """A monitor fitted on the sound values of the healthy readings, and notes on the rest."""
    healthy = without_faults(given) if modes(given) else given
    counts = healthy[modes(given)].count()
    if not counts.any():
        raise ValueError("every healthy frequency is missing, ignored or stuck at one value")
    empty = counts.index[counts < min(FEWEST_VALUES, counts.max())]
    notes = [f"Left out {mode}: it is mostly missing or stuck while healthy." for mode in empty]
    if count := given.count().sum() - healthy.count().sum():
        notes.append(f"Left {counted(count, 'stuck or swapped value')} out of the fit.")
    return Monitor().fit(healthy.drop(columns=empty), events=events), notes


def _without(record: pd.DataFrame, misdated: dict[str, pd.Index]) -> pd.DataFrame:
    for times in misdated.values():
        record = record[~record.index.isin(times)]
    return record


def _annotated(record: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    record = record.copy(deep=False)
    record.attrs = record.attrs | {"notes": [*record.attrs.get("notes", []), *notes]}
    return record
