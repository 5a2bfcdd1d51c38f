"""The leaky competing accumulator with free response (Usher & McClelland, 2001), and its reduction.

dx_i = (input_i - leak x_i - inhibition * sum of the other x) dt + noise dW_i,    x_i >= 0
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import sub

import numpy as np

from chronofit.analysis import Reference
from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.core.monitor import checkpoint
from chronofit.designs.parameters import Derived, Parameter, Values
from chronofit.models.lca.stepping import BLOCK, endings, pool, rates
from chronofit.models.solved import Process, Solved
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.points import Setup
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.choice_rt.tabulated import DecisionCdf, Tabulated
from chronofit.tasks.interface import Start

STEPS_TO_MEDIAN = 24
MOST_STEPS = 2000
PATHS, PATHS_A_TRIAL, FEWEST_PATHS = 100_000, 48, 2048
"""Simulated at an effort of 1: at least so many in all, for each trial, and for each cell."""
BLUR = 0.2
"""The half-width of the window that turns simulated times into a density, as a share of each."""
FASTEST_DECAY = 0.6 * STEPS_TO_MEDIAN
"""Faster decay than this would be over within a step or two."""

LAMBDA = "lambda"
LAMBDA_TITLE = "Leak minus inhibition"
USHER = Reference(
    "Usher & McClelland, 2001",
    "Usher, M., & McClelland, J. L. (2001). The time course of perceptual choice: The leaky, "
    "competing accumulator model. *Psychological Review, 108*, 550-592. "
    "https://doi.org/10.1037/0033-295X.108.3.550",
)

# Scales and bounds are for a noise of 1 and a median decision time of 1 s.
_input = partial(Parameter, unit="per s", scale=2.0, time_power=-0.5)
_rate = partial(Parameter, unit="per s", scale=2.0, time_power=-1)
_decay = partial(_rate, low=0.0, high=FASTEST_DECAY, attainable=(0.0,))
_time = partial(Parameter, unit="s", low=0.0, scale=0.5, time_power=1)
_LEADS = (
    _input(
        "advantage", "Input advantage", design=None, folded=False,
        help="A unit's input minus the first unit's. By default it follows any stimulus column.",
    ),
    _input("gain", "Gain", help="The input for each point of value."),
)  # fmt: skip
_FULL = (
    _input("inputs", "Mean input", help="Of the units, in the full model."),
    _decay("leak", "Leak", help="Per second, in the full model."),
    _decay("inhibition", "Inhibition", help="Per second, in the full model."),
)
NET_LEAK = _rate(
    LAMBDA, LAMBDA_TITLE, low=-30.0, high=30.0, setting="net_leak", label="Net leak",
    help="Leak minus inhibition, in the linear reduction.",
)  # fmt: skip
_REST = (
    Parameter(
        "threshold", "Threshold", "", 0.2, 30.0, time_power=0.5, folded=False,
        help="The activation at which a unit wins; in the linear reduction, the lead at which it "
        "does.",
    ),
    _time("ter", "Non-decision time", label="Non-decision ter", help="In seconds."),
    _time(
        "st", "Range of ter", attainable=(0.0,), spread=True, label="Time range st",
        help="The full range of ter between trials, in seconds.",
    ),
    Parameter(
        "noise", "Noise", "", 0.02, 50.0, 0.5, design="1", convention=True,
        help="Each unit's SD per root second. It sets the scale.",
    ),
)  # fmt: skip
_IN_NOISE = ("advantage", "gain", "inputs", "threshold", "noise")


def _noise(data: Session) -> float:
    return data.study.designs["noise"].fixed or 1.0


class FreeResponse(ChoiceRTModel):
    reference = USHER
    drift, race, per_response = "advantage", True, ("advantage",)
    convention = "Each unit's noise sets the scale"

    def parameters_for(self, data: Session) -> Sequence[Parameter]:
        """Bounds follow the pace of decisions too, since the steps of a solution do."""
        study, parameters = data.study, []
        for item in self.parameters:
            factor = data.rough_times[1] ** item.time_power
            factor *= _noise(data) if item.name in _IN_NOISE else 1
            high = factor * item.high
            high /= study.coding.alternatives - 1 if item.name == "inhibition" else 1
            scale = factor * item.scale / (study.worth_sd if item.name == "gain" else 1)
            if study.valued or item.name != "gain":
                parameters.append(replace(item, low=factor * item.low, high=high, scale=scale))
        return self.for_each_response(parameters, data)

    def starts(self, data: Session) -> Sequence[Start]:
        """Some leak and some inhibition, with about the observed median."""
        (ter, decision), noise = data.rough_times, _noise(data)
        height, others = noise * math.sqrt(decision), data.study.coding.alternatives - 1
        start = {"threshold": 1.7 * height, "inputs": 2 * height / decision, "noise": noise}
        start |= {"leak": 1 / decision, "inhibition": 1 / decision / others}
        return [start | {"ter": ter, "st": min(ter, decision) / 3}]


@dataclass(frozen=True)
class Full(FreeResponse, Tabulated):
    """Simulated with the same noise at all values, which makes the likelihood repeatable."""

    seed: int = 0
    effort: float = 1.0

    name, title, noun = "lca", "LCA: free response", "the leaky competing accumulator"
    summary = (
        "Fits the leaky competing accumulator to choices and times, for two or more responses."
    )
    parameters = (*_LEADS, *_FULL, *_REST)

    def derived(self, parameters: Sequence[Parameter]) -> Sequence[Derived]:
        rate = next(item.scale for item in parameters if item.name == "leak")
        net = Parameter(LAMBDA, LAMBDA_TITLE, "per s", scale=rate)
        return [Derived(net, ("leak", "inhibition"), sub)]

    def steadied(self, values: Values, before: Values, setup: Setup) -> Values:
        """With the input, or if that changed too the threshold, that keeps about the same times."""
        change = Values(values.matrix - before.matrix, values.index)
        losses = 0.8 * change["leak"] + 0.3 * change["inhibition"]
        surplus = change["inputs"] - losses * before["threshold"]
        if not change["inputs"].any():
            return values.changed(inputs=values["inputs"] - surplus)
        decay = values["leak"] + values["inhibition"] + 1 / setup.rough_times[1]
        return values.changed(threshold=values["threshold"] + surplus / decay)

    def decisions(self, values: Values, horizon: Floats, setup: Setup) -> DecisionCdf:
        key = self, values.matrix.tobytes(), horizon.tobytes()
        dt = setup.rough_times[1] / STEPS_TO_MEDIAN
        sums, edges = setup.remembered(key, partial(self._endings, values, horizon, setup, dt))
        return lambda cell, outcome, time: _smoothed(sums, edges, cell, outcome, time / dt)

    def _endings(
        self, values: Values, horizon: Floats, setup: Setup, dt: float
    ) -> tuple[Floats, Ints]:
        """Running sums of the paths that end, [outcome, each cell's steps], and their edges."""
        leads = setup.leads(values, "advantage")
        if len(setup.worth):
            leads = leads + values["gain"] * setup.worth
        inputs = np.ascontiguousarray((values["inputs"] + leads).T)
        each = max(PATHS_A_TRIAL, PATHS / setup.sizes.sum())
        paths = self.effort * np.maximum(each * setup.sizes, FEWEST_PATHS)
        longest = horizon - values["ter"] + np.abs(values["st"]) / 2
        steps = np.clip(longest / (1 - BLUR) / dt + 3, 1, MOST_STEPS).astype(np.int64)
        seeds, tables = np.random.default_rng(self.seed).integers(2**62, size=len(paths)), []
        by = rates(values["leak"], values["inhibition"], np.abs(values["noise"]), dt)
        for cell, (seed, top) in enumerate(zip(seeds.tolist(), values["threshold"], strict=True)):
            checkpoint()
            size = math.ceil(paths[cell] / BLOCK), int(steps[cell])
            tables.append(endings(inputs[cell], by[cell], top, *size, pool(), seed)[0])
        table = np.hstack(tables)
        if setup.pooled:
            table = np.array([table[:-1].sum(axis=0), table[-1]])
        return np.pad(table, ((0, 0), (1, 0))).cumsum(axis=1), np.cumsum([0, *steps])


@vector_kernel
def _smoothed(sums: Floats, edges: Ints, cell: Ints, outcome: Ints, steps: Floats) -> Floats:
    """Running sums of endings, with each step's spread over a biweight window that widens."""
    chances = np.empty(len(cell))
    for n in range(len(cell)):
        first, size, t = edges[cell[n]], edges[cell[n] + 1] - edges[cell[n]], steps[n]
        row, low = outcome[n], min(size, max(0, int(t / (1 + BLUR)) - 3))
        total = sums[row, first + low] - sums[row, first]
        for k in range(low, min(size, int(t / (1 - BLUR)) + 3)):
            u = min(max((t - k - 0.5) / math.sqrt(2.25 + (BLUR * (k + 0.5)) ** 2), -1.0), 1.0)
            passed = 0.5 + u * (15 - u * u * (10 - 3 * u * u)) / 16
            total += passed * (sums[row, first + k + 1] - sums[row, first + k])
        chances[n] = total
    return chances


class Linear(FreeResponse, Solved):
    """The difference of two units, which ends when one leads by the threshold."""

    name, title = "linear", "LCA: linear reduction"
    noun = "the linear reduction of the leaky competing accumulator"
    parameters = (*_LEADS, NET_LEAK, *_REST)

    def process(self, values: Values, setup: Setup) -> Process:
        sd, lead = math.sqrt(2) * values["noise"], values["advantage"]
        if len(setup.worth):
            lead = lead + values["gain"] * (setup.worth[1] - setup.worth[0])
        return Process(values["threshold"] / sd, lead / sd, leak=values[LAMBDA])
