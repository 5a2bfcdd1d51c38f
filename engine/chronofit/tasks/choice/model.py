"""What a model of choices without times has to say, and what it is told about the trials."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Figure
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Values
from chronofit.inference.checks import Checks
from chronofit.tasks.choice.links import PROBIT, Link
from chronofit.tasks.interface import Model

Inputs = TypeVar("Inputs")
"""What was shown on some trials: their stimuli, durations or pulses."""


class Prediction(NamedTuple):
    chance: Floats
    """Of the upper response, on each trial."""
    layout: Layout
    at: Callable[[int, Any], Floats]
    """The same chance with one cell's parameters, for other inputs."""


@dataclass(frozen=True, eq=False)
class Session(ABC, Generic[Inputs]):
    """One participant's trials, all of them used. Each kind of experiment has a subclass."""

    rows: Ints
    upper: Mask

    @abstractmethod
    def inputs(self, rows: Ints) -> Inputs:
        """Of these rows of the trial table."""

    @abstractmethod
    def features(self) -> Floats:
        """[feature, trial]. Trials that agree in all of these have the same inputs."""

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The trials with these choices."""

    @abstractmethod
    def figures(self, predicted: Prediction) -> tuple[Figure, ...]: ...

    @abstractmethod
    def checks(self, predicted: Prediction) -> Checks: ...

    @abstractmethod
    def warnings(self, predicted: Prediction) -> Sequence[str]: ...


Data = TypeVar("Data", bound=Session[Any])


class ChoiceModel(Model[Data], Generic[Data, Inputs]):
    """Without lapses, the chance of the upper response is `link.cdf(strength)`."""

    link: Link = PROBIT

    @abstractmethod
    def strength(self, values: Values, inputs: Inputs) -> Floats:
        """For each input. `values` has a column for each, or one for all."""

    def joined(self, inputs: Sequence[Inputs]) -> Inputs | None:
        """Several participants' in a row, if a sampler may ask for all their strengths at once."""
        return None

    def gradient(self, values: Values, inputs: Inputs, free: set[str]) -> dict[str, Floats] | None:
        """The derivatives of `strength` by the free parameters, if they are known."""
        return None
