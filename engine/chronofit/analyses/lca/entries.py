"""What the LCA family adds to the catalogue."""

from typing import Any

import numpy as np

from chronofit.analyses.choice_rt.entries import fit_entry
from chronofit.analyses.fit.entry import entry
from chronofit.analyses.lca import free_fit, methods, pulses, timed_fit
from chronofit.analyses.lca.explorer import Exploration, explore, preview
from chronofit.analysis import Analysis, Simulator
from chronofit.models.lca import passage
from chronofit.models.lca.simulators import (
    FreeSimulation,
    PulseSimulation,
    TimedSimulation,
    simulate_free,
    simulate_pulses,
    simulate_timed,
)
from chronofit.models.lca.stepping import endings, pool, rates
from chronofit.tasks.responses import lacks_choices
from chronofit.tasks.timed_choice import pulse_table
from chronofit.tasks.timed_choice.settings import PulseSettings, TimedSettings


def _warm_free() -> None:
    endings(np.ones(2), rates(1, 1, 1, 0.01), 1.0, 1, 1, pool(), 0)


def _warm_timed() -> None:
    passage.bounded_choice(*np.ones((5, 1)))


ANALYSES: list[Analysis[Any, Any]] = [
    fit_entry(free_fit.FreeAnalysis(), _warm_free),
    entry(
        "lca-time",
        "LCA: time-accuracy",
        "Why accuracy levels off with time: leak or inhibition, variable drift, or a bound.",
        TimedSettings,
        timed_fit.PARAMETERS,
        timed_fit.TimedFit,
        unmet=timed_fit.unmet,
        warm=_warm_timed,
        about=methods.TIMED,
    ),
    entry(
        "lca-pulses",
        "LCA: pulses",
        "Whether early or late evidence counts for more: whether inhibition or leak dominates.",
        PulseSettings,
        pulses.PARAMETERS,
        pulses.PulseFit,
        unmet=lacks_choices,
        about=methods.PULSES,
        finds=pulse_table.columns_found,
        trimmed=pulse_table.trimmed,
    ),
    Analysis(
        "lca-explorer",
        "Explore the LCA",
        "Move leak and inhibition, and watch the paths, the decision states and their effects.",
        Exploration,
        explore,
        takes="nothing",
        preview=preview,
        about=methods.EXPLORER,
    ),
]
SIMULATORS: list[Simulator[Any]] = [
    Simulator(
        "lca",
        "LCA: free response",
        FreeSimulation,
        simulate_free,
        trials=1000,
        participants=4,
        example="Three-choice decisions",
        stands_for={"lca": ()},
    ),
    Simulator(
        "lca-time",
        "LCA: time-accuracy",
        TimedSimulation,
        simulate_timed,
        trials=3600,
        participants=6,
        example="Time-accuracy curves",
        stands_for={"lca-time": ("lca",)},
    ),
    Simulator(
        "lca-pulses",
        "LCA: pulses",
        PulseSimulation,
        simulate_pulses,
        trials=2000,
        participants=6,
        example="Pulses of evidence",
        stands_for={"lca-pulses": ()},
    ),
]
