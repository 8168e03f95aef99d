"""Random drift for the simulated records and weather."""

import numpy as np
from scipy.signal import lfilter


def persistent_noise(
    rng: np.random.Generator, shape: int | tuple[int, int], persistence: float
) -> np.ndarray:
    """Gaussian noise of unit variance. ``persistence`` is the correlation of successive rows."""
    shocks = rng.standard_normal(shape)
    shocks[1:] *= np.sqrt(1 - persistence**2)
    return lfilter([1], [1, -persistence], shocks, axis=0)
