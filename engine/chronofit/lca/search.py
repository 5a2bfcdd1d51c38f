"""Fitting a simulated likelihood, which is smooth only at a distance.

Slopes are taken over about a standard error, along axes that follow the likelihood's ridge, so
that they measure the ridge and not the simulation's ripples. Steps are Fisher scoring, damped.
"""

from dataclasses import dataclass, replace
from math import inf, sqrt
from typing import Any

import numpy as np

from chronofit.arrays import Floats
from chronofit.errors import Refusal
from chronofit.fitting.fitted import FEW_TRIALS, NOT_CONVERGED
from chronofit.fitting.intervals import HIGHEST, Profile
from chronofit.fitting.layout import Quantity
from chronofit.fitting.optimise import Held, Optimum, along, legal, whitening
from chronofit.fitting.surface import TOUCHING, Surface
from chronofit.fitting.uncertainty import Z95, Slice, uncertainty
from chronofit.lca.free import Full
from chronofit.lca.report import Cautious

REACH = 0.3
"""The longest distance over which a slope is taken, in scales."""
SETTLED = 0.05
MOST_STEPS = 40
ROUGH = 0.125
"""The share of the paths with which the starts are tried."""
CHECKS = 8
PROFILE_POINTS = 7


@dataclass(frozen=True, eq=False)
class Place(Optimum):
    information: Floats | None = None
    """As last measured on the way here."""


def _height(model: Full, coefficients: Floats) -> tuple[float, Floats]:
    found = model.likelihoods(model.layout.bounded(coefficients))
    return float(np.log(found) @ model.weights), found


def _scores(model: Full, coefficients: Floats, axes: Floats, here: Floats) -> Floats:
    """[axis, trial]. A probe may pass a limit: the equations hold for a negative leak too."""
    ahead, behind = (
        np.array([model.likelihoods(model.layout.values(coefficients + way)) for way in ways])
        for ways in (axes.T, -axes.T)
    )
    return np.asarray((ahead - behind) / 2 / np.maximum(here, np.abs(ahead + behind) / 2))


def _step(gradient: Floats, curvature: Floats, walls: Floats, room: Floats) -> Floats:
    """The top of a quadratic, inside the walls."""
    from scipy.optimize import minimize

    axes = whitening(curvature)
    top, walls = gradient @ axes, walls @ axes
    if (room + walls @ top >= 0).all():
        return np.asarray(axes @ top)
    limits: Any = {"type": "ineq", "fun": lambda y: room + walls @ y, "jac": lambda _: walls}
    found = minimize(
        lambda y: (y @ y / 2 - top @ y, y - top),
        0 * top,
        method="SLSQP",
        jac=True,
        constraints=limits,
    )
    return np.asarray(axes @ found.x)


def climb(model: Full, start: Place, held: Held | None = None, settled: float = SETTLED) -> Place:
    surface, metric = Surface(model), model.layout.metric
    coefficients = legal(surface, start.coefficients, held)
    information = len(model.cell) * metric if start.information is None else start.information
    (loglik, here), damping = _height(model, coefficients), 4.0
    for _ in range(MOST_STEPS):
        if len(coefficients) <= bool(held):
            break
        frame = information + metric / REACH**2
        axes = along(whitening(frame), held[0][None]) if held else whitening(frame)
        scores = _scores(model, coefficients, axes, here)
        gradient, outer = scores @ model.weights, (scores * model.weights) @ scores.T
        if not held:
            information = frame @ axes @ outer @ axes.T @ frame
        walls, room = surface.walls @ axes, np.maximum(surface.room(coefficients), 0)
        before, origin, stride = loglik, coefficients, 1.0
        for _ in range(6):
            curvature = (outer + damping * axes.T @ metric @ axes) / stride
            tried = origin + axes @ _step(gradient, curvature, walls, room)
            height, found = _height(model, tried)
            if height > loglik:
                coefficients, loglik, here, stride = tried, height, found, 2 * stride
            elif loglik > before:
                break
            else:
                damping, stride = 4 * damping, stride / 1.4
        damping = max(damping / 3, 0.3)
        if loglik - before < settled:
            break
    else:
        return Place(coefficients, loglik, False, information)
    return Place(coefficients, loglik, True, information)


def fit_full(model: Full, random: np.random.Generator) -> tuple[Cautious, Place]:
    """The fit as fresh noise finds it, and the top that the search reached with its own noise."""
    layout, rough = model.layout, model.with_noise(model.seed, ROUGH)
    tops = [
        climb(rough, Place(layout.nearest(start), -inf), settled=0.5) for start in model.starts()
    ]
    best = climb(model, max(tops, key=lambda top: _height(model, top.coefficients)[0]))
    others = [model.with_noise(int(seed)) for seed in random.integers(2**62, size=CHECKS)]
    heights, likelihoods = zip(
        *(_height(other, best.coefficients) for other in others), strict=True
    )
    here, noise = np.mean(likelihoods, axis=0), float(np.std(heights, ddof=1))
    flags = list(model.doubts(layout.bounded(best.coefficients)))
    flags += [NOT_CONVERGED] * (not best.converged)
    flags += [FEW_TRIALS] * (len(model.cell) < 5 * layout.k)
    if best.loglik - np.mean(heights) > 2 + 4 * noise:
        flags.append("the fit is worse on fresh noise, and needs more simulation effort")
    values = layout.values(best.coefficients)
    flags += [
        f"{item.name} is at the end of the range searched"
        for index, item in enumerate(layout.parameters)
        for end in {item.low, item.high} - set(item.attainable)
        if index in layout.owner and np.abs(values[index] - end).min() < TOUCHING * item.scale
    ]
    optimum = Optimum(best.coefficients, float(np.log(here) @ model.weights), best.converged)
    covariance = _covariance(others[0], others[1], best, here)
    known = uncertainty(layout, [Slice(optimum, covariance)])
    return Cautious(model, optimum, known, tuple(flags), noise=noise), best


def _covariance(one: Full, other: Full, best: Place, here: Floats) -> Floats:
    """Squared slopes would count noise as information. Products of independent slopes do not."""
    if best.information is None or not one.layout.k:
        return np.zeros((0, 0))
    axes = whitening(best.information + one.layout.metric / REACH**2)
    first, second = (_scores(model, best.coefficients, axes, here) for model in (one, other))
    product = (first * one.weights) @ second.T
    strengths, directions = np.linalg.eigh((product + product.T) / 2)
    axes = axes @ directions / np.sqrt(np.maximum(strengths, 1e-3))
    return np.asarray(axes @ axes.T)


def profile(fitted: Cautious, model: Full, best: Place, quantity: Quantity) -> Profile:
    """An end that the walk does not reach is infinite."""
    index = model.layout.quantities.index(quantity)
    value, se = fitted.uncertainty.values[index], sqrt(fitted.uncertainty.covariance[index, index])
    parameter, row = quantity.parameter, quantity.gradient(best.coefficients)
    low, high = (-inf, inf) if quantity.coefficient else (parameter.low, parameter.high)
    stride = se if quantity.coefficient else min(se, parameter.scale / 3)
    assert best.information is not None
    along_ridge = np.linalg.solve(best.information + model.layout.metric, row)
    along_ridge /= row @ along_ridge
    heights = {value: best.loglik}
    for sign in (-1, 1):
        place, last = best, value
        for point in range(1, PROFILE_POINTS + 1):
            wanted = min(max(value + sign * stride * point**1.25, low), high)
            if abs(wanted - last) < stride / 100:
                break
            held = row, wanted - value + row @ best.coefficients
            guess = replace(place, coefficients=place.coefficients + along_ridge * (wanted - last))
            try:
                place, last = climb(model, guess, held, 2 * SETTLED), wanted
            except Refusal:
                break
            heights[wanted] = place.loglik
            if 2 * (best.loglik - place.loglik) > HIGHEST:
                break
    values, logliks = np.array(sorted(heights.items())).T
    rises = 2 * (logliks.max() - logliks)
    inside = np.flatnonzero(rises <= Z95**2)

    def end(last: int, beyond: int, otherwise: float) -> float:
        if not 0 <= beyond < len(values):
            return otherwise
        roots = [sqrt(rises[last]), sqrt(rises[beyond])]
        return float(np.interp(Z95, roots, values[[last, beyond]]))

    lower, upper = end(inside[0], inside[0] - 1, -inf), end(inside[-1], inside[-1] + 1, inf)
    return Profile(quantity, values, rises, lower, upper)
