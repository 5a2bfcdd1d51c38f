"""One space of coefficients for all participants, and the group's regression on it.

Each design is laid over the whole study, on the scale of its parameter's link. A person who lacks
a condition still has its coefficient, about which their trials say nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.designs.between import Predictor, between_terms, between_variables
from chronofit.designs.design import Design
from chronofit.designs.formula import Term, Variable
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import GroupPrior, Parameter
from chronofit.inference.hierarchy.links import LINKS, linked
from chronofit.inference.hierarchy.ridges import Curve
from chronofit.inference.hierarchy.steps import Group
from chronofit.trials.table import Trials

MOST_COEFFICIENTS = 40
SPARE_PEOPLE = 2
"""There must be so many more participants than a parameter has between-person columns."""

Profile = Mapping[Variable, Floats]
"""The codes of some between-person predictors."""


@dataclass(frozen=True, eq=False)
class Coded:
    """A design's matrix, with its slopes and changes centred and on a common scale."""

    matrix: Floats
    level: Floats
    """The coefficients that make every free cell 1. Zeros if there are none."""
    span: Floats
    """What each column was divided by."""

    @classmethod
    def of(cls, matrix: Floats) -> "Coded":
        free = matrix.any(axis=1)
        constant = np.linalg.lstsq(matrix[free], np.ones(free.sum()))[0].round(9)
        if not np.allclose(matrix[free] @ constant, 1):
            constant[:] = 0
        level, coded, span = constant != 0, matrix.copy(), np.ones(len(constant))
        for j, column in enumerate(matrix[free].T):
            if level[j]:
                span[j] = 1 / constant[j]
                continue
            centred = column - column.mean() if level.any() else column
            two_values = level.any() and len(np.unique(column)) == 2
            coded[free, j], span[j] = centred, np.ptp(column) if two_values else _rms(centred)
        return cls(coded / span, level.astype(float), span)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


@dataclass(frozen=True, eq=False)
class Weight:
    """It adds `direction` to a person's mean, times the product of these columns of their codes."""

    name: str
    parameter: str
    direction: Floats
    columns: Mapping[Variable, int]


def _study_layout(layouts: Sequence[Layout]) -> Layout:
    """Its trials are everyone's cells, side by side. Each parameter has its median scale."""
    fullest = max(layouts, key=lambda layout: layout.k)
    if any(layout.index != fullest.index for layout in layouts):
        raise Refusal("The participants do not all have the same parameters.")
    parameters = []
    for versions in zip(*(layout.parameters for layout in layouts), strict=True):
        middle = sorted(versions, key=lambda item: item.scale)[len(versions) // 2]
        low, high = min(item.low for item in versions), max(item.high for item in versions)
        parameters.append(replace(middle, low=low, high=high, prior=middle.group_prior, pace=1.0))
    designs = [fullest.designs[name] for name in fullest.index if name in fullest.designs]
    columns = {
        column: np.concatenate([it.trials.frame[column].to_numpy()[it.first] for it in layouts])
        for column in {item.column for design in designs for item in design.variables}
    }
    frame = pd.DataFrame(columns, index=range(sum(len(layout.first) for layout in layouts)))
    cells = Trials(frame, declared=fullest.trials.declared)
    return Layout(parameters, fullest.designs, cells, derived=fullest.derived)


class Space:
    def __init__(
        self,
        layouts: Mapping[str, Layout],
        study: Trials,
        priors: Mapping[str, Sequence[float]],
        *,
        correlated: bool,
    ) -> None:
        """`priors` has the first numbers of each `GroupPrior` that is not to be the default."""
        self.people, self.correlated = list(layouts), correlated
        self.layout = layout = _study_layout(list(layouts.values()))
        if not 0 < layout.k <= MOST_COEFFICIENTS:
            raise Refusal(
                f"A hierarchical fit takes 1 to {MOST_COEFFICIENTS} free values for each "
                f"participant, and these designs have {layout.k}."
            )
        self.free = {it.name: it for it in layout.parameters if layout.matrices[it.name].k}
        if unknown := [name for name in priors if name not in layout.index]:
            raise Refusal(
                f"There is no parameter {listed(unknown)} to give a prior. The free ones are "
                f"{listed(self.free, 30)}."
            )
        self.priors = {item.name: _prior(item, priors) for item in layout.parameters}
        self.coded = {name: Coded.of(layout.matrices[name].matrix) for name in self.free}
        for name, coded in self.coded.items():
            if self.priors[name].link != "identity" and not coded.level.any():
                raise Refusal(
                    f"A hierarchical fit models {name} on a {self.priors[name].link} scale, so "
                    "its design needs an intercept."
                )
        designs = [layout.designs[name] for name in self.free if name in layout.designs]
        self.predictors = {
            variable: Predictor.of(variable, study, self.people)
            for variable in between_variables(designs)
        }
        self._terms = dict.fromkeys(term for design in designs for term in between_terms(design))
        self.adjusted = [name for name in self.free if self._borrowed_terms(name)]
        """The parameters that depend on between-person columns which their designs do not name."""
        self.weights = [weight for name in self.free for weight in self._weights(name)]

    def places(self, name: str) -> Ints:
        """Of a parameter's coefficients."""
        return np.flatnonzero(self.layout.owner == self.layout.index[name])

    @cached_property
    def owners(self) -> list[Parameter]:
        return [self.layout.parameters[index] for index in self.layout.owner]

    @cached_property
    def conditions(self) -> list[str]:
        """Each coefficient's condition, or the name of its slope."""
        return [
            "mean" if part == "intercept" and matrix.k > 1 else part
            for matrix in self.layout.matrices.values()
            for part in matrix.names
        ]

    @cached_property
    def names(self) -> list[str]:
        """Of the coefficients: 'v_easy', 'log_a'."""
        return [
            "_".join(filter(None, ["" if link == "identity" else link, owner.name, condition]))
            for owner, condition in zip(self.owners, self.conditions, strict=True)
            for link in [self.priors[owner.name].link]
        ]

    def rows(self, name: str, cells: Ints | slice = slice(None)) -> Floats:
        """[cell of the parameter's design, coefficient], on the scale of its link."""
        matrix = self.coded[name].matrix[cells]
        rows = np.zeros((len(matrix), self.layout.k))
        rows[:, self.places(name)] = matrix
        return rows

    def _design(self, name: str) -> Design:
        return self.layout.designs.get(name, Design())

    def _borrowed_terms(self, name: str) -> list[Term]:
        """Values that correlate must all depend on the same columns. If groups differed in one
        that did not, the correlation would turn that into an effect on the others."""
        if not (self.correlated and self.priors[name].correlated):
            return []
        named = set(map(frozenset, between_terms(self._design(name))))
        others = {frozenset(term): term for term in self._terms}
        return [term for variables, term in others.items() if variables not in named]

    def _weights(self, name: str) -> list[Weight]:
        places, unit = self.places(name), np.eye(self.layout.k)
        weights = [Weight(f"mean:{self.names[j]}", name, unit[j], {}) for j in places]
        cells, regressors = self.layout.matrices[name].cells, [np.ones(len(self.people))]
        terms = between_terms(self._design(name))
        terms |= dict.fromkeys(self._borrowed_terms(name), self._design(name))
        for term, within in terms.items():
            part = within.matrix(self.layout.trials, name)
            wanted = Coded.of(part.matrix).matrix[part.cells.of_trial[cells.first]]
            directions = np.linalg.lstsq(self.coded[name].matrix, wanted)[0].round(9)
            codes = [self.predictors[variable].codes for variable in term]
            for columns in product(*(range(item.shape[1]) for item in codes)):
                picked = dict(zip(term, columns, strict=True))
                regressors.append(self._regressor(picked))
                label = " x ".join(
                    variable.name + (f" {column + 1}" if item.shape[1] > 1 else "")
                    for (variable, column), item in zip(picked.items(), codes, strict=True)
                )
                for condition, direction in zip(part.names, directions.T, strict=True):
                    title = f"{label}:{'_'.join(filter(None, [name, condition]))}"
                    weights.append(Weight(title, name, direction @ unit[places], picked))
        columns_named = listed(dict.fromkeys(item.name for term in terms for item in term))
        if len(regressors) > 1 and len(regressors) + SPARE_PEOPLE > len(self.people):
            raise Refusal(
                f"{count(len(self.people), 'participant')} are too few to estimate how {name} "
                f"depends on {columns_named}."
            )
        if np.linalg.matrix_rank(np.array(regressors)) < len(regressors):
            raise Refusal(
                f"In these participants the effects of {columns_named} on {name} cannot be told "
                "apart: one column follows from the others, or a combination of groups is empty."
            )
        return weights

    def _regressor(self, columns: Mapping[Variable, int]) -> Floats:
        codes = [self.predictors[variable].codes[:, at] for variable, at in columns.items()]
        return np.asarray(np.prod([np.ones(len(self.people)), *codes], axis=0))

    def means(self, profile: Profile) -> Floats:
        """[coefficient, weight]: the mean of people with these codes, and average otherwise."""
        return np.column_stack(
            [
                weight.direction * np.prod([profile[x][at] for x, at in weight.columns.items()])
                if weight.columns.keys() <= profile.keys()
                else np.zeros(self.layout.k)
                for weight in self.weights
            ]
        )

    @cached_property
    def centre(self) -> Floats:
        """Of each coefficient's prior."""
        return np.concatenate(
            [
                coded.level * linked(self.priors[name].link, self.priors[name].centre)
                for name, coded in self.coded.items()
            ]
        )

    @cached_property
    def curves(self) -> list[Curve]:
        """How each coefficient acts on the data. A change between conditions acts linearly."""
        level = np.concatenate([coded.level for coded in self.coded.values()])
        intercepts = [q for q, weight in enumerate(self.weights) if not weight.columns]
        curves = []
        for j, owner in enumerate(self.owners):
            link = self.priors[owner.name].link if level[j] else "identity"
            power = 2 if owner.spread and link != "identity" else 1
            curves.append(Curve(j, intercepts[j], LINKS.index(link), power))
        return curves

    @cached_property
    def group(self) -> Group:
        entries = [
            (j, q, weight.direction[j] * self._regressor(weight.columns))
            for q, weight in enumerate(self.weights)
            for j in np.flatnonzero(weight.direction)
        ]
        coefficient, weight, predictor = map(np.array, zip(*entries, strict=True))
        priors = [self.priors[owner.name] for owner in self.owners]
        # A parameter's own conditions go together even if it goes with no other.
        block = [
            (-1 if prior.correlated else index) if self.correlated else j
            for j, (prior, index) in enumerate(zip(priors, self.layout.owner, strict=True))
        ]
        return Group(
            coefficient,
            weight,
            predictor,
            self.centre @ self.means({}),
            np.array([self.priors[item.parameter].sd ** -2.0 for item in self.weights]),
            np.array([prior.between for prior in priors]),
            np.array(block, dtype=np.int64),
        )


def _prior(parameter: Parameter, given: Mapping[str, Sequence[float]]) -> GroupPrior:
    numbers = zip(
        ("centre", "sd", "between", "effect"), given.get(parameter.name, ()), strict=False
    )
    prior = replace(parameter.group_prior, **dict(numbers))  # type: ignore[arg-type]
    with np.errstate(all="ignore"):
        if not np.isfinite(linked(prior.link, prior.centre)):
            allowed = "above 0" if prior.link == "log" else "between 0 and 1"
            raise Refusal(f"The centre of the prior of {parameter.name} must be {allowed}.")
    return prior
