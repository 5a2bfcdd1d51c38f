"""Intervals that take longer than standard errors: the bootstrap and likelihood profiles."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf, nan
from typing import Any, Literal

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.designs.layout import Quantity
from chronofit.inference.fitted import Fitted
from chronofit.inference.likelihood import Likelihood
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import RESTART, feasible, local_maximum
from chronofit.inference.resampling import percentile_interval
from chronofit.inference.statistics import Z95
from chronofit.settings import setting

MOST_POINTS = 14
HIGHEST = 6.0
"""A profile is followed until the deviance has risen by this much."""

Intervals = Literal["wald", "profile", "bootstrap", "parametric"]


def intervals_setting() -> Any:
    """For a field `intervals: Intervals`."""
    return setting(
        "wald",
        "Intervals",
        "Standard errors are instant. Profiles, which are also drawn, take about a second for "
        "each participant, and a bootstrap several.",
        folded=True,
        captions={
            "wald": "from standard errors",
            "profile": "from likelihood profiles",
            "bootstrap": "bootstrap of the trials",
            "parametric": "bootstrap of the model",
        },
    )


def refit(fitted: Fitted, likelihood: Likelihood) -> Floats:
    """The quantities for other data, searching from the estimate. All NaN if that fails."""
    layout = likelihood.layout
    try:
        objective = Objective(likelihood)
        best = local_maximum(
            objective, feasible(objective, layout.widened(fitted.optimum.coefficients, RESTART))
        )
    except Refusal:
        return np.full(len(layout.quantities), nan)
    return np.array([quantity.value(best.coefficients) for quantity in layout.quantities])


def with_draws(fitted: Fitted, draws: Floats) -> Fitted:
    """Percentile intervals from refits, one a row."""
    flags = fitted.flags
    if failed := int(np.isnan(draws).any(axis=1).sum()):
        flags += (f"{failed:,} of {len(draws):,} resamples could not be fitted",)
    names = (quantity.name for quantity in fitted.likelihood.layout.quantities)
    intervals = dict(zip(names, map(percentile_interval, draws.T), strict=True))
    return replace(fitted, flags=flags, intervals=intervals)


@dataclass(frozen=True, eq=False)
class Profile:
    """How much the deviance rises when a quantity is held and the rest are fitted again."""

    quantity: Quantity
    values: Floats
    rises: Floats
    lower: float
    upper: float


def profiled(fitted: Fitted) -> list[Quantity]:
    """The free quantities that are linear. Of a regression, its coefficients."""
    layout = fitted.likelihood.layout
    return [
        quantity
        for quantity in layout.quantities
        if not (quantity.fixed or quantity.function)
        and quantity.coefficient == layout.matrices[quantity.parameter.name].regression
    ]


def profile(
    fitted: Fitted, quantity: Quantity, elsewhere: Mapping[str, float] | None = None
) -> Profile:
    """`elsewhere` has values, in scales, near which the likelihood may have a second ridge."""
    objective = Objective(fitted.likelihood)
    known, index = fitted.uncertainty, objective.layout.quantities.index(quantity)
    value, width = known.values[index], known.upper[index] - known.lower[index]
    longest = inf if quantity.coefficient else quantity.parameter.scale / 2
    step = min(width / 7, longest) if width > 1e-9 else quantity.parameter.scale / 200
    sides = [
        np.array([(value, 0.0), *_walk(fitted, objective, quantity, value, sign * step, elsewhere)])
        for sign in (-1, 1)
    ]
    values, rises = np.vstack([sides[0][:0:-1], sides[1]]).T
    ends = (nan, nan) if quantity.coefficient else (quantity.parameter.low, quantity.parameter.high)
    return Profile(quantity, values, rises, *map(_crossing, sides, ends))


def _walk(
    fitted: Fitted,
    objective: Objective,
    quantity: Quantity,
    value: float,
    step: float,
    elsewhere: Mapping[str, float] | None,
) -> Iterator[tuple[float, float]]:
    """Outwards from the estimate, until the deviance is high or a limit is reached."""
    parameter, row = quantity.parameter, quantity.rows[0]
    low, high = (-inf, inf) if quantity.coefficient else (parameter.low, parameter.high)
    layout, coefficients, last = objective.layout, fitted.optimum.coefficients, 0.0
    for _ in range(MOST_POINTS):
        wanted = min(max(value + step, low), high)
        if abs(wanted - value) < 1e-3 * abs(step):
            return
        held = row, wanted - quantity.offsets[0]
        start = layout.widened(coefficients, RESTART)
        try:
            best = local_maximum(objective, feasible(objective, start, held), held)
            if elsewhere and 2 * (fitted.optimum.loglik - best.loglik) > Z95**2:
                scales = {item.name: item.scale for item in layout.parameters}
                moved = {name: size * scales[name] for name, size in elsewhere.items()}
                start = layout.nearest(layout.named(layout.values(start)).changed(**moved).matrix)
                other = local_maximum(objective, feasible(objective, start, held), held)
                best = max(best, other, key=lambda top: top.loglik)
        except Refusal:
            step /= 3
            continue
        rise = 2 * (fitted.optimum.loglik - best.loglik)
        if not rise < 4 * HIGHEST:
            step /= 3
            continue
        yield wanted, rise
        if rise > HIGHEST:
            return
        step *= 1.6 if rise - last < 0.2 else 1
        value, coefficients, last = wanted, best.coefficients, rise


def _crossing(side: Floats, end: float) -> float:
    """Where the rise passes the 95% point, or the end of the range if it never does."""
    roots = np.sqrt(np.maximum.accumulate(np.maximum(side[:, 1], 0)))
    return float(np.interp(Z95, roots, side[:, 0], right=end))


def with_profiles(fitted: Fitted, profiles: list[Profile]) -> Fitted:
    errors = {
        quantity.name: estimate.se
        for quantity, estimate in zip(
            fitted.likelihood.layout.quantities, fitted.estimates, strict=True
        )
    }
    intervals = {
        item.quantity.name: (errors[item.quantity.name], item.lower, item.upper)
        for item in profiles
    }
    flags = fitted.flags
    if any(item.rises.min() < -0.1 for item in profiles):
        flags += ("a profile found a higher maximum",)
    return replace(fitted, intervals=intervals, flags=flags)


def profile_figures(profiles: list[Profile]) -> list[Figure]:
    """One for each parameter, with a curve for each of its conditions."""
    figures = []
    for parameter in dict.fromkeys(item.quantity.parameter for item in profiles):
        curves = [item for item in profiles if item.quantity.parameter == parameter]
        layers: list[Layer] = [
            layer("line", item.quantity.condition or parameter.name, item.values, item.rises, index)
            for index, item in enumerate(curves)
        ]
        layers.append(layer("horizontal", "95% limit", nan, Z95**2, "faint"))
        figures.append(
            Figure(
                f"profile_{parameter.name}",
                parameter.title,
                Axis(parameter.name, parameter.unit),
                Axis("Deviance", span=(0, HIGHEST)),
                tuple(layers),
            )
        )
    return figures
