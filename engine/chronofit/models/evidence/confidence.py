"""The type 2 model: the joint chance of a choice and its rating, with the type 1 fit held."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.designs.design import cross
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Constraint, Parameter
from chronofit.inference.checks import Checks, Count, binned
from chronofit.inference.likelihood import Likelihood
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import RESTART, feasible, local_maximum
from chronofit.models.evidence.psychometric import LAPSE, NOISE, ChoiceModel, draw_choices
from chronofit.models.evidence.ratings import STEP, Rater, between
from chronofit.tasks.evidence.plots import Sample, confidence_figures
from chronofit.tasks.evidence.settings import ConfidenceSettings
from chronofit.tasks.evidence.task import Experiment
from chronofit.tasks.ignored import graded
from chronofit.trials.table import fingerprint

MOST_GROUPS = 50
SPACING, STRONGEST = 0.08, 40.0
"""Of the strengths at which chances are computed, where trials have too many to take each."""
RAREST = 1e-12
"""Added to a rating's chance, which is a difference of numbers near 1."""


def lay_out(first: ChoiceModel, settings: ConfidenceSettings) -> Layout:
    experiment = first.observed.experiment
    ratings = 0 if settings.even_criteria else len(experiment.scale or ())
    designs = {"meta_noise": settings.meta_noise, "evidence_bias": settings.evidence_bias}
    designs |= {f"criterion_{number}": settings.criteria for number in range(1, ratings)}
    return Layout(_parameters(experiment, settings, ratings), designs, first.observed.trials)


def _parameters(
    experiment: Experiment, settings: ConfidenceSettings, ratings: int
) -> list[Parameter]:
    unit, size = ("", 1.0) if settings.source == "report" else (experiment.unit, experiment.typical)
    # A lognormal's SD grows very fast with its width, so it needs far more room.
    most = 8.0 if settings.source == "report" else 300 * size
    return [
        Parameter("meta_noise", "Metacognitive noise", unit, 0.0, most, size / 2, (0.0,), True),
        Parameter("evidence_bias", "Evidence bias", "", 0.02, 15.0, 1.0),
        *(
            Parameter(f"criterion_{n}", f"Criterion {n}", "", 0.0, 1.0, 0.25, (0.0, 1.0))
            for n in range(1, ratings)
        ),
    ]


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


class ConfidenceModel(Likelihood):
    """On a lapse, the rating is as random as the choice."""

    def __init__(self, first: ChoiceModel, held: Floats, layout: Layout, source: str) -> None:
        self.layout, self.source, self.link = layout, source, first.link
        self.observed = observed = first.observed
        self.name = source if first.name == "probit" else f"{source}-{first.name}"
        self.ratings = len(observed.experiment.scale or ())
        self.even = np.arange(1, self.ratings) / self.ratings
        """The criteria, if the layout has none."""
        self.kind = f"choices and {self.ratings} ratings"
        self.fingerprint = fingerprint([observed.choice, observed.rating.astype(float)])
        self.of_trial, own = cross((layout.cell, first.of_trial, observed.rating), len(layout.cell))
        self.cell, self.weights = layout.cell[own], np.bincount(self.of_trial).astype(float)
        self.rating, self._in_first = observed.rating[own], first.of_trial[own]
        self.hold(first, held)

    def hold(self, first: ChoiceModel, held: Floats) -> None:
        """Rest on these coefficients of the type 1 model."""
        self.first, self.held = first, held
        values = first.layout.bounded(held)
        noise, lapse = values[[NOISE, LAPSE]][:, first.cell[self._in_first]]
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
        own = values[:, cell]
        criteria = own[2:] if len(own) > 2 else self.even
        return Rater(self.source, self.link, own[0] / unit, own[1], criteria)

    def chances(self, values: Floats) -> Floats:
        """[observation, rating], given the choice."""
        found = np.empty((len(self.cell), self.ratings))
        for group in self._groups:
            rater = self._rater(values, group.cell, group.unit)
            t, mixing = rater.mixing(group.strengths)
            logs = np.log(np.maximum(mixing @ between(rater.below(t)[0]), 0) + RAREST)
            found[group.rows] = np.exp(np.einsum("os,osr->or", group.shares, logs[group.places]))
        attentive = self._attentive[:, None]
        return np.asarray(attentive * found + (1 - attentive) / self.ratings)

    def log_likelihood(self, values: Floats) -> Floats:
        return self.gradient(values)[0]

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        logs, slopes = np.empty(len(self.cell)), np.zeros((len(values), len(self.cell)))
        free = set(self.layout.owner.tolist())
        for group in self._groups:
            rater, rows = self._rater(values, group.cell, group.unit), group.rows
            t, mixing = rater.mixing(group.strengths)
            below, density = rater.below(t, with_density=2 in free)
            chance = np.maximum(mixing @ between(below), 0) + RAREST
            rating = self.rating[rows]

            def own(table: Floats, group: Group = group, rating: Ints = rating) -> Floats:
                return np.asarray((table[group.places, rating[:, None]] * group.shares).sum(axis=1))

            logs[rows] = own(np.log(chance))
            for index, name, unit in ((0, "noise", group.unit), (1, "evidence_bias", 1.0)):
                if index in free:
                    moved = replace(rater, **{name: getattr(rater, name) + STEP}).below(t)[0]
                    slopes[index, rows] = own(mixing @ between(moved - below, 0) / chance)
                    slopes[index, rows] /= STEP * unit
            if 2 in free:
                # A rating lies above the criterion before it and below its own.
                moving = np.pad(mixing @ density, ((0, 0), (1, 1)))
                for shift, sign in ((0, -1), (1, 1)):
                    real = (rating + shift > 0) & (rating + shift < self.ratings)
                    found = sign * own(moving[:, shift : shift + self.ratings] / chance)
                    slopes[rating[real] + shift + 1, rows[real]] = found[real]
        attentive = self._attentive * np.exp(logs)
        total = attentive + np.maximum(1 - self._attentive, 0) / self.ratings
        return self._choice + np.log(total), slopes * (attentive / total)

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
        found, tried = [], [(0.25, bias), (1.0, bias)]
        if self.layout.matrices["evidence_bias"].k:
            tried += [(4.0, 0.5), (0.5, 3.0)]
        for noise, bias in tried:
            drawn = Rater(self.source, self.link, noise, bias, shares).draw(t, random)
            # Ties at either end would give a rating no chance at all.
            criteria = 0.998 * np.quantile(drawn, shares) + 0.002 * shares
            found.append(np.array([noise * self._groups[0].unit, bias, *criteria]))
        return [start[: len(self.layout.parameters)] for start in found]

    def _refitted(self, first: ChoiceModel) -> Floats:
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

    def simulated(self, values: Floats, random: np.random.Generator) -> "ConfidenceModel":
        first, x = self.first, self.observed.x
        own = first.layout.bounded(self.held)[:, first.layout.cell]
        choice, t, lapsed = draw_choices(own, x, first.reach, self.link, random)
        rating = random.integers(self.ratings, size=len(x))
        for group in self._groups:
            rows = np.isin(self.of_trial, group.rows) & ~lapsed
            rater = self._rater(values, group.cell, group.unit)
            rating[rows] = np.searchsorted(rater.criteria, rater.draw(t[rows], random))
        first = ChoiceModel(replace(self.observed, choice=choice, rating=rating), first.layout)
        return ConfidenceModel(first, self._refitted(first), self.layout, self.source)

    def table(self) -> pd.DataFrame:
        own, scale = self.observed, self.observed.experiment.scale
        assert scale
        return own.table(confidence=scale.written(own.rating, own.choice))

    def sample(self, values: Floats) -> Sample:
        return Sample(self.observed, self.chances(values)[self.of_trial])

    def checks(self, values: Floats) -> Checks:
        """Ratings up to each point of the scale, for correct choices and errors, by strength."""
        observed, at_most = self.observed, self.sample(values).predicted.cumsum(axis=1)
        wrong = observed.choice * observed.place < 0
        groupings = {"point": observed.point, "condition": observed.condition}
        counts: dict[Hashable, Count] = {}
        for (name, group), rating in product(groupings.items(), range(self.ratings - 1)):
            seen, chance = observed.rating <= rating, at_most[:, rating]
            counts |= binned((name, rating), 2 * group + wrong, seen, chance)
        return {"the model misses the confidence ratings": counts}

    def warnings(self, values: Floats) -> Sequence[str]:
        expected = self.sample(values).predicted @ np.arange(self.ratings)
        return self.observed.ignored(graded(self.observed.rating, expected))

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        return confidence_figures([self.sample(values)])
