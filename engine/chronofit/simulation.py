"""Simulated studies, for any simulator."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from chronofit.analysis import Simulator
from chronofit.errors import Refusal
from chronofit.monitor import Monitor
from chronofit.settings import build, setting

MOST_TRIALS = 10_000_000


@dataclass(frozen=True)
class StudySize:
    participants: int = setting(1, "Participants", "How many are simulated.", low=1, high=10_000)
    trials: int = setting(1000, "Trials each", "All trial types together.", low=1, high=MOST_TRIALS)

    def __post_init__(self) -> None:
        if self.participants * self.trials > MOST_TRIALS:
            raise Refusal(f"A simulation has at most {MOST_TRIALS:,} trials in all.")


def simulate_study(
    simulator: Simulator[Any], values: Mapping[str, object], monitor: Monitor
) -> pd.DataFrame:
    """A trial table. `values` holds the model's settings and those of `StudySize`."""
    rest = dict(values)
    usual = asdict(StudySize(trials=simulator.trials))
    size = build(StudySize, {name: rest.pop(name, value) for name, value in usual.items()})
    settings = build(simulator.settings, rest)
    if monitor.seed < 0:
        raise Refusal(f"The seed must be 0 or more, not {monitor.seed}.")

    def draw(number: int) -> pd.DataFrame:
        frame = simulator.draw(settings, size.trials, monitor.generator("simulate", number))
        frame.insert(0, "participant", f"sim{number:02}")
        frame.insert(1, "trial", range(1, len(frame) + 1))
        return frame

    return pd.concat(monitor.map(draw, range(1, size.participants + 1)), ignore_index=True)
