"""Daily weather at a site to 2100, for any set of climate models and scenarios."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from shmlib.climate.seasons import resample_weather
from shmlib.datasets.atlas import BASELINE, Names, regional_warming
from shmlib.datasets.weather import station_weather

FUTURE_DAYS = pd.date_range("2015", "2100-12-31", name="time")

# The coordinates are those of the NEX cells that the climate paper uses.
_STUDY_SITES = {"Bern": ("WCE", 47.125, 7.625), "Perth": ("SAU", -31.875, 115.875)}


@dataclass(frozen=True, eq=False)
class Site:
    """A place whose weather is to be projected.

    Attributes:
        weather: Daily means indexed by day: ``temperature`` in °C, perhaps ``humidity`` in %.
        region: Its IPCC reference region, which gives the warming when there is no NEX folder.
        latitude: Degrees north. Needed only if a NEX folder holds more than one place.
        longitude: Degrees east, from -180 or from 0.
    """

    weather: pd.DataFrame
    region: str = ""
    latitude: float | None = None
    longitude: float | None = None


def study_site(station: str, data: str = "auto") -> Site:
    """The site of Z24 (``"Bern"``) or of the slab (``"Perth"``), with its station's weather."""
    return Site(station_weather(station, data), *_STUDY_SITES[station])


def future_weather(
    site: Site,
    *,
    models: Names = None,
    scenarios: Names = None,
    nex_folder: str | Path = "",
    data: str = "auto",
    seed: int = 0,
) -> xr.Dataset:
    """Daily weather for 2015-2100, on the scale of the site's own weather.

    By default the site's weather is resampled in seasonal blocks, and each model's regional
    warming is added. All runs share one sequence of weather, so they differ by their warming
    alone. Changes in variability and in humidity are left out.

    With a NEX folder, each run is the model's own daily weather, corrected month by month to the
    site's by quantile delta mapping. Days that the folder lacks are NaN.

    Args:
        site: Where, and its past weather.
        models: Names, as a list or separated by commas. By default, all that have the scenarios.
        scenarios: Likewise. By default all four, or those in the NEX folder.
        nex_folder: A folder of NEX-GDDP-CMIP6 files, to use instead of the regional warming.
        data: The source of the warming; see :func:`shmlib.datasets.atlas.regional_warming`.
        seed: Chooses the sequence of weather.

    Returns:
        ``temperature`` and, if the site has it, ``humidity`` over ``model``, ``scenario`` and
        ``time``, in single precision.
    """
    warming = regional_warming(site.region, models=models, scenarios=scenarios, data=data)
    future = _add_warming(_reference_years(site.weather), warming, seed)
    if site.weather.attrs.get("origin") == "simulated":
        future.attrs["origin"] = "simulated"
    return future


def _reference_years(weather: pd.DataFrame) -> pd.DataFrame:
    """The baseline years where the weather covers most of them, and otherwise all it has."""
    weather = weather.dropna().sort_index().rename_axis("time")
    baseline = weather.loc[BASELINE]
    return baseline if len(baseline) > 15 * 365 else weather


def _add_warming(weather: pd.DataFrame, warming: xr.DataArray, seed: int) -> xr.Dataset:
    resampled = resample_weather(weather, FUTURE_DAYS, seed=seed).astype(np.float32)
    # Recent weather already holds some of the warming, which must not be counted twice.
    past = _on_days(warming, pd.DatetimeIndex(weather.index)).mean("time")
    future = resampled.to_xarray()
    future["temperature"] = _on_days(warming - past, FUTURE_DAYS) + future["temperature"]
    source = f"{weather.attrs.get('source', 'weather')}, resampled, plus {warming.attrs['source']}"
    future = xr.broadcast(future)[0].transpose(*warming.dims)
    return future.assign_attrs(origin="projected", source=source)


def _on_days(monthly: xr.DataArray, days: pd.DatetimeIndex) -> xr.DataArray:
    """Interpolate between the middles of the months, holding the first and last values."""
    middles = monthly.indexes["time"].to_julian_date() + 14.5
    dates = days.to_julian_date()
    values = np.apply_along_axis(
        lambda curve: np.interp(dates, middles, curve).astype(np.float32), -1, monthly.to_numpy()
    )
    return xr.DataArray(values, {**monthly.coords, "time": days}, monthly.dims)
