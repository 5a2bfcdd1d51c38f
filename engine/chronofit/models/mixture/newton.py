"""Maximises the likelihood of people who share coefficients but not go distributions.

It is a partitioned quasi-Newton method (Griewank and Toint, 1982): each person keeps a small
BFGS estimate of their own curvature, and their heights are eliminated before the shared step
is found. So the cost is linear in the number of people, and a refit starts with good curvature.
"""

from math import inf

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.jit import kernel
from chronofit.models.mixture.likelihood import HEIGHTS, Panel, score

NUDGE = 1e-5
LONGEST_STEP = 1.5


@kernel
def measure(panel: Panel, points: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Each person's Hessian, negated, by differences of the gradient; and that gradient."""
    people, size = points.shape
    curvatures, slopes = np.zeros((people, size, size)), np.zeros((people, size))
    there = np.zeros(size)
    for person in range(people):
        here, own = slopes[person], curvatures[person]
        # One call serves the point itself too, since each call is compiled on its own.
        for i in range(-1, size):
            point, step = points[person].copy(), NUDGE * (i >= 0)
            if i >= HEIGHTS and point[i] + NUDGE > high[i - HEIGHTS]:
                step = -NUDGE
            point[i] += step
            if score(panel, person, point, there if step else here) > -inf and step:
                for j in range(size):
                    own[i, j] += (here[j] - there[j]) / step / 2
                    own[j, i] += (here[j] - there[j]) / step / 2
    return curvatures, slopes


@kernel
def _eliminate(matrix: Floats, vector: Floats, pivots: int) -> bool:
    """Gaussian elimination of the first unknowns, in place. False if a pivot is not positive."""
    for pivot in range(pivots):
        if not matrix[pivot, pivot] > 1e-12:
            return False
        for i in range(pivot + 1, len(vector)):
            factor = matrix[i, pivot] / matrix[pivot, pivot]
            vector[i] -= factor * vector[pivot]
            for j in range(pivot + 1, len(vector)):
                matrix[i, j] -= factor * matrix[pivot, j]
    return True


@kernel
def _substitute(matrix: Floats, vector: Floats, pivots: int) -> None:
    """Solves for the eliminated unknowns in place, given the later ones in `vector`."""
    for i in range(pivots - 1, -1, -1):
        for j in range(i + 1, len(vector)):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]


@kernel
def make_positive(curvatures: Floats) -> Floats:
    """Shrinks the correlations, in place, until each matrix is that of a maximum."""
    size = curvatures.shape[1]
    for person in range(len(curvatures)):
        matrix = curvatures[person]
        for i in range(size):
            matrix[i, i] = abs(matrix[i, i]) + 0.01
        for _ in range(200):
            if _eliminate(matrix.copy(), np.zeros(size), size):
                break
            for i in range(size):
                for j in range(size):
                    matrix[i, j] *= 1.0 if i == j else 0.85
    return curvatures


@kernel
def _shared_step(matrix: Floats, slope: Floats, point: Floats, low: Floats, high: Floats) -> Floats:
    """The Newton step, holding each coefficient that is on a bound and would leave the box."""
    size = len(slope)
    held, step = np.zeros(size), slope.copy()
    for attempt in range(size + 2):
        changed = attempt == 0
        for i in range(size):
            at = point[HEIGHTS + i]
            if not held[i] and (
                (at <= low[i] and step[i] <= 0) or (at >= high[i] and step[i] >= 0)
            ):
                held[i], changed = 1, True
        if not changed:
            break
        system = matrix.copy()
        for i in range(size):
            step[i] = 0 if held[i] else slope[i]
            for j in range(size):
                if held[i] or held[j]:
                    system[i, j] = i == j
        _eliminate(system, step, size)
        _substitute(system, step, size)
    return step


@kernel
def _direction(
    weights: Floats,
    points: Floats,
    gradients: Floats,
    curvatures: Floats,
    low: Floats,
    high: Floats,
) -> Floats:
    size = points.shape[1] - HEIGHTS
    heights = points.shape[1] - size  # For a constant, numba would compile the callees again.
    systems, steps = curvatures.copy(), gradients.copy()
    matrix, slope = np.zeros((size, size)), np.zeros(size)
    for person in range(len(weights)):
        if weights[person]:
            _eliminate(systems[person], steps[person], heights)
            for i in range(size):
                slope[i] += weights[person] * steps[person, HEIGHTS + i]
                for j in range(size):
                    matrix[i, j] += weights[person] * systems[person, HEIGHTS + i, HEIGHTS + j]
    shared = _shared_step(matrix, slope, points[0], low, high)
    for person in range(len(weights)):
        for i in range(size):
            steps[person, HEIGHTS + i] = shared[i]
        if weights[person]:
            _substitute(systems[person], steps[person], heights)
    return steps


@kernel
def _learn(curvature: Floats, old: Floats, new: Floats, before: Floats, after: Floats) -> None:
    """The BFGS update, with Powell's damping to keep it positive."""
    size = len(old)
    expected, seen = np.zeros(size), np.zeros(size)
    along_expected = along_seen = 0.0
    for i in range(size):
        seen[i] = before[i] - after[i]
        for j in range(size):
            expected[i] += curvature[i, j] * (new[j] - old[j])
        along_expected += expected[i] * (new[i] - old[i])
        along_seen += seen[i] * (new[i] - old[i])
    if along_expected < 1e-14:
        return
    if along_seen < 0.2 * along_expected:
        trust = 0.8 * along_expected / (along_expected - along_seen)
        along_seen = 0.2 * along_expected
        for i in range(size):
            seen[i] = trust * seen[i] + (1 - trust) * expected[i]
    for i in range(size):
        gained, lost = seen[i] / along_seen, expected[i] / along_expected
        for j in range(size):
            curvature[i, j] += gained * seen[j] - lost * expected[j]


@kernel
def _move(points: Floats, steps: Floats, length: float, low: Floats, high: Floats) -> Floats:
    moved = points.copy()
    for person in range(len(points)):
        for i in range(points.shape[1]):
            at = points[person, i] + length * steps[person, i]
            if i >= HEIGHTS:
                at = min(max(at, low[i - HEIGHTS]), high[i - HEIGHTS])
            moved[person, i] = at
    return moved


@kernel
def _prospect(
    weights: Floats, points: Floats, gradients: Floats, steps: Floats, low: Floats, high: Floats
) -> tuple[float, float, float]:
    """Twice the gain that the steps promise, the longest of them, and the share to a bound."""
    gain, longest, to_bound = 0.0, 1e-300, inf
    for person in range(len(points)):
        for i in range(points.shape[1]):
            gain += weights[person] * gradients[person, i] * steps[person, i]
            longest = max(longest, abs(steps[person, i]))
    for i in range(HEIGHTS, points.shape[1]):
        if steps[0, i]:
            bound = high[i - HEIGHTS] if steps[0, i] > 0 else low[i - HEIGHTS]
            to_bound = min(to_bound, (bound - points[0, i]) / steps[0, i] + 1e-12)
    return gain, longest, to_bound


@kernel
def climb(
    panel: Panel,
    together: int,
    all_weights: Floats,
    all_points: Floats,
    all_curvatures: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    steps_allowed: int,
) -> tuple[float, bool]:
    """Moves the points, one row a person, uphill in place. A weight says how often each counts.

    People share their coefficients in groups of `together`. For the last group, it returns the
    log-likelihood, and whether less than `tolerance` of it remains to be gained.
    """
    value, converged, size = -inf, False, all_points.shape[1]
    for first in range(0, len(all_points), together):
        last = first + together
        weights, points = all_weights[first:last], all_points[first:last]
        curvatures, trial = all_curvatures[first:last], points.copy()
        gradients, fresh = np.zeros((together, size)), np.zeros((together, size))
        value, converged, steps, taken = -inf, False, gradients, -1
        length = longest = to_bound = 0.0
        while True:
            reached = 0.0
            for person in range(together):
                if weights[person]:
                    height = score(panel, first + person, trial[person], fresh[person])
                    reached += weights[person] * height
            if reached > value or (length == to_bound and reached > value - 1e-9):
                for person in range(together):
                    if weights[person]:
                        own = curvatures[person]
                        _learn(own, points[person], trial[person], gradients[person], fresh[person])
                    for i in range(size):
                        points[person, i] = trial[person, i]
                value, gradients, fresh, taken = reached, fresh, gradients, taken + 1
                if taken == steps_allowed:
                    break
                steps = _direction(weights, points, gradients, curvatures, low, high)
                gain, longest, to_bound = _prospect(weights, points, gradients, steps, low, high)
                if not gain > 2 * tolerance:
                    converged = gain <= 2 * tolerance
                    break
                length = min(1.0, LONGEST_STEP / longest)
            else:
                length = max(length / 3, to_bound) if length > to_bound else length / 3
                if length * longest < 1e-10:
                    break
            trial = _move(points, steps, length, low, high)
    return value, converged
