"""The detector recommended for practice."""

from shmlib.detectors.monitor.monitor import Monitor
from shmlib.detectors.monitor.settings import INGREDIENTS, Settings

__all__ = ["INGREDIENTS", "Monitor", "Settings"]
