"""Readings that look like a fault of the mode tracker or a sensor, and not like damage."""

from decimal import Decimal
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shmlib.records import modes

SHORTEST_STUCK_RUN = 6  # equal values in a row, or that multiple of the usual longest run
FEWEST_LEVELS = 10  # a column rounded to fewer distinct values stays at one for weeks
COARSE_STEP = 0.002  # share of a frequency; a finer step could not hide the weather's effect
SAME_POLE = 1e-4  # two modes this close, as a share of their frequency, are one found twice
MOST_CROSSINGS = 0.05  # two modes that change order in more healthy readings truly cross


class Faults:
    """The suspect values of a record's modes and temperature.

    Args:
        record: The readings to check, in time order.
        healthy: Readings that show where each mode belongs, and how finely it is written.

    Attributes:
        stuck: True throughout a run of equal values that rounding cannot explain.
        known_stuck: True from the moment that such a run is long enough to tell.
        unvarying: The modes that have only ever had one round value. Such a mode is still judged,
            as it may be coarsely written, but its sensor may as well be dead.
    """

    def __init__(self, record: pd.DataFrame, healthy: pd.DataFrame) -> None:
        names = [*modes(record), *record.columns.intersection(["temperature"])]
        healthy = healthy.reindex(columns=names)
        coarse = [name for name in names if _is_coarse(healthy, name)]
        runs = {
            name: _long_runs(record[name], _shortest_stuck_run(healthy[name]))
            for name in names
            if name not in coarse
        }
        if coarse:  # such a column is stuck only if the whole logger is
            frozen = _frozen_rows(record, healthy, all_coarse=set(modes(record)) <= set(coarse))
            runs |= {name: frozen & record[name].notna().to_numpy() for name in coarse}
        self.stuck = pd.DataFrame({name: runs[name][0] for name in names}, record.index)
        self.known_stuck = pd.DataFrame({name: runs[name][1] for name in names}, record.index)
        self.unvarying = [name for name in coarse if record[name].min() == record[name].max()]
        self._record, self._healthy = record, healthy

    def swapped(self, span: slice = slice(None)) -> pd.DataFrame:
        """True where a mode has its neighbour's value, in a span of time."""
        rows = self._record[modes(self._record)].loc[span]
        values = dict(zip(rows, rows.to_numpy(dtype=float).T, strict=True))
        swapped = {name: np.zeros(len(rows), bool) for name in self.stuck}
        for low, high, border, floor in self._neighbours:
            lower, higher = values[low], values[high]
            # A mode that has only fallen may be damaged, so the other must have taken its place.
            exchanged = (lower > border) & (higher < border)
            # Or the tracker found one mode twice, or filed it under its neighbour's name.
            twice = np.abs(lower - higher) <= SAME_POLE * higher
            swapped[low] |= exchanged | (twice | np.isnan(higher)) & (lower > floor)
            swapped[high] |= exchanged | twice & (higher < floor)
        return pd.DataFrame(swapped, rows.index)

    @cached_property
    def _neighbours(self) -> list[tuple[str, str, float, float]]:
        """Each pair of adjacent modes, the frequency between them, and the upper one's lowest.

        A frequency is NaN where the two modes come too close for it to tell them apart.
        """
        healthy = self._healthy[modes(self._record)].dropna(axis="columns", how="all")
        values = dict(zip(healthy, healthy.to_numpy(dtype=float).T, strict=True))
        bands = {mode: np.nanquantile(v, [0.01, 0.5, 0.99]) for mode, v in values.items()}
        pairs = []
        for low, high in pairwise(sorted(bands, key=lambda mode: bands[mode][1])):
            (_, lower, ceiling), (floor, higher, _) = bands[low], bands[high]
            cross = (values[low] > values[high]).mean() >= MOST_CROSSINGS
            border = np.nan if cross else (lower + higher) / 2
            pairs.append((low, high, border, floor if ceiling < floor else np.nan))
        return pairs

    def describe(self, span: slice = slice(None)) -> pd.Series:
        """A phrase for each reading, such as ``f1 stuck, f2 swapped, f3 swapped``; "" if none."""
        stuck, swapped = self.stuck.loc[span], self.swapped(span)
        faulty = (stuck.to_numpy() | swapped.to_numpy()).any(axis=1)
        phrases = np.full(len(faulty), "", dtype=object)
        if not faulty.any():
            return pd.Series(phrases, stuck.index, dtype=object)
        labels = _labels(stuck[faulty], swapped[faulty])
        kinds = labels.groupby(list(labels), sort=False)
        wordings = [
            ", ".join(f"{name} {label}" for name, label in row.items() if label)
            for _, row in kinds.head(1).iterrows()
        ]
        phrases[faulty] = np.array(wordings, dtype=object)[kinds.ngroup()]
        return pd.Series(phrases, stuck.index, dtype=object)


def tracking_faults(record: pd.DataFrame, healthy: pd.DataFrame) -> pd.DataFrame:
    """Label each value of the modes and the temperature ``stuck``, ``swapped`` or with "".

    Args:
        record: The readings to check, in time order.
        healthy: Readings that show where each mode belongs.
    """
    faults = Faults(record, healthy)
    return _labels(faults.stuck, faults.swapped())


def without_faults(healthy: pd.DataFrame) -> pd.DataFrame:
    """Blank every stuck or swapped value of a healthy record, so that none is learned."""
    faults = Faults(healthy, healthy)
    suspect = faults.stuck | faults.swapped()
    return healthy.mask(suspect.reindex(columns=healthy.columns, fill_value=False))


def _labels(stuck: pd.DataFrame, swapped: pd.DataFrame) -> pd.DataFrame:
    words = np.array(["", "stuck", "swapped"], dtype=object)[np.where(swapped, 2, stuck)]
    return pd.DataFrame(words, stuck.index, stuck.columns, dtype=object)


def _is_coarse(healthy: pd.DataFrame, name: str) -> bool:
    """Whether a column is rounded so much that a sound sensor may repeat one value for weeks."""
    levels = healthy[name].dropna().unique()
    if not 0 < len(levels) < FEWEST_LEVELS:
        return False
    if name == "temperature":
        return len(levels) > 1 and healthy[name].count() >= 10 * FEWEST_LEVELS
    steps = pd.Series({mode: _smallest_step(healthy[mode]) for mode in modes(healthy)})
    step = steps[name]
    if len(levels) == 1:  # its own decimals must tell, or the other modes' steps
        step = np.fmax(10.0 ** int(Decimal(f"{levels[0]:g}").as_tuple().exponent), steps.min())
    return bool(step >= COARSE_STEP * levels.min())


def _smallest_step(values: pd.Series) -> float:
    return values.drop_duplicates().sort_values().diff().min()


def _run_lengths(values: pd.Series) -> NDArray[np.int64]:
    """The length of each run of equal values. A missing value does not end a run."""
    known = _known(values)
    return np.diff(np.flatnonzero(np.diff(known, prepend=np.nan)), append=len(known))


def _known(values: pd.Series) -> NDArray[np.float64]:
    array = values.to_numpy(dtype=float)
    return array[~missing] if (missing := np.isnan(array)).any() else array


def _shortest_stuck_run(healthy: pd.Series) -> float:
    lengths = _run_lengths(healthy)
    # Rounded values repeat by chance, and in spells. Most runs are such, so they set the scale.
    usual = np.quantile(lengths, 0.95, method="lower") if len(lengths) > 1 else 1
    return SHORTEST_STUCK_RUN * float(usual)


def _long_runs(values: pd.Series, shortest: float) -> NDArray[np.bool_]:
    """Shape (2, rows): inside a run of ``shortest`` or more, and at least that far into it."""
    flags = np.zeros((2, len(values)), bool)
    array, lag = _known(values), int(shortest) - 1
    # Most columns have no such run, and in years of readings this shows it ten times as fast.
    starts = np.flatnonzero(array[lag:] == array[: max(len(array) - lag, 0)])
    if ((array[starts] == array[starts + 1]) & (array[starts] == array[starts + lag // 2])).any():
        lengths = _run_lengths(values)
        known = values.notna().to_numpy()
        place = np.arange(known.sum()) - np.repeat(lengths.cumsum() - lengths, lengths) + 1
        flags[:, known] = np.repeat(lengths, lengths) >= shortest, place >= shortest
    return flags


def _frozen_rows(
    record: pd.DataFrame, healthy: pd.DataFrame, *, all_coarse: bool
) -> NDArray[np.bool_]:
    """As :func:`_long_runs`, for readings in which no mode changes."""
    now, before = (
        rows[modes(record)].ffill().diff().abs().gt(0).any(axis=1).cumsum().astype(float)
        for rows in (record, healthy)
    )
    shortest = _shortest_stuck_run(before)
    if all_coarse:
        shortest = SHORTEST_STUCK_RUN * float(_run_lengths(before).max())
    return _long_runs(now.where(record[modes(record)].notna().any(axis=1)), shortest)
