"""Whether the rows of a trial table are in the order in which the trials were run."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints

FEWEST_STEPS = 20
"""With fewer steps from one trial to the next, a pattern could be chance."""
_COUNTS_TIME = re.compile(r"block|sess|run|day|visit|phase|wave|time|part|file|sheet|order", re.I)


def is_run_order(frame: pd.DataFrame, people: Iterable[Ints], conditions: Iterable[str]) -> bool:
    """False if any participant's rows have evidently been sorted or shuffled."""
    people = list(people)
    if not people:
        return True

    def by_person(column: str) -> list[Any]:
        if column not in frame:
            return []
        values = frame[column]
        array = values.to_numpy(float) if values.dtype.kind in "fi" else pd.factorize(values)[0]
        return [array[rows] for rows in people]

    if any(map(is_sorted, by_person("rt_ms"))) or any(map(_is_grouped, by_person("trial_type"))):
        return False
    if "trial" in frame:
        return not any(map(is_shuffled, by_person("trial")))
    designed = [name for name in conditions if not _COUNTS_TIME.search(name)]
    return not any(_is_sorted_by(frame[name], people) for name in designed)


def is_sorted(values: Floats) -> bool:
    """Whether nearly every step goes the same way, as it also does when sorted within blocks."""
    steps = np.diff(values[~np.isnan(values)])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(rises + falls >= FEWEST_STEPS and min(rises, falls) < 0.15 * (rises + falls))


def is_shuffled(numbers: Floats) -> bool:
    """Whether trial numbers fall more often than the starts of blocks would explain."""
    steps = np.diff(numbers)
    return bool(len(steps) >= FEWEST_STEPS and np.mean(steps < 0) > 0.26)


def _is_grouped(codes: Ints) -> bool:
    """Whether the type changes far less often than in a random order (Wald and Wolfowitz)."""
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    expected = len(codes) * (1 - np.sum(shares**2))
    return bool(expected >= 8 and np.count_nonzero(np.diff(codes)) < 0.2 * expected)


def _is_sorted_by(condition: "pd.Series[Any]", people: list[Ints]) -> bool:
    """Whether everyone has several levels, once each and in ascending order.

    Blocks that were run in that order look the same, so without trial numbers it is unknown.
    Levels 1, 2, 3 and so on are taken to count blocks.
    """
    codes, levels = pd.factorize(condition, sort=True)
    counts_blocks = levels.dtype.kind in "fi" and bool((np.diff(levels) == 1).all())
    if counts_blocks or not 2 <= len(levels) <= 12:
        return False
    steps = (np.diff(codes[rows]) for rows in people)
    return all(step.any() and (step >= 0).all() for step in steps)
