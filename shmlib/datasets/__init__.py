"""The study's data: measured where the cache holds it, else a seeded stand-in, labelled so."""

from shmlib.datasets.z24_bridge import (
    Z24_DAMAGED_FROM,
    Z24_HEALTHY_UNTIL,
    Z24_SPLITS,
    Split,
    z24,
    z24_diary,
    z24_domains,
    z24_split,
)

__all__ = [
    "Z24_DAMAGED_FROM",
    "Z24_HEALTHY_UNTIL",
    "Z24_SPLITS",
    "Split",
    "z24",
    "z24_diary",
    "z24_domains",
    "z24_split",
]
