"""The likelihood of choices and ratings, for any model: its observations, checks and plots."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Figure
from chronofit.designs.design import cross
from chronofit.designs.layout import Layout
from chronofit.inference.checks import Checks, Count, binned
from chronofit.inference.likelihood import Likelihood
from chronofit.tasks.confidence.plots import confidence_figures
from chronofit.tasks.confidence.scale import Scale
from chronofit.tasks.evidence.task import StimulusSession
from chronofit.tasks.ignored import graded
from chronofit.trials.table import fingerprint


@dataclass(frozen=True, eq=False)
class Ratings:
    """One participant's trials."""

    choices: StimulusSession
    rating: Ints
    scale: Scale

    @property
    def columns(self) -> tuple[Ints, Mask, Ints]:
        return self.choices.rows, self.choices.upper, self.rating


class RatingLikelihood(Likelihood):
    """An observation is all trials that share their cell, pattern and rating."""

    def __init__(self, data: Ratings, layout: Layout, pattern: Ints) -> None:
        """`pattern` tells trials apart by their choice, and by all else that the model reads."""
        self.data, self.layout, self.ratings = data, layout, len(data.scale)
        self.kind = f"choices and {self.ratings} ratings"
        self.fingerprint = fingerprint([data.choices.choice, data.rating.astype(float)])
        self.of_trial, self.leaders = cross((layout.cell, pattern, data.rating), len(pattern))
        self.cell, self.rating = layout.cell[self.leaders], data.rating[self.leaders]
        self.weights = np.bincount(self.of_trial).astype(float)

    @abstractmethod
    def chances(self, values: Floats) -> Floats:
        """[observation, rating], given the choice."""

    def table(self) -> pd.DataFrame:
        choices = self.data.choices
        return choices.table(confidence=self.data.scale.written(self.data.rating, choices.choice))

    def checks(self, values: Floats) -> Checks:
        """Ratings up to each point of the scale, for correct choices and errors, by strength."""
        choices, at_most = self.data.choices, self.chances(values).cumsum(axis=1)[self.of_trial]
        wrong = choices.choice * choices.place < 0
        groupings = {"point": choices.point, "condition": choices.condition}
        counts: dict[Hashable, Count] = {}
        for (name, group), rating in product(groupings.items(), range(self.ratings - 1)):
            seen, chance = self.data.rating <= rating, at_most[:, rating]
            counts |= binned((name, rating), 2 * group + wrong, seen, chance)
        return {"the model misses the confidence ratings": counts}

    def warnings(self, values: Floats) -> Sequence[str]:
        expected = (self.chances(values) @ np.arange(self.ratings))[self.of_trial]
        return self.data.choices.ignored(graded(self.data.rating, expected))

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        data, chances = self.data, self.chances(values)[self.of_trial]
        return confidence_figures(data.choices.task, data.scale.points, *data.columns, chances)
