"""From one reading to evidence of a drop: in each mode alone, and in all modes together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from shmlib.detectors.monitor.curve import Array, Curve
from shmlib.detectors.monitor.latent import infer_state

TAILS = 10  # degrees of freedom of the Student distribution that turns evidence into probability


class Evidence(NamedTuple):
    """What a set of readings says.

    Attributes:
        residuals: Log frequency less its expectation, shape (rows, modes).
        drops: Evidence of a drop, in standard deviations, shape (rows, modes + 1): one column for
            each mode and the last for all together. NaN where the mode is missing.
        unseen: Whether the state lies outside those fitted on, shape (rows,).
    """

    residuals: Array
    drops: Array
    unseen: NDArray[np.bool_]


def weigh(
    curve: Curve, values: Array, temperature: Array | None, humidity: Array, reach: float
) -> Evidence:
    """Compare readings with the curve.

    Args:
        curve: The healthy curve.
        values: Log frequencies, shape (rows, modes), with at least one mode in each row.
        temperature: The state of each reading, or None to infer it from the frequencies.
        humidity: Centred humidity, shape (rows,); zeros if the curve was fitted without it.
        reach: How many spreads softer than any seen an inferred state may be.
    """
    values = values - humidity[:, None] * curve.moisture
    state = infer_state(curve, values, reach) if temperature is None else temperature
    unseen = (state < curve.seen[0]) | (state > curve.seen[1])
    covariance = curve.covariance
    if temperature is None:
        # Nothing tells how much stiffer a first frost should make each mode, so expect no more
        # than has been seen. Movement along the curve is weather, and counts for little.
        state = np.minimum(state, curve.seen[1])
        along = curve.slope * curve.spread
        covariance = covariance + along[:, :, None] * along[:, None, :]
    residuals, node = values - curve.at(state), curve.node(state)
    present, filled = ~np.isnan(residuals), np.nan_to_num(residuals)

    # Readings with the same node and the same modes share their weights.
    keys = present @ 2 ** np.arange(values.shape[1]) * len(curve.states) + node
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    weights = _weights(covariance[node[first]], present[first])
    drops = -np.einsum("rsm,rm->rs", weights[group], filled)

    # A mode that fails to rise with the others has not dropped. Where some mode has risen, or the
    # correlations were never seen, evidence counts only as far as the frequencies really are low.
    deviation = np.sqrt(curve.variance)[node]
    plain = -filled / deviation
    doubtful = unseen | (plain.min(axis=1) < -3)
    plain = np.column_stack([plain, plain.sum(axis=1) / np.sqrt(present.sum(axis=1))])
    drops = np.where(doubtful[:, None], np.minimum(drops, plain), drops)
    drops[:, :-1][~present] = np.nan
    drops[present.sum(axis=1) < 2, -1] = np.nan
    return Evidence(residuals, drops, unseen)


def surprise(drops: Array) -> Array:
    """-log10 of the chance that a healthy reading with these modes shows so large a drop."""
    tests = (~np.isnan(drops)).sum(axis=1)
    chance = np.clip(stdtr(TAILS, -np.fmax.reduce(drops, axis=1)), 1e-300, 1 - 1e-16)
    return -np.log10(-np.expm1(tests * np.log1p(-chance)))


def _weights(covariance: Array, present: NDArray[np.bool_]) -> Array:
    """The most powerful linear test of each pattern of drop, scaled to unit variance.

    For the pattern a and the precision P of the modes present, it is P a / sqrt(a' P a).
    """
    identity = np.eye(present.shape[1])
    both = present[:, :, None] & present[:, None, :]
    precision = np.linalg.inv(np.where(both, covariance, identity))
    patterns = np.vstack([identity, np.ones(len(identity))]) * present[:, None, :]
    weights = patterns @ precision
    return weights / np.sqrt((weights * patterns).sum(axis=2, keepdims=True) + 1e-300)
