"""Mode tracking: sorting the poles that identification software finds into a record."""

from shmlib.tracking.poles import mac
from shmlib.tracking.shuffle import as_poles, score
from shmlib.tracking.tracker import ModeTracker, track_modes

__all__ = ["ModeTracker", "as_poles", "mac", "score", "track_modes"]
