"""What any analysis asks of one participant's response times."""

from collections.abc import Sequence

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.results import Finding

FEWEST_VALUES = 3
WIDEST_SD = 3.0
"""In interquartile ranges. A normal distribution has 0.74, and an exponential one 0.91."""
EXTREME = "a few extreme RTs rule the means"


def vary(times: Floats) -> bool:
    """False for what a timeout, a code or a wrong column would give."""
    ordered, tenth = np.sort(times), len(times) // 10
    return len(np.unique(ordered)) >= FEWEST_VALUES and ordered[tenth] < ordered[-1 - tenth]


def require_variation(times: Floats, what: str = "response times") -> None:
    if not vary(times):
        raise Refusal(
            f"Nearly all {what} have the same one or two values. Check which column is read as "
            "the response time."
        )


def extreme(*samples: Floats) -> bool:
    """Whether so few RTs lie so far out that means and variances say little about the rest."""
    ordered = np.sort(np.concatenate(samples))
    if len(ordered) < FEWEST_VALUES:
        return False
    spread = ordered[-1 - len(ordered) // 4] - ordered[len(ordered) // 4]
    return bool(ordered.std() > WIDEST_SD * spread > 0)


def extreme_finding(people: Sequence[str]) -> list[Finding]:
    """For the group's page, if there are any such people."""
    advice = f"Screen out the stray RTs of {listed(people)}."
    return [Finding(f"{EXTREME[0].upper()}{EXTREME[1:]}.", advice, "doubt")] if people else []
