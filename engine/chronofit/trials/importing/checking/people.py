"""An id is one person, and that person's trials can be put in order."""

from itertools import chain, combinations

import numpy as np
import pandas as pd

from chronofit.core.arrays import Ints
from chronofit.core.words import count, listed
from chronofit.trials.importing.cells import Column
from chronofit.trials.importing.checking.evidence import Doubt, Evidence, as_read, share
from chronofit.trials.importing.layouts import (
    HEADERLESS,
    OTHER_NAMES,
    TABLE,
    is_named,
    named,
    says,
    suggests,
)
from chronofit.trials.importing.meaning import combined
from chronofit.trials.importing.recipe import Recipe
from chronofit.trials.order import is_shuffled

FEWEST_TRIALS = 20
_NOT_PEOPLE = "|".join(
    OTHER_NAMES[kind] for kind in ("stage", "visit", "block", "strength", "cohort")
)


def _runs(codes: Ints) -> int:
    return 1 + int(np.count_nonzero(np.diff(codes)))


def _distinct(*codes: Ints) -> int:
    """How many different combinations of these codes there are."""
    key = np.zeros(len(codes[0]), dtype=np.int64)
    for column in codes:
        key = np.unique(key * (column.max() + 1) + column, return_inverse=True)[1]
    return int(key.max()) + 1


def check_unnamed(evidence: Evidence) -> Doubt | None:
    """Where no column names a participant, one whose values come in long runs may do so."""
    if not evidence.draft.is_open("participant") or evidence.raw.layout not in (TABLE, HEADERLESS):
        return None
    answers = {}
    for name in evidence.draft.unused():
        if is_named(name, _NOT_PEOPLE) or suggests(name):
            continue
        column = evidence.column(name)
        runs = _runs(column.codes)
        if runs > len(evidence) / FEWEST_TRIALS:
            continue
        # Ids may recur in each group, and then it is the trial numbers that give them away.
        if runs > _distinct(column.codes) and not _trials_start_with(evidence, column.codes):
            continue
        ids = [column.texts[code] for code in np.unique(column.codes)]
        numbered = all(text[-1:].isdigit() and "." not in text for text in ids)
        fewest = 2 if is_named(name, OTHER_NAMES["position"]) else 3 if numbered else 6
        if len(ids) >= fewest and not any("." in text for text in ids):
            answers[f"{name} does (such as {listed(ids[:3])})"] = Recipe(
                map={"participant": [name]}
            )
    if not answers:
        return None
    answers["All trials are one person's"] = Recipe(map={"participant": []})
    return Doubt("Does a column name the participant?", answers)


def _trials_start_with(evidence: Evidence, codes: Ints) -> bool:
    """Whether trial numbers start again when, and only when, this column changes."""
    adjacent = np.diff(evidence.rows) < FEWEST_TRIALS
    restarts = adjacent & (np.diff(evidence.meaning.logged("trial")[evidence.rows]) < 0)
    changes = adjacent & (np.diff(codes) != 0)
    return min(share(restarts, of=changes), share(changes, of=restarts)) > 0.9


def _sessions(evidence: Evidence) -> list[str]:
    """The columns that count visits and blocks, the longer spans first."""
    names = evidence.raw.names
    return named(names, OTHER_NAMES["visit"]) + sorted(
        named(names, OTHER_NAMES["block"]), key=lambda name: "run" not in name.lower()
    )


def check_ids(evidence: Evidence) -> Doubt | None:
    """Numbering often starts again in each group, so that an id alone is several people."""
    raw, names = evidence.raw, evidence.recipe.columns("participant")
    answered_before = {"rt_ms", "excluded"} <= set(raw.columns)
    if len(names) != 1 or evidence.accepts("ids") or answered_before:
        return None
    offered = (way for one in evidence.draft.questions for way in one.answers.values())
    if any("participant" in way.map for way in offered):
        return None
    stated = "participant" in evidence.draft.given.map
    rows = _rows_of_a_few(evidence)
    people = evidence.meaning.people[0][rows]
    apart = _runs(people) > _distinct(people)
    keys = [people]
    if numbered := bool(evidence.recipe.columns("trial")):
        keys.append(np.unique(evidence.meaning.logged("trial")[rows], return_inverse=True)[1])
        keys += [raw[name].take(rows).codes for name in _sessions(evidence)]
        if _distinct(*keys) > len(rows) - FEWEST_TRIALS:
            return None
    before = _distinct(*keys)
    for name in sorted(
        evidence.draft.unused(), key=lambda name: not is_named(name, OTHER_NAMES["cohort"])
    ):
        column = raw[name].take(rows)
        values = column.counts(column.filled)
        if len(values) < 2 or name in _sessions(evidence):
            continue
        pairs = _distinct(people, column.codes)
        if pairs == _distinct(people) or pairs > len(rows) / 10:
            continue
        blocked = _runs(people * len(column.texts) + column.codes) < 3 * pairs
        restarts = numbered and _distinct(*keys, column.codes) >= before + FEWEST_TRIALS
        # Naming the id alone is the answer to the question about a column such as 'group'.
        if stated and (not restarts or is_named(name, OTHER_NAMES["cohort"])):
            continue
        grouping = is_named(name, f"{OTHER_NAMES['cohort']}|{OTHER_NAMES['trait']}")
        worded = sum(says(value, "group") for value in values) > 1
        if (restarts and grouping) or (blocked and (grouping or worded or (restarts and apart))):
            everyone = evidence.meaning.people[0][evidence.draft.rows]
            both = _distinct(everyone, raw[name].codes[evidence.draft.rows])
            answers = {
                f"Yes: {both} people": Recipe(map={"participant": [*names, name]}),
                f"No: {count(_distinct(everyone), 'person', 'people')}": as_read("ids"),
            }
            again = ", with the same trial numbers" if restarts else ""
            return Doubt(
                f"The same {names[0]} occurs under more than one {name}{again}. "
                "Are these different people?",
                answers,
            )
    return None


def _rows_of_a_few(evidence: Evidence) -> Ints:
    """All the trials of the first few participants."""
    if len(evidence) == np.count_nonzero(evidence.draft.rows):
        return evidence.rows
    codes, names = evidence.meaning.people
    chosen = np.zeros(len(names), dtype=bool)
    chosen[pd.unique(evidence.people)[:3]] = True
    return np.flatnonzero(chosen[codes] & evidence.draft.rows)


def check_order(evidence: Evidence) -> Doubt | None:
    """Trial numbers that start again in each session give the order only together with it."""
    if not evidence.recipe.columns("trial") or not evidence.draft.is_open("session"):
        return None
    if not (names := _sessions(evidence)[:4]):
        return None
    rows = _rows_of_a_few(evidence)
    people, trials = evidence.meaning.people[0][rows], evidence.meaning.logged("trial")[rows]
    numbers = np.unique(trials, return_inverse=True)[1]
    if _distinct(people, numbers) == len(rows):
        return None
    columns = {name: evidence.raw[name].take(rows) for name in names}
    for chosen in chain.from_iterable(combinations(names, size) for size in (1, 2, 3)):
        sessions = combined([columns[name] for name in chosen], len(rows))
        if _distinct(people, sessions, numbers) < len(rows):
            continue
        order = np.lexsort([sessions, people])
        same = (np.diff(people[order]) == 0) & (np.diff(sessions[order]) == 0)
        disordered = (np.diff(trials[order])[same] < 0).any()
        # A block's number may name it, and not count it. A visit's number counts.
        if is_named(chosen[0], OTHER_NAMES["visit"]):
            disordered |= _out_of_turn(columns[chosen[0]], people)
        if not disordered or not (evidence.raw.layout.tidy or is_shuffled(trials[order])):
            return None
        restored = f"Put them in order of {listed([*chosen, 'trial number'])}"
        answers = {
            restored: Recipe(map={"session": list(chosen)}),
            "They are in order": Recipe(map={"session": []}),
        }
        return Doubt("The trials were not in the order run.", answers, sure=True)
    return None


def _out_of_turn(visits: Column, people: Ints) -> bool:
    """Whether anyone's visits are mixed together, or a later one comes first."""
    order = np.argsort(people, kind="stable")
    earlier = (np.diff(visits.numbers[order]) < 0) & (np.diff(people[order]) == 0)
    return bool(earlier.any()) or _runs(visits.codes[order]) > _distinct(people, visits.codes)
