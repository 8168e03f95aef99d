"""The climate paper's detector, from healthy rows to a threshold."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from tqdm import tqdm

from shmlib.detectors.base import Detector, Rows, require_fitted, rowwise
from shmlib.detectors.gplvm.kernels import KERNELS, Kernel
from shmlib.detectors.gplvm.likelihood import ITERATIONS, log_likelihood, maximise_likelihood
from shmlib.detectors.gplvm.manifold import Manifold, augment
from shmlib.detectors.gplvm.optimisers import OPTIMISERS
from shmlib.detectors.gplvm.sparse import Posterior, select_active
from shmlib.detectors.thresholds import kde_limit

MOST_ACTIVE = 2000
MOST_CANDIDATES = 10_000
#: Lawrence's alternation: the active latents stay fixed while the kernel is fitted. It is faster
#: than the paper's procedure and gives a smoother surface, but its result depends on ``scaling``.
ALTERNATION: dict[str, Any] = {"active_latents": "fixed", "optimiser": "lbfgs"}
#: An alternation that reconstructs healthy rows more closely, but detects less reliably.
CLOSE_FIT: dict[str, Any] = ALTERNATION | {
    "start": "scores",
    "active_latents": "placed",
    "rounds": 8,
    "approximation": "regressors",
}


class Reconstruction(NamedTuple):
    """Rows as the model explains them.

    Attributes:
        latents: Shape (rows, latent_dim). The most probable hidden conditions.
        mean: Shape (rows, modes). The healthy reading under those conditions, in the rows' units.
        variance: Shape (rows,). The σ² of Eq. 19, in the model's scaled units.
        damage_index: Shape (rows,). The squared prediction error of Eq. 21, in the same units.
    """

    latents: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    damage_index: np.ndarray


class DomainAdaptiveGPLVM(Detector):
    """Squared prediction error of a sparse Gaussian process latent variable model.

    The defaults are the paper's procedure. Each round selects an active set, optimises its latents
    and the kernel together by scaled conjugate gradients, selects again, and places the other rows
    in latent space. A closing fit of the kernel alone follows, on augmented latents if there are
    calibration rows. New rows then belong to the target domain, so they must meet conditions that
    the calibration rows cover.

    The result varies with ``random_state``, and even with rounding, so compare several seeds.
    ``DomainAdaptiveGPLVM(**gplvm.ALTERNATION)`` is steadier and faster.

    It learns from at most 10,000 random rows of each domain; all rows set the threshold.

    Args:
        latent_dim: The number of hidden conditions: 1, 2 or 3, and fewer than the modes.
        active_size: The rows in the active set, at most 2,000. Time grows with its square.
        alpha: The share of healthy readings expected above the threshold.
        adapt: Whether calibration rows form a domain of their own. If not, they are pooled.
        kernel: ``"rbf"``, ``"gaussian"``, ``"polynomial"`` or ``"linear"``, with the paper's
            starting values; or a :class:`Kernel` that holds others.
        scaling: ``"centre"`` keeps hertz; ``"standardise"`` gives each mode unit variance.
        approximation: Reconstruct from the subset of ``"data"`` or of ``"regressors"``.
        optimiser: ``"scg"``, the paper's scaled conjugate gradients, or ``"lbfgs"``, under which
            joint latents can fit the noise.
        active_latents: ``"joint"`` optimises the active latents with the kernel (Eq. 8).
            ``"fixed"`` moves a latent only while its row is inactive. ``"placed"`` fits the kernel
            alone too, but then moves every row.
        start: The first latents: principal components, ``"whitened"`` or as plain ``"scores"``;
            or ``"random"``, from which training does not recover.
        reselect: Whether to select the active set again after each fit, as Lawrence does. The
            paper does not say. Without it, the fitted noise comes near the published value.
        rounds: How often to select, optimise and place.
        iterations: The most steps of the optimiser in a round. The paper leaves this open.
        random_state: Seeds the first point of each active set, and a random start.

    Attributes:
        kernel_: The fitted kernel, on augmented inputs if the model adapted.
        latents_: Shape (rows, latent_dim), for the healthy rows and then the calibration rows.
        active_: The positions of the active set among those rows.
        training_index_: Their damage index, each in its own domain. It sets ``threshold_``.
        history_: A frame of the kernel's values and the active set's log-likelihood, at the
            start and after each round. The last row is a closing fit, augmented if it adapted.
        manifold_: The :class:`Manifold` of new rows, after ``(rows - mean_) / scale_``.
    """

    def __init__(
        self,
        *,
        latent_dim: int = 2,
        active_size: int = 400,
        alpha: float = 0.01,
        adapt: bool = True,
        kernel: str | Kernel = "rbf",
        scaling: str = "centre",
        approximation: str = "data",
        optimiser: str = "scg",
        active_latents: str = "joint",
        start: str = "whitened",
        reselect: bool = True,
        rounds: int = 3,
        iterations: int = ITERATIONS,
        random_state: int = 0,
    ) -> None:
        self.latent_dim = latent_dim
        self.active_size = active_size
        self.alpha = alpha
        self.adapt = adapt
        self.kernel = kernel
        self.scaling = scaling
        self.approximation = approximation
        self.optimiser = optimiser
        self.active_latents = active_latents
        self.start = start
        self.reselect = reselect
        self.rounds = rounds
        self.iterations = iterations
        self.random_state = random_state

    def reconstruct(self, rows: Rows) -> Reconstruction:
        """Place ``rows``, of shape (rows, modes), in latent space and rebuild them from there."""
        require_fitted(self)
        return self._reconstruct(self._like_fitted(rows), self.manifold_)

    @rowwise
    def _score(self, rows: np.ndarray) -> np.ndarray:
        return self._reconstruct(rows, self.manifold_).damage_index

    def _reconstruct(self, rows: np.ndarray, manifold: Manifold) -> Reconstruction:
        scaled = (rows - self.mean_) / self.scale_
        latents = manifold.locate(scaled)
        mean, variance = manifold.predict(latents)
        # The two sides of Eq. 21 differ. This is its right-hand side, which adds σ² once.
        index = np.square(scaled - mean).sum(axis=1) + variance
        return Reconstruction(latents, self.mean_ + self.scale_ * mean, variance, index)

    def _fit(self, healthy: np.ndarray, calibration: np.ndarray | None) -> None:
        self._check_settings(healthy.shape[1])
        rng = np.random.default_rng(self.random_state)
        rows = healthy if calibration is None else np.vstack([healthy, calibration])
        domains: dict[bool | None, np.ndarray] = {None: np.arange(len(rows))}
        if self.adapt and calibration is not None:
            domains = dict(zip([False, True], np.split(domains[None], [len(healthy)]), strict=True))
        self.mean_ = rows.mean(axis=0)
        self.scale_ = rows.std(axis=0) if self.scaling == "standardise" else np.ones(rows.shape[1])
        candidates = np.concatenate(
            [np.sort(rng.permutation(members)[:MOST_CANDIDATES]) for members in domains.values()]
        )
        target = None if None in domains else candidates >= len(healthy)
        scaled = (rows[candidates] - self.mean_) / self.scale_
        posterior, latents, active = self._learn(scaled, target, rng)
        self.active_ = candidates[active]

        parts = []
        for domain, members in domains.items():
            self.manifold_ = Manifold(posterior, latents, domain)
            parts.append(self._reconstruct(rows[members], self.manifold_))
        self.latents_ = np.vstack([part.latents for part in parts])
        self.training_index_ = np.concatenate([part.damage_index for part in parts])
        self.threshold_ = kde_limit(self.training_index_, self.alpha)

    def _learn(
        self, rows: np.ndarray, target: np.ndarray | None, rng: np.random.Generator
    ) -> tuple[Posterior, np.ndarray, np.ndarray]:
        """Alternate between kernel and latents, then fit the process that reconstructs."""
        latents = self._first_latents(rows, rng)
        self.kernel_ = KERNELS[self.kernel] if isinstance(self.kernel, str) else self.kernel
        history, joint = [], self.active_latents == "joint"

        def note(likelihood: float) -> None:
            values = {name: getattr(self.kernel_, name) for name in self.kernel_.learned}
            history.append(values | {"log_likelihood": likelihood})

        def select(inputs: np.ndarray) -> np.ndarray:
            first = int(rng.integers(len(inputs)))
            return select_active(self.kernel_, inputs, self.active_size, first=first)

        def fit_kernel(inputs: np.ndarray, joint: bool) -> np.ndarray:
            active = select(inputs)
            if not history:
                note(log_likelihood(self.kernel_, inputs[active], rows[active])[0])
            self.kernel_, inputs[active], likelihood = maximise_likelihood(
                self.kernel_,
                inputs[active],
                rows[active],
                optimiser=self.optimiser,
                joint=joint,
                iterations=self.iterations,
            )
            note(likelihood)
            return select(inputs) if self.reselect else active

        for _ in tqdm(range(self.rounds), "Fitting the GP-LVM", delay=5, leave=False, disable=None):
            active = fit_kernel(latents, joint)
            posterior = Posterior(self.kernel_, latents[active], latents[active], rows[active])
            placed = Manifold(posterior, latents, None).locate(rows)
            # If every row is active, none would ever move.
            if joint or (self.active_latents == "fixed" and len(active) < len(rows)):
                placed[active] = latents[active]
            latents = placed

        inputs = augment(latents, target)
        active = fit_kernel(inputs, joint=False)
        self.history_ = pd.DataFrame(history).rename_axis("round")
        used = active if self.approximation == "data" else slice(None)
        return Posterior(self.kernel_, inputs[active], inputs[used], rows[used]), latents, active

    def _first_latents(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        pca = PCA(self.latent_dim, svd_solver="full").fit(rows)
        if pca.explained_variance_ratio_[-1] < 1e-12:
            raise ValueError(
                f"the healthy rows vary in fewer than {self.latent_dim} directions, because rows "
                "or modes repeat each other; lower latent_dim, or give more varied readings"
            )
        if self.start == "random":
            return rng.standard_normal((len(rows), self.latent_dim))
        spread = np.sqrt(pca.explained_variance_)
        # Plain scores keep their proportions, but may not be wider than the prior.
        return pca.transform(rows) / (spread if self.start == "whitened" else max(1, spread[0]))

    def _check_settings(self, modes: int) -> None:
        for name, low, high in [
            ("latent_dim", 1, 3),
            ("active_size", 5, MOST_ACTIVE),
            ("rounds", 1, 100),
            ("iterations", 1, 10_000),
        ]:
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or not low <= value <= high:
                raise ValueError(
                    f"{name} must be a whole number from {low} to {high}, not {value!r}"
                )
        if self.latent_dim >= modes:
            raise ValueError(
                f"latent_dim={self.latent_dim} would reconstruct {modes} modes exactly, damaged or "
                "not; use fewer latent dimensions than modes, and at least two modes"
            )
        choices: dict[str, Collection] = {
            "kernel": KERNELS,
            "scaling": ("centre", "standardise"),
            "approximation": ("data", "regressors"),
            "optimiser": OPTIMISERS,
            "active_latents": ("fixed", "placed", "joint"),
            "start": ("whitened", "scores", "random"),
        }
        for name, allowed in choices.items():
            value = getattr(self, name)
            if value not in allowed and not (name == "kernel" and isinstance(value, Kernel)):
                raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
