import numpy as np
import pandas as pd
import pytest

from shmlib import datasets

COLUMNS = ["f1", "f2", "f3", "f4", "temperature", "air_temperature"]


def test_measured_record_and_its_splits(measured_data):
    record = datasets.z24()
    assert record.attrs["origin"] == "measured"
    assert list(record) == COLUMNS
    assert [len(part) for part in datasets.z24_split(record)] == [3029, 431, 53, 419]
    unseen = datasets.z24_split(record, "unseen summer")
    assert [len(part) for part in unseen] == [2659, 801, 53, 419]
    assert record["temperature"].corr(record["air_temperature"]) > 0.9
    assert datasets.z24("simulated").attrs["origin"] == "simulated"


def test_stand_in_is_seeded_and_labelled():
    record = datasets.z24()
    assert list(record) == COLUMNS
    assert all(part.attrs["origin"] == "simulated" for part in datasets.z24_split(record))
    pd.testing.assert_frame_equal(record, datasets.z24())
    assert not record.equals(datasets.z24(seed=1))


def test_stand_in_has_a_knee_gaps_and_growing_damage():
    record = datasets.z24()
    split = datasets.z24_split(record)
    cold, warm = (split.train.query(side) for side in ("temperature < 0", "temperature > 2"))
    assert np.polyfit(cold["temperature"], cold["f1"], 1)[0] < -0.04
    assert -0.01 < np.polyfit(warm["temperature"], warm["f1"], 1)[0] < 0
    assert record.index.diff().max() > pd.Timedelta(days=30)
    early, late = split.damaged["f2"].iloc[:50], split.damaged["f2"].iloc[-50:]
    assert late.mean() < early.mean() < 0.98 * split.healthy["f2"].mean()


def test_parts_cover_the_record_once():
    record = datasets.z24()
    split = datasets.z24_split(record, "seen summer")
    source, calibration = datasets.z24_domains(split.train)
    pd.testing.assert_frame_equal(pd.concat([source, calibration, split.later]), record)
    assert (
        (source.index[-1] - source.index[0]).days
        < 165
        <= (calibration.index[0] - source.index[0]).days
    )
    assert split.damaged.index[0] >= datasets.z24_diary().index[2]


def test_own_table_replaces_the_record(tmp_path):
    record = datasets.z24()
    record.drop(columns="air_temperature").to_csv(tmp_path / "mine.csv")
    supplied = datasets.z24(file=tmp_path / "mine.csv")
    assert supplied.attrs["origin"] == "supplied"
    assert list(supplied) == COLUMNS
    np.testing.assert_allclose(supplied["f3"], record["f3"])


def test_table_of_another_structure_is_refused(tmp_path):
    datasets.z24().shift(9000, freq="D").to_csv(tmp_path / "other.csv")
    with pytest.raises(ValueError, match="shmlib monitor"):
        datasets.z24(file=tmp_path / "other.csv")


def test_demanding_absent_data_names_the_remedy():
    with pytest.raises(FileNotFoundError, match="shmlib fetch"):
        datasets.z24("measured")
    with pytest.raises(ValueError, match="auto, measured, simulated"):
        datasets.z24("real")


def test_wrong_hash_is_no_reason_to_simulate(tmp_path, monkeypatch):
    (tmp_path / "z24").mkdir()
    (tmp_path / "z24" / "Z24.csv").write_text("edited")
    monkeypatch.setenv("SHMLIB_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="SHA-256"):
        datasets.z24()
