"""The study's data: measured where the cache holds it, else a seeded stand-in, labelled so."""

from shmlib.datasets.catalogue import NAMES, cases, load
from shmlib.datasets.dataset import Case, Dataset, Split
from shmlib.datasets.z24_bridge import (
    Z24_DAMAGED_FROM,
    Z24_HEALTHY_UNTIL,
    Z24_SPLITS,
    z24,
    z24_diary,
    z24_domains,
    z24_split,
)

__all__ = [
    "NAMES",
    "Z24_DAMAGED_FROM",
    "Z24_HEALTHY_UNTIL",
    "Z24_SPLITS",
    "Case",
    "Dataset",
    "Split",
    "cases",
    "load",
    "z24",
    "z24_diary",
    "z24_domains",
    "z24_split",
]
