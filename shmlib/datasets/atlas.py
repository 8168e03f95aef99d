"""How much each CMIP6 model warms each IPCC region, from the IPCC WGI Atlas."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import make_interp_spline
from scipy.signal import savgol_filter

from shmlib import bundled
from shmlib.datasets import cache
from shmlib.datasets.runs import SCENARIOS, Names, Run, choose_runs

BASELINE = slice("1995", "2014")
SMOOTHING_YEARS = 31

_MONTHS = pd.date_range("1950", "2100-12", freq="MS", name="time")
_CREDIT = "CMIP6 models (IPCC WGI Atlas, CC BY 4.0)"


def regional_warming(
    region: str, *, models: Names = None, scenarios: Names = None, data: str = "auto"
) -> xr.DataArray:
    """Smoothed warming of a region's land since 1995-2014, in K.

    Each calendar month is smoothed across the years by a moving straight line, so winter and
    summer may warm differently. Without the Atlas's files, the warming is interpolated in
    :func:`warming_levels`, and is the same in every season.

    Args:
        region: An IPCC reference region, such as ``"WCE"`` (western and central Europe).
        models: Names, as a list or separated by commas. By default, every model that has all
            the scenarios to 2100.
        scenarios: Likewise; by default all four.
        data: ``"measured"`` demands the Atlas's files, and ``"simulated"`` the table.

    Returns:
        An array over ``model``, ``scenario`` and ``time``, monthly from 1950 to 2100. It is NaN
        after the end of a run that stops early.
    """
    levels = warming_levels()
    region, regions = region.strip().upper(), list(levels.columns)
    if region not in regions:
        raise ValueError(f"There is no IPCC region {region!r}; choose from {', '.join(regions)}.")
    ends = {(model, scenario): last for model, scenario, _, last in levels.index}
    runs = [run for run, last in ends.items() if models or last == 2100]
    models, scenarios = choose_runs(runs, models, scenarios or SCENARIOS)

    names = [name for name in cache.registered("cmip6/") if _run_of(name)[0] in models]
    files = cache.measured_files(names, data)
    if files is None:
        curves = [_interpolate(levels.loc[(m, s), region]) for m in models for s in scenarios]
    else:
        series = {_run_of(file): read_atlas(file, [region])[region] for file in files}
        curves = [
            _smooth(pd.concat([series[m, "historical"], series[m, s]]))
            for m in models
            for s in scenarios
        ]
    kind = "annual warming levels" if files is None else "monthly warming"
    return xr.DataArray(
        np.reshape([curve.reindex(_MONTHS) for curve in curves], (len(models), len(scenarios), -1)),
        coords={"model": models, "scenario": scenarios, "time": _MONTHS},
        name="warming",
        attrs={"origin": "projected", "source": f"{kind} of {region} in {_CREDIT}"},
    )


def warming_levels() -> pd.DataFrame:
    """Mean warming since 1995-2014 in K: a column per region, a row per run and 20-year period."""
    table = pd.read_csv(bundled.DATA / "warming_levels.csv", comment="#")
    return table.set_index(["model", "scenario", "first", "last"])


def read_atlas(file: Path, regions: Sequence[str]) -> pd.DataFrame:
    """Monthly land temperature in °C from one of the Atlas's files, with a column per region."""
    table = pd.read_csv(file, comment="#", usecols=["date", *regions])
    return table.set_index(pd.to_datetime(table.pop("date"), format="%Y-%m"))


def _run_of(file: str | Path) -> Run:
    _, model, scenario, _ = Path(file).name.split("_")
    return model, scenario


def _smooth(temperature: pd.Series) -> pd.Series:
    temperature = temperature[_MONTHS[0] :]
    by_month = savgol_filter(temperature.to_numpy().reshape(-1, 12), SMOOTHING_YEARS, 1, axis=0)
    smooth = pd.Series(by_month.ravel(), temperature.index)
    return smooth - np.tile(smooth[BASELINE].to_numpy().reshape(-1, 12).mean(axis=0), len(by_month))


def _interpolate(levels: pd.Series) -> pd.Series:
    """Join the levels by straight lines, from zero in the middle of the baseline."""
    periods = [(int(BASELINE.start), int(BASELINE.stop)), *levels.index]
    line = make_interp_spline(np.mean(periods, axis=1) + 0.5, [0, *levels], k=1)
    months = _MONTHS[_MONTHS.year <= periods[-1][1]]
    return pd.Series(line(months.year + (months.month - 0.5) / 12), months)
