"""From the assignments' sources to an nbgrader course, and to the files that students get."""

import glob
import logging
import os
import sysconfig
import warnings
from logging.handlers import BufferingHandler
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.converters.base import BaseConverter
from nbgrader.coursedir import CourseDirectory

from shmlib.classroom import mystery
from shmlib.classroom.sources import MYSTERY, SOURCES
from shmlib.files import atomic

CONFIG_FILE = "nbgrader_config.py"
CONFIG = """\
from shmlib.classroom.marking import PREPARING, RUNNING

c = get_config()
c.Autograde.sanitize_preprocessors = PREPARING
c.Autograde.autograde_preprocessors = RUNNING
c.Execute.timeout = 120  # seconds for each cell of a submission
c.Execute.extra_arguments = ["--IPKernelApp.log_level=ERROR"]
c.IgnorePattern.enabled = True  # or a mere warning would cost a test's marks
c.IgnorePattern.pattern = "."
c.ExportApp.plugin_class = "shmlib.classroom.marks.MarkSheet"
"""


def set_up(course: Path) -> None:
    """Make ``course`` an nbgrader course. Files that the instructor may have edited are kept."""
    files = {
        Path("source", notebook.stem, notebook.name): notebook.read_bytes()
        for notebook in SOURCES.glob("*.ipynb")
    }
    files[Path("source", MYSTERY, mystery.RECORD)] = mystery.as_csv(mystery.PRACTICE_SEED)
    files[Path(CONFIG_FILE)] = CONFIG.encode()
    files[Path(".gitignore")] = b"*\n"  # the solutions and the marks must never be committed
    _write_absent(course, files)
    (course / "submitted").mkdir(exist_ok=True)

    open_gradebook(course).close()
    if cause := convert(GenerateAssignment(coursedir=directory(course), force=True)):
        raise ValueError(
            f"nbgrader rejected a notebook in {course / 'source'} ({cause}). "
            "Mend it, or delete it to get the original back."
        )


def check_folder(course: Path) -> None:
    """Refuse a folder that nbgrader cannot search, or whose key a student's code could read."""
    if glob.has_magic(str(course.resolve())):
        raise ValueError(f"nbgrader cannot use a path with [, * or ? in it: {course.resolve()}")
    if (course / "key.csv").exists():
        raise ValueError(
            f"{course} holds key.csv, as courses of shmlib 0.1 did, and a student's code could "
            "read it. Make a new course folder with the same class list and secret, copy "
            "submitted/ into it, and move the old folder off this machine while you mark."
        )


def open_gradebook(course: Path) -> Gradebook:
    """The course's gradebook, which is made if there is none."""
    # To make one, nbgrader runs the program `alembic`, and looks for it only on the PATH.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    with patch.dict(os.environ, PATH=path):
        return Gradebook(directory(course).db_url)


def convert(converter: BaseConverter) -> str:
    """Run one of nbgrader's steps quietly. Returns the cause of its failure, if it failed."""
    # nbgrader says what is wrong only in its log, at the end of a traceback.
    errors = BufferingHandler(capacity=1000)
    converter.log = logging.Logger(__name__, logging.ERROR)
    converter.log.addHandler(errors)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="nbgrader")  # about its use of SQLAlchemy
            converter.start()
    except NbGraderException as error:
        causes = [entry.getMessage().strip().splitlines()[-1] for entry in errors.buffer[:2]]
        return "; ".join(causes) or str(error)
    return ""


def enrol(course: Path, students: pd.Series) -> None:
    """Enter ``students``, names indexed by id, in the gradebook and make their folders."""
    with open_gradebook(course) as gradebook:
        for student, name in students.items():
            gradebook.update_or_create_student(student, last_name=name)
            (course / "submitted" / str(student)).mkdir(exist_ok=True)


def hand_out(course: Path, out: Path) -> None:
    """Copy the student versions to ``out``, with a folder for each student's mystery bridge."""
    release = course / "release"
    files = {p.relative_to(release): p.read_bytes() for p in release.rglob("*") if p.is_file()}
    if records := list((course / mystery.RECORDS).glob("*.csv")):
        shared = {path: files.pop(path) for path in list(files) if path.parts[0] == MYSTERY}
        for record in records:
            own = Path(MYSTERY, record.stem)
            files |= {own / path.relative_to(MYSTERY): text for path, text in shared.items()}
            files[own / mystery.RECORD] = record.read_bytes()
    for path, content in files.items():
        if (out / path).exists() and (out / path).read_bytes() != content:
            raise FileExistsError(
                f"{out / path} differs from the new version and may hold someone's work; delete "
                "it, or choose another folder with --out"
            )
    _write_absent(out, files)


def directory(course: Path) -> CourseDirectory:
    """The course's layout, as nbgrader knows it."""
    return CourseDirectory(root=str(course.resolve()), assignment_id="*")


def _write_absent(folder: Path, files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        if not (folder / path).exists():
            with atomic(folder / path) as temporary:
                temporary.write_bytes(content)
