"""Daily weather at a site to 2100, for any set of climate models and scenarios."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from shmlib.climate.bias import correct_bias
from shmlib.climate.nex import read_nex
from shmlib.climate.nex_files import Place
from shmlib.climate.readings import daily_means
from shmlib.climate.seasons import resample_weather
from shmlib.datasets.atlas import BASELINE, regional_warming
from shmlib.datasets.runs import Names, choose_variables
from shmlib.datasets.weather import station_weather
from shmlib.records import inherited_origin

FUTURE_DAYS = pd.date_range("2015", "2100-12-31", name="time")

# The coordinates are those of the NEX cells that the climate paper uses.
STUDY_SITES = {"Bern": ("WCE", 47.125, 7.625), "Perth": ("SAU", -31.875, 115.875)}
# NASA has corrected its series to observations already, so a larger bias points to another place.
LARGEST_BIAS = 8.0  # K, the mean over the months; about 1,200 m of height
OPPOSITE_SEASONS = -4.0  # K², the covariance of monthly means that swing by ±3 K in antiphase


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

    @property
    def place(self) -> Place | None:
        """Latitude and longitude, if both are known."""
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude


def study_site(station: str, data: str = "auto") -> Site:
    """The site of Z24 (``"Bern"``) or of the slab (``"Perth"``), with its station's weather."""
    return Site(station_weather(station, data), *STUDY_SITES[station])


def future_weather(
    site: Site,
    *,
    models: Names = None,
    scenarios: Names = None,
    variables: Names = None,
    nex_folder: str | Path = "",
    data: str = "auto",
    seed: int = 0,
) -> xr.Dataset:
    """Daily weather for 2015-2100, on the scale of the site's own weather.

    By default the site's weather is resampled in seasonal blocks, and each model's regional
    warming is added. All runs share one sequence of weather, so they differ by their warming
    alone. Changes in variability and in humidity are left out.

    With a NEX folder, each run is the model's own daily weather, corrected month by month to the
    site's by quantile delta mapping. Days that the folder lacks are NaN. A run is refused as being
    of another place if its months are over 8 K from the site's, or its seasons are reversed.

    Args:
        site: Where, and its past weather.
        models: Names, as a list or separated by commas. By default, all that have the scenarios.
        scenarios: Likewise. By default all four, or those in the NEX folder.
        variables: Those that must be there, such as ``"temperature,humidity"``.
        nex_folder: A folder of NEX-GDDP-CMIP6 files, to use instead of the regional warming.
        data: The source of the warming; see :func:`shmlib.datasets.atlas.regional_warming`.
        seed: Chooses the sequence of weather.

    Returns:
        ``temperature`` and, if every source has it, ``humidity`` over ``model``, ``scenario`` and
        ``time``, in single precision.
    """
    choose_variables(variables, site.weather, "The site's weather")
    weather = daily_means(site.weather)
    if nex_folder:
        nex = read_nex(
            nex_folder, site.place, models=models, scenarios=scenarios, variables=variables
        )
        future = _correct_to_site(nex, weather)
    else:
        warming = regional_warming(site.region, models=models, scenarios=scenarios, data=data)
        future = _add_warming(_reference_years(weather), warming, seed)
    return future.assign_attrs(inherited_origin(site.weather))


def _correct_to_site(nex: xr.Dataset, weather: pd.DataFrame) -> xr.Dataset:
    whole_years = pd.date_range(f"{weather.index[0].year}", f"{weather.index[-1].year}-12-31")
    filled = weather.combine_first(resample_weather(weather, whole_years))
    future = nex[[name for name in weather if name in nex]].sel(time=FUTURE_DAYS)
    years, site_years = nex.indexes["time"].year, filled.index.year
    biases = []
    for name in future:
        for model, scenario in product(nex.indexes["model"], nex.indexes["scenario"]):
            run = nex[name].loc[model, scenario]
            shared = np.intersect1d(years[run.notnull().to_numpy()], site_years)
            if not len(shared):
                raise ValueError(
                    f"{model} {scenario} has no {name} in the years of the site's weather, so its "
                    f"bias is unknown; download {site_years[0]}-{site_years[-1]} too."
                )
            # A model's years are not the real ones, so a short record is set against two decades.
            margin = max(0, (20 - len(shared)) // 2)
            observed = filled.loc[site_years.isin(shared), name]
            modelled = run.sel(time=slice(str(shared[0] - margin), str(shared[-1] + margin)))
            if name == "temperature":
                biases.append(
                    _plausible_bias(observed, modelled.to_series(), f"{model} {scenario}")
                )
            future[name].loc[model, scenario] = correct_bias(
                observed, modelled, future[name].loc[model, scenario], seasonal=True
            )
    source = (
        f"{nex.attrs['source']}, corrected by {-np.mean(biases):+.1f} K on average to "
        f"{weather.attrs.get('source', 'the site')}"
    )
    return future.assign_attrs(source=source)


def _plausible_bias(observed: pd.Series, modelled: pd.Series, run: str) -> float:
    """The model's mean bias in K, provided that the two temperatures can be of one place."""
    site, model = (s.groupby(pd.DatetimeIndex(s.index).month).mean() for s in (observed, modelled))
    bias = model - site
    if site.cov(model) < OPPOSITE_SEASONS:
        fault = "has its summer in the site's winter"
    elif bias.abs().mean() > LARGEST_BIAS:
        fault = (
            f"is {bias.abs().mean():.0f} K from the site's weather in an average month (its mean "
            f"is {model.mean():.1f} °C, and the site's {site.mean():.1f} °C)"
        )
    else:
        return bias.mean()
    raise ValueError(
        f"The NEX series {run} {fault}, so it seems to be of another place. Check the folder and "
        "the site's latitude and longitude; a file without coordinates is taken for every site."
    )


def _reference_years(weather: pd.DataFrame) -> pd.DataFrame:
    """The baseline years where the weather covers most of them, and otherwise all it has."""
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
