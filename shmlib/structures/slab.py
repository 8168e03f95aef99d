"""The climate paper's two-span concrete slab, simulated from its published geometry."""

from itertools import compress, pairwise

import numpy as np
import pandas as pd

from shmlib import bundled
from shmlib.records import WEATHER
from shmlib.structures.frame import Frame, natural_modes

MODES = ["f1", "f2", "f3", "f4"]
ELEMENT = 0.1  # m
RISE, TILT = 2, 4  # the two freedoms of a node that bend the slab


def assumptions() -> pd.DataFrame:
    """Every assumed coefficient, with its ``value``, ``unit`` and ``meaning``."""
    return pd.DataFrame.from_dict(bundled.stand_in("slab")["assumed"], orient="index")


def bending_frequencies(modulus: float, *, crack: float = 0.0) -> np.ndarray:
    """The first four frequencies in Hz of the slab as a beam on three pinned supports.

    Args:
        modulus: Young's modulus in Pa.
        crack: The percentage of bending stiffness lost around the middle of the first span.
    """
    if not 0 <= crack < 100:
        raise ValueError(f"A crack takes from 0 to under 100% of the stiffness, not {crack:g}%.")
    published, assumed = bundled.stand_in("slab")["published"], assumptions()["value"]
    span, overhang, width, depth = (published[n] for n in ("span", "overhang", "width", "depth"))
    supports = np.rint((overhang + span * np.arange(3)) / ELEMENT).astype(int)
    x = ELEMENT * np.arange(supports[-1] + supports[0] + 1)
    beam, members = Frame(np.column_stack([x, 0 * x])), list(pairwise(range(len(x))))
    from_midspan = np.abs(x[:-1] + ELEMENT / 2 - overhang - span / 2)
    cracked = compress(members, from_midspan < assumed.crack_length / 2)
    section = np.array([0, 0, 0, modulus * width * depth**3 / 12])
    stiffness = beam.stiffness(members, section) - beam.stiffness(cracked, section * crack / 100)
    mass = beam.mass(members, assumed.density * width * depth, 0)

    moves = np.zeros((len(x), 6), bool)
    moves[:, [RISE, TILT]] = True
    moves[supports, RISE] = False
    free = np.ix_(moves.ravel(), moves.ravel())
    return natural_modes(stiffness[free], mass[free], len(MODES))[0]


def youngs_modulus() -> float:
    """The modulus in Pa that puts the first frequency in the middle of its published range."""
    middle = np.mean(bundled.stand_in("slab")["published"]["first_frequency"])
    return float(middle / bending_frequencies(1.0)[0]) ** 2


def crack_drop(crack: float) -> pd.Series:
    """Each mode's percentage drop for a crack; see :func:`bending_frequencies`."""
    ratio = bending_frequencies(1.0, crack=crack) / bending_frequencies(1.0)
    return pd.Series(100 * (1 - ratio), MODES)


def simulate_slab(
    weather: pd.DataFrame, *, mode_spread: float = 0.0, seed: int = 0
) -> pd.DataFrame:
    """Simulate the 136 tests of June 2003 to March 2005, each on its own day in working hours.

    Args:
        weather: Perth's daily mean ``temperature`` and ``humidity``, indexed by day.
        mode_spread: How far the modes differ. Each mode's sensitivities to temperature and to
            humidity are the assumed ones, times factors drawn evenly from 1 ± ``mode_spread``.
        seed: Seeds the days, the hours, the scatter and those factors.

    Returns:
        A record with ``f1`` to ``f4`` and the air's ``temperature`` and ``humidity``.
    """
    published, assumed = bundled.stand_in("slab")["published"], assumptions()["value"]
    first, last, count = published["first_day"], published["last_day"], published["readings"]
    days = weather.loc[first:last].reindex(columns=WEATHER).dropna()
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
    noise = rng.normal(0, assumed.noise, (count, len(MODES)))
    factors = 1 + mode_spread * rng.uniform(-1, 1, (len(WEATHER), len(MODES)))
    causes = np.column_stack([assumed.softening * concrete, assumed.moisture * humidity])
    # A frequency goes as the root of stiffness over mass, hence the half.
    change = -causes @ factors / 2
    percent = change - (change.min(axis=0) + change.max(axis=0)) / 2 + noise
    times = pd.DatetimeIndex(days.index + pd.to_timedelta(hours, unit="h"), name="time")
    record = pd.DataFrame(bending_frequencies(youngs_modulus()) * (1 + percent / 100), times, MODES)
    record = record.assign(temperature=temperature, humidity=humidity)
    record.attrs = {"origin": "simulated", "source": "Slab simulated from its published geometry"}
    return record
