import numpy as np
import pandas as pd
import pytest
import xarray as xr

from shmlib import read_record
from shmlib.files import write_netcdf
from shmlib.records import read_poles

RNG = np.random.default_rng(0)
TIME = pd.date_range("2025-01-06", periods=120, freq="h", name="time")
TRUE = [2.4, 5.9, 10.0] * RNG.normal(1, 0.003, (120, 3))
TRACKED = pd.DataFrame(TRUE, TIME, ["f1", "f2", "f3"]).mask(RNG.random((120, 3)) < 0.05).round(4)
RANKED = pd.DataFrame(np.sort(TRACKED), TIME, TRACKED.columns)
LONG = RANKED.set_axis([1, 2, 3], axis=1).rename_axis(columns="mode").stack().dropna()
LONG = LONG.rename("frequency").reset_index("mode")
LAYOUTS = {
    "a row for each pole": LONG[["frequency"]],
    "a row for each rank": LONG,
    "a column for each rank": RANKED,
    "in no order": pd.DataFrame(RNG.permuted(TRUE, axis=1), TIME, TRACKED.columns),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "poles.csv"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_untracked_poles_are_no_record(path, layout):
    LAYOUTS[layout].to_csv(path)
    with pytest.raises(ValueError, match="add --track"):
        read_record(path)


def test_spurious_poles_betray_ranks_when_no_mode_is_missing(path):
    spurious = np.where(RNG.random(120) < 0.2, RNG.uniform(1, 12, 120), np.nan)
    ranks = pd.DataFrame(np.sort(np.c_[TRUE, spurious]), TIME, ["f1", "f2", "f3", "f4"])
    ranks.to_csv(path)
    with pytest.raises(ValueError, match="numbered by rank: add --track"):
        read_record(path)


def test_gaps_damage_and_a_few_swaps_are_still_tracked(path):
    faulty = TRUE * np.where(np.arange(120) > 80, 0.59, 1)[:, None]  # f3 lands on f2
    faulty[::15] = faulty[::15][:, [1, 0, 2]]
    for record in (TRACKED, pd.DataFrame(faulty, TIME, TRACKED.columns)):
        record.to_csv(path)
        np.testing.assert_allclose(read_record(path), record)


@pytest.mark.parametrize("layout", list(LAYOUTS)[:3])
def test_every_layout_gives_the_same_poles(path, layout):
    LAYOUTS[layout][::-1].to_csv(path)
    poles = read_poles(path)
    assert list(poles) == ["frequency"]
    assert list(poles["frequency"].items()) == list(LONG["frequency"].items())


def test_damping_shapes_and_weather(path):
    path.write_text(
        "time,Freq (Hz),Damping (%),shape_1_real,shape_1_imag,phi 2,phi3,MPC,Temp\n"
        "2025-01-06 10:00,5.9,2,1,0.5,(1-2j),0.3,0.9,4\n"
        "2025-01-06 10:00,2.4,1,0,-1,0.5 + 1i,-0.3,0.9,4\n"
        "2025-01-06 10:00,2.4,1,0,-1,0.5 + 1i,-0.3,0.9,4\n"
        "2025-01-06 11:00,,,,,,,,5\n"
    )
    poles = read_poles(path)
    assert list(poles) == ["frequency", "damping", "shape_1", "shape_2", "shape_3", "temperature"]
    assert poles.fillna(0).to_numpy().tolist() == [
        [2.4, 1, -1j, 0.5 + 1j, -0.3, 4],
        [5.9, 2, 1 + 0.5j, 1 - 2j, 0.3, 4],
        [0, 0, 0, 0, 0, 5],
    ]


def test_only_the_shape_itself_is_a_channel(path):
    path.write_text("time,f,Re(phi1),Im(phi1),phi1_std,phi1 angle\n2025-01-06,2.4,1,2,0.1,63\n")
    assert read_poles(path).to_dict("list") == {"frequency": [2.4], "shape_1": [1 + 2j]}


def test_each_rank_keeps_its_own_damping(path):
    path.write_text("time,f1,f2,xi2,xi1\n2025-01-06,2.4,5.9,2,1\n2025-01-07,5.8,,,3\n")
    assert read_poles(path).to_numpy().tolist() == [[2.4, 1], [5.9, 2], [5.8, 3]]


def test_poles_keep_their_hour_when_the_clocks_go_back(path):
    utc = pd.date_range("2024-10-26 23:00", periods=10, freq="20min", name="time").repeat(2)
    local = utc.tz_localize("UTC").tz_convert("Europe/Zurich").tz_localize(None)
    pd.DataFrame({"frequency": 2.5 + np.arange(20)}, local).to_csv(path)
    assert list(read_poles(path, timezone="Europe/Zurich").index) == list(utc)


def test_netcdf_with_complex_shapes_and_a_thermometer_among_several(tmp_path):
    shapes = RNG.normal(size=(120, 3, 2)) + 1j * RNG.normal(size=(120, 3, 2))
    modal = xr.Dataset(
        {
            "frequencies": (("time", "modes"), RANKED),
            "std_frequencies": (("time", "modes"), RANKED / 100),
            "damping": (("time", "modes"), RANKED / 10),
            "modeshapes": (("time", "modes", "channels"), shapes),
        },
        {"time": TIME, "channels": ["Accel_01", "Accel_02"], "modes": range(3)},
    )
    heat = RNG.uniform(10, 11, (120, 2))
    weather = xr.Dataset(
        {"mean": (("time", "channels"), heat)}, {"time": TIME, "channels": ["a", "b"]}
    )
    write_netcdf(modal, tmp_path / "modal.nc", auto_complex=True)
    write_netcdf(weather, tmp_path / "heat.nc")
    poles = read_poles(tmp_path / "modal.nc", weather=tmp_path / "heat.nc", temperature="mean b")
    present = RANKED.notna().to_numpy()
    np.testing.assert_allclose(poles["damping"], LONG["frequency"] / 10)
    np.testing.assert_array_equal(poles[["shape_Accel_01", "shape_Accel_02"]], shapes[present])
    np.testing.assert_allclose(poles["temperature"], heat[:, 1].repeat(present.sum(axis=1)))
    with pytest.raises(ValueError, match="add --track"):
        read_record(tmp_path / "modal.nc")
