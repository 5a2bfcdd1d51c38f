"""One level of a condition or a group, typed in several ways, such as Control and control."""

import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd

from chronofit.core.words import count, listed
from chronofit.trials.table import ROLES

MOST_LEVELS = 60
SHORTEST = 3
"""In shorter labels, such as A and a, capitals are likely to be meant."""
MEANT = 0.1
"""Two spellings differ on purpose if each has this share of both, in one participant's trials."""


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _slips(labels: "pd.Series[str]", people: "pd.Series[str]") -> dict[str, str]:
    """Each spelling that is only a slip, with the commonest spelling of its level."""
    alike = defaultdict(list)
    distinct = labels.dropna().unique()
    for label in distinct if len(distinct) <= MOST_LEVELS else ():
        if len(plain := _plain(str(label))) >= SHORTEST:
            alike[plain].append(label)
    slips: dict[str, str] = {}
    for spellings in (group for group in alike.values() if len(group) > 1):
        rows = labels.isin(spellings)
        trials = pd.crosstab(people[rows], labels[rows])
        shares = np.sort(trials.to_numpy() / trials.to_numpy().sum(axis=1, keepdims=True))
        if (shares[:, -2] < MEANT).all():
            usual = str(trials.sum().idxmax())
            slips |= {label: usual for label in spellings if label != usual}
    return slips


def unified(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table with one spelling for each level, and a note for each column that changed."""
    notes: list[str] = []
    for name in [
        name for name in frame.columns if name not in ROLES and frame[name].dtype == "str"
    ]:
        if slips := _slips(frame[name], frame["participant"]):
            changes = listed(f"'{slip}' as '{usual}'" for slip, usual in slips.items())
            trials = count(int(frame[name].isin(slips).sum()), "trial")
            notes.append(f"In {name}, read {changes} ({trials}).")
            frame = frame.assign(**{name: frame[name].replace(slips)})
    return frame, notes
