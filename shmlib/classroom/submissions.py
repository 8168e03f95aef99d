"""What students handed in: finding it under any name, and putting the handout's cells back."""

import json
import re
from copy import deepcopy
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.utils import parse_utc

from shmlib.classroom import mystery
from shmlib.classroom.class_list import ID

TIMESTAMP = "timestamp.txt"  # from which nbgrader works out lateness
LEAST_LIKENESS = 0.25  # the share of a handout's cells that a notebook must still have
NEW_CELL = {"code": new_code_cell, "markdown": new_markdown_cell}


@dataclass
class Submission:
    """One folder of ``submitted``.

    Attributes:
        files: For each assignment, its notebook, or None if there is no telling which to mark.
        notes: What the instructor should know.
    """

    files: dict[str, Path | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def find_submissions(course: Path) -> dict[str, Submission]:
    """Each student's notebooks, recognised by their cells, whatever their names and folders."""
    handouts = {
        path.stem: nbformat.read(path, as_version=4) for path in course.glob("release/*/*.ipynb")
    }
    found = {}
    for folder in sorted((course / "submitted").iterdir()):
        if _is_litter(folder.name):
            continue
        enrolled = (course / mystery.RECORDS / f"{folder.name}.csv").exists()
        if not folder.is_dir():
            refusal = "this file lies in no student's folder; move it into one"
        elif mystery.is_dealt(course) and not enrolled:
            refusal = "this folder's name is no id on the class list; rename it"
        elif not re.fullmatch(ID, folder.name):
            refusal = "this folder's name is no id; use plain letters and digits"
        else:
            found[folder.name] = _submission(folder, handouts)
            continue
        found[folder.name] = Submission(notes=[f"not marked: {refusal}"])
    return found


def read_work(path: Path) -> NotebookNode:
    """A notebook reduced to its text and its cells' names, since the rest is not to be trusted."""
    try:
        cells = [
            NEW_CELL.get(cell["cell_type"], new_markdown_cell)(
                "".join(cell["source"]).encode(errors="replace").decode(),  # half an emoji, say
                metadata={"nbgrader": {"grade_id": str(_name(cell))}},
            )
            for cell in json.loads(path.read_bytes())["cells"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("it is not a whole Jupyter notebook") from error
    return new_notebook(cells=cells)


def restore(work: NotebookNode, handout: NotebookNode) -> tuple[NotebookNode, list[str]]:
    """The handout with the student's answers in it, and a note of each kind of repair.

    Every given cell and test is there once, as handed out. The student's other code, pasted
    copies and edits of given cells included, runs where it stood.
    """
    given = {_name(cell): cell for cell in handout.cells}
    names, own = list(given), _names(work, handout)
    blocks = SequenceMatcher(None, own, names, autojunk=False).get_matching_blocks()
    place = {first + step: second + step for first, second, size in blocks for step in range(size)}
    restored = deepcopy(handout)
    before: list[list[NotebookNode]] = [[] for _ in range(len(names) + 1)]
    position, edited = 0, []
    for number, (name, cell) in enumerate(zip(own, work.cells, strict=True)):
        is_own = name not in given or cell.source.strip() != given[name].source.strip()
        if number in place and given[name].metadata.nbgrader.solution:
            # An untouched answer would undo a copy above it that holds the work.
            in_copy = not is_own and own.count(name) > 1
            restored.cells[place[number]].source = "" if in_copy else cell.source
        elif is_own and cell.cell_type == "code":
            before[place.get(number, position)].append(new_code_cell(cell.source))
            edited += [name] if number in place else []
        position = place.get(number, position - 1) + 1
    for number, cell in enumerate(restored.cells):
        if cell.metadata.nbgrader.solution and number not in place.values():
            cell.source = ""
    pairs = zip(before, restored.cells, strict=False)
    restored.cells = [cell for extra, last in pairs for cell in (*extra, last)] + before[-1]

    code = [name for name in names if given[name].cell_type == "code"]
    repairs = {
        "pasted more than once": [name for name in code if own.count(name) > 1],
        "deleted, and put back": [
            name for name in code if name not in own and given[name].metadata.nbgrader.locked
        ],
        "edited, and put back": edited,
    }
    return restored, [
        f"{what}: cell {', '.join(which)}" for what, which in repairs.items() if which
    ]


def _submission(folder: Path, handouts: dict[str, NotebookNode]) -> Submission:
    submission = Submission()
    versions: dict[str, dict[Path, NotebookNode]] = {}
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        expected = path.is_dir() or path.name in (mystery.RECORD, TIMESTAMP)
        if expected or any(map(_is_litter, inside.parts)):
            continue
        try:
            work = read_work(path)
            _check_timestamp(path.with_name(TIMESTAMP))
            versions.setdefault(_assignment(work, handouts), {})[inside] = work
        except (ValueError, OSError) as error:
            submission.notes.append(f"{inside.as_posix()} not marked: {error}")
    for name, works in sorted(versions.items()):
        inside, work = next(iter(works.items()))
        if len({tuple(cell.source for cell in each.cells) for each in works.values()}) > 1:
            submission.files[name] = None
            listed = " and ".join(path.as_posix() for path in works)
            submission.notes.append(f"{name} not marked: {listed} differ; keep one")
            continue
        submission.files[name] = folder / inside
        _, repairs = restore(work, handouts[name])
        if inside.name != f"{name}.ipynb":
            repairs.insert(0, f"handed in as {inside.as_posix()}")
        submission.notes += [f"{name}: {repair}" for repair in repairs]
    return submission


def _check_timestamp(file: Path) -> None:
    try:
        if file.exists():
            parse_utc(file.read_text(encoding="utf-8").strip())
    except (ValueError, OverflowError) as error:
        raise ValueError(f"the {TIMESTAMP} beside it holds no date; mend or delete that") from error


def _assignment(work: NotebookNode, handouts: dict[str, NotebookNode]) -> str:
    texts = {cell.source.strip() for cell in work.cells}
    likeness = {
        name: sum(cell.source.strip() in texts for cell in handout.cells) / len(handout.cells)
        for name, handout in handouts.items()
    }
    best = max(likeness, key=likeness.__getitem__)
    if likeness[best] < LEAST_LIKENESS:
        raise ValueError("it has too few cells of any handout; copy the answers into one")
    return best


def _names(work: NotebookNode, handout: NotebookNode) -> list[str]:
    """Each cell's name in the handout, or "". Some editors drop the names, so text counts too."""
    known = {_name(cell) for cell in handout.cells}
    by_text = {cell.source.strip(): _name(cell) for cell in handout.cells}
    return [
        _name(cell) if _name(cell) in known else by_text.get(cell.source.strip(), "")
        for cell in work.cells
    ]


def _name(cell: NotebookNode) -> str:
    return cell.get("metadata", {}).get("nbgrader", {}).get("grade_id", "")


def _is_litter(name: str) -> bool:
    """Whether a file or folder is one that Jupyter, Python or a desktop leaves behind."""
    return name.startswith((".", "__")) or name in ("Thumbs.db", "desktop.ini")
