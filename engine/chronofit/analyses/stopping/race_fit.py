"""What the analyses that fit a model of stopping to each participant share."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import Person, Report
from chronofit.analyses.stopping.race_goodness import (
    goodness_finding,
    goodness_table,
    goodness_tests,
)
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import sentence
from chronofit.designs.design import Design
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import GROUP_MISSED
from chronofit.inference.fitted import Fitted, fit_model
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import RESTART
from chronofit.inference.statistics import Z95
from chronofit.inference.uncertainty import Uncertainty
from chronofit.results import Section, Test
from chronofit.tasks.stop_signal.likelihood import StopSignalLikelihood
from chronofit.tasks.stop_signal.response_range import unstated_deadlines
from chronofit.tasks.stop_signal.session import IGNORE, STOP
from chronofit.tasks.stop_signal.task import StopSignal

FEWEST_GO, FEWEST_EACH = 30, 5


def designs_of(settings: Any, parameters: Sequence[Parameter]) -> dict[str, Design]:
    return {item.name: getattr(settings, item.name) for item in parameters}


class RaceFit(ModelFit[StopSignal]):
    """Alone, a participant needs more trials than the task asks for."""

    def __init__(self, task: StopSignal, topic: str, settings: Any) -> None:
        super().__init__(task, topic, settings.intervals, settings.resamples)

    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        likelihood = self.task.likelihood(rows)
        _require_enough(likelihood)
        fitted = self.fitted(likelihood)
        return Person.of(fitted, replace(self.section(rows), tests=self._goodness([fitted])))

    def fitted(self, likelihood: StopSignalLikelihood) -> Fitted:
        return fit_model(likelihood)

    def _goodness(self, fits: Sequence[Fitted]) -> list[Test]:
        task = self.task
        return goodness_tests(
            task.model.name, task.predictions(fits), binned=task.grid.levels.binned
        )

    def report(self) -> Report:
        report, noun = super().report(), self.task.model.noun

        def group_tests(people: Sequence[Person]) -> Sequence[Test]:
            return self._goodness([person.fitted for person in people if person.fitted])

        def conclude(page: Section) -> Section:
            if not page.tests:
                return page
            # The tests say what the general check of the group's fit does, and where.
            general = sentence([GROUP_MISSED])
            first, *rest = (item for item in page.findings if item.headline != general)
            findings = [first, goodness_finding(noun, page.tests), *rest]
            tables = [*page.small_tables, goodness_table(page.tests)]
            return replace(page, findings=findings, small_tables=tables)

        notes = [*report.notes, *unstated_deadlines(self.task.trials)]
        return replace(report, notes=notes, conclude=conclude, group_tests=group_tests)


def blunted(fitted: Fitted, names: Collection[str]) -> Fitted:
    """With these parameters' errors at least what they would be with modest spreads and no bound.

    Stop times without spread give failed stops a sharp edge, which seems to fix their mean exactly.
    """
    layout, known = fitted.likelihood.layout, fitted.uncertainty
    widened = layout.widened(fitted.optimum.coefficients, RESTART)
    information = Objective(fitted.likelihood).information(widened) + layout.metric
    covariance, lower, upper = known.covariance.copy(), known.lower.copy(), known.upper.copy()
    for at, quantity in enumerate(layout.quantities):
        if quantity.parameter.name in names:
            variance = quantity.rows[0] @ np.linalg.solve(information, quantity.rows[0])
            covariance[at, at] = max(covariance[at, at], variance)
            lower[at] = min(lower[at], known.values[at] - Z95 * variance**0.5)
            upper[at] = max(upper[at], known.values[at] + Z95 * variance**0.5)
    return replace(fitted, uncertainty=Uncertainty(known.values, covariance, lower, upper))


def _require_enough(likelihood: StopSignalLikelihood) -> None:
    session = likelihood.session
    go, failed = len(session.go_ms), len(session.responses(STOP))
    stopped = int(session.stop.sum()) - failed
    if go < FEWEST_GO or min(failed, stopped) < FEWEST_EACH:
        raise Refusal(
            f"The race needs {FEWEST_GO} go responses, {FEWEST_EACH} failed stops and "
            f"{FEWEST_EACH} successful ones. There are {go}, {failed} and {stopped}."
        )
    ignored = len(session.responses(IGNORE))
    if likelihood.model.explains_ignoring and ignored < 3 * FEWEST_EACH:
        raise Refusal(f"The model needs {3 * FEWEST_EACH} ignore responses. There are {ignored}.")
