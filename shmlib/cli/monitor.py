"""``shmlib monitor``: from a file of frequencies to a verdict, scores, a model and a report."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shmlib.monitor.logbook import Logbook

ALARM_STATUS = 3
OUTPUTS = SCORES, REPORT, MODEL = "scores.csv", "report.html", "model.nc"
READING_OPTIONS = {
    "sheet": ("NAME", "the workbook's sheet, if several hold frequencies"),
    "weather": ("FILE", "a second file, whose temperature and humidity are joined by nearest time"),
    "time": ("COLUMN", "the column of time stamps"),
    "temperature": ("COLUMN", "the column of temperatures, or none"),
    "humidity": ("COLUMN", "the column of relative humidity, or none"),
    "date_order": ("ORDER", "dmy, mdy or ymd, where the dates do not settle it"),
    "timezone": ("ZONE", "the zone of stamps without an offset, such as Europe/Zurich"),
}


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "monitor",
        help="judge your own structure from a file of natural frequencies",
        description="Learn a structure's healthy behaviour, judge its later readings, and write "
        f"{SCORES}, {REPORT} and {MODEL}.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, Excel or TOA5")
    start = parser.add_mutually_exclusive_group(required=True)
    start.add_argument(
        "--healthy-until", metavar="DATE", help="fit on the readings before, say, 2025-04-20"
    )
    start.add_argument("--model", type=Path, metavar="FILE", help=f"carry on from this {MODEL}")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: the model's folder, or NAME-monitor"
    )
    parser.add_argument("--no-report", action="store_true", help=f"skip {REPORT}, which is slower")
    parser.add_argument(
        "--fail-on-alarm",
        action="store_true",
        help=f"exit with status {ALARM_STATUS} if the alarm is on, or was in any new reading",
    )
    reading = parser.add_argument_group("reading the file")
    reading.add_argument(
        "--modes", nargs="+", default=[], metavar="COLUMN", help="the columns of frequencies"
    )
    for name, (metavar, text) in READING_OPTIONS.items():
        reading.add_argument(f"--{name.replace('_', '-')}", default="", metavar=metavar, help=text)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from shmlib.monitor import storage
    from shmlib.monitor.logbook import Logbook
    from shmlib.monitor.verdict import verdict
    from shmlib.records import read_record
    from shmlib.records.wording import counted

    out = args.out or (args.model.parent if args.model else Path(f"{args.file.stem}-monitor"))
    _check_folder(out, inputs=[args.file, args.weather])
    earlier = storage.load(args.model) if args.model else None
    options = {name: getattr(args, name) for name in READING_OPTIONS}
    if earlier and not args.timezone:
        options["timezone"] = earlier.record.attrs.get("timezone", "")
    record = read_record(args.file, modes=args.modes, **options)
    logbook = earlier.extended(record) if earlier else Logbook.begin(record, args.healthy_until)

    found = verdict(logbook)
    _say(found.headline, found.details)
    about = logbook.record.attrs
    size = counted(len(record), f"{about['origin']} reading")
    _say(f"\n{about['source']}: {size}.", about["notes"])
    _write(logbook, out, report=not args.no_report)

    new = record.index.difference(earlier.record.index) if earlier else record.index
    alarmed = logbook.scores.loc[new].eval("alarm & ~training").any() or found.state == "alarm"
    return ALARM_STATUS if args.fail_on_alarm and alarmed else 0


def _say(heading: str, lines: Sequence[str] = ()) -> None:
    text = "\n  ".join([heading, *lines])
    encoding = sys.stdout.encoding or "ascii"  # a scheduled job's log may not take every heading
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


def _check_folder(out: Path, inputs: list[Path | str]) -> None:
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {out} is a file: name a folder")
    for output in (out / name for name in OUTPUTS):
        for source in map(Path, filter(None, inputs)):
            if output.exists() and source.exists() and output.samefile(source):
                raise ValueError(f"{source} would be overwritten: choose another --out")


def _write(logbook: "Logbook", out: Path, *, report: bool) -> None:
    """Make every output first and only then move them in, so that a failure changes nothing."""
    from shmlib.monitor import storage

    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".writing-", dir=out) as scratch:
        stage = Path(scratch)
        _write_scores(logbook, stage / SCORES)
        storage.save(logbook, stage / MODEL)
        if report:
            from shmlib.book.report import write_report

            _say("\nWriting the report...")
            write_report(stage / MODEL, stage / REPORT)
        kept = _keep_earlier_results(out, stage)
        (out / REPORT).unlink(missing_ok=True)
        written = [name for name in OUTPUTS if (stage / name).exists()]
        for name in written:
            (stage / name).replace(out / name)
    _say(f"\nWrote {', '.join(written)} in {out}", [f"Earlier results are in {kept}"] * bool(kept))


def _write_scores(logbook: "Logbook", path: Path) -> None:
    # Only our own names and numbers go in, so nothing in it can be a spreadsheet formula.
    scores = logbook.scores.loc[logbook.latest].round(6)
    if logbook.record.attrs["clock"] == "UTC":
        scores = scores.tz_localize("UTC")
    scores.to_csv(path, lineterminator="\n")


def _keep_earlier_results(out: Path, stage: Path) -> Path | None:
    """Copy aside what is about to be replaced, unless the new results only carry it on."""
    old = [name for name in OUTPUTS if (out / name).exists()]
    if not old or (_carries_on(out, stage) and all((stage / name).exists() for name in old)):
        return None
    stamp = datetime.fromtimestamp((out / old[0]).stat().st_mtime).strftime("%Y-%m-%d_%H%M%S")
    folders = (out / "earlier" / (f"{stamp}_{n}" if n else stamp) for n in count())
    folder = next(folder for folder in folders if not folder.exists())
    folder.mkdir(parents=True)
    for name in old:
        shutil.copy2(out / name, folder)
    return folder


def _carries_on(out: Path, stage: Path) -> bool:
    """Whether the new scores begin with the old ones, and the new model has every old reading."""
    from shmlib.monitor.storage import load

    try:
        old, new = (load(folder / MODEL).record.index for folder in (out, stage))
        longer = (stage / SCORES).read_bytes().startswith((out / SCORES).read_bytes())
    except (ValueError, OSError):
        return False
    return longer and bool(old.isin(new).all())
