"""The meta-d' analysis, and its explorer."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import isnan
from typing import Literal

import numpy as np
from scipy import special

from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import Person, Report
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.designs.design import Design, cross
from chronofit.designs.fields import value_field, with_fields
from chronofit.designs.formula import Variable
from chronofit.inference.hierarchy.options import Estimation
from chronofit.models.evidence.meta_d import MetaD, rating_chances
from chronofit.results import GROUP, Finding, Section, Slider
from chronofit.settings import setting
from chronofit.tasks.choice.task import designs_of
from chronofit.tasks.confidence.plots import ROC_AXES, roc
from chronofit.tasks.confidence.task import ConfidenceTask
from chronofit.tasks.evidence.plots import means
from chronofit.tasks.evidence.settings import RatingSettings
from chronofit.tasks.evidence.task import BENDS, StimulusTask
from chronofit.tasks.ignored import factors
from chronofit.trials.table import Trials

TOPIC = "Meta-d'"
WIDE = 0.6
"""The SD of evidence over its mean, up to which pooling hardly moves the M-ratio."""
RATINGS = 4
_SLIDERS = {"m_ratio": (0.0, 2.0), "d_prime": (0.0, 4.0), "c": (-1.5, 1.5), "steps": (0.1, 1.5)}


@dataclass(frozen=True)
class MetaSettings(Estimation, RatingSettings):
    conditions: tuple[str, ...] = setting(
        (),
        "Conditions",
        "Every parameter without a design gets a value in each combination of these columns.",
        options=factors,
    )
    strengths: Literal["pooled", "graded"] | None = setting(
        None,
        "Strengths of stimulus",
        "Pooled, they count as one, as in other programs. Graded, d' is in proportion to them. By "
        "default they are pooled unless they vary so widely that this would inflate the M-ratio.",
        folded=True,
    )
    padding: bool = setting(
        False,
        "Pad the counts",
        "Add 1 / (2 x ratings) to every count, as metadpy does. It gives a number for "
        "participants without errors, but that number comes from the padding.",
        folded=True,
    )


class MetaFit(ModelFit[ConfidenceTask]):
    def __init__(self, trials: Trials, settings: MetaSettings) -> None:
        if settings.link != "probit":
            raise Refusal("Meta-d' is defined for normal noise. Choose the probit link.")
        terms = ":".join(str(Variable(name, factor=True)) for name in settings.conditions)
        usual = Design.parse(f"~ 0 + {terms}" if terms else "~ 1")
        designs = dict.fromkeys(("threshold", *BENDS), Design.parse("0"))
        designs |= {item.name: usual for item in MetaD.parameters}
        designs |= designs_of(settings, MetaD.parameters)
        task = ConfidenceTask(trials, settings, designs)
        self.notes: list[str] = []
        study = task.choices.study
        if len(np.unique(study.magnitude[study.used & (study.side != 0)])) > 1:
            if any(note.tone == "doubt" for note in task.choices.linearity):
                with suppress(Refusal):
                    task = ConfidenceTask(trials, replace(settings, linearize=True), designs)
            self._treat_strengths(task.choices, settings.strengths)
        if settings.padding:
            self.notes.append(f"1/{2 * len(task.scale)} was added to every count.")
        task.model = MetaD(settings.padding)
        super().__init__(task, TOPIC, settings.intervals, settings.resamples)

    def _treat_strengths(self, task: StimulusTask, wanted: str | None) -> None:
        """One rule for the study, from how much evidence varies within a person and condition."""
        rows = task.usage.used & (task.place != 0)
        groups, _ = cross((task.study.person[rows], task.condition[rows]), int(rows.sum()))
        sizes, mean, square = means(groups, np.abs(task.x[rows]), task.x[rows] ** 2)
        variation = np.sqrt(np.maximum(square / np.maximum(mean**2, 1e-300) - 1, 0))
        wide = np.average(variation, weights=sizes) > WIDE
        if wanted == "graded" or (wide and not wanted):
            self.notes.append(
                "Within a condition, d' was in proportion to each trial's "
                f"{'linearized evidence' if task.linearized else 'strength'}, and is given at the "
                "participant's mean strength."
            )
            return
        if len(np.unique(groups * len(task.place) + np.abs(task.place[rows]))) > len(sizes):
            harm = ", which inflates the M-ratio where they vary as widely as here" if wide else ""
            self.notes.append(f"Strengths of stimulus were pooled{harm}.")
        task.x = task.place = np.sign(task.place)

    def person(self, name: str, monitor: Monitor) -> Person:
        """Without d' nothing has a scale. A rating that was never given harms no other value."""
        person = super().person(name, monitor)
        fitted = person.fitted
        assert fitted
        flags = tuple(flag for flag in fitted.flags if not flag.startswith("step_"))
        lost = all(isnan(it.estimate) for it in fitted.estimates if it.parameter == "d_prime")
        unknown = frozenset(item.name for item in person.parameters if lost)
        return Person.of(replace(fitted, flags=flags, unknown=unknown), person.section)

    def conventions(self, rows: Ints | slice) -> Finding:
        used = super().conventions(rows)
        details = used.detail, self.task.scale.note, *self.notes
        return replace(used, detail=" ".join(filter(None, details)))

    def report(self) -> Report:
        report = super().report()
        return replace(report, notes=[*report.notes, *self.task.choices.study.warnings])


class Exploration:
    """`EXPLORATION` adds a setting for each parameter."""


EXPLORATION = with_fields(Exploration, [value_field(it, it.default) for it in MetaD.parameters])


def explored(settings: Exploration) -> Section:
    given = vars(settings)
    # The four pairs of stimulus and choice: two errors, and then two correct choices.
    z = np.array([-1, -1, 1, 1]) * given["d_prime"] / 2 + np.array([-1, 1, -1, 1]) * given["c"]

    def shares(m_ratio: float, step: float, ratings: int) -> Floats:
        """[error or correct, rating]."""
        joint = rating_chances(m_ratio * z, np.full((ratings - 1, 4), step)) * special.ndtr(z)
        summed = joint.T.reshape(2, 2, -1).sum(axis=1) + 1e-300
        return np.asarray(summed / summed.sum(axis=1, keepdims=True))

    rated = shares(given["m_ratio"], given["steps"], RATINGS)
    curve, ideal = (roc(shares(m_ratio, 0.04, 200)) for m_ratio in (given["m_ratio"], 1.0))
    curves = (
        layer("line", "Chance", [0, 1], [0, 1], "faint", legend=False),
        layer("dashes", "M-ratio of 1", ideal[0], ideal[1], 2),
        layer("line", "As set", curve[0], curve[1], 0),
        layer("points", "Ratings", roc(rated)[0, 1:-1], roc(rated)[1, 1:-1], 0, legend=False),
    )
    ratings = tuple(
        layer("line", name, range(RATINGS), rated[1 - at], at)
        for at, name in enumerate(("Correct", "Wrong"))
    )
    ticks = tuple(str(n + 1) for n in range(RATINGS))
    axes = Axis("Confidence", ticks=ticks), Axis("Share of trials", span=(0, 1))
    summary = Finding(
        f"Meta-d' is {given['m_ratio'] * given['d_prime']:.2f}.",
        f"{special.ndtr(z[2:]).mean():.0%} of choices are correct. The area under the type 2 ROC "
        f"is {np.trapezoid(curve[1], curve[0]):.2f}, and depends on d' as well as on the M-ratio.",
    )
    figures = [
        Figure("type_2_roc", "Type 2 ROC", *ROC_AXES, curves),
        Figure("ratings", "How often each rating is given", *axes, ratings),
    ]
    sliders = [
        Slider(name, given[name], min(low, given[name]), max(high, given[name]))
        for name, (low, high) in _SLIDERS.items()
    ]
    return Section("Explorer", GROUP, [summary], figures, sliders=sliders)
