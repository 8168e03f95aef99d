"""``model.nc``: a logbook as plain numbers and text in a netCDF file. Nothing in it is code."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from shmlib.detectors.monitor.monitor import Monitor
from shmlib.files import atomic
from shmlib.monitor.logbook import Logbook

FORMAT = "shmlib monitor"
FORMAT_VERSION = 1
_STATE = "state_"
_EPOCH, _TICK = pd.Timestamp("1970-01-01").as_unit("us"), pd.Timedelta(milliseconds=1)


def save(logbook: Logbook, path: str | Path) -> None:
    """Write the fitted monitor, its alarm's state and its readings, whole or not at all."""
    record = logbook.record
    logbook.monitor.advance(logbook.trusted)  # the alarm's window then ends at the last reading
    dataset = xr.Dataset(
        {"readings": (("time", "column"), record.to_numpy(dtype=float))},
        {
            "time": (
                "time",
                (record.index - _EPOCH) / _TICK,
                {"units": "milliseconds since 1970-01-01"},
            )
        },
    )
    dataset["latest"] = ("time", record.index.isin(logbook.latest).astype("int8"))
    text = {}
    for name, array in logbook.monitor.state().items():
        if array.dtype.kind == "U":
            text[name] = array.tolist()
        else:
            axes = [f"{name}_{axis}" for axis in range(array.ndim)]
            dataset[_STATE + name] = (axes, array.astype(float))
    dataset.attrs = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "healthy_until": logbook.healthy_until.isoformat(),
        "columns": " ".join(record.columns),
        "record": json.dumps(record.attrs),
        "state_text": json.dumps(text),
    }
    dataset.attrs["sha256"] = _checksum(dataset)
    with atomic(path) as temporary:
        dataset.to_netcdf(temporary, engine="scipy")


def load(path: str | Path) -> Logbook:
    """Read a model file.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: It is damaged, from a newer shmlib, or not a model file.
    """
    if not Path(path).is_file():
        raise FileNotFoundError(f"{path} is not a file: give the model.nc of an earlier run")
    unusable = ValueError(
        f"{path} is damaged, or is not a model file: restore it, or fit again with --healthy-until"
    )
    try:
        dataset = xr.load_dataset(Path(path), engine="netcdf4", decode_times=False)
        version = int(dataset.attrs["format_version"])
        ours = dataset.attrs["format"] == FORMAT
        intact = version == FORMAT_VERSION and dataset.attrs["sha256"] == _checksum(dataset)
    except Exception as error:  # a corrupt file can fail in any way inside the netCDF library
        raise unusable from error
    if ours and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this shmlib reads "
            f"{FORMAT_VERSION}: upgrade shmlib, or fit again with --healthy-until"
        )
    if not (ours and intact):
        raise unusable

    state = {name: np.array(text) for name, text in json.loads(dataset.attrs["state_text"]).items()}
    for name in map(str, dataset):
        if name.startswith(_STATE):
            state[name.removeprefix(_STATE)] = dataset[name].to_numpy()
    time = pd.to_datetime(dataset["time"].to_numpy().round().astype("int64"), unit="ms")
    record = pd.DataFrame(
        dataset["readings"].to_numpy(),
        index=time.as_unit("us").rename("time"),
        columns=dataset.attrs["columns"].split(),
    )
    record.attrs = json.loads(dataset.attrs["record"])
    until = pd.Timestamp(dataset.attrs["healthy_until"])
    latest = record.index[dataset["latest"].to_numpy() == 1]
    return Logbook(Monitor.from_state(state), record, until, latest)


def _checksum(dataset: xr.Dataset) -> str:
    digest = hashlib.sha256()
    for name in sorted(set(dataset.attrs) - {"sha256"}):
        digest.update(f"{name}={dataset.attrs[name]}".encode())
    for name in sorted(map(str, dataset.variables)):
        values = dataset[name].to_numpy().astype("<f8")
        digest.update(f"{name}{values.shape}".encode())
        digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
    return digest.hexdigest()
