"""A recipe while it is being guessed."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from chronofit.core.arrays import Floats, Mask
from chronofit.core.words import count
from chronofit.trials.importing.layouts import HEADERLESS, TABLE, named
from chronofit.trials.importing.meaning import Meaning
from chronofit.trials.importing.raw import Raw
from chronofit.trials.importing.recipe import ROW_SOURCES, Question, Recipe

Kind = TypeVar("Kind", bound=np.generic)

ENOUGH = 20_000
"""A typical value, or a pattern, shows in this many rows."""


class Draft:
    def __init__(self, raw: Raw, given: Recipe) -> None:
        self.raw, self.layout, self.given = raw, raw.layout, given
        if self.layout.since > given.version:
            self.layout = TABLE if raw.sheets[0].header else HEADERLESS
        self.meaning = Meaning(raw, given)
        self.questions: list[Question] = []
        self.notes: list[str] = []

    @property
    def recipe(self) -> Recipe:
        return self.meaning.recipe

    @property
    def rows(self) -> Mask:
        """The rows that are trials, as far as is known."""
        return self.meaning.rows

    def adopt(self, guess: Recipe) -> None:
        self.meaning = self.meaning.revised(self.recipe | guess | self.given)

    def ask(self, text: str, answers: Mapping[str, Recipe]) -> None:
        """Guessing goes on as if the first answer were given."""
        self.questions.append(Question(text, answers))
        self.adopt(next(iter(answers.values())))

    def is_open(self, source: str) -> bool:
        """Whether nothing has been said or guessed about a source's columns."""
        return not any(key.partition(".")[0] == source for key in self.recipe.map)

    def is_filtered(self, column: str) -> bool:
        """Whether the user has said which of this column's values are trials."""
        return column in self.given.keep or column in self.given.drop

    def named(self, pattern: str) -> list[str]:
        return named(self.raw.columns, pattern)

    def unused(self) -> list[str]:
        """The columns that have no role yet."""
        roles = (names for key, names in self.recipe.map.items() if key not in ROW_SOURCES)
        used = {name for names in roles for name in names}
        return [name for name in self.raw.columns if name not in used]

    def counts(self, column: str) -> dict[str, int]:
        return self.raw[column].counts(self.rows)

    def among(self, rows: Mask) -> int:
        """How many trials these rows hold."""
        return int(np.count_nonzero(rows & self.rows))

    def share(self, rows: Mask, of: Mask | None = None) -> float:
        """The share of the trials, or of those in `of`, that these rows hold."""
        whole = self.rows if of is None else of & self.rows
        return int(np.count_nonzero(rows & whole)) / max(1, int(np.count_nonzero(whole)))

    def whereabouts(self, rows: Mask, column: str) -> str:
        first = self.raw.place(int((rows & self.rows).argmax()), column)
        return f"It occurs in {count(self.among(rows), 'row')}, first in {first}."

    def levels(self, column: str) -> Iterator[tuple[str, Mask]]:
        """Each value of a column that has few, with the trials that hold it."""
        for value in self.counts(column):
            yield value, self.raw[column].holds([value], literally=True) & self.rows


def sampled(values: NDArray[Kind], rows: Mask) -> NDArray[Kind]:
    """Enough of these rows' values, evenly spread."""
    step = 1 + int(np.count_nonzero(rows)) // ENOUGH
    return values[::step][rows[::step]] if rows[::step].any() else values[rows]


def typical(numbers: Floats, rows: Mask) -> float:
    """The median size of the numbers that are neither missing nor a code for it."""
    sizes = sampled(numbers, rows & (numbers > 0))
    return float(np.median(sizes)) if len(sizes) else np.nan
