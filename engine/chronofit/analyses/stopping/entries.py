"""The stopping family's entries in the catalogue."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd

from chronofit.analyses.stopping import methods, race, race_group, ssrt, stop_race, strategy
from chronofit.analyses.stopping.fixed_point import analysis as fixed_point
from chronofit.analyses.stopping.mixture.analysis import Mixtures, restore_mixtures
from chronofit.analyses.stopping.mixture.hierarchical import (
    MixtureOptions,
    fit_hierarchically,
    restore_either,
)
from chronofit.analyses.stopping.overview import overview
from chronofit.analyses.stopping.selective_page import TOPIC as JOINT
from chronofit.analyses.stopping.selective_race import JointModels, SelectiveSettings
from chronofit.analyses.stopping.summary import MIXTURE, Summary
from chronofit.analysis import Analysis, Generative
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.models.mixture.settings import MixtureSettings, ModelName, models_setting
from chronofit.models.stopping import selective, selective_simulators, simulators
from chronofit.models.stopping.simulators import Mms, draw
from chronofit.results import GROUP, Fit, Section, skipped
from chronofit.settings import setting
from chronofit.tasks.stop_signal.study import DelaySettings, needs
from chronofit.trials.table import Trials

SIMULATORS = [*simulators.SIMULATORS, *selective_simulators.SIMULATORS]

Part = Callable[[Trials, Any, Monitor], None]


@dataclass(frozen=True)
class StoppingSettings(MixtureSettings, fixed_point.FixedPointSettings):
    models: tuple[ModelName, ...] = models_setting(get_args(ModelName))
    joint: bool = setting(
        True,
        "Joint model",
        "Also fits go, stop and ignore trials together, for how soon a signal halts the response "
        "and how long telling the signals apart takes.",
    )


def _after_overview(part: Part, trials: Trials, settings: DelaySettings, monitor: Monitor) -> None:
    overview(trials, settings, monitor.part(0.02), test=False)
    part(trials, settings, monitor.part(0.98))


def _summarised(trials: Trials, settings: MixtureSettings, monitor: Monitor) -> None:
    """The mixtures and, for `stopping`, the joint models and the tests before them.

    There, a part that the data cannot support says so, and the others go on.
    """
    summary, held = Summary(monitor), list[Section]()

    def fit_joint_models(trials: Trials, settings: DelaySettings, monitor: Monitor) -> None:
        """Participants' pages wait for those of the mixtures, which stay the tools' default."""

        def see(page: Section) -> None:
            (held.append if page.participant else monitor.on_section)(page)

        _joint_models(trials, settings).run(replace(monitor, on_section=see))

    def publish_held() -> None:
        while held:
            summary.monitor.publish(held.pop(0))

    def fit_mixtures(trials: Trials, settings: MixtureSettings, monitor: Monitor) -> None:
        mixtures = Mixtures(trials, settings)
        for _ in mixtures.stages(monitor):
            summary.mixtures = mixtures
            summary.publish()
            publish_held()

    # Each has a topic, what the data lack for it, and its share of the time.
    parts: list[tuple[str, Part, str, float]] = [(MIXTURE, fit_mixtures, needs(trials, "go"), 0.7)]
    if isinstance(settings, StoppingSettings):
        lacking = needs(trials, "go", "stop")
        parts[:0] = [
            (race_group.TOPIC, race.check_race, lacking, 0.02),
            (fixed_point.TOPIC, fixed_point.run_fixed_point, "", 0.04),
        ]
        if settings.joint:
            parts.insert(0, (JOINT, fit_joint_models, lacking, 0.2))
    whole = sum(share for *_, share in parts) / 0.98
    overview(trials, settings, summary.monitor.part(0.02), test=True)
    refusals = []
    for topic, part, unmet, share in parts:
        try:
            if unmet:
                raise Refusal(unmet)
            part(trials, settings, summary.monitor.part(share / whole))
        except Refusal as refusal:
            if len(parts) == 1:
                raise
            refusals.append(f"{topic}: {refusal}")
            summary.monitor.publish(skipped(topic, GROUP, str(refusal)))
        summary.publish()
    publish_held()
    if len(refusals) == len(parts):
        raise Refusal(" ".join(refusals))
    summary.publish_participants()


def _run_mixture(trials: Trials, settings: MixtureOptions, monitor: Monitor) -> None:
    if settings.hierarchical:
        fit_hierarchically(trials, settings, monitor)
    else:
        _summarised(trials, settings, monitor)


def _restore(
    trials: Trials, settings: StoppingSettings, fits: Mapping[str, Fit]
) -> Mapping[str, Generative]:
    if next(iter(fits.values())).model in selective.MODELS:
        return _joint_models(trials, settings).restore(fits)
    return restore_mixtures(trials, settings, fits)


def _joint_models(trials: Trials, settings: DelaySettings) -> JointModels:
    """As a part of `stopping`."""
    shared = SelectiveSettings(bins=settings.bins, drift=settings.drift)
    return JointModels(trials, shared, one_tab=True)


def _tiny() -> Trials:
    random = np.random.default_rng(0)
    people = (draw(Mms(), 200, random).assign(participant=f"sim0{at}") for at in range(1, 5))
    return Trials(pd.concat(people, ignore_index=True).assign(excluded=""))


def _warm() -> None:
    _summarised(_tiny(), StoppingSettings(resamples=20, models=("mms",), joint=False), Monitor())
    _warm_race()


def _warm_race() -> None:
    trials = _tiny()
    one = trials.take(trials.people["sim01"])
    stop_race.StopRaceFit(one, stop_race.RaceSettings()).run(Monitor())


def _run_race(trials: Trials, settings: stop_race.RaceOptions, monitor: Monitor) -> None:
    stop_race.StopRaceFit(trials, settings).run(monitor, settings)


def _needing(*kinds: str) -> Callable[[Trials], str]:
    return lambda trials: needs(trials, *kinds)


ANALYSES: list[Analysis[Trials, Any]] = [
    Analysis(
        "stopping",
        "Selective stopping",
        "How soon signals halt the response, the race inequality, and the mixture models.",
        StoppingSettings,
        _summarised,
        unmet=_needing("ignore"),
        preview=fixed_point.preview,
        warm=_warm,
        restore=_restore,
        about=methods.STOPPING,
    ),
    Analysis(
        "selective-race",
        "Joint model of stopping",
        "How soon a signal halts the response, and how long telling the signals apart takes.",
        SelectiveSettings,
        lambda trials, settings, monitor: JointModels(trials, settings).run(monitor),
        unmet=_needing("go", "stop", "ignore"),
        restore=lambda trials, settings, fits: JointModels(trials, settings).restore(fits),
        warm=_warm_race,
        about=methods.SELECTIVE_RACE,
    ),
    Analysis(
        "ssrt",
        "SSRT",
        "Stop-signal reaction time by the consensus rules, with the inhibition function.",
        ssrt.SsrtSettings,
        ssrt.run_ssrt,
        warm=lambda: ssrt.run_ssrt(_tiny(), ssrt.SsrtSettings(resamples=0), Monitor()),
        unmet=_needing("go", "stop"),
        about=methods.SSRT,
    ),
    Analysis(
        "race-check",
        "Race inequality",
        "Are failed stops at least as fast as go responses, at every delay?",
        DelaySettings,
        partial(_after_overview, race.check_race),
        unmet=_needing("go", "stop"),
        about=methods.RACE_CHECK,
    ),
    Analysis(
        "fixed-point",
        "Fixed-point test",
        "Do the densities of ignore RTs cross at one point, as mixtures must?",
        fixed_point.FixedPointSettings,
        partial(_after_overview, fixed_point.run_fixed_point),
        unmet=_needing("ignore"),
        preview=fixed_point.preview,
        about=methods.FIXED_POINT,
    ),
    Analysis(
        "mixture",
        "Mixture models",
        "MMS, QMS and their rivals, fitted to go and ignore RTs.",
        MixtureOptions,
        _run_mixture,
        unmet=_needing("go", "ignore"),
        restore=restore_either,
        about=methods.MIXTURE,
    ),
    Analysis(
        "strategy",
        "Stopping strategy",
        "Does each participant discriminate the signal before stopping, or after?",
        strategy.StrategySettings,
        strategy.classify,
        unmet=lambda trials: needs(trials, "go", "stop", "ignore", delays=False),
        about=methods.STRATEGY,
    ),
    Analysis(
        "stop-race",
        "Ex-Gaussian race",
        "The whole distribution of SSRT, with trigger and go failures.",
        stop_race.RaceSettings,
        _run_race,
        restore=lambda trials, settings, fits: stop_race.StopRaceFit(trials, settings).restore(
            fits
        ),
        unmet=_needing("go", "stop"),
        warm=_warm_race,
        about=methods.STOP_RACE,
    ),
]
