"""The covariance K of the active rows Y, factorised densely or, where that is exact, in low rank.

Each form gives ``log_determinant``, ln|K|, and ``misfit``, tr(YᵀK⁻¹Y). Its ``gradients`` are those
of the log-likelihood, by the kernel's log values and by the latents. They start from
∂L/∂K = (K⁻¹YYᵀK⁻¹ − modes·K⁻¹) / 2. Eq. 8 as printed lacks the half, and transposes Y.
"""

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from shmlib.detectors.gplvm.kernels import Kernel

# Noise of this share of the prior variance keeps the kernel matrix invertible on any data.
JITTER = 1e-11
ROUNDING = 1e-14
# The low-rank form may leave out a variance of this share of the noise.
NEGLIGIBLE = 1e-7
# Pivots are chosen this much more strictly, so that they last while the latents move.
RESERVE = 0.01
# Above this share of the rows, a rank is too high to save time.
HIGHEST_RANK = 0.45
# After a rank that is too high, this many matrices are factorised densely before the next try.
DENSE_RUN = 40
# Below this size, LAPACK inverts a triangle faster than two products of its halves would.
SMALL_TRIANGLE = 64


def noise_variance(kernel: Kernel, inputs: np.ndarray) -> float:
    """The kernel's ``white``, and the jitter."""
    return kernel.white + JITTER * kernel.diagonal(inputs).max()


class Dense:
    """K by its Cholesky factor, in time O(n³). ``gradients`` uses the factor up."""

    def __init__(self, kernel: Kernel, latents: np.ndarray, rows: np.ndarray) -> None:
        self._kernel, self._latents, self._smooth = kernel, latents, kernel(latents, latents)
        matrix = self._smooth.copy()
        matrix.flat[:: len(matrix) + 1] += noise_variance(kernel, latents)
        self._factor = _cholesky(matrix)
        self._whitened = blas.dtrsm(1, self._factor, rows, lower=True)
        self.log_determinant = 2 * np.log(self._factor.diagonal()).sum()
        self.misfit = np.square(self._whitened).sum()

    def gradients(self) -> tuple[np.ndarray, np.ndarray]:
        inverse_factor = invert_triangle(self._factor)
        solved = inverse_factor.T @ self._whitened
        lower = lapack.dlauum(inverse_factor, lower=True, overwrite_c=True)[0]
        lower = blas.dsyrk(0.5, solved, -solved.shape[1] / 2, lower, lower=True, overwrite_c=True)
        by_matrix = np.add(lower, lower.T, order="C")
        by_matrix.flat[:: len(lower) + 1] /= 2
        by_values, by_latents = self._kernel.gradients(self._latents, self._smooth, by_matrix)
        return np.array([*by_values, self._kernel.white * by_matrix.trace()]), by_latents


class LowRank:
    """K as FFᵀ + noise·I, where F spans the kernels of a few ``pivots``, in time O(n·rank²).

    Attributes:
        pivots: Those of the ``candidates`` that the others do not explain.
        exact: Whether they explain every latent, up to a negligible variance.
    """

    def __init__(
        self, kernel: Kernel, latents: np.ndarray, rows: np.ndarray, candidates: np.ndarray
    ) -> None:
        self._kernel, self._latents, self._noise = kernel, latents, noise_variance(kernel, latents)
        prior = kernel.diagonal(latents)
        tolerance = max(NEGLIGIBLE * self._noise, ROUNDING / RESERVE * prior.max())
        across = kernel(latents[candidates], latents)
        root, order, rank, _ = lapack.dpstrf(across[:, candidates], RESERVE * tolerance, lower=True)
        # LAPACK counts from one, and finds no pivot at all in a matrix of zeros.
        kept = order[:rank] - 1
        self.pivots, self._across, self._root = candidates[kept], across[kept].T, root[:rank, :rank]
        self.exact = 0 < rank <= HIGHEST_RANK * len(rows)
        if not self.exact:
            return
        self._features = features = _over(self._across, self._root, transposed=True)
        self.exact = np.abs(prior - np.einsum("nr,nr->n", features, features)).max() <= tolerance
        inner = features.T @ features
        inner.flat[:: rank + 1] += self._noise
        self._factor = _cholesky(inner)
        weights = lapack.dpotrs(self._factor, features.T @ rows, lower=True)[0]
        self._solved = (rows - features @ weights) / self._noise
        self.misfit = self._noise * np.square(self._solved).sum() + np.square(weights).sum()
        self.log_determinant = 2 * np.log(self._factor.diagonal()).sum()
        self.log_determinant += (len(rows) - rank) * np.log(self._noise)

    def gradients(self) -> tuple[np.ndarray, np.ndarray]:
        solved, features, (count, modes) = self._solved, self._features, self._solved.shape
        inverse_factor = invert_triangle(self._factor)
        inverse = inverse_factor.T @ inverse_factor
        # By Woodbury's identity K⁻¹F = F(FᵀF + noise·I)⁻¹, so ∂L/∂K itself is never formed.
        by_features = solved @ (solved.T @ features / 2) - features @ (modes / 2 * inverse)
        by_values, by_latents = self._kernel.gradients(
            self._latents, self._across, _over(by_features, self._root), self._latents[self.pivots]
        )
        inverse_trace = (count - len(inverse)) / self._noise + inverse.trace()
        by_noise = (np.square(solved).sum() - modes * inverse_trace) / 2
        return np.array([*by_values, self._kernel.white * by_noise]), by_latents


class Factoriser:
    """Factorises the matrices along an optimiser's path, each in the cheaper exact form."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows, self._dense_left = rows, 0
        self._candidates = [np.arange(len(rows))]

    def __call__(self, kernel: Kernel, latents: np.ndarray) -> Dense | LowRank:
        every_row = self._candidates[-1]
        if not self._dense_left:
            for candidates in self._candidates:
                if (low_rank := LowRank(kernel, latents, self._rows, candidates)).exact:
                    self._candidates = [low_rank.pivots, every_row]
                    return low_rank
            self._candidates, self._dense_left = [every_row], DENSE_RUN
        self._dense_left -= 1
        return Dense(kernel, latents, self._rows)


def invert_triangle(lower: np.ndarray) -> np.ndarray:
    """Overwrite a lower triangular matrix with its inverse."""
    if len(lower) <= SMALL_TRIANGLE:
        lower[:] = lapack.dtrtri(lower, lower=True)[0]
        return lower
    half = len(lower) // 2
    first, last = invert_triangle(lower[:half, :half]), invert_triangle(lower[half:, half:])
    corner = blas.dtrmm(1, first, lower[half:, :half], side=1, lower=True)
    lower[half:, :half] = blas.dtrmm(-1, last, corner, lower=True, overwrite_b=True)
    return lower


def _cholesky(symmetric: np.ndarray) -> np.ndarray:
    return cholesky(symmetric.T, lower=True, overwrite_a=True, check_finite=False)


def _over(matrix: np.ndarray, lower: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """``matrix`` times the inverse of the triangle ``lower``, or of its transpose."""
    return blas.dtrsm(1, lower, matrix, side=1, lower=True, trans_a=transposed)
