import nbformat
import pytest
import yaml

import shmlib
from shmlib.book import chapters
from shmlib.bundled import ROOT
from shmlib.cli import main


@pytest.fixture
def run(tmp_path, capfd):
    def write_and_run(source, tags=(), **kernelspec):
        cell = nbformat.v4.new_code_cell(source, metadata={"tags": list(tags)})
        metadata = {"kernelspec": {"display_name": "Mine", **kernelspec}} if kernelspec else {}
        nbformat.write(
            nbformat.v4.new_notebook(cells=[cell], metadata=metadata), tmp_path / "a.ipynb"
        )
        status = main(["run", str(tmp_path / "a.ipynb"), "--out", str(tmp_path / "b.ipynb")])
        assert (tmp_path / "b.ipynb").exists() == (status == 0)
        return status, capfd.readouterr().err

    return write_and_run


def test_a_notebook_that_names_another_kernel_runs_here(run, tmp_path):
    source = "from myst_nb import glue\nimport shmlib\nglue('v', shmlib.__version__, display=False)"
    assert run(source, name="conda-env-bridges-py", language="python")[0] == 0
    assert chapters.results(tmp_path / "b.ipynb") == {"v": shmlib.__version__}


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("x <- 1", {"name": "ir", "language": "R"}, "written in R"),
        ("%matplotlob inline", {}, "cell 1: UsageError: Line magic function `%matplotlob`"),
        ("a: int = 1\n%time", {"tags": ["parameters"]}, "line 2 of its parameters cell"),
        ("a: int = len('')", {"tags": ["parameters"]}, "a must be set to a plain value"),
        ("import os; os._exit(1)", {}, "Python died"),
    ],
    ids=["language", "magic", "magic among parameters", "computed parameter", "crash"],
)
def test_a_failure_is_one_line_with_its_cause(run, source, options, cause):
    status, message = run(source, **options)
    assert status == 1 and cause in message.splitlines()[-1] and "Traceback" not in message


def test_the_command_and_the_citation_give_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"shmlib {shmlib.__version__}\n"
    assert (
        yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == shmlib.__version__
    )
