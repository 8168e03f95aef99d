"""Tests for a drop: in each mode alone, and in all modes together.

For residuals x with the covariance Σ, the most powerful test of a drop in the pattern a is
z = -a'Σ⁻¹x / √(a'Σ⁻¹a). Here any two modes have the same correlation, so Σ⁻¹ is known in closed
form, whichever modes are missing.
"""

from typing import NamedTuple

import numpy as np

from shmlib.detectors.monitor.windows import Array


class Drops(NamedTuple):
    """Each has the shape (rows, modes + 1), with all modes together last. NaN where untested.

    Attributes:
        z: The drop in standard errors.
        standard_error: In percent.
    """

    z: Array
    standard_error: Array


def estimate_drops(
    residuals: Array, sd: Array, correlation: float, largest_rise: float = np.inf
) -> Drops:
    """Generalised least squares for each pattern.

    Args:
        residuals: Shape (rows, modes), NaN where missing.
        sd: Their standard deviations in a healthy structure.
        correlation: Between any two modes.
        largest_rise: Rises are clipped at so many standard deviations. The modes usually move
            together, so one that fails to rise with the others would seem to have dropped.
    """
    scaled = np.minimum(residuals / sd, largest_rise)
    present = ~np.isnan(scaled)
    scaled, inverse_sd = np.where(present, scaled, 0), np.where(present, 1 / sd, 0)
    count = present.sum(axis=1, keepdims=True)
    # The inverse of the correlation matrix is (I - shared 11') / (1 - correlation).
    shared = correlation / (1 + (count.clip(min=1) - 1) * correlation)
    contrasts = scaled - shared * scaled.sum(axis=1, keepdims=True)

    def with_all_modes(alone: Array, together: Array) -> Array:
        return np.column_stack([alone, together]) / (1 - correlation)

    score = with_all_modes(contrasts * inverse_sd, np.einsum("rm,rm->r", contrasts, inverse_sd))
    squares = np.square(inverse_sd)
    information = with_all_modes(
        squares * (1 - shared), squares.sum(axis=1) - shared[:, 0] * inverse_sd.sum(axis=1) ** 2
    )
    standard_error = 1 / np.sqrt(np.where(information > 0, information, np.nan))
    return Drops(-score * standard_error, standard_error)


def largest(z: Array) -> Array:
    """The largest value in each row, or 0 if none is positive."""
    return np.fmax.reduce(z, axis=1, initial=0)
