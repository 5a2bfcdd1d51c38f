"""The diffusion analysis: the usual fit, DMAT's grouped objectives, or EZ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from chronofit.analyses.choice_rt import explorer, methods
from chronofit.analyses.choice_rt.fit import ChoiceRTAnalysis
from chronofit.analyses.choice_rt.shrinkage import shares_prior, study_rule
from chronofit.analyses.diffusion import ez
from chronofit.analyses.diffusion.grouped import ChiSquare, Multinomial
from chronofit.analyses.diffusion.settings import DiffusionOptions, bound_setting
from chronofit.analyses.fit.methods import means, paragraph, said
from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import Person
from chronofit.analysis import Done
from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.designs.design import TITLES
from chronofit.designs.fields import value_field
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import misfits
from chronofit.inference.shrinkage import Shrinkage
from chronofit.inference.statistics import LEVEL
from chronofit.models.diffusion.collapsing import COLLAPSE, COLLAPSE_PRIOR, Bound, Collapsing
from chronofit.models.diffusion.go_no_go import UpperOnly
from chronofit.models.diffusion.model import SCALED, Diffusion
from chronofit.results import Finding, Fit, Row, Section, Test
from chronofit.settings import setting
from chronofit.tasks.choice_rt.go_no_go import GoNoGo, is_go_no_go, kinds_column
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.observations import ALLOWED, MISSES
from chronofit.tasks.choice_rt.simulation import Simulation
from chronofit.tasks.choice_rt.task import ChoiceRT
from chronofit.tasks.choice_rt.warnings import about_trials
from chronofit.tasks.simulated import Adopter
from chronofit.tasks.times import EXTREME, extreme
from chronofit.tasks.usage import trials_used, unused_in_words
from chronofit.trials.table import Trials

GROUPED = {"multinomial": Multinomial, "chi-square": ChiSquare}


class GroupedFit(ModelFit[ChoiceRT]):
    def person(self, name: str, monitor: Monitor) -> Person:
        """With the test of the bins' counts."""
        person = super().person(name, monitor)
        assert person.fitted
        bins = person.fitted.likelihood
        assert isinstance(bins, Multinomial)
        best = (person.fitted.maximum or person.fitted.optimum).coefficients
        statistic, freedom = bins.misfit(bins.layout.bounded(best)), bins.freedom
        test = Test("goodness-of-fit", "no test", "", statistic, freedom)
        if freedom:
            p = float(special.chdtrc(freedom, statistic))
            verdict = "the bins depart from the model" if p < LEVEL else "no misfit detected"
            test = replace(test, verdict=verdict, p=p)
        return replace(person, section=replace(person.section, tests=[test]))


class GoNoGoFit(ModelFit[ChoiceRT]):
    def person(self, name: str, monitor: Monitor) -> Person:
        """The times give a (1 - w). So where w rests on the whole study, a does too."""
        person = super().person(name, monitor)
        if not person.fitted or "w" not in person.fitted.borrowed:
            return person
        fitted = replace(person.fitted, borrowed=(*person.fitted.borrowed, "a"))
        return Person.of(fitted, self.section(self.task.trials.people[name]))


class EzTask(ChoiceRT):
    """EZ cannot use a trial that missed its deadline."""

    def _counts(self, rows: Ints | slice) -> tuple[int, dict[str, int]]:
        usage = self.study.usage
        late = int((usage.used & self.study.observed.censored)[rows].sum())
        unused = usage.unused(rows) | ({"later than the deadline": late} if late else {})
        return int(usage.used[rows].sum()) - late, unused

    def conventions(self, rows: Ints | slice) -> Finding:
        detail = paragraph(
            f"{self.model.convention}; times in seconds.",
            unused_in_words(self._counts(rows)[1]),
            "EZ assumes no bias, no variability between trials and no contaminants.",
            ALLOWED if self.study.shortened else "",
        )
        return Finding(self.coding_in_words, detail)

    def trials_used(self, rows: Ints) -> Mapping[str, Sequence[Row]]:
        answered, unused = self._counts(rows)
        return trials_used({"fitted: a response": answered}, unused)

    def free_parameters(self) -> int:
        return len(ez.NAMES) * len(self.study.groups)


class EzFit(ModelFit[ChoiceRT]):
    def person(self, name: str, monitor: Monitor) -> Person:
        rows, model = self.task.trials.people[name], self.task.model
        assert isinstance(model, Diffusion)
        session = self.task.session(rows)
        plain, counts = ez.estimates(session, model)
        flags = about_trials(session) + ([EXTREME] if extreme(session.answered) else [])
        flags += misfits({MISSES: counts})
        estimates = [replace(item, flags=(*item.flags, *flags)) for item in plain]
        every = tuple(dict.fromkeys(flag for item in estimates for flag in item.flags))
        conditions = dict.fromkeys(ez.NAMES, session.conditions.names)
        conditions[TITLES] = session.conditions.titles
        fit = Fit("ez", len(session.answered), len(estimates), flags=every, conditions=conditions)
        parameters = [item for item in model.parameters if item.name in ez.NAMES]
        return Person(estimates, every, parameters, replace(self.section(rows), fits=[fit]))


@dataclass(frozen=True)
class DiffusionSimulation(Simulation):
    bound: Bound = bound_setting()
    collapse: tuple[float, ...] = value_field(COLLAPSE, (COLLAPSE.default,), folded=True)[2]
    paradigm: Literal["two-choice", "go-no-go"] = setting(
        "two-choice",
        "Task",
        "In a go/no-go task the lower boundary gives no response.",
        folded=True,
        captions={"go-no-go": "go/no-go"},
    )

    def __post_init__(self) -> None:
        if self.bound == "constant" and set(self.collapse) - {0.0, COLLAPSE.default}:
            raise Refusal("A collapse needs boundaries that are linear or exponential.")
        super().__post_init__()

    @property
    def generator(self) -> ChoiceRTModel:
        return self.model if self.bound == "constant" else Collapsing(self.bound)

    def draw(self, trials: int, random: np.random.Generator) -> pd.DataFrame:
        frame = super().draw(trials, random)
        if self.paradigm == "go-no-go":
            frame.loc[frame["response"] == "0", ["rt_ms", "response"]] = np.nan, ""
        return frame

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        return {"collapse": 0.0} | super().truth(frame)

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        """The simulator's noise is always 1."""
        usual = super().from_fit(trials, settings)
        paradigm = "go-no-go" if _withholds(trials, settings) else "two-choice"

        def adopt(values: dict[str, float]) -> Mapping[str, object]:
            values |= {
                name: values[name] / float(settings.scale) for name in values.keys() & SCALED
            }
            return {**usual(values), "bound": settings.bound, "paradigm": paradigm}

        return adopt


@dataclass(frozen=True)
class DiffusionExploration(explorer.Exploration):
    bound: Bound = bound_setting(folded=False)


def _withholds(trials: Trials, settings: DiffusionOptions) -> bool:
    return is_go_no_go(trials) if settings.paradigm == "auto" else settings.paradigm == "go-no-go"


class DiffusionAnalysis(ChoiceRTAnalysis):
    references = (methods.DMAT, ez.REFERENCE)
    options = DiffusionOptions
    simulation = DiffusionSimulation
    exploration = DiffusionExploration

    def __init__(self) -> None:
        super().__init__(Diffusion(), "diffusion.md", "Diffusion fit")

    @property
    def designed(self) -> Sequence[Parameter]:
        return (*self.model.parameters, COLLAPSE)

    def explore(self, settings: DiffusionExploration) -> Section:
        constant = settings.bound == "constant"
        return explorer.section(self.model if constant else Collapsing(settings.bound), settings)

    def unmet(self, trials: Trials) -> str:
        return "" if is_go_no_go(trials) else super().unmet(trials)

    def finds(self, trials: Trials, settings: DiffusionOptions) -> Sequence[str]:
        return kinds_column(trials) if _withholds(trials, settings) else ()

    def task(self, trials: Trials, settings: DiffusionOptions) -> ChoiceRT:
        noise, bound = float(settings.scale), settings.bound
        model = Diffusion(noise) if bound == "constant" else Collapsing(bound, noise)
        if _withholds(trials, settings):
            if settings.method != "ml":
                raise Refusal("Go/no-go data are fitted by maximum likelihood only.")
            return GoNoGo(trials, UpperOnly(model), settings, settings.contaminants)
        kind = EzTask if settings.method == "ez" else ChoiceRT
        task = kind(trials, model, settings, settings.contaminants)
        task.likelihood_type = GROUPED.get(settings.method, task.likelihood_type)
        if settings.method == "ez":
            task.study.modelled.update(settings.conditions)
        return task

    def fit(self, trials: Trials, settings: DiffusionOptions) -> ModelFit[ChoiceRT]:
        kinds: dict[str, type[ModelFit[ChoiceRT]]] = {"ml": ModelFit, "ez": EzFit}
        kind = GoNoGoFit if _withholds(trials, settings) else kinds.get(settings.method, GroupedFit)
        return kind(self.task(trials, settings), self.topic, settings.intervals, settings.resamples)

    def shared(
        self, parts: Mapping[str, Trials], settings: DiffusionOptions, monitor: Monitor
    ) -> Shrinkage | None:
        """Bins hide the extreme times, as cut-offs do. And where boundaries may collapse, lapses
        that are not penalised take the slowest trials, so that what is left looks like a collapse.
        """
        guesses = settings.contaminants == "default"
        if any(_withholds(trials, settings) for trials in parts.values()):
            return study_rule(parts, lambda x: self.task(x, settings), True, guesses, monitor)
        if settings.method == "ml":
            rule = super().shared(parts, settings, monitor)
            if guesses and settings.bound != "constant" and not (rule and rule.spreads):
                return Shrinkage({}, {**shares_prior(), "collapse": COLLAPSE_PRIOR})
            return rule
        binned = settings.method in GROUPED and guesses
        return Shrinkage({}, shares_prior(100)) if binned else None

    def methods(self, done: Done) -> str:
        settings, task = done.settings, self.task(done.given, done.settings)
        if settings.method == "ml":
            return methods.fitted(done, task, self.topic)
        if settings.method in GROUPED:
            return methods.fitted(done, task, self.topic, _by_bins(settings))
        within = (
            "The equations were solved for the mean and variance that the model has between the "
            "cut-offs and before any deadline."
        )
        return paragraph(
            "We computed boundary separation, drift rate and non-decision time for each "
            f"participant and condition with the EZ equations ({ez.REFERENCE}), with standard "
            "errors by the delta method.",
            methods.coding(task),
            within if said(done, ALLOWED) else "",
            task.study.usage.in_words(),
            means(done),
        )


def _by_bins(settings: DiffusionOptions) -> str:
    edges = {
        "percentiles": "the 10th, 30th, 50th, 70th and 90th percentiles",
        "fixed": "DMAT's fixed times",
        "own": f"{listed((f'{edge:g}' for edge in settings.edges), 30)} ms",
    }[settings.bins]
    if settings.lower_edges:
        lower = listed((f"{edge:g}" for edge in settings.lower_edges), 30)
        edges += f", and for the lower boundary at {lower} ms"
    aim = "minimising Pearson's chi-square"
    aim = "maximising the multinomial likelihood" if settings.method == "multinomial" else aim
    return f"by {aim} of the counts in RT bins with edges at {edges} ({methods.DMAT})"
