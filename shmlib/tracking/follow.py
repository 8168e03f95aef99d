"""Following the modes from one time to the next, with a Kalman filter of their log frequencies."""

from dataclasses import dataclass
from math import exp
from typing import Self

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import linear_sum_assignment
from scipy.special import k1, logit

from shmlib.tracking.poles import Poles
from shmlib.tracking.recover import Recent, review
from shmlib.tracking.reference import WINDOWS, Reference

# A pole goes to a mode at these log odds. Below 0, as a lost value costs more than an outlier.
LEAST_ODDS = -1.0
DRIFT_MEMORY = 50  # times; an unseen mode's uncertainty levels off after about as many
AGILITY = 0.5  # of a correction's square is added to the drift, for when frost sets in
ABSENCE_COST = 8.0  # log odds, without which an absent mode would live on spurious poles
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
    absent: np.ndarray
    times_seen: int
    recent: Recent

    @classmethod
    def start(cls, reference: Reference) -> Self:
        spread = np.hypot(reference.spread, reference.common_spread)
        scale = spread / np.sqrt(reference.drift.diagonal())
        covariance = reference.drift * np.outer(scale, scale)
        none = np.empty(0, int)
        recent = Recent(none, np.empty(0), np.empty((0, len(scale))), none)
        return cls(reference.centre, covariance, np.zeros(len(scale), bool), 0, recent)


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
    oldest = max(first - max(WINDOWS), 0)
    rows = range(oldest, first + len(steps) + 1)
    starts = dict(zip(rows, np.searchsorted(seen.row, rows).tolist(), strict=True))
    # Log odds are counted from LEAST_ODDS, so that a match is worth making if they are positive.
    prior = seen.likeness + logit(reference.presence) + LOG_PEAK - LEAST_ODDS
    prior -= np.log(reference.clutter_at(seen.level))[:, None]
    kept = np.exp(-steps / DRIFT_MEMORY).tolist()

    level, covariance, absent = progress.level.copy(), progress.covariance, progress.absent
    handicap = ABSENCE_COST * absent
    restart = reference.noise + RESTART * reference.drift.diagonal()
    noise, settled = reference.noise, DRIFT_MEMORY * reference.drift
    column, owner, margin = seen.level[:, None], seen.mode, np.zeros(len(seen.row))
    identity, unseen = np.eye(modes), np.full(modes, UNSEEN)
    for now, share in enumerate(kept, first + 1):
        start, stop = starts[now - 1], starts[now]

        # Predict, and match.
        covariance = settled + share * (covariance - settled)
        variance = covariance.diagonal() + noise
        error = column[start:stop] - level
        odds = prior[start:stop] - np.sqrt(1 + error * error * (SHARPNESS / variance))
        odds = np.maximum(odds - (0.5 * np.log(variance) + handicap), 0)
        pole, mode = linear_sum_assignment(odds, maximize=True)

        # Correct. The lower a match's odds, the noisier its reading is taken to be.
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
            if change := review(seen.part(span), window, level, absent, reference):
                covariance = covariance + np.diag((change[0] != level) * restart)
                level, absent = change
                handicap = ABSENCE_COST * absent

    total, old = first + len(steps), len(progress.recent.row)
    recent = seen.part(slice(starts[max(total - max(WINDOWS), 0)], None))
    return (
        owner[old:],
        margin[old:] + LEAST_ODDS,
        Progress(level, covariance, absent, total, recent),
    )
