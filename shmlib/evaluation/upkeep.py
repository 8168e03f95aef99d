"""When a detector goes stale, and what refitting it on recent readings does."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from shmlib.evaluation.assessor import Assessor
from shmlib.evaluation.futures import States, assess_states
from shmlib.structures.damage import apply_drop


def stale_from(errors: xr.DataArray, *, margin: float) -> xr.DataArray:
    """The decade from which a rate stays more than ``margin`` above that of the first decade.

    Args:
        errors: Rates over ``decade`` and any other dimensions.
        margin: The rise that counts, as a share: 0.02 is two percentage points.

    Returns:
        The decade; infinity for never, and NaN where the first or the last decade has no rate.
    """
    rise = errors - errors.isel(decade=0, drop=True)
    last_fresh = errors["decade"].where(rise <= margin).max("decade")
    first_stale = errors["decade"].where(errors["decade"] > last_fresh, np.inf).min("decade")
    return first_stale.where(rise.isel(decade=-1, drop=True).notnull())


def assess_with_refits(
    fit: Callable[[pd.DataFrame], Assessor],
    record: pd.DataFrame,
    states: States,
    *,
    refits: Sequence[str | pd.Timestamp] | pd.DatetimeIndex,
    days: int,
) -> pd.DataFrame:
    """Refit at each date on the days before it, and judge the readings until the next refit.

    No reading is judged by a detector that has seen it. The calibration readings are taken as
    healthy without a check, as an owner who has had no alarm would take them.

    Args:
        fit: Returns an assessor, given the calibration readings.
        record: The structure's readings. Those before the first refit are not judged.
        states: Percentage drops by name. They apply to the judged readings only.
        refits: The dates, in order.
        days: The length of each calibration period.

    Returns:
        The columns of :func:`~shmlib.evaluation.futures.assess_states`, by ``state`` and ``time``.
    """
    dates, parts = pd.DatetimeIndex(refits), []
    period = dates.searchsorted(record.index, side="right") - 1
    for number in np.unique(period[period >= 0]):
        date = dates[number]
        calibration = record[
            (record.index >= date - pd.Timedelta(days=days)) & (record.index < date)
        ]
        if calibration.empty:
            raise ValueError(
                f"There is no reading in the {days} days before {date:%Y-%m-%d} to calibrate on. "
                "Refit later, or supply those years."
            )
        parts.append(assess_states({"": fit(calibration)}, record[period == number], states))
    if not parts:
        raise ValueError("No reading follows the first refit. Refit earlier.")
    return pd.concat(parts).droplevel("detector").sort_index()


def worsening(record: pd.DataFrame, drop: pd.Series, *, start: str, end: str) -> pd.DataFrame:
    """A copy of the record with damage that grows evenly from nothing to ``drop`` percent."""
    over = pd.Timestamp(end) - pd.Timestamp(start)
    return apply_drop(record, drop, only=list(drop.index), since=start, over=over)
