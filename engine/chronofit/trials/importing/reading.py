"""One reading of the raw rows: the recipe, what is in doubt, and the trials that result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chronofit.core.arrays import Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.trials.importing import participants
from chronofit.trials.importing.building import Builder
from chronofit.trials.importing.checking import settle
from chronofit.trials.importing.layouts import OWN, TABLE
from chronofit.trials.importing.raw import Raw
from chronofit.trials.importing.recipe import Question, Recipe
from chronofit.trials.importing.slips import unified
from chronofit.trials.importing.sources import load
from chronofit.trials.inputs import NO_INPUTS, Inputs
from chronofit.trials.table import ROLES, TRIAL_TYPES, Trials

PeopleTable = Path | pd.DataFrame | None
_MEANS = {
    "rt_ms": ("Mean RT (ms)", 1),
    "delay_ms": ("Mean delay (ms)", 1),
    "correct": ("Correct (%)", 100),
}


@dataclass(frozen=True, eq=False)
class Imported:
    trials: Trials
    name: str
    notes: tuple[str, ...]
    """What was set aside or corrected, with counts."""
    roles: Mapping[str, str]
    """Where each role came from, such as 'RT_trial (s)'."""
    recipe: dict[str, Any]
    """As JSON. Given as `recipe=`, it reads these files, or others like them, the same way."""
    reading: "Reading | None" = field(default=None, repr=False)

    @property
    def inputs(self) -> Inputs:
        return self.reading.inputs if self.reading else NO_INPUTS


@dataclass(frozen=True, eq=False)
class Reading:
    raw: Raw
    given: Recipe
    """What the user has said."""
    recipe: Recipe
    """That, completed by guesses and by the likeliest answer to each question."""
    people_table: PeopleTable
    rows: Mask
    """Which raw rows are trials."""
    questions: tuple[Question, ...] = ()
    notes: tuple[str, ...] = ()
    trials: Trials | None = None
    problem: str = ""
    """Why there are no trials."""
    raw_rows: Ints | None = None
    """The raw row of each trial."""

    @property
    def inputs(self) -> Inputs:
        joined = [self.people_table] if isinstance(self.people_table, Path) else []
        return self.raw.inputs | Inputs.of(joined)

    @property
    def is_plain(self) -> bool:
        """Whether this is a trial table already, so that there is nothing to check."""
        recipe = self.recipe
        as_named = all(names == [role] for role, names in recipe.map.items() if role != "expected")
        unchanged = not (recipe.no_response or recipe.assume) and bool(self.rows.all())
        settled = (
            self.trials is not None and not self.questions and "s" not in recipe.units.values()
        )
        return settled and self.raw.layout in (OWN, TABLE) and as_named and unchanged

    def prepared(self) -> "Reading":
        """Itself, with the slow part of showing it already done."""
        _ = self.summary, self.trials and self.trials.people
        return self

    def accepted(self) -> Imported:
        if self.questions:
            doubts = "\n".join(question.for_command_line() for question in self.questions)
            raise Refusal(
                f"How to read {self.raw.name} is in doubt. {self.problem}".strip() + f"\n{doubts}"
            )
        if self.trials is None:
            raise Refusal(self.problem)
        roles = {role: self._source(role) for role in ROLES if self.trials.has(role)}
        roles = {role: source for role, source in roles.items() if source and role != "excluded"}
        return Imported(self.trials, self.raw.name, self.notes, roles, self.recipe.as_json(), self)

    def _source(self, role: str) -> str:
        columns = self.recipe.columns
        if role == "correct" and not columns(role):
            return f"{listed(columns('response'))} = {listed(columns('expected'))}"
        unit = self.recipe.units.get(role)
        further = {"stimulus": "side", "rt_ms": "rt_from_signal"}
        names = listed(columns(role) + columns(further.get(role, "")))
        return f"{names} ({unit})" if unit and names != role else names

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The counts and means by which a user can tell that a reading is right."""
        trials, rows = self.trials, []
        if trials is None:
            return pd.DataFrame()
        for name in TRIAL_TYPES:
            if (of_kind := trials.of_type(name)).any():
                row = {"Type": name if trials.has("trial_type") else "all", "Trials": of_kind.sum()}
                if trials.has("rt_ms"):
                    row["No response"] = np.isnan(trials.numbers("rt_ms")[of_kind]).sum()
                for role, (title, scale) in _MEANS.items():
                    if trials.has(role):
                        row[title] = trials.frame[role][of_kind].mean() * scale
                rows.append(row)
        return pd.DataFrame(rows)


def interpret(raw: Raw, given: Recipe, people_table: PeopleTable = None) -> Reading:
    """Never refuses: what is wrong is in the reading, where the user can put it right."""
    recipe, rows = Recipe(), np.ones(len(raw), dtype=bool)
    questions: tuple[Question, ...] = ()
    try:
        if given.encoding != raw.encoding and any(sheet.decoding for sheet in raw.sheets):
            raw = load(raw.places, encoding=given.encoding)
            rows = np.ones(len(raw), dtype=bool)
        recipe = given = given.fitted_to(raw)
        draft = settle(raw, given)
        recipe, rows, questions = draft.recipe, draft.rows, tuple(draft.questions)
        builder = Builder(draft.meaning)
        frame = builder.build()
        if (rows & ~builder.rows).any():
            # Stated, so that the dialog offers the other choice.
            recipe |= Recipe(assume={"copies": "once"})
        notes = [*raw.notes, *builder.notes, *draft.notes]
        if people_table is not None:
            frame, joined = participants.join(
                frame,
                people_table,
                recipe.columns("participant"),
                encoding=given.encoding,
                required=people_table is not raw.people_table,
            )
            notes += joined
        if recipe.version > 1 and recipe.assumes("spellings") == "alike":
            frame, respelt = unified(frame)
            if respelt:
                recipe, notes = recipe | Recipe(assume={"spellings": "alike"}), notes + respelt
    except Refusal as refusal:
        return Reading(raw, given, recipe, people_table, rows, questions, problem=str(refusal))
    return Reading(
        raw,
        given,
        recipe,
        people_table,
        builder.rows,
        questions,
        tuple(notes),
        Trials(frame),
        raw_rows=builder.raw_rows,
    )
