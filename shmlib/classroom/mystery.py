"""The mystery bridge: a simulated record for each student, drawn from the instructor's secret.

The key is never stored. It is drawn again from the secret once the students' code has finished.
"""

import hashlib
from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from shmlib.files import atomic

START = pd.Timestamp("2021-01-01")
SHORTEST_SECRET = 12
PRACTICE_SEED = 0
RECORD = "record.csv"
# The bridges on which every student's method is tried.
CHECKS, HEALTHY_CHECKS, DAMAGED_CHECKS = "checks", 4, 8
# Inside the instructor's course folder:
RECORDS = "records"
FINGERPRINT = "fingerprint.txt"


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

    damage, drops = _draw_damage(seed)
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


def as_csv(seed: int) -> bytes:
    """A bridge's record as a student receives it."""
    record, _ = mystery_bridge(seed)
    return record.round(4).round({"temperature": 1}).to_csv(lineterminator="\n").encode()


def deal_bridges(course: Path, students: Iterable[str], secret: str) -> None:
    """Write each student's record, and those that check a method, into the ``course`` folder.

    A bridge depends only on the secret and the student's id, so students can be added later.
    """
    if len(secret) < SHORTEST_SECRET:
        raise ValueError(
            f"the secret must have at least {SHORTEST_SECRET} characters, or a student could find "
            "it by trial; use a few random words"
        )
    check_secret(course, secret)
    seeds = {student: _seed(secret, student) for student in students} | _check_seeds(secret)
    with atomic(course / FINGERPRINT) as temporary:
        temporary.write_text(_fingerprint(secret), encoding="utf-8")
    for name, seed in seeds.items():
        if not (path := course / RECORDS / f"{name}.csv").exists():
            with atomic(path) as temporary:
                temporary.write_bytes(as_csv(seed))


def is_dealt(course: Path) -> bool:
    """Whether the students have bridges of their own. Otherwise they share a public one."""
    return (course / FINGERPRINT).exists()


def check_secret(course: Path, secret: str) -> None:
    """Refuse any secret but the one with which the course's bridges were dealt."""
    if is_dealt(course) and (course / FINGERPRINT).read_text("utf-8") != _fingerprint(secret):
        raise ValueError(
            f"the bridges in {course} were dealt with another secret; give the same secret as "
            "before, or start a new course folder"
        )


def records_for(course: Path, student: str) -> dict[str, bytes]:
    """The files beside a student's notebook while it is marked, by relative path."""
    if not is_dealt(course):
        checks = {f"{name}.csv": as_csv(seed) for name, seed in _check_seeds("").items()}
        return checks | {RECORD: as_csv(PRACTICE_SEED)}
    records = course / RECORDS
    checks = {f"{CHECKS}/{path.name}": path.read_bytes() for path in (records / CHECKS).iterdir()}
    return checks | {RECORD: (records / f"{student}.csv").read_bytes()}


def key(student: str, secret: str) -> dict[str, Damage]:
    """The truth about each of :func:`records_for`. An empty secret stands for no class list."""
    seeds = {f"{name}.csv": seed for name, seed in _check_seeds(secret).items()}
    seeds[RECORD] = _seed(secret, student) if secret else PRACTICE_SEED
    return {file: _draw_damage(seed)[0] for file, seed in seeds.items()}


def _draw_damage(seed: int) -> tuple[Damage, np.ndarray]:
    """The truth about a bridge, and the drop in each of its modes in percent."""
    rng = np.random.default_rng(seed)
    if rng.random() >= 0.75:
        return Damage(), np.zeros(4)
    worst, percent = rng.integers(4), round(rng.uniform(1, 2), 2)
    drops = percent * np.where(np.arange(4) == worst, 1, rng.uniform(0, 1 / 3, 4))
    date = START + pd.Timedelta(days=rng.integers(410, 670))
    return Damage(date, f"f{worst + 1}", percent), drops


def _check_seeds(secret: str) -> dict[str, int]:
    """So many healthy bridges and so many damaged, so that no constant answer passes by luck."""
    first = _seed(secret, "the checks")  # an id has no space, so no student shares this seed
    healthy = (seed for seed in count(first) if _draw_damage(seed)[0].date is None)
    damaged = (seed for seed in count(first) if _draw_damage(seed)[0].date is not None)
    seeds = [*islice(healthy, HEALTHY_CHECKS), *islice(damaged, DAMAGED_CHECKS)]
    np.random.default_rng(_seed(secret, "their order")).shuffle(seeds)
    return {f"{CHECKS}/{number}": seed for number, seed in enumerate(seeds, start=1)}


def _fingerprint(secret: str) -> str:
    return f"{_seed(secret, 'the fingerprint'):x}"


def _seed(secret: str, name: str) -> int:
    return int.from_bytes(hashlib.pbkdf2_hmac("sha256", secret.encode(), name.encode(), 50_000))
