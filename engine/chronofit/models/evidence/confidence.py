"""ReMeta's type 2 model (Guggenmos, 2022): a choice and its rating, with the type 1 fit held.

P(choice, rating) = P(choice) x the integral of P(rating | t) p(t | choice), over the size t of the
decision value. `ratings.py` has both terms.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.designs.design import cross
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Constraint, Parameter
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import RESTART, feasible, local_maximum, maximise
from chronofit.models.evidence.psychometric import Psychometric, draw_choices
from chronofit.models.evidence.ratings import STEP, Rater, between
from chronofit.models.evidence.threshold import search
from chronofit.tasks.choice.likelihood import ChoiceLikelihood
from chronofit.tasks.confidence.likelihood import RatingLikelihood, Ratings
from chronofit.tasks.confidence.task import RatingModel
from chronofit.tasks.interface import Start

MOST_GROUPS = 50
SPACING, STRONGEST = 0.08, 40.0
"""Of the strengths at which chances are computed, where trials have too many to take each."""
RAREST = 1e-12
"""Added to a rating's chance, which is a difference of numbers near 1."""


class Confidence(RatingModel):
    title = "Confidence model"
    parameters = (
        Parameter(
            "meta_noise", "Metacognitive noise", "", 0.0, 8.0, 0.5, (0.0,), True, default=0.3,
            help="How noisy confidence is.", folded=False,
        ),
        Parameter(
            "evidence_bias", "Evidence bias", "", 0.02, 15.0, default=1.0, design="1",
            help="Multiplies the evidence for confidence: above 1 is overconfident.",
        ),
        Parameter(
            "criteria", "Criteria", "", 0.0, 1.0, 0.25, (0.0, 1.0),
            help="The levels of confidence between ratings.",
        ),
    )  # fmt: skip

    def __init__(self, source: str, even: bool) -> None:
        """With `even`, the criteria are held at equal steps."""
        self.name, self.even = source, even

    def parameters_for(self, data: Ratings) -> Sequence[Parameter]:
        (noise, bias, criteria), task = self.parameters, data.choices.task
        if self.name != "report":
            # A lognormal's SD grows very fast with its width, so it needs far more room.
            noise = replace(noise, unit=task.unit, high=300 * task.typical, scale=task.typical / 2)
        numbers = () if self.even else range(1, len(data.scale))
        each = (replace(criteria, name=f"criterion_{n}", title=f"Criterion {n}") for n in numbers)
        return noise, bias, *each

    def starts(self, data: Ratings) -> Sequence[Start]:
        """They depend on the type 1 fit, so the likelihood has them."""
        return ()

    def likelihood(self, data: Ratings) -> "SecondStage":
        task = data.choices.task
        first = task.with_model(Psychometric(task.study.link)).likelihood(data.choices.rows)
        search(first)
        return self.resting_on(first, maximise(Objective(first)).coefficients, data)

    def resting_on(self, first: ChoiceLikelihood, held: Floats, data: Ratings) -> "SecondStage":
        """With these coefficients of the type 1 model."""
        task, parameters = data.choices.task, self.parameters_for(data)
        designs = {
            it.name: task.designs.get(it.name, task.designs["criteria"]) for it in parameters
        }
        layout = Layout(parameters, designs, task.trials.take(data.choices.rows))
        return SecondStage(data, layout, first, held, self.name)


@dataclass(frozen=True, eq=False)
class Group:
    """Observations that share a rater. Their log chances are weighted sums over `strengths`."""

    rows: Ints
    cell: int
    unit: float
    """Of the metacognitive noise."""
    strengths: Floats
    places: Ints
    shares: Floats

    def read(self, table: Floats, ratings: Ints) -> Floats:
        """Each observation's entry in a table of [strength, rating]."""
        return np.asarray((table[self.places, ratings[self.rows, None]] * self.shares).sum(axis=1))


def _stencil(strength: Floats) -> tuple[Floats, Ints, Floats]:
    """Each distinct strength; or a grid, with the weights of cubic interpolation."""
    strength = np.clip(strength, -STRONGEST, STRONGEST)
    distinct, place = np.unique(strength, return_inverse=True)
    size = int(np.ptp(distinct) / SPACING) + 4
    if len(distinct) <= size:
        return distinct, place[:, None], np.ones((len(place), 1))
    u, whole = np.modf((strength - distinct[0]) / SPACING)
    shares = [
        -u * (u - 1) * (u - 2) / 6,
        (u + 1) * (u - 1) * (u - 2) / 2,
        -(u + 1) * u * (u - 2) / 2,
        (u + 1) * u * (u - 1) / 6,
    ]
    places = whole.astype(np.int64)[:, None] + np.arange(4)
    return distinct[0] + SPACING * np.arange(-1, size - 1), places, np.column_stack(shares)


class SecondStage(RatingLikelihood):
    """On a lapse, the rating is as random as the choice."""

    call_seconds = 2e-4

    def __init__(
        self, data: Ratings, layout: Layout, first: ChoiceLikelihood, held: Floats, source: str
    ) -> None:
        super().__init__(data, layout, first.of_trial)
        self.source, self.link = source, first.model.link
        self.name = source if first.name == "probit" else f"{source}-{first.name}"
        self.even = np.arange(1, self.ratings) / self.ratings
        """The criteria, if the layout has none."""
        self._in_first = first.of_trial[self.leaders]
        self.hold(first, held)

    def hold(self, first: ChoiceLikelihood, held: Floats) -> None:
        """Rest on these coefficients of the type 1 model."""
        self.first, self.held = first, held
        values = first.layout.bounded(held)
        named = first.layout.named(values[:, first.cell[self._in_first]])
        noise, lapse = named["noise"], named["lapse"]
        self._strength = first.strength(values)[self._in_first]
        self._choice = first.log_likelihood(values)[self._in_first]
        self._attentive = (1 - lapse) * np.exp(self.link.log_cdf(self._strength) - self._choice)
        unit = np.ones(len(noise)) if self.source == "report" else noise
        group, leaders = cross((self.cell, np.unique(unit, return_inverse=True)[1]), len(unit))
        if len(leaders) > MOST_GROUPS:
            raise Refusal(
                f"The designs give {len(leaders):,} different sets of confidence parameters, and "
                f"a fit takes {MOST_GROUPS}. Cut a covariate into a few levels."
            )
        self._groups = [
            Group(rows, int(self.cell[at]), float(unit[at]), *_stencil(self._strength[rows]))
            for number, at in enumerate(leaders)
            for rows in [np.flatnonzero(group == number)]
        ]

    def _rater(self, values: Floats, cell: int, unit: float) -> Rater:
        noise, bias, criteria = values[0, cell], values[1, cell], values[2:, cell]
        return Rater(
            self.source, self.link, noise / unit, bias, criteria if len(criteria) else self.even
        )

    def _log_chances(self, values: Floats, group: Group) -> Floats:
        """[strength, rating], without lapses."""
        rater = self._rater(values, group.cell, group.unit)
        t, mixing = rater.mixing(group.strengths)
        return np.log(np.maximum(mixing @ between(rater.below(t)[0]), 0) + RAREST)

    def _with_lapses(self, chances: Floats) -> Floats:
        """The last axis runs over the observations."""
        return self._attentive * chances + np.maximum(1 - self._attentive, 0) / self.ratings

    def chances(self, values: Floats) -> Floats:
        logs = np.empty((len(self.cell), self.ratings))
        for group in self._groups:
            table = self._log_chances(values, group)[group.places]
            logs[group.rows] = np.einsum("os,osr->or", group.shares, table)
        return self._with_lapses(np.exp(logs.T)).T

    def log_likelihood(self, values: Floats) -> Floats:
        logs = np.empty(len(self.cell))
        for group in self._groups:
            logs[group.rows] = group.read(self._log_chances(values, group), self.rating)
        return self._choice + np.log(self._with_lapses(np.exp(logs)))

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        logs, gradient = np.empty(len(self.cell)), np.zeros((len(values), len(self.cell)))
        free = set(self.layout.owner.tolist())
        for group in self._groups:
            rater, rows = self._rater(values, group.cell, group.unit), group.rows
            t, mixing = rater.mixing(group.strengths)
            below, density = rater.below(t, with_density=2 in free)
            chance = np.maximum(mixing @ between(below), 0) + RAREST
            rating = self.rating[rows]
            read = partial(group.read, ratings=self.rating)
            logs[rows] = read(np.log(chance))
            for index, name, unit in ((0, "noise", group.unit), (1, "evidence_bias", 1.0)):
                if index in free:
                    moved = replace(rater, **{name: getattr(rater, name) + STEP}).below(t)[0]
                    gradient[index, rows] = read(mixing @ between(moved - below, 0) / chance)
                    gradient[index, rows] /= STEP * unit
            if 2 in free:
                # A rating lies above the criterion before it and below its own.
                moving = np.pad(mixing @ density, ((0, 0), (1, 1)))
                for shift, sign in ((0, -1), (1, 1)):
                    real = (rating + shift > 0) & (rating + shift < self.ratings)
                    change = sign * read(moving[:, shift : shift + self.ratings] / chance)
                    gradient[rating[real] + shift + 1, rows[real]] = change[real]
        total = self._with_lapses(np.exp(logs))
        return self._choice + np.log(total), gradient * (self._attentive * np.exp(logs) / total)

    def constraints(self) -> Sequence[Constraint]:
        names = [item.name for item in self.layout.parameters[2:]]
        rule = "each criterion lies above the one before"
        return [Constraint({high: 1, low: -1}, 0.0, rule) for low, high in pairwise(names)]

    def starts(self) -> Sequence[Floats]:
        """Criteria that cut noisy confidence into the ratings' shares, at a few levels of noise."""
        counts = np.bincount(self.rating, self.weights, self.ratings) + 0.5
        shares, random = np.cumsum(counts)[:-1] / counts.sum(), np.random.default_rng(0)
        strength = random.choice(self._strength, 1000, p=self.weights / self.weights.sum())
        tails = self.link.cdf(np.maximum(strength, -6)) * random.uniform(1e-6, 1, 1000)
        t = np.abs(np.maximum(strength, -6) - self.link.quantile(tails))
        bias = float(self.layout.offset[1].mean()) or 1.0
        starts, tried = [], [(0.25, bias), (1.0, bias)]
        if self.layout.matrices["evidence_bias"].k:
            tried += [(4.0, 0.5), (0.5, 3.0)]
        for noise, bias in tried:
            drawn = Rater(self.source, self.link, noise, bias, shares).draw(t, random)
            # Ties at either end would give a rating no chance at all.
            criteria = 0.998 * np.quantile(drawn, shares) + 0.002 * shares
            starts.append(np.array([noise * self._groups[0].unit, bias, *criteria]))
        return [start[: len(self.layout.parameters)] for start in starts]

    def _refitted(self, first: ChoiceLikelihood) -> Floats:
        objective = Objective(first)
        return local_maximum(
            objective, feasible(objective, first.layout.widened(self.held, RESTART))
        ).coefficients

    def resampled(self, random: np.random.Generator) -> Self:
        """The type 1 model is fitted again too, so that its uncertainty counts."""
        other, first = super().resampled(random), copy.copy(self.first)
        first.weights = np.bincount(self._in_first, other.weights, len(first.cell)).astype(float)
        other.hold(first, self._refitted(first))
        return other

    def simulated(self, values: Floats, random: np.random.Generator) -> "SecondStage":
        first, choices = self.first, self.data.choices
        held = first.layout.named(first.layout.bounded(self.held)[:, first.layout.cell])
        upper, t, lapsed = draw_choices(held, choices.inputs(choices.rows), self.link, random)
        rating = random.integers(self.ratings, size=len(upper))
        for group in self._groups:
            rows = np.isin(self.of_trial, group.rows) & ~lapsed
            rater = self._rater(values, group.cell, group.unit)
            rating[rows] = np.searchsorted(rater.criteria, rater.draw(t[rows], random))
        first = first.with_choices(upper)
        data = replace(self.data, choices=replace(choices, upper=upper), rating=rating)
        return SecondStage(data, self.layout, first, self._refitted(first), self.source)
