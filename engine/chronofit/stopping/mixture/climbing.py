"""Maximises the likelihood of people who share coefficients but not go distributions.

It is a partitioned quasi-Newton method (Griewank and Toint, 1982): each person keeps a small
BFGS estimate of their own curvature, and their heights are eliminated before the shared step
is found. So the cost is linear in the number of people, and a refit starts with good curvature.
"""

from math import inf

import numpy as np

from chronofit.arrays import Floats
from chronofit.jit import kernel
from chronofit.stopping.mixture.likelihood import HEIGHTS, Panel, score

NUDGE = 1e-5
LONGEST_STEP = 1.5


@kernel
def _copy(source: Floats, target: Floats) -> None:
    """Slice assignment takes seconds to compile, for the sake of its error message."""
    flat_source, flat_target = source.reshape(-1), target.reshape(-1)
    for index in range(len(flat_source)):
        flat_target[index] = flat_source[index]


@kernel
def curvature_at(panel: Panel, person: int, point: Floats, high: Floats, out: Floats) -> Floats:
    """Fills `out` with minus the Hessian, by differences of the gradient, which it returns."""
    size = len(point)
    here, there, moved = np.zeros(size), np.zeros(size), point.copy()
    score(panel, person, point, here)
    out[:] = 0
    for i in range(size):
        step = -NUDGE if i >= HEIGHTS and point[i] + NUDGE > high[i - HEIGHTS] else NUDGE
        moved[i] += step
        if score(panel, person, moved, there) > -inf:
            for j in range(size):
                out[i, j] += (here[j] - there[j]) / step / 2
                out[j, i] += (here[j] - there[j]) / step / 2
        moved[i] = point[i]
    return here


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
def _make_positive(matrix: Floats) -> None:
    """Shrinks the correlations until the matrix is that of a maximum."""
    size = len(matrix)
    for i in range(size):
        matrix[i, i] = abs(matrix[i, i]) + 0.01
    for _ in range(200):
        if _eliminate(matrix.copy(), np.zeros(size), size):
            return
        for i in range(size):
            for j in range(size):
                matrix[i, j] *= 1.0 if i == j else 0.85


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
    systems, steps = curvatures.copy(), gradients.copy()
    matrix, slope = np.zeros((size, size)), np.zeros(size)
    for person in range(len(weights)):
        if weights[person]:
            _eliminate(systems[person], steps[person], HEIGHTS)
            for i in range(size):
                slope[i] += weights[person] * steps[person, HEIGHTS + i]
                for j in range(size):
                    matrix[i, j] += weights[person] * systems[person, HEIGHTS + i, HEIGHTS + j]
    shared = _shared_step(matrix, slope, points[0], low, high)
    for person in range(len(weights)):
        for i in range(size):
            steps[person, HEIGHTS + i] = shared[i]
        if weights[person]:
            _substitute(systems[person], steps[person], HEIGHTS)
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
        for j in range(size):
            curvature[i, j] += seen[i] * seen[j] / along_seen
            curvature[i, j] -= expected[i] * expected[j] / along_expected


@kernel
def _total(panel: Panel, weights: Floats, points: Floats, gradients: Floats) -> float:
    total = 0.0
    for person in range(len(weights)):
        if weights[person]:
            total += weights[person] * score(panel, person, points[person], gradients[person])
    return total


@kernel
def measure(panel: Panel, points: Floats, high: Floats) -> Floats:
    """Curvatures for `climb` to start from."""
    curvatures = np.zeros((len(points), points.shape[1], points.shape[1]))
    for person in range(len(points)):
        curvature_at(panel, person, points[person], high, curvatures[person])
        _make_positive(curvatures[person])
    return curvatures


@kernel
def climb(
    panel: Panel,
    weights: Floats,
    points: Floats,
    curvatures: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    steps_allowed: int,
) -> tuple[float, bool]:
    """Moves `points`, one row a person, uphill in place. `weights` says how often each counts.

    Returns the log-likelihood, and whether less than `tolerance` of it remains to be gained.
    """
    people, size = points.shape
    gradients, trial, trial_gradients = (
        np.zeros((people, size)),
        points.copy(),
        np.zeros((people, size)),
    )
    value = _total(panel, weights, points, gradients)
    for _ in range(steps_allowed if value > -inf else 0):
        steps = _direction(weights, points, gradients, curvatures, low, high)
        gain, longest, to_bound = 0.0, 1e-300, inf
        for person in range(people):
            for i in range(size):
                gain += weights[person] * gradients[person, i] * steps[person, i]
                longest = max(longest, abs(steps[person, i]))
        for i in range(HEIGHTS, size):
            if steps[0, i]:
                bound = high[i - HEIGHTS] if steps[0, i] > 0 else low[i - HEIGHTS]
                to_bound = min(to_bound, (bound - points[0, i]) / steps[0, i] + 1e-12)
        if not gain > 2 * tolerance:
            return value, gain <= 2 * tolerance
        length = min(1.0, LONGEST_STEP / longest)
        while True:
            for person in range(people):
                for i in range(size):
                    at = points[person, i] + length * steps[person, i]
                    if i >= HEIGHTS:
                        at = min(max(at, low[i - HEIGHTS]), high[i - HEIGHTS])
                    trial[person, i] = at
            reached = _total(panel, weights, trial, trial_gradients)
            if reached > value or (length == to_bound and reached > value - 1e-9):
                break
            length = max(length / 3, to_bound) if length > to_bound else length / 3
            if length * longest < 1e-10:
                return value, False
        for person in range(people):
            if weights[person]:
                own = curvatures[person]
                _learn(
                    own, points[person], trial[person], gradients[person], trial_gradients[person]
                )
        _copy(trial, points)
        _copy(trial_gradients, gradients)
        value = reached
    return value, False
