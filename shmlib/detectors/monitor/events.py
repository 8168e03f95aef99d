"""The owner's log, as Monitor reads it: spans of ``start <= time < end``."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shmlib.detectors.clock import stamps
from shmlib.detectors.monitor.windows import Integers, Mask
from shmlib.records.events import EVENTS

NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Events:
    """The spans of each kind of event, in time order. Each has the shape (events, 2)."""

    ignore: Integers
    healthy: Integers
    changed: Integers
    acknowledged: Integers

    @classmethod
    def of(cls, log: pd.DataFrame | None) -> Self:
        """From a frame with the columns ``event``, ``start`` and, optionally, ``end``."""
        if log is None or log.empty:
            return cls(**dict.fromkeys(EVENTS, np.empty((0, 2), dtype=np.int64)))
        if not {"event", "start"} <= set(log) or log["start"].isna().any():
            raise ValueError("each event needs an `event` and a `start`: see records.read_events")
        if unknown := set(log["event"]) - set(EVENTS):
            raise ValueError(f"an event is one of {', '.join(EVENTS)}, not {unknown.pop()!r}")
        start, end = (pd.DatetimeIndex(log.reindex(columns=[c])[c]) for c in ("start", "end"))
        # Without an end, a span of bad data goes on, and any other event is a moment.
        ends = np.where(log["event"] == "ignore", NEVER, stamps(start))
        ends[end.notna()] = stamps(end.dropna())
        spans = np.column_stack([stamps(start), ends])
        if (spans[:, 1] < spans[:, 0]).any():
            raise ValueError("an event ends before it starts")
        order = np.argsort(spans[:, 0], kind="stable")
        kinds = log["event"].to_numpy()[order]
        return cls(**{kind: spans[order][kinds == kind] for kind in EVENTS})

    def set_aside(self, time: Integers) -> Mask:
        """The readings that are ignored, or taken during works."""
        return _within(time, np.concatenate([self.ignore, self.changed]))

    def periods(self, time: Integers) -> Integers:
        """How many changes each reading follows. Readings with the same number share a level."""
        return np.searchsorted(self.changed[:, 0], time, "right")

    def inspections(self, time: Integers) -> Integers:
        """A count that rises at each reading for which the structure was declared healthy."""
        begun = np.searchsorted(self.healthy[:, 0], time, "right")
        ended = np.searchsorted(np.sort(self.healthy[:, 1]), time, "right")
        return np.cumsum(begun > ended) + ended


def _within(time: Integers, spans: Integers) -> Mask:
    starts, ends = np.sort(spans, axis=0).T
    return np.searchsorted(starts, time, "right") > np.searchsorted(ends, time, "right")
