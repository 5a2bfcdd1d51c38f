"""From the trial table to what is fitted: an outcome and a time for each trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, ordered_colours
from chronofit.core.words import listed
from chronofit.designs.design import Cells, Design, cells_of
from chronofit.designs.formula import Variable
from chronofit.tasks.choice_rt.observations import Observations, observe
from chronofit.tasks.choice_rt.options import ChoiceRTOptions
from chronofit.tasks.coding import Coding
from chronofit.tasks.groups import Groups
from chronofit.tasks.ignored import Spare
from chronofit.tasks.usage import Usage, listable, predictors
from chronofit.trials.study_design import colours_of
from chronofit.trials.table import Trials

OUTCOMES = ("rt_ms", "response", "correct")
RANKS = ("Best", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth")


class Study:
    """The decisions that are the same for every participant."""

    def __init__(
        self,
        trials: Trials,
        coding: Coding,
        designs: Mapping[str, Design],
        options: ChoiceRTOptions,
        value_columns: Sequence[str] = (),
    ) -> None:
        """`value_columns` say what each alternative is worth on each trial."""
        self.trials, self.coding, self.designs, self.options = trials, coding, designs, options
        self.accuracy = coding.of_accuracy
        self.valued = tuple(map(Variable, value_columns))
        self.modelled = {item.column for design in designs.values() for item in design.variables}
        self.modelled.update(value_columns)
        further = (Variable(column, factor=True) for column in options.conditions)
        self._levels = predictors(trials, designs.values(), OUTCOMES, further)
        self.conditions = tuple(item.variable for item in listable(self._levels))
        self.observed, reasons = observe(trials, coding, options.deadline)
        needed = [*self._levels, *(item.read(trials) for item in self.valued)]
        self.usage = Usage(trials, reasons, needed)
        self.usage.require_some()
        self.worth, self.worth_sd = np.zeros((len(trials), 0)), 1.0
        """Each alternative's value less the grand mean, [trial, alternative], and their SD."""
        self.congruence = np.zeros(len(trials))
        """Of each trial, as in `Setup`. A conflict task fills it."""
        if value_columns:
            worth = np.column_stack([trials.numbers(name) for name in value_columns])
            self.worth = worth - worth[self.usage.used].mean()
            self.worth_sd = float(worth[self.usage.used].std())
            if not self.worth_sd:
                raise Refusal(f"The values in {listed(value_columns)} are all the same.")

    @property
    def labels(self) -> tuple[str, ...]:
        """Of the outcomes as they are plotted: by rank, if the alternatives have values."""
        if self.valued:
            return RANKS[: self.coding.alternatives]
        return ("Errors", "Correct responses") if self.coding.accuracy else self.coding.labels

    def ranked(self, rows: Ints) -> Ints:
        """The outcome that each label stands for, [trial, label]."""
        if self.valued:
            return np.argsort(-self.worth[rows], axis=1, kind="stable")
        return np.broadcast_to(np.arange(len(self.labels)), (len(rows), len(self.labels)))

    @cached_property
    def groups(self) -> Groups:
        if not self.valued:
            return Groups.by_design(self.trials, self.usage.used, self._levels)
        best, number = self.worth.max(axis=1), self.coding.alternatives
        lead = np.round((number * best - self.worth.sum(axis=1)) / (number - 1), 9)
        axis = Axis("Best value minus the others' mean")
        return Groups.along(lead, self.usage.used, axis, 6, 5, "best ahead by")

    @cached_property
    def colours(self) -> dict[str, int]:
        if self.groups.graded:
            return dict(zip(self.groups.names, ordered_colours(len(self.groups)), strict=True))
        shades = colours_of(self.trials, [it.column for it in self.conditions], self.groups.names)
        return {name: shade for name, shade in shades.items() if name}

    @cached_property
    def shortened(self) -> bool:
        """Whether cut-offs or missed deadlines hide some of the response times."""
        return self.observed.windows.cut or bool(self.observed.censored[self.usage.used].any())

    @cached_property
    def spare(self) -> Spare:
        return Spare(self.trials, self.modelled)

    def session(self, rows: Ints) -> "Session":
        unused, rows = self.usage.unused(rows), rows[self.usage.used[rows]]
        return Session(self.trials.take(rows), self.observed.take(rows), self, unused)


@dataclass(frozen=True, eq=False)
class Session:
    """One participant's trials, all of them used."""

    trials: Trials
    observed: Observations
    study: Study
    unused: Mapping[str, int]

    @property
    def seconds(self) -> Floats:
        """The response time, or the deadline where `censored`."""
        return self.observed.seconds

    @property
    def censored(self) -> Mask:
        return self.observed.censored

    @cached_property
    def upper(self) -> Mask:
        """The last outcome, which by accuracy is the correct one."""
        return np.asarray(self.observed.choice == len(self.study.labels) - 1)

    @cached_property
    def label(self) -> Ints:
        """Each trial's place among the study's labels, or -1."""
        choice = self.observed.choice
        if not self.study.valued:
            return choice
        place = (self.study.ranked(self.observed.rows) == choice[:, None]).argmax(axis=1)
        return np.where(self.censored, -1, place)

    @cached_property
    def answered(self) -> Floats:
        """The response times, in rising order."""
        return np.sort(self.seconds[~self.censored])

    @cached_property
    def rough_times(self) -> tuple[float, float]:
        """The non-decision time and the median decision time, roughly and for any model."""
        early, median = np.interp([0.05, 0.5], np.linspace(0, 1, len(self.answered)), self.answered)
        return 0.75 * float(early), float(median - 0.75 * early)

    @cached_property
    def conditions(self) -> Cells:
        return cells_of(self.trials, self.study.conditions)
