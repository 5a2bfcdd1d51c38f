"""A fitted model as a section: verdicts in words, figures and rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np

from chronofit.arrays import Floats
from chronofit.fitting.fitted import FIXED, withheld
from chronofit.fitting.inference import LEVEL, Mean, difference, mean_of
from chronofit.fitting.resampling import simulated_p
from chronofit.fitting.summary import doubts
from chronofit.results import Estimate, Finding, Section, Test
from chronofit.stopping.mixture import figures
from chronofit.stopping.mixture.estimation import ALPHA_AT_BOUND, Estimation
from chronofit.stopping.mixture.settings import TITLES
from chronofit.stopping.study import Person, levels_of
from chronofit.words import count, listed, p_value

GOODNESS = "goodness-of-fit"
ASTRAY = "far from the observed slowing"
POOR_FIT = "the model fits badly"


@dataclass(frozen=True)
class Borrowed:
    """An alpha from outside QMS, which cannot estimate one."""

    alpha_ms: float
    source: str


@dataclass(frozen=True, eq=False)
class Goodness:
    """Each participant's misfit, and its values in studies simulated from their own fit."""

    observed: Floats
    simulated: Floats
    """[participant, resample]"""


class Report:
    """Holds what is slow to make, so that the section can be published again with intervals."""

    def __init__(self, estimation: Estimation, borrowed: Borrowed | None) -> None:
        self.estimation, self.borrowed = estimation, borrowed
        self.cdfs = figures.cdf_figure(estimation)
        study = estimation.study
        delays = zip(study.delays.names, study.level_delays(list(estimation.people)), strict=True)
        self.delay_ms = {name: float(delay) for name, delay in delays}
        self.slowings = _slowings(estimation.people) if estimation.model == "qms" else []

    def section(self, draws: Floats | None = None, goodness: Goodness | None = None) -> Section:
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
        findings = _describe(estimation, estimates)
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
        tests = [*([_goodness(estimation.model, goodness)] if goodness else []), *estimation.tests]
        fit = replace(estimation.fit, curves=(self.cdfs,))
        if goodness and tests[0][0].p < LEVEL:
            fit = replace(fit, flags=(*fit.flags, POOR_FIT))
            estimates = [replace(item, flags=(*item.flags, POOR_FIT)) for item in estimates]
        return Section(
            TITLES[estimation.model],
            findings=[*findings, *(finding for _, finding in tests)],
            figures=[*drawn, *estimation.figures],
            estimates=estimates,
            fits=[fit],
            tests=[replace(row, condition=estimation.model) for row, _ in tests],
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
    found = []
    for level in levels_of(people):
        own = [one.at(level).mean() - one.go_ms.mean() for one in people if level in one.levels]
        found.append(mean_of(np.array(own)))
    return found


def _worded(item: Estimate) -> str:
    digits = 0 if item.unit == "ms" else 2
    text = "unknown" if isnan(item.estimate) else f"{item.estimate:.{digits}f} {item.unit}".strip()
    if FIXED in item.flags:
        return f"{text} (fixed)"
    if isnan(item.lower):
        return text
    return f"{text} (95% interval {item.lower:.{digits}f} to {item.upper:.{digits}f})"


def _describe(estimation: Estimation, estimates: Sequence[Estimate]) -> list[Finding]:
    model, flags = estimation.model, estimation.fit.flags
    if model == "none":
        return [Finding("This model takes ignore RTs to be go RTs.", "It is a baseline.")]
    if all(isnan(item.estimate) for item in estimates):
        why = "; ".join(dict.fromkeys(flag.split(": ")[-1] for flag in flags or estimates[0].flags))
        headline = f"These data do not determine the parameters of {TITLES[model]}."
        return [Finding(headline, f"{why[0].upper()}{why[1:]}.", "doubt")]
    care = [flag for flag in flags if flag != ALPHA_AT_BOUND]
    if model == "qms":
        shifts = listed((f"{item.estimate:.0f}" for item in estimates), most=12)
        headline = f"The fitted shifts are {shifts} ms, from the shortest delay to the longest."
        if len(estimates) == 1:
            headline = f"The fitted shift is {shifts} ms."
        detail = "QMS determines only these products of pi and delay plus alpha, not alpha or pi."
        return [Finding(headline, detail), *doubts((), care)]
    main = [it for it in estimates if it.parameter == estimates[0].parameter][:4]
    rest = [it for it in estimates if not it.condition and it.parameter != main[0].parameter]
    values = ", ".join(_worded(it) + (f" in {it.condition}" if it.condition else "") for it in main)
    shared = f"Shared by {count(len(estimation.people), 'participant')}. " * (
        len(estimation.people) > 1
    )
    others = "".join(f"{item.parameter} = {_worded(item)}. " for item in rest)
    findings = [Finding(f"{main[0].parameter.capitalize()} = {values}.", (shared + others).strip())]
    if ALPHA_AT_BOUND in flags:
        advice = (
            "The data ask for a smaller one. 'Lowest alpha' under More options lifts the bound."
        )
        findings.append(Finding("Alpha is held up by its lower bound.", advice, "doubt"))
    return [*findings, *doubts((), care)]


def _goodness(model: str, goodness: Goodness) -> tuple[Test, Finding]:
    """A group's test adds up its people's, so that differences between them are no misfit."""
    total, people = float(goodness.observed.sum()), len(goodness.observed)
    p = simulated_p(total, goodness.simulated.sum(axis=0))
    title = TITLES[model] if TITLES[model].isupper() else f"The {TITLES[model].lower()} model"
    verdict = f"{title} fits badly." if p < LEVEL else f"{title} shows no significant misfit."
    detail = f"Parametric bootstrap, {p_value(p)}."
    if people > 1:
        pairs = zip(goodness.observed, goodness.simulated, strict=True)
        rejected = sum(simulated_p(*pair) < LEVEL for pair in pairs)
        detail += (
            f" With their own parameters, it is rejected for {rejected} of {people} participants"
            f" ({LEVEL * people:.1f} would be by chance)."
        )
    finding = Finding(verdict, detail)
    if p < LEVEL:
        finding = Finding(verdict, f"{detail} Compare it with its rivals.", "doubt")
    return Test(GOODNESS, verdict, statistic=total, p=p), finding
