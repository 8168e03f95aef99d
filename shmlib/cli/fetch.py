"""``shmlib fetch``: download the measured data."""

import argparse
import textwrap


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "fetch",
        help="download the measured data into the cache",
        description="Show the terms of the measured data and download it (about 80 MB) into "
        "SHMLIB_DATA, or else the user's cache. The structures' records come first. Files already "
        "there are kept, so a second run carries on.",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from shmlib.datasets import cache, catalogue, download

    print("By using these files you accept their publishers' terms:")
    for name, terms in catalogue.TERMS.items():
        print(textwrap.fill(f"{name}: {terms}", 90, initial_indent="  ", subsequent_indent="    "))
    print(f"Cache: {cache.folder()}", flush=True)

    with tqdm(cache.registered(), unit="file") as names:
        download.fetch(names)
    print("All files are in the cache.")
    return 0
