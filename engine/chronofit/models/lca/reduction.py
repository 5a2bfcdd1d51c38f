"""The linear reduction under time control: dy = (v - lambda y) dt + sqrt(2) dW.

At time T, evidence from time u weighs exp(-lambda (T - u)). Only ratios decide a choice, so
weights are scaled here to be at most 1, and strong inhibition cannot overflow.
"""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Parameter
from chronofit.inference.likelihood import Likelihood
from chronofit.tasks.ignored import chosen
from chronofit.tasks.timed_choice.task import Study
from chronofit.trials.table import fingerprint

VARIANCE = 2.0
"""Per second, of the difference of two units that each have a noise of 1."""
LEAST = 1e-9
LAPSES = Parameter("lapses", "Share of lapses", "", 0.0, 0.6, 0.15, (0.0,))


def weight(net_leak: ArrayLike, time: ArrayLike, end: ArrayLike) -> Floats:
    """Of evidence at this time, for a choice at `end`."""
    leak, inhibition = np.maximum(net_leak, 0), np.minimum(net_leak, 0)
    return np.asarray(np.exp(inhibition * time - leak * np.subtract(end, time)))


def gathered(net_leak: ArrayLike, first: ArrayLike, last: ArrayLike, end: ArrayLike) -> Floats:
    """The integral of `weight` from `first` to `last`."""
    length, heaviest = np.subtract(last, first), np.where(np.greater(net_leak, 0), last, first)
    decay = special.exprel(-np.abs(net_leak) * length)
    return np.asarray(weight(net_leak, heaviest, end) * length * decay)


def spread(net_leak: ArrayLike, end: ArrayLike, start_sd: ArrayLike = 0.0) -> Floats:
    """The SD of the difference, in the scale of `weight`."""
    added = VARIANCE * gathered(np.multiply(2, net_leak), 0, end, end)
    return np.asarray(np.sqrt(added + np.multiply(start_sd, weight(net_leak, 0, end)) ** 2))


def reward_weight(kind: str, net_leak: ArrayLike, end: ArrayLike, lead: float = 0.0) -> Floats:
    """What a head start, an input that began `lead` before onset, or an offset of 1 adds."""
    if kind != "input":
        return weight(net_leak, 0 if kind == "start" else end, end)
    before = lead * special.exprel(np.minimum(np.multiply(net_leak, -lead), 30))
    return np.asarray(gathered(net_leak, 0, end, end) + before * weight(net_leak, 0, end))


def lapses_design(evidence: Floats) -> Design:
    """Without easy trials beside hard ones, lapses look like any other limit on accuracy."""
    return Design.parse("~ 1" if len(np.unique(np.abs(evidence).round(9))) > 3 else "0")


class Choices(Likelihood):
    """A model of which of two responses is given at a time set by the experimenter."""

    kind = "choices"
    distinct: Ints | slice = slice(None)
    twin: Ints | slice = slice(None)
    """If many trials are alike, only the `distinct` ones are worked out, and each has its twin."""

    def __init__(self, study: Study, rows: Ints, parameters: Sequence[Parameter]) -> None:
        self._study, self.rows = study, rows
        self.layout = Layout((*parameters, LAPSES), study.designs, study.trials.take(rows))
        self.cell, self.weights = self.layout.cell, np.ones(len(rows))
        self.observe(study.coding.choice[rows] == 1)
        if self.upper.all() or not self.upper.any():
            raise Refusal("Every trial has the same outcome.")

    def observe(self, upper: Mask) -> None:
        self.upper, self.fingerprint = upper, fingerprint([(upper ^ upper[0]).astype(float)])

    @abstractmethod
    def process(self, values: dict[str, Floats]) -> Floats:
        """The chance of the upper response without lapses, from each trial's parameters."""

    def chance(self, values: Floats) -> Floats:
        own = dict(zip(self.layout.index, values[:, self.cell[self.distinct]], strict=True))
        lapses = own["lapses"] + LEAST
        return np.asarray(lapses / 2 + (1 - lapses) * self.process(own))[self.twin]

    def log_likelihood(self, values: Floats) -> Floats:
        chance = self.chance(values)
        return np.log(np.where(self.upper, chance, 1 - chance))

    def start(self, given: dict[str, float]) -> Floats:
        return np.array([({"lapses": 0.02} | given).get(name, 0.0) for name in self.layout.index])

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        other = copy.copy(self)
        other.observe(random.random(len(self.cell)) < self.chance(values))
        return other

    def ignored(self, values: Floats, side: Floats) -> list[str]:
        """`side` is above zero where the evidence favours the upper response."""
        chance, study = self.chance(values), self._study
        right = chosen(self.upper == (side > 0), np.where(side > 0, chance, 1 - chance))
        cells = study.conditions.of_trial[self.rows]
        return study.spare.flags(self.rows, cells, chosen(self.upper, chance), right)

    def table(self) -> pd.DataFrame:
        return self._study.table(self.rows, self.upper.astype(np.int64))
