"""A smooth function of up to three variables, tabulated once as a cubic spline.

SciPy's ``NdBSpline`` would need a call for each derivative. Here one pass gives them all.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline


class SplineTable:
    """Interpolates ``function``, from (n, dims) to (n, outputs), on a grid of cells.

    ``edges`` holds the cells' rising boundaries along each axis. Results have the points on their
    last axis, along which NumPy is fastest.
    """

    def __init__(
        self, function: Callable[[np.ndarray], np.ndarray], edges: list[np.ndarray]
    ) -> None:
        self.edges = edges
        self.low, self.high = (np.array([[axis[end]] for axis in edges]) for end in (0, -1))
        # A sample in the middle of each end cell stands in for a boundary condition.
        samples = [np.sort([*axis, axis[:2].mean(), axis[-2:].mean()]) for axis in edges]
        shape, dims = tuple(len(axis) for axis in samples), len(edges)
        nodes = np.stack(np.meshgrid(*samples, indexing="ij"), axis=-1)
        spline = function(nodes.reshape(-1, dims)).reshape(*shape, -1)
        self._bases = []
        for dim, axis in enumerate(edges):
            knots = np.pad(axis, 3, mode="edge")
            fitted = make_interp_spline(samples[dim], spline, t=knots, axis=dim)
            spline = np.moveaxis(fitted.c, 0, dim)
            # Every fourth B-spline is summed, which leaves one of each sum alive in any cell.
            sums = BSpline(knots, np.eye(4)[np.arange(shape[dim]) % 4], 3)
            cell = np.arange(len(axis) - 1)
            alive = (cell + np.arange(4)[:, None]) % 4
            self._bases.append(np.array([sums(axis[:-1], nu)[cell, alive] for nu in range(4)]))
        self._coefficients = np.ascontiguousarray(spline.reshape(-1, spline.shape[-1]).T)
        self._strides = np.ravel_multi_index(tuple(np.eye(dims, dtype=int)), shape)
        self._patch = self._strides @ np.indices([4] * dims).reshape(dims, -1)

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The function at ``points`` (dims, n), with its first and second derivatives.

        The shapes are (outputs, n), (dims, outputs, n) and (dims, dims, outputs, n).
        """
        dims, count = points.shape
        cells = self._cells(points)
        patch = self._coefficients.take(self._patch[:, None] + self._strides @ cells, axis=1)
        # Sum over one axis at a time. A key lists the axes along which its part is differentiated.
        parts: dict[tuple[int, ...], np.ndarray] = {(): patch}
        for dim, cell in enumerate(cells):
            t = points[dim] - self.edges[dim][cell]
            a, b, c, d = self._bases[dim].take(cell, axis=2)
            weights = [a + t * (b + t / 2 * (c + t / 3 * d)), b + t * (c + t / 2 * d), c + t * d]
            parts = {
                key + (dim,) * order: np.einsum(
                    "oarn,an->orn", part.reshape(len(patch), 4, -1, count), weights[order]
                )
                for key, part in parts.items()
                for order in range(3 - len(key))
            }
        first = [parts[i,] for i in range(dims)]
        second = [[parts[min(i, j), max(i, j)] for j in range(dims)] for i in range(dims)]
        return parts[()][:, 0], np.array(first)[..., 0, :], np.array(second)[..., 0, :]

    def widths(self, points: np.ndarray) -> np.ndarray:
        """The sides (dims, n) of the cell that holds each of ``points`` (dims, n)."""
        pairs = zip(self.edges, self._cells(points), strict=True)
        return np.array([np.diff(axis)[cell] for axis, cell in pairs])

    def _cells(self, points: np.ndarray) -> np.ndarray:
        pairs = zip(self.edges, points, strict=True)
        return np.array([axis[1:-1].searchsorted(along) for axis, along in pairs])
