"""The free-response analysis."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from chronofit.analyses.choice_rt import methods
from chronofit.analyses.choice_rt.fit import ChoiceRTAnalysis
from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import PROFILES, Person, Report
from chronofit.analyses.lca.report import MOST_UNKNOWN, NEITHER, Cautious, verdicts
from chronofit.analyses.lca.search import fit_full, profile, with_noise
from chronofit.analysis import Done
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.designs.design import Design
from chronofit.designs.formula import Variable
from chronofit.designs.parameters import Parameter
from chronofit.inference.fitted import fit_model
from chronofit.inference.hierarchy.fit import SIMULATED
from chronofit.inference.intervals import profile_figures, profiled, with_profiles
from chronofit.models.lca.free import NET_LEAK, Full, Linear
from chronofit.results import Finding, Section
from chronofit.settings import setting
from chronofit.tasks.choice_rt.contaminants import Lapses
from chronofit.tasks.choice_rt.likelihood import TrialLikelihood
from chronofit.tasks.choice_rt.options import ChoiceRTOptions, alternatives_setting
from chronofit.tasks.choice_rt.task import ChoiceRT
from chronofit.tasks.coding import Coding
from chronofit.tasks.timed_choice.settings import numeric_columns
from chronofit.tasks.timed_choice.task import advantage_design
from chronofit.trials.table import Trials

_VALUE = re.compile(
    r"(.*(?:rating|value|worth|val|input|evidence|liking)[_ .]?)(.+)", re.IGNORECASE
)
_CAVEATS = {NEITHER: "Evidence that varies within a trial tells them apart far better."}
_NO_VERDICT = Finding(
    "This lambda does not say whether leak or inhibition dominates.",
    "A threshold on each unit, or a falling bound, also makes it negative.",
)
_PROFILES = Finding(
    "Each curve holds one value and fits the rest again.",
    "A curve that stays under the line is a value that the data do not determine.",
)


@dataclass(frozen=True)
class FreeOptions(ChoiceRTOptions):
    method: Literal["full", "linear"] = setting(
        "full",
        "Model",
        "The full model is simulated, for any number of alternatives. Its linear reduction is one "
        "accumulator for the difference of two units, and needs no simulation.",
        captions={"full": "full, nonlinear", "linear": "linear reduction"},
        convention=True,
    )
    values: tuple[str, ...] = setting(
        (),
        "Values",
        "One column for each alternative, in the order of the responses, that adds to its input. "
        "Columns such as rating1, rating2, rating3 are found without being ticked.",
        options=numeric_columns,
        folded=True,
    )
    alternatives: int | None = alternatives_setting()
    effort: float = setting(
        1.0,
        "Simulation effort",
        "Four times the effort takes four times as long, and halves the simulation noise.",
        low=0.1,
        high=64,
        folded=True,
    )

    def __post_init__(self) -> None:
        if self.hierarchical and self.method == "full":
            raise Refusal(f"{SIMULATED} The linear reduction is one.")
        designs = vars(self)
        foreign = ("net_leak",) if self.method == "full" else ("inputs", "leak", "inhibition")
        if wrong := [name for name in foreign if designs[name] != Design()]:
            raise Refusal(
                f"The {self.method} model has no {listed(wrong)}. The full model has inputs, leak "
                "and inhibition, and its linear reduction has net_leak."
            )
        if designs["noise"].fixed is None and designs["threshold"].fixed is None:
            raise Refusal("Hold the noise or the threshold at a number, to set the scale.")
        if self.method == "full" and self.intervals in ("bootstrap", "parametric"):
            raise Refusal("A bootstrap of the full model would take hours. Choose profiles.")


def value_columns(trials: Trials) -> tuple[str, ...]:
    """Columns such as rating1 and rating2, if their endings are the responses."""
    responses = (
        Variable("response", factor=True).read(trials).names if trials.has("response") else ()
    )
    numeric = numeric_columns(trials)
    for stem in dict.fromkeys(match[1] for match in map(_VALUE.fullmatch, numeric) if match):
        names = tuple(stem + response for response in responses)
        if len(names) > 1 and set(names) <= set(numeric):
            return names
    return ()


class FreeTask(ChoiceRT):
    def __init__(self, trials: Trials, options: FreeOptions) -> None:
        self._columns = columns = options.values or (() if options.upper else value_columns(trials))
        if wrong := [name for name in columns if name not in numeric_columns(trials)]:
            raise Refusal(f"There is no column of numbers called {listed(wrong)}.")
        model = Full(effort=options.effort) if options.method == "full" else Linear()
        units = options.alternatives or len(columns) or None
        super().__init__(trials, model, options, "lapses", units, columns)
        coding = self.study.coding
        if columns and (coding.accuracy or len(columns) != coding.alternatives):
            raise Refusal("Values need one column for each response, and a unit for each.")
        if options.method == "linear" and coding.alternatives > 2:
            raise Refusal(
                f"The linear reduction takes two alternatives, not {coding.alternatives}."
            )

    def drift_design(self, coding: Coding) -> Design:
        return Design.parse("0") if self._columns else advantage_design(self.trials, coding)


class LinearFit(ModelFit[ChoiceRT]):
    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        return Person.of(Cautious.of(fit_model(self.task.likelihood(rows))), self.section(rows))

    def conclude(self, section: Section) -> Section:
        return replace(section, findings=[*section.findings, _NO_VERDICT])

    def report(self) -> Report:
        return replace(super().report(), conclude=self.conclude, most_unknown=MOST_UNKNOWN)


class FullFit(LinearFit):
    def person(self, name: str, monitor: Monitor) -> Person:
        rows, random = self.task.trials.people[name], monitor.generator("noise", name)
        likelihood = self.task.likelihood(rows)
        assert isinstance(likelihood, TrialLikelihood)
        fitted, best = fit_full(with_noise(likelihood, int(random.integers(2**62))), random)
        more = []
        if self.task.options.intervals == "profile":
            net = [it for it in likelihood.layout.quantities if it.function and not it.fixed]
            profiles = [profile(fitted, best, it) for it in (*net, *profiled(fitted))]
            more.append(Section(PROFILES, name, [_PROFILES], profile_figures(profiles)))
            fitted = replace(fitted, intervals=with_profiles(fitted, profiles).intervals)
        noise = Finding(
            "Checked on fresh noise.",
            f"The log-likelihood is {fitted.optimum.loglik:,.1f}, and differs between "
            f"simulations with an SD of {fitted.noise:.2f}.",
        )
        section = self.section(rows)
        section = replace(section, findings=[noise, *section.findings])
        return replace(Person.of(fitted, section), more=more)

    def conclude(self, section: Section) -> Section:
        findings = [*verdicts(section.estimates, _CAVEATS), *section.findings]
        return replace(section, findings=findings)


class FreeAnalysis(ChoiceRTAnalysis):
    options = FreeOptions

    def __init__(self) -> None:
        super().__init__(Full(), "lca.md#free-response")

    @property
    def designed(self) -> Sequence[Parameter]:
        return (*self.model.parameters, NET_LEAK, *Lapses.parameters)

    def task(self, trials: Trials, settings: FreeOptions) -> ChoiceRT:
        return FreeTask(trials, settings)

    def fit(self, trials: Trials, settings: FreeOptions) -> ModelFit[ChoiceRT]:
        task = self.task(trials, settings)
        if settings.method == "linear":
            return LinearFit(task, self.topic, settings.intervals, settings.resamples)
        return FullFit(task, self.topic, "wald", 0)

    def shared(self, *_: Any) -> None:
        return None

    def methods(self, done: Done) -> str:
        how = methods.BY_TRIALS
        if done.settings.method == "full":
            how = (
                "with activations bounded at zero, by maximising a simulated likelihood of choices "
                f"and times (simulation effort {done.settings.effort:g}). The search used the same "
                "noise at all parameter values, and the log-likelihood was then evaluated on fresh "
                "noise"
            )
        return methods.fitted(done, self.task(done.given, done.settings), self.topic, how)
