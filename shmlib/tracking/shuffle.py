"""Testing a tracker: hide a known record among spurious poles, and count what comes back."""

import numpy as np
import pandas as pd

from shmlib.records import covariates, modes

BAND = (0.6, 1.25)  # of spurious poles, as multiples of the lowest and highest mode
DAMPING, SPURIOUS_DAMPING = (1.0, 0.3), (3.0, 1.0)  # median in %, and scatter of the logarithm
SHAPE_ERROR = 0.25


def as_poles(
    record: pd.DataFrame, *, spurious: float = 3.0, channels: int = 0, seed: int = 0
) -> pd.DataFrame:
    """Shuffle a record's frequencies among simulated spurious poles.

    Args:
        record: The true frequencies, and any weather.
        spurious: The mean number of spurious poles at each time, spread evenly over the band.
        channels: If not 0, add simulated damping, and mode shapes at so many sensors. A mode's
            shape is a beam's with noise, and a spurious pole's is random.
        seed: Seeds the spurious poles and the order.
    """
    rng = np.random.default_rng(seed)
    true = record[modes(record)].to_numpy()
    row, mode = np.nonzero(np.isfinite(true))
    extra = np.repeat(np.arange(len(record)), rng.poisson(spurious, len(record)))
    band = np.nanmedian(true, axis=0)
    false = rng.uniform(BAND[0] * band.min(), BAND[1] * band.max(), len(extra))
    rows = np.r_[row, extra]
    poles = record[covariates(record)].iloc[rows].assign(frequency=np.r_[true[row, mode], false])
    if channels:
        poles["damping"] = np.r_[
            rng.lognormal(np.log(DAMPING[0]), DAMPING[1], len(row)),
            rng.lognormal(np.log(SPURIOUS_DAMPING[0]), SPURIOUS_DAMPING[1], len(extra)),
        ]
        shapes = SHAPE_ERROR * (rng.standard_normal((len(rows), channels, 2)) @ [1, 1j]) / 2**0.5
        places = np.arange(1, channels + 1) / (channels + 1)
        shapes[: len(row)] += np.sin(np.pi * np.outer(mode + 1, places))
        shapes *= np.exp(2j * np.pi * rng.random((len(rows), 1)))
        poles[[f"shape_{channel + 1}" for channel in range(channels)]] = shapes
    poles.attrs = record.attrs | {"origin": "simulated"}
    return poles.iloc[np.lexsort([rng.random(len(rows)), rows])]


def score(tracked: pd.DataFrame, truth: pd.DataFrame) -> pd.Series:
    """Compare a tracked record with the true one, at the times of ``truth``.

    Returns:
        ``right``, the share of the true values that are in their own column, and ``wrong``, the
        share of the tracked values that are spurious or another mode's.
    """
    true = truth[modes(truth)]
    found = tracked[modes(tracked)].reindex(true.index)
    right = found.reindex(columns=true.columns).eq(true).sum().sum()
    return pd.Series(
        {"right": right / true.count().sum(), "wrong": 1 - right / found.count().sum()}
    )
