"""Go, stop and ignore trials as every model of them sees them. Times are in ms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.tasks.cutoffs import Windows
from chronofit.tasks.stop_signal.response_range import deadlines
from chronofit.trials.screening import kept_range
from chronofit.trials.table import TRIAL_TYPES, Trials, fingerprint

GO, STOP, IGNORE = range(len(TRIAL_TYPES))
NEVER_MS = 1e8
"""The deadline of a trial that has none. A stopped response comes later still."""


@dataclass(frozen=True, eq=False)
class Session:
    """Some rows of a table, in the order run. For a fit, they are one participant's."""

    rows: Ints
    trial_type: Ints
    delay_ms: Floats
    """0 on go trials."""
    rt_ms: Floats
    """NaN without a response."""
    correct: Floats
    """Whether the key was the right one. NaN if that is unknown, or is not modelled."""
    drift_ms: Floats
    deadline_ms: Floats
    windows: Windows

    def take(self, places: Ints) -> Self:
        names = "rows", "trial_type", "delay_ms", "rt_ms", "correct", "drift_ms", "deadline_ms"
        arrays = {name: getattr(self, name)[places] for name in names}
        return replace(self, windows=self.windows.take(places), **arrays)

    @cached_property
    def responded(self) -> Mask:
        return np.isfinite(self.rt_ms)

    @cached_property
    def stop(self) -> Mask:
        return np.asarray(self.trial_type == STOP)

    def share_too_late(self, trial_type: int) -> float:
        """Of these trials, those that a slow cut-off took or that may have missed a deadline.

        A tail thins out, so no more can have missed a deadline than came just before it. Further
        omissions have another cause.
        """
        these = self.trial_type == trial_type
        rt_ms, deadline_ms = self.rt_ms[these], self.deadline_ms[these]
        if not np.isfinite(rt_ms).any():
            return 0.0
        quartile_range = np.ptp(np.nanquantile(rt_ms, [0.25, 0.75]))
        omitted = np.sum(np.isnan(rt_ms) & (deadline_ms < NEVER_MS))
        missed = min(omitted, np.sum(rt_ms > deadline_ms - quartile_range))
        return float((np.sum(rt_ms > self.windows.end[these]) + missed) / len(rt_ms))

    def responses(self, trial_type: int) -> Floats:
        """The RTs on one type of trial, less the drift."""
        these = self.responded & (self.trial_type == trial_type)
        return np.asarray((self.rt_ms - self.drift_ms)[these])

    @cached_property
    def go_ms(self) -> Floats:
        return self.responses(GO)

    @cached_property
    def usual_delay_ms(self) -> float:
        signal = self.trial_type != GO
        return float(self.delay_ms[signal].mean()) if signal.any() else 0.0

    @cached_property
    def fingerprint(self) -> str:
        parts = [self.trial_type.astype(float), self.delay_ms, self.rt_ms, self.correct]
        return fingerprint([*parts, self.drift_ms, self.windows.limits])


def observe(
    trials: Trials, drift_ms: Floats, *, ignores: bool, omissions: bool, keys: bool
) -> tuple[Session, Mapping[str, Mask]]:
    """Every row of the table, and the reasons why some cannot be fitted.

    The model may or may not explain ignore trials, go omissions and which key was pressed.
    """
    go, stop, ignore = map(trials.of_type, TRIAL_TYPES)
    rt_ms, delay_ms = trials.numbers("rt_ms"), np.where(go, 0.0, trials.numbers("delay_ms"))
    omitted = go & np.isnan(rt_ms) & (not omissions)
    reasons = {
        "neither a go nor a stop trial": ~(go | stop | (ignore & ignores)),
        "without a delay": np.isnan(delay_ms),
        "go omissions": omitted,
    }
    (low_ms, high_ms), deadline_ms = kept_range(trials), np.minimum(deadlines(trials), NEVER_MS)
    # Where go omissions are left out, the deadline is one more cut-off for go trials.
    late_ms = deadline_ms if omissions else np.where(go, NEVER_MS, deadline_ms)
    beyond = (rt_ms < low_ms) | (rt_ms > high_ms) | omitted
    # A table from which the trials beyond the limits were deleted does not say how many they were.
    removed = np.where(
        beyond.any(), np.bincount(trials.person_of, beyond)[trials.person_of], np.inf
    )
    session = Session(
        np.arange(len(trials)),
        STOP * stop + IGNORE * ignore,
        delay_ms,
        rt_ms,
        right_keys(trials) if keys else np.full(len(trials), np.nan),
        drift_ms,
        deadline_ms,
        Windows(low_ms, np.minimum(high_ms, deadline_ms), late_ms, removed),
    )
    return session, reasons


def right_keys(trials: Trials) -> Floats:
    """1 for a response with the right key, 0 for a wrong one, and otherwise NaN.

    Most files score every failed stop as an error. Its key is then judged by the key that was
    right for the same stimulus on that participant's go trials.
    """
    answered, stop = np.isfinite(trials.numbers("rt_ms")), trials.of_type("stop")
    correct = np.where(answered, trials.numbers("correct"), np.nan)
    if len(np.unique(correct[stop & np.isfinite(correct)])) > 1:
        return correct
    correct[stop] = np.nan
    if trials.has("response") and trials.has("stimulus"):
        pressed = trials.frame["response"].where(trials.frame["response"] != "")
        groups = [trials.person_of, trials.numbers("stimulus")]
        rights = pd.Series(pressed.where(correct == 1)).groupby(groups)
        known = stop & answered & pressed.notna() & (rights.transform("nunique") == 1)
        correct[known] = (pressed == rights.transform("first"))[known]
    return correct
