"""The mystery bridge: a simulated record for each student, and the key that stays at home."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from shmlib.files import atomic

START = pd.Timestamp("2021-01-01")
SHORTEST_SECRET = 12
PRACTICE_SEED = 0
RECORD = "record.csv"
# Inside the instructor's course folder:
KEY = "key.csv"
RECORDS = "records"


class Damage(NamedTuple):
    """What happened to a bridge. For one that stayed healthy, ``date`` and ``mode`` are None."""

    date: pd.Timestamp | None = None
    mode: str | None = None
    percent: float = 0.0


def mystery_bridge(seed: int) -> tuple[pd.DataFrame, Damage]:
    """Two simulated years of a bridge, four readings a day, and the truth about them.

    The first year is healthy. In the second, three bridges in four lose 1% to 2% of one frequency
    at a stroke, and up to a third as much of the others.
    """
    from shmlib.structures.simulated import simulate_record

    rng = np.random.default_rng(seed)
    damage, drops = Damage(), np.zeros(4)
    if rng.random() < 0.75:
        worst, percent = rng.integers(4), round(rng.uniform(1, 2), 2)
        drops = percent * np.where(np.arange(4) == worst, 1, rng.uniform(0, 1 / 3, 4))
        damage = Damage(START + pd.Timedelta(days=rng.integers(410, 670)), f"f{worst + 1}", percent)
    record = simulate_record(
        rows=4 * 730,
        start=str(START),
        frost=True,
        warming=2,
        wander=0.1,
        dropouts=0.02,
        damage=drops.tolist(),
        damage_from=damage.date,
        seed=seed,
    )
    record.attrs["source"] = "a mystery bridge"  # the default would give the seed away
    return record, damage


def as_csv(record: pd.DataFrame) -> bytes:
    """A record as a student receives it."""
    return record.round(4).round({"temperature": 1}).to_csv(lineterminator="\n").encode()


def deal_bridges(course: Path, students: Iterable[str], secret: str) -> None:
    """Write each student's record, and the key, into the instructor's ``course`` folder.

    A bridge depends only on the secret and the student's id, so students can be added later.
    """
    if len(secret) < SHORTEST_SECRET:
        raise ValueError(
            f"the secret must have at least {SHORTEST_SECRET} characters, or a student could find "
            "it by trial; use a few random words"
        )
    records, key = {}, _read_key(course)
    for student in students:
        digest = hashlib.pbkdf2_hmac("sha256", secret.encode(), student.encode(), 50_000)
        record, key[student] = mystery_bridge(int.from_bytes(digest))
        path = course / RECORDS / f"{student}.csv"
        records[path] = as_csv(record)
        if path.exists() and path.read_bytes() != records[path]:
            raise ValueError(
                f"{student} already has another bridge in {course}; give the same secret as "
                "before, or start a new course folder"
            )
    with atomic(course / KEY) as temporary:
        pd.DataFrame(key.values(), pd.Index(list(key), name="id")).to_csv(temporary)
    for path, text in records.items():
        with atomic(path) as temporary:
            temporary.write_bytes(text)


def record_file() -> Path:
    """The student's record: the file beside the notebook or, in marking, the instructor's copy."""
    if marking := _being_marked():
        course, student = marking
        return course / RECORDS / f"{student}.csv"
    return Path(RECORD)


def true_damage() -> Damage:
    """For the hidden tests: the truth about the record that :func:`record_file` names."""
    if marking := _being_marked():
        course, student = marking
        return _read_key(course)[student]
    return mystery_bridge(PRACTICE_SEED)[1]


def _being_marked() -> tuple[Path, str] | None:
    """The course folder and the student, if nbgrader is marking a class that has a key."""
    if os.environ.get("NBGRADER_EXECUTION") != "autograde":
        return None
    student = Path.cwd().parent  # nbgrader works in COURSE/autograded/STUDENT/ASSIGNMENT
    course = student.parent.parent
    return (course, student.name) if (course / KEY).exists() else None


def _read_key(course: Path) -> dict[str, Damage]:
    if not (course / KEY).exists():
        return {}
    rows = pd.read_csv(course / KEY, dtype=str, keep_default_na=False).itertuples(index=False)
    return {
        student: Damage(pd.Timestamp(date), mode, float(percent)) if date else Damage()
        for student, date, mode, percent in rows
    }
