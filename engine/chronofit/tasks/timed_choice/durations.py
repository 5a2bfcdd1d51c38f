"""Choices after set durations, perhaps with a cue to the better-paid response."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.designs.design import Design
from chronofit.inference.checks import Checks, towards
from chronofit.tasks.choice.model import Prediction, Session
from chronofit.tasks.coding import code
from chronofit.tasks.groups import Groups
from chronofit.tasks.timed_choice.settings import TimedSettings
from chronofit.tasks.timed_choice.task import TimedChoice
from chronofit.trials.table import Trials

FEW_DURATIONS = "A time-accuracy curve needs at least three different durations."


class Durations(NamedTuple):
    seconds: Floats
    reward: Floats
    """Positive where the upper response pays more."""
    tempo: float
    """The participant's median duration."""
    longest: float


class DurationTask(TimedChoice):
    def __init__(
        self, trials: Trials, settings: TimedSettings, designs: Mapping[str, Design]
    ) -> None:
        coding = code(trials, settings.upper, race=True, reads_stimulus=False)
        self.seconds = trials.numbers("duration_ms") / 1000
        stimulus, choice = np.nan_to_num(trials.numbers("stimulus")), 2 * coding.choice - 1
        self.side = np.ones(len(trials))
        """+1 where the stimulus favours the upper response, and -1 where the lower."""
        if not coding.accuracy and (stimulus < 0).any():
            agree = np.sign(stimulus) @ (choice * (coding.choice >= 0))
            self.side = np.sign(stimulus) * (1 if agree >= 0 else -1)
        reward = np.nan_to_num(trials.numbers("reward"))
        # Points won and lost are an outcome of the choice, not a cue before it.
        paid = (reward != 0) & (self.side != 0) & (coding.choice >= 0)
        feedback = (np.sign(reward) == self.side * choice)[paid].sum() >= 0.99 * paid.sum()
        self.cued = bool(reward.min() < 0 < reward.max() and not feedback)
        self.reward = reward * self.cued
        self.convention = "Each unit's noise is 1; times are in seconds."
        if self.cued:
            self.convention += f" Reward biases are named as if {settings.assume} dominates."
        elif trials.has("reward"):
            self.convention += (
                " The reward column is not fitted: it is no signed cue to the better response."
            )
        designs = {"start_sd": Design.parse("~ 1" if self.cued else "0"), **designs}
        super().__init__(trials, coding, designs, stimulus, {"no duration": ~(self.seconds > 0)})
        used = self.usage.used
        self.times = Groups.along(1000 * self.seconds, used, Axis("Duration", "ms"), 12, 6)
        if len(self.times) < 3:
            raise Refusal(FEW_DURATIONS)
        shown = used & (self.side != 0)
        self.levels = Groups.along(np.abs(stimulus), shown, Axis("Stimulus"), 8, 4)

    def session(self, rows: Ints) -> "DurationSession":
        upper, side = self.coding.choice[rows] == 1, self.side[rows]
        if len(np.unique(self.seconds[rows])) < 3:
            raise Refusal(FEW_DURATIONS)
        if len(np.unique((upper == (side > 0))[side != 0])) < 2:
            raise Refusal("Every choice is right, or every one wrong, so accuracy has no curve.")
        return DurationSession(rows, upper, self)


@dataclass(frozen=True, eq=False)
class DurationSession(Session[Durations]):
    task: DurationTask

    def inputs(self, rows: Ints) -> Durations:
        task, seconds = self.task, self.task.seconds[self.rows]
        tempo, longest = float(np.median(seconds)), float(seconds.max())
        return Durations(task.seconds[rows], task.reward[rows], tempo, longest)

    def features(self) -> Floats:
        return np.array([self.task.seconds[self.rows], self.task.reward[self.rows]])

    def table(self) -> pd.DataFrame:
        """A reward that is no cue was an outcome of the real choices."""
        table = self.task.table(self.rows, self.upper)
        return table if self.task.cued else table.drop(columns="reward", errors="ignore")

    def figures(self, predicted: Prediction) -> tuple[Figure, ...]:
        task, rows = self.task, self.rows
        times, side = task.times, task.side[rows]

        def curve(name: str, colour: int, direction: Floats, among: Mask) -> list[Layer]:
            seen, expected = (
                times.means(rows, np.where(direction > 0, p, 1 - p), among & (direction != 0))
                for p in (self.upper.astype(float), predicted.chance)
            )
            return [
                layer("dashes", f"{name}, fitted", times.x, expected, colour, legend=False),
                layer("points", name, times.x, seen, colour),
            ]

        layers, several = list[Layer](), len(task.levels) > 1
        for index, size in enumerate(task.levels.x):
            name = f"stimulus {size:.3g}" if several else "Data"
            layers += curve(name, index, side, task.levels.of_trial[rows] == index)
        title = task.model.title[0].upper() + task.model.title[1:]
        shown = f"{title}: data (dots){' by stimulus' if several else ''}, and model"
        accuracy = Figure("time_accuracy", shown, times.axis, Axis("Accuracy"), tuple(layers))
        if not task.cued:
            return (accuracy,)
        layers = curve("Data", 0, task.reward[rows], task.reward[rows] != 0)
        share = Axis("Choices of the higher reward")
        return accuracy, Figure("reward_bias", title, times.axis, share, tuple(layers))

    def checks(self, predicted: Prediction) -> Checks:
        """Accuracy at each plotted point, and choices of the higher reward at each duration."""
        task, rows, chance = self.task, self.rows, predicted.chance
        duration = task.times.of_trial[rows]
        point = duration * len(task.levels) + task.levels.of_trial[rows]
        counts = towards("accuracy", point, task.side[rows], self.upper, chance)
        if task.cued:
            counts |= towards("reward", duration, task.reward[rows], self.upper, chance)
        return {"the model misses the time-accuracy curves": counts}

    def warnings(self, predicted: Prediction) -> Sequence[str]:
        side = self.task.side[self.rows]
        reasons = self.task.ignored(self.rows, self.upper, predicted.chance, side)
        if side @ (2 * self.upper - 1) < 2 * math.sqrt(np.abs(side).sum()):
            reasons.insert(0, "accuracy is no better than chance")
        return reasons
