"""The analysis of pulses: the sign of lambda, for each participant and for the group."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import Person, Report
from chronofit.analyses.lca.report import (
    INHIBITION,
    LEAK,
    MOST_UNKNOWN,
    NEITHER,
    dominance,
    verdicts,
    with_profile_of,
)
from chronofit.core.monitor import Monitor
from chronofit.designs.layout import Quantity
from chronofit.inference.fitted import Fitted, fit_model
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import feasible, local_maximum
from chronofit.inference.statistics import LEVEL, mean_of
from chronofit.models.lca.free import LAMBDA
from chronofit.models.lca.pulsed import Pulsed
from chronofit.results import Section, Test
from chronofit.tasks.choice.task import designs_of
from chronofit.tasks.timed_choice.pulses import PulseTask
from chronofit.tasks.timed_choice.settings import PulseSettings
from chronofit.tasks.timed_choice.task import LAPSES
from chronofit.trials.table import Trials

TOPIC = "Pulses"
PARAMETERS = (*Pulsed.parameters, LAPSES)
_CAVEATS = {
    LEAK: "Late evidence counts for more.",
    INHIBITION: "Early evidence counts for more, as it also would with a bound.",
}


class PulseFit(ModelFit[PulseTask]):
    def __init__(self, trials: Trials, settings: PulseSettings) -> None:
        task = PulseTask(trials, settings, designs_of(settings, PARAMETERS)).with_model(Pulsed())
        super().__init__(task, TOPIC, settings.intervals, settings.resamples)

    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        fitted, profiles = with_profile_of(fit_model(self.task.likelihood(rows)), LAMBDA)
        tests = [_ratio_test(fitted, it.quantity) for it in profiles if not it.quantity.coefficient]
        far = fitted.likelihood.layout.parameters[0].scale
        if profiles and all(item.lower < -far and item.upper > far for item in profiles):
            # The profile of lambda is flat, and the inputs' sizes only mirror its value.
            fitted = replace(fitted, unknown=frozenset({LAMBDA, "gain", "advantage"}))
        return Person.of(fitted, replace(self.section(rows), tests=tests))

    def report(self) -> Report:
        def conclude(section: Section) -> Section:
            dominant = verdicts(section.estimates, _CAVEATS, section.tests)
            return replace(section, findings=[*dominant, *section.findings])

        report = super().report()
        return replace(report, conclude=conclude, group_tests=_across, most_unknown=MOST_UNKNOWN)


def _ratio_test(fitted: Fitted, quantity: Quantity) -> Test:
    """Against lambda = 0. It gives the sign also where the size is too large to be measured."""
    objective, top = Objective(fitted.likelihood), fitted.optimum
    held = quantity.rows[0], -float(quantity.offsets[0])
    starts = top.coefficients, objective.layout.nearest(fitted.likelihood.starts()[0])
    level = max(
        local_maximum(objective, feasible(objective, start, held), held).loglik for start in starts
    )
    statistic, value = max(2 * (top.loglik - level), 0.0), quantity.value(top.coefficients)
    p = float(special.chdtrc(1, statistic))
    verdict = dominance(value, value) if p < LEVEL else NEITHER
    return Test("dominance", verdict, quantity.condition, statistic, 1, p=p)


def _across(people: Sequence[Person]) -> list[Test]:
    """A t test of the participants' lambdas, in each condition."""
    lambdas: dict[str, list[float]] = defaultdict(list)
    for person in people:
        values = {it.condition: it.estimate for it in person.estimates if it.parameter == LAMBDA}
        for test in person.section.tests:
            lambdas[test.condition].append(values[test.condition])
    means = {name: mean_of(np.array(values)) for name, values in lambdas.items()}
    return [
        Test("dominance", dominance(*mean.interval), name, mean.t, mean.df, p=mean.p)
        for name, mean in means.items()
    ]
