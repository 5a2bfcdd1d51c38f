"""Fitting a model of choices and response times, with settings that come from its parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chronofit.analyses.choice_rt import explorer, methods
from chronofit.analyses.choice_rt.shrinkage import study_rule
from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analysis import Done, Reference
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.designs.formula import Variable
from chronofit.designs.parameters import Parameter
from chronofit.inference.shrinkage import Shrinkage
from chronofit.results import Section
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.options import (
    ChoiceRTOptions,
    ContaminantKind,
    alternatives_setting,
    contaminants_setting,
)
from chronofit.tasks.choice_rt.simulation import RaceSimulation, Simulation
from chronofit.tasks.choice_rt.task import ChoiceRT
from chronofit.tasks.ignored import factors
from chronofit.tasks.responses import OTHER_KEYS, Responses, lacks_choices
from chronofit.trials.table import Trials


@dataclass(frozen=True)
class Options(ChoiceRTOptions):
    contaminants: ContaminantKind = contaminants_setting()


@dataclass(frozen=True)
class RaceOptions(Options):
    alternatives: int | None = alternatives_setting()


class ChoiceRTAnalysis:
    """All that a model's analysis does. A model with options of its own has a subclass."""

    references: tuple[Reference, ...] = ()
    """Beside the model's own."""

    def __init__(self, model: ChoiceRTModel, manual: str, topic: str = "") -> None:
        short = model.name.upper() if model.name.isalpha() else model.title
        self.model, self.manual, self.topic = model, manual, topic or f"{short} fit"

    @property
    def options(self) -> type[ChoiceRTOptions]:
        return RaceOptions if self.model.race else Options

    @property
    def designed(self) -> Sequence[Parameter]:
        """The parameters that have a design in the form."""
        return self.model.parameters

    @property
    def simulation(self) -> type[Simulation]:
        return RaceSimulation if self.model.race else Simulation

    @property
    def exploration(self) -> type[explorer.Exploration]:
        return explorer.Exploration

    def explore(self, settings: Any) -> Section:
        return explorer.section(self.model, settings)

    def unmet(self, trials: Trials) -> str:
        if (reason := trials.lacking("rt_ms") or lacks_choices(trials)) or self.model.race:
            return reason
        if trials.has("correct") or (responses := Responses(trials)).others(2) <= OTHER_KEYS:
            return ""
        # Each level of a split may have its own two keys.
        splits = (Variable(name, factor=True).read(trials).codes + 1 for name in factors(trials))
        if any(responses.others(2, groups) <= OTHER_KEYS for groups in splits):
            return ""
        return f"Needs accuracy, or two alternatives. The responses are {listed(responses.names)}."

    def finds(self, trials: Trials, settings: Any) -> Sequence[str]:
        """The conditions that the fit reads although no setting names them."""
        return ()

    def task(self, trials: Trials, settings: Any) -> ChoiceRT:
        alternatives = settings.alternatives if self.model.race else None
        return ChoiceRT(trials, self.model, settings, settings.contaminants, alternatives)

    def fit(self, trials: Trials, settings: Any) -> ModelFit[ChoiceRT]:
        task = self.task(trials, settings)
        return ModelFit(task, self.topic, settings.intervals, settings.resamples)

    def shared(
        self, parts: Mapping[str, Trials], settings: Any, monitor: Monitor
    ) -> Shrinkage | None:
        automatic = any(getattr(settings, name) is None for name in self.model.spreads)
        guesses = settings.contaminants == "default"
        return study_rule(parts, lambda x: self.task(x, settings), automatic, guesses, monitor)

    def free_parameters(self, trials: Trials, settings: Any) -> int:
        return self.task(trials, settings).free_parameters()

    def methods(self, done: Done) -> str:
        return methods.fitted(done, self.task(done.given, done.settings), self.topic)
