"""The ``shmlib`` command. Each subcommand is a module with ``add_parser`` and ``run``."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from shmlib import __version__
from shmlib.book.chapters import ChapterFailed

COMMANDS = ("book", "run", "fetch", "monitor", "download", "assignments", "mark")


def parsers() -> dict[str, argparse.ArgumentParser]:
    """The parser of the whole command line, under ``""``, and each command's, under its name."""
    top = argparse.ArgumentParser(
        prog="shmlib", description="Vibration-based damage detection under a changing climate."
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        import_module(f"shmlib.cli.{name}").add_parser(commands)
    return {"": top, **commands.choices}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Bad input gets a message, not a traceback."""
    args = parsers()[""].parse_args(argv)
    try:
        return args.run(args)
    except (ValueError, OSError, ChapterFailed) as error:
        print(f"shmlib: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("shmlib: interrupted", file=sys.stderr)
        return 130
