"""The sheet of marks that ``nbgrader export`` writes."""

import pandas as pd
from nbgrader.api import Gradebook, SubmittedAssignment
from nbgrader.plugins import ExportPlugin

from shmlib.files import atomic


class MarkSheet(ExportPlugin):
    """One row for each student and one column for each assignment; no submission, no mark.

    nbgrader's own export does not quote names, so one with a comma shifts that student's marks.
    """

    def export(self, gradebook: Gradebook) -> None:
        """Write the sheet to the file named by ``--to``, or to ``marks.csv``."""
        names = [a.name for a in gradebook.assignments if _wanted(a.name, self.assignment)]
        rows = [
            {"id": student.id, "name": _as_text(student.last_name or "")}
            | {work.assignment.name: _mark(work) for work in student.submissions}
            for student in gradebook.students
            if _wanted(student.id, self.student)
        ]
        sheet = pd.DataFrame(rows, columns=["id", "name", *sorted(names)]).sort_values("id")
        sheet["total"] = sheet[names].sum(axis="columns")
        with atomic(self.to or "marks.csv") as temporary:
            sheet.to_csv(temporary, index=False, float_format="%g", encoding="utf-8-sig")


def _wanted(name: str, chosen: list[object]) -> bool:
    return not chosen or name in map(str, chosen)


def _mark(work: SubmittedAssignment) -> float:
    return max(work.score - work.late_submission_penalty, 0)


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
