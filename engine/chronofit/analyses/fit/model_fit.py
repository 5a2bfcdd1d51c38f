"""The analysis that any model gets from its task: fit everyone, and report the group."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from chronofit.analyses.fit.across import across_people
from chronofit.analyses.fit.hierarchical.run import HierarchicalFit
from chronofit.analyses.fit.people import Person, Report, fit_people, left_out_of
from chronofit.analysis import Generative
from chronofit.core.arrays import Ints
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor
from chronofit.inference.fitted import Restored, fit_model
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.intervals import Intervals
from chronofit.inference.shrinkage import Shrinkage, fit_shrunk
from chronofit.results import Finding, Fit, Section
from chronofit.tasks.interface import Task

AnyTask = TypeVar("AnyTask", bound=Task)


class ModelFit(Generic[AnyTask]):
    """A subclass overrides `person` for another estimator, and `report` for verdicts."""

    rule: Shrinkage | None = None
    """What the whole study lends to each participant. It comes from `Analysis.shared`."""

    def __init__(self, task: AnyTask, topic: str, intervals: Intervals, resamples: int) -> None:
        self.task, self.topic, self.intervals, self.resamples = task, topic, intervals, resamples

    def run(self, monitor: Monitor, settings: Estimation | None = None) -> dict[str, Person]:
        """Returns the separate fits. `settings` may ask for a hierarchical one."""
        self.rule, names = monitor.shared, {name: name for name in self.task.trials.people}

        def alone(name: str) -> Person:
            return self.person(name, monitor)

        if settings and settings.hierarchical:
            plain = copy.copy(self)
            plain.rule = None  # It concerns only the separate fits.
            job = HierarchicalFit(self.task, plain.report(), settings, plain.section, alone)
            job.run(monitor)
            return job.separate
        report = self.report()
        people = fit_people(report, alone, names, monitor, self.intervals, self.resamples)
        if tested := across_people(people, left_out_of(report, people), self.task.trials):
            monitor.publish(tested)
        return people

    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        likelihood = self.task.likelihood(rows)
        fitted = fit_shrunk(self.rule, likelihood) if self.rule else fit_model(likelihood)
        return Person.of(fitted, self.section(rows))

    def section(self, rows: Ints) -> Section:
        tables = self.task.trials_used(rows)
        return Section(self.topic, findings=[self.conventions(rows)], tables=tables)

    def conventions(self, rows: Ints | slice) -> Finding:
        finding = self.task.conventions(rows)
        if not self.rule:
            return finding
        return replace(finding, detail=f"{finding.detail} {self.rule.in_words}")

    def report(self) -> Report:
        def figures(people: Sequence[Person]) -> Sequence[Figure]:
            return self.task.group_figures([person.fitted for person in people if person.fitted])

        notes, task = [self.conventions(slice(None))], self.task
        return Report(self.topic, figures, notes, task.colours, python_seconds=task.python_seconds)

    def restore(self, fits: Mapping[str, Fit]) -> Mapping[str, Generative]:
        """For `Analysis.restore`."""
        people = self.task.trials.people
        return {
            name: Restored.of(self.task.likelihood(people[name]), fit) for name, fit in fits.items()
        }
