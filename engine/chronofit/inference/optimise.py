"""Maximising a likelihood under linear constraints, by SLSQP (Kraft, 1988) from several starts."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.inference.objective import ROUNDING, Objective

SETTLED = 1e-4
"""A search has ended when a fresh one gains less log-likelihood than this."""
ROUGH = 1e-3
"""Enough for telling which start leads highest."""
MOST_SEARCHES = 8
MOST_RESTARTS, ELSEWHERE = 3, 0.1
"""Restarts are tried again from a maximum that one found to be this much higher."""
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


def maximise(objective: Objective, near: Floats | None = None) -> Optimum:
    """The best of the model's starts, restarted from any spread that ends suspiciously small.

    Coefficients that are known to be `near` a maximum replace the first start.
    """
    layout = objective.layout
    if not layout.k:
        return Optimum(np.zeros(0), objective.evaluate(np.zeros(0))[0])
    starts = [feasible(objective, layout.nearest(start)) for start in objective.likelihood.starts()]
    if near is not None:
        starts[0] = feasible(objective, layout.widened(near, RESTART))
    best = max(
        (slsqp(objective, start, None, ROUGH) for start in starts),
        key=lambda optimum: optimum.loglik,
    )
    for _ in range(MOST_RESTARTS):
        before, widened = best, layout.widened(best.coefficients, SUSPECT, JUMP)
        starts = [
            layout.nearest(start) for start in objective.likelihood.restarts(layout.values(widened))
        ]
        if widened is not best.coefficients:
            starts.insert(0, widened)
        tops = (slsqp(objective, feasible(objective, start), None, ROUGH) for start in starts)
        best = max([best, *tops], key=lambda top: top.loglik)
        if not best.loglik > before.loglik + ELSEWHERE:
            break
    best = local_maximum(objective, best.coefficients)
    if not np.isfinite(best.loglik):
        raise Refusal("The model gives these trials no likelihood at any value that was tried.")
    return best


def local_maximum(objective: Objective, start: Floats, held: Held | None = None) -> Optimum:
    """From a feasible start to the nearest maximum."""
    best = Optimum(start, objective.evaluate(start)[0])
    for _ in range(MOST_SEARCHES):
        further = slsqp(objective, best.coefficients, held)
        if not further.loglik > best.loglik + SETTLED:
            return max(
                best, Optimum(further.coefficients, further.loglik), key=lambda it: it.loglik
            )
        best = Optimum(further.coefficients, further.loglik)
    return Optimum(best.coefficients, best.loglik, converged=False)


def feasible(objective: Objective, wanted: Floats, held: Held | None = None) -> Floats:
    """The nearest coefficients inside every limit, and a little way inside where there is room.

    This is Lawson and Hanson's least-distance problem, which non-negative least squares solves.
    """
    from scipy.optimize import nnls

    axes = whitening(objective.layout.metric)
    if held:
        row = held[0] @ axes
        wanted = wanted + axes @ row * (held[1] - held[0] @ wanted) / (row @ row)
        axes = along(axes, held[0][None])
    slack = objective.slack(wanted)
    if (slack >= -ROUNDING).all():
        return wanted
    bounds, target = objective.bounds @ axes, np.eye(axes.shape[1] + 1)[-1]
    movable = np.abs(bounds).max(axis=1, initial=0) > 1e-9
    for margin in (MARGIN * movable, 0.0):
        system = np.vstack([bounds.T, margin - slack - ROUNDING / 2])
        pushes = nnls(system, target, maxiter=50 * len(slack))[0]
        rest = system @ pushes - target
        if rest[-1] < -1e-9:
            return np.asarray(wanted - axes @ rest[:-1] / rest[-1])
    rules = dict.fromkeys(limit.rule for limit in compress(objective.rules, pushes > 0))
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


def slsqp(
    objective: Objective, start: Floats, held: Held | None = None, tolerance: float = SETTLED / 10
) -> Optimum:
    """SLSQP begins with a unit Hessian, so it runs on axes where that is nearly right."""
    from scipy.optimize import minimize

    axes = whitening(objective.information(start) + 4 * objective.layout.metric)
    axes = along(axes, held[0][None]) if held else axes
    bounds, slack = objective.bounds @ axes, np.maximum(objective.slack(start), 0)
    best = Optimum(start, -np.inf)

    def descent(y: Floats) -> tuple[float, Floats]:
        nonlocal best
        coefficients = start + axes @ y
        loglik, gradient = objective.evaluate(coefficients)
        if not np.isfinite(loglik + gradient.sum()):
            return 1e30, np.zeros_like(y)
        if loglik > best.loglik and (slack + bounds @ y).min(initial=0) >= -ROUNDING:
            best = Optimum(coefficients, loglik)
        return -loglik, -gradient @ axes

    limits: Any = {"type": "ineq", "fun": lambda y: slack + bounds @ y, "jac": lambda _: bounds}
    if not axes.size:
        return Optimum(start, objective.evaluate(start)[0])
    minimize(
        descent,
        np.zeros(axes.shape[1]),
        method="SLSQP",
        jac=True,
        constraints=limits if len(bounds) else (),
        options={"ftol": tolerance, "maxiter": MOST_STEPS},
    )
    return best
