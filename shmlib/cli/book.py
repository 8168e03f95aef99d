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
    parser.add_argument(
        "--check-solutions",
        action="store_true",
        help="also run the code in the exercises' solutions, and fail if any of it does",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from shmlib.book.build import build

    index = build(args.out, args.only, check_solutions=args.check_solutions)
    print(f"Open {index.resolve().as_uri()}")
    return 0
