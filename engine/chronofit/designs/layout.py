"""How the designs of a model's parameters turn one vector of coefficients into their values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np
from numpy.typing import ArrayLike

from chronofit.core.arrays import Floats
from chronofit.designs.design import Design, DesignMatrix, cells_of, cross
from chronofit.designs.formula import Variable
from chronofit.designs.parameters import Derived, Parameter, Values
from chronofit.trials.table import Trials


@dataclass(frozen=True, eq=False)
class Quantity:
    """One row of a table of estimates: `function(*(rows @ coefficients + offsets))`."""

    parameter: Parameter
    condition: str
    rows: Floats
    offsets: Floats
    function: Callable[..., float] | None = None
    coefficient: bool = False
    """A slope or an intercept, to which the parameter's bounds do not apply."""

    @property
    def name(self) -> str:
        return self.parameter.name + (f"[{self.condition}]" if self.condition else "")

    @property
    def fixed(self) -> bool:
        return not self.rows.any()

    def value(self, coefficients: Floats) -> float:
        inputs = self.rows @ coefficients + self.offsets
        return float(self.function(*inputs) if self.function else inputs[0])

    def gradient(self, coefficients: Floats) -> Floats:
        if not self.function:
            return np.asarray(self.rows[0])
        inputs, step = self.rows @ coefficients + self.offsets, 1e-6
        rises = [
            self.function(*(inputs + change)) - self.function(*(inputs - change))
            for change in step * np.eye(len(inputs))
        ]
        return np.asarray(np.array(rises) / (2 * step) @ self.rows)


class Layout:
    """One participant's designs. A cell is a set of trials that share every parameter's value.

    A parameter without a design has one value. `split` tells cells apart by further variables,
    such as the stimulus. Every trial must be usable by every design.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        designs: Mapping[str, Design],
        trials: Trials,
        split: Sequence[Variable] = (),
        derived: Sequence[Derived] = (),
    ) -> None:
        self.parameters = tuple(parameters)
        self.derived = tuple(derived)
        self.designs, self.trials = designs, trials
        self.index = {item.name: index for index, item in enumerate(parameters)}
        self.matrices: dict[str, DesignMatrix] = {
            name: designs.get(name, Design()).matrix(trials, name) for name in self.index
        }
        by_parameter = [matrix.cells for matrix in self.matrices.values()]
        codes = [cells.of_trial for cells in (cells_of(trials, split), *by_parameter)]
        self.cell, self.first = cross(codes, len(trials))
        """Each trial's cell, and a trial of each cell."""
        pairs = [(matrix, matrix.cells.of_trial[self.first]) for matrix in self.matrices.values()]
        self.offset = np.array([matrix.offset[rows] for matrix, rows in pairs])
        self.basis = np.ascontiguousarray(np.vstack([item.matrix[rows].T for item, rows in pairs]))
        """What each coefficient adds to its parameter, in each cell."""
        self.owner = np.repeat(np.arange(len(by_parameter)), [matrix.k for matrix, _ in pairs])
        """Each coefficient's parameter."""
        self.k = len(self.owner)
        self._owns = (self.owner == np.arange(len(by_parameter))[:, None]).astype(float)
        self._low = np.array([[item.low] for item in parameters])
        self._high = np.array([[item.high] for item in parameters])

    def values(self, coefficients: Floats) -> Floats:
        """One row a parameter and one column a cell."""
        return np.asarray(self.offset + (self._owns * coefficients) @ self.basis)

    def bounded(self, coefficients: Floats) -> Floats:
        """`values`, within the parameters' bounds even after rounding."""
        return np.asarray(np.minimum(np.maximum(self.values(coefficients), self._low), self._high))

    def named(self, values: Floats) -> Values:
        return Values(values, self.index)

    def filled(self, given: Mapping[str, ArrayLike]) -> Floats:
        """Values from one number, or one for each trial, by name. The rest take their default."""
        values = np.empty(self.offset.shape)
        for row, item in zip(values, self.parameters, strict=True):
            value = np.asarray(given.get(item.name, item.default))
            row[:] = value[self.first] if value.ndim else value
        return values

    def nearest(self, values: Floats) -> Floats:
        """The coefficients that come closest to these values, given by parameter or by cell too."""
        wanted = np.reshape(values, (len(self.parameters), -1)) - self.offset
        moments = (self.basis * wanted[self.owner]).mean(axis=1) / self.scales**2
        return np.asarray(np.linalg.solve(self.metric, moments), dtype=np.float64)

    def widened(self, coefficients: Floats, least: float, to: float = 0.0) -> Floats:
        """With each free spread below `least` raised to that or `to`, both in its scales."""
        values = self.values(coefficients)
        scales = np.array([[item.scale if item.spread else nan] for item in self.parameters])
        small = (values < least * scales) & (self._owns @ np.abs(self.basis) > 0)
        if not small.any():
            return coefficients
        return self.nearest(np.where(small, max(least, to) * scales, values))

    @cached_property
    def scales(self) -> Floats:
        """Of each coefficient's parameter."""
        return np.array([item.scale for item in self.parameters])[self.owner]

    @cached_property
    def metric(self) -> Floats:
        """A change d of the coefficients moves the values by sqrt(d' metric d) of their scales."""
        scaled = self.basis / self.scales[:, None]
        return np.asarray(scaled @ scaled.T / len(self.first) * (self._owns.T @ self._owns))

    def rows(self, name: str) -> Floats:
        """The parameter in each cell is `rows @ coefficients` plus its row of `offset`."""
        return np.asarray(self.basis.T * self._owns[self.index[name]])

    @cached_property
    def quantities(self) -> tuple[Quantity, ...]:
        quantities = []
        for index, (name, matrix) in enumerate(self.matrices.items()):
            conditions, design, offsets = matrix.reported()
            rows = np.zeros((len(design), self.k))
            rows[:, self.owner == index] = design
            slopes = matrix.k if matrix.regression else 0
            parameter = self.parameters[self.index[name]]
            quantities += [
                Quantity(parameter, condition, rows[[n]], offsets[[n]], coefficient=n < slopes)
                for n, condition in enumerate(conditions)
            ]
        return (
            *quantities,
            *(quantity for item in self.derived for quantity in self._derive(item)),
        )

    @property
    def hypotheses(self) -> tuple[str, ...]:
        return tuple(
            text for name, matrix in self.matrices.items() for text in matrix.hypotheses(name)
        )

    def _derive(self, derived: Derived) -> list[Quantity]:
        matrices = [self.matrices[name] for name in derived.inputs]
        if any(matrix.by_trial for matrix in matrices):
            return []
        _, trials = cross((matrix.cells.of_trial for matrix in matrices), len(self.cell))
        rows = np.array([self.rows(name) for name in derived.inputs])
        offsets = self.offset[[self.index[name] for name in derived.inputs]]
        quantities = []
        for trial, cell in zip(trials, self.cell[trials], strict=True):
            names = (matrix.cells.names[matrix.cells.of_trial[trial]] for matrix in matrices)
            condition = ", ".join(filter(None, dict.fromkeys(names)))
            quantities.append(
                Quantity(
                    derived.parameter, condition, rows[:, cell], offsets[:, cell], derived.function
                )
            )
        return quantities
