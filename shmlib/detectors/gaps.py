"""A causal way through missing modes, for detectors that need every mode in every reading."""

import numpy as np

from shmlib.detectors.clock import DAY, elapsed, latest

#: How long a value may stand in for those missing after it, in seconds.
CARRY = DAY


def carry_forward(seconds: np.ndarray, values: np.ndarray, longest: int = CARRY) -> np.ndarray:
    """Replace each NaN by the last value in its column, if that is recent enough."""
    present = ~np.isnan(values)
    if present.all():
        return values
    clock, source = elapsed(seconds), latest(present)
    recent = (source >= 0) & (clock[:, None] - clock[source] <= longest)
    return np.where(recent, np.take_along_axis(values, source, axis=0), np.nan)


def expected_values(values: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Replace each NaN by its Gaussian conditional mean, given the rest of its row."""
    missing = np.isnan(values)
    filled, waiting = values.copy(), np.flatnonzero(missing.any(axis=1))
    while len(waiting):
        absent = missing[waiting[0]]
        alike = (missing[waiting] == absent).all(axis=1)
        rows, waiting, given = waiting[alike], waiting[~alike], covariance[~absent]
        slopes = np.linalg.lstsq(given[:, ~absent], given[:, absent])[0]
        filled[np.ix_(rows, absent)] = mean[absent] + (values[rows] - mean)[:, ~absent] @ slopes
    return filled
