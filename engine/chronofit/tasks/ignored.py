"""Columns that are in no design, although a participant's outcomes depend on them strongly."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.designs.design import MOST_LISTED, cross
from chronofit.designs.formula import Variable
from chronofit.trials.study_design import design_of
from chronofit.trials.table import Trials

SAMPLE = 5000
MOST_NAMED = 2
BEYOND_CHANCE = 1e-5
IN_DESIGN = 0.3
"""A condition of the study's design is named at this fraction of a large effect."""


class Outcome(NamedTuple):
    seen: Floats
    expected: Floats | float
    """What the model predicts within a cell."""
    large: float
    """The share of the remaining variance that no column may explain."""


def chosen(made: Mask, chance: Floats | float = 0.0) -> Outcome:
    return Outcome(made.astype(float), chance, 0.1)


def graded(values: Floats | Ints, expected: Floats | float = 0.0) -> Outcome:
    return Outcome(values.astype(float), expected, 0.25)


def timed(times: Floats) -> Outcome:
    """By rank, so that strays do not count."""
    return graded(np.searchsorted(np.sort(times), times))


def sample(trials: Trials) -> Trials:
    """Forms ask for their options on the GUI thread, where a large table would take too long."""
    if len(trials) <= SAMPLE:
        return trials
    return trials.take(np.random.default_rng(0).integers(len(trials), size=SAMPLE))


def factors(trials: Trials) -> list[str]:
    columns = [*trials.conditions, *(["stimulus"] if trials.has("stimulus") else [])]
    frame = sample(trials).frame
    return [name for name in columns if 1 < frame[name].nunique() <= MOST_LISTED]


def _follows(trials: Trials, name: str, columns: Iterable[str]) -> bool:
    """Whether one of these columns tells the levels of `name` apart."""
    frame = sample(trials).frame
    few = (column for column in columns if column in frame and name in frame)
    return any(
        len(frame[[column, name]].drop_duplicates()) == frame[column].nunique() <= MOST_LISTED
        for column in few
    )


class Spare:
    """The columns of a study that have few values, and that the model does not read."""

    def __init__(self, trials: Trials, modelled: Iterable[str]) -> None:
        read = set(modelled)
        unread = [name for name in design_of(trials).within if name not in read]
        self.in_design = [name for name in unread if not _follows(trials, name, read)]
        """The study's conditions among them, but for those that only rename a modelled column."""
        self._codes = {
            name: Variable(name, factor=True).read(trials).codes + 1
            for name in factors(trials)
            if name not in read
        }

    def _judged(self, name: str, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        factor = IN_DESIGN if name in self.in_design else 1
        return [item._replace(large=factor * item.large) for item in outcomes]

    def flags(self, rows: Ints, cells: Ints, *outcomes: Outcome) -> list[str]:
        """The model tells `cells` apart. A column that only repeats a clearer one is not named."""
        flags: list[str] = []
        cells, first = cross([cells], len(rows)) if self._codes else (cells, rows)
        while self._codes and len(flags) < MOST_NAMED:
            finer = {
                name: cross([cells, codes[rows]], len(rows)) for name, codes in self._codes.items()
            }
            ratios = {
                name: _ratio(cells, len(first), groups, len(leaders), self._judged(name, outcomes))
                for name, (groups, leaders) in finer.items()
            }
            best = max(ratios, key=ratios.__getitem__)
            if not ratios[best]:
                break
            flags.append(f"the model ignores a large effect of {best}")
            cells, first = finer[best]
        return flags


def _left(values: Floats, groups: Ints) -> float:
    """The sum of squares within groups."""
    return float(values @ values - (np.bincount(groups, values) ** 2 / np.bincount(groups)).sum())


def _ratio(cells: Ints, few: int, groups: Ints, many: int, outcomes: Sequence[Outcome]) -> float:
    """The largest F of the finer groups, among the outcomes on which their effect is large."""
    extra, rest, largest = many - few, len(cells) - many, 0.0
    # Data files often hold an outcome a second time, under another name.
    if (
        not extra
        or rest <= 0
        or any(_left(it.seen, groups) < 1e-6 < _left(it.seen, cells) for it in outcomes)
    ):
        return largest
    for seen, expected, large in outcomes:
        before, after = _left(seen - expected, cells), max(_left(seen - expected, groups), 1e-9)
        ratio = max(before - after, 0) / extra / (after / rest)
        share = (ratio - 1) * extra / (ratio * extra + rest)
        if share > large and special.fdtrc(extra, rest, ratio) < BEYOND_CHANCE:
            largest = max(largest, ratio)
    return largest
