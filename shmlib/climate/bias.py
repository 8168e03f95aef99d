"""Bias correction: making a model's values agree with a thermometer's."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from shmlib.records import inherited_origin

WINDOW_YEARS = 30
FEWEST_VALUES = 10

Sample: TypeAlias = xr.DataArray | pd.Series


class _TooFewValuesError(ValueError):
    """A reference sample is too small to give quantiles."""


def correct_bias(
    observed: Sample,
    modelled: Sample,
    projected: Sample,
    method: str = "delta",
    *,
    seasonal: bool = False,
) -> xr.DataArray:
    """Correct a projection by what separates model and observations in a reference period.

    ``"quantile"`` is the climate paper's quantile mapping. A value is replaced by the observed
    value that has the same cumulative probability, interpolating because the samples differ in
    size. Nothing can come out beyond the observed range, so this erases warming at the extremes.

    ``"delta"`` is quantile delta mapping. A value is ranked among the 30 projected years around
    its decade, and shifted by the model's bias at that rank. The model's change in every
    quantile survives, and nothing is clipped.

    Args:
        observed: Observations over ``time`` in the reference period.
        modelled: The model in the same period. Its length and calendar may differ.
        projected: The model in the period to correct. Other dimensions are broadcast, so a
            whole ensemble can be corrected at once. Missing values stay missing.
        method: ``"delta"`` or ``"quantile"``.
        seasonal: Correct each calendar month on its own. This needs every month in the
            reference period, preferably several times.

    Returns:
        An array like ``projected``. If an input is named ``humidity`` or ``hurs``, or has the
        units ``%``, the result is kept within 0-100. A series whose reference period has too few
        values, such as a grid's cell in the sea, is NaN; if all have too few, that is an error.
    """
    if method not in _METHODS:
        raise ValueError(f"There is no method {method!r}; choose from {', '.join(_METHODS)}.")
    observed = _over_time(observed, "observed")
    modelled = _over_time(modelled, "modelled")
    projected = _over_time(projected, "projected")
    samples = (observed, modelled, projected)
    if len({a.attrs["units"] for a in (modelled, projected) if "units" in a.attrs}) > 1:
        raise ValueError("modelled and projected have different units; convert one of them.")

    years = _calendar(projected, "year")
    months = [_calendar(a, "month") if seasonal else np.zeros(a.sizes["time"]) for a in samples]

    shortages: list[_TooFewValuesError] = []

    def correct_series(seen: np.ndarray, model: np.ndarray, future: np.ndarray) -> np.ndarray:
        result = np.full(future.shape, np.nan, np.result_type(future, np.float32))
        present = np.isfinite(future)
        for month in np.unique(months[2][present]):
            rows = present & (months[2] == month)
            try:
                result[rows] = _METHODS[method](
                    _reference(seen[months[0] == month], "observed", month),
                    _reference(model[months[1] == month], "modelled", month),
                    future[rows],
                    years[rows],
                )
            except _TooFewValuesError as shortage:
                shortages.append(shortage)
                return np.full_like(result, np.nan)
        return result

    corrected = xr.apply_ufunc(
        correct_series,
        observed.rename(time="observed_time"),
        modelled.rename(time="modelled_time"),
        projected,
        input_core_dims=[["observed_time"], ["modelled_time"], ["time"]],
        output_core_dims=[["time"]],
        vectorize=True,
    ).transpose(..., *projected.dims)
    if shortages and corrected.isnull().all():
        raise shortages[0]
    if any(a.name in ("humidity", "hurs") or a.attrs.get("units") == "%" for a in samples):
        corrected = corrected.clip(0, 100)
    corrected.attrs = projected.attrs | {k: v for k, v in observed.attrs.items() if k == "units"}
    corrected.attrs |= inherited_origin(*samples)
    return corrected.rename(projected.name)


def _map_quantiles(
    observed: np.ndarray, modelled: np.ndarray, projected: np.ndarray, years: np.ndarray
) -> np.ndarray:
    return np.interp(
        _probability(projected, modelled), np.linspace(0, 1, len(observed)), np.sort(observed)
    )


def _map_quantile_deltas(
    observed: np.ndarray, modelled: np.ndarray, projected: np.ndarray, years: np.ndarray
) -> np.ndarray:
    # A long sample has ten values beyond each outermost level, so no freak day sets the bias.
    count = max(50, min(len(observed), len(modelled)) // 20)
    levels = (np.arange(count) + 0.5) / count
    bias = np.quantile(modelled, levels) - np.quantile(observed, levels)
    ranks = np.empty(len(projected))
    earliest, latest = years.min(), max(years.min(), years.max() + 1 - WINDOW_YEARS)
    decades = (years - earliest) // 10
    for decade in np.unique(decades):
        start = np.clip(earliest + 10 * (decade - 1), earliest, latest)
        window = projected[(years >= start) & (years < start + WINDOW_YEARS)]
        ranks[decades == decade] = _probability(projected[decades == decade], window)
    return projected - np.interp(ranks, levels, bias)


_METHODS: dict[str, Callable[..., np.ndarray]] = {
    "delta": _map_quantile_deltas,
    "quantile": _map_quantiles,
}


def _probability(values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The sample's interpolated distribution function; tied values share their middle rank."""
    distinct, counts = np.unique(sample, return_counts=True)
    ranks = np.cumsum(counts) - (counts + 1) / 2
    return np.interp(values, distinct, ranks / max(len(sample) - 1, 1), left=0, right=1)


def _over_time(sample: Sample, role: str) -> xr.DataArray:
    if isinstance(sample, pd.Series):
        sample = xr.DataArray(sample.rename_axis("time"), attrs=sample.attrs)
    if not isinstance(sample, xr.DataArray) or "time" not in sample.dims:
        raise ValueError(f"{role} must be a DataArray with a time dimension, or a Series.")
    return sample


def _calendar(sample: xr.DataArray, field: str) -> np.ndarray:
    """The year or month of each value. Values without dates count as one period."""
    return np.asarray(getattr(sample.indexes.get("time"), field, np.zeros(sample.sizes["time"])))


def _reference(values: np.ndarray, role: str, month: int) -> np.ndarray:
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_VALUES:
        where, remedy = (f" in month {month}", ", or seasonal=False") if month else ("", "")
        raise _TooFewValuesError(
            f"{role} has {len(values)} values{where}, and bias correction needs at least "
            f"{FEWEST_VALUES}; use a longer reference period{remedy}."
        )
    return values
