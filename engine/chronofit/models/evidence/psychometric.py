"""ReMeta's type 1 model (Guggenmos, 2022): the chance of each choice.

For a signed stimulus x, the largest of which is r, the signal is u = x (1 + gain q), with
q = x^2 / (r^2 + x^2). The decision value has mean u [|x| > threshold] + bias and variance
noise^2 + noise_growth^2 (|u| - u(threshold))^2, and its sign is the choice.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.designs.parameters import Parameter, Values
from chronofit.tasks.choice.links import Link
from chronofit.tasks.choice.model import ChoiceModel
from chronofit.tasks.evidence.linearization.within import Cells, fit_given
from chronofit.tasks.evidence.task import BENDS, LAPSE, Stimuli, StimulusSession
from chronofit.tasks.interface import Start


def _bend(x: Floats, reach: float) -> Floats:
    return x**3 / (reach**2 + x**2)


def decision(
    values: Values, stimuli: Stimuli, sensed: bool | None = None
) -> tuple[Floats, Floats, Floats]:
    """The decision value's mean and SD, and how far the signal is above the threshold."""
    (x, reach), threshold, gain = stimuli, values["threshold"], values["gain"]
    u = x + gain * _bend(x, reach)
    excess = np.abs(u) - threshold - gain * _bend(threshold, reach)
    mean = u * (np.abs(x) > threshold if sensed is None else sensed) + values["bias"]
    return mean, np.sqrt(values["noise"] ** 2 + (values["noise_growth"] * excess) ** 2), excess


def draw_choices(
    values: Values, stimuli: Stimuli, link: Link, random: np.random.Generator
) -> tuple[Mask, Floats, Mask]:
    """Each trial's choice, the size of its decision value in SDs, and whether it was a lapse."""
    (mean, sd, _), trials = decision(values, stimuli), len(stimuli.x)
    drawn = mean / sd + link.quantile(random.random(trials))
    lapsed = random.random(trials) < values["lapse"]
    return np.where(lapsed, random.random(trials) < 0.5, drawn > 0), np.abs(drawn), lapsed


class Psychometric(ChoiceModel[StimulusSession, Stimuli]):
    title = "Psychometric curve"
    parameters = (
        Parameter(
            "noise", "Sensory noise", low=1e-6, default=0.6, label="Noise", folded=False,
            help="The SD of sensory noise.",
        ),
        Parameter("bias", "Choice bias", label="Bias", help="Added to the stimulus."),
        Parameter(
            "threshold", "Sensory threshold", "", 0.0, inf, 1.0, (0.0,), label="Threshold",
            help="Weaker stimuli give no evidence.", design="0",
        ),
        # Below -8/9 the signal would fall as the stimulus grows.
        Parameter(
            "gain", "Nonlinear gain", "", -8 / 9, 30.0, 1.5, (-8 / 9,), design="0",
            help="Above 0 strong stimuli count for more, and below 0 for less.",
        ),
        Parameter(
            "noise_growth", "Growth of noise with signal", "", 0.0, 10.0, 0.5, (0.0,), True,
            label="Noise growth", help="How noise grows with the signal.", design="0",
        ),
    )  # fmt: skip

    def __init__(self, link: Link) -> None:
        self.link, self.name = link, link.name

    def parameters_for(self, data: StimulusSession) -> Sequence[Parameter]:
        noise, bias, threshold, *shapes = self.parameters
        unit, usual = data.task.unit, data.task.typical
        return (
            replace(noise, unit=unit, low=usual / 1000, high=100 * usual, scale=1.5 * usual),
            replace(bias, unit=unit, scale=usual),
            replace(threshold, unit=unit, scale=data.task.reach),
            *shapes,
        )

    def starts(self, data: StimulusSession) -> Sequence[Start]:
        """From a plain regression, and with lapses and growing noise if any of those are free."""
        task, x = data.task, data.task.x[data.rows]
        sizes, level = np.unique(np.abs(x), return_inverse=True)
        cells = Cells.of(0 * level, level, np.sign(x), 2.0 * data.upper - 1, self.link)
        slope, intercept = fit_given(cells, sizes).lines[0]
        noise = 1 / np.clip(slope, 0.05 / task.typical, 20 / task.typical)
        bias = np.clip(intercept, -3, 3) * noise
        starts = [{"noise": noise, "bias": bias, "lapse": 0.01, "noise_growth": 0.05}]
        if any(task.designs[name].fixed is None for name in BENDS):
            starts += [
                {"noise": noise / 2, "bias": bias / 2, "lapse": 0.1, "noise_growth": 0.4},
                {"noise": noise / 4, "bias": bias, "lapse": 0.4, "noise_growth": 0.8},
            ]
        return starts

    def joined(self, inputs: Sequence[Stimuli]) -> Stimuli:
        return inputs[0]._replace(x=np.concatenate([item.x for item in inputs]))

    def strength(self, values: Values, inputs: Stimuli) -> Floats:
        mean, sd, _ = decision(values, inputs)
        return mean / sd

    def gradient(self, values: Values, inputs: Stimuli, free: set[str]) -> dict[str, Floats]:
        """A threshold moves the likelihood in steps, so it has none, and is searched for."""
        mean, sd, excess = decision(values, inputs)
        by_variance, growth = -mean / sd**3, values["noise_growth"]
        gradient = {"noise": by_variance * values["noise"], "bias": 1 / sd}
        if "gain" in free:
            (x, reach), threshold = inputs, values["threshold"]
            widening = growth**2 * excess * (np.abs(_bend(x, reach)) - _bend(threshold, reach))
            gradient["gain"] = (
                _bend(x, reach) * (np.abs(x) > threshold) / sd + by_variance * widening
            )
        if "noise_growth" in free:
            gradient["noise_growth"] = by_variance * growth * excess**2
        return gradient


TYPE_1 = (*Psychometric.parameters, LAPSE)
