"""The check of fit: counts of trials, as a task summarises them, against a model's expectation.

A model misses a count if the gap is both beyond chance and large. The first is an exact binomial
test, at `CHANCE` for all counts together (Bonferroni). The second is Cohen's (1988) effect size
h = 2 asin(sqrt(p)) - 2 asin(sqrt(q)), without which enough trials would reject any model.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints, Mask

CHANCE = 0.001
LARGE = 0.2
"""As h: 60% against 50%, or 17% against 10%."""
MISSES_CURVE = "the model misses the psychometric curve"
GROUP_MISSED = "the model misses the group's data"


class Count(NamedTuple):
    trials: float
    seen: float
    expected: float


Checks = Mapping[str, Mapping[Hashable, Count]]
"""Counts, under the flag that a miss earns. Their keys mean the same for every participant."""


def binned(name: Hashable, bins: Ints, seen: Mask, chance: Floats) -> dict[Hashable, Count]:
    """The counts in each bin, from each trial's event and the model's chance of it."""
    totals = np.array([np.bincount(bins, part) for part in (None, seen, chance)]).T
    return {(name, place): Count(*row) for place, row in enumerate(totals.tolist()) if row[0]}


def towards(
    name: Hashable, bins: Ints, side: Floats, upper: Mask, chance: Floats
) -> dict[Hashable, Count]:
    """As `binned`, for choices of the response that `side` favours. Where it is 0, none does."""
    known, positive = side != 0, side > 0
    favoured = np.where(positive, chance, 1 - chance)
    return binned(name, bins[known], (upper == positive)[known], favoured[known])


def missed(counts: Iterable[Count]) -> bool:
    table = np.array([count for count in counts if count.trials], dtype=float).reshape(-1, 3)
    trials, seen, expected = table.T
    chance = np.clip(expected / trials, 1e-9, 1 - 1e-9)
    effect = 2 * (np.arcsin(np.sqrt(seen / trials)) - np.arcsin(np.sqrt(chance)))
    at_least = special.betainc(np.maximum(seen, 1e-9), trials - seen + 1, chance)
    at_most = special.betainc(np.maximum(trials - seen, 1e-9), seen + 1, 1 - chance)
    p = 2 * len(table) * np.minimum(at_least, at_most)
    return bool(((p < CHANCE) & (np.abs(effect) > LARGE)).any())


def misfits(checks: Checks) -> list[str]:
    """The flags of one participant's fit."""
    return [flag for flag, counts in checks.items() if missed(counts.values())]


def group_missed(people: Iterable[Checks]) -> bool:
    """With everyone's counts added, which shows a misfit that one person's trials cannot."""
    gathered: dict[Hashable, list[Count]] = defaultdict(list)
    for checks in people:
        for flag, counts in checks.items():
            for key, count in counts.items():
                gathered[flag, key].append(count)
    return missed(Count(*map(sum, zip(*counts, strict=True))) for counts in gathered.values())
