"""How many trials there are, by participant, trial type and delay."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from chronofit.trials.dataset import Dataset
from chronofit.trials.table import TRIAL_TYPES

MOST_DELAYS = 200


class Counts(NamedTuple):
    people: pd.DataFrame
    """Every participant, chosen or not."""
    delays: pd.DataFrame
    """Over the chosen participants. Very many delays are rounded to 50 ms."""


def count_trials(data: Dataset) -> Counts:
    trials = data.screened
    kinds = {kind: trials.of_type(kind) for kind in TRIAL_TYPES if trials.of_type(kind).any()}
    if not trials.has("trial_type"):
        kinds = {"trials": kinds["go"]}
    people = pd.DataFrame({"id": list(trials.people)})
    for name, mask in (kinds | {"excl.": ~trials.kept}).items():
        people[name] = np.bincount(trials.person_of[mask], minlength=len(people))

    chosen, heading = data.chosen, "delay (ms)"
    delays = chosen.numbers("delay_ms")
    if len(np.unique(delays)) > MOST_DELAYS:
        delays, heading = np.round(delays / 50) * 50, "delay (nearest 50 ms)"
    signals = pd.DataFrame(
        {kind: chosen.of_type(kind) for kind in kinds if kind in TRIAL_TYPES[1:]}
    )
    if signals.empty:
        return Counts(people, signals)
    return Counts(people, signals.groupby(delays).sum().rename_axis(heading).reset_index())
