"""From the assignments' sources to an nbgrader course, and to the files that students get."""

import logging
from logging.handlers import BufferingHandler
from pathlib import Path

import pandas as pd
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory

from shmlib import bundled
from shmlib.classroom import mystery
from shmlib.files import atomic

SOURCES = bundled.ROOT / "notebooks" / "assignments"
MYSTERY = "5_mystery"
CONFIG = """\
c = get_config()
c.Execute.timeout = 120  # seconds for each cell of a submission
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
    practice, _ = mystery.mystery_bridge(mystery.PRACTICE_SEED)
    files[Path("source", MYSTERY, mystery.RECORD)] = mystery.as_csv(practice)
    files[Path("nbgrader_config.py")] = CONFIG.encode()
    files[Path(".gitignore")] = b"*\n"  # the key and the marks must never be committed
    _write_absent(course, files)
    (course / "submitted").mkdir(exist_ok=True)

    generator = GenerateAssignment(coursedir=_directory(course), force=True)
    # nbgrader says what is wrong only in its log, at the end of a traceback.
    errors = BufferingHandler(capacity=1000)
    generator.log = logging.Logger(__name__, logging.ERROR)
    generator.log.addHandler(errors)
    try:
        generator.start()
    except NbGraderException as error:
        causes = [entry.getMessage().strip().splitlines()[-1] for entry in errors.buffer[:2]]
        raise ValueError(
            f"nbgrader rejected a notebook in {course / 'source'} ({'; '.join(causes) or error}). "
            "Mend it, or delete it to get the original back."
        ) from error


def enrol(course: Path, students: pd.Series) -> None:
    """Enter ``students``, names indexed by id, in the gradebook and make their folders."""
    with Gradebook(_directory(course).db_url) as gradebook:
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


def _directory(course: Path) -> CourseDirectory:
    return CourseDirectory(root=str(course.resolve()), assignment_id="*")


def _write_absent(folder: Path, files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        if not (folder / path).exists():
            with atomic(folder / path) as temporary:
                temporary.write_bytes(content)
