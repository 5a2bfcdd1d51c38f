"""The likelihood of choices, for any model of them.

    P(choice) = lapse / 2 + (1 - lapse) F(c z)

c is 1 for the upper response and -1 for the lower, z is the model's strength and F its link.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Mask
from chronofit.core.figures import Figure
from chronofit.designs.design import cross
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Values
from chronofit.inference.checks import Checks
from chronofit.inference.likelihood import Likelihood, Totals
from chronofit.tasks.choice.model import ChoiceModel, Prediction, Session

LAPSE = -1
"""Its row of the values, after the model's."""
LARGEST_LOG = 30.0
"""Keeps the gradient finite for a choice that is all but impossible."""


class ChoiceLikelihood(Likelihood):
    """Trials that share their cell and inputs are a pattern. With a choice, an observation."""

    kind = "choices"
    given_starts: Sequence[Floats] = ()
    """In place of the model's."""

    def __init__(
        self, model: ChoiceModel[Any, Any], session: Session[Any], layout: Layout, fingerprint: str
    ) -> None:
        self.model, self.layout, self.fingerprint = model, layout, fingerprint
        self.name, self.ridge, self.step = model.name, model.ridge, model.step
        levels = (np.unique(row, return_inverse=True)[1] for row in session.features())
        self.pattern_of_trial, first = cross([layout.cell, *levels], len(session.rows))
        self.inputs, self._pattern_cell = session.inputs(session.rows[first]), layout.cell[first]
        self._free = {layout.parameters[row].name for row in layout.owner}
        self._observe(session)

    def _observe(self, session: Session[Any]) -> None:
        self.session = session
        codes = self.pattern_of_trial, session.upper.astype(np.int64)
        self.of_trial, first = cross(codes, len(session.rows))
        self.cell, self.weights = self.layout.cell[first], np.bincount(self.of_trial).astype(float)
        self.pattern, self.choice = self.pattern_of_trial[first], 2.0 * session.upper[first] - 1

    def by_pattern(self, values: Floats) -> Values:
        """With a column for each pattern, or one for all."""
        return self.layout.named(values if values.shape[1] == 1 else values[:, self._pattern_cell])

    def strength(self, values: Floats) -> Floats:
        """Of each observation, towards the choice that was made."""
        return self.choice * self.model.strength(self.by_pattern(values), self.inputs)[self.pattern]

    def with_lapses(self, values: Floats, logs: Floats) -> Floats:
        """From each observation's log chance without lapses."""
        if not values[LAPSE].any():
            return logs
        lapse = values[LAPSE, self.cell]
        return np.asarray(np.logaddexp(np.log(lapse / 2 + 1e-300), np.log1p(-lapse) + logs))

    def log_likelihood(self, values: Floats) -> Floats:
        return self.with_lapses(values, self.model.link.log_cdf(self.strength(values)))

    @classmethod
    def together(cls, people: Sequence[Self]) -> Totals:
        whole = copy.copy(people[0])
        whole.inputs = whole.model.joined([item.inputs for item in people])
        if whole.inputs is None:
            return super().together(people)
        sizes = np.array([(len(it.layout.first), len(it._pattern_cell)) for it in people])
        cells, patterns = (sizes.cumsum(axis=0) - sizes).T
        for name, firsts in (("cell", cells), ("_pattern_cell", cells), ("pattern", patterns)):
            parts = [getattr(item, name) + at for item, at in zip(people, firsts, strict=True)]
            setattr(whole, name, np.concatenate(parts))
        whole.choice = np.concatenate([item.choice for item in people])
        weights = np.concatenate([item.weights for item in people])
        starts = np.cumsum([0, *(len(item.cell) for item in people[:-1])])
        return lambda values: np.add.reduceat(whole.log_likelihood(values) * weights, starts)

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        known = self.model.gradient(self.by_pattern(values), self.inputs, self._free)
        if known is None:
            return super().gradient(values)
        link, z = self.model.link, self.strength(values)
        logs = link.log_cdf(z)
        terms = self.with_lapses(values, logs)
        by_strength = np.exp(np.minimum(link.log_pdf(z) - terms, LARGEST_LOG))
        by_strength *= self.choice * (1 - values[LAPSE, self.cell])
        gradient = np.zeros((len(values), len(z)))
        for name, derivative in known.items():
            gradient[self.layout.index[name]] = by_strength * derivative[self.pattern]
        if self.layout.parameters[LAPSE].name in self._free:
            gradient[LAPSE] = (0.5 - np.exp(logs)) * np.exp(np.minimum(-terms, LARGEST_LOG))
        return terms, gradient

    def starts(self) -> Sequence[Floats]:
        return self.given_starts or [*map(self.layout.filled, self.model.starts(self.session))]

    def predicted(self, values: Floats) -> Prediction:
        def chance(named: Values, inputs: Any) -> Floats:
            lapse, strength = named.matrix[LAPSE], self.model.strength(named, inputs)
            return np.asarray(lapse / 2 + (1 - lapse) * self.model.link.cdf(strength))

        return Prediction(
            chance(self.by_pattern(values), self.inputs)[self.pattern_of_trial],
            self.layout,
            lambda cell, inputs: chance(self.layout.named(values[:, [cell]]), inputs),
        )

    def with_choices(self, upper: Mask) -> Self:
        other = copy.copy(self)
        other._observe(replace(self.session, upper=upper))
        return other

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        chance = self.predicted(values).chance
        return self.with_choices(random.random(len(chance)) < chance)

    def table(self) -> pd.DataFrame:
        return self.session.table()

    def checks(self, values: Floats) -> Checks:
        return self.session.checks(self.predicted(values))

    def warnings(self, values: Floats) -> Sequence[str]:
        return self.session.warnings(self.predicted(values))

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        return self.session.figures(self.predicted(values))
