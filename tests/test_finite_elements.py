from itertools import pairwise

import numpy as np
import pytest

from shmlib import bundled
from shmlib.structures.bridges import simulate_pair
from shmlib.structures.frame import Frame, natural_modes
from shmlib.structures.z24_model import Assumptions, Z24Model

MEANS = [4.079, 5.301, 10.202]
MODES = ["f1", "f2", "f3"]


@pytest.mark.parametrize("angle", [0, 0.6, -np.pi / 2])
def test_a_cantilever_has_its_closed_form_frequencies_at_any_slope(angle):
    length, mass, polar, (axial, twist, lateral, in_plane) = 10, 300, 40, (2e7, 1e6, 9e7, 4e7)
    frame = Frame(np.outer(np.linspace(0, length, 21), [np.cos(angle), np.sin(angle)]))
    members = list(pairwise(range(21)))
    stiffness = frame.stiffness(members, [axial, twist, lateral, in_plane])
    stiffness += frame.springs([0], np.full(6, 1e16))
    found, _ = natural_modes(stiffness, frame.mass(members, mass, polar), 12)
    expected = [np.sqrt(axial / mass) / (4 * length), np.sqrt(twist / polar) / (4 * length)]
    for rigidity in (lateral, in_plane):
        roots = np.array([1.875104, 4.694091])
        expected += [*(roots**2 * np.sqrt(rigidity / mass) / (2 * np.pi * length**2))]
    for value in expected:
        assert np.abs(found / value - 1).min() < 5e-4


def test_a_bent_frame_moves_rigidly_without_force():
    frame = Frame([(0, 0), (3, 0), (3, -2), (5, 1)])
    stiffness = frame.stiffness([(0, 1), (1, 2), (1, 3)], [5, 2, 3, 4])
    points = np.insert(frame.nodes, 1, 0, axis=1)
    for axis in np.eye(3):
        motion = np.hstack([np.cross(axis, points) + 1, np.tile(axis, (4, 1))])
        np.testing.assert_allclose(stiffness @ motion.ravel(), 0, atol=1e-12)


@pytest.fixture(scope="module")
def model():
    return Z24Model().calibrate(MEANS)


def test_the_calibrated_model_has_the_published_means_and_the_assumed_frost(model):
    sample = model.sample(500, seed=3)
    np.testing.assert_allclose(sample[MODES].mean(), MEANS, rtol=0.002)
    assert (sample["temperature"] < 0).sum() == 65
    assert sample.attrs["origin"] == "simulated"


def test_the_modes_are_vertical_lateral_and_torsional(model):
    deck = np.abs(model.modes(count=3)[1][:, model.lines[0], :4]).max(axis=1)
    assert list((deck * [1, 1, 1, 4.3]).argmax(axis=1)) == [2, 1, 3]  # twist, at the deck's edge


def test_sampling_agrees_with_the_full_eigenproblem(model):
    sample = model.sample(60, Assumptions(concrete_scatter=0, soil_scatter=0, noise=0))
    sample = sample.sort_values("temperature").iloc[[0, 5, 30, -1]]
    full = [model.modes(temperature, 3)[0] for temperature in sample["temperature"]]
    np.testing.assert_allclose(sample[MODES], full, rtol=0.002)
    assert (np.diff(sample[MODES], axis=0) < 0).all()


def test_impossible_settings_are_refused():
    with pytest.raises(ValueError, match="within 2%"):
        Z24Model().calibrate([4.0, 3.0, 10.0])
    with pytest.raises(ValueError, match="frost_share"):
        Assumptions(frost_share=13)


def test_a_stand_in_has_the_published_counts_and_the_assumed_scatter():
    south = bundled.published("transfer_means").query("bridge == 'Lisbon south'")
    large = south.assign(rows=20_000)
    many, healthy, crowded = simulate_pair(large, south, scatter=2, correlation=0.6)
    assert (len(healthy), len(crowded)) == (114, 24)
    np.testing.assert_allclose(many.mean(), [3.804, 8.149, 13.502], rtol=1e-3)
    np.testing.assert_allclose(many.std() / many.mean(), 0.02, rtol=0.03)
    assert many.corr().iloc[0, 2] == pytest.approx(0.6, abs=0.02)
