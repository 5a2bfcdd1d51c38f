"""A model at its maximum: covariance, intervals, flags, and the rows that report them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import compress
from math import hypot, inf, isnan, nan, sqrt
from typing import Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.designs.design import combinations
from chronofit.designs.layout import Quantity
from chronofit.inference.checks import Checks, misfits
from chronofit.inference.likelihood import Likelihood
from chronofit.inference.objective import TOUCHING, Objective
from chronofit.inference.optimise import SETTLED, Optimum, feasible, local_maximum, maximise
from chronofit.inference.statistics import Z95
from chronofit.inference.uncertainty import NO_SPREAD, Slice, Uncertainty, slices, uncertainty
from chronofit.results import Estimate, Fit

MOST_MAXIMA = 4
VAGUE = 2.0
"""The width of an interval, in scales."""

FIXED = "fixed"
AT_LIMIT = "at its limit"
POORLY_DETERMINED = "poorly determined"
NOT_DETERMINED = "not determined by the data"
BORROWED = "rests mostly on the whole study"
NOT_CONVERGED = "did not converge"
FEW_TRIALS = "fewer than 5 trials for each free parameter"


@dataclass(frozen=True, eq=False)
class Fitted:
    likelihood: Likelihood
    optimum: Optimum
    uncertainty: Uncertainty
    flags: tuple[str, ...]
    """About the fit as a whole."""
    intervals: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """Standard error, lower and upper end by quantity's name, in place of the usual ones."""
    _: KW_ONLY
    checks: Checks = field(default_factory=dict)
    maximum: Optimum | None = None
    """Of the likelihood, if `optimum` is that of a penalised one."""
    shared: Floats | None = None
    """[quantity, source]: the part of the standard errors that all participants share."""
    borrowed: tuple[str, ...] = ()
    """The parameters that owe more to the rest of the study than to this participant."""
    unknown: frozenset[str] = frozenset()
    """The parameters that further fits have shown to be open, however narrow their intervals."""

    @property
    def values(self) -> Floats:
        """One row a parameter and one column a cell."""
        return self.likelihood.layout.bounded(self.optimum.coefficients)

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        """One for each of the layout's quantities."""
        return tuple(self._estimate(*item) for item in enumerate(self.likelihood.layout.quantities))

    @cached_property
    def curves(self) -> tuple[Figure, ...]:
        return self.likelihood.curves(self.values)

    @cached_property
    def fit(self) -> Fit:
        """Its coefficients are the reported quantities, so that a test can name them."""
        likelihood, layout = self.likelihood, self.likelihood.layout
        covariance = self.uncertainty.covariance.copy()
        unknown = [isnan(item.se) and FIXED not in item.flags for item in self.estimates]
        covariance[unknown, unknown] = nan
        return Fit(
            likelihood.name,
            round(likelihood.weights.sum()),
            layout.k,
            (self.maximum or self.optimum).loglik if likelihood.kind else nan,
            self.flags,
            likelihood.kind,
            likelihood.fingerprint,
            names=tuple(quantity.name for quantity in layout.quantities),
            coefficients=np.array([item.estimate for item in self.estimates]),
            covariance=covariance,
            designs={name: np.array([[value]]) for name, value in likelihood.absent.items()}
            | {name: matrix.span() for name, matrix in layout.matrices.items()},
            curves=self.curves,
            bounds={item.name: (item.low, item.high) for item in layout.parameters},
            hypotheses=layout.hypotheses,
            conditions=combinations(layout.matrices),
            optimum=self.optimum.coefficients,
            penalised=likelihood.penalty is not None,
            shared=self.shared,
        )

    def _estimate(self, index: int, quantity: Quantity) -> Estimate:
        parameter, known = quantity.parameter, self.uncertainty
        names = self.likelihood.name, parameter.name
        value, lower, upper = (float(it[index]) for it in (known.values, known.lower, known.upper))
        se = sqrt(max(float(known.covariance[index, index]), 0.0))
        if quantity.fixed:
            return Estimate(*names, value, quantity.condition, unit=parameter.unit, flags=(FIXED,))
        scale, low, high = parameter.scale, parameter.low, parameter.high
        if quantity.coefficient:
            row = quantity.rows[0]
            scale, low, high = (
                sqrt(row @ np.linalg.solve(self.likelihood.layout.metric, row)),
                -inf,
                inf,
            )
        width = (upper - lower) / scale
        near = {high: TOUCHING, low: NO_SPREAD if parameter.spread else TOUCHING}
        ends = [end for end, reach in near.items() if abs(value - end) < reach * scale]
        flags: tuple[str, ...] = ()
        unknown = parameter.name in self.unknown or not width < parameter.widest
        if unknown or (ends and ends[0] not in parameter.attainable):
            value, se, lower, upper, flags = nan, nan, nan, nan, (NOT_DETERMINED,)
        else:
            if ends:
                value, se, flags = ends[0], nan, (AT_LIMIT,)
                if not parameter.spread:
                    lower = upper = nan
            if quantity.name in self.intervals:
                se, lower, upper = self.intervals[quantity.name]
                if self.shared is not None:
                    more = float(np.linalg.norm(self.shared[index]))
                    se, lower, upper = with_error(quantity, value, (se, lower, upper), more)
            lower, upper = max(lower, low), min(upper, high)
            if upper - lower < TOUCHING * scale and ends:
                se = lower = upper = nan
            if upper - lower > VAGUE * scale:
                flags += (POORLY_DETERMINED,)
            if parameter.name in self.borrowed:
                flags += (BORROWED,)
        return Estimate(
            *names, value, quantity.condition, se, lower, upper, parameter.unit, flags + self.flags,
            descriptive=BORROWED in flags, coefficient=quantity.coefficient,
            shared=() if self.shared is None else tuple(self.shared[index].tolist()),
        )  # fmt: skip


@dataclass(frozen=True, eq=False)
class Restored:
    """A likelihood with the coefficients of its saved fit, to simulate from."""

    likelihood: Likelihood
    coefficients: Floats

    @classmethod
    def of(cls, likelihood: Likelihood, fit: Fit) -> Self:
        if fit.optimum is None or len(fit.optimum) != likelihood.layout.k:
            raise Refusal("This fit does not match its trials. Run it again.")
        return cls(likelihood.for_penalty() if fit.penalised else likelihood, fit.optimum)

    @property
    def truth(self) -> dict[tuple[str, str], float]:
        # Rounding puts a value that is at its limit exactly there.
        return {
            (item.parameter.name, item.condition): round(item.value(self.coefficients), 10) + 0.0
            for item in self.likelihood.layout.quantities
        }

    @property
    def outdated(self) -> tuple[str, ...]:
        return self.likelihood.outdated

    def replayed(self, random: np.random.Generator) -> pd.DataFrame:
        return self.likelihood.replayed(self.likelihood.layout.bounded(self.coefficients), random)


def with_error(
    quantity: Quantity, value: float, known: tuple[float, float, float], error: float
) -> tuple[float, float, float]:
    """A standard error and an interval's ends, with a further and independent error."""
    se, lower, upper = known
    if quantity.parameter.spread and not quantity.coefficient:
        reach = np.hypot(np.square([max(lower, 0), upper]) - value**2, Z95 * 2 * value * error)
        return hypot(se, error), sqrt(max(value**2 - reach[0], 0)), sqrt(value**2 + reach[1])
    below, above = hypot(value - lower, Z95 * error), hypot(upper - value, Z95 * error)
    return hypot(se, error), value - below, value + above


def with_shared_error(means: Sequence[Estimate], fits: Sequence[Fitted]) -> list[Estimate]:
    """The group's means, with the error that averaging over participants does not reduce."""
    errors: dict[tuple[str, str], list[Floats]] = defaultdict(list)
    quantities = {}
    for fitted in fits:
        if fitted.shared is not None:
            for quantity, error in zip(
                fitted.likelihood.layout.quantities, fitted.shared, strict=True
            ):
                key = quantity.parameter.name, quantity.condition
                quantities[key] = quantity
                errors[key].append(error)

    def widened(mean: Estimate) -> Estimate:
        if (key := (mean.parameter, mean.condition)) not in errors or isnan(mean.se):
            return mean
        error, known = (
            np.linalg.norm(np.mean(errors[key], axis=0)),
            (mean.se, mean.lower, mean.upper),
        )
        se, lower, upper = with_error(quantities[key], mean.estimate, known, float(error))
        return replace(mean, se=se, lower=lower, upper=upper)

    return [widened(mean) for mean in means]


def withheld(item: Estimate, *flags: str) -> Estimate:
    """Without its numbers, unless it was held."""
    if FIXED in item.flags:
        return item
    return replace(item, estimate=nan, se=nan, lower=nan, upper=nan, flags=flags)


def fit_model(likelihood: Likelihood) -> Fitted:
    """Maximum likelihood, with standard errors and flags."""
    objective = Objective(likelihood)
    best = maximise(objective)
    for _ in range(MOST_MAXIMA):
        parts = slices(objective, best)
        highest = max((part.top for part in parts), key=lambda top: top.loglik)
        if highest.loglik < best.loglik + 10 * SETTLED:
            break
        best = local_maximum(
            objective,
            feasible(objective, likelihood.layout.widened(highest.coefficients, NO_SPREAD)),
        )
    best = parts[0].top
    converged = best.converged and highest.loglik <= best.loglik + 10 * SETTLED
    return at_optimum(objective, replace(best, converged=converged), parts)


def at_optimum(objective: Objective, best: Optimum, parts: Sequence[Slice]) -> Fitted:
    """With the checks and flags that hold there."""
    likelihood = objective.likelihood
    values = likelihood.layout.bounded(best.coefficients)
    checks = likelihood.checks(values)
    flags = (*likelihood.warnings(values), *misfits(checks), *search_flags(objective, best))
    return Fitted(likelihood, best, uncertainty(likelihood.layout, parts), flags, checks=checks)


def search_flags(objective: Objective, best: Optimum) -> list[str]:
    flags = [] if best.converged else [NOT_CONVERGED]
    if objective.likelihood.weights.sum() < 5 * objective.layout.k:
        flags.append(FEW_TRIALS)
    touched = (objective.slack(best.coefficients) < TOUCHING) & ~objective.attainable
    limits = (
        f"at the limit that {limit.rule}"
        if len(limit.weights) > 1
        else f"{next(iter(limit.weights))} is at the end of the range searched"
        for limit in compress(objective.rules, touched)
    )
    return [*flags, *dict.fromkeys(limits)]
