"""An unnamed structure whose modes suggest a tower: 25 days, in which heat stiffens it."""

from pathlib import Path

import pandas as pd
from scipy.io import loadmat

from shmlib.datasets.dataset import Dataset, cases_of, diary
from shmlib.datasets.matlab import matlab_record
from shmlib.datasets.stand_in import measured_or_simulated

FILES = ["tower/Monitoring_Data.mat"]
CREDIT = "a tower (E. García-Macías's course, University of Granada)"
TERMS = "No licence is stated."
THERMOMETERS = ["temperature", "slow_temperature"]


def load(data: str = "auto") -> Dataset:
    """Seven modes, half-hourly. ``temperature`` has a daily cycle, ``slow_temperature`` none."""
    record = measured_or_simulated("tower", FILES, _read, CREDIT, data)
    record.attrs["covariates"] = THERMOMETERS
    cases = cases_of(record, ["temperature"], {"tower": "2019-02-22"})
    variants = cases_of(record, THERMOMETERS, {"tower, both thermometers": "2019-02-22"})
    return Dataset(record, cases, diary({}), CREDIT, TERMS, variants)


def _read(path: Path) -> pd.DataFrame:
    file = loadmat(path)
    slow, daily = file["all_temp_TH"]
    return matlab_record(
        file["day_no_vect"], file["expfreq"].T, temperature=daily, slow_temperature=slow
    )
