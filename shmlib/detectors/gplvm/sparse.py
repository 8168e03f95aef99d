"""The active set, and the sparse Gaussian process on it (the climate paper's Eqs. 17 to 19).

A smooth kernel on a few dimensions has a low numerical rank: some dozens of points span the
kernels of all the others. The process works in that span, which changes only rounding error.
"""

import numpy as np
from scipy.linalg import blas, eigh, lapack

from shmlib.detectors.gplvm.covariance import ROUNDING, invert_triangle, noise_variance
from shmlib.detectors.gplvm.kernels import Kernel
from shmlib.detectors.slices import blocks

# Points per block, few enough for their kernel values to stay in the processor's cache.
BLOCK = 512
# The selection follows this many of the most uncertain points closely, and the rest in batches.
SHORTLIST = 256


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
    variance, noise = kernel.diagonal(inputs), noise_variance(kernel, inputs)
    # Row t of the factor is each point's covariance with choice t, given the earlier choices.
    factor, active = np.empty((size, len(inputs))), np.empty(0, dtype=int)
    while (done := len(active)) < size:
        ranked = np.argsort(-variance, kind="stable")
        if not done and variance[first] == variance.max():
            ranked = np.append(first, ranked[ranked != first])
        shortlist, rest = np.split(ranked[: len(inputs) - done], [SHORTLIST])
        # Variances only fall, so whichever point stays above the rest's is the best of all.
        floor = variance[rest[0]] if len(rest) else -np.inf
        chosen, root = _choose(
            kernel,
            inputs[shortlist],
            factor[:done, shortlist],
            variance[shortlist],
            noise=noise,
            floor=floor,
            most=size - done,
        )
        batch = shortlist[chosen]
        covariance = kernel(inputs[batch], inputs) - factor[:done, batch].T @ factor[:done]
        factor[done : done + len(batch)] = added = invert_triangle(root) @ covariance
        variance -= np.einsum("tn,tn->n", added, added)
        variance[batch] = -np.inf
        active = np.append(active, batch)
    return active


def _choose(
    kernel: Kernel,
    inputs: np.ndarray,
    known: np.ndarray,
    variance: np.ndarray,
    *,
    noise: float,
    floor: float,
    most: int,
) -> tuple[list[int], np.ndarray]:
    """Greedy choices while a variance reaches ``floor``, and the Cholesky factor of those."""
    chosen: list[int] = []
    factor = np.vstack([known, np.empty((min(most, len(inputs)), len(inputs)))])
    for step in range(len(known), len(factor)):
        best = int(variance.argmax())
        if variance[best] < floor:
            break
        chosen.append(best)
        deviation = np.sqrt(max(variance[best], 0) + noise)
        covariance = kernel(inputs[best, None], inputs)[0] - factor[:step, best] @ factor[:step]
        factor[step] = covariance / deviation
        variance -= np.square(factor[step])
        factor[step, best], variance[best] = deviation, -np.inf
    return chosen, np.tril(factor[len(known) : len(known) + len(chosen), chosen].T)


class Posterior:
    """A Gaussian process for centred ``rows`` (n, modes), built on the kernels of ``active``.

    Given the active points themselves as ``inputs`` (n, dims), this is the *subset of data* of
    Eq. 19. Given every training point, it is the *subset of regressors* of Eq. 18. Either way
    the variance starts from the exact k(z, z), as in Eq. 19, so it grows away from the data.
    """

    def __init__(
        self, kernel: Kernel, active: np.ndarray, inputs: np.ndarray, rows: np.ndarray
    ) -> None:
        self.kernel, self.active, self.noise = kernel, active, noise_variance(kernel, active)
        matrix = kernel(active, active)
        root, order, rank, _ = lapack.dpstrf(matrix, ROUNDING * matrix.max(), lower=True)
        self._basis = active[order[:rank] - 1]
        whiten = invert_triangle(np.tril(root[:rank, :rank])).T

        gram, moment = np.zeros_like(whiten), np.zeros((rank, rows.shape[1]))
        for block in blocks(len(inputs), BLOCK):
            features = kernel(inputs[block], self._basis) @ whiten
            gram += features.T @ features
            moment += features.T @ rows[block]
        signal, axes = eigh(gram, driver="evd")
        signal, directions = np.maximum(signal, 0), whiten @ axes
        self._mean_weights = directions / (signal + self.noise) @ (axes.T @ moment)
        # Only the length of a product with these weights counts, and a triangle halves the work.
        weights = directions * np.sqrt(signal / (signal + self.noise))
        self._variance_weights = np.asfortranarray(np.linalg.qr(weights.T, mode="r"))

    def predict(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (n, modes) and the variance (n,), noise included, at ``inputs`` (n, dims)."""
        mean = np.empty((len(inputs), self._mean_weights.shape[1]))
        variance = self.kernel.diagonal(inputs)
        for block in blocks(len(inputs), BLOCK):
            covariance = self.kernel(inputs[block], self._basis)
            mean[block] = covariance @ self._mean_weights
            explained = blas.dtrmm(1, self._variance_weights, covariance.T, overwrite_b=True).T
            variance[block] -= np.einsum("nr,nr->n", explained, explained)
        return mean, np.maximum(variance, 0) + self.noise
