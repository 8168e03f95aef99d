"""Untracked poles, kept so that the modes can be followed from one file to the next."""

from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import pandas as pd

from shmlib.monitor import events as log

if TYPE_CHECKING:
    from shmlib.tracking import ModeTracker


@dataclass(frozen=True)
class Tracked:
    """All the poles so far, and a tracker that learned its modes from the healthy ones."""

    tracker: "ModeTracker"
    poles: pd.DataFrame

    @classmethod
    def fit(cls, poles: pd.DataFrame, until: pd.Timestamp, events: pd.DataFrame) -> Self:
        """Learn the modes from the poles before ``until``, less those that the log leaves out."""
        from shmlib.tracking import ModeTracker  # slow to import, and most records need none

        healthy = (poles.index < until) & ~log.left_out(poles.index, events)
        return cls(ModeTracker().fit(poles[healthy]), poles)

    def record(self, events: pd.DataFrame) -> pd.DataFrame:
        """The poles sorted into modes. Ignored ones are not followed, so they mislead nothing."""
        ignored = log.during(self.poles.index, events, "ignore")
        poles = self.poles.assign(frequency=self.poles["frequency"].mask(ignored))
        return deepcopy(self.tracker).track(poles)
