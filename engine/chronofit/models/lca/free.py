"""Free response: the likelihood of choices and times, for the full model and its reduction."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from operator import sub
from typing import Self

import numpy as np
import pandas as pd

from chronofit.analyses.lca.free_plots import Predicted, counts, figures
from chronofit.analyses.lca.free_study import FreeStudy
from chronofit.analyses.lca.report import LAMBDA, LAMBDA_TITLE
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.core.jit import vector_kernel
from chronofit.core.monitor import checkpoint
from chronofit.designs.layout import Derived, Layout, Parameter
from chronofit.inference.checks import Checks
from chronofit.inference.likelihood import Constraint, Likelihood
from chronofit.models.lca import passage
from chronofit.models.lca.stepping import LANES, endings, pool, rates
from chronofit.tasks.choice_rt.observations import LIKELIHOOD, MISSES, Observations
from chronofit.tasks.cutoffs import Truncation
from chronofit.tasks.ignored import chosen, timed
from chronofit.tasks.responses import FEWEST_ERRORS, unusual
from chronofit.tasks.times import require_variation

LEAST = 1e-10
"""Added to every likelihood, so that its logarithm exists."""
STEPS_TO_MEDIAN = 24
MOST_STEPS = 2000
PATHS, PATHS_A_TRIAL, FEWEST_PATHS = 100_000, 48, 2048
"""Simulated at an effort of 1: at least so many in all, for each trial, and for each cell."""
BLUR = 0.2
"""The half-width of the window that turns simulated times into a density, as a share of each."""
MOST_LAPSES = 0.15
REACH = 3.0
"""Times are followed up to this many times the slowest response."""
MOST_LIMITS = 50
"""So many cut-offs and deadlines have a time of their own in the predictions."""
NARROWEST = 1e-3
"""Densities are differences of the CDF over at least this share of a decision time."""
_ROUGH, _FINE = (np.polynomial.legendre.leggauss(nodes) for nodes in (5, 32))
"""Rules over non-decision time. An error at a cut-off would count once for every trial."""

Ended = Callable[[Ints, Ints, Floats], Floats]
"""From cells, outcomes and decision times, the chance of that outcome by then."""


class FreeResponse(Likelihood):
    """A share `lapses` of trials are blind guesses, at any time up to the slowest response."""

    likelihood = LIKELIHOOD

    def __init__(self, study: FreeStudy, rows: Ints) -> None:
        self.study, self.rows = study, rows
        self.observe(study.observed.take(rows))
        answered = self.seconds[self.choice >= 0]
        early, median = np.quantile(answered, [0.05, 0.5]) if len(answered) else (0.0, 0.0)
        if early == median:
            raise Refusal("Most trials have no response, or the same response time.")
        require_variation(answered)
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
        windows = self.observed.windows
        self._truncation = Truncation(windows, self.cell, self.weights) if windows.cut else None
        self.absent = self.observed.marks

    def observe(self, observed: Observations) -> None:
        self.observed, self.fingerprint = observed, observed.fingerprint
        self.seconds, self.choice = observed.seconds, observed.choice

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
            Parameter(
                "st", "Range of ter", "s", 0.0, math.inf, self.tempo / 2, (0.0,), spread=True
            ),
            Parameter("noise", "Noise", "", 0.02 * self.unit, 50 * self.unit, self.unit / 2),
            Parameter("lapses", "Share of lapses", "", 0.001, 0.5, 0.15, (0.001,)),
        ], []

    def row(self, values: Floats, name: str) -> Floats:
        return np.asarray(values[self.layout.index[name]])

    def leads(self, values: Floats) -> Floats:
        """Each unit's input apart from what all share, [unit, cell]."""
        found = np.zeros((self.study.coding.alternatives, values.shape[1]))
        names = [name for name, _ in self.study.advantages]
        found[-len(names) :] = [self.row(values, name) for name in names]
        found -= found.mean(axis=0)
        return found + self.row(values, "gain") * self._worth if self.study.split else found

    def start(self, **given: float) -> Floats:
        st = min(self.delay, self.tempo) / 3
        usual = {"ter": self.delay, "st": st, "noise": self.unit, "lapses": 0.02} | given
        return np.array([usual.get(name, 0.0) for name in self.layout.index])

    def slowest(self) -> Floats:
        """Each cell's longest time, or its slow cut-off."""
        found = np.zeros(len(self.layout.first))
        np.maximum.at(found, self.cell, self.seconds)
        if self._truncation:
            np.maximum.at(found, self._truncation.cell, self._limits)
        return found

    @property
    def _limits(self) -> Floats:
        """The times at which truncation needs the CDF. A very far one would coarsen its table."""
        assert self._truncation
        return np.minimum(self._truncation.seconds, REACH * float(self.seconds.max()))

    @abstractmethod
    def decisions(self, values: Floats, horizon: Floats) -> Ended:
        """The distribution of decision times, up to each cell's horizon."""

    def constraints(self) -> Sequence[Constraint]:
        return [Constraint({"ter": 1, "st": -0.5}, 0.0, "no non-decision time may be negative")]

    def likelihoods(self, values: Floats) -> Floats:
        ended, cell, late = self.decisions(values, self.slowest()), self.cell, self.choice < 0
        ter, st, lapses = (self.row(values, name)[cell] for name in ("ter", "st", "lapses"))
        time, st = self.seconds - ter, np.hypot(st, NARROWEST * self.tempo)
        after, before = (
            ended(cell, np.maximum(self.choice, 0), time + x * st) for x in (0.5, -0.5)
        )
        found, end = (after - before) / st, self.seconds.max()
        guess = self.study.blind[self.choice] / end
        if late.any():
            found[late] = 1 - self._by(ended, values, cell[late], self.seconds[late]).sum(axis=0)
            guess[late] = 1 - self.seconds[late] / end
        chance = (1 - lapses) * np.maximum(found, 0) + lapses * guess + LEAST
        if self._truncation:
            cells, limits = self._truncation.cell, self._limits
            share = self.row(values, "lapses")[cells]
            decided = self._by(ended, values, cells, limits, _FINE).sum(axis=0)
            chance /= self._truncation.divisor(
                (1 - share) * decided + share * np.minimum(limits / end, 1)
            )
        return np.asarray(chance)

    def log_likelihood(self, values: Floats) -> Floats:
        return np.log(self.likelihoods(values))

    def _by(
        self,
        ended: Ended,
        values: Floats,
        cell: Ints,
        seconds: Floats,
        rule: tuple[Floats, Floats] = _ROUGH,
    ) -> Floats:
        """The chance of each outcome (rows) by these response times, without lapses."""
        nodes, weights = rule
        time, st = seconds - self.row(values, "ter")[cell], self.row(values, "st")[cell]
        cells, times = np.tile(cell, len(nodes)), (time + nodes[:, None] * st / 2).ravel()
        return np.array(
            [
                weights
                / 2
                @ ended(cells, np.full_like(cells, outcome), times).reshape(len(nodes), -1)
                for outcome in range(len(self.study.blind))
            ]
        )

    def cdf(self, values: Floats, times: Floats) -> Floats:
        """[cell, outcome, time]"""
        cells, lapses = values.shape[1], self.row(values, "lapses")[:, None, None]
        ended = self.decisions(values, np.full(cells, times[-1]))
        found = self._by(ended, values, np.arange(cells).repeat(len(times)), np.tile(times, cells))
        found = found.reshape(-1, cells, len(times)).swapaxes(0, 1)
        guess = self.study.blind[:, None] * np.minimum(times / self.seconds.max(), 1)
        return np.asarray((1 - lapses) * found + lapses * guess)

    def _predicted(self, values: Floats) -> Predicted:
        """Among the trials that screening keeps."""
        windows, slowest = self.observed.windows, self.seconds.max()
        limits = np.minimum(windows.times, REACH * slowest)
        limits = limits if windows.cut else limits[limits < slowest]
        if len(limits) > MOST_LIMITS:
            limits = limits[np.linspace(0, len(limits) - 1, MOST_LIMITS).astype(int)]
        times = np.union1d(np.geomspace(self.delay / 2, slowest, 200), limits)
        kind, first = windows.refine(self.cell)
        cdf = np.maximum.accumulate(self.cdf(values, times), axis=2)[self.cell[first]]
        return Predicted(kind, times, windows.take(first).as_kept(times, cdf))

    def _drawn(self, values: Floats, random: np.random.Generator, screened: bool) -> Observations:
        times = np.geomspace(self.delay / 2, REACH * self.seconds.max(), 200)
        cdf = self.cdf(values, times)
        mass = np.maximum(np.diff(cdf, prepend=0), 0).reshape(len(cdf), -1).cumsum(axis=1)
        ladder = (mass / mass[:, -1:] + np.arange(len(mass))[:, None]).ravel()

        def draw(trials: Ints) -> tuple[Floats, Ints]:
            drawn = np.searchsorted(ladder, self.cell[trials] + random.random(len(trials)))
            _, choice, place = np.unravel_index(drawn, cdf.shape)
            return random.uniform(np.r_[0, times][place], times[place]), choice

        return self.observed.simulated(draw, screened=screened)

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        other = copy.copy(self)
        other.observe(self._drawn(values, random, screened=True))
        return other

    def replayed(self, values: Floats, random: np.random.Generator) -> pd.DataFrame:
        return self._drawn(values, random, screened=False).table(self.study.trials.take(self.rows))

    def table(self) -> pd.DataFrame:
        return self.observed.table(self.study.trials.take(self.rows))

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        return figures(self.study, self.observed, self._predicted(values))

    def checks(self, values: Floats) -> Checks:
        return {MISSES: counts(self.study, self.observed, self._predicted(values))}

    def warnings(self, values: Floats) -> Sequence[str]:
        answered, cells = self.choice >= 0, self.study.groups.of_trial[self.rows]
        # With values, a choice means something only beside its trial's values.
        places = (self.study.order(self.rows) == self.choice[:, None]).T
        found = {
            f"fewer than {FEWEST_ERRORS} errors, so the inputs rest on the times' shape": (
                unusual(places.argmax(axis=0)[answered], cells[answered]) < FEWEST_ERRORS
            ),
            f"over {MOST_LAPSES:.0%} of trials are fitted as lapses": (
                self.row(values, "lapses").max() > MOST_LAPSES
            ),
        }
        ignored = self.study.spare.flags(
            self.rows, cells, timed(self.seconds), *map(chosen, places)
        )
        return [reason for reason, holds in found.items() if holds] + ignored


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
        others = self.study.coding.alternatives - 1
        own = [
            Parameter("inputs", "Mean input", "per s", scale=pace),
            Parameter("leak", "Leak", "per s", 0.0, most, rate, (0.0,)),
            Parameter("inhibition", "Inhibition", "per s", 0.0, most / others, rate, (0.0,)),
        ]
        net = Parameter(LAMBDA, LAMBDA_TITLE, "per s", scale=rate)
        rest, first = super().parameters()[0], len(self.study.advantages) + bool(self.study.split)
        return [*rest[:first], *own, *rest[first:]], [Derived(net, ("leak", "inhibition"), sub)]

    def starts(self) -> Sequence[Floats]:
        """Some leak and some inhibition, with about the observed median."""
        height, rate = self.unit * math.sqrt(self.tempo), 1 / self.tempo
        decay = {"leak": rate, "inhibition": rate / (self.study.coding.alternatives - 1)}
        return [self.start(inputs=2 * height * rate, threshold=1.7 * height, **decay)]

    def steadied(self, values: Floats, before: Floats) -> Floats:
        """With the input, or if that changed too the threshold, that keeps about the same times."""
        found, change, index = values.copy(), values - before, self.layout.index
        losses = 0.8 * self.row(change, "leak") + 0.3 * self.row(change, "inhibition")
        surplus = self.row(change, "inputs") - losses * self.row(before, "threshold")
        if not self.row(change, "inputs").any():
            found[index["inputs"]] -= surplus
        else:
            decay = self.row(values, "leak") + self.row(values, "inhibition") + 1 / self.tempo
            found[index["threshold"]] += surplus / decay
        return found

    def decisions(self, values: Floats, horizon: Floats) -> Ended:
        noise, leak, inhibition, threshold, ter, st = (
            self.row(values, x) for x in ("noise", "leak", "inhibition", "threshold", "ter", "st")
        )
        inputs = np.ascontiguousarray((self.row(values, "inputs") + self.leads(values)).T)
        each = max(PATHS_A_TRIAL, PATHS / len(self.cell))
        paths = self.effort * np.maximum(each * np.bincount(self.cell), FEWEST_PATHS)
        steps = np.clip((horizon - ter + np.abs(st) / 2) / (1 - BLUR) / self.dt + 3, 1, MOST_STEPS)
        seeds, tables = np.random.default_rng(self.seed).integers(2**62, size=len(paths)), []
        by = rates(leak, inhibition, np.abs(noise), self.dt)
        for cell, seed in enumerate(seeds.tolist()):
            checkpoint()
            size = math.ceil(paths[cell] / LANES), int(steps[cell])
            tables.append(endings(inputs[cell], by[cell], threshold[cell], *size, pool(), seed)[0])
        table, edges = np.hstack(tables), np.cumsum([0, *steps.astype(np.int64)])
        if self.study.coding.accuracy:
            table = np.array([table[:-1].sum(axis=0), table[-1]])
        sums = np.pad(table, ((0, 0), (1, 0))).cumsum(axis=1)
        return lambda cell, outcome, time: _smoothed(sums, edges, cell, outcome, time / self.dt)


@vector_kernel
def _smoothed(sums: Floats, edges: Ints, cell: Ints, outcome: Ints, steps: Floats) -> Floats:
    """Running sums of endings, with each step's spread over a biweight window that widens."""
    found = np.empty(len(cell))
    for n in range(len(cell)):
        first, size, t = edges[cell[n]], edges[cell[n] + 1] - edges[cell[n]], steps[n]
        row, low = outcome[n], min(size, max(0, int(t / (1 + BLUR)) - 3))
        total = sums[row, first + low] - sums[row, first]
        for k in range(low, min(size, int(t / (1 - BLUR)) + 3)):
            u = min(max((t - k - 0.5) / math.sqrt(2.25 + (BLUR * (k + 0.5)) ** 2), -1.0), 1.0)
            passed = 0.5 + u * (15 - u * u * (10 - 3 * u * u)) / 16
            total += passed * (sums[row, first + k + 1] - sums[row, first + k])
        found[n] = total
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
        return [*rest[:-5], net, *rest[-5:]], []

    def starts(self) -> Sequence[Floats]:
        return [self.start(threshold=1.7 * self.unit * math.sqrt(self.tempo))]

    def decisions(self, values: Floats, horizon: Floats) -> Ended:
        sd, (lower, upper) = math.sqrt(2) * self.row(values, "noise"), self.leads(values)
        given = (upper - lower) / sd, self.row(values, LAMBDA), self.row(values, "threshold") / sd
        key = np.array([*given, horizon]).tobytes()
        # The slopes by ter, st and lapses need no new solution. Resamples share this model.
        if (table := self._solved.get(key)) is None:
            table = passage.ended(*given, horizon)
            self._solved = dict([*list(self._solved.items())[-9:], (key, table)])
        return lambda cell, side, time: passage.read_off(table, cell, side, time / horizon[cell])
