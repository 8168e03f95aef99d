"""Two ways to walk down a cost: the paper's scaled conjugate gradients, and L-BFGS."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

#: Gives the cost at a point, and a function that then finishes the gradient there.
Cost = Callable[[np.ndarray], tuple[float, Callable[[], np.ndarray]]]

# The search has converged once a step changes the cost, or every coordinate, by less than this.
SETTLED = 1e-6
# The curvature is measured over this share of the last step, but no less than the shortest probe.
PROBE_SHARE = 0.1
SHORTEST_PROBE = 1e-4


def scaled_conjugate_gradients(cost: Cost, start: np.ndarray, iterations: int) -> np.ndarray:
    """Møller's method: conjugate directions, and a damped Newton step along each.

    The constants are those of Netlab and GPy. They measure the curvature with a second gradient.
    Here a second value serves, which spares the inverse of the kernel matrix.
    """
    point, (value, finish) = start, cost(start)
    gradient = finish()
    direction, damping, probe, moves, moved = -gradient, 1.0, SHORTEST_PROBE, 0, True
    for _ in range(iterations):
        if moved:
            if direction @ gradient >= 0:
                direction = -gradient
            slope, square = direction @ gradient, direction @ direction
            if square <= SETTLED:
                break
            near = probe / np.sqrt(square)
            curvature = 2 * (cost(point + near * direction)[0] - value - near * slope) / near**2
        damped = curvature + damping * square
        if damped <= 0:
            damped, damping = damping * square, damping - curvature / square
        step = -slope / damped * direction
        trial, finish = cost(point + step)
        # The fall in cost, as a share of the fall that the parabola promised.
        agreement = 2 * (value - trial) * damped / slope**2
        damping *= 4 if agreement < 0.25 else 0.25 if agreement > 0.75 else 1
        damping = np.clip(damping, 1e-15, 1e15)
        if moved := agreement >= 0:
            point, moves = point + step, moves + 1
            probe = max(PROBE_SHARE * np.linalg.norm(step), SHORTEST_PROBE)
        if (moved and value - trial < SETTLED) or np.abs(step).max() < SETTLED:
            break
        if moved:
            value, previous, gradient = trial, gradient, finish()
            direction = (previous - gradient) @ gradient / slope * direction - gradient
            if moves % len(point) == 0:
                direction, damping = -gradient, 1.0
    return point


def lbfgs(cost: Cost, start: np.ndarray, iterations: int) -> np.ndarray:
    """SciPy's quasi-Newton method, which needs fewer steps."""

    def both(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, finish = cost(point)
        return value, finish()

    options = {"maxiter": iterations, "ftol": 1e-7, "gtol": 0.05}
    return minimize(both, start, jac=True, method="L-BFGS-B", options=options).x


OPTIMISERS = {"scg": scaled_conjugate_gradients, "lbfgs": lbfgs}
