"""Simulated experiments by the full model: free response, time control, and pulses.

Fits hold the noise at 1, so the true inputs and threshold are these divided by the noise.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.models.lca.free import LAMBDA
from chronofit.models.lca.stepping import race, rates, states
from chronofit.settings import setting
from chronofit.tasks.coding import MOST_ALTERNATIVES, code
from chronofit.tasks.simulated import Adopter, Disturbed, Simulated, usual_deadline
from chronofit.tasks.timed_choice.pulse_table import read_pulses
from chronofit.tasks.timed_choice.settings import PulseSettings, TimedSettings
from chronofit.trials.table import Trials

LONGEST = 60.0
"""A simulated trial that has not ended by then has no response."""
STEP = 0.005
SHORTEST_STEP = 1e-4
AT_ONCE = 8192
MOST_LEVELS = 8
LEAST_RATE = 2.0
"""The reduction determines only leak minus inhibition. The smaller of the two is set to this."""
_BIASES = ("start", "input", "offset")

_DECLARED = {
    "inputs": ("Inputs", "One for each unit, per second.", -1000, 1000, ""),
    "leak": ("Leak", "How fast a unit's own activation decays.", 0, 500, "per s"),
    "inhibition": ("Inhibition", "How strongly each unit lowers the others.", 0, 500, "per s"),
    "noise": ("Noise", "Each unit's SD per root second.", 0.001, 100, ""),
    "threshold": ("Threshold", "The activation at which a unit wins.", 0.001, 1000, ""),
    "ter": ("Non-decision ter", "The time outside the decision.", 0, 60, "s"),
}


def declared(name: str, default: object) -> Any:
    label, meaning, low, high, unit = _DECLARED[name]
    return setting(default, label, meaning, low=low, high=high, unit=unit)


def _times(label: str, meaning: str, default: object, low: float = 10) -> Any:
    return setting(default, label, meaning, low=low, high=1000 * LONGEST, unit="ms")


def step_for(leak: float, inhibition: float, units: int, longest: float = STEP) -> float:
    """Short against the fastest decay, which is that of the total."""
    return max(min(longest, 0.1 / max(leak + (units - 1) * inhibition, 1e-9)), SHORTEST_STEP)


def _responses(winner: Ints) -> Any:
    return pd.array([*map(str, range(MOST_ALTERNATIVES)), ""], dtype="str").take(winner)


@dataclass(frozen=True)
class FreeSimulation(Disturbed):
    inputs: tuple[float, ...] = declared("inputs", (2.0, 1.0, 1.0))
    leak: float = declared("leak", 0.5)
    inhibition: float = declared("inhibition", 0.5)
    threshold: float = declared("threshold", 2.0)
    noise: float = declared("noise", 1.0)
    ter: float = declared("ter", 0.3)
    deadline: float | None = setting(
        None, "Deadline", "Later trials have no response.", low=50, high=1000 * LONGEST, unit="ms",
        folded=True, captions={"auto": "none"},
    )  # fmt: skip
    step: float | None = setting(
        None, "Time step", "By default 5 ms, or less if the model is fast.", low=0.01, high=50,
        unit="ms", folded=True,
    )  # fmt: skip

    def __post_init__(self) -> None:
        if not 2 <= len(self.inputs) <= MOST_ALTERNATIVES:
            raise Refusal(
                f"Give from 2 to {MOST_ALTERNATIVES} inputs, one for each unit: inputs=2,1,1."
            )

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        inputs = np.array(self.inputs) / self.noise
        known = {f"advantage_{unit}": value - inputs[0] for unit, value in enumerate(inputs)}
        return known | {
            "advantage": inputs[1] - inputs[0],
            "inputs": inputs.mean(),
            "threshold": self.threshold / self.noise,
            LAMBDA: self.leak - self.inhibition,
            **{name: getattr(self, name) for name in ("leak", "inhibition", "ter")},
        }

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        if settings.method != "full":
            raise Refusal("The simulator has the full model. Simulate this fit at its own trials.")
        coding = code(trials, settings.upper, settings.alternatives, race=True)
        deadline = settings.deadline or usual_deadline(trials)

        def adopt(values: dict[str, float]) -> dict[str, object]:
            if "gain" in values:
                raise Refusal("The simulator has no values. Simulate this fit at its own trials.")
            given = [values.pop(name) for name in list(values) if name.startswith("advantage")]
            leads = np.pad(given, (coding.alternatives - len(given), 0))
            inputs = values.pop("inputs") + leads - leads.mean()
            return {"inputs": tuple(inputs), "deadline": deadline}

        return adopt


def simulate_free(
    settings: FreeSimulation, trials: int, random: np.random.Generator
) -> pd.DataFrame:
    """Responses are 0, 1, 2, ... in the order of the inputs. The largest input is correct."""
    inputs, top = np.array(settings.inputs), settings.threshold
    quickest = min((top / settings.noise) ** 2, top / max(inputs.max(), 1e-9))
    step = step_for(settings.leak, settings.inhibition, len(inputs), min(STEP, quickest / 30))
    by = rates(
        settings.leak, settings.inhibition, settings.noise, (settings.step or 1000 * step) / 1000
    )
    deadline = settings.deadline / 1000 if settings.deadline else settings.ter + LONGEST
    start = np.broadcast_to(0.0, (len(inputs), trials))
    seconds, winner = race(start, inputs, by, top, deadline - settings.ter, random)
    late = ~(seconds + settings.ter <= deadline)
    columns = {
        "rt_ms": np.where(late, np.nan, 1000 * (seconds + settings.ter)),
        "response": _responses(np.where(late, -1, winner)),
    }
    if (inputs == inputs.max()).sum() == 1:
        columns["correct"] = np.where(late, np.nan, winner == inputs.argmax())
    if settings.deadline or late.any():
        columns["deadline_ms"] = np.full(trials, 1000 * deadline)
    return pd.DataFrame(columns)


def _at_signal(
    settings: "TimedSimulation | PulseSimulation",
    seconds: float,
    start: Floats,
    inputs: Callable[[float, float], Floats],
    random: np.random.Generator,
) -> Floats:
    """The upper unit's lead. `inputs` gives their mean between two times, [unit, trial]."""
    steps = math.ceil(seconds / step_for(settings.leak, settings.inhibition, 2))
    step = seconds / steps
    by = rates(settings.leak, settings.inhibition, settings.noise, step)
    *_, x = states(start, lambda k: inputs(k * step, (k + 1) * step), by, steps, random)
    return np.asarray(x[1] - x[0], dtype=float)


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


def _split(mean: float, lead: Floats) -> Floats:
    return mean + np.array([-lead, lead]) / 2


@dataclass(frozen=True)
class TimedSimulation(Simulated):
    whole: ClassVar[tuple[str, ...]] = ("advantage",)
    shown: ClassVar[str] = "advantages"
    inputs: float = setting(10.0, "Mean input", "Of the two units.", low=-1000, high=1000)
    advantages: tuple[float, ...] = setting(
        (1.0, 2.0, 4.0), "Input advantages", "One for each level, to either side.", low=0, high=1000
    )
    leak: float = declared("leak", 2.0)
    inhibition: float = declared("inhibition", 6.0)
    noise: float = declared("noise", 1.0)
    durations: tuple[float, ...] = _times(
        "Durations", "When the choice is made.", (50.0, 100.0, 200.0, 400.0, 800.0, 1600.0)
    )
    bias: Literal["none", "start", "input", "offset"] = setting(
        "none", "Reward acts as", "A head start, an input, or an offset at the choice.", folded=True
    )
    reward_bias: float = setting(
        0.3, "Reward bias", "The size of that start, input or offset.", low=0, high=100, folded=True
    )

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        sizes = np.resize(np.repeat(self.advantages, len(self.durations)), len(frame))
        return {
            "advantage": np.sign(frame["stimulus"]) * sizes / self.noise,
            "abs_lambda": abs(self.leak - self.inhibition),
            "inputs": self.inputs / self.noise,
            "smaller_rate": min(self.leak, self.inhibition),
        }

    @classmethod
    def from_fit(cls, trials: Trials, settings: TimedSettings) -> Adopter:
        if settings.method == "full":
            raise Refusal("Simulate a fit of the full model at its own trials.")
        durations, leaks = (
            _levels(trials.numbers("duration_ms")[trials.kept]),
            settings.assume == "leak",
        )

        def adopt(values: dict[str, float]) -> dict[str, object]:
            every = {
                name: values.pop(name) for name in list(values) if name.startswith("advantage")
            }
            slope = [value for name, value in every.items() if "[slope of" in name]
            sizes = np.array([*every.values()])
            if slope:
                sizes = slope[0] * np.array(_levels(np.abs(trials.numbers("stimulus"))))
            net_leak = values.pop("abs_lambda") * (1 if leaks else -1)
            return {"advantages": tuple(np.abs(sizes)), "durations": durations} | _rates(
                net_leak, leaks
            )

        return adopt


def simulate_timed(
    settings: TimedSimulation, trials: int, random: np.random.Generator
) -> pd.DataFrame:
    durations, turn = np.array(settings.durations), np.arange(trials)
    levels = np.array(settings.advantages)[turn // len(durations) % len(settings.advantages)]
    side, reward = random.choice([-1.0, 1.0], (2, trials))
    stimulus, lead = side * levels + 0.0, np.zeros(trials)
    pull = {kind: settings.reward_bias * reward * (settings.bias == kind) for kind in _BIASES}
    for index, duration in enumerate(durations):
        turns = turn[index :: len(durations)]
        for rows in np.split(turns, range(AT_ONCE, len(turns), AT_ONCE)):
            drive = _split(settings.inputs, stimulus[rows] + pull["input"][rows])
            start = np.maximum([-pull["start"][rows], pull["start"][rows]], 0)
            lead[rows] = _at_signal(settings, duration / 1000, start, lambda *_, d=drive: d, random)
    upper = lead + pull["offset"] > 0
    columns = {
        "response": _responses(upper.astype(np.int64)),
        "correct": 1.0 * (upper == (side > 0)),
        "stimulus": stimulus,
        "duration_ms": durations[turn % len(durations)],
    }
    return pd.DataFrame(columns | ({} if settings.bias == "none" else {"reward": reward}))


@dataclass(frozen=True)
class PulseSimulation(Simulated):
    inputs: tuple[float, ...] = declared("inputs", (10.0, 10.0))
    leak: float = declared("leak", 2.0)
    inhibition: float = declared("inhibition", 6.0)
    noise: float = declared("noise", 1.0)
    size: float = setting(2.0, "Pulse size", "The advantage during a pulse.", low=0, high=1000)
    width: float = _times("Pulse width", "How long a pulse lasts.", 200.0)
    onsets: tuple[float, ...] = _times(
        "Onsets", "Trials take these in turn.", (0.0, 400.0, 800.0), 0
    )
    duration: float = _times("Duration", "When the choice is made.", 1000.0)

    def __post_init__(self) -> None:
        if len(self.inputs) != 2:
            raise Refusal("Pulses take two inputs, one for each unit: inputs=10,10.")
        if max(self.onsets) + self.width > self.duration:
            raise Refusal("Every pulse must end within the duration.")

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        return {
            LAMBDA: self.leak - self.inhibition,
            "gain": 1 / self.noise,
            "advantage": (self.inputs[1] - self.inputs[0]) / self.noise,
        }

    @classmethod
    def from_fit(cls, trials: Trials, settings: PulseSettings) -> Adopter:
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
            known = {"size": abs(values.pop("gain")) * size, "inputs": inputs}
            return {**design, **known, **_rates(net_leak, net_leak > 0)}

        return adopt


def simulate_pulses(
    settings: PulseSimulation, trials: int, random: np.random.Generator
) -> pd.DataFrame:
    """One pulse in each trial, to either side."""
    onset, size = np.resize(settings.onsets, trials), settings.size * random.choice([-1, 1], trials)
    steady, lead = np.array(settings.inputs)[:, None], np.zeros(trials)
    for rows in np.split(np.arange(trials), range(AT_ONCE, trials, AT_ONCE)):

        def inputs(first: float, last: float, rows: Ints = rows) -> Floats:
            ends = np.clip([onset[rows], onset[rows] + settings.width], 1000 * first, 1000 * last)
            lit = (ends[1] - ends[0]) / (1000 * (last - first))
            return np.asarray(steady + _split(0.0, size[rows] * lit))

        start = np.zeros((2, len(rows)))
        lead[rows] = _at_signal(settings, settings.duration / 1000, start, inputs, random)
    return pd.DataFrame(
        {
            "response": _responses((lead > 0).astype(np.int64)),
            "duration_ms": settings.duration,
            "pulse_size": size,
            "pulse_onset_ms": onset,
            "pulse_width_ms": settings.width,
        }
    )
