"""``shmlib fetch``: download the measured data."""

import argparse
import sys
import textwrap

from shmlib.bundled import DATA


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "fetch",
        help="download the measured data into the cache",
        description="Show the terms of the measured data and download it (about 80 MB) into "
        "SHMLIB_DATA, or else the user's cache. Files already there are kept.",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    import requests
    from tqdm import tqdm

    from shmlib.datasets import cache

    print("By using these files you accept their publishers' terms:")
    for name, terms in cache.TERMS.items():
        print(textwrap.fill(f"{name}: {terms}", 90, initial_indent="  ", subsequent_indent="    "))
    print(f"Cache: {cache.folder()}", flush=True)

    unreachable = 0
    for name in tqdm(cache.registered(), unit="file"):
        try:
            cache.fetch(name)
        except (ConnectionError, ValueError) as error:
            tqdm.write(str(error), file=sys.stderr)
            unreachable += isinstance(error.__cause__, requests.ConnectionError | requests.Timeout)
            if unreachable == 3:  # offline: the other files would fail alike
                break
    absent = [name for name in cache.registered() if not cache.is_cached(name)]
    if absent:
        raise ConnectionError(
            f"{len(absent)} of {len(cache.registered())} files are still absent or damaged. Run "
            "`shmlib fetch` again, or copy them by hand from the addresses in "
            f"{DATA / 'registry.tsv'}."
        )
    print("All files are in the cache.")
    return 0
