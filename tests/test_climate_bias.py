import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from shmlib.climate import correct_bias
from shmlib.datasets.vancouver import vancouver

METHODS = ["delta", "quantile"]


def daily(values, start="2000", **options):
    return xr.DataArray(values, {"time": pd.date_range(start, periods=len(values))}, **options)


def exact(distribution, size):
    """A sample that has the distribution's quantiles, in random order."""
    quantiles = distribution.ppf((np.arange(size) + 0.5) / size)
    return daily(np.random.default_rng(size).permutation(quantiles))


def test_quantile_mapping_interpolates_between_samples_of_unequal_size():
    observed, modelled = daily(np.arange(11.0) ** 2), daily(np.linspace(100, 200, 21))
    corrected = correct_bias(observed, modelled, daily([100, 125, 150, 200]), "quantile")
    np.testing.assert_allclose(corrected, [0, (4 + 9) / 2, 25, 100])


@pytest.mark.parametrize("method", METHODS)
def test_an_unchanged_climate_takes_the_observed_distribution(method):
    skewed, normal = stats.gamma(6, scale=2), stats.norm(10, 3)
    modelled = exact(normal, 5000)
    corrected = correct_bias(exact(skewed, 3000), modelled, modelled, method)
    central = abs(modelled - 10) < 5
    expected = skewed.ppf(normal.cdf(modelled[central]))
    np.testing.assert_allclose(corrected[central], expected, atol=0.05)


def test_delta_keeps_warming_that_quantile_mapping_clips():
    observed, modelled = exact(stats.norm(10, 2), 3000), exact(stats.norm(13, 4), 4000)
    today, later = (correct_bias(observed, modelled, modelled + shift) for shift in (0, 9))
    np.testing.assert_allclose(later - today, 9)
    assert later.max() > observed.max() + 5
    clipped = correct_bias(observed, modelled, modelled + 9, "quantile")
    assert clipped.max() == observed.max()
    assert (clipped - today).mean() < 5


def test_delta_keeps_a_century_long_trend():
    rng = np.random.default_rng(0)
    observed, modelled = daily(rng.normal(0, 1, 9000)), daily(rng.normal(0, 3, 9000))
    projected = daily(rng.normal(0, 3, 32872) + np.linspace(0, 9, 32872), "2010")
    corrected = correct_bias(observed, modelled, projected)
    early, late = (corrected.sel(time=slice(str(y), str(y + 9))).mean() for y in (2020, 2080))
    assert late - early == pytest.approx(6, abs=0.2)


def test_seasonal_correction_removes_a_bias_that_changes_sign():
    observed = daily(np.random.default_rng(0).normal(size=3653))
    modelled = observed + xr.where(observed.time.dt.month <= 6, 2, -2)
    corrected = correct_bias(observed, modelled, modelled, seasonal=True)
    np.testing.assert_allclose(corrected, observed, atol=1e-9)
    assert abs(correct_bias(observed, modelled, modelled) - observed).mean() > 0.5


@pytest.mark.parametrize(
    "label", [{"name": "humidity"}, {"name": "hurs"}, {"attrs": {"units": "%"}}]
)
def test_humidity_stays_within_bounds(label):
    wide, narrow = np.linspace(1, 99, 500), np.linspace(30, 70, 400)
    corrected = correct_bias(daily(wide), daily(narrow), daily(np.linspace(5, 95, 300), **label))
    assert (corrected.min(), corrected.max()) == (0, 100)


@pytest.mark.parametrize("method", METHODS)
def test_an_ensemble_keeps_its_shape_and_its_gaps(method):
    observed, modelled = exact(stats.norm(), 300), exact(stats.norm(2, 2), 400)
    projected = (modelled + xr.DataArray([0, 1, np.nan], {"model": list("abc")})).rename("tas")
    projected[5, 1] = np.nan
    corrected = correct_bias(observed.to_series(), modelled, projected, method)
    xr.testing.assert_identical(corrected.isnull(), projected.isnull())
    alone = correct_bias(observed, modelled, projected.sel(model="b").dropna("time"), method)
    xr.testing.assert_allclose(corrected.sel(model="b").dropna("time"), alone)


def test_a_360_day_calendar_is_corrected_by_month():
    time = xr.date_range("2000", periods=720, calendar="360_day", use_cftime=True)
    modelled = xr.DataArray(np.zeros(720), {"time": time})
    observed = daily(np.zeros(700)).time.dt.month
    np.testing.assert_allclose(
        correct_bias(observed, modelled, modelled, seasonal=True), time.month
    )


def test_bad_input_names_its_remedy():
    good = daily(np.arange(100.0))
    with pytest.raises(ValueError, match="choose from delta, quantile"):
        correct_bias(good, good, good, "qdm")
    with pytest.raises(ValueError, match="observed has 0 values"):
        correct_bias(good * np.nan, good, good)
    with pytest.raises(ValueError, match=r"in month 4.*seasonal=False"):
        correct_bias(good, good, good, seasonal=True)
    with pytest.raises(ValueError, match="different units"):
        correct_bias(good, good.assign_attrs(units="K"), good.assign_attrs(units="degC"))
    with pytest.raises(ValueError, match="modelled must be a DataArray"):
        correct_bias(good, good.to_numpy(), good)


def test_both_methods_agree_with_xsdba():
    xsdba = pytest.importorskip("xsdba")
    rng = np.random.default_rng(1)
    observed, modelled, projected = (
        daily(values, attrs={"units": "K"})
        for values in (rng.gamma(8, 1.5, 3650), rng.normal(10, 3, 3650), rng.normal(12, 4, 3650))
    )
    options = {"kind": "+", "group": "time"}
    delta = xsdba.QuantileDeltaMapping.train(observed, modelled, nquantiles=182, **options)
    expected = delta.adjust(projected, interp="linear")
    np.testing.assert_allclose(correct_bias(observed, modelled, projected), expected, atol=0.01)

    plain = xsdba.EmpiricalQuantileMapping.train(observed, modelled, nquantiles=1000, **options)
    inside = abs(projected - 10) < 6  # beyond the sample xsdba extrapolates and the paper clips
    expected = plain.adjust(projected, interp="linear")
    corrected = correct_bias(observed, modelled, projected, "quantile")
    np.testing.assert_allclose(corrected[inside], expected[inside], atol=0.15)
    assert abs(corrected - expected)[inside].mean() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_vancouver_improves_on_years_not_fitted(measured_data, method):
    observed, modelled = vancouver("measured")
    fitted, later = {"time": slice("1950", "1981")}, {"time": slice("1982", "2013")}
    raw = modelled.sel(later)
    corrected = correct_bias(observed.sel(fitted), modelled.sel(fitted), raw, method, seasonal=True)
    seen = observed.sel(later).dropna("time")
    before, after = (stats.wasserstein_distance(seen, values) for values in (raw, corrected))
    assert after < before / 3


@pytest.mark.parametrize("empty", ["observed", "modelled"])
def test_a_cell_without_a_reference_is_missing_and_the_rest_are_corrected(empty):
    grid = daily(np.linspace(0, 20, 730)).expand_dims(cell=3).copy()
    samples = {"observed": grid.copy(), "modelled": grid + 2}
    samples[empty][1] = np.nan
    corrected = correct_bias(**samples, projected=grid + 5, seasonal=True)
    np.testing.assert_allclose(corrected[[0, 2]], grid[[0, 2]] + 3)
    assert corrected[1].isnull().all()
