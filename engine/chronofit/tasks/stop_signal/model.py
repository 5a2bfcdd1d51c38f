"""What a model of go, stop and ignore trials has to say. Times are in ms."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.designs.parameters import Parameter, Values
from chronofit.tasks.interface import Model
from chronofit.tasks.stop_signal.session import GO, IGNORE, STOP, Session

USUAL_MEDIAN_MS = 500.0
"""Parameters are declared for a participant with this median go RT."""


@dataclass(frozen=True, eq=False)
class Points:
    """Trials, each with a time at which a model is asked about it."""

    trial_type: Ints
    delay_ms: Floats
    """0 on go trials."""
    drift_ms: Floats
    """How much later than usual the go process ends."""
    cell: Ints
    time_ms: Floats
    cumulative: Mask
    """The question is the chance of a response by then, and not the density of one."""
    correct: Floats
    """1 asks about the right key, 0 about a wrong one, and NaN about any."""
    usual_delay_ms: float | Floats
    """The participant's mean delay."""

    @classmethod
    def of(cls, session: Session, cell: Ints) -> Self:
        """The session's trials, each asked for its chance of any response by its deadline."""
        size = len(cell)
        return cls(
            session.trial_type, session.delay_ms, session.drift_ms, cell, session.deadline_ms,
            np.ones(size, dtype=bool), np.full(size, np.nan), session.usual_delay_ms,
        )  # fmt: skip

    @classmethod
    def joined(cls, parts: Sequence[Self], first_cells: Ints) -> Self:
        """Of several participants, whose cells are numbered on from these."""
        arrays: dict[str, Any] = {
            name: np.concatenate([np.broadcast_to(vars(part)[name], len(part)) for part in parts])
            for name in vars(parts[0])
        }
        arrays["cell"] += first_cells.repeat([len(part) for part in parts])
        return cls(**arrays)

    def __len__(self) -> int:
        return len(self.cell)

    def take(self, places: Ints) -> Self:
        arrays: dict[str, Any] = {
            name: x[places] for name, x in vars(self).items() if isinstance(x, np.ndarray)
        }
        return replace(self, **arrays)

    def at(self, places: Ints, time_ms: Floats) -> Self:
        return replace(self.take(places), time_ms=time_ms)

    @property
    def signal(self) -> Mask:
        return np.asarray(self.trial_type != GO)

    @property
    def stop(self) -> Mask:
        return np.asarray(self.trial_type == STOP)

    @property
    def ignore(self) -> Mask:
        return np.asarray(self.trial_type == IGNORE)


Evaluator = Callable[[Floats, bool], Floats]
"""From values, [parameter, cell], to [row, point]. Row 0 is the density or the chance. If the
gradient is asked for, there is a further row for each parameter, with the derivative by it."""


class StopSignalModel(Model[Session]):
    noun: str
    """In a sentence: 'the ex-Gaussian race'."""
    of_going: tuple[str, ...] = ("go_mu", "go_sigma", "go_tau", "go_failure")
    """The parameters that matter on go trials. The designs of the rest read only signal trials."""
    explains_ignoring = False
    explains_keys = False
    silent_strays = 0.0
    """The share of the strays that are omissions. The rest are responses at any time."""

    @abstractmethod
    def evaluator(self, points: Points, index: Mapping[str, int]) -> Evaluator:
        """`index` has each parameter's row. What does not depend on the values is done once."""

    def without_gradient(
        self, points: Points, index: Mapping[str, int]
    ) -> Callable[[Floats], Floats]:
        """Row 0 of the `evaluator`, for a sampler. The points are those of many participants."""
        evaluate = self.evaluator(points, index)
        return lambda values: evaluate(values, False)[0]

    @abstractmethod
    def simulate(
        self, values: Values, points: Points, random: np.random.Generator
    ) -> tuple[Floats, Mask]:
        """Each trial's RT, which is infinite without a response, and whether its key is right."""

    def parameters_for(self, data: Session) -> Sequence[Parameter]:
        """Times are searched up to a multiple of the participant's median go RT."""
        slower = float(np.median(data.go_ms)) / USUAL_MEDIAN_MS
        return [
            replace(item.slowed(slower), high=item.high * slower**item.time_power)
            for item in self.parameters
        ]

    def restarts(self, values: Values, data: Session) -> Sequence[Values]:
        """From the best values so far, where another maximum may lie."""
        return ()
