"""Simulated stand-ins for bridges of which only mean frequencies and counts are published."""

import numpy as np
import pandas as pd

from shmlib.records import modes


def simulate_pair(
    source: pd.DataFrame,
    target: pd.DataFrame,
    *,
    scatter: float,
    correlation: float,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Draw Gaussian readings around the mean frequencies of two bridges.

    Args:
        source: One row for each ``condition``, with its number of ``rows`` and ``f1``, ``f2``, ...
        target: The same for the other bridge. Any condition but "healthy" is abnormal.
        scatter: Each mode's standard deviation, in percent of its mean.
        correlation: Between any two modes, as weather and traffic would cause.
        seed: Seeds the draw.

    Returns:
        The source's healthy readings, the target's healthy ones, and the target's abnormal ones.
    """
    if not (0 < scatter <= 20 and 0 <= correlation < 1):
        raise ValueError("scatter must be a percentage up to 20, and correlation from 0 to below 1")
    rng = np.random.default_rng(seed)

    def draw(means: pd.DataFrame) -> pd.DataFrame:
        centres = means[modes(means)].to_numpy().repeat(means["rows"].astype(int), axis=0)
        chance = np.sqrt(1 - correlation) * rng.standard_normal(centres.shape)
        chance += np.sqrt(correlation) * rng.standard_normal((len(centres), 1))
        table = pd.DataFrame(centres * (1 + scatter / 100 * chance), columns=modes(means))
        table.attrs = {"origin": "simulated", "source": "drawn around the transfer paper's means"}
        return table

    healthy = target["condition"] == "healthy"
    return (
        draw(source[source["condition"] == "healthy"]),
        draw(target[healthy]),
        draw(target[~healthy]),
    )
