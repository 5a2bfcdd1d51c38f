"""The choice at a set time of an accumulator that stops at either of two bounds."""

import math

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import exp, scaled_tail

BLOCK = 64
_V, _B, _ROOT, _Y, _LOW, _SUM = range(0, 6 * BLOCK, BLOCK)
_EXPONENTS, _Z, _TAILS = range(6 * BLOCK, 24 * BLOCK, 6 * BLOCK)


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
