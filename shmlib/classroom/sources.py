"""The assignments' sources, and the student versions that the book shows."""

import re
from pathlib import Path

import nbformat

from shmlib import bundled

SOURCES = bundled.ROOT / "notebooks" / "assignments"
MYSTERY = "5_mystery"
SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION$.*?### END SOLUTION$", re.M | re.S)
HIDDEN_TESTS = re.compile(r"\n? *### BEGIN HIDDEN TESTS$.*?### END HIDDEN TESTS$", re.M | re.S)


def student_version(source: Path) -> nbformat.NotebookNode:
    """An assignment without its solutions and hidden tests.

    The text is that of nbgrader's handout, but the book must build without nbgrader.
    """
    notebook = nbformat.read(source, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and cell.metadata.nbgrader.solution:
            cell.source = "YOUR ANSWER HERE"
        cell.source = SOLUTION.sub(
            r"\1# YOUR CODE HERE\n\1raise NotImplementedError()", HIDDEN_TESTS.sub("", cell.source)
        )
    return notebook
