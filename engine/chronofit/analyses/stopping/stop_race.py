"""The ex-Gaussian race, fitted to each participant by maximum likelihood."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from chronofit.analyses.fit.people import Report
from chronofit.analyses.stopping.race_fit import RaceFit, blunted, designs_of
from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.designs.fields import design_field, with_fields
from chronofit.inference.fitted import Fitted
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.inference.optimise import SUSPECT
from chronofit.models.stopping.racing_go import GO_RACE, RacingGo
from chronofit.models.stopping.stop_race import SLOW_FAILURES, StopRace
from chronofit.results import Finding, Section
from chronofit.settings import setting
from chronofit.tasks.stop_signal.likelihood import StopSignalLikelihood
from chronofit.tasks.stop_signal.study import DelaySettings
from chronofit.tasks.stop_signal.task import StopSignal
from chronofit.trials.table import Trials

TOPIC = "Ex-Gaussian race"
RELEASE_THEM = "A plain race cannot give slow failed stops. Turn on Wrong releases to fit them."


@dataclass(frozen=True)
class RaceOptions(Estimation, DelaySettings):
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
    go_process: Literal["ex-gaussian", "racing-diffusion"] = setting(
        "ex-gaussian",
        "Go process",
        "Racing diffusion has an accumulator for the right key and one for the wrong key. It "
        "always fits choice errors, and splits going into drift, caution and non-decision time.",
        folded=True,
        captions={"ex-gaussian": "ex-Gaussian", "racing-diffusion": "racing diffusion"},
    )
    intervals: Intervals = intervals_setting()


_DESIGNED = (*StopRace(wrong_releases=True, choice_errors=True).parameters, *GO_RACE)
RaceSettings = with_fields(RaceOptions, map(design_field, _DESIGNED))


def race_task(trials: Trials, settings: Any) -> StopSignal:
    racing = settings.go_process == "racing-diffusion"
    if (settings.choice_errors or racing) and (lacking := trials.lacking("correct")):
        raise Refusal(f"Choice errors cannot be fitted. {lacking}")
    if racing and settings.wrong_releases:
        raise Refusal("Wrong releases need the ex-Gaussian go process.")
    model = StopRace(wrong_releases=settings.wrong_releases, choice_errors=settings.choice_errors)
    model = RacingGo() if racing else model
    designs = designs_of(settings, model.parameters)
    for name in ("trigger_failure", "go_failure"):
        if not getattr(settings, f"{name}s"):
            designs[name] = Design.parse("0")
    return StopSignal(trials, model, designs, settings, omissions=settings.go_failures)


class StopRaceFit(RaceFit):
    def __init__(self, trials: Trials, settings: Any) -> None:
        super().__init__(race_task(trials, settings), TOPIC, settings)

    def fitted(self, likelihood: StopSignalLikelihood) -> Fitted:
        fitted = super().fitted(likelihood)
        layout, values = likelihood.layout, likelihood.layout.named(fitted.values)
        spread = np.hypot(values["stop_sigma"], values["stop_tau"]).min()
        sharp = spread <= SUSPECT * layout.parameters[layout.index["ssrt"]].scale
        return blunted(fitted, ["ssrt"]) if sharp else fitted

    def report(self) -> Report:
        report = super().report()

        def conclude(page: Section) -> Section:
            page = report.conclude(page)
            if not any(SLOW_FAILURES in finding.detail.lower() for finding in page.findings):
                return page
            return replace(page, findings=[*page.findings, Finding("", RELEASE_THEM)])

        # The speed of slips is unknown for anyone who has none, and they must still count.
        plain = not {"hold", "error_shift", "v"} & self.task.designs.keys()
        return replace(report, conclude=conclude, invalidating=[SLOW_FAILURES], same_people=plain)
