"""Finding a chapter, checking parameters against it, and executing it."""

import ast
import difflib
import json
import logging
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from shmlib.book import prose
from shmlib.bundled import ROOT
from shmlib.files import atomic

NOTEBOOKS = ROOT / "notebooks"
_TYPES = {"int": int, "float": float, "str": str}
_QUOTED = "application/papermill.record/text/plain"


class Parameter(NamedTuple):
    """A line ``name: type = default  # help`` of a chapter's parameters cell."""

    name: str
    type: str
    default: int | float | str
    help: str


class ChapterFailed(RuntimeError):
    """A chapter did not run, or did not compile."""


def names() -> list[str]:
    """The names of all chapters."""
    return sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))


def find(chapter: str | Path) -> Path:
    """The notebook of a chapter, given its name or a notebook's path."""
    path = Path(chapter)
    if path.suffix == ".ipynb" and path.is_file():
        return path
    name = str(chapter).removesuffix(".ipynb")
    if name not in names():
        raise ValueError(f"There is no chapter {name!r}.{_suggest(name, names())}")
    return NOTEBOOKS / f"{name}.ipynb"


def parameters(notebook: Path) -> dict[str, Parameter]:
    """The parameters that a notebook declares, by name."""
    found = {}
    for cell in _cells(notebook):
        if "parameters" not in cell["metadata"].get("tags", []):
            continue
        source = "".join(cell["source"])
        try:
            lines = ast.parse(source).body
        except SyntaxError as error:
            raise ValueError(
                f"{notebook.name}: line {error.lineno} of its parameters cell is not plain Python "
                f"({error.msg}). Move magics and commands to another cell."
            ) from None
        for line in lines:
            if not isinstance(line, ast.AnnAssign) or line.value is None:
                continue
            last = source.splitlines()[(line.end_lineno or line.lineno) - 1].encode()
            comment = last[line.end_col_offset :].decode().strip("# ")
            name, kind = ast.unparse(line.target), ast.unparse(line.annotation)
            if kind not in _TYPES:
                raise ValueError(f"{notebook.name}: {name} must be int, float or str, not {kind}.")
            try:
                found[name] = Parameter(name, kind, ast.literal_eval(line.value), comment)
            except ValueError:
                raise ValueError(f"{notebook.name}: {name} must be set to a plain value.") from None
    return found


def checked(notebook: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """Convert values to their parameters' types. papermill alone accepts any name or value."""
    declared = parameters(notebook)
    values = {}
    for name, value in given.items():
        if name not in declared:
            raise ValueError(
                f"{notebook.stem} has no parameter {name!r}.{_suggest(name, declared)}"
            )
        kind = declared[name].type
        try:
            values[name] = _TYPES[kind](str(value))
            if kind == "float" and not math.isfinite(values[name]):
                raise ValueError
        except ValueError:
            wanted = "a whole number" if kind == "int" else "a number"
            raise ValueError(f"{name} must be {wanted}, not {value!r}.") from None
    return values


def execute(
    chapter: str | Path,
    out: str | Path,
    given: Mapping[str, Any] = {},
    *,
    markup: bool = False,
    progress: bool = False,
) -> None:
    """Run a chapter with papermill. ``out`` is written only if every cell succeeds.

    It runs in this Python, which has the library, whichever kernel the notebook names.

    Args:
        chapter: A chapter's name or a notebook's path.
        out: Where the executed notebook goes.
        given: Values for its parameters. Relative paths start from the current folder.
        markup: Keep the book's markup in the prose, instead of filling in this run's numbers.
        progress: Whether to show a progress bar.
    """
    notebook = find(chapter)
    values = checked(notebook, given)
    if Path(out).resolve() in {notebook.resolve(), *NOTEBOOKS.glob("*.ipynb")}:
        raise ValueError(f"{out} is a chapter's source. Choose another place for the output.")
    language = _read(notebook).get("metadata", {}).get("kernelspec", {}).get("language", "python")
    if not language.lower().startswith("python"):
        raise ValueError(f"{notebook.name} is written in {language}, and only Python can be run.")
    with atomic(out) as temporary:
        executed = _executed(notebook, values, progress=progress)
        # It holds this computer's paths, and the notebook may be published.
        del executed.metadata["papermill"]
        if not markup:
            quoted = _quoted(executed.cells)
            for cell in executed.cells:
                if cell.cell_type == "markdown":
                    cell.source = prose.plain(cell.source, quoted)
        temporary.write_text(json.dumps(executed, indent=1), encoding="utf-8")


def results(executed: str | Path) -> dict[str, Any]:
    """The numbers and words that an executed chapter quotes in its prose, by name."""
    return _quoted(_cells(Path(executed)))


def _executed(notebook: Path, values: dict[str, Any], *, progress: bool) -> Any:
    import papermill
    from nbclient.exceptions import DeadKernelError

    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # papermill's own error has no cause where the cell has no error output, as with a bad magic.
    cause = {}
    try:
        return papermill.execute_notebook(
            notebook,
            None,
            values,
            kernel_name="python3",
            language="python",
            progress_bar=progress,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            on_cell_error=lambda execute_reply, **_: cause.update(execute_reply["content"]),
        )
    except papermill.PapermillExecutionError as error:
        raise ChapterFailed(
            f"Chapter {notebook.stem} failed in code cell {error.exec_count}: "
            f"{cause.get('ename', error.ename)}: {cause.get('evalue', error.evalue)}"
        ) from error
    except DeadKernelError as error:
        raise ChapterFailed(
            f"Python died while running chapter {notebook.stem}. It may have run out of memory."
        ) from error


def _quoted(cells: list[dict[str, Any]]) -> dict[str, Any]:
    found = {}
    for cell in cells:
        for output in cell.get("outputs", []):
            if _QUOTED in output.get("data", {}):
                text = "".join(output["data"][_QUOTED])
                try:
                    value = (
                        float(text) if text in ("nan", "inf", "-inf") else ast.literal_eval(text)
                    )
                except (ValueError, SyntaxError):
                    value = text
                found[output["metadata"]["scrapbook"]["name"]] = value
    return found


def _cells(notebook: Path) -> list[dict[str, Any]]:
    return _read(notebook)["cells"]


def _read(notebook: Path) -> dict[str, Any]:
    try:
        content = json.loads(notebook.read_text(encoding="utf-8"))
        if all({"cell_type", "metadata", "source"} <= set(cell) for cell in content["cells"]):
            return content
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(f"{notebook} is not a Jupyter notebook.")


def _suggest(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean {close[0]!r}?" if close else f" Choose from: {', '.join(known)}."
