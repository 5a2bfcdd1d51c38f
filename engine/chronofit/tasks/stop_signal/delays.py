"""Whether delays are fixed or follow a staircase, and the levels that tests and plots use."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import ordered_colours
from chronofit.core.words import listed
from chronofit.trials.table import Trials

MOST_FIXED = 12
JITTER_MS = 4.0
"""Measured delays that lie this close to each other are one nominal delay."""
MOST_STAIRCASES, FEWEST_TURNS, MOST_PEOPLE_TRIED = 4, 20, 4
SEVERAL = "follow interleaved staircases, or are a part of one"
LOOK_AHEAD = 6
"""Within so many signals, each of a few interleaved staircases has usually had its next turn."""


@dataclass(frozen=True, eq=False)
class Delays:
    fixed_ms: Floats | None
    """The delays that everyone shares, or None if each person's are binned."""
    bins: int
    staircase: bool
    """The delays follow the participant's performance, by one staircase or several."""
    one_staircase: bool = False
    blocked: bool = False
    """Each fixed delay is kept up for many trials in a row."""

    @property
    def goes_with_speed(self) -> bool:
        """Whether a person may be faster or slower at some delays than at others."""
        return self.binned or self.blocked

    @property
    def binned(self) -> bool:
        return self.fixed_ms is None

    @property
    def names(self) -> list[str]:
        """As in the tables' `condition` column."""
        if self.fixed_ms is not None:
            return [f"{delay + 0.0:g}" for delay in self.fixed_ms]
        if self.bins == 3:
            return ["short", "middle", "long"]
        return [f"bin {number + 1}" for number in range(self.bins)]

    @property
    def labels(self) -> list[str]:
        return self.names if self.binned else [f"{name} ms" for name in self.names]

    @property
    def colours(self) -> list[int]:
        """Shades in the order of the levels."""
        return ordered_colours(len(self.names))

    @property
    def rule(self) -> str:
        if not self.binned:
            kind = "fixed, in blocks" if self.blocked else "fixed"
            return f"The delays are {kind}: {listed(self.names, MOST_FIXED)} ms."
        kind = "are not a few shared values"
        if self.staircase:
            kind = "follow a staircase" if self.one_staircase else SEVERAL
        return (
            f"The delays {kind}, so each participant's are cut into {self.bins} bins of nearly "
            "equal count, with equal delays kept together."
        )

    def levels(self, delay_ms: Floats) -> Ints:
        """The level of each of one participant's trials of one type."""
        if self.fixed_ms is not None:
            return np.searchsorted((self.fixed_ms[1:] + self.fixed_ms[:-1]) / 2, delay_ms)
        values, counts = np.unique(delay_ms, return_counts=True)
        shares = np.cumsum(counts)[:-1] / max(1, len(delay_ms))
        cuts = [-1]
        for number in range(1, min(self.bins, len(values))):
            nearest = int(np.argmin(np.abs(shares - number / self.bins)))
            cuts.append(max(cuts[-1] + 1, min(nearest, len(values) - 1 - self.bins + number)))
        return np.searchsorted(values[cuts[1:]], delay_ms)


def find_delays(trials: Trials, kind: str, bins: int) -> Delays:
    """From the signal trials of this type, whether or not screening kept them."""
    delay_ms, stopped = trials.numbers("delay_ms"), np.isnan(trials.numbers("rt_ms"))
    signal, stop = (np.isfinite(delay_ms) & trials.of_type(name) for name in (kind, "stop"))
    people = [(rows[signal[rows]], rows[stop[rows]]) for rows in trials.people.values()]
    series = [delay_ms[signals] for signals, _ in people if len(signals)]
    if not series:
        return Delays(np.empty(0), bins, False)
    stops = [(delay_ms[rows], stopped[rows]) for _, rows in people]
    if (
        _stays_near(series)
        or _follows_outcomes(people, delay_ms, stopped)
        or (kind == "stop" and _takes_turns(stops))
    ):
        return Delays(None, bins, True, _steps_with_outcomes(stops))
    values = np.sort(delay_ms[signal])
    groups = np.split(values, np.flatnonzero(np.diff(values) > JITTER_MS) + 1)
    if len(groups) > MOST_FIXED or max(map(np.ptp, groups)) > 3 * JITTER_MS:
        return Delays(None, bins, False)
    fixed = Delays(np.array([_nominal(group) for group in groups]), bins, False)
    shared = (
        np.median([len(np.unique(fixed.levels(delays))) for delays in series]) > len(groups) / 2
    )
    if not shared and len(groups) > bins:
        return Delays(None, bins, False)
    changes = np.concatenate([np.diff(fixed.levels(delays)) != 0 for delays in series])
    return replace(fixed, blocked=bool(0 < changes.sum() < 0.15 * len(changes)) and trials.ordered)


def _nominal(measured: Floats) -> float:
    return round(float(np.median(measured)), 0 if np.ptp(measured) > 1e-6 else 3)


def _stays_near(series: list[Floats]) -> bool:
    """A staircase's delay changes often, yet stays near the one before.

    Shuffled delays fail the second condition and blocked ones the first.
    """
    centred = [delays - delays.mean() for delays in series]
    steps = sum(len(delays) - 1 for delays in series)
    variance = sum(delays @ delays for delays in centred)
    if not steps or not variance:
        return False
    correlation = sum(delays[1:] @ delays[:-1] for delays in centred) / variance
    changes = sum((np.abs(np.diff(delays)) > JITTER_MS).sum() for delays in series) / steps
    return bool(changes > 0.25 and correlation > max(0.15, 3.5 / steps**0.5))


def _follows_outcomes(people: list[tuple[Ints, Ints]], delay_ms: Floats, stopped: Mask) -> bool:
    """Whether the next few delays are longer after a successful stop than after a failed one.

    `people` has each one's rows of signal trials and of stop trials. An outcome is taken net of
    its own delay, so that with delays that were set in advance the sum below has a mean of zero.
    """
    terms = []
    for signals, stops in people:
        if len(signals) and len(stops):
            centred_ms, outcome = (x - x.mean() for x in (delay_ms[stops], stopped[stops] * 1.0))
            outcome -= centred_ms * (centred_ms @ outcome) / max(centred_ms @ centred_ms, 1e-9)
            totals = np.r_[0, np.cumsum(delay_ms[signals] - delay_ms[signals].mean())]
            first = np.searchsorted(signals, stops, side="right")
            ahead_ms = totals[np.minimum(first + LOOK_AHEAD, len(signals))] - totals[first]
            terms.append(outcome * ahead_ms)
    products = np.concatenate([[], *terms])
    return bool(products.sum() > max(3.3 * np.sqrt(products @ products), JITTER_MS))


def _takes_turns(stops: list[tuple[Floats, Mask]]) -> bool:
    """Whether a few one-up, one-down staircases could have given nearly all of these delays.

    Each outcome calls for a delay one step on, which a later trial must take up. This tells
    interleaved staircases from fixed delays where there are too few trials for a statistic.
    """
    taken_up = []
    for delay_ms, stopped in stops[:MOST_PEOPLE_TRIED]:
        gaps = np.diff(np.unique(delay_ms))
        if not (gaps > JITTER_MS).any():
            continue
        step = float(np.median(gaps[gaps > JITTER_MS]))
        called_for: deque[float] = deque(maxlen=MOST_STAIRCASES)
        for trial, (delay, up) in enumerate(zip(delay_ms.tolist(), stopped.tolist(), strict=True)):
            matches = [call for call in called_for if abs(call - delay) <= JITTER_MS]
            if matches:
                called_for.remove(matches[0])
            if trial >= MOST_STAIRCASES:
                taken_up.append(bool(matches))
            called_for.append(delay + step if up else delay - step)
    return len(taken_up) >= FEWEST_TURNS and sum(taken_up) > 0.9 * len(taken_up)


def _steps_with_outcomes(stops: list[tuple[Floats, Mask]]) -> bool:
    """Whether nearly every change of delay is one step: up after a success, down after a failure.

    Without stop trials, the staircase is taken to be a single one.
    """
    steps = np.concatenate([np.diff(delay_ms) for delay_ms, _ in stops])
    up = np.concatenate([stopped[:-1] for _, stopped in stops])
    changed = np.abs(steps) > JITTER_MS
    if not changed.any():
        return True
    small = np.abs(steps) <= 3.5 * np.quantile(np.abs(steps[changed]), 0.25)
    return bool((small & ((steps > 0) == up))[changed].mean() >= 0.9)
