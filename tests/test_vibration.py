import numpy as np
import pytest
from scipy.signal import welch

from shmlib.structures.vibration import ambient_acceleration, pick_peaks


def test_peaks_are_found_at_the_natural_frequencies():
    acceleration = ambient_acceleration([3.0, 8.0], seconds=3600, rate=50)
    found = pick_peaks(*welch(acceleration, 50, nperseg=2048), near=[3.2, 7.6])
    np.testing.assert_allclose(found, [3.0, 8.0], rtol=0.002)


def test_half_power_width_is_twice_the_damping():
    acceleration = ambient_acceleration(5.0, seconds=20000, rate=50, damping=0.02, noise=0)
    frequency, power = welch(acceleration, 50, nperseg=4096)
    assert np.ptp(frequency[power > power.max() / 2]) / 5 == pytest.approx(0.04, rel=0.15)


def test_a_frequency_that_would_alias_is_refused():
    with pytest.raises(ValueError, match="up to 25 Hz"):
        ambient_acceleration([30.0], seconds=10, rate=50)
