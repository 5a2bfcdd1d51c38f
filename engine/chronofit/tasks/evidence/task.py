"""The trials that a fit sees: signed evidence, a choice, perhaps a rating, and a condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.words import p_value
from chronofit.designs.design import Design
from chronofit.inference.statistics import LEVEL
from chronofit.results import Finding
from chronofit.tasks.confidence.scale import Scale
from chronofit.tasks.evidence.linearization.linearize import (
    Tally,
    apply_curve,
    saved_curve,
    usual_linearization,
)
from chronofit.tasks.evidence.linearization.within import Cells, fit_given
from chronofit.tasks.evidence.settings import PsychometricSettings
from chronofit.tasks.evidence.study import COLUMN, Study
from chronofit.tasks.ignored import Outcome, Spare
from chronofit.tasks.outcomes import with_outcomes
from chronofit.tasks.usage import conditions_of, listable, predictors
from chronofit.trials.table import Trials

OUTCOMES = ("response", "correct", "confidence")
MOST_STRENGTHS = 6
"""For the check of fit, more strengths of stimulus are gathered into this many."""


@dataclass(frozen=True, eq=False)
class Observed:
    """One participant's trials, all of them used."""

    experiment: "Experiment"
    trials: Trials
    x: Floats
    place: Floats
    """Orders the stimuli as `x` does, and is equal at equal levels even after cross-fitting."""
    choice: Floats
    rating: Ints
    condition: Ints
    rows: Ints

    def ignored(self, *outcomes: Outcome) -> list[str]:
        return self.experiment.spare.flags(self.rows, self.condition, *outcomes)

    @property
    def point(self) -> Ints:
        """Each trial's condition and strength of stimulus, numbered alike for every participant."""
        return np.asarray(self.condition * MOST_STRENGTHS + self.experiment.strength[self.rows])

    def table(self, **numbers: Floats) -> pd.DataFrame:
        responses = self.experiment.study.responses
        choice = self.choice if responses else self.choice * self.place
        return with_outcomes(self.trials, (choice > 0).astype(np.int64), responses, **numbers)


class Experiment:
    """A study as the fits read it."""

    def __init__(
        self,
        trials: Trials,
        settings: PsychometricSettings,
        designs: Mapping[str, Design],
        scale: Scale | None = None,
    ) -> None:
        self.settings, self.designs, self.scale = settings, designs, scale
        levels = predictors(trials, designs.values(), OUTCOMES)
        self.study = study = Study(trials, settings, scale.lacks if scale else {}, levels)
        read = ["stimulus", study.column, study.difficulty, *(it.variable.column for it in levels)]
        self.spare = Spare(trials, read)
        self.notes: list[Finding] = []
        self.linearized = settings.linearize or not study.proportional or bool(settings.curve)
        self.x = self._linearized() if self.linearized else study.side * study.magnitude
        self.reach = float(np.abs(self.x[study.used]).max())
        self.unit = "evidence" if self.linearized else "stimulus units"
        self.axis = "Linearized evidence" if self.linearized else study.label
        cells = conditions_of(trials.take(study.used), [it.variable for it in listable(levels)])
        self.conditions = cells.names
        self._condition = np.zeros(len(trials), dtype=np.int64)
        self._condition[study.used] = cells.of_trial
        strength = -study.magnitude if study.falling else study.magnitude
        self._place = study.side * (np.unique(strength, return_inverse=True)[1] + 1)
        self.typical = self._typical()
        """A usual participant's noise, which sets the scale of the parameters."""

    @cached_property
    def strength(self) -> Ints:
        """Each row's level of unsigned evidence, or its bin of about equally many trials."""
        size = np.abs(self._place)
        edges = np.unique(size[self.study.used])[1:]
        if len(edges) >= MOST_STRENGTHS:
            edges = np.quantile(
                size[self.study.used], np.arange(1, MOST_STRENGTHS) / MOST_STRENGTHS
            )
        return np.searchsorted(edges, size, side="right")

    def _linearized(self) -> Floats:
        study = self.study
        if curve := saved_curve(study):
            found, outside = apply_curve(study, curve)
            self.notes.append(Finding("Evidence comes from the saved curve.", outside))
            return found
        linearization = usual_linearization(study)
        why = ""
        if self.settings.curve:
            why = "The saved curve saw some of these same trials, so it was estimated anew. "
        elif not self.settings.linearize:
            why = f"The values of '{study.label}' are not magnitudes, so they were linearized. "
        detail = (
            f"{why}Each trial's evidence is estimated from {linearization.folds_in_words}, so "
            "AIC and BIC are honest."
        )
        self.notes.append(Finding("Evidence is linearized.", detail))
        return linearization.cross_fitted()

    def _typical(self) -> float:
        study, rows = self.study, self.study.used
        sizes, level = np.unique(np.abs(self.x[rows]), return_inverse=True)
        person = np.unique(study.person[rows], return_inverse=True)[1]
        cells = Cells.of(person, level, np.sign(self.x[rows]), study.choice[rows], study.link)
        slope = np.median(fit_given(cells, sizes).own[:, 0])
        least = max(np.median(sizes[level]) / 5, self.reach / 200)
        return float(1 / np.clip(slope, 1 / (3 * self.reach), 1 / least))

    @cached_property
    def linearity(self) -> list[Finding]:
        """A warning, if the fit rests on magnitudes that the choices contradict."""
        study = self.study
        bends = (self.designs[name] for name in ("threshold", "lapse", "gain", "noise_growth"))
        if self.linearized or study.column == COLUMN or any(item.fixed != 0 for item in bends):
            return []
        if np.ptp(study.magnitude[study.used & (study.side != 0)]) == 0:
            detail = "Noise is 2 / d' times that strength. A column for difficulty can be chosen."
            return [Finding("All stimuli have one strength.", detail)]
        if not (p := Tally(study, study.magnitude, study.used).test("").p) < LEVEL:
            return []
        detail = f"The model assumes so, and the test gives {p_value(p)}. Choose Linearize."
        return [Finding("Evidence is not proportional to the stimulus.", detail, "doubt")]

    def observed(self, rows: Ints) -> Observed:
        study = self.study
        own = study.usage.enough(rows)
        if np.ptp(study.choice[own]) == 0:
            raise Refusal("The same response was given on every trial.")
        rating = self.scale.rating[own] if self.scale else np.zeros(len(own), dtype=np.int64)
        parts = self.x[own], self._place[own], study.choice[own], rating, self._condition[own]
        return Observed(self, study.trials.take(own), *parts, own)
