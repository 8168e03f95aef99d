import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from shmlib import read_record
from shmlib.book import report
from shmlib.evaluation import sensitivity
from shmlib.monitor import storage
from shmlib.monitor.faults import tracking_faults
from shmlib.monitor.logbook import Logbook
from shmlib.monitor.verdict import verdict
from shmlib.structures.simulated import simulate_record

TESTS = Path(__file__).parent
FOOTBRIDGE = TESTS / "inputs" / "clean.csv"  # from 2025-05-10: 1%, 3% and 0.5% lower
RECORD = pd.read_csv(FOOTBRIDGE, index_col="time", parse_dates=True)
FIT = "--healthy-until", "2025-04-20"
CARRY_ON = "--model", "out/model.nc"


@pytest.fixture
def monitor(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(record, *options, out="out"):
        record.to_csv("bridge.csv")
        return run_cli("monitor", "bridge.csv", "--no-report", "--out", out, *options)

    return run


@pytest.fixture(scope="module")
def whole():
    return Logbook.begin(read_record(FOOTBRIDGE), FIT[1])


@pytest.fixture
def april(whole, tmp_path):
    """The model of a run that ended before the damage."""
    record = whole.record[:"2025-04-30"]
    path = tmp_path / "out" / "model.nc"
    storage.save(Logbook(whole.monitor, record, whole.healthy_until, record.index), path)
    return path


def scores(folder="out"):
    return pd.read_csv(Path(folder) / "scores.csv", index_col="time", parse_dates=True)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_verdict_says_since_when_and_by_how_much(whole):
    found = verdict(whole)
    assert found.headline.startswith(("ALARM since 2025-05-10", "ALARM since 2025-05-11"))
    np.testing.assert_allclose(found.shifts["shift"], [-1, -3, -0.5], atol=0.25)
    assert "f2 is 3.0% lower" in found.details[0]
    assert "not a safety assessment" in " ".join(found.details)


def test_every_reading_gets_a_row(monitor):
    record = RECORD.copy()
    record.loc["2025-05-01 06:00", ["f1", "f2", "f3"]] = np.nan
    status, out, err = monitor(record[::-1], *FIT)
    assert (status, err) == (0, "") and out.startswith("ALARM since")
    written = scores()
    assert list(written.index) == list(RECORD.index)
    assert list(written.index[~written["scored"]]) == [pd.Timestamp("2025-05-01 06:00")]
    assert written.index[written["training"]][-1] == pd.Timestamp("2025-04-19 18:00")


def test_files_that_overlap_repeat_or_come_late_score_as_one_run(monitor, whole, april):
    for part in (
        RECORD["2025-05-01":"2025-05-10 06:00"],
        RECORD["2025-05-10 12:00":"2025-05-15"],
        RECORD["2025-05-14":],
        RECORD["2025-05-14":],
        RECORD["2025-05-11":"2025-05-12"],
    ):
        _, out, _ = monitor(part, *CARRY_ON)
        found, expected = scores(), whole.scores.loc[part.index]
        assert list(found["alarm"]) == list(expected["alarm"])
        for column in ("damage_index", "alarm_index"):
            np.testing.assert_allclose(found[column], expected[column], atol=1e-6)
    assert out.split(",")[0] == verdict(whole).headline.split(",")[0]
    assert "not the newest file" in out


def test_a_saved_monitor_carries_its_alarm_on(whole, april):
    later = whole.record["2025-05-01":]
    carried = storage.load(april).monitor.assess(later)
    np.testing.assert_allclose(carried["alarm_index"], whole.scores["alarm_index"][later.index])


def test_exit_status_for_scheduled_jobs(monitor, april):
    assert monitor(RECORD["2025-05-01":"2025-05-09"], *CARRY_ON, "--fail-on-alarm")[0] == 0
    assert monitor(RECORD["2025-05-10":], *CARRY_ON, "--fail-on-alarm")[0] == 3
    assert monitor(RECORD["2025-05-10":], *CARRY_ON, "--fail-on-alarm")[0] == 3


def test_an_alarm_that_ended_fails_a_job_once(monitor, april):
    may = RECORD["2025-05-01":"2025-05-09"].copy()
    may.loc[:"2025-05-03", "f2"] *= 0.95
    status, out, _ = monitor(may, *CARRY_ON, "--fail-on-alarm")
    assert status == 3 and "off at the last reading" in out
    assert monitor(may, *CARRY_ON, "--fail-on-alarm")[0] == 0


def test_a_dead_channel_is_left_out(monitor):
    status, out, _ = monitor(RECORD.assign(f1=2.5), *FIT)
    assert status == 0 and "Left out f1" in out and "residual_f1" not in scores()


def test_fitting_on_everything_gives_no_verdict(monitor):
    status, out, _ = monitor(RECORD[:"2025-04-19"], *FIT)
    assert status == 0 and out.startswith("No verdict yet")


@pytest.mark.parametrize("absent", ["f1", "temperature"])
def test_a_later_file_may_lack_a_column(monitor, april, absent):
    status, out, _ = monitor(RECORD["2025-05-01":].drop(columns=absent), *CARRY_ON)
    assert status == 0 and out.startswith("ALARM") and f"{absent} is missing from 100%" in out
    assert "higher" not in out.splitlines()[1]


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        (RECORD, ("--healthy-until", "2024-01-01"), "outside the record"),
        (RECORD, ("--healthy-until", "2026-01-01"), "outside the record"),
        (RECORD, ("--healthy-until", "2025-01-08"), "only 8 healthy readings"),
        (RECORD, ("--healthy-until", "04/05/2025"), "a date such as"),
        (RECORD, (*FIT, "--timezone", "Mars"), "no time zone"),
        (RECORD, ("--model", "bridge.csv"), "not a model file"),
        (RECORD, ("--model", "absent.nc"), "not a file"),
        (RECORD * 2, CARRY_ON, "the model is for f1 at 2.4"),
        (RECORD[["f1", "f3"]].rename(columns={"f3": "f2"}), CARRY_ON, "numbering"),
        (RECORD.tz_localize("UTC"), CARRY_ON, "the model's have none"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(monitor, april, record, options, message):
    before = contents("out")
    status, _, err = monitor(record, *options)
    assert status == 1 and message in err and err.count("\n") == 1
    assert contents("out") == before


def test_the_time_zone_is_remembered(monitor):
    monitor(RECORD[:"2025-04-30"], *FIT, "--timezone", "Europe/Zurich")
    first = scores()
    assert first.index[~first["training"]][0] == pd.Timestamp("2025-04-19 22:00Z")
    monitor(RECORD["2025-05-01":], *CARRY_ON)
    assert scores().index[0] == pd.Timestamp("2025-04-30 22:00Z")


def test_earlier_results_are_kept_and_no_stale_report_stays(monitor, april):
    Path("out/scores.csv").write_text("April's scores")
    Path("out/report.html").write_text("April's report")
    before = contents("out")
    monitor(RECORD["2025-05-01":"2025-05-20"], *CARRY_ON)
    assert not Path("out/report.html").exists()
    assert sorted(contents("out/earlier").values()) == sorted(before.values())
    monitor(RECORD["2025-05-01":], *CARRY_ON)  # the same file, grown
    assert len(contents("out/earlier")) == 3


def test_the_input_is_never_overwritten(run_cli, tmp_path):
    file = shutil.copy(FOOTBRIDGE, tmp_path / "scores.csv")
    status, _, err = run_cli("monitor", file, *FIT, "--out", tmp_path)
    assert status == 1 and "overwritten" in err
    assert contents(tmp_path) == {file: FOOTBRIDGE.read_bytes()}


def test_a_failed_report_leaves_the_folder_as_it_was(run_cli, april, monkeypatch):
    def fail(*paths):
        raise OSError("the disk is full")

    monkeypatch.setattr(report, "write_report", fail)
    before = contents(april.parent)
    assert run_cli("monitor", FOOTBRIDGE, "--model", april)[0] == 1
    assert contents(april.parent) == before


def test_a_damaged_model_is_noticed(april):
    data = april.read_bytes()
    flipped = bytearray(data)
    flipped[len(data) // 2] ^= 1
    for damaged in (b"", data[:300], data[:-2000], flipped):
        april.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged"):
            storage.load(april)


def test_a_newer_model_asks_for_an_upgrade(april):
    xr.load_dataset(april).assign_attrs(format_version=2).to_netcdf(april)
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        storage.load(april)


def test_a_model_of_format_1_still_opens_and_finds_the_damage():
    logbook = storage.load(TESTS / "models" / "format-1.nc")
    assert logbook.healthy_until == pd.Timestamp("2025-04-20")
    alarm = logbook.extended(read_record(FOOTBRIDGE)).scores["alarm"]
    assert not alarm["2025-04-20":"2025-05-09"].any() and alarm["2025-05-12":].all()


def test_tracking_faults_are_told_from_damage():
    record = simulate_record(
        modes=3, rows=400, frost=True, damage=[0, 0, 40], damage_from="2021-04-01"
    )
    record.iloc[100:110, 0] = record.iloc[100, 0]
    record.iloc[200, [0, 1]] = record.iloc[200, [1, 0]].tolist()
    record.iloc[250, 1] = record.iloc[250, 2]
    labels = tracking_faults(record, record[:"2021-03-31"]).reset_index(drop=True).stack()
    expected = {(row, "f1"): "stuck" for row in range(100, 110)}
    expected |= dict.fromkeys([(200, "f1"), (200, "f2"), (250, "f2")], "swapped")
    assert labels[labels != ""].to_dict() == expected


@pytest.mark.parametrize("resolution", [0.01, 0.05, 0.2])
def test_coarse_values_are_not_stuck(resolution):
    record = simulate_record(modes=3, rows=3000, interval="1h")
    record = ((record / resolution).round() * resolution).assign(
        temperature=record["temperature"].round()
    )
    assert (tracking_faults(record, record) == "").all(axis=None)


def test_a_stuck_thermometer_is_not_believed(whole):
    record = whole.record[:"2025-05-09"].copy()
    record.loc["2025-04-22":, "temperature"] = -10.0
    assert whole.monitor.assess(record)["alarm"].iloc[-1]
    logbook = Logbook(whole.monitor, record, whole.healthy_until, record.index)
    assert not logbook.scores["alarm"].iloc[-1]

    start = record[:"2025-04-22"]  # too few equal values to tell
    early = Logbook(whole.monitor, start, whole.healthy_until, start.index)
    np.testing.assert_allclose(
        early.scores["alarm_index"], logbook.scores["alarm_index"][: len(start)]
    )


def test_a_recent_loss_is_not_diluted_by_a_long_file(whole):
    record = whole.record.copy()
    record.loc["2025-05-25":, "f2"] = np.nan
    found = verdict(Logbook(whole.monitor, record, whole.healthy_until, record.index))
    assert "f2 has been missing since 2025-05-24" in " ".join(found.details)


@pytest.mark.parametrize(("file_from", "state"), [("2025-04-20", "ended"), ("2025-05-06", "quiet")])
def test_losing_the_thermometer_is_no_recovery(whole, file_from, state):
    record = whole.record[:"2025-05-09"].copy()
    record.loc["2025-04-20":, "temperature"] -= 10  # acts as a drop that only a thermometer shows
    record.loc["2025-05-02":, "temperature"] = np.nan
    found = verdict(Logbook(whole.monitor, record, whole.healthy_until, record[file_from:].index))
    assert found.state == state and "Do not take that for a recovery" in found.details[0]


def test_the_verdict_says_when_the_frequencies_stopped(whole):
    record = whole.record.copy()
    record.loc["2025-05-01":, ["f1", "f2", "f3"]] = np.nan
    found = verdict(Logbook(whole.monitor, record, whole.healthy_until, record.index))
    assert "no frequency after 2025-04-30" in " ".join(found.details)


def test_a_mode_that_was_hardly_found_is_left_out(whole):
    record = whole.record.assign(f3=whole.record["f3"].head(3))
    logbook = Logbook.begin(record, FIT[1])
    assert logbook.monitor.modes_ == ["f1", "f2"]
    assert "Left out f3" in " ".join(logbook.record.attrs["notes"])


def test_an_alarm_from_swapped_modes_says_so(whole):
    may = whole.record["2025-05-01":"2025-05-09"].copy()
    may[["f2", "f3"]] = may[["f3", "f2"]].to_numpy(copy=True)
    quiet = Logbook(whole.monitor, whole.record[:"2025-04-30"], whole.healthy_until, whole.latest)
    found = verdict(quiet.extended(may))
    assert found.state == "alarm" and "may be a tracking fault" in found.details[1]


def test_a_noisier_record_reveals_less():
    quiet, noisy = (simulate_record(modes=2, rows=400, noise=noise) for noise in (0.1, 1.0))
    assert sensitivity.can_rehearse(quiet) and not sensitivity.can_rehearse(quiet[:100])
    assert (sensitivity.rehearse_monitor(quiet)[0] < sensitivity.rehearse_monitor(noisy)[0]).all()


def test_the_report_is_one_plain_page_and_names_stay_text(run_cli, tmp_path):
    file = tmp_path / "=1+1 {x} $y$ 'z' & `w`.csv"
    RECORD.assign(**{"<script>alert(1)</script>": 1}).to_csv(file)
    assert run_cli("monitor", file, *FIT, "--out", tmp_path)[0] == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("ALARM since") < page.index("<h2>The data") < page.index("<img")
    assert "&lt;script&gt;" in page and "&#x27;z&#x27; &amp; `w`.csv" in page
    for unwanted in (
        "<script",
        "href=",
        "://",
        "{glue",
        "```",
        "import ",
        "Exercise",
        str(tmp_path),
    ):
        assert unwanted not in page
    assert "script" not in (tmp_path / "scores.csv").read_text()
