"""``shmlib assignments``: make the student versions of the assignments."""

import argparse
from getpass import getpass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "assignments",
        help="make the student versions of the assignments",
        description="Write the five assignments without solutions or hidden tests. To mark them "
        "later, give --course. For a mystery bridge per student, give --class-list too.",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("_build/assignments"),
        metavar="DIR",
        help="for the students; default: %(default)s",
    )
    parser.add_argument(
        "--course",
        type=Path,
        metavar="DIR",
        help="for the instructor only: solutions, submissions and gradebook",
    )
    parser.add_argument(
        "--class-list", type=Path, metavar="FILE", help="CSV or workbook with a column of ids"
    )
    parser.add_argument(
        "--secret",
        metavar="TEXT",
        help="at least 12 characters of your choice; leave it out to be asked, which keeps it out "
        "of your shell's history",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    _check(args)
    from shmlib.classroom import course, mystery, read_class_list

    if args.course:
        course.check_folder(args.course)
    if args.class_list:
        students = read_class_list(args.class_list)
        secret = args.secret or ask_secret("Secret: ")
        is_new = secret and not (args.secret or mystery.is_dealt(args.course))
        if is_new and ask_secret("The same again: ") != secret:
            raise ValueError("the two secrets differ; nothing was written")
        mystery.deal_bridges(args.course, students.index, secret)

    with TemporaryDirectory() as scratch:
        folder = args.course or Path(scratch)
        course.set_up(folder)
        if args.class_list:
            course.enrol(folder, students)
            print(f"Enrolled {len(students)} from {args.class_list}, each with a mystery bridge.")
        course.hand_out(folder, args.out)
    print(f"For the students: {args.out}")
    if args.course:
        print(f"For you only: {args.course}")
    else:
        print("To be able to mark them, run this again with --course DIR.")
    return 0


def ask_secret(prompt: str) -> str:
    """Read the secret without showing it. Empty if there is nobody to ask."""
    try:
        return getpass(prompt)
    except EOFError:
        return ""


def require_nbgrader() -> None:
    if find_spec("nbgrader") is None:
        raise ValueError("the assignments need nbgrader: `uv sync --extra classroom` installs it")


def _check(args: argparse.Namespace) -> None:
    require_nbgrader()
    if (args.class_list or args.secret) and not (args.class_list and args.course):
        raise ValueError("mystery bridges need both --class-list and --course")
    if args.course and args.course.resolve().is_relative_to(args.out.resolve()):
        raise ValueError("--course holds the solutions, so it must lie outside --out")
    if (args.out / "gradebook.db").exists():
        raise ValueError(f"{args.out} is a course folder, with solutions; choose another --out")
