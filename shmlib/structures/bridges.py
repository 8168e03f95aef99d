"""Simulated stand-ins for bridges of which only mean frequencies and counts are published."""

import numpy as np
import pandas as pd

from shmlib.records import modes


def simulate_from_means(
    means: pd.DataFrame, *, scatter: float = 1.5, correlation: float = 0.3, seed: int = 0
) -> pd.DataFrame:
    """Draw Gaussian readings around the mean frequencies of each condition of a bridge.

    Args:
        means: One row for each ``condition``, with its number of ``rows`` and ``f1``, ``f2``, ...
        scatter: Each mode's standard deviation, in percent of its mean.
        correlation: Between any two modes, as weather and traffic would cause.
        seed: Seeds the draw.

    Returns:
        The frequencies and the ``condition`` of each reading.
    """
    if not (0 < scatter <= 20 and 0 <= correlation < 1):
        raise ValueError("scatter must be a percentage up to 20, and correlation from 0 to below 1")
    names = modes(means)
    table = means.loc[means.index.repeat(means["rows"].astype(int)), [*names, "condition"]]
    draws = np.random.default_rng(seed).standard_normal((len(table), len(names) + 1))
    chance = np.sqrt(correlation) * draws[:, :1] + np.sqrt(1 - correlation) * draws[:, 1:]
    table[names] *= 1 + scatter / 100 * chance
    table.attrs = {"origin": "simulated", "source": "drawn around the transfer paper's means"}
    return table.reset_index(drop=True)
