"""Choices with response times: each trial's outcome, time, deadline and cut-offs."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.inference.checks import Count
from chronofit.tasks.coding import Coding
from chronofit.tasks.cutoffs import Windows
from chronofit.tasks.outcomes import with_outcomes
from chronofit.trials.screening import kept_range
from chronofit.trials.table import Trials, fingerprint

LIKELIHOOD = "choices and response times, per second"
TIMEOUT = 0.01
"""How near the deadline a logged timeout is, as a share of it."""
UNANSWERED = "no response, and no deadline known"
MISSES = "the model misses the data in some condition"
CHECKED = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
"""The quantiles of each outcome's times at which a fit is checked."""
ALLOWED = "The fit allows for the limits on response times."
CUT_OFFS = (
    "Each trial's likelihood was divided by the model's probability of an outcome within the "
    "limits that screening applied to it."
)

Draw = Callable[[Ints], tuple[Floats, Ints]]
"""From places among a participant's trials, a simulated time and outcome for each."""


@dataclass(frozen=True, eq=False)
class Observations:
    """Some rows of a table, as every model of choices and times sees them."""

    coding: Coding
    rows: Ints
    choice: Ints
    """-1 for a trial that missed its deadline."""
    seconds: Floats
    """The response time, or the deadline that was missed."""
    deadline: Floats
    """NaN where there is none."""
    windows: Windows

    def take(self, places: Ints) -> "Observations":
        return Observations(
            self.coding,
            self.rows[places],
            self.choice[places],
            self.seconds[places],
            self.deadline[places],
            self.windows.take(places),
        )

    @cached_property
    def censored(self) -> Mask:
        return self.choice < 0

    @cached_property
    def fingerprint(self) -> str:
        """The same for any model of these trials, whatever the outcomes are called."""
        accuracy = self.coding.as_accuracy(self.rows, self.choice)
        choice = self.choice if accuracy is None else accuracy
        sides = pd.factorize(np.where(self.censored, np.nan, choice))[0].astype(float)
        parts = [self.seconds, np.where(self.censored, self.coding.alternatives, sides)]
        return fingerprint([*parts, self.windows.limits] if self.windows.cut else parts)

    @property
    def marks(self) -> dict[str, float]:
        """For `Model.absent`: fits by response and by accuracy compare, but are not nested."""
        recoded = self.coding.as_accuracy(self.rows, self.choice) is not None
        return {"coded by response": 1.0} if recoded else {}

    def simulated(self, draw: Draw, *, screened: bool) -> "Observations":
        """With new outcomes and the same deadlines. If `screened`, all lie within the cut-offs."""
        every = np.arange(len(self.rows))
        seconds, choice = self.windows.draw_kept(draw) if screened else draw(every)
        late = seconds > self.deadline
        seconds, choice = np.where(late, self.deadline, seconds), np.where(late, -1, choice)
        return replace(self, seconds=seconds, choice=choice)

    def table(self, trials: Trials) -> pd.DataFrame:
        """The trials of these rows, with these outcomes."""
        rt_ms = np.where(self.censored, np.nan, 1000 * self.seconds)
        return with_outcomes(trials, self.choice, self.coding.responses, rt_ms=rt_ms)


def observe(
    trials: Trials, coding: Coding, deadline_ms: float | None
) -> tuple[Observations, Mapping[str, Mask]]:
    """Every row of the table, and the reasons why some cannot be fitted."""
    seconds, deadline = trials.numbers("rt_ms") / 1000, trials.numbers("deadline_ms") / 1000
    if deadline_ms is not None:
        deadline = np.full(len(trials), deadline_ms / 1000)
    deadline = np.where(deadline > 0, deadline, np.nan)
    # Some programs log a timeout as a response time.
    logged = coding.silent & (seconds >= (1 - TIMEOUT) * deadline)
    if not trials.has("response"):
        logged |= (coding.choice == 0) & (np.abs(seconds - deadline) <= TIMEOUT * deadline)
    missed = ~(seconds > 0) | logged
    censored = missed & np.isfinite(deadline)
    unknown = (
        "neither of the two responses" if coding.alternatives == 2 else "none of the alternatives"
    )
    reasons = {UNANSWERED: missed & ~censored, unknown: ~missed & (coding.choice < 0)}

    low, high = (limit / 1000 for limit in kept_range(trials))
    beyond = (seconds < low) | (seconds > high)
    overran = ~missed & (seconds > (1 + TIMEOUT) * deadline)
    enforced = np.isfinite(deadline) & (overran.sum() <= censored.sum())
    late = np.where(enforced, deadline, np.inf)
    end = np.minimum(high, late)
    # A timeout that has a time is cut along with the slow responses.
    timed = np.bincount(trials.person_of, logged & ~trials.kept & (seconds > high)) > 0
    late[timed[trials.person_of] & (high <= (1 + TIMEOUT) * late)] = np.inf
    choice, seconds = np.where(missed, -1, coding.choice), np.where(censored, deadline, seconds)
    # A table from which the trials beyond the limits were deleted does not say how many they were.
    removed = np.where(
        beyond.any(), np.bincount(trials.person_of, beyond)[trials.person_of], np.inf
    )
    rows, windows = np.arange(len(trials)), Windows(low, end, late, removed)
    return Observations(coding, rows, choice, seconds, deadline, windows), reasons


def summarise(
    condition: Hashable, seconds: Floats, choice: Ints, times: Floats, cdf: Floats
) -> dict[Hashable, Count]:
    """One condition's trials against a model's CDFs for them, [outcome, time], for a check of fit.

    These are how often each outcome occurs, and how often it is faster than the model's quantiles.
    """
    counts: dict[Hashable, Count] = {}
    for outcome, curve in enumerate(cdf):
        observed = np.sort(seconds[choice == outcome])
        chance, size = float(curve[-1]), len(observed)
        counts[condition, outcome] = Count(len(choice), size, len(choice) * chance)
        faster = observed.searchsorted(np.interp(CHECKED * chance, curve, times), "right").tolist()
        for share, number in zip(CHECKED.tolist(), faster, strict=True):
            counts[condition, outcome, share] = Count(size, number, share * size)
    return counts
