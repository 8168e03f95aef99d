"""The how-to's script and commands, on simulated recordings of a frame with three storeys."""

import json
import re
import runpy
import shlex

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.signal import lfilter

from shmlib.bundled import ROOT

HOW_TO = ROOT / "book" / "how-to"
RATE, SAMPLES, DAMPING = 25.0, 6000, 0.01
DAMAGED_STIFFNESS = 0.8
STIFFNESS = 800 * np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 1]])


def record(file, stiffness, rng):
    """Write a recording of the frame in random vibration."""
    squares, shapes = eigh(stiffness * STIFFNESS)
    poles = np.exp(np.sqrt(squares) * (-DAMPING + 1j * np.sqrt(1 - DAMPING**2)) / RATE)
    motion = [lfilter([1], np.poly([p, p.conj()]), rng.standard_normal(SAMPLES)) for p in poles]
    measured = (shapes @ motion).T + rng.standard_normal((SAMPLES, 3))
    pd.DataFrame(measured.round(2), columns=["first", "second", "roof"]).to_csv(file, index=False)


def test_from_recordings_to_a_verdict(tmp_path, monkeypatch, run_cli):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    times = pd.date_range("2025-03-01", "2025-03-27", freq="12h")
    for time in times:
        folder = tmp_path / ("recordings" if time.day < 20 else "new-recordings")
        folder.mkdir(exist_ok=True)
        stiffness = 1 if time.day < 20 else DAMAGED_STIFFNESS
        record(folder / f"{time:%Y-%m-%d_%H%M}.csv", stiffness, rng)
    dead = tmp_path / "recordings" / "2025-03-02_0000.csv"
    (0 * pd.read_csv(dead)).to_csv(dead, index=False)

    states = []
    page = (HOW_TO / "accelerations.md").read_text("utf-8")
    for line in re.findall(r"^(?:python|shmlib) .*", page, re.MULTILINE):
        program, *arguments = shlex.split(line)
        if program == "python":
            monkeypatch.setattr("sys.argv", arguments)
            runpy.run_path(str(HOW_TO / arguments[0]), run_name="__main__")
        else:
            status, _, err = run_cli(*arguments, "--no-report")
            assert status == 0, err
            states.append(json.loads((tmp_path / "frame/verdict.json").read_text())["state"])
    assert states == ["quiet", "alarm"]

    drops = pd.read_csv("frame/scores.csv")[["residual_f1", "residual_f2", "residual_f3"]].iloc[-1]
    np.testing.assert_allclose(drops, 100 * (np.sqrt(DAMAGED_STIFFNESS) - 1), atol=1)
