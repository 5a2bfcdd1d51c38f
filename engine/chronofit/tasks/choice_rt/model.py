"""What a model of choices and response times has to say. Times are in seconds."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chronofit.analysis import Reference
from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Figure
from chronofit.designs.parameters import Constraint, Parameter, Values
from chronofit.inference.penalty import Prior
from chronofit.inference.shrinkage import Spread
from chronofit.tasks.choice_rt.points import Points, Setup
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.interface import Model

USUAL_MEDIAN = 0.6
"""Parameters are declared for tasks with a median response time up to this."""


class Restart(NamedTuple):
    values: Values
    guessed: int = 0
    """How many more of the fastest responses it leaves to the guesses."""


class ChoiceRTModel(Model[Session]):
    """`density`, `cdf` and `ended` give [row, point]. Row 0 is the value.

    If the model is `differentiable` and a `gradient` is asked for, there is a further row for each
    row of the values, with the derivative by it. Those of the contaminants are zero.
    """

    noun: str
    """In a sentence: 'the diffusion model'."""
    summary: str
    reference: Reference
    convention: str
    """What sets the scale of the parameters."""
    drift = "v"
    """The parameter that follows the stimulus, unless it is given a design."""
    race = False
    """It has an accumulator for each response, and so takes more than two."""
    per_response: tuple[str, ...] = ()
    """In a race, the parameters that each response has, as a lead over the first."""
    differentiable = False
    batched = False
    """Its density needs nothing of one participant's, so a sampler asks for everyone's at once."""
    spreads: Mapping[str, Spread] = {}
    """The parameters that short sessions cannot carry, and that the whole study then informs."""
    example: Mapping[str, tuple[float, ...]] = {}
    """The simulator's values in each condition, where they are not the defaults."""

    @abstractmethod
    def density(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        """Of each point's outcome at its time. It integrates to the chance of that outcome."""

    @abstractmethod
    def cdf(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        """The chance of each point's outcome by its time."""

    def ended(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        """The chance of any outcome by each point's time."""
        every = points.every_outcome
        chances = every.in_place(self.cdf(values, every, gradient))
        return np.asarray(chances.reshape(len(chances), -1, len(points.cell)).sum(axis=1))

    @abstractmethod
    def simulate(
        self, values: Values, cell: Ints, setup: Setup, random: np.random.Generator
    ) -> tuple[Floats, Ints]:
        """A time and an outcome for a trial in each of these cells."""

    def parameters_for(self, data: Session) -> Sequence[Parameter]:
        slower = max(1.0, float(np.median(data.answered)) / USUAL_MEDIAN)
        return self.for_each_response([item.slowed(slower) for item in self.parameters], data)

    def for_each_response(self, parameters: Sequence[Parameter], data: Session) -> list[Parameter]:
        first, *others = data.study.coding.outcomes
        expanded = []
        for item in parameters:
            if item.name in self.per_response and len(others) > 1:
                expanded += [
                    replace(item, name=f"{item.name}_{x}", title=f"{item.title}: {x} over {first}")
                    for x in others
                ]
            else:
                expanded.append(item)
        return expanded

    def constraints_for(self, index: Mapping[str, int], setup: Setup) -> Sequence[Constraint]:
        """For an experiment with these parameters."""
        return self.constraints

    def held(self, accuracy: bool) -> Mapping[str, float]:
        """Of the parameters with an automatic design, those that this coding cannot estimate."""
        return {}

    def priors(self, typical: Mapping[str, float]) -> Mapping[str, Prior]:
        """Against bias in short sessions. `typical` has each spread's value, in its scale."""
        return {}

    def restarts(self, values: Values, data: Session, guesses: float | None) -> Sequence[Restart]:
        """From the best values so far, where another maximum may lie.

        `guesses` is the fitted share of fast guesses, or None if there are no contaminants.
        """
        return ()

    def illustrations(self, values: Values, times: Floats) -> Sequence[Figure]:
        """Further figures for the explorer."""
        return ()
