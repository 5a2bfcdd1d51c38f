"""One participant's log-likelihood and its gradient, for every model.

The go density f is a natural cubic spline in log density, with exponential tails. A point
holds its heights at the knots and then the model's coefficients. Every model's density on an
ignore trial has the form  w0 f(x) + w1 f(x - shift).
"""

from math import exp, inf, log, pi
from typing import NamedTuple

import numpy as np

from chronofit.arrays import Floats, Ints
from chronofit.jit import kernel
from chronofit.stopping.processes import MINIMUM, MIXTURE, PAUSE, PAUSE_SCALE_MS

KNOTS = 7
HEIGHTS = KNOTS - 1
"""One height is held at zero, since the density is normalised."""
SHIFT_ROLE, CHANCE_ROLE, ONSET_ROLE = range(3)
UNIT_MS = 100.0
"""Times among the coefficients are in this unit, so that all of them are of order one."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


class Panel(NamedTuple):
    """The trials of one or more people, one after another, and a model's design for them."""

    go_ms: Floats
    go_start: Ints
    rt_ms: Floats
    start: Ints
    knots: Floats
    """[person, knot]"""
    basis: Floats
    """[person, piece, power, height]: the polynomial that each height adds to each piece."""
    strays: Floats
    """[person, kind, 3]: the share, Cauchy centre and scale of fast strays and of any others."""
    delay_ms: Floats
    offset_ms: Floats
    """The part of each trial's shift that is not estimated."""
    design: Floats
    """[trial, coefficient]"""
    role: Ints
    """Whether each coefficient adds to the shift, the chance or the onset of a pause."""
    kind: int
    logistic: bool
    """The chance is on the logit scale."""


@kernel
def locate(knots: Floats, x: float) -> tuple[int, float]:
    """The piece that holds x, and the distance from the knot at which its polynomial starts."""
    piece = 0
    for knot in range(KNOTS):
        piece += x >= knots[knot]
    return piece, x - knots[max(piece - 1, 0)]


@kernel
def height(spline: Floats, piece: int, u: float) -> float:
    inner = spline[piece, 1] + u * (spline[piece, 2] + u * spline[piece, 3])
    return float(spline[piece, 0] + u * inner)


@kernel
def _add_powers(moments: Floats, piece: int, u: float, weight: float) -> None:
    for power in range(4):
        moments[piece, power] += weight
        weight *= u


@kernel
def _add_mass(
    moments: Floats, spline: Floats, knots: Floats, piece: int, u: float, weight: float
) -> float:
    """The integral of exp(spline) from u to the piece's end. Adds its weighted moments."""
    if piece in (0, KNOTS):
        slope, at_u = spline[piece, 1], exp(height(spline, piece, u))
        at_end = exp(spline[0, 0]) if piece == 0 else 0.0
        mass = (at_end - at_u) / slope
        moments[piece, 0] += weight * mass
        moments[piece, 1] -= weight * ((u * at_u if at_u > 0 else 0.0) + mass) / slope
        return float(mass)
    half, mass = (knots[piece] - knots[piece - 1] - u) / 2, 0.0
    for node in range(len(_NODES)):
        at = u + half * (1 + _NODES[node])
        part = half * _WEIGHTS[node] * exp(height(spline, piece, at))
        _add_powers(moments, piece, at, weight * part)
        mass += part
    return float(mass)


@kernel
def normalised(panel: Panel, person: int, point: Floats) -> tuple[Floats, Floats]:
    """The log density's polynomials, and the moments of each piece. NaN if it is no density."""
    spline, whole = np.zeros((KNOTS + 1, 4)), np.zeros((KNOTS + 1, 4))
    for piece in range(KNOTS + 1):
        for power in range(4):
            for index in range(HEIGHTS):
                spline[piece, power] += panel.basis[person, piece, power, index] * point[index]
    total = 0.0 if spline[0, 1] > 0 > spline[KNOTS, 1] else np.nan
    for piece in range(KNOTS + 1):
        total += _add_mass(whole, spline, panel.knots[person], piece, 0.0 if piece else -1e9, 1.0)
    for piece in range(KNOTS + 1):
        spline[piece, 0] -= log(total)
        for power in range(4):
            whole[piece, power] /= total
    return spline, whole


@kernel
def _survival(
    moments: Floats, spline: Floats, whole: Floats, knots: Floats, x: float, weight: float
) -> float:
    """P(T > x). Adds the weighted moments of that tail."""
    piece, u = locate(knots, x)
    mass = _add_mass(moments, spline, knots, piece, u, weight)
    for later in range(piece + 1, KNOTS + 1):
        mass += whole[later, 0]
        for power in range(4):
            moments[later, power] += weight * whole[later, power]
    return mass


@kernel
def predictors(design: Floats, role: Ints, trial: int, point: Floats) -> tuple[float, float, float]:
    """What the coefficients add to the shift in ms, the chance, and the onset in ms."""
    shift = chance = onset = 0.0
    for index in range(len(role)):
        term = design[trial, index] * point[HEIGHTS + index]
        shift += term if role[index] == SHIFT_ROLE else 0.0
        chance += term if role[index] == CHANCE_ROLE else 0.0
        onset += term if role[index] == ONSET_ROLE else 0.0
    return UNIT_MS * shift, chance, UNIT_MS * onset


@kernel
def expit(x: float) -> float:
    return 1 / (1 + exp(-x))


@kernel
def _cauchy_sum(strays: Floats, x: float) -> float:
    fast = strays[0, 2] ** 2 + (x - strays[0, 1]) ** 2
    other = strays[1, 2] ** 2 + (x - strays[1, 1]) ** 2
    weighted = strays[0, 0] * strays[0, 2] * other + strays[1, 0] * strays[1, 2] * fast
    return float(weighted / (fast * other))


@kernel
def score(panel: Panel, person: int, point: Floats, gradient: Floats) -> float:
    """The log-likelihood of RTs in ms. Fills in its gradient.

    The gradient in the heights is linear in the weighted powers of each RT's distance from its
    knot, so the loops only sum those (`moments`), and `inside` sums their weights.
    """
    spline, whole = normalised(panel, person, point)
    if not np.isfinite(spline[0, 0]):
        return -inf
    knots, design, role, kind = panel.knots[person], panel.design, panel.role, panel.kind
    strays = panel.strays[person]
    genuine = 1 - strays[0, 0] - strays[1, 0]
    stray_weight = 1 / (pi * genuine)
    moments = np.zeros((KNOTS + 1, 4))
    gradient[:] = 0
    # A running product needs a logarithm only every few dozen trials.
    loglik, product, inside = 0.0, 1.0, 0.0
    for trial in range(panel.go_start[person], panel.go_start[person + 1]):
        piece, u = locate(knots, panel.go_ms[trial])
        density = exp(height(spline, piece, u))
        stray = stray_weight * _cauchy_sum(strays, panel.go_ms[trial])
        share = density / (density + stray)
        _add_powers(moments, piece, u, share)
        inside += share
        product *= genuine * (density + stray)
        if not 1e-200 < product < 1e200:
            loglik, product = loglik + log(product), 1.0
    for trial in range(panel.start[person], panel.start[person + 1]):
        shift, chance, onset = predictors(design, role, trial, point)
        chance = expit(chance) if panel.logistic else chance
        x = panel.rt_ms[trial]
        moved = x - shift - panel.offset_ms[trial]
        (piece0, u0), (piece1, u1) = locate(knots, x), locate(knots, moved)
        f0, f1 = exp(height(spline, piece0, u0)), exp(height(spline, piece1, u1))
        w0, w1, by_shift, by_chance, by_onset = 0.0, 1.0, 0.0, 0.0, 0.0
        if kind == MIXTURE:
            w0, w1, by_chance = 1 - chance, chance, f1 - f0
        elif kind == PAUSE:
            onset += panel.delay_ms[trial]
            s0, s1 = expit((x - onset) / PAUSE_SCALE_MS), expit((moved - onset) / PAUSE_SCALE_MS)
            w0, w1, by_chance = 1 - chance * s0, chance * s1, f1 * s1 - f0 * s0
            by_shift = -f1 * w1 * (1 - s1) / PAUSE_SCALE_MS
            by_onset = by_shift + f0 * chance * s0 * (1 - s0) / PAUSE_SCALE_MS
        elif kind == MINIMUM:
            w0 = _survival(moments, spline, whole, knots, moved, 0.0)
            w1 = _survival(moments, spline, whole, knots, x, 0.0)
            by_shift = f0 * f1
        density = w0 * f0 + w1 * f1 + stray_weight * _cauchy_sum(strays, x)
        share0, share1 = w0 * f0 / density, w1 * f1 / density
        _add_powers(moments, piece0, u0, share0)
        _add_powers(moments, piece1, u1, share1)
        inside += share0 + share1
        if kind == MINIMUM:
            _survival(moments, spline, whole, knots, moved, f0 / density)
            _survival(moments, spline, whole, knots, x, f1 / density)
            inside += share0 + share1
        slope = spline[piece1, 1] + u1 * (2 * spline[piece1, 2] + 3 * u1 * spline[piece1, 3])
        by_role = (
            UNIT_MS * (by_shift / density - share1 * slope),
            by_chance / density * (chance * (1 - chance) if panel.logistic else 1.0),
            UNIT_MS * by_onset / density,
        )
        for index in range(len(role)):
            gradient[HEIGHTS + index] += design[trial, index] * by_role[role[index]]
        product *= genuine * density
        if not 1e-200 < product < 1e200:
            loglik, product = loglik + log(product), 1.0
    for piece in range(KNOTS + 1):
        for power in range(4):
            excess = moments[piece, power] - inside * whole[piece, power]
            for index in range(HEIGHTS):
                gradient[index] += excess * panel.basis[person, piece, power, index]
    return loglik + log(product)
