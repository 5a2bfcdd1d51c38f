"""From the trial table to what is fitted: a boundary and a time for each trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronofit.analyses.diffusion.settings import DiffusionSettings
from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.designs.design import MOST_LISTED, Cells, Design, cells_of
from chronofit.designs.formula import Variable
from chronofit.models.diffusion.density import NAMES
from chronofit.tasks.choice_rt.observations import Observations, observe
from chronofit.tasks.coding import CORRECT, code
from chronofit.tasks.ignored import Spare
from chronofit.tasks.usage import Usage, conditions_of, listable, predictors
from chronofit.trials.table import Trials

OUTCOMES = ("rt_ms", "response", "correct")


@dataclass(frozen=True, eq=False)
class Choices:
    """One participant's trials, all of them used."""

    trials: Trials
    observed: Observations
    study: "Study"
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
        return np.asarray(self.observed.choice == 1)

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
        drift = settings.v
        reads_stimulus = drift is None or "stimulus" in (item.column for item in drift.variables)
        coding = code(trials, settings.upper, race=False, reads_stimulus=reads_stimulus)
        self.accuracy = coding.accuracy or coding.outcomes[1] == CORRECT
        self.sides = ("Errors", "Correct responses") if coding.accuracy else coding.labels
        """The names of the lower and the upper boundary."""
        self.designs = self._designs(go)
        self.modelled = {item.column for own in self.designs.values() for item in own.variables}
        if settings.method == "ez":
            self.modelled |= set(settings.conditions)
        further = (Variable(column, factor=True) for column in settings.conditions)
        levels = predictors(trials, self.designs.values(), OUTCOMES, further)
        self.conditions = tuple(item.variable for item in listable(levels))
        self.observed, reasons = observe(trials, coding, settings.deadline)
        self.usage = Usage(trials, reasons, levels)

    def _designs(self, go: Mask) -> dict[str, Design]:
        designs = {name: getattr(self.settings, name) for name in NAMES}
        designs["w"] = designs["w"] or (Design.parse("0.5") if self.accuracy else Design())
        designs |= {name: designs[name] or Design() for name in ("sv", "sw", "st")}
        if designs["v"] is None:
            stimulus = self.trials.numbers("stimulus")[go]
            stimulus = np.abs(stimulus) if self.accuracy else stimulus
            levels = len(np.unique(stimulus[np.isfinite(stimulus)]))
            term = "abs(stimulus)" if self.accuracy else "stimulus"
            formula = f"0 + C({term})" if levels <= MOST_LISTED // 2 else f"1 + {term}"
            designs["v"] = Design.parse(formula) if levels > 1 else Design()
        return designs

    @cached_property
    def shortened(self) -> bool:
        """Whether cut-offs or missed deadlines hide some of the response times."""
        return self.observed.windows.cut or bool(self.observed.censored[self.usage.used].any())

    @cached_property
    def colours(self) -> dict[str, int]:
        names = conditions_of(self.trials.take(self.usage.used), self.conditions).names
        return {name: index for index, name in enumerate(names) if name}

    @cached_property
    def spare(self) -> Spare:
        return Spare(self.trials, self.modelled)

    def choices(self, rows: Ints) -> Choices:
        unused, rows = self.usage.unused(rows), rows[self.usage.used[rows]]
        return Choices(self.trials.take(rows), self.observed.take(rows), self, unused)
