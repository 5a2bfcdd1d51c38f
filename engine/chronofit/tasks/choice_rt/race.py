"""A model of choices and times from one accumulator's density and survival function.

The accumulators are independent, and the first to finish gives the response. With f the density
and S the survival function of a finishing time, response i has, at time t after ter, the density

    f_i(t) * product over j != i of S_j(t)

and some response has come by t with the chance 1 - product over j of S_j(t).
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.designs.parameters import Constraint, Values
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.points import FOREVER, Points, Setup

LEAST_POSITIVE = 0.005
_GRID = np.concatenate([[0], np.geomspace(0.01, 20, 240), np.geomspace(22, FOREVER, 30)])
"""The decision times over which CDFs are summed."""


@cache
def _others(number: int) -> Ints:
    """[accumulator, each of the others]"""
    return (np.arange(number)[:, None] + np.arange(1, number)) % number


class Race(ChoiceRTModel):
    """It needs a parameter `ter`."""

    race = True
    differentiable = True
    batched = True
    positive: Mapping[int, str] = {}
    """The own parameters that must be above zero in every accumulator, each with that rule."""

    @abstractmethod
    def accumulators(self, values: Values, setup: Setup) -> Floats:
        """Each one's own parameters, [own parameter, accumulator, cell]. Linear in the values."""

    @abstractmethod
    def finishing(self, own: Floats, time: Floats, wins: Mask) -> Floats:
        """The density where `wins`, and elsewhere the survival function, at these decision times.

        `own` is [own parameter, point]. The rows of the result are the value, its derivative by
        time, and that by each own parameter.
        """

    @abstractmethod
    def draw_finishing(self, own: Floats, random: np.random.Generator) -> Floats:
        """A decision time for each column of `own`."""

    def constraints_for(self, index: Mapping[str, int], setup: Setup) -> Sequence[Constraint]:
        by_own = self._linear(index, setup)[0].reshape(-1, setup.alternatives, len(index))[1:]
        return [
            Constraint({x: row[at] for x, at in index.items() if row[at]}, LEAST_POSITIVE, rule)
            for own, rule in self.positive.items()
            for row in dict.fromkeys(map(tuple, by_own[own].tolist()))
        ]

    def density(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        setup = points.setup
        winner = points.choice * (setup.alternatives - 1) if setup.pooled else points.choice
        result = self._product(values, points, winner, gradient)
        if setup.pooled and setup.alternatives > 2:
            result *= (setup.alternatives * setup.blind)[points.choice]
        return result

    def ended(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        result = -self._product(values, points, np.full(len(points.cell), -1), gradient)
        result[0] += 1
        return result

    def _product(self, values: Values, points: Points, winner: Ints, gradient: bool) -> Floats:
        """The winner's density times the others' survival, by the product and the chain rule."""
        setup, number = points.setup, points.setup.alternatives
        jacobian, constant = self._linear(values.index, setup)
        own = (jacobian @ values.matrix + constant).take(points.cell, axis=1)
        own[:number] += points.seconds
        own, wins = own.reshape(-1, number * len(winner)), winner == np.arange(number)[:, None]
        parts = self.finishing(own[1:], own[0], wins.ravel()).reshape(-1, number, len(winner))
        others = parts[0, _others(number)].prod(axis=1)
        result = np.empty((1 + len(values.matrix) if gradient else 1, len(winner)))
        result[0] = parts[0, 0] * others[0]
        if gradient:
            parts[1:] *= others
            np.matmul(jacobian.T, parts[1:].reshape(-1, len(winner)), out=result[1:])
        return result

    def _linear(self, index: Mapping[str, int], setup: Setup) -> tuple[Floats, Floats]:
        """Minus ter and then the own parameters of each accumulator, as J @ values + constant."""

        def solve() -> tuple[Floats, Floats]:
            units = Values(np.eye(len(index), len(index) + 1), index)
            time = np.tile(-units["ter"], (1, setup.alternatives, 1))
            own = np.concatenate([time, self.accumulators(units, setup)]).reshape(
                -1, len(index) + 1
            )
            return own[:, :-1] - own[:, -1:], own[:, -1:]

        return setup.remembered("linear", solve)

    def cdf(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        """In each step of a grid, the responses share its exact chance as their hazards do."""
        setup, cells = points.setup, np.unique(points.run_cell)
        own = self.accumulators(values, setup)[:, :, cells]
        times = np.column_stack([_GRID[1:], (_GRID[1:] + _GRID[:-1]) / 2])[:, [0, 1, 1]]
        shape = (*own.shape[1:], *times.shape)
        time, wins = (np.broadcast_to(x, shape).ravel() for x in (times, np.arange(3) == 2))
        parts = self.finishing(own.repeat(times.size, axis=2).reshape(len(own), -1), time, wins)
        at_end, surviving, density = np.moveaxis(parts[0].reshape(shape), -1, 0)
        hazard = np.maximum(density, 1e-250) / np.maximum(surviving, 1e-30)
        steps = -np.diff(at_end.prod(axis=0), prepend=1) * hazard / hazard.sum(axis=0)
        if setup.pooled:
            steps = np.array([steps[:-1].sum(axis=0), steps[-1]])
        sums = np.pad(steps.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        place = np.interp(points.seconds - values["ter"][points.cell], _GRID, np.arange(len(_GRID)))
        step = np.minimum(place.astype(np.int64), len(_GRID) - 2)
        cell = np.searchsorted(cells, points.cell)
        before, after = sums[points.choice, cell, step], sums[points.choice, cell, step + 1]
        return np.asarray(before + (place - step) * (after - before))[None]

    def simulate(
        self, values: Values, cell: Ints, setup: Setup, random: np.random.Generator
    ) -> tuple[Floats, Ints]:
        own = self.accumulators(values, setup)[:, :, cell]
        times = self.draw_finishing(own.reshape(len(own), -1), random).reshape(own.shape[1:])
        winner = times.argmin(axis=0)
        choice = winner // (setup.alternatives - 1) if setup.pooled else winner
        return times.min(axis=0) + values["ter"][cell], choice
