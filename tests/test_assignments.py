import json
import os
import re
import shutil
import subprocess
import sys
from copy import deepcopy

import nbformat
import pandas as pd
import pytest

from shmlib import bundled
from shmlib.classroom import mystery, student_version
from shmlib.classroom.answers import criteria_met
from shmlib.cli import main

pytest.importorskip("nbgrader", reason="needs the classroom extra")

SOURCES = sorted((bundled.ROOT / "notebooks" / "assignments").glob("*.ipynb"))
SECRET = "granite heron downstream"
CLASS = 'id,name\n007,"Ace, Zoë"\nblank,=1+1\nslip,Sam\nabsent,Abe\nodd,Odile\n'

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
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.devnull)  # as when the environment is not activated
        assert main(release(root)) == 0
    return root


def release(root, secret=SECRET, out="out"):
    folders = {"--out": out, "--course": "course", "--class-list": "class.csv"}
    paths = [f"{option}={root / name}" for option, name in folders.items()]
    return ["assignments", *paths, "--secret", secret]


@pytest.fixture
def course(classroom, tmp_path):
    return shutil.copytree(classroom / "course", tmp_path / "my course")


def handout(classroom, name):
    return nbformat.read(classroom / "course" / "release" / name / f"{name}.ipynb", 4)


def solved(classroom, name, slips=()):
    notebook = handout(classroom, name)
    source = nbformat.read(SOURCES[0].with_stem(name), 4)
    for cell, answer in zip(notebook.cells, source.cells, strict=True):
        if cell.metadata.nbgrader.solution:
            cell.source = answer.source
    for right, wrong, _ in slips:
        [cell] = [c for c in notebook.cells if c.metadata.nbgrader.solution and right in c.source]
        cell.source = cell.source.replace(right, wrong)
    return notebook


def position(notebook, name):
    return [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in notebook.cells].index(
        name
    )


def hand_in(course, path, notebook):
    (course / "submitted" / path).parent.mkdir(parents=True, exist_ok=True)
    (course / "submitted" / path).write_text(json.dumps(notebook), encoding="utf-8")


def read_marks(course):
    return pd.read_csv(course / "marks.csv", dtype={"id": str}, index_col="id")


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
    assert set(records) == {"007", "blank", "slip", "absent", "odd"}
    assert len(set(records.values())) == 5
    assert all(text.startswith("time,f1,f2,f3,f4,temperature\n") for text in records.values())
    everything = (path for path in classroom.rglob("*") if path.is_file())
    assert not any(SECRET.encode() in path.read_bytes() for path in everything)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_the_book_shows_the_text_of_the_handout(classroom, source):
    shown = [cell.source for cell in student_version(source).cells]
    assert shown == [cell.source for cell in handout(classroom, source.stem).cells]


def test_a_bridge_depends_on_the_secret_and_the_id_alone(classroom, tmp_path):
    def record(course):
        return (course / "records" / "slip.csv").read_bytes()

    mystery.deal_bridges(tmp_path / "same", ["late", "slip"], SECRET)
    mystery.deal_bridges(tmp_path / "same", ["later"], SECRET)
    mystery.deal_bridges(tmp_path / "other", ["slip"], SECRET + "!")
    assert record(tmp_path / "same") == record(classroom / "course") != record(tmp_path / "other")
    assert {path.stem for path in tmp_path.glob("same/records/*.csv")} == {"late", "slip", "later"}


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


def test_no_file_of_the_course_holds_the_key(classroom):
    truths = [truth for truth in mystery.key("007", SECRET).values() if truth.date]
    assert len(truths) >= mystery.DAMAGED_CHECKS
    for path in classroom.rglob("*"):
        if path.is_file() and not path.read_bytes().startswith(b"time,f1,"):
            assert not any(
                f"{truth.date:%Y-%m-%d}".encode() in path.read_bytes() for truth in truths
            )


def test_the_bridges_that_check_a_method_depend_on_the_secret():
    ours, public = (set(mystery.key("007", secret).values()) for secret in (SECRET, ""))
    assert ours & public == {mystery.Damage()}


def test_another_secret_cannot_replace_the_bridges(classroom, run_cli):
    record = (classroom / "course" / "records" / "007.csv").read_text()
    status, _, error = run_cli(*release(classroom, secret="another long secret"))
    assert status == 1 and "same secret" in error
    assert (classroom / "course" / "records" / "007.csv").read_text() == record


def test_a_mistyped_secret_deals_nothing(tmp_path, monkeypatch, run_cli):
    (tmp_path / "class.csv").write_text(CLASS, encoding="utf-8")
    typed = [SECRET, SECRET + "x"]
    monkeypatch.setattr("shmlib.cli.assignments.getpass", lambda prompt: typed.pop())
    status, _, error = run_cli(*release(tmp_path)[:-2])
    assert status == 1 and "secrets differ" in error and not (tmp_path / "course").exists()


def test_a_course_with_a_stored_key_is_not_marked(course, run_cli):
    (course / "key.csv").write_text("id,date,mode,percent")
    status, _, error = run_cli("mark", course)
    assert status == 1 and "key.csv" in error and not (course / "marks.csv").exists()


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
        (["--class-list", "class.csv", "--secret", SECRET], "both --class-list and --course"),
        (["--class-list", "class.csv", "--course", "c", "--secret", "abc"], "12 characters"),
        (["--class-list", "none.csv", "--course", "c", "--secret", SECRET], "none.csv"),
        (["--course", "c [2027]"], "cannot use a path with ["),
        (["--out", ".", "--course", "c"], "outside --out"),
    ],
)
def test_bad_options_write_nothing(tmp_path, monkeypatch, run_cli, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class.csv").write_text(CLASS, encoding="utf-8")
    status, _, error = run_cli("assignments", *options)
    assert status == 1 and message in error
    assert [path.name for path in tmp_path.iterdir()] == ["class.csv"]


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code" and cell.source]


def delete_tests(notebook):
    notebook.cells = [cell for cell in notebook.cells if "points" not in cell.metadata.nbgrader]


def paste_given_cells(notebook):
    notebook.cells[4:4] = deepcopy([notebook.cells[1], notebook.cells[4], notebook.cells[-2]])


def work_in_a_copy(notebook, offset=0):
    stub = deepcopy(notebook.cells[3])
    stub.source = student_version(SOURCES[0]).cells[3].source
    notebook.cells.insert(3 + offset, stub)


def lose_metadata(notebook):
    for cell in notebook.cells:
        cell.metadata = {}


def skip_tests(notebook):
    for cell in notebook.cells:
        cell.metadata.tags = ["skip-execution"]
        cell.metadata.nbgrader.points = 100


@pytest.mark.parametrize(
    ("accident", "note"),
    [
        (delete_tests, "deleted, and put back: cell test-design, test-regression"),
        (paste_given_cells, "pasted more than once: cell given-1, test-design"),
        (work_in_a_copy, "pasted more than once: cell regression"),
        (lambda notebook: work_in_a_copy(notebook, 1), "pasted more than once: cell regression"),
        (lose_metadata, ""),
        (skip_tests, ""),
    ],
)
def test_an_accident_with_cells_leaves_the_same_code_to_mark(classroom, accident, note):
    from shmlib.classroom.submissions import restore

    given, work = handout(classroom, "1_temperature"), solved(classroom, "1_temperature")
    expected = code(work)
    accident(work)
    restored, notes = restore(work, given)
    assert code(restored) == expected
    assert [cell.metadata for cell in restored.cells if cell.metadata] == [
        cell.metadata for cell in given.cells
    ]
    assert note in "".join(notes) and bool(note) == bool(notes)


def test_an_import_added_to_a_given_cell_still_runs(classroom):
    from shmlib.classroom.submissions import restore

    given, work = handout(classroom, "1_temperature"), solved(classroom, "1_temperature")
    expected = code(work)
    work.cells[1].source += "\nimport math"
    restored, notes = restore(work, given)
    assert code(restored) == [work.cells[1].source, *expected]
    assert notes == ["edited, and put back: cell given-1"]


def test_what_cannot_be_marked_is_flagged_by_name(classroom, course, run_cli):
    hand_in(course, "007/1_temperature/1_temperature.ipynb", handout(classroom, "1_temperature"))
    hand_in(course, "007/1_temperature (1).ipynb", solved(classroom, "1_temperature"))
    hand_in(course, "slip/=scratch.ipynb", nbformat.v4.new_notebook())
    hand_in(course, "slpi/2_gplvm/2_gplvm.ipynb", solved(classroom, "2_gplvm"))
    hand_in(course, "absent/.ipynb_checkpoints/2_gplvm.ipynb", solved(classroom, "2_gplvm"))
    (course / "submitted" / "odd" / "2_gplvm.ipynb").write_text('{"cells": [')
    hand_in(course, "blank/2_gplvm.ipynb", solved(classroom, "2_gplvm"))
    (course / "submitted" / "blank" / "timestamp.txt").write_text("soon")
    status, output, _ = run_cli("mark", course)
    marks = read_marks(course)
    assert "timestamp.txt beside it holds no date" in marks.loc["blank", "notes"]
    assert status == 0 and marks[[source.stem for source in SOURCES]].isna().all(axis=None)
    assert "007 (Ace, Zoë): 1_temperature not marked: " in output
    assert marks.loc["007", "notes"].endswith("differ; keep one")
    assert marks.loc["slip", "notes"].startswith("'=scratch.ipynb not marked: it has too few cells")
    assert "no id on the class list" in marks.loc["slpi", "notes"]
    assert "not a whole Jupyter notebook" in marks.loc["odd", "notes"]
    assert pd.isna(marks.loc["absent", "notes"])


def test_no_notebook_runs_while_the_command_holds_the_secret(classroom, course, run_cli):
    hand_in(course, "007/5_mystery.ipynb", solved(classroom, "5_mystery"))
    assert run_cli("mark", course, "--secret", SECRET)[0] == 0
    assert not (course / "autograded").exists()
    assert read_marks(course).loc["007", "notes"] == "5_mystery not marked: it has not run"


@pytest.mark.parametrize("student", ["007", "blank", "slip", "odd", "absent"])
def test_a_guess_earns_nothing_and_a_right_date_needs_no_method(student):
    key = mystery.key(student, SECRET)
    truth, healthy = key["record.csv"], mystery.Damage()
    guess = mystery.Damage(pd.Timestamp("2022-12-31"), truth.mode, truth.percent)
    for answer in (healthy, guess):
        met = criteria_met(dict.fromkeys(key, answer), key)
        assert not any(met.values())
    assert all(criteria_met(key, key).values())
    alone = criteria_met({"record.csv": truth}, key)
    assert sum(alone.values()) == (3 if truth.date else 0)


@pytest.mark.book
def test_from_release_to_marks(classroom, course, run_cli, monkeypatch):
    names = [source.stem for source in SOURCES]
    for name in names:
        untidy = solved(classroom, name)
        untidy.cells.insert(3, deepcopy(untidy.cells[3]))
        delete_tests(untidy)
        untidy.cells[0].source += "\ud83d"
        hand_in(course, f"007/{name} (1).ipynb", untidy)
        hand_in(course, f"slip/{name}/{name}.ipynb", solved(classroom, name, SLIPS[name]))
        blank = handout(classroom, name)
        if name == "5_mystery":
            assert mystery.key("blank", SECRET)["record.csv"].date is None
            verdict = "damage_date, damaged_mode, drop_percent = None, None, 0"
            blank.cells[position(blank, "verdict")].source = verdict
        hand_in(course, f"blank/{name}/{name}.ipynb", blank)
    crash = solved(classroom, "1_temperature")
    crash.cells.insert(
        position(crash, "slope"), nbformat.v4.new_code_cell("import os; os._exit(1)")
    )
    hand_in(course, "odd/1_temperature.ipynb", crash)

    def type_secret(prompt):
        assert len(list(course.glob("autograded/*/*/*.ipynb"))) == 16
        return typed.pop()

    typed = [SECRET, "a mistyped secret"]
    monkeypatch.setattr("shmlib.cli.assignments.getpass", type_secret)
    status, _, error = run_cli("mark", course)
    waiting = read_marks(course).loc["007"]
    assert status == 1 and "another secret" in error
    assert waiting["total"] == 80 and "needs the secret" in waiting["notes"]
    status, output, _ = run_cli("mark", course)
    assert status == 0 and "Running" not in output and "The bridge of blank: healthy" in output

    marks = read_marks(course)
    assert marks.loc[["007", "blank"], "name"].tolist() == ["Ace, Zoë", "'=1+1"]
    assert marks.loc["007", [*names, "total"]].tolist() == [20] * 5 + [100]
    assert "handed in as 2_gplvm (1).ipynb" in marks.loc["007", "notes"]
    assert marks.loc["blank", names].tolist() == [0] * 5
    assert marks.loc["absent", names].isna().all()
    expected = [20 - sum(lost for *_, lost in SLIPS[name]) for name in names]
    assert marks.loc["slip", names].tolist() == expected and pd.isna(marks.loc["slip", "notes"])
    assert marks.loc["odd", "1_temperature"] == 4 and "crashed" in marks.loc["odd", "notes"]

    hand_in(course, "odd/1_temperature.ipynb", solved(classroom, "1_temperature"))
    assert run_cli("mark", course)[1].count("Running") == 1
    marks = read_marks(course)
    assert marks.loc["odd", "1_temperature"] == 20
    for command in (["export"], ["generate_feedback", "5_mystery", "--student", "007"]):
        subprocess.run([sys.executable, "-m", "nbgrader", *command], cwd=course, check=True)
    pd.testing.assert_frame_equal(read_marks(course), marks)
    assert "20.0 / 20.0" in (course / "feedback/007/5_mystery/5_mystery.html").read_text("utf-8")


@pytest.mark.book
def test_a_class_without_a_list_is_marked_on_the_practice_bridge(classroom, tmp_path, run_cli):
    course = tmp_path / "course"
    assert run_cli("assignments", "--out", tmp_path / "out", "--course", course)[0] == 0
    hand_in(course, "ana/5_mystery.ipynb", solved(classroom, "5_mystery"))
    assert run_cli("mark", course)[0] == 0
    assert read_marks(course).loc["ana", "5_mystery"] == 20
