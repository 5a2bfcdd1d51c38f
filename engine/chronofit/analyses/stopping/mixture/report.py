"""A fitted model as a section: verdicts in words, figures and rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np

from chronofit.analyses.fit.small_tables import estimates_table, parameter_titles
from chronofit.analyses.fit.summary import doubts
from chronofit.analyses.stopping.mixture import figures
from chronofit.analyses.stopping.mixture.estimation import ALPHA_AT_BOUND, Estimation
from chronofit.analyses.stopping.mixture.goodness import Goodness
from chronofit.core.arrays import Floats
from chronofit.core.words import (
    capitalised,
    count,
    listed,
    sentence,
)
from chronofit.inference.fitted import FIXED, withheld
from chronofit.inference.ranking import POOR_FIT
from chronofit.inference.statistics import LEVEL, Mean, difference, mean_of
from chronofit.models.mixture.models import MODELS
from chronofit.models.mixture.settings import NAMES, TITLES
from chronofit.results import Estimate, Finding, Section, SmallTable
from chronofit.tasks.stop_signal.delays import Delays
from chronofit.tasks.stop_signal.plots import cdf_figure
from chronofit.tasks.stop_signal.study import Person, levels_of

ASTRAY = "far from the observed slowing"


@dataclass(frozen=True)
class Borrowed:
    """An alpha from outside QMS, which cannot estimate one."""

    alpha_ms: float
    source: str


class Report:
    """Holds what is slow to make, so that the section can be published again with intervals."""

    def __init__(self, estimation: Estimation, borrowed: Borrowed | None) -> None:
        self.estimation, self.borrowed = estimation, borrowed
        study = estimation.study
        self.cdfs = cdf_figure(estimation.model, study, estimation.people, estimation.predicted)
        delays = zip(study.delays.names, study.level_delays(list(estimation.people)), strict=True)
        self.delay_ms = {name: float(delay) for name, delay in delays}
        self.slowings = _slowings(estimation.people) if estimation.model == "qms" else []

    def section(
        self, draws: Floats | None = None, goodness: Goodness | None = None, better: str = ""
    ) -> Section:
        """`better` names a model that clearly beats this one. Doubts come before estimates."""
        estimation, delays = self.estimation, self.estimation.study.delays
        estimates = estimation.with_intervals(draws)
        astray = {
            item.condition: slowing.estimate
            for item, slowing in zip(estimates, self.slowings, strict=False)
            if abs(item.estimate - slowing.estimate) > 3 * slowing.se
        }
        estimates = [
            replace(it, flags=(*it.flags, ASTRAY)) if it.condition in astray else it
            for it in estimates
        ]
        by_delay = "shift" if estimation.model == "qms" else "pi"
        drawn = [self.cdfs, *figures.delay_figure(by_delay, estimates, self.delay_ms, delays.names)]
        verdicts, tests, fit = [], [*estimation.tests], replace(estimation.fit, curves=(self.cdfs,))
        if goodness:
            test, finding = goodness.test(estimation.model)
            verdicts, tests = [finding], [test, *tests]
        rejected = bool(goodness) and tests[0].p < LEVEL
        if better:
            headline = f"{capitalised(better)} describes these data better."
            verdicts.insert(rejected, Finding(headline, tone="doubt"))
        findings = [*verdicts, *_describe(estimation, estimates, rejected or bool(better))]
        caption = f"Estimates of {NAMES[estimation.model]}"
        table = table_of(estimation.model, estimates, delays, caption)
        if astray:
            labels = dict(zip(delays.names, delays.labels, strict=True))
            seen = listed(f"{ms:.0f} ms ({labels[name]} delay)" for name, ms in astray.items())
            headline = "Some fitted shifts are far from the observed slowing."
            findings.append(Finding(headline, f"Mean ignore minus go RT is {seen}.", "doubt"))
        if estimation.model == "qms":
            drawn.append(
                figures.ridge_figure(estimates, self.delay_ms, delays.names, delays.labels)
            )
            if self.borrowed:
                estimates += [self._pi_of(shift, self.borrowed) for shift in estimates]
        if rejected:
            fit = replace(fit, flags=(*fit.flags, POOR_FIT))
            estimates = [replace(item, flags=(*item.flags, POOR_FIT)) for item in estimates]
        return Section(
            TITLES[estimation.model],
            findings=findings,
            figures=[*drawn, *estimation.figures],
            estimates=estimates,
            fits=[fit],
            tests=tests,
            small_tables=[table] if table.rows else [],
            opening=len(verdicts) + 1,
        )

    def _pi_of(self, shift: Estimate, borrowed: Borrowed) -> Estimate:
        reach = self.delay_ms[shift.condition] + borrowed.alpha_ms
        note = f"given alpha = {borrowed.alpha_ms:.4g} ms {borrowed.source}"
        numbers = np.array([shift.estimate, shift.se, shift.lower, shift.upper])
        pi, se, lower, upper = numbers / (reach if reach > 0 else nan)
        item = Estimate("qms", "pi", pi, shift.condition, se, max(lower, 0), min(upper, 1))
        if not 0 <= pi <= 1:
            item = withheld(item, "no probability gives this shift")
        return replace(item, flags=(FIXED, note, *item.flags))


def _slowings(people: Sequence[Person]) -> list[Mean]:
    """Mean ignore RT minus mean go RT at each level, which a true shift would equal."""
    if len(people) == 1:
        return [difference(people[0].at(level), people[0].go_ms) for level in people[0].levels]
    slowings = []
    for level in levels_of(people):
        gaps = [one.at(level).mean() - one.go_ms.mean() for one in people if level in one.levels]
        slowings.append(mean_of(np.array(gaps)))
    return slowings


def table_of(
    model: str, estimates: Sequence[Estimate], delays: Delays, caption: str, note: str = ""
) -> SmallTable:
    """Empty if nothing is determined. QMS's pi, which rests on another model, is left out."""
    labels = dict(zip(delays.names, delays.labels, strict=True))
    titles = parameter_titles(MODELS[model].effects) | {
        "pi_slope": "Slope of pi, in logits per 100 ms"
    }
    if "pi" in titles:
        titles["pi"] = "Chance of an effect (pi)"
    if all(isnan(item.estimate) for item in estimates):
        estimates = ()
    by_delay = [replace(it, condition=labels.get(it.condition, it.condition)) for it in estimates]
    return estimates_table(by_delay, titles, caption, note=note)


def estimates_finding(model: str, unsafe: bool, detail: str = "") -> Finding:
    """The estimates of a model that is rejected or beaten are no headline."""
    if unsafe:
        return Finding("", f"So the estimates of {NAMES[model]} are in doubt. {detail}".strip())
    return Finding(f"Estimates of {NAMES[model]}.", detail)


def _describe(estimation: Estimation, estimates: Sequence[Estimate], unsafe: bool) -> list[Finding]:
    model, flags = estimation.model, estimation.fit.flags
    if model == "none":
        return [Finding("", "This model is a baseline: it takes ignore RTs to be go RTs.")]
    if all(isnan(item.estimate) for item in estimates):
        why = dict.fromkeys(flag.split(": ")[-1] for flag in flags or estimates[0].flags)
        headline = f"These data do not determine the parameters of {NAMES[model]}."
        return [Finding(headline, sentence(list(why)), "doubt")]
    details = []
    if len(estimation.people) > 1:
        details.append(f"They are shared by {count(len(estimation.people), 'participant')}.")
    if model == "qms":
        details.append("QMS determines only the products of pi and delay plus alpha.")
    findings = [estimates_finding(model, unsafe, " ".join(details))]
    if ALPHA_AT_BOUND in flags:
        advice = (
            "The data ask for a smaller one. 'Lowest alpha' under More options lifts the bound."
        )
        findings.append(Finding("Alpha is held up by its lower bound.", advice, "doubt"))
    return [*findings, *doubts((), [flag for flag in flags if flag != ALPHA_AT_BOUND])]
