"""One participant's trials beside what a fitted model expects of them, as counts that add up.

The model's curves are those of the trials that screening would have kept. RTs are less the drift.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.designs.design import MOST_LISTED, cross
from chronofit.inference.checks import Checks, Count, binned
from chronofit.tasks.cutoffs import LEAST_KEPT
from chronofit.tasks.groups import Groups
from chronofit.tasks.stop_signal.delays import MOST_FIXED, Delays
from chronofit.tasks.stop_signal.model import Points
from chronofit.tasks.stop_signal.plots import DELAY
from chronofit.tasks.stop_signal.session import GO, IGNORE, STOP, Session

OBSERVED, FITTED = 0, 1
RESPONSES = {GO: "go responses", STOP: "failed stops", IGNORE: "ignore responses"}
MISSES = {trial_type: f"the model misses the {name}" for trial_type, name in RESPONSES.items()}
CHECKED = (0.1, 0.3, 0.7, 0.9)
TIMES, BARS, DELAY_BINS = 60, 36, 8
ALIKE_MS = 40.0
"""For the curves, trials whose delays and drifts agree this closely are taken as one."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Where every participant of a study is summarised."""

    rt_ms: Floats
    since_signal_ms: Floats
    """The edges of a histogram."""
    levels: Delays
    """A few for each participant."""
    bins: Groups
    """Of delays, for each row of the study. A staircase's are counted from each person's mean."""

    @classmethod
    def of(cls, study: Session, used: Mask, levels: Delays, person: Ints) -> Self:
        signal = used & (study.trial_type != GO)
        answered = (study.rt_ms - study.drift_ms)[used & study.responded]
        low, first, third, high = np.quantile(answered, [0.002, 0.25, 0.75, 0.998])
        reach = max(third - first, 1.0)
        low, high = (
            max(low, first - 3 * reach) - reach / 4,
            min(high, third + 5 * reach) + reach / 4,
        )
        since = (study.rt_ms - study.delay_ms)[signal & study.responded]
        early, late = np.quantile(since, [0.01, 0.985]) if len(since) > 1 else (low, high)
        early, late = max(early, low - high), min(late, high)
        width = 5 * max(np.ceil((late - early) / BARS / 5), 1)
        edges = width * (np.floor(early / width) + np.arange(BARS + 1))
        delay_ms = study.delay_ms
        if levels.staircase:
            # Everyone fails half of the stops at their own mean delay, so pooling would be flat.
            sums, sizes = (np.bincount(person, x) for x in (np.where(signal, delay_ms, 0), signal))
            delay_ms = delay_ms - (sums / np.maximum(sizes, 1))[person]
        bins = Groups.along(delay_ms, signal, DELAY, MOST_FIXED, DELAY_BINS)
        return cls(np.linspace(low, high, TIMES), edges, levels, bins)


@dataclass(frozen=True, eq=False)
class Predictions:
    """An axis of `source` is observed or fitted."""

    by_level: Floats
    """[source, trial type, level of delay, time]: responses by then, and last of all in total."""
    aligned: Floats
    """[source, trial type, bar]: responses. Go responses are set against every signal's delay."""
    by_bin: Floats
    """[source, responses or their summed lag behind go responses, trial type, bin of delays]"""
    trials: Floats
    """[trials or their summed delay, trial type, bin of delays]"""
    quantiles: tuple[Floats, ...]
    """For each trial type, where each response lies in its own fitted distribution."""
    checks: Checks


def _sums(groups: Ints, size: int, values: Floats) -> Floats:
    """Of the rows of `values` in each group."""
    return np.asarray((groups == np.arange(size)[:, None]) @ values)


def _kept(
    session: Session, trials: Points, time_ms: Floats, cdf: Callable[[Points], Floats]
) -> Floats:
    """Among kept trials, the chance of a response by each time, [trial, time], and then of any."""
    low, end, late = session.windows.limits[:, :, None]
    low = np.maximum(low, -end)
    time_ms = np.hstack([np.clip(time_ms, low, end), end, low, late])
    if not session.windows.cut:
        time_ms = time_ms[:, :-2]
    places = np.arange(len(trials)).repeat(time_ms.shape[1])
    chances = cdf(trials.at(places, time_ms.ravel())).reshape(time_ms.shape)
    if not session.windows.cut:
        return chances
    within = chances[:, :-2] - chances[:, -2:-1]
    return np.asarray(within / np.maximum(within[:, -1:] + 1 - chances[:, -1:], LEAST_KEPT))


def predictions(
    session: Session, trials: Points, grid: Grid, cdf: Callable[[Points], Floats]
) -> Predictions:
    """`cdf` gives the fitted chance of a response by each point's time."""
    trial_type, responded, signal = session.trial_type, session.responded, trials.signal
    levels, bins = len(grid.levels.names), len(grid.bins)
    level = np.zeros(len(trials), dtype=np.int64)
    level[signal] = grid.levels.levels(session.delay_ms[signal])
    of_level = trial_type * levels + level
    of_bin = trial_type * bins + np.where(signal, grid.bins.of_trial[session.rows], 0)

    by_then, any_time = _kept(session, trials, np.nan_to_num(session.rt_ms)[:, None], cdf).T
    quantile = np.clip(by_then / np.maximum(any_time, LEAST_KEPT), 0, 1)
    quantiles = tuple(quantile[responded & (trial_type == kind)] for kind in RESPONSES)
    checks = {
        MISSES[kind]: _counts(quantiles[kind], level[these], responded[these], any_time[these])
        for kind in RESPONSES
        if (these := trial_type == kind).any()
    }

    onset_ms = np.where(signal, session.delay_ms - session.drift_ms, 0)
    near = np.unique(np.round(onset_ms / ALIKE_MS), return_inverse=True)[1]
    cell = trials.cell if trials.cell.max() < MOST_LISTED else np.arange(len(trials)) % 4
    alike, first = cross([of_level, of_bin, near, cell], len(trials))
    sizes = np.bincount(alike)
    delay_ms, drift_ms = (np.bincount(alike, x) / sizes for x in (trials.delay_ms, trials.drift_ms))
    typical = replace(trials.take(first), delay_ms=delay_ms, drift_ms=drift_ms)
    times = np.hstack([grid.rt_ms + drift_ms[:, None], grid.since_signal_ms + delay_ms[:, None]])
    fitted = sizes[:, None] * _kept(session.take(first), typical, times, cdf)
    by_time = np.delete(fitted, np.s_[TIMES:-1], axis=1)

    rt_ms = session.rt_ms - session.drift_ms
    seen = np.column_stack([rt_ms[:, None] <= grid.rt_ms, responded]).astype(float)
    sources = (np.arange(len(trials)), seen), (first, by_time)
    by_level = np.array([_sums(of_level[at], 3 * levels, curves) for at, curves in sources])
    in_bins = np.array([_sums(of_bin[at], 3 * bins, curves) for at, curves in sources])
    in_bins = in_bins.reshape(2, 3, bins, -1)
    # A mean, with RTs beyond the grid at its ends, is the area above the CDF.
    responses, area = in_bins[..., -1], np.asarray(np.trapezoid(in_bins[..., :-1], grid.rt_ms))
    lag = responses * (area[:, GO, 0] / responses[:, GO, 0])[:, None, None] - area

    since_ms = (session.rt_ms - session.delay_ms)[:, None]
    below = (since_ms <= grid.since_signal_ms).astype(float)
    aligned = np.array(
        [_sums(trial_type, 3, below), _sums(trial_type[first], 3, fitted[:, TIMES:-1])]
    )
    onsets = np.quantile(onset_ms[signal], (np.arange(40) + 0.5) / 40) if signal.any() else [0]
    after = np.add.outer(onsets, grid.since_signal_ms)
    aligned[OBSERVED, GO] = np.sort(session.go_ms).searchsorted(after, "right").mean(axis=0)
    aligned[FITTED, GO] = np.interp(after, grid.rt_ms, by_level[FITTED, 0, :-1]).mean(axis=0)
    return Predictions(
        by_level.reshape(2, 3, levels, -1),
        np.diff(aligned),
        np.stack([responses, lag], axis=1),
        np.array(
            [np.bincount(of_bin, x, 3 * bins).reshape(3, -1) for x in (None, trials.delay_ms)]
        ),
        quantiles,
        checks,
    )


def _counts(
    quantiles: Floats, level: Ints, responded: Mask, chance: Floats
) -> dict[Hashable, Count]:
    """How often there is a response at each level, one before the fitted median there, and one
    before each of some fitted quantiles.
    """
    size, half = len(quantiles), np.full(len(quantiles), 0.5)
    return {
        **binned("responses", level, responded, chance),
        **binned("early", level[responded], quantiles <= half, half),
        **{share: Count(size, (quantiles <= share).sum(), share * size) for share in CHECKED},
    }
