"""Fits each chosen model to everyone: all the estimates first, and then their intervals."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from math import isfinite

import numpy as np

from chronofit.analyses.stopping.mixture import late_signal
from chronofit.analyses.stopping.mixture.by_likelihood import ByLikelihood
from chronofit.analyses.stopping.mixture.by_moments import ByMoments
from chronofit.analyses.stopping.mixture.estimation import Estimation
from chronofit.analyses.stopping.mixture.goodness import Goodness
from chronofit.analyses.stopping.mixture.report import Borrowed, Report
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed
from chronofit.inference.ranking import Ranking
from chronofit.inference.resampling import FEWEST_PEOPLE, FEWEST_RESAMPLES, batches
from chronofit.inference.statistics import Mean
from chronofit.models.mixture.forms import form_of
from chronofit.models.mixture.likelihood import HEIGHTS
from chronofit.models.mixture.settings import NAMES, TITLES, MixtureSettings
from chronofit.models.mixture.shape import shape_of
from chronofit.models.mixture.solving import FittedMixture
from chronofit.models.mixture.task import ignore_study, require_enough
from chronofit.results import GROUP, Finding, Fit, Section, Test
from chronofit.tasks.stop_signal.response_range import unstated_deadlines
from chronofit.tasks.stop_signal.study import Person, Study, usable
from chronofit.trials.table import Trials

REFITS_AT_ONCE = 50


def restore_mixtures(
    trials: Trials, settings: MixtureSettings, fits: Mapping[str, Fit]
) -> dict[str, FittedMixture]:
    """For `Analysis.restore`."""
    study, restored = ignore_study(trials, settings), {}
    for name, fit in fits.items():
        person = study.people[name]
        form = form_of(fit.model, study, [person], [shape_of(study, person)], settings)
        if fit.optimum is None or len(fit.optimum) != HEIGHTS + len(form.columns):
            raise Refusal("This fit does not match its trials. Run it again.")
        restored[name] = FittedMixture(form, fit.optimum)
    return restored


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
        self.better = ""
        """The name of a model that clearly beats this one, if any."""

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
        require_enough(person)
        if self.name == "mms" and self.settings.method == "moments" and len(person.levels) < 2:
            raise Refusal("MMS by moments needs ignore trials at two or more delays.")
        report = self._report(name, [person])
        return self.study.marked(name, report.section()), report

    def estimate(self, monitor: Monitor) -> None:
        names = {name: name for name in self.people}
        self.reports = monitor.each(TITLES[self.name], self._fit_one, names)
        if absent := [name for name in names if name not in self.reports]:
            headline = f"{count(len(absent), 'participant')} could not be fitted."
            self.notes.append(Finding(headline, f"See the pages of {listed(absent)}.", "doubt"))
        self.members = self.study.members(self.reports)
        self.reports[GROUP] = self.reports[self.members[0]]
        if len(self.members) > 1:
            self.reports[GROUP] = self._report(GROUP, [self.people[name] for name in self.members])
        self.publish_group(monitor)

    def publish_group(
        self, monitor: Monitor, draws: Floats | None = None, goodness: Goodness | None = None
    ) -> None:
        section = self.reports[GROUP].section(draws, goodness, self.better)
        monitor.publish(replace(section, findings=[*section.findings, *self.notes]))

    def resample(self, resamples: int, monitor: Monitor) -> None:
        def one(name: str, generator: np.random.Generator) -> tuple[Section, Floats]:
            report = self.reports[name]
            draws = report.estimation.resample(resamples, generator)
            goodness = self._goodness({name: draws})
            return self.study.marked(name, report.section(draws, goodness)), draws

        names = {name: name for name in self.reports if name != GROUP}
        each = monitor.part(0.8).each(TITLES[self.name], one, names)
        each = {name: each[name] for name in self.members if name in each}
        group = self.reports[GROUP].estimation
        draws = each.get(self.members[0]) if len(self.members) == 1 else None
        if len(self.members) >= FEWEST_PEOPLE and any(
            isfinite(it.estimate) for it in group.estimates
        ):
            sizes = batches(resamples, REFITS_AT_ONCE)
            generator = partial(monitor.generator, self.name, GROUP)
            done = monitor.part(0.2).map(
                lambda at: group.resample(sizes[at], generator(at)), range(len(sizes))
            )
            draws = np.concatenate(list(done))
        self.publish_group(monitor, draws, self._goodness(each))

    def _goodness(self, draws: dict[str, Floats]) -> Goodness | None:
        observed = np.array([self.reports[name].estimation.misfit for name in draws])
        if not len(observed) or not np.isfinite(observed).all():
            return None
        return Goodness(observed, np.array([rows[:, -1] for rows in draws.values()]))


class Mixtures:
    """The chosen models of one study. `stages` fits them, and the rest is what they show."""

    def __init__(self, trials: Trials, settings: MixtureSettings) -> None:
        self.settings, self.study = settings, ignore_study(trials, settings)
        self.notes = unstated_deadlines(trials)
        self.models: dict[str, _Model] = {}
        responded = usable(trials, errors=settings.uses_errors) & trials.of_type("ignore")
        if lost := int((responded & ~settings.alpha.usable(trials)).sum()):
            what = count(lost, "ignore trial")
            self.notes.append(Finding(f"Left out: {what} with no value for alpha's design."))

    def stages(self, monitor: Monitor) -> Iterator[None]:
        """Yields when all estimates are in, and again when each model has its intervals."""
        names, resamples = self.settings.fitted_models, self.settings.resamples
        share = 0.25 if resamples >= FEWEST_RESAMPLES else 1
        for name in names:
            first = next(iter(self.models.values()), None)
            self.models[name] = _Model(name, self.study, self.settings, first)
            self.models[name].notes += self.notes
            self.models[name].estimate(monitor.part(share / len(names)))
        order = names
        if ranking := self.ranking:
            order = [names[at] for at in np.argsort(ranking.deltas(), kind="stable")]
            for at, name in enumerate(names):
                if at not in ranking.contenders:
                    self.models[name].better = NAMES[order[0]]
                    self.models[name].publish_group(monitor)
        yield
        if resamples >= FEWEST_RESAMPLES:
            # MMS is what the paper reports, whether or not it is among the best.
            leading = sorted(order, key=lambda name: name != "mms")[:2]
            sizes = {
                name: resamples if name in leading else self.settings.fewer_resamples
                for name in order
            }
            for name, size in sizes.items():
                part = monitor.part((1 - share) * size / sum(sizes.values()))
                self.models[name].resample(size, part)
                yield

    @property
    def members(self) -> list[str]:
        """The participants in the group who have a fit of every model."""
        first, *others = self.models.values()
        return [name for name in first.members if all(name in it.reports for it in others)]

    def ranking_of(self, *people: str, shared: Ranking | None = None) -> Ranking | None:
        """None unless there are several likelihoods to compare."""
        if len(self.models) < 2 or self.settings.method != "likelihood" or not people:
            return None
        fits = [
            {name: model.reports[person].estimation.fit for name, model in self.models.items()}
            for person in people
        ]
        return Ranking(fits, {name: NAMES[name] for name in self.models}, shared=shared)

    @cached_property
    def ranking(self) -> Ranking | None:
        members = self.members
        same = len(members) > 1 and all(model.members == members for model in self.models.values())
        return self.ranking_of(*members, shared=self.ranking_of(GROUP) if same else None)

    @cached_property
    def late_signal(self) -> tuple[Test, Finding] | None:
        """None unless a model with a pi was chosen. What else it needs is fitted for the group."""
        chosen = [self.models[name] for name in late_signal.MODELS if name in self.models]
        if not chosen:
            return None
        group = chosen[0].reports[GROUP].estimation

        def slope(name: str) -> Mean:
            fit = self.models[name].reports[GROUP].estimation if name in self.models else None
            if not isinstance(fit, ByLikelihood):
                fit = ByLikelihood(name, group.study, group.people, self.settings, group)
            return fit.pi_slope

        return late_signal.conclusion({name: slope(name) for name in late_signal.MODELS})
