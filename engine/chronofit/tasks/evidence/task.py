"""Choices on a signed stimulus, prepared for any model of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.words import p_value
from chronofit.designs.design import Design, within_people
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import MISSES_CURVE, Checks, binned, towards
from chronofit.inference.fitted import Fitted
from chronofit.inference.statistics import LEVEL
from chronofit.results import Finding
from chronofit.tasks.choice.likelihood import ChoiceLikelihood
from chronofit.tasks.choice.model import Prediction, Session
from chronofit.tasks.choice.task import ChoiceTask
from chronofit.tasks.evidence.linearization.linearize import (
    Tally,
    apply_curve,
    saved_curve,
    usual_linearization,
)
from chronofit.tasks.evidence.linearization.within import Cells, fit_given
from chronofit.tasks.evidence.plots import CHOICE_AXIS, bins_of, means, share_points
from chronofit.tasks.evidence.settings import EvidenceSettings
from chronofit.tasks.evidence.study import COLUMN, Study
from chronofit.tasks.ignored import Outcome, Spare, chosen
from chronofit.tasks.outcomes import with_outcomes
from chronofit.tasks.usage import conditions_of, listable, predictors
from chronofit.trials.table import Trials

OUTCOMES = ("response", "correct", "confidence")
LAPSE = Parameter(
    "lapse", "Lapse rate", "", 0.0, 0.8, 0.15, (0.0,), design="0",
    help="The share of trials answered at random.",
)  # fmt: skip
BENDS = ("lapse", "gain", "noise_growth")
"""These parameters bend the psychometric curve."""
MOST_STRENGTHS = 6
"""For the check of fit, more strengths of stimulus are gathered into this many."""
NO_SLOPE = "choices are too near chance, or too near perfect, to measure noise"


class Stimuli(NamedTuple):
    x: Floats
    reach: float
    """The largest magnitude in the study."""


class StimulusTask(ChoiceTask):
    """`x`, `place` and `condition` have a value for each row of the table."""

    lapse = LAPSE

    def __init__(
        self,
        trials: Trials,
        settings: EvidenceSettings,
        designs: Mapping[str, Design],
        lacks: Mapping[str, Mask] | None = None,
    ) -> None:
        """`lacks` are further reasons to leave trials out."""
        if getattr(settings, "group", "") != "shared":  # That gives each group its own values.
            designs = within_people(designs, trials)
        self.trials, self.settings, self.designs = trials, settings, designs
        levels = predictors(trials, designs.values(), OUTCOMES)
        self.study = study = Study(trials, settings, lacks, levels)
        self.usage = study.usage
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
        self.colours = {name: index for index, name in enumerate(cells.names) if name}
        self.condition = np.zeros(len(trials), dtype=np.int64)
        self.condition[study.used] = cells.of_trial
        strength = -study.magnitude if study.falling else study.magnitude
        self.place = study.side * (np.unique(strength, return_inverse=True)[1] + 1)
        """Orders the stimuli as `x` does, and is equal at equal levels even after cross-fitting."""
        self.typical = self._typical()
        """A usual participant's noise, which sets the scale of the parameters."""

    @cached_property
    def strength(self) -> Ints:
        """Each row's level of unsigned evidence, or its bin of about equally many trials."""
        size = np.abs(self.place)
        edges = np.unique(size[self.study.used])[1:]
        if len(edges) >= MOST_STRENGTHS:
            edges = np.quantile(
                size[self.study.used], np.arange(1, MOST_STRENGTHS) / MOST_STRENGTHS
            )
        return np.searchsorted(edges, size, side="right")

    def _linearized(self) -> Floats:
        study = self.study
        if curve := saved_curve(study):
            evidence, outside = apply_curve(study, curve)
            self.notes.append(Finding("Evidence comes from the saved curve.", outside))
            return evidence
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
        slope = np.median(fit_given(cells, sizes).lines[:, 0])
        least = max(np.median(sizes[level]) / 5, self.reach / 200)
        return float(1 / np.clip(slope, 1 / (3 * self.reach), 1 / least))

    @cached_property
    def linearity(self) -> list[Finding]:
        """A warning, if the fit rests on magnitudes that the choices contradict."""
        study = self.study
        bends = (self.designs[name] for name in ("threshold", *BENDS))
        if self.linearized or study.column == COLUMN or any(item.fixed != 0 for item in bends):
            return []
        if np.ptp(study.magnitude[study.used & (study.side != 0)]) == 0:
            detail = "Noise is 2 / d' times that strength. A column for difficulty can be chosen."
            return [Finding("All stimuli have one strength.", detail)]
        if not (p := Tally(study, study.magnitude, study.used).test("").p) < LEVEL:
            return []
        detail = f"The model assumes so, and the test gives {p_value(p)}. Choose Linearize."
        return [Finding("Evidence is not proportional to the stimulus.", detail, "doubt")]

    def session(self, rows: Ints) -> "StimulusSession":
        return StimulusSession(rows, self.study.choice[rows] > 0, self)

    def conventions(self, rows: Ints | slice) -> Finding:
        return self.study.conventions(rows)

    def figure(
        self, rows: Ints, upper: Mask, chance: Floats, lines: Mapping[int, tuple[Floats, Floats]]
    ) -> Figure:
        """`lines` are smooth predictions, for the conditions that have one."""
        layers = []
        for condition in np.unique(self.condition[rows]).tolist():
            among, name = self.condition[rows] == condition, self.conditions[condition] or "Choices"
            columns = self.x[rows[among]], upper[among].astype(float), chance[among]
            sizes, at, shares, fitted = means(bins_of(self.place[rows[among]]), *columns)
            line = lines.get(condition, (at, fitted))
            layers.append(layer("dashes", f"{name}, fitted", *line, condition))
            layers.append(share_points(name, at, shares, sizes, condition))
        return Figure(
            "psychometric", "Psychometric curve", Axis(self.axis), CHOICE_AXIS, (*layers,)
        )

    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        parts = [
            (it.session.rows, it.session.upper, it.predicted(fitted.values).chance)
            for fitted in fits
            if isinstance(it := fitted.likelihood, ChoiceLikelihood)
        ]
        rows, upper, chance = (np.concatenate(part) for part in zip(*parts, strict=True))
        figure = self.figure(rows, upper, chance, {})
        return [replace(figure, title=f"{figure.title}, all trials together")]


@dataclass(frozen=True, eq=False)
class StimulusSession(Session[Stimuli]):
    task: StimulusTask

    @property
    def choice(self) -> Floats:
        return 2.0 * self.upper - 1

    @property
    def place(self) -> Floats:
        return self.task.place[self.rows]

    @property
    def condition(self) -> Ints:
        return self.task.condition[self.rows]

    @property
    def point(self) -> Ints:
        """Each trial's condition and strength of stimulus, numbered alike for every participant."""
        return np.asarray(self.condition * MOST_STRENGTHS + self.task.strength[self.rows])

    def inputs(self, rows: Ints) -> Stimuli:
        return Stimuli(self.task.x[rows], self.task.reach)

    def features(self) -> Floats:
        return self.task.x[None, self.rows]

    def table(self, **numbers: Floats) -> pd.DataFrame:
        responses, trials = self.task.study.responses, self.task.trials.take(self.rows)
        choice = self.choice if responses else self.choice * self.place
        return with_outcomes(trials, (choice > 0).astype(np.int64), responses, **numbers)

    def figures(self, predicted: Prediction) -> tuple[Figure, ...]:
        shown, lines = self.task.x[self.rows], {}
        x = np.linspace(shown.min(), shown.max(), 121)
        for condition in np.unique(self.condition).tolist():
            if len(cells := np.unique(predicted.layout.cell[self.condition == condition])) == 1:
                lines[condition] = x, predicted.at(cells[0], Stimuli(x, self.task.reach))
        return (self.task.figure(self.rows, self.upper, predicted.chance, lines),)

    def checks(self, predicted: Prediction) -> Checks:
        """Positive choices on each side of the curve, and accuracy over both."""
        point, place, chance = self.point, self.place, predicted.chance
        counts = binned("positive", 2 * point + (place > 0), self.upper, chance)
        return {MISSES_CURVE: counts | towards("correct", point, place, self.upper, chance)}

    def warnings(self, predicted: Prediction) -> Sequence[str]:
        place, chance = self.place, predicted.chance
        expected = np.where(place > 0, chance, 1 - chance) * (place != 0)
        flags = self.ignored(chosen(self.upper, chance), chosen(self.choice * place > 0, expected))
        return flags if (self.choice * place < 0).any() else [NO_SLOPE, *flags]

    def ignored(self, *outcomes: Outcome) -> list[str]:
        return self.task.spare.flags(self.rows, self.condition, *outcomes)
