"""Maximises the likelihood of people who share coefficients but not go distributions.

It is a partitioned quasi-Newton method (Griewank and Toint, 1982): each person keeps a small
BFGS estimate of their hessian Hessian, and their heights are eliminated before the shared step
is taken. So the cost is linear in the number of people, and a refit starts with good Hessians.
Here a Hessian is that of minus the log-likelihood, and is [person, parameter, parameter].
"""

from math import inf

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.jit import kernel
from chronofit.models.mixture.likelihood import HEIGHTS, Panel, score

DIFFERENCE = 1e-5
LONGEST_STEP = 1.5


@kernel
def derivatives(panel: Panel, points: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Each person's Hessian, by differences of the gradient; and that gradient."""
    people, size = points.shape
    hessians, gradients = np.zeros((people, size, size)), np.zeros((people, size))
    there, no_terms = np.zeros(size), np.zeros((2, 0))
    for person in range(people):
        here, hessian = gradients[person], hessians[person]
        # One call serves the point itself too, since each call is compiled on its hessian.
        for i in range(-1, size):
            point, step = points[person].copy(), DIFFERENCE * (i >= 0)
            if i >= HEIGHTS and point[i] + DIFFERENCE > high[i - HEIGHTS]:
                step = -DIFFERENCE
            point[i] += step
            if score(panel, person, point, there if step else here, no_terms) > -inf and step:
                for j in range(size):
                    hessian[i, j] += (here[j] - there[j]) / step / 2
                    hessian[j, i] += (here[j] - there[j]) / step / 2
    return hessians, gradients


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
def make_positive(hessians: Floats) -> Floats:
    """Shrinks the correlations, in place, until each matrix is that of a maximum."""
    size = hessians.shape[1]
    for person in range(len(hessians)):
        matrix = hessians[person]
        for i in range(size):
            matrix[i, i] = abs(matrix[i, i]) + 0.01
        for _ in range(200):
            if _eliminate(matrix.copy(), np.zeros(size), size):
                break
            for i in range(size):
                for j in range(size):
                    matrix[i, j] *= 1.0 if i == j else 0.85
    return hessians


@kernel
def _shared_step(
    matrix: Floats, gradient: Floats, point: Floats, low: Floats, high: Floats
) -> Floats:
    """The Newton step, holding each coefficient that is on a bound and would leave the box."""
    size = len(gradient)
    held, step = np.zeros(size), gradient.copy()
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
            step[i] = 0 if held[i] else gradient[i]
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
    hessians: Floats,
    low: Floats,
    high: Floats,
) -> Floats:
    """Each person's Newton step. The shared part solves the summed Schur complements."""
    size = points.shape[1] - HEIGHTS
    heights = points.shape[1] - size  # For a constant, numba would compile the callees again.
    systems, steps = hessians.copy(), gradients.copy()
    matrix, gradient = np.zeros((size, size)), np.zeros(size)
    for person in range(len(weights)):
        if weights[person]:
            _eliminate(systems[person], steps[person], heights)
            for i in range(size):
                gradient[i] += weights[person] * steps[person, HEIGHTS + i]
                for j in range(size):
                    matrix[i, j] += weights[person] * systems[person, HEIGHTS + i, HEIGHTS + j]
    shared = _shared_step(matrix, gradient, points[0], low, high)
    for person in range(len(weights)):
        for i in range(size):
            steps[person, HEIGHTS + i] = shared[i]
        if weights[person]:
            _substitute(systems[person], steps[person], heights)
    return steps


@kernel
def _bfgs_update(hessian: Floats, old: Floats, new: Floats, before: Floats, after: Floats) -> None:
    """The BFGS update, with Powell's damping to keep it positive."""
    size = len(old)
    expected, seen = np.zeros(size), np.zeros(size)
    along_expected = along_seen = 0.0
    for i in range(size):
        seen[i] = before[i] - after[i]
        for j in range(size):
            expected[i] += hessian[i, j] * (new[j] - old[j])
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
            hessian[i, j] += gained * seen[j] - lost * expected[j]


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
def maximise(
    panel: Panel,
    together: int,
    all_weights: Floats,
    all_points: Floats,
    all_hessians: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    steps_allowed: int,
) -> tuple[float, bool]:
    """Maximises in place from points, one row a person. A weight says how often each counts.

    People share their coefficients in groups of `together`. For the last group, it returns the
    log-likelihood, and whether less than `tolerance` of it remains to be gained.
    """
    value, converged, size = -inf, False, all_points.shape[1]
    no_terms = np.zeros((2, 0))
    for first in range(0, len(all_points), together):
        last = first + together
        weights, points = all_weights[first:last], all_points[first:last]
        hessians, trial = all_hessians[first:last], points.copy()
        gradients, fresh = np.zeros((together, size)), np.zeros((together, size))
        value, converged, steps, taken = -inf, False, gradients, -1
        length = longest = to_bound = 0.0
        while True:
            reached = 0.0
            for person in range(together):
                if weights[person]:
                    loglik = score(panel, first + person, trial[person], fresh[person], no_terms)
                    reached += weights[person] * loglik
            if reached > value or (length == to_bound and reached > value - 1e-9):
                for person in range(together):
                    if weights[person]:
                        hessian = hessians[person]
                        _bfgs_update(
                            hessian, points[person], trial[person], gradients[person], fresh[person]
                        )
                    for i in range(size):
                        points[person, i] = trial[person, i]
                value, gradients, fresh, taken = reached, fresh, gradients, taken + 1
                if taken == steps_allowed:
                    break
                steps = _direction(weights, points, gradients, hessians, low, high)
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
