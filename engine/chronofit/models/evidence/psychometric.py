"""The type 1 model: the chance of each choice.

For a signed stimulus x, the largest of which is r, the signal is u = x (1 + gain q), with
q = x^2 / (r^2 + x^2). The decision value has mean u [|x| > threshold] + bias and variance
noise^2 + noise_growth^2 (|u| - u(threshold))^2, and its sign is the choice.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Mask
from chronofit.core.figures import Figure
from chronofit.designs.design import cross
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import MISSES_CURVE, Checks, binned, towards
from chronofit.inference.likelihood import Likelihood
from chronofit.models.evidence.threshold import search
from chronofit.tasks.choice.links import Link
from chronofit.tasks.evidence.linearization.within import Cells, fit_given
from chronofit.tasks.evidence.plots import Sample, choice_figures
from chronofit.tasks.evidence.task import Experiment, Observed
from chronofit.tasks.ignored import chosen
from chronofit.trials.table import fingerprint

NAMES = ("noise", "bias", "threshold", "lapse", "gain", "noise_growth")
NOISE, BIAS, THRESHOLD, LAPSE, GAIN, GROWTH = range(6)


def parameters(experiment: Experiment) -> tuple[Parameter, ...]:
    """Below a gain of -8/9 the signal would fall as the stimulus grows."""
    unit, usual = experiment.unit, experiment.typical
    return (
        Parameter("noise", "Sensory noise", unit, usual / 1000, 100 * usual, 1.5 * usual),
        Parameter("bias", "Choice bias", unit, scale=usual),
        Parameter("threshold", "Sensory threshold", unit, 0.0, inf, experiment.reach, (0.0,)),
        Parameter("lapse", "Lapse rate", "", 0.0, 0.8, 0.15, (0.0,)),
        Parameter("gain", "Nonlinear gain", "", -8 / 9, 30.0, 1.5, (-8 / 9,)),
        Parameter("noise_growth", "Growth of noise with signal", "", 0.0, 10.0, 0.5, (0.0,), True),
    )


def _bend(x: Floats, reach: float) -> Floats:
    return x**3 / (reach**2 + x**2)


def signal(
    values: Floats, x: Floats, reach: float, sensed: Mask | bool | None = None
) -> tuple[Floats, Floats, Floats]:
    """The decision value's mean and SD, and how far the signal is above the threshold."""
    noise, bias, threshold, _, gain, growth = values
    u = x + gain * _bend(x, reach)
    excess = np.abs(u) - threshold - gain * _bend(threshold, reach)
    mean = u * (np.abs(x) > threshold if sensed is None else sensed) + bias
    return mean, np.sqrt(noise**2 + (growth * excess) ** 2), excess


def draw_choices(
    values: Floats, x: Floats, reach: float, link: Link, random: np.random.Generator
) -> tuple[Floats, Floats, Mask]:
    """Each trial's choice, the size of its decision value in SDs, and whether it was a lapse."""
    mean, sd, _ = signal(values, x, reach)
    decision = mean / sd + link.quantile(random.random(len(x)))
    lapsed = random.random(len(x)) < values[LAPSE]
    positive = np.where(lapsed, random.random(len(x)) < 0.5, decision > 0)
    return 2.0 * positive - 1, np.abs(decision), lapsed


class ChoiceModel(Likelihood):
    """An observation is all trials that share their cell, stimulus and choice."""

    kind = "choices"

    def __init__(self, observed: Observed, layout: Layout | None = None) -> None:
        self.observed, experiment = observed, observed.experiment
        self.link, self.reach = experiment.study.link, experiment.reach
        self.name = self.link.name
        self.layout = layout or Layout(parameters(experiment), experiment.designs, observed.trials)
        self.fingerprint = fingerprint([observed.choice])
        level = np.unique(observed.x, return_inverse=True)[1]
        codes = self.layout.cell, level, (observed.choice > 0).astype(np.int64)
        self.of_trial, first = cross(codes, len(level))
        self.cell, self.weights = self.layout.cell[first], np.bincount(self.of_trial).astype(float)
        self.x, self.choice = observed.x[first], observed.choice[first]
        self.plain = bool(self.layout.owner.max(initial=0) <= THRESHOLD)
        """Lapses, gain and the growth of noise are all held."""
        self.threshold_ranges: dict[str, tuple[float, float]] = {}
        """By condition, once `starts` has searched for a free threshold."""

    def each(self, values: Floats) -> Floats:
        """The parameters of each observation, or one column for all."""
        return values if values.shape[1] == 1 else values[:, self.cell]

    def strength(self, values: Floats, sensed: bool | None = None) -> Floats:
        """The mean decision value in its SDs, towards the choice that was made."""
        mean, sd, _ = signal(self.each(values), self.x, self.reach, sensed)
        return self.choice * mean / sd

    def log_likelihood(self, values: Floats, sensed: bool | None = None) -> Floats:
        return self._with_lapses(values, self.link.log_cdf(self.strength(values, sensed)))

    def _with_lapses(self, values: Floats, logs: Floats) -> Floats:
        if not values[LAPSE].any():
            return logs
        lapse = self.each(values)[LAPSE]
        return np.asarray(np.logaddexp(np.log(lapse / 2 + 1e-300), np.log1p(-lapse) + logs))

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        """A threshold moves the likelihood in steps, so it has no slope, and is searched for."""
        own = self.each(values)
        noise, _, threshold, lapse, _, growth = own
        mean, sd, excess = signal(own, self.x, self.reach)
        z = self.choice * mean / sd
        logs = self.link.log_cdf(z)
        terms = self._with_lapses(values, logs)
        by_z = (1 - lapse) * np.exp(np.minimum(self.link.log_pdf(z) - terms, 30))
        by_mean, by_variance = by_z * self.choice / sd, -by_z * z / sd**2
        slopes = np.zeros((len(NAMES), len(z)))
        slopes[NOISE], slopes[BIAS] = by_variance * noise, by_mean
        if not self.plain:
            bend = _bend(self.x, self.reach)
            slopes[LAPSE] = (0.5 - np.exp(logs)) * np.exp(np.minimum(-terms, 30))
            slopes[GAIN] = by_mean * bend * (np.abs(self.x) > threshold)
            widening = np.abs(bend) - _bend(threshold, self.reach)
            slopes[GAIN] += by_variance * growth**2 * excess * widening
            slopes[GROWTH] = by_variance * growth * excess**2
        return terms, slopes

    def starts(self) -> Sequence[Floats]:
        nobody, every = np.zeros(len(self.x), dtype=np.int64), np.arange(len(self.x))
        cells = Cells(nobody, every, np.ones(len(self.x)), self.choice, self.weights, self.link)
        slope, intercept = fit_given(cells, self.x).own[0]
        usual = self.observed.experiment.typical
        noise = 1 / np.clip(slope, 0.05 / usual, 20 / usual)
        plain = np.array([noise, np.clip(intercept, -3, 3) * noise, 0, 0.01, 0, 0.05])
        found = [plain]
        if not self.plain:
            found.append(np.array([noise / 2, plain[BIAS] / 2, 0, 0.1, 0, 0.4]))
            found.append(np.array([noise / 4, plain[BIAS], 0, 0.4, 0, 0.8]))
        if self.layout.matrices["threshold"].k:
            start, self.threshold_ranges = search(self, found)
            return [start]
        return found

    def simulated(self, values: Floats, random: np.random.Generator) -> "ChoiceModel":
        own = values[:, self.layout.cell]
        choice, _, _ = draw_choices(own, self.observed.x, self.reach, self.link, random)
        return ChoiceModel(replace(self.observed, choice=choice), self.layout)

    def table(self) -> pd.DataFrame:
        return self.observed.table()

    def sample(self, values: Floats) -> Sample:
        made = np.exp(self.log_likelihood(values))
        positive = np.where(self.choice > 0, made, 1 - made)
        return Sample(self.observed, positive[self.of_trial])

    def checks(self, values: Floats) -> Checks:
        """Positive choices on each side of the curve, and accuracy over both."""
        observed, chance = self.observed, self.sample(values).predicted
        positive, point = observed.choice > 0, observed.point
        counts = binned("positive", 2 * point + (observed.place > 0), positive, chance)
        counts |= towards("correct", point, observed.place, positive, chance)
        return {MISSES_CURVE: counts}

    def warnings(self, values: Floats) -> Sequence[str]:
        own, chance = self.observed, self.sample(values).predicted
        right = chosen(
            own.choice * own.place > 0,
            np.where(own.place > 0, chance, 1 - chance) * (own.place != 0),
        )
        return own.ignored(chosen(own.choice > 0, chance), right)

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        observed, lines = self.observed, {}
        x = np.linspace(observed.x.min(), observed.x.max(), 121)
        for condition in np.unique(observed.condition).tolist():
            own = values[:, np.unique(self.layout.cell[observed.condition == condition])]
            if own.shape[1] == 1:
                mean, sd, _ = signal(own, x, self.reach)
                lines[condition] = x, own[LAPSE] / 2 + (1 - own[LAPSE]) * self.link.cdf(mean / sd)
        return choice_figures([self.sample(values)], lines)
