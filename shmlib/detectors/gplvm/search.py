"""The most probable position of each of many rows: screen the whole space, then Newton's method.

The table holds the mean of each mode, then the variance, then the prior's cost. Positions are in
the table's own units, and arrays have the rows on their last axis.
"""

import numpy as np
from scipy.spatial import KDTree

from shmlib.detectors.gplvm.sparse import blocks
from shmlib.detectors.gplvm.table import SplineTable

PROBES = {1: 512, 2: 2048, 3: 8192}
# Probes within this many nats of a row's best may lie in a deeper basin, however fine they are.
MARGIN = 1.0
MOST_STEPS = 40
TOLERANCE = 1e-5


class Search:
    """Finds the global minimum, over a table, of each row's negative log posterior."""

    def __init__(self, table: SplineTable, noise: float) -> None:
        self._table, self._noise = table, noise
        self._probes, coarseness = self._spread_probes()
        self._margin = MARGIN + coarseness
        dims = len(self._probes)
        self._neighbours = KDTree(self._probes.T).query(self._probes.T, k=3**dims)[1].T[1:]
        # The cost is linear in (y, ‖y‖², 1), so one matrix product screens every probe.
        values = table(self._probes)[0]
        mean, variance = values[:-2], np.maximum(values[-2], noise)
        at_zero = negative_log_posterior(mean, variance, values[-1])
        self._screen = np.vstack([-mean / variance, 0.5 / variance, at_zero]).astype(np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The best position (dims, n) for each of ``rows`` (n, modes)."""
        owner, probe = self._starts(rows)
        points, cost = self._descend(self._probes[:, probe], rows[owner].T)
        order = np.lexsort([cost, owner])
        return points[:, order[np.diff(owner[order], prepend=-1) > 0]]

    def _spread_probes(self) -> tuple[np.ndarray, float]:
        """Halve cells where the prediction changes fastest; also give the cost of missing one."""
        cells = self._table.cells[:, None]
        dims = len(cells)
        centres = (np.indices([8] * dims).reshape(dims, -1) + 0.5) * cells / 8
        sides = np.broadcast_to(cells / 8, centres.shape)
        change = self._information(centres) * sides**2
        while (room := PROBES[dims] - centres.shape[1]) > 0:
            order = np.argsort(-change.max(axis=0))
            split, kept = np.split(order, [min(room, len(order) // 3)])
            cut = (np.arange(dims)[:, None] == change[:, split].argmax(axis=0)) * sides[:, split]
            halves = np.hstack([centres[:, split] - cut / 4, centres[:, split] + cut / 4])
            half_sides = np.tile(sides[:, split] - cut / 2, 2)
            centres = np.hstack([centres[:, kept], halves])
            sides = np.hstack([sides[:, kept], half_sides])
            change = np.hstack([change[:, kept], self._information(halves) * half_sides**2])
        return centres, float(np.quantile(change.sum(axis=0), 0.99)) / 8

    def _information(self, points: np.ndarray) -> np.ndarray:
        """Fisher information along each axis, with a floor so that flat regions keep some probes."""
        values, first, _ = self._table(points)
        variance, modes = np.maximum(values[-2], self._noise), len(values) - 2
        of_mean = np.square(first[:, :-2]).sum(axis=1) / variance
        return of_mean + modes / 2 * np.square(first[:, -2] / variance) + 0.25

    def _starts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of row and probe, for each probe that is near the best and beats its neighbours."""
        terms = np.column_stack([rows, np.square(rows).sum(axis=1), np.ones(len(rows))])
        terms, probes, found = terms.astype(np.float32), self._screen.shape[1], []
        for block in blocks(len(rows), 2**19 // probes):
            costs = terms[block] @ self._screen
            lowest = costs.min(axis=1, keepdims=True)
            near = np.flatnonzero(costs <= lowest + self._margin + 0.1 * np.abs(lowest))
            for neighbour in self._neighbours:
                probe = near % probes
                near = near[costs.take(near) <= costs.take(near - probe + neighbour[probe])]
            found.append(near + block.start * probes)
        return np.divmod(np.concatenate(found), probes)

    def _descend(self, points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method within a trust region, dropping each start as soon as it settles."""
        cost, step, gain = self._newton(points, rows)
        radius, live = np.ones(len(cost)), np.arange(len(cost))
        for _ in range(MOST_STEPS):
            length = np.abs(step[:, live]).max(axis=0)
            share = radius[live] / np.maximum(length, radius[live])
            trial = points[:, live] + step[:, live] * share
            trial = np.clip(trial, 0, self._table.cells[:, None])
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
        values, first, second = self._table(points)
        error, variance = values[:-2] - rows, np.maximum(values[-2], self._noise)
        modes, misfit = len(rows), np.square(error).sum(axis=0) / variance
        # The chain rule, through the cost's derivatives by each of the table's outputs.
        by_output = np.vstack([error, (modes - misfit) / 2, variance]) / variance
        slope = np.einsum("ion,on->in", first, by_output)
        pull = np.einsum("ion,on->in", first[:, :-2], by_output[:-2])
        growth = first[:, -2] / variance
        curvature = (
            np.einsum("ijon,on->ijn", second, by_output)
            + np.einsum("ion,jon->ijn", first[:, :-2], first[:, :-2]) / variance
            + growth[:, None] * (growth * (misfit - modes / 2) - pull)
            - pull[:, None] * growth
        )
        step = -_solve_downhill(curvature, slope)
        cost = negative_log_posterior(error, variance, values[-1])
        return cost, step, -(slope * step).sum(axis=0)


def negative_log_posterior(
    error: np.ndarray, variance: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Minus the log of Eq. 19 plus the prior's cost, without constants; ``error`` is (modes, n)."""
    return (np.square(error).sum(axis=0) / variance + len(error) * np.log(variance)) / 2 + prior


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
