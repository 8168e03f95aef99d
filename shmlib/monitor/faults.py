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


def without_faults(healthy: pd.DataFrame) -> pd.DataFrame:
    """Blank every stuck or swapped value of a healthy record, so that none is learned."""
    suspect = tracking_faults(healthy, healthy) != ""
    return healthy.mask(suspect.reindex(columns=healthy.columns, fill_value=False))


def without_stuck_temperature(record: pd.DataFrame, healthy: pd.DataFrame) -> pd.DataFrame:
    """Blank the temperature from the moment that it is known to be stuck.

    A dead thermometer would raise an alarm as the season warms, or hide one as it cools. No later
    reading is consulted, so the result does not depend on where one file ends.
    """
    if "temperature" not in record:
        return record
    runs = _runs(record["temperature"])
    trusted = runs.groupby(runs).cumcount() + 1 < _shortest_stuck_run(healthy["temperature"])
    return record.assign(temperature=record["temperature"].dropna()[trusted])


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
    runs = _runs(values)
    return runs.index[runs.map(runs.value_counts()) >= _shortest_stuck_run(values)]


def _runs(values: pd.Series) -> pd.Series:
    return (values.dropna().diff() != 0).cumsum()


def _shortest_stuck_run(values: pd.Series) -> float:
    if 1 < values.nunique() < FEWEST_LEVELS <= values.count() / 10:
        return np.inf
    lengths = _runs(values).value_counts()
    # Coarse values repeat by chance, and in spells. Most runs are such, so they set the scale.
    usual = np.quantile(lengths, 0.95, method="lower") if len(lengths) > 1 else 1
    return SHORTEST_STUCK_RUN * float(usual)
