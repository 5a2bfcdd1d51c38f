"""The responses that the selective-stopping analyses use, participant by participant."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Literal, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.monitor import checkpoint
from chronofit.inference.left_out import FAR_OUT, far_out, mark_left_out, own_finding
from chronofit.results import Section
from chronofit.settings import Settings, setting
from chronofit.tasks.ignored import Spare
from chronofit.tasks.stop_signal.delays import MOST_FIXED, Delays, find_delays
from chronofit.tasks.stop_signal.response_range import deadlines
from chronofit.trials.screening import kept_range
from chronofit.trials.table import Trials

DRIFT_SD_TRIALS = 30
FEWEST_FOR_DRIFT = 20
Result = TypeVar("Result")


@dataclass(frozen=True)
class DelaySettings(Settings):
    bins: int = setting(
        3,
        "Delay bins",
        "How many bins each participant's staircase delays are cut into.",
        low=3,
        high=MOST_FIXED,
        folded=True,
    )
    drift: Literal["staircase", "remove", "keep"] = setting(
        "staircase",
        "Slow drift",
        "A staircase follows a person's slow changes of speed, which then pass for effects of "
        "delay. Removing drift subtracts a running mean of go RT from all trials.",
        captions={"staircase": "remove if staircase"},
        folded=True,
    )

    @property
    def uses_errors(self) -> bool:
        return True


@dataclass(frozen=True)
class IgnoreSettings(DelaySettings):
    errors: Literal["exclude", "include"] = setting(
        "exclude",
        "Wrong keys",
        "Whether go and ignore responses with the wrong key are used. The race inequality "
        "always uses them.",
        folded=True,
    )

    @property
    def uses_errors(self) -> bool:
        return self.errors == "include"


@dataclass(frozen=True, eq=False)
class Person:
    """Go responses, and the responses on one type of signal trial, by level and then delay."""

    go_ms: Floats
    rt_ms: Floats
    delay_ms: Floats
    level: Ints
    rows: Ints
    """Where the signal trials are in the trial table."""
    go_rows: Ints

    def at(self, level: int) -> Floats:
        return self.rt_ms.compress(self.level == level)

    @cached_property
    def levels(self) -> list[int]:
        return [int(level) for level in np.unique(self.level)]

    @cached_property
    def reach_ms(self) -> float:
        """From the fast go responses to the slowest on signal trials."""
        return float(np.quantile(self.rt_ms, 0.98) - np.quantile(self.go_ms, 0.05))

    def only(self, wanted: Mask) -> "Person":
        times = self.rt_ms[wanted], self.delay_ms[wanted]
        return Person(self.go_ms, *times, self.level[wanted], self.rows[wanted], self.go_rows)


@dataclass(frozen=True, eq=False)
class Study:
    trials: Trials
    delays: Delays
    people: dict[str, Person]
    drift_ms: Floats
    """What was subtracted from each row's RT."""
    far_out: Sequence[str]
    """The participants who are in no result of the group."""

    @property
    def detrended(self) -> bool:
        return bool(self.drift_ms.any())

    @cached_property
    def limits_ms(self) -> Floats:
        """[row, low and high]: the RTs that cut-offs and deadlines let through, less the drift."""
        low_ms, high_ms = kept_range(self.trials)
        high_ms = np.minimum(high_ms, deadlines(self.trials))
        return np.column_stack([low_ms - self.drift_ms, high_ms - self.drift_ms])

    @cached_property
    def _cut_and_all(self) -> Floats:
        """[go and ignore trials whose response a limit took and all of them, participant]"""
        trials, (low_ms, high_ms) = self.trials, kept_range(self.trials)
        rt_ms, counted = trials.numbers("rt_ms"), ~trials.of_type("stop")
        late = np.isnan(rt_ms) & trials.kept & np.isfinite(deadlines(trials))
        cut = counted & (late | (rt_ms < low_ms) | (rt_ms > high_ms))
        return np.array([np.bincount(trials.person_of, rows) for rows in (cut, counted)])

    def share_cut(self, people: Iterable[Person]) -> float:
        """The share of these people's responses that limits took."""
        places = [self.trials.person_of[one.go_rows[0]] for one in people]
        cut, everything = self._cut_and_all[:, places].sum(axis=1)
        return float(cut / everything)

    def members(self, names: Collection[str]) -> list[str]:
        """Those of these participants who count for the group."""
        return [name for name in names if name not in self.far_out] or list(names)

    def marked(self, name: str, page: Section) -> Section:
        """A participant's page, which says so if they do not count for the group."""
        if name not in self.far_out:
            return page
        findings = [*page.findings, *own_finding([FAR_OUT])]
        return replace(page, findings=findings, estimates=mark_left_out(page.estimates, [FAR_OUT]))

    @cached_property
    def spare(self) -> Spare:
        return Spare(self.trials, ())

    def level_delays(self, people: list[Person]) -> Floats:
        """The mean delay of each level, with these people weighted equally. NaN if it is empty."""
        means = np.full(len(self.delays.names), np.nan)
        for level in range(len(means)):
            delays = [
                one.delay_ms[one.level == level].mean() for one in people if level in one.levels
            ]
            means[level] = np.mean(delays) if delays else np.nan
        return means


def levels_of(people: Iterable[Person]) -> list[int]:
    """Those at which anyone has a response."""
    return sorted({level for one in people for level in one.levels})


def usable(trials: Trials, *, errors: bool, delays: bool = True) -> Mask:
    """Responses that screening kept, with a delay if there was a signal."""
    answered = trials.kept & np.isfinite(trials.numbers("rt_ms"))
    if delays:
        answered &= trials.of_type("go") | np.isfinite(trials.numbers("delay_ms"))
    right = (trials.numbers("correct") != 0) | trials.of_type("stop")
    return np.asarray(answered if errors else answered & right)


def wants_drift_removed(delays: Delays, settings: DelaySettings) -> bool:
    return settings.drift == "remove" or (settings.drift == "staircase" and delays.goes_with_speed)


def _once(function: Callable[[Trials], Result]) -> Callable[[Trials], Result]:
    """Keeps the result for as long as the table lives, since each part of a job asks for it."""
    results: WeakKeyDictionary[Trials, Result] = WeakKeyDictionary()

    @wraps(function)
    def cached(trials: Trials) -> Result:
        if trials not in results:
            results[trials] = function(trials)
        return results[trials]

    return cached


@_once
def far_out_by_speed(trials: Trials) -> list[str]:
    """Those whose median RT is far from everyone else's."""
    rt_ms = pd.Series(np.where(trials.kept, trials.numbers("rt_ms"), np.nan))
    far = far_out(np.array(rt_ms.groupby(trials.person_of).median(), dtype=np.float64)[:, None])
    return [name for name, is_far in zip(trials.people, far, strict=True) if is_far]


@_once
def drift_of(trials: Trials) -> Floats:
    """Each row's `drift`, which is zero if the order of the trials is unknown."""
    drift_ms, rt_ms = np.zeros(len(trials)), trials.numbers("rt_ms")
    go = usable(trials, errors=True) & trials.of_type("go")
    for rows in trials.people.values() if trials.ordered else ():
        checkpoint()
        drift_ms[rows] = drift(rt_ms[rows], go[rows])
    return drift_ms


def prepare(trials: Trials, signal: str, settings: DelaySettings) -> Study:
    """Each participant's go responses and those to one `signal`, 'stop' or 'ignore'."""
    delays = find_delays(trials, signal, settings.bins)
    used = usable(trials, errors=signal == "stop" or settings.uses_errors)
    go, signalled = used & trials.of_type("go"), used & trials.of_type(signal)
    drift_ms = drift_of(trials) if wants_drift_removed(delays, settings) else np.zeros(len(trials))
    rt_ms, delay_ms = trials.numbers("rt_ms") - drift_ms, trials.numbers("delay_ms")
    people = {}
    for name, rows in trials.people.items():
        checkpoint()
        signals = rows[signalled[rows]]
        signals = signals[np.argsort(delay_ms[signals], kind="stable")]
        level, gos = delays.levels(delay_ms[signals]), rows[go[rows]]
        people[name] = Person(rt_ms[gos], rt_ms[signals], delay_ms[signals], level, signals, gos)
    return Study(trials, delays, people, drift_ms, far_out_by_speed(trials))


def drift(rt_ms: Floats, go: Mask) -> Floats:
    """How much slower than usual the person was around each trial, judged by the go trials.

    It is the mean of their deviations, with Gaussian weights by distance in trials.
    A go trial is left out of its own mean, or go RTs would lose variance that the others keep.
    Stray RTs are pulled in first, so that one of them cannot move its neighbours.
    """
    if go.sum() < FEWEST_FOR_DRIFT:
        return np.zeros(len(rt_ms))
    low, high = np.sort(rt_ms[go])[[go.sum() // 4, 3 * go.sum() // 4]]
    clipped = np.clip(rt_ms[go], low - 3 * (high - low), high + 3 * (high - low))
    deviation = np.zeros(len(rt_ms))
    deviation[go] = clipped - clipped.mean()
    reach = 4 * DRIFT_SD_TRIALS
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / DRIFT_SD_TRIALS) ** 2)
    weights[reach] = 0
    total, weight = (np.convolve(part, weights)[reach:-reach] for part in (deviation, go * 1.0))
    return np.asarray(total / np.maximum(weight, 1), dtype=np.float64)


def needs(trials: Trials, *kinds: str, delays: bool = True) -> str:
    """What is missing for an analysis of these types of trial, or nothing."""
    roles = ("rt_ms", "delay_ms") if delays else ("rt_ms",)
    return trials.lacking_types(*kinds) or trials.lacking(*roles)
