"""Rows that reached the monitor and could not be used. In bulk, they leave it blind."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import pandas as pd

from shmlib.monitor import clock
from shmlib.records.wording import counted

_TO_CHANGE_TRAINING = " If the dates are right, fit again on all the files with --healthy-until."


class Loss(NamedTuple):
    """A run of unusable rows: a name that stays the same as it grows, its size and the cause."""

    key: str
    rows: int
    sentence: str


@dataclass(frozen=True)
class Losses:
    """What has been lost so far.

    Attributes:
        counts: The size of each bulk loss, so that a growing file reports it only once.
        standing: The losses that no new reading has followed yet, as sentences.
    """

    counts: dict[str, int] = field(default_factory=dict)
    standing: list[str] = field(default_factory=list)

    def after(self, losses: list[Loss], *, bulk: int, has_news: bool) -> Self:
        """Account for one more run.

        Args:
            losses: What the run could not use.
            bulk: The fewest rows that count.
            has_news: Whether the run also has new readings.
        """
        grown = [loss for loss in losses if loss.rows > self.counts.get(loss.key, 0)]
        serious = [loss.sentence for loss in grown if loss.rows >= bulk]
        standing = serious if has_news else serious or self.standing
        counts = self.counts | {loss.key: loss.rows for loss in grown if loss.rows >= bulk}
        return type(self)(counts, standing)


def wrong_clock(misdated: dict[str, pd.Index]) -> list[Loss]:
    """The losses for the result of :func:`shmlib.monitor.clock.misdated`."""
    return [
        Loss(
            f"dated {times[0]}",
            len(times),
            f"Set aside {counted(len(times), 'reading')} dated {why} ({times[0]:%Y-%m-%d} to "
            f"{times[-1]:%Y-%m-%d}). Check the logger's clock."
            + (_TO_CHANGE_TRAINING if why in (clock.BEFORE_MODEL, clock.CONTRADICTING) else ""),
        )
        for why, times in misdated.items()
    ]


def unreadable_times(record: pd.DataFrame, until: pd.Timestamp) -> list[Loss]:
    """The runs of rows that the reader set aside for their times, after the healthy period."""
    losses = []
    for run in record.attrs.get("set_aside", []):
        edges = {"after": run["start"], "before": run["end"]}
        times = {word: pd.Timestamp(time) for word, time in edges.items() if time}
        if times.get("before", pd.Timestamp.max) <= until:
            continue
        place = " and ".join(
            f"{word} {clock.written(time, record)}" for word, time in times.items()
        )
        cause = "had no readable time. Correct the dates and run the file again"
        if run["reason"] == "clock":
            cause = "had dates that cannot be right. Check the logger's clock"
        sentence = f"Did not judge {counted(run['rows'], 'row')} {place}, which {cause}."
        losses.append(Loss(f"after {run['start']}", run["rows"], sentence))
    return losses
