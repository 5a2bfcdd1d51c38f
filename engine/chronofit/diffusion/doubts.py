"""Reasons to distrust a diffusion fit that its standard errors do not show."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from chronofit.arrays import Floats, Ints
from chronofit.diffusion.choices import UNANSWERED, Choices
from chronofit.diffusion.predictions import DATA, MODEL, SHARES, Predictions
from chronofit.fitting.design import cells_of, cross
from chronofit.fitting.formula import Variable

FEWEST_ERRORS = 5
MOST_CONTAMINANTS = 0.15
MOST_UNANSWERED = 0.03
SHORTEST_TER = 0.05
WIDEST_ST = 0.4, 1.0
"""st is doubtful above ter, but never below the first of these and always above the second."""
WIDEST_GAP = 0.1
"""Between an observed and a predicted CDF, if it is also beyond chance."""
IGNORED_EFFECT = np.array([0.1, 0.25])
"""The shares of the variance of choices and of ranked times that another column may explain."""


def about_trials(choices: Choices) -> list[str]:
    answered, study = len(choices.answered), choices.study
    upper = int(choices.upper.sum())
    found = []
    if min(upper, answered - upper) < FEWEST_ERRORS:
        rare = "errors" if study.accuracy and 2 * upper > answered else "trials of one response"
        found.append(f"fewer than {FEWEST_ERRORS} {rare}, so a and v rest on the times' shape")
    if study.accuracy and upper < answered / 2 - np.sqrt(answered):
        found.append("accuracy is below chance")
    elif study.accuracy and upper < answered / 2 + np.sqrt(answered):
        found.append("accuracy is no better than chance")
    if choices.unused.get(UNANSWERED, 0) > MOST_UNANSWERED * answered:
        found.append("many trials have no response, and without a deadline they are left out")
    return found + [f"the model ignores a large effect of {name}" for name in _ignored(choices)]


def doubts(
    choices: Choices, found: Predictions, values: Mapping[str, Floats], contaminants: float
) -> list[str]:
    reasons = about_trials(choices)
    if (values["st"] > np.clip(values["ter"], *WIDEST_ST)).any():
        reasons.append("the range of non-decision times is implausibly wide")
    if (values["ter"] < SHORTEST_TER).any():
        reasons.append("the non-decision time is implausibly short")
    if contaminants > MOST_CONTAMINANTS:
        reasons.append(f"over {MOST_CONTAMINANTS:.0%} of trials are fitted as contaminants")
    if _misses(found):
        reasons.append("the model misses the data in some condition")
    return reasons


def _misses(found: Predictions) -> bool:
    """Kolmogorov and Smirnov's distance, at about the 0.1% level for each condition."""
    for times, chance, trials in zip(found.quantiles, found.chance, found.trials, strict=True):
        limit = max(WIDEST_GAP, 1.95 / np.sqrt(max(trials.sum(), 1)))
        for side in np.flatnonzero(trials):
            model = np.nan_to_num(np.interp(times[side, DATA], times[side, MODEL], SHARES))
            if np.abs(model * chance[side, MODEL] - SHARES * chance[side, DATA]).max() > limit:
                return True
    return False


def _ignored(choices: Choices) -> list[str]:
    """Columns outside the designs on which choices or times depend, within each condition."""
    trials, study = choices.trials, choices.study
    base = cells_of(trials, [it for it in study.conditions if it.column in study.modelled]).of_trial
    outcomes = np.array([choices.upper, np.searchsorted(choices.answered, choices.seconds)], float)

    def left(groups: Ints) -> Floats:
        sizes = np.bincount(groups)
        return np.array(
            [row @ row - (np.bincount(groups, row) ** 2 / sizes).sum() for row in outcomes]
        )

    before = left(base)
    found = {}
    for column in study.spare_columns:
        codes = Variable(column, factor=True).read(trials).codes + 1
        groups, finer = cross([base, codes], len(trials))
        extra, rest = len(finer) - (base.max() + 1), len(trials) - len(finer)
        if extra and rest > 0:
            after = np.maximum(left(groups), 1e-9)
            ratio = np.maximum(before - after, 0) / extra / (after / rest)
            share = (ratio - 1) * extra / ((ratio - 1) * extra + rest + extra)
            share = np.where(
                special.fdtrc(extra, rest, ratio) < 1e-5, share / IGNORED_EFFECT, 0
            ).max()
            if share > 1:
                found[column] = share
    return sorted(found, key=lambda column: -found[column])[:2]
