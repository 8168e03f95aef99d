"""The active set, and the sparse Gaussian process on it (the climate paper's Eqs. 17 to 19)."""

import numpy as np
from scipy.linalg import eigh

from shmlib.detectors.gplvm.kernels import Kernel
from shmlib.detectors.gplvm.likelihood import JITTER

# Points per block, few enough for their kernel values to stay in the processor's cache.
BLOCK = 512


def select_active(kernel: Kernel, inputs: np.ndarray, size: int, *, first: int = 0) -> np.ndarray:
    """Choose ``size`` of ``inputs`` (n, dims) with the informative vector machine.

    Each step takes the point that most reduces the entropy of the process. With Gaussian noise
    that is the point of greatest posterior variance. Time is O(size² n) and memory O(size n).

    Args:
        first: The point to begin with where several tie, as all do under a stationary kernel.

    Returns:
        The positions of the chosen points, in the order chosen.
    """
    if size >= len(inputs):
        return np.arange(len(inputs))
    variance = kernel.diagonal(inputs)
    noise = kernel.white + JITTER * variance.max()
    factor = np.empty((size, len(inputs)))
    active = np.empty(size, dtype=int)
    for step in range(size):
        best = variance.argmax()
        active[step] = best = first if variance[first] == variance[best] else best
        covariance = kernel(inputs[[best]], inputs)[0] - factor[:step, best] @ factor[:step]
        factor[step] = covariance / np.sqrt(max(variance[best], 0) + noise)
        variance -= np.square(factor[step])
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
        self.kernel, self.active = kernel, active
        self.noise = kernel.white + JITTER * kernel.diagonal(active).max()
        # A smooth kernel matrix has low rank, and the directions beyond it are rounding error.
        values, axes = eigh(kernel(active, active), driver="evd")
        kept = values > 1e-15 * values[-1]
        whiten = axes[:, kept] / np.sqrt(values[kept])

        gram, moment = np.zeros((kept.sum(), kept.sum())), np.zeros((kept.sum(), rows.shape[1]))
        for block in blocks(len(inputs)):
            features = kernel(inputs[block], active) @ whiten
            gram += features.T @ features
            moment += features.T @ rows[block]
        signal, axes = eigh(gram, driver="evd")
        signal, basis = np.maximum(signal, 0), whiten @ axes
        self._mean_weights = basis / (signal + self.noise) @ (axes.T @ moment)
        explained = signal / (signal + self.noise)
        useful = explained > 1e-4 * self.noise / kernel.diagonal(active).max()
        self._variance_weights = (basis * np.sqrt(explained))[:, useful]

    def predict(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (n, modes) and the variance (n,), noise included, at ``inputs`` (n, dims)."""
        mean = np.empty((len(inputs), self._mean_weights.shape[1]))
        variance = self.kernel.diagonal(inputs)
        for block in blocks(len(inputs)):
            covariance = self.kernel(inputs[block], self.active)
            mean[block] = covariance @ self._mean_weights
            explained = covariance @ self._variance_weights
            variance[block] -= np.einsum("nr,nr->n", explained, explained)
        return mean, np.maximum(variance, 0) + self.noise


def blocks(count: int, size: int = BLOCK) -> list[slice]:
    """Slices that cover ``count`` rows, ``size`` at a time."""
    return [slice(start, start + size) for start in range(0, count, size)]
