"""Trials that do not come from the diffusion process.

By default a share of trials are guesses, whose density falls in a straight line from time zero to
about the sixth percentile, and a share are lapses, uniform from about the 90th percentile to beyond
the slowest responses. Both choose at random. Each range includes times at which clean data have no
trials, so on such data its share stays at zero and does not eat the distribution's real edges.
One stray time does not stretch the lapses' range: a thin tail beyond it takes such trials.

DMAT's mixture has pi = 1 - guesses - lapses and gamma = guesses / (1 - pi). Both kinds are uniform
over the condition's own range, and its lapses are delayed starts, which choose as the process does.
"""

from dataclasses import dataclass

import numpy as np

from chronofit.analyses.diffusion.settings import units
from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.designs.layout import Layout, Parameter
from chronofit.models.diffusion.density import FOREVER, NAMES, Times
from chronofit.models.diffusion.simulate import draw
from chronofit.tasks.choice_rt.task import Choices
from chronofit.tasks.cutoffs import Truncation, Windows

GUESSES_END = 0.06, 0.25
"""Guesses end at half the median, or at the nearer of these quantiles if that is outside them."""
LAPSES_START, START_IN_MEDIANS = 0.9, 3.0
"""Lapses start at this quantile, or at this many medians if that is sooner."""
LAPSES_END = 1.15
"""Times the slowest response, which counts as at most this many times the last few."""
FAR_LAPSES = 8.0
"""In medians. A short session may hold one lapse or none, so its slowest times show no range."""
TAIL = 0.03
"""The share of lapses beyond the end, with a density that falls as 1 / t^2."""

SHARES = {
    "none": (),
    "default": (
        Parameter("guesses", "Share of fast guesses", "", 0.0, 0.45, 0.15, (0.0,)),
        Parameter("lapses", "Share of lapses", "", 0.0, 0.45, 0.15, (0.0,)),
    ),
    "dmat": (
        Parameter("pi", "Share of diffusion trials", "", 0.1, 1.0, 0.15, (1.0,)),
        Parameter("gamma", "Share of contaminants that are guesses", "", 0.0, 1.0, 0.4, (0.0, 1.0)),
    ),
}
STARTS = {"none": (), "default": (0.01, 0.01), "dmat": (0.97, 0.5)}
_P = len(NAMES)
_SAME = np.eye(2)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The process and its contaminants, for one participant."""

    kind: str
    noise: float
    ranges: Floats
    """[guesses or lapses, start or end, cell]"""

    @classmethod
    def of(cls, choices: Choices, layout: Layout, far_lapses: bool) -> "Mixture":
        kind, times = choices.study.settings.contaminants, choices.answered
        ranges = np.zeros((2, 2, len(layout.first)))
        early, quartile, median, late = times[
            (len(times) * np.array([*GUESSES_END, 0.5, LAPSES_START])).astype(int)
        ]
        slowest = min(times[-1], LAPSES_END * times[-2 - len(times) // 250])
        ranges[0, 1] = min(max(median / 2, early), quartile)
        end = max(LAPSES_END * slowest, FAR_LAPSES * median if far_lapses else 0)
        ranges[1] = [[min(late, START_IN_MEDIANS * median)], [end]]
        if kind == "dmat":
            condition = choices.conditions.of_trial
            for index in range(len(choices.conditions)):
                own = choices.seconds[(condition == index) & ~choices.censored]
                own = own if len(own) and np.ptp(own) else times
                ranges[:, :, condition[layout.first] == index] = [[own.min()], [own.max()]]
        return cls(kind, choices.study.noise, ranges)

    def process(self, values: Floats) -> Floats:
        """The seven parameters, with s = 1."""
        return values[:_P] if self.noise == 1 else values[:_P] / units(self.noise)

    def shares(self, values: Floats) -> tuple[float, float, Floats]:
        """Of guesses and of lapses, and their derivatives (columns) by the two parameters."""
        if self.kind == "none":
            return 0.0, 0.0, np.zeros((0, 2))
        first, second = values[_P:, 0]
        if self.kind == "default":
            return first, second, _SAME
        rest = 1 - first
        return rest * second, rest * (1 - second), np.array([[-second, second - 1], [rest, -rest]])

    def simulate(
        self, values: Floats, cell: Ints, random: np.random.Generator
    ) -> tuple[Floats, Mask]:
        """A time and a boundary for a trial in each of these cells."""
        seconds, upper = draw(self.process(values)[:, cell], random)
        guesses, lapses, _ = self.shares(values)
        kind = np.searchsorted([guesses, guesses + lapses], random.random(len(cell)), side="right")
        stray = np.flatnonzero(kind < 2)
        lapse, place = kind[stray] == 1, random.random(len(stray))
        start, end = self.ranges[kind[stray], :, cell[stray]].T
        seconds[stray] = start + place * (end - start)
        if self.kind == "default":
            seconds[stray[~lapse]] = (end * (1 - np.sqrt(place)))[~lapse]
            tail = lapse & (random.random(len(stray)) < TAIL)
            seconds[stray[tail]] = end[tail] / (1 - place[tail])
        blind = stray[~lapse] if self.kind == "dmat" else stray
        upper[blind] = random.random(len(blind)) < 0.5
        return seconds, upper


class Points:
    """Times at which the mixture is evaluated again and again. Results are in `order`."""

    def __init__(
        self, mixture: Mixture, seconds: Floats, cell: Ints, upper: Mask, *, cumulative: bool
    ) -> None:
        self.mixture, self.cumulative = mixture, cumulative
        self.times, self.order = Times.arranged(seconds, cell, upper)
        t, (start, end) = self.times.seconds, mixture.ranges[:, :, cell[self.order]].swapaxes(0, 1)
        inside = np.clip(t, start, end) - start if cumulative else (start <= t) & (t <= end)
        self._shapes = inside / (end - start)
        if mixture.kind == "default":
            early = np.minimum(t / end[0], 1)
            self._shapes[0] = early * (2 - early) if cumulative else 2 * (1 - early) / end[0]
            beyond = np.maximum(t, end[1])
            tail = 1 - end[1] / beyond if cumulative else (t > end[1]) * end[1] / beyond**2
            self._shapes[1] += TAIL * (tail - self._shapes[1])

    def evaluate(self, values: Floats) -> tuple[Floats, Floats]:
        """The defective density or CDF, and its derivative by each parameter."""
        mixture = self.mixture
        process = mixture.process(values)
        out = self.times.evaluate(process, self.cumulative, spare=len(values) - _P)
        if mixture.kind != "none":
            guesses, lapses, change = mixture.shares(values)
            others = self._shapes / 2
            if mixture.kind == "dmat":
                delayed = self._shapes[1] * self._chances(process)
                others[1] = delayed[0]
            out[1 + _P :] = change @ (others - out[0])
            out[: 1 + _P] *= 1 - guesses - lapses
            out[0] += guesses * others[0] + lapses * others[1]
            if mixture.kind == "dmat":
                out[1 : 1 + _P] += lapses * delayed[1:]
        if mixture.noise != 1:
            out[1 : 1 + _P] /= units(mixture.noise)
        return out[0], out[1:]

    def _chances(self, process: Floats) -> Floats:
        """The probability of each point's response, with its derivatives."""
        times, runs = self.times, len(self.times.cell)
        ends = Times(np.full(runs, FOREVER), np.arange(runs + 1), times.cell, times.upper)
        return np.repeat(ends.evaluate(process, cumulative=True), np.diff(times.edges), axis=1)

    def in_place(self, found: Floats) -> Floats:
        """Results back in the order of the input."""
        placed = np.empty_like(found)
        placed[..., self.order] = found
        return placed


class Ended:
    """The chance of either response by some times, each in a cell."""

    def __init__(self, mixture: Mixture, seconds: Floats, cell: Ints) -> None:
        both = np.repeat([False, True], len(cell))
        self._points = Points(mixture, np.tile(seconds, 2), np.tile(cell, 2), both, cumulative=True)

    def evaluate(self, values: Floats) -> tuple[Floats, Floats]:
        """That chance, and its derivative by each parameter."""
        sides = self._points.in_place(np.vstack(self._points.evaluate(values)))
        total = sides.reshape(len(sides), 2, -1).sum(axis=1)
        return total[0], total[1:]


class Kept:
    """The chance that screening keeps each observation."""

    def __init__(self, mixture: Mixture, windows: Windows, cell: Ints, weights: Floats) -> None:
        self._truncation = truncation = Truncation(windows, cell, weights)
        self._ended = Ended(mixture, truncation.seconds, truncation.cell)

    def evaluate(self, values: Floats) -> tuple[Floats, Floats]:
        """That chance, and the derivatives of its logarithm."""
        ended, gradient = self._ended.evaluate(values)
        return self._truncation.divisor(ended), self._truncation.log_gradient(ended, gradient)
