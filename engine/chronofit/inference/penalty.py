"""A penalty that steadies some parameters, and fades as trials are added.

It is the log density of a prior. With z the root mean square, over a parameter's cells, of its
distance from the centre in widths, each parameter adds

    -(freedom + 1) / 2 log(1 + z^2 / freedom) - rate * value + barrier * mean of log(value)

Student's t lets go of a participant who clearly differs. The linear term keeps a share at zero
unless the data call for it. The logarithm keeps a value off zero without favouring any size
(Chung, Rabe-Hesketh, Dorie, Gelman & Liu, 2013).
"""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.layout import Layout

SOFT = 0.02
"""In scales. It is added to a value before its logarithm is taken."""


class Prior(NamedTuple):
    """Of one parameter. A rate needs it to have one coefficient."""

    centre: float = 0.0
    width: float = inf
    """Both in units of the parameter's scale."""
    freedom: float = 6.0
    rate: float = 0.0
    barrier: float = 0.0


class Penalty:
    def __init__(self, layout: Layout, priors: Mapping[str, Prior]) -> None:
        self.priors, self._layout, self._owner = priors, layout, layout.owner
        centre, width, self._freedom, rate, barrier = np.array(
            [priors.get(name, Prior()) for name in layout.index]
        ).T
        scales = np.array([item.scale for item in layout.parameters])
        self._centre, self._rate = layout.nearest(centre * scales), rate[layout.owner]
        self._metric = layout.metric / width[layout.owner] ** 2
        self._barriers = [
            (at, barrier[at] / len(layout.first), layout.rows(name))
            for name, at in layout.index.items()
            if barrier[at]
        ]
        """A parameter's row, the weight of each cell, and its design, [cell, coefficient]."""

    def _terms(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each parameter's z^2, and half its gradient by each coefficient."""
        distance = coefficients - self._centre
        half = self._metric @ distance
        return np.bincount(self._owner, distance * half, len(self._freedom)).astype(float), half

    def _above_zero(self, coefficients: Floats, at: int) -> Floats:
        values: Floats = self._layout.bounded(coefficients)[at]
        return values + SOFT * self._layout.parameters[at].scale

    def _weights(self, squares: Floats) -> Floats:
        return np.asarray((self._freedom + 1) / (self._freedom + squares))[self._owner]

    def log_density(self, coefficients: Floats) -> tuple[float, Floats]:
        """Up to a constant, and its gradient."""
        squares, half = self._terms(coefficients)
        total = -(self._freedom + 1) @ np.log1p(squares / self._freedom) / 2
        total -= self._rate @ coefficients
        gradient = -self._weights(squares) * half - self._rate
        for at, weight, rows in self._barriers:
            values = self._above_zero(coefficients, at)
            total, gradient = (
                total + weight * np.log(values).sum(),
                gradient + weight / values @ rows,
            )
        return float(total), gradient

    def precision(self, coefficients: Floats) -> Floats:
        """That of the normal prior which draws equally strongly here."""
        precision = self._metric * self._weights(self._terms(coefficients)[0])
        for at, weight, rows in self._barriers:
            precision += rows.T * (weight / self._above_zero(coefficients, at) ** 2) @ rows
        return np.asarray(precision)
