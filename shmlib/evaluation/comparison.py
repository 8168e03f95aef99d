"""Any detectors on any records, in one table."""

import os
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import pandas as pd
from tqdm import tqdm

from shmlib import datasets
from shmlib.evaluation.injection import onsets, smallest_drops
from shmlib.evaluation.rates import Rate
from shmlib.evaluation.trial import evaluate
from shmlib.records import modes

LEADING = ["case", "detector", "false_episodes", "days", "coverage"]
#: The suffix of the columns for each pattern of damage, and the mode that it lowers.
PATTERNS = {"": None, "_f1": "f1", "_f2": "f2"}
LIMITS = {"smallest_drop": "own_limit", "equal_silence_drop": "equal_silence"}
DROP_COLUMNS = [name + suffix for name in LIMITS for suffix in PATTERNS]
LOOKS_AHEAD = "its scores depend on later readings, so its figures may flatter it"
#: Starting a process takes seconds, which only this many pairs of case and detector repay.
MANY_TRIALS = 40
MOST_WORKERS = 4

Cases = datasets.Case | str | Iterable[datasets.Case | str] | Mapping[str, datasets.Case]


def compare(
    detectors: Mapping[str, Any], cases: Cases | None = None, *, drops: bool = True
) -> pd.DataFrame:
    """Fit a fresh copy of each detector on each case's training readings, and try it on the rest.

    A comparison of 40 rows or more, with the drops, runs in up to four processes.

    Args:
        detectors: By name. Each has ``fit(healthy)`` and ``assess(record)``, or is an outlier
            estimator of scikit-learn or PyOD.
        cases: Your own :class:`~shmlib.datasets.Case`, names of the study's, or a list or
            dictionary of these. By default, all of :func:`shmlib.datasets.cases`.
        drops: False leaves out the smallest drops, which take most of the time.

    Returns:
        One row for each ``case`` and ``detector``, with these columns.

        - The figures of :func:`score`. A rate is a share, and its 95% interval is in two more
          columns, such as ``missed_low`` and ``missed_high``.
        - ``smallest_drop``, ``smallest_drop_f1`` and ``smallest_drop_f2``: the
          :func:`smallest_detectable_drop` in percent, of all modes and of one alone.
        - ``equal_silence_drop``, ...: the same with the alarm's limit just above the highest
          held-out healthy ``alarm_index``.
        - ``origin``: whether the readings were measured, simulated or supplied.
        - ``note``: the reason, if the detector refused the case with a ValueError, as factor
          analysis refuses a single mode. Its figures are then NaN. Or a warning that an outlier
          estimator uses later readings.
    """
    from sklearn.utils.parallel import Parallel, delayed  # slow to import

    if not isinstance(detectors, Mapping) or not detectors:
        raise ValueError('give the detectors by name, as in compare({"mine": detector})')
    ready = {name: _as_detector(name, detector) for name, detector in detectors.items()}
    named = _named(cases)
    pairs = list(product(named, ready))
    workers = min(os.cpu_count() or 1, MOST_WORKERS) if drops and len(pairs) >= MANY_TRIALS else 1
    trials = Parallel(workers, return_as="generator")(
        delayed(_trial)(ready[name], named[case], drops) for case, name in pairs
    )
    results = list(tqdm(trials, total=len(pairs), delay=5, leave=False, disable=None))
    if all(isinstance(result, ValueError) for result in results):
        raise results[0]
    rows = [
        {
            "case": case,
            "detector": name,
            "origin": named[case].record.attrs.get("origin", "supplied"),
        }
        | ({"note": str(result)} if isinstance(result, ValueError) else result)
        for (case, name), result in zip(pairs, results, strict=True)
    ]
    table, last = pd.DataFrame(rows), ["origin", "note"]
    first = LEADING + (DROP_COLUMNS if drops else [])
    return table.reindex(columns=[*first, *table.columns.difference(first + last, False), *last])


def _named(cases: Cases | None) -> dict[str, datasets.Case]:
    if cases is None:
        return datasets.cases()
    if isinstance(cases, Mapping):
        named = dict(cases)
    else:
        listed = [cases] if isinstance(cases, datasets.Case | str | pd.DataFrame) else list(cases)
        known = datasets.cases(variants=True) if any(isinstance(c, str) for c in listed) else {}
        if unknown := [case for case in listed if isinstance(case, str) and case not in known]:
            raise ValueError(f"no case is called {unknown[0]!r}; choose among {list(known)}")
        listed = [known[case] if isinstance(case, str) else case for case in listed]
        named = {getattr(case, "name", ""): case for case in listed}
        if len(named) < len(listed):
            raise ValueError("two cases have the same name; give each its own")
    if not named or not all(isinstance(case, datasets.Case) for case in named.values()):
        raise ValueError("give a record with its dates: datasets.Case(name, record, fitted_before)")
    for name, case in named.items():
        if not case.record.index.is_monotonic_increasing:
            raise ValueError(f"the readings of {name} are not in time order: use sort_index()")
        if case.split.train.empty or case.split.healthy.empty:
            raise ValueError(
                f"{name} needs healthy readings both before and after {case.fitted_before}; "
                "choose a date inside the healthy part of the record"
            )
    return named


def _as_detector(name: str, detector: Any) -> Any:
    from shmlib.detectors import OutlierDetector  # slow to import

    if isinstance(detector, type):
        raise ValueError(f"{name} is a class; give an instance, {detector.__name__}()")
    if hasattr(detector, "fit"):
        if hasattr(detector, "assess"):
            return detector
        if any(hasattr(detector, m) for m in ("decision_function", "score_samples", "novelty")):
            return OutlierDetector(detector)
    raise ValueError(
        f"{name} is no detector: it needs fit(healthy) and assess(record), or to be an outlier "
        "estimator of scikit-learn or PyOD"
    )


def _trial(detector: Any, case: datasets.Case, drops: bool) -> dict[str, Any] | ValueError:
    """One detector's figures on one case, or its refusal to be fitted."""
    from sklearn.base import clone  # slow to import

    fresh, split = clone(detector, safe=False), case.split
    try:
        fresh.fit(split.train)
    except ValueError as refusal:
        return refusal
    note = LOOKS_AHEAD if getattr(fresh, "looks_ahead_", False) else ""
    return {**_figures(fresh, split, drops), "note": note}


def _figures(fitted: Any, split: datasets.Split, drops: bool) -> dict[str, float]:
    figures: dict[str, float] = {}
    result = evaluate(fitted, split.healthy, split.damaged, unscored=split.unscored)
    for name, value in result.items():
        if isinstance(value, Rate):
            figures |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
        else:
            figures[name] = value
    if drops and modes(split.healthy) and len(onsets(split.healthy)):
        patterns = {end: only for end, only in PATTERNS.items() if only in (None, *split.healthy)}
        found = smallest_drops(fitted, split.healthy, list(patterns.values()))
        for name, limit in LIMITS.items():
            figures |= dict(zip([name + end for end in patterns], found[limit], strict=True))
    return figures
