"""Finding modes again after a jump, such as sudden damage, that the filter cannot follow.

A mode is *lost* when it has had far fewer poles than usual. A *line* is a frequency at which poles
recur too often to be spurious. When a mode is lost and a new line appears, all modes are matched
to all lines afresh, since a mode that dropped may have been taken for its neighbour.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logit, pdtrc

from shmlib.tracking.reference import LEAST_SPREAD, WINDOWS, Reference

LINE_P_VALUE = 1e-4
FEWEST_IN_LINE = 4
LINE_WIDTH = 2.0  # to either side, in standard deviations of a mode's change between readings
LEAST_LIKENESS = -2.5  # more than damping alone can say against a pole

FARTHEST = 0.4  # in log frequency: from a third below the healthy value to half above
USUAL_DROP, USUAL_RISE = 0.2, 0.12
OUT_OF_PLACE = 3.0  # standard deviations
# Log odds.
JUMP_COST = 4.0
OLD_JUMP_COST = 3.0  # of one already followed, so that a doubtful match does not flicker
LINE_REWARD = 9.0
PRESENCE_WEIGHT = 1.0


class Recent(NamedTuple):
    """The latest poles, in order of time."""

    row: np.ndarray
    level: np.ndarray
    likeness: np.ndarray
    mode: np.ndarray

    def part(self, span: slice) -> Self:
        return type(self)(*(values[span] for values in self))


def recover(
    recent: Recent, window: int, lost: np.ndarray, level: np.ndarray, reference: Reference
) -> tuple[np.ndarray, np.ndarray]:
    """The modes' new levels, and which of them lack a line that they should have."""
    new = _new_lines(recent, window, lost, reference)
    if not new and (window == min(WINDOWS) or (not lost.any() and _in_place(level, reference))):
        return level, lost
    held = {mode: np.flatnonzero(recent.mode == mode) for mode in np.flatnonzero(~lost)}
    held = {mode: poles for mode, poles in held.items() if len(poles) > 1}
    if not (lines := [*held.values(), *new]):
        return level, lost
    places = np.r_[level[list(held)], [np.median(recent.level[line]) for line in new]]

    reward = LINE_REWARD + np.array(
        [np.log(np.exp(recent.likeness[line]).mean(axis=0)) for line in lines]
    )
    shares = np.array([len(line) / window for line in lines])
    reward += PRESENCE_WEIGHT * np.outer(shares, logit(reference.presence))
    jump_cost = np.full(reward.shape, JUMP_COST)
    jump_cost[range(len(held)), list(held)] = OLD_JUMP_COST
    line, mode = _match(places[:, None] - reference.centre, reward, jump_cost, reference)
    if not len(mode):
        return level, lost
    moved = level + np.median(places[line] - level[mode])  # unseen modes go with the majority
    moved[mode] = places[line]
    ousted = [owner for own, owner in enumerate(held) if own in line]
    absent = lost.copy()
    absent[ousted], absent[mode] = True, False
    return moved, absent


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
    return line[matched], mode[matched]


def _size_cost(shift: np.ndarray) -> np.ndarray:
    return (shift / np.where(shift < 0, USUAL_DROP, USUAL_RISE)) ** 2 / 2
