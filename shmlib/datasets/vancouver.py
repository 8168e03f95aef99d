"""A climate model's daily run beside a station's record, on which to test bias correction."""

import pandas as pd
import xarray as xr
from scipy.constants import zero_Celsius

from shmlib import bundled
from shmlib.datasets import cache
from shmlib.datasets.weather import simulate_weather
from shmlib.files import open_netcdf

_FILES = ["downscaling/ahccd_1950-2013.nc", "downscaling/CanESM2_1950-2100.nc"]


def vancouver(data: str = "auto") -> tuple[xr.DataArray, xr.DataArray]:
    """Daily maximum temperature at Vancouver in °C, observed and modelled.

    Args:
        data: ``"measured"``, ``"simulated"``, or ``"auto"`` for whichever the cache allows.

    Returns:
        The station's series for 1950-2013, and CanESM2's for 1950-2100 under RCP8.5, each over
        ``time``. The measured pair has no 29 February.
    """
    files = cache.measured_files(_FILES, data)
    if files is None:
        return _simulate("Vancouver", 2013), _simulate("Vancouver model", 2100)
    observed, modelled = (
        open_netcdf(file)["tasmax"]
        .sel(location="Vancouver")
        .reset_coords(drop=True)
        .convert_calendar("standard", use_cftime=False)
        .rename("temperature")
        for file in files
    )
    modelled = modelled - zero_Celsius
    observed.attrs = {"origin": "measured", "source": "Vancouver station (ECCC, AHCCD)"}
    modelled.attrs = {"origin": "projected", "source": "CanESM2 at Vancouver (CCCma, CMIP5)"}
    return observed, modelled


def _simulate(name: str, last_year: int) -> xr.DataArray:
    climate = bundled.stand_in("weather")[name]
    days = pd.date_range("1950", f"{last_year}-12-31", name="time")
    series = simulate_weather(days, climate)["temperature"].to_xarray()
    return series.assign_attrs(origin="simulated", source=f"simulated {name} temperatures")
