"""When a detector goes stale, and what refitting it on recent readings does."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from shmlib.evaluation.assessor import Assessor
from shmlib.evaluation.futures import States, assess_states
from shmlib.structures.damage import apply_drop

MEAN = "Mean of all models"


def stale_from(errors: xr.DataArray, *, margin: float) -> xr.DataArray:
    """The decade from which a rate stays more than ``margin`` above that of the first decade.

    Args:
        errors: Rates over ``decade`` and any other dimensions.
        margin: The rise that counts, as a share: 0.02 is two percentage points.

    Returns:
        The decade; infinity for never, and NaN where the first or the last decade has no rate.
    """
    return _above_from(errors, errors.isel(decade=0, drop=True) + margin)


def staleness(
    errors: xr.DataArray, *, false_alarm_margin: float = 0.02, miss_margin: float = 0.10
) -> xr.Dataset:
    """When each detector goes ``noisy`` or ``deaf``, in each climate model and in their mean.

    A limit is today's rate plus a margin. Today's rate is the mean of all runs in the first
    decade, when they have hardly parted, so that no one run's sampling error moves its limit.

    Args:
        errors: From :func:`~shmlib.evaluation.futures.ensemble_errors`. The first state is the
            healthy one, and the second is the damage whose misses count.
        false_alarm_margin: The rise in false alarms that makes a detector noisy, as a share.
        miss_margin: The rise in misses that makes it deaf.

    Returns:
        ``rate``, ``limit``, and ``since``, the decade as :func:`stale_from` gives it. ``way``
        takes the place of ``state``, and the first ``model`` is the mean of the others.
    """
    margins = xr.DataArray([false_alarm_margin, miss_margin], {"way": ["noisy", "deaf"]})
    rate = errors.isel(state=margins.copy(data=[0, 1]))
    limit = rate.isel(decade=0, drop=True).mean(["model", "scenario"]) + margins
    rate = xr.concat([rate.mean("model").expand_dims(model=[MEAN]), rate], "model")
    parts = {"rate": rate, "limit": limit, "since": _above_from(rate, limit)}
    return xr.Dataset(parts, attrs=errors.attrs)


def verdicts(since: xr.DataArray) -> pd.Series:
    """The ``since`` of :func:`staleness` in words, such as ``"noisy from 2080"``."""

    def in_words(decades: pd.Series) -> str:
        found = [f"{way} from {year:.0f}" for way, year in decades.items() if np.isfinite(year)]
        return ", ".join(found) or ("not stale" if decades.notna().all() else "no data")

    choices = since.isel(way=0, drop=True).to_series().index
    decades = since.transpose(..., "way").to_numpy().reshape(len(choices), -1)
    return pd.DataFrame(decades, choices, since.indexes["way"]).apply(in_words, axis=1)


def _above_from(rates: xr.DataArray, limit: xr.DataArray) -> xr.DataArray:
    """The decade from which every rate is above the limit."""
    excess, decades = rates - limit, rates["decade"]
    last_below = decades.where(excess <= 0, -np.inf).max("decade")
    first_above = decades.where((decades > last_below) & (excess > 0), np.inf).min("decade")
    return first_above.where(excess.isel(decade=-1, drop=True).notnull())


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
