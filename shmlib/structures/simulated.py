"""Invented structures, for trying a detector where the truth is known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shmlib.datasets.noise import persistent_noise
from shmlib.datasets.weather import season_angle
from shmlib.structures.damage import apply_drop

DAY = pd.Timedelta(days=1)


def simulate_record(
    *,
    modes: int = 4,
    rows: int = 2000,
    interval: str = "6h",
    start: str = "2021-01-01",
    frost: bool = False,
    humidity: bool = False,
    warming: float = 0.0,
    noise: float = 0.25,
    wander: float = 0.0,
    damage: float | Sequence[float] = 0.0,
    damage_from: str | pd.Timestamp | None = None,
    damage_over: str = "0D",
    dropouts: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate the monitoring record of an invented structure in a temperate northern climate.

    Each mode softens by 0.04% to 0.12% per kelvin. The structure lags the thermometer by two
    hours. The seed fixes the structure, the weather and the noise, so two calls that differ only
    in ``damage``, ``warming``, ``frost`` or ``dropouts`` give a controlled experiment.

    Args:
        modes: Number of natural frequencies.
        rows: Number of readings.
        interval: Time between readings, such as ``"1h"`` or ``"7D"``.
        start: Time of the first reading.
        frost: Whether the structure stiffens, by up to 3% to 9%, below 0 °C.
        humidity: Whether moisture adds mass, and the record has a ``humidity`` column.
        warming: Rise in temperature from the first reading to the last, in K.
        noise: Typical scatter of one reading, in percent of the frequency.
        wander: Size of a drift that no sensor explains and that lasts about two days, in percent.
        damage: Drop in frequency, in percent: one number for all modes, or one for each.
        damage_from: When the damage begins.
        damage_over: How long it takes to grow to its full size; ``"0D"`` is sudden.
        dropouts: Share of the values in each column that are missing.
        seed: Seed of the random numbers.

    Returns:
        A frame indexed by ``time``, with ``f1, f2, ...`` in Hz, ``temperature`` in °C and, if asked
        for, ``humidity`` in percent.
    """
    step = pd.Timedelta(interval)
    if modes < 1 or rows < 1 or step <= pd.Timedelta(0):
        raise ValueError("modes, rows and interval must all be positive")
    if np.size(damage) not in (1, modes):
        raise ValueError(
            f"damage has {np.size(damage)} values: give one, or one per mode ({modes})"
        )
    if np.any(damage) and damage_from is None:
        raise ValueError("damage needs a date: pass damage_from")
    structure, weather, errors = np.random.default_rng(seed).spawn(3)
    time = pd.date_range(start, periods=rows, freq=step, name="time", unit="us")

    season = -np.cos(season_angle(time, zero_day=15))
    daytime = -np.cos(2 * np.pi * (time.hour.to_numpy() - 3) / 24)
    spells = persistent_noise(weather, (rows, 2), np.exp(-step / (4 * DAY)))
    temperature = 10 + 9 * season + 3 * daytime + 3.5 * spells[:, 0]
    temperature += np.linspace(0, warming, rows)
    moisture = np.clip(72 - 6 * season - 7 * daytime + 11 * spells[:, 1], 10, 100)
    inside = pd.Series(temperature).ewm(alpha=-np.expm1(-step / pd.Timedelta("2h"))).mean()
    frozen = -np.expm1(-np.logaddexp(0, -2 * inside.to_numpy()) / 8)

    nominal = structure.uniform(1.5, 4) + np.cumsum(structure.uniform(1.5, 5, modes)) - 1.5
    percent = np.outer(10 - inside, structure.uniform(0.04, 0.12, modes))
    percent += frost * np.outer(frozen, structure.uniform(3, 9, modes))
    percent += humidity * np.outer(72 - moisture, structure.uniform(0.005, 0.03, modes))
    slow = persistent_noise(errors, (rows, modes + 1), np.exp(-step / (2 * DAY)))
    percent += wander * (slow[:, :1] + slow[:, 1:]) / np.sqrt(2)  # half shared by the modes
    scatter = errors.standard_t(8, (rows, modes)) * np.sqrt(6 / 8)
    percent += noise * structure.uniform(0.6, 1.4, modes) * scatter
    frequencies = nominal * (1 + percent / 100)

    record = pd.DataFrame(frequencies, index=time, columns=[f"f{i + 1}" for i in range(modes)])
    if damage_from is not None:
        record = apply_drop(record, np.squeeze(damage), since=damage_from, over=damage_over)
    record["temperature"] = temperature + errors.normal(0, 0.3, rows)
    if humidity:
        record["humidity"] = moisture
    record = record.mask(errors.random(record.shape) < dropouts)
    record.attrs = {"origin": "simulated", "source": f"an invented structure (seed {seed})"}
    return record
