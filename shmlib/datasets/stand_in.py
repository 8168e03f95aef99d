"""Simulated records that stand in for the measured ones, all from one generator.

Each structure's settings are in ``data/stand_ins``; ``z24.toml`` explains them.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shmlib import bundled
from shmlib.datasets.cache import measured_files
from shmlib.datasets.noise import persistent_noise
from shmlib.datasets.weather import simulate_weather

Settings = dict[str, Any]

FIRST_DAY = "1994-01-01"  # of the weather's stand-in
COLDEST_DAY, WARMEST_HOUR = 5, 15
AIR_SCATTER_HOURS = 4
NOISE_DEGREES_OF_FREEDOM = 6


def measured_or_simulated(
    name: str,
    files: list[str],
    read: Callable[..., pd.DataFrame],
    credit: str,
    data: str,
    seed: int = 0,
) -> pd.DataFrame:
    """``read(*files)`` if the cache and ``data`` allow it, else the stand-in; labelled so."""
    paths: list[Path] | None = measured_files(files, data)
    if paths is None:
        return simulate(name, seed)
    record = read(*paths)
    record.attrs = {"origin": "measured", "source": credit}
    return record


def simulate(name: str, seed: int = 0) -> pd.DataFrame:
    """Readings that follow the temperature and stiffen in frost, with gaps and staged changes."""
    settings = bundled.stand_in(name)
    rng = np.random.default_rng(seed)
    time = pd.date_range(settings["start"], settings["end"], freq=settings["step"], name="time")
    hours = pd.Timedelta(settings["step"]) / pd.Timedelta(hours=1)
    weather = _weather(time, hours, settings["temperature"], rng)
    healthy = _frequencies(weather["structure"].to_numpy(), hours, settings["frequencies"], rng)

    record = pd.DataFrame(healthy, time, [f"f{mode + 1}" for mode in range(healthy.shape[1])])
    for date, drop in settings.get("drops", {}).items():
        record.loc[date:] = healthy[time >= date] * (1 - np.array(drop) / 100)

    kept = rng.random(len(time)) < settings["share_kept"]
    for start, end in settings["gaps"]:
        kept &= (time < start) | (time >= end)
    found = rng.random(record.shape) >= np.array(settings.get("share_missing", 0))
    columns = {column: weather[kind] for column, kind in settings["columns"].items()}
    record = record.where(found).assign(**columns)[kept & found.any(axis=1)]
    record.attrs = {"origin": "simulated", "source": f"stand-in for {settings['structure']}"}
    return record


def _weather(
    time: pd.DatetimeIndex, hours: float, settings: Settings, rng: np.random.Generator
) -> pd.DataFrame:
    summer = (1 - np.cos(2 * np.pi * (time.day_of_year.to_numpy() - COLDEST_DAY) / 365)) / 2
    hour = time.hour.to_numpy() + time.minute.to_numpy() / 60
    daily_cycle = np.cos(2 * np.pi * (hour - WARMEST_HOUR) / 24)
    # Bern's stand-in, so that Z24's shares its weather as the measured records do.
    days = pd.date_range(FIRST_DAY, time[-1] + pd.Timedelta(days=1))
    daily = simulate_weather(days, bundled.stand_in("weather")["Bern"]).shift(12, freq="h")
    seconds, noons = ((times - time[0]).total_seconds() for times in (time, daily.index))
    scatter = persistent_noise(rng, len(time), np.exp(-hours / AIR_SCATTER_HOURS))
    air = (
        np.interp(seconds, noons, daily["temperature"] + settings["warmer_than_bern"])
        + np.interp(summer, [0, 1], settings["air_daily_swing"]) * daily_cycle
        + settings["air_scatter"] * scatter
    )
    sun = np.interp(summer**2, [0, 1], settings["sun_gain"])
    weather = {
        "air": air,
        "humidity": np.interp(seconds, noons, daily["humidity"]),
        "structure": _lagged(air, settings["lag_hours"] / hours) + sun,
    }
    if core_hours := settings.get("core_lag_hours"):
        weather["core"] = _lagged(air, core_hours / hours)
    return pd.DataFrame(weather, time)


def _frequencies(
    temperature: np.ndarray, hours: float, settings: Settings, rng: np.random.Generator
) -> np.ndarray:
    rows, modes = len(temperature), len(settings["at_zero"])
    frequencies, warmth = np.array(settings["at_zero"]), temperature
    if "frost_slope" in settings:
        frost = np.minimum(_lagged(temperature, settings["ice_lag_hours"] / hours), 0)
        frost = settings["frozen_through"] * np.tanh(frost / settings["frozen_through"])
        frost *= 1 + settings["frost_scatter"] * persistent_noise(rng, rows, np.exp(-hours / 24))
        frequencies = frequencies + np.outer(frost, settings["frost_slope"])
        warmth = np.maximum(temperature, 0)
    shared, persistence = settings["wander_shared"], np.exp(-hours / settings["wander_hours"])
    wander = np.sqrt(shared) * persistent_noise(rng, (rows, 1), persistence)
    wander = wander + np.sqrt(1 - shared) * persistent_noise(rng, (rows, modes), persistence)
    freedom = NOISE_DEGREES_OF_FREEDOM
    heavy_tailed = rng.standard_t(freedom, (rows, modes)) / np.sqrt(freedom / (freedom - 2))
    return (
        frequencies
        + np.outer(warmth, settings["warm_slope"])
        + wander * settings["wander"]
        + heavy_tailed * settings["noise"]
    )


def _lagged(values: np.ndarray, rows: float) -> np.ndarray:
    return pd.Series(values).ewm(alpha=1 - np.exp(-1 / rows)).mean().to_numpy()
