"""The likelihood of a GP-LVM (the climate paper's Eq. 4), its gradient (Eq. 8) and its maximum."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize

from shmlib.detectors.gplvm.kernels import Kernel

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

# Noise of this share of the prior variance keeps the kernel matrix invertible on any data.
JITTER = 1e-11
LOG_LIMIT = 30.0
MOST_ITERATIONS = 200


def log_likelihood(
    kernel: Kernel, latents: np.ndarray, rows: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood of centred ``rows`` (n, modes) at ``latents`` (n, dims).

    Returns:
        Its value, its gradient by ``kernel.log_values``, and its gradient by ``latents``.
    """
    count, modes = rows.shape
    smooth = kernel(latents, latents)
    covariance = smooth.copy(order="C").T
    covariance[np.diag_indices(count)] += kernel.white + JITTER * smooth.diagonal().max()
    factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
    solved = cho_solve((factor, True), rows, check_finite=False)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    value = -0.5 * (rows.size * np.log(2 * np.pi) + modes * log_determinant + np.vdot(rows, solved))

    # Eq. 8 as printed lacks the half, and has its data matrix transposed.
    triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = triangle + triangle.T
    inverse[np.diag_indices(count)] /= 2
    by_matrix = (solved / 2) @ solved.T
    by_matrix -= modes / 2 * inverse
    by_values, by_latents = kernel.gradients(latents, smooth, by_matrix)
    return float(value), np.array([*by_values, kernel.white * by_matrix.trace()]), by_latents


def maximise_likelihood(
    kernel: Kernel,
    latents: np.ndarray,
    rows: np.ndarray,
    *,
    optimiser: str = "lbfgs",
    joint: bool = False,
) -> tuple[Kernel, np.ndarray, float]:
    """Fit the kernel to centred ``rows`` (n, modes), starting from ``kernel``.

    Args:
        optimiser: ``"lbfgs"``, or ``"scg"`` for the paper's scaled conjugate gradients.
        joint: Also move ``latents`` (n, dims), under their standard normal prior.

    Returns:
        The kernel, the latents and their log-likelihood.
    """
    values = len(kernel.learned)

    def unpack(point: np.ndarray) -> tuple[Kernel, np.ndarray]:
        logs = np.clip(point[:values], -LOG_LIMIT, LOG_LIMIT)
        moved = point[values:].reshape(latents.shape) if joint else latents
        return kernel.with_log_values(logs), moved

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        trial, moved = unpack(point)
        value, slope, by_latents = log_likelihood(trial, moved, rows)
        slope[np.abs(point[:values]) > LOG_LIMIT] = 0
        if joint:
            value -= np.square(moved).sum() / 2
            slope = np.append(slope, by_latents - moved)
        return -value, -slope

    start = np.append(kernel.log_values, latents if joint else [])
    best = unpack(OPTIMISERS[optimiser](cost, start))
    return *best, log_likelihood(*best, rows)[0]


def _lbfgs(cost: Objective, start: np.ndarray) -> np.ndarray:
    options = {"maxiter": MOST_ITERATIONS, "ftol": 1e-7, "gtol": 0.05}
    return minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x


def _scaled_conjugate_gradients(cost: Objective, start: np.ndarray) -> np.ndarray:
    from paramz.optimization.scg import SCG

    # SCG asks for the value and the gradient separately, at the same point.
    both = lru_cache(maxsize=1)(lambda *point: cost(np.array(point)))
    return SCG(lambda x: both(*x)[0], lambda x: both(*x)[1], start, maxiters=MOST_ITERATIONS)[0]


OPTIMISERS = {"lbfgs": _lbfgs, "scg": _scaled_conjugate_gradients}
