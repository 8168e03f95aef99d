"""Finding the reference modes among healthy poles.

Clustering proposes modes, first in a stretch too short for the weather to smear them. The filter
follows these through all the times, and they are described anew from the poles that they took.
Modes that are identified less often then stand out among the poles left over.
"""

import numpy as np
from scipy.stats import poisson
from sklearn.cluster import DBSCAN, KMeans

from shmlib.records.record import MOST_MODES
from shmlib.tracking.follow import Progress, follow
from shmlib.tracking.poles import Poles, mac, unit_shapes
from shmlib.tracking.reference import Reference, clutter_of

FIRST_TIMES = 48
SEARCHES = 3  # among the poles left over
RADII = (0.002, 0.005, 0.012, 0.03)  # of a cluster's core, in log frequency
CLUSTER_P_VALUE = 1e-5
LEAST_PRESENCE = 0.1
FEWEST_POLES = 8
LEAST_EVIDENCE = 10.0  # the log likelihood ratio of a mode against spurious poles
SAME_SHAPE, SAME_FREQUENCY = 0.9, 0.02


def discover(poles: Poles, steps: np.ndarray) -> Reference:
    """The modes of a healthy structure, in order of frequency. ``steps`` is as for ``follow``."""
    everything = np.ones(len(poles.row), bool)
    first = poles.at(np.unique(poles.row)[:FIRST_TIMES])
    members = _clusters(first, everything[: len(first.row)])
    left = everything
    if members:
        seeds = Reference.learn(first, members, clutter_of(first, everything[: len(first.row)]))
        members, left = _refine(poles, steps, seeds)
    searches, settling = SEARCHES, 2
    while settling:
        found = _clusters(poles, left) if searches else []
        searches, settling = (searches - 1, 2) if found else (0, settling - 1)
        members = sorted(members + found, key=lambda m: np.median(poles.frequency[m]))
        _check_count(members)
        members, left = _refine(poles, steps, Reference.learn(poles, members, clutter_of(poles, left)))
    _check_count(members)
    members.sort(key=lambda m: np.median(poles.frequency[m]))
    return Reference.learn(poles, members, clutter_of(poles, left))


def _check_count(members: list[np.ndarray]) -> None:
    if not members:
        raise ValueError(
            f"No mode was found: no frequency recurs at {LEAST_PRESENCE:.0%} of the healthy times "
            "and stands out from the other poles."
        )
    if len(members) > MOST_MODES:
        raise ValueError(
            f"The poles form {len(members)} modes, and the limit is {MOST_MODES}. Give one pole "
            "for each mode and time, not those of every model order, or a narrower band."
        )


def _clusters(poles: Poles, among: np.ndarray) -> list[np.ndarray]:
    """The positions of each proposed mode's poles, narrow clusters first."""
    level, times = poles.log_frequency, len(poles.times)
    clutter = np.interp(level, *clutter_of(poles, among)) * times
    fewest = max(FEWEST_POLES, LEAST_PRESENCE * times)
    free, found = among.copy(), []
    for radius in RADII:
        pool = np.flatnonzero(free)
        if len(pool) < fewest:
            break
        # Weights make a core of whatever is too dense for the spurious poles around it.
        chance = 2 * radius * clutter[pool]
        needed = np.maximum(poisson.isf(CLUSTER_P_VALUE, chance) + 1, chance + fewest / 2)
        labels = DBSCAN(radius, min_samples=1).fit_predict(level[pool, None], sample_weight=1 / needed)
        for label in range(labels.max() + 1):
            cluster = pool[labels == label]
            low, high = level[cluster].min(), level[cluster].max()
            excess = len(cluster) - (high - low) * clutter[cluster].mean()
            if excess >= fewest:
                found += _split(poles, cluster, max(1, round(excess / times)))
                free &= (level < low - MARGIN) | (level > high + MARGIN)
    return [cluster for cluster in found if len(cluster) >= FEWEST_POLES]
MARGIN=0.02


def _split(poles: Poles, cluster: np.ndarray, modes: int) -> list[np.ndarray]:
    """Part a cluster that holds several poles at each time, by frequency and shape."""
    if modes == 1:
        return [cluster]
    level, row = poles.log_frequency[cluster], poles.row[cluster]
    # Close modes move together, so measure each pole from the others of its time.
    level = level - np.bincount(row, level)[row] / np.bincount(row)[row]
    unit = unit_shapes(poles.shapes[cluster])
    # Two such products are 2 (1 - MAC) apart, squared.
    products = np.einsum("pi,pj->pij", unit, unit.conj()).reshape(len(cluster), -1)
    features = np.column_stack([level / (2 * level.std() or 1), products.real, products.imag])
    labels = KMeans(modes, n_init=3, random_state=0).fit_predict(features)
    return [cluster[labels == label] for label in range(modes)]


def _refine(
    poles: Poles, steps: np.ndarray, reference: Reference
) -> tuple[list[np.ndarray], np.ndarray]:
    """Follow the modes. Return the poles of those that prove real, and a mask of all others."""
    owner, odds, _ = follow(poles, steps, reference, Progress.start(reference))
    times, kept = len(poles.times), []
    twins = mac(reference.shapes, reference.shapes) > SAME_SHAPE
    twins &= np.abs(reference.centre[:, None] - reference.centre) < SAME_FREQUENCY
    for mode in np.argsort(-reference.presence, kind="stable"):
        taken = owner == mode
        evidence = np.logaddexp(0, odds[taken]).sum() + times * np.log1p(-reference.presence[mode])
        often = taken.sum() >= max(FEWEST_POLES, LEAST_PRESENCE * times)
        if often and evidence > LEAST_EVIDENCE and not twins[mode, kept].any():
            kept.append(mode)
    return [np.flatnonzero(owner == mode) for mode in kept], ~np.isin(owner, kept)
