"""The rows that are read as trials are trials, and no one's trials are lost."""

import numpy as np

from chronofit.core.arrays import Ints, Mask
from chronofit.core.words import count, listed
from chronofit.trials.importing.checking.evidence import Doubt, Evidence, as_read, run_starts, share
from chronofit.trials.importing.guessing.outcomes import is_bunched
from chronofit.trials.importing.layouts import is_named, says
from chronofit.trials.importing.meaning import Meaning
from chronofit.trials.importing.recipe import Recipe
from chronofit.trials.order import is_sorted

FEWEST_ROWS = 8


def check_set_aside(evidence: Evidence) -> Doubt | None:
    """A guess may set aside a block or a screen, but never a participant or a file."""
    draft, raw, recipe = evidence.draft, evidence.raw, evidence.recipe
    asked = {name for one in draft.questions for way in one.answers.values() for name in way.drop}
    rules = {
        name: values
        for name, values in recipe.drop.items()
        if values and not draft.is_filtered(name) and name not in asked
    }
    if not rules:
        return None
    stated = Recipe(keep=draft.given.keep, drop=draft.given.drop)
    people, ids = evidence.meaning.people
    titles = [sheet.title for sheet in raw.sheets]
    for codes, names, noun in (people, ids, "participant"), (raw.sheet_of, titles, "file"):
        if not len(lost := _without_trials(codes, draft.rows)):
            continue
        theirs = np.isin(codes, lost) & Meaning(raw, stated).rows
        if recipe.columns("rt_ms"):
            theirs &= evidence.meaning.logged("rt_ms") > 0
        for name, values in rules.items():
            hit = raw[name].holds(values) & theirs
            if not (whose := [names[code] for code in np.unique(codes[hit]) if names[code]]):
                continue
            # A value that no one else has names a group, and one that all have names a phase.
            others = ~np.isin(codes, lost)
            shared = [value for value in values if (raw[name].holds([value]) & others).any()]
            answers = {"Set them aside": Recipe(drop={name: values})}
            if shared != values:
                kept = {"They are trials": Recipe(drop={name: shared})}
                answers = kept | answers if noun == "participant" else answers | kept
            return Doubt(
                f"Setting aside the rows where {name} is {listed(values)} leaves nothing of "
                f"{count(len(whose), noun)}: {listed(whose, 4)}. Are they trials?",
                answers,
                binding=True,
            )
    return None


def _without_trials(codes: Ints, trials: Mask) -> Ints:
    starts = run_starts(codes)
    has_trials = np.logical_or.reduceat(trials, starts)
    return np.setdiff1d(codes[starts], codes[starts[has_trials]])


def check_size(evidence: Evidence) -> Doubt | None:
    """An experiment has many trials for each person, and they are most of what a file holds."""
    raw, trials = evidence.raw, len(evidence)
    if evidence.accepts("size"):
        return None
    answers = {"These are all the trials": as_read("size")}
    advice = "Chronofit needs a row for each trial."
    people = len(np.unique(evidence.people))
    if people >= 5 and trials < 2 * people:
        names = listed(evidence.recipe.columns("participant"))
        answers[f"{names} does not name the participant"] = Recipe(map={"participant": []})
        return Doubt(f"Nearly every {names} has one row, as in a summary. {advice}", answers)
    if trials >= 20:
        return None
    timed = [raw[name] for name in evidence.recipe.columns("rt_ms")]
    in_lists = sum(
        text.count(",") for column in timed for text in column.texts if text.startswith("[")
    )
    held = max(raw.other_cells / 3, in_lists, *(np.sum(one.numbers > 0) / 2 for one in timed), 0)
    if held > max(10 * trials, 30) and not (evidence.draft.given.keep or evidence.draft.given.drop):
        return Doubt(f"Only {count(trials, 'trial')} came of far more data. {advice}", answers)
    return None


def check_repeats(evidence: Evidence) -> Doubt | None:
    """A trial that is logged in several rows has the same RT in each."""
    rt_ms, answered = evidence.rt_ms, evidence.answered
    if not evidence.draft.is_open("once") or evidence.accepts("repeats") or is_sorted(rt_ms):
        return None
    again = np.append(False, rt_ms[1:] == rt_ms[:-1])
    counts = np.unique(rt_ms[rt_ms > 0], return_counts=True)[1]
    if len(counts) < 20 or share(again, of=answered) < 0.4 or counts.max() > 0.2 * counts.sum():
        return None
    alike = [
        name
        for name in evidence.raw.columns
        if (changes := np.diff(evidence.column(name).codes) != 0).any()
        and share(changes, of=again[1:]) < 0.05
    ]
    answers = {"They are one trial": Recipe(map={"once": alike})} if alike else {}
    answers["Each row is a trial"] = as_read("repeats")
    return Doubt(f"{share(again, of=answered):.0%} of rows have the RT of the row before.", answers)


def check_odd_rows(evidence: Evidence) -> Doubt | None:
    """Screens that wait for a key, or last a fixed time, are often logged like trials."""
    if evidence.accepts("rows") or [] in evidence.draft.given.drop.values():
        return None
    for name in evidence.labels + evidence.recipe.columns("response")[:1]:
        if evidence.is_settled(name):
            continue
        screens = {
            value: signs
            for value, rows in evidence.levels(name).items()
            if not says(value, "error", "timeout", "nogo")
            if (signs := _signs_of_screen(evidence, name, rows))
        }
        if screens:
            signs = min(screens.values(), key=len)
            answers = {
                "They are not trials": evidence.dropping(name, list(screens)),
                "They are trials": as_read("rows"),
            }
            sure = (
                len(signs) > 1
                and evidence.names_kinds(name)
                and _within_all(evidence, name, screens)
            )
            text = f"The rows where {name} is {listed(screens)} {listed(signs)}."
            return Doubt(text, answers, sure)
    return None


def _within_all(evidence: Evidence, name: str, values: dict[str, list[str]]) -> bool:
    """Whether every participant and file has other rows too."""
    others = evidence.draft.rows & ~evidence.raw[name].holds(values)
    return all(
        len(_without_trials(codes, others)) == len(_without_trials(codes, evidence.draft.rows))
        for codes in (evidence.meaning.people[0], evidence.raw.sheet_of)
    )


def _signs_of_screen(evidence: Evidence, name: str, rows: Mask) -> list[str]:
    answered = evidence.answered & evidence.go
    these, others = answered & rows, answered & ~rows
    if min(np.count_nonzero(these), np.count_nonzero(others)) < FEWEST_ROWS:
        return []
    if share(these, of=rows) < 0.8:
        return []
    right, labelled = evidence.scores == 1, evidence.names_kinds(name)
    never_right = not (right & these).any() and share(right, of=others) > 0.5
    one_key, own_key, others_choose = True, False, False
    if evidence.response is not None:
        keys, other_keys = (evidence.response.counts(among) for among in (these, others))
        key, times = next(iter(keys.items()), ("", 0))
        one_key = bool(keys) and times >= 0.98 * sum(keys.values())
        own_key = one_key and other_keys.get(key, 0) < 0.02 * sum(other_keys.values())
        # Responses that are coded as accuracy have one value that is right and one that is not.
        due = evidence.response.counts(others & right if right.any() else others)
        others_choose = sum(times > 0.05 * sum(due.values()) for times in due.values()) > 1
    if name in evidence.recipe.columns("response"):
        common = share(these, of=answered) > 0.15
        return ["are never correct"] if never_right and others_choose and common else []
    if own_key and never_right and (others_choose or (labelled and not right[others].all())):
        return ["are never correct", "have one key, which no other row has"]
    if not labelled:
        return []
    if never_right and one_key and share(right, of=others) < 1:
        return ["are never correct"]
    logs_screens = is_named(name, evidence.raw.layout.labels)
    if logs_screens and own_key and others_choose and not (evidence.scores[these] == 0).any():
        return ["have one key, which no other row has"]
    timed = evidence.recipe.columns("rt_ms")
    if timed and is_bunched(evidence.rt_ms[these]) and not is_bunched(evidence.rt_ms[others]):
        return [f"all last about {evidence.typical_ms(these):,.0f} ms"]
    return []
