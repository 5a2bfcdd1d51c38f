"""A model's log-likelihood as a function of its coefficients, and its feasible region.

With values = offset + basis' x in each cell, the gradient by coefficient j is the sum over
observations of weight * basis[j, cell] * (derivative by the parameter that owns j).
"""

from collections.abc import Iterator

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.designs.parameters import Constraint, Parameter
from chronofit.inference.likelihood import Likelihood

ROUNDING = 1e-7
"""How far a limit may be overstepped by rounding, in scales."""
TOUCHING = 1e-5
"""Nearer than this to a limit, in scales, is on it."""
MOST_ROWS = 60


class Objective:
    """Coefficients x are feasible where `bounds @ x >= minima`, in the parameters' scales."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self.layout = layout = likelihood.layout
        self._basis = layout.basis[:, likelihood.cell]
        self._weighted = self._basis * likelihood.weights
        self._last: dict[bytes, tuple[Floats, Floats]] = {}
        self._own = np.arange(layout.k), layout.owner
        bounds, minima, self.rules = [np.zeros((0, layout.k))], [np.zeros(0)], []
        for limit in self._constraints():
            rows, lows = self._linear(limit)
            bounds.append(rows)
            minima.append(lows)
            self.rules += [limit] * len(rows)
        self.bounds, self.minima = np.vstack(bounds), np.concatenate(minima)
        ends = [self._attained(limit) for limit in self.rules]
        self.attainable = np.array([item is not None for item in ends], dtype=bool)
        """The bounds on which an estimate may well lie."""
        self.holds = np.array([bool(item and not item.spread) for item in ends], dtype=bool)
        """Of those, the ones that bound a rate and not a spread."""

    def _attained(self, limit: Constraint) -> Parameter | None:
        (name, sign), *others = limit.weights.items()
        parameter = self.layout.parameters[self.layout.index[name]]
        alone = not others and np.ndim(limit.low) == 0
        return parameter if alone and sign * limit.low in parameter.attainable else None

    def _constraints(self) -> Iterator[Constraint]:
        for item in self.layout.parameters:
            if np.isfinite(item.low):
                yield Constraint(
                    {item.name: 1}, item.low, f"{item.name} must be at least {item.low:g}"
                )
            if np.isfinite(item.high):
                rule = f"{item.name} must be at most {item.high:g}"
                yield Constraint({item.name: -1}, -item.high, rule)
        yield from self.likelihood.constraints()

    def _linear(self, limit: Constraint) -> tuple[Floats, Floats]:
        layout = self.layout
        weights = np.array([limit.weights.get(name, 0.0) for name in layout.index])
        scale = min(layout.parameters[layout.index[name]].scale for name in limit.weights)
        rows = layout.basis.T * (weights[layout.owner] / scale)
        lows = (limit.low - weights @ layout.offset) / scale
        free = rows.any(axis=1)
        if (lows[~free] > ROUNDING).any():
            raise Refusal(f"The held values are not possible: {limit.rule}.")
        if not free.any():
            return rows[:0], lows[:0]
        if (rows == rows[0]).all():
            return rows[:1], lows.max(keepdims=True)
        wanted = np.flatnonzero(free & np.isfinite(lows))
        if len(wanted) > MOST_ROWS:
            wanted = wanted[_outermost(np.column_stack([rows, lows])[wanted])]
        return rows[wanted], lows[wanted]

    def slack(self, coefficients: Floats) -> Floats:
        """How far inside each bound."""
        return self.bounds @ coefficients - self.minima

    def _gradient(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """A search asks for the information and the value at the same point, so one is kept."""
        checkpoint()
        if (key := coefficients.tobytes()) not in self._last:
            self._last = {key: self.likelihood.gradient(self.layout.bounded(coefficients))}
        return self._last[key]

    def unpenalised(self, coefficients: Floats) -> tuple[float, Floats]:
        """The log-likelihood and its gradient."""
        terms, gradient = self._gradient(coefficients)
        return float(terms @ self.likelihood.weights), (self._weighted @ gradient.T)[self._own]

    def evaluate(self, coefficients: Floats) -> tuple[float, Floats]:
        """The same, with any penalty."""
        loglik, gradient = self.unpenalised(coefficients)
        if self.likelihood.penalty is None:
            return loglik, gradient
        prior, prior_gradient = self.likelihood.penalty.log_density(coefficients)
        return loglik + prior, gradient + prior_gradient

    def fisher(self, coefficients: Floats) -> Floats:
        """The summed outer product of the observations' gradients, which is never indefinite."""
        scores = (
            self.likelihood.scores(*self._gradient(coefficients))[self.layout.owner] * self._basis
        )
        information = (scores * self.likelihood.weights) @ scores.T
        return np.where(np.isfinite(information), information, 0.0)

    def information(self, coefficients: Floats) -> Floats:
        """The same, with any penalty."""
        if self.likelihood.penalty is None:
            return self.fisher(coefficients)
        return self.fisher(coefficients) + self.likelihood.penalty.precision(coefficients)


def _outermost(points: Floats) -> Ints:
    """Where a covariate varies by trial, only trials on the hull of these points can bind."""
    points = points[:, np.ptp(points, axis=0) > 0]
    points = points / points.std(axis=0)
    mixed = np.random.default_rng(0).normal(size=(points.shape[1], 4 * MOST_ROWS))
    ends = []
    for direction in np.hstack([np.eye(points.shape[1]), mixed]).T:
        reach = points @ direction
        ends += [reach.argmin(), reach.argmax()]
    return np.unique(ends)
