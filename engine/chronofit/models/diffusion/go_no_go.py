"""A diffusion whose lower boundary gives no response (Gomez, Ratcliff & Perea, 2007).

There is one outcome, with the upper boundary's density. Whatever that leaves by the deadline, at
the lower boundary or still undecided, is the chance of no response.

The times show how far the start is from the upper boundary, but little of how far it is from the
lower one. So w is informed by the whole study, and the first distance is reported as well.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.designs.parameters import Derived, GroupPrior, Parameter, Values
from chronofit.inference.penalty import Prior
from chronofit.inference.shrinkage import Spread
from chronofit.models.diffusion.model import Diffusion
from chronofit.tasks.choice_rt.model import ChoiceRTModel, Restart
from chronofit.tasks.choice_rt.points import Points, Setup
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.interface import Start

_SAME = (
    "name", "title", "noun", "reference", "convention", "constraints", "ridge",
    "differentiable", "batched",
)  # fmt: skip
START_PRIOR = GroupPrior("probit", 0.55, 0.3)
"""The likelihood is flat as the lower boundary recedes, so under a wide prior a and w run off."""


class UpperOnly(ChoiceRTModel):
    def __init__(self, whole: Diffusion) -> None:
        self.whole = whole
        vars(self).update({name: getattr(whole, name) for name in _SAME})
        self.parameters = [
            replace(it, prior=START_PRIOR) if it.name == "w" else it for it in whole.parameters
        ]
        self.spreads = {**whole.spreads, "w": Spread(2.2, 2.5, 0.35)}

    def density(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        return self.whole.density(values, points.at_upper, gradient)

    def cdf(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        return self.whole.cdf(values, points.at_upper, gradient)

    def simulate(
        self, values: Values, cell: Ints, setup: Setup, random: np.random.Generator
    ) -> tuple[Floats, Ints]:
        seconds, upper = self.whole.simulate(values, cell, replace(setup, alternatives=2), random)
        return np.where(upper, seconds, np.inf), np.zeros_like(cell)

    def derived(self, parameters: Sequence[Parameter]) -> Sequence[Derived]:
        distance = replace(parameters[0], name="go_distance", title="Distance to the go boundary")
        to_go = Derived(replace(distance, low=0.0), ("a", "w"), lambda a, w: a * (1 - w))
        return to_go, *self.whole.derived(parameters)

    def priors(self, typical: Mapping[str, float]) -> Mapping[str, Prior]:
        return self.whole.priors(typical)

    def warnings(self, values: Values, data: Session) -> Sequence[str]:
        return self.whole.warnings(values, data)

    def starts(self, data: Session) -> Sequence[Start]:
        """Boundaries that give the median, and drifts that give each condition's response rate."""
        condition, (ter, decision) = data.conditions.of_trial, data.rough_times
        rate = (np.bincount(condition, ~data.censored) + 0.5) / (np.bincount(condition) + 1)
        a, noise = 3.2 * decision**0.5, self.whole.noise
        v = special.logit(rate)[condition] / a
        start = {"a": noise * a, "v": noise * v, "ter": 1.1 * ter, "st": ter / 3, "collapse": 0.0}
        return [start | {"sv": 0.5 * noise}]

    def restarts(self, values: Values, data: Session, guesses: float | None) -> Sequence[Restart]:
        return self.whole.restarts(values, data, guesses)[:2]
