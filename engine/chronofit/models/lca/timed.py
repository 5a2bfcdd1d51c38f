"""Time-accuracy curves: the linear reduction and its two rivals, with a bias towards reward."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.designs.parameters import Parameter, Values
from chronofit.models.lca.passage import bounded_choice
from chronofit.models.lca.reduction import ADVANTAGE, VARIANCE, gathered, reward_weight, spread
from chronofit.tasks.choice.model import ChoiceModel
from chronofit.tasks.interface import Start
from chronofit.tasks.timed_choice.durations import Durations, DurationSession

BIASES = {"start": "a head start", "input": "an input", "offset": "an offset"}
SOFTNESS = 0.01
"""The corner at which accumulation begins is rounded over this share of the median duration."""
RAREST = 5e-10
_NODES, _SHARES = np.polynomial.hermite_e.hermegauss(7)

# Scales, bounds and defaults are for a median duration of 1 s.
ABS_LAMBDA = Parameter(
    "abs_lambda", "Size of lambda", "per s", 0.0, 60.0, 3.0, (0.0,), True, default=2.0,
    time_power=-1, help="Leak minus inhibition, without its sign.",
)  # fmt: skip
DRIFT_SD = Parameter(
    "drift_sd", "SD of drift", "per s", 0.0, 60.0, 3.0, (0.0,), True, default=1.5, time_power=-0.5
)
BOUND = Parameter(
    "bound", "Bound on the difference", "", 0.1, 12.0, 1.5, default=1.5, time_power=0.5
)
TER = Parameter(
    "ter", "Delay", "s", 0.0, math.inf, 0.5, (0.0,), time_power=1, label="Delay ter",
    help="The part of the duration that gives no evidence, in s.",
)  # fmt: skip
START_SD = Parameter(
    "start_sd", "SD of the start", "", 0.0, 30.0, 1.0, (0.0,), True, default=1 / 3, time_power=0.5,
    label="Start SD", design=None,
    help="Of the difference at onset. By default it is fitted only with rewards.",
)  # fmt: skip


class Account(ChoiceModel[DurationSession, Durations]):
    """A reason for accuracy to level off. Each accumulates from `ter` to the end of the duration.

    Reward acts as the `bias`, if there is one. An input begins `lead` seconds before the stimulus.
    """

    account: str
    noun: str

    def __init__(self, bias: str = "", lead: float = 0.0, leaks: bool = False) -> None:
        self.bias, self.lead, self.leaks = bias, lead, leaks
        self.name = f"{self.account}-{bias}" if bias else self.account
        self.title = f"{self.noun} with {BIASES[bias]}" if bias else self.noun

    def parameters_for(self, data: DurationSession) -> Sequence[Parameter]:
        seconds, _, tempo, _ = data.inputs(data.rows)
        parameters = {item.name: item.stretched(tempo) for item in self.parameters}
        parameters["ter"] = replace(parameters["ter"], high=float(seconds.max()))
        if not self.bias:
            return [*parameters.values()]
        if "abs_lambda" in parameters:
            # With a bias, the likelihood no longer depends on the square of lambda alone.
            parameters["abs_lambda"] = replace(parameters["abs_lambda"], spread=False)
        scale = 2 / math.sqrt(tempo) if self.bias == "input" else math.sqrt(tempo)
        scale /= np.abs(data.task.reward).max()
        reward = Parameter("reward_bias", f"Reward as {BIASES[self.bias]}", scale=scale)
        return [*parameters.values(), reward]

    def starts(self, data: DurationSession) -> Sequence[Start]:
        seconds, _, tempo, _ = data.inputs(data.rows)
        return [{"ter": seconds.min() / 3}, {"ter": min(1.2 * seconds.min(), 0.7 * tempo)}]

    def time(self, values: Values, inputs: Durations) -> Floats:
        """For how long evidence is gathered."""
        soft = SOFTNESS * inputs.tempo
        return np.asarray(soft * (np.logaddexp(0, (inputs.seconds - values["ter"]) / soft) + 1e-6))

    def pull(self, values: Values, inputs: Durations) -> Floats:
        """The size of the reward's head start, input or offset."""
        return values["reward_bias"] * inputs.reward if self.bias else np.zeros(len(inputs.reward))

    def normal(
        self, values: Values, inputs: Durations, net_leak: Floats | float, drift_sd: Floats | float
    ) -> Floats:
        """(M + R) / sqrt(V), where the difference is normal (Gao, Tortell & McClelland, 2011)."""
        time = self.time(values, inputs)
        whole = gathered(net_leak, 0, time, time)
        mean = values["advantage"] * whole
        if self.bias:
            mean += self.pull(values, inputs) * reward_weight(self.bias, net_leak, time, self.lead)
        return mean / np.hypot(spread(net_leak, time, values["start_sd"]), drift_sd * whole)


class Linear(Account):
    account, noun, ridge = "lca", "the LCA", "abs_lambda"
    parameters: Sequence[Parameter] = (ADVANTAGE, ABS_LAMBDA, TER, START_SD)

    def strength(self, values: Values, inputs: Durations) -> Floats:
        return self.normal(values, inputs, values["abs_lambda"] * (1 if self.leaks else -1), 0.0)


class Variability(Account):
    account, noun = "variability", "drift variability"
    parameters = (ADVANTAGE, DRIFT_SD, TER, START_SD)

    def strength(self, values: Values, inputs: Durations) -> Floats:
        return self.normal(values, inputs, 0.0, values["drift_sd"])


class Bounded(Account):
    """An offset moves the criterion for trials that have not reached a bound."""

    account, noun = "bounded", "bounded diffusion"
    parameters = (ADVANTAGE, BOUND, TER, START_SD)

    def strength(self, values: Values, inputs: Durations) -> Floats:
        time, pull, sd = self.time(values, inputs), self.pull(values, inputs), values["start_sd"]
        start = pull * {"start": 1.0, "input": self.lead}.get(self.bias, 0.0)
        drift = values["advantage"] + pull * (self.bias == "input")
        criterion, chance = -pull * (self.bias == "offset"), np.zeros(len(time))
        # Gauss-Hermite quadrature over the start.
        nodes = zip(_NODES, _SHARES / _SHARES.sum(), strict=True) if sd.any() else [(0.0, 1.0)]
        for node, share in nodes:
            given = np.broadcast_arrays(drift, values["bound"], start + node * sd, criterion)
            v, bound, origin, middle = np.array(given) / math.sqrt(VARIANCE)
            chance += share * bounded_choice(v, bound, origin, middle, time)
        return np.asarray(special.ndtri(np.clip(chance, RAREST, 1 - RAREST)))


ACCOUNTS: dict[str, type[Account]] = {item.account: item for item in (Linear, Variability, Bounded)}
