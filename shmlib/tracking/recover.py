"""Finding modes again after a jump, such as sudden damage, that the filter cannot follow.

A mode is *lost* when it has had far fewer poles than usual. A *line* is a frequency at which poles
recur too often to be spurious. When a mode is lost and a new line appears, all modes are matched
to all lines afresh, since a mode that dropped may have been taken for its neighbour.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logit, pdtrc

from shmlib.tracking.reference import LEAST_SPREAD, WINDOWS, Reference

ABSENCE_WINDOW = 24  # a lost mode with no line in so many times is *absent*
LINE_P_VALUE = 1e-4
FEWEST_IN_LINE = 4
LINE_WIDTH = 2.0  # to either side, in standard deviations of a mode's change between readings
LEAST_LIKENESS = -2.5  # more than damping alone can say against a pole

FARTHEST = 0.4  # in log frequency: from a third below the healthy value to half above
USUAL_DROP, USUAL_RISE = 0.2, 0.12
SAME_JUMP = 0.04  # wider than a close pair, which must be free to restore its order
OUT_OF_PLACE = 3.0  # standard deviations
# Log odds.
JUMP_COST = 4.0
OLD_JUMP_COST = 3.0  # of one already followed, so that a doubtful match does not flicker
ORDER_REWARD = 0.5
LINE_REWARD = 9.0


class Recent(NamedTuple):
    """The latest poles, in order of time."""

    row: np.ndarray
    level: np.ndarray
    likeness: np.ndarray
    mode: np.ndarray

    def part(self, span: slice) -> Self:
        return type(self)(*(values[span] for values in self))


def review(
    recent: Recent, window: int, level: np.ndarray, absent: np.ndarray, reference: Reference
) -> tuple[np.ndarray, np.ndarray] | None:
    """Check the poles of the last ``window`` times for lost and mistaken modes.

    Returns:
        The modes' levels and which of them are absent, or None if nothing needs to change.
    """
    counts = np.bincount(recent.mode + 1, minlength=len(level) + 1)[1:]
    lost = counts < reference.fewest[list(WINDOWS).index(window)]
    brief = window < ABSENCE_WINDOW
    if not (lost & ~absent if brief else lost | absent).any() and (
        brief or _in_place(level, reference)
    ):
        return None
    new = _new_lines(recent, window, lost, reference)
    if brief and not new:
        return None
    level, lineless = _rematch(recent, window, lost, new, level, reference)
    absent = lineless if window == ABSENCE_WINDOW else absent & lineless
    if not absent.all():
        # An absent mode waits at its healthy place among the rest, or it would wander off.
        shift = np.median((level - reference.centre)[~absent])
        level = np.where(absent, reference.centre + shift, level)
    return level, absent


def _rematch(
    recent: Recent,
    window: int,
    lost: np.ndarray,
    new: list[np.ndarray],
    level: np.ndarray,
    reference: Reference,
) -> tuple[np.ndarray, np.ndarray]:
    """The modes' new levels, and which of them lack a line that they should have."""
    held = {mode: np.flatnonzero(recent.mode == mode) for mode in np.flatnonzero(~lost)}
    held = {mode: poles for mode, poles in held.items() if len(poles) > 1}
    if not (lines := [*held.values(), *new]):
        return level, lost
    places = np.r_[level[list(held)], [np.median(recent.level[line]) for line in new]]

    reward = LINE_REWARD + np.array(
        [np.log(np.exp(recent.likeness[line]).mean(axis=0)) for line in lines]
    )
    shares = np.array([len(line) / window for line in lines])
    reward += np.outer(shares, logit(reference.presence))
    followed = np.abs(places[:, None] - level) < SAME_JUMP
    jump_cost = np.where(followed & ~lost, OLD_JUMP_COST, JUMP_COST)
    line, mode = _match(places[:, None] - reference.centre, reward, jump_cost, reference)
    if not len(mode):
        return level, lost
    moved = level + np.median(places[line] - level[mode])  # unseen modes go with the majority
    moved[mode] = places[line]
    ousted = [owner for own, owner in enumerate(held) if own in line]
    lineless = lost.copy()
    lineless[ousted], lineless[mode] = True, False
    return moved, lineless


def _in_place(level: np.ndarray, reference: Reference) -> bool:
    """Whether the modes keep their healthy order and spacing, so that none can be mistaken."""
    stretch = np.abs(np.diff(level - reference.centre))
    usual = np.hypot(reference.spread[1:], reference.spread[:-1])
    return bool((np.diff(level) > 0).all() and (stretch < OUT_OF_PLACE * usual).all())


def _new_lines(
    recent: Recent, window: int, lost: np.ndarray, reference: Reference
) -> list[np.ndarray]:
    """The positions of each line's poles, among those that no well-followed mode has taken."""
    free = np.append(lost, True)[recent.mode]
    lines = []
    for mode in lost.nonzero()[0]:
        presence = reference.presence[mode]
        width = LINE_WIDTH * np.sqrt(reference.noise[mode] + reference.drift[mode, mode] / presence)
        fewest = max(FEWEST_IN_LINE, presence * window / 3)
        possible = np.abs(recent.level - reference.centre[mode]) < FARTHEST
        possible &= recent.likeness[:, mode] > LEAST_LIKENESS
        while len(pool := (free & possible).nonzero()[0]) >= fewest:
            levels = recent.level[pool]
            near = np.abs(levels[:, None] - levels) < width
            counts = near.sum(axis=1)
            if counts.max() < fewest:
                break
            chance = pdtrc(counts - 1, 2 * width * window * reference.clutter_at(levels))
            best = chance.argmin()
            members = pool[near[best]]
            line = members[np.unique(recent.row[members], return_index=True)[1]]  # one at a time
            if chance[best] > LINE_P_VALUE or len(line) < fewest:
                break
            free[line] = False
            lines.append(line)
    return lines


def _match(
    shifts: np.ndarray, reward: np.ndarray, jump_cost: np.ndarray, reference: Reference
) -> tuple[np.ndarray, np.ndarray]:
    """Match lines to modes by the simplest account: one shift of all, and a few jumps besides.

    ``shifts`` is each line's distance from each mode's healthy centre.
    """
    possible = np.abs(shifts) < FARTHEST
    common = np.unique(np.r_[0, shifts[possible] / LEAST_SPREAD].round()) * LEAST_SPREAD
    own = shifts - common[:, None, None]
    cost = np.minimum((own / reference.spread) ** 2 / 2, jump_cost) + _size_cost(own)
    odds = np.maximum(reward - cost, 0) * possible
    matches = [linear_sum_assignment(table, maximize=True) for table in odds]
    totals = np.array([table[match].sum() for table, match in zip(odds, matches, strict=True)])
    totals -= np.minimum((common / reference.common_spread) ** 2 / 2, JUMP_COST)
    best = np.argmax(totals - _size_cost(common))
    line, mode = matches[best]
    matched = odds[best, line, mode] > 0
    order = np.argsort(mode[matched])
    line, mode = line[matched][order], mode[matched][order]
    # A close pair that jumped together fits about as well either way round: keep its order.
    for pair in map(list, pairwise(range(len(line)))):
        lower, upper = line[pair]
        loss = (
            odds[best, [lower, upper], mode[pair]] - odds[best, [upper, lower], mode[pair]]
        ).sum()
        if shifts[lower, 0] > shifts[upper, 0] and loss < ORDER_REWARD:
            line[pair] = upper, lower
    return line, mode


def _size_cost(shift: np.ndarray) -> np.ndarray:
    return (shift / np.where(shift < 0, USUAL_DROP, USUAL_RISE)) ** 2 / 2
