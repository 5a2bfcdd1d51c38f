"""What the two estimators have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import Figure
from chronofit.inference.fitted import FIXED, POORLY_DETERMINED
from chronofit.inference.resampling import FEWEST_PEOPLE, percentile_interval
from chronofit.results import Estimate, Fit, Test
from chronofit.tasks.stop_signal.study import Person, Study

NO_EFFECT = "not determined: the model fits no better than no effect"
FLAT = "not determined: values up to the end of the search fit about as well"
ALPHA_AT_BOUND = "alpha is at its lower bound"
FEW_PEOPLE = f"no interval: it needs {FEWEST_PEOPLE} participants or more"
VAGUE = {"ms": 200.0, "": 0.75, "logit per 100 ms": 4.0}
"""By unit, the width from which an interval says little."""


class Estimation(ABC):
    """One model fitted to one person, or to several who share its parameters."""

    model: str
    study: Study
    people: Sequence[Person]
    estimates: list[Estimate]
    """An interval that is already filled in is kept. The rest come from `resample`."""
    fit: Fit
    misfit: float = nan
    figures: Sequence[Figure] = ()
    tests: Sequence[Test] = ()

    @abstractmethod
    def resample(self, resamples: int, generator: np.random.Generator) -> Floats:
        """[resample, each of `estimates` and then the misfit]."""

    @abstractmethod
    def predicted(self, person: int, level: int, x: Floats) -> Floats:
        """The CDF of that person's ignore RTs at that level."""

    def with_intervals(self, draws: Floats | None) -> list[Estimate]:
        people = len(self.people) if len(self.people) > 1 else 0
        estimates = []
        for at, item in enumerate(self.estimates):
            if isnan(item.estimate) or FIXED in item.flags:
                estimates.append(item)
                continue
            if draws is not None:
                se, lower, upper = percentile_interval(draws[:, at], people)
                if lower == upper:
                    se = lower = upper = nan  # Every resample stopped at the same bound.
                item = replace(item, se=se if isnan(item.se) else item.se)
                if isnan(item.lower):
                    item = replace(item, lower=lower, upper=upper)
            if np.fmax(item.upper - item.lower, 3 * item.se) > VAGUE[item.unit]:
                item = replace(item, flags=(*item.flags, POORLY_DETERMINED))
            if 0 < people < FEWEST_PEOPLE:
                item = replace(item, flags=(*item.flags, FEW_PEOPLE))
            estimates.append(item)
        return estimates
