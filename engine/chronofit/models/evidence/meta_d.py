"""Meta-d' (Maniscalco & Lau, 2012): how well confidence tells correct choices from errors.

Choices follow equal-variance signal detection. For a stimulus x = -1 or 1 and a choice r = -1 or 1,

    P(r) = Phi(z),    z = r (x d' / 2 - c)

Ratings are those of an observer with sensitivity meta-d' = M d' and the same relative criterion
c / d'. Their evidence lies past that criterion by t ~ N(M z, 1), so for a rating between a and b

    P(rating | r) = (Phi(M z - a) - Phi(M z - b)) / Phi(M z)

Where the task grades the stimuli, |x| is in proportion to their strength, with a mean of 1.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from operator import mul
from typing import Self

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Derived, GroupPrior, Parameter, Values
from chronofit.inference.likelihood import Totals
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import slsqp
from chronofit.tasks.confidence.likelihood import RatingLikelihood, Ratings
from chronofit.tasks.confidence.task import RatingModel
from chronofit.tasks.interface import Start

SIDES = ("negative", "positive")
RAREST = 1e-12
META_D = Parameter("meta_d", "Meta-d'", widest=4.0)


def rating_chances(strength: Floats, steps: Floats) -> Floats:
    """[rating, trial], from M z and the [step, trial] between criteria."""
    past = np.exp(special.log_ndtr(strength - steps.cumsum(axis=0)) - special.log_ndtr(strength))
    return np.asarray(-np.diff(past, axis=0, prepend=1.0, append=0.0))


def draw_ratings(strength: Floats, steps: Floats, random: np.random.Generator) -> Ints:
    at_most = rating_chances(strength, steps).cumsum(axis=0)[:-1]
    return np.asarray((random.random(len(strength)) > at_most).sum(axis=0))


class MetaD(RatingModel):
    name, title = "meta-d", "Meta-d'"
    parameters = (
        Parameter(
            "m_ratio", "M-ratio", "", -10.0, 20.0, 0.5, widest=6.0, default=0.8, design=None,
            help="Meta-d' over d'. At 1, confidence uses all the evidence that the choice did.",
            prior=GroupPrior("identity", 0.8, 1.0, 0.3, 0.2),
        ),
        Parameter(
            "d_prime", "Sensitivity d'", "", -10.0, 12.0, widest=4.0, default=1.5, design=None,
            help="The distance between the two stimuli, in SDs of the evidence.",
        ),
        Parameter(
            "c", "Criterion", "", -6.0, 6.0, 0.5, widest=4.0, design=None,
            help="Above 0, the negative response is favoured.",
        ),
        Parameter(
            "steps", "Rating steps", "", 0.0, 12.0, 0.5, (0.0,), default=0.5, design=None,
            help="How much more evidence each rating needs than the one before.",
        ),
    )  # fmt: skip

    def __init__(self, padding: bool = False) -> None:
        """`padding` adds 1 / (2 x ratings) to every count."""
        self.padding = padding

    def parameters_for(self, data: Ratings) -> Sequence[Parameter]:
        *first, steps = self.parameters
        return *first, *(
            replace(steps, name=f"step_{side}_{n}", title=f"Step to {side} rating {n}", minor=True)
            for side, n in product(SIDES, range(2, len(data.scale) + 1))
        )

    def derived(self, parameters: Sequence[Parameter]) -> Sequence[Derived]:
        return [Derived(META_D, ("m_ratio", "d_prime"), mul)]

    def starts(self, data: Ratings) -> Sequence[Start]:
        step = 1.5 / len(data.scale)
        return [{item.name: step for item in self.parameters_for(data)[len(self.parameters) - 1 :]}]

    def likelihood(self, data: Ratings) -> "MetaLikelihood":
        task, parameters = data.choices.task, self.parameters_for(data)
        designs = {it.name: task.designs.get(it.name, task.designs["steps"]) for it in parameters}
        trials = task.trials.take(data.choices.rows)
        layout = Layout(parameters, designs, trials, derived=self.derived(parameters))
        if self.padding and any(matrix.by_trial for matrix in layout.matrices.values()):
            raise Refusal("Padding adds to counts, so it takes no covariate that varies by trial.")
        return MetaLikelihood(self, data, layout)

    def stimuli(self, data: Ratings, layout: Layout) -> Floats:
        """Each trial's x. The mean strength is taken within each condition of d'."""
        choices, matrix = data.choices, layout.matrices["d_prime"]
        x, strength = np.sign(choices.place), np.abs(choices.task.x[choices.rows])
        if matrix.by_trial:
            return x
        for cell in range(len(matrix.cells)):
            among = (matrix.cells.of_trial == cell) & (x != 0)
            if len(np.unique(np.abs(choices.place[among]))) > 1:
                x[among] *= strength[among] / (strength[among].mean() or 1.0)
        return x


class MetaLikelihood(RatingLikelihood):
    def __init__(self, model: MetaD, data: Ratings, layout: Layout) -> None:
        self.model, self.name = model, model.name
        self._x, upper = model.stimuli(data, layout), data.choices.upper
        super().__init__(data, layout, 2 * np.unique(self._x, return_inverse=True)[1] + upper)
        self._observed = self.cell, self._x[self.leaders], upper[self.leaders]
        self._pad = 1 / (2 * self.ratings) if model.padding else 0.0
        if model.padding:
            self.kind = f"padded counts of {self.kind}"
        self._relative = self._relative_criteria()

    def _relative_criteria(self) -> Floats:
        """Each cell's c / d' from its hits and false alarms, or NaN.

        The method holds that ratio while it fits the ratings. Where the counts do not give it, as
        with several strengths or a shared d', it comes from the parameters.
        """
        d_prime, c = (self.layout.matrices[name] for name in ("d_prime", "c"))
        cell, cells = d_prime.cells.of_trial, len(d_prime.cells)
        if not (d_prime.k == c.k == cells and np.array_equal(cell, c.cells.of_trial)):
            return np.full(len(self.layout.first), np.nan)
        key = 4 * cell + 2 * (self._x > 0) + self.data.choices.upper
        counts = (
            np.bincount(key, minlength=4 * cells).reshape(cells, 2, 2) + self._pad * self.ratings
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = counts[..., 1] / counts.sum(axis=2)
            z = special.ndtri(rates)
            variance = rates * (1 - rates) / counts.sum(axis=2) * 2 * np.pi * np.exp(z**2)
            sensitivity = z[:, 1] - z[:, 0]
            usable = sensitivity > np.sqrt(variance.sum(axis=1))
            usable &= np.bincount(cell, np.abs(self._x) != 1, cells) == 0
            relative = np.where(usable, -z.sum(axis=1) / 2 / sensitivity, np.nan)
        return np.asarray(relative[cell[self.layout.first]])

    def _steps(self, named: Values, upper: Mask) -> Floats:
        """[step, trial], for the response that was given."""
        negative, positive = np.split(named.matrix[-2 * (self.ratings - 1) :], 2)
        return np.where(upper, positive, negative)

    def _chances(self, values: Floats, cell: Ints, x: Floats, upper: Mask) -> tuple[Floats, Floats]:
        """The log chance of each choice, and the chances of its ratings, [rating, trial]."""
        named, sign = self.layout.named(values[:, cell]), 2 * upper - 1
        d_prime, c, relative = named["d_prime"], named["c"], self._relative[cell]
        held = np.where(np.isnan(relative), c, relative * d_prime)
        strength = named["m_ratio"] * sign * (x * d_prime / 2 - held)
        ratings = rating_chances(strength, self._steps(named, upper))
        return special.log_ndtr(sign * (x * d_prime / 2 - c)), np.maximum(ratings, 0) + RAREST

    def chances(self, values: Floats) -> Floats:
        return self._chances(values, *self._observed)[1].T

    @classmethod
    def together(cls, people: Sequence[Self]) -> Totals:
        if people[0].model.padding:
            return super().together(people)
        whole = copy.copy(people[0])
        cell, x, upper = map(np.concatenate, zip(*(it._observed for it in people), strict=True))
        cells, sizes = np.array([(len(it.layout.first), len(it.cell)) for it in people]).T
        whole._observed = cell + (cells.cumsum() - cells).repeat(sizes), x, upper
        whole._relative = np.concatenate([item._relative for item in people])
        whole.rating = np.concatenate([item.rating for item in people])
        weights, starts = np.concatenate([it.weights for it in people]), sizes.cumsum() - sizes
        return lambda values: np.add.reduceat(whole.log_likelihood(values) * weights, starts)

    def log_likelihood(self, values: Floats) -> Floats:
        choice, ratings = self._chances(values, *self._observed)
        terms = choice + np.log(ratings[self.rating, np.arange(len(choice))])
        if self._pad:
            # Each cell's padding is shared out among its trials, so that their number is kept.
            cell, side, upper = np.indices((values.shape[1], 2, 2)).reshape(3, -1)
            choice, ratings = self._chances(values, cell, 2.0 * side - 1, upper > 0)
            padding = self._pad * np.bincount(cell, (choice + np.log(ratings)).sum(axis=0))
            terms += (padding / np.bincount(self.layout.cell))[self.cell]
        return np.asarray(terms)

    def starts(self) -> Sequence[Floats]:
        return [self.layout.filled(start) for start in self.model.starts(self.data)]

    def restarts(self, values: Floats) -> Sequence[Floats]:
        """Further than a search usually goes, since these values are checked to three decimals."""
        best = slsqp(Objective(self), self.layout.nearest(values), tolerance=1e-9)
        return [self.layout.values(best.coefficients)]

    def simulated(self, values: Floats, random: np.random.Generator) -> "MetaLikelihood":
        named = self.layout.named(values[:, self.layout.cell])
        z = self._x * named["d_prime"] / 2 - named["c"]
        upper = random.normal(z) > 0
        strength = named["m_ratio"] * np.where(upper, z, -z)
        rating = draw_ratings(strength, self._steps(named, upper), random)
        data = replace(self.data, choices=replace(self.data.choices, upper=upper), rating=rating)
        return MetaLikelihood(self.model, data, self.layout)
