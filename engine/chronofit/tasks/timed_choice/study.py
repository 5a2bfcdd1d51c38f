"""From the trial table to what is fitted: the units, the trials used, and how they are plotted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Axis
from chronofit.core.words import count, listed
from chronofit.designs.design import MOST_LISTED, Design, cells_of
from chronofit.designs.formula import Variable
from chronofit.results import Finding, Section
from chronofit.tasks.coding import Coding
from chronofit.tasks.ignored import Spare
from chronofit.tasks.outcomes import with_outcomes
from chronofit.tasks.usage import Usage, listable, predictors
from chronofit.trials.table import Trials

OUTCOMES = ("rt_ms", "response", "correct")


def units_in_words(coding: Coding) -> str:
    if coding.accuracy:
        return f"Units: the correct answer, and {count(coding.alternatives - 1, 'wrong one')}."
    return f"Units: responses {listed(coding.outcomes)}."


def advantage_design(trials: Trials, coding: Coding) -> Design:
    """A line through signed evidence; otherwise a value for each of a few levels."""
    stimulus = trials.numbers("stimulus")[trials.kept]
    stimulus = stimulus[np.isfinite(stimulus)]
    term = "abs(stimulus)" if coding.accuracy else "stimulus"
    levels = np.unique(np.abs(stimulus) if coding.accuracy else stimulus)
    if len(levels) < 2:
        return Design()
    line = len(levels) > MOST_LISTED // 2 or (levels[0] < 0 and coding.alternatives == 2)
    return Design.parse(f"1 + {term}" if line else f"0 + C({term})")


@dataclass(frozen=True, eq=False)
class Groups:
    """Trials that are plotted as one point. They are the same for every participant."""

    of_trial: Ints
    x: Floats
    axis: Axis

    def __len__(self) -> int:
        return len(self.x)

    @classmethod
    def along(cls, values: Floats, used: Mask, axis: Axis, most: int, bins: int) -> "Groups":
        """One for each value, or if there are more than `most`, bins of about equal counts."""
        edges = np.unique(values[used])[1:]
        if len(edges) >= most:
            edges = np.quantile(values[used], np.arange(1, bins) / bins, method="higher")
            edges = np.unique(edges[edges > values[used].min()])
        found = np.searchsorted(edges, values, side="right")
        return cls(found, np.bincount(found[used], values[used]) / np.bincount(found[used]), axis)

    def means(self, rows: Ints, values: Floats, among: Mask | slice = slice(None)) -> Floats:
        """Of a value for each of these rows. NaN for a group that has none of them."""
        groups = self.of_trial[rows][among]
        sizes = np.bincount(groups, minlength=len(self))
        return np.bincount(groups, values[among], len(self)) / np.where(sizes, sizes, np.nan)


class Study:
    """The decisions that are the same for every participant."""

    def __init__(
        self,
        trials: Trials,
        coding: Coding,
        designs: Mapping[str, Design],
        reasons: Mapping[str, Mask],
        split: Iterable[Variable] = (),
    ) -> None:
        """`reasons` say which trials this kind of fit cannot use."""
        self.trials, self.coding, self.designs, self.split = trials, coding, designs, tuple(split)
        self._levels = predictors(trials, designs.values(), OUTCOMES)
        needed = [*self._levels, *(item.read(trials) for item in self.split)]
        self.usage = Usage(trials, reasons, needed)
        self.usage.require_some()
        self.used = self.usage.used
        self.spare = Spare(trials, (item.variable.column for item in needed))

    def table(self, rows: Ints, choice: Ints, **numbers: Floats) -> pd.DataFrame:
        return with_outcomes(self.trials.take(rows), choice, self.coding.responses, **numbers)

    def note(self, detail: str, rows: Ints | slice = slice(None)) -> Finding:
        return Finding(units_in_words(self.coding), f"{detail} {self.usage.in_words(rows)}".strip())

    def section(self, topic: str, detail: str, rows: Ints) -> Section:
        """One participant's conventions, and the count of every trial."""
        return Section(topic, findings=[self.note(detail, rows)], tables=self.usage.table(rows))

    @cached_property
    def conditions(self) -> Groups:
        """By the columns in the designs: along a lone covariate, and otherwise by name."""
        few = listable(self._levels) or self._levels[:1]
        if len(few) == 1 and few[0].numbers is not None:
            values, axis = few[0].numbers[few[0].codes], Axis(few[0].variable.name)
            return Groups.along(values, self.used, axis, MOST_LISTED, 8)
        cells = cells_of(self.trials.take(self.used), (item.variable for item in few))
        found = np.zeros(len(self.trials), dtype=np.int64)
        found[self.used] = cells.of_trial
        axis = Axis("Condition", ticks=tuple(name or "all" for name in cells.names))
        return Groups(found, np.arange(len(cells), dtype=float), axis)
