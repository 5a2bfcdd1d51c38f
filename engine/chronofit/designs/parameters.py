"""A model's parameters, declared once. Forms, sliders, bounds and flags all come from here."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Self

from numpy.typing import ArrayLike

from chronofit.core.arrays import Floats


@dataclass(frozen=True)
class Parameter:
    name: str
    title: str
    unit: str = ""
    low: float = -inf
    high: float = inf
    scale: float = 1.0
    """A large change. An interval twice this wide says little."""
    attainable: tuple[float, ...] = ()
    """Which of `low` and `high` are real values, such as a rate of 0. Others end the search."""
    spread: bool = False
    """The likelihood depends on its square, as on an SD, and so has no gradient at 0."""
    widest: float = 20.0
    """In scales. An estimate with a wider interval is withheld."""
    _: KW_ONLY
    default: float = 0.0
    """A typical value, from which simulators and explorers start."""
    time_power: float = 0.0
    """Its scale grows as this power of the task's duration: 1 for a time, -1 for a rate."""
    label: str = ""
    """In forms, where the title is too long."""
    help: str = ""
    design: str | None = "~ 1"
    """Its design unless the user gives one. None leaves it to the model and the data."""
    folded: bool = True
    """Its design is under 'More options'."""
    setting: str = ""
    """The name of its design, if not its own."""
    convention: bool = False
    """It sets the scale of the others."""

    def slowed(self, factor: float) -> Self:
        """For a task that takes this many times as long as the usual one."""
        return replace(self, scale=self.scale * factor**self.time_power)


@dataclass(frozen=True)
class Derived:
    """A function of parameters that is reported beside them, such as leak minus inhibition."""

    parameter: Parameter
    inputs: tuple[str, ...]
    function: Callable[..., float]


@dataclass(frozen=True, eq=False)
class Constraint:
    """In every cell, the weighted sum of these parameters is at least `low`."""

    weights: Mapping[str, float]
    low: float | Floats
    rule: str
    """In words: 'ter must be at least half of st'."""


class Values:
    """Parameter values, [parameter, cell], whose rows are read by name."""

    def __init__(self, matrix: Floats, index: Mapping[str, int]) -> None:
        self.matrix, self.index = matrix, index

    def __getitem__(self, name: str) -> Floats:
        row: Floats = self.matrix[self.index[name]]
        return row

    def changed(self, **rows: ArrayLike) -> "Values":
        matrix = self.matrix.copy()
        for name, row in rows.items():
            matrix[self.index[name]] = row
        return Values(matrix, self.index)
