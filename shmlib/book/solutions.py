"""Running the exercises' solutions in the kernel that has just run their chapter."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from shmlib.book import chapters, prose

# A failure says which solution it was. One cell runs them all, so it is easily taken out again.
_RUN_ALL = """\
for _code in {solutions!r}:
    try:
        exec(_code)
    except Exception as _error:
        raise RuntimeError(f"this exercise's solution raised {{_error!r}}:\\n{{_code}}") from None
"""


def execute_with_solutions(notebook: Path, out: Path) -> None:
    """Execute a chapter for the book, then its solutions, of which ``out`` keeps no trace."""
    content = json.loads(notebook.read_text(encoding="utf-8"))
    texts = (
        "".join(cell["source"]) for cell in content["cells"] if cell["cell_type"] == "markdown"
    )
    source = _RUN_ALL.format(solutions=[code for text in texts for code in prose.solutions(text)])
    blank: dict[str, Any] = {
        "cell_type": "code",
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    content["cells"].append(blank | {"id": "solutions", "source": source})
    with TemporaryDirectory() as scratch:
        extended = Path(scratch, notebook.name)
        extended.write_text(json.dumps(content), encoding="utf-8")
        chapters.execute(extended, out, markup=True)
    executed = json.loads(out.read_text(encoding="utf-8"))
    executed["cells"].pop()
    out.write_text(json.dumps(executed, indent=1), encoding="utf-8")
