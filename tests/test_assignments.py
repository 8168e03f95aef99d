import re
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from shmlib import bundled
from shmlib.classroom import mystery
from shmlib.cli import main

pytest.importorskip("nbgrader", reason="needs the classroom extra")

SOURCES = sorted((bundled.ROOT / "notebooks" / "assignments").glob("*.ipynb"))
SECRET = "granite heron upstream"
CLASS = 'id,name\n007,"Ace, Zoë"\nblank,=1+1\nslip,Sam\nabsent,Abe\n'

# Mistakes that students make and the visible checks let through: right, wrong, marks lost.
SLIPS = {
    "1_temperature": [
        ("coefficients[1, 0] + coefficients[2, 0]", "coefficients[2, 0]", 2),
        ("np.cov(reference.T)", "np.diag(reference.var(axis=0, ddof=1))", 4),
        ("damaged_index <= threshold", "damaged_index > 2 * threshold", 2),
    ],
    "2_gplvm": [
        ("modes * volume", "volume", 4),
        ('far_away = "d"', 'far_away = "a"', 1),
    ],
    "3_climate": [
        ("probability(values, values)", "probability(values, modelled)", 4),
        ("(years < year)", "(years <= year)", 3),
    ],
    "4_transfer": [
        ("np.outer(gap, gap) + mu", "mu", 4),
        ("standardise(new, target)", "standardise(new, new)", 3),
    ],
    "5_mystery": [
        ("[damage_date:].median()", ".median()", 2),
    ],
}


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    root = tmp_path_factory.mktemp("class room")
    (root / "class.csv").write_text(CLASS, encoding="utf-8")
    assert main(release(root)) == 0
    return root


def release(root, secret=SECRET, out="out"):
    folders = {"--out": out, "--course": "course", "--class-list": "class.csv"}
    paths = [f"{option}={root / name}" for option, name in folders.items()]
    return ["assignments", *paths, "--secret", secret]


def hidden_and_public_lines(source):
    hidden, public = [], []
    for cell in nbformat.read(source, 4).cells:
        parts = re.split(r"### (?:BEGIN|END) (?:SOLUTION|HIDDEN TESTS)", cell.source)
        if cell.cell_type == "markdown" and cell.metadata.nbgrader.solution:
            parts.insert(0, "")
        public += parts[::2]
        hidden += "\n".join(parts[1::2]).splitlines()
    return {line.strip() for line in hidden}, "\n".join(public)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_no_solution_or_hidden_test_reaches_a_student(classroom, source):
    hidden, public = hidden_and_public_lines(source)
    secrets = {line for line in hidden if line not in public}
    copies = list((classroom / "out").rglob(source.name))
    assert len(secrets) > 20 and copies
    for copy in copies:
        cells = nbformat.read(copy, 4).cells
        text = "\n".join(cell.source for cell in cells)
        assert not [line for line in secrets if line in text]
        assert "### BEGIN" not in text and not any(cell.get("outputs") for cell in cells)
        assert sum(cell.metadata.nbgrader.get("points", 0) for cell in cells) == 20


def test_students_get_notebooks_and_their_own_record_and_nothing_else(classroom):
    files = [path for path in (classroom / "out").rglob("*") if path.is_file()]
    assert {path.name for path in files} == {"record.csv", *(source.name for source in SOURCES)}
    records = {path.parent.name: path.read_text() for path in files if path.suffix == ".csv"}
    assert set(records) == {"007", "blank", "slip", "absent"}
    assert len(set(records.values())) == 4
    assert all(text.startswith("time,f1,f2,f3,f4,temperature\n") for text in records.values())
    everything = (path for path in classroom.rglob("*") if path.is_file())
    assert not any(SECRET.encode() in path.read_bytes() for path in everything)


def test_the_assignments_are_no_part_of_the_site():
    assert "assignments/" not in (bundled.ROOT / "_toc.yml").read_text()
    assert "notebooks/assignments" in (bundled.ROOT / "_config.yml").read_text()


def test_a_bridge_depends_on_the_secret_and_the_id_alone(classroom, tmp_path):
    def record(course):
        return (course / "records" / "slip.csv").read_bytes()

    mystery.deal_bridges(tmp_path / "same", ["late", "slip"], SECRET)
    mystery.deal_bridges(tmp_path / "same", ["later"], SECRET)
    mystery.deal_bridges(tmp_path / "other", ["slip"], SECRET + "!")
    assert record(tmp_path / "same") == record(classroom / "course") != record(tmp_path / "other")
    assert pd.read_csv(tmp_path / "same" / "key.csv")["id"].tolist() == ["late", "slip", "later"]


def test_the_key_describes_the_record():
    damaged = 0
    for seed in range(40):
        record, truth = mystery.mystery_bridge(seed)
        mild = record[record["temperature"].between(8, 16)].drop(columns="temperature")
        onset = truth.date or pd.Timestamp("2022-06-01")
        drops = 100 * (1 - mild[onset:].median() / mild[:onset].median())
        assert drops.max() == pytest.approx(truth.percent, abs=0.3)
        assert truth.mode in (None, drops.idxmax())
        damaged += truth.date is not None
    assert 20 < damaged < 38


def test_the_key_is_read_only_in_marking(classroom, tmp_path, monkeypatch):
    shutil.copy(classroom / "course" / "key.csv", tmp_path)
    (tmp_path / "autograded" / "007" / "5_mystery").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "autograded" / "007" / "5_mystery")
    practice = mystery.mystery_bridge(mystery.PRACTICE_SEED)[1]
    assert (str(mystery.record_file()), mystery.true_damage()) == ("record.csv", practice)
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert mystery.record_file().name == "007.csv" and mystery.true_damage() != practice
    (tmp_path / "key.csv").unlink()
    assert (str(mystery.record_file()), mystery.true_damage()) == ("record.csv", practice)


def test_another_secret_cannot_replace_the_key(classroom, run_cli):
    key = (classroom / "course" / "key.csv").read_text()
    status, _, error = run_cli(*release(classroom, secret="another long secret"))
    assert status == 1 and "same secret" in error
    assert (classroom / "course" / "key.csv").read_text() == key


@pytest.mark.book
def test_running_again_keeps_private_edits_and_work(classroom, tmp_path, run_cli):
    root = shutil.copytree(classroom, tmp_path / "copy")
    source = root / "course" / "source" / "2_gplvm" / "2_gplvm.ipynb"
    source.write_bytes(source.read_bytes().replace(b"SEED = 0", b"SEED = 8"))
    status, _, error = run_cli(*release(root))
    assert status == 1 and "2_gplvm.ipynb differs" in error
    assert b"SEED = 0" in (root / "out" / "2_gplvm" / "2_gplvm.ipynb").read_bytes()
    shutil.rmtree(root / "out" / "2_gplvm")
    assert run_cli(*release(root))[0] == 0
    assert b"SEED = 8" in (root / "out" / "2_gplvm" / "2_gplvm.ipynb").read_bytes()


@pytest.mark.book
def test_without_a_course_only_student_files_are_left(tmp_path, run_cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_cli("assignments", "--out", "mine")[0] == 0
    names = sorted(path.name for path in tmp_path.rglob("*.*"))
    assert names == [*(source.name for source in SOURCES), "record.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--class-list", "class.csv", "--course", "c"], "all three"),
        (["--class-list", "class.csv", "--course", "c", "--secret", "abc"], "12 characters"),
        (["--class-list", "none.csv", "--course", "c", "--secret", SECRET], "none.csv"),
        (["--out", ".", "--course", "c"], "outside --out"),
    ],
)
def test_bad_options_write_nothing(tmp_path, monkeypatch, run_cli, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class.csv").write_text(CLASS, encoding="utf-8")
    status, _, error = run_cli("assignments", *options)
    assert status == 1 and message in error
    assert [path.name for path in tmp_path.iterdir()] == ["class.csv"]


@pytest.mark.book
def test_from_release_to_marks(classroom, tmp_path):
    course = shutil.copytree(classroom / "course", tmp_path / "my course")
    for source in SOURCES:
        solution = slip = source.read_text(encoding="utf-8")
        for right, wrong, _ in SLIPS[source.stem]:
            right, wrong = (text.replace('"', r"\"") for text in (right, wrong))
            assert slip.count(right) == 1
            slip = slip.replace(right, wrong)
        blank = next((classroom / "out").rglob(source.name)).read_text(encoding="utf-8")
        for student, text in {"007": solution, "blank": blank, "slip": slip}.items():
            folder = course / "submitted" / student / source.stem
            folder.mkdir()
            (folder / source.name).write_text(text, encoding="utf-8")

    for command in (["autograde", "*"], ["export"]):
        subprocess.run([sys.executable, "-m", "nbgrader", *command], cwd=course, check=True)

    marks = pd.read_csv(course / "marks.csv", dtype={"id": str}, index_col="id")
    names = [source.stem for source in SOURCES]
    assert marks["name"].to_dict() == {
        "007": "Ace, Zoë",
        "absent": "Abe",
        "blank": "'=1+1",
        "slip": "Sam",
    }
    assert marks.loc["007", [*names, "total"]].tolist() == [20] * 5 + [100]
    assert marks.loc["blank", names].tolist() == [0] * 5
    assert marks.loc["absent", names].isna().all()
    expected = [20 - sum(lost for *_, lost in SLIPS[name]) for name in names]
    assert marks.loc["slip", names].tolist() == expected
