"""Writing a model's observations back into the trials that it was fitted to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints
from chronofit.tasks.responses import OTHER_KEYS
from chronofit.trials.table import Trials

OUTCOMES = ("rt_ms", "response", "correct", "confidence")


def without_outcomes(trials: Trials) -> pd.DataFrame:
    return trials.frame.drop(columns=[*OUTCOMES], errors="ignore")


def with_outcomes(
    trials: Trials, choice: Ints, responses: Sequence[str] | None, **numbers: Floats
) -> pd.DataFrame:
    """These trials with new outcomes, and with none of the old ones.

    `choice` is a place in `responses` or, without those, 1 for correct and 0 for an error. It is
    -1 for no response. Response and accuracy follow from each other where the old trial tells how.
    """
    old, answered = trials.frame, choice >= 0
    frame = without_outcomes(trials)
    was_right = trials.numbers("correct")
    pressed = old.get("response", pd.Series("", old.index)).to_numpy(dtype=object)
    if responses is not None:
        now = np.array([*responses, None], dtype=object)[choice]
        frame["response"] = pd.Series(now, dtype="str")
        if trials.has("correct"):
            same, told = now == pressed, answered & np.isin(pressed, responses)
            told &= same | (was_right == 1) | (len(responses) == 2)
            frame["correct"] = np.where(told, np.where(same, was_right, 1 - was_right), np.nan)
    else:
        frame["correct"] = np.where(answered, choice, np.nan)
        if trials.has("response"):
            changed = old["response"].map(_opposites(old["response"]))
            now = np.where(choice == was_right, pressed, changed)
            frame["response"] = pd.Series(now, dtype="str").where(answered & (was_right >= 0))
    return frame.assign(**numbers)


def _opposites(responses: "pd.Series[str]") -> dict[str, str]:
    shares = responses.value_counts(normalize=True)
    two = len(shares) > 1 and shares.iloc[:2].sum() >= 1 - OTHER_KEYS
    return dict(zip(shares.index[:2], shares.index[1::-1], strict=True)) if two else {}
