"""Records in the MATLAB files of E. García-Macías's course at the University of Granada."""

import numpy as np
import pandas as pd

from shmlib.records import modes

DAY_NUMBER_OF_1970 = 719_529


def matlab_record(
    day_numbers: np.ndarray, frequencies: np.ndarray, **covariates: np.ndarray
) -> pd.DataFrame:
    """A record in time order, from a row of frequencies for each time. Zero means missing."""
    time = pd.to_datetime(day_numbers.ravel() - DAY_NUMBER_OF_1970, unit="D").round("s")
    names = [f"f{mode + 1}" for mode in range(frequencies.shape[1])]
    record = pd.DataFrame(frequencies, time.rename("time"), names).replace(0, np.nan)
    record = record.assign(**covariates).dropna(subset=modes(record), how="all")
    return record[~record.index.duplicated()].sort_index()
