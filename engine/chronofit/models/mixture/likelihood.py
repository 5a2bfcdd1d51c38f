"""One participant's log-likelihood and its gradient, for every model.

The go density f is a natural cubic spline in log density, with exponential tails. A point
holds its heights at the knots and then the model's coefficients. Every model's density on an
ignore trial has the form  (1 - chance s0) f(x) + chance s1 f(x - shift).

The spline is a sum of 1, x, and a cube from each knot that goes on straight after the last. That
needs no look-up of a piece, so trials and the nodes of integrals are vectorised together.
The density is that of Kooperberg and Stone (1991), with fixed knots.
"""

from math import e, inf, log, pi
from typing import NamedTuple

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import kernel, vector_kernel
from chronofit.core.vector_math import exp
from chronofit.models.mixture.truncation import (
    CHANCE_ROLE,
    GRID_POINTS,
    ONSET_ROLE,
    SHIFT_ROLE,
    log_kept,
)
from chronofit.models.stopping.processes import MINIMUM, PAUSE, PAUSE_SCALE_MS, SHIFT

KIND = "go and ignore RTs in ms, with a log-spline go density"
KNOTS = 7
HEIGHTS = KNOTS - 1
"""One height is held at zero, since the density is normalised."""
TERMS = KNOTS + 1
FAST, OTHER = range(2)
SHARE, CENTRE, SCALE = range(3)
FIRST, SPACING = range(2)
UNIT_MS = 100.0
"""Times among the coefficients are in this unit, so that all of them are of order one."""
NODES = 10
WHOLE = NODES * (KNOTS + 1)
"""The nodes of the integral over all times."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(NODES)


class Panel(NamedTuple):
    """The trials of one or more people, one after another, and a model's design for them."""

    go_ms: Floats
    go_start: Ints
    rt_ms: Floats
    start: Ints
    knots: Floats
    """[person, knot]"""
    basis: Floats
    """[person, term, height]: what each height adds to each term of the spline."""
    strays: Floats
    """[person, kind, 3]: the share, Cauchy centre and scale of fast strays and of any others."""
    grid: Floats
    """[person, first RT and spacing] for `truncation`. The spacing is 0 if nothing is cut."""
    go_limits: Floats
    limits: Floats
    """Of go and of ignore trials, as `truncation.with_counts` gives them."""
    signal_ms: Floats
    """When the signal came, on the clock of RTs from which drift was removed."""
    offset_ms: Floats
    """The part of each trial's shift that is not estimated."""
    design: Floats
    """[coefficient, trial]"""
    role: Ints
    """Whether each coefficient adds to the shift, the chance or the onset of a pause."""
    kind: int
    logistic: bool
    """The chance is on the logit scale."""


@kernel
def spline_of(basis: Floats, knots: Floats, point: Floats) -> Floats:
    """The weight of each term, and last the slope of the right tail. The left tail's is second."""
    spline = np.zeros(TERMS + 1)
    for term in range(TERMS):
        for index in range(HEIGHTS):
            spline[term] += basis[term, index] * point[index]
    spline[TERMS] = spline[1]
    for knot in range(KNOTS - 1):
        spline[TERMS] += 3 * spline[2 + knot] * (knots[KNOTS - 1] - knots[knot]) ** 2
    return spline


@vector_kernel
def densities(spline: Floats, knots: Floats, x: Floats, f: Floats, dlog_f: Floats) -> None:
    """Fills in exp(spline), which is not normalised, and the spline's derivative by x."""
    for i in range(len(x)):
        inner = min(x[i], knots[KNOTS - 1])
        height, slope = spline[0] + spline[1] * (inner - knots[0]), spline[1]
        for knot in range(KNOTS - 1):
            u = max(inner - knots[knot], 0.0)
            height += spline[2 + knot] * u * u * u
            slope += 3 * spline[2 + knot] * u * u
        f[i], dlog_f[i] = exp(min(height + slope * (x[i] - inner), 600.0)), slope


@kernel
def _lay_nodes(spline: Floats, knots: Floats, start: float, work: Floats, at: int) -> int:
    """Nodes (row 0) and weights (row 1) of the integral from `start` to the end of its piece.

    One node gives the mass and mean of an exponential tail exactly. Returns the piece.
    """
    piece = 0
    for knot in range(KNOTS):
        piece += start >= knots[knot]
    if piece == 0:
        work[0, at], work[1, at] = knots[0] - 1 / spline[1], e / spline[1]
        work[0, at + 1], work[1, at + 1] = start - 1 / spline[1], -e / spline[1]
    elif piece == KNOTS:
        work[0, at], work[1, at] = start - 1 / spline[TERMS], -e / spline[TERMS]
    else:
        half = (knots[piece] - start) / 2
        for node in range(NODES):
            work[0, at + node] = start + half * (1 + _NODES[node])
            work[1, at + node] = half * _WEIGHTS[node]
    return piece


@vector_kernel
def _expit(x: float) -> float:
    return 1 / (1 + exp(min(-x, 600.0)))


@vector_kernel
def predictors(panel: Panel, person: int, point: Floats) -> Floats:
    """[role, ignore trial]: the shift in ms, the chance, and the time of the onset in ms."""
    first, last = panel.start[person], panel.start[person + 1]
    offset_ms, signal_ms = panel.offset_ms[first:last], panel.signal_ms[first:last]
    by_role = np.zeros((3, last - first))
    for index in range(len(panel.role)):
        role, column = panel.role[index], panel.design[index, first:last]
        for i in range(len(column)):
            by_role[role, i] += column[i] * point[HEIGHTS + index]
    certain = panel.kind in (SHIFT, MINIMUM)
    for i in range(len(offset_ms)):
        by_role[SHIFT_ROLE, i] = offset_ms[i] + UNIT_MS * by_role[SHIFT_ROLE, i]
        by_role[ONSET_ROLE, i] = signal_ms[i] + UNIT_MS * by_role[ONSET_ROLE, i]
        chance = by_role[CHANCE_ROLE, i] + certain
        by_role[CHANCE_ROLE, i] = _expit(chance) if panel.logistic else chance
    return by_role


@vector_kernel
def score(panel: Panel, person: int, point: Floats, gradient: Floats, terms: Floats) -> float:
    """The log-likelihood of RTs in ms. Fills in its gradient.

    If `terms` [2, go and then ignore trial] is not empty, it fills in that instead: each trial's
    density, and the log chance of being kept for those trials at which that is evaluated.

    Every time at which f is needed has a place in `x`: the nodes of the whole integral, go RTs,
    ignore RTs, the same less their shifts, and for MINIMUM the nodes of the survival at each of
    those. Last comes the grid of `truncation`, if a limit cuts these RTs. `by_log_f` is the
    derivative of the log-likelihood by log f there.
    """
    knots, strays, minimum = panel.knots[person], panel.strays[person], panel.kind == MINIMUM
    spline = spline_of(panel.basis[person], knots, point)
    if not spline[1] > 0 > spline[TERMS]:
        return -inf
    go_ms = panel.go_ms[panel.go_start[person] : panel.go_start[person + 1]]
    rt_ms = panel.rt_ms[panel.start[person] : panel.start[person + 1]]
    by_role, trials = predictors(panel, person, point), len(rt_ms)
    # Unsigned places spare each look-up a test for counting from the end.
    go, ignore = np.uint64(WHOLE), np.uint64(WHOLE + len(go_ms))
    moved, end = ignore + np.uint64(trials), ignore + np.uint64(2 * trials)
    grid = WHOLE + len(go_ms) + 2 * trials * (1 + NODES * minimum)
    spacing_ms = panel.grid[person, SPACING]
    size = grid + GRID_POINTS if spacing_ms else grid
    # Whole vectors are quicker than a remainder.
    work = np.zeros((7, size + -size % 16))
    x, weight, f, slope, by_log_f, step, density = (
        work[0], work[1], work[2], work[3], work[4], work[5], work[6]
    )  # fmt: skip
    for i in range(np.uint64(len(go_ms))):
        x[go + i] = go_ms[i]
    for i in range(np.uint64(trials)):
        x[ignore + i], x[moved + i] = rt_ms[i], rt_ms[i] - by_role[SHIFT_ROLE, i]
        step[ignore + i] = step[moved + i] = 1.0
    for piece in range(KNOTS + 1):
        _lay_nodes(spline, knots, knots[piece - 1] if piece else -1e9, work, piece * NODES)
    first = WHOLE + len(go_ms) + 2 * trials
    pieces = np.zeros(2 * trials * minimum, dtype=np.int64)
    for i in range(len(pieces)):
        pieces[i] = _lay_nodes(spline, knots, x[ignore + np.uint64(i)], work, first + i * NODES)
    for i in range(size - grid):
        x[grid + i] = panel.grid[person, FIRST] + i * spacing_ms
    densities(spline, knots, x, f, slope)
    total = 0.0
    for i in range(WHOLE):
        total += weight[i] * f[i]
    for i in range(len(f)):
        f[i] /= total
    if panel.kind == PAUSE:
        for at in (ignore, moved):
            for i in range(np.uint64(trials)):
                step[at + i] = _expit((x[at + i] - by_role[ONSET_ROLE, i]) / PAUSE_SCALE_MS)
    if minimum:
        _survivals(weight, f, pieces, first, step[ignore:end])

    genuine = 1 - strays[FAST, SHARE] - strays[OTHER, SHARE]
    loglik, by_kept = (len(go_ms) + trials) * log(genuine), np.zeros(by_role.shape)
    if spacing_ms:
        kept, by_kept = log_kept(
            panel.kind,
            x[grid],
            spacing_ms,
            f[grid:size],
            panel.go_limits[panel.go_start[person] : panel.go_start[person + 1]],
            panel.limits[panel.start[person] : panel.start[person + 1]],
            by_role,
            1 - genuine,
            by_log_f[grid:size],
            terms[1],
        )
        loglik += kept
    for i in range(go, moved):
        fast = strays[FAST, SCALE] ** 2 + (x[i] - strays[FAST, CENTRE]) ** 2
        other = strays[OTHER, SCALE] ** 2 + (x[i] - strays[OTHER, CENTRE]) ** 2
        both = strays[FAST, SHARE] * strays[FAST, SCALE] * other
        both += strays[OTHER, SHARE] * strays[OTHER, SCALE] * fast
        density[i] = both / (fast * other * pi * genuine)
    for i in range(go, ignore):
        density[i] += f[i]
        by_log_f[i] = f[i] / density[i]
    for i in range(np.uint64(trials)):
        chance, f0, f1 = by_role[CHANCE_ROLE, i], f[ignore + i], f[moved + i]
        s0, s1 = step[ignore + i], step[moved + i]
        whole = density[ignore + i] + (1 - chance * s0) * f0 + chance * s1 * f1
        share0, share1 = (1 - chance * s0) * f0 / whole, chance * s1 * f1 / whole
        density[ignore + i], by_log_f[ignore + i], by_log_f[moved + i] = whole, share0, share1
        by_step = f0 * f1 / whole if minimum else -share1 * (1 - s1) / PAUSE_SCALE_MS
        by_chance = (f1 * s1 - f0 * s0) / whole + by_kept[CHANCE_ROLE, i]
        by_shift = by_step - share1 * slope[moved + i] + by_kept[SHIFT_ROLE, i]
        by_role[SHIFT_ROLE, i] = UNIT_MS * by_shift
        by_role[CHANCE_ROLE, i] = by_chance * (chance * (1 - chance) if panel.logistic else 1.0)
        by_onset = by_step + f0 * chance * s0 * (1 - s0) / PAUSE_SCALE_MS / whole
        by_role[ONSET_ROLE, i] = UNIT_MS * (by_onset + by_kept[ONSET_ROLE, i])
    for i in range(terms.shape[1]):
        terms[0, i] = genuine * density[WHOLE + i]
    if not terms.size:
        if minimum:
            _through_survivals(weight, f, pieces, first, density[ignore:moved], by_log_f)
        _gradient(panel, person, x, weight, f, by_log_f, by_role, gradient)

    # A running product needs a logarithm only every few dozen trials.
    product = 1.0
    for i in range(go, moved):
        product *= density[i]
        if not 1e-200 < product < 1e200:
            loglik, product = loglik + log(product), 1.0
    return loglik + log(product)


@kernel
def _survivals(weight: Floats, f: Floats, pieces: Ints, end: int, step: Floats) -> None:
    """Fills in the steps for MINIMUM, which has 1 - s0 = P(T > x - shift) and s1 = P(T > x)."""
    trials, beyond = len(pieces) // 2, np.zeros(WHOLE + 1)
    for i in range(WHOLE - 1, -1, -1):
        beyond[i] = beyond[i + 1] + weight[i] * f[i]
    for i in range(len(pieces)):
        mass = beyond[(pieces[i] + 1) * NODES]
        for at in range(end + i * NODES, end + (i + 1) * NODES):
            mass += weight[at] * f[at]
        step[i - trials] = mass if i < trials else 1 - mass


@kernel
def _through_survivals(
    weight: Floats, f: Floats, pieces: Ints, end: int, density: Floats, by_log_f: Floats
) -> None:
    """Adds what f contributes through the survival functions of MINIMUM."""
    trials, by_piece = len(density), np.zeros(KNOTS + 1)
    for i in range(len(pieces)):
        factor = f[end - trials + i if i < trials else end - 3 * trials + i] / density[i % trials]
        by_piece[pieces[i]] += factor
        for at in range(end + i * NODES, end + (i + 1) * NODES):
            by_log_f[at] = factor * weight[at] * f[at]
    factor = 0.0
    for piece in range(1, KNOTS + 1):
        factor += by_piece[piece - 1]
        for at in range(piece * NODES, (piece + 1) * NODES):
            by_log_f[at] = factor * weight[at] * f[at]


@vector_kernel
def _gradient(
    panel: Panel,
    person: int,
    x: Floats,
    weight: Floats,
    f: Floats,
    by_log_f: Floats,
    by_role: Floats,
    gradient: Floats,
) -> None:
    """Fills in the gradient by heights and coefficients, from those by log f and by role.

    With B the spline's basis, d log f(x) / d heights = B(x) - E[B], since f is normalised.
    """
    knots, basis, total = panel.knots[person], panel.basis[person], 0.0
    for i in range(len(x)):
        total += by_log_f[i]
    for i in range(WHOLE):
        by_log_f[i] -= total * weight[i] * f[i]
    total = 0.0
    for i in range(len(x)):
        total += by_log_f[i] * (x[i] - knots[0])
    for index in range(HEIGHTS):
        gradient[index] = total * basis[1, index]
    for knot in range(KNOTS - 1):
        total = 0.0
        for i in range(len(x)):
            inner = min(x[i], knots[KNOTS - 1])
            u = max(inner - knots[knot], 0.0)
            total += by_log_f[i] * u * u * (u + 3 * (x[i] - inner))
        for index in range(HEIGHTS):
            gradient[index] += total * basis[2 + knot, index]
    for index in range(len(panel.role)):
        role, total = panel.role[index], 0.0
        column = panel.design[index, panel.start[person] : panel.start[person + 1]]
        for i in range(len(column)):
            total += column[i] * by_role[role, i]
        gradient[HEIGHTS + index] = total
