"""Go/no-go data: there is one response, and a trial without it is censored at the deadline."""

from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Mask
from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.observations import TIMEOUT
from chronofit.tasks.choice_rt.options import ChoiceRTOptions
from chronofit.tasks.choice_rt.task import ChoiceRT
from chronofit.tasks.coding import CORRECT, Coding
from chronofit.tasks.ignored import factors, sample
from chronofit.tasks.responses import OTHER_KEYS, Responses
from chronofit.trials.importing.layouts import says
from chronofit.trials.table import Trials

KIND = "trial_kind"
"""The column that is added where none says which trials are no-go trials."""
FEWEST_WITHHELD = 0.02
"""The share of trials without a response from which a task may be go/no-go."""


def _answered(trials: Trials) -> Mask:
    """Some programs log the deadline as the time of a trial without a response."""
    rt_ms = trials.numbers("rt_ms")
    if trials.has("response"):
        return np.asarray((rt_ms > 0) & (Responses(trials).codes >= 0))
    if not (rt_ms > 0).all():
        return rt_ms > 0
    return ~(rt_ms >= (1 - TIMEOUT) * trials.numbers("deadline_ms"))


def kinds_column(trials: Trials) -> list[str]:
    """The column, if any, that calls some trials no-go."""
    frame = sample(trials).frame
    named = (x for x in factors(trials) if any(says(str(it), "nogo") for it in frame[x].unique()))
    return list(named)[:1]


def is_go_no_go(trials: Trials) -> bool:
    """A stop-signal task is none, and nor is a choice between two keys with some omissions."""
    trials = sample(trials)
    if not len(trials) or not trials.has("rt_ms") or np.isfinite(trials.numbers("delay_ms")).any():
        return False
    silent = ~_answered(trials)
    if not FEWEST_WITHHELD <= silent.mean() < 1:
        return False
    if trials.has("response") and Responses(trials).others(1, trials.person_of) > OTHER_KEYS:
        return False
    if (silent & (trials.numbers("correct") == 1)).mean() >= FEWEST_WITHHELD or kinds_column(
        trials
    ):
        return True
    one_key = trials.has("response") and Responses(trials).others(1) <= OTHER_KEYS / 10
    named = one_key and CORRECT in Responses(trials).names
    return one_key and not named and not trials.has("correct")


class GoNoGo(ChoiceRT):
    late = "no response"

    def __init__(
        self, trials: Trials, model: ChoiceRTModel, options: ChoiceRTOptions, contaminants: str
    ) -> None:
        if options.upper:
            raise Refusal("In a go/no-go task the upper boundary is the response. Clear 'upper'.")
        self._answered = answered = _answered(trials)
        if not (answered & trials.kept).any():
            raise Refusal("No trial has both a response and a time.")
        rt_ms, deadline = trials.numbers("rt_ms"), trials.numbers("deadline_ms")
        # Without a known deadline, all that is sure is that no response came by the slowest one.
        slowest = np.zeros(len(trials.people))
        np.maximum.at(slowest, trials.person_of[answered], rt_ms[answered])
        frame = trials.frame.drop(columns="trial_type", errors="ignore").assign(
            rt_ms=np.where(answered, rt_ms, np.nan),
            deadline_ms=np.where(deadline > 0, deadline, slowest[trials.person_of]),
        )
        self._kinds = kinds_column(trials)
        correct, stop = trials.numbers("correct"), trials.of_type("stop")
        if not self._kinds and (stop.any() or (~answered & (correct == 1)).any()):
            no_go = stop if stop.any() else (correct == 1) != answered
            frame[KIND], self._kinds = np.where(no_go, "no-go", "go"), [KIND]
        super().__init__(replace(trials, frame=frame), model, options, contaminants)

    def coding(self, drift: Design | None, alternatives: int | None, *, signed: bool) -> Coding:
        keys = Responses(self.trials).commonest(1) if self.trials.has("response") else ["go"]
        choice = np.where(self._answered, 0, -1)
        return Coding(tuple(keys), choice, 1, accuracy=False, silent=~self._answered)

    def drift_design(self, coding: Coding) -> Design:
        if self._kinds:
            return Design.parse(f"0 + C(`{self._kinds[0]}`)")
        if (design := super().drift_design(coding)) == Design():
            raise Refusal(
                "No column says which trials are no-go trials. Give the drift a design, such as "
                "v=~ 0 + C(condition)."
            )
        return design

    @property
    def coding_in_words(self) -> str:
        return "The upper boundary stands for the response, and the lower one for withholding it."
