"""Reading several files, or a folder of them, as one record."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from shmlib import records
from shmlib.monitor import clock, merging
from shmlib.records.wording import counted

TABLES = {".csv", ".tsv", ".txt", ".dat", ".xls", ".xlsx", ".xlsm", ".ods", ".nc", ".gz"}
MOST_NOTES = 20


def listed_files(paths: Sequence[Path], skip: Iterable[Path] = ()) -> list[Path]:
    """The files, with each folder replaced by its tables in order of name, less those to skip."""
    skipped = {path.resolve() for path in skip}
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        tables = [
            file
            for file in sorted(path.iterdir())
            if file.suffix.lower() in TABLES
            and not file.name.startswith((".", "~$"))  # hidden, or a spreadsheet program's lock
            and file.is_file()
            and file.resolve() not in skipped
        ]
        if not tables:
            raise ValueError(f"{path} holds no file that ends in {', '.join(sorted(TABLES))}")
        found += tables
    return found


def read_files(
    files: Sequence[Path], options: dict[str, Any], *, track: bool, earlier_weather: str = ""
) -> pd.DataFrame:
    """One record, or table of poles, from all the files. Where they overlap, the later one counts.

    Args:
        files: The tables.
        options: As for :func:`shmlib.read_record`.
        track: Whether they hold untracked poles.
        earlier_weather: An earlier run's weather file, which is joined where it still can be.

    Raises:
        records.NoReadings: None of them has a reading.
    """
    read = records.read_poles if track else records.read_record
    parts, empty = [], []
    for file in files:
        try:
            parts.append(_with_weather(partial(read, file, **options), earlier_weather))
        except records.NoReadings as error:
            empty.append(error)
            continue
        clock.check_same_clock(parts[-1], parts[0])
        options = parts[-1].attrs["options"] | options  # what one file settles holds for the next
    if not parts:
        raise empty[0]
    if weather := options.get("weather") or earlier_weather:
        parts[-1].attrs["options"]["weather"] = weather
    if len(files) == 1:
        return parts[0]
    record = merging.all_merged(parts)
    notes = [f"{part.attrs['source']}: {note}" for part in parts for note in _news(part, parts[0])]
    notes += map(str, empty)
    if others := len(notes[MOST_NOTES:]):
        # What was set aside matters more than the span of each file.
        notes.sort(key=lambda note: not note.startswith(files[0].name) and ": Read " in note)
        notes[MOST_NOTES:] = [f"There are {counted(others, 'more note')} on single files."]
    record.attrs |= {
        "source": f"{counted(len(files), 'file')}, {files[0].name} to {files[-1].name}",
        "notes": notes,
        "set_aside": [run for part in parts for run in _bounded(part, record)],
    }
    return record


def _with_weather(read: Callable[..., pd.DataFrame], weather: str) -> pd.DataFrame:
    """A weather file that is gone or has ended must not keep the readings from being judged."""
    if not weather:
        return read()
    try:
        return read(weather=weather)
    except (ValueError, OSError) as error:
        record, cause = read(), str(error).replace(weather, Path(weather).name)
        record.attrs["notes"].append(f"Did not use the earlier weather file. {cause}.")
    if own := [
        name for name in ("temperature", "humidity") if name in record and record[name].count()
    ]:
        record.attrs["notes"].append(
            f"Left out this file's own {' and '.join(own)}, which may be from another sensor. "
            "To use it, give --weather none."
        )
    return record.drop(columns=own)


def _news(part: pd.DataFrame, first: pd.DataFrame) -> list[str]:
    """A file's notes, less what the first file's have already said."""
    notes = part.attrs["notes"]
    return notes if part is first else [n for n in notes if n not in first.attrs["notes"]]


def _bounded(part: pd.DataFrame, record: pd.DataFrame) -> list[dict[str, Any]]:
    """A file's lost rows. Those at its end are followed by the next file's first reading."""
    later = record.index[record.index.searchsorted(part.index[-1], side="right") :]
    end = later[0].isoformat() if len(later) else None
    return [run | {"end": run["end"] or end} for run in part.attrs["set_aside"]]
