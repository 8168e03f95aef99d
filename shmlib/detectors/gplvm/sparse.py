"""The active set, and the sparse Gaussian process on it (the climate paper's Eqs. 17 to 19).

A smooth kernel on a few dimensions has a low numerical rank: some dozens of points span the
kernels of all the others. Both steps work in that span, which changes only rounding error.
"""

import numpy as np
from scipy.linalg import eigh, solve_triangular

from shmlib.detectors.gplvm.kernels import Kernel
from shmlib.detectors.gplvm.likelihood import JITTER
from shmlib.detectors.slices import blocks

# Points per block, few enough for their kernel values to stay in the processor's cache.
BLOCK = 512
ROUNDING = 1e-14
SPARE_RANK = 200


def select_active(kernel: Kernel, inputs: np.ndarray, size: int, *, first: int = 0) -> np.ndarray:
    """Choose ``size`` of ``inputs`` (n, dims) with the informative vector machine.

    Each step takes the point that most reduces the entropy of the process. With Gaussian noise
    that is the point of greatest posterior variance. Time is O(size² n) and memory O(size n). If
    the kernel's rank exceeds ``size`` by over 200, the excess is treated as uncorrelated.

    Args:
        first: The point to begin with where several tie, as all do under a stationary kernel.

    Returns:
        The positions of the chosen points, in the order chosen.
    """
    if size >= len(inputs):
        return np.arange(len(inputs))
    variance, noise = kernel.diagonal(inputs), _noise(kernel, inputs)
    features = _span(kernel, inputs, 1e-7 * noise, size + SPARE_RANK)[1]
    covariance, active = np.eye(len(features)), np.empty(size, dtype=int)
    for step in range(size):
        best = int(variance.argmax())
        active[step] = best = first if variance[first] == variance[best] else best
        gain = covariance @ features[:, best] / np.sqrt(max(variance[best], 0) + noise)
        covariance -= gain[:, None] * gain
        variance -= np.square(gain @ features)
        variance[best] = -np.inf
    return active


class Posterior:
    """A Gaussian process for centred ``rows`` (n, modes), built on the kernels of ``active``.

    Given the active points themselves as ``inputs`` (n, dims), this is the *subset of data* of
    Eq. 19. Given every training point, it is the *subset of regressors* of Eq. 18. Either way
    the variance starts from the exact k(z, z), as in Eq. 19, so it grows away from the data.
    """

    def __init__(
        self, kernel: Kernel, active: np.ndarray, inputs: np.ndarray, rows: np.ndarray
    ) -> None:
        self.kernel, self.noise = kernel, _noise(kernel, active)
        pivots, factor = _span(kernel, active, 0, len(active))
        self._basis = active[pivots]
        whiten = solve_triangular(factor[:, pivots], np.eye(len(pivots)))

        gram, moment = np.zeros_like(whiten), np.zeros((len(pivots), rows.shape[1]))
        for block in blocks(len(inputs), BLOCK):
            features = kernel(inputs[block], self._basis) @ whiten
            gram += features.T @ features
            moment += features.T @ rows[block]
        signal, axes = eigh(gram, driver="evd")
        signal, directions = np.maximum(signal, 0), whiten @ axes
        self._mean_weights = directions / (signal + self.noise) @ (axes.T @ moment)
        self._variance_weights = directions * np.sqrt(signal / (signal + self.noise))

    def predict(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (n, modes) and the variance (n,), noise included, at ``inputs`` (n, dims)."""
        mean = np.empty((len(inputs), self._mean_weights.shape[1]))
        variance = self.kernel.diagonal(inputs)
        for block in blocks(len(inputs), BLOCK):
            covariance = self.kernel(inputs[block], self._basis)
            mean[block] = covariance @ self._mean_weights
            explained = covariance @ self._variance_weights
            variance[block] -= np.einsum("nr,nr->n", explained, explained)
        return mean, np.maximum(variance, 0) + self.noise


def _noise(kernel: Kernel, inputs: np.ndarray) -> float:
    return kernel.white + JITTER * kernel.diagonal(inputs).max()


def _span(
    kernel: Kernel, inputs: np.ndarray, tolerance: float, most: int
) -> tuple[list[int], np.ndarray]:
    """Pivoted Cholesky: the points that span the kernel, and F (rank, n) with FᵀF = K.

    LAPACK's version would need the whole of K.
    """
    left = kernel.diagonal(inputs)
    tolerance = max(tolerance, ROUNDING * left.max())
    factor, pivots = np.empty((most, len(inputs))), []
    for rank in range(most):
        pivots.append(best := int(left.argmax()))
        column = kernel(inputs[[best]], inputs)[0] - factor[:rank, best] @ factor[:rank]
        factor[rank] = column / np.sqrt(left[best])
        left -= np.square(factor[rank])
        left[best] = 0
        if left.max() <= tolerance:
            break
    return pivots, factor[: len(pivots)]
