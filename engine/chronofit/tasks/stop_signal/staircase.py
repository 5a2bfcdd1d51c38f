"""A one-up, one-down staircase that follows a model's simulated outcomes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.tasks.stop_signal.delays import JITTER_MS
from chronofit.tasks.stop_signal.model import Points

AHEAD = 16
"""So many stop trials are simulated at once, each at every delay that it could have."""


@dataclass(frozen=True)
class Staircase:
    first_ms: float
    step_ms: float
    least_ms: float = 0.0

    @classmethod
    def of(cls, delay_ms: Floats) -> Self | None:
        """The one that gave these delays of stop trials, if they ever change."""
        steps = np.abs(np.diff(delay_ms))
        if not len(steps := steps[steps > JITTER_MS]):
            return None
        return cls(float(delay_ms[0]), float(np.median(steps)), min(float(delay_ms.min()), 0.0))

    def run(
        self, trials: Points, draw: Callable[[Points], tuple[Floats, Mask]]
    ) -> tuple[Floats, Floats, Mask]:
        """Each trial's delay, RT and key. An ignore trial has the delay of the next stop trial.

        `draw` gives RTs, which are infinite without a response, and keys.
        """
        stops, levels = np.flatnonzero(trials.stop), [0]
        lowest = np.ceil((self.least_ms - self.first_ms) / self.step_ms - 1e-9)
        outcomes = []
        for start in range(0, len(stops), AHEAD):
            batch, near = stops[start : start + AHEAD], levels[-1] + np.arange(-AHEAD, AHEAD)
            delay_ms = np.tile(self.first_ms + self.step_ms * near, len(batch))
            rt_ms, right = draw(replace(trials.take(batch.repeat(len(near))), delay_ms=delay_ms))
            for row in range(len(batch)):
                place = row * len(near) + levels[-1] - near[0]
                outcomes.append((rt_ms[place], right[place]))
                levels.append(int(max(levels[-1] + (1 if rt_ms[place] == np.inf else -1), lowest)))
        steps = np.take(levels, np.cumsum(trials.stop) - trials.stop)
        delay_ms = np.where(trials.signal, self.first_ms + self.step_ms * steps, 0.0)
        rt_ms, right = draw(replace(trials, delay_ms=delay_ms))
        rt_ms[stops], right[stops] = np.reshape(outcomes, (-1, 2)).T
        return delay_ms, rt_ms, right
