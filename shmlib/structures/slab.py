"""The climate paper's two-span concrete slab, simulated from its published geometry."""

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from shmlib import bundled

MODES = ["f1", "f2", "f3", "f4"]
ELEMENT = 0.1  # m


def assumptions() -> pd.DataFrame:
    """Every assumed coefficient, with its ``value``, ``unit`` and ``meaning``."""
    return pd.DataFrame.from_dict(bundled.stand_in("slab")["assumed"], orient="index")


def bending_frequencies(
    modulus: float, density: float, *, span: float, overhang: float, depth: float
) -> np.ndarray:
    """The first four frequencies in Hz of a beam of two equal spans on three pinned supports.

    Euler-Bernoulli finite elements, in SI units. The width cancels: it scales mass and stiffness
    alike.
    """
    h = ELEMENT
    supports = np.rint((overhang + span * np.arange(3)) / h).astype(int)
    nodes = supports[-1] + supports[0] + 1
    lengths = np.outer([1, h, 1, h], [1, h, 1, h])
    bending = [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
    inertia = [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
    stiffness, mass = np.zeros((2, 2 * nodes, 2 * nodes))
    for start in range(0, 2 * nodes - 2, 2):
        element = np.s_[start : start + 4, start : start + 4]
        stiffness[element] += modulus * depth**3 / 12 / h**3 * lengths * bending
        mass[element] += density * depth * h / 420 * lengths * inertia
    free = np.ix_(*[np.delete(np.arange(2 * nodes), 2 * supports)] * 2)
    squares = eigh(stiffness[free], mass[free], eigvals_only=True, subset_by_index=(0, 3))
    return np.sqrt(squares) / (2 * np.pi)


def reference_state() -> tuple[float, np.ndarray]:
    """Young's modulus in Pa that centres f1 on its published range, and the four frequencies."""
    published = bundled.stand_in("slab")["published"]
    geometry = {name: published[name] for name in ("span", "overhang", "depth")}
    unit = bending_frequencies(1.0, assumptions()["value"]["density"], **geometry)
    factor = np.mean(published["first_frequency"]) / unit[0]
    return float(factor**2), factor * unit


def simulate_slab(weather: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
    """Simulate the 136 tests of June 2003 to March 2005, each on its own day in working hours.

    Args:
        weather: Perth's daily mean ``temperature`` and ``humidity``, indexed by day.
        seed: Seeds the days, the hours and the scatter.

    Returns:
        A record with ``f1`` to ``f4`` and the air's ``temperature`` and ``humidity``.
    """
    published, assumed = bundled.stand_in("slab")["published"], assumptions()["value"]
    first, last, count = published["first_day"], published["last_day"], published["readings"]
    days = weather.loc[first:last].reindex(columns=["temperature", "humidity"]).dropna()
    if len(days) < count:
        raise ValueError(
            f"The slab needs temperature and humidity on {count} days from {first} to {last}, "
            f"but the weather has {len(days)}. Pass Perth's daily weather."
        )
    rng = np.random.default_rng(seed)
    days = days.sample(count, random_state=rng).sort_index()
    hours = rng.integers(int(assumed.first_hour), int(assumed.last_hour) + 1, count)
    warming = assumed.daily_swing * np.cos(2 * np.pi * (hours - assumed.warmest_hour) / 24)
    warming += rng.normal(0, assumed.temperature_scatter, count)
    temperature = days["temperature"].to_numpy() + warming
    humidity = days["humidity"].to_numpy() - assumed.drying * warming
    humidity = np.clip(humidity + rng.normal(0, assumed.humidity_scatter, count), 0, 100)

    concrete = temperature + rng.normal(0, assumed.lag_scatter, count)
    # A frequency goes as the root of stiffness over mass, hence the half.
    change = -(assumed.softening * concrete + assumed.moisture * humidity) / 2
    change -= (change.min() + change.max()) / 2
    percent = change[:, None] + rng.normal(0, assumed.noise, (count, len(MODES)))
    times = pd.DatetimeIndex(days.index + pd.to_timedelta(hours, unit="h"), name="time")
    record = pd.DataFrame(reference_state()[1] * (1 + percent / 100), times, MODES)
    record = record.assign(temperature=temperature, humidity=humidity)
    record.attrs = {"origin": "simulated", "source": "Slab simulated from its published geometry"}
    return record
