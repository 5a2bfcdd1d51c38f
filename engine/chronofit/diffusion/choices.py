"""From the trial table to what is fitted: a boundary and a time for each trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronofit.arrays import Floats, Ints, Mask
from chronofit.diffusion.density import NAMES
from chronofit.diffusion.settings import CORRECT, DiffusionSettings
from chronofit.errors import Refusal
from chronofit.fitting.design import MOST_LISTED, Cells, Design, cells_of
from chronofit.fitting.formula import Variable
from chronofit.fitting.ignored import Spare
from chronofit.fitting.responses import Responses
from chronofit.fitting.usage import Usage, conditions_of, listable, predictors
from chronofit.trials.table import Trials

TIMEOUT = 0.01
"""How near the deadline a logged timeout is, as a share of it."""
OUTCOMES = ("rt_ms", "response", "correct")
UNANSWERED = "no response, and no deadline known"


@dataclass(frozen=True, eq=False)
class Choices:
    """One participant's trials, all of them used."""

    trials: Trials
    seconds: Floats
    """The response time, or the deadline where `censored`."""
    upper: Mask
    censored: Mask
    deadline: Floats
    """NaN where there is none."""
    study: "Study"
    unused: Mapping[str, int]
    rows: Ints

    @cached_property
    def answered(self) -> Floats:
        """The response times, in rising order."""
        return np.sort(self.seconds[~self.censored])

    @cached_property
    def conditions(self) -> Cells:
        return cells_of(self.trials, self.study.conditions)


class Study:
    """The decisions that are the same for every participant."""

    def __init__(self, trials: Trials, settings: DiffusionSettings) -> None:
        self.trials, self.settings = trials, settings
        self.noise = float(settings.scale)
        go = trials.kept & trials.of_type("go")
        by_code = trials.has("response") and CORRECT in Variable("response").read(trials).names
        self.accuracy = (settings.upper or CORRECT) == CORRECT and (
            trials.has("correct") or by_code
        )
        self.responses: tuple[str, str] | None = None
        """The lower and the upper one, unless the boundaries are read from accuracy."""
        self.sides, self._side, silent = self._code()
        self.designs = self._designs(go)
        self.modelled = {item.column for own in self.designs.values() for item in own.variables}
        if settings.method == "ez":
            self.modelled |= set(settings.conditions)
        further = (Variable(column, factor=True) for column in settings.conditions)
        levels = predictors(trials, self.designs.values(), OUTCOMES, further)
        self.conditions = tuple(item.variable for item in listable(levels))
        seconds = trials.numbers("rt_ms") / 1000
        deadline = trials.numbers("deadline_ms") / 1000
        if settings.deadline is not None:
            deadline = np.full(len(trials), settings.deadline / 1000)
        # Some programs log a timeout as a response time.
        missed = ~(seconds > 0) | (silent & (seconds >= (1 - TIMEOUT) * deadline))
        if not trials.has("response"):
            missed |= (self._side == 0) & (np.abs(seconds - deadline) <= TIMEOUT * deadline)
        self._censored = missed & (deadline > 0)
        self._deadline = np.where(deadline > 0, deadline, np.nan)
        self._seconds = np.where(self._censored, deadline, seconds)
        reasons = {
            UNANSWERED: missed & ~self._censored,
            "neither of the two responses": (self._side < 0) & ~missed,
        }
        self.usage = Usage(trials, reasons, levels)

    def _code(self) -> tuple[tuple[str, str], Ints, Mask]:
        """The boundaries' names (lower, upper), each trial's (-1: neither), and who was silent."""
        trials, upper = self.trials, self.settings.upper
        responses = Responses(trials) if trials.has("response") else None
        if self.accuracy and trials.has("correct"):
            correct = trials.numbers("correct")
            side = np.where(np.isnan(correct), -1, correct == 1)
            silent = side < 0 if responses is None else responses.codes < 0
            return ("Errors", "Correct responses"), side, silent
        if responses is None or (upper == CORRECT and not self.accuracy):
            raise Refusal(trials.lacking("correct" if upper == CORRECT else "response"))
        advice = "Give a column for accuracy, or keep the trials of two."
        self.responses = bottom, top = responses.two(CORRECT if self.accuracy else upper, advice)
        names = f"Response {bottom}", f"Response {top}"
        return names, responses.places(self.responses), responses.codes < 0

    def _designs(self, go: Mask) -> dict[str, Design]:
        designs = {name: getattr(self.settings, name) for name in NAMES}
        designs["w"] = designs["w"] or (Design.parse("0.5") if self.accuracy else Design())
        if designs["v"] is None:
            stimulus = self.trials.numbers("stimulus")[go]
            stimulus = np.abs(stimulus) if self.accuracy else stimulus
            levels = len(np.unique(stimulus[np.isfinite(stimulus)]))
            term = "abs(stimulus)" if self.accuracy else "stimulus"
            formula = f"0 + C({term})" if levels <= MOST_LISTED // 2 else f"1 + {term}"
            designs["v"] = Design.parse(formula) if levels > 1 else Design()
        return designs

    @cached_property
    def colours(self) -> dict[str, int]:
        names = conditions_of(self.trials.take(self.usage.used), self.conditions).names
        return {name: index for index, name in enumerate(names) if name}

    @cached_property
    def spare(self) -> Spare:
        return Spare(self.trials, self.modelled)

    def choices(self, rows: Ints) -> Choices:
        unused, rows = self.usage.unused(rows), rows[self.usage.used[rows]]
        censored = self._censored[rows]
        upper = (self._side[rows] == 1) & ~censored
        seconds, deadline = self._seconds[rows], self._deadline[rows]
        own = self.trials.take(rows)
        return Choices(own, seconds, upper, censored, deadline, self, unused, rows)
