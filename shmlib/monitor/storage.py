"""``model.nc``: a logbook as plain numbers and text in a netCDF file. Nothing in it is code."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shmlib import __version__
from shmlib.detectors.monitor import Monitor
from shmlib.monitor import events as log
from shmlib.monitor import model_file
from shmlib.monitor.logbook import FLAGS, Logbook
from shmlib.monitor.losses import Losses
from shmlib.monitor.tracked import Tracked

_AXES = {
    "time": ("time",),
    "readings": ("column", "time"),  # as pandas holds them, so a long record is not rearranged
    "latest": ("time",),
    "flags": ("time",),
    "monitor_numbers": ("monitor_number",),
    "pole_time": ("pole",),
    "poles": ("pole_column", "pole"),
    "tracker_numbers": ("tracker_number",),
}


def save(logbook: Logbook, path: str | Path, *, scores_sha256: str = "") -> None:
    """Write the fitted monitor, its readings and its log, whole or not at all."""
    record = logbook.record
    arrays = {
        "latest": record.index.isin(logbook.latest).astype("int8"),
        "flags": np.packbits(logbook.flags, axis=1, bitorder="little")[:, 0],
    }
    texts: dict[str, Any] = {
        "columns": list(record.columns),
        "record": record.attrs,
        "events": log.as_text(logbook.events),
        "name": logbook.name,
        "losses": asdict(logbook.losses),
    }
    arrays["time"], arrays["readings"] = _as_arrays(record)
    texts["monitor"], arrays["monitor_numbers"] = _packed(logbook.advanced[0].state())
    if logbook.tracked:
        poles = logbook.tracked.poles.select_dtypes("number")
        imaginary = poles.select_dtypes("complex")
        parts = np.hstack([np.real(poles.to_numpy()), np.imag(imaginary.to_numpy())])
        arrays["pole_time"], arrays["poles"] = _as_arrays(pd.DataFrame(parts, poles.index))
        texts["pole_columns"] = {"real": list(poles), "imaginary": list(imaginary)}
        texts["tracker"], arrays["tracker_numbers"] = _packed(logbook.tracked.tracker.state())
    attributes = {
        "written_by": f"shmlib {__version__}",
        "scores_sha256": scores_sha256,
        "healthy_until": logbook.healthy_until.isoformat(),
        **{name: json.dumps(value) for name, value in texts.items()},
    }
    model_file.write(model_file.Contents(attributes, arrays), _AXES, path)


def load(path: str | Path) -> Logbook:
    """Read a model file. One of format 1 is fitted again from its readings, and remarks on it.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: It is damaged, from a newer shmlib, or not a model file.
    """
    attributes, arrays = contents = model_file.read(path)
    until = pd.Timestamp(attributes["healthy_until"])
    if attributes["format_version"] == 1:
        return _from_format_1(contents, until)

    def stored(name: str) -> Any:
        return json.loads(attributes[name])

    record = _as_frame(arrays["time"], arrays["readings"], stored("columns"))
    record.attrs = stored("record")
    tracked = None
    if "poles" in arrays:
        from shmlib.tracking import ModeTracker

        names = stored("pole_columns")
        real, imaginary = np.split(arrays["poles"], [len(names["real"])])
        poles = _as_frame(arrays["pole_time"], real, names["real"])
        for name, values in zip(names["imaginary"], imaginary, strict=True):
            poles[name] = poles[name] + 1j * values
        poles.attrs = stored("record")
        state = _unpacked(stored("tracker"), arrays["tracker_numbers"])
        tracked = Tracked(ModeTracker.from_state(state), poles)
    flags = {name: arrays["flags"] >> bit & 1 == 1 for bit, name in enumerate(FLAGS)}
    return Logbook(
        monitor=Monitor.from_state(_unpacked(stored("monitor"), arrays["monitor_numbers"])),
        record=record,
        healthy_until=until,
        latest=record.index[arrays["latest"] == 1],
        events=log.as_log(stored("events")),
        name=stored("name"),
        losses=Losses(**stored("losses")),
        tracked=tracked,
        past=pd.DataFrame(flags, record.index),
        scores_sha256=attributes["scores_sha256"],
    )


def _from_format_1(contents: model_file.Contents, until: pd.Timestamp) -> Logbook:
    """Its monitor was of another design, but it holds every reading."""
    attributes, arrays = contents
    microseconds = 1000 * arrays["time"].round().astype("int64")
    record = _as_frame(microseconds, arrays["readings"].T, attributes["columns"].split())
    record.attrs = json.loads(attributes["record"])
    record.attrs["options"] = {"timezone": record.attrs.get("timezone", "")}
    stated = until.tz_localize("UTC") if record.attrs.get("clock") == "UTC" else until
    logbook = Logbook.begin(record, stated.isoformat())
    latest = logbook.latest.intersection(record.index[arrays["latest"] == 1])
    remarks = (
        "The model file had format 1, so the monitor was fitted again from the readings in it. "
        "Past alarms may differ. This happens once.",
        *logbook.record.attrs["notes"][len(record.attrs.get("notes", [])) :],
    )
    return replace(
        logbook, latest=latest if len(latest) else logbook.latest, news=None, remarks=remarks
    )


def _as_arrays(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    microseconds = pd.DatetimeIndex(frame.index).as_unit("us").asi8
    return microseconds, np.ascontiguousarray(frame.to_numpy(dtype=float).T)


def _as_frame(microseconds: np.ndarray, columns: np.ndarray, names: list[str]) -> pd.DataFrame:
    index = pd.DatetimeIndex(microseconds.astype("datetime64[us]"), name="time")
    return pd.DataFrame(columns.T, index, names, dtype=float, copy=False)


def _packed(state: Mapping[str, np.ndarray]) -> tuple[dict[str, Any], np.ndarray]:
    """A table of contents, which holds the arrays of text itself, and the numbers end to end."""
    table = {
        name: {"dtype": array.dtype.name, "shape": array.shape}
        if array.dtype.kind != "U"
        else {"text": array.tolist()}
        for name, array in state.items()
    }
    numbers = [array.ravel() for array in state.values() if array.dtype.kind != "U"]
    return table, np.concatenate(numbers, dtype=float)


def _unpacked(table: Mapping[str, Any], numbers: np.ndarray) -> dict[str, np.ndarray]:
    state = {}
    for name, entry in table.items():
        if "text" in entry:
            state[name] = np.array(entry["text"], dtype=str)
        else:
            own, numbers = np.split(numbers, [math.prod(entry["shape"])])
            state[name] = own.astype(entry["dtype"]).reshape(entry["shape"])
    return state
