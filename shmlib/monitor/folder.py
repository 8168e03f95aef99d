"""A structure's folder of results: one run at a time, all files or none, and nothing lost."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from shmlib import files
from shmlib.monitor import clock, merging, storage
from shmlib.monitor import events as log
from shmlib.monitor.blindness import OVERDUE
from shmlib.monitor.logbook import Logbook
from shmlib.monitor.verdict import Verdict, withdrawn

# The model comes last: if a run dies before that is in place, the next one repeats its work.
OUTPUTS = VERDICT, SCORES, REPORT, MODEL = "verdict.json", "scores.csv", "report.html", "model.nc"
REPLACED = "replaced.csv"
LOCK = ".lock"
LONGEST_WAIT_SECONDS = 600
_NO_VERDICT = OSError, ValueError, KeyError, TypeError  # verdict.json is absent, or is not ours


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other run is using the folder, and keep others out."""
    try:
        lock = FileLock(folder / LOCK, timeout=LONGEST_WAIT_SECONDS, is_singleton=True).acquire()
    except Timeout:
        raise TimeoutError(f"another run is still using {folder}: try again later") from None
    with lock:
        yield


def repeats(logbook: Logbook, folder: Path) -> bool:
    """Whether the folder's verdict is already on the same last reading, with the same log."""
    with suppress(*_NO_VERDICT):
        old = _summary(folder)
        is_same_reading = _time(old["last_reading"]) == logbook.record.index[-1]
        return is_same_reading and old["events"] == log.as_text(logbook.events)
    return False


def falls_behind(logbook: Logbook, folder: Path) -> bool:
    """Whether the last reading is much older now than it was at the folder's verdict.

    So it is when a logger dies early in the month, but not when an archive is worked through.
    """
    with suppress(*_NO_VERDICT):
        old = _summary(folder)
        advance = logbook.record.index[-1] - _time(old["last_reading"])
        return pd.Timedelta(0) <= advance < clock.now() - _time(old["issued"]) - OVERDUE
    return False


def withdraw(folder: Path, error: Exception, found: Verdict | None = None) -> None:
    """Record a failed run in the folder's verdict, if it can be, so that no old "quiet" stands.

    Args:
        folder: Where the run would have written.
        error: Why it failed.
        found: Its verdict, if it got that far.
    """
    if isinstance(error, TimeoutError) or not (folder / VERDICT).is_file():
        return  # another run has the folder, or there is nothing to withdraw
    with suppress(*_NO_VERDICT), locked(folder):
        old = _summary(folder)
        new = withdrawn(found.summary() if found else old, str(error))
        if not old.get("error"):
            with suppress(OSError):
                _copy(folder, [VERDICT])
        with files.atomic(folder / VERDICT) as temporary:
            _write_summary(new, temporary)


def _summary(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / VERDICT).read_bytes()))


def _time(text: str) -> pd.Timestamp:
    return pd.Timestamp(text).tz_localize(None)


def _write_summary(summary: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="ascii")


def write(
    found: Verdict,
    folder: Path,
    *,
    report: Callable[[Verdict, Path], None] | None = None,
    continued: Logbook | None = None,
) -> Path | None:
    """Make every output first and only then move them in, so that a failure changes nothing.

    Args:
        found: The verdict, with the logbook that it was drawn from.
        folder: Where to write.
        report: Writes the report, if one is wanted.
        continued: The logbook that this run took from the folder's own model, if it did.

    Returns:
        Where the earlier results were copied, if the new ones do not contain them.
    """
    logbook = found.timeline.logbook
    with locked(folder):
        for stale in folder.glob(f"{files.STAGING_PREFIX}*"):  # left by a run that was killed
            shutil.rmtree(stale, ignore_errors=True)
        with files.staging(folder) as stage:
            _write_summary(found.summary(), stage / VERDICT)
            _write_scores(logbook, continued, folder / SCORES, stage / SCORES)
            storage.save(logbook, stage / MODEL, scores_sha256=_sha256(stage / SCORES))
            if report:
                report(found, stage / REPORT)
            kept = _keep_earlier_results(folder, logbook, continued, has_report=bool(report))
            for name in OUTPUTS:
                if (stage / name).exists():
                    (stage / name).replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
    return kept


def _write_scores(new: Logbook, old: Logbook | None, existing: Path, path: Path) -> None:
    """Only our own names and numbers go in, so nothing in it can be a spreadsheet formula."""
    times = new.latest
    if (
        old
        and _only_grew(old, new)
        and existing.is_file()
        and _sha256(existing) == old.scores_sha256
    ):
        shutil.copyfile(existing, path)  # writing years of scores again would take most of the run
        times = times[len(old.latest) :]
    if len(times):
        _write_table(new.scores_at(times).round(6), new, path)


def _only_grew(old: Logbook, new: Logbook) -> bool:
    """Whether the latest file is the previous one with rows added that change no old score."""
    before, added = new.latest[: len(old.latest)], new.latest[len(old.latest) :]
    # A run of stuck values is labelled from its start, once it is long enough to tell.
    relabelled = new.faults.stuck.loc[added].any(axis=None)
    return new.past is not None and before.equals(old.latest) and not relabelled


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write_table(table: pd.DataFrame, logbook: Logbook, path: Path) -> None:
    """Write a CSV file, or add to one."""
    if logbook.record.attrs.get("clock") == "UTC":
        table = table.tz_localize("UTC")
    table.to_csv(path, mode="a", header=not path.exists(), lineterminator="\n")


def _keep_earlier_results(
    folder: Path, new: Logbook, continued: Logbook | None, *, has_report: bool
) -> Path | None:
    """Copy aside what is about to be lost. A model that only grows is never copied."""
    present = [name for name in OUTPUTS if (folder / name).exists()]
    if not present:
        return None
    try:
        old = continued or storage.load(folder / MODEL)
    except (ValueError, OSError):
        return _copy(folder, present)
    touched = old.record.loc[old.record.index.intersection(new.latest)] if continued else old.record
    replaced = touched[merging.differs(touched, new.record)]
    is_other_model = old.healthy_until != new.healthy_until or (not continued and len(replaced))
    if is_other_model or old.remarks:  # a model remarks on loading only if its format is an old one
        return _copy(folder, present)
    lost = [name for name in present if name != MODEL]
    if old.latest.isin(new.latest).all() and old.events.equals(new.events):
        lost = [REPORT] if REPORT in present and not has_report else []
    if not lost and replaced.empty:
        return None
    kept = _copy(folder, lost)
    if len(replaced):
        if old.tracked:
            replaced = old.tracked.poles.loc[replaced.index]
        headings = replaced.columns.str.replace(r"^(?=[=+\-@])", "'", regex=True)  # stay text
        _write_table(replaced.set_axis(headings, axis="columns"), old, kept / REPLACED)
    return kept


def _copy(folder: Path, names: list[str]) -> Path:
    written = max(path.stat().st_mtime for name in OUTPUTS if (path := folder / name).exists())
    stamp = datetime.fromtimestamp(written).strftime("%Y-%m-%d_%H%M%S")
    places = (folder / "earlier" / (f"{stamp}_{n}" if n else stamp) for n in count())
    place = next(place for place in places if not place.exists())
    place.mkdir(parents=True)
    for name in names:
        shutil.copy2(folder / name, place)
    return place
