"""Fitting a simulated likelihood, which is smooth only at a distance.

Gradients are taken over about a standard error, along axes that follow the likelihood's ridge, so
that they measure the ridge and not the simulation's ripples. Steps are Fisher scoring, damped.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf, sqrt
from typing import Any

import numpy as np

from chronofit.analyses.lca.report import Cautious
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.designs.layout import Layout, Quantity
from chronofit.inference.checks import misfits
from chronofit.inference.fitted import search_flags
from chronofit.inference.intervals import HIGHEST, Profile
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import RESTART, Optimum, along, feasible, whitening
from chronofit.inference.statistics import Z95
from chronofit.inference.uncertainty import NO_SPREAD, Slice, Uncertainty, uncertainty
from chronofit.models.lca.free import Full
from chronofit.tasks.choice_rt.likelihood import TrialLikelihood

REACH = 0.3
"""The longest distance over which a slope is taken, in scales."""
SETTLED = 0.1
MOST_STEPS = 40
ROUGH = 0.125
"""The share of the paths with which a distant start is brought near its top."""
CORNERS = (
    {"leak": 0.0, "inhibition": 0.0},
    {"leak": 2.0, "inhibition": 0.0},
    {"leak": 0.0, "inhibition": 2.0},
    {"leak": 1.0, "inhibition": 0.5, "inputs": 2.5},
    {"leak": 1.5, "inhibition": 1.5, "inputs": 4.5},
)
"""Far apart on the ridge: values, in scales, at which the other parameters are fitted again."""
FLAT = 1.2
"""The standard error, in scales, of a direction about which the data say nothing."""
ALLOWED = Z95**2 / 2 + 1
"""The fall in log-likelihood inside an interval, with 1 more for noise and a rough search."""
CHECKS = 8
NOISY, MORE = 1.5, 4
"""If the log-likelihood's SD is above the first, the paths are multiplied by the second."""
PROFILE_POINTS = 7


@dataclass(frozen=True, eq=False)
class Place:
    coefficients: Floats
    information: Floats
    """As last measured on the way here."""
    loglik: float = -inf
    converged: bool = True

    def moved(self, rows: Floats, change: Floats, metric: Floats) -> Floats:
        """The coefficients after these combinations of them change, and the rest follow."""
        ways = np.linalg.solve(self.information + metric / REACH**2, rows.T)
        return np.asarray(self.coefficients + ways @ np.linalg.solve(rows @ ways, change))


def _full(likelihood: TrialLikelihood) -> Full:
    assert isinstance(likelihood.model, Full)
    return likelihood.model


def with_noise(likelihood: TrialLikelihood, seed: int | None, share: float = 1) -> TrialLikelihood:
    """With another seed, unless that is None, and this share of the paths."""
    model = _full(likelihood)
    seed = model.seed if seed is None else seed
    return likelihood.with_model(Full(seed, share * model.effort))


def _evaluate(likelihood: TrialLikelihood, coefficients: Floats) -> tuple[float, Floats]:
    chances = likelihood.likelihoods(likelihood.layout.bounded(coefficients))
    return float(np.log(chances) @ likelihood.weights), chances


def _scores(
    likelihood: TrialLikelihood, coefficients: Floats, axes: Floats, here: Floats
) -> Floats:
    """[axis, trial]. A probe may pass a limit: the equations hold for a negative leak too."""
    ahead, behind = (
        np.array(
            [likelihood.likelihoods(likelihood.layout.values(coefficients + way)) for way in ways]
        )
        for ways in (axes.T, -axes.T)
    )
    return np.asarray((ahead - behind) / 2 / np.maximum(here, np.abs(ahead + behind) / 2))


def _axes(information: Floats, held: Floats | None) -> Floats:
    return whitening(information) if held is None else along(whitening(information), held)


def _step(gradient: Floats, curvature: Floats, bounds: Floats, slack: Floats) -> Floats:
    """The top of a quadratic, inside the bounds."""
    from scipy.optimize import minimize

    axes = whitening(curvature)
    top, bounds = gradient @ axes, bounds @ axes
    movable = np.abs(bounds).max(axis=1, initial=0) > 1e-9
    bounds, slack = bounds[movable], slack[movable]
    if (slack + bounds @ top >= 0).all():
        return np.asarray(axes @ top)

    def distance(y: Floats) -> tuple[float, Floats]:
        return float(y @ y / 2 - top @ y), y - top

    limits: Any = {"type": "ineq", "fun": lambda y: slack + bounds @ y, "jac": lambda _: bounds}
    solution = minimize(distance, np.zeros_like(top), method="SLSQP", jac=True, constraints=limits)
    return np.asarray(axes @ solution.x)


def local_maximum(
    likelihood: TrialLikelihood, start: Place, held: Floats | None = None, settled: float = SETTLED
) -> Place:
    """From a feasible start. The rows of `held` are combinations that keep their values."""
    objective, metric = Objective(likelihood), likelihood.layout.metric
    coefficients, information = start.coefficients, start.information
    (loglik, here), damping = _evaluate(likelihood, coefficients), 4.0
    if len(coefficients) == (0 if held is None else len(held)):
        return Place(coefficients, information, loglik)
    for _ in range(MOST_STEPS):
        frame = information + metric / REACH**2
        axes = _axes(frame, held)
        scores = _scores(likelihood, coefficients, axes, here)
        gradient, outer = scores @ likelihood.weights, (scores * likelihood.weights) @ scores.T
        # What was known of the held directions stays as it was.
        measured = frame @ axes
        rest = np.eye(len(axes)) - axes @ measured.T
        information = measured @ outer @ measured.T + rest.T @ information @ rest
        bounds, slack = objective.bounds @ axes, np.maximum(objective.slack(coefficients), 0)
        before, origin, stride = loglik, coefficients, 1.0
        for _ in range(5):
            curvature = (outer + damping * axes.T @ metric @ axes) / stride
            tried = origin + axes @ _step(gradient, curvature, bounds, slack)
            reached, chances = _evaluate(likelihood, tried)
            if reached > loglik:
                coefficients, loglik, here, stride = tried, reached, chances, 2 * stride
            elif loglik > before:
                break
            else:
                damping, stride = 5 * damping, stride / 1.6
        damping = max(damping / 3, 0.3)
        if loglik - before < settled:
            return Place(coefficients, information, loglik)
    return Place(coefficients, information, loglik, converged=False)


def _approach(likelihood: TrialLikelihood, start: Floats, held: Floats | None = None) -> Place:
    """Searches with few paths, and evaluates with all of them."""
    unknown = len(likelihood.cell) * likelihood.layout.metric
    start = feasible(Objective(likelihood), likelihood.layout.widened(start, RESTART))
    top = local_maximum(
        with_noise(likelihood, None, ROUGH), Place(start, unknown), held, settled=0.3
    )
    return Place(top.coefficients, top.information, _evaluate(likelihood, top.coefficients)[0])


def _corners(likelihood: TrialLikelihood, best: Place) -> Iterator[tuple[Place, Floats]]:
    """Each corner's top, and the rows that were held."""
    layout = likelihood.layout
    before = layout.bounded(best.coefficients)
    for corner in dict.fromkeys(
        tuple((layout.index[x], size) for x, size in it.items() if layout.matrices[x].k)
        for it in CORNERS
    ):
        values, held = before.copy(), np.isin(layout.owner, [index for index, _ in corner])
        for index, size in corner:
            parameter = layout.parameters[index]
            values[index] = min(size * parameter.scale, 0.8 * parameter.high)
        if corner:
            steadied = _full(likelihood).steadied(
                layout.named(values), layout.named(before), likelihood.setup
            )
            start = layout.nearest(steadied.matrix)
            yield _approach(likelihood, start, np.eye(layout.k)[held]), np.eye(layout.k)[held]


def fit_full(likelihood: TrialLikelihood, random: np.random.Generator) -> tuple[Cautious, Place]:
    """The fit as fresh noise finds it, and the top that the search reached with its own noise.

    The ridge bends, so the curvature at its top says little about the rest of it. Intervals also
    take in the corners.
    """
    layout = likelihood.layout
    first = _approach(likelihood, layout.nearest(likelihood.starts()[0]))
    corners = list(_corners(likelihood, first))
    best = max([first, *(top for top, _ in corners)], key=lambda top: top.loglik)
    for share in (1, MORE):
        likelihood = with_noise(likelihood, None, share)
        best = local_maximum(likelihood, best)
        others = [with_noise(likelihood, int(seed)) for seed in random.integers(2**62, size=CHECKS)]
        tops, likelihoods = zip(*(_evaluate(it, best.coefficients) for it in others), strict=True)
        here, noise = np.mean(likelihoods, axis=0), float(np.std(tops, ddof=1))
        if noise < NOISY:
            break
    optimum = Optimum(best.coefficients, float(np.log(here) @ likelihood.weights), best.converged)
    values = layout.bounded(best.coefficients)
    checks = likelihood.checks(values)
    flags = [
        *likelihood.warnings(values),
        *misfits(checks),
        *search_flags(Objective(likelihood), optimum),
    ]
    if noise > 2 * NOISY or best.loglik - np.mean(tops) > 2 + 4 * noise:
        flags.append("the fit changes on fresh noise, and needs more simulation effort")
    parts = [Slice(optimum, _covariance(others[0], others[1], best, here))]
    for top, held in corners:
        axes = _axes(top.information + layout.metric / FLAT**2, held)
        parts.append(
            Slice(Optimum(top.coefficients, min(top.loglik, optimum.loglik)), axes @ axes.T)
        )
    known = _enveloped(layout, parts)
    return Cautious(likelihood, optimum, known, tuple(flags), noise=noise, checks=checks), best


def _enveloped(layout: Layout, parts: list[Slice]) -> Uncertainty:
    """Each interval reaches as far as any slice does before its likelihood is too low."""
    whole = uncertainty(layout, parts)
    lower, upper = whole.lower, whole.upper
    for part in parts[1:]:
        if (left := ALLOWED + part.top.loglik - parts[0].top.loglik) > 0:
            narrower = uncertainty(layout, [Slice(part.top, part.covariance * left / ALLOWED)])
            lower, upper = np.minimum(lower, narrower.lower), np.maximum(upper, narrower.upper)
    return replace(whole, lower=lower, upper=upper)


def _covariance(one: TrialLikelihood, other: TrialLikelihood, best: Place, here: Floats) -> Floats:
    """Squared scores would count noise as information. Products of independent ones do not."""
    layout, metric = one.layout, one.layout.metric
    if not layout.k:
        return metric
    axes = whitening(best.information + metric / REACH**2)
    wide = layout.widened(best.coefficients, RESTART)
    first, second = (_scores(likelihood, wide, axes, here) for likelihood in (one, other))
    both = (first * one.weights) @ second.T
    strengths, directions = np.linalg.eigh((both + both.T) / 2)
    information = directions * np.maximum(strengths, 0) @ directions.T
    covariance = axes @ np.linalg.solve(information + axes.T @ metric @ axes / FLAT**2, axes.T)
    # A small spread has no slope, so it is measured where it has one, through its square.
    raised = wide > best.coefficients + 1e-6 * layout.scales
    stretch = np.where(raised, wide / np.maximum(best.coefficients, NO_SPREAD * layout.scales), 1)
    return np.asarray(covariance * np.outer(stretch, stretch))


def profile(fitted: Cautious, best: Place, quantity: Quantity) -> Profile:
    """An end that the walk does not reach is infinite."""
    likelihood = fitted.likelihood
    assert isinstance(likelihood, TrialLikelihood)
    layout, objective = likelihood.layout, Objective(likelihood)
    index = layout.quantities.index(quantity)
    value, se = fitted.uncertainty.values[index], sqrt(fitted.uncertainty.covariance[index, index])
    parameter, row = quantity.parameter, quantity.gradient(best.coefficients)
    low, high = (-inf, inf) if quantity.coefficient else (parameter.low, parameter.high)
    stride = 0.7 * se if quantity.coefficient else min(0.7 * se, parameter.scale / 3)
    tops = {value: best.loglik}
    for sign in (-1, 1):
        place, last = best, value
        for point in range(1, PROFILE_POINTS + 1):
            wanted = min(max(value + sign * stride * point**1.25, low), high)
            if abs(wanted - last) < stride / 100:
                break
            guess = place.moved(row[None], np.array([wanted - last]), layout.metric)
            try:
                start = feasible(objective, guess, (row, float(row @ guess)))
            except Refusal:
                break
            place, last = (
                local_maximum(likelihood, Place(start, place.information), row[None]),
                wanted,
            )
            tops[wanted] = place.loglik
            if 2 * (best.loglik - place.loglik) > HIGHEST:
                break
    values, logliks = np.array(sorted(tops.items())).T
    rises = 2 * (logliks.max() - logliks)
    inside = np.flatnonzero(rises <= 2 * ALLOWED)

    def end(last: int, beyond: int, otherwise: float) -> float:
        if not 0 <= beyond < len(values):
            return otherwise
        return float(
            np.interp(sqrt(2 * ALLOWED), np.sqrt(rises[[last, beyond]]), values[[last, beyond]])
        )

    lower, upper = end(inside[0], inside[0] - 1, -inf), end(inside[-1], inside[-1] + 1, inf)
    return Profile(quantity, values, rises, lower, upper)
