"""A model at its maximum: covariance, intervals, flags, and the rows that report them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isnan, nan, sqrt

import numpy as np

from chronofit.arrays import Floats
from chronofit.figures import Figure
from chronofit.fitting.layout import Quantity
from chronofit.fitting.model import Model
from chronofit.fitting.optimise import Optimum, maximise, whitening
from chronofit.fitting.surface import Surface
from chronofit.results import Estimate, Fit

Z95 = 1.959963984540054
TOUCHING = 1e-5
"""Nearer than this to a limit, in scales, is on it."""
NO_SPREAD = 0.02
"""Below this, in scales, a spread's square is so small that it counts as none."""
VAGUE, UNKNOWN = 2.0, 20.0
"""Widths of an interval, in scales."""

FIXED = "fixed"
AT_LIMIT = "at its limit"
POORLY_DETERMINED = "poorly determined"
NOT_DETERMINED = "not determined by the data"
NOT_CONVERGED = "did not converge"
FEW_TRIALS = "fewer than 5 trials for each free parameter"


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    optimum: Optimum
    covariance: Floats
    flags: tuple[str, ...]
    """About the fit as a whole."""
    intervals: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """Standard error, lower and upper end by quantity's name, in place of Wald's."""

    @property
    def values(self) -> Floats:
        """One row a parameter and one column a cell."""
        return self.model.layout.bounded(self.optimum.coefficients)

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        """One for each of the layout's quantities."""
        return tuple(map(self._estimate, self.model.layout.quantities))

    @cached_property
    def curves(self) -> tuple[Figure, ...]:
        return self.model.curves(self.values)

    @cached_property
    def fit(self) -> Fit:
        """Its coefficients are the reported quantities, so that a test can name them."""
        model, layout = self.model, self.model.layout
        coefficients = self.optimum.coefficients
        rows = np.array([quantity.gradient(coefficients) for quantity in layout.quantities])
        covariance = rows @ self.covariance @ rows.T
        unknown = [isnan(item.se) and FIXED not in item.flags for item in self.estimates]
        covariance[unknown, unknown] = nan
        return Fit(
            model.name,
            round(model.weights.sum()),
            layout.k,
            self.optimum.loglik if model.likelihood else nan,
            self.flags,
            model.likelihood,
            model.fingerprint,
            names=tuple(quantity.name for quantity in layout.quantities),
            coefficients=np.array([item.estimate for item in self.estimates]),
            covariance=covariance,
            designs={name: matrix.span() for name, matrix in layout.matrices.items()},
            curves=self.curves,
            bounds={item.name: (item.low, item.high) for item in layout.parameters},
        )

    def wald(self, quantity: Quantity) -> tuple[float, float, float, float]:
        """The value, standard error and interval, before anything is withheld or cut at a bound.

        A spread's interval is made for its square, which stays regular near zero.
        """
        parameter, coefficients = quantity.parameter, self.optimum.coefficients
        value, gradient = quantity.value(coefficients), quantity.gradient(coefficients)
        se = sqrt(max(float(gradient @ self.covariance @ gradient), 0.0))
        if not parameter.spread or quantity.coefficient:
            return value, se, value - Z95 * se, value + Z95 * se
        reach = Z95 * 2 * max(value, NO_SPREAD * parameter.scale) * se
        return value, se, sqrt(max(value**2 - reach, 0)), sqrt(value**2 + reach)

    def _estimate(self, quantity: Quantity) -> Estimate:
        parameter = quantity.parameter
        names = self.model.name, parameter.name
        value, se, lower, upper = self.wald(quantity)
        if quantity.fixed:
            return Estimate(*names, value, quantity.condition, unit=parameter.unit, flags=(FIXED,))
        scale, low, high = parameter.scale, parameter.low, parameter.high
        if quantity.coefficient:
            row = quantity.rows[0]
            scale, low, high = sqrt(row @ np.linalg.solve(self.model.layout.metric, row)), -inf, inf
        width = (upper - lower) / scale
        near = scale * (NO_SPREAD if parameter.spread else TOUCHING)
        ends = [end for end in (low, high) if abs(value - end) < near]
        flags: tuple[str, ...] = ()
        if not width < UNKNOWN or (ends and ends[0] not in parameter.attainable):
            value, se, lower, upper, flags = nan, nan, nan, nan, (NOT_DETERMINED,)
        else:
            if ends:
                value, se, flags = ends[0], nan, (AT_LIMIT,)
                if not parameter.spread:
                    lower = upper = nan
            se, lower, upper = self.intervals.get(quantity.name, (se, lower, upper))
            lower, upper = max(lower, low), min(upper, high)
            if max(width, (upper - lower) / scale) > VAGUE:
                flags += (POORLY_DETERMINED,)
        return Estimate(
            *names, value, quantity.condition, se, lower, upper, parameter.unit, flags + self.flags
        )


def fit_model(model: Model) -> Fitted:
    """Maximum likelihood, with standard errors and flags."""
    surface = Surface(model)
    return assess(surface, maximise(surface))


def assess(surface: Surface, optimum: Optimum) -> Fitted:
    model = surface.model
    flags = list(model.doubts(surface.layout.bounded(optimum.coefficients)))
    if not optimum.converged:
        flags.append(NOT_CONVERGED)
    if model.weights.sum() < 5 * model.layout.k:
        flags.append(FEW_TRIALS)
    touched = surface.room(optimum.coefficients) < TOUCHING
    flags += dict.fromkeys(
        f"at the limit that {limit.rule}"
        for limit, touches in zip(surface.rules, touched, strict=True)
        if touches and not _attainable(surface, limit.weights, limit.low)
    )
    return Fitted(model, optimum, _covariance(surface, optimum.coefficients), tuple(flags))


def _attainable(surface: Surface, weights: Mapping[str, float], low: float | Floats) -> bool:
    (name, sign), *others = weights.items()
    ends = surface.layout.parameters[surface.layout.index[name]].attainable
    return not others and np.ndim(low) == 0 and sign * low in ends


def _covariance(surface: Surface, coefficients: Floats) -> Floats:
    """The inverse of the observed information, with rates that ended on a bound held there.

    A spread at zero is not held, which would make its neighbours' errors too small. There, and
    wherever the Hessian is not that of a maximum, the gradients' outer product stands in.
    """
    layout = surface.layout
    if not layout.k:
        return np.zeros((0, 0))
    moved = layout.widened(coefficients, NO_SPREAD)
    spreads = {item.name for item in layout.parameters if item.spread}
    holds = np.array(
        [
            _attainable(surface, limit.weights, limit.low) and not spreads & set(limit.weights)
            for limit in surface.rules
        ],
        dtype=bool,
    )
    held = holds & (surface.room(coefficients) < TOUCHING)
    outer = surface.information(moved) + 1e-6 * layout.metric
    axes = whitening(outer)
    if held.any():
        walls = surface.walls[held] @ axes
        axes = axes @ np.linalg.svd(walls)[2][np.linalg.matrix_rank(walls) :].T
    curvature = _curvature(surface, coefficients, axes) if moved is coefficients else None
    if curvature is None:
        return axes @ axes.T
    return np.asarray(axes @ np.linalg.inv(curvature) @ axes.T)


def _curvature(surface: Surface, coefficients: Floats, axes: Floats) -> Floats | None:
    """Minus the Hessian, along axes about a standard error long, if it is that of a maximum."""
    step = max(1e-3, 10 * surface.model.step)
    points = coefficients + step * axes.T
    if not len(points) or any(surface.room(point).min(initial=0) < -1e-6 for point in points):
        return None
    here = surface.height(coefficients)[1]
    change = np.array([here - surface.height(point)[1] for point in points]) @ axes / step
    curvature = (change + change.T) / 2
    if not np.isfinite(curvature).all() or np.linalg.eigvalsh(curvature)[0] < 1e-2:
        return None
    return np.asarray(curvature)
