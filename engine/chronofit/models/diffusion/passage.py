"""The density of the decision time at the lower boundary, on one panel of times.

With u = t/a^2, z = a w and D = 1 + sv^2 t, drift variability integrates in closed form:

    g(t) = f(u, w) / (a^2 sqrt D) exp((sv^2 z^2 - 2 v z - v^2 t) / 2D)
    f(u, w) = (2 pi u^3)^(-1/2) sum_k (w + 2k) exp(-(w + 2k)^2 / 2u)

Eight images give f to 1e-8 up to u = 1.25. Beyond that only the slowest mode is left, and f decays
as exp(-pi^2 u / 2). So one formula without branches serves all times, and runs in vector lanes.
The starting point is integrated by Gauss-Legendre quadrature.
"""

import math

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import exp

NODES = 16
"""Times on a panel."""
OUTPUTS = 6
"""g, and its derivatives by a, v, w, sv and sw. They are the first rows of the work space."""
WORK = 12 * NODES
LATE = 1.25
NEGLIGIBLE = 21.0
"""A fall in log density beyond which nothing counts."""
MOST_STARTS = 28

POSITIONS = np.concatenate(
    [[-1], np.polynomial.Legendre.basis(NODES - 1).deriv().roots().real, [1]]
)
"""Gauss-Lobatto nodes, which include a panel's ends."""
RULES = np.zeros((MOST_STARTS + 1, 2, MOST_STARTS))
for _size in range(1, MOST_STARTS + 1):
    RULES[_size, :, :_size] = np.polynomial.legendre.leggauss(_size)

_G, _A, _V, _W, _SV, _SW, _T, _PER_U, _PER_D, _Q, _FRONT, _DECAY = range(0, 12 * NODES, NODES)

Process = tuple[float, float, float, float, float]
"""a, v, w, sv and sw, as seen from the boundary that is reached."""
Moments = tuple[float, float, float, float]
"""The weighted sums of 1, x, x^2 and x^3 over the images x = w + 2k."""


@vector_kernel
def starting_range(
    process: Process, bottom: float, top: float, finest: float
) -> tuple[float, float, int]:
    """The starting points (as shares of a) that matter on this panel, and the nodes they need."""
    a, v, w, sv, sw = process
    nearest = w - sw / 2
    if sw < 1e-9:
        return nearest, sw, 1
    farthest = 0.0
    for t in (bottom, top):
        variance = t * (1 + sv * sv * t)
        beyond = max(a * nearest + v * t, 0.0)
        farthest = max(farthest, math.sqrt(beyond**2 + 2 * NEGLIGIBLE * variance) - v * t)
    width = min(sw, farthest / a - nearest)
    # The slope and curvature of log g along z: early as a normal density's, late as the drift's.
    half, spread = a * width / 2, 1 + sv * sv * finest
    slope = max(abs(a * nearest / finest + v), abs(v) + sv * sv * a * (nearest + width)) / spread
    curvature = max(1 / finest, sv * sv) / spread
    nodes = 3 + 2.7 * math.sqrt(half * slope + half * half * curvature + width)
    return nearest, width, int(min(nodes, MOST_STARTS))


@vector_kernel
def _image(sums: Moments, x: float, weight: float) -> Moments:
    s0, s1, s2, s3 = sums
    return s0 + weight, s1 + x * weight, s2 + x * x * weight, s3 + x * x * x * weight


@vector_kernel
def fill_panel(process: Process, bottom: float, top: float, finest: float, work: Floats) -> None:
    """Write the outputs at `POSITIONS` of the panel, to full accuracy from the time `finest` on.

    The work space is one flat array, so that the compiler can see that its rows do not overlap.
    """
    a, v, _, sv, sw = process
    variance = sv * sv
    for i in range(NODES):
        t = bottom + (top - bottom) * (POSITIONS[i] + 1) / 2
        u = t / (a * a)
        per_u, per_d = 1 / min(u, LATE), 1 / (1 + variance * t)
        work[_T + i], work[_PER_U + i], work[_PER_D + i] = t, per_u, per_d
        work[_Q + i] = exp(max(-4 * per_u, -80.0))
        work[_FRONT + i] = per_u * math.sqrt(per_u * per_d / (2 * math.pi)) / (a * a)
        work[_DECAY + i] = math.pi**2 / 2 * max(u - LATE, 0.0) + v * v * t * per_d / 2
    for i in range(OUTPUTS * NODES):
        work[i] = 0.0
    nearest, width, starts = starting_range(process, bottom, top, finest)
    share = width / sw if starts > 1 else 1.0
    for node in range(starts):
        along = (RULES[starts, 0, node] + 1) / 2
        w, weight = nearest + width * along, share * RULES[starts, 1, node] / 2
        z, outwards = a * w, share * along - 0.5
        for i in range(NODES):
            t, per_u, per_d, q = work[_T + i], work[_PER_U + i], work[_PER_D + i], work[_Q + i]
            # Each image's weight beside the first's follows from the last; q is exp(-4/u).
            below = exp(max((2 * w - 2) * per_u, -40.0))
            above = q / below
            sums = _image(_image((1.0, w, w * w, w * w * w), w - 2, below), w + 2, above)
            far_below, far_above = below * below * q, above * above * q
            sums = _image(_image(sums, w - 4, far_below), w + 4, far_above)
            far_below, far_above = far_below * below * q * q, far_above * above * q * q
            sums = _image(_image(sums, w - 6, far_below), w + 6, far_above)
            s0, s1, s2, s3 = _image(sums, w - 8, far_below * below * q * q * q)
            exponent = z * (variance * z / 2 - v) * per_d - w * w * per_u / 2 - work[_DECAY + i]
            front = weight * work[_FRONT + i] * exp(exponent)
            g, by_z, lag = front * s1, (variance * z - v) * per_d, (z + v * t) * per_d
            by_u = front * per_u * (s3 * per_u - 3 * s1) / 2
            by_w = front * (s0 - s2 * per_u) + g * a * by_z
            work[_G + i] += g
            work[_A + i] += g * (w * by_z - 2 / a) - by_u * t * (2 / (a * a * a))
            work[_V + i] -= g * lag
            work[_W + i] += by_w
            work[_SV + i] += g * sv * (lag * lag - t * per_d)
            work[_SW + i] += by_w * outwards
