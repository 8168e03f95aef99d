"""The container of ``model.nc``: named arrays and text, with a checksum of them all.

It uses netCDF4 itself, as xarray would double the time that a scheduled run takes.
"""

import hashlib
import mmap
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np

from shmlib import files

FORMAT = "shmlib monitor"
FORMAT_VERSION = 2
_TIME_UNITS = "microseconds since 1970-01-01"


class Contents(NamedTuple):
    """A file's global attributes and its variables."""

    attributes: dict[str, Any]
    arrays: dict[str, np.ndarray]


def write(contents: Contents, axes: dict[str, tuple[str, ...]], path: str | Path) -> None:
    """Write the file whole or not at all. ``axes`` names the dimensions of each array."""
    attributes = {"format": FORMAT, "format_version": FORMAT_VERSION} | contents.attributes
    attributes["sha256"] = _checksum(Contents(attributes, contents.arrays))
    # In memory, because on Windows libnetcdf cannot open a path with an accent in it.
    dataset = netCDF4.Dataset("model.nc", "w", memory=0)
    dataset.setncatts(attributes)
    for name, array in contents.arrays.items():
        for axis, size in zip(axes[name], array.shape, strict=True):
            if axis not in dataset.dimensions:
                dataset.createDimension(axis, size)
        variable = dataset.createVariable(name, array.dtype, axes[name], fill_value=False)
        variable[:] = array
        if name.endswith("time"):
            variable.units = _TIME_UNITS
    with files.atomic(path) as temporary:
        temporary.write_bytes(dataset.close())


def read(path: str | Path) -> Contents:
    """Read a file of any format so far, and check that it is whole."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"{path} is not a file: give the model.nc of an earlier run")
    unusable = ValueError(
        f"{path} is damaged, or is not a model file: restore it, or fit again with --healthy-until"
    )
    with Path(path).open("rb") as file:
        try:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as data:
                contents = _classic(data[:]) if data[:3] == b"CDF" else _parsed(data)
            version = int(contents.attributes["format_version"])
            ours = contents.attributes["format"] == FORMAT
            intact = contents.attributes.get("sha256") == _checksum(contents)
        except Exception as error:  # a corrupt file can fail in any way inside the netCDF library
            raise unusable from error
    if ours and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this shmlib reads up to "
            f"{FORMAT_VERSION}: upgrade shmlib, or fit again with --healthy-until"
        )
    if not (ours and intact):
        raise unusable
    return contents


def _parsed(data: mmap.mmap) -> Contents:
    with netCDF4.Dataset("model.nc", memory=data) as dataset:
        dataset.set_auto_maskandscale(False)
        attributes = {name: dataset.getncattr(name) for name in dataset.ncattrs()}
        return Contents(attributes, {name: _values(v) for name, v in dataset.variables.items()})


def _values(variable: netCDF4.Variable) -> np.ndarray:
    if variable.ndim < 2:
        return variable[:]
    values = np.empty(variable.shape, variable.dtype)
    for row in range(len(values)):  # netCDF4 would otherwise hold the whole table twice
        values[row] = variable[row]
    return values


def _classic(data: bytes) -> Contents:
    """Format 1 is classic netCDF, and its checksum is of NaNs that have one bit pattern."""
    with files.open_netcdf(data, decode_cf=False) as dataset:
        arrays = {str(name): array.to_numpy() for name, array in dataset.variables.items()}
        arrays = {name: np.where(np.isnan(a), np.nan, a) for name, a in arrays.items()}
        return Contents(dict(dataset.attrs), arrays)


def _checksum(contents: Contents) -> str:
    digest = hashlib.sha256()
    for name in sorted(set(contents.attributes) - {"sha256"}):
        digest.update(f"{name}={contents.attributes[name]}".encode())
    for name, array in sorted(contents.arrays.items()):
        digest.update(f"{name}{array.shape}".encode())
        digest.update(np.asarray(array, dtype="<f8", order="C").data)
    return digest.hexdigest()
