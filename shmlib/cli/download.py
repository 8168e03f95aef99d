"""``shmlib download``: fetch a site's daily climate projections from NASA."""

import argparse
import re
import sys
from pathlib import Path

SERVER = "https://ds.nccs.nasa.gov/thredds/ncss/grid/AMES/NEX/GDDP-CMIP6"
SECONDS_PER_REQUEST = 9  # other users report 6 to 11


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "download",
        help="download a site's NEX-GDDP-CMIP6 climate projections",
        description="Download daily temperature and humidity for one site into FOLDER, for a "
        "chapter's nex_folder parameter. It takes hours; stop it at any time and run it again to "
        "resume. It has not been run against NASA's server.",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="several sites may share one")
    where = parser.add_mutually_exclusive_group(required=True).add_argument
    where("--site", choices=["Bern", "Perth"], help="the cell of Z24 or of the slab")
    where("--at", nargs=2, type=float, metavar=("LAT", "LON"), help="degrees north and east")
    for option, default, meaning in [
        ("--models", "ACCESS-ESM1-5,EC-Earth3", "separated by commas, or all"),
        ("--scenarios", "ssp126,ssp245,ssp370,ssp585", "separated by commas"),
        ("--variables", "temperature,humidity", "both, or temperature alone"),
        ("--years", "1995-2100", "years and ranges, separated by commas"),
        ("--server", SERVER, "the subset service"),
    ]:
        parser.add_argument(option, default=default, help=f"{meaning} (default: %(default)s)")
    parser.add_argument(
        "--workers",
        type=int,
        choices=range(1, 7),
        default=4,
        help="requests at a time (default: %(default)s)",
    )
    parser.add_argument("--dry-run", action="store_true", help="only estimate the time")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from shmlib.climate.nex_download import ABSENT, Download, plan
    from shmlib.climate.projection import STUDY_SITES

    if not re.match("https?://.", args.server):
        raise ValueError(f"--server must start with https:// or http://, not {args.server!r}.")
    models = None if args.models == "all" else args.models
    wanted, gaps = plan(models, args.scenarios, args.variables, _years(args.years))
    if not wanted:
        raise ValueError(f"There is nothing to download: {'; '.join(gaps)}.")
    latitude, longitude = args.at or STUDY_SITES[args.site][1:]
    download = Download(args.folder, (latitude, longitude), args.server)
    outstanding = download.outstanding(wanted)

    for gap in gaps:
        print(f"In the archive, {gap}.")
    minutes = len(outstanding) * SECONDS_PER_REQUEST / args.workers / 60
    estimate = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes:.0f} min"
    print(
        f"{len(outstanding):,} of {len(wanted):,} requests to make, {args.workers} at a time: "
        f"about {estimate}.",
        flush=True,
    )
    if args.dry_run:
        return 0

    stored, absent, failed = 0, set(), False
    results = download.run(outstanding, args.workers)
    for request, failure in tqdm(results, total=len(outstanding), unit="request"):
        stored += not failure
        if failure:
            tqdm.write(f"{request}: {failure}", file=sys.stderr)
        if failure == ABSENT:
            absent.add(request.series)
        elif failure:
            failed = True
    if stored < len(outstanding):
        advice = [f"{len(outstanding) - stored:,} requests are outstanding. What arrived is kept."]
        if absent:
            advice.append(f"The server lacks some or all years of {', '.join(sorted(absent))}.")
        if not failed:
            advice.append("Leave those out with --models, --scenarios, --variables or --years.")
        raise ConnectionError(" ".join([*advice, "Run the command again to resume."]))
    print(f"Complete. Use it with: shmlib run CHAPTER -p nex_folder {args.folder}")
    return 0


def _years(text: str) -> list[int]:
    years: list[int] = []
    for part in text.split(","):
        span = re.fullmatch(r"\s*(\d{4})(?:-(\d{4}))?\s*", part)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if not 1950 <= first <= last <= 2100:
            raise ValueError(f"--years takes 1950 to 2100, as in 1995-2024,2070; not {part!r}.")
        years.extend(range(first, last + 1))
    return years
