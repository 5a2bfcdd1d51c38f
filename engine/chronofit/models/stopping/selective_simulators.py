"""Simulated experiments from the joint models of go, stop and ignore trials."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.analysis import Simulator
from chronofit.core.arrays import Floats, Mask
from chronofit.designs.fields import value_field, with_fields
from chronofit.designs.parameters import Values
from chronofit.models.stopping.selective import MODELS, Selective
from chronofit.models.stopping.simulators import GO_SETTINGS, Procedure, table_of, with_default
from chronofit.tasks.simulated import Adopter
from chronofit.tasks.stop_signal.experiment import delays_of, design_of
from chronofit.tasks.stop_signal.model import Points
from chronofit.tasks.stop_signal.session import GO, NEVER_MS
from chronofit.tasks.stop_signal.staircase import Staircase
from chronofit.trials.table import Trials

_SLOPES = {"release": ("release_slope", 1.0), "logit_pi": ("pi_slope", 0.01)}
"""The parameters that hold at the mean delay, each with its slope and that slope's unit per ms."""


@dataclass(frozen=True)
class Joint(Procedure):
    """A subclass has a setting for each of its model's parameters, but for the go times."""

    model: ClassVar[Selective]
    delays: tuple[float, ...] = with_default("delays", (300.0,))
    staircase: float = with_default("staircase", 50.0)
    stop_share: float = with_default("stop_share", 0.2)
    ignore_share: float = with_default("ignore_share", 0.2)
    mu: float = with_default("mu", 440.0)
    sigma: float = with_default("sigma", 60.0)
    tau: float = with_default("tau", 90.0)

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        """The settings hold at the mean of `delays`, and a fit's values at the delays run."""
        known = super().truth(frame)
        later_ms = frame["delay_ms"].mean() - np.mean(self.delays)
        for name, (slope, unit) in _SLOPES.items():
            if name in known:
                known[name] = getattr(self, name) + getattr(self, slope) * unit * later_ms
        return known

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        design, (delays, step) = design_of(trials), delays_of(trials, "stop", None)
        design |= {"delays": tuple(delays.values()), "staircase": step, "spread": 0.0}
        design.pop("ssrt", None)
        return lambda values: design | {GO_SETTINGS[x]: values.pop(x) for x in GO_SETTINGS}

    def draw(self, trials: int, random: np.random.Generator) -> pd.DataFrame:
        trial_type, delay_ms = self.schedule(trials, random)
        # The go times are drawn here, with their shape and drift, and the model adds nothing.
        numbers = [[getattr(self, item.name, 0.0)] for item in self.model.parameters]
        index = {item.name: row for row, item in enumerate(self.model.parameters)}
        points = Points(
            trial_type, np.where(trial_type == GO, 0.0, delay_ms), self.going(trials, random),
            np.zeros(trials, dtype=np.int64), np.full(trials, self.deadline or NEVER_MS),
            np.ones(trials, dtype=bool), np.full(trials, np.nan), float(np.mean(self.delays)),
        )  # fmt: skip

        def respond(at: Points) -> tuple[Floats, Mask]:
            rt_ms, right = self.model.simulate(Values(np.array(numbers), index), at, random)
            return np.where(rt_ms > at.time_ms, np.inf, rt_ms), right

        if not self.staircase:
            return table_of(trial_type, delay_ms, *respond(points))
        staircase = Staircase(round(float(points.usual_delay_ms)), self.staircase)
        return table_of(trial_type, *staircase.run(points, respond))


def _simulator(model: Selective) -> Simulator[Any]:
    own = (replace(it, high=10 * it.high) if it.unit == "ms" else it for it in model.parameters)
    fields = [value_field(it, float(it.default)) for it in own if it.name not in GO_SETTINGS]
    return Simulator(
        model.name,
        f"Selective stopping: {model.title[0].lower()}{model.title[1:]}",
        with_fields(Joint, fields, model=model),
        Joint.draw,
        1200,
        fit=f"selective-race: models={model.name}",
        stands_for=dict.fromkeys(("selective-race", "stopping"), (model.name,)),
    )


SIMULATORS = [_simulator(model) for model in MODELS.values()]
