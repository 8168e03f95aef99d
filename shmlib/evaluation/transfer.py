"""Trials of transfer methods.

In the names here, a ``route`` is one method: a :class:`shmlib.transfer.TransferDetector`.
"""

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import clone

from shmlib.detectors.base import Detector
from shmlib.evaluation.trial import evaluate
from shmlib.records import modes
from shmlib.structures.damage import apply_drop
from shmlib.transfer import (
    CovarianceAlignment,
    JointDistributionAdaptation,
    NoAdaptation,
    RatioAlignment,
    Standardisation,
    TransferDetector,
)

Routes = Mapping[str, TransferDetector]
OWN_ROWS = "own rows only"
REHEARSED_DROPS = (2, 5)  # percent
JDA_WIDTHS = (1, 5, 25)
JDA_MUS = (1e-4, 0.1, 100)
CURVE_STARTS = 4


def rival_routes(
    jda: JointDistributionAdaptation, detector: Detector | None = None
) -> dict[str, TransferDetector]:
    """JDA, and every simpler thing that one could do instead, all with the same detector."""
    adaptations = {
        "no adaptation": NoAdaptation(),
        "standardising": Standardisation(),
        "covariance alignment": CovarianceAlignment(),
        "ratios": RatioAlignment(),
        "JDA": jda,
    }
    routes = {name: TransferDetector(each, detector) for name, each in adaptations.items()}
    return routes | {OWN_ROWS: TransferDetector(NoAdaptation(), detector, train_on="target")}


def with_pooled(methods: Routes) -> dict[str, TransferDetector]:
    """The methods, and after each one that standardises, its twin with ``pooled=True``."""
    both = {}
    for name, method in methods.items():
        both[name] = method
        if isinstance(method.adaptation, Standardisation):
            both[f"{name}, pooled"] = clone(method).set_params(adaptation__pooled=True)
    return both


def jda_routes(detector: Detector | None = None) -> dict[str, TransferDetector]:
    """JDA under every kernel, width and μ. The linear kernel depends on neither setting."""
    maps = {"linear": JointDistributionAdaptation(kernel="linear")}
    for kernel, width, mu in product(("gaussian", "linear+exponential"), JDA_WIDTHS, JDA_MUS):
        name = f"{kernel}, σ = {width:g}, μ = {mu:g}"
        maps[name] = JointDistributionAdaptation(kernel=kernel, width=width, mu=mu)
    return {name: TransferDetector(each, detector) for name, each in maps.items()}


def candidate_routes(
    jda: JointDistributionAdaptation, detectors: Mapping[str, Detector]
) -> dict[str, TransferDetector]:
    """Three maps, trained on the source or on both domains, and no map; each with each detector."""
    maps = {"standardising": Standardisation(), "ratios": RatioAlignment(), "JDA": jda}
    routes = {}
    for label, detector in detectors.items():
        for name, rows in product(maps, ("source", "both")):
            routes[f"{name}, {rows}, {label}"] = TransferDetector(
                maps[name], detector, train_on=rows
            )
        routes[f"{OWN_ROWS}, {label}"] = rival_routes(jda, detector)[OWN_ROWS]
    return routes


def fit_routes(
    routes: Routes, source: pd.DataFrame, target: pd.DataFrame
) -> dict[str, TransferDetector]:
    """Fitted copies of the methods. They do not warn: a trial means to try bad transfers too."""
    return {
        name: clone(route).set_params(warn=False).fit(source, target)
        for name, route in routes.items()
    }


def score_routes(fitted: Routes, healthy: pd.DataFrame, damaged: pd.DataFrame) -> pd.DataFrame:
    """Each method's ``false alarms``, ``missed`` damage, their mean ``error``, and ``accuracy``.

    These are the figures of :func:`shmlib.evaluation.evaluate` for single readings.
    With no ``damaged`` rows, ``missed`` and ``error`` are NaN.
    """
    scores = {}
    for name, method in fitted.items():
        result = evaluate(method, healthy, damaged, intervals=False)
        flagged, missed = result["false_alarms"].value, result["missed"].value
        scores[name] = [flagged, missed, (flagged + missed) / 2, result["accuracy"]]
    columns = ["false alarms", "missed", "error", "accuracy"]
    return pd.DataFrame(scores.values(), pd.Index(scores, name="route"), columns)


def rehearse(
    routes: Routes, source: pd.DataFrame, target: pd.DataFrame, *, blocks: int = 60
) -> pd.DataFrame:
    """Validate methods on healthy rows and injected damage, so that one can be chosen blind.

    The target is cut into ``blocks`` in time, and every third is held out. Those rows count the
    false alarms. Lowered by 2% and by 5%, in each mode alone and in all modes, they count the
    misses. A block should be shorter than a spell of frost, or the fitted rows may get none.
    This cannot test a season that the target has not met.

    Returns:
        The table of :func:`score_routes` without ``accuracy``. Choose the least ``error``.
    """
    if len(target) < (least := 4 * len(modes(target))):
        raise ValueError(f"choosing a method needs {least} healthy target rows, not {len(target)}")
    if blocks < 3:
        raise ValueError(f"every third block is held out, so give at least 3 blocks, not {blocks}")
    held = np.arange(len(target)) * min(blocks, len(target)) // len(target) % 3 == 1
    cases = product(REHEARSED_DROPS, [None, *modes(target)])
    lowered = pd.concat([apply_drop(target[held], drop, only=only) for drop, only in cases])
    fitted = fit_routes(routes, source, target[~held])
    return score_routes(fitted, target[held], lowered).drop(columns="accuracy")


def random_half(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Half of the rows, drawn at random and left in their order."""
    return rows.iloc[np.sort(np.random.default_rng(seed).permutation(len(rows))[: len(rows) // 2])]


def paper_protocol(
    routes: Routes,
    source: pd.DataFrame,
    healthy: pd.DataFrame,
    damaged: pd.DataFrame,
    *,
    seeds: Iterable[int],
) -> pd.DataFrame:
    """The transfer paper's trial: fit on random halves of the healthy rows, then score all rows.

    It flatters every method, since fitted rows and their neighbours in time are scored.

    Returns:
        The table of :func:`score_routes`, indexed by ``seed`` and ``route``.
    """
    scores = {}
    for seed in seeds:
        fitted = fit_routes(routes, random_half(source, seed), random_half(healthy, seed))
        scores[seed] = score_routes(fitted, healthy, damaged)
    if not scores:
        raise ValueError("the protocol needs at least one seed; ask for one repeat or more")
    return pd.concat(scores, names=["seed"])


def learning_curve(
    routes: Routes,
    source: pd.DataFrame,
    healthy: pd.DataFrame,
    damaged: pd.DataFrame,
    *,
    days: Iterable[int],
) -> pd.DataFrame:
    """Errors against the length of the target's own record.

    Each method gets so many successive days with readings, from four evenly spaced dates.
    It is scored on all the other healthy rows, whatever their season, and on the damaged rows.

    Returns:
        The table of :func:`score_routes`, indexed by ``days``, ``start`` and ``route``.
    """
    day, dates = pd.factorize(pd.DatetimeIndex(healthy.index).normalize(), sort=True)
    scores = {}
    for length in days:
        if not 0 < length < len(dates):
            raise ValueError(f"the record has {len(dates)} healthy days; ask for fewer than that")
        for first in np.linspace(0, len(dates) - length, CURVE_STARTS).astype(int):
            own = (day >= first) & (day < first + length)
            fitted = fit_routes(routes, source, healthy[own])
            scores[length, dates[first]] = score_routes(fitted, healthy[~own], damaged)
    return pd.concat(scores, names=["days", "start"])
