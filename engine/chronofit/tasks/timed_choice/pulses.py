"""Choices on evidence that varies within a trial, and the weight that each moment gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.designs.design import Design
from chronofit.inference.checks import MISSES_CURVE, Checks, binned
from chronofit.inference.statistics import Z95
from chronofit.tasks.choice.likelihood import ChoiceLikelihood
from chronofit.tasks.choice.model import Prediction, Session
from chronofit.tasks.coding import code
from chronofit.tasks.groups import Groups
from chronofit.tasks.timed_choice.pulse_table import PULSE_SETTINGS, Pulses, read_pulses
from chronofit.tasks.timed_choice.settings import PulseSettings
from chronofit.tasks.timed_choice.task import TimedChoice
from chronofit.trials.table import Trials

PARTS = 5
"""Temporal weights are measured in this many parts of the trial."""


class PulseInputs(NamedTuple):
    pulses: Pulses
    crowding: float
    """The participant's time in trials, over their time in pulses."""


class PulseTask(TimedChoice):
    def __init__(
        self, trials: Trials, settings: PulseSettings, designs: Mapping[str, Design]
    ) -> None:
        coding = code(trials, settings.upper, race=True, signed=True, reads_stimulus=False)
        self.pulses = pulses = read_pulses(trials, settings)
        self.attached = bool(settings.pulses)
        self.convention = f"Each unit's noise is 1. {pulses.source}"
        widths = pulses.offset - pulses.onset
        self.evidence, self.lit = pulses.summed(pulses.size * widths), pulses.summed(widths)
        usable = trials.kept & pulses.known & (pulses.end > 0)
        numbers = np.bincount(pulses.trial, minlength=len(trials))[usable]
        gaps = self.lit[usable].sum() < 0.8 * pulses.end[usable].sum()
        varied = len(np.unique(numbers[numbers > 0])) > 1
        designs = {"pulse_noise": Design.parse("~ 1" if gaps and varied else "0"), **designs}
        reasons = {"without readable pulses": ~pulses.known, "no duration": ~(pulses.end > 0)}
        super().__init__(trials, coding, designs, self.evidence[usable], reasons)
        axis = Axis("Summed evidence", "size x seconds")
        self.sums = Groups.along(self.evidence.round(9), self.usage.used, axis, 12, 9)

    def session(self, rows: Ints) -> "PulseSession":
        pulses = self.pulses.of(rows)
        if not (pulses.size * (pulses.offset - pulses.onset)).any():
            raise Refusal("These trials have no pulses.")
        return PulseSession(rows, self.coding.choice[rows] == 1, self, pulses)

    def likelihood(self, rows: Ints) -> ChoiceLikelihood:
        likelihood = super().likelihood(rows)
        likelihood.outdated = PULSE_SETTINGS if self.attached else ()
        return likelihood


@dataclass(frozen=True, eq=False)
class PulseSession(Session[PulseInputs]):
    task: PulseTask
    pulses: Pulses

    def inputs(self, rows: Ints) -> PulseInputs:
        crowding = self.pulses.end.sum() / self.task.lit[self.rows].sum()
        return PulseInputs(self.task.pulses.of(rows), float(crowding))

    def features(self) -> Floats:
        """Trials with several pulses are seldom alike, so they are not compared."""
        pulses = self.pulses
        if np.bincount(pulses.trial).max() > 1:
            return np.arange(len(self.rows), dtype=float)[None]
        return np.array(
            [pulses.end, *map(pulses.summed, (pulses.size, pulses.onset, pulses.offset))]
        )

    def table(self) -> pd.DataFrame:
        """Pulses from a second table become columns, since new participants are not in it."""
        table = self.task.table(self.rows, self.upper)
        return table.assign(**self.pulses.columns()) if self.task.attached else table

    def _weights(self, predicted: Prediction) -> tuple[Floats, Floats, Floats]:
        """By part of the trial: the choices' weights, their standard errors, and the model's.

        The same logistic regression is run on the choices and on the model's probabilities.
        """
        pulses, layout = self.pulses, predicted.layout
        edges = np.linspace(0, 1, PARTS + 1)[:, None] * pulses.end[pulses.trial]
        inside = np.diff(np.clip(edges, pulses.onset, pulses.offset), axis=0).round(9)
        parts = np.array([pulses.summed(pulses.size * row) for row in inside])
        lit = parts.std(axis=1) > 0.01 * parts.std(axis=1).max()
        steady = layout.rows("advantage")[layout.cell].T
        columns = np.vstack([parts[lit], steady[steady.any(axis=1)]]).T
        seen, expected = np.full((2, 2, PARTS), np.nan)
        seen[:, lit] = _logistic(columns, self.upper.astype(float))[:, : lit.sum()]
        expected[:, lit] = _logistic(columns, predicted.chance)[:, : lit.sum()]
        return seen[0], seen[1], expected[0]

    def figures(self, predicted: Prediction) -> tuple[Figure, ...]:
        (seen, se, expected), sums = self._weights(predicted), self.task.sums
        x, lit = 100 * (np.arange(PARTS) + 0.5) / PARTS, np.isfinite(expected)
        line = np.interp(x, x[lit], expected[lit]) if lit.any() else expected
        weights = (
            layer("horizontal", "None", np.nan, 0, "faint", legend=False),
            layer("dashes", "Model", x, line, 0),
            layer("points", "Data", x, seen, 0, interval=(seen - Z95 * se, seen + Z95 * se)),
        )
        choices = (
            layer("dashes", "Model", sums.x, sums.means(self.rows, predicted.chance), 0),
            layer("points", "Data", sums.x, sums.means(self.rows, self.upper.astype(float)), 0),
        )
        time = Axis("Time in the trial", "%", span=(0, 100))
        share = Axis(f"Share of: {self.task.coding.labels[1].lower()}", span=(0, 1))
        return (
            Figure("temporal_weights", "Temporal weights", time, Axis("Logistic weight"), weights),
            Figure("pulse_choices", "Choices", sums.axis, share, choices),
        )

    def checks(self, predicted: Prediction) -> Checks:
        sums = self.task.sums.of_trial[self.rows]
        return {MISSES_CURVE: binned("evidence", sums, self.upper, predicted.chance)}

    def warnings(self, predicted: Prediction) -> Sequence[str]:
        side = np.sign(self.task.evidence[self.rows])
        reasons = self.task.ignored(self.rows, self.upper, predicted.chance, side)
        seen, se, expected = self._weights(predicted)
        squares = ((seen - expected) / se) ** 2
        if special.chdtrc(max(np.isfinite(squares).sum() - 2, 1), np.nansum(squares)) < 0.001:
            reasons.insert(0, "the model misses the temporal weights")
        return reasons


def _logistic(columns: Floats, outcome: Floats) -> Floats:
    """Coefficients and standard errors by Newton's method. A slight ridge keeps them finite."""
    sizes = np.sqrt((columns**2).mean(axis=0))
    x, weights, ridge = columns / sizes, np.zeros(len(sizes)), 0.01 * np.eye(len(sizes))
    for _ in range(12):
        p = special.expit(x @ weights)
        inverse = np.linalg.inv((x.T * (p * (1 - p))) @ x + ridge)
        weights += inverse @ (x.T @ (outcome - p) - ridge @ weights)
    return np.asarray(np.array([weights, np.sqrt(np.diag(inverse))]) / sizes)
