"""How a parameter depends on the conditions: a settings type, and the matrix that it stands for.

0.5                            held at this value
~ 1                            one value for all trials
~ 0 + C(level):task            free in each combination
~ 1 + contrast                 linear in a covariate, which may change on every trial
{"by": ["level"], "names": ["base", "step"], "rows": {"1": [1, 0], "2": [1, 1], "3": 0.5}}
                               a matrix with a row for each condition; a bare number is held
"""

import ast
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import level, listed
from chronofit.designs.formula import Levels, Term, Variable, read_formula
from chronofit.trials.table import Trials

MOST_COEFFICIENTS = 100
MOST_LISTED = 24
"""With more distinct values than this, a covariate is taken to vary by trial."""
LONGEST_MATRIX = 200_000
TITLES = ""
"""The key under which `combinations` names each combination."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The combinations of some variables' levels that occur, in natural order."""

    variables: tuple[Levels, ...]
    of_trial: Ints
    first: Ints
    """A trial of each cell."""

    def __len__(self) -> int:
        return len(self.first)

    @property
    def names(self) -> tuple[str, ...]:
        alone = len(self.variables) == 1
        return tuple(
            ", ".join(item.label(item.codes[trial], alone) for item in self.variables)
            for trial in self.first
        )

    @property
    def titles(self) -> tuple[str, ...]:
        """As `names`, but a level whose name two columns share says whose it is."""
        uses = Counter(name for item in self.variables for name in item.names)

        def words(item: Levels, trial: int) -> str:
            label = item.label(item.codes[trial], len(self.variables) == 1)
            return f"{item.variable.name} {label}" if uses[label] > 1 else label

        return tuple(", ".join(words(it, trial) for it in self.variables) for trial in self.first)


def cross(codes: Iterable[Ints], trials: int) -> tuple[Ints, Ints]:
    """Number the combinations of several codings: each trial's, and the first trial of each."""
    joint, first = np.zeros(trials, dtype=np.int64), np.zeros(min(trials, 1), dtype=np.int64)
    for code in codes:
        if size := code.max(initial=0):
            _, first, joint = np.unique(joint * (size + 1) + code, True, True)
    return joint, first


def cells_of(trials: Trials, variables: Iterable[Variable]) -> Cells:
    levels = tuple(variable.read(trials) for variable in dict.fromkeys(variables))
    for item in levels:
        if empty := int((item.codes < 0).sum()):
            raise Refusal(f"'{item.variable.column}' is empty on {empty:,} of the trials.")
    return Cells(levels, *cross((item.codes for item in levels), len(trials)))


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """In cell c the parameter is `offset[c] + matrix[c] @ coefficients`. The rank is full."""

    cells: Cells
    matrix: Floats
    offset: Floats
    names: tuple[str, ...]
    """Of the coefficients."""
    regression: bool = False
    """The coefficients mean something of their own, as slopes do. If not, only cells do."""

    @property
    def k(self) -> int:
        return len(self.names)

    @property
    def by_trial(self) -> bool:
        return len(self.cells) > MOST_LISTED and any(
            item.numbers is not None for item in self.cells.variables
        )

    def values(self, coefficients: Floats) -> Floats:
        """The parameter in each cell. Index it by `cells.of_trial` for each trial's."""
        return self.offset + self.matrix @ coefficients

    def reported(self) -> tuple[tuple[str, ...], Floats, Floats]:
        """What a table of estimates lists: names, and the rows and offsets that give the values.

        These are a regression's coefficients, and then the value in each condition.
        """
        coefficients = self.k if self.regression else 0
        cells = 0 if self.by_trial else len(self.cells)
        return (
            (*self.names[:coefficients], *(self.cells.names if cells else ())),
            np.vstack([np.eye(self.k)[:coefficients], self.matrix[:cells]]),
            np.concatenate([np.zeros(coefficients), self.offset[:cells]]),
        )

    def hypotheses(self, parameter: str) -> list[str]:
        """That each slope is zero, or else that the parameter is equal in all conditions."""
        if self.regression:
            slopes = (name for name in self.names if not name.startswith("intercept"))
            return [f"{parameter}[{slope}] = 0" for slope in slopes]
        return all_equal(parameter, self.cells.names) if self.k else []

    def span(self) -> Floats:
        """The offset and then the matrix, one row a trial (or one for all), for `Fit.designs`."""
        rows = np.column_stack([self.offset, self.matrix])
        return rows if len(rows) == 1 else rows[self.cells.of_trial]


def combinations(matrices: Mapping[str, DesignMatrix]) -> dict[str, tuple[str, ...]]:
    """For `Fit.conditions`: each parameter's condition in every combination that occurs."""
    listed_cells = {name: item.cells for name, item in matrices.items() if not item.by_trial}
    variables = {it.variable: it for cells in listed_cells.values() for it in cells.variables}
    trials = len(next(iter(matrices.values())).cells.of_trial)
    joint = Cells((*variables.values(),), *cross((it.codes for it in variables.values()), trials))
    conditions = {TITLES: joint.titles} | dict.fromkeys(matrices, ())
    for name, cells in listed_cells.items():
        names = cells.names
        conditions[name] = tuple(names[at] for at in cells.of_trial[joint.first])
    return conditions


def all_equal(parameter: str, conditions: Sequence[str]) -> list[str]:
    """That hypothesis, if there are several conditions."""
    return (
        [" = ".join(f"{parameter}[{name}]" for name in conditions)] if len(conditions) > 1 else []
    )


@dataclass(frozen=True)
class Design:
    """Make one with `parse` or `explicit`. `Design()` is one value for all trials."""

    text: str = "~ 1"
    fixed: float | None = None
    terms: tuple[Term, ...] = ((),)
    names: tuple[str, ...] = ()
    rows: tuple[tuple[str, float | tuple[float, ...]], ...] = ()
    """An explicit matrix: each condition's row, or the value at which it is held."""
    between: tuple[tuple[Term, Term], ...] = ()
    """The terms that `within_people` took out: each one's between- and within-person part."""

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, text: str) -> "Design":
        text = text.strip()
        if text.startswith("{"):
            return _read_matrix(text)
        number = None
        with suppress(ValueError):
            number = float(text)
        if number is not None:
            if not math.isfinite(number):
                raise Refusal(f"A parameter cannot be held at {text}.")
            return cls(level(number) if float(level(number)) == number else text, number, ())
        if not text:
            raise Refusal("Give a number, or a formula such as ~ 1.")
        text = text if "~" in text else f"~ {text}"
        return cls() if text.replace(" ", "") == "~1" else cls(text, None, read_formula(text))

    @classmethod
    def explicit(
        cls, by: Sequence[str], names: Sequence[str], rows: dict[str, float | list[float]]
    ) -> "Design":
        return cls.parse(json.dumps({"by": by, "names": names, "rows": rows}, ensure_ascii=False))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    def within_people(self, study: Trials) -> "Design":
        """For fitting one participant: without the columns that only tell people apart."""
        constant = [item for item in self.variables if _between_people(item, study)]
        if not constant or self.rows:
            return self
        parts = [
            (tuple(x for x in term if x in constant), tuple(x for x in term if x not in constant))
            for term in self.terms
        ]
        terms = {frozenset(within): within for _, within in parts}
        between = tuple(part for part in parts if part[0])
        return replace(self, terms=tuple(terms.values()), between=between)

    def usable(self, trials: Trials) -> Mask:
        """The trials that have a value in every column of the design. Count the others."""
        usable = np.ones(len(trials), dtype=bool)
        for variable in self.variables:
            usable &= variable.read(trials).codes >= 0
        return usable

    def matrix(self, trials: Trials, parameter: str) -> DesignMatrix:
        """For these trials, all of which must be usable. Conditions that they lack drop out."""
        try:
            cells = cells_of(trials, self.variables)
            if self.fixed is not None:
                return DesignMatrix(cells, np.zeros((1, 0)), np.array([self.fixed]), ())
            if not self.variables:
                return DesignMatrix(cells, np.ones((1, 1)), np.zeros(1), ("",))
            return _from_rows(self, cells) if self.rows else _from_terms(self.terms, cells)
        except Refusal as refusal:
            raise Refusal(f"The design of {parameter} cannot be used. {refusal}") from None


def within_people(designs: Mapping[str, Design], study: Trials) -> dict[str, Design]:
    """A task fits its participants with these. The terms left out are tested across people."""
    return {name: design.within_people(study) for name, design in designs.items()}


def person_levels(levels: Levels, study: Trials) -> Ints:
    """Each participant's highest level of a variable, or -1 if they have none."""
    highest = np.full(len(study.people), -1)
    np.maximum.at(highest, study.person_of, levels.codes)
    return highest


def _between_people(variable: Variable, study: Trials) -> bool:
    if not study.has(variable.column) or len(levels := variable.read(study)) < 2:
        return False
    same = levels.codes == person_levels(levels, study)[study.person_of]
    return bool((same | (levels.codes < 0)).all())


def _read_matrix(text: str) -> Design:
    if len(text) > LONGEST_MATRIX:
        raise Refusal(f"A design matrix may have at most {LONGEST_MATRIX:,} characters.")
    try:
        given = ast.literal_eval(text)
        by = [given["by"]] if isinstance(given["by"], str) else [str(x) for x in given["by"]]
        rows = {
            level(name): tuple(map(float, row)) if isinstance(row, list | tuple) else float(row)
            for name, row in given["rows"].items()
        }
        width = max((len(row) for row in rows.values() if isinstance(row, tuple)), default=0)
        names = tuple(map(str, given.get("names") or (f"b{n + 1}" for n in range(width))))
        if not by or not np.isfinite(np.hstack(list(rows.values()))).all():
            raise ValueError(text)
    except (ValueError, SyntaxError, TypeError, LookupError, AttributeError, ArithmeticError,
            RecursionError, MemoryError):  # fmt: skip
        raise Refusal(
            'A design matrix is written as {"by": ["level"], "names": ["base", "step"], '
            '"rows": {"easy": [1, 0], "hard": [1, 1], "catch": 0}}.'
        ) from None
    if len(names) > MOST_COEFFICIENTS:
        raise Refusal(f"A design matrix may have at most {MOST_COEFFICIENTS} columns.")
    if any(isinstance(row, tuple) and len(row) != len(names) for row in rows.values()):
        raise Refusal(f"Each row of the design matrix needs {len(names)} numbers, one a column.")
    if len({*names, *rows}) < len(names) + len(rows) or "" in names:
        raise Refusal("Each column of a design matrix needs a name that no row or column shares.")
    text = json.dumps({"by": by, "names": names, "rows": rows}, ensure_ascii=False)
    term = tuple(Variable(column, factor=True) for column in by)
    return Design(text, None, (term,), names, tuple(rows.items()))


def _from_rows(design: Design, cells: Cells) -> DesignMatrix:
    rows = dict(design.rows)
    if lacking := [f"'{name}'" for name in cells.names if name not in rows]:
        raise Refusal(f"Its matrix has no row for {listed(lacking)}.")
    matrix, offset = np.zeros((len(cells), len(design.names))), np.zeros(len(cells))
    for index, name in enumerate(cells.names):
        (matrix if isinstance(rows[name], tuple) else offset)[index] = rows[name]
    used = np.flatnonzero(matrix.any(axis=0)).tolist()
    names = tuple(design.names[index] for index in used)
    matrix = matrix[:, used]
    _require_full_rank(matrix, names)
    only_picks = np.isin(matrix, (0, 1)).all() and (matrix.sum(axis=1) <= 1).all()
    return DesignMatrix(cells, matrix, offset, names, not only_picks)


def _from_terms(terms: Sequence[Term], cells: Cells) -> DesignMatrix:
    """Treatment coding, as in R: of dummies that are redundant, those of first levels go.

    Which are redundant is judged with made-up covariates, so that a covariate that happens to be
    confounded in these trials is refused and not dropped.
    """
    known = {item.variable: item for item in cells.variables}
    covariates = [item for item in cells.variables if item.numbers is not None]
    _, distinct = cross(
        (item.codes[cells.first] for item in cells.variables if item.numbers is None), len(cells)
    )
    probes = np.tile(cells.first[distinct], len(terms) if covariates else 1)
    random = np.random.default_rng(0)
    made_up = {item.variable: random.normal(size=len(probes)) for item in covariates}
    columns: list[Floats] = []
    names, chosen = [], np.zeros((len(probes), 0))
    for term in sorted(terms, key=lambda term: sum(variable in made_up for variable in term)):
        factors = tuple(known[variable] for variable in term if variable not in made_up)
        slopes = [variable for variable in term if variable in made_up]
        crossed = Cells(factors, *cross((item.codes for item in factors), len(cells.of_trial)))
        if max(len(crossed), len(columns)) > MOST_COEFFICIENTS:
            raise Refusal(f"It has more than {MOST_COEFFICIENTS} free values.")
        firsts = sum((item.codes[crossed.first] == 0 for item in factors), np.zeros(len(crossed)))
        order = np.argsort(firsts, kind="stable")
        trial = (crossed.of_trial[probes, None] == order).astype(float)
        scale = np.ones(len(cells))
        for variable in slopes:
            trial *= made_up[variable][:, None]
            scale *= np.asarray(known[variable].numbers)[known[variable].codes[cells.first]]
        kept = _independent(np.hstack([chosen, trial]))[chosen.shape[1] :]
        chosen = np.hstack([chosen, trial[:, kept]])
        labels = crossed.names
        for index in np.sort(order[kept]):
            columns.append(scale * (crossed.of_trial[cells.first] == index))
            names.append(_name(slopes, labels[index], bool(kept.all()), bool(covariates)))
    if len(columns) > MOST_COEFFICIENTS:
        raise Refusal(f"It has more than {MOST_COEFFICIENTS} free values.")
    matrix = np.column_stack(columns)
    _require_full_rank(matrix, names)
    return DesignMatrix(cells, matrix, np.zeros(len(cells)), tuple(names), bool(covariates))


def _name(slopes: Sequence[Variable], cell: str, whole: bool, regression: bool) -> str:
    what = f"slope of {' x '.join(item.name for item in slopes)}" if slopes else "intercept"
    if not cell:
        return what
    if not regression:
        return cell if whole else f"change for {cell}"
    return f"{what} in {cell}" if whole else f"change of {what} in {cell}"


def _independent(matrix: Floats) -> Mask:
    """Which columns are no combination of those before them."""
    basis = np.zeros((len(matrix), 0))
    kept = np.zeros(matrix.shape[1], dtype=bool)
    for index, column in enumerate(matrix.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if (size := np.linalg.norm(rest)) > 1e-8 * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / size])
            kept[index] = True
    return kept


def _require_full_rank(matrix: Floats, names: Sequence[str]) -> None:
    if spare := [f"'{name}'" for name in compress(names, ~_independent(matrix))]:
        raise Refusal(
            f"In these trials {listed(spare)} cannot be told apart from its other terms: "
            "a column does not vary, or is a combination of the others."
        )
