"""Which trials had no response, and which were correct."""

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.trials.importing.cells import NO_NUMBER, text_of
from chronofit.trials.importing.guessing.draft import Draft, sampled
from chronofit.trials.importing.guessing.rows import matching
from chronofit.trials.importing.layouts import (
    HEADERLESS,
    OTHER_NAMES,
    OWN,
    TABLE,
    is_named,
    legend_in,
    says,
)
from chronofit.trials.importing.meaning import GO, STOP
from chronofit.trials.importing.recipe import Recipe, meaning_of
from chronofit.trials.table import BLANK


def _silence(draft: Draft, name: str, values: list[str]) -> Recipe:
    values = [*draft.recipe.no_response.get(name, []), *values]
    return Recipe(no_response={name: list(dict.fromkeys(values))})


def _adopt_silence(draft: Draft, name: str, values: list[str]) -> None:
    if values:
        draft.adopt(_silence(draft, name, values))


def find_silence(draft: Draft) -> None:
    """Values in other columns that say there was no response, whatever the RT column says."""
    raw, recipe = draft.raw, draft.recipe
    responses = recipe.columns("response")
    for name, values in matching(draft, draft.layout.no_response).items():
        if name in responses or not name.lower().startswith("response_"):
            _adopt_silence(draft, name, values)
    for pattern, word in ("timed_out", "yes"), ("responded", "no"):
        for name in draft.named(OTHER_NAMES[pattern]):
            values = [value for value in draft.counts(name) if says(value, word)]
            if values and draft.among(raw[name].holds(values) & draft.meaning.answered):
                _judge_flag(draft, name, values)
    for name in recipe.columns("correct") + responses:
        _adopt_silence(draft, name, [v for v in draft.counts(name) if says(v, "timeout")])
    for name in recipe.columns("rt_ms"):
        column = raw[name].first_of_lists
        words = column.counts(column.wordy & draft.rows) if column.wordy.any() else {}
        _adopt_silence(draft, name, [word for word in words if says(word, "timeout", "nothing")])
    if recipe.columns("rt_ms"):
        for name, column, applies in list(draft.meaning.sources("response")):
            among = draft.rows & applies
            for value in column.counts(among):
                if says(value, "nothing"):
                    _judge_response(draft, name, value, column.holds([value]) & among)


def _judge_flag(draft: Draft, name: str, values: list[str]) -> None:
    """A flag on trials with ordinary RTs may be about another response of the same trial."""
    rt_ms, rows = draft.meaning.rt_ms, draft.raw[name].holds(values)
    theirs, others = (sampled(rt_ms, draft.rows & part & (rt_ms > 0)) for part in (rows, ~rows))
    ordinary = min(len(theirs), len(others)) >= 5 and not is_bunched(theirs)
    ordinary = ordinary and bool(np.median(theirs) < np.percentile(others, 90))
    if draft.recipe.columns("response"):
        ordinary = ordinary and draft.share(draft.meaning.column("response").filled, rows) > 0.5
    if not ordinary or name in draft.given.no_response or draft.given.version == 1:
        _adopt_silence(draft, name, values)
        return
    draft.ask(
        f"{name} is {listed(values)} on {count(draft.among(rows & (rt_ms > 0)), 'trial')} with an "
        "ordinary RT. Did they have a response?",
        {"Yes": _silence(draft, name, []), "No": _silence(draft, name, values)},
    )


def _judge_response(draft: Draft, name: str, value: str, rows: Mask) -> None:
    """A response such as 0 or 'none' is a real one if its RTs are like the others'."""
    rt_ms, answered = draft.meaning.rt_ms, draft.meaning.answered
    theirs, others = sampled(rt_ms, rows & answered), sampled(rt_ms, draft.rows & ~rows & answered)
    if name in draft.given.no_response or (value == BLANK and not len(theirs)):
        return
    if value == BLANK and len(draft.recipe.map.get("response", [])) > 1:
        return
    late = len(theirs) and len(others) and np.median(theirs) > np.percentile(others, 98)
    if not len(theirs) or (late and (is_bunched(theirs) or not value.lstrip("-").isdigit())):
        _adopt_silence(draft, name, [value])
    elif value.casefold() == "none" or (value == BLANK and is_bunched(theirs)):
        draft.ask(
            f"{name} is {value} on {count(draft.among(rows & answered), 'trial')} with an RT. "
            "Did they have a response?",
            {"No": _silence(draft, name, [value]), "Yes": _silence(draft, name, [])},
        )


def is_bunched(rt_ms: Floats) -> bool:
    low, middle, high = np.percentile(rt_ms, [25, 50, 75])
    return bool(len(rt_ms) >= 3 and high - low < 0.03 * middle)


def find_timeouts(draft: Draft) -> None:
    """Real RTs thin out towards the longest. Timeouts pile up there."""
    for name, column, applies in list(draft.meaning.sources("rt_ms")):
        rows = draft.rows & applies & draft.meaning.answered & (column.numbers > 0)
        stated = draft.given.columns("deadline_by") or draft.given.assumes("piles") == "as-read"
        if name in draft.given.no_response or stated or not rows.any():
            continue
        longest = float(np.max(column.numbers, where=rows, initial=0))
        tail = column.numbers[rows & (column.numbers > 0.75 * longest)]
        piled, before = tail[tail >= 0.98 * longest], tail[tail < 0.98 * longest]
        coded = longest in (99, 999, 9999, 99999) and not len(before) and len(set(piled)) == 1
        if np.count_nonzero(tail == longest) >= max(3, len(piled) / 2):
            piled, before = tail[tail == longest], tail[tail < longest]
        elif len(piled) < 5:
            piled = piled[:0] if not coded else piled
        usual = np.unique(before, return_counts=True)[1].max(initial=0)
        stands_out = len(piled) >= 3 and len(piled) > max(len(before) / 2, 3 * usual)
        exact = len(piled) >= 3 and np.ptp(piled) == 0 and len(piled) > 4 * usual
        if (coded or stands_out or exact) and len(np.unique(sampled(column.numbers, rows))) >= 10:
            flagged = draft.meaning.silent & (column.numbers >= piled.min())
            if draft.among(flagged) > len(piled):
                # The file marks its timeouts, so the other RTs at the deadline are responses.
                continue
            piled = piled if np.ptp(piled) == 0 else _whole_pile(tail, piled)
            _judge_pile(draft, name, piled, rows & (column.numbers >= piled.min()), coded)


def _whole_pile(tail: Floats, piled: Floats) -> Floats:
    """Timeouts that jitter widely reach down to a gap, below which real RTs are sparse."""
    floor = 0.9 * piled.max()
    edges = np.sort(np.append(tail[(tail > floor) & (tail <= piled.min())], floor))
    gaps = np.flatnonzero(np.diff(edges) > 0.015 * piled.max())
    return tail[tail > edges[gaps[-1]]] if len(gaps) else piled


def _judge_pile(draft: Draft, name: str, piled: Floats, rows: Mask, coded: bool) -> None:
    """It is certain if none of those trials has a response or, bar stop trials, is correct."""
    meaning, recipe = draft.meaning, draft.recipe
    exact = np.ptp(piled) == 0
    value = ("" if exact else ">=") + text_of(float(piled.min()))
    sure = False
    if recipe.columns("correct"):
        scores = meaning.column("correct").counts(rows & (meaning.kinds != STOP))
        sure = all(_score(draft, score) == "error" for score in scores)
    keyed = recipe.columns("response") and (meaning.column("response").filled & rows).any()
    if coded or (exact and sure and not keyed):
        _adopt_silence(draft, name, [value])
    else:
        draft.ask(
            f"{name} piles up at its longest value: it is {value} on {count(len(piled), 'trial')}."
            " Are these timeouts?",
            {
                "Timeouts": _silence(draft, name, [value]),
                "Responses": Recipe(assume={"piles": "as-read"}),
            },
        )


def _score(draft: Draft, value: str) -> str | None:
    name = draft.recipe.columns("correct")[0]
    negative = is_named(name, OTHER_NAMES["error"])
    if says(words := legend_in(name).get(value, ""), "correct", "error", "timeout"):
        return "correct" if says(words, "correct") else "error"
    right, wrong = ("no", "yes") if negative else ("yes", "no")
    if score := meaning_of(value, draft.layout.scores):
        return score
    if says(value, right, "correct"):
        return "correct"
    return "error" if says(value, wrong, "error", "timeout") else None


def find_scores(draft: Draft) -> None:
    names = draft.recipe.columns("correct")
    if not names:
        return
    meaning, column = draft.meaning, draft.meaning.column("correct")
    counts = column.counts(draft.rows & column.filled)
    if not counts and draft.among(column.filled):
        raise Refusal(f"{listed(names)} has too many different values to be the accuracy.")
    scores = {v: _score(draft, v) for v in counts if not meaning_of(v, draft.recipe.scores)}
    matters = meaning.answered & (meaning.kinds != STOP)
    for value in [value for value, score in scores.items() if not score]:
        if value.casefold() in NO_NUMBER or not draft.among(column.holds([value]) & matters):
            scores[value] = "unknown"
    unclear = [value for value, score in scores.items() if not score]
    # If a common code is unknown, as in 1 and 2, then 1 may not mean correct either.
    odd = [v for v in counts if v in unclear or (v not in scores and not _score(draft, v))]
    if draft.share(column.holds(odd), of=matters) > 0.02 and not draft.layout.scores:
        unclear = [value for value in scores if value in unclear or value == "1"]
    draft.adopt(
        Recipe(scores={v: score for v, score in scores.items() if score and v not in unclear})
    )
    for value in unclear:
        rows = column.holds([value]) & draft.rows
        order = ["correct", "error"] if draft.share(rows) > 0.5 else ["error", "correct"]
        draft.ask(
            f"What accuracy is '{value}'? {draft.whereabouts(rows, names[0])}",
            {score: Recipe(scores={value: score}) for score in [*order, "unknown"]},
        )
    if not unclear and not draft.given.scores and draft.layout is not OWN:
        _check_polarity(draft, names, matters & column.filled)


def _check_polarity(draft: Draft, names: list[str], rows: Mask) -> None:
    scores = draft.recipe.scores
    accuracy = draft.share(_is_correct(draft), of=rows)
    if draft.among(rows) >= 30 and accuracy < 0.25 and draft.layout in (TABLE, HEADERLESS):
        swap = {"correct": "error", "error": "correct"}
        draft.ask(
            f"Going by {listed(names)}, only {accuracy:.0%} of responses are correct.",
            {
                "It marks errors": Recipe(scores={v: swap.get(s, s) for v, s in scores.items()}),
                "That is right": Recipe(scores=scores),
            },
        )


def check_omissions(draft: Draft) -> None:
    """Few people miss four trials in ten, but many logs have as many rows that are no trials."""
    meaning, given, times = draft.meaning, draft.given, draft.recipe.columns("rt_ms")
    stated = given.keep or given.drop or "marker" in given.map or draft.layout.columns
    if not times or times == ["rt_ms"] or stated or draft.questions or draft.layout.shapes:
        return
    missed = ~meaning.answered & (meaning.kinds == GO)
    if draft.share(missed, of=meaning.kinds == GO) < 0.4 or draft.among(missed) < 10:
        return
    if draft.recipe.columns("correct") and not draft.recipe.columns("trial_type"):
        missed &= ~_is_correct(draft)
    if (share := draft.share(missed, of=meaning.kinds == GO)) >= 0.4:
        answers = {"They are trials": Recipe(map={"marker": draft.recipe.columns("marker")})}
        if len(times) == 1 and not draft.recipe.columns("trial_type"):
            answers["Only rows with an RT are trials"] = Recipe(keep={times[0]: [">0"]})
        draft.ask(
            f"{share:.0%} of the rows that call for a response have none. If they are not all "
            "trials, add a rule for which rows are (--keep COLUMN=VALUE).",
            answers,
        )


def _is_correct(draft: Draft) -> Mask:
    scores = draft.recipe.scores
    return draft.meaning.column("correct").holds(v for v in scores if scores[v] == "correct")
