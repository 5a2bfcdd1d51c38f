"""What would give a trial table the role, or the type of trial, that an analysis needs."""

import re
from collections.abc import Sequence

import pandas as pd

from chronofit.core.words import level

ROWS_SEEN = 5000
WHERE = "Correct the reading"
_NAMES = {
    "rt_ms": r"rt|time|latenc|dur",
    "delay_ms": r"ssd|delay|soa",
    "response": r"resp|key|choice|answer|button",
    "correct": r"corr|acc|score|point|hit",
    "stimulus": r"coh|contrast|strength|stim|evidence|intensity",
    "confidence": r"conf|rating|certain|wager",
    "duration_ms": r"dur|time|view",
}
_TEXT_ROLES = ("response", "correct")


def _in_file(name: str) -> str:
    """A column that is named like a role, but has none, gained this ending."""
    return name.removesuffix("_raw")


def _option(flag: str, pair: str) -> str:
    return f"--{flag} {pair}" if re.fullmatch(r"[\w.=]+", pair) else f'--{flag} "{pair}"'


def role_hint(frame: pd.DataFrame, unused: Sequence[str], role: str) -> str:
    """The unused column likeliest to hold a role, and how to say so."""
    head = frame.head(ROWS_SEEN)
    for name in unused if role in _NAMES else ():
        numeric, levels = head[name].dtype.kind in "fi", head[name].nunique()
        if re.search(_NAMES[role], name, re.IGNORECASE) and (numeric or role in _TEXT_ROLES):
            source = role
            if role == "stimulus" and levels == 2 and head[name].min() >= 0:
                source = "side"
            if levels > 1:
                option = _option("map", f"{source}={_in_file(name)}")
                return f"If {_in_file(name)} holds it, choose it under '{WHERE}' ({option})."
    return f"If the files have one, choose it under '{WHERE}' (--map {role}=COLUMN)."


def type_hint(frame: pd.DataFrame, unused: Sequence[str], trial_type: str) -> str:
    """How to mark trials of a type, with the column and value that behave most like them."""
    if "trial_type" in frame:
        return f"If some are read as another type, see '{WHERE}' (--types VALUE={trial_type})."
    column, value = "COLUMN", "VALUE"
    head = frame.head(ROWS_SEEN)
    if trial_type == "stop" and "rt_ms" in frame:
        unanswered, widest = head["rt_ms"].isna(), 0.15
        for name in unused:
            if 2 <= head[name].nunique() <= 4:
                rates = unanswered.groupby(head[name]).mean()
                if rates.max() < 0.9 and (gap := float(rates.max() - rates.min())) > widest:
                    widest, column, value = gap, _in_file(name), level(rates.idxmax())
    options = (
        f"{_option('map', f'trial_type={column}')} {_option('types', f'{value}={trial_type}')}"
    )
    marks = "a column marks" if column == "COLUMN" else f"{column} marks"
    return f"If {marks} them, choose it as the trial type under '{WHERE}' ({options})."
