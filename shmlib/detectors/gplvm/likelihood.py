"""The likelihood of a GP-LVM (the climate paper's Eq. 4), its gradient (Eq. 8) and its maximum."""

from collections.abc import Callable

import numpy as np

from shmlib.detectors.gplvm.covariance import Dense, Factoriser, LowRank
from shmlib.detectors.gplvm.kernels import Kernel
from shmlib.detectors.gplvm.optimisers import OPTIMISERS

LOG_LIMIT = 30.0
#: The paper gives no stopping rule, and its joint optimisation does not settle by itself.
ITERATIONS = 200


def log_likelihood(
    kernel: Kernel, latents: np.ndarray, rows: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood of centred ``rows`` (n, modes) at ``latents`` (n, dims).

    Returns:
        Its value, its gradient by ``kernel.log_values``, and its gradient by ``latents``.
    """
    covariance = Dense(kernel, latents, rows)
    return _value(covariance, rows), *covariance.gradients()


def maximise_likelihood(
    kernel: Kernel,
    latents: np.ndarray,
    rows: np.ndarray,
    *,
    optimiser: str = "lbfgs",
    joint: bool = False,
    iterations: int = ITERATIONS,
) -> tuple[Kernel, np.ndarray, float]:
    """Fit the kernel to centred ``rows`` (n, modes), starting from ``kernel``.

    Args:
        optimiser: ``"lbfgs"``, or ``"scg"`` for the paper's scaled conjugate gradients.
        joint: Also move ``latents`` (n, dims), under their standard normal prior.
        iterations: The most steps that the optimiser may take.

    Returns:
        The kernel, the latents and their log-likelihood.
    """
    values, factorise = len(kernel.learned), Factoriser(rows)

    def unpack(point: np.ndarray) -> tuple[Kernel, np.ndarray]:
        logs = np.clip(point[:values], -LOG_LIMIT, LOG_LIMIT)
        moved = point[values:].reshape(latents.shape) if joint else latents
        return kernel.with_log_values(logs), moved

    def cost(point: np.ndarray) -> tuple[float, Callable[[], np.ndarray]]:
        covariance, free_latents = factorise(*unpack(point)), point[values:]

        def gradient() -> np.ndarray:
            by_values, by_latents = covariance.gradients()
            by_values[np.abs(point[:values]) > LOG_LIMIT] = 0
            return np.append(-by_values, free_latents - by_latents.ravel() if joint else [])

        return free_latents @ free_latents / 2 - _value(covariance, rows), gradient

    start = np.append(kernel.log_values, latents if joint else [])
    best = unpack(OPTIMISERS[optimiser](cost, start, iterations))
    return *best, _value(factorise(*best), rows)


def _value(covariance: Dense | LowRank, rows: np.ndarray) -> float:
    complexity = rows.shape[1] * covariance.log_determinant
    return float(-0.5 * (rows.size * np.log(2 * np.pi) + complexity + covariance.misfit))
