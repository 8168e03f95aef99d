"""Speed and memory against established libraries, with a check that the answers are as good."""

from shmlib.benchmark.comparisons import SETTINGS, Benchmark
from shmlib.benchmark.timing import hardware

__all__ = ["SETTINGS", "Benchmark", "hardware"]
