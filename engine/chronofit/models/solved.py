"""Two-choice models whose densities have no closed form, and come from the first-passage solver.

A model describes its `Process`. That is solved on a grid of times which follows its own pace, so a
density depends on the parameters alone, and not on which times the data happen to hold.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial import legendre

from chronofit.core.arrays import Floats, Ints
from chronofit.core.monitor import checkpoint
from chronofit.designs.parameters import Constraint, Values
from chronofit.models.first_passage import ORDERS, STEPS, ended, smoothed
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.points import Points, Setup
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.choice_rt.tabulated import NO_NEGATIVE_TER

CELLS_AT_ONCE = 32
STEP = 1e-7
"""Derivatives by a process's parameters are differences over this, on one grid of times."""
NARROWEST = 1e-4
"""The least range of non-decision times, in seconds."""
ROUNDING = 1e-10
"""A smaller density or chance counts as none, and its derivatives would be noise."""
STRONGEST = 60.0
"""The limit of drift times bound, and of leak times its square. The solver fails beyond it."""
RELIABLE = 12.0
"""Up to this product of drift and bound, densities are right to about 1%."""
_SHARES = np.linspace(0, 1, STEPS + 1)[:, None]
_CENTRE = legendre.legvander(0.0, ORDERS - 1).astype(float).reshape(-1, 1, 1, 1)
_NEIGHBOURS = np.clip(np.arange(STEPS + 1)[:, None] + np.arange(-3, 4), 0, STEPS)
_SLOPE = np.array([-1, 9, -45, 0, 45, -9, 1]) / 60 @ np.eye(STEPS + 1)[_NEIGHBOURS]
"""Central differences of sixth order, as a matrix."""


@dataclass(frozen=True)
class Process:
    """dx = (drift - leak x) dt + dW, from 0 to +- bound. A subclass makes these change with time.

    The fields are [copy, cell]. Copy 0 has the values, and each other has one of them changed.
    """

    bound: Floats
    drift: Floats
    leak: Floats | float = 0.0

    def coefficients(self, time: Floats) -> tuple[Floats, Floats, Floats]:
        """The bound, and then the push and pull of u = x / bound: du = (push - pull u) dt + noise.

        They broadcast to [time, part, copy, cell]. The parts are added after they are solved.
        """
        return self.bound, self.drift / self.bound, np.asarray(self.leak)

    def start(self) -> Floats:
        """The Legendre moments of u at time zero, [order, part, copy, cell]."""
        return _CENTRE

    def least_drift(self) -> Floats:
        """A constant drift with which the slowest decisions would take at least as long."""
        return np.asarray(np.maximum(np.abs(self.drift) - np.maximum(self.leak, 0) * self.bound, 0))

    def seconds(self, clock: Floats) -> Floats:
        """When the noise has crossed the bounds as often as it would by `clock` if they stayed."""
        return clock

    def grid(self) -> Floats:
        """[time, cell]: dense at first, then geometric, until one path in a million is left."""
        area, slow = self.bound**2, np.minimum(self.least_drift() * self.bound, STRONGEST)
        pull = self.leak * area
        last = (15 + slow) / (np.pi**2 / 8 + slow**2 / 2) + 1 / (1 + slow)
        last = last * np.exp(0.7 * np.clip(pull, 0, 10) / (1 + slow))
        bend = 0.07 / np.sqrt(1 + (self.drift * self.bound) ** 2 + np.minimum(pull, 0) ** 2)
        clock = area * bend * np.sinh(np.arcsinh(np.sqrt(last / bend)) * _SHARES) ** 2
        return self.seconds(clock)

    def take(self, copies: int | slice, cells: slice) -> Self:
        given = {item.name: getattr(self, item.name) for item in fields(self)}
        return replace(self, **{x: it[copies, cells] for x, it in given.items() if np.ndim(it)})


class Solution(NamedTuple):
    times: Floats
    """[cell, time]"""
    chances: Floats
    """Of having ended by then, [cell, side, time]."""
    steps: Floats
    """The derivative of the times by their index."""
    masses: Floats
    """That of the chances, [cell, side, row, time]. Further rows are derivatives."""


def solve(process: Process) -> Solution:
    grids, tables = [], []
    for first in range(0, process.bound.shape[1], CELLS_AT_ONCE):
        checkpoint()
        cells = slice(first, first + CELLS_AT_ONCE)
        part, grid = process.take(slice(None), cells), process.take(0, cells).grid()
        time, start = grid[:, None, None], part.start()
        bound, push, pull = part.coefficients(time)
        spread, shape = 0.5 / bound**2, (start.shape[1], *part.bound.shape)
        push, pull = (
            np.clip(x, -2 * STRONGEST * spread, 2 * STRONGEST * spread) for x in (push, pull)
        )
        given = np.empty((4, STEPS + 1, *shape))
        given[0], given[1], given[2], given[3] = push, pull, spread, time
        start = np.array(np.broadcast_to(start, (ORDERS, *shape)), order="C").reshape(ORDERS, -1)
        table = ended(given.reshape(4, STEPS + 1, -1), start).reshape(2, STEPS + 1, *shape)
        # A chance never falls. That removes the ripples of the first steps, before any path ends.
        table = np.minimum.accumulate(table.sum(axis=2)[:, ::-1], axis=1)[:, ::-1]
        grids.append(grid.T)
        tables.append(np.clip(table, 0, 1).transpose(3, 0, 2, 1))
    times, chances = np.array(np.concatenate(grids), order="C"), np.concatenate(tables)
    chances[:, :, 1:] = (chances[:, :, 1:] - chances[:, :, :1]) / STEP
    masses = (chances.reshape(-1, STEPS + 1) @ _SLOPE.T).reshape(chances.shape)
    return Solution(times, chances[:, :, 0], times @ _SLOPE.T, masses)


class Solved(ChoiceRTModel):
    """It needs `ter`, and `st` for uniform non-decision times or `sd_ter` for normal ones."""

    differentiable = batched = True
    constraints: Sequence[Constraint] = (NO_NEGATIVE_TER,)

    @abstractmethod
    def process(self, values: Values, setup: Setup) -> Process:
        """Each row of the values is [copy, cell]."""

    def _solution(
        self, values: Values, setup: Setup, gradient: bool
    ) -> tuple[Solution, Sequence[int]]:
        """And the rows of the values by which it has derivatives."""
        names = {item.name for item in self.parameters} - {"ter", "st", "sd_ter"}
        every = [at for name, at in values.index.items() if name in names]
        changed = names - setup.held if gradient else ()
        rows = [at for name, at in values.index.items() if name in changed]
        copies = np.repeat(values.matrix[:, None], 1 + len(rows), axis=1)
        copies[rows, 1 + np.arange(len(rows))] += STEP
        process = self.process(Values(copies, values.index), setup)
        return setup.remembered(copies[every].tobytes(), partial(solve, process)), rows

    def _evaluate(self, values: Values, points: Points, gradient: bool, order: int) -> Floats:
        """The derivative of this order of the density: -1 for the CDF."""
        solution, rows = self._solution(values, points.setup, gradient)
        cell, normal = points.cell, "sd_ter" in values.index
        name = "sd_ter" if normal else "st"
        time, width = points.seconds - values["ter"][cell], values[name][cell]
        read = partial(
            smoothed, solution.times, solution.steps, solution.masses, cell, points.choice
        )
        if normal:
            parts = read(time, np.array(values[name]), order, 2 * gradient)
            by_ter, by_width = -parts[-1 - gradient], width * parts[-1]
        else:
            st, sd = np.hypot(width, NARROWEST), np.zeros(len(solution.times))
            time = np.minimum(time, 2 * solution.times[cell, -1] + st)
            after, before = (read(time + x * st, sd, order - 1, int(gradient)) for x in (0.5, -0.5))
            parts = (after - before) / st
            by_ter = -parts[-1]
            by_width = ((after[-1] + before[-1]) / 2 - parts[0]) * width / st**2
        result = np.zeros((1 + len(values.matrix) if gradient else 1, len(cell)))
        result[0] = parts[0]
        if gradient:
            by_row = result[1:]
            by_row[rows], by_row[values.index["ter"]] = parts[1 : 1 + len(rows)], by_ter
            by_row[values.index[name]] = by_width
        result[:, parts[0] < ROUNDING] = 0
        return result

    def warnings(self, values: Values, data: Session) -> Sequence[str]:
        process = self.process(values, Setup())
        if np.abs(process.drift * process.bound).max() > RELIABLE:
            return ["the drift is so strong that the solver is imprecise"]
        return ()

    def density(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        return self._evaluate(values, points, gradient, 0)

    def cdf(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        return self._evaluate(values, points, gradient, -1)

    def simulate(
        self, values: Values, cell: Ints, setup: Setup, random: np.random.Generator
    ) -> tuple[Floats, Ints]:
        """By inverting the CDF of the decision times."""
        times, chances, *_ = self._solution(values, setup, gradient=False)[0]
        mass = np.diff(chances).reshape(len(times), -1).cumsum(axis=1) + 1e-300
        # Cell c's CDF runs from c to c + 1, so that one search serves all.
        stacked = (mass / mass[:, -1:] + np.arange(len(times))[:, None]).ravel()
        drawn = np.searchsorted(stacked, cell + random.random(len(cell)))
        choice, step = np.divmod(drawn % (2 * STEPS), STEPS)
        seconds = random.uniform(times[cell, step], times[cell, step + 1]) + values["ter"][cell]
        if "sd_ter" in values.index:
            return np.abs(random.normal(seconds, values["sd_ter"][cell])), choice
        return seconds + values["st"][cell] * (random.random(len(cell)) - 0.5), choice
