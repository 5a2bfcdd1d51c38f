"""Any model of go, stop and ignore trials, joined with one participant's trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Figure
from chronofit.core.vector_math import add_logs
from chronofit.designs.design import cross
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Constraint
from chronofit.inference.checks import Checks
from chronofit.inference.likelihood import Likelihood, Totals
from chronofit.tasks.cutoffs import Truncation
from chronofit.tasks.outcomes import without_outcomes
from chronofit.tasks.stop_signal.fit_plots import figures
from chronofit.tasks.stop_signal.model import Points, StopSignalModel
from chronofit.tasks.stop_signal.predictions import Grid, Predictions, predictions
from chronofit.tasks.stop_signal.session import Session
from chronofit.tasks.stop_signal.staircase import Staircase
from chronofit.trials.table import Trials

STRAYS = 0.002
"""This share of trials does not come from the model, so that one stray cannot rule the fit."""
SLOWEST = 30
"""In median go RTs. One stray beyond this would thin out the density of all the others."""
LEAST_CHANCE = 1e-9
ALIKE = 0.1
"""For the guard of `Truncation`, a trial is taken to be like at least this share of its type."""


@dataclass(frozen=True, eq=False)
class Setup:
    """What is the same for every participant of a study."""

    model: StopSignalModel
    trials: Trials
    grid: Grid
    one_staircase: bool


class StopSignalLikelihood(Likelihood):
    """A response counts by its density, and its absence by the chance of none by the deadline.

    Trials without a response that are alike in all else are one observation.
    """

    def __init__(self, setup: Setup, session: Session, layout: Layout) -> None:
        self.setup, self.session, self.layout = setup, session, layout
        self.model = model = setup.model
        self.name, self.ridge, self.fingerprint = model.name, model.ridge, session.fingerprint
        types = "go, stop and ignore" if model.explains_ignoring else "go and stop"
        self.kind = f"{types} trials, RTs in ms"
        self._trials = Points.of(session, layout.cell)
        self._slowest_ms = min(np.nanmax(session.rt_ms), SLOWEST * np.median(session.go_ms))
        self._predicted: dict[bytes, Predictions] = {}
        self._observe()

    def _observe(self) -> None:
        session = self.session
        columns = session.delay_ms, session.drift_ms, session.deadline_ms
        codes = [np.unique(column, return_inverse=True)[1] for column in columns]
        alike = cross([self.layout.cell, session.trial_type, *codes], len(session.rows))[0]
        alike, first = session.windows.refine(alike)
        answered = np.flatnonzero(session.responded)
        silent, counts = np.unique(alike[~session.responded], return_counts=True)
        self._observed = trials = np.r_[answered, first[silent]]
        self.cell, self.weights = self.layout.cell[trials], np.r_[np.ones(len(answered)), counts]
        self._answers = len(answered)
        time_ms = np.r_[session.rt_ms[answered], session.deadline_ms[first[silent]]]
        self._truncation = None
        if session.windows.cut:
            sizes = np.bincount(alike)[alike[trials]]
            least = ALIKE * np.bincount(session.trial_type)[session.trial_type[trials]]
            weights = self.weights * np.maximum(least / sizes, 1)
            self._truncation = Truncation(session.windows.take(trials), alike[trials], weights)
            trials = np.r_[trials, first[self._truncation.cell]]
            time_ms = np.r_[time_ms, self._truncation.seconds]
        points = self._trials.at(trials, time_ms)
        points.cumulative[: self._answers] = False
        points.correct[: self._answers] = session.correct[answered]
        self._points = points
        self._evaluator = self.model.evaluator(points, self.layout.index)
        self._strays = self._of_strays(points)
        self._signs = np.where(np.arange(len(self.cell)) < self._answers, 1 - STRAYS, STRAYS - 1)

    def _of_strays(self, points: Points) -> Floats:
        """Their part of each point's density or chance."""
        passed = np.clip(points.time_ms / self._slowest_ms, 0, 1)
        density = np.where(np.isnan(points.correct), 1, 0.5) / self._slowest_ms
        share = STRAYS * (1 - self.model.silent_strays)
        return np.asarray(share * np.where(points.cumulative, passed, density))

    def _evaluate(self, values: Floats, gradient: bool) -> tuple[Floats, Floats]:
        """Each observation's log-likelihood and, if it is asked for, its gradient."""
        result, answers, size = self._evaluator(values, gradient), self._answers, len(self.cell)
        every = (1 - STRAYS) * np.maximum(result[0], 0) + self._strays
        chance, derivatives = every[:size], result[1:, :size]
        chance[answers:] = np.maximum(1 - chance[answers:], 0) + LEAST_CHANCE
        if gradient:
            derivatives *= self._signs / chance
        if self._truncation:
            chance = chance / self._truncation.divisor(every[size:])
            if gradient:
                of_ended = (1 - STRAYS) * result[1:, size:]
                derivatives -= self._truncation.log_gradient(every[size:], of_ended)
        return np.log(chance), derivatives

    def log_likelihood(self, values: Floats) -> Floats:
        return self._evaluate(values, gradient=False)[0]

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        return self._evaluate(values, gradient=True)

    @classmethod
    def together(cls, people: Sequence[Self]) -> Totals:
        first_cells = np.cumsum([0, *(len(item.layout.first) for item in people)])[:-1]
        points = Points.joined([item._points for item in people], first_cells)
        evaluate = people[0].model.without_gradient(points, people[0].layout.index)
        strays = np.concatenate([item._strays for item in people])
        sizes = [
            (it._answers, len(it.cell) - it._answers, len(it._points) - len(it.cell))
            for it in people
        ]
        role = np.tile(np.arange(3), len(people)).repeat(np.ravel(sizes))
        answers, silent, limits = (np.flatnonzero(role == at) for at in range(3))
        person = np.arange(len(people)).repeat(np.sum(sizes, axis=1))
        edges = np.searchsorted(person[answers], np.arange(len(people) + 1))
        counts = np.concatenate([item.weights[item._answers :] for item in people])
        cut = [(at, it._truncation, it.weights) for at, it in enumerate(people) if it._truncation]
        if cut:
            truncation, order = Truncation.joined([part for _, part, _ in cut])
            whose = np.concatenate([np.full(len(weights), at) for at, _, weights in cut])
            weights = np.concatenate([weights for *_, weights in cut])

        def totals(values: Floats) -> Floats:
            every = (1 - STRAYS) * np.maximum(evaluate(values), 0) + strays
            unanswered = counts * np.log(np.maximum(1 - every[silent], 0) + LEAST_CHANCE)
            sums = np.bincount(person[silent], unanswered, len(people)).astype(float)
            add_logs(every[answers], 0.0, edges, sums)
            if cut:
                kept = weights * np.log(truncation.divisor(every[limits[order]]))
                sums -= np.bincount(whose, kept, len(people))
            return sums

        return totals

    @property
    def strata(self) -> Ints:
        return np.asarray(3 * super().strata + self.session.trial_type[self._observed])

    def constraints(self) -> Sequence[Constraint]:
        return self.model.constraints

    def starts(self) -> Sequence[Floats]:
        return [self.layout.filled(start) for start in self.model.starts(self.session)]

    def restarts(self, values: Floats) -> Sequence[Floats]:
        return [it.matrix for it in self.model.restarts(self.layout.named(values), self.session)]

    def warnings(self, values: Floats) -> Sequence[str]:
        return self.model.warnings(self.layout.named(values), self.session)

    def _drawn(
        self, values: Floats, points: Points, random: np.random.Generator
    ) -> tuple[Floats, Mask]:
        """RTs, which are infinite if they missed the deadline, and whether each key is right."""
        rt_ms, right = self.model.simulate(self.layout.named(values), points, random)
        return np.where(rt_ms > points.time_ms, np.inf, np.maximum(rt_ms, 1)), right

    def _with(self, rt_ms: Floats, right: Mask | Ints) -> Session:
        session, answered = self.session, np.isfinite(rt_ms)
        scored = np.isin(session.trial_type, session.trial_type[np.isfinite(session.correct)])
        correct = np.where(answered & scored, right, np.nan)
        return replace(session, rt_ms=np.where(answered, rt_ms, np.nan), correct=correct)

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        def draw(trials: Ints) -> tuple[Floats, Ints]:
            rt_ms, right = self._drawn(values, self._trials.take(trials), random)
            return rt_ms, right.astype(np.int64)

        session = self._with(*self.session.windows.draw_kept(draw))
        return type(self)(self.setup, session, self.layout)

    def replayed(self, values: Floats, random: np.random.Generator) -> pd.DataFrame:
        """A single staircase is run again, and follows the simulated outcomes."""
        points, session = self._trials, self.session
        staircase = (
            Staircase.of(session.delay_ms[session.stop]) if self.setup.one_staircase else None
        )
        if staircase is None:
            return self._table(self._with(*self._drawn(values, points, random)))
        delay_ms, rt_ms, right = staircase.run(points, lambda at: self._drawn(values, at, random))
        delay_ms = np.where(points.signal, delay_ms, np.nan)
        return self._table(self._with(rt_ms, right)).assign(delay_ms=delay_ms)

    def table(self) -> pd.DataFrame:
        return self._table(self.session)

    def _table(self, session: Session) -> pd.DataFrame:
        frame = without_outcomes(self.setup.trials.take(session.rows)).assign(rt_ms=session.rt_ms)
        return frame.assign(correct=session.correct) if self.model.explains_keys else frame

    def predictions(self, values: Floats) -> Predictions:
        def cdf(points: Points) -> Floats:
            chance = self.model.evaluator(points, self.layout.index)(values, False)[0]
            return np.asarray((1 - STRAYS) * chance + self._of_strays(points))

        if (key := values.tobytes()) not in self._predicted:
            self._predicted = {key: predictions(self.session, self._trials, self.setup.grid, cdf)}
        return self._predicted[key]

    def checks(self, values: Floats) -> Checks:
        return self.predictions(values).checks

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        return figures([self.predictions(values)], self.setup.grid)
