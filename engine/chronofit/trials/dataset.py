"""The data as the user has prepared them. Never changed in place, so undo keeps old ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import zip_longest
from typing import Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.trials.inputs import NO_INPUTS, Inputs
from chronofit.trials.screening import Screening, methods_sentence, screen, table_to_save
from chronofit.trials.screening.cutoffs import Cutoffs
from chronofit.trials.screening.limits import Finder
from chronofit.trials.screening.participants import (
    applicable_rules,
    participants_sentence,
    require_applicable,
    ruled_out,
)
from chronofit.trials.screening.reasons import by_rt_rule
from chronofit.trials.screening.rules import PARTICIPANT_RULES
from chronofit.trials.study_design import with_design_of
from chronofit.trials.table import BLANK, TRIAL_TYPES, Trials

MOST_SPLITS = 100


@dataclass(frozen=True, eq=False)
class Dataset:
    trials: Trials
    name: str = "data"
    notes: tuple[str, ...] = ()
    """What importing did, such as rows set aside, in sentences."""
    screening: Screening = field(default_factory=Screening)
    marks: Mapping[int, bool] = field(default_factory=dict)
    """Trials excluded (True) or restored (False) by eye, by row."""
    left_out: frozenset[str] = frozenset()
    """Participants whom the user has unticked."""
    by: str = ""
    """The column for each of whose levels the analysis is repeated."""
    prescreened: bool = False
    """The trials are part of a screened table, and keep its verdicts."""
    withheld: tuple[int, ...] = ()
    """In an export, the number of trials of each participant who was left out and is not in it."""
    kept_anyway: frozenset[str] = frozenset()
    """Participants who break a rule, and whom the user has ticked again."""
    withheld_reasons: tuple[tuple[str, ...], ...] = ()
    """The rules that each of the `withheld` broke."""
    inputs: Inputs = field(default=NO_INPUTS, metadata={"saved": False})

    def same_as(self, other: "Dataset") -> bool:
        """Whether both are the same trials, prepared in the same way."""
        mine = self.screening, self.marks, self.left_out, self.kept_anyway, self.by
        theirs = other.screening, other.marks, other.left_out, other.kept_anyway, other.by
        return self.trials is other.trials and mine == theirs

    @cached_property
    def screened(self) -> Trials:
        """Every row of `trials`, with `excluded` filled in."""
        if self.prescreened:
            return self.trials
        return with_design_of(screen(self.trials, self.screening, self.marks), self.trials)

    @cached_property
    def rule_breakers(self) -> dict[str, tuple[str, ...]]:
        """The rules for participants that each has broken."""
        return {} if self.prescreened else ruled_out(self.screened, self.screening)

    @cached_property
    def absent(self) -> dict[str, tuple[str, ...]]:
        """Those who are in no analysis, with the rules that they broke, if any."""
        names = self.left_out | (self.rule_breakers.keys() - self.kept_anyway)
        people = self.trials.people if names else ()
        return {name: self.rule_breakers.get(name, ()) for name in people if name in names}

    @cached_property
    def chosen(self) -> Trials:
        """The screened trials of the chosen participants."""
        if not self.absent:
            return self.screened
        screened = self.screened.take(self.rows_of(""))
        if len(screened) and not self.prescreened and by_rt_rule(self.trials).any():
            # A saved table's limits are inferred from its rows, in which the others have no say.
            return self.without_left_out().screened
        return screened

    @property
    def left_out_trials(self) -> dict[str, int]:
        """How many trials each participant who was left out has."""
        named = {name: len(self.trials.people[name]) for name in self.absent}
        return named | {f"(left out {at})": trials for at, trials in enumerate(self.withheld, 1)}

    @property
    def left_out_reasons(self) -> dict[str, tuple[str, ...]]:
        """The rules that each of those broke. There are none for one who was unticked."""
        reasons = *self.absent.values(), *self.withheld_reasons
        return dict(zip_longest(self.left_out_trials, reasons, fillvalue=()))  # type: ignore[arg-type]

    def with_absent(self, names: Collection[str]) -> Self:
        """With just these participants out. One who broke a rule is kept if not among them."""
        breakers = self.rule_breakers.keys()
        return replace(
            self,
            left_out=frozenset(it for it in names if it in self.left_out or it not in breakers),
            kept_anyway=frozenset(breakers - set(names)),
        )

    def without_left_out(self) -> Self:
        """The same chosen trials, with nothing of the others but how many they were, and why."""
        if not self.absent:
            return self
        rows = self.rows_of("")
        new_rows = np.full(len(self.trials), -1)
        new_rows[rows] = np.arange(len(rows))
        return replace(
            self.moved_to(self.trials.take(rows), new_rows),
            left_out=frozenset(),
            withheld=tuple(self.left_out_trials.values()),
            withheld_reasons=tuple(self.left_out_reasons.values()),
        )

    def table_to_save(self) -> pd.DataFrame:
        """Every trial. Those of a participant whom a rule excludes have that as their reason."""
        frame = table_to_save(self.screened, self.screening)
        reasons = {name: f"participant: {why[0]}" for name, why in self.absent.items() if why}
        if not reasons:
            return frame
        return frame.assign(excluded=frame["participant"].map(reasons).fillna(frame["excluded"]))

    def moved_to(self, trials: Trials, new_rows: Ints) -> Self:
        """With other trials, less the marks, rules and split that speak of what those lack.

        `new_rows` has the place there of each present trial, or -1.
        """
        finder, rules = Finder(trials), self.screening
        cutoffs = tuple(
            item
            for item in rules.own_cutoffs.entries
            if all(
                trials.has(column) and name in finder.levels(column) for column, name in item.where
            )
        )
        within = tuple(filter(trials.has, rules.screen_within))
        rules = replace(rules, own_cutoffs=Cutoffs(cutoffs), screen_within=within)
        if trials.lacking("rt_ms", "correct"):
            rules = replace(rules, ewma_rule="none")
        inapplicable = set(PARTICIPANT_RULES) - set(applicable_rules(trials))
        rules = replace(rules, **{name: getattr(Screening(), name) for name in inapplicable})
        marks = {int(new_rows[row]): mark for row, mark in self.marks.items() if new_rows[row] >= 0}
        by = self.by if trials.has(self.by) else ""
        return replace(self, trials=trials, screening=rules, marks=marks, by=by)

    @property
    def sentence(self) -> str:
        """What was excluded, for a methods section."""
        cutoffs = reduce(Cutoffs.without, self.absent, self.screening.own_cutoffs)
        rules = replace(self.screening, own_cutoffs=cutoffs)
        reasons = list(self.left_out_reasons.values())
        kept = len(self.rule_breakers.keys() - self.absent.keys())
        people = participants_sentence(rules, reasons, len(self.chosen.people) + len(reasons), kept)
        return f"{people} {methods_sentence(self.chosen, rules)}".strip()

    def rows_of(self, split: str) -> Ints:
        """Where the chosen trials, or those of one of `parts`, are in `trials`."""
        rows = np.flatnonzero(~self.trials.frame["participant"].isin(list(self.absent)))
        return rows[self._levels[split]] if split else rows

    @cached_property
    def parts(self) -> dict[str, Trials]:
        """What each run of the analysis is given, by level of `by`."""
        if not self.prescreened:
            require_applicable(self.trials, self.screening)
        if not len(self.chosen):
            raise Refusal("There are no trials to analyse. Choose at least one participant.")
        if not self.by:
            return {"": self.chosen}
        if not self.chosen.has(self.by):
            columns = ", ".join(self.chosen.frame.columns)
            raise Refusal(f"There is no column '{self.by}' to split by. There are: {columns}.")
        if (levels := self.chosen.frame[self.by].nunique()) > MOST_SPLITS:
            raise Refusal(
                f"'{self.by}' has {levels:,} values, and a split takes at most {MOST_SPLITS}."
            )
        return {name: self.chosen.take(rows) for name, rows in self._levels.items()}

    @cached_property
    def _levels(self) -> dict[str, Ints]:
        """All levels share a trial type that has none, as go trials have no signal colour."""
        levels = self.chosen.rows_by(self.by)
        blank = np.zeros(len(self.chosen), dtype=bool)
        blank[levels.get(BLANK, [])] = True
        kinds = map(self.chosen.of_type, TRIAL_TYPES if len(levels) > 1 else ())
        shared = np.flatnonzero(np.any([kind for kind in kinds if blank[kind].all()], axis=0))
        return {
            name: np.union1d(rows, shared)
            for name, rows in levels.items()
            if name != BLANK or len(rows) > len(shared)
        }
