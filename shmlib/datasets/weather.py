"""Daily weather at the stations nearest the two structures, and its simulated stand-in."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from shmlib import bundled
from shmlib.datasets import cache
from shmlib.datasets.noise import persistent_noise

_FILES = {
    "Bern": ["weather/nbcn-daily_BER_previous.csv"],
    "Perth": ["weather/Perth_MaxTemp.csv", "weather/Perth_MinTemp.csv", "weather/df_Perth.csv"],
}
_SOURCES = {
    "Bern": "daily weather at Bern (MeteoSwiss)",
    "Perth": "daily weather at Perth (Bureau of Meteorology; humidity estimated outside 2008-2013)",
}
_PERIODS = {"Bern": ("1994-01-01", "2024-12-31"), "Perth": ("1994-01-01", "2021-10-28")}


def station_weather(station: str, data: str = "auto") -> pd.DataFrame:
    """Daily mean weather at ``"Bern"`` (1994-2024) or ``"Perth"`` (1994-2021).

    Perth's temperature is the midpoint of the day's extremes, with a few missing days
    interpolated. Its humidity is the mean of the 9 am and 3 pm readings. These exist for
    2008-2013 only; any other day takes the humidity of the day most like it in season and
    extremes.

    Args:
        station: ``"Bern"`` or ``"Perth"``.
        data: ``"measured"``, ``"simulated"``, or ``"auto"`` for whichever the cache allows.

    Returns:
        A frame indexed by ``time``, without gaps: ``temperature`` in °C and ``humidity`` in %.
    """
    if station not in _FILES:
        raise ValueError(f"There is no station {station!r}; choose from {', '.join(_FILES)}.")
    days = pd.date_range(*_PERIODS[station], name="time")
    files = cache.measured_files(_FILES[station], data)
    if files is None:
        weather = simulate_weather(days, bundled.stand_in("weather")[station])
        weather.attrs = {"origin": "simulated", "source": f"simulated weather like {station}'s"}
    else:
        weather = _read_bern(days, *files) if station == "Bern" else _read_perth(days, *files)
        weather.attrs = {"origin": "measured", "source": _SOURCES[station]}
    return weather


def simulate_weather(days: pd.DatetimeIndex, climate: Mapping) -> pd.DataFrame:
    """Generate daily weather: an annual cycle plus anomalies that persist from day to day.

    Args:
        days: Consecutive days.
        climate: One table of ``data/stand_ins/weather.toml``, which explains its entries.
    """
    rng = np.random.default_rng(climate["seed"])
    angle = season_angle(days)
    annual = np.column_stack([np.ones(len(days)), np.cos(angle), np.sin(angle)])

    heat = climate["temperature"]
    warmth = persistent_noise(rng, len(days), heat["persistence"])
    weather = pd.DataFrame(index=days)
    weather["temperature"] = annual @ heat["mean"] + annual @ heat["spread"] * warmth
    if warming := climate.get("warming"):
        weather["temperature"] += annual @ warming * ((days.year.to_numpy() - 1950) / 150) ** 2
    if damp := climate.get("humidity"):
        link = damp["correlation"]
        own = persistent_noise(rng, len(days), damp["persistence"])
        dampness = link * warmth + np.sqrt(1 - link**2) * own
        weather["humidity"] = np.clip(
            annual @ damp["mean"] + annual @ damp["spread"] * dampness, 0, 100
        )
    return weather


def season_angle(times: pd.DatetimeIndex, *, zero_day: int = 0) -> np.ndarray:
    """The time of year in radians, counted from the day of the year ``zero_day``."""
    return 2 * np.pi * (times.day_of_year.to_numpy() - zero_day) / 365.25


def _read_bern(days: pd.DatetimeIndex, file: Path) -> pd.DataFrame:
    columns = {"tre200d0": "temperature", "ure200d0": "humidity"}
    table = pd.read_csv(file, sep=";", na_values="-", usecols=["date", *columns])
    table.index = pd.to_datetime(table.pop("date").astype(str), format="%Y%m%d")
    return table.rename(columns=columns).reindex(days)


def _read_perth(days: pd.DatetimeIndex, *files: Path) -> pd.DataFrame:
    def read_extreme(file: Path) -> pd.Series:
        table = pd.read_csv(file)
        table.index = pd.to_datetime(table[["Year", "Month", "Day"]])
        return table.filter(like="(Degree C)").iloc[:, 0].reindex(days).interpolate()

    highest, lowest = read_extreme(files[0]), read_extreme(files[1])
    table = pd.read_csv(files[2], index_col="Date", parse_dates=True)
    readings = table.loc[table["Location"] == "Perth", ["Humidity9am", "Humidity3pm"]]
    humidity = readings.mean(axis=1, skipna=False).reindex(days).to_numpy()

    # With this radius, a month's difference in season counts as much as 2.5 K.
    season = 5 * np.exp(1j * season_angle(days))
    likeness = np.column_stack([highest, lowest, season.real, season.imag])
    known = np.isfinite(humidity)
    _, analogue = KDTree(likeness[known]).query(likeness)
    humidity = np.where(known, humidity, humidity[known][analogue])
    return pd.DataFrame({"temperature": (highest + lowest) / 2, "humidity": humidity})
