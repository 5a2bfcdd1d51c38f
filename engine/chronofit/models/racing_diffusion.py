"""The racing diffusion model (Tillman, Van Zandt & Logan, 2020), for two or more responses.

Each accumulator starts at zero and diffuses, with drift v and noise s, to its threshold B. With
b = B / s, m = v / s, z = (b - m t) / sqrt(t), and phi and Phi the normal density and CDF, its
finishing time is inverse Gaussian:

    density    f = b phi(z) / t^1.5
    survival   S = Phi(z) - R,    where R = exp(2 m b) Phi(-(b + m t) / sqrt(t))

Both hold for a negative drift too, with which an accumulator may never finish.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from chronofit.analysis import Reference
from chronofit.core.arrays import Floats, Mask
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import exp, scaled_tail
from chronofit.designs.parameters import Parameter, Values
from chronofit.tasks.choice_rt.points import Setup
from chronofit.tasks.choice_rt.race import Race
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.interface import Start

LEAST = 1e-7
"""Thresholds, times and the sizes of drawn drifts are at least this."""
PEAK = 1 / math.sqrt(2 * math.pi)


class RacingDiffusion(Race):
    name, title, noun = "racing-diffusion", "Racing diffusion", "the racing diffusion model"
    summary = "Fits a race of noisy accumulators to times and responses, two or more."
    reference = Reference(
        "Tillman, Van Zandt & Logan, 2020",
        "Tillman, G., Van Zandt, T., & Logan, G. D. (2020). Sequential sampling models without "
        "random between-trial variability: The racing diffusion model of speeded decision making. "
        "*Psychonomic Bulletin & Review, 27*, 911-936. https://doi.org/10.3758/s13423-020-01719-6",
    )
    convention = "Accumulators start at zero, and have a noise of 1 apart from s"
    parameters = (
        Parameter(
            "v", "Drift difference", "s = 1", -50, 50, 2.0, default=2.0, time_power=-0.5,
            design=None, folded=False, label="Drift difference v",
            help="The correct or upper response's drift minus another's: the quality of evidence.",
        ),
        Parameter(
            "v_mean", "Mean drift", "s = 1", -20, 50, 2.0, default=2.2, time_power=-0.5,
            folded=False,
            label="Mean drift v_mean", help="Over all accumulators: the quantity of evidence.",
        ),
        Parameter(
            "B", "Threshold", "s = 1", 0.02, 50, 1.0, default=1.3, time_power=0.5, folded=False,
            label="Threshold B", help="The evidence that a response needs: caution.",
        ),
        Parameter(
            "ter", "Non-decision time", "s", 0.0, 60, 0.15, (0.0,), default=0.2, time_power=1,
            folded=False, label="Non-decision ter", help="The time outside the decision.",
        ),
        Parameter(
            "s", "Noise of the correct response", "", 0.1, 10, 0.5, default=1.0, design="1",
            label="Noise s", help="Of the correct or upper response. Every other noise is 1.",
        ),
        Parameter(
            "bias", "Bias", "s = 1", -50, 50, 0.5, time_power=0.5, design=None, label="Bias",
            help="How much lower the upper response's threshold is. By default 0 for accuracy.",
        ),
    )  # fmt: skip
    per_response = ("v", "bias")
    ridge = "ter"
    positive = {0: "every threshold must lie above zero"}
    example = {"v": (1.0, 2.5)}

    def held(self, accuracy: bool) -> Mapping[str, float]:
        return {"bias": 0.0} if accuracy else {}

    def accumulators(self, values: Values, setup: Setup) -> Floats:
        own = np.ones((3, setup.alternatives, values.matrix.shape[1]))
        own[0] = values["B"] - setup.leads(values, "bias")
        own[1] = values["v_mean"] + setup.leads(values, "v")
        own[2, -1] = values["s"]
        return own

    def finishing(self, own: Floats, time: Floats, wins: Mask) -> Floats:
        return _finishing(own, time, wins)

    def draw_finishing(self, own: Floats, random: np.random.Generator) -> Floats:
        """With a negative drift it finishes with the chance exp(2 m b), and then as with -m."""
        b, m = own[:2] / own[2]
        times = random.wald(b / np.maximum(np.abs(m), LEAST**0.5), b * b)
        return np.where(random.random(len(b)) < np.exp(2 * b * np.minimum(m, 0)), times, np.inf)

    def starts(self, data: Session) -> Sequence[Start]:
        """A threshold that gives the median, and drifts that give each condition's accuracy."""
        condition, (ter, decision) = data.conditions.of_trial, data.rough_times
        share = (np.bincount(condition, data.upper) + 0.5) / (np.bincount(condition) + 1)
        odds = share / (1 - share) * (data.study.coding.alternatives - 1)
        threshold = 2.2 * math.sqrt(decision)
        leads = {f"v_{response}": 0.0 for response in data.study.coding.outcomes}
        v, v_mean = np.log(odds)[condition] / threshold, 0.55 * threshold / decision
        return [{"v": v, **leads, "v_mean": v_mean, "B": threshold, "ter": ter}]


@vector_kernel
def _finishing(own: Floats, time: Floats, wins: Mask) -> Floats:
    """f where `wins` and S elsewhere, and then its derivatives by t, B, v and s."""
    out = np.empty((5, len(time)))
    for i in range(len(time)):
        s, t = own[2, i], max(time[i], LEAST)
        b, m, root = max(own[0, i], LEAST) / s, own[1, i] / s, math.sqrt(t)
        z, mirrored = (b - m * t) / root, (b + m * t) / root
        height = exp(-z * z / 2)
        density = b * PEAK * height / (t * root)
        tail, far_tail = height * scaled_tail(abs(z)), height * scaled_tail(abs(mirrored))
        reflected = far_tail if mirrored > 0 else exp(min(2 * m * b, 0.0)) - far_tail
        if wins[i]:
            value, by_t = density, density * (z * mirrored - 3) / (2 * t)
            by_b, by_m = density * (1 / b - z / root), density * z * root
        else:
            value, by_t = max((1 - tail if z > 0 else tail) - reflected, 0.0), -density
            by_b, by_m = 2 * (PEAK * height / root - m * reflected), -2 * b * reflected
        out[0, i], out[1, i], out[2, i], out[3, i] = value, by_t, by_b / s, by_m / s
        out[4, i] = -(b * by_b + m * by_m) / s
    return out
