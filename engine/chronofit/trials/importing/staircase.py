"""Delays that were logged after the staircase had stepped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.trials.importing.layouts import OTHER_NAMES, named
from chronofit.trials.importing.meaning import STOP, Meaning

SAME_MS = 2.0
"""Steps that are rounded to screen frames differ by this much."""


@dataclass(frozen=True, eq=False)
class Staircase:
    """Stop trials in order, one track after another."""

    rows: Ints
    delays: Floats
    direction: Floats
    """1 after stopping, which lengthens the delay, and -1 after responding."""
    continues: Mask
    """Whether each trial but the first follows one of its own track."""

    @cached_property
    def steps(self) -> Floats:
        return np.where(self.continues, np.diff(self.delays), 0.0)

    def evidence(self) -> tuple[int, float, float]:
        """The number of steps, and the shares that obey the same trial's and the last outcome."""
        moved = np.abs(self.steps) > SAME_MS
        if not moved.any():
            return 0, 0.0, 0.0
        sign = np.sign(self.steps[moved])
        same, last = self.direction[1:][moved], self.direction[:-1][moved]
        return len(sign), float(np.mean(sign == same)), float(np.mean(sign == last))

    def shown(self) -> Floats:
        """The delay logged one stop trial earlier; at a start or a reset, the step undone."""
        sizes = np.abs(self.steps)[np.abs(self.steps) > SAME_MS]
        if not len(sizes):
            return self.delays
        step = np.median(sizes)
        undone = self.delays - step * self.direction
        onward = self.steps * self.direction[1:]
        follows = self.continues & (onward > -SAME_MS) & (onward < 2 * step - SAME_MS)
        return np.concatenate([undone[:1], np.where(follows, self.delays[:-1], undone[1:])])


def has_delay(numbers: Floats) -> Mask:
    """Where a column of delays holds one, and not 0 or a code for none."""
    rows: Mask = (numbers > 0) & (numbers != 999) & (numbers != 9999)
    return rows


def is_tracked(delays: Floats, answered: Mask, people: Ints) -> bool:
    """Whether these numbers rise after stopping and fall after responding, as a staircase does."""
    scale = 1000 if np.nanmax(delays) < 20 else 1
    direction = np.where(answered, -1.0, 1.0)
    continues = (np.diff(people) == 0) & ~np.isnan(np.diff(delays))
    steps, by_same, by_last = Staircase(people, delays * scale, direction, continues).evidence()
    return steps >= 9 and max(by_same, by_last) >= 0.9


def staircase_of(meaning: Meaning, among: Mask) -> Staircase:
    raw, delays = meaning.raw, meaning.milliseconds("delay_ms")
    rows = np.flatnonzero(among & (meaning.kinds == STOP) & ~np.isnan(delays))
    tracks = [meaning.people[0][rows]]
    tracks += [raw[name].codes[rows] for name in named(raw.columns, OTHER_NAMES["staircase"])]
    order = np.lexsort(tracks[::-1])
    continues = np.logical_and.reduce([np.diff(track[order]) == 0 for track in tracks])
    rows = rows[order]
    return Staircase(rows, delays[rows], np.where(meaning.answered[rows], -1.0, 1.0), continues)
