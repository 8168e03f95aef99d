"""The detector recommended for practice."""

from shmlib.detectors.monitor.monitor import Monitor

__all__ = ["Monitor"]
