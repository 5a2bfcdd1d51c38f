"""Which column holds what, going by names and checked against the cells."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.words import listed
from chronofit.trials.importing.cells import not_whole
from chronofit.trials.importing.guessing.draft import Draft, sampled, typical
from chronofit.trials.importing.layouts import (
    HEADERLESS,
    NAMES,
    OTHER_NAMES,
    is_named,
    name_slug,
    named,
    says,
    slug,
    split_type,
)
from chronofit.trials.importing.raw import kind_of
from chronofit.trials.importing.recipe import TIMES, Recipe

MOST_SCORES = 8
MINOR = 0.15
"""A column with less than this share of another's responses belongs to instructions or breaks."""


def _names(draft: Draft, role: str) -> Sequence[str]:
    return NAMES[role][:2] if draft.given.version == 1 else NAMES[role]


def candidates(draft: Draft, role: str, fits: Callable[[str], object], depth: int = 3) -> list[str]:
    """The fitting columns in the surest group of names that has any."""
    names = [name for name in draft.unused() if not is_named(name, OTHER_NAMES["derived"])]
    if role in ("confidence", "deadline_ms"):
        names = draft.unused()
    groups = [[name for name in names if name == role]] if role.endswith("_ms") else []
    groups.append(named(draft.unused(), draft.layout.names.get(role, "")))
    if draft.layout.parts:
        groups[-1] = [name for name in groups[-1] if name in names]
    for pattern in _names(draft, role)[:depth]:
        groups.append([name for name in names if is_named(name, pattern)])
        groups.append([name for name in names if re.fullmatch(pattern, split_type(name)[1])])
        if role == "delay_ms":
            groups[-2:] = [list(dict.fromkeys(groups[-2] + groups[-1]))]
    for group in groups:
        if fitting := [name for name in group if fits(name)]:
            return sorted(fitting, key=lambda name: name != role)
    return []


def by_type(role: str, names: Sequence[str]) -> dict[str, list[str]]:
    """A column for each type of trial, if the names say so: GoRT, StopFailureRT, IgnoreRT."""
    types = [split_type(name)[0] for name in names]
    if len(names) > 1 and all(types) and len(set(types)) == len(types):
        return {f"{role}.{kind}": [name] for kind, name in zip(types, names, strict=True)}
    return {}


def component(draft: Draft, rt_column: str) -> str:
    """The name of the input component that wrote this column, in layouts that have them."""
    pattern = draft.layout.parts.get("rt_ms", "").format("(.+)")
    match = re.fullmatch(pattern, name_slug(rt_column)) if pattern else None
    return match[1] if match else ""


def parts_of(draft: Draft, rt_column: str) -> dict[str, str]:
    """The columns that the same component wrote, by role."""
    stem, level = re.escape(component(draft, rt_column)), rt_column.partition("[")[2]
    chosen = {"rt_ms": rt_column}
    for role, pattern in draft.layout.parts.items() if stem else ():
        for name in draft.named(pattern.format(stem)):
            if name.partition("[")[2] == level:
                chosen.setdefault(role, name)
    return chosen


def agree(first: Floats, second: Floats, rows: Mask, within_ms: float) -> bool:
    """Whether two columns give the same times, in whichever units, where both give one."""
    both = rows & (first > 0) & (second > 0)
    if not both.any():
        return False
    ours, theirs = (
        sampled(times, both) * (1000 if typical(times, both) < 20 else 1)
        for times in (first, second)
    )
    return bool(np.mean(np.abs(ours - theirs) <= within_ms) > 0.95)


def find_rt(draft: Draft) -> None:
    if not draft.is_open("rt_ms"):
        return

    def times(name: str) -> Floats:
        return draft.raw[name].first_of_lists.numbers

    def responses(name: str) -> int:
        """A value that is carried from row to row is one response."""
        rts = times(name)
        return draft.among((rts > 0) & np.append(True, rts[1:] != rts[:-1]))

    columns = candidates(draft, "rt_ms", lambda name: draft.among(times(name) > 0))
    # A column of RTs that are all misspelt is taken too, so that its first cell gets named.
    columns = columns or candidates(
        draft, "rt_ms", lambda name: draft.among(draft.raw[name].wordy), 1
    )
    if not columns:
        _ask_for_rt(draft)
    elif len(columns) == 1 or (not draft.layout.parts and by_type("rt_ms", columns)):
        draft.adopt(Recipe(map=by_type("rt_ms", columns) or {"rt_ms": columns}))
    else:
        plain = [name for name in columns if not says(name, "practice", "screen")] or columns
        number = {name: responses(name) for name in plain}
        scored = [name for name in plain if _is_scored(draft, name)]
        major = [name for name in scored if number[name] >= max(number.values()) / 4]
        ranked = sorted(plain, key=lambda name: (bool(major) and name not in major, -number[name]))
        rivals = [
            name
            for name in ranked[1:]
            if name in scored or (not major and number[name] >= MINOR * number[ranked[0]])
        ]
        _settle_rts(draft, ranked[0], rivals, times)


def _is_scored(draft: Draft, rt_column: str) -> bool:
    accuracy = parts_of(draft, rt_column).get("correct")
    return bool(accuracy and draft.among(draft.raw[accuracy].numbers == 1))


def _settle_rts(draft: Draft, main: str, rivals: list[str], times: Callable[[str], Floats]) -> None:
    """Columns that take turns are one RT. Those that overlap, or come in phases, are a choice."""
    chosen, apart, competing = [main], list[str](), list[str]()
    for name in rivals:
        timed = draft.rows & (times(name) > 0)
        covered = np.logical_or.reduce([times(other) > 0 for other in chosen]) & draft.rows
        if any(agree(times(name), times(other), timed, 1) for other in chosen + apart + competing):
            continue
        if draft.among(timed & covered):
            competing.append(name)
        elif _take_turns(draft, timed, covered):
            chosen.append(name)
        else:
            apart.append(name)
    answers = {listed(chosen): Recipe(map={"rt_ms": chosen})}
    if apart:
        answers[f"All of {listed(chosen + apart, 4)}"] = Recipe(map={"rt_ms": chosen + apart})
    answers |= {name: Recipe(map={"rt_ms": [name]}) for name in (competing + apart)[:6]}
    if len(answers) > 1:
        draft.ask("Several columns hold response times. Which are the trials'?", answers)
    else:
        draft.adopt(Recipe(map={"rt_ms": chosen}))


def _take_turns(draft: Draft, first: Mask, second: Mask) -> bool:
    turns = np.diff(first[first | second]) & (np.diff(draft.raw.sheet_of[first | second]) == 0)
    return bool(np.count_nonzero(turns) > max(4, np.count_nonzero(first) / 4))


def _ask_for_rt(draft: Draft) -> None:
    """Without names, the sizes of the numbers suggest a column, and no more."""
    if draft.layout is HEADERLESS:
        timed = [name for name in draft.unused() if kind_of(draft.raw[name]) in "ms"]
        timed.sort(key=lambda name: -draft.among(draft.raw[name].numbers > 0))
        if answers := {name: Recipe(map={"rt_ms": [name]}) for name in timed[:8]}:
            draft.ask("The columns have no names. Which holds the response times?", answers)


def find_outcomes(draft: Draft) -> None:
    """The response, the accuracy, and the correct response."""
    raw = draft.raw
    times = draft.recipe.columns("rt_ms") + draft.recipe.columns("rt_from_signal")
    parts = [parts_of(draft, name) for name in times]
    timed = draft.meaning.logged("rt_ms") > 0
    if draft.recipe.columns("rt_from_signal"):
        timed |= draft.meaning.logged("rt_from_signal") > 0

    def is_common(name: str) -> bool:
        return draft.share(raw[name].filled, of=timed if timed.any() else None) > 0.02

    def is_score(name: str) -> bool:
        values = raw[name].counts(draft.rows & raw[name].filled, MOST_SCORES)
        negative = is_named(name, OTHER_NAMES["error"])
        scored = negative or not all(says(value, "no") for value in values)
        return bool(values) and is_common(name) and (scored or not draft.layout.labels)

    for role, fits in ("response", is_common), ("correct", is_score), ("expected", is_common):
        derivable = bool(draft.recipe.columns("response")) and not draft.recipe.columns("correct")
        if not draft.is_open(role) or (role == "expected" and not derivable):
            continue
        if role == "correct" and draft.given.columns("expected"):
            continue
        names = [part[role] for part in parts if role in part and fits(part[role])]
        if not names:
            names = candidates(draft, role, fits, depth=1 if role == "expected" else 3)
            fullest = sorted(names, key=lambda name: -draft.among(raw[name].filled))[:1]
            if typed := by_type(role, names):
                draft.adopt(Recipe(map=typed))
                continue
            names = fullest
        if names:
            draft.adopt(Recipe(map={role: names}))
    _ask_for_outcomes(draft)


def find_answer_key(draft: Draft) -> None:
    """A column such as `stimulus`, or even `correct`, may hold the response that was due."""
    recipe = draft.recipe
    if not recipe.columns("response") or not draft.is_open("expected"):
        return
    accuracy = recipe.columns("correct")
    if accuracy and (accuracy == draft.given.columns("correct") or draft.layout.scores):
        return
    vague = "|".join(_names(draft, "expected")[1:])
    for name in accuracy or named(draft.unused() + recipe.columns("side"), vague):
        column, response = draft.raw[name], draft.meaning.column("response")
        values = list(column.counts(draft.rows & column.filled, MOST_SCORES))
        if len(values) < 2 or (accuracy and all(says(value, "yes", "no") for value in values)):
            continue
        same = np.logical_or.reduce([column.holds([v]) & response.holds([v]) for v in values])
        answered = response.holds(values)
        possible = all(draft.among(response.holds([v])) or says(v, "nothing") for v in values)
        alike = (
            draft.share(answered, of=response.filled) > 0.7 and draft.share(same, answered) > 0.6
        )
        if possible and alike:
            draft.adopt(Recipe(map={"expected": [name], "correct": []}))
            draft.notes.append(f"A response counts as correct where it equals {name}.")
            return


def _ask_for_outcomes(draft: Draft) -> None:
    if draft.layout is HEADERLESS and draft.is_open("response") and draft.is_open("correct"):
        answers = {}
        for name in draft.unused():
            if (kind := kind_of(draft.raw[name])) in "bx":
                answers[f"{name} is accuracy"] = Recipe(map={"correct": [name]})
            if kind == "b":
                answers[f"{name} is the response"] = Recipe(map={"response": [name]})
        if answers and draft.recipe.columns("rt_ms"):
            answers["None of them"] = Recipe(map={"response": []})
            draft.ask("Which column holds the response, or its accuracy?", answers)


def find_others(draft: Draft) -> None:
    raw = draft.raw

    def is_number(name: str) -> bool:
        column = raw[name]
        return draft.among(column.wordy) < draft.among(~np.isnan(column.numbers)) / 10

    def is_count(name: str) -> bool:
        numbers = raw[name].numbers
        is_flag = split_type(name)[0] and not draft.among(numbers > 1)
        return not is_flag and not draft.among(not_whole(numbers))

    def is_signed(name: str) -> bool:
        if not is_number(name):
            return False
        own_table = (
            name == "stimulus"
            and "participant" in raw.columns
            and ("rt_ms" in raw.columns or not draft.recipe.columns("rt_ms"))
        )
        numbers = raw[name].numbers
        return own_table or bool(draft.among((numbers < 0) & (numbers > -99)))

    tests = {"trial": is_count, "stimulus": is_signed} | dict.fromkeys(
        ("confidence", "deadline_ms", "duration_ms", "reward"), is_number
    )
    for role, fits in tests.items():
        if draft.is_open(role) and (columns := candidates(draft, role, fits)):
            timed = role in TIMES and role not in columns
            if not timed or not (draft.layout.labels or kind_of(raw[columns[0]]) in "bx"):
                draft.adopt(Recipe(map={role: columns[:1]}))
    later = named(draft.unused(), draft.layout.names.get("rt_from_signal", ""))
    if later and draft.is_open("rt_from_signal"):
        draft.adopt(Recipe(map={"rt_from_signal": later}))
    _find_exclusions(draft)
    _find_side(draft, is_number)


def _find_exclusions(draft: Draft) -> None:
    """A column called 'excluded' may give reasons. One with a like name must be a flag."""
    for name in named(draft.unused(), OTHER_NAMES["excluded"]):
        values = draft.raw[name].counts(draft.rows & draft.raw[name].filled)
        flag = bool(values) and all(says(value, "yes", "no") for value in values)
        alike = draft.given.version > 1 and (flag or name.casefold() == "excluded")
        if draft.is_open("excluded") and (name == "excluded" or alike):
            draft.adopt(Recipe(map={"excluded": [name]}))


def _find_side(draft: Draft, is_number: Callable[[str], bool]) -> None:
    """Signed evidence is often logged as which stimulus it was, and how strong."""
    sides = [name for name in draft.raw.columns if slug(name) in ("stimulus", "stim")]
    strengths = draft.recipe.columns("stimulus") or draft.named(OTHER_NAMES["strength"])
    if not (sides and draft.is_open("side")) or draft.given.map.get("stimulus") == []:
        return
    side = draft.raw[sides[0]]
    two = len(side.counts(draft.rows & side.filled)) == 2 and is_number(sides[0])
    if not strengths:
        # A study of confidence often has a single strength.
        if two and draft.recipe.columns("confidence") and draft.given.version > 1:
            draft.adopt(Recipe(map={"side": sides[:1]}))
        return
    strength = draft.raw[strengths[0]]
    unsigned = is_number(strengths[0]) and not draft.among(strength.numbers < 0)
    if two and unsigned and side is not strength:
        draft.adopt(Recipe(map={"stimulus": strengths[:1], "side": sides[:1]}))
