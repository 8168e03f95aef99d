"""Resampling that keeps to the season."""

import numpy as np
import pandas as pd

BLOCK_DAYS = 15
SEASON_DAYS = 7
LONGEST_GAP_DAYS = 62
_YEAR = 365


def resample_weather(
    weather: pd.DataFrame, days: pd.DatetimeIndex, *, seed: int = 0
) -> pd.DataFrame:
    """Make new weather by joining blocks of 15 real days, each from the same time of year.

    Whole blocks keep heat waves and cold spells, and the link between temperature and humidity.
    Where a block meets a gap in ``weather``, a single day of the same season fills it.

    Args:
        weather: Daily values indexed by day. Gaps are allowed, but no part of the year longer
            than two months may be missing altogether.
        days: The consecutive days to fill.
        seed: Chooses the blocks.

    Returns:
        The columns of ``weather``, indexed by ``days``.
    """
    weather = weather.dropna()
    known = pd.DatetimeIndex(weather.index)
    _require_every_season(known)
    rng = np.random.default_rng(seed)
    single = draw_in_season(known, days, rng)
    into_block = np.arange(len(days)) % BLOCK_DAYS
    block_start = known[single[np.arange(len(days)) - into_block]]
    in_block = known.get_indexer(block_start + pd.to_timedelta(into_block, unit="D"))
    return weather.iloc[np.where(in_block >= 0, in_block, single)].set_axis(days)


def draw_in_season(
    known: pd.DatetimeIndex, wanted: pd.DatetimeIndex, rng: np.random.Generator
) -> np.ndarray:
    """For each wanted time, the position of a random known time at that time of year.

    The draw is from within a week of the date, in any year; where ``known`` has a gap, from
    the week on either side of the gap's nearer edge.
    """
    order = np.argsort(known.day_of_year, kind="stable")
    dates = known.day_of_year.to_numpy()[order]
    dates = np.concatenate([dates - _YEAR, dates, dates + _YEAR])
    target = wanted.day_of_year.to_numpy()
    after = np.searchsorted(dates, target).clip(1, len(dates) - 1)
    reach = SEASON_DAYS + np.minimum(abs(dates[after] - target), abs(target - dates[after - 1]))
    first = np.searchsorted(dates, target - reach)
    last = np.searchsorted(dates, target + reach, side="right")
    return order[rng.integers(first, last) % len(known)]


def _require_every_season(known: pd.DatetimeIndex) -> None:
    dates = np.unique(known.day_of_year)
    gap = np.diff(dates, append=dates[:1] + _YEAR).max(initial=0) - 1 if len(dates) else _YEAR
    if gap > LONGEST_GAP_DAYS:
        raise ValueError(
            f"The weather leaves {gap} consecutive days of the year uncovered, and at most "
            f"{LONGEST_GAP_DAYS} can be filled; supply about a whole year."
        )
