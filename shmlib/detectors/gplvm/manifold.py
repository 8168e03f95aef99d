"""The surface of healthy readings as one domain sees it, and the place of new rows on it."""

import numpy as np
from numpy.typing import ArrayLike

from shmlib.detectors.base import CHUNK_ROWS
from shmlib.detectors.gplvm.search import Search, negative_log_posterior
from shmlib.detectors.gplvm.sparse import Posterior
from shmlib.detectors.gplvm.table import SplineTable
from shmlib.detectors.slices import blocks

# Fewest and most table cells along an axis, for each latent dimension.
CELLS = {1: (128, 2048), 2: (40, 128), 3: (20, 36)}
CELLS_PER_LENGTH = 4
# The search reaches this many length scales past the data; beyond, the process has forgotten them.
REACH = 4


def augment(latents: np.ndarray, target: ArrayLike | None) -> np.ndarray:
    """Expand ``latents`` (n, dims) to (z, z, 0) in the source domain and (z, 0, z) in the target.

    These are the climate paper's Eqs. 11, 14 and 15. ``target`` is one truth value or one for
    each row. With None there are no domains, and the latents stay as they are.
    """
    if target is None:
        return latents
    in_target = np.asarray(target, dtype=bool)[..., None]
    return np.hstack([latents, latents * ~in_target, latents * in_target])


class Manifold:
    """The map from latent space to centred rows, and its inverse.

    Args:
        posterior: The Gaussian process, on augmented inputs unless ``target`` is None.
        latents: Shape (n, dims). The training latents, around which to search.
        target: The domain, as for :func:`augment`.
    """

    def __init__(self, posterior: Posterior, latents: np.ndarray, target: bool | None) -> None:
        self.posterior, self.target = posterior, target
        low, high = latents.min(axis=0), latents.max(axis=0)
        # Augmentation doubles squared distances within a domain, which shortens the length scale.
        length = posterior.kernel.length / (1 if target is None else np.sqrt(2))
        length = min(length, 2 * (high - low).max())
        edges = []
        for centre, half in zip(
            (low + high) / 2, np.maximum((high - low) / 2, length / 8), strict=True
        ):
            # Cells widen away from the data; at its rim they are √2 times as wide as in the middle.
            extent = np.arcsinh(1 + REACH * length / half)
            cells = 2 * extent * np.sqrt(2) * half * CELLS_PER_LENGTH / length
            cells = int(np.clip(cells, *CELLS[len(low)]))
            edges.append(centre + half * np.sinh(np.linspace(-extent, extent, cells + 1)))
        table = SplineTable(lambda points: np.column_stack(self.predict(points)), edges)
        self._search, self._dims = Search(table, posterior.noise), len(low)

    def predict(self, latents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (n, modes) and variance (n,) of Eq. 19 at ``latents`` (n, dims)."""
        return self.posterior.predict(augment(latents, self.target))

    def objective(self, latents: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What :meth:`locate` minimises: the negative log posterior of each row's latent."""
        mean, variance = self.predict(latents)
        return negative_log_posterior(latents.T, (mean - rows).T, variance)

    def locate(self, rows: np.ndarray) -> np.ndarray:
        """The most probable latent (n, dims) for each of the centred ``rows`` (n, modes)."""
        latents = np.empty((len(rows), self._dims))
        for block in blocks(len(rows), CHUNK_ROWS):
            latents[block] = self._search(rows[block]).T
        return latents
