"""Consoli Palace, Gubbio: two years of a medieval masonry building, with many gaps."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from shmlib.datasets.dataset import Dataset, cases_of, diary
from shmlib.datasets.matlab import matlab_record
from shmlib.datasets.stand_in import measured_or_simulated

FILES = ["consoli/Monitoring_data_Consoli_o.mat", "weather/Perugia.csv"]
CREDIT = "Consoli Palace (Kita, Cavalagli and Ubertini, University of Perugia)"
TERMS = (
    "From E. García-Macías's course at the University of Granada; no licence is stated. "
    "Perugia's weather is from GeoModelLab's octopus, CC BY-NC-ND 4.0."
)


def load(data: str = "auto") -> Dataset:
    """Five modes, half-hourly, with Perugia's weather. No event is documented."""
    record = measured_or_simulated("consoli", FILES, _read, CREDIT, data)
    year, season = "2018-07-05", "2017-10-05"
    cases = cases_of(record, [], {"Consoli year": year, "Consoli season": season})
    variants = cases_of(
        record, ["temperature"], {"Consoli year, Perugia": year, "Consoli season, Perugia": season}
    )
    return Dataset(record, cases, diary({}), CREDIT, TERMS, variants)


def _read(palace: Path, perugia: Path) -> pd.DataFrame:
    file = loadmat(palace)
    record = matlab_record(file["day_no_vect"], file["Resonant_frequencies"])
    weather = pd.read_csv(perugia)
    hours = pd.to_datetime(weather[["year", "month", "day", "hour"]]).dt.as_unit("s").astype(int)
    times = record.index.as_unit("s").astype(int)
    return record.assign(
        temperature=np.interp(times, hours, weather["temp"]),
        humidity=np.interp(times, hours, weather["rh"].clip(upper=100)),
    )
