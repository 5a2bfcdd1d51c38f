"""The density and distribution function of response time alone, several times as fast.

With sw or st, the formula is that of `passage` and the panels are those of `density`. Without them
no panels are needed, and in the notation of `passage` (Navarro & Fuss, 2009)

    f(u, w) = (2 pi u^3)^(-1/2) exp(-w^2 / 2u) [w + (w - 2) exp((2w - 2) / u)]    for u < 0.1
    f(u, w) = pi sum over k from 1 to 6 of k sin(k pi w) exp(-k^2 pi^2 u / 2)     otherwise
"""

import math

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import exp
from chronofit.models.diffusion.density import (
    ACCUMULATE,
    GROWTH,
    INTEGRAL,
    NARROWEST,
    NOTHING,
    RISE,
    begun,
    next_edge,
    onset,
    rough_log_density,
)
from chronofit.models.diffusion.passage import (
    LATE,
    NEGLIGIBLE,
    NODES,
    POSITIONS,
    RULES,
    Process,
    starting_range,
)
from chronofit.tasks.choice_rt.points import Points

Precision = tuple[float, float, float, float]
"""A negligible fall in log density, a panel's growth and rise, and a factor for the starts."""
FINE: Precision = NEGLIGIBLE, GROWTH, RISE, 1.0
ROUGH: Precision = 11.0, 6.0, 12.0, 0.58
"""Relative errors are near 1e-8 and 1e-5."""
EARLY = 0.1

_G, _PER_U, _Q, _PER_D, _FRONT, _DECAY, _SPARE = range(0, 7 * NODES, NODES)
_INTEGRAL, _ACCUMULATE = np.ascontiguousarray(INTEGRAL.T), np.ascontiguousarray(ACCUMULATE.T)


def value(values: Floats, points: Points, cumulative: bool) -> Floats:
    """The defective density or CDF, [1, point]. The rows of `values` are `density.NAMES`."""
    out, values = np.zeros((1, len(points.seconds))), np.ascontiguousarray(values)
    runs = points.seconds, points.edges, points.run_cell, points.run_choice
    if cumulative or not _plain(*runs, values, out[0]):
        _windowed(*runs, values, cumulative, ROUGH if points.setup.rough else FINE, out[0])
    return out


@vector_kernel
def _drift(z: float, v: float, variance: float, t: float) -> tuple[float, float]:
    """What the drift multiplies the density by: an exponent and a factor."""
    if variance == 0:
        return -v * (z + v * t / 2), 1.0
    per_d = 1 / (1 + variance * t)
    return (variance * z * z / 2 - v * (z + v * t / 2)) * per_d, math.sqrt(per_d)


@vector_kernel
def _plain(
    seconds: Floats, edges: Ints, cell: Ints, upper: Ints, values: Floats, out: Floats
) -> bool:
    """The density, unless some cell has sw or st."""
    for c in range(values.shape[1]):
        if values[5, c] > 0 or values[6, c] > 0:
            return False
    for run in range(len(cell)):
        c, sign, end = cell[run], -1.0 if upper[run] else 1.0, edges[run + 1]
        a, v, w = values[0, c], sign * values[1, c], 0.5 + sign * (values[2, c] - 0.5)
        ter, variance, per_a2 = values[3, c], values[4, c] ** 2, 1 / (a * a)
        late = edges[run]
        while late < end and seconds[late] < ter + EARLY * a * a:
            late += 1
        for i in range(np.uint64(edges[run]), np.uint64(late)):
            t = max(seconds[i] - ter, 1e-9)
            per_u, (exponent, factor) = a * a / t, _drift(a * w, v, variance, t)
            factor *= per_a2 * per_u * math.sqrt(per_u / (2 * math.pi))
            images = w + (w - 2) * exp((2 * w - 2) * per_u)
            out[i] = factor * exp(exponent - w * w * per_u / 2) * images
        s1, turn = math.sin(math.pi * w), 2 * math.cos(math.pi * w)
        s2 = turn * s1
        s3 = turn * s2 - s1
        s4 = turn * s3 - s2
        s5 = turn * s4 - s3
        s6 = turn * s5 - s4
        for i in range(np.uint64(late), np.uint64(end)):
            t = seconds[i] - ter
            decay, (exponent, factor) = (
                -(math.pi**2) / 2 * per_a2 * t,
                _drift(a * w, v, variance, t),
            )
            e = exp(max(decay, -20.0))
            e2, e3 = e * e, e * e * e
            e7 = e3 * e2 * e2
            modes = 4 * s4 + e7 * e2 * (5 * s5 + e7 * e2 * e2 * 6 * s6)
            modes = s1 + e3 * (2 * s2 + e3 * e2 * (3 * s3 + e7 * modes))
            out[i] = math.pi * per_a2 * factor * exp(exponent + decay) * modes
    return True


@vector_kernel
def _windowed(
    seconds: Floats,
    edges: Ints,
    cell: Ints,
    upper: Ints,
    values: Floats,
    cumulative: bool,
    precision: Precision,
    out: Floats,
) -> None:
    """Integrate over each trial's window, from t - latest to t - earliest, going up the panels."""
    work = np.empty(7 * NODES)
    depth, growth, rise, _ = precision
    for run in range(len(cell)):
        c, first, end = cell[run], edges[run], edges[run + 1]
        sign = -1.0 if upper[run] else 1.0
        w = min(max(0.5 + sign * (values[2, c] - 0.5), 2e-6), 1 - 2e-6)
        sw = min(values[5, c], 2 * min(w, 1 - w) - 2e-6)
        process = values[0, c], sign * values[1, c], w, values[4, c], sw
        ter, st = values[3, c], max(values[6, c], NARROWEST)
        earliest, latest = ter - st / 2, ter + st / 2
        while first < end and not begun(process, seconds[first] - earliest):
            first += 1
        bottom, carried, peak, last = 0.0, 0.0, -np.inf, first
        while first < end:
            if bottom == 0 or not cumulative:
                bottom = max(bottom, 0.0 if cumulative else seconds[first] - latest)
                bottom = onset(process, seconds[first] - earliest, bottom, depth)
            height = rough_log_density(process, bottom)
            peak = max(peak, height)
            if height < (peak - 1.5 * depth if cumulative else NOTHING - 4 * depth):
                break
            top = next_edge(process, bottom, growth, rise)
            while last < end and seconds[last] - latest < top:
                last += 1
            if not cumulative:
                last = max(last, first + 1)
                top = min(top, max(seconds[last - 1] - earliest, 1.01 * bottom))
            half = (top - bottom) / 2
            _fill_panel(process, bottom, top, precision, work)
            if cumulative:
                _multiply(_ACCUMULATE, work)
                for node in range(NODES):
                    work[_G + node] = carried + half * work[_SPARE + node]
                carried = work[_G + NODES - 1]
            _multiply(_INTEGRAL, work)
            middle, reach = ter + bottom + half, st / (2 * half)
            for i in range(np.uint64(first), np.uint64(last)):
                x = (seconds[i] - middle) / half
                area = _antiderivative(work, min(x + reach, 1.0))
                out[i] += half / st * (area - _antiderivative(work, max(x - reach, -1.0)))
            bottom = top
            while first < end and seconds[first] - earliest <= bottom:
                first += 1
        for i in range(first, end if cumulative else first):
            out[i] += carried * min(1.0, (seconds[i] - earliest - bottom) / st)


@vector_kernel
def _fill_panel(
    process: Process, bottom: float, top: float, precision: Precision, work: Floats
) -> None:
    a, v, _, sv, sw = process
    variance = sv * sv
    for i in range(NODES):
        t = bottom + (top - bottom) * (POSITIONS[i] + 1) / 2
        u = t / (a * a)
        per_u, per_d = 1 / min(u, LATE), 1 / (1 + variance * t)
        work[_G + i], work[_PER_U + i], work[_PER_D + i] = 0.0, per_u, per_d
        work[_Q + i] = exp(max(-4 * per_u, -80.0))
        work[_FRONT + i] = per_u * math.sqrt(per_u * per_d / (2 * math.pi)) / (a * a)
        work[_DECAY + i] = math.pi**2 / 2 * max(u - LATE, 0.0) + v * v * t * per_d / 2
    nearest, width, starts = starting_range(process, bottom, top, bottom)
    share = width / sw if starts > 1 else 1.0
    starts = math.ceil(precision[3] * starts)
    for node in range(starts):
        w = nearest + width * (RULES[starts, 0, node] + 1) / 2
        z, weight = a * w, share * RULES[starts, 1, node] / 2
        for i in range(NODES):
            per_u, q = work[_PER_U + i], work[_Q + i]
            below = exp(max((2 * w - 2) * per_u, -40.0))
            exponent = z * (variance * z / 2 - v) * work[_PER_D + i] - w * w * per_u / 2
            front = weight * work[_FRONT + i] * exp(exponent - work[_DECAY + i])
            work[_G + i] += front * _images(w, below, q)


@vector_kernel
def _images(w: float, below: float, q: float) -> float:
    """The sum of (w + 2k) exp(-((w + 2k)^2 - w^2) / 2u). `below` is its factor for k = -1."""
    above = q / below
    total = w + (w - 2) * below + (w + 2) * above
    far_below, far_above = below * below * q, above * above * q
    total += (w - 4) * far_below + (w + 4) * far_above
    far_below, far_above = far_below * below * q * q, far_above * above * q * q
    return total + (w - 6 + (w - 8) * below * q * q * q) * far_below + (w + 6) * far_above


@vector_kernel
def _multiply(transposed: Floats, work: Floats) -> None:
    """A matrix times the values at the nodes, into the spare row."""
    for row in range(NODES):
        total = 0.0
        for node in range(NODES):
            total += transposed[node, row] * work[_G + node]
        work[_SPARE + row] = total


@vector_kernel
def _antiderivative(work: Floats, x: float) -> float:
    """Odd and even powers are summed apart, so that neither waits for the other."""
    odd = even = 0.0
    for power in range(NODES - 2, -1, -2):
        odd, even = odd * (x * x) + work[_SPARE + power], even * (x * x) + work[_SPARE + power + 1]
    return x * (odd + x * even)
