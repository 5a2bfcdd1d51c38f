"""Everyone's likelihood as a function of the shared coefficients, and what those stand for."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.inference.hierarchy.links import CellTable, links_of, on_link_scale, transform
from chronofit.inference.hierarchy.space import Space
from chronofit.inference.likelihood import Likelihood, OneByOne
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import feasible

MOST_CELLS = 64
"""Where a parameter varies by trial, its slopes are read from its values in about so many cells."""


class Joint:
    """Coefficients are [coefficient, participant]. Values have all people's cells side by side."""

    def __init__(self, space: Space, likelihoods: Sequence[Likelihood]) -> None:
        self.space, self.likelihoods = space, likelihoods
        layout, layouts = space.layout, [item.layout for item in likelihoods]
        sizes = [len(item.first) for item in layouts]
        self.edges = np.cumsum([0, *sizes])
        self._person = np.repeat(np.arange(len(sizes)), sizes)
        self._column = np.arange(len(self._person))
        constraints = [item.constraints() for item in likelihoods]
        self.constraints = constraints[0]
        weights = np.reshape(
            [
                [[rule.weights.get(name, 0) for name in layout.index] for rule in rules]
                for rules in constraints
            ],
            (len(sizes), len(self.constraints), len(layout.index)),
        )
        floors = [
            np.reshape([np.broadcast_to(rule.low, size) for rule in rules], (len(rules), size))
            for rules, size in zip(constraints, sizes, strict=True)
        ]
        free = [np.array([it.rows(name).any(axis=1) for name in it.index]) for it in layouts]
        bounds = np.array([[(it.low, it.high) for it in item.parameters] for item in layouts]).T
        basis = (space.rows(name, layout.matrices[name].cells.of_trial) for name in space.free)
        parts = (
            sum(basis, np.zeros((len(self._person), layout.k))).T,
            np.where(np.hstack(free), np.nan, np.hstack([item.offset for item in layouts])),
            *bounds[:, :, self._person],
            np.moveaxis(weights[self._person], 0, 2),
            np.hstack(floors),
        )
        self._table = CellTable(*(np.ascontiguousarray(part, dtype=float) for part in parts))
        link = {name: prior.link for name, prior in space.priors.items()}
        self.links = links_of(layout, link, self._table)
        self._totals = type(likelihoods[0]).together(likelihoods)
        self._starts = self._starting_values()

    @property
    def python_seconds(self) -> float:
        """Of one `log_likelihood`, which calls the model once, or once for each participant."""
        calls = len(self.likelihoods) if isinstance(self._totals, OneByOne) else 1
        return calls * self.likelihoods[0].call_seconds

    def _transformed(self, theta: Floats) -> tuple[Floats, Floats]:
        walled = np.empty(theta.shape[1])
        return transform(self.links, self._table, theta, self._person, self._column, walled), walled

    def log_likelihood(self, theta: Floats) -> Floats:
        values, walled = self._transformed(theta)
        if np.count_nonzero(walled):  # The model is spared values that make no sense.
            values = np.where(walled[self._person] < 0, self._starts[0], values)
            return self._totals(values) + walled
        return self._totals(values)

    def values(self, theta: Floats, person: int) -> Floats:
        """[draw, parameter, cell] of one participant, from their [coefficient, draw]."""
        cells = self._column[self.edges[person] : self.edges[person + 1]]
        return self._at(self._table, cells, theta).transpose(2, 0, 1).copy()

    def _at(self, table: CellTable, cells: Ints, theta: Floats) -> Floats:
        """[parameter, cell, draw]"""
        draws = theta.shape[1]
        theta, draw = (
            np.ascontiguousarray(theta, dtype=float),
            np.tile(np.arange(draws), len(cells)),
        )
        values = transform(self.links, table, theta, draw, cells.repeat(draws), np.empty(draws))
        return values.reshape(len(values), len(cells), draws)

    def _starting_values(self) -> list[Floats]:
        """Everyone's first start, their second, and so on."""
        people = []
        for likelihood in self.likelihoods:
            objective, layout = Objective(likelihood), likelihood.layout
            starts = (feasible(objective, layout.nearest(start)) for start in likelihood.starts())
            people.append([layout.bounded(start) for start in starts])
        return [
            np.hstack([starts[turn % len(starts)] for starts in people])
            for turn in range(max(map(len, people)))
        ]

    def starts(self) -> list[Floats]:
        """The model's own, with each a little smaller too, in case it lies on a wall."""
        space, table, owner = self.space, self._table, self.links.owner
        centres = np.array([prior.centre for prior in space.priors.values()])
        same, ridge = owner[:, None] == owner, 1e-6 * np.eye(len(owner))
        people = [slice(*ends) for ends in zip(self.edges, self.edges[1:], strict=False)]
        normal = np.array([table.basis[:, at] @ table.basis[:, at].T * same for at in people])
        positive = np.concatenate(
            [
                coded.level * (space.priors[name].link == "log")
                for name, coded in space.coded.items()
            ]
        )
        starts = []
        for values in self._starts:
            linear = on_link_scale(self.links, table, values, centres)[owner]
            moments = np.add.reduceat(table.basis * linear, self.edges[:-1], axis=1).T
            theta = np.linalg.solve(normal + ridge, (moments + ridge @ space.centre)[..., None])
            starts += [theta[..., 0].T, (theta[..., 0] - 0.2 * positive).T]
        return starts

    @cached_property
    def _reported_cells(self) -> dict[str, Ints]:
        """Of each parameter's design."""
        from scipy.linalg import qr

        chosen = {}
        for name, matrix in self.space.layout.matrices.items():
            cells = np.arange(len(matrix.cells))
            if matrix.by_trial and len(cells) > MOST_CELLS:
                independent = qr(matrix.matrix.T, mode="r", pivoting=True)[1][: matrix.k]
                cells = np.union1d(cells[:: len(cells) // MOST_CELLS], independent)
            chosen[name] = cells
        return chosen

    @cached_property
    def _reported(self) -> CellTable:
        """Its columns run through every parameter's cells at once."""
        space, layout = self.space, self.space.layout
        size = max(map(len, self._reported_cells.values()))
        basis, held = np.zeros((layout.k, size)), []
        for name, matrix in layout.matrices.items():
            cells = np.resize(self._reported_cells[name], size)
            held.append(np.where(matrix.matrix[cells].any(axis=1), np.nan, matrix.offset[cells]))
            if matrix.k:
                basis += space.rows(name, cells).T
        bounds = np.array([(item.low, item.high) for item in layout.parameters], dtype=float).T
        first = *bounds, self._table.weights[..., 0], self._table.floors[:, 0]
        return CellTable(basis, np.array(held), *(it[..., None].repeat(size, -1) for it in first))

    def in_conditions(self, theta: Floats) -> dict[str, Floats]:
        """Each parameter, [cell of its design, draw], from coefficients, [coefficient, draw]."""
        values = self._at(self._reported, np.arange(self._reported.held.shape[1]), theta)
        cells = self._reported_cells.items()
        return {name: rows[: len(at)] for (name, at), rows in zip(cells, values, strict=True)}

    def at_level(self, theta: Floats, name: str, linear: Floats) -> Floats:
        """A parameter for each draw, if it is `linear` on the scale of its link."""
        theta, space = theta.copy(), self.space
        theta[space.places(name)] = space.coded[name].level[:, None] * linear
        free = space.coded[name].matrix[self._reported_cells[name]].any(axis=1)
        return np.asarray(self.in_conditions(theta)[name][free.argmax()])

    def limits(self, name: str) -> list[str]:
        """The rules that a parameter's link takes up, unless the others in them are held at 0."""
        taken = self.links.taken_by == self.space.layout.index[name]
        matrices, rules = self.space.layout.matrices, []
        for rule in compress(self.constraints, taken):
            others = [matrices[other] for other in rule.weights if other != name]
            if any(matrix.k or matrix.offset.any() for matrix in others):
                rules.append(rule.rule)
        return list(dict.fromkeys(rules))

    def quantities(self, theta: Floats) -> Floats:
        """Those of the study's layout, [quantity, draw], in the parameters' own units.

        A slope is that of the straight line nearest to the values, whatever the link.
        """
        layout, values = self.space.layout, self.in_conditions(theta)
        coefficients, rows = [], []
        for name, matrix in layout.matrices.items():
            cells = self._reported_cells[name]
            free_part = values[name] - matrix.offset[cells, None]
            coefficients.append(np.linalg.pinv(matrix.matrix[cells]) @ free_part)
            rows += [*coefficients[-1]] if matrix.regression else []
            rows += [] if matrix.by_trial else [*values[name]]
        for item in layout.quantities[len(rows) :]:
            inputs = item.rows @ np.vstack(coefficients) + item.offsets[:, None]
            assert item.function
            rows.append(np.vectorize(item.function, otypes=[float])(*inputs))
        return np.array(rows)
