"""Reasons to distrust a fit of choices and times that its standard errors do not show."""

from math import sqrt

import numpy as np

from chronofit.designs.design import cells_of
from chronofit.designs.parameters import Values
from chronofit.tasks.choice_rt.observations import UNANSWERED
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.ignored import chosen, timed
from chronofit.tasks.responses import FEWEST_ERRORS, unusual

MOST_CONTAMINANTS = 0.15
MOST_UNANSWERED = 0.03
SHORTEST_TER = 0.05
WIDEST_ST = 0.4, 1.0
"""st is doubtful above ter, but never below the first of these and always above the second."""


def about_trials(session: Session) -> list[str]:
    study, answered, upper = session.study, len(session.answered), int(session.upper.sum())
    rows, label, timely = session.observed.rows, session.label, ~session.censored
    condition = study.groups.of_trial[rows] if study.valued else session.conditions.of_trial
    flags = []
    if study.coding.alternatives == 1:
        if unusual(timely.astype(np.int64), condition) < FEWEST_ERRORS:
            flags.append(f"fewer than {FEWEST_ERRORS} errors, so the fit rests on the times' shape")
    elif unusual(label[timely], condition[timely]) < FEWEST_ERRORS:
        alike = answered - np.bincount(label[timely]).max() < FEWEST_ERRORS
        correct = study.valued or (study.accuracy and 2 * upper > answered)
        rare = "trials of one response" if alike and not correct else "errors"
        flags.append(f"fewer than {FEWEST_ERRORS} {rare}, so the fit rests on the times' shape")
    chance = 1 / max(study.coding.alternatives, 2)
    z = (upper - answered * chance) / sqrt(answered * chance * (1 - chance))
    if study.accuracy and z < 2:
        flags.append(f"accuracy is {'below' if z < -2 else 'no better than'} chance")
    if session.unused.get(UNANSWERED, 0) > MOST_UNANSWERED * answered:
        flags.append("many trials have no response, and without a deadline they are left out")
    if not study.valued:
        modelled = [item for item in study.conditions if item.column in study.modelled]
        condition = cells_of(session.trials, modelled).of_trial
    # Of two outcomes, either tells all.
    labels = range(1 if len(study.labels) == 2 else 0, len(study.labels))
    outcomes = *(chosen(label == at) for at in labels), timed(session.seconds)
    return flags + study.spare.flags(rows, condition, *outcomes)


def about_fit(values: Values, contaminated: float) -> list[str]:
    flags = []
    if "st" in values.index and (values["st"] > np.clip(values["ter"], *WIDEST_ST)).any():
        flags.append("the range of non-decision times is implausibly wide")
    if (values["ter"] < SHORTEST_TER).any():
        flags.append("the non-decision time is implausibly short")
    if contaminated > MOST_CONTAMINANTS:
        flags.append(f"over {MOST_CONTAMINANTS:.0%} of trials are fitted as contaminants")
    return flags
