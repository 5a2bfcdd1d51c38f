"""Bootstrap draws, and the intervals and p values that come of them."""

from collections.abc import Callable, Sequence
from math import nan
from typing import NamedTuple

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.monitor import checkpoint
from chronofit.inference.statistics import LEVEL

FEWEST_RESAMPLES = 20
FEWEST_PEOPLE = 4
"""With fewer, resampling people says next to nothing about how people differ."""
_DRAWS_AT_ONCE = 400_000


class Interval(NamedTuple):
    se: float = nan
    lower: float = nan
    upper: float = nan


def percentile_interval(draws: Floats, people: int = 0) -> Interval:
    """From the finite draws of one quantity.

    If `people` were resampled, the interval is widened for their small number, as a t interval
    is against a normal one (the expanded percentile interval; Hesterberg, 2015).
    """
    known = draws[np.isfinite(draws)]
    if len(known) < max(FEWEST_RESAMPLES, len(draws) / 2) or 0 < people < FEWEST_PEOPLE:
        return Interval()
    tail, widening = LEVEL / 2, 1.0
    if people:
        widening = (people / (people - 1)) ** 0.5
        tail = float(special.ndtr(widening * special.stdtrit(people - 1, tail)))
    lower, upper = np.quantile(known, [tail, 1 - tail], method="weibull")
    return Interval(widening * float(known.std(ddof=1)), float(lower), float(upper))


def simulated_p(observed: float, draws: Floats) -> float:
    """How often a draw is at least as large, counting the observation among them."""
    known = draws[np.isfinite(draws)]
    if len(known) < FEWEST_RESAMPLES or not np.isfinite(observed):
        return nan
    return (1 + int((known >= observed).sum())) / (1 + len(known))


def batches(total: int, size: int) -> list[int]:
    """`total` cut into pieces of at most `size`."""
    size = max(1, size)
    return [min(size, total - start) for start in range(0, total, size)]


def bootstrap(
    statistic: Callable[[Sequence[Ints]], Floats],
    sizes: Sequence[int],
    resamples: int,
    generator: np.random.Generator,
    runs: Sequence[int] | None = None,
) -> tuple[Floats, Floats]:
    """The statistic on the data, [quantity], and on resamples of them, [resample, quantity].

    It is given one array of positions, [resample, position], for each sample in `sizes`.
    A sample whose neighbours depend on each other is drawn in `runs` of that many, around a circle.
    """
    statistics = [statistic([np.arange(size)[None] for size in sizes])]
    for batch in batches(resamples, _DRAWS_AT_ONCE // max(1, sum(sizes))):
        checkpoint()
        pairs = zip(sizes, runs or [1] * len(sizes), strict=True)
        statistics.append(
            statistic([_positions(batch, size, run, generator) for size, run in pairs])
        )
    return statistics[0][0], np.concatenate(statistics)[1:]


def _positions(resamples: int, size: int, run: int, generator: np.random.Generator) -> Ints:
    starts = generator.integers(max(1, size), size=(resamples, -(-size // run)))
    if run == 1:
        return starts
    return (starts[:, :, None] + np.arange(run)).reshape(resamples, -1)[:, :size] % size
