"""Any model of choices and response times, joined with one participant's trials."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Figure
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Constraint, Values
from chronofit.inference.checks import Checks
from chronofit.inference.likelihood import Likelihood, Totals
from chronofit.tasks.choice_rt.contaminants import Contaminants, Contaminated, GuessesAndLapses
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.observations import LIKELIHOOD, MISSES, Observations
from chronofit.tasks.choice_rt.plots import figures
from chronofit.tasks.choice_rt.points import Points, Setup
from chronofit.tasks.choice_rt.predictions import Predictions, predictions
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.choice_rt.together import IMPOSSIBLE, LEAST_CHANCE, Together
from chronofit.tasks.choice_rt.warnings import about_fit, about_trials
from chronofit.tasks.cutoffs import Truncation

STEEPEST = 1e5
REACH = 3.0
"""Tables of times go up to this many times the slowest response."""


def _setup(session: Session, layout: Layout) -> Setup:
    coding, windows = session.study.coding, session.observed.windows
    latest, times = REACH * float(session.seconds.max()), session.seconds
    if windows.cut:
        limits = np.where(np.isfinite(windows.limits), windows.limits, 0).max(axis=0)
        times = np.maximum(times, np.minimum(limits, latest))
    horizon = np.zeros(len(layout.first))
    np.maximum.at(horizon, layout.cell, times)
    return Setup(
        coding.alternatives,
        coding.accuracy,
        coding.outcomes[1:] if len(coding.outcomes) > 2 else (),
        session.study.worth[session.observed.rows[layout.first]].T,
        np.bincount(layout.cell),
        horizon,
        latest,
        session.rough_times,
        held=frozenset(name for name, matrix in layout.matrices.items() if not matrix.k),
        congruence=session.study.congruence[session.observed.rows[layout.first]],
    )


class ChoiceRTLikelihood(Likelihood):
    """What the likelihoods of single trials and of bins share."""

    def __init__(
        self,
        model: ChoiceRTModel,
        session: Session,
        layout: Layout,
        contaminants: type[Contaminants],
        *,
        far_lapses: bool = False,
    ) -> None:
        self.model, self.session, self.layout, self.far_lapses = model, session, layout, far_lapses
        self.name, self.ridge, self.step = model.name, model.ridge, model.step
        self.setup = _setup(session, layout)
        self.contaminants = contaminants(session, layout, far_lapses)
        self.absent = session.observed.marks
        if not contaminants.parameters:
            self.absent |= {item.name: 0.0 for item in GuessesAndLapses.parameters}
        self._predicted: dict[bytes, Predictions] = {}
        self._truncation: Truncation | None = None
        self._observe()

    def _observe(self) -> None:
        """Sets `cell`, `weights` and `fingerprint`."""
        raise NotImplementedError

    def _with(self, session: Session, far_lapses: bool) -> Self:
        kind = type(self.contaminants)
        other = type(self)(self.model, session, self.layout, kind, far_lapses=far_lapses)
        other.penalty = self.penalty
        return other

    def for_penalty(self) -> Self:
        return self._with(self.session, far_lapses=True)

    def with_model(self, model: ChoiceRTModel) -> Self:
        """The same trials under a model with the same parameters."""
        other = copy.copy(self)
        other.model, other._predicted = model, {}
        return other

    def _ended(self, seconds: Floats, cell: Ints) -> Contaminated:
        points = Points(seconds, cell, np.zeros_like(cell), self.setup)
        return Contaminated(self.contaminants, points, "ended")

    def _allow_for_cutoffs(self, trials: Ints) -> None:
        """`trials` has one for each observation, with its cut-offs."""
        if (windows := self.session.observed.windows).cut:
            self._truncation = Truncation(windows.take(trials), self.cell, self.weights)
            self._at_cutoffs = self._ended(self._truncation.seconds, self._truncation.cell)

    def _among_kept(
        self, values: Floats, chance: Floats, log_gradient: Floats
    ) -> tuple[Floats, Floats]:
        """Each observation's likelihood and the gradient of its logarithm, given the cut-offs."""
        if not self._truncation:
            return chance, log_gradient
        curve, gradient = self._at_cutoffs, len(log_gradient) > 0
        ended = curve.evaluate(self.model, self.layout.named(values), gradient)
        ended = curve.points.in_place(ended)
        if gradient:
            log_gradient = log_gradient - self._truncation.log_gradient(ended[0], ended[1:])
        return chance / self._truncation.divisor(ended[0]), log_gradient

    def constraints(self) -> Sequence[Constraint]:
        return self.model.constraints_for(self.layout.index, self.setup)

    @property
    def _ends_at_fastest(self) -> bool:
        """Whether the fastest response limits ter. Guesses, or a normal spread, may come sooner."""
        spread = self.layout.matrices.get("sd_ter")
        normal = spread is not None and (spread.k or self.layout.designs["sd_ter"].fixed != 0)
        return not (self.contaminants.parameters or normal)

    def starts(self) -> Sequence[Floats]:
        starts = [self.layout.filled(start) for start in self.model.starts(self.session)]
        if not self._ends_at_fastest:
            return starts
        return [self._allowing_fastest(self.layout.named(start)).matrix for start in starts]

    def _allowing_fastest(self, start: Values) -> Values:
        """With the earliest non-decision time well before the fastest response."""
        latest = 0.85 * self.session.answered[0]
        if "st" in start.index:
            return start.changed(st=np.maximum(start["st"], 2 * (start["ter"] - latest)))
        return start.changed(ter=np.minimum(start["ter"], latest))

    def _shares(self, values: Floats) -> Floats:
        cells = np.arange(values.shape[1])
        return self.contaminants.shares(self.layout.named(values), cells)[0]

    def restarts(self, values: Floats) -> Sequence[Floats]:
        shares, named = self.contaminants.parameters, self.layout.named(values)
        guesses = float(self._shares(values)[0, 0]) if shares else None
        starts = []
        for start, guessed in self.model.restarts(named, self.session, guesses):
            if guessed and isinstance(self.contaminants, GuessesAndLapses):
                more = guessed / len(self.session.seconds)
                start = start.changed(
                    guesses=named["guesses"] + more, lapses=named["lapses"] + 0.002
                )
            else:
                start = start.changed(**{item.name: item.default for item in shares})
            starts.append(start.matrix)
        return starts

    def _drawn(self, values: Floats, random: np.random.Generator, screened: bool) -> Observations:
        named, cell = self.layout.named(values), self.layout.cell

        def draw(trials: Ints) -> tuple[Floats, Ints]:
            return self.contaminants.simulate(self.model, named, cell[trials], self.setup, random)

        return self.session.observed.simulated(draw, screened=screened)

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        observed = self._drawn(values, random, screened=True)
        return self._with(replace(self.session, observed=observed), self.far_lapses)

    def replayed(self, values: Floats, random: np.random.Generator) -> pd.DataFrame:
        return self._drawn(values, random, screened=False).table(self.session.trials)

    def table(self) -> pd.DataFrame:
        return self.session.observed.table(self.session.trials)

    def cdf(self, values: Floats, cells: Ints, times: Floats) -> Floats:
        """With the contaminants, and before any cut-off: [cell, outcome, time]."""
        points = Points.grid(cells, times, self.setup)
        curve = Contaminated(self.contaminants, points, "cdf")
        chances = curve.evaluate(self.model, self.layout.named(values))
        return points.in_place(chances).reshape(len(cells), -1, len(times))

    def predictions(self, values: Floats) -> Predictions:
        if (key := values.tobytes()) not in self._predicted:
            self._predicted[key] = predictions(
                self.session, self.layout.cell, lambda *grid: self.cdf(values, *grid)
            )
        return self._predicted[key]

    def checks(self, values: Floats) -> Checks:
        return {MISSES: self.predictions(values).counts}

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        return figures(self.predictions(values), self.session.study, self.model.drift)

    def warnings(self, values: Floats) -> Sequence[str]:
        named, contaminated = self.layout.named(values), self._shares(values).sum(axis=0).max()
        return [
            *about_trials(self.session),
            *self.model.warnings(named, self.session),
            *about_fit(named, float(contaminated)),
        ]


class TrialLikelihood(ChoiceRTLikelihood):
    """A response counts by its density, and a missed deadline by the chance of being later."""

    kind = LIKELIHOOD

    def _observe(self) -> None:
        observed, cell = self.session.observed, self.layout.cell
        answered, late = np.flatnonzero(~observed.censored), np.flatnonzero(observed.censored)
        seconds, choice = observed.seconds, observed.choice
        points = Points(seconds[answered], cell[answered], choice[answered], self.setup)
        self._answers = Contaminated(self.contaminants, points, "density")
        self._misses = self._ended(seconds[late], cell[late]) if len(late) else None
        trials = answered[points.order]
        if self._misses:
            trials = np.concatenate([trials, late[self._misses.points.order]])
        self.cell, self.weights = cell[trials], np.ones(len(cell))
        self.fingerprint = observed.fingerprint
        self._allow_for_cutoffs(trials)

    def constraints(self) -> Sequence[Constraint]:
        if not self._ends_at_fastest:
            return super().constraints()
        times = self._answers.points.seconds
        counted = np.flatnonzero(self.weights[: len(times)])
        fastest = np.full(len(self.layout.first), np.inf)
        np.minimum.at(fastest, self.cell[counted], times[counted])
        earliest = {"ter": -1, "st": 0.5} if "st" in self.layout.index else {"ter": -1.0}
        rule = "the fastest response must come after the shortest non-decision time"
        return [*super().constraints(), Constraint(earliest, -0.999 * fastest, rule)]

    def _evaluate(self, values: Floats, gradient: bool) -> tuple[Floats, Floats]:
        """Each trial's likelihood, and if asked for, the gradient of its logarithm."""
        named = self.layout.named(values)
        result = self._answers.evaluate(self.model, named, gradient)
        chance, derivatives = np.maximum(result[0], 0) + IMPOSSIBLE, result[1:]
        if self._misses:
            ended = self._misses.evaluate(self.model, named, gradient)
            chance = np.concatenate([chance, np.maximum(1 - ended[0], 0) + LEAST_CHANCE])
            derivatives = np.hstack([derivatives, -ended[1:]])
        derivatives *= 1 / chance
        return self._among_kept(values, chance, derivatives)

    @classmethod
    def together(cls, people: Sequence[Self]) -> Totals:
        first = people[0]
        if not first.model.batched or first.contaminants.delayed_starts:
            return super().together(people)
        parts = ((it.session.observed, it.layout, it.setup, it.contaminants) for it in people)
        return Together(first.model, *zip(*parts, strict=True))

    def likelihoods(self, values: Floats) -> Floats:
        return self._evaluate(values, gradient=False)[0]

    def log_likelihood(self, values: Floats) -> Floats:
        return np.log(self.likelihoods(values))

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        if not self.model.differentiable:
            return super().gradient(values)
        chance, log_gradient = self._evaluate(values, gradient=True)
        # At a share of zero, a trial that only contaminants explain pulls on it without limit.
        shares = log_gradient[len(values) - len(self.contaminants.parameters) :]
        np.minimum(np.maximum(shares, -STEEPEST), STEEPEST, out=shares)
        return np.log(chance), log_gradient

    def warnings(self, values: Floats) -> Sequence[str]:
        flags = list(super().warnings(values))
        if self.likelihoods(values).min() < 1e3 * IMPOSSIBLE:
            flags.append("some trials are impossible under this fit")
        return flags
