"""Control limits: the damage index that a healthy reading exceeds with probability ``alpha``."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, ndtri


def check_alpha(alpha: float) -> None:
    """Refuse a false-alarm probability that is not strictly between 0 and 1."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha}; for 1% give 0.01")


def chi_square_limit(degrees: float, alpha: float) -> float:
    """Limit for the squared Mahalanobis distance of ``degrees`` Gaussian features."""
    check_alpha(alpha)
    return float(chdtri(degrees, alpha))


def scaled_chi_square_limit(scores: ArrayLike, alpha: float) -> float:
    """The g·χ²(h) limit, with g and h matched to the mean and variance of healthy ``scores``."""
    values = _healthy_scores(scores)
    mean, variance = values.mean(), values.var(ddof=1)
    return float(variance / (2 * mean) * chi_square_limit(2 * mean**2 / variance, alpha))


def kde_limit(scores: ArrayLike, alpha: float) -> float:
    """Upper ``alpha`` point of a Gaussian kernel density estimate of healthy ``scores``.

    These are Eqs. 22 and 23 of the climate paper, which leaves the kernel width open. Here it
    follows Scott's rule.
    """
    check_alpha(alpha)
    values = _healthy_scores(scores)
    width = values.std(ddof=1) * len(values) ** -0.2
    centres = values / width
    # The mixture's quantile lies between those of its lowest and its highest kernel.
    bracket = np.array([centres.min(), centres.max()]) - ndtri(alpha)
    return float(width * brentq(lambda limit: ndtr(centres - limit).mean() - alpha, *bracket))


def _healthy_scores(scores: ArrayLike) -> np.ndarray:
    values = np.asarray(scores, dtype=float).ravel()
    if len(values) < 2 or not np.isfinite(values).all() or np.ptp(values) == 0:
        raise ValueError("a limit needs at least two different healthy scores, all of them finite")
    return values
