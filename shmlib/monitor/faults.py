"""Readings that look like a fault of the mode tracker or a sensor, and not like damage."""

from itertools import pairwise

import numpy as np
import pandas as pd

from shmlib.records import modes

SHORTEST_STUCK_RUN = 6
FEWEST_LEVELS = 10  # a column rounded to fewer distinct values stays at one for weeks


def tracking_faults(record: pd.DataFrame, healthy: pd.DataFrame) -> pd.DataFrame:
    """Label each value of the modes and the temperature ``stuck``, ``swapped`` or with "".

    Args:
        record: The readings to check, in time order.
        healthy: Readings that show where each mode belongs.
    """
    names = [*modes(record), *record.columns.intersection(["temperature"])]
    labels = pd.DataFrame("", index=record.index, columns=names, dtype=object)
    for name in names:
        labels.loc[_stuck(record[name]), name] = "stuck"
    usual = healthy[modes(record)].median().dropna().sort_values()
    for low, high in pairwise(usual.index):
        # Close modes may truly cross as the weather changes.
        if (healthy[low] > healthy[high]).mean() < 0.05:
            border = (usual[low] + usual[high]) / 2
            rose, fell = record[low] > border, record[high] < border
            # A mode that has only fallen may be damaged, so the other must have taken its place.
            swapped = rose & fell & (record[low] > record[high])
            labels.loc[swapped, [low, high]] = "swapped"
        floor = healthy[high].quantile(0.01)
        if healthy[low].quantile(0.99) < floor:
            # The tracker found one mode twice, or filed it under its neighbour's name.
            twice = np.isclose(record[low], record[high], rtol=1e-4)
            labels.loc[(twice | record[high].isna()) & (record[low] > floor), low] = "swapped"
            labels.loc[twice & (record[high] < floor), high] = "swapped"
    return labels


def describe(labels: pd.DataFrame) -> pd.Series:
    """One phrase for each reading, such as ``f1 stuck, f2 swapped, f3 swapped``; "" if none."""
    faulty = labels[(labels != "").any(axis=1)]
    phrases = [
        ", ".join(f"{name} {label}" for name, label in zip(labels, row, strict=True) if label)
        for row in faulty.to_numpy()
    ]
    return pd.Series(phrases, faulty.index, dtype=object).reindex(labels.index, fill_value="")


def _stuck(values: pd.Series) -> pd.Index:
    """Times in a run of equal values that is too long for the column's resolution to explain."""
    known = values.dropna()
    if 1 < known.nunique() < FEWEST_LEVELS <= len(known) / 10:
        return known.index[:0]
    runs = (known.diff() != 0).cumsum()
    lengths = runs.value_counts()
    # Coarse values repeat by chance, and in spells. Most runs are such, so they set the scale.
    usual = np.quantile(lengths, 0.95, method="lower") if len(lengths) > 1 else 1
    return known.index[runs.map(lengths) >= SHORTEST_STUCK_RUN * usual]
