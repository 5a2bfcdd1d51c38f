"""Free response: the likelihood of choices and times, for the full model and its reduction."""

import copy
import math
from abc import abstractmethod
from collections.abc import Sequence
from operator import sub
from typing import Self

import numpy as np
import pandas as pd

from chronofit.arrays import Floats, Ints
from chronofit.errors import Refusal
from chronofit.figures import Figure
from chronofit.fitting.layout import Derived, Layout, Parameter
from chronofit.fitting.model import Model
from chronofit.jit import vector_kernel
from chronofit.lca import passage
from chronofit.lca.free_plots import figures, misses
from chronofit.lca.free_study import FreeStudy
from chronofit.lca.report import LAMBDA, LAMBDA_TITLE
from chronofit.lca.stepping import LANES, endings, pool, rates
from chronofit.monitor import checkpoint
from chronofit.trials.table import fingerprint

LEAST = 1e-10
"""Added to every likelihood, so that its logarithm exists."""
STEPS_TO_MEDIAN = 24
MOST_STEPS = 2000
PATHS, PATHS_A_TRIAL, FEWEST_PATHS = 100_000, 48, 2048
"""Simulated at an effort of 1: at least so many in all, for each trial, and for each cell."""
BLUR = 0.2
"""The half-width of the window that turns simulated times into a density, as a share of each."""
MOST_LAPSES = 0.15


class FreeResponse(Model):
    """A share `lapses` of trials are blind guesses, at any time up to the slowest response."""

    likelihood = "choices and response times, per second"

    def __init__(self, study: FreeStudy, rows: Ints) -> None:
        self.study, self.rows = study, rows
        self.observe(study.seconds[rows], study.choice[rows])
        answered = self.seconds[self.choice >= 0]
        early, median = np.quantile(answered, [0.05, 0.5]) if len(answered) else (0.0, 0.0)
        if early == median:
            raise Refusal("Most trials have no response, or the same response time.")
        self.delay = 0.75 * float(early)
        self.tempo = float(median) - self.delay
        """A rough median decision time, which sets every scale."""
        self.unit = study.designs["noise"].fixed or 1.0
        own, derived = self.parameters()
        self.layout = Layout(own, study.designs, study.trials.take(rows), study.split, derived)
        self.cell, self.weights = self.layout.cell, np.ones(len(rows))
        if len(rows) <= self.layout.k:
            raise Refusal(f"{len(rows)} trials are too few for {self.layout.k} free parameters.")
        self._worth = study.worth[rows[self.layout.first]].T

    def observe(self, seconds: Floats, choice: Ints) -> None:
        """A choice of -1 is a trial with no response by its deadline, which is then its time."""
        self.seconds, self.choice = seconds, choice
        # Which response comes first in the list does not change the likelihood's meaning.
        sides = pd.factorize(np.where(choice < 0, np.nan, choice))[0].astype(float)
        self.fingerprint = fingerprint(
            [seconds, np.where(choice < 0, self.study.coding.units, sides)]
        )

    def parameters(self) -> tuple[list[Parameter], list[Derived]]:
        study, root = self.study, math.sqrt(self.tempo)
        pace, height = 2 * self.unit / root, self.unit * root
        found = [Parameter(name, title, "per s", scale=pace) for name, title in study.advantages]
        if study.split:
            found.append(Parameter("gain", "Gain", "per s", scale=pace / study.worth_sd))
        return [
            *found,
            Parameter("threshold", "Threshold", "", 0.2 * height, 30 * height, height),
            Parameter("ter", "Non-decision time", "s", 0.0, math.inf, self.tempo / 2),
            Parameter("noise", "Noise", "", 0.02 * self.unit, 50 * self.unit, self.unit / 2),
            Parameter("lapses", "Share of lapses", "", 0.001, 0.5, 0.1, (0.001,)),
        ], []

    def row(self, values: Floats, name: str) -> Floats:
        return np.asarray(values[self.layout.index[name]])

    def leads(self, values: Floats) -> Floats:
        """Each unit's input apart from what all share, [unit, cell]."""
        found = np.zeros((self.study.coding.units, values.shape[1]))
        names = [name for name, _ in self.study.advantages]
        found[-len(names) :] = [self.row(values, name) for name in names]
        found -= found.mean(axis=0)
        return found + self.row(values, "gain") * self._worth if self.study.split else found

    def start(self, **given: float) -> Floats:
        usual = {"ter": self.delay, "noise": self.unit, "lapses": 0.02} | given
        return np.array([usual.get(name, 0.0) for name in self.layout.index])

    def slowest(self) -> Floats:
        """Each cell's longest time."""
        found = np.zeros(len(self.layout.first))
        np.maximum.at(found, self.cell, self.seconds)
        return found

    @abstractmethod
    def process(self, values: Floats) -> Floats:
        """Without lapses: each response's density, or the chance of none by the deadline."""

    @abstractmethod
    def process_cdf(self, values: Floats, times: Floats) -> Floats:
        """Without lapses, [cell, outcome, time]."""

    def likelihoods(self, values: Floats) -> Floats:
        lapses, end = self.row(values, "lapses")[self.cell], self.seconds.max()
        guess = np.where(
            self.choice < 0, 1 - self.seconds / end, self.study.blind[self.choice] / end
        )
        return np.asarray((1 - lapses) * self.process(values) + lapses * guess + LEAST)

    def loglik(self, values: Floats) -> Floats:
        return np.log(self.likelihoods(values))

    def cdf(self, values: Floats, times: Floats) -> Floats:
        lapses = self.row(values, "lapses")[:, None, None]
        guess = self.study.blind[:, None] * np.minimum(times / self.seconds.max(), 1)
        return np.asarray((1 - lapses) * self.process_cdf(values, times) + lapses * guess)

    def _predicted(self, values: Floats, reach: float = 1.0) -> tuple[Floats, Floats]:
        times = np.geomspace(self.delay / 2, reach * self.seconds.max(), 200)
        return times, self.cdf(values, times)

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        times, cdf = self._predicted(values, reach=3.0)
        mass = np.maximum(np.diff(cdf, prepend=0), 0).reshape(len(cdf), -1).cumsum(axis=1)
        ladder = (mass / mass[:, -1:] + np.arange(len(mass))[:, None]).ravel()
        drawn = np.searchsorted(ladder, self.cell + random.random(len(self.cell)))
        _, choice, place = np.unravel_index(drawn, cdf.shape)
        seconds = random.uniform(np.r_[0, times][place], times[place])
        deadline = self.study.deadline[self.rows]
        other = copy.copy(self)
        other.observe(np.fmin(seconds, deadline), np.where(seconds > deadline, -1, choice))
        return other

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        observed = self.rows, self.cell, self.seconds, self.choice
        return figures(self.study, *observed, *self._predicted(values))

    def doubts(self, values: Floats) -> Sequence[str]:
        observed = self.rows, self.cell, self.seconds, self.choice
        found = {
            "the model misses the data in some condition": misses(
                self.study, *observed, *self._predicted(values)
            ),
            f"over {MOST_LAPSES:.0%} of trials are fitted as lapses": (
                self.row(values, "lapses").max() > MOST_LAPSES
            ),
        }
        return [reason for reason, holds in found.items() if holds]


class Full(FreeResponse):
    """Simulated with the same noise at all values, which makes the likelihood repeatable."""

    name = "lca"

    def __init__(self, study: FreeStudy, rows: Ints, seed: int, effort: float) -> None:
        super().__init__(study, rows)
        self.seed, self.effort, self.dt = seed, effort, self.tempo / STEPS_TO_MEDIAN

    def with_noise(self, seed: int, share: float = 1.0) -> Self:
        other = copy.copy(self)
        other.seed, other.effort = seed, share * self.effort
        return other

    def parameters(self) -> tuple[list[Parameter], list[Derived]]:
        rate, pace = 2 / self.tempo, 2 * self.unit / math.sqrt(self.tempo)
        # Faster decay than this would be over within a step or two.
        most = 0.6 * STEPS_TO_MEDIAN / self.tempo
        others = self.study.coding.units - 1
        own = [
            Parameter("inputs", "Mean input", "per s", scale=pace),
            Parameter("leak", "Leak", "per s", 0.0, most, rate, (0.0,)),
            Parameter("inhibition", "Inhibition", "per s", 0.0, most / others, rate, (0.0,)),
        ]
        net = Parameter(LAMBDA, LAMBDA_TITLE, "per s", scale=rate)
        rest, first = super().parameters()[0], len(self.study.advantages) + bool(self.study.split)
        return [*rest[:first], *own, *rest[first:]], [Derived(net, ("leak", "inhibition"), sub)]

    def starts(self) -> Sequence[Floats]:
        """A race, leak, inhibition and both, each with about the observed median."""
        height, others = self.unit * math.sqrt(self.tempo), self.study.coding.units - 1
        return [
            self.start(
                inputs=inputs * height / self.tempo,
                leak=leak / self.tempo,
                inhibition=inhibition / others / self.tempo,
                threshold=top * height,
            )
            for inputs, leak, inhibition, top in (
                (1, 0.3, 0.3, 1.8),
                (3, 3, 0.5, 1.5),
                (3, 1, 3, 2),
            )
        ]

    def _endings(self, values: Floats, horizon: Floats) -> list[Floats]:
        """For each cell, the chance of each outcome in each step."""
        noise, leak, inhibition, threshold = (
            self.row(values, name) for name in ("noise", "leak", "inhibition", "threshold")
        )
        inputs = np.ascontiguousarray((self.row(values, "inputs") + self.leads(values)).T)
        each = max(PATHS_A_TRIAL, PATHS / len(self.cell))
        paths = self.effort * np.maximum(each * np.bincount(self.cell), FEWEST_PATHS)
        steps = (horizon - self.row(values, "ter")) / (1 - BLUR) / self.dt + 3
        found = []
        for cell, seed in enumerate(
            np.random.default_rng(self.seed).integers(2**62, size=len(paths))
        ):
            checkpoint()
            by = rates(leak[cell], inhibition[cell], abs(noise[cell]), self.dt)
            size = math.ceil(paths[cell] / LANES), int(min(max(steps[cell], 1), MOST_STEPS))
            won = endings(inputs[cell], by, threshold[cell], *size, pool(), seed)[0]
            found.append(
                np.array([won[:-1].sum(0), won[-1]]) if self.study.coding.accuracy else won
            )
        return found

    def process(self, values: Floats) -> Floats:
        tables = self._endings(values, self.slowest())
        edges = np.cumsum([0, *(table.shape[1] for table in tables)])
        steps = (self.seconds - self.row(values, "ter")[self.cell]) / self.dt
        found = _smoothed(np.hstack(tables), edges, self.cell, self.choice, steps)
        return np.where(self.choice < 0, found, found / self.dt)

    def process_cdf(self, values: Floats, times: Floats) -> Floats:
        tables = self._endings(values, np.full(values.shape[1], times[-1]))
        return np.array(
            [
                [np.interp(times - ter, self.dt * np.arange(len(won)), won) for won in ended]
                for table, ter in zip(tables, self.row(values, "ter"), strict=True)
                for ended in [np.pad(table, ((0, 0), (1, 0))).cumsum(axis=1)]
            ]
        )


@vector_kernel
def _smoothed(table: Floats, edges: Ints, cell: Ints, choice: Ints, steps: Floats) -> Floats:
    """Densities per step, by a biweight window that widens with time, or chances of no ending."""
    found = np.zeros(len(cell))
    for n in range(len(cell)):
        first, size, t = edges[cell[n]], edges[cell[n] + 1] - edges[cell[n]], steps[n]
        if choice[n] < 0:
            left = 1.0
            for k in range(min(size, int(t) + 1)):
                for outcome in range(len(table)):
                    left -= table[outcome, first + k] * min(max(t - k, 0.0), 1.0)
            found[n] = max(left, 0.0)
            continue
        for k in range(max(0, int(t / (1 + BLUR)) - 3), min(size, int(t / (1 - BLUR)) + 3)):
            squared = 2.25 + (BLUR * (k + 0.5)) ** 2
            inside = max(1 - (t - k - 0.5) ** 2 / squared, 0.0)
            found[n] += table[choice[n], first + k] * 15 / 16 * inside**2 / math.sqrt(squared)
    return found


class Linear(FreeResponse):
    """The difference of two units, which ends when one leads by the threshold."""

    name = "linear"
    step = 1e-5

    def __init__(self, study: FreeStudy, rows: Ints) -> None:
        super().__init__(study, rows)
        self._solved: dict[bytes, Floats] = {}

    def parameters(self) -> tuple[list[Parameter], list[Derived]]:
        rate, rest = 2 / self.tempo, super().parameters()[0]
        net = Parameter(LAMBDA, LAMBDA_TITLE, "per s", -15 * rate, 15 * rate, rate)
        return [*rest[:-4], net, *rest[-4:]], []

    def starts(self) -> Sequence[Floats]:
        return [self.start(threshold=1.7 * self.unit * math.sqrt(self.tempo))]

    def _densities(self, values: Floats, horizon: Floats) -> Floats:
        sd, (lower, upper) = math.sqrt(2) * self.row(values, "noise"), self.leads(values)
        given = (upper - lower) / sd, self.row(values, LAMBDA), self.row(values, "threshold") / sd
        key = np.array([*given, horizon]).tobytes()
        # The slopes by ter and by lapses need no new solution. Resamples share this model.
        if (found := self._solved.get(key)) is None:
            found = passage.densities(*given, horizon)
            self._solved = dict([*list(self._solved.items())[-7:], (key, found)])
        return found

    def process(self, values: Floats) -> Floats:
        horizon, late = self.slowest(), self.choice < 0
        table = self._densities(values, horizon)
        share = (self.seconds - self.row(values, "ter")[self.cell]) / horizon[self.cell]
        found = passage.read_off(table, self.cell, np.maximum(self.choice, 0), share)
        if late.any():
            ended = passage.accumulated(table.sum(axis=1, keepdims=True)) * horizon[:, None, None]
            by_then = passage.read_off(ended, self.cell[late], 0 * self.cell[late], share[late])
            found[late] = np.maximum(1 - by_then, 0)
        return found

    def process_cdf(self, values: Floats, times: Floats) -> Floats:
        table = self._densities(values, np.full(values.shape[1], times[-1]))
        cell, side, place = np.indices((len(table), 2, len(times))).reshape(3, -1)
        share = (times[place] - self.row(values, "ter")[cell]) / times[-1]
        found = passage.read_off(passage.accumulated(table) * times[-1], cell, side, share)
        return found.reshape(len(table), 2, -1)
