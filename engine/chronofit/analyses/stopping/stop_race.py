"""The ex-Gaussian race, fitted to each participant by maximum likelihood."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chronofit.analyses.fit.people import Report
from chronofit.analyses.stopping.race_fit import RaceFit, designs_of
from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.designs.fields import design_field, with_fields
from chronofit.inference.fitted import Fitted, fit_model
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import RESTART, SUSPECT
from chronofit.inference.statistics import Z95
from chronofit.inference.uncertainty import Uncertainty
from chronofit.models.stopping.stop_race import SLOW_FAILURES, StopRace
from chronofit.settings import setting
from chronofit.tasks.stop_signal.likelihood import StopSignalLikelihood
from chronofit.tasks.stop_signal.response_range import unstated_deadlines
from chronofit.tasks.stop_signal.study import DelaySettings
from chronofit.tasks.stop_signal.task import StopSignal
from chronofit.trials.table import Trials

TOPIC = "Ex-Gaussian race"


@dataclass(frozen=True)
class RaceOptions(DelaySettings):
    trigger_failures: bool = setting(
        True, "Trigger failures", "Whether stopping may fail to start at all."
    )
    go_failures: bool = setting(
        True, "Go failures", "Whether going may fail to start. Without, go omissions are left out."
    )
    wrong_releases: bool = setting(
        False,
        "Wrong releases",
        "Whether a response that was halted in time may be made after all, and late. Use it "
        "where failed stops are slower than a race allows.",
    )
    choice_errors: bool = setting(
        False,
        "Choice errors",
        "Whether wrong keys, on go trials and failed stops, have a rate and a speed of their own.",
    )
    intervals: Intervals = intervals_setting()


RaceSettings = with_fields(
    RaceOptions, map(design_field, StopRace(wrong_releases=True, choice_errors=True).parameters)
)


def race_task(trials: Trials, settings: Any) -> StopSignal:
    if settings.choice_errors and (lacking := trials.lacking("correct")):
        raise Refusal(f"Choice errors cannot be fitted. {lacking}")
    model = StopRace(wrong_releases=settings.wrong_releases, choice_errors=settings.choice_errors)
    designs = designs_of(settings, model.parameters)
    for name in ("trigger_failure", "go_failure"):
        if not getattr(settings, f"{name}s"):
            designs[name] = Design.parse("0")
    return StopSignal(trials, model, designs, settings, omissions=settings.go_failures)


class StopRaceFit(RaceFit):
    def __init__(self, trials: Trials, settings: Any) -> None:
        super().__init__(race_task(trials, settings), TOPIC, settings.intervals, settings.resamples)

    def fitted(self, likelihood: StopSignalLikelihood) -> Fitted:
        return _blunted(fit_model(likelihood))

    def report(self) -> Report:
        report = super().report()
        notes = [*report.notes, *unstated_deadlines(self.task.trials)]
        return replace(report, notes=notes, invalidating=[SLOW_FAILURES], same_people=True)


def _blunted(fitted: Fitted) -> Fitted:
    """Stop times without spread give failed stops a sharp edge, which seems to fix SSRT exactly.

    Its error is then at least what it would be with a modest spread.
    """
    layout, known = fitted.likelihood.layout, fitted.uncertainty
    values, scale = layout.named(fitted.values), layout.parameters[layout.index["ssrt"]].scale
    if np.hypot(values["stop_sigma"], values["stop_tau"]).min() > SUSPECT * scale:
        return fitted
    widened = layout.widened(fitted.optimum.coefficients, RESTART)
    information = Objective(fitted.likelihood).information(widened) + layout.metric
    covariance, lower, upper = known.covariance.copy(), known.lower.copy(), known.upper.copy()
    for at, quantity in enumerate(layout.quantities):
        if quantity.parameter.name == "ssrt":
            variance = quantity.rows[0] @ np.linalg.solve(information, quantity.rows[0])
            covariance[at, at] = max(covariance[at, at], variance)
            lower[at] = min(lower[at], known.values[at] - Z95 * variance**0.5)
            upper[at] = max(upper[at], known.values[at] + Z95 * variance**0.5)
    return replace(fitted, uncertainty=Uncertainty(known.values, covariance, lower, upper))
