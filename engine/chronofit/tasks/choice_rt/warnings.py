"""Reasons to distrust a diffusion fit that its standard errors do not show."""

from collections.abc import Mapping

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.designs.design import cells_of
from chronofit.tasks.choice_rt.observations import UNANSWERED
from chronofit.tasks.choice_rt.task import Choices
from chronofit.tasks.ignored import chosen, timed
from chronofit.tasks.responses import FEWEST_ERRORS, unusual

MOST_CONTAMINANTS = 0.15
MOST_UNANSWERED = 0.03
SHORTEST_TER = 0.05
WIDEST_ST = 0.4, 1.0
"""st is doubtful above ter, but never below the first of these and always above the second."""


def about_trials(choices: Choices) -> list[str]:
    answered, study = len(choices.answered), choices.study
    upper = int(choices.upper.sum())
    found = []
    condition = choices.conditions.of_trial[~choices.censored]
    if unusual(choices.upper[~choices.censored].astype(np.int64), condition) < FEWEST_ERRORS:
        alike = min(upper, answered - upper) < FEWEST_ERRORS
        rare = (
            "trials of one response"
            if alike and not (study.accuracy and 2 * upper > answered)
            else "errors"
        )
        found.append(f"fewer than {FEWEST_ERRORS} {rare}, so a and v rest on the times' shape")
    if study.accuracy and upper < answered / 2 - np.sqrt(answered):
        found.append("accuracy is below chance")
    elif study.accuracy and upper < answered / 2 + np.sqrt(answered):
        found.append("accuracy is no better than chance")
    if choices.unused.get(UNANSWERED, 0) > MOST_UNANSWERED * answered:
        found.append("many trials have no response, and without a deadline they are left out")
    cells = cells_of(choices.trials, [it for it in study.conditions if it.column in study.modelled])
    outcomes = chosen(choices.upper), timed(choices.seconds)
    return found + study.spare.flags(choices.observed.rows, cells.of_trial, *outcomes)


def doubts(choices: Choices, values: Mapping[str, Floats], contaminants: float) -> list[str]:
    reasons = about_trials(choices)
    if (values["st"] > np.clip(values["ter"], *WIDEST_ST)).any():
        reasons.append("the range of non-decision times is implausibly wide")
    if (values["ter"] < SHORTEST_TER).any():
        reasons.append("the non-decision time is implausibly short")
    if contaminants > MOST_CONTAMINANTS:
        reasons.append(f"over {MOST_CONTAMINANTS:.0%} of trials are fitted as contaminants")
    return reasons
