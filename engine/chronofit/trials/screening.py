"""Rules that mark trials as excluded. A marked trial stays in the table, with its reason."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from chronofit.results import Row
from chronofit.settings import setting
from chronofit.trials.table import Trials
from chronofit.words import count

FASTEST_MS = 50.0
SLOWEST_IN_MEDIANS = 30.0


@dataclass(frozen=True)
class Screening:
    screening: Literal["default", "none"] = setting(
        "default", "Screening", "The default excludes only what cannot be a response."
    )


def screen(trials: Trials, rules: Screening, marks: Mapping[int, bool]) -> Trials:
    """Fill `excluded`. `marks` are the user's own choices by row: True excludes, False restores."""
    if rules.screening == "none":
        return Trials(trials.frame.assign(excluded=""))
    reasons = trials.frame["excluded"].to_numpy(dtype=object, copy=True)
    rt_ms = trials.numbers("rt_ms")
    reasons[rt_ms < FASTEST_MS] = "too fast to be a response"
    for rows in trials.people.values():
        answered = rows[np.isfinite(rt_ms[rows])]
        if len(answered):
            limit = SLOWEST_IN_MEDIANS * np.median(rt_ms[answered])
            reasons[answered[rt_ms[answered] > limit]] = "too slow to be a response"
    for row, excluded in marks.items():
        reasons[row] = "excluded by eye" if excluded else ""
    return Trials(trials.frame.assign(excluded=reasons).astype({"excluded": "str"}))


def exclusion_counts(screened: Trials) -> list[Row]:
    """How many trials each participant lost, for each reason."""
    counts = screened.frame[~screened.kept].groupby(["participant", "excluded"]).size()
    return [
        {"participant": name, "reason": reason, "trials": trials}
        for name, reason, trials in counts.reset_index().itertuples(index=False)
    ]


def methods_sentence(screened: Trials, rules: Screening) -> str:
    """What was excluded, worded for a methods section."""
    lost = int((~screened.kept).sum())
    return f"Screening ({rules.screening}) excluded {lost:,} of {count(len(screened), 'trial')}."
