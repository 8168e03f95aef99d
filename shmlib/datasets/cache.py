"""The cache of measured files: where it is, what belongs in it, and filling it."""

import csv
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pooch
import requests

from shmlib.bundled import DATA

DATA_CHOICES = ("auto", "measured", "simulated")

TERMS = {
    "z24": "Z24 bridge, KU Leuven (SIMCES project). Reported to be for non-commercial research "
    "only, and not to be passed on.",
    "weather": "Station records of MeteoSwiss (Bern) and the Australian Bureau of Meteorology "
    "(Perth). Credit the publisher, and check its licence before any other use.",
    "cmip6": "Regional CMIP6 temperatures of the IPCC WGI Atlas. CC BY 4.0; "
    "doi 10.5194/essd-12-2959-2020.",
    "downscaling": "A CanESM2 run and Canadian AHCCD observations, from Ouranos's xclim-testdata.",
}


class Entry(NamedTuple):
    """A measured file's pinned hash and address."""

    sha256: str
    url: str


@cache
def registry() -> dict[str, Entry]:
    """Every measured file, by its path inside the cache."""
    with (DATA / "registry.tsv").open(encoding="utf-8", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t")
        return {row["file"]: Entry(row["sha256"], row["url"]) for row in rows}


def registered(prefix: str = "") -> list[str]:
    """The names of the measured files that start with ``prefix``."""
    return [name for name in registry() if name.startswith(prefix)]


def folder() -> Path:
    """The cache: ``SHMLIB_DATA`` if that is set, else a folder in the user's cache."""
    return Path(os.environ.get("SHMLIB_DATA") or pooch.os_cache("shmlib")).expanduser().resolve()


def is_cached(name: str) -> bool:
    """Whether the cache holds the file with the right hash."""
    path = folder() / name
    return path.is_file() and pooch.file_hash(str(path)) == registry()[name].sha256


def measured_files(names: Iterable[str], data: str = "auto") -> list[Path] | None:
    """The paths of measured files, or None if the caller should simulate. Never downloads.

    Args:
        names: Paths inside the cache.
        data: ``"measured"`` demands the files, ``"simulated"`` ignores them, and ``"auto"``
            takes them if all are there.

    Raises:
        FileNotFoundError: Measured data was demanded and is absent.
        ValueError: A cached file has the wrong hash.
    """
    if data not in DATA_CHOICES:
        raise ValueError(f"data must be one of {', '.join(DATA_CHOICES)}, not {data!r}")
    if data == "simulated":
        return None
    paths = {name: folder() / name for name in names}
    for name, path in paths.items():
        if path.exists() and not is_cached(name):
            raise ValueError(
                f"{path} has the wrong SHA-256: it is damaged or was edited. "
                "Move it away and run `shmlib fetch`."
            )
    absent = [path for path in paths.values() if not path.exists()]
    if absent and data == "measured":
        raise FileNotFoundError(
            f"Measured data was demanded, but {absent[0]} is absent. Run `shmlib fetch`."
        )
    return None if absent else list(paths.values())


def fetch(name: str) -> Path:
    """Download one file into the cache. It appears only once whole and checked."""
    entry, path = registry()[name], folder() / name
    if path.exists():
        # pooch would overwrite a file with another hash, which may hold a user's edits.
        measured_files([name])
        return path
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(entry.url, f"sha256:{entry.sha256}", fname=path.name, path=path.parent)
    except (requests.RequestException, ValueError) as error:
        cause = "wrong SHA-256" if type(error) is ValueError else type(error).__name__
        if isinstance(error, requests.HTTPError) and error.response is not None:
            cause = f"HTTP {error.response.status_code}"
        raise ConnectionError(
            f"Could not download {entry.url} ({cause}). Put a copy at {path} by hand; "
            f"its SHA-256 must be {entry.sha256}."
        ) from error
    return path
