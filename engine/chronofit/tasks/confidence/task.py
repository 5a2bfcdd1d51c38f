"""Choices with a rating of confidence, prepared for any model of both."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.designs.design import Design
from chronofit.inference.fitted import Fitted
from chronofit.results import Finding, Row
from chronofit.tasks.confidence.likelihood import RatingLikelihood, Ratings
from chronofit.tasks.confidence.plots import confidence_figures
from chronofit.tasks.confidence.scale import Scale
from chronofit.tasks.evidence.settings import RatingSettings
from chronofit.tasks.evidence.study import Study
from chronofit.tasks.evidence.task import StimulusTask
from chronofit.tasks.interface import Model, Task
from chronofit.trials.table import Trials


class RatingModel(Model[Ratings]):
    @abstractmethod
    def likelihood(self, data: Ratings) -> RatingLikelihood:
        """Of choice and rating together."""


class ConfidenceTask(Task):
    model: RatingModel

    def __init__(
        self, trials: Trials, settings: RatingSettings, designs: Mapping[str, Design]
    ) -> None:
        self.trials, self.scale = trials, Scale(Study(trials, settings), settings)
        self.choices = StimulusTask(trials, settings, designs, self.scale.lacks)
        """The same trials without their ratings."""
        self.colours = self.choices.colours

    def session(self, rows: Ints) -> Ratings:
        choices = self.choices.session(self.choices.usage.enough(rows))
        if np.ptp(rating := self.scale.rating[choices.rows]) == 0:
            raise Refusal("The same rating was given on every trial.")
        return Ratings(choices, rating, self.scale)

    def likelihood(self, rows: Ints) -> RatingLikelihood:
        return self.model.likelihood(self.session(rows))

    def conventions(self, rows: Ints | slice) -> Finding:
        return self.choices.conventions(rows)

    def trials_used(self, rows: Ints) -> Mapping[str, Sequence[Row]]:
        return self.choices.trials_used(rows)

    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        parts = [
            (*likelihood.data.columns, likelihood.chances(fitted.values)[likelihood.of_trial])
            for fitted in fits
            if isinstance(likelihood := fitted.likelihood, RatingLikelihood)
        ]
        joined = (np.concatenate(part) for part in zip(*parts, strict=True))
        return confidence_figures(self.choices, self.scale.points, *joined)
