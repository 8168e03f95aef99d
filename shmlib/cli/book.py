"""``shmlib book``: execute every chapter and compile the site."""

import argparse
from pathlib import Path


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "book",
        help="execute every chapter and compile the book",
        description="Execute every chapter afresh and compile the book, offline. Chapters use "
        "the measured data if `shmlib fetch` has cached it, and simulated stand-ins if not.",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("_build/html"),
        metavar="DIR",
        help="the site's folder (default: %(default)s)",
    )
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="CHAPTER", help="preview just these chapters"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from shmlib.book.build import build

    print(f"Open {build(args.out, args.only).resolve().as_uri()}")
    return 0
