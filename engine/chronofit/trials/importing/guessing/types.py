"""Go, stop and ignore trials, and the signal's delay."""

from collections.abc import Mapping

import numpy as np

from chronofit.core.arrays import Mask
from chronofit.core.words import count, listed
from chronofit.trials.importing.cells import ANY
from chronofit.trials.importing.guessing.draft import ENOUGH, Draft, typical
from chronofit.trials.importing.guessing.roles import agree, by_type, candidates
from chronofit.trials.importing.layouts import (
    NAMES,
    is_named,
    legend_in,
    says,
    split_type,
    suggests,
)
from chronofit.trials.importing.meaning import GO, IGNORE, STOP
from chronofit.trials.importing.recipe import TYPES, Recipe, meaning_of
from chronofit.trials.importing.staircase import has_delay, is_tracked
from chronofit.trials.table import BLANK, TRIAL_TYPES

MOST_TYPES = 16
FRAME_MS = 25
"""A measured delay is within this of the planned one."""


def _delays(draft: Draft, depth: int) -> list[str]:
    return draft.recipe.columns("delay_ms") or candidates(
        draft, "delay_ms", lambda name: draft.among(draft.raw[name].numbers > 0), depth
    )


def _by_words(value: str, stop_task: bool) -> str | None:
    if says(value, "nogo"):
        return "stop" if stop_task else None
    if says(value, "ignore"):
        return "ignore"
    if says(value, "no_signal"):
        return "go"
    return "stop" if says(value, "stop") else "go" if says(value, "go") else None


def _meanings(draft: Draft, name: str, delays: list[str]) -> dict[str, str]:
    """The values of a column whose meaning is clear from words, from delays or from its name."""
    values = draft.raw[name].counts(draft.rows, MOST_TYPES)
    stop_task = bool(delays) or not draft.raw.sheets[0].header
    legend = legend_in(name)
    meanings = {
        value: kind for value in values if (kind := _by_words(legend.get(value, value), stop_task))
    }
    if name == "trial_type" and meanings and set(meanings) <= set(TRIAL_TYPES) and len(values) < 5:
        return meanings
    if "go" in meanings.values() and (len(set(meanings.values())) > 1 or delays):
        return meanings
    chosen = name in draft.given.columns("trial_type")
    flag = is_named(name, NAMES["trial_type"][0])
    if not (chosen or flag or is_named(name, NAMES["trial_type"][1])) or len(values) < 2:
        return {}
    if known := {v: kind for v in values if (kind := meaning_of(v, draft.layout.types))}:
        return known
    if (meanings := _by_delays(draft, name)) and (delays or _withheld(draft, name)):
        return meanings
    if (flag and (delays or "stop" in name.lower() or _withheld(draft, name))) or chosen:
        flags = {v: "stop" if says(v, "yes") else "go" for v in values if says(v, "yes", "no")}
        if flag and len(flags) == 2:
            return flags
    return _by_responses(draft, name) if delays or chosen else {}


def _by_delays(draft: Draft, name: str) -> dict[str, str]:
    """Go trials are the commonest, and never have a delay."""
    delayed = np.zeros(len(draft.raw), dtype=bool)
    for other in _delays(draft, 2):
        delayed |= has_delay(draft.raw[other].numbers)
    shares = {value: draft.share(delayed, of=rows) for value, rows in draft.levels(name)}
    shares.pop(BLANK, None)
    go = [value for value, share in shares.items() if share == 0]
    signal = [value for value, share in shares.items() if share > 0.6]
    if not signal or go != list(shares)[:1]:
        return {}
    return {go[0]: "go"} | ({signal[0]: "stop"} if len(signal) == 1 else {})


def _likely_answered(draft: Draft) -> Mask:
    """Timeouts are settled later. Until then, RTs that pile up at the longest do not count."""
    answered, logged = draft.meaning.answered, draft.meaning.logged("rt_ms")
    longest = logged >= 0.98 * np.max(logged, where=answered & draft.rows, initial=0)
    return answered & ~longest if 0.04 < draft.share(longest) < 0.5 else answered


def _response_rates(draft: Draft, name: str) -> dict[str, float]:
    answered = _likely_answered(draft)
    return {value: draft.share(answered, of=rows) for value, rows in draft.levels(name)}


def _withheld(draft: Draft, name: str) -> bool:
    return bool(_by_responses(draft, name))


def _by_responses(draft: Draft, name: str) -> dict[str, str]:
    """Of two values, the commoner is nearly always answered and the other about half the time."""
    rates = _response_rates(draft, name)
    if len(rates) != 2:
        return {}
    (go, often), (stop, seldom) = rates.items()
    return {go: "go", stop: "stop"} if often > 0.85 and 0.15 < seldom < often - 0.2 else {}


def find_types(draft: Draft) -> None:
    if draft.is_open("trial_type"):
        _find_column(draft)
    find_meanings(draft)
    names, stops = draft.recipe.columns("trial_type"), draft.share(draft.meaning.kinds == STOP)
    stated = draft.given.types or draft.given.keep or draft.given.drop or names == ["trial_type"]
    if stops > 0.6 and not stated and not draft.questions:
        draft.ask(
            f"Going by {listed(names)}, {stops:.0%} of the trials are stop trials.",
            {
                "That is right": Recipe(map={"trial_type": names}, types=draft.recipe.types),
                "That column is not the trial type": Recipe(map={"trial_type": []}),
            },
        )


def _find_column(draft: Draft) -> None:
    delays = _delays(draft, 1)
    ranked = []
    for place, name in enumerate(draft.unused()):
        if name not in delays and (found := _meanings(draft, name, delays)):
            counts = draft.counts(name)
            known = sum(counts[value] for value in found) / sum(counts.values())
            named = any(is_named(name, pattern) for pattern in NAMES["trial_type"])
            merit = (
                name == "trial_type" and set(counts) <= set(TRIAL_TYPES),
                len(set(found.values())),
                known,
                named,
            )
            if known >= (0.4 if named else 0.9):
                ranked.append((merit, -place, name, found))
    ranked.sort(key=lambda entry: entry[:2], reverse=True)
    if not ranked:
        _types_from_delay(draft, delays)
        return
    _, _, best, meanings = ranked[0]
    signals = _signals(draft, best, meanings)
    rivals = [
        name
        for merit, _, name, rival in ranked[1:]
        if merit[2] == 1 and merit[3] and not ranked[0][0][0]
        if draft.share(_signals(draft, name, rival) != signals) > 0.02 and ranked[0][0][2] == 1
    ]
    answers = {name: Recipe(map={"trial_type": [name]}) for name in [best, *rivals]}
    if rivals:
        draft.ask(f"{listed(answers)} disagree on which trials have a signal.", answers)
    else:
        draft.adopt(answers[best])


def _signals(draft: Draft, name: str, meanings: Mapping[str, str]) -> Mask:
    return ~draft.raw[name].holds([value for value, kind in meanings.items() if kind == "go"])


def _types_from_delay(draft: Draft, delays: list[str]) -> None:
    """With no column for the type, a trial that has a delay is a stop trial."""
    if not delays:
        return
    name, column = delays[0], draft.raw[delays[0]]
    numbers = column.numbers
    blank = np.isnan(numbers)
    coded = ~blank & ~has_delay(numbers)
    absent = [BLANK, *column.counts(draft.rows & (blank | coded) & column.filled)]
    derived = Recipe(
        map={"trial_type": [name], "delay_ms": [name]},
        types=dict.fromkeys(absent, "go") | {ANY: "stop"},
    )
    if draft.share(blank) > 0.3:
        words = [BLANK, *column.counts(draft.rows & blank & column.filled)]
        draft.adopt(Recipe(map=derived.map, types=dict.fromkeys(words, "go") | {ANY: "stop"}))
        return
    signs = {
        other: (_goes_with(draft, other, has_delay(numbers)), _withheld(draft, other))
        for other in draft.unused()
        if 2 <= len(draft.counts(other)) <= 8 and not suggests(other, "participant")
    }
    few = [other for other in signs if any(signs[other]) or len(draft.counts(other)) <= 4]
    few = sorted(few, key=signs.__getitem__, reverse=True)[:8]
    answers = {other: Recipe(map={"trial_type": [other]}) for other in few if other != name}
    if draft.share(coded) > 0.3:
        answers = {f"Those that have a delay in {name}": derived} | answers
    answers["There are no stop trials"] = Recipe(map={"trial_type": []})
    draft.ask(f"{name} looks like a stop-signal delay. What marks the stop trials?", answers)


def _goes_with(draft: Draft, name: str, delayed: Mask) -> bool:
    """Whether a column's value tells if a trial has a delay."""
    shares = [draft.share(delayed, of=rows) for _, rows in draft.levels(name)]
    return min(shares) < 0.02 < max(shares) and not any(0.02 < one < 0.8 for one in shares)


def find_meanings(draft: Draft) -> None:
    """Ask what each value of the trial type means, unless that is clear."""
    names = draft.recipe.columns("trial_type")
    if not names:
        return
    column = draft.meaning.column("trial_type")
    values = [v for v in column.counts(draft.rows) if not meaning_of(v, draft.recipe.types)]
    known = {v: kind for v in values if (kind := _by_words(v, stop_task=True))}
    if len(known) < len(values):
        # A new code beside the one that the user calls stop is not assumed to be stop too.
        inferred = _meanings(draft, names[0], _delays(draft, 1))
        taken = set(draft.given.types.values()) - {"skip"}
        known = {value: kind for value, kind in inferred.items() if kind not in taken} | known
    draft.adopt(Recipe(types={value: known[value] for value in values if value in known}))
    for value in [value for value in values if value not in known]:
        rows = column.holds([value], literally=True) & draft.rows
        rate = draft.share(_likely_answered(draft), of=rows)
        if rate == 0 and value == BLANK and "stop" in draft.recipe.types.values():
            draft.adopt(Recipe(types={value: "skip"}))
            continue
        likeliest = "skip" if rate == 0 else "stop" if rate < 0.85 else "skip" if known else "go"
        draft.ask(
            f"What type of trial is '{value}' ({rate:.0%} with a response)? "
            + draft.whereabouts(rows, names[0]),
            {
                TYPES[kind]: Recipe(types={value: kind})
                for kind in dict.fromkeys([likeliest, *TYPES])
            },
        )


def find_delay(draft: Draft) -> None:
    kinds = draft.meaning.kinds
    signal = ((kinds == STOP) | (kinds == IGNORE)) & draft.rows
    if not draft.is_open("delay_ms"):
        return
    if not signal.any():
        if "delay_ms" in draft.unused():
            draft.adopt(Recipe(map={"delay_ms": ["delay_ms"]}))
        return

    def given(name: str) -> int:
        numbers = draft.raw[name].numbers
        return draft.among(signal & (np.abs(numbers) > 0))

    columns = candidates(draft, "delay_ms", lambda name: given(name) or name == "delay_ms")
    if len(columns) == 1 and split_type(columns[0])[0] and (signal & (kinds == IGNORE)).any():
        theirs = [n for n in draft.unused() if split_type(n)[0] == "ignore" and given(n)]
        columns += [name for name in theirs if suggests(name, "delay_ms") and name not in columns]
    if len(columns) == 1 or by_type("delay_ms", columns):
        draft.adopt(Recipe(map=by_type("delay_ms", columns) or {"delay_ms": columns}))
        return
    if not columns:
        columns = [name for name in draft.unused() if _could_be_delay(draft, name, signal)][:6]
        if columns:
            answers = {name: Recipe(map={"delay_ms": [name]}) for name in columns}
            answers["None of them"] = Recipe(map={"delay_ms": []})
            draft.ask("Which column holds the signal's delay?", answers)
        return
    best, *others = sorted(columns, key=lambda name: -given(name))
    times = draft.raw[best].numbers
    if all(agree(times, draft.raw[name].numbers, signal, FRAME_MS) for name in others):
        draft.adopt(Recipe(map={"delay_ms": [best]}))
        draft.notes += [
            f"The delay is from {best}, because {name} has none on {count(fewer, 'signal trial')}."
            for name in others
            if (fewer := given(best) - given(name))
        ]
    else:
        answers = {name: Recipe(map={"delay_ms": [name]}) for name in [best, *others]}
        draft.ask(f"{listed(answers)} differ. Which is the delay that was shown?", answers)


def _could_be_delay(draft: Draft, name: str, signal: Mask) -> bool:
    numbers = draft.raw[name].numbers
    size = typical(numbers, signal)
    plausible = (0.03 < size < 1 or 30 < size < 1000) and draft.share(numbers > 0, signal) > 0.6
    only_there = draft.share(has_delay(numbers), of=draft.meaning.kinds == GO) < 0.1
    if not plausible or only_there or not draft.raw.sheets[0].header:
        return plausible
    rows = np.flatnonzero(signal)[:ENOUGH]
    return is_tracked(numbers[rows], _likely_answered(draft)[rows], draft.raw.sheet_of[rows])
