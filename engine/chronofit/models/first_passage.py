"""When and where a diffusion leaves (-1, 1), if its drift and its noise change with time.

    du = (push(t) - pull(t) u) dt + sqrt(2 spread(t)) dW

Bounds at +- b(t) take this form in u = x / b(t). The density p of the paths that are still inside
is a sum of the polynomials phi_k = L_k - L_(k+2), where L is Legendre's, which vanish at both
bounds. Galerkin's form of the forward equation then has five diagonals (Shen, 1994):

    d/dt (p, phi_k) = (p, (push - pull u) phi_k') - spread (p', phi_k')

The same equation for L_0 and L_1 gives the sum and the difference of the two chances of having
left, so no mass is lost. Time advances by the backward differentiation formula of order five,
which damps the ripples that polynomials make of a start at one point.
"""

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import exp, scaled_tail

MODES = 32
STEPS = 176
ORDERS = MODES + 2
"""A start is given by its first so many Legendre moments."""
LANES = 8
"""Processes are solved side by side, so many at a time."""
PAST = np.array([300, -300, 200, -75, 12]) / 137
"""The formula: y_n = sum over j of PAST_j y_(n-1-j) + dt y'_n, where dt makes it true of y = t."""
BLUR, REACH = 0.95, 7.5
"""In steps, the least width of the curve around each mass, and in widths, how far it reaches."""
PEAK = 1 / np.sqrt(2 * np.pi)
_DEPTH, _NODES = len(PAST), STEPS + 1

# One flat work space, [row, mode, lane], lets the compiler see that the rows do not overlap.
_ROW = (MODES + 5) * LANES
_SOLVED, _NEXT, _SECOND, _LOADS = (row * _ROW + 2 * LANES for row in range(4))
_PUSH, _PULL, _SPREAD, _END = ((3 + _DEPTH) * _ROW + row * LANES for row in range(4))
# Another, [row, node], for the curves around the masses. Its first row has the times.
_PER_S, _HALF, _X, _HEIGHT, _WEIGHTS = (row * _NODES for row in range(1, 6))


@vector_kernel
def ended(given: Floats, start: Floats) -> Floats:
    """The chance of having left by each of the times, [lower or upper, STEPS + 1, process].

    `given` is push, pull, spread and time, each [STEPS + 1, process], and `start` is [ORDERS,
    process]. The times must rise along a smooth curve that begins at zero as a square does.
    """
    push, pull, spread, times, processes = given[0], given[1], given[2], given[3], start.shape[1]
    table, work = np.zeros((2, STEPS + 1, processes)), np.zeros(_END)
    mean = np.zeros((STEPS + 1, LANES))  # Of u, over all paths, ended or not.
    for first in range(0, processes, LANES):
        used = min(LANES, processes - first)
        for lane in range(used):
            mean[0, lane] = start[1, first + lane]
            for k in range(MODES):
                load = start[k, first + lane] - start[k + 2, first + lane]
                for back in range(_DEPTH):
                    work[_LOADS + back * _ROW + k * LANES + lane] = load
        for step in range(1, STEPS + 1):
            for lane in range(used):
                at = first + lane
                dt, mean[step, lane] = times[step, at], 0.0
                for back in range(_DEPTH):
                    dt -= PAST[back] * times[max(step - 1 - back, 0), at]
                    mean[step, lane] += PAST[back] * mean[max(step - 1 - back, 0), lane]
                work[_PUSH + lane], work[_PULL + lane] = dt * push[step, at], dt * pull[step, at]
                work[_SPREAD + lane] = dt * spread[step, at]
            _advance(work)
            for lane in range(used):
                mass, moment = 2 * work[_SOLVED + lane], 2 * work[_SOLVED + LANES + lane] / 3
                mean[step, lane] += work[_PUSH + lane] * mass - work[_PULL + lane] * moment
                both, difference = start[0, first + lane] - mass, mean[step, lane] - moment
                table[0, step, first + lane] = (both - difference) / 2
                table[1, step, first + lane] = (both + difference) / 2
    return table


@vector_kernel
def _advance(work: Floats) -> None:
    """Gaussian elimination for p's coefficients, and then the new loads (p, phi_k)."""
    for k in range(MODES):
        norm, next_norm = 2 / (2 * k + 1), 2 / (2 * k + 5)
        for lane in range(LANES):
            at, load = k * LANES + lane, 0.0
            for back in range(_DEPTH):
                load += PAST[back] * work[_LOADS + back * _ROW + at]
            push, pull = 2 * work[_PUSH + lane], work[_PULL + lane]
            far = norm * (pull * (k + 1) - 1)
            near = -push - far * work[_NEXT + at - 2 * LANES]
            diagonal = (norm + next_norm) * (1 - pull / 2) + (4 * k + 6) * work[_SPREAD + lane]
            diagonal -= far * work[_SECOND + at - 2 * LANES] + near * work[_NEXT + at - LANES]
            load -= far * work[_SOLVED + at - 2 * LANES] + near * work[_SOLVED + at - LANES]
            inverse = 1 / diagonal
            work[_NEXT + at] = (push - near * work[_SECOND + at - LANES]) * inverse
            work[_SECOND + at] = -next_norm * (1 + pull * (k + 2)) * inverse
            work[_SOLVED + at] = load * inverse
    for up in range(MODES):
        k = max(MODES - 1 - up, 0)  # An index that cannot be negative keeps the loop in vectors.
        for lane in range(LANES):
            at = k * LANES + lane
            later = work[_NEXT + at] * work[_SOLVED + at + LANES]
            work[_SOLVED + at] -= later + work[_SECOND + at] * work[_SOLVED + at + 2 * LANES]
    for k in range(MODES):
        norm, next_norm = 2 / (2 * k + 1), 2 / (2 * k + 5)
        for lane in range(LANES):
            at = k * LANES + lane
            for back in range(_DEPTH - 1, 0, -1):
                work[_LOADS + back * _ROW + at] = work[_LOADS + (back - 1) * _ROW + at]
            here = work[_SOLVED + at]
            load = norm * (here - work[_SOLVED + at - 2 * LANES])
            work[_LOADS + at] = load + next_norm * (here - work[_SOLVED + at + 2 * LANES])


@vector_kernel
def smoothed(
    times: Floats,
    steps: Floats,
    masses: Floats,
    cell: Ints,
    side: Ints,
    time: Floats,
    sd: Floats,
    order: int,
    further: int,
) -> Floats:
    """A derivative of the density of the decision time plus a normal time with each cell's SD.

    Order 0 is the density, -1 the CDF and -2 its integral. `times` and their `steps` are
    [cell, time], and `masses` [cell, side, row, time]. The result is [row, point], with up to two
    `further` rows for the next orders of the first.

    Each mass is spread over a normal curve whose variance s^2 is sd^2 + d^2, where d is about a
    step. Hermite's polynomials He then take d^2 away again, to sixth order: with r = d^2 / s^2,
    the curve is phi(x) (1 - r He_2(x) / 2 + r^2 He_4(x) / 8) / s.
    """
    rows = masses.shape[2]
    result, work = np.zeros((rows + further, len(time))), np.zeros(_WEIGHTS + 3 * _NODES)
    # The masses before each node, and their first moment. These count in full.
    passed = np.zeros((_NODES + 1, 2, rows))
    for n in range(len(time)):
        at, t, source, low, high = cell[n], time[n], masses[cell[n], side[n]], 0, 0
        if n == 0 or at != cell[n - 1] or side[n] != side[n - 1]:
            for k in range(_NODES):
                blur = (BLUR * steps[at, k]) ** 2
                per_s = 1 / np.sqrt(sd[at] ** 2 + blur)
                work[k], work[_PER_S + k] = times[at, k], per_s
                work[_HALF + k] = blur * per_s**2 / 2
            for k in range(_NODES if order < 0 else 0):
                for row in range(rows):
                    passed[k + 1, 0, row] = passed[k, 0, row] + source[row, k]
                    passed[k + 1, 1, row] = passed[k, 1, row] + source[row, k] * work[k]
        for k in range(_NODES):
            x = (t - work[k]) * work[_PER_S + k]
            low, high = low + (x > REACH), high + (x > -REACH)
        # Whole vectors are quicker than a remainder.
        low = max(low - (low - high) % 8, 0)
        first, last = np.uint64(low), np.uint64(high)
        _weigh(work, t, first, last, order, further)
        for row in range(rows + further):
            own, later = (row, 0) if row < rows else (0, row + 1 - rows)
            total, weights = 0.0, np.uint64(_WEIGHTS + later * _NODES)
            for node in range(first, last):
                total += work[weights + node] * source[own, node]
            if order + later == -1:
                total += passed[low, 0, own]
            elif order + later == -2:
                total += t * passed[low, 0, own] - passed[low, 1, own]
            result[row, n] = total
    return result


@vector_kernel
def _weigh(
    work: Floats, t: float, first: np.uint64, last: np.uint64, order: int, further: int
) -> None:
    """The curves of these nodes at time t, for this order and the further ones."""
    per_s, half, x, height = (
        work[_PER_S:_HALF], work[_HALF:_X], work[_X:_HEIGHT], work[_HEIGHT:_WEIGHTS]
    )  # fmt: skip
    for k in range(first, last):
        x[k] = (t - work[k]) * per_s[k]
        height[k] = exp(-x[k] * x[k] / 2)
    for later in range(further + 1):
        weights, wanted = work[_WEIGHTS + later * _NODES :], order + later
        for k in range(first, last if wanted < 0 else first):
            z, h = x[k], half[k]
            tail, phi = height[k] * scaled_tail(abs(z)), PEAK * height[k]
            below = 1 - tail if z > 0 else tail
            integral = (z * below + phi * (1 - h + h * h / 2 * (z * z - 1))) / per_s[k]
            cdf = below + phi * h * z * (1 - h / 2 * (z * z - 3))
            weights[k] = cdf if wanted == -1 else integral
        for k in range(first, first if wanted < 0 else last):
            z, h = x[k], half[k]
            he2 = z * z - 1
            he3 = z * (he2 - 2)
            he4 = z * he3 - 3 * he2
            he5 = z * he4 - 4 * he3
            he6 = z * he5 - 5 * he4
            density = 1 - h * (he2 - h / 2 * he4)
            slope = -(z - h * (he3 - h / 2 * he5)) * per_s[k]
            bend = (he2 - h * (he4 - h / 2 * he6)) * per_s[k] ** 2
            shape = density if wanted == 0 else slope if wanted == 1 else bend
            weights[k] = PEAK * height[k] * per_s[k] * shape
