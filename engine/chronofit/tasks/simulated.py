"""What the settings of every simulator share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.settings import setting
from chronofit.trials.table import Trials

FAST_MS, SLOW_MS = (50, 250), (2000, 5000)

Adopter = Callable[[dict[str, float]], Mapping[str, object]]
"""Turns a fit's estimates into settings, and pops those that it uses. The rest are copied if they
are named like a setting. It is given the group's first, and then each participant's."""


@dataclass(frozen=True)
class Simulated:
    """Settings that are named like the model's parameters need none of these methods."""

    shown: ClassVar[str] = ""
    """The setting whose values the `stimulus` column holds, if any."""
    whole: ClassVar[tuple[str, ...]] = ()
    """Parameters that `from_fit` takes for all conditions at once, under names such as `pi[83]`."""

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        """What a fit of these trials should find: by parameter, one value or one a trial."""
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        """For a job with these trials and settings."""
        return lambda _: {}


def _strays(label: str, span: tuple[int, int]) -> Any:
    meaning = f"The share of responses replaced by random ones from {span[0]} to {span[1]:,} ms."
    return setting(0.0, label, meaning, low=0, high=0.5, folded=True)


@dataclass(frozen=True, kw_only=True)
class Disturbed(Simulated):
    """A base for the settings of a model of response times that has none of these itself."""

    deadline: float | None = setting(
        None, "Deadline", "Later trials have no response.", low=50, unit="ms", folded=True,
        captions={"auto": "none"},
    )  # fmt: skip
    fast: float = _strays("Fast contaminants", FAST_MS)
    slow: float = _strays("Slow contaminants", SLOW_MS)

    def disturb(self, frame: pd.DataFrame, random: np.random.Generator) -> None:
        if self.fast or self.slow:
            answered = frame[frame["rt_ms"].notna()]
            kind = np.searchsorted([self.fast, self.fast + self.slow], random.random(len(answered)))
            rows, kind = answered.index[kind < 2], kind[kind < 2]
            frame.loc[rows, "rt_ms"] = random.uniform(*np.array([FAST_MS, SLOW_MS])[kind].T)
            if "response" in frame:
                keys = answered.filter(["response", "correct"]).drop_duplicates()
                guesses = keys.iloc[random.integers(len(keys), size=len(rows))]
                frame.loc[rows, keys.columns] = guesses.set_index(rows)
        if self.deadline:
            late = frame["rt_ms"] > self.deadline
            frame.loc[late, "rt_ms"] = np.nan
            frame["deadline_ms"] = float(self.deadline)
            if "trial_type" in frame:
                frame.loc[late, "correct"] = (frame["trial_type"] == "stop").astype(int)
            else:
                frame.loc[late, "response"] = ""
                frame.loc[late, frame.columns.intersection(["correct"])] = np.nan


def usual_deadline(trials: Trials) -> float | None:
    deadlines = trials.numbers("deadline_ms")
    return float(np.median(deadlines[deadlines > 0])) if (deadlines > 0).any() else None
