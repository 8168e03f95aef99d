"""A simulated record with the shape of Z24's, for building the book without the measured one."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from shmlib import bundled
from shmlib.datasets.weather import station_weather


def simulate_z24(seed: int = 0) -> pd.DataFrame:
    """Hourly readings with a bilinear temperature effect, scatter, gaps and staged damage."""
    settings = bundled.stand_in("z24")
    rng = np.random.default_rng(seed)
    time = pd.date_range(settings["start"], settings["end"], freq="h", name="time")
    air, structure = _temperatures(time, settings["temperature"], rng)
    healthy = _frequencies(structure, settings["frequencies"], rng)

    drops = pd.DataFrame.from_dict(settings["drops"], orient="index")
    drop = drops.set_axis(pd.DatetimeIndex(drops.index)).reindex(time, method="ffill").fillna(0)
    record = (healthy * (1 - drop / 100)).rename(columns=lambda mode: f"f{mode + 1}")
    record = record.assign(temperature=structure, air_temperature=air)

    kept = rng.random(len(time)) < settings["share_kept"]
    for start, end in settings["gaps"]:
        kept &= (time < start) | (time >= end)
    record = record[kept]
    record.attrs = {"origin": "simulated", "source": "stand-in for the Z24 bridge"}
    return record


def _temperatures(
    time: pd.DatetimeIndex, settings: dict[str, Any], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    summer = (1 - np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 5) / 365)) / 2
    daily_cycle = np.cos(2 * np.pi * (time.hour.to_numpy() - 15) / 24)
    # The station's stand-in, so that the two share their weather as the measured records do.
    daily = station_weather("Bern", "simulated")["temperature"].shift(12, freq="h")
    air = (
        np.interp((time - time[0]).total_seconds(), (daily.index - time[0]).total_seconds(), daily)
        + np.interp(summer, [0, 1], settings["air_daily_swing"]) * daily_cycle
        + settings["air_scatter"] * _wander(len(time), 1, 4, rng)[:, 0]
    )
    sun = np.interp(summer**2, [0, 1], settings["sun_gain"])
    return air, _lagged(air, settings["lag_hours"]) + sun


def _frequencies(
    temperature: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
) -> np.ndarray:
    hours, modes = len(temperature), len(settings["at_zero"])
    frost = np.minimum(_lagged(temperature, settings["ice_lag_hours"]), 0)
    frost *= 1 + settings["frost_scatter"] * _wander(hours, 1, 24, rng)[:, 0]
    shared = settings["wander_shared"]
    wander = np.sqrt(shared) * _wander(hours, 1, 24, rng)
    wander = wander + np.sqrt(1 - shared) * _wander(hours, modes, 24, rng)
    heavy_tailed = rng.standard_t(6, (hours, modes)) / np.sqrt(1.5)
    return (
        np.array(settings["at_zero"])
        + np.outer(frost, settings["frost_slope"])
        + np.outer(np.maximum(temperature, 0), settings["warm_slope"])
        + wander * settings["wander"]
        + heavy_tailed * settings["noise"]
    )


def _wander(hours: int, columns: int, memory: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance that forgets itself in about ``memory`` hours."""
    kept = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=(hours, columns)), axis=0)


def _lagged(values: np.ndarray, hours: float) -> np.ndarray:
    return pd.Series(values).ewm(alpha=1 - np.exp(-1 / hours)).mean().to_numpy()
