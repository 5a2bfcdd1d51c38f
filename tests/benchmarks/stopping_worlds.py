"""Simulated stop-signal studies in untidy worlds. They use none of Chronofit's simulators."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import signal, special

from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import Screening
from chronofit.trials.table import Trials

DESIGNS = ("fixed", "staircase")
WORLDS = ("rival", "speed", "drift", "cut-off", "fast cut-off", "deadline", "triggers", "odd")
SSRT_MS, ALPHA_MS, LIMIT_MS = 220, 34, 680
"""The limit, as a cut-off or a deadline, takes about 5% of go responses."""
FAST_LIMIT_MS = 350
"""So does this cut-off."""
RELEASE_MS = 480
PAUSES = ("release", "hold")
"""In these accounts, every signal halts the response at the stop time."""


@dataclass(frozen=True)
class Plan:
    """`account` is how ignore trials come about. If `blind`, stops fail whatever the go time."""

    design: str = "fixed"
    world: str = "tidy"
    account: str = "none"
    people: int = 10
    counts: tuple[int, int, int] = (280, 100, 100)
    delays: tuple[int, ...] = (100, 175, 250, 325)
    go: tuple[float, float, float] = (400, 50, 80)
    blind: bool = False
    slow_failures: float = 0.0
    """The share of stop trials with a delay under 200 ms on which a late response escapes."""
    slower_ms: float = 0.0
    """What group b adds to its go times, in any world."""


def _ignore_times(plan, go_ms, delay_ms, random):
    chance = random.random(len(go_ms))
    falling = special.expit(-0.8 * (delay_ms - 220) / 100)
    if plan.design == "fixed":
        falling = np.interp(delay_ms, plan.delays, np.linspace(0.8, 0.2, len(plan.delays)))
    onset_ms = delay_ms + 200 + random.logistic(0, 20, len(go_ms))
    costs = {
        "none": 0,
        "flat": 100 * (chance < 0.4),
        "flat-mms": (delay_ms + ALPHA_MS) * (chance < 0.4),
        "flat-shift": 40,
        "constant": 150 * (chance < falling),
        "mms": (delay_ms + ALPHA_MS) * (chance < falling),
        "qms": 150 * falling,
        "pause": 120 * ((chance < 0.8) & (go_ms > onset_ms)),
    }
    if plan.account == "qms" and plan.design != "fixed":
        costs["qms"] = 60  # QMS is fitted by bin, so it holds only if bins have one shift each.
    if plan.account == "sloped-shift":
        return go_ms + 150 * falling
    return go_ms + costs[plan.account]


def _resumed_times(plan, go_ms, delay_ms, random):
    """When each response is made if it is halted and then resumed."""
    if plan.account == "hold":
        return go_ms + random.normal(150, 30)
    size, mean_ms = len(go_ms), random.normal(RELEASE_MS, 50)
    release_ms = random.normal(mean_ms - 100, 50, size) + random.exponential(100, size)
    return np.maximum(go_ms, delay_ms + release_ms)


def _go_times(plan, size, slow, random):
    mu, sigma, tau = plan.go
    if plan.world == "rival":
        go_ms = mu - 150 + random.lognormal(np.log(tau + 135), 0.38, size)
    else:
        go_ms = random.normal(mu, sigma, size) + random.exponential(tau, size)
    if plan.world == "speed" and slow:
        go_ms = 1.15 * go_ms + 60
    if plan.world == "drift":
        keep = np.exp(-1 / 100)
        steps = random.normal(0, 60 * np.sqrt(1 - keep**2), size)
        go_ms += signal.lfilter([1], [1, -keep], steps, zi=[random.normal(0, 60)])[0]
    return go_ms + random.normal(0, 30) + plan.slower_ms * slow


def _staircase(stop, longest_ms, start_ms):
    delays = [start_ms]
    for longest in longest_ms[stop].tolist():
        delays.append(delays[-1] + 50 if delays[-1] < longest else max(delays[-1] - 50, 0))
    return np.minimum(np.take(delays, np.cumsum(stop) - stop), 1500.0)


def _person(plan, slow, oddity, random):
    order = random.permutation(sum(plan.counts))
    kind = np.repeat(["go", "stop", "ignore"], plan.counts)[order]
    stop, size = kind == "stop", len(kind)
    delay_ms = np.concatenate([np.resize(plan.delays, n) for n in plan.counts])[order] * 1.0
    go_ms = _go_times(plan, size, slow, random)
    if oddity == "guesses":
        go_ms = random.uniform(150, 1500, size)
    stop_ms = random.normal(SSRT_MS + random.normal(0, 25), 30, size)
    if plan.world == "rival":
        stop_ms += random.exponential(30, size) - 30
    failures = 0.98 if oddity == "ignores" else 0.1 if plan.world == "triggers" else 0
    stop_ms[random.random(size) < failures] = np.inf
    longest_ms = (random.permutation(go_ms) if plan.blind else go_ms) - stop_ms
    halts_ms = longest_ms.copy()
    if plan.account in PAUSES:
        resumes = random.random(size) < np.where(stop, 0.12, 0.98)
        longest_ms[resumes] = -np.inf
    if plan.world == "deadline":
        longest_ms[go_ms > LIMIT_MS] = np.inf
    if plan.design == "staircase":
        delay_ms = _staircase(stop, longest_ms, 250.0)
    elif plan.design == "staircases":
        second = stop & (random.random(size) < 0.5)
        early, late = (
            _staircase(stop & ~second, longest_ms, 0.0),
            _staircase(second, longest_ms, 600.0),
        )
        delay_ms = np.where(second, late, early)
    rt_ms = np.where(stop & (delay_ms < longest_ms), np.nan, go_ms)
    escapes = stop & (delay_ms < 200) & (random.random(size) < plan.slow_failures)
    rt_ms[escapes & np.isnan(rt_ms)] = go_ms[escapes & np.isnan(rt_ms)] + 150
    if plan.account in PAUSES:
        resumed_ms = np.where(resumes, _resumed_times(plan, go_ms, delay_ms, random), np.nan)
        rt_ms = np.where((kind != "go") & (delay_ms < halts_ms), resumed_ms, go_ms)
    elif oddity != "guesses":
        rt_ms = np.where(kind == "ignore", _ignore_times(plan, go_ms, delay_ms, random), rt_ms)
    if oddity == "slow":
        rt_ms *= 10
    return kind, np.where(kind == "go", np.nan, delay_ms), rt_ms.round(1)


def study(plan, seed, by=""):
    """Screened as a user of that world would. Group b is the second half of the people."""
    random = np.random.default_rng(seed)
    oddity = ("ignores", "slow", "guesses")[seed % 3] if plan.world == "odd" else ""
    slow = np.arange(plan.people) >= plan.people / 2
    people = [_person(plan, slow[at], "" if at else oddity, random) for at in range(plan.people)]
    kind, delay_ms, rt_ms = map(np.concatenate, zip(*people, strict=True))
    size = sum(plan.counts)
    frame = pd.DataFrame(
        {
            "participant": np.repeat([f"p{at}" for at in range(plan.people)], size),
            "group": np.repeat(np.where(slow, "b", "a"), size),
            "trial_type": kind,
            "delay_ms": delay_ms,
            "rt_ms": rt_ms,
            "excluded": "",
        }
    )
    if plan.world == "deadline":
        frame["rt_ms"] = frame.rt_ms.mask(frame.rt_ms > LIMIT_MS)
        if seed % 2:  # Half of the files do not state it.
            frame["deadline_ms"] = float(LIMIT_MS)
    screening = Screening(
        cutoff_slow_ms=LIMIT_MS if plan.world == "cut-off" else None,
        cutoff_fast_ms=FAST_LIMIT_MS if plan.world == "fast cut-off" else None,
    )
    return Dataset(Trials(frame), screening=screening, by=by)
