"""The linear reduction for evidence that varies within a trial, which gives lambda its sign.

With w(u) = exp(-lambda (T - u)), the difference at the end T is normal, with

    mean     = integral of (advantage + gain size(u)) w(u)
    variance = 2 integral of (1 - pulse_noise + pulse_noise crowding [u is in a pulse]) w(u)^2
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.parameters import Parameter, Values
from chronofit.models.lca.free import LAMBDA, LAMBDA_TITLE
from chronofit.models.lca.reduction import ADVANTAGE, VARIANCE, gathered
from chronofit.tasks.choice.model import ChoiceModel
from chronofit.tasks.interface import Start
from chronofit.tasks.timed_choice.pulses import PulseInputs, PulseSession


class Pulsed(ChoiceModel[PulseSession, PulseInputs]):
    name, title = "lca-pulses", "LCA: pulses"
    parameters = (
        Parameter(
            LAMBDA, LAMBDA_TITLE, "per s", -48.0, 48.0, 4.0, time_power=-1, label="Net leak",
            help="Leak minus inhibition (lambda).", folded=False, setting="net_leak",
        ),
        Parameter(
            "gain", "Input for each unit of size", "per s", scale=2.0, time_power=0.5,
            label="Gain", help="The input for each unit of a pulse's size.",
        ),
        replace(ADVANTAGE, title="Steady input advantage", scale=3.0, folded=True),
        Parameter(
            "pulse_noise", "Share of noise in pulses", "", 0.0, 0.999, 0.5, (0.0, 0.999),
            default=0.3, label="Noise in pulses", design=None,
            help="The share of the noise that comes with the pulses and not with time. By default "
            "it is fitted if trials have different numbers of pulses, with gaps between them.",
        ),
    )  # fmt: skip

    def parameters_for(self, data: PulseSession) -> Sequence[Parameter]:
        pulses = data.pulses
        usual = math.sqrt(pulses.summed((pulses.size * (pulses.offset - pulses.onset)) ** 2).mean())
        net_leak, gain, *rest = (
            it.stretched(float(np.median(pulses.end))) for it in self.parameters
        )
        return net_leak, replace(gain, scale=gain.scale / usual), *rest

    def starts(self, data: PulseSession) -> Sequence[Start]:
        net_leak, gain, *_ = self.parameters_for(data)
        start = math.copysign(gain.scale / 3, data.task.evidence[data.rows] @ (data.upper - 0.5))
        return [{"gain": start, LAMBDA: sign * 0.375 * net_leak.scale} for sign in (-1, 1)]

    def strength(self, values: Values, inputs: PulseInputs) -> Floats:
        pulses, end = inputs.pulses, inputs.pulses.end
        net_leak = np.broadcast_to(values[LAMBDA], end.shape)
        each = pulses.onset, pulses.offset, end[pulses.trial]
        mean = values["gain"] * pulses.summed(pulses.size * gathered(net_leak[pulses.trial], *each))
        mean += values["advantage"] * gathered(net_leak, 0, end, end)
        variance, share = gathered(2 * net_leak, 0, end, end), values["pulse_noise"]
        if share.any():
            within = pulses.summed(gathered(2 * net_leak[pulses.trial], *each))
            variance = (1 - share) * variance + share * inputs.crowding * within
        return np.asarray(mean / np.sqrt(VARIANCE * variance))
