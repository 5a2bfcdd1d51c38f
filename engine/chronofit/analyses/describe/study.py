"""A study's trials, sorted by participant, group and condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from chronofit.core.arrays import Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.designs import design
from chronofit.designs.formula import Levels, Variable
from chronofit.settings import chosen
from chronofit.tasks.description.distributions import Cells
from chronofit.tasks.outcomes import OUTCOMES
from chronofit.trials.study_design import design_of
from chronofit.trials.table import BLANK, Trials

MOST_CELLS = 100


def columns_described(trials: Trials, names: Sequence[str] = ()) -> tuple[str, ...]:
    """Those that were chosen, or else the groups and conditions of the study's design."""
    return chosen(names, (*design_of(trials).between, *design_of(trials).within))


@dataclass(frozen=True, eq=False)
class Crossing:
    """The combinations of some columns' levels that occur."""

    columns: tuple[str, ...]
    codes: Ints
    """Of each trial or participant, or -1 where a column is empty."""
    levels: tuple[tuple[str, ...], ...]
    """[combination, column]"""
    names: tuple[str, ...]

    @classmethod
    def of(cls, columns: Sequence[Levels], rows: int) -> Self:
        filled = np.ones(rows, dtype=bool)
        joint = np.zeros(rows, dtype=np.int64)
        for column in columns:
            filled &= column.codes >= 0
            joint = joint * len(column) + column.codes
        first = np.full(np.prod([len(column) for column in columns], dtype=int), -1)
        first[joint[filled]] = np.flatnonzero(filled)
        codes = np.where(filled, (np.cumsum(first >= 0) - 1)[joint * filled], -1)
        first = first[first >= 0]
        levels = tuple(tuple(it.names[it.codes[row]] for it in columns) for row in first)
        names = design.Cells(tuple(columns), codes, first).names
        return cls(tuple(column.variable.column for column in columns), codes, levels, names)


@dataclass(frozen=True, eq=False)
class Study:
    trials: Trials
    conditions: Crossing
    """Its codes are of trials."""
    groups: Crossing
    """Its codes are of participants."""

    @classmethod
    def of(cls, trials: Trials, names: Sequence[str]) -> Self:
        columns = columns_described(trials, names)
        if outcomes := [name for name in columns if name in (*OUTCOMES, "excluded")]:
            raise Refusal(f"'{outcomes[0]}' is what is described, so it cannot be a condition.")
        read = [Variable(name, factor=True).read(trials) for name in columns]
        if np.prod([float(len(column)) for column in read]) > MOST_CELLS:
            raise Refusal(f"{listed(columns)} make more than {MOST_CELLS} cells. Choose fewer.")
        within, between, go = [], [], trials.of_type("go")
        for column in read:
            if not (column.codes[go] >= 0).any():
                name = column.variable.column
                raise Refusal(f"'{name}' is empty on every go trial. Choose it under 'Split by'.")
            of_person = np.full(len(trials.people), -1)
            np.maximum.at(of_person, trials.person_of, column.codes)
            if ((column.codes == of_person[trials.person_of]) | (column.codes < 0)).all():
                between.append(_of_people(column, of_person))
            else:
                within.append(column)
        return cls(
            trials, Crossing.of(within, len(trials)), Crossing.of(between, len(trials.people))
        )

    @cached_property
    def cells(self) -> Cells:
        people, conditions = len(self.trials.people), len(self.conditions.names)
        return Cells.of(self.trials.person_of, self.conditions.codes, people, conditions)

    @cached_property
    def placed(self) -> Mask:
        """The trials that have a condition."""
        return self.conditions.codes >= 0


def _of_people(column: Levels, codes: Ints) -> Levels:
    """Those who have no level are a group of their own, so that nobody goes undescribed."""
    names = (*column.names, BLANK) if (codes < 0).any() else column.names
    return Levels(column.variable, np.where(codes < 0, len(column), codes), names, None)
