"""Finding the maximum of a likelihood inside linear limits."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.inference.objective import SLACK, Surface

SETTLED = 1e-4
"""A climb has ended when a fresh one gains less log-likelihood than this."""
ROUGH = 1e-3
"""Enough for telling which start leads highest."""
MOST_CLIMBS = 8
MOST_JUMPS, ELSEWHERE = 3, 0.1
"""The search jumps again from a maximum that a jump found to be this much higher."""
MOST_STEPS = 150
MARGIN = 0.02
"""How far inside the limits a start is put, in scales."""
SUSPECT, JUMP = 0.1, 0.5
"""A spread that ends below the first is restarted at the second, in scales."""
RESTART = 0.25
"""The least spread from which a refit starts, in scales. From zero it could not grow."""

Held = tuple[Floats, float]
"""A combination of the coefficients, and the value that it must have."""


@dataclass(frozen=True, eq=False)
class Optimum:
    coefficients: Floats
    loglik: float
    converged: bool = True


def maximise(surface: Surface, near: Floats | None = None) -> Optimum:
    """The best of the model's starts, restarted from any spread that ends suspiciously small.

    Coefficients that are known to be `near` a maximum replace the first start.
    """
    layout = surface.layout
    if not layout.k:
        return Optimum(np.zeros(0), surface.height(np.zeros(0))[0])
    starts = [legal(surface, layout.nearest(start)) for start in surface.model.starts()]
    if near is not None:
        starts[0] = legal(surface, layout.widened(near, RESTART))
    best = max(
        (ascend(surface, start, None, ROUGH) for start in starts), key=lambda found: found.loglik
    )
    for _ in range(MOST_JUMPS):
        before, widened = best, layout.widened(best.coefficients, SUSPECT, JUMP)
        starts = [layout.nearest(start) for start in surface.model.jumps(layout.values(widened))]
        if widened is not best.coefficients:
            starts.insert(0, widened)
        tops = (ascend(surface, legal(surface, start), None, ROUGH) for start in starts)
        best = max([best, *tops], key=lambda top: top.loglik)
        if not best.loglik > before.loglik + ELSEWHERE:
            break
    best = climb(surface, best.coefficients)
    if not np.isfinite(best.loglik):
        raise Refusal("The model gives these trials no likelihood at any value that was tried.")
    return best


def climb(surface: Surface, start: Floats, held: Held | None = None) -> Optimum:
    """From a legal start to the nearest maximum."""
    best = Optimum(start, surface.height(start)[0])
    for _ in range(MOST_CLIMBS):
        found = ascend(surface, best.coefficients, held)
        if not found.loglik > best.loglik + SETTLED:
            return max(best, Optimum(found.coefficients, found.loglik), key=lambda it: it.loglik)
        best = Optimum(found.coefficients, found.loglik)
    return Optimum(best.coefficients, best.loglik, converged=False)


def legal(surface: Surface, wanted: Floats, held: Held | None = None) -> Floats:
    """The nearest coefficients inside every limit, and a little way inside where there is room.

    This is Lawson and Hanson's least-distance problem, which non-negative least squares solves.
    """
    from scipy.optimize import nnls

    axes = whitening(surface.layout.metric)
    if held:
        row = held[0] @ axes
        wanted = wanted + axes @ row * (held[1] - held[0] @ wanted) / (row @ row)
        axes = along(axes, held[0][None])
    room = surface.room(wanted)
    if (room >= -SLACK).all():
        return wanted
    walls, target = surface.walls @ axes, np.eye(axes.shape[1] + 1)[-1]
    movable = np.abs(walls).max(axis=1, initial=0) > 1e-9
    for margin in (MARGIN * movable, 0.0):
        system = np.vstack([walls.T, margin - room - SLACK / 2])
        pushes = nnls(system, target, maxiter=50 * len(room))[0]
        rest = system @ pushes - target
        if rest[-1] < -1e-9:
            return np.asarray(wanted - axes @ rest[:-1] / rest[-1])
    rules = dict.fromkeys(limit.rule for limit in compress(surface.rules, pushes > 0))
    raise Refusal(f"No values suit the designs and the held values: {'; '.join(rules)}.")


def whitening(information: Floats) -> Floats:
    """Axes (columns) along each of which the information is 1."""
    size = np.sqrt(np.diag(information))
    strengths, directions = np.linalg.eigh(information / size / size[:, None])
    return np.asarray(directions / np.sqrt(np.maximum(strengths, 1e-14)) / size[:, None])


def along(axes: Floats, rows: Floats) -> Floats:
    """As many such axes as leave these combinations of the coefficients unchanged."""
    _, sizes, turned = np.linalg.svd(rows @ axes)
    return np.asarray(axes @ turned[(sizes > 1e-10 * sizes.max()).sum() :].T)


def ascend(
    surface: Surface, start: Floats, held: Held | None = None, tolerance: float = SETTLED / 10
) -> Optimum:
    """SLSQP begins with a unit Hessian, so it runs on axes where that is nearly right."""
    from scipy.optimize import minimize

    axes = whitening(surface.information(start) + 4 * surface.layout.metric)
    axes = along(axes, held[0][None]) if held else axes
    walls, room = surface.walls @ axes, np.maximum(surface.room(start), 0)
    best = Optimum(start, -np.inf)

    def descent(y: Floats) -> tuple[float, Floats]:
        nonlocal best
        coefficients = start + axes @ y
        loglik, gradient = surface.height(coefficients)
        if not np.isfinite(loglik + gradient.sum()):
            return 1e30, np.zeros_like(y)
        if loglik > best.loglik and (room + walls @ y).min(initial=0) >= -SLACK:
            best = Optimum(coefficients, loglik)
        return -loglik, -gradient @ axes

    limits: Any = {"type": "ineq", "fun": lambda y: room + walls @ y, "jac": lambda _: walls}
    if not axes.size:
        return Optimum(start, surface.height(start)[0])
    minimize(
        descent,
        np.zeros(axes.shape[1]),
        method="SLSQP",
        jac=True,
        constraints=limits if len(walls) else (),
        options={"ftol": tolerance, "maxiter": MOST_STEPS},
    )
    return best
