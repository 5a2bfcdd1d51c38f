"""The log-likelihoods of all participants in one call of the model, for a sampler."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import add_logs
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Values
from chronofit.tasks.choice_rt.contaminants import Contaminants
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.observations import Observations
from chronofit.tasks.choice_rt.points import Points, Setup
from chronofit.tasks.cutoffs import Truncation, Windows

IMPOSSIBLE = 1e-200
"""Added to every density, so that its logarithm exists."""
LEAST_CHANCE = 1e-9
"""Probabilities are differences of CDFs, which are not known better than this."""


class Together:
    """As `TrialLikelihood`, summed. The contaminants' shares are the last rows of the values."""

    def __init__(
        self,
        model: ChoiceRTModel,
        observed: Sequence[Observations],
        layouts: Sequence[Layout],
        setups: Sequence[Setup],
        contaminants: Sequence[Contaminants],
    ) -> None:
        self._model, self._index, self._contaminants = model, layouts[0].index, contaminants
        self._first_cells = np.cumsum([0, *(len(layout.first) for layout in layouts)])
        self._setup = replace(
            setups[0],
            worth=np.hstack([setup.worth for setup in setups]),
            sizes=np.concatenate([setup.sizes for setup in setups]),
            horizon=np.concatenate([setup.horizon for setup in setups]),
            congruence=np.concatenate([setup.congruence for setup in setups]),
            rough=True,
        )
        starts = self._first_cells[:-1]
        cell = np.concatenate([it.cell + at for it, at in zip(layouts, starts, strict=True)])
        seconds = np.concatenate([item.seconds for item in observed])
        choice = np.concatenate([item.choice for item in observed])
        late = choice < 0
        self._answers = self._curve(seconds[~late], cell[~late], choice[~late])
        self._misses = self._curve(seconds[late], cell[late]) if late.any() else None
        self._truncation = None
        if any(item.windows.cut for item in observed):
            limits = np.hstack([[*it.windows.limits, it.windows.removed] for it in observed])
            self._truncation = Truncation(Windows(*limits), cell, np.ones(len(cell)))
            self._at_cutoffs = self._curve(self._truncation.seconds, self._truncation.cell)
            self._first_trials = np.cumsum([0, *(len(item.rows) for item in observed)])

    def _curve(
        self, seconds: Floats, cell: Ints, choice: Ints | None = None
    ) -> tuple[Points, Floats, Ints]:
        """Points, the contaminants' densities there (without `choice`, their CDFs), and where
        each participant's points start."""
        points = Points(
            seconds, cell, np.zeros_like(cell) if choice is None else choice, self._setup
        )
        edges = np.searchsorted(points.cell, self._first_cells)
        shapes = np.hstack(
            [
                kind.shapes(points.seconds[a:b], points.cell[a:b] - first, choice is None)
                for kind, first, a, b in zip(
                    self._contaminants, self._first_cells, edges, edges[1:], strict=False
                )
            ]
        )
        if choice is not None:
            shapes = shapes * self._setup.blind[points.choice]
        return points, np.ascontiguousarray(shapes), edges

    def __call__(self, matrix: Floats) -> Floats:
        values, totals = Values(matrix, self._index), np.zeros(len(self._contaminants))
        points, shapes, edges = self._answers
        chance = self._model.density(values, points)[0]
        add_logs(_mixed(chance, shapes, matrix, points.cell), IMPOSSIBLE, edges, totals)
        if self._misses:
            points, shapes, edges = self._misses
            ended = _mixed(self._model.ended(values, points)[0], shapes, matrix, points.cell)
            add_logs(1 - ended, LEAST_CHANCE, edges, totals)
        if self._truncation:
            points, shapes, _ = self._at_cutoffs
            ended = _mixed(self._model.ended(values, points)[0], shapes, matrix, points.cell)
            divisor = self._truncation.divisor(points.in_place(ended))
            add_logs(1 / divisor, 0.0, self._first_trials, totals)
        return totals


@vector_kernel
def _mixed(chance: Floats, shapes: Floats, values: Floats, cell: Ints) -> Floats:
    """With the contaminants, in place."""
    first = len(values) - len(shapes)
    for i in range(len(chance) if len(shapes) else 0):
        change = 0.0
        for kind in range(len(shapes)):
            change += values[first + kind, cell[i]] * (shapes[kind, i] - chance[i])
        chance[i] += change
    return chance
