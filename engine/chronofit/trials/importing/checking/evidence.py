"""What the checks look at, and what they report."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.trials.importing.cells import Column
from chronofit.trials.importing.guessing.draft import Draft
from chronofit.trials.importing.layouts import OTHER_NAMES, is_named
from chronofit.trials.importing.meaning import GO, STOP
from chronofit.trials.importing.recipe import Recipe

STRETCHES, STRETCH = 8, 2500
"""Of a larger table, so many stretches of so many rows are looked at."""
MOST_KINDS = 12


@dataclass(frozen=True)
class Doubt:
    text: str
    answers: Mapping[str, Recipe]
    """The likeliest comes first, and each one ends the doubt."""
    sure: bool = False
    """The first answer is taken, with a note, and nothing is asked."""
    binding: bool = False
    """It is asked under a recipe of format 1 too."""


def as_read(topic: str) -> Recipe:
    return Recipe(assume={topic: "as-read"})


def share(rows: Mask, of: Mask) -> float:
    return int(np.count_nonzero(rows & of)) / max(1, int(np.count_nonzero(of)))


def run_starts(codes: Ints) -> Ints:
    """Where each run of equal codes begins."""
    return np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))


def is_code(number: float) -> bool:
    """Whether this is a number that programs write for 'missing', such as -1, -10 or 999."""
    nines = abs(number) >= 9 and set(f"{abs(number):g}") == {"9"}
    return nines or number in (-0.001, -1, -2, -3, -10, -100, -1000)


class Evidence:
    """The trials of a draft, or enough of them, in the order of the files.

    Every array has a value for each of `rows`.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft, self.raw, self.recipe = draft, draft.raw, draft.recipe
        self.meaning = draft.meaning
        self._columns: dict[str, Column] = {}
        self._levels: dict[str, dict[str, Mask]] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def accepts(self, topic: str) -> bool:
        return self.recipe.assumes(topic) == "as-read"

    def is_settled(self, name: str) -> bool:
        """Whether the user has said which of a column's values are trials, or that all are."""
        return name in self.draft.given.keep or self.draft.given.drop.get(name) == []

    @cached_property
    def rows(self) -> Ints:
        trials, size = self.draft.rows, STRETCHES * STRETCH
        if np.count_nonzero(trials) <= 2 * size:
            return np.flatnonzero(trials)
        starts = np.linspace(0, len(trials) - STRETCH, STRETCHES).astype(np.int64)
        rows = (starts[:, None] + np.arange(STRETCH)).ravel()
        rows = rows[trials[rows]]
        return rows if len(rows) > size / 4 else np.flatnonzero(trials)[:size]

    @cached_property
    def rt_ms(self) -> Floats:
        return self.meaning.rt_ms[self.rows]

    @cached_property
    def answered(self) -> Mask:
        return self.meaning.answered[self.rows]

    @cached_property
    def go(self) -> Mask:
        rows: Mask = self.meaning.kinds[self.rows] == GO
        return rows

    @cached_property
    def stop(self) -> Mask:
        rows: Mask = self.meaning.kinds[self.rows] == STOP
        return rows

    @cached_property
    def people(self) -> Ints:
        return self.meaning.people[0][self.rows]

    @cached_property
    def scores(self) -> Floats:
        """1, 0 or NaN, as the file has it."""
        scores = self.meaning.scores
        return np.full(len(self), np.nan) if scores is None else scores[self.rows]

    @cached_property
    def response(self) -> Column | None:
        named = self.recipe.columns("response")
        return self.meaning.column("response").take(self.rows) if named else None

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self.raw[name].take(self.rows)
        return self._columns[name]

    def numbers(self, name: str) -> Floats:
        return self.raw[name].numbers[self.rows]

    def levels(self, name: str) -> dict[str, Mask]:
        """The trials of each value, commonest first, if a column has a few."""
        if name not in self._levels:
            column = self.column(name)
            values = column.counts(np.ones(len(self), dtype=bool), MOST_KINDS)
            self._levels[name] = {
                value: column.holds([value], literally=True) for value in values if len(values) > 1
            }
        return self._levels[name]

    @cached_property
    def labels(self) -> list[str]:
        """The columns without a role that sort the trials into a few kinds."""
        names = [name for name in self.draft.unused() if self.levels(name)]
        return sorted(names, key=lambda name: not self.names_kinds(name))

    def names_kinds(self, name: str) -> bool:
        """Whether a column's name says that it tells kinds of row apart."""
        return is_named(name, self.raw.layout.labels) or is_named(name, OTHER_NAMES["stage"])

    def typical_ms(self, rows: Mask) -> float:
        times = self.rt_ms[rows & (self.rt_ms > 0)]
        return float(np.median(times)) if len(times) else np.nan

    def dropping(self, name: str, values: list[str]) -> Recipe:
        return Recipe(drop={name: [*self.recipe.drop.get(name, []), *values]})

    def silencing(self, name: str, values: list[str]) -> Recipe:
        return Recipe(no_response={name: [*self.recipe.no_response.get(name, []), *values]})
