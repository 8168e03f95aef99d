"""The kernels of the climate paper's Eqs. 4 to 7, with their analytic gradients."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import exp, inf
from typing import ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist

Gradients = tuple[list[float], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Kernel(ABC):
    """The covariance between latent points: a smooth part, plus noise of variance ``white``."""

    white: float = exp(-1)
    learned: ClassVar[tuple[str, ...]] = ("white",)

    def __post_init__(self) -> None:
        if not all(0 < value < inf for value in vars(self).values()):
            raise ValueError(f"every kernel value must be positive and finite, not so in {self}")

    @property
    def length(self) -> float:
        """The distance over which the function turns; infinite if the kernel has none."""
        return inf

    @property
    def log_values(self) -> np.ndarray:
        """The logarithms of the values named in ``learned``, of which ``white`` is the last."""
        return np.log([getattr(self, name) for name in self.learned])

    def with_log_values(self, logs: np.ndarray) -> Self:
        """A copy whose ``log_values`` are ``logs``."""
        return replace(self, **dict(zip(self.learned, np.exp(logs).tolist(), strict=True)))

    @abstractmethod
    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The smooth part, of shape (n, m), for points of shapes (n, dims) and (m, dims)."""

    @abstractmethod
    def diagonal(self, points: np.ndarray) -> np.ndarray:
        """The smooth part between each point and itself, of shape (n,)."""

    @abstractmethod
    def gradients(
        self,
        points: np.ndarray,
        smooth: np.ndarray,
        weights: np.ndarray,
        pivots: np.ndarray | None = None,
    ) -> Gradients:
        """Differentiate ``sum(weights * smooth)``, where ``smooth`` is ``self(points, points)``.

        Returns the gradients by the log values other than ``white``, and by the points.
        ``weights`` must be symmetric. If the kernels of a few ``pivots`` span the rest, so that
        the matrix is ``self(points, pivots) @ A``, give that first factor as ``smooth`` and
        ``weights @ A.T`` as ``weights``.
        """


@dataclass(frozen=True, kw_only=True)
class Linear(Kernel):
    """z·z′ (Eq. 4), with which the model is probabilistic PCA."""

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first @ second.T

    def diagonal(self, points: np.ndarray) -> np.ndarray:
        return np.square(points).sum(axis=1)

    def gradients(
        self,
        points: np.ndarray,
        smooth: np.ndarray,
        weights: np.ndarray,
        pivots: np.ndarray | None = None,
    ) -> Gradients:
        return [], 2 * weights @ (points if pivots is None else pivots)


@dataclass(frozen=True, kw_only=True)
class Polynomial(Kernel):
    """(z·z′ + 1) to the power ``degree`` (Eq. 5)."""

    degree: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degree not in range(1, 6):
            raise ValueError(f"degree must be a whole number from 1 to 5, not {self.degree}")

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first @ second.T + 1) ** self.degree

    def diagonal(self, points: np.ndarray) -> np.ndarray:
        return (np.square(points).sum(axis=1) + 1) ** self.degree

    def gradients(
        self,
        points: np.ndarray,
        smooth: np.ndarray,
        weights: np.ndarray,
        pivots: np.ndarray | None = None,
    ) -> Gradients:
        others = points if pivots is None else pivots
        slope = self.degree * (points @ others.T + 1) ** (self.degree - 1)
        return [], 2 * (weights * slope) @ others


@dataclass(frozen=True, kw_only=True)
class Gaussian(Kernel):
    """exp(−γ‖z − z′‖² / 2) (Eq. 6, whose σ² is 1 / ``gamma``)."""

    gamma: float = 1.0
    learned: ClassVar[tuple[str, ...]] = ("gamma", "white")

    @property
    def length(self) -> float:
        return self.gamma**-0.5

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        exponent = cdist(first, second, "sqeuclidean")
        exponent *= -self.gamma / 2
        # Values this small change nothing, but would slow later arithmetic by underflowing.
        return np.exp(np.maximum(exponent, -100, out=exponent), out=exponent)

    def diagonal(self, points: np.ndarray) -> np.ndarray:
        return np.ones(len(points))

    def gradients(
        self,
        points: np.ndarray,
        smooth: np.ndarray,
        weights: np.ndarray,
        pivots: np.ndarray | None = None,
    ) -> Gradients:
        _, by_gamma, by_points = self._bell_gradients(points, weights * smooth, pivots)
        return [by_gamma], by_points

    def _bell_gradients(
        self, points: np.ndarray, weighted: np.ndarray, pivots: np.ndarray | None
    ) -> tuple[float, float, np.ndarray]:
        """The gradients by the bell's log height, by log γ and by the points."""
        others = points if pivots is None else pivots
        sums = weighted @ np.column_stack([others, np.ones(len(others))])
        by_points = 2 * self.gamma * (sums[:, :-1] - sums[:, -1:] * points)
        # The kernel depends on z√γ alone, so a change of γ acts as a stretch of the points.
        return float(sums[:, -1].sum()), float(np.sum(by_points * points)) / 2, by_points


@dataclass(frozen=True, kw_only=True)
class RBF(Gaussian):
    """``variance`` × the Gaussian kernel + ``bias`` (Eq. 7). The defaults are the paper's start."""

    variance: float = 1.0
    bias: float = exp(-1)
    learned: ClassVar[tuple[str, ...]] = ("variance", "gamma", "bias", "white")

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        smooth = super().__call__(first, second)
        smooth *= self.variance
        smooth += self.bias
        return smooth

    def diagonal(self, points: np.ndarray) -> np.ndarray:
        return np.full(len(points), self.variance + self.bias)

    def gradients(
        self,
        points: np.ndarray,
        smooth: np.ndarray,
        weights: np.ndarray,
        pivots: np.ndarray | None = None,
    ) -> Gradients:
        weighted = smooth - self.bias
        weighted *= weights
        by_variance, by_gamma, by_points = self._bell_gradients(points, weighted, pivots)
        return [by_variance, by_gamma, self.bias * weights.sum()], by_points


KERNELS: dict[str, Kernel] = {
    "rbf": RBF(),
    "gaussian": Gaussian(),
    "polynomial": Polynomial(),
    "linear": Linear(),
}
