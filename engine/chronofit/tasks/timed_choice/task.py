"""From the trial table to what is fitted: the units, the trials used, and how they are plotted."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.words import count, listed
from chronofit.designs.design import MOST_LISTED, Design
from chronofit.designs.formula import Variable
from chronofit.results import Finding, Section
from chronofit.tasks.coding import Coding
from chronofit.tasks.groups import Groups
from chronofit.tasks.ignored import Spare
from chronofit.tasks.outcomes import with_outcomes
from chronofit.tasks.usage import Usage, predictors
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
        return Groups.by_design(self.trials, self.used, self._levels)
