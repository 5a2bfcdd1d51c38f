"""A model whose decision times are solved or simulated into a table, cell by cell.

With D the CDF of an outcome's decision times, and non-decision times uniform on ter +- st / 2,
the density of a response time t is [D(t - ter + st / 2) - D(t - ter - st / 2)] / st.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.designs.parameters import Constraint, Values
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.points import Points, Setup

NARROWEST = 1e-3
"""Densities are differences of the CDF over at least this share of a decision time."""
NO_NEGATIVE_TER = Constraint({"ter": 1, "st": -0.5}, 0.0, "no non-decision time may be negative")
_ROUGH, _FINE = (np.polynomial.legendre.leggauss(nodes) for nodes in (5, 32))
"""Rules over non-decision time. An error at a cut-off would count once for every trial."""
FEW_POINTS = 400

DecisionCdf = Callable[[Ints, Ints, Floats], Floats]
"""From cells, outcomes and decision times, the chance of that outcome by then."""


class Tabulated(ChoiceRTModel):
    """It needs the parameters `ter` and `st`."""

    constraints = (NO_NEGATIVE_TER,)

    @abstractmethod
    def decisions(self, values: Values, horizon: Floats, setup: Setup) -> DecisionCdf:
        """Up to each cell's horizon. `setup.remembered` saves solving the same model again."""

    def density(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        setup, cell = points.setup, points.cell
        decided = self.decisions(values, setup.horizon, setup)
        time = points.seconds - values["ter"][cell]
        st = np.hypot(values["st"], NARROWEST * setup.rough_times[1])[cell]
        after, before = (decided(cell, points.choice, time + x * st) for x in (0.5, -0.5))
        return np.asarray((after - before) / st)[None]

    def cdf(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        setup, cell = points.setup, points.cell
        seconds, horizon = np.minimum(points.seconds, setup.latest), setup.horizon
        if (seconds > horizon[cell]).any():
            horizon = np.full(len(horizon), seconds.max())
        nodes, weights = _FINE if len(cell) <= FEW_POINTS else _ROUGH
        times = seconds - values["ter"][cell] + nodes[:, None] * values["st"][cell] / 2
        cells, choices = np.tile(cell, len(nodes)), np.tile(points.choice, len(nodes))
        chances = self.decisions(values, horizon, setup)(cells, choices, times.ravel())
        return np.asarray(weights / 2 @ chances.reshape(times.shape))[None]

    def simulate(
        self, values: Values, cell: Ints, setup: Setup, random: np.random.Generator
    ) -> tuple[Floats, Ints]:
        """By inverting the CDF on a grid of times."""
        times, cells = np.geomspace(setup.rough_times[0] / 2, setup.latest, 200), len(setup.horizon)
        points = Points.grid(np.arange(cells), times, setup)
        cdf = points.in_place(self.cdf(values, points)).reshape(cells, -1, len(times))
        mass = np.maximum(np.diff(cdf, prepend=0), 0).reshape(cells, -1).cumsum(axis=1)
        # Cell c's CDF runs from c to c + 1, so that one search serves all.
        stacked = (mass / mass[:, -1:] + np.arange(cells)[:, None]).ravel()
        drawn = np.searchsorted(stacked, cell + random.random(len(cell)))
        _, choice, place = np.unravel_index(drawn, cdf.shape)
        return random.uniform(np.r_[0, times][place], times[place]), choice
