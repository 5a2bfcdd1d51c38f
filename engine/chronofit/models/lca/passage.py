"""One accumulator between two bounds, dy = (v - lambda y) dt + dW, without simulation."""

import math

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import kernel, vector_kernel
from chronofit.core.monitor import checkpoint
from chronofit.core.vector_math import exp, scaled_tail

INTERVALS = 96
STEPS = 160
AT_ONCE = 32
BLOCK = 64
_V, _B, _ROOT, _Y, _LOW, _SUM = range(0, 6 * BLOCK, BLOCK)
_EXPONENTS, _Z, _TAILS = range(6 * BLOCK, 24 * BLOCK, 6 * BLOCK)


def ended(drift: Floats, decay: Floats, bound: Floats, horizon: Floats) -> Floats:
    """The chance of having ended, [cell, lower or upper, k], at the times horizon (k / STEPS)^2."""
    found = np.zeros((len(drift), 2, STEPS + 1))
    for first in range(0, len(drift), AT_ONCE):
        checkpoint()
        part = slice(first, first + AT_ONCE)
        size = len(drift[part])
        # Whole vectors of lanes are quicker than a remainder.
        given = np.array([drift[part], decay[part], bound[part], horizon[part]])
        found[part] = _solve(given.take(np.arange(size + -size % 8), axis=1, mode="wrap"))[:size]
    return found


@vector_kernel
def _solve(given: Floats) -> Floats:
    """Crank and Nicolson's scheme for the forward equation, with the cells side by side.

    The first steps are tiny, which damps the ripples that the scheme makes of a point mass.
    """
    cells = given.shape[1]
    up, down = np.empty((INTERVALS + 1, cells)), np.empty((INTERVALS + 1, cells))
    mass, carry, ratio = np.zeros_like(up), np.zeros_like(up), np.zeros_like(up)
    found = np.zeros((cells, 2, STEPS + 1))
    for c in range(cells):
        gap = 2 * given[2, c] / INTERVALS
        mass[INTERVALS // 2, c] = 1.0
        for i in range(INTERVALS + 1):
            push = (given[0, c] - given[1, c] * (i * gap - given[2, c])) * gap
            # Central differences, with just enough added spread that no rate is negative.
            spread = (1 + push**8) ** 0.125
            up[i, c] = (spread + push) * given[3, c] / (2 * gap * gap)
            down[i, c] = (spread - push) * given[3, c] / (2 * gap * gap)
    for k in range(1, STEPS + 1):
        half = (k - 0.5) / STEPS**2
        for i in range(1, INTERVALS):
            for c in range(cells):
                below = half * up[i - 1, c]
                pivot = 1 / (1 + half * (up[i, c] + down[i, c]) - below * ratio[i - 1, c])
                ratio[i, c] = half * down[i + 1, c] * pivot
                carry[i, c] = (mass[i, c] + below * carry[i - 1, c]) * pivot
        for i in range(INTERVALS - 1, 0, -1):
            for c in range(cells):
                carry[i, c] += ratio[i, c] * carry[i + 1, c]
                mass[i, c] = 2 * carry[i, c] - mass[i, c]
        for c in range(cells):
            found[c, 0, k] = found[c, 0, k - 1] + 2 * half * carry[1, c] * down[1, c]
            found[c, 1, k] = found[c, 1, k - 1] + 2 * half * carry[-2, c] * up[-2, c]
    return found


@kernel
def read_off(table: Floats, cell: Ints, side: Ints, share: Floats) -> Floats:
    """Catmull-Rom interpolation in a table from `ended`, at these shares of the horizon."""
    found = np.zeros(len(cell))
    for n in range(len(cell)):
        place = STEPS * math.sqrt(min(max(share[n], 0.0), 1.0))
        k = min(int(place), STEPS - 1)
        u, c, s = place - k, cell[n], side[n]
        a, p, q = table[c, s, max(k - 1, 0)], table[c, s, k], table[c, s, k + 1]
        b = table[c, s, k + 2] if k + 2 <= STEPS else 2 * q - p
        cubic = 3 * (p - q) + b - a
        found[n] = p + u / 2 * (q - a + u * (2 * a - 5 * p + 4 * q - b + u * cubic))
    return found


@vector_kernel
def bounded_choice(
    drift: Floats, bound: Floats, start: Floats, criterion: Floats, seconds: Floats
) -> Floats:
    """With lambda = 0: the chance of being at the upper bound, or above the criterion.

    Both parts are sums over the images of the start in the two bounds. The work space is one flat
    array for a block of trials, so that the compiler can see that its rows do not overlap.
    """
    found, work = np.zeros(len(drift)), np.zeros(_TAILS + 6 * BLOCK)
    for first in range(0, len(drift), BLOCK):
        reach = 1
        for j in range(BLOCK):
            n = min(first + j, len(drift) - 1)
            b = bound[n]
            # By then fewer than one path in a million is still between the bounds.
            root = math.sqrt(min(seconds[n], 12 * b * b))
            reach = max(reach, 1 + int(1.3 * root / b))
            work[_V + j], work[_B + j], work[_ROOT + j], work[_SUM + j] = drift[n], b, root, 0.0
            work[_Y + j], work[_LOW + j] = min(max(start[n], -b), b), min(max(criterion[n], -b), b)
        for k in range(-reach, reach + 1):
            _add_image(work, k)
        for j in range(min(BLOCK, len(drift) - first)):
            found[first + j] = min(max(work[_SUM + j], 0.0), 1.0)
    return found


@vector_kernel
def _add_image(work: Floats, k: int) -> None:
    """Its six terms are exp(exponent) Phi(z): two for the bound, and two differences inside."""
    for j in range(BLOCK):
        v, b, root, y = work[_V + j], work[_B + j], work[_ROOT + j], work[_Y + j]
        far, moved, per_sd = abs(b - y + 4 * k * b), v * root * root, 1 / root
        e, z = _EXPONENTS + j, _Z + j
        work[e], work[z] = v * (b - y - far), (moved - far) * per_sd
        work[e + BLOCK], work[z + BLOCK] = v * (b - y + far), (-moved - far) * per_sd
        for mirrored in range(2):
            image, at = y + 2 * (b - y) * mirrored + 4 * k * b, 2 * BLOCK * (1 + mirrored)
            work[e + at] = work[e + at + BLOCK] = v * (image - y)
            work[z + at] = (b - image - moved) * per_sd
            work[z + at + BLOCK] = (work[_LOW + j] - image - moved) * per_sd
    # Above zero, Phi is 1 less a tail. Those ones are added apart, since they may cancel.
    for i in range(6 * BLOCK):
        score = work[_Z + i]
        tail = exp(work[_EXPONENTS + i] - score * score / 2) * scaled_tail(abs(score))
        work[_TAILS + i] = -tail if score > 0 else tail
    for i in range(2 * BLOCK):
        work[_TAILS + i] += exp(min(work[_EXPONENTS + i], 600.0)) * (work[_Z + i] > 0)
    for j in range(BLOCK):
        total = (work[_TAILS + j] + work[_TAILS + BLOCK + j]) * (1 if k >= 0 else -1)
        for mirrored in range(2):
            at = 2 * BLOCK * (1 + mirrored) + j
            across = (work[_Z + at] > 0) & (work[_Z + at + BLOCK] <= 0)
            whole = exp(min(work[_EXPONENTS + at], 600.0)) * across
            total += (1 - 2 * mirrored) * (whole + work[_TAILS + at] - work[_TAILS + at + BLOCK])
        work[_SUM + j] += total
