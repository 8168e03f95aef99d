"""Euler-Bernoulli beams in three dimensions: just enough finite elements for a bridge's modes.

Each node moves along x, y and z (upwards) and turns about them, in that order. Units are SI.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

Members = Iterable[tuple[int, int]]

_ROD_STIFFNESS = np.array([[1, -1], [-1, 1]])
_ROD_MASS = np.array([[2, 1], [1, 2]]) / 6
_BEAM_STIFFNESS = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
_BEAM_MASS = (
    np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]) / 420
)


class Frame:
    """Assembles matrices, of shape (6 × nodes, 6 × nodes), for members that join pairs of nodes.

    Members lie in the x-z plane, so "lateral" always means along y.

    Args:
        nodes: Coordinates x and z, of shape (nodes, 2).
    """

    def __init__(self, nodes: ArrayLike) -> None:
        self.nodes = np.asarray(nodes, dtype=float)

    def stiffness(self, members: Members, rigidities: ArrayLike) -> np.ndarray:
        """Stiffness from a section's ``EA``, ``GJ``, lateral ``EI`` and in-plane ``EI``."""
        return self._assemble(members, rigidities, _ROD_STIFFNESS, _BEAM_STIFFNESS, (-1, -3))

    def mass(self, members: Members, mass: float, polar: float) -> np.ndarray:
        """Consistent mass, from the mass and the polar moment of inertia of one metre."""
        return self._assemble(members, [mass, polar, mass, mass], _ROD_MASS, _BEAM_MASS, (1, 1))

    def springs(self, nodes: list[int], stiffness: ArrayLike) -> np.ndarray:
        """Springs to the ground at each of ``nodes``: six values, one for each freedom."""
        diagonal = np.zeros((len(self.nodes), 6))
        diagonal[nodes] = stiffness
        return np.diag(diagonal.ravel())

    def _assemble(
        self,
        members: Members,
        section: ArrayLike,
        rod: np.ndarray,
        beam: np.ndarray,
        powers: tuple[int, int],
    ) -> np.ndarray:
        axial, twist, lateral, in_plane = np.asarray(section)
        whole = np.zeros((6 * len(self.nodes),) * 2)
        for start, end in members:
            length = np.linalg.norm(self.nodes[end] - self.nodes[start])
            local = np.zeros((12, 12))
            for value, freedoms in [(axial, [0, 6]), (twist, [3, 9])]:
                local[np.ix_(freedoms, freedoms)] = value * rod * length ** powers[0]
            # A positive turn about z raises y, but a positive turn about y lowers z.
            for value, freedoms, arm in [
                (lateral, [1, 5, 7, 11], length),
                (in_plane, [2, 4, 8, 10], -length),
            ]:
                arms = np.outer([1, arm, 1, arm], [1, arm, 1, arm])
                local[np.ix_(freedoms, freedoms)] = value * beam * arms * length ** powers[1]
            cosine, sine = (self.nodes[end] - self.nodes[start]) / length
            turn = np.kron(np.eye(4), [[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
            place = np.r_[6 * start : 6 * start + 6, 6 * end : 6 * end + 6]
            whole[np.ix_(place, place)] += turn.T @ local @ turn
        return whole


def natural_modes(
    stiffness: np.ndarray, mass: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest frequencies in Hz, and their shapes as columns of unit modal mass."""
    # Seeking the largest 1/ω² keeps its accuracy beside very stiff supports.
    inverse, shapes = eigh(mass, stiffness, subset_by_index=[len(mass) - count, len(mass) - 1])
    return inverse[::-1] ** -0.5 / (2 * np.pi), (shapes / np.sqrt(inverse))[:, ::-1]
