"""Standard errors and intervals from the shape of the likelihood around its maximum.

Usually that is its curvature. But a likelihood may have a long, bent ridge, on which the curvature
at the top says little about the rest. A model then names a parameter that runs along the ridge.
The ridge is cut into slices across it, each nearly normal, and these are mixed by their
likelihood. Where the ridge is short and straight, both ways give the same result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.designs.layout import Layout
from chronofit.inference.objective import TOUCHING, Objective
from chronofit.inference.optimise import RESTART, Optimum, along, feasible, slsqp, whitening
from chronofit.inference.statistics import Z95

NO_SPREAD = 0.02
"""Below this, in scales, a spread's square is so small that it counts as none."""
SHORT_RIDGE, WIDEST_SLICE = 0.05, 0.32
"""In scales: a standard error below which the curvature is enough, and the longest step."""
FAR_STEP = 1 / 8
"""Far along a flat ridge, a step may be this share of the way from the maximum."""
DEEPEST = 4.0
"""A ridge is followed until the log-likelihood has fallen by this much."""


@dataclass(frozen=True, eq=False)
class Slice:
    top: Optimum
    covariance: Floats
    width: float = 1.0


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Of a layout's quantities, before any is withheld or cut at a bound."""

    values: Floats
    covariance: Floats
    lower: Floats
    upper: Floats


def slices(objective: Objective, best: Optimum) -> list[Slice]:
    """The first is at the maximum."""
    layout, name = objective.layout, objective.likelihood.ridge
    if not layout.k:
        return [Slice(best, np.zeros((0, 0)))]
    axes = _axes(objective, best.coefficients, 1e-6)
    if name and (row := layout.rows(name).mean(axis=0)).any():
        scale = layout.parameters[layout.index[name]].scale
        error = float(np.linalg.norm(row @ axes))
        if error > SHORT_RIDGE * scale:
            return _ridge(
                objective, best, row, min(error, WIDEST_SLICE * scale), WIDEST_SLICE * scale
            )
    curvature = _curvature(objective, best.coefficients, axes)
    return [Slice(best, axes @ np.linalg.solve(curvature, axes.T))]


def _axes(objective: Objective, coefficients: Floats, vagueness: float) -> Floats:
    """Each a standard error long by the gradients' outer product. Rates on a bound stay there.

    A spread at zero is not held, which would make its neighbours' errors too small.
    """
    layout = objective.layout
    information = objective.information(layout.widened(coefficients, NO_SPREAD))
    axes = whitening(information + vagueness * layout.metric)
    held = objective.holds & (objective.slack(coefficients) < TOUCHING)
    return along(axes, objective.bounds[held]) if held.any() else axes


def _curvature(objective: Objective, coefficients: Floats, axes: Floats) -> Floats:
    """Minus the Hessian along the axes. Unless it is that of a regular maximum, the identity."""
    step = max(1e-3, 10 * objective.likelihood.step)
    points, usual = coefficients + step * axes.T, np.eye(axes.shape[1])
    cramped = any(objective.slack(point).min(initial=0) < -1e-6 for point in points)
    if (
        cramped
        or not axes.size
        or objective.layout.widened(coefficients, NO_SPREAD) is not coefficients
    ):
        return usual
    here = objective.evaluate(coefficients)[1]
    change = np.array([here - objective.evaluate(point)[1] for point in points]) @ axes / step
    curvature = (change + change.T) / 2
    if not np.isfinite(curvature).all():
        return usual
    # Far more curvature than information is a straight step leaving a flat, bent ridge.
    least, most = np.linalg.eigvalsh(curvature)[[0, -1]]
    return np.asarray(curvature) if least > 1e-2 and most < 50 else usual


def _ridge(
    objective: Objective, best: Optimum, row: Floats, step: float, most: float
) -> list[Slice]:
    tops = [
        best,
        *_follow(objective, best, row, step, most),
        *_follow(objective, best, row, -step, most),
    ]
    places = np.array([row @ top.coefficients for top in tops])
    order = np.argsort(places)
    gaps = np.diff(places[order], prepend=places.min(), append=places.max() + step)
    widths = ((gaps[:-1] + gaps[1:]) / 2)[np.argsort(order)]
    parts = []
    for top, width in zip(tops, widths, strict=True):
        # Only at the maximum may a direction be wholly unknown.
        axes = along(_axes(objective, top.coefficients, 1e-6 if top is best else 0.1), row[None])
        thickness = np.outer(row, row) / (row @ row) ** 2 * width**2 / 12
        parts.append(Slice(top, axes @ axes.T + thickness, width))
    return parts


def _follow(
    objective: Objective, best: Optimum, row: Floats, step: float, most: float
) -> Iterator[Optimum]:
    layout, name = objective.layout, objective.likelihood.ridge
    parameter, offset = layout.parameters[layout.index[name]], layout.offset[layout.index[name]]
    low, high = parameter.low - offset.mean(), parameter.high - offset.mean()
    last, trend = best, np.zeros(layout.k)
    while last.loglik > best.loglik - DEEPEST:
        here = float(row @ last.coefficients)
        there = min(max(here + step, low), high)
        if abs(there - here) < 0.1 * abs(step):
            return
        start = layout.widened(last.coefficients + trend * (there - here), RESTART)
        try:
            top = slsqp(objective, feasible(objective, start, (row, there)), (row, there), 5e-3)
        except Refusal:
            return
        if not np.isfinite(top.loglik):
            return
        yield top
        if last.loglik - top.loglik < 0.4:
            longest = max(most, FAR_STEP * abs(there - float(row @ best.coefficients)))
            step = min(max(1.5 * step, -longest), longest)
        last, trend = top, (top.coefficients - last.coefficients) / (there - here)


def uncertainty(layout: Layout, parts: Sequence[Slice]) -> Uncertainty:
    """The covariance is the mixture's second moment about the estimate.

    An interval is the estimate +- 1.96 standard errors, extended to the mixture's own 2.5% and
    97.5% points. A spread is treated through its square, which stays regular near zero.
    """
    quantities = layout.quantities
    squared = np.array([item.parameter.spread and not item.coefficient for item in quantities])
    least = NO_SPREAD * np.array([item.parameter.scale for item in quantities])
    values = np.array([[it.value(part.top.coefficients) for it in quantities] for part in parts])
    stretch = np.where(squared, 2 * np.maximum(values, least), 1)
    means = np.where(squared, values**2, values)
    rows = np.array([[it.gradient(part.top.coefficients) for it in quantities] for part in parts])
    rows = rows * stretch[..., None]
    within = rows @ np.array([part.covariance for part in parts]) @ rows.swapaxes(1, 2)
    logliks = np.array([part.top.loglik for part in parts])
    weights = np.exp(logliks - logliks.max()) * [part.width for part in parts]
    weights /= weights.sum()
    away = means - means[0]
    covariance = np.tensordot(weights, within, 1) + (away.T * weights) @ away
    error = np.sqrt(np.maximum(np.diag(covariance), 0))
    reach = np.array([[-Z95], [Z95]]) * error
    if len(parts) > 1:
        spreads = np.sqrt(np.maximum(np.einsum("gii->gi", within), 1e-24))
        tails = _quantiles(weights, away, spreads, error)
        reach = np.array([np.minimum(reach[0], tails[0]), np.maximum(reach[1], tails[1])])
    ends = means[0] + reach
    lower, upper = np.where(squared, np.sqrt(np.maximum(ends, 0)), ends)
    return Uncertainty(values[0], covariance / np.outer(stretch[0], stretch[0]), lower, upper)


def _quantiles(weights: Floats, means: Floats, spreads: Floats, error: Floats) -> Floats:
    """Of normal mixtures, one a column, by bisection within Chebyshev's bound."""
    points, step = np.zeros((2, 1, len(error))), 3.2 * error
    for _ in range(14):
        below = weights @ special.ndtr((points - means) / spreads) < [[0.025], [0.975]]
        points += np.where(below, step, -step)[:, None]
        step = step / 2
    return points[:, 0]
