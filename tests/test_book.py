"""The commands that run chapters and build the site, and the rules that every chapter keeps."""

import argparse
import ast
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from shmlib import cli
from shmlib.book import chapters, prose, solutions
from shmlib.book.build import build
from shmlib.bundled import ROOT

PARAMETERS = (
    'rows: int = 3  # how many\nlabel: str = "a # b"  # any text\nshare: float = 1  # of all'
)
QUOTE = "from shmlib.book import page\npage.quote(rows=2 * rows, label=label)"
SOLUTION = "````{{admonition}} Solution\n:class: dropdown\n```python\n{}\n```\n````"


def write_chapter(path, code=QUOTE, text="Twice is {glue:text}`rows`."):
    cells = [
        new_markdown_cell(f"# Tiny\n\n{text}"),
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


@pytest.fixture
def tiny(tmp_path):
    """The one chapter of a book with the real configuration."""
    source = tmp_path / "source"
    shutil.copytree(ROOT / "book" / "_static", source / "book" / "_static")
    shutil.copy(ROOT / "_config.yml", source)
    (source / "_toc.yml").write_text("format: jb-book\nroot: notebooks/tiny\n")
    return write_chapter(source / "notebooks" / "tiny.ipynb")


def test_run_lists_parameters(run_cli, tiny):
    status, out, _ = run_cli("run", tiny, "--list")
    assert status == 0
    assert "label: str = 'a # b'  # any text" in out


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["rowz", "4"], "Did you mean 'rows'?"),
        (["rows", "abc"], "rows must be a whole number"),
        (["rows", "2.5"], "rows must be a whole number"),
        (["share", "nan"], "share must be a number"),
    ],
)
def test_run_refuses_bad_parameters_before_running(run_cli, tiny, tmp_path, given, message):
    status, _, err = run_cli("run", tiny, "-p", *given, "--out", tmp_path / "out.ipynb")
    assert status == 1
    assert message in err
    assert not (tmp_path / "out.ipynb").exists()


def test_run_suggests_a_chapter_and_never_overwrites_one(run_cli, tiny):
    assert "Did you mean 'z24_record'?" in run_cli("run", "z24record")[2]
    assert "is a chapter's source" in run_cli("run", tiny, "--out", tiny)[2]


@pytest.mark.book
def test_parameters_arrive_with_their_type_and_text_stays_text(run_cli, tiny, tmp_path):
    text = '"; print(1) # \\n {braces}\n2025-01-01'
    out = tmp_path / "out.ipynb"
    assert run_cli("run", tiny, "-p", "rows", "21", "-p", "label", text, "--out", out)[0] == 0
    assert chapters.results(out) == {"rows": 42, "label": text}
    assert "Twice is 42." in nbformat.read(out, as_version=4).cells[0].source


@pytest.mark.book
def test_build_replaces_the_earlier_site_and_nothing_else(tiny, tmp_path):
    source, site = tiny.parents[1], tmp_path / "site"
    site.mkdir()
    (site / ".shmlib-site").write_text("stale.html")
    (site / "stale.html").touch()
    (site / "CNAME").touch()
    before = sorted(source.rglob("*"))
    assert build(site, source=source).exists()
    assert 'Twice is <span class="pasted-text">6' in (site / "notebooks/tiny.html").read_text(
        "utf-8"
    )
    assert (site / "CNAME").exists()
    assert not (site / "stale.html").exists()
    assert sorted(source.rglob("*")) == before


@pytest.mark.book
@pytest.mark.parametrize(
    ("fault", "message"),
    [({"code": "1 / 0"}, "tiny.*ZeroDivisionError"), ({"text": "[a](b.md)"}, "tiny.*WARNING")],
)
def test_a_failing_cell_or_a_warning_fails_the_build(tiny, tmp_path, fault, message):
    write_chapter(tiny, **fault)
    with pytest.raises(chapters.ChapterFailed, match=message):
        build(tmp_path / "site", source=tiny.parents[1])
    assert not (tmp_path / "site").exists()


def test_prose_for_jupyter_has_numbers_folded_solutions_and_no_users_markup():
    source = "{glue:text}`rate:.1%` {glue:text}`name`\n"
    source += "````{admonition} Solution\n:class: dropdown\n```python\nx\n```\n````"
    assert prose.plain(source, {"rate": 0.0123, "name": "<b>"}) == (
        "1.2% &#60;b&#62;\n"
        "<details><summary><b>Solution</b></summary>\n\n```python\nx\n```\n\n</details>"
    )


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        (
            "[the\nmethod](a.ipynb#b) or [this](https://a.org)",
            "*the\nmethod* or [this](https://a.org)",
        ),
        ("{term}`stand-ins <stand-in>`, {py:class}`~shmlib.Monitor`", "stand-ins, `Monitor`"),
        ("[`Monitor`](monitor_design.ipynb)", "*`Monitor`*"),
        ("(label)=\n## Title", "## Title"),
        *[(code, code) for code in ["`fit[0](x)`", "$E[x](t)$", "```python\nfit[0](x)\n```"]],
    ],
)
def test_prose_for_jupyter_has_no_link_into_the_book_and_keeps_its_code(marked, plain):
    assert prose.plain(marked, {}) == plain


@pytest.mark.book
def test_solutions_run_after_their_chapter_and_leave_no_trace(tiny, tmp_path):
    proof, out = tmp_path / "proof", tmp_path / "out.ipynb"
    steps = ["tripled = 3 * rows", f"open({str(proof)!r}, 'w').write(str(tripled))"]
    write_chapter(tiny, code="pass", text="\n\n".join(map(SOLUTION.format, steps)))
    solutions.execute_with_solutions(tiny, out)
    assert proof.read_text() == "9"
    assert len(nbformat.read(out, as_version=4).cells) == 3


@pytest.mark.book
def test_a_failing_solution_fails_the_build(tiny, tmp_path):
    write_chapter(tiny, code="pass", text=SOLUTION.format("rowz + 1"))
    with pytest.raises(chapters.ChapterFailed, match=r"(?s)tiny.*NameError.*rowz \+ 1"):
        build(tmp_path / "site", source=tiny.parents[1], check_solutions=True)


def test_build_refuses_a_folder_of_other_files(run_cli, tmp_path):
    (tmp_path / "thesis.tex").touch()
    assert "not a built book" in run_cli("book", "--out", tmp_path)[2]


def test_help_loads_no_numerical_library():
    code = "import sys, shmlib.cli; shmlib.cli.parsers(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", chapters.names())
def test_chapter_keeps_the_rules(name):
    path = chapters.find(name)
    cells = nbformat.read(path, as_version=4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not any(cell.get("outputs") for cell in cells)
    assert any("page.begin(" in cell.source for cell in cells)
    assert len(re.findall(r"\{admonition\} Solution\n:class: dropdown", text)) in (2, 3)

    declared = chapters.parameters(path).values()
    assert declared
    # papermill's --help-notebook drops a line with a second "=".
    assert all(parameter.help and "=" not in parameter.help for parameter in declared)

    toc = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
    assert any({"file": f"notebooks/{name}"} in part["chapters"] for part in toc["parts"])


@pytest.mark.parametrize("name", chapters.names())
def test_chapter_names_the_paper_of_each_claim_and_leaves_the_verdict_to_its_checks(name):
    cells = nbformat.read(chapters.find(name), as_version=4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "page.finding":
            given = {keyword.arg for keyword in node.keywords}
            assert given & {"paper", None}  # None is a ** of shared arguments
            assert "verdict" not in given


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_help_shows_each_default(command):
    for action in cli.parsers()[command]._actions:
        if action.default and action.default != argparse.SUPPRESS:
            assert "default" in (action.help or ""), action.dest
