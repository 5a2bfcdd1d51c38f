"""What the models of stopping share: the go process, and where a search starts."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.parameters import GroupPrior, Parameter
from chronofit.models.stopping.pause import Process
from chronofit.tasks.stop_signal.model import USUAL_MEDIAN_MS
from chronofit.tasks.stop_signal.session import GO, Session

time = partial(
    Parameter, unit="ms", low=0, high=10 * USUAL_MEDIAN_MS, scale=USUAL_MEDIAN_MS / 8, time_power=1
)
rate = partial(Parameter, low=0, high=0.99, scale=0.15, attainable=(0,))

GO_TIMES = (
    time(
        "go_mu", "Go mu", default=450, help="The mean of the Gaussian part of go times.",
        prior=GroupPrior("log", 450),
    ),
    time(
        "go_sigma", "Go sigma", low=1, attainable=(1,), default=50,
        help="The SD of the Gaussian part of go times.", prior=GroupPrior("log", 60),
    ),
    time(
        "go_tau", "Go tau", low=1, attainable=(1,), default=80,
        help="The mean of the exponential part of go times.", prior=GroupPrior("log", 90),
    ),
)  # fmt: skip
GO_FAILURE = rate(
    "go_failure",
    "Go failures",
    help="How often going never starts.",
    prior=GroupPrior("probit", 0.02275),
)


def going(values: Mapping[str, Floats]) -> Process:
    """The go process, before a model says what signals do to it."""
    return Process(*(values[item.name] for item in (*GO_TIMES, GO_FAILURE)))


def go_start(data: Session) -> dict[str, float]:
    """From the quartiles of the go RTs, which strays leave alone."""
    low, median, high = np.quantile(data.go_ms, [0.25, 0.5, 0.75])
    spread = max(high - low, 10) / 1.2
    return {
        "go_mu": median - 0.55 * spread,
        "go_sigma": 0.6 * spread,
        "go_tau": 0.75 * spread,
        "go_failure": max(1 - len(data.go_ms) / (data.trial_type == GO).sum(), 0.002),
    }


def rough_ssrt_ms(data: Session) -> float:
    """By the integration method."""
    if not data.stop.any():
        return 0.4 * float(np.median(data.go_ms))
    finish_ms = np.quantile(data.go_ms, data.responded[data.stop].mean())
    return max(float(finish_ms - data.delay_ms[data.stop].mean()), 80.0)
