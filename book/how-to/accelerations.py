"""Identify the poles in a folder of recordings: python accelerations.py FOLDER POLES.csv"""

import logging
import sys
from contextlib import redirect_stderr
from datetime import datetime
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from pyoma2.algorithms import SSI
from pyoma2.algorithms.data.run_params import Clustering
from pyoma2.setup import SingleSetup

SAMPLING_RATE = 25.0  # Hz
FILE_NAME = "%Y-%m-%d_%H%M.csv"  # gives each recording's time
BLOCK_ROWS = 15  # about the number of samples in two periods of the slowest mode
HIGHEST_ORDER = 24  # several times the number of modes


def identify(file: Path) -> pd.DataFrame:
    """One row for each pole of one recording, which has a column for each accelerometer."""
    recording = pd.read_csv(file)
    setup = SingleSetup(recording.to_numpy(), fs=SAMPLING_RATE)
    setup.detrend_data()
    ssi = SSI(name="ssi", br=BLOCK_ROWS, ordmax=HIGHEST_ORDER, step=2)
    setup.add_algorithms(ssi)
    setup.run_all()
    np.random.seed(0)  # noqa: NPY002 - pyOMA2's clustering draws from this generator
    ssi.add_clustering(Clustering(name="poles", quick="hier_avg"))
    ssi.run_all_clustering()
    assert ssi.result and ssi.result.clustering_results
    found = ssi.result.clustering_results["poles"]
    shapes = pd.DataFrame(found.Phi.T, columns=recording.columns).add_prefix("shape_")
    return pd.DataFrame({"frequency": found.Fn, "damping": found.Xi}).join(shapes)


if __name__ == "__main__":
    folder, output = sys.argv[1:]
    logging.getLogger("pyoma2").setLevel(logging.WARNING)
    poles = {}
    for file in sorted(Path(folder).glob("*.csv")):
        time = datetime.strptime(file.name, FILE_NAME)
        try:
            with redirect_stderr(StringIO()):  # three progress bars for each file
                poles[time] = identify(file)
        except ValueError as error:  # as from dead sensors
            print(f"No poles in {file.name}: {error}")
            poles[time] = pd.DataFrame({"frequency": [np.nan]})
    pd.concat(poles, names=["time"]).droplevel(1).to_csv(output)
