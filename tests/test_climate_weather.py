import numpy as np
import pandas as pd
import pytest

from shmlib import bundled, climate
from shmlib.datasets import atlas, cache
from shmlib.datasets.weather import simulate_weather, station_weather

LATE = {"time": slice("2081", "2100")}
PAPER_MODELS = ["ACCESS-ESM1-5", "EC-Earth3"]
# 2081-2100 minus 1995-2014, computed independently from the Atlas's files.
WARMING = {
    "Bern": [[2.25, 3.23, 4.25, 5.18], [1.25, 2.60, 4.88, 6.12]],
    "Perth": [[0.98, 1.91, 3.27, 3.71], [0.73, 1.89, 3.25, 4.01]],
}


def numbered_days(start, end):
    days = pd.date_range(start, end, name="time")
    return pd.DataFrame({"temperature": np.arange(len(days)), "humidity": days.day_of_year}, days)


def days_apart(first, second):
    return abs((first - second + 182) % 365 - 182)


def test_the_generator_has_the_statistics_it_was_given():
    settings = bundled.stand_in("weather")["Bern"]
    settings["temperature"] = {"mean": [10, 0, 0], "spread": [3, 0, 0], "persistence": 0.8}
    weather = simulate_weather(pd.date_range("1900", "2000"), settings)
    heat = weather["temperature"]
    assert (heat.mean(), heat.std(), heat.autocorr()) == pytest.approx((10, 3, 0.8), rel=0.03)
    assert weather["humidity"].between(0, 100).all()


@pytest.mark.parametrize("station", WARMING)
def test_the_stand_in_resembles_the_station(measured_data, station):
    measured, simulated = (station_weather(station, data) for data in ("measured", "simulated"))
    assert (measured.attrs["origin"], simulated.attrs["origin"]) == ("measured", "simulated")
    assert measured.notna().all(axis=None) and measured.index.equals(simulated.index)
    np.testing.assert_allclose(simulated.agg(["mean", "std"]), measured.agg(["mean", "std"]), 0.05)


def test_blocks_are_consecutive_days_of_the_same_season():
    days = pd.date_range("2030", "2060")
    made = climate.resample_weather(numbered_days("2000", "2019-12-31"), days)
    assert made.index.equals(days)
    assert days_apart(made["humidity"], days.day_of_year).max() <= 8
    assert (made["temperature"].diff() == 1).mean() == pytest.approx(14 / 15, abs=0.01)
    assert made["temperature"].nunique() > 5000


def test_resampling_follows_the_seed():
    weather, days = numbered_days("2000", "2004"), pd.date_range("2030", "2031")
    first, again, other = (climate.resample_weather(weather, days, seed=s) for s in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_a_sparse_year_is_filled_and_half_a_year_is_refused():
    weekly, days = numbered_days("2020-01-01", "2020-11-20")[::7], pd.date_range("2030", "2033")
    made = climate.resample_weather(weekly, days)
    assert made["temperature"].isin(weekly["temperature"]).all()
    assert days_apart(made["humidity"], days.day_of_year).max() < 40
    with pytest.raises(ValueError, match="supply about a whole year"):
        climate.resample_weather(weekly[:26], days)


@pytest.mark.parametrize("data", ["simulated", "measured"])
@pytest.mark.parametrize("station", WARMING)
def test_the_future_warms_as_the_atlas_says(request, station, data):
    if data == "measured":
        request.getfixturevalue("measured_data")
    site = climate.study_site(station, data)
    future = climate.future_weather(site, models=PAPER_MODELS, data=data)
    baseline = site.weather.loc["1995":"2014", "temperature"].mean()
    rise = future["temperature"].sel(LATE).mean("time") - baseline
    np.testing.assert_allclose(rise, WARMING[station], atol=0.35)
    assert future.attrs["origin"] == {"measured": "projected", "simulated": "simulated"}[data]


def test_the_table_of_levels_is_what_the_atlas_gives(measured_data):
    levels = atlas.warming_levels()
    for model in [*PAPER_MODELS, "IITM-ESM"]:
        files = cache.measured_files(cache.registered(f"cmip6/CMIP6_{model}_"))
        runs = {file.name.split("_")[2]: atlas.read_atlas(file, levels.columns) for file in files}
        baseline = runs["historical"].loc[atlas.BASELINE].mean()
        for (scenario, first, last), level in levels.loc[model].iterrows():
            rise = runs[scenario].loc[str(first) : str(last)].mean() - baseline
            np.testing.assert_allclose(level, rise, atol=0.0501)


def test_the_ensemble_is_complete_and_a_part_of_it_is_the_same():
    site = climate.study_site("Perth")
    whole = climate.future_weather(site)
    assert dict(whole["humidity"].sizes) == {"model": 24, "scenario": 4, "time": 31411}
    assert whole["temperature"].notnull().all()
    part = climate.future_weather(site, models=" EC-Earth3,", scenarios="SSP370")
    assert part.equals(whole.sel(model=["EC-Earth3"], scenario=["ssp370"]))


def test_warming_already_in_a_recent_record_is_not_added_again():
    weather = pd.DataFrame({"temperature": 10.0}, pd.date_range("2029", "2031-12-31"))
    future = climate.future_weather(climate.Site(weather, "med"), models="CanESM5")
    np.testing.assert_allclose(future["temperature"].sel(time="2030").mean("time"), 10, atol=0.02)
    assert "humidity" not in future


def test_a_run_that_stops_early_is_missing_afterwards():
    future = climate.future_weather(climate.study_site("Bern"), models="IITM-ESM")["temperature"]
    assert future.sel(time="2097").notnull().all() and future.sel(time="2100").isnull().all()


@pytest.mark.parametrize(
    ("region", "options", "listed"),
    [
        ("Europe", {}, "choose from .*WCE"),
        ("WCE", {"models": "EC-Earth"}, "available: ACCESS-CM2, .*EC-Earth3"),
        ("WCE", {"scenarios": "rcp85"}, "available: ssp126, ssp245, ssp370, ssp585"),
        ("WCE", {"models": "GFDL-CM4"}, "GFDL-CM4 has ssp245, ssp585"),
        ("WCE", {"variables": "humidity"}, "available: temperature"),
    ],
)
def test_what_is_absent_lists_what_is_available(region, options, listed):
    site = climate.Site(station_weather("Bern")[["temperature"]], region)
    with pytest.raises(ValueError, match=listed):
        climate.future_weather(site, **options)
