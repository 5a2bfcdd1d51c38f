"""The time-accuracy analysis: every account side by side, and then the LCA's estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import Person, Report
from chronofit.analyses.fit.summary import group_estimates
from chronofit.analyses.lca.report import MOST_UNKNOWN, with_profile_of
from chronofit.analysis import Generative
from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed, number_text, sentence
from chronofit.inference.fitted import VAGUE, Fitted, fit_model
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.intervals import profile
from chronofit.models.lca.full_timed import INPUTS, ON_THE_FLOOR, SMALLER_RATE, Full
from chronofit.models.lca.timed import ACCOUNTS, Account, Linear
from chronofit.results import GROUP, Finding, Fit, Section, SmallTable
from chronofit.tasks.choice.likelihood import ChoiceLikelihood
from chronofit.tasks.choice.model import ChoiceModel
from chronofit.tasks.choice.task import designs_of
from chronofit.tasks.responses import lacks_choices
from chronofit.tasks.timed_choice.durations import DurationTask
from chronofit.tasks.timed_choice.settings import TimedSettings
from chronofit.tasks.timed_choice.task import LAPSES
from chronofit.trials.table import Trials

TOPIC, RIVALS = "Time-accuracy", "Rivals"
PARAMETERS = (*Full.parameters, LAPSES)
CLEAR = 6.0
"""A smaller difference of BIC does not tell two accounts apart (Kass & Raftery, 1995)."""
NO_SIGN = Finding(
    "These curves cannot tell leak from inhibition.",
    "They give the size of the linear reduction's lambda, leak minus inhibition. Its sign needs "
    "evidence that varies within a trial. Units that rest on zero would hide a larger lambda, for "
    "which the full model allows.",
)
ASSUMED = Finding(
    "Which of leak and inhibition dominates is assumed here.",
    "The Rivals tab has the full model both ways, and says whether the floor matters.",
)


def unmet(trials: Trials) -> str:
    return trials.lacking("duration_ms") or lacks_choices(trials)


class TimedFit(ModelFit[DurationTask]):
    def __init__(self, trials: Trials, settings: TimedSettings) -> None:
        designs = designs_of(settings, PARAMETERS)
        # The rivals' parameters depend on the conditions as lambda does.
        if (limit := designs["abs_lambda"]).fixed is None and not limit.rows:
            designs |= {"drift_sd": limit, "bound": limit}
        task = DurationTask(trials, settings, designs)
        self.biases: Sequence[str] = settings.biases if task.cued else ()
        lead, leaks = settings.reward_lead / 1000, settings.assume == "leak"
        self.models: list[Account] = [
            Full(bias, lead, dominant)
            for dominant in ((leaks, not leaks) if settings.method == "full" else ())
            for bias in self.biases or [""]
        ]
        self.models += [
            ACCOUNTS[account](bias, lead, leaks)
            for account in ("lca", *settings.rivals)
            for bias in self.biases or [""]
            # Without leak or a bound, a head start is an offset.
            if (account, bias) != ("variability", "offset") or "start" not in self.biases
        ]
        task = task.with_model(self.models[0])
        super().__init__(task, TOPIC, settings.intervals, settings.resamples)

    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        return Person.of(self._fit(self.task.model, rows), self.section(rows))

    def _fit(self, model: ChoiceModel[Any, Any], rows: Ints) -> Fitted:
        fitted = fit_model(self.task.with_model(model).likelihood(rows))
        compared = isinstance(self.task.model, Full) and isinstance(model, Linear)
        if compared or model is self.task.model:
            elsewhere = ON_THE_FLOOR if isinstance(model, Full) else None
            fitted = with_profile_of(fitted, "abs_lambda", elsewhere)[0]
        return _without_floor_values(fitted) if isinstance(model, Full) else fitted

    def report(self) -> Report:
        def conclude(section: Section) -> Section:
            note = ASSUMED if isinstance(self.task.model, Full) else NO_SIGN
            return replace(section, findings=[*section.findings, note])

        return replace(super().report(), conclude=conclude, most_unknown=MOST_UNKNOWN)

    def run(self, monitor: Monitor, settings: Estimation | None = None) -> dict[str, Person]:
        if settings and settings.hierarchical:  # The rivals are compared by separate fits.
            return super().run(monitor, settings)
        share = 1 / len(self.models) if self.intervals == "wald" else 0.8
        people = super().run(monitor.part(share))
        names = {name: name for name, person in people.items() if person.fitted}

        def compare(name: str, _: np.random.Generator) -> tuple[Section, list[Fitted]]:
            rows, first = self.task.trials.people[name], people[name].fitted
            assert first
            rivals = [self._fit(it, rows) for it in self.models[1:]]
            estimates = [item for fitted in rivals for item in fitted.estimates]
            section = replace(self._compared([[first, *rivals]]), fits=[it.fit for it in rivals])
            return replace(section, estimates=estimates), [first, *rivals]

        if len(self.models) > 1:
            fits = [*monitor.part(1 - share).each(RIVALS, compare, names).values()]
            by_rival = list(zip(*fits, strict=True))[1:] if len(fits) > 1 else []
            means = [
                mean
                for rival in by_rival
                for mean in group_estimates((it.estimates for it in rival), MOST_UNKNOWN)
            ]
            monitor.publish(replace(self._compared(fits), estimates=means))
        return people

    def restore(self, fits: Mapping[str, Fit]) -> Mapping[str, Generative]:
        wanted = next(iter(fits.values())).model
        self.task = self.task.with_model(next(it for it in self.models if it.name == wanted))
        return super().restore(fits)

    def _compared(self, people: Sequence[Sequence[Fitted]]) -> Section:
        """By BIC, summed over these people. Each account is drawn with its best kind of bias."""
        models = self.models
        each = np.array([[fitted.fit.bic for fitted in fits] for fits in people])
        excess = each.sum(axis=0) - each.sum(axis=0).min()
        order = np.argsort(excess, kind="stable")
        titles = [it.title for it in models]
        if isinstance(models[0], Full):
            titles = [title.replace("the LCA", "the linear reduction") for title in titles]
        close = [titles[index] for index in order if excess[index] < CLEAR]
        headline = f"The best account is {close[0]}."
        if len(close) > 1:
            headline = f"The data do not tell {listed(close)} apart."
        rows = [(sentence([titles[at]]).rstrip("."), number_text(excess[at], 10)) for at in order]
        table = SmallTable(
            "The accounts in the order of BIC", ("Account", "BIC above the best"), rows
        )
        detail = ""
        if len(people) > 1:
            wins = int((each[:, order[0]] < each[:, order[1:]].min(axis=1) - 0.01).sum())
            detail = (
                f"BIC is summed over {len(people)} participants, of whom {wins} favour the first."
            )
        figures = []
        for index in sorted({models[index].account: index for index in order[::-1]}.values()):
            curves = self.task.group_figures([fits[index] for fits in people])
            figures += [replace(item, name=f"{item.name}_{models[index].name}") for item in curves]
        if len(figures) % 2:
            layers = (layer("points", "BIC", np.arange(len(models)), excess, 0, legend=False),)
            axes = Axis("Model", ticks=(*(it.name for it in models),)), Axis("BIC above the best")
            figures.append(Figure("rivals_bic", "Lower is better", *axes, layers))
        findings = [Finding(headline, detail), *self._floor(people, excess)]
        return Section(RIVALS, GROUP, findings, figures, small_tables=[table])

    def _floor(self, people: Sequence[Sequence[Fitted]], excess: Floats) -> list[Finding]:
        """Whether the best full model and the best reduction differ. `excess` is their BIC."""
        ranked = {self.models[index].account: index for index in np.argsort(-excess)}
        signs = [ranked[name] for name in ("full-leak", "full-inhibition") if name in ranked]
        if not signs:
            return []
        (full, other), linear = sorted(signs, key=excess.__getitem__), ranked["lca"]
        apart = max(np.abs(_chance(fits[full]) - _chance(fits[linear])).max() for fits in people)
        gain = excess[linear] - excess[full]
        detail = (
            f"Their fitted chances of a choice are at most {100 * apart:.1f} percentage points "
            f"apart, and the full model's BIC is {abs(gain):.1f} "
            f"{'lower' if gain > 0 else 'higher'}. "
        )
        if gain < CLEAR:
            detail += (
                "But the floor can mimic another lambda, so the reduction's value holds only if "
                "the inputs keep both units above zero. The full model's interval allows for that."
            )
            return [Finding("The linear reduction fits as well as the full model.", detail)]
        if excess[other] - excess[full] < CLEAR:
            detail += "Leak and inhibition are not told apart."
        else:
            detail += f"The best is {self.models[full].noun}, but the sign is safer from pulses."
        return [Finding("The full model and its linear reduction differ.", detail, "doubt")]


def _without_floor_values(fitted: Fitted) -> Fitted:
    """The mean input and the smaller rate trade off, so only a narrow profile vouches for them."""
    unknown = set()
    for quantity, item in zip(fitted.likelihood.layout.quantities, fitted.estimates, strict=True):
        if quantity.parameter.name in (INPUTS.name, SMALLER_RATE.name) and not quantity.fixed:
            walked = profile(fitted, quantity) if isfinite(item.se) else None
            if not walked or not walked.upper - walked.lower <= VAGUE * quantity.parameter.scale:
                unknown.add(item.parameter)
            else:
                interval = {quantity.name: (item.se, walked.lower, walked.upper)}
                fitted = replace(fitted, intervals={**fitted.intervals, **interval})
    return replace(fitted, unknown=frozenset(unknown))


def _chance(fitted: Fitted) -> Floats:
    assert isinstance(fitted.likelihood, ChoiceLikelihood)
    return fitted.likelihood.predicted(fitted.values).chance
