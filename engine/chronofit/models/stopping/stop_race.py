"""The ex-Gaussian race of BEESTS, with trigger and go failures (Matzke et al., 2013, 2017, 2019).

Stopping is fitted by its mean, SSRT, which the data determine far better than its mu.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import sub

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.parameters import Derived, GroupPrior, Parameter, Values
from chronofit.models.stopping.exgaussian import curve
from chronofit.models.stopping.parameters import (
    GO_FAILURE,
    GO_TIMES,
    go_start,
    going,
    rate,
    rough_ssrt_ms,
    time,
)
from chronofit.models.stopping.pause import LEAST_SPREAD_MS, PauseModel, Process
from chronofit.tasks.interface import Start
from chronofit.tasks.stop_signal.model import Points
from chronofit.tasks.stop_signal.session import STOP, Session

ENOUGH_STOP = 200
TOO_FEW = f"fewer than {ENOUGH_STOP} stop trials"
SLOW_FAILURES = "failed stops are slower than go responses"

_spread = partial(time, attainable=(0,), spread=True, default=30)
# An interval of SSRT that is wider than 8 scales, the median go RT, says nothing.
RACE = (
    *GO_TIMES,
    time(
        "ssrt",
        "SSRT",
        widest=8,
        default=220,
        folded=False,
        help="The mean stop time.",
        prior=GroupPrior("log", 220, 0.5),
    ),
    _spread(
        "stop_sigma",
        "Stop sigma",
        help="The SD of the Gaussian part of stop times.",
        prior=GroupPrior("log", 35, 0.7, correlated=False),
    ),
    _spread(
        "stop_tau",
        "Stop tau",
        help="The mean of the exponential part of stop times.",
        prior=GroupPrior("log", 45, 0.7, correlated=False),
    ),
    rate(
        "trigger_failure",
        "Trigger failures",
        help="How often stopping never starts.",
        prior=GroupPrior("probit", 0.0668),
    ),
    GO_FAILURE,
)
WRONG_RELEASES = (
    rate(
        "wrong_release", "Wrong releases", default=0.05,
        help="How often a response that was halted in time is made after all.",
    ),
    time(
        "hold", "Hold", low=50, attainable=(50,), default=150,
        help="How much later a wrongly released response comes.",
    ),
)  # fmt: skip
CHOICE_ERRORS = (
    rate("wrong_key", "Wrong keys", default=0.03, help="How often going ends in the wrong key."),
    time(
        "error_shift", "Slowing of wrong keys", low=-2000,
        help="How much later a wrong key comes than a right one. Negative is earlier.",
    ),
)  # fmt: skip


class StopRace(PauseModel):
    name, title, noun = "exgaussian", "Ex-Gaussian race", "the ex-Gaussian race"
    ridge = "stop_tau"
    of_going = (*PauseModel.of_going, "wrong_key", "error_shift")

    def __init__(self, *, wrong_releases: bool = False, choice_errors: bool = False) -> None:
        self.wrong_releases, self.explains_keys = wrong_releases, choice_errors
        self.parameters = (
            *RACE,
            *(WRONG_RELEASES if wrong_releases else ()),
            *(CHOICE_ERRORS if choice_errors else ()),
        )

    def processes(self, values: Mapping[str, Floats], points: Points) -> Sequence[Process]:
        race = going(values)._replace(
            latency=values["ssrt"],
            latency_sigma=values["stop_sigma"],
            latency_tau=values["stop_tau"],
            q=1 - values["trigger_failure"],
        )
        if self.wrong_releases:
            race = race._replace(resumes=values["wrong_release"], hold=values["hold"])
        if not self.explains_keys:
            return [race]
        wrong_mu = values["go_mu"] + values["error_shift"]
        return [
            race._replace(share=np.where(points.correct == 0, 0, 1 - values["wrong_key"])),
            race._replace(
                share=np.where(points.correct == 1, 0, values["wrong_key"]), go_mu=wrong_mu
            ),
        ]

    def without_gradient(
        self, points: Points, index: Mapping[str, int]
    ) -> Callable[[Floats], Floats]:
        """A response of the plain race has the density (1 - gf) f_G (1 - (1 - tf) F_S)."""
        if self.wrong_releases or self.explains_keys:
            return super().without_gradient(points, index)
        others = np.flatnonzero(points.cumulative)
        chances = super().without_gradient(points.take(others), index)
        answers = np.flatnonzero(~points.cumulative)
        failed = answers[points.signal[answers]]
        go_ms, go_cell = (points.time_ms - points.drift_ms)[answers], points.cell[answers]
        stop_ms, stop_cell = (points.time_ms - points.delay_ms)[failed], points.cell[failed]
        rows = [index[item.name] for item in RACE]

        def evaluate(values: Floats) -> Floats:
            race, out = values[rows], np.empty(len(points))
            going, stopping, (trigger_failure, go_failure) = race[:3], race[3:6], race[6:]
            stopping[1:] = np.hypot(stopping[1:], LEAST_SPREAD_MS)
            stopping[0] -= stopping[2]
            out[answers] = (1 - go_failure)[go_cell] * curve(go_ms, going, go_cell, False)
            stopped = curve(stop_ms, stopping, stop_cell, True)
            out[failed] *= 1 - (1 - trigger_failure)[stop_cell] * stopped
            out[others] = chances(values)
            return out

        return evaluate

    def derived(self, parameters: Sequence[Parameter]) -> Sequence[Derived]:
        ssrt = next(item for item in parameters if item.name == "ssrt")
        return [Derived(replace(ssrt, name="stop_mu", title="Stop mu"), ("ssrt", "stop_tau"), sub)]

    def starts(self, data: Session) -> Sequence[Start]:
        go, ssrt = go_start(data), rough_ssrt_ms(data)
        return [
            go
            | {"ssrt": mean * ssrt, "stop_sigma": 0.15 * ssrt, "stop_tau": tau * ssrt}
            | {"trigger_failure": failures}
            for mean, tau, failures in ((0.95, 0.15, 0.03), (1.0, 0.45, 0.03), (0.7, 0.1, 0.25))
        ]

    def warnings(self, values: Values, data: Session) -> Sequence[str]:
        flags, failed_ms = [], data.responses(STOP)
        if data.stop.sum() < ENOUGH_STOP:
            flags.append(TOO_FEW)
        if not self.wrong_releases and len(failed_ms) and failed_ms.mean() > data.go_ms.mean():
            flags.append(SLOW_FAILURES)
        return flags
