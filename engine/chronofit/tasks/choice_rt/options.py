"""The options that every model of choices and response times takes."""

from dataclasses import dataclass
from typing import Any, Literal

from chronofit.designs.design import MOST_LISTED
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.settings import setting
from chronofit.tasks.coding import CORRECT, MOST_ALTERNATIVES
from chronofit.tasks.ignored import factors, sample
from chronofit.trials.table import BLANK, Trials

ContaminantKind = Literal["default", "lapses", "none"]


def responses_offered(trials: Trials) -> list[str]:
    codes = sample(trials).rows_by("response") if trials.has("response") else {}
    named = [code for code in codes if code not in (BLANK, CORRECT)][:MOST_LISTED]
    return [CORRECT, *named] if trials.has("correct") or CORRECT in codes else named


def contaminants_setting(more: str = "") -> Any:
    return setting(
        "default",
        "Contaminants",
        "Trials that do not come from the model. The default fits a share of fast guesses and a "
        f"share of slow lapses. The LCA always has lapses at any time. {more}".strip(),
        folded=True,
        captions={
            "default": "guesses and lapses",
            "lapses": "lapses at any time",
            "dmat": "DMAT's mixture",
        },
    )


def alternatives_setting() -> Any:
    return setting(
        None,
        "Alternatives",
        "How many responses compete. By default, all that are given on 1% of trials or more.",
        low=2,
        high=MOST_ALTERNATIVES,
        folded=True,
        convention=True,
    )


@dataclass(frozen=True)
class ChoiceRTOptions(Estimation):
    upper: str | None = setting(
        None,
        "Upper response",
        "'correct' fits correct responses against errors; a response fits it against the rest. "
        "By default, accuracy where the data have it, but a race follows signed evidence.",
        options=responses_offered,
        convention=True,
    )
    deadline: float | None = setting(
        None,
        "Deadline",
        "A trial without a response is fitted as one that would have ended after this time. By "
        "default it comes from the deadline column; without one such trials are left out.",
        low=50,
        unit="ms",
        folded=True,
    )
    conditions: tuple[str, ...] = setting(
        (),
        "Further conditions",
        "Plots and checks of fit tell conditions apart by the columns in the designs, and by "
        "these. So do the diffusion model's bins and EZ.",
        options=factors,
        folded=True,
    )
    intervals: Intervals = intervals_setting()
