"""The times and outcomes at which a model is evaluated, and what it may know of the experiment."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.designs.parameters import Values

FOREVER = 1e4
"""Seconds by which every process has ended."""
MOST_REMEMBERED = 10

Solution = TypeVar("Solution")


@dataclass(eq=False)
class Setup:
    alternatives: int = 2
    pooled: bool = False
    """There are two outcomes: any of the first alternatives (an error), and the last."""
    responses: tuple[str, ...] = ()
    """The names of all alternatives but the first, if there are more than two outcomes."""
    worth: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """Each alternative's value, [alternative, cell], if they have any."""
    sizes: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """How many trials each cell has."""
    horizon: Floats = field(default_factory=lambda: np.zeros(0))
    """The latest time that the likelihood asks about in each cell."""
    latest: float = FOREVER
    """A model that is solved step by step need not go beyond this."""
    rough_times: tuple[float, float] = 0.3, 0.3
    """The non-decision time and the median decision time."""
    congruence: Floats = field(default_factory=lambda: np.ones(1))
    """In a conflict task, 1 for a congruent cell, -1 for an incongruent and 0 for a neutral one."""
    rough: bool = False
    """Relative errors of 1e-5 will do, as they do for a sampler."""
    held: frozenset[str] = frozenset()
    """The parameters by which no derivative is needed."""
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def blind(self) -> Floats:
        """The chance of each outcome for a guess."""
        counts = [self.alternatives - 1, 1] if self.pooled else [1] * self.alternatives
        return np.asarray(np.divide(counts, self.alternatives))

    def names(self, name: str) -> list[str]:
        """Those of a parameter that each response has, as a lead over the first."""
        return [f"{name}_{response}" for response in self.responses] or [name]

    def leads(self, values: Values, name: str) -> Floats:
        """Such a parameter for each alternative less their mean, [alternative, cell]."""
        names = self.names(name)
        leads = np.zeros((self.alternatives, values.matrix.shape[1]))
        leads[-len(names) :] = [values[item] for item in names]
        return np.asarray(leads - leads.mean(axis=0))

    def remembered(self, key: Hashable, solve: Callable[[], Solution]) -> Solution:
        """The last few solutions are kept. Threads share them, so the dict is never changed."""
        solution: Solution | None = self._remembered.get(key)
        if solution is None:
            solution = solve()
            kept = list(self._remembered.items())[1 - MOST_REMEMBERED :]
            self._remembered = dict([*kept, (key, solution)])
        return solution


class Points:
    """Sorted into runs of one cell and outcome, with the times of each run ascending."""

    def __init__(self, seconds: Floats, cell: Ints, choice: Ints, setup: Setup) -> None:
        self.setup = setup
        self.order = order = np.lexsort((seconds, choice, cell))
        """The place in the input of each point."""
        self.seconds, self.cell, self.choice = seconds[order], cell[order], choice[order]
        starts = np.flatnonzero(np.diff(setup.alternatives * self.cell + self.choice, prepend=-1))
        self.edges = np.append(starts, len(order))
        """Where each run starts, and where the last one ends."""
        self.run_cell, self.run_choice = self.cell[starts], self.choice[starts]

    @classmethod
    def grid(cls, cells: Ints, times: Floats, setup: Setup) -> "Points":
        """Every combination. Results reshape to [cell, outcome, time] once they are `in_place`."""
        outcomes = np.arange(len(setup.blind))
        cell, choice, seconds = np.meshgrid(cells, outcomes, times, indexing="ij")
        return cls(seconds.ravel(), cell.ravel(), choice.ravel(), setup)

    def in_place(self, results: Floats) -> Floats:
        """Back in the order of the input."""
        placed = np.empty_like(results)
        placed[..., self.order] = results
        return placed

    @cached_property
    def at_upper(self) -> "Points":
        """These times and cells for the upper of two outcomes, in the same order."""
        setup = replace(self.setup, alternatives=2)
        return Points(self.seconds, self.cell, np.ones_like(self.cell), setup)

    @cached_property
    def every_outcome(self) -> "Points":
        """These times and cells for the first outcome, then for the second, and so on."""
        number = len(self.setup.blind)
        choice = np.arange(number).repeat(len(self.cell))
        return Points(np.tile(self.seconds, number), np.tile(self.cell, number), choice, self.setup)
