"""A simulated record with the shape of Z24's, for building the book without the measured one."""

from typing import Any

import numpy as np
import pandas as pd

from shmlib import bundled
from shmlib.datasets.noise import persistent_noise
from shmlib.datasets.weather import station_weather

LASTS_A_DAY = np.exp(-1 / 24)  # the correlation of successive hours


def simulate_z24(seed: int = 0) -> pd.DataFrame:
    """Hourly readings that soften in warmth and stiffen in frost, with gaps and staged damage."""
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
        + settings["air_scatter"] * persistent_noise(rng, len(time), np.exp(-1 / 4))
    )
    sun = np.interp(summer**2, [0, 1], settings["sun_gain"])
    return air, _lagged(air, settings["lag_hours"]) + sun


def _frequencies(
    temperature: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
) -> np.ndarray:
    hours, modes = len(temperature), len(settings["at_zero"])
    frost = np.minimum(_lagged(temperature, settings["ice_lag_hours"]), 0)
    frost = settings["frozen_through"] * np.tanh(frost / settings["frozen_through"])
    frost *= 1 + settings["frost_scatter"] * persistent_noise(rng, hours, LASTS_A_DAY)
    shared = settings["wander_shared"]
    wander = np.sqrt(shared) * persistent_noise(rng, (hours, 1), LASTS_A_DAY)
    wander = wander + np.sqrt(1 - shared) * persistent_noise(rng, (hours, modes), LASTS_A_DAY)
    heavy_tailed = rng.standard_t(6, (hours, modes)) / np.sqrt(1.5)
    return (
        np.array(settings["at_zero"])
        + np.outer(frost, settings["frost_slope"])
        + np.outer(np.maximum(temperature, 0), settings["warm_slope"])
        + wander * settings["wander"]
        + heavy_tailed * settings["noise"]
    )


def _lagged(values: np.ndarray, hours: float) -> np.ndarray:
    return pd.Series(values).ewm(alpha=1 - np.exp(-1 / hours)).mean().to_numpy()
