"""The EWMA control chart of accuracy against RT, as in the DMA Toolbox.

With the responses sorted by RT, x = 1 for a correct one, weight w and chance level p, the chart
is c(0) = p, c(i) = w x(i) + (1 - w) c(i - 1). Under guessing, c(i) has the mean p and the
variance p (1 - p) w / (2 - w) (1 - (1 - w)^(2i)).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats
from chronofit.trials.screening.rules import Screening
from chronofit.trials.table import Trials

BEYOND_LUCK_SDS = 3.5
"""The chart of a participant who only guesses seldom gets this high."""


@dataclass(frozen=True, eq=False)
class Chart:
    rt_ms: Floats
    average: Floats
    limit: Floats
    cutoff_ms: float
    """Responses up to and including this RT are guesses. NaN if accuracy never rises."""


def choice_accuracy(trials: Trials) -> Floats:
    """NaN where no choice was judged: a response on a stop trial is wrong whichever it is."""
    judged = np.isfinite(trials.numbers("rt_ms")) & ~trials.of_type("stop")
    return np.where(judged, trials.numbers("correct"), np.nan)


def chart(rt_ms: Floats, accuracy: Floats, rules: Screening) -> Chart:
    """The chart of the trials whose accuracy is known. Equal RTs stay in the order given."""
    known = np.flatnonzero(np.isfinite(accuracy))
    order = known[np.argsort(rt_ms[known], kind="stable")]
    weight, chance = rules.ewma_weight, rules.ewma_chance
    series = pd.Series(np.concatenate([[chance], accuracy[order]]))
    average = series.ewm(alpha=weight, adjust=False).mean().to_numpy()[1:]
    settled = 1 - (1 - weight) ** (2 * np.arange(1, len(order) + 1))
    sd = np.sqrt(chance * (1 - chance) * weight / (2 - weight) * settled)
    limit = chance + rules.ewma_limit * sd
    rise = _rise(average, limit, chance + BEYOND_LUCK_SDS * sd, rules.ewma_rule == "dmat")
    edges = np.concatenate([[-np.inf], rt_ms[order]])
    return Chart(rt_ms[order], average, limit, np.nan if rise is None else float(edges[rise]))


def _rise(average: Floats, limit: Floats, beyond_luck: Floats, first: bool) -> int | None:
    """How many responses come before the crossing that counts.

    That is the first crossing, or the first after which the chart stays above the limit until it
    is beyond luck. It may fall again later, as it does where hard trials are slow.
    """
    above = average >= limit
    proof = np.flatnonzero(above if first else above & (average >= beyond_luck))
    if not len(proof):
        return None
    below = np.flatnonzero(~above[: proof[0]])
    return int(below[-1]) + 1 if len(below) else 0
