"""Models of go, stop and ignore trials together. See `pause` for their likelihood.

In `release` and `hold` every signal pauses the response, and the decision to cancel or to resume
comes later (after Schmidt & Berke, 2017, and Diesburg & Wessel, 2021). `race-mms` is the account of
Jahansa, Diederich and Colonius (2025): a race on stop trials, and a mixture on ignore trials.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.parameters import Parameter, Values
from chronofit.models.stopping.parameters import (
    GO_FAILURE,
    GO_TIMES,
    go_start,
    going,
    rate,
    rough_ssrt_ms,
    time,
)
from chronofit.models.stopping.pause import CERTAIN, LONG_AGO_MS, PauseModel, Process
from chronofit.tasks.interface import Start
from chronofit.tasks.stop_signal.model import Points
from chronofit.tasks.stop_signal.session import Session

NARROWEST_MS = 8.0
"""A sharper edge than this would settle on single responses."""
GRADUAL_MS = 25.0

HALTING = (
    time(
        "latency", "Time to halt", default=220, widest=8, folded=False,
        help="The mean time from a signal until it halts the response.",
    ),
    time(
        "latency_sd", "SD of the time to halt", low=NARROWEST_MS, attainable=(NARROWEST_MS,),
        high=300, spread=True, default=40, help="From trial to trial.",
    ),
    rate(
        "q", "Signals that act", high=1, attainable=(0, 1), default=0.95,
        help="How often a signal starts to halt the response at all.",
    ),
)  # fmt: skip
WRONG_CANCEL = rate(
    "wrong_cancel", "Wrong cancellations", default=0.02,
    help="How often a response is cancelled after an ignore signal.",
)  # fmt: skip
WRONG_RELEASE = rate(
    "wrong_release", "Wrong releases", default=0.08,
    help="How often a halted response is resumed after a stop signal.",
)  # fmt: skip


class Selective(PauseModel):
    explains_ignoring, silent_strays = True, 0.5

    def halting(self, values: Mapping[str, Floats]) -> Process:
        return going(values)._replace(
            latency=values["latency"], latency_sigma=values["latency_sd"], q=values["q"]
        )

    def pausing(self, values: Mapping[str, Floats], points: Points) -> Process:
        resumes = np.where(points.stop, values["wrong_release"], 1 - values["wrong_cancel"])
        return self.halting(values)._replace(resumes=resumes)

    def start(self, data: Session) -> dict[str, float]:
        return go_start(data) | {"latency": 0.9 * rough_ssrt_ms(data)}

    def restarts(self, values: Values, data: Session) -> Sequence[Values]:
        """A sharp halt that often fails and a gradual one that does not can fit about alike."""
        latency, spread = values["latency"], values["latency_sd"]
        if spread.mean() < GRADUAL_MS:
            return [values.changed(latency=latency + 20, latency_sd=70)]
        usual = np.median(data.go_ms) * np.array([0.33, 0.5])
        earlier = np.clip(latency - 0.4 * spread, *usual)
        return [values.changed(latency=earlier, latency_sd=12, q=0.88 * values["q"])]


class Release(Selective):
    name, title, noun = "release", "Pause, then release", "the release model"
    parameters = (
        *GO_TIMES,
        *HALTING,
        time(
            "release", "Time to tell signals apart", default=480, widest=8, folded=False,
            help="The mean time from a signal until a halted response can be made.",
        ),
        time(
            "release_sigma", "Release sigma", low=NARROWEST_MS, attainable=(NARROWEST_MS,),
            default=50, help="The SD of the Gaussian part of release times.",
        ),
        time(
            "release_tau", "Release tau", low=5, attainable=(5,), default=80,
            help="The mean of the exponential part of release times.",
        ),
        Parameter(
            "release_slope", "Change of release with delay", "", -1, 1, 0.4, (-1, 1),
            default=-0.2, label="Release slope",
            help="In ms for each ms of delay past the participant's mean. At -1, halted "
            "responses are released at one time in the trial, whenever the signal came.",
        ),
        WRONG_RELEASE,
        WRONG_CANCEL,
        GO_FAILURE,
    )  # fmt: skip

    def processes(self, values: Mapping[str, Floats], points: Points) -> Sequence[Process]:
        later_ms = values["release_slope"] * (points.delay_ms - points.usual_delay_ms)
        process = self.pausing(values, points)._replace(
            release_mu=values["release"] + later_ms - values["release_tau"],
            release_sigma=values["release_sigma"],
            release_tau=values["release_tau"],
        )
        return [process]

    def starts(self, data: Session) -> Sequence[Start]:
        start = self.start(data)
        return [start | {"release": start["latency"] + 280}]

    def restarts(self, values: Values, data: Session) -> Sequence[Values]:
        """The release's spread may be in its Gaussian part or in its tail."""
        sigma, tau = values["release_sigma"], values["release_tau"]
        shares = (0.15, 1.0) if 0.4 < sigma.mean() / tau.mean() < 2.5 else (0.7, 0.7)
        sigma, tau = np.outer(shares, np.hypot(sigma, tau))
        reshaped = values.changed(release_sigma=sigma, release_tau=tau)
        return [*super().restarts(values, data), reshaped]


class Hold(Selective):
    name, title, noun = "hold", "Pause for a fixed time", "the hold model"
    parameters = (
        *GO_TIMES,
        *HALTING,
        time("hold", "Hold", attainable=(0,), default=140, help="What a halt adds to a response."),
        WRONG_RELEASE,
        WRONG_CANCEL,
        GO_FAILURE,
    )

    def processes(self, values: Mapping[str, Floats], points: Points) -> Sequence[Process]:
        return [self.pausing(values, points)._replace(hold=values["hold"])]

    def starts(self, data: Session) -> Sequence[Start]:
        return [self.start(data)]


class RaceMms(Selective):
    name, title, noun = "race-mms", "Race and MMS", "the race with MMS"
    parameters = (
        *GO_TIMES,
        *HALTING,
        time("alpha", "Alpha", low=-1000, default=20, help="Added to the delay to give the shift."),
        Parameter(
            "logit_pi", "Logit of pi", "", -6, 6, 1.0, (-6, 6),
            help="Of the chance that an ignore signal triggers the response, at the mean delay.",
        ),
        Parameter(
            "pi_slope", "Slope of pi", "per 100 ms", -8, 8, 1.0, (-8, 8), default=-0.7,
            help="The change of that logit with the delay.",
        ),
        WRONG_CANCEL,
        GO_FAILURE,
    )  # fmt: skip

    def processes(self, values: Mapping[str, Floats], points: Points) -> Sequence[Process]:
        """An ignore trial is one that, with chance pi, is held from its very start."""
        ignore, later = points.ignore, (points.delay_ms - points.usual_delay_ms) / 100
        process = self.halting(values)._replace(
            share=1 - ignore * values["wrong_cancel"],
            latency=np.where(ignore, LONG_AGO_MS, values["latency"]),
            hold=ignore * (points.delay_ms + values["alpha"]),
            q=np.where(ignore, 1, values["q"]),
            q_logit=np.where(ignore, values["logit_pi"] + values["pi_slope"] * later, CERTAIN),
            resumes=1.0 * ignore,
        )
        return [process]

    def starts(self, data: Session) -> Sequence[Start]:
        return [self.start(data)]

    def restarts(self, values: Values, data: Session) -> Sequence[Values]:
        """Many responses may be a little late, or a few very late."""
        rare = values.changed(alpha=0.7 * np.median(data.go_ms), logit_pi=-3.5, pi_slope=-1)
        return [*super().restarts(values, data), rare]


MODELS = {model.name: model for model in (Release(), Hold(), RaceMms())}
