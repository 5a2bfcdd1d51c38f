"""The density and distribution function of response time, with their derivatives.

The trials of one cell and response share a decision-time density. It is interpolated on panels,
each short enough for its relative error to stay near 1e-8, and a trial's value is the mean of
those polynomials over its window of non-decision times. Panels are laid only where a window
needs them. A trial with parameters of its own is integrated directly.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.models.diffusion.passage import (
    NEGLIGIBLE,
    NODES,
    OUTPUTS,
    POSITIONS,
    WORK,
    Process,
    fill_panel,
)
from chronofit.tasks.choice_rt.points import Points, Setup

NAMES = ("a", "v", "w", "ter", "sv", "sw", "st")
NARROWEST = 1e-6
"""st is at least this, so that a window has a mean."""
GROWTH = 2.5
RISE = 6.5
"""A panel ends at most GROWTH times as late as it starts, and log density moves at most RISE."""
NOTHING = -500.0
FEW = 4
"""So few trials are not worth a shared table."""

_TER, _ST = 4, 7
_POWERS = np.arange(1, NODES + 1)
INTEGRAL = np.linalg.inv(np.vander(POSITIONS, increasing=True)) / _POWERS[:, None]
"""From values at the nodes to the antiderivative's coefficients of x, x^2, ..."""
ACCUMULATE = (POSITIONS[:, None] ** _POWERS - (-1.0) ** _POWERS) @ INTEGRAL
"""From values at the nodes to the integral up to each node."""


def evaluate(values: Floats, points: Points, cumulative: bool, rows: int = len(NAMES)) -> Floats:
    """Row 0 is the defective density or CDF. Of the further `rows`, the first seven are its
    derivatives by `NAMES`, which are the rows of `values`."""
    out = np.zeros((1 + rows, len(points.seconds)))
    runs = points.edges, points.run_cell, points.run_choice
    _evaluate(points.seconds, *runs, np.ascontiguousarray(values), cumulative, out)
    return out


def predict(
    values: Floats, seconds: ArrayLike, cell: ArrayLike, upper: ArrayLike, cumulative: bool = True
) -> Floats:
    """The defective CDF or density, in the shape to which the arguments broadcast."""
    times, *codes = np.broadcast_arrays(seconds, cell, upper)
    cells, sides = (code.ravel().astype(np.int64) for code in codes)
    points = Points(times.ravel().astype(float), cells, sides, Setup())
    result = points.in_place(evaluate(values, points, cumulative)[0])
    return np.asarray(np.maximum(result, 0)).reshape(times.shape)


@vector_kernel
def _evaluate(
    seconds: Floats,
    edges: Ints,
    cell: Ints,
    upper: Ints,
    values: Floats,
    cumulative: bool,
    out: Floats,
) -> None:
    work, carried = np.empty(WORK), np.empty(OUTPUTS)
    for run in range(len(cell)):
        c, first, end = cell[run], edges[run], edges[run + 1]
        sign = -1.0 if upper[run] else 1.0
        w = min(max(0.5 + sign * (values[2, c] - 0.5), 2e-6), 1 - 2e-6)
        sw = min(values[5, c], 2 * min(w, 1 - w) - 2e-6)
        process = values[0, c], sign * values[1, c], w, values[4, c], sw
        ter, st = values[3, c], max(values[6, c], NARROWEST)
        if cumulative or end - first > FEW:
            _sum_panels(process, ter, st, seconds, first, end, cumulative, work, carried, out)
        else:
            for i in range(first, end):
                _sum_alone(process, seconds[i] - ter, st, work, out, i)
        for row in range(_ST + 1):
            factor = (sign if row == 2 or row == 3 else 1.0) / st
            if row == _ST:
                factor = 1 / (st * st) if st > NARROWEST else 0.0
            for i in range(first, end):
                out[row, i] *= factor


@vector_kernel
def _sum_panels(
    process: Process,
    ter: float,
    st: float,
    seconds: Floats,
    first: int,
    end: int,
    cumulative: bool,
    work: Floats,
    carried: Floats,
    out: Floats,
) -> None:
    """Integrate over each trial's window, from t - latest to t - earliest, going up the panels."""
    earliest, latest = ter - st / 2, ter + st / 2
    while first < end and not begun(process, seconds[first] - earliest):
        first += 1
    carried[:] = 0.0
    bottom, peak, last = 0.0, -np.inf, first
    while first < end:
        if bottom == 0 or not cumulative:
            bottom = max(bottom, 0.0 if cumulative else seconds[first] - latest)
            bottom = onset(process, seconds[first] - earliest, bottom, NEGLIGIBLE)
        height = rough_log_density(process, bottom)
        peak = max(peak, height)
        if height < (peak - 1.5 * NEGLIGIBLE if cumulative else NOTHING - 4 * NEGLIGIBLE):
            break
        top = next_edge(process, bottom, GROWTH, RISE)
        while last < end and seconds[last] - latest < top:
            last += 1
        if not cumulative:
            last = max(last, first + 1)
            top = min(top, max(seconds[last - 1] - earliest, 1.01 * bottom))
        fill_panel(process, bottom, top, bottom, work)
        if cumulative:
            _accumulate(work, carried, (top - bottom) / 2)
        if last > first:
            _add_windows(work, bottom, top, ter, st, seconds, first, last, out)
        bottom = top
        while first < end and seconds[first] - earliest <= bottom:
            first += 1
    for i in range(first, end if cumulative else first):
        rest = min(st, seconds[i] - earliest - bottom)
        for output in range(OUTPUTS):
            out[output + (output > 3), i] += carried[output] * rest


@vector_kernel
def _sum_alone(
    process: Process, middle: float, st: float, work: Floats, out: Floats, i: int
) -> None:
    """One window by quadrature, which bears far longer panels than interpolation does."""
    end = middle + st / 2
    if not begun(process, end):
        return
    bottom = onset(process, end, max(middle - st / 2, 0.0), NEGLIGIBLE)
    while bottom < end and rough_log_density(process, bottom) > NOTHING - 4 * NEGLIGIBLE:
        top = min(next_edge(process, bottom, 3 * GROWTH, 3.5 * RISE), end)
        fill_panel(process, bottom, top, bottom * math.sqrt(math.sqrt(top / bottom)), work)
        for output in range(OUTPUTS):
            area = 0.0
            for node in range(NODES):
                area += ACCUMULATE[NODES - 1, node] * work[output * NODES + node]
            out[output + (output > 3), i] += area * (top - bottom) / 2
        out[_TER, i] += work[0] - work[NODES - 1]
        out[_ST, i] += work[NODES - 1] * (top - middle) - work[0] * (bottom - middle)
        bottom = top
    out[_ST, i] -= out[0, i]


@vector_kernel
def rough_log_density(process: Process, t: float) -> float:
    a, v, w, sv, sw = process
    z = min(max(-v * t, a * (w - sw / 2)), a * (w + sw / 2))
    return -((z + v * t) ** 2) / (2 * t * (1 + sv * sv * t)) - math.pi**2 * t / (2 * a * a)


@vector_kernel
def begun(process: Process, t: float) -> bool:
    """Whether any density that a float can hold lies before t."""
    if not t > 0:
        return False
    height = rough_log_density(process, t)
    return height > NOTHING or height < rough_log_density(process, 0.99 * t)


@vector_kernel
def onset(process: Process, t: float, least: float, depth: float) -> float:
    """A time before which the density adds nothing to its integral up to t; at least `least`."""
    peak = height = rough_log_density(process, t)
    step = 0.01
    while height > peak - depth and t > least:
        t /= 1 + step
        step = min(2 * step, 0.3)
        height = rough_log_density(process, t)
        peak = max(peak, height)
    return max(t, least)


@vector_kernel
def next_edge(process: Process, t: float, growth: float, rise: float) -> float:
    a, v, w, sv, sw = process
    rising = 1 / t - 2 * rise / (a * (w - sw / 2)) ** 2
    falling = (v / (1 + sv * sv * t)) ** 2 / 2 + math.pi**2 / (2 * a * a)
    return min(1 / max(rising, 1 / (growth * t)), t + rise / falling)


@vector_kernel
def _accumulate(work: Floats, carried: Floats, half: float) -> None:
    """Replace each output by its integral from time 0."""
    spare = OUTPUTS * NODES
    for output in range(OUTPUTS):
        for node in range(NODES):
            total = 0.0
            for i in range(NODES):
                total += ACCUMULATE[node, i] * work[output * NODES + i]
            work[spare + node] = carried[output] + half * total
        for node in range(NODES):
            work[output * NODES + node] = work[spare + node]
        carried[output] = work[spare + NODES - 1]


@vector_kernel
def _add_windows(
    work: Floats,
    bottom: float,
    top: float,
    ter: float,
    st: float,
    seconds: Floats,
    first: int,
    last: int,
    out: Floats,
) -> None:
    """Add the part of each window that lies on this panel, which spans x from -1 to 1."""
    half, spare = (top - bottom) / 2, OUTPUTS * NODES
    middle, reach = ter + bottom + half, st / (2 * half)
    for output in range(OUTPUTS):
        for power in range(NODES):
            total = 0.0
            for i in range(NODES):
                total += INTEGRAL[power, i] * work[output * NODES + i]
            work[spare + power] = half * total
        row = output + (output > 3)
        for i in range(np.uint64(first), np.uint64(last)):
            x = (seconds[i] - middle) / half
            low, high = max(x - reach, -1.0), min(x + reach, 1.0)
            out[row, i] += _antiderivative(work, high) - _antiderivative(work, low)
        if output == 0:
            for i in range(np.uint64(first), np.uint64(last)):
                x = (seconds[i] - middle) / half
                low, high = max(x - reach, -1.0), min(x + reach, 1.0)
                at_low, at_high = _polynomial(work, low), _polynomial(work, high)
                area = _antiderivative(work, high) - _antiderivative(work, low)
                out[_TER, i] += (at_low - at_high) / half
                out[_ST, i] += at_high * (high - x) - at_low * (low - x) - area


@vector_kernel
def _antiderivative(work: Floats, x: float) -> float:
    total = 0.0
    for power in range(NODES - 1, -1, -1):
        total = (total + work[OUTPUTS * NODES + power]) * x
    return total


@vector_kernel
def _polynomial(work: Floats, x: float) -> float:
    total = 0.0
    for power in range(NODES - 1, -1, -1):
        total = total * x + (power + 1) * work[OUTPUTS * NODES + power]
    return total
