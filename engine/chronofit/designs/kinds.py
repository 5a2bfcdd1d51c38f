"""The usual kinds of design, and the way between them and formulas."""

from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from functools import lru_cache

import numpy as np

from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.designs.design import Design
from chronofit.designs.formula import Variable
from chronofit.trials.study_design import design_of
from chronofit.trials.table import Trials

PREDICTORS = ("stimulus", "delay_ms", "duration_ms", "deadline_ms", "reward", "trial")
"""The roles that a parameter may depend on, besides the conditions."""
MOST_LEVELS, SAMPLE = 24, 1000


class Kind(Enum):
    AUTOMATIC = "Automatic"
    FIXED = "Fixed at"
    EQUAL = "Equal in all conditions"
    FREE = "Free in each combination of…"
    ADDITIVE = "The sum of effects of…"
    LINEAR = "Linear in…"
    MATRIX = "Own matrix, with a row for each…"
    FORMULA = "Own formula"


WITH_COLUMNS = (Kind.FREE, Kind.ADDITIVE, Kind.LINEAR, Kind.MATRIX)


def predictors(trials: Trials | None) -> list[str]:
    return [*trials.conditions, *filter(trials.has, PREDICTORS)] if trials else []


def numeric_columns(trials: Trials | None) -> set[str]:
    types = trials.frame.dtypes.items() if trials else ()
    return {str(name) for name, dtype in types if dtype.kind in "fiu"}


@lru_cache(maxsize=1)
def usual_designs(trials: Trials) -> dict[str, str]:
    """The usual formulas by their words, those of the study's design first.

    A sample of rows tells which other columns are apt.
    """
    names, numeric, design = predictors(trials), numeric_columns(trials), design_of(trials)
    rows = np.linspace(0, len(trials) - 1, min(len(trials), SAMPLE)).astype(int)
    levels = trials.frame[names].iloc[rows].nunique()
    factors = [name for name in names if 1 < levels[name] <= MOST_LEVELS]
    slopes = [name for name in names if name in numeric and levels[name] > 2]
    crossings: list[tuple[str, ...]] = [(name,) for name in design.within]
    crossings += [it for it in (design.within, (*design.between, *design.within)) if len(it) > 1]
    crossings += [(name,) for name in (*design.between, *factors) if name not in design.covariates]
    return {f"by {listed(it)}": formula(Kind.FREE, it, numeric) for it in crossings} | {
        f"linear in {name}": formula(Kind.LINEAR, [name], numeric)
        for name in (*design.covariates, *slopes)
    }


def formula(kind: Kind, columns: Sequence[str], numeric: set[str]) -> str:
    """In a linear design, each combination of the text columns has a line of its own."""
    if not columns:
        raise Refusal("Tick at least one column.")
    factors = [str(Variable(name, factor=name in numeric)) for name in columns]
    if kind is Kind.ADDITIVE:
        return "~ " + " + ".join(["1", *factors])
    if kind is not Kind.LINEAR:
        return "~ 0 + " + ":".join(factors)
    slopes = [str(Variable(name)) for name in columns if name in numeric]
    if not slopes:
        raise Refusal("Tick a column of numbers.")
    if groups := ":".join(str(Variable(name)) for name in columns if name not in numeric):
        return "~ " + " + ".join(["0", groups, *(f"{groups}:{slope}" for slope in slopes)])
    return "~ " + " + ".join(["1", *slopes])


def columns_of(design: Design | None) -> list[str]:
    return list(dict.fromkeys(item.column for item in design.variables)) if design else []


def kind_of(design: Design | None, numeric: set[str]) -> Kind:
    if design is None:
        return Kind.AUTOMATIC
    if design.fixed is not None:
        return Kind.FIXED
    if design.rows:
        return Kind.MATRIX
    if not design.variables:
        return Kind.EQUAL
    terms = {
        frozenset(
            Variable(it.column, it.function, it.factor and it.column in numeric) for it in term
        )
        for term in design.terms
    }
    for kind in (Kind.FREE, Kind.ADDITIVE, Kind.LINEAR):
        with suppress(Refusal):
            usual = Design.parse(formula(kind, columns_of(design), numeric))
            if terms == set(map(frozenset, usual.terms)):
                return kind
    return Kind.FORMULA


def in_words(design: Design, numeric: set[str]) -> str:
    names = columns_of(design)
    return {
        Kind.FIXED: f"fixed at {design}",
        Kind.EQUAL: "one value",
        Kind.FREE: f"by {listed(names)}",
        Kind.ADDITIVE: f"by {' + '.join(names)}",
        Kind.LINEAR: f"linear in {listed(name for name in names if name in numeric)}",
        Kind.MATRIX: f"matrix by {listed(names)}",
    }.get(kind_of(design, numeric), str(design))
