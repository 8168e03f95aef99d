"""The most probable latent of each of many rows: screen the whole space, then Newton's method.

The table holds the mean of each mode and then the variance. As in the table, arrays have the
points on their last axis.
"""

from itertools import product

import numpy as np
from scipy.spatial import KDTree

from shmlib.detectors.gplvm.table import SplineTable
from shmlib.detectors.slices import blocks

# Fewest and most probes, for each latent dimension.
PROBES = {1: (512, 2048), 2: (2048, 8192), 3: (8192, 8192)}
# Probes beyond the fewest are added until the cost changes by less than this within any box.
FINE_ENOUGH = 0.15
# Probes within this many nats of a row's best may lie in a deeper basin, however fine they are.
MARGIN = 0.3
# The margin grows by this share for each nat of cost, so remote regions need fewer probes.
LENIENCE = 0.1
# A row follows at most this many valleys, the lowest at their probes.
MOST_STARTS = 24
# A start gives up once twice the fall that Newton promises would leave it this many nats behind.
BEHIND = 0.1
MOST_STEPS = 40
TOLERANCE = 1e-5


class Search:
    """Finds the global minimum, over a table, of each row's negative log posterior."""

    def __init__(self, table: SplineTable, noise: float) -> None:
        self._table, self._noise = table, noise
        self._probes, sides, change = self._spread_probes()
        self._margin = MARGIN + float(np.quantile(change.sum(axis=0), 0.99))
        tree = KDTree(self._probes.T)
        steps = sorted(product([-1, 0, 1], repeat=len(sides)), key=np.count_nonzero)[1:]
        self._neighbours = [tree.query(self._probes.T + sides.T * step)[1] for step in steps]
        # The cost is linear in (y, ‖y‖², 1), so one matrix product screens every probe.
        mean, variance, _, _ = self._lookup(self._probes)
        at_zero = negative_log_posterior(self._probes, mean, variance)
        at_zero -= len(mean) / 2 * np.log(noise)
        self._screen = np.vstack([-mean / variance, 0.5 / variance, at_zero]).astype(np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The best latent (dims, n) for each of ``rows`` (n, modes)."""
        # A reading this absurd is flagged wherever it lands, and a larger one would overflow.
        rows = rows.clip(-1e9 * self._noise**0.5, 1e9 * self._noise**0.5)
        owner, probe = self._starts(rows)
        # Rows with many starts would otherwise multiply the working memory.
        batches = blocks(len(owner), 2**20 // (4 ** len(self._probes) * len(self._screen)))
        found = [self._descend(self._probes[:, probe[b]], rows, owner[b]) for b in batches]
        points, cost = map(np.hstack, zip(*found, strict=True))
        order = np.lexsort([cost, owner])
        return points[:, order[np.diff(owner[order], prepend=-1) > 0]]

    def _lookup(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        values, first, second = self._table(points)
        return values[:-1], np.maximum(values[-1], self._noise), first, second

    def _spread_probes(self) -> tuple[np.ndarray, ...]:
        """Halve the boxes in which the prediction changes most. Gives centres, sides, changes."""
        dims = len(self._table.edges)
        cuts = np.array([np.quantile(axis, np.linspace(0, 1, 9)) for axis in self._table.edges])
        box = np.indices([8] * dims).reshape(dims, -1)
        sides = np.take_along_axis(np.diff(cuts), box, axis=1)
        centres = np.take_along_axis(cuts, box, axis=1) + sides / 2
        change = self._change(centres, sides)
        fewest, most = PROBES[dims]
        while (room := (most if change.max() > FINE_ENOUGH else fewest) - change.shape[1]) > 0:
            order = np.argsort(-change.max(axis=0))
            split, kept = np.split(order, [min(room, len(order) // 3)])
            cut = (np.arange(dims)[:, None] == change[:, split].argmax(axis=0)) * sides[:, split]
            halves = np.hstack([centres[:, split] - cut / 4, centres[:, split] + cut / 4])
            half_sides = np.tile(sides[:, split] - cut / 2, 2)
            centres = np.hstack([centres[:, kept], halves])
            sides = np.hstack([sides[:, kept], half_sides])
            change = np.hstack([change[:, kept], self._change(halves, half_sides)])
        return centres, sides, change

    def _change(self, centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """The cost, by Fisher's information, of moving from a box's centre to each of its faces."""
        mean, variance, first, _ = self._lookup(centres)
        information = (
            np.square(first[:, :-1]).sum(axis=1) / variance
            + len(mean) / 2 * np.square(first[:, -1] / variance)
            + 1
        )
        return information * sides**2 / 8 / (1 + LENIENCE * np.square(centres).sum(axis=0) / 2)

    def _starts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of row and probe, for each probe that is near the best and beats its neighbours."""
        terms = np.column_stack([rows, np.square(rows).sum(axis=1), np.ones(len(rows))])
        terms, probes, found = terms.astype(np.float32), self._screen.shape[1], []
        for block in blocks(len(rows), 2**19 // probes):
            costs = terms[block] @ self._screen
            lowest = costs.min(axis=1, keepdims=True)
            near = np.flatnonzero(costs <= lowest + self._margin * (1 + LENIENCE * np.abs(lowest)))
            for neighbour in self._neighbours:
                probe = near % probes
                near = near[costs.take(near) <= costs.take(near - probe + neighbour[probe])]
            row = near // probes
            place = np.arange(len(near)) - row.searchsorted(row)
            if place.max() >= MOST_STARTS:
                near = near[np.lexsort([costs.take(near), row])][place < MOST_STARTS]
            found.append(near + block.start * probes)
        return np.divmod(np.concatenate(found), probes)

    def _descend(
        self, points: np.ndarray, rows: np.ndarray, owner: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method within a trust region, dropping each start that settles or lags."""
        lowest, rows = np.full(len(rows), np.inf), rows[owner].T
        cost, step, gain = self._newton(points, rows)
        radius, live = self._table.widths(points).max(axis=0), np.arange(len(cost))
        for _ in range(MOST_STEPS):
            np.minimum.at(lowest, owner[live], cost[live])
            live = live[cost[live] - gain[live] <= lowest[owner[live]] + BEHIND]
            length = np.abs(step[:, live]).max(axis=0)
            share = radius[live] / np.maximum(length, radius[live])
            trial = points[:, live] + step[:, live] * share
            trial = np.clip(trial, self._table.low, self._table.high)
            # So small a step needs no check, and takes the error down to its square.
            settled = gain[live] * share < TOLERANCE
            points[:, live[settled]] = trial[:, settled]
            live, trial, moved = live[~settled], trial[:, ~settled], (length * share)[~settled]
            if not live.size:
                break
            new_cost, new_step, new_gain = self._newton(trial, rows[:, live])
            better = new_cost < cost[live]
            radius[live] = moved * np.where(better, 2, 0.25)
            won = live[better]
            points[:, won], cost[won] = trial[:, better], new_cost[better]
            step[:, won], gain[won] = new_step[:, better], new_gain[better]
        return points, cost

    def _newton(self, points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """The cost at each point, the Newton step, and the fall in cost that its slope promises."""
        mean, variance, first, second = self._lookup(points)
        error = mean - rows
        modes, misfit = len(rows), np.square(error).sum(axis=0) / variance
        # The chain rule, through the cost's derivatives by each of the table's outputs.
        by_output = np.vstack([error, (modes - misfit) / 2]) / variance
        pull = np.einsum("ion,on->in", first[:, :-1], by_output[:-1])
        growth = first[:, -1] / variance
        slope = pull + first[:, -1] * by_output[-1] + points
        curvature = (
            np.einsum("ijon,on->ijn", second, by_output)
            + np.einsum("ion,jon->ijn", first[:, :-1], first[:, :-1]) / variance
            + growth[:, None] * (growth * (misfit - modes / 2) - pull)
            - pull[:, None] * growth
            + np.eye(len(points))[..., None]
        )
        step = -_solve_downhill(curvature, slope)
        return negative_log_posterior(points, error, variance), step, -(slope * step).sum(axis=0)


def negative_log_posterior(
    latents: np.ndarray, error: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    """Minus the log of Eq. 19 times the latents' standard normal prior, without constants."""
    misfit = np.square(error).sum(axis=0) / variance
    return (misfit + len(error) * np.log(variance) + np.square(latents).sum(axis=0)) / 2


def _solve_downhill(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Solve many small symmetric systems with every pivot made positive, so no step climbs."""
    pivot = np.abs(matrix[0, 0]) + 1e-9
    if len(vector) == 1:
        return vector / pivot
    ratio = matrix[0, 1:] / pivot
    rest = _solve_downhill(
        matrix[1:, 1:] - ratio[:, None] * matrix[0, 1:], vector[1:] - ratio * vector[0]
    )
    return np.vstack([vector[0] / pivot - (ratio * rest).sum(axis=0), rest])
