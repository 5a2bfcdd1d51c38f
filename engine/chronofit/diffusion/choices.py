"""From the trial table to what is fitted: a boundary and a time for each trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronofit.arrays import Floats, Ints, Mask
from chronofit.diffusion.density import NAMES
from chronofit.diffusion.settings import CORRECT, DiffusionSettings, factors
from chronofit.errors import Refusal
from chronofit.fitting.design import MOST_LISTED, Cells, Design, cells_of
from chronofit.fitting.formula import Variable
from chronofit.trials.table import Trials
from chronofit.words import listed

STRAY = 0.05
"""The largest share of responses that may be neither of the two alternatives."""
TIMEOUT = 0.01
"""How near the deadline a logged timeout is, as a share of it."""
OUTCOMES = ("rt_ms", "response", "correct", "excluded")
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
        self.sides, self._side, silent = self._code(go)
        self.designs = self._designs(go)
        variables = [item for design in self.designs.values() for item in design.variables]
        self.modelled = {item.column for item in variables}
        if settings.method == "ez":
            self.modelled |= set(settings.conditions)
        self.spare_columns = [name for name in factors(trials) if name not in self.modelled]
        variables += [Variable(column, factor=True) for column in settings.conditions]
        if wrong := [item.column for item in variables if item.column in OUTCOMES]:
            raise Refusal(f"'{wrong[0]}' is what the model predicts, so it cannot be a condition.")
        levels = {item: item.read(trials) for item in dict.fromkeys(variables)}
        distinct = {
            item.name: item
            for item, found in levels.items()
            if found.numbers is None or len(found) <= MOST_LISTED
        }
        self.conditions = tuple(distinct.values())
        """What tells conditions apart. A covariate that varies by trial does not."""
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
        self._reasons = {
            "excluded by screening": ~trials.kept,
            "not a go trial": ~go,
            UNANSWERED: missed & ~self._censored,
            "neither of the two responses": (self._side < 0) & ~missed,
        } | {f"'{item.column}' is empty": found.codes < 0 for item, found in levels.items()}
        self.used = ~np.any(list(self._reasons.values()), axis=0)

    def _code(self, go: Mask) -> tuple[tuple[str, str], Ints, Mask]:
        """The boundaries' names (lower, upper), each trial's (-1: neither), and who was silent."""
        trials, upper = self.trials, self.settings.upper
        responses = Variable("response").read(trials) if trials.has("response") else None
        if self.accuracy and trials.has("correct"):
            correct = trials.numbers("correct")
            side = np.where(np.isnan(correct), -1, correct == 1)
            silent = side < 0 if responses is None else responses.codes < 0
            return ("Errors", "Correct responses"), side, silent
        if responses is None or (upper == CORRECT and not self.accuracy):
            raise Refusal(trials.lacking("correct" if upper == CORRECT else "response"))
        if responses.numbers is not None:
            responses = Variable("response", factor=True).read(trials)
        names, codes = responses.names, responses.codes
        counts = np.bincount(codes[go & (codes >= 0)], minlength=len(names))
        two = sorted(np.argsort(-counts, kind="stable")[:2].tolist())
        if counts[two].sum() < (1 - STRAY) * counts.sum():
            raise Refusal(
                f"The diffusion model takes two alternatives, and the responses are "
                f"{listed(names)}. Give a column for accuracy, or keep the trials of two."
            )
        chosen = [names[code] for code in two]
        upper = CORRECT if self.accuracy else upper
        if upper is not None and upper not in chosen and len(chosen) > 1:
            raise Refusal(f"'{upper}' is not one of the two responses, {listed(chosen)}.")
        top = upper or "".join(chosen[-1:])
        bottom = next((name for name in chosen if name != top), "other")
        self.responses = bottom, top
        sides = np.array([*({top: 1, bottom: 0}.get(name, -1) for name in names), -1])
        return (f"Response {bottom}", f"Response {top}"), sides[codes], codes < 0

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
        names = cells_of(self.trials.take(self.used), self.conditions).names
        return {name: index for index, name in enumerate(names) if name}

    def unused(self, rows: Ints | slice = slice(None)) -> dict[str, int]:
        """How many of these trials are not fitted, each under its first reason."""
        reasons = np.array([found[rows] for found in self._reasons.values()])
        counts = np.bincount(reasons.argmax(axis=0)[reasons.any(axis=0)], minlength=len(reasons))
        return {name: n for name, n in zip(self._reasons, counts.tolist(), strict=True) if n}

    def choices(self, rows: Ints) -> Choices:
        unused, rows = self.unused(rows), rows[self.used[rows]]
        censored = self._censored[rows]
        upper = (self._side[rows] == 1) & ~censored
        seconds, deadline = self._seconds[rows], self._deadline[rows]
        return Choices(self.trials.take(rows), seconds, upper, censored, deadline, self, unused)
