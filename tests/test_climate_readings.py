import numpy as np
import pandas as pd
import pytest

from shmlib import climate, datasets
from shmlib.datasets.weather import station_weather

HOURS = pd.date_range("2010-01-01", "2011-12-31 23:00", freq="h", name="time")


@pytest.fixture(scope="module")
def weather():
    return station_weather("Bern", "simulated")


def expected_readings(weather, times):
    today = weather["temperature"][times.normalize()].to_numpy()
    rise = weather["temperature"].diff()[times.normalize()].to_numpy()
    swing = 4 - 2 * np.cos(2 * np.pi * times.day_of_year / 365.25)
    return today + 1.5 - 0.4 * rise + swing * np.cos(2 * np.pi * (times.hour - 15) / 24)


@pytest.fixture(scope="module")
def record(weather):
    noise = np.random.default_rng(0).normal(size=(2, len(HOURS)))
    humidity = weather["humidity"][HOURS.normalize()].to_numpy() + 10 * noise[1]
    temperature = expected_readings(weather, HOURS) + 0.8 * noise[0]
    return pd.DataFrame({"temperature": temperature, "humidity": humidity.clip(0, 100)}, HOURS)


def test_a_known_cycle_lag_and_scatter_are_recovered(weather, record):
    model = climate.ReadingModel().fit(record[::5], weather)
    times = pd.date_range("2020", "2021", freq="h")
    expected = expected_readings(weather, times)
    predicted = model.predict(weather.to_xarray(), times)
    np.testing.assert_allclose(predicted["temperature"], expected, atol=0.2)
    sampled = model.sample(weather.to_xarray(), times)
    assert np.std(sampled["temperature"].to_numpy() - expected) == pytest.approx(0.8, rel=0.1)
    assert sampled["humidity"].max() == 100
    assert sampled.attrs["origin"] == "simulated"


def test_warming_reaches_the_readings_one_for_one(weather, record):
    future = climate.future_weather(climate.Site(weather, "WCE"), models="EC-Earth3")
    model = climate.ReadingModel().fit(record, weather)
    days = future.indexes["time"][::50]
    readings = model.sample(future, model.reading_times(days))["temperature"]
    daily = future["temperature"].sel(time=days)
    np.testing.assert_allclose(readings.diff("scenario"), daily.diff("scenario"), atol=0.01)


def test_without_a_station_the_record_supplies_its_own_days(record):
    model = climate.ReadingModel().fit(record.tz_localize("UTC").sample(frac=1, random_state=0))
    sampled = model.sample(climate.daily_means(record).to_xarray(), HOURS)["temperature"]
    levels = [0.01, 0.5, 0.99]
    np.testing.assert_allclose(
        sampled.quantile(levels), record["temperature"].quantile(levels), atol=0.3
    )


def test_reading_times_keep_to_the_hours_of_the_record(weather, record):
    model = climate.ReadingModel().fit(record.between_time("9:00", "11:00"), weather)
    times = model.reading_times(weather.index)
    assert set(times.hour) == {9, 10, 11} and times.normalize().equals(weather.index)


def test_the_direct_mapping_gives_the_records_distribution(weather, record):
    mapped = climate.map_to_record(weather["2010":"2011"].to_xarray(), record, weather)
    levels = [0.05, 0.5, 0.95]
    np.testing.assert_allclose(
        mapped["temperature"].quantile(levels), record["temperature"].quantile(levels), atol=0.2
    )


def test_bad_input_names_its_cause(weather, record):
    with pytest.raises(ValueError, match="share 0 days"):
        climate.ReadingModel().fit(record, weather[:"2005"])
    with pytest.raises(ValueError, match="no temperature"):
        climate.ReadingModel().fit(record[["humidity"]])
    with pytest.raises(ValueError, match="no 'humidity'; available: temperature"):
        climate.ReadingModel().fit(record).predict(weather[["temperature"]].to_xarray(), HOURS)


def test_z24s_held_out_readings_are_predicted_better_than_by_the_days_mean(measured_data):
    record, weather = datasets.z24("measured"), station_weather("Bern", "measured")
    held_out = record.index.isocalendar().week.to_numpy() % 2 == 0
    seen = record.loc[held_out, "temperature"]
    model = climate.ReadingModel().fit(record[~held_out], weather)
    predicted = model.predict(weather.to_xarray(), seen.index)["temperature"].to_numpy()
    mean = weather["temperature"][seen.index.normalize()].to_numpy()
    assert ((seen - predicted) ** 2).mean() < 0.3 * ((seen - mean) ** 2).mean()
