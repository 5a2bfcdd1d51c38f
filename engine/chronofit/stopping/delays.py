"""Whether delays are fixed or follow a staircase, and the levels that tests and plots use."""

from dataclasses import dataclass

import numpy as np

from chronofit.arrays import Floats, Ints
from chronofit.trials.table import Trials
from chronofit.words import listed

MOST_FIXED = 12
JITTER_MS = 4.0
"""Measured delays that lie this close to each other are one nominal delay."""


@dataclass(frozen=True, eq=False)
class Delays:
    fixed_ms: Floats | None
    """The delays that everyone shares, or None if each person's are binned."""
    bins: int
    staircase: bool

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
    def rule(self) -> str:
        if not self.binned:
            return f"The delays are fixed: {listed(self.names, MOST_FIXED)} ms."
        kind = "follow a staircase" if self.staircase else "are not a few shared values"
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


def find_delays(trials: Trials, kinds: tuple[str, ...], bins: int) -> Delays:
    """From the signal trials of these types, whether or not screening kept them."""
    delay_ms = trials.numbers("delay_ms")
    signal = np.isfinite(delay_ms) & np.any([trials.of_type(kind) for kind in kinds], axis=0)
    series = [delay_ms[rows[signal[rows]]] for rows in trials.people.values()]
    series = [own for own in series if len(own)]
    staircase = _follows_staircase(series)
    if not series:
        return Delays(np.empty(0), bins, False)
    values = np.sort(delay_ms[signal])
    groups = np.split(values, np.flatnonzero(np.diff(values) > JITTER_MS) + 1)
    if staircase or len(groups) > MOST_FIXED or max(map(np.ptp, groups)) > 3 * JITTER_MS:
        return Delays(None, bins, staircase)
    fixed = Delays(np.array([_nominal(group) for group in groups]), bins, False)
    shared = np.median([len(np.unique(fixed.levels(own))) for own in series]) > len(groups) / 2
    return fixed if shared or len(groups) <= bins else Delays(None, bins, False)


def _nominal(measured: Floats) -> float:
    return round(float(np.median(measured)), 0 if np.ptp(measured) > 1e-6 else 3)


def _follows_staircase(series: list[Floats]) -> bool:
    """A staircase's delay changes often, yet stays near the one before.

    Shuffled delays fail the second condition and blocked ones the first.
    """
    centred = [own - own.mean() for own in series]
    steps = sum(len(own) - 1 for own in series)
    variance = sum(own @ own for own in centred)
    if not steps or not variance:
        return False
    correlation = sum(own[1:] @ own[:-1] for own in centred) / variance
    changes = sum((np.abs(np.diff(own)) > JITTER_MS).sum() for own in series) / steps
    return bool(changes > 0.25 and correlation > max(0.15, 3.5 / steps**0.5))
