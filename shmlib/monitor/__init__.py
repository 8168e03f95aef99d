"""The detector recommended for practice, and what an engineer needs around it."""

from shmlib.detectors.monitor.monitor import Monitor

__all__ = ["Monitor"]
