"""Marking in two steps: run each notebook apart, and only then score its mystery answers."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient.exceptions import DeadKernelError
from nbconvert.preprocessors import ClearMetadataPreprocessor
from nbformat import NotebookNode
from nbformat.v4 import new_output
from nbgrader import preprocessors
from nbgrader.api import Grade, Gradebook, MissingEntry
from nbgrader.converters import Autograde
from nbgrader.utils import rmtree
from traitlets.config import PyFileConfigLoader

from shmlib.classroom import mystery
from shmlib.classroom.answers import criteria_met, recorded_answers
from shmlib.classroom.course import CONFIG_FILE, convert, directory, open_gradebook
from shmlib.classroom.sources import MYSTERY
from shmlib.classroom.submissions import TIMESTAMP, Submission, read_work, restore

DIGEST = "handed-in.sha256"


class Restore(preprocessors.NbGraderPreprocessor):
    """Undoes deleted, pasted and edited cells. nbgrader runs it from the course's folder."""

    def preprocess(self, nb: NotebookNode, resources: dict) -> tuple[NotebookNode, dict]:
        names = resources["nbgrader"]
        handout = Path("release", names["assignment"], f"{names['notebook']}.ipynb")
        return restore(nb, nbformat.read(handout, as_version=4))[0], resources


class ExecuteApart(preprocessors.Execute):
    """Runs a notebook in a folder of its own, and keeps the marks earned before a crash."""

    def preprocess(self, nb: NotebookNode, resources: dict) -> tuple[NotebookNode, dict]:
        names = resources["nbgrader"]
        for cell in nb.cells:
            if cell.cell_type == "code" and cell.source.strip():  # running it clears this
                cell.outputs = [new_output("error", ename=DeadKernelError.__name__)]
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            shutil.copytree(
                resources["metadata"]["path"],
                folder,
                ignore=shutil.ignore_patterns("*.ipynb"),
                dirs_exist_ok=True,
            )
            if names["assignment"] == MYSTERY:
                Path(folder, mystery.CHECKS).mkdir(exist_ok=True)
                for file, content in mystery.records_for(Path(), names["student"]).items():
                    Path(folder, file).write_bytes(content)
            with suppress(DeadKernelError):
                super().preprocess(nb, {"metadata": {"path": folder}})
        return nb, resources

    def preprocess_cell(
        self, cell: NotebookNode, resources: dict, index: int
    ) -> tuple[NotebookNode, dict]:
        try:
            return super().preprocess_cell(cell, resources, index)
        except DeadKernelError:
            cell.outputs = [new_output("error", ename=DeadKernelError.__name__)]
            raise


PREPARING = [Restore, preprocessors.OverwriteCells, preprocessors.CheckCellMetadata]
RUNNING = [
    ExecuteApart,
    preprocessors.IgnorePattern,
    ClearMetadataPreprocessor,
    preprocessors.LimitOutput,
    preprocessors.SaveAutoGrades,
    preprocessors.AssignLatePenalties,
]


def executed(course: Path, student: str, assignment: str) -> Path:
    """Where a submission lies once it has run."""
    return course / "autograded" / student / assignment / f"{assignment}.ipynb"


def forget_replaced(course: Path, submissions: dict[str, Submission]) -> None:
    """Drop the results of notebooks that have been handed in anew, or whose run was cut short."""
    for student, submission in submissions.items():
        for assignment, file in submission.files.items():
            digest = executed(course, student, assignment).with_name(DIGEST)
            current = file and digest.exists() and digest.read_text("utf-8") == _digest(file)
            if digest.parent.exists() and not current:
                rmtree(str(digest.parent))


def run_new(course: Path, submissions: dict[str, Submission]) -> Iterator[tuple[str, str]]:
    """Run each notebook that has no results yet, and yield its student and assignment.

    A failure is added to that student's notes, and the others go on.
    """
    for student, submission in submissions.items():
        for assignment, file in submission.files.items():
            if file and not executed(course, student, assignment).exists():
                yield student, assignment
                if cause := _run(course, student, assignment, file):
                    submission.notes.append(f"{assignment} could not be run: {cause}")


def unscored(gradebook: Gradebook, student: str) -> list[Grade]:
    """The criteria of a student's mystery assignment that still wait for the key."""
    return [
        grade
        for grade in _criteria(gradebook, student)
        if grade.auto_score is None and grade.manual_score is None
    ]


def score_answers(course: Path, secret: str) -> dict[str, mystery.Damage]:
    """Score the mystery answers that notebooks have recorded. No student's code runs.

    Returns:
        The truth about the bridge of each student who was scored.
    """
    mystery.check_secret(course, secret)
    truths = {}
    with open_gradebook(course) as gradebook:
        for student in (each.id for each in gradebook.students):
            if (path := executed(course, student, MYSTERY)).exists():
                key = mystery.key(student, secret if mystery.is_dealt(course) else "")
                met = criteria_met(recorded_answers(nbformat.read(path, as_version=4)), key)
                for grade in _criteria(gradebook, student):
                    if grade.name in met:  # an instructor may have added criteria of their own
                        grade.auto_score = grade.max_score * met[grade.name]
                        grade.needs_manual_grade = False
                truths[student] = key[mystery.RECORD]
        gradebook.db.commit()
    return truths


def _run(course: Path, student: str, assignment: str, file: Path) -> str:
    config = PyFileConfigLoader(CONFIG_FILE, str(course)).load_config()
    with TemporaryDirectory(prefix="marking-", dir=course) as inbox:
        folder = Path(inbox, student, assignment)
        folder.mkdir(parents=True)
        nbformat.write(read_work(file), folder / f"{assignment}.ipynb")
        if file.with_name(TIMESTAMP).exists():
            shutil.copyfile(file.with_name(TIMESTAMP), folder / TIMESTAMP)
        layout = directory(course)
        layout.submitted_directory = Path(inbox).name
        cause = convert(Autograde(coursedir=layout, config=config, force=True))
    if assignment == MYSTERY:
        with open_gradebook(course) as gradebook:
            for grade in _criteria(gradebook, student):
                grade.auto_score = None
            gradebook.db.commit()
    if not cause:
        executed(course, student, assignment).with_name(DIGEST).write_text(_digest(file), "utf-8")
    return cause


def _criteria(gradebook: Gradebook, student: str) -> list[Grade]:
    try:
        notebook = gradebook.find_submission_notebook(MYSTERY, MYSTERY, student)
    except MissingEntry:
        return []
    tasks = {cell.name for cell in notebook.notebook.task_cells}
    return [grade for grade in notebook.grades if grade.name in tasks]


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
