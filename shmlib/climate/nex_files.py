"""One place's daily values from one NEX-GDDP-CMIP6 file, NetCDF or CSV."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.constants import zero_Celsius

from shmlib.files import open_netcdf
from shmlib.records import read_table
from shmlib.records.times import read_times, time_columns

NEX_NAMES = {"temperature": "tas", "humidity": "hurs"}
REACH_KM = 75

Place = tuple[float, float]

_COORDINATES = {"latitude": "lat", "longitude": "lon"}
# The name, and any unit, in headings such as tas, tas[unit="K"] and TAS (degC).
_HEADING = re.compile(
    r"(?i)(tas|hurs|lat|lon)(?:g?itude)?(?:\W+(?:unit=)?\W*(.*?)[\"\])]*)?( \(column \d+\))?"
)


class TooFarError(ValueError):
    """The file has no land near the place that was asked for."""


class DamagedError(ValueError):
    """The file cannot be read as NetCDF."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged or is not NetCDF: download it again")


def open_or_refuse(path: Path, **options: Any) -> xr.Dataset:
    """Open a NetCDF file, naming it if it is damaged."""
    try:
        return open_netcdf(path, **options)
    except (OSError, ValueError, TypeError, LookupError) as error:  # each format has its own
        raise DamagedError(path) from error


def read_cell(path: Path, place: Place | None, variables: Iterable[str]) -> xr.Dataset:
    """A file's variables at the land cell nearest to a place, in the file's own units.

    Args:
        path: A NetCDF file of a grid, of several points or of one; or a CSV of one point.
        place: Latitude and longitude. May be None if the file holds only one place.
        variables: Names such as ``tas``. Those that the file lacks are left out.

    Returns:
        The variables over ``time``, with ``lat`` and ``lon`` if the file gives them. Times are
        whole days of the real calendar; a model's 30 February is dropped.
    """
    try:
        with _open_csv(path) if path.suffix.lower() == ".csv" else _open_netcdf(path) as file:
            cells = file[[name for name in variables if name in file]]
            cell = _nearest_land(cells, place).load() if cells else file[["time"]]
    except (TooFarError, DamagedError):
        raise
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except (OSError, RuntimeError) as error:
        raise DamagedError(path) from error
    days = cell.indexes["time"]
    if not isinstance(days, pd.DatetimeIndex):
        parts = {"year": days.year, "month": days.month, "day": days.day}
        days = pd.DatetimeIndex(pd.to_datetime(parts, errors="coerce"))
    return cell.assign_coords(time=days.normalize()).isel(time=days.notna())


def in_study_units(values: xr.DataArray) -> pd.Series:
    """``tas`` in °C or ``hurs`` within 0-100%, without the days that hold a fill value.

    Kelvin and fractions are told by their size, as many files do not state their unit.
    """
    series = values.to_series().astype(np.float32)
    series = series[(series.abs() < 999) & ~series.between(-100, -99)]
    if values.name == "hurs":
        return (100 * series if series.median() <= 1 else series).clip(0, 100)
    series = series - zero_Celsius if series.median() > 150 else series
    if re.search(r"(?i)f(ahrenheit)?$", values.attrs.get("units", "")):
        raise ValueError("tas is in Fahrenheit: convert it to K or °C")
    if len(wrong := series[~series.between(-90, 60)]):
        raise ValueError(
            f"tas is {wrong.iloc[0]:.0f} °C on {wrong.index[0]:%Y-%m-%d}: give all of it in K or °C"
        )
    return series


def kilometres(cells: xr.Dataset, place: Place) -> xr.Variable:
    """The distance of each cell to a nearby place, whichever way the longitudes are counted."""
    latitude, longitude = cells.variables["lat"], cells.variables["lon"]
    east = ((longitude - place[1] + 180) % 360 - 180) * np.cos(np.radians(place[0]))
    return 111.2 * ((latitude - place[0]) ** 2 + east**2) ** 0.5


def _nearest_land(cells: xr.Dataset, place: Place | None) -> xr.Dataset:
    if not cells.sizes.get("time"):
        raise ValueError("it holds no daily values")
    if place is None or not {"lat", "lon"} <= set(cells.coords):
        if any(size > 1 for name, size in cells.sizes.items() if name != "time"):
            raise ValueError("it holds several places: give the site's latitude and longitude")
        return cells.squeeze([name for name in cells.dims if name != "time"])
    distance = kilometres(cells, place)
    if distance.ndim:  # the sea is missing on every day, so the first day tells
        distance = distance.where(next(iter(cells.values())).variable.isel(time=0).notnull())
    if not distance.min() <= REACH_KM:
        raise TooFarError(f"there is no land cell within {REACH_KM} km of {place[0]}, {place[1]}")
    nearest = np.unravel_index(np.nanargmin(distance), distance.shape)
    return cells.isel(dict(zip(distance.dims, nearest, strict=True)))


def _open_netcdf(path: Path) -> xr.Dataset:
    opened = open_or_refuse(path, decode_timedelta=False)
    file = opened.rename({old: new for old, new in _COORDINATES.items() if old in opened.variables})
    file = file.set_coords([name for name in _COORDINATES.values() if name in file])
    file.set_close(opened.close)
    if not hasattr(file.indexes.get("time"), "year"):
        file.close()
        raise ValueError("it has no coordinate named time that holds dates")
    return file


def _open_csv(path: Path) -> xr.Dataset:
    table = read_table(path, is_heading=lambda cell: bool(_HEADING.fullmatch(cell)))
    headings = [match for match in map(_HEADING.fullmatch, table.columns) if match]
    names = [match[1].lower() for match in headings]
    if table.empty or not set(names) & set(NEX_NAMES.values()):
        raise ValueError(f"no rows with tas or hurs; its columns are {', '.join(table.columns)}")
    if len(set(names)) < len(names):
        raise ValueError(f"two of the columns {', '.join(m[0] for m in headings)} hold the same")
    try:
        stamps = time_columns(table, "")
        times, _ = read_times(table, stamps, "", "")
    except ValueError as error:
        raise ValueError("it needs one column of dates, written as year-month-day") from error
    undated = table.loc[times.isna(), stamps[0]]
    if len(wrong := undated[~undated.str.contains("-02-29|-02-30")]):  # a 360-day calendar's
        raise ValueError(f"row {wrong.index[0]} has no date: write it as year-month-day")
    table, times = table.drop(undated.index), times.dropna()

    point = xr.Dataset(coords={"time": times.to_numpy()})
    for name, heading in zip(names, headings, strict=True):
        values = _numbers(table[heading[0]])
        if name in NEX_NAMES.values():
            point[name] = "time", values.to_numpy(), {"units": heading[2] or ""}
        elif values.nunique() > 1:
            raise ValueError("it holds several places: split it into one file for each")
        elif values.count():
            point.coords[name] = values.max()
    return point


def _numbers(text: pd.Series) -> pd.Series:
    """A cell without a digit is a missing value; any other must be a number."""
    values = pd.to_numeric(text.str.replace(",", ".").str.replace("−", "-"), errors="coerce")
    rest = text[values.isna()]
    if len(wrong := rest[rest.str.contains(r"\d")]):
        raise ValueError(f"{wrong.iloc[0]!r} in row {wrong.index[0]} is not a plain number")
    return values.astype(float)
