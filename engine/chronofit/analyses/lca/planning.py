"""How the LCA's simulators and analyses correspond, for studies and for simulating a fit.

The fits hold the noise at 1, so a simulator's inputs and threshold are divided by its noise.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.analyses.lca.free_study import FreeStudy
from chronofit.analyses.lca.report import LAMBDA
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.models.lca.simulators import FreeSimulation, PulseSimulation, TimedSimulation
from chronofit.planning.simulation import Adopter, Bridge, usual_deadline
from chronofit.tasks.timed_choice.pulse_table import read_pulses
from chronofit.tasks.timed_choice.settings import FreeSettings, PulseSettings, TimedSettings
from chronofit.trials.table import Trials

MOST_LEVELS = 8
LEAST_RATE = 2.0
"""The reduction determines only leak minus inhibition. The smaller of the two is set to this."""


def _free_truth(settings: FreeSimulation, _: pd.DataFrame) -> dict[str, ArrayLike]:
    inputs = np.array(settings.inputs) / settings.noise
    found = {f"advantage_{unit}": value - inputs[0] for unit, value in enumerate(inputs)}
    return found | {
        "advantage": inputs[1] - inputs[0],
        "inputs": inputs.mean(),
        "threshold": settings.threshold / settings.noise,
        LAMBDA: settings.leak - settings.inhibition,
        **{name: getattr(settings, name) for name in ("leak", "inhibition", "ter")},
    }


def _timed_truth(settings: TimedSimulation, frame: pd.DataFrame) -> dict[str, ArrayLike]:
    sizes = np.resize(np.repeat(settings.advantages, len(settings.durations)), len(frame))
    return {
        "advantage": np.sign(frame["stimulus"]) * sizes / settings.noise,
        "abs_lambda": abs(settings.leak - settings.inhibition),
    }


def _pulse_truth(settings: PulseSimulation, _: pd.DataFrame) -> dict[str, ArrayLike]:
    return {
        LAMBDA: settings.leak - settings.inhibition,
        "gain": 1 / settings.noise,
        "advantage": (settings.inputs[1] - settings.inputs[0]) / settings.noise,
    }


def _adopt_free(trials: Trials, settings: FreeSettings) -> Adopter:
    study = FreeStudy(trials, settings)
    if settings.method != "full" or study.split:
        raise Refusal(
            "The simulator has the full model, without columns of values. Simulate this fit at "
            "its own trials."
        )

    def adopt(values: dict[str, float]) -> dict[str, object]:
        leads = np.zeros(study.coding.alternatives)
        leads[-len(study.advantages) :] = [values.pop(name) for name, _ in study.advantages]
        values.pop(LAMBDA, None)
        inputs = values.pop("inputs") + leads - leads.mean()
        return {"inputs": tuple(inputs), "deadline": settings.deadline or usual_deadline(trials)}

    return adopt


def _rates(net_leak: float, leaks: bool) -> dict[str, object]:
    if leaks:
        return {"leak": LEAST_RATE + max(net_leak, -LEAST_RATE), "inhibition": LEAST_RATE}
    return {"leak": LEAST_RATE, "inhibition": LEAST_RATE - min(net_leak, LEAST_RATE)}


def _levels(values: Floats) -> tuple[float, ...]:
    """The distinct values or, if there are many, some that stand for them."""
    values = values[np.isfinite(values)]
    if len(distinct := np.unique(values)) <= MOST_LEVELS:
        return tuple(distinct)
    return tuple(np.quantile(values, (np.arange(MOST_LEVELS) + 0.5) / MOST_LEVELS))


def _adopt_timed(trials: Trials, settings: TimedSettings) -> Adopter:
    durations, leaks = (
        _levels(trials.numbers("duration_ms")[trials.kept]),
        settings.assume == "leak",
    )

    def adopt(values: dict[str, float]) -> dict[str, object]:
        every = {name: values.pop(name) for name in list(values) if name.startswith("advantage")}
        slope = [value for name, value in every.items() if "[slope of" in name]
        sizes = np.array([*every.values()])
        if slope:
            sizes = slope[0] * np.array(_levels(np.abs(trials.numbers("stimulus"))))
        net_leak = values.pop("abs_lambda") * (1 if leaks else -1)
        return {"advantages": tuple(np.abs(sizes)), "durations": durations} | _rates(
            net_leak, leaks
        )

    return adopt


def _adopt_pulses(trials: Trials, settings: PulseSettings) -> Adopter:
    """With one pulse in a trial, of the data's usual size and width."""
    pulses = read_pulses(trials, settings)
    duration = round(1000 * np.nanmedian(pulses.end))
    width = round(min(1000 * np.median(pulses.offset - pulses.onset), duration))
    onsets = _levels(np.minimum(1000 * pulses.onset, duration - width).round())
    design = {"duration": duration, "width": width, "onsets": onsets}
    size = np.abs(pulses.size).mean()

    def adopt(values: dict[str, float]) -> dict[str, object]:
        net_leak, lead = values.pop(LAMBDA), values.pop("advantage")
        inputs = tuple(np.array(PulseSimulation.inputs) + np.array([-lead, lead]) / 2)
        found = {"size": abs(values.pop("gain")) * size, "inputs": inputs}
        return {**design, **found, **_rates(net_leak, net_leak > 0)}

    return adopt


BRIDGES = {
    "lca": Bridge(
        "lca",
        _free_truth,
        conventions=("method", "upper", "noise", "alternatives"),
        adopt=_adopt_free,
        sources=("lca",),
    ),
    "lca-time": Bridge(
        "lca-time",
        _timed_truth,
        conventions=("upper",),
        adopt=_adopt_timed,
        sources=("lca-time",),
        models=("lca",),
        whole=("advantage",),
    ),
    "lca-pulses": Bridge(
        "lca-pulses",
        _pulse_truth,
        conventions=("upper",),
        adopt=_adopt_pulses,
        sources=("lca-pulses",),
    ),
}
