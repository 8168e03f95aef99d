"""A beam model of the Z24 bridge, as a source of simulated healthy readings.

Only the spans are the bridge's own. The sections are those of a typical box girder of its size.
Nothing here has been fitted to a measured reading.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from scipy.stats import norm, qmc, triang

from shmlib.structures.frame import Frame, natural_modes

SPANS, PIER_HEIGHT, ELEMENT = (14, 30, 14), 6, 2  # m
DENSITY, SHEAR_RATIO = 2500, 1 / 2.4  # kg/m³, and G/E for a Poisson's ratio of 0.2
COLDEST, COMMONEST, WARMEST, REFERENCE = -10, 8, 36, 10  # °C

# Area, torsion constant, lateral and in-plane second moments of area (m², m⁴).
GIRDER = np.array([3.9, 1.5, 17.0, 0.60])  # two cells, 8.6 m wide and 1.1 m deep
PIER = np.array([2.0, 0.10, 4.2, 0.027])  # a wall, 5 m by 0.4 m
ASPHALT = np.array([0.76, 0.15, 3.7, 0.14])  # 7.6 m by 0.1 m, about the composite's centroid
DECK_MASS, DECK_POLAR = 12_500, 62_000  # of one metre, with surfacing and kerbs
FOOTING = np.array([2e9, 2e9, 3e9, 2e10, 4e9, 2e10])  # N/m and N m/rad
ABUTMENT = np.array([2e9, 1e9, 2e9, 1e10, 0, 0])  # buried in the embankments
TWIST = np.array([0, 1, 0, 0])
REDUCED_MODES = 12


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """How weather and chance are taken to act on the bridge.

    Attributes:
        frost_share: The share of readings below 0 °C: six or seven weeks of a Swiss year.
        concrete_slope: The change in concrete's modulus for each kelvin.
        thawed_asphalt: The asphalt's effective modulus above 0 °C, in GPa: it slips and creeps.
        frozen_asphalt: Its modulus at -10 °C, when ice bonds it. It rises linearly from 0 °C.
        frozen_ground: How many times stiffer the abutments' soil is at -10 °C.
        concrete_scatter: Relative scatter of the modulus, from gradients and moisture.
        soil_scatter: Relative scatter of the soil springs, from ground water.
        noise: Relative error in identifying each frequency.
    """

    frost_share: float = 0.13
    concrete_slope: float = -0.003
    thawed_asphalt: float = 2.0
    frozen_asphalt: float = 25.0
    frozen_ground: float = 2.0
    concrete_scatter: float = 0.01
    soil_scatter: float = 0.03
    noise: float = 0.005

    def __post_init__(self) -> None:
        if not 0 <= self.frost_share < 1:
            raise ValueError(f"frost_share must be at least 0 and below 1, not {self.frost_share}")


class Z24Model:
    """Three spans on two piers, held by soil springs.

    Attributes:
        frame: The nodes: the deck's from end to end, then each pier's from the top down.
        lines: The node numbers along the deck and along each pier.
        modulus: The concrete's modulus at 10 °C, in GPa.
        soil: A factor on the nominal springs under the piers.
        torsion: A factor on the girder's nominal torsion constant.
    """

    def __init__(self) -> None:
        deck = [(x, 0) for x in range(0, sum(SPANS) + 1, ELEMENT)]
        tops = np.cumsum(SPANS[:2])
        depths = range(ELEMENT, PIER_HEIGHT + 1, ELEMENT)
        nodes = deck + [(x, -depth) for x in tops for depth in depths]
        self.frame = frame = Frame(nodes)
        self.lines = [list(range(len(deck)))]
        self.lines += [[nodes.index((x, -depth)) for depth in (0, *depths)] for x in tops]
        self.modulus, self.soil, self.torsion = 37.0, 1.0, 1.0

        girder = list(pairwise(self.lines[0]))
        piers = [member for line in self.lines[1:] for member in pairwise(line)]
        gigapascal = 1e9 * np.array([1, SHEAR_RATIO, 1, 1])
        ends, feet = [0, len(deck) - 1], [line[-1] for line in self.lines[1:]]
        self._mass = frame.mass(girder, DECK_MASS, DECK_POLAR)
        self._mass += frame.mass(piers, DENSITY * PIER[0], DENSITY * PIER[2:].sum())
        # Stiffness is a weighted sum of these: concrete, its twist, asphalt, and the springs.
        self._parts = np.array(
            [
                frame.stiffness(girder, gigapascal * GIRDER * (1 - TWIST))
                + frame.stiffness(piers, gigapascal * PIER),
                frame.stiffness(girder, gigapascal * GIRDER * TWIST),
                frame.stiffness(girder, gigapascal * ASPHALT),
                frame.springs(feet, FOOTING),
                frame.springs(ends, ABUTMENT),
            ]
        )

    def modes(self, temperature: float = REFERENCE, count: int = 4) -> tuple[np.ndarray, ...]:
        """Frequencies in Hz, and shapes of shape (count, nodes, 6), at one temperature."""
        weights = self._weights(np.array([temperature]), Assumptions())[0]
        values, shapes = natural_modes(np.tensordot(weights, self._parts, 1), self._mass, count)
        return values, shapes.T.reshape(count, -1, 6)

    def calibrate(self, means: ArrayLike) -> Self:
        """Adjust ``modulus``, ``soil`` and ``torsion`` until a year's means are ``means`` (Hz)."""
        year = _temperatures((np.arange(50) + 0.5) / 50, Assumptions().frost_share)

        def misfit(logarithms: np.ndarray) -> np.ndarray:
            self.modulus, self.soil, self.torsion = np.exp(logarithms)
            return self._frequencies(self._weights(year, Assumptions())).mean(axis=0) / means - 1

        start = np.log([self.modulus, self.soil, self.torsion])
        errors = misfit(least_squares(misfit, start, diff_step=1e-4, xtol=1e-4, gtol=1e-6).x)
        if np.abs(errors).max() > 0.02:
            raise ValueError(f"the model cannot come within 2% of {means!s}; check these means")
        return self

    def sample(
        self, rows: int = 1000, assumptions: Assumptions | None = None, *, seed: int = 0
    ) -> pd.DataFrame:
        """Simulated ``f1`` to ``f3`` and ``temperature``, from a Latin hypercube.

        Its strata give the two temperature ranges, below and above 0 °C, their exact shares.
        """
        assumed = assumptions or Assumptions()
        cube = qmc.LatinHypercube(6, seed=seed).random(rows)
        temperature = _temperatures(cube[:, 0], assumed.frost_share)
        chance = norm.ppf(cube[:, 1:])
        weights = self._weights(temperature, assumed)
        weights[:, :2] *= np.exp(assumed.concrete_scatter * chance[:, :1])
        weights[:, 3:] *= np.exp(assumed.soil_scatter * chance[:, 1:2])
        values = self._frequencies(weights) * (1 + assumed.noise * chance[:, 2:])
        table = pd.DataFrame(values, columns=["f1", "f2", "f3"]).assign(temperature=temperature)
        table.attrs = {"origin": "simulated", "source": "our finite-element model of Z24"}
        return table

    def _weights(self, temperature: np.ndarray, assumed: Assumptions) -> np.ndarray:
        concrete = self.modulus * (1 + assumed.concrete_slope * (temperature - REFERENCE))
        frozen = [COLDEST, 0]
        asphalt = np.interp(temperature, frozen, [assumed.frozen_asphalt, assumed.thawed_asphalt])
        ground = np.interp(temperature, frozen, [assumed.frozen_ground, 1])
        footings = np.full_like(ground, self.soil)  # below the reach of frost
        return np.column_stack([concrete, concrete * self.torsion, asphalt, footings, ground])

    def _frequencies(self, weights: np.ndarray) -> np.ndarray:
        """Three frequencies for each row of weights, in the span of the average state's modes."""
        average = np.tensordot(weights.mean(axis=0), self._parts, 1)
        _, basis = natural_modes(average, self._mass, REDUCED_MODES)
        reduced = np.tensordot(weights, basis.T @ self._parts @ basis, 1)
        return np.sqrt(np.linalg.eigvalsh(reduced)[:, :3]) / (2 * np.pi)


def _temperatures(probability: np.ndarray, frost_share: float) -> np.ndarray:
    """Quantiles of a year: one triangular distribution below 0 °C, and one above."""
    cold = probability < frost_share
    temperature = np.empty_like(probability)
    temperature[cold] = triang.ppf(probability[cold] / frost_share, 1, COLDEST, -COLDEST)
    warm = (probability[~cold] - frost_share) / (1 - frost_share)
    temperature[~cold] = triang.ppf(warm, COMMONEST / WARMEST, 0, WARMEST)
    return temperature
