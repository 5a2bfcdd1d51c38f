"""A model joined with one participant's trials: all that fitting and sampling need to know."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Constraint
from chronofit.inference.checks import Checks
from chronofit.inference.penalty import Penalty

Totals = Callable[[Floats], Floats]
"""From several participants' values, their cells side by side, each one's log-likelihood."""


class Likelihood(ABC):
    """A model together with one participant's observations.

    An observation is a trial, or a bin whose weight is its count. `values` always has one row
    for each of the layout's parameters and one column for each of its cells.
    """

    name: str
    """The `model` column of the tables."""
    kind: str
    """`Fit.likelihood`. Empty if this only stands in for one, as minus half a chi-square does."""
    fingerprint: str
    layout: Layout
    cell: Ints
    """Each observation's cell."""
    weights: Floats
    """Each observation's count."""
    step: float = 1e-6
    """For numerical gradients, as a share of a parameter's scale. A rough likelihood needs more."""
    absent: Mapping[str, float] = {}
    """Parameters of a larger model that this one lacks, and the values that switch them off."""
    ridge: str = ""
    """A bounded parameter that runs along the likelihood's ridge, if it has a long one."""
    penalty: Penalty | None = None
    """Added to the log-likelihood in every search and interval."""
    noisy: bool = False
    """It is estimated by simulation, and so cannot be sampled."""
    call_seconds: float = 4e-5
    """About how long one `log_likelihood` spends outside kernels: see `Monitor.map`."""
    outdated: tuple[str, ...] = ()
    """The analysis's settings that do not apply to `table`."""

    @abstractmethod
    def log_likelihood(self, values: Floats) -> Floats:
        """Each observation's log-likelihood, before weighting."""

    @abstractmethod
    def starts(self) -> Sequence[Floats]:
        """Values to search from, by parameter or by cell too. They need not suit the designs."""

    @abstractmethod
    def simulated(self, values: Floats, random: np.random.Generator) -> "Likelihood":
        """The same model and layout, with observations drawn from it."""

    @classmethod
    def together(cls, people: Sequence[Self]) -> Totals:
        """For a sampler, which calls it from several threads. Override it to treat all at once."""
        return OneByOne(people)

    def table(self) -> pd.DataFrame:
        """Its observations as trials, which is how a fit is simulated in its own design."""
        raise Refusal(f"The model {self.name} cannot be simulated at its own trials.")

    def replayed(self, values: Floats, random: np.random.Generator) -> pd.DataFrame:
        """Simulated trials as an experiment would give them, before any screening."""
        return self.simulated(values, random).table()

    def for_penalty(self) -> Self:
        """The form in which it is fitted under a penalty."""
        return self

    def checks(self, values: Floats) -> Checks:
        """The task's summaries of the data against the model's, for the check of fit."""
        return {}

    def restarts(self, values: Floats) -> Sequence[Floats]:
        """Further starts, made from the best values so far, where another maximum may lie."""
        return ()

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        """The data against the predictions, which are `dashes`."""
        return ()

    def constraints(self) -> Sequence[Constraint]:
        """Beyond each parameter's own bounds."""
        return ()

    def warnings(self, values: Floats) -> Sequence[str]:
        """Reasons to distrust the whole fit that only this family knows, in a few words each."""
        return ()

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        """`loglik`, and its derivative by each parameter (rows) for each observation (columns).

        Override it where the derivatives are known. It never steps outside a parameter's bounds.
        """
        terms = self.log_likelihood(values)
        derivatives = np.zeros((len(values), len(terms)))
        for index in np.unique(self.layout.owner):
            parameter = self.layout.parameters[index]
            step = self.step * parameter.scale
            above, below = values.copy(), values.copy()
            above[index] = np.minimum(values[index] + step, parameter.high)
            below[index] = np.maximum(values[index] - step, parameter.low)
            run = (above[index] - below[index])[self.cell]
            derivatives[index] = (self.log_likelihood(above) - self.log_likelihood(below)) / run
        return terms, derivatives

    def scores(self, terms: Floats, gradient: Floats) -> Floats:
        """From what `gradient` gave, that of the true log-likelihood, for the information."""
        return gradient

    @property
    def strata(self) -> Ints:
        """Resampling keeps the number of trials in each of these."""
        by_trial = any(matrix.by_trial for matrix in self.layout.matrices.values())
        return np.zeros_like(self.cell) if by_trial else self.cell

    def resampled(self, random: np.random.Generator) -> Self:
        """The same model for trials drawn with replacement."""
        trials = np.repeat(np.arange(len(self.cell)), self.weights.astype(np.int64))
        trials = trials[np.argsort(self.strata[trials], kind="stable")]
        stratum = self.strata[trials]
        sizes = np.bincount(stratum)
        drawn = (np.cumsum(sizes) - sizes)[stratum] + random.integers(sizes[stratum])
        other = copy.copy(self)
        other.weights = np.bincount(trials[drawn], minlength=len(self.cell)).astype(float)
        return other


class OneByOne:
    """`Totals` for any likelihood."""

    def __init__(self, people: Sequence[Likelihood]) -> None:
        edges = np.cumsum([0, *(len(item.layout.first) for item in people)]).tolist()
        self._people = list(zip(people, map(slice, edges, edges[1:]), strict=True))

    def __call__(self, values: Floats) -> Floats:
        return np.array(
            [it.log_likelihood(values[:, cells].copy()) @ it.weights for it, cells in self._people]
        )
