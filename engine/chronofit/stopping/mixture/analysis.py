"""Fits each chosen model to everyone: all the estimates first, and then their intervals."""

from dataclasses import replace
from functools import partial
from math import isfinite

import numpy as np

from chronofit.arrays import Floats
from chronofit.errors import Refusal
from chronofit.fitting.resampling import FEWEST_PEOPLE, FEWEST_RESAMPLES, batches
from chronofit.fitting.times import require_variation
from chronofit.monitor import Monitor
from chronofit.results import GROUP, Finding, Section
from chronofit.stopping.mixture.by_likelihood import ByLikelihood
from chronofit.stopping.mixture.by_moments import ByMoments
from chronofit.stopping.mixture.estimation import Estimation
from chronofit.stopping.mixture.report import Borrowed, Goodness, Report
from chronofit.stopping.mixture.settings import TITLES, MixtureSettings
from chronofit.stopping.study import Person, Study, prepare
from chronofit.trials.table import Trials
from chronofit.words import count, listed

FEWEST_GO, FEWEST_IGNORE = 30, 15
REFITS_AT_ONCE = 50


class _Model:
    """One model's fits, by participant and for the group."""

    def __init__(
        self, name: str, study: Study, settings: MixtureSettings, first: "_Model | None"
    ) -> None:
        self.name, self.people, self.settings, self.first = name, study.people, settings, first
        # Each fit keeps its study, and one that comes from another process keeps a copy.
        self.study: Study = first.study if first else replace(study, people={})
        self.reports: dict[str, Report] = {}
        self.notes: list[Finding] = []

    def _report(self, whose: str, people: list[Person]) -> Report:
        report = self.first.reports.get(whose) if self.first else None
        earlier, given = report.estimation if report else None, (self.name, self.study, people)
        estimation: Estimation = (
            ByLikelihood(*given, self.settings, earlier)
            if self.settings.method == "likelihood"
            else ByMoments(*given, self.settings)
        )
        borrowed = None
        if self.settings.alpha.fixed is not None:
            borrowed = Borrowed(self.settings.alpha.fixed, "as set")
        elif earlier and earlier.model == "mms" and not self.settings.alpha.variables:
            alpha = earlier.estimates[0].estimate
            borrowed = Borrowed(alpha, "from MMS") if isfinite(alpha) else None
        return Report(estimation, borrowed)

    def _fit_one(self, name: str, _: np.random.Generator) -> tuple[Section, Report]:
        person = self.people[name]
        if len(person.go_ms) < FEWEST_GO or len(person.rt_ms) < FEWEST_IGNORE:
            raise Refusal(
                f"The models need at least {FEWEST_GO} go and {FEWEST_IGNORE} ignore responses "
                f"that are usable. There are {len(person.go_ms)} and {len(person.rt_ms)}."
            )
        require_variation(person.go_ms, "go RTs")
        require_variation(person.rt_ms, "ignore RTs")
        if self.name == "mms" and self.settings.method == "moments" and len(person.levels) < 2:
            raise Refusal("MMS by moments needs ignore trials at two or more delays.")
        report = self._report(name, [person])
        return report.section(), report

    def estimate(self, monitor: Monitor) -> None:
        names = {name: name for name in self.people}
        self.reports = monitor.each(TITLES[self.name], self._fit_one, names)
        fits = {name: report.estimation for name, report in self.reports.items()}
        if twins := {name: it for name, it in fits.items() if isinstance(it, ByLikelihood)}:
            monitor.on_twins(self.name, twins)
        if absent := [name for name in names if name not in self.reports]:
            headline = f"{count(len(absent), 'participant')} could not be fitted."
            self.notes.append(Finding(headline, f"See the pages of {listed(absent)}.", "doubt"))
        people = [self.people[name] for name in self.reports]
        first, *others = self.reports.values()
        self.reports[GROUP] = self._report(GROUP, people) if others else first
        self._publish_group(self.reports[GROUP].section(), monitor)

    def _publish_group(self, section: Section, monitor: Monitor) -> None:
        monitor.publish(replace(section, findings=[*section.findings, *self.notes]))

    def _resample_one(
        self, report: Report, generator: np.random.Generator
    ) -> tuple[Section, Floats]:
        draws = report.estimation.resample(self.settings.resamples, generator)
        return report.section(draws, _goodness([report], [draws[:, -1]])), draws

    def resample(self, monitor: Monitor) -> None:
        own = {name: report for name, report in self.reports.items() if name != GROUP}
        each = monitor.part(0.8).each(TITLES[self.name], self._resample_one, own)
        group, draws = self.reports[GROUP], next(iter(each.values())) if len(own) == 1 else None
        if len(own) >= FEWEST_PEOPLE and group.estimation.estimates:
            sizes = batches(self.settings.resamples, REFITS_AT_ONCE)
            generator = partial(monitor.generator, self.name, GROUP)
            done = monitor.part(0.2).map(
                lambda at: group.estimation.resample(sizes[at], generator(at)), range(len(sizes))
            )
            draws = np.concatenate(list(done))
        goodness = _goodness([own[name] for name in each], [rows[:, -1] for rows in each.values()])
        self._publish_group(group.section(draws, goodness), monitor)


def _goodness(reports: list[Report], misfits: list[Floats]) -> Goodness | None:
    observed = np.array([report.estimation.misfit for report in reports])
    return Goodness(observed, np.array(misfits)) if np.isfinite(observed).all() else None


def fit_mixture(trials: Trials, settings: MixtureSettings, monitor: Monitor) -> None:
    study, notes = prepare(trials, "ignore", settings), []
    known = settings.alpha.usable(trials)
    if lost := sum(int((~known[one.rows]).sum()) for one in study.people.values()):
        notes.append(
            Finding(f"Left out: {count(lost, 'ignore trial')} with no value for alpha's design.")
        )
        people = {name: one.only(known[one.rows]) for name, one in study.people.items()}
        study = replace(study, people=people)
    resampled = settings.resamples >= FEWEST_RESAMPLES
    models: dict[str, _Model] = {}
    for name in sorted(settings.models, key=list(TITLES).index):
        models[name] = _Model(name, study, settings, next(iter(models.values()), None))
        models[name].notes += notes
        models[name].estimate(monitor.part((0.1 if resampled else 1) / len(settings.models)))
    for model in models.values() if resampled else ():
        model.resample(monitor.part(0.9 / len(models)))
