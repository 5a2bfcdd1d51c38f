"""From limits and the user's marks to the `excluded` column."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chronofit.core.arrays import Ints, Mask
from chronofit.core.words import level
from chronofit.trials.screening.cutoffs import SIDES, Side
from chronofit.trials.screening.limits import Limits
from chronofit.trials.screening.ranges import ranges_of
from chronofit.trials.screening.rules import Screening
from chronofit.trials.table import Trials

Texts = NDArray[np.object_]
Marks = Mapping[int, bool]
"""The user's own choices by row: True excludes, False restores."""

BY_EYE = "excluded by eye"
GUESS = "fast guess by EWMA"
RESTORED, KEEP = "screening_restored", "kept on purpose"
"""The column, and its text, by which a saved table remembers what was restored."""
_RULE = re.compile(
    rf"too \w+ to be a response|\w+er than \S+ ms|more than \S+ \w+ from the \w+|{GUESS}"
)
_NO_REASON = ("", "0", "0.0", "false", "no", "none", "na", "n/a")
"""A lab's own `excluded` column says these of the trials that it keeps."""


def screen(trials: Trials, rules: Screening, marks: Marks) -> Trials:
    """Fill `excluded`, and note the limits. An excluded failed stop keeps its response."""
    limits = Limits(trials, rules)
    if rules.screening != "none":
        limits.check()
    reasons = unmarked_reasons(limits)
    rows, excluded = marked(marks)
    reasons[rows[excluded]], reasons[rows[~excluded]] = BY_EYE, ""
    column = pd.Series(reasons, index=trials.frame.index, dtype="str")
    frame = trials.frame.assign(excluded=column)
    if rules.screening == "none" or not trials.has("rt_ms"):
        return Trials(frame, declared=trials.declared)
    kept, cut_before = reasons == "", by_rt_rule(trials)
    if cut_before.any():
        cut_before &= ~kept & (rule_reasons(limits)[0] == "")
    kept_ms = ranges_of(limits, kept, cut_before, kept_in_file(trials))
    return Trials(frame, kept_ms, trials.declared)


def marked(marks: Marks) -> tuple[Ints, Mask]:
    return np.fromiter(marks, np.int64, len(marks)), np.fromiter(marks.values(), bool, len(marks))


def unmarked_reasons(limits: Limits) -> Texts:
    """Why each trial is excluded before any is marked by eye. The file's reason comes first."""
    reasons = rule_reasons(limits)[0]
    if limits.rules.screening != "none":
        reasons[kept_in_file(limits.trials)] = ""
        carried = excluded_in_file(limits.trials)
        reasons[carried] = limits.trials.frame["excluded"].to_numpy()[carried]
    return reasons


def excluded_in_file(trials: Trials) -> Mask:
    codes, texts = trials.frame["excluded"].factorize(use_na_sentinel=False)
    real = [isinstance(text, str) and text.strip().lower() not in _NO_REASON for text in texts]
    return np.isin(codes, np.flatnonzero(real))


def kept_in_file(trials: Trials) -> Mask:
    if not trials.has(RESTORED):
        return np.zeros(len(trials), dtype=bool)
    return trials.frame[RESTORED].isin([KEEP]).to_numpy()


def rule_reasons(limits: Limits) -> tuple[Texts, dict[str, Mask]]:
    """The first rule that each trial breaks, in words, and the trials that each rule takes."""
    rules, rt_ms = limits.rules, limits.rt_ms
    reasons = np.full(len(rt_ms), "", dtype=object)
    if rules.screening == "none" or not limits.trials.has("rt_ms"):
        return reasons, {}
    low, high = limits.spread
    broken = {
        "fast": rt_ms < limits.absolute["fast"],
        "slow": rt_ms > limits.absolute["slow"],
        "guess": rt_ms <= limits.guessing,
        "outlier": (rt_ms < low) | (rt_ms > high),
    }
    taken = np.zeros(len(rt_ms), dtype=bool)
    for mask in broken.values():
        mask &= ~taken
        taken |= mask
    for side in SIDES:
        values, places = np.unique(limits.given(side)[broken[side]], return_inverse=True)
        reasons[broken[side]] = np.array([_past(side, ms) for ms in values], dtype=object)[places]
    reasons[broken["guess"]], reasons[broken["outlier"]] = GUESS, outlier_reason(rules)
    return reasons, broken


def _past(side: Side, ms: float) -> str:
    return f"too {side} to be a response" if np.isnan(ms) else f"{side}er than {level(ms)} ms"


def outlier_reason(rules: Screening) -> str:
    unit = "SDs from the mean" if rules.outlier_rule == "sd" else "MADs from the median"
    return f"more than {rules.outlier_limit:g} {unit}"


def by_rt_rule(screened: Trials) -> Mask:
    """The trials that a rule about RTs excluded, here or before the table was saved."""
    by_rule = ~screened.kept
    codes, texts = screened.frame["excluded"][by_rule].factorize()
    by_rule[by_rule] = np.isin(codes, np.flatnonzero([bool(_RULE.fullmatch(it)) for it in texts]))
    return by_rule


def table_to_save(screened: Trials, rules: Screening) -> pd.DataFrame:
    """A table that gives the same exclusions when it is screened again.

    If a trial is kept that these rules or the default ones would exclude, a further column says
    so. With the rules off nothing has been judged, and nothing is vouched for.
    """
    at_risk = np.zeros(len(screened), dtype=bool)
    for tried in {rules, Screening(rules.screening)}:
        at_risk |= rule_reasons(Limits(screened, tried))[0] != ""
    restored = screened.kept & (at_risk | kept_in_file(screened))
    frame = screened.frame.drop(columns=RESTORED, errors="ignore")
    return frame.assign(**{RESTORED: np.where(restored, KEEP, "")}) if restored.any() else frame
