"""Correcting the design: a column's use, and the names and order of its levels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast, get_args

import numpy as np
import pandas as pd

from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening.cutoffs import Cutoffs
from chronofit.trials.study_design import design_of
from chronofit.trials.table import BLANK, ROLES, Declaration, Trials, Use

Data = TypeVar("Data", bound=Dataset)
_ENTRY = re.compile(r"(?P<column>[^:]+):\s*(?P<use>\w*)\s*(\((?P<levels>.*)\))?", re.DOTALL)
_NEEDS = {
    "within": "a few values, of which some participant has more than one",
    "between": "one value for each participant, and a few values in all",
    "covariate": "one number for each participant",
}


def levels_of(trials: Trials, column: str) -> list[str]:
    return [name for name in trials.rows_by(column) if name != BLANK]


def with_use(data: Data, column: str, use: Use) -> Data:
    trials = data.trials
    if use != "unused" and use not in design_of(trials).possible.get(column, ()):
        raise Refusal(f"To be used as '{use}', the column '{column}' needs {_NEEDS[use]}.")
    declared = {**trials.declared, column: replace(trials.declaration(column), use=use)}
    return replace(data, trials=replace(trials, declared=declared))


def with_levels(data: Data, column: str, names: Mapping[str, str], ordered: bool = False) -> Data:
    """`names` has each level's new name by its present one, in the new order.

    Levels that it lacks follow. Levels that are given one name become one level.
    """
    trials, present = data.trials, levels_of(data.trials, column)
    if column in ROLES:
        raise Refusal(
            f"The levels of '{column}' are numbers that models use, and keep their names."
        )
    if unknown := [f"'{name}'" for name in names if name not in present]:
        raise Refusal(f"'{column}' has no level {listed(unknown)}. It has {listed(present, 24)}.")
    names = {old: new.strip() for old, new in names.items()}
    names |= {name: name for name in present if name not in names}
    if {"", BLANK} & set(names.values()):
        raise Refusal("Each level needs a name.")
    before, frame = trials.declaration(column), trials.frame
    if list(names.values()) != present or list(names) != present:
        cells = np.full(len(trials), None, dtype=object)
        for old, rows in trials.rows_by(column).items():
            cells[rows] = names.get(old)
        frame = frame.assign(**{column: pd.Series(cells, frame.index, dtype="str")})
    in_file = dict(before.levels) or dict(zip(present, present, strict=True))
    levels = tuple((read, new) for old, new in names.items() for read in _keys(in_file, old))
    declared = {**trials.declared, column: replace(before, levels=levels, ordered=ordered)}
    cutoffs = _renamed(data.screening.own_cutoffs, column, names)
    return replace(
        data,
        trials=replace(trials, frame=frame, declared=declared),
        screening=replace(data.screening, own_cutoffs=cutoffs),
    )


def _keys(names: Mapping[str, str], value: str) -> list[str]:
    return [key for key, name in names.items() if name == value] or [value]


def _renamed(cutoffs: Cutoffs, column: str, names: Mapping[str, str]) -> Cutoffs:
    renamed = Cutoffs()
    for item in cutoffs.entries:
        where = frozenset(
            (key, names.get(value, value) if key == column else value) for key, value in item.where
        )
        renamed = renamed.changed(where, item.side, item.ms)
    return renamed


def redeclared(trials: Trials, declared: Mapping[str, Declaration]) -> Trials:
    """A new reading of the files, with what was declared of the columns that it still has."""
    data = Dataset(trials)
    for column, item in declared.items():
        if trials.has(column) and item.levels and column not in ROLES:
            present = levels_of(trials, column)
            names = {read: name for read, name in item.levels if read in present}
            data = with_levels(data, column, names, item.ordered)
    uses = {
        column: replace(data.trials.declaration(column), use=item.use)
        for column, item in declared.items()
        if trials.has(column)
    }
    return replace(data.trials, declared=uses) if uses else trials


def with_design(data: Data, text: str) -> Data:
    """From text such as 'group: between (0=controls, 1=patients); dose: (low < high)'."""
    for entry in filter(str.strip, text.split(";")):
        match = _ENTRY.fullmatch(entry.strip())
        if not match or match["use"] not in ("", *get_args(Use)):
            raise Refusal(
                "A design is written as 'group: between (0=controls, 1=patients); dose: within "
                f"(low < high); age: covariate; block: unused', not '{entry.strip()}'."
            )
        column, levels = match["column"].strip(), match["levels"]
        if not data.trials.has(column):
            offered = listed(data.trials.conditions, 30)
            raise Refusal(f"There is no column '{column}' for the design. There are {offered}.")
        if levels:
            data = with_levels(data, column, _names(re.split("[,<]", levels)), "<" in levels)
        if match["use"]:
            data = with_use(data, column, cast(Use, match["use"]))
    return data


def _names(parts: Sequence[str]) -> dict[str, str]:
    pairs = (part.partition("=") for part in parts)
    return {old.strip(): new or old for old, _, new in pairs}
