"""The diffusion model for one participant's trials."""

from collections.abc import Sequence
from dataclasses import replace
from operator import mul
from typing import Self

import numpy as np
import pandas as pd

from chronofit.analyses.diffusion.settings import DiffusionSettings, parameters, units
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.designs.layout import Derived, Layout
from chronofit.inference.checks import Checks
from chronofit.inference.likelihood import Constraint, Likelihood
from chronofit.models.diffusion import ez
from chronofit.models.diffusion.density import NAMES
from chronofit.tasks.choice_rt.contaminants import SHARES, STARTS, Ended, Kept, Mixture, Points
from chronofit.tasks.choice_rt.observations import LIKELIHOOD, MISSES, Observations
from chronofit.tasks.choice_rt.plots import figures
from chronofit.tasks.choice_rt.predictions import Predictions, predictions
from chronofit.tasks.choice_rt.task import Choices, Study
from chronofit.tasks.choice_rt.warnings import doubts
from chronofit.tasks.times import require_variation
from chronofit.tasks.usage import require_enough
from chronofit.trials.table import Trials

IMPOSSIBLE = 1e-200
"""Added to every density, so that its logarithm exists."""
LEAST_CHANCE = 1e-9
"""Probabilities are differences of CDFs, which are not known better than this."""
_W, _TER, _SV, _SW, _ST = map(NAMES.index, ("w", "ter", "sv", "sw", "st"))
SHARP = 0.7
"""From this share of its widest possible value on, sw leaves the likelihood with several peaks."""
OTHER_EDGES = (0.97, 1.5, 0.88), (0.75, 1.5, 1.0), (0.97, 0.5, 1.12)
"""Further starts there: that share, and factors for st and the earliest non-decision time."""
STEEPEST = 1e5
CLEARANCE = 0.002
"""Between the range of starting points and a boundary, as a share of a."""


def _widest_sw(values: Floats) -> Floats:
    return np.asarray(2 * np.minimum(values[_W], 1 - values[_W]))


def require_fittable(choices: Choices) -> None:
    require_enough(len(choices.answered), "usable response", choices.unused)
    require_variation(choices.answered)


def lay_out(choices: Choices) -> Layout:
    study = choices.study
    own = parameters(study.noise, float(np.median(choices.answered)))
    derived = []
    if study.noise != 1:
        a = replace(own[0], low=0.0, attainable=(0.0,))
        derived = [
            Derived(replace(a, name="z", title="Starting point"), ("a", "w"), mul),
            Derived(
                replace(a, name="sz", title="Range of starting points", spread=True),
                ("a", "sw"),
                mul,
            ),
        ]
    everything = (*own, *SHARES[study.settings.contaminants])
    return Layout(everything, study.designs, choices.trials, study.conditions, derived)


def count_parameters(trials: Trials, settings: DiffusionSettings) -> int:
    choices = Study(trials, settings).choices(np.arange(len(trials)))
    if not len(choices.answered):
        raise Refusal("No trial has both a response and a time.")
    by_ez = len(ez.NAMES) * len(choices.conditions)
    return by_ez if settings.method == "ez" else lay_out(choices).k


class Diffusion(Likelihood):
    """What the trial-level and the grouped likelihoods share."""

    name = "diffusion"
    ridge = "sw"

    def __init__(self, choices: Choices, layout: Layout, *, far_lapses: bool = False) -> None:
        self.choices, self.layout, self.far_lapses = choices, layout, far_lapses
        self.mixture = Mixture.of(choices, layout, far_lapses)
        self.absent = choices.observed.marks
        if self.mixture.kind == "none":
            self.absent |= {item.name: 0.0 for item in SHARES["default"]}
        self._predicted: dict[bytes, Predictions] = {}

    def log_likelihood(self, values: Floats) -> Floats:
        return self.gradient(values)[0]

    def constraints(self) -> Sequence[Constraint]:
        inside = "the starting points must lie between the boundaries"
        return [
            Constraint({"w": 1, "sw": -0.5}, CLEARANCE, inside),
            Constraint({"w": -1, "sw": -0.5}, CLEARANCE - 1, inside),
            Constraint({"ter": 1, "st": -0.5}, 0.0, "no non-decision time may be negative"),
        ]

    def starts(self) -> Sequence[Floats]:
        """EZ in each condition, with little variability and with much."""
        choices, layout = self.choices, self.layout
        answered = ~choices.censored
        condition = choices.conditions.of_trial
        a, v, ter = np.array(
            [
                ez.rough(choices.seconds[own], choices.upper[own])
                for index in range(len(choices.conditions))
                for mine in [answered & (condition == index)]
                for own in [mine if mine.sum() >= ez.FEWEST else answered]
            ]
        ).T[:, condition[layout.first]]
        early = choices.answered[len(choices.answered) // 10]
        ter = np.clip(ter, 0.5 * early, 0.95 * early)
        pace, shares = 1 / np.sqrt(max(early, 0.5)), STARTS[self.mixture.kind]
        found = []
        for gain, sv, sw, st in ((1.1, 0.5, 0.2, 0.35), (1.5, 1.2, 0.6, 0.35)):
            width = st * ter
            if self.mixture.kind == "none":
                # The fastest response must be well after the earliest non-decision time.
                width = np.maximum(width, 2 * (ter - 0.85 * choices.answered[0]))
            rows = np.broadcast_arrays(a, gain * v, 0.5, ter, sv * pace, sw, width, *shares)
            start = np.array(rows)
            start[: len(NAMES)] *= units(self.mixture.noise)
            found.append(start)
        return found

    def restarts(self, values: Floats) -> Sequence[Floats]:
        return [*self._other_guesses(values), *self._other_edges(values)]

    def _other_guesses(self, values: Floats) -> list[Floats]:
        """The fastest trials may be the process's or guesses, and each reading has a maximum."""
        if self.mixture.kind == "none":
            return []
        wide = values.copy()
        wide[_ST] *= 1.25
        wide[_TER] -= 0.125 * values[_ST]
        wide[len(NAMES) :] = np.array(STARTS[self.mixture.kind])[:, None]
        starts = [self._giving_up(values, 2, 0.3)]
        if self._sharp(values):
            narrow = wide.copy()
            narrow[_ST], narrow[_TER] = 0.5 * values[_ST], values[_TER] + 0.1 * values[_ST]
            starts += [narrow, self._giving_up(values, 4, 0.95)]
        return [wide, *starts] if self.mixture.shares(values)[0] > 1e-6 else starts

    def _giving_up(self, values: Floats, fastest: int, widening: float) -> Floats:
        """With so many more fast times left to the guesses, and sw this share nearer its limit."""
        start, earliest = values.copy(), (values[_TER] - values[_ST] / 2).min()
        times = np.unique(self.choices.answered.round(3))
        place = min(np.searchsorted(times, earliest, "right") + fastest - 1, len(times) - 1)
        start[_TER] += times[place] + 0.002 - earliest
        start[_SW] += widening * (_widest_sw(values) - values[_SW])
        start[_SV] = 1.3 * values[_SV] + 0.2 * self.layout.parameters[_SV].scale
        start[:_W] *= 1.05
        if self.mixture.kind == "default":
            start[len(NAMES) :] += [[fastest / len(self.choices.seconds)], [0.002]]
        else:
            start[len(NAMES) :] = np.array(STARTS[self.mixture.kind])[:, None]
        return start

    def _sharp(self, values: Floats) -> bool:
        """Starts near a boundary sharpen the density's edges, and single trials then make peaks."""
        wide = values[_SW] > SHARP * _widest_sw(values)
        return bool(self.layout.matrices["sw"].k and wide.any())

    def _other_edges(self, values: Floats) -> list[Floats]:
        if not self._sharp(values):
            return []
        starts, earliest = [], values[_TER] - values[_ST] / 2
        for sw, st, shift in OTHER_EDGES:
            start = values.copy()
            start[_SW], start[_ST] = sw * _widest_sw(values), st * values[_ST]
            start[_TER] = shift * earliest + start[_ST] / 2
            start[len(NAMES) :] = np.array(STARTS[self.mixture.kind])[:, None]
            starts.append(start)
        return starts

    def _drawn(self, values: Floats, random: np.random.Generator, screened: bool) -> Observations:
        def draw(trials: Ints) -> tuple[Floats, Ints]:
            seconds, upper = self.mixture.simulate(values, self.layout.cell[trials], random)
            return seconds, upper.astype(np.int64)

        return self.choices.observed.simulated(draw, screened=screened)

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        choices = replace(self.choices, observed=self._drawn(values, random, screened=True))
        other = type(self)(choices, self.layout, far_lapses=self.far_lapses)
        other.penalty = self.penalty
        return other

    def replayed(self, values: Floats, random: np.random.Generator) -> pd.DataFrame:
        return self._drawn(values, random, screened=False).table(self.choices.trials)

    def table(self) -> pd.DataFrame:
        return self.choices.observed.table(self.choices.trials)

    def checks(self, values: Floats) -> Checks:
        return {MISSES: self.predictions(values).counts}

    def predictions(self, values: Floats) -> Predictions:
        key = values.tobytes()
        if key not in self._predicted:
            self._predicted[key] = predictions(self.choices, self.layout, self.mixture, values)
        return self._predicted[key]

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        return figures(self.predictions(values), self.choices.study)

    def warnings(self, values: Floats) -> Sequence[str]:
        guesses, lapses, _ = self.mixture.shares(values)
        named = dict(zip(NAMES, values, strict=False))
        return doubts(self.choices, named, guesses + lapses)


class TrialLikelihood(Diffusion):
    """A response counts by its density, and a missed deadline by the chance of being later."""

    likelihood = LIKELIHOOD

    def __init__(self, choices: Choices, layout: Layout, *, far_lapses: bool = False) -> None:
        super().__init__(choices, layout, far_lapses=far_lapses)
        late, cell, seconds = choices.censored, layout.cell, choices.seconds
        self._answers = Points(
            self.mixture, seconds[~late], cell[~late], choices.upper[~late], cumulative=False
        )
        self._misses = Ended(self.mixture, seconds[late], cell[late]) if late.any() else None
        order = np.concatenate([np.flatnonzero(~late)[self._answers.order], np.flatnonzero(late)])
        self.cell, self.weights = cell[order], np.ones(len(cell))
        windows = choices.observed.windows
        self._kept = (
            Kept(self.mixture, windows.take(order), self.cell, self.weights)
            if windows.cut
            else None
        )
        self.fingerprint = choices.observed.fingerprint

    def constraints(self) -> Sequence[Constraint]:
        if self.mixture.kind != "none":
            return super().constraints()
        times = self._answers.times.seconds
        counted = np.flatnonzero(self.weights[: len(times)])
        fastest = np.full(len(self.layout.first), np.inf)
        np.minimum.at(fastest, self.cell[counted], times[counted])
        rule = "the fastest response must come after the shortest non-decision time"
        return [*super().constraints(), Constraint({"ter": -1, "st": 0.5}, -0.999 * fastest, rule)]

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        chance, slopes = self._answers.evaluate(values)
        chance = np.maximum(chance, 0) + IMPOSSIBLE
        if self._misses:
            ended, gradient = self._misses.evaluate(values)
            chance = np.concatenate([chance, np.maximum(1 - ended, 0) + LEAST_CHANCE])
            slopes = np.hstack([slopes, -gradient])
        slopes *= 1 / chance
        if self._kept:
            kept, gradient = self._kept.evaluate(values)
            chance, slopes = chance / kept, slopes - gradient
        # At a share of zero, a trial that only contaminants explain pulls on it without limit.
        shares = slopes[len(NAMES) :]
        np.minimum(np.maximum(shares, -STEEPEST), STEEPEST, out=shares)
        return np.log(chance), slopes

    def warnings(self, values: Floats) -> Sequence[str]:
        lost = self.log_likelihood(values).min() < np.log(1e3 * IMPOSSIBLE)
        return [
            *super().warnings(values),
            *["some trials are impossible under this fit"] * int(lost),
        ]
