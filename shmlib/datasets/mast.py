"""A guyed mast of 188 m: three weeks of untracked poles, and the record tracked from them."""

from pathlib import Path

import pandas as pd

import shmlib  # loads `tracking`, which is slow to import, on first use
from shmlib import bundled
from shmlib.datasets.cache import measured_files
from shmlib.datasets.dataset import Dataset, cases_of, diary
from shmlib.datasets.stand_in import simulate
from shmlib.files import open_netcdf

FILES = ["mast/modal_accel.nc", "mast/stats_temp.nc"]
CREDIT = "a guyed mast (Bauhaus-Universität Weimar, pyOMA-Monitoring)"
TERMS = "MIT licence."
FITTED_BEFORE = "2026-06-12"
THERMOMETER = "Pt100_01"


def load(data: str = "auto") -> Dataset:
    """Hourly modes, tracked from those of the training period. No event is documented."""
    record = shmlib.tracking.track_modes(poles(data), healthy_until=FITTED_BEFORE)
    cases = cases_of(record, ["temperature"], {"mast": FITTED_BEFORE})
    return Dataset(record, cases, diary({}), CREDIT, TERMS)


def poles(data: str = "auto") -> pd.DataFrame:
    """The mast's poles as they were identified, with one row for each.

    The columns are ``frequency`` in Hz, ``damping`` in percent, a complex ``shape_...`` for each
    of eight accelerometers, and ``temperature`` in °C.

    Args:
        data: ``"measured"``, ``"simulated"``, or ``"auto"`` for measured if it is in the cache.
    """
    paths = measured_files(FILES, data)
    if paths is None:
        table = shmlib.tracking.as_poles(simulate("mast"), **bundled.stand_in("mast")["poles"])
    else:
        table = _read(*paths)
        table.attrs = {"origin": "measured", "source": CREDIT}
    return table


def _read(modal: Path, thermal: Path) -> pd.DataFrame:
    file = open_netcdf(modal).stack(pole=["time", "modes"])
    shapes = file["modeshapes"].transpose("pole", "channels").to_numpy()
    channels = [f"shape_{name}" for name in file["channels"].to_numpy()]
    table = pd.DataFrame(shapes["r"] + 1j * shapes["i"], columns=channels).sort_index(axis=1)
    table.insert(0, "frequency", file["frequencies"].to_numpy())
    table.insert(1, "damping", file["damping"].to_numpy())
    table.index = pd.DatetimeIndex(file["time"], name="time")
    temperature = open_netcdf(thermal)["mean"].sel(channels=THERMOMETER).to_series()
    return table.assign(temperature=temperature).dropna(subset="frequency")
