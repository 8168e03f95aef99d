"""Simulated ambient vibration, and the simplest way to find frequencies in it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal


def ambient_acceleration(
    frequencies: ArrayLike,
    *,
    seconds: float,
    rate: float,
    damping: float = 0.01,
    noise: float = 0.3,
    seed: int = 0,
) -> np.ndarray:
    """What one accelerometer would record on a structure shaken by wind and traffic.

    Each mode is a damped oscillator under its own random force, scaled to unit variance.

    Args:
        frequencies: The natural frequencies in Hz, each below half of ``rate``.
        seconds: The length of the recording.
        rate: Samples per second.
        damping: Every mode's share of critical damping.
        noise: The standard deviation of the sensor's noise.
        seed: Seeds the forces and the noise.
    """
    natural = np.atleast_1d(frequencies)
    if not np.all((natural > 0) & (natural < rate / 2)):
        raise ValueError(
            f"{rate:g} samples a second record only frequencies up to {rate / 2:g} Hz."
        )
    if not 0 < damping < 1:
        raise ValueError(f"damping must lie between 0 and 1, not {damping}.")
    rng = np.random.default_rng(seed)
    samples = round(seconds * rate)
    total = noise * rng.normal(size=samples)
    for frequency in natural:
        pole = np.exp(2 * np.pi * frequency * (-damping + 1j * np.sqrt(1 - damping**2)) / rate)
        # The second difference turns the oscillator's displacement into its acceleration.
        mode = signal.lfilter([1, -2, 1], np.poly([pole, pole.conj()]), rng.normal(size=samples))
        total += mode / mode.std()
    return total


def pick_peaks(frequency: np.ndarray, power: np.ndarray, near: ArrayLike) -> np.ndarray:
    """The centre of the spectrum's peak within 15% of each frequency in ``near``."""
    centres = []
    for guess in np.atleast_1d(near):
        band = np.abs(frequency / guess - 1) < 0.15
        # The top bin alone would jump from bin to bin; the peak's upper part is steadier.
        weight = np.maximum(power[band] - power[band].max() / 4, 0)
        centres.append(np.average(frequency[band], weights=weight))
    return np.array(centres)
