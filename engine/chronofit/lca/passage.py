"""One accumulator between two bounds, dy = (v - lambda y) dt + dW, without simulation."""

import math

import numpy as np

from chronofit.arrays import Floats, Ints
from chronofit.jit import kernel, vector_kernel
from chronofit.monitor import checkpoint

INTERVALS = 96
STEPS = 160
AT_ONCE = 32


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


@kernel
def bounded_choice(
    drift: Floats, bound: Floats, start: Floats, criterion: Floats, seconds: Floats
) -> Floats:
    """With lambda = 0: the chance of being at the upper bound, or above the criterion.

    Both parts are sums over the images of the start in the two bounds.
    """
    found = np.empty(len(drift))
    for n in range(len(drift)):
        v, b = drift[n], bound[n]
        y, low = min(max(start[n], -b), b), min(max(criterion[n], -b), b)
        # By then fewer than one path in a million is still between the bounds.
        t = min(seconds[n], 12 * b * b)
        root, total = math.sqrt(t), 0.0
        reach = 1 + int(1.3 * root / b)
        for k in range(-reach, reach + 1):
            far = b - y + 4 * k * b
            d, sign = abs(far), 1.0 if k >= 0 else -1.0
            total += sign * _term(v * (b - y - d), (v * t - d) / root, -math.inf)
            total += sign * _term(v * (b - y + d), (-v * t - d) / root, -math.inf)
            for image, weight in ((y + 4 * k * b, 1.0), (2 * b - y + 4 * k * b, -1.0)):
                mean = image + v * t
                total += weight * _term(v * (image - y), (b - mean) / root, (low - mean) / root)
        found[n] = min(max(total, 0.0), 1.0)
    return found


@kernel
def _term(exponent: float, above: float, below: float) -> float:
    """exp(exponent) (Phi(above) - Phi(below)), from the tail in which the digits are."""
    if below > 0:
        above, below = -below, -above
    if above < 0 and exponent - above * above / 2 < -30:
        return 0.0
    area = (math.erfc(-above / math.sqrt(2)) - math.erfc(-below / math.sqrt(2))) / 2
    return math.exp(exponent + math.log(area)) if area > 0 else 0.0
