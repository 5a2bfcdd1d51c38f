"""A penalty that draws some parameters towards given values, and fades as trials are added.

It is the log density of a prior. With z the root mean square, over a parameter's cells, of its
distance from the centre in widths, each parameter adds

    -(freedom + 1) / 2 log(1 + z^2 / freedom) - rate * value

Student's t lets go of a participant who clearly differs. The linear term keeps a share at zero
unless the data call for it.
"""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.layout import Layout


class Prior(NamedTuple):
    """The prior of one parameter. A centre or a rate needs it to have one coefficient."""

    centre: float = 0.0
    width: float = inf
    """Both in units of the parameter's scale."""
    freedom: float = 6.0
    rate: float = 0.0


class Penalty:
    def __init__(self, layout: Layout, priors: Mapping[str, Prior]) -> None:
        self.priors, self._owner = priors, layout.owner
        centre, width, self._freedom, rate = np.array(
            [priors.get(name, Prior()) for name in layout.index]
        ).T
        self._centre, self._rate = centre[layout.owner] * layout.scales, rate[layout.owner]
        self._metric = layout.metric / width[layout.owner] ** 2

    def _terms(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each parameter's z^2, and half its gradient by each coefficient."""
        distance = coefficients - self._centre
        half = self._metric @ distance
        return np.bincount(self._owner, distance * half, len(self._freedom)).astype(float), half

    def _weights(self, squares: Floats) -> Floats:
        return np.asarray((self._freedom + 1) / (self._freedom + squares))[self._owner]

    def log_density(self, coefficients: Floats) -> tuple[float, Floats]:
        """Up to a constant, and its gradient."""
        squares, half = self._terms(coefficients)
        value = (self._freedom + 1) @ np.log1p(squares / self._freedom) / 2
        gradient = self._weights(squares) * half + self._rate
        return -float(value + self._rate @ coefficients), -gradient

    def precision(self, coefficients: Floats) -> Floats:
        """That of the normal prior which pulls equally hard here."""
        return np.asarray(self._metric * self._weights(self._terms(coefficients)[0]))
