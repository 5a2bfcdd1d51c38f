"""The columns of a design that tell people apart, coded for a regression across people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from chronofit.core.arrays import Floats, Mask
from chronofit.core.words import level
from chronofit.designs.design import Design, person_levels
from chronofit.designs.formula import Term, Variable
from chronofit.trials.table import Trials

MOST_PAIRED = 4
"""With more levels than this, each is compared only with the first."""


def pairs(levels: int) -> list[tuple[int, int]]:
    """The earlier and the later level of each comparison."""
    return [pair for pair in combinations(range(levels), 2) if levels <= MOST_PAIRED or not pair[0]]


@dataclass(frozen=True, eq=False)
class Comparison:
    """Of one predictor: two of its levels, or a covariate's slope."""

    name: str
    difference: Floats
    middle: Floats
    """Both are in the predictor's codes."""
    span: float = 1.0
    """A covariate's units in `difference`."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """Codes are zero at the covariate's mean, or at the unweighted mean of the groups.

    Two groups are 1 apart in their codes, and so is a difference of one SD in a covariate.
    """

    variable: Variable
    codes: Floats
    """[participant, column]"""
    levels: dict[str, Floats]
    """Each group's codes. A covariate has none."""
    sd: float = 1.0

    @classmethod
    def of(cls, variable: Variable, study: Trials, people: Sequence[str]) -> "Predictor":
        """All of these people must have a value."""
        read = variable.read(study)
        by_name = dict(zip(study.people, person_levels(read, study), strict=True))
        present, place = np.unique([by_name[name] for name in people], return_inverse=True)
        if read.numbers is not None and len(present) > 2:
            values = read.numbers[present][place]
            return cls(variable, (values - values.mean())[:, None] / values.std(), {}, values.std())
        codes = -linalg.helmert(len(present)).T / np.sqrt(2)
        if read.numbers is None:
            names = [read.label(code, alone=False) for code in present]
        else:
            names = [f"{variable.name}={level(float(x))}" for x in read.numbers[present]]
        return cls(variable, codes[place], dict(zip(names, codes, strict=True)))

    @property
    def comparisons(self) -> list[Comparison]:
        if not self.levels:
            return [Comparison(f"slope of {self.variable.name}", np.ones(1), np.zeros(1), self.sd)]
        names, codes = list(self.levels), list(self.levels.values())
        return [
            Comparison(f"{names[b]} - {names[a]}", codes[b] - codes[a], (codes[a] + codes[b]) / 2)
            for a, b in pairs(len(names))
        ]


def between_variables(designs: Iterable[Design]) -> list[Variable]:
    parts = (between for design in designs for between, _ in design.between)
    return list(dict.fromkeys(variable for part in parts for variable in part))


def has_value(variable: Variable, study: Trials) -> Mask:
    """For each participant."""
    return person_levels(variable.read(study), study) >= 0


def between_terms(design: Design) -> dict[Term, Design]:
    """Each product of between-person columns, and the within-person design that it multiplies.

    An interaction brings its main effects along.
    """
    order = between_variables([design])
    terms: dict[Term, dict[frozenset[Variable], Term]] = {}
    for between, within in design.between:
        ordered = sorted(between, key=order.index)
        for size in range(1, len(ordered) + 1):
            for part in combinations(ordered, size):
                terms.setdefault(part, {})[frozenset(within)] = within
    return {part: Design(terms=tuple(within.values())) for part, within in terms.items()}
