"""What experiments with durations and with pulses share: the units, and the trials used."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure, Layer
from chronofit.core.words import listed
from chronofit.designs.design import MOST_LISTED, Design, within_people
from chronofit.designs.parameters import Parameter
from chronofit.inference.fitted import Fitted
from chronofit.inference.statistics import mean_of
from chronofit.results import Finding
from chronofit.tasks.choice.task import ChoiceTask
from chronofit.tasks.coding import Coding
from chronofit.tasks.groups import Groups
from chronofit.tasks.ignored import Spare, chosen
from chronofit.tasks.outcomes import with_outcomes
from chronofit.tasks.usage import Usage, predictors
from chronofit.trials.table import Trials

OUTCOMES = ("rt_ms", "response", "correct")
LAPSES = Parameter(
    "lapses", "Share of lapses", "", 0.0, 0.6, 0.15, (0.0,), default=0.02, label="Lapses",
    help="The share of blind guesses. By default it is fitted if the evidence has many levels.",
    design=None,
)  # fmt: skip


def advantage_design(trials: Trials, coding: Coding) -> Design:
    """A line through signed evidence; otherwise a value for each of a few levels."""
    stimulus = trials.numbers("stimulus")[trials.kept]
    stimulus = stimulus[np.isfinite(stimulus)]
    term = "abs(stimulus)" if coding.accuracy else "stimulus"
    levels = np.unique(np.abs(stimulus) if coding.accuracy else stimulus)
    if len(levels) < 2:
        return Design()
    line = len(levels) > MOST_LISTED // 2 or (levels[0] < 0 and coding.alternatives == 2)
    return Design.parse(f"1 + {term}" if line else f"0 + C({term})")


class TimedChoice(ChoiceTask):
    lapse = LAPSES
    convention: str
    """What sets the scale, and how the inputs were read."""

    def __init__(
        self,
        trials: Trials,
        coding: Coding,
        designs: Mapping[str, Design],
        evidence: Floats,
        reasons: Mapping[str, Mask],
    ) -> None:
        """`reasons` say which trials this kind of fit cannot use."""
        if coding.alternatives > 2:
            raise Refusal(f"This model takes two alternatives, not {coding.alternatives}.")
        self.trials, self.coding = trials, coding
        # Without easy trials beside hard ones, lapses look like any other limit on accuracy.
        lapses = Design.parse("~ 1" if len(np.unique(np.abs(evidence).round(9))) > 3 else "0")
        self.designs = {"advantage": advantage_design(trials, coding), "lapses": lapses}
        self.designs |= within_people(designs, trials)
        levels = predictors(trials, self.designs.values(), OUTCOMES)
        self.usage = Usage(trials, {**reasons, "neither response": coding.choice < 0}, levels)
        self.usage.require_some()
        self._spare = Spare(trials, (item.variable.column for item in levels))
        self._conditions = Groups.by_design(trials, self.usage.used, levels)

    def table(self, rows: Ints, upper: Mask) -> pd.DataFrame:
        return with_outcomes(self.trials.take(rows), upper.astype(np.int64), self.coding.responses)

    def ignored(self, rows: Ints, upper: Mask, chance: Floats, side: Floats) -> list[str]:
        """`side` is above zero where the evidence favours the upper response."""
        right = chosen(upper == (side > 0), np.where(side > 0, chance, 1 - chance))
        cells = self._conditions.of_trial[rows]
        return self._spare.flags(rows, cells, chosen(upper, chance), right)

    def conventions(self, rows: Ints | slice) -> Finding:
        units = f"responses {listed(self.coding.outcomes)}"
        if self.coding.accuracy:
            units = "the correct answer, and 1 wrong one"
        return Finding(
            f"The units stand for {units}.",
            f"{self.convention} {self.usage.in_words(rows)}".strip(),
        )

    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        """The mean of the participants' figures, over those who have each point."""
        return [
            replace(same[0], layers=(*map(_mean, zip(*(it.layers for it in same), strict=True)),))
            for same in zip(*(fitted.curves for fitted in fits), strict=True)
        ]


def _mean(layers: Sequence[Layer]) -> Layer:
    points = np.array([(item.x, item.y) for item in layers])
    known = np.isfinite(points).sum(axis=0)
    x, y = np.nansum(points, axis=0) / np.where(known, known, np.nan)
    if layers[0].lower is None or len(layers) == 1:
        return replace(layers[0], x=x, y=y)
    lower, upper = np.array([mean_of(heights).interval for heights in points[:, 1].T]).T
    return replace(layers[0], x=x, y=y, lower=lower, upper=upper)
