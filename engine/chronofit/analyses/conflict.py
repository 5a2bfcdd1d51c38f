"""The conflict model's analysis: its options, its simulator, and delta plots of every fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from chronofit.analyses.choice_rt import explorer
from chronofit.analyses.choice_rt.fit import ChoiceRTAnalysis, Options
from chronofit.analyses.fit.methods import paragraph
from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import Person
from chronofit.analysis import Done
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.designs.design import Design
from chronofit.designs.parameters import Values
from chronofit.inference.fitted import Fitted
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import maximise
from chronofit.inference.statistics import LEVEL
from chronofit.models.conflict import Conflict
from chronofit.results import Finding, Section
from chronofit.settings import setting
from chronofit.tasks.choice_rt import delta
from chronofit.tasks.choice_rt.congruency import NAMES, candidates, congruency_of
from chronofit.tasks.choice_rt.likelihood import TrialLikelihood
from chronofit.tasks.choice_rt.points import FOREVER, Points, Setup
from chronofit.tasks.choice_rt.predictions import SHARES
from chronofit.tasks.choice_rt.simulation import Simulation, values_of
from chronofit.tasks.choice_rt.task import ChoiceRT
from chronofit.tasks.coding import CORRECT
from chronofit.tasks.ignored import factors
from chronofit.trials.table import Trials

NO_PULSE = "no clear conflict effect, so tau has no value"
PLAIN = 4.0
"""So many standard errors from zero, an amplitude needs no further test."""


def _levels_setting(kind: str) -> Any:
    meaning = f"The {kind} levels of the congruency column, if their names do not say so."
    return setting((), f"{kind.title()} levels", meaning, folded=True, convention=True)


@dataclass(frozen=True)
class ConflictOptions(Options):
    upper: str | None = setting(
        None,
        "Upper response",
        "In this model it is always the correct one.",
        options=lambda _: [CORRECT],
        folded=True,
        convention=True,
    )
    congruency: str | None = setting(
        None,
        "Congruency",
        "The column that says which trials are congruent, incongruent or neutral.",
        options=factors,
        convention=True,
    )
    congruent: tuple[str, ...] = _levels_setting("congruent")
    incongruent: tuple[str, ...] = _levels_setting("incongruent")

    def __post_init__(self) -> None:
        if self.upper not in (None, CORRECT):
            raise Refusal("In the conflict model the upper boundary is the correct response.")
        if set(self.congruent) & set(self.incongruent):
            raise Refusal("No level can be both congruent and incongruent.")


class ConflictLikelihood(TrialLikelihood):
    def curves(self, values: Floats) -> tuple[Figure, ...]:
        deltas = delta.fit_figures([(self.session, self.predictions(values))])
        return *deltas, *super().curves(values)


class ConflictTask(ChoiceRT):
    likelihood_type = ConflictLikelihood

    def __init__(self, trials: Trials, model: Conflict, options: ConflictOptions) -> None:
        named = {1: options.congruent, -1: options.incongruent}
        self.congruency = congruency_of(trials, options.congruency, named)
        conditions = tuple(dict.fromkeys([self.congruency.column, *options.conditions]))
        options = replace(options, conditions=conditions, upper=CORRECT)
        super().__init__(trials, model, options, options.contaminants)
        self.study.congruence = self.congruency.of_trials(trials)
        self.study.modelled.add(self.congruency.column)

    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        people = [
            (fitted.likelihood.session, fitted.likelihood.predictions(fitted.values))
            for fitted in fits
            if isinstance(fitted.likelihood, ConflictLikelihood)
        ]
        return [*delta.fit_figures(people), *super().group_figures(fits)] if people else ()

    def conventions(self, rows: Ints | slice) -> Finding:
        finding = super().conventions(rows)
        return replace(finding, detail=f"{self.congruency.in_words} {finding.detail}")


class ConflictFit(ModelFit[ChoiceRT]):
    """Without a pulse, tau fits some bump of the noise, and its interval may well be narrow."""

    def person(self, name: str, monitor: Monitor) -> Person:
        person, rows = super().person(name, monitor), self.task.trials.people[name]
        if not person.fitted or self._has_pulse(person.fitted, rows):
            return person
        flags = tuple(flag for flag in person.fitted.flags if not flag.startswith("tau "))
        fitted = replace(person.fitted, unknown=frozenset({"tau"}), flags=(*flags, NO_PULSE))
        return Person.of(fitted, self.section(rows))

    def _has_pulse(self, fitted: Fitted, rows: Ints) -> bool:
        """By the likelihood ratio against none, unless an amplitude is plainly not zero."""
        amplitudes = [item for item in fitted.estimates if item.parameter == "amplitude"]
        free = sum(fitted.likelihood.layout.matrices[name].k for name in ("amplitude", "tau"))
        if not fitted.likelihood.layout.matrices["tau"].k or any(
            abs(item.estimate) > PLAIN * item.se for item in amplitudes
        ):
            return True
        without = maximise(Objective(self._without_pulse.likelihood(rows)))
        gain = 2 * ((fitted.maximum or fitted.optimum).loglik - without.loglik)
        return bool(gain > special.chdtri(free, LEVEL))

    @cached_property
    def _without_pulse(self) -> ConflictTask:
        held: dict[str, Any] = {"amplitude": Design.parse("0"), "tau": Design.parse("0.1")}
        options = self.task.options
        assert isinstance(options, ConflictOptions)
        return ConflictTask(self.task.trials, Conflict(), replace(options, **held))


@dataclass(frozen=True)
class ConflictSimulation(Simulation):
    """Each condition has congruent and incongruent trials, in turn."""

    @property
    def values(self) -> Values:
        values = super().values
        return Values(values.matrix.repeat(2, axis=1), values.index)

    @property
    def setup(self) -> Setup:
        return Setup(pooled=True, congruence=np.resize([1.0, -1.0], self.values.matrix.shape[1]))

    def draw(self, trials: int, random: np.random.Generator) -> pd.DataFrame:
        frame, cells = super().draw(trials, random), len(self.setup.congruence)
        frame["congruency"] = pd.array(np.resize([NAMES[1], NAMES[-1]], trials), dtype="str")
        if cells == 2:
            return frame.drop(columns="condition")
        names = [f"c{cell // 2 + 1}" for cell in range(cells)]
        return frame.assign(condition=pd.array(np.resize(names, trials), dtype="str"))


def _evidence_figure(values: Values) -> Figure:
    a, v, amplitude, tau = (values[name][0] for name in ("a", "v", "amplitude", "tau"))
    time = np.linspace(0, 0.5, 200)
    pulse, steady, ms = amplitude * time / tau * np.exp(1 - time / tau), v * time, 1000 * time
    layers = (
        layer("horizontal", "Boundaries", np.nan, [-a / 2, a / 2], legend=False),
        layer("line", "Congruent", ms, steady + pulse, delta.CONGRUENT),
        layer("line", "Incongruent", ms, steady - pulse, delta.INCONGRUENT),
        layer("dashes", "The pulse alone", ms, pulse),
    )
    evidence = Axis("Evidence", span=(-0.6 * a, 0.6 * a))
    return Figure("evidence", "Mean evidence", Axis("Decision time", "ms"), evidence, layers)


class ConflictAnalysis(ChoiceRTAnalysis):
    options = ConflictOptions
    simulation = ConflictSimulation

    def __init__(self) -> None:
        super().__init__(Conflict(), "conflict.md", "Conflict fit")

    def explore(self, settings: Any) -> Section:
        """The usual sliders, with what a conflict task is judged on."""
        usual, setup = super().explore(settings), Setup(congruence=np.array([1.0, -1.0]))
        values = explorer.possible(self.model, values_of(self.model, settings))[0]
        values = Values(values.matrix.repeat(2, axis=1), values.index)
        times = np.union1d(np.geomspace(0.01, FOREVER, 200), np.arange(0, 1.5, 0.004))
        points = Points.grid(np.arange(2), times, setup)
        cdf = points.in_place(self.model.cdf(values, points)).reshape(4, -1)
        quantiles = np.array([np.interp(SHARES * curve[-1], curve, times) for curve in cdf])
        chance = cdf[:, -1].reshape(2, 2)
        sample = delta.evenly(
            chance, quantiles.reshape(2, 2, -1), setup.congruence, np.ones(2, int)
        )
        medians = 1000 * quantiles[1::2, len(SHARES) // 2]
        summary = Finding(
            f"The congruency effect is {medians[1] - medians[0]:.0f} ms at the median.",
            f"Errors: {chance[0, 0]:.1%} if congruent, and {chance[1, 0]:.1%} if incongruent.",
        )
        figures = [*delta.delta_figures(delta.summarised([sample])), _evidence_figure(values)]
        return replace(usual, findings=[summary, *usual.findings[1:]], figures=figures)

    def unmet(self, trials: Trials) -> str:
        if reason := trials.lacking("rt_ms", "correct"):
            return reason
        return "" if factors(trials) else "Needs a column that says which trials are congruent."

    def finds(self, trials: Trials, settings: ConflictOptions) -> Sequence[str]:
        return () if settings.congruency else candidates(trials)

    def task(self, trials: Trials, settings: ConflictOptions) -> ConflictTask:
        return ConflictTask(trials, Conflict(), settings)

    def fit(self, trials: Trials, settings: ConflictOptions) -> ModelFit[ChoiceRT]:
        task = self.task(trials, settings)
        return ConflictFit(task, self.topic, settings.intervals, settings.resamples)

    def methods(self, done: Done) -> str:
        congruency = self.task(done.given, done.settings).congruency
        return paragraph(super().methods(done), congruency.in_words)
