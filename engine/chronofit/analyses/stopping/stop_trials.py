"""One participant's go and stop trials as SSRT uses them, and whether they allow an estimate."""

from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np

from chronofit.analyses.stopping.integration import integration_ssrt
from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.inference.statistics import LEVEL, Mean
from chronofit.models.stopping.stop_race import SLOW_FAILURES
from chronofit.trials.screening.reasons import BY_EYE, by_rt_rule
from chronofit.trials.table import Trials

LOPSIDED = "P(respond | stop) is outside .25 to .75"
OUT_OF_REACH = "the delays are all too short or all too long for these go RTs"
HARDLY_STOPS = 0.95


@dataclass(frozen=True, eq=False)
class StopTrials:
    """In the order run. NaN is no response."""

    go_ms: Floats
    """Every go trial, but for those in an excluded stretch and those that the file excludes."""
    screened_go_ms: Floats
    """The same, with NaN for those that screening excluded, since one stray would spoil a mean."""
    stop_ms: Floats
    failed_ms: Floats
    """The RTs of failed stops that screening kept."""
    delay_ms: Floats
    next_stop: Ints
    """For each go trial, the place of the stop trial that follows it, or else of the last."""
    lost: int
    """Stop trials that were excluded by eye or in the file, or that have no delay."""

    @cached_property
    def responded(self) -> Mask:
        return np.isfinite(self.stop_ms)

    @cached_property
    def answered_ms(self) -> Floats:
        """The go responses that screening kept."""
        return self.screened_go_ms[np.isfinite(self.screened_go_ms)]

    @property
    def spared(self) -> int:
        """How many responses count here although screening excluded them."""
        used, kept = np.r_[self.go_ms, self.stop_ms], np.r_[self.screened_go_ms, self.failed_ms]
        return int(np.isfinite(used).sum() - np.isfinite(kept).sum())

    def failed_checks(self, staircase: bool, typical_ssrt_ms: float) -> list[str]:
        """The consensus checks that rule out an estimate (Verbruggen et al., 2019).

        A staircase aims at P(respond) = .5. With other delays P also follows go speed, and leaving
        people out for their own P would keep those whose estimate errs one way. There, the delays
        are judged by the P that the group's typical SSRT predicts at the shortest and the longest.
        """
        failed, p = [], self.responded.mean()
        if not 0.25 <= p <= 0.75:
            ends_ms = np.array([self.delay_ms.min(), self.delay_ms.max()]) + typical_ssrt_ms
            least, most = (self.go_ms <= ends_ms[:, None]).mean(axis=1)
            if staircase or p >= HARDLY_STOPS or (p > 0.75 and not self._rises()):
                failed.append(LOPSIDED)
            elif least > 0.75 or most < 0.25:
                failed.append(OUT_OF_REACH)
        if len(self.failed_ms) and self.failed_ms.mean() > self.answered_ms.mean():
            failed.append(SLOW_FAILURES)
        return failed

    def ssrt(self) -> float:
        """By integration, or NaN if the data only bound it."""
        if not 0 < self.responded.sum() < len(self.responded):
            return nan
        every = [np.arange(len(times))[None] for times in (self.go_ms, self.stop_ms)]
        stops = self.delay_ms, self.responded, every[1] >= 0
        return float(
            integration_ssrt(self.go_ms, every[0][0] >= 0, *stops, every, pooled=False)[0, 0]
        )

    def _rises(self) -> bool:
        """Whether stops fail more often at longer delays, by Cochran and Armitage's trend test."""
        delay_ms, p = self.delay_ms - self.delay_ms.mean(), self.responded.mean()
        trend = Mean(delay_ms @ self.responded, np.sqrt(p * (1 - p) * delay_ms @ delay_ms), np.inf)
        return trend.p_above < LEVEL


def stop_trials_of(trials: Trials) -> dict[str, StopTrials]:
    rt_ms, delay_ms = trials.numbers("rt_ms"), trials.numbers("delay_ms")
    go, stop = trials.of_type("go"), trials.of_type("stop")
    screened = np.where(trials.kept, rt_ms, nan)
    # A rule about RTs can only ever take failed stops, which would bias P(respond).
    counted = trials.kept | by_rt_rule(trials)
    usable = stop & np.isfinite(delay_ms) & counted
    by_eye = (trials.frame["excluded"] == BY_EYE).to_numpy()
    people = {}
    for name, rows in trials.people.items():
        outliers = _single_responses(by_eye[rows], stop[rows], np.isfinite(rt_ms[rows]))
        gos, stops = rows[go[rows] & (counted[rows] | outliers)], rows[usable[rows]]
        people[name] = StopTrials(
            rt_ms[gos],
            screened[gos],
            rt_ms[stops],
            screened[stops][np.isfinite(screened[stops])],
            delay_ms[stops],
            np.minimum(np.searchsorted(stops, gos), len(stops) - 1),
            int(stop[rows].sum()) - len(stops),
        )
    return people


def _single_responses(by_eye: Mask, stop: Mask, answered: Mask) -> Mask:
    """The responses that were excluded by eye for their own RT, and not as part of a stretch.

    A stretch is an unbroken run of such trials that holds a stop trial or an omission.
    """
    run = np.cumsum(~by_eye)
    return by_eye & ~np.isin(run, run[by_eye & (stop | ~answered)])
