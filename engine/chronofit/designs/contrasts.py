"""The effects that a design speaks of: differences, slopes and their interactions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.between import Comparison, Predictor, between_terms, pairs
from chronofit.designs.design import Design, DesignMatrix
from chronofit.designs.formula import Variable


@dataclass(frozen=True, eq=False)
class Contrast:
    """Within people. One without a name is the mean over all conditions."""

    name: str
    variables: frozenset[Variable]
    cells: Floats | None
    """A weight for each cell of the design. None for a slope."""
    coefficient: int = -1
    """A slope's place among the design's coefficients."""


@dataclass(frozen=True, eq=False)
class Effect:
    parameter: str
    within: Contrast
    between: Mapping[Variable, Comparison]

    @property
    def name(self) -> str:
        """'easy - hard', 'slope of age', or '(easy - hard) x (old - young)'."""
        parts = [*filter(None, [self.within.name]), *(it.name for it in self.between.values())]
        return parts[0] if len(parts) == 1 else " x ".join(f"({part})" for part in parts)

    @property
    def kind(self) -> str:
        """Whether it lies within people, between them, or is an interaction of the two."""
        if not self.between:
            return "within"
        return "interaction" if self.within.name else "between"

    @property
    def span(self) -> float:
        """The covariates' units in one step of their codes."""
        return float(np.prod([item.span for item in self.between.values()]))


def _contrasts(design: Design, matrix: DesignMatrix) -> Iterator[Contrast]:
    cells, free = matrix.cells, matrix.matrix.any(axis=1)
    yield Contrast("", frozenset(), free / free.sum())
    if matrix.regression:
        for place, name in enumerate(matrix.names):
            if not name.startswith("intercept"):
                named = (it for it in design.variables if it.name in name)
                yield Contrast(name, frozenset(named), None, place)
        return
    for size in range(1, len(cells.variables) + 1):
        for factors in combinations(cells.variables, size):
            variables = frozenset(item.variable for item in factors)
            if not any(variables <= set(term) for term in design.terms):
                continue
            codes = np.array([item.codes[cells.first] for item in factors]).T
            for chosen in product(*(pairs(len(item)) for item in factors)):
                corners = [(codes == corner).all(axis=1) & free for corner in product(*chosen)]
                signs = np.prod(list(product((-1, 1), repeat=size)), axis=1)
                if all(corner.any() for corner in corners):
                    names = [
                        f"{item.label(b, alone=False)} - {item.label(a, alone=False)}"
                        for item, (a, b) in zip(factors, chosen, strict=True)
                    ]
                    name = names[0] if size == 1 else " x ".join(f"({part})" for part in names)
                    yield Contrast(name, variables, signs @ [it / it.sum() for it in corners])


def effects_of(
    parameter: str, design: Design, matrix: DesignMatrix, predictors: Mapping[Variable, Predictor]
) -> list[Effect]:
    """Those within people, and then for each between-person term its own and its interactions."""
    contrasts = list(_contrasts(design, matrix))
    effects = [Effect(parameter, contrast, {}) for contrast in contrasts if contrast.name]
    for term, within in between_terms(design).items():
        for comparisons in product(*(predictors[variable].comparisons for variable in term)):
            between = dict(zip(term, comparisons, strict=True))
            effects += [
                Effect(parameter, contrast, between)
                for contrast in contrasts
                if any(contrast.variables <= set(part) for part in within.terms)
            ]
    return effects
