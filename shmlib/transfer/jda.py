"""Joint distribution adaptation: Eqs. 1 to 3 of the transfer paper, in a low-rank form."""

from collections.abc import Callable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from shmlib.detectors.base import Rows, as_matrix, chunks
from shmlib.transfer.alignment import Standardisation


# Both kernels work in place, since fresh arrays cost as much as the arithmetic.
def _gaussian(a: np.ndarray, b: np.ndarray, width: float) -> np.ndarray:
    kernel = cdist(a, b, "sqeuclidean")
    kernel /= -2 * width**2
    return np.exp(kernel, out=kernel)


def _linear_plus_exponential(a: np.ndarray, b: np.ndarray, width: float) -> np.ndarray:
    kernel = cdist(a, b)
    kernel /= -width
    np.exp(kernel, out=kernel)
    kernel += a @ b.T
    return kernel


KERNELS: dict[str, Callable[[np.ndarray, np.ndarray, float], np.ndarray]] = {
    "linear": lambda a, b, width: a @ b.T,
    "gaussian": _gaussian,
    "linear+exponential": _linear_plus_exponential,
}
NEGLIGIBLE = 1e-12  # eigenvalues this far below the largest are rounding error
MOST_LANDMARKS = 5000


class JointDistributionAdaptation(Standardisation):
    """Finds latent features that vary much, but whose means agree between two structures.

    The rows are standardised first. The map then solves
    ``(K L K + μ I) W = K H K W λ`` for the smallest ``λ``, and gives ``Z = K W``, centred and
    scaled to unit variance. The kernel matrix ``K`` is never formed: every row takes part,
    through its similarity to a few landmark rows (Nyström's method). Time is linear in the rows.

    Args:
        kernel: "linear", "gaussian" or "linear+exponential".
        width: The kernel's length scale σ, in standard deviations. The linear kernel has none.
        mu: The trade-off μ. Larger values favour variance over agreement between the domains.
        latent_dim: The number of latent features, m.
        iterations: The most rounds of pseudo-labelling. Zero leaves out the class-conditional
            terms, which gives transfer component analysis.
        landmarks: The largest rank given to ``K``. With no more rows than this, it is exact.
        pooled: How the rows are standardised: see :class:`Standardisation`.
        random_state: Seeds the choice of landmarks.

    Attributes:
        eigenvalues_: Shape (latent_dim,). The λ of each feature, smallest first.
        pseudo_labels_: The class last given to each ``unlabelled`` row.
    """

    def __init__(
        self,
        *,
        kernel: str = "gaussian",
        width: float = 5.0,
        mu: float = 0.1,
        latent_dim: int = 2,
        iterations: int = 10,
        landmarks: int = 200,
        pooled: bool = False,
        random_state: int = 0,
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.mu = mu
        self.latent_dim = latent_dim
        self.iterations = iterations
        self.landmarks = landmarks
        self.pooled = pooled
        self.random_state = random_state

    def fit(
        self,
        source: Rows,
        target: Rows,
        *,
        source_labels: ArrayLike | None = None,
        unlabelled: Rows | None = None,
    ) -> Self:
        """Learn the map.

        Args:
            source: Shape (rows, modes). Healthy, unless ``source_labels`` says otherwise.
            target: Healthy rows of the target, with the same modes.
            source_labels: One class for each source row: 0 for healthy, other integers for
                kinds of damage.
            unlabelled: Further target rows, of unknown condition. In each round they take
                the class of the nearest source row in the latent space.
        """
        self._check_settings()
        count = len(as_matrix(source))
        labels = np.zeros(count, int) if source_labels is None else np.asarray(source_labels)
        if labels.shape != (count,) or not (labels == 0).any():
            raise ValueError("source_labels needs one label for each source row, 0 for healthy")
        source = source if isinstance(source, pd.DataFrame) else as_matrix(source)
        super().fit(source[labels == 0], target)
        parts = [super().transform(source, "source"), super().transform(target, "target")]
        known = count + len(parts[1])
        if unlabelled is not None:
            parts.append(super().transform(unlabelled, "target"))
        rows = np.vstack(parts)
        in_source = np.arange(len(rows)) < count
        classes = np.concatenate([labels, np.zeros(len(rows) - count, int)])

        basis, mean, scatter = self._kernel_components(rows)
        marginal = _contrast(in_source, ~in_source)
        if known < len(rows) or not self.iterations:
            self._solve(rows, [marginal], basis, mean, scatter)
        for turn in range(self.iterations):
            previous = classes.copy()
            if known < len(rows):
                neighbours = KDTree(self._project(rows[:count]))
                classes[known:] = labels[neighbours.query(self._project(rows[known:]))[1]]
            if turn and (classes == previous).all():
                break
            conditional = [
                _contrast(in_source & (classes == label), ~in_source & (classes == label))
                for label in np.unique(classes[count:])
            ]
            self._solve(rows, [marginal, *conditional], basis, mean, scatter)
        self.pseudo_labels_ = classes[known:]
        return self

    def transform(self, rows: Rows, domain: str = "target") -> np.ndarray:
        """Latent features, of shape (rows, latent_dim), of rows from "source" or "target"."""
        return self._project(super().transform(rows, domain))

    def _check_settings(self) -> None:
        if self.kernel not in KERNELS:
            raise ValueError(f"unknown kernel {self.kernel!r}; choose from {', '.join(KERNELS)}")
        if not (0 < self.width < np.inf and 0 < self.mu < np.inf):
            raise ValueError(f"width and mu must be positive, not {self.width} and {self.mu}")
        if not 1 <= self.latent_dim <= self.landmarks <= MOST_LANDMARKS or self.iterations < 0:
            raise ValueError(
                f"JDA needs 1 <= latent_dim <= landmarks <= {MOST_LANDMARKS}, and iterations >= 0"
            )

    def _similarity(self, rows: np.ndarray) -> np.ndarray:
        return KERNELS[self.kernel](rows, self.landmarks_, self.width)

    def _project(self, rows: np.ndarray) -> np.ndarray:
        latent = [self._similarity(chunk) @ self.weights_ for chunk in chunks(rows)]
        return np.vstack([np.empty((0, self.latent_dim)), *latent]) - self.offset_

    def _kernel_components(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Reduce ``K = U S Uᵀ`` to ``G = U S``: any useful ``W`` is ``U B``, so ``K W = G B``.

        Returns the matrix that turns similarities into ``G``, the mean of ``G``, and ``GᵀHG``.
        """
        chosen = np.random.default_rng(self.random_state).permutation(len(rows))
        self.landmarks_ = rows[chosen[: self.landmarks]]
        values, vectors = eigh(self._similarity(self.landmarks_), driver="evd")
        kept = values > NEGLIGIBLE * values[-1]
        root = vectors[:, kept] / np.sqrt(values[kept])

        total, gram = np.zeros(kept.sum()), np.zeros((kept.sum(), kept.sum()))
        for chunk in chunks(rows):
            factor = self._similarity(chunk) @ root
            total += factor.sum(axis=0)
            gram += factor.T @ factor
        spectrum, axes = eigh(gram, driver="evd")
        rotation = axes * np.sqrt(spectrum.clip(0))
        mean = total @ rotation / len(rows)
        return root @ rotation, mean, np.diag(spectrum**2) - len(rows) * np.outer(mean, mean)

    def _solve(
        self,
        rows: np.ndarray,
        contrasts: list[np.ndarray],
        basis: np.ndarray,
        mean: np.ndarray,
        scatter: np.ndarray,
    ) -> None:
        pieces = zip(chunks(np.column_stack(contrasts)), chunks(rows), strict=True)
        gaps = sum(weights.T @ self._similarity(chunk) for weights, chunk in pieces) @ basis
        # K H K is singular, so swap the sides and seek the largest 1/λ. The other side, the
        # gaps' outer product plus μ I, is whitened through an SVD, which holds for any μ > 0.
        _, sizes, axes = np.linalg.svd(gaps)
        whiten = axes.T / np.sqrt(np.bincount(range(len(sizes)), sizes**2, len(axes)) + self.mu)
        values, vectors = eigh(whiten.T @ scatter @ whiten, driver="evd")
        available = int(np.sum(values > NEGLIGIBLE * abs(values[-1])))
        if available < self.latent_dim:
            raise ValueError(
                f"this kernel finds only {available} latent features in these rows; "
                "lower latent_dim, or use a narrower kernel"
            )
        values, vectors = values[::-1][: self.latent_dim], vectors[:, ::-1][:, : self.latent_dim]
        directions = whiten @ vectors * np.sqrt(len(rows) / values)
        # An eigenvector's sign is arbitrary: let each feature rise with the sum of the modes.
        latent = self._similarity(self.landmarks_) @ basis @ directions - mean @ directions
        directions *= np.where(self.landmarks_.sum(axis=1) @ latent < 0, -1, 1)
        self.weights_, self.offset_ = basis @ directions, mean @ directions
        self.eigenvalues_ = 1 / values


def _contrast(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The vector ``e`` that subtracts one group's mean from another's; Eq. 2 is ``e eᵀ``."""
    return first / first.sum() - second / second.sum()
