"""Trials that do not come from the diffusion process.

A share `fast` are guesses and a share `slow` are lapses, each uniform over a range of times.

By default guesses end at the participant's tenth percentile and lapses well beyond their slowest
response, and both start at zero. Either share must then pay for times at which clean data have no
trials, so it stays near zero and does not eat the real edges of the distribution.

DMAT's mixture has pi = 1 - fast - slow and gamma = fast / (1 - pi). Both kinds span the
condition's own range, and its slow trials are delayed starts, which choose as the process does.
"""

from dataclasses import dataclass

import numpy as np

from chronofit.arrays import Floats, Ints, Mask
from chronofit.diffusion.choices import Choices
from chronofit.diffusion.density import FOREVER, NAMES, Times
from chronofit.diffusion.settings import units
from chronofit.fitting.layout import Layout, Parameter

GUESSES_END = 0.1
LAPSES_END = 1.5
"""Times the slowest response."""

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


@dataclass(frozen=True, eq=False)
class Mixture:
    """The process and its contaminants, for one participant."""

    kind: str
    noise: float
    ranges: Floats
    """[guesses or lapses, start or end, cell]"""

    @classmethod
    def of(cls, choices: Choices, layout: Layout) -> "Mixture":
        kind, times = choices.study.settings.contaminants, choices.answered
        ranges = np.zeros((2, 2, len(layout.first)))
        ranges[0, 1], ranges[1, 1] = times[int(GUESSES_END * len(times))], LAPSES_END * times[-1]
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
            return first, second, np.eye(2)
        rest = 1 - first
        return rest * second, rest * (1 - second), np.array([[-second, second - 1], [rest, -rest]])


class Points:
    """Times at which the mixture is evaluated again and again. Results are in `order`."""

    def __init__(
        self, mixture: Mixture, seconds: Floats, cell: Ints, upper: Mask, *, cumulative: bool
    ) -> None:
        self.mixture, self.cumulative = mixture, cumulative
        self.times, self.order = Times.arranged(seconds, cell, upper)
        t, (start, end) = self.times.seconds, mixture.ranges[:, :, cell[self.order]].swapaxes(0, 1)
        inside = np.clip(t, start, end) - start if cumulative else (start <= t) & (t <= end)
        self._uniform = inside / (end - start)

    def evaluate(self, values: Floats) -> tuple[Floats, Floats]:
        """The defective density or CDF, and its derivative by each parameter."""
        mixture = self.mixture
        process = mixture.process(values)
        out = self.times.evaluate(process, self.cumulative, spare=len(values) - _P)
        if mixture.kind != "none":
            guesses, lapses, change = mixture.shares(values)
            others = self._uniform / 2
            if mixture.kind == "dmat":
                delayed = self._uniform[1] * self._chances(process)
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
