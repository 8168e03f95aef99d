"""Following the modes from one time to the next, with a Kalman filter of their log frequencies."""

from dataclasses import dataclass
from math import exp
from typing import Self

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import linear_sum_assignment
from scipy.special import k1, logit

from shmlib.tracking.poles import Poles
from shmlib.tracking.recover import Recent, recover
from shmlib.tracking.reference import WINDOWS, Reference

# A pole goes to a mode at these log odds. Below 0, as a lost value costs more than an outlier.
LEAST_ODDS = -1.0
DRIFT_MEMORY = 50  # times; an unseen mode's uncertainty levels off after about as many
AGILITY = 0.5  # of a correction's square is added to the drift, for when frost sets in
# A mode without a line in this window loses so many log odds, or it would live on others' poles.
ABSENCE_WINDOW, ABSENCE_COST = 24, 8.0
RESTART = 10  # after a jump, a level is as uncertain as after so many times unseen
UNSEEN = 1e6  # the variance of a reading that is not there
# Errors are hyperbolic: exp(-sqrt(1 + SHARPNESS z²)) has unit variance and exponential tails.
SHARPNESS = 2.7
LOG_PEAK = np.log(np.sqrt(SHARPNESS) / (2 * k1(1)))


@dataclass(frozen=True)
class Progress:
    """All that the filter remembers of the times that it has seen."""

    level: np.ndarray
    covariance: np.ndarray
    handicap: np.ndarray
    times_seen: int
    recent: Recent

    @classmethod
    def start(cls, reference: Reference) -> Self:
        spread = np.hypot(reference.spread, reference.common_spread)
        scale = spread / np.sqrt(reference.drift.diagonal())
        covariance = reference.drift * np.outer(scale, scale)
        none = np.empty(0, int)
        recent = Recent(none, np.empty(0), np.empty((0, len(scale))), none)
        return cls(reference.centre, covariance, np.zeros(len(scale)), 0, recent)


def follow(
    poles: Poles, steps: np.ndarray, reference: Reference, progress: Progress
) -> tuple[np.ndarray, np.ndarray, Progress]:
    """Assign each time's poles to the modes, one to one, using no later time.

    Args:
        poles: The poles that follow those that ``progress`` has seen.
        steps: How long before each time the previous one was, in usual intervals.
        reference: The modes.
        progress: Where the modes were last.

    Returns:
        Each pole's mode (-1 for none), the log odds of that match, and the new progress.
    """
    modes, first = len(reference.centre), progress.times_seen
    unassigned = np.full(len(poles.row), -1)
    new = poles.row + first, poles.log_frequency, reference.likeness(poles), unassigned
    seen = Recent(*map(np.concatenate, zip(progress.recent, new, strict=True)))
    starts = np.searchsorted(seen.row, np.arange(first + len(steps) + 1)).tolist()
    prior = seen.likeness + logit(reference.presence) + LOG_PEAK - LEAST_ODDS
    prior -= np.log(reference.clutter_at(seen.level))[:, None]
    kept = np.exp(-steps / DRIFT_MEMORY).tolist()
    fewest = dict(zip(WINDOWS, reference.fewest, strict=True))

    level, covariance, handicap = progress.level.copy(), progress.covariance, progress.handicap
    restart = reference.noise + RESTART * reference.drift.diagonal()
    noise, settled = reference.noise, DRIFT_MEMORY * reference.drift
    column, owner, margin = seen.level[:, None], seen.mode, np.zeros(len(seen.row))
    identity, unseen = np.eye(modes), np.full(modes, UNSEEN)
    for now, share in enumerate(kept, first + 1):
        start, stop = starts[now - 1], starts[now]
        covariance = settled + share * (covariance - settled)
        variance = covariance.diagonal() + noise
        error = column[start:stop] - level
        odds = prior[start:stop] - np.sqrt(1 + error * error * (SHARPNESS / variance))
        odds = np.maximum(odds - (0.5 * np.log(variance) + handicap), 0)
        pole, mode = linear_sum_assignment(odds, maximize=True)
        innovation, doubt = np.zeros(modes), unseen.copy()
        for p, m in zip(pole.tolist(), mode.tolist(), strict=True):
            if (won := odds.item(p, m)) > 0:
                owner[start + p], margin[start + p] = m, won
                innovation[m] = error.item(p, m)
                doubt[m] = noise.item(m) + variance.item(m) * exp(-won - LEAST_ODDS)
        gain = dposv(covariance + identity * doubt, covariance)[1]
        correction = innovation @ gain
        level += correction
        covariance = covariance - covariance @ gain + AGILITY * correction[:, None] * correction

        for window, stride in WINDOWS.items():
            if now % stride or now < window:
                continue
            span = slice(starts[now - window], stop)
            lost = np.bincount(owner[span] + 1, minlength=modes + 1)[1:] < fewest[window]
            if window < ABSENCE_WINDOW and not (lost & (handicap == 0)).any():
                continue
            moved, absent = recover(seen.part(span), window, lost, level, reference)
            if window == ABSENCE_WINDOW:
                moved, handicap = _parked(moved, absent, reference), ABSENCE_COST * absent
            elif moved is not level:
                handicap = handicap * absent
            if moved is not level:
                level, covariance = moved, covariance + np.diag((moved != level) * restart)

    total, old = first + len(steps), len(progress.recent.row)
    recent = seen.part(slice(starts[max(total - max(WINDOWS), 0)], None))
    return (
        owner[old:],
        margin[old:] + LEAST_ODDS,
        Progress(level, covariance, handicap, total, recent),
    )


def _parked(level: np.ndarray, absent: np.ndarray, reference: Reference) -> np.ndarray:
    """Put absent modes at their healthy place among the rest, so that they do not wander off."""
    if absent.all() or not absent.any():
        return level
    shift = np.median((level - reference.centre)[~absent])
    return np.where(absent, reference.centre + shift, level)
