"""Screening carried over to a new reading of the same trials."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from chronofit.core.arrays import Ints
from chronofit.core.words import count, listed
from chronofit.trials.dataset import Dataset
from chronofit.trials.declaring import redeclared
from chronofit.trials.importing import Imported
from chronofit.trials.screening import Screening
from chronofit.trials.screening.cutoffs import Cutoffs
from chronofit.trials.screening.rules import PARTICIPANT_RULES
from chronofit.trials.table import ROLES, Trials

Data = TypeVar("Data", bound=Dataset)


def is_prepared(data: Dataset) -> bool:
    """Whether the user has made any choice about these trials."""
    chosen = data.marks or data.left_out or data.by or data.trials.declared
    return bool(chosen or data.screening != Screening())


def new_rows_of(before: Imported, after: Imported) -> Ints | None:
    """The new place of each earlier trial, or -1. None if these are other data."""
    old, new = before.reading, after.reading
    if old and new and old.raw is new.raw and old.raw_rows is not None and new.raw_rows is not None:
        places = np.full(len(new.raw), -1)
        places[new.raw_rows] = np.arange(len(new.raw_rows))
        return places[old.raw_rows]
    return _by_content(before.trials, after.trials)


def _by_content(old: Trials, new: Trials) -> Ints | None:
    """For files that were opened again: RTs tell trials apart, also in another unit."""
    if not (old.has("rt_ms") and new.has("rt_ms")):
        roles = [role for role in ("stimulus", "response", "correct") if old.has(role)]
        same = roles and all(map(new.has, roles)) and old.frame[roles].equals(new.frame[roles])
        return np.arange(len(old)) if same else None
    old_rt, new_rt = old.numbers("rt_ms"), new.numbers("rt_ms")
    for unit in (1, 1000, 0.001) if len(old) == len(new) else ():
        if np.allclose(old_rt * unit, new_rt, equal_nan=True):
            return np.arange(len(old))
    places = np.full(len(old), -1)
    for name in old.people.keys() & new.people.keys():
        rows, candidates = old.people[name], new.people[name]
        matches = _runs(new_rt[candidates]).get_indexer(_runs(old_rt[rows]))
        places[rows[matches >= 0]] = candidates[matches[matches >= 0]]
    return places if np.count_nonzero(places >= 0) > min(len(old), len(new)) / 2 else None


def _runs(rt_ms: np.ndarray) -> pd.MultiIndex:
    """Each RT with its neighbours, since a single one recurs by chance."""
    padded = np.nan_to_num(np.concatenate([[0, 0], rt_ms, [0, 0]]), nan=-1)
    frame = pd.DataFrame(np.lib.stride_tricks.sliding_window_view(padded, 5))
    frame["repeat"] = frame.groupby(list(frame.columns)).cumcount()
    return pd.MultiIndex.from_frame(frame)


def carried(old: Dataset, new: Data, new_rows: Ints, added: list[str]) -> tuple[Data, list[str]]:
    """The new data, prepared as the old were, and what could not be kept, in words.

    `added` are columns that jobs made. They stay if the trials and their roles are unchanged.
    """
    trials, lost = new.trials, list[str]()
    if added and _same_roles(old.trials, trials):
        trials = Trials(trials.frame.assign(**{name: old.trials.frame[name] for name in added}))
    elif added:
        lost.append(f"the added column {listed(added)}")
    trials = redeclared(trials, old.trials.declared)
    heirs = _heirs(old.trials, trials, new_rows)
    left_out = frozenset(name for name, was in heirs.items() if was <= old.left_out)
    if merged := {name for was in heirs.values() for name in was if not was <= old.left_out}:
        lost += [f"leaving out {name}" for name in sorted(merged & old.left_out)]
    cutoffs, orphans = _renamed(old.screening.own_cutoffs, heirs)
    renamed = replace(old, screening=replace(old.screening, own_cutoffs=cutoffs))
    moved = renamed.moved_to(trials, new_rows)
    lost += _losses(renamed, moved, orphans)
    kept = frozenset(name for name, was in heirs.items() if was <= old.kept_anyway)
    new = replace(new, trials=trials, left_out=left_out, kept_anyway=kept, by=moved.by)
    return replace(new, screening=moved.screening, marks=moved.marks), lost


def _same_roles(old: Trials, new: Trials) -> bool:
    roles = [[role for role in ROLES if trials.has(role)] for trials in (old, new)]
    return old.frame[roles[0]].equals(new.frame[roles[1]])


def _heirs(old: Trials, new: Trials, new_rows: Ints) -> dict[str, set[str]]:
    """For each new participant, the earlier ones whose trials they have."""
    kept, old_names, new_names = new_rows >= 0, list(old.people), list(new.people)
    pairs = pd.unique(new.person_of[new_rows[kept]] * len(old_names) + old.person_of[kept])
    heirs: dict[str, set[str]] = {}
    for now, before in zip(*np.divmod(pairs, len(old_names)), strict=True):
        heirs.setdefault(new_names[now], set()).add(old_names[before])
    return heirs


def _renamed(cutoffs: Cutoffs, heirs: dict[str, set[str]]) -> tuple[Cutoffs, int]:
    """Under the participants' new names, and how many cut-offs had no one to go to."""
    renamed, orphans = Cutoffs(), 0
    for item in cutoffs.entries:
        places = [item.where]
        if person := dict(item.where).get("participant"):
            others = item.where - {("participant", person)}
            places = [
                others | {("participant", now)} for now, was in heirs.items() if was == {person}
            ]
        orphans += not places
        for where in places:
            renamed = renamed.changed(where, item.side, item.ms)
    return renamed, orphans


def _losses(before: Dataset, after: Dataset, orphans: int) -> Iterator[str]:
    old, new = before.screening, after.screening
    if marks := len(before.marks) - len(after.marks):
        yield f"{count(marks, 'mark')} on rows that are no longer trials"
    if cutoffs := orphans + len(old.own_cutoffs.entries) - len(new.own_cutoffs.entries):
        yield f"{count(cutoffs, 'cut-off')} for participants or conditions that are gone"
    if columns := [name for name in old.screen_within if name not in new.screen_within]:
        yield f"screening separately for each {listed(columns)}"
    if old.ewma_rule != new.ewma_rule:
        yield "the rule for fast guesses"
    if any(getattr(old, name) != getattr(new, name) for name in PARTICIPANT_RULES):
        yield "a rule for participants"
    if before.by != after.by:
        yield f"the split by {before.by}"
