"""Finding the maximum of a likelihood inside linear limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from chronofit.arrays import Floats
from chronofit.errors import Refusal
from chronofit.fitting.surface import SLACK, Surface

SETTLED = 1e-4
"""A climb has ended when a fresh one gains less log-likelihood than this."""
MOST_CLIMBS = 8
MOST_STEPS = 150
MARGIN = 0.02
"""How far inside the limits a start is put, in scales."""
SUSPECT, JUMP = 0.1, 0.5
"""A spread that ends below the first is restarted at the second, in scales."""

Held = tuple[Floats, float]
"""A combination of the coefficients, and the value that it must have."""


@dataclass(frozen=True, eq=False)
class Optimum:
    coefficients: Floats
    loglik: float
    converged: bool = True


def maximise(surface: Surface) -> Optimum:
    """The best of the model's starts, restarted from any spread that ends suspiciously small."""
    layout = surface.layout
    if not layout.k:
        return Optimum(np.zeros(0), surface.height(np.zeros(0))[0])
    starts = [legal(surface, layout.nearest(start)) for start in surface.model.starts()]
    best = max((_ascend(surface, start) for start in starts), key=lambda found: found.loglik)
    jumped = layout.widened(best.coefficients, SUSPECT, JUMP)
    if jumped is not best.coefficients:
        best = max(best, _ascend(surface, legal(surface, jumped)), key=lambda found: found.loglik)
    best = climb(surface, best.coefficients)
    if not np.isfinite(best.loglik):
        raise Refusal("The model gives these trials no likelihood at any value that was tried.")
    return best


def climb(surface: Surface, start: Floats, held: Held | None = None) -> Optimum:
    """From a legal start to the nearest maximum."""
    best = Optimum(start, surface.height(start)[0])
    for _ in range(MOST_CLIMBS):
        found = _ascend(surface, best.coefficients, held)
        if not found.loglik > best.loglik + SETTLED:
            return max(best, Optimum(found.coefficients, found.loglik), key=lambda it: it.loglik)
        best = Optimum(found.coefficients, found.loglik)
    return Optimum(best.coefficients, best.loglik, converged=False)


def legal(surface: Surface, wanted: Floats, held: Held | None = None) -> Floats:
    """The nearest coefficients inside every limit, and a little way inside where there is room."""
    if held is None and (surface.room(wanted) >= 0).all():
        return wanted
    axes = whitening(surface.layout.metric)
    found = wanted
    for margin in (MARGIN, 0.0):
        found = _minimise(lambda y: (y @ y / 2, y), surface, wanted, axes, held, margin)
        met = held is None or np.isclose(held[0] @ found, held[1])
        if met and (surface.room(found) >= -SLACK).all():
            return found
    rules = dict.fromkeys(
        limit.rule
        for limit, room in zip(surface.rules, surface.room(found), strict=True)
        if room < 0
    )
    raise Refusal(f"No values satisfy the designs: {'; '.join(rules)}.")


def whitening(information: Floats) -> Floats:
    """Axes (columns) along each of which the information is 1."""
    size = np.sqrt(np.diag(information))
    strengths, directions = np.linalg.eigh(information / np.outer(size, size))
    return np.asarray(directions / np.sqrt(np.maximum(strengths, 1e-14)) / size[:, None])


def _ascend(surface: Surface, start: Floats, held: Held | None = None) -> Optimum:
    """SLSQP begins with a unit Hessian, so it runs on axes where that is nearly right."""
    axes = whitening(surface.information(start) + 4 * surface.layout.metric)
    best = Optimum(start, -np.inf)

    def descent(y: Floats) -> tuple[float, Floats]:
        nonlocal best
        coefficients = start + axes @ y
        loglik, gradient = surface.height(coefficients)
        if not np.isfinite(loglik + gradient.sum()):
            return 1e30, np.zeros_like(y)
        if loglik > best.loglik and surface.room(coefficients).min(initial=0) >= -SLACK:
            best = Optimum(coefficients, loglik)
        return -loglik, -gradient @ axes

    _minimise(descent, surface, start, axes, held)
    return best


def _minimise(
    function: Callable[[Floats], tuple[Any, Floats]],
    surface: Surface,
    origin: Floats,
    axes: Floats,
    held: Held | None,
    margin: float = 0.0,
) -> Floats:
    """Over y, where the coefficients are origin + axes @ y."""
    from scipy.optimize import minimize

    walls, room = surface.walls @ axes, surface.room(origin) - margin
    limits: list[Any] = []
    if len(walls):
        limits.append({"type": "ineq", "fun": lambda y: room + walls @ y, "jac": lambda _: walls})
    if held:
        row, gap = held[0] @ axes, held[0] @ origin - held[1]
        limits.append({"type": "eq", "fun": lambda y: gap + row @ y, "jac": lambda _: row})
    found = minimize(
        function,
        np.zeros(len(origin)),
        method="SLSQP",
        jac=True,
        constraints=limits,
        options={"ftol": SETTLED / 10, "maxiter": MOST_STEPS},
    )
    return origin + axes @ found.x
