"""Monitor's promises, each on invented structures whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from shmlib import Monitor, datasets
from shmlib.detectors.monitor.monitor import INGREDIENTS
from shmlib.evaluation import apply_drop
from shmlib.structures.simulated import simulate_record

MODES = ["f1", "f2", "f3", "f4"]
WEATHER = ["temperature", "humidity"]
RECORD = simulate_record(rows=7300, frost=True, humidity=True, wander=0.1)
YEAR, LATER = RECORD[:1460], RECORD[1460:]
both_ways = pytest.mark.parametrize("dropped", [[], WEATHER], ids=["sensors", "no sensors"])


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(YEAR)


def with_gaps(record, columns, share):
    gaps = np.random.default_rng(1).random((len(record), len(columns))) < share
    return record.assign(**record[columns].mask(gaps))


def assert_calibrated(assessment):
    assert 0.004 < assessment.exceeds[assessment.scored].mean() < 0.02
    assert assessment.alarm.mean() < 0.003


@pytest.mark.parametrize(
    "later",
    [
        LATER,
        LATER.drop(columns="humidity"),
        LATER.drop(columns="temperature"),
        LATER[MODES],
        with_gaps(LATER, WEATHER, 0.5),
        with_gaps(LATER, MODES, 0.4),
        LATER.assign(f1=np.nan, f3=np.nan),
    ],
    ids=["all", "no humidity", "no temperature", "neither", "sensor gaps", "mode gaps", "two lost"],
)
def test_false_alarm_rate_holds_and_damage_is_found_whatever_is_missing(monitor, later):
    assert_calibrated(monitor.assess(later))
    assert monitor.assess(apply_drop(later, 2.5, only="f2")).alarm.mean() > 0.95


def test_gaps_and_wild_values_do_not_spoil_the_fit():
    spoilt = with_gaps(YEAR, MODES + WEATHER, 0.2)
    spoilt.iloc[::150, 1] *= 0.5
    spoilt.iloc[70::150, 0] *= 10
    spoilt.iloc[30::300, 4] = -999
    fitted = Monitor().fit(spoilt)
    assert fitted.ranges_["temperature"][0] > -20
    for later in (LATER, LATER[MODES]):
        assert_calibrated(fitted.assess(later))
        assert fitted.assess(apply_drop(later, 2.5, only="f2")).exceeds.mean() > 0.9


@both_ways
def test_units_do_not_matter(monitor, dropped):
    def convert(record):
        fahrenheit = 32 + 1.8 * record.temperature
        return record.assign(f1=record.f1 * 1000, f3=record.f3 * 2 * np.pi, temperature=fahrenheit)

    converted = Monitor().fit(convert(YEAR)).assess(convert(LATER).drop(columns=dropped))
    assert_frame_equal(converted, monitor.assess(LATER.drop(columns=dropped)), atol=1e-4)


def test_each_sensor_sharpens_the_residuals(monitor):
    both = monitor.assess(LATER).filter(like="residual").abs().median().mean()
    one = monitor.assess(LATER.drop(columns="humidity")).filter(like="residual").abs().median()
    assert monitor.covariates_ == WEATHER
    assert both < 0.95 * one.mean()


def test_only_a_thermometer_sees_damage_that_looks_like_warm_weather(monitor):
    warmer = simulate_record(rows=7300, frost=True, humidity=True, wander=0.1, warming=12)
    disguised = warmer.assign(temperature=RECORD.temperature)["2025-10-01":"2025-11-15"]
    assert monitor.assess(disguised).alarm.mean() > 0.8
    assert not monitor.assess(disguised[MODES]).alarm.any()


@both_ways
def test_residuals_say_which_mode_moved_and_how_far(monitor, dropped):
    damaged = apply_drop(LATER, 3, only="f2").drop(columns=dropped)
    moved = monitor.assess(damaged).filter(like="residual").median()
    assert moved.to_numpy() == pytest.approx([0, -3, 0, 0], abs=0.15)


@pytest.mark.parametrize(
    ("interval", "healthy", "window"), [("1h", 4400, 24), ("1D", 365, 6), ("7D", 52, 6)]
)
def test_alarm_follows_damage_within_a_window_at_any_interval(interval, healthy, window):
    record = simulate_record(rows=healthy + 300, interval=interval, dropouts=0.03)
    fitted = Monitor().fit(record[:healthy])
    later = apply_drop(record[healthy:], 2, since=record.index[-100])
    alarm = fitted.assess(later).alarm.to_numpy()
    assert fitted.window_ == window
    assert not alarm[:-100].any()
    assert alarm[-100 + window :].all()


def test_slow_damage_is_found_before_it_is_complete(monitor):
    options = {"damage": 2, "damage_from": "2023-01-01", "damage_over": "365D"}
    record = simulate_record(rows=7300, frost=True, humidity=True, wander=0.1, **options)
    assert monitor.assess(record["2023-01-01":]).alarm["2023-09-01":].mean() > 0.95


def test_one_wild_reading_exceeds_but_raises_no_alarm(monitor):
    later = LATER[:100].copy()
    later.iloc[50, :4] *= 0.5
    assessment = monitor.assess(later)
    assert assessment.exceeds.iloc[50]
    assert not assessment.alarm.any()


def test_a_gap_neither_scores_nor_clears_the_alarm(monitor):
    damaged = apply_drop(LATER[600:700], 3, only="f2")
    damaged.iloc[40:60, :4] = np.nan
    damaged.iloc[60:, 1] = np.nan
    assessment = monitor.assess(damaged)
    assert not assessment.scored[40:60].any()
    assert assessment.damage_index[40:60].isna().all()
    assert assessment.alarm[10:].all()


@both_ways
def test_a_first_frost_is_stiffening_in_unseen_conditions(dropped):
    record = simulate_record(start="2021-04-20", rows=1400, frost=True)
    cold = record.temperature[700:].rolling(6).max() < -1
    record = record.drop(columns=dropped, errors="ignore")
    assessment = Monitor().fit(record[:700]).assess(record[700:])
    assert not assessment.alarm.any()
    assert cold.sum() > 10
    assert assessment[cold][["unseen", "stiffening"]].to_numpy().mean() > 0.9


@pytest.mark.parametrize("start", ["2021-01-01", "2021-06-15"], ids=["hotter", "colder"])
def test_unseen_weather_is_marked_and_hides_no_drop(start):
    record = simulate_record(start=start, rows=1000)
    fitted = Monitor().fit(record[:360])
    healthy, damaged = fitted.assess(record[360:]), fitted.assess(apply_drop(record[360:], 2))
    outside = ~record.temperature[360:].between(*fitted.ranges_["temperature"])
    assert outside.sum() > 200
    assert not healthy.alarm.any()
    assert damaged.unseen.equals(outside)
    assert damaged.alarm[outside][3:].all()


def test_calibration_extends_the_conditions_seen():
    record = simulate_record(start="2021-04-20", rows=2900, frost=True)
    summer, winter, later = record[:700], record[700:1400], record[1400:]
    before, after = (Monitor().fit(summer, extra).assess(later) for extra in (None, winter))
    assert before.stiffening.mean() > 0.05 > 10 * after.stiffening.mean()
    assert after.unseen.mean() < 0.02


def test_coarsely_rounded_or_stuck_modes_raise_no_alarm():
    record = simulate_record(rows=2900).round({"f1": 1, "f2": 1}).assign(f4=20.0)
    assert not Monitor().fit(record[:1460]).assess(record[1460:]).alarm.any()


@pytest.mark.parametrize("cuts", [[1], [301, 302, 304], [150, 150, 420]])
def test_a_resumed_run_equals_one_run(monitor, tmp_path, cuts):
    record = apply_drop(LATER[:600], 1.5, since=LATER.index[300])
    record = with_gaps(record, MODES + WEATHER, 0.4)
    state, parts = monitor.state(), []
    for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
        np.savez(tmp_path / "state.npz", **state)
        with np.load(tmp_path / "state.npz", allow_pickle=False) as saved:
            resumed = Monitor.from_state(saved)
        parts.append(resumed.advance(record[start:stop]))
        state = resumed.state()
    assert_frame_equal(pd.concat(parts), monitor.assess(record), check_freq=False, atol=1e-9)
    assert resumed.last_time_ == record.index[-1]


def test_assess_is_causal_across_chunks_and_changes_nothing(monitor):
    record = simulate_record(rows=40_000, frost=True, humidity=True, dropouts=0.1)
    whole, state = monitor.assess(record), monitor.state()
    assert_frame_equal(monitor.assess(record[:777]), whole[:777], atol=1e-9)
    assert_frame_equal(monitor.assess(record[5000:])[50:], whole[5050:], atol=1e-9)
    np.testing.assert_equal(monitor.state(), state)


def test_an_overlapping_record_starts_afresh(monitor):
    resumed = Monitor.from_state(monitor.state())
    resumed.advance(apply_drop(LATER[:50], 5))
    assert resumed.assess(LATER[50:60]).alarm.iloc[0]
    assert not resumed.assess(LATER[40:60]).alarm.any()


@pytest.mark.parametrize("key", ["modes", "centre", "recent", "view0_mean", "view3_covariance"])
def test_a_damaged_state_is_refused(monitor, key):
    state = monitor.state()
    shortened = state | {key: state[key][..., :-1]}
    missing = {name: array for name, array in state.items() if name != key}
    for damaged in (shortened, missing):
        with pytest.raises(ValueError, match="state is damaged"):
            Monitor.from_state(damaged)


@pytest.mark.parametrize(
    ("healthy", "message"),
    [
        (YEAR[:29], "only 29 healthy readings"),
        (YEAR.assign(f2=np.nan), "f2 has only 0"),
        (YEAR.assign(f3=0.0), "f3 is 0 at 2021-01-01"),
        (YEAR[WEATHER], "0 modes"),
        (YEAR.to_numpy(), "a time for each row"),
    ],
)
def test_unusable_healthy_records_are_refused(healthy, message):
    with pytest.raises(ValueError, match=message):
        Monitor().fit(healthy)


def test_unusable_requests_are_refused(monitor):
    with pytest.raises(ValueError, match="same columns"):
        monitor.assess(LATER.drop(columns="f4"))
    with pytest.raises(ValueError, match="time order"):
        monitor.assess(LATER[::-1])
    with pytest.raises(ValueError, match="not fitted"):
        Monitor().assess(LATER)
    with pytest.raises(ValueError, match="bends"):
        Monitor(without="bend").fit(YEAR)


def test_each_ingredient_changes_the_answer():
    record = RECORD.drop(columns="humidity")
    answers = {
        Monitor(without=name).fit(record[:400]).assess(record[400:900]).alarm_index.sum()
        for name in ("", *INGREDIENTS)
    }
    assert len(answers) == len(INGREDIENTS) + 1


def test_the_damage_to_z24_is_in_alarm(measured_data):
    split = datasets.z24_split(datasets.z24("measured"), "unseen summer")
    assessment = Monitor().fit(split.train).assess(split.later).loc[split.damaged.index]
    assert assessment.alarm.mean() >= 0.99
    assert assessment.filter(like="residual").median().idxmin() == "residual_f2"
