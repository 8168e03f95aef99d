"""A smooth function of up to three variables, tabulated once as a cubic spline.

SciPy's ``NdBSpline`` would need a call for each derivative. Here one pass gives them all.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_interp_spline

# The four uniform cubic B-splines within a cell, as coefficients of 1, t, t² and t³.
_SPLINES = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
_DIFFERENTIATE = np.diag([1.0, 2.0, 3.0], k=-1)
_BASIS = np.stack([_SPLINES, _SPLINES @ _DIFFERENTIATE, _SPLINES @ _DIFFERENTIATE @ _DIFFERENTIATE])


class SplineTable:
    """Interpolates ``function``, from (n, dims) to (n, outputs), on the box from 0 to ``cells``."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray], cells: np.ndarray) -> None:
        self.cells = cells
        # A sample in the middle of each end cell stands in for a boundary condition.
        axes = [np.sort([*range(count + 1), 0.5, count - 0.5]) for count in cells]
        shape = tuple(len(axis) for axis in axes)
        nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        spline = function(nodes.reshape(-1, len(cells))).reshape(*shape, -1)
        for dim, (axis, count) in enumerate(zip(axes, cells, strict=True)):
            fitted = make_interp_spline(axis, spline, t=np.arange(-3.0, count + 4), axis=dim)
            spline = np.moveaxis(fitted.c, 0, dim)
        self._coefficients = np.ascontiguousarray(spline.reshape(-1, spline.shape[-1]).T)
        self._strides = np.ravel_multi_index(tuple(np.eye(len(cells), dtype=int)), shape)
        self._patch = self._strides @ np.indices([4] * len(cells)).reshape(len(cells), -1)

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The function at ``points`` (dims, n), with its first and second derivatives.

        The shapes are (outputs, n), (dims, outputs, n) and (dims, dims, outputs, n). Points come
        last because NumPy is fastest along the last axis.
        """
        dims, count = points.shape
        cell = np.minimum(points.astype(int), self.cells[:, None] - 1)
        patch = self._coefficients.take(self._patch[:, None] + self._strides @ cell, axis=1)
        # Sum over one axis at a time. A key lists the axes along which its part is differentiated.
        parts: dict[tuple[int, ...], np.ndarray] = {(): patch}
        for dim, t in enumerate(points - cell):
            weights = _BASIS @ np.array([np.ones(count), t, t * t, t * t * t])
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
