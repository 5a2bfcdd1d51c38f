"""RTs and delays have sizes that can be, and RTs do not pile up."""

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.words import listed
from chronofit.trials.importing.cells import text_of
from chronofit.trials.importing.checking.evidence import (
    Doubt,
    Evidence,
    as_read,
    is_code,
    run_starts,
    share,
)
from chronofit.trials.importing.deadlines import JITTER, Piles, find_piles
from chronofit.trials.importing.guessing.draft import typical
from chronofit.trials.importing.guessing.timing import POSSIBLE_MS
from chronofit.trials.importing.layouts import OTHER_NAMES, is_named
from chronofit.trials.importing.meaning import combined
from chronofit.trials.importing.raw import FILE
from chronofit.trials.importing.recipe import SOURCES, UNITS, Recipe

MOST_GROUPINGS = 12
LARGE_PILE = 8
"""So many make a doubt even if only one participant in hundreds has them."""


def check_unnamed_rts(evidence: Evidence) -> Doubt | None:
    """Where no name suggests an RT, a column may still be distributed as RTs are."""
    if not evidence.draft.is_open("rt_ms"):
        return None
    names = [name for name in evidence.draft.unused() if not is_named(name, OTHER_NAMES["timing"])]
    names = [name for name in names if _are_like_rts(evidence.numbers(name))]
    if not names:
        return None
    answers = {f"{name} does": Recipe(map={"rt_ms": [name]}) for name in names[:6]}
    answers["There are none"] = Recipe(map={"rt_ms": []})
    return Doubt("No column is named like a response time. Does one hold them?", answers)


def _are_like_rts(numbers: Floats) -> bool:
    """RTs take about a second, rise gradually from the fastest, and have a long right tail."""
    times = numbers[numbers > 0]
    if len(times) < max(30, 0.7 * len(numbers)) or len(np.unique(times[:200])) < 20:
        return False
    first, low, lower, median, upper, high = np.percentile(times, [1, 5, 25, 50, 75, 95])
    sized = (0.2 < median < 3 or 200 < median < 3000) and high < 10 * median
    gradual, skewed = lower - first > 0.35 * (upper - lower), high - median > 1.2 * (median - low)
    return bool(sized and gradual and skewed)


def check_units(evidence: Evidence) -> Doubt | None:
    """A stated unit, as in another study's recipe, may be one that these times cannot have."""
    for role, (least, most) in () if evidence.accepts("units") else POSSIBLE_MS.items():
        names, unit = evidence.recipe.columns(role), evidence.draft.given.units.get(role)
        if not names or unit not in ("s", "ms"):
            continue
        logged = evidence.meaning.logged(role)[evidence.rows]
        scale, other = (1000, "ms") if unit == "s" else (1, "s")
        sizes = [
            typical(logged, evidence.people == person) * scale
            for person in np.unique(evidence.people[logged > 0])[:200]
        ]
        if not (odd := [size for size in sizes if not least <= size <= most]):
            continue
        everyone = len(odd) == len(sizes)
        likelier = other if everyone else "mixed"
        converted = np.median(odd) * (1000 if unit == "ms" else 1 / 1000)
        answers = (
            {UNITS[likelier]: Recipe(units={role: likelier})} if least <= converted <= most else {}
        )
        answers["That is right"] = as_read("units")
        return Doubt(
            f"In {UNITS[unit]}, {listed(names)} gives a typical {SOURCES[role].lower()} of "
            f"{np.median(odd):,.4g} ms{'' if everyone else ' for some participants'}. "
            "What is its unit?",
            answers,
            binding=True,
        )
    return None


def _are_responses(evidence: Evidence) -> bool:
    """Whether the user has said so of RTs that pile up, or there are no RTs."""
    names, stated = evidence.recipe.columns("rt_ms"), evidence.draft.given.no_response
    return not names or evidence.accepts("piles") or any(stated.get(name) == [] for name in names)


def check_deadlines(evidence: Evidence) -> Doubt | None:
    """Each condition or participant may have a deadline of its own."""
    meaning, recipe = evidence.meaning, evidence.recipe
    if _are_responses(evidence) or not evidence.draft.is_open("deadline_by"):
        return None
    people = recipe.columns("participant")
    conditions = [[name] for name in recipe.columns("deadline_ms") + evidence.labels]
    groupings = [[], *conditions[:MOST_GROUPINGS]]
    if people:
        groupings += [people, *(people + names for names in conditions[:3])]
    rows = _with_crowded_tops(evidence)
    rt_ms, right = meaning.pile_inputs(rows)
    flagged = _flagged(evidence, rows)
    doubt, most = None, 0
    for names in groupings:
        groups = combined([evidence.raw[name].take(rows) for name in names], len(rows))
        piles = find_piles(rt_ms, groups, right)
        unmarked = piles.rows[meaning.answered[rows[piles.rows]]]
        if np.count_nonzero(flagged[piles.rows]) > len(unmarked):
            # The file marks its timeouts, so the other RTs at the deadline are responses.
            continue
        sizes = np.bincount(groups[unmarked])
        widespread = np.count_nonzero(sizes >= 3) >= 0.2 * np.count_nonzero(np.bincount(groups))
        if len(unmarked) > 1.1 * most and (sizes.max() >= LARGE_PILE or widespread):
            wrong = meaning.scores is not None and not right[unmarked].any()
            doubt, most = (
                _deadline_doubt(evidence, names, piles, rows[unmarked], wrong),
                len(unmarked),
            )
    return doubt


def _flagged(evidence: Evidence, rows: Ints) -> Mask:
    """Which of these rows have no response, going by a column other than the RT."""
    flagged = np.zeros(len(rows), dtype=bool)
    for name, values in evidence.recipe.no_response.items():
        if name not in evidence.recipe.columns("rt_ms"):
            flagged |= evidence.raw[name].first_of_lists.take(rows).holds(values)
    return flagged


def _with_crowded_tops(evidence: Evidence) -> Ints:
    """The rows looked at, and those of anyone else in a large table whose longest RTs crowd."""
    trials = evidence.draft.rows
    if len(evidence) == np.count_nonzero(trials):
        return evidence.rows
    rt_ms, starts = evidence.meaning.rt_ms, run_starts(evidence.meaning.people[0])
    lengths = np.diff(starts, append=len(rt_ms))
    near_top = rt_ms >= np.repeat(JITTER * np.fmax.reduceat(rt_ms, starts), lengths)
    crowded = np.bincount(np.searchsorted(starts, np.flatnonzero(near_top), "right") - 1)
    spans = [
        starts[run] + np.arange(lengths[run]) for run in np.flatnonzero(crowded >= LARGE_PILE)[:20]
    ]
    rows = np.unique(np.concatenate([evidence.rows, *spans])) if spans else evidence.rows
    return rows.compress(trials[rows])


def _deadline_doubt(
    evidence: Evidence, names: list[str], piles: Piles, rows: Ints, wrong: bool
) -> Doubt:
    """It is certain if none of those trials has a response or is correct."""
    keyed = evidence.response is not None and evidence.meaning.column("response").filled[rows].any()
    timeouts = Recipe(map={"deadline_by": names or [evidence.raw.name_of(FILE)]})
    if not names and len(columns := evidence.recipe.columns("rt_ms")) == 1:
        first = text_of(float(evidence.raw[columns[0]].first_of_lists.numbers[rows].min()))
        timeouts = evidence.silencing(columns[0], [f">={first}"])
    deadlines = [f"{value:,.0f}" for value in np.unique(piles.deadline_ms) if value > 0]
    where = f", which depends on {listed(names)}" if names else ""
    return Doubt(
        f"RTs pile up at the longest value{where}: {listed(deadlines, 4)} ms.",
        {"They are timeouts": timeouts, "They are responses": as_read("piles")},
        sure=wrong and not keyed and (piles.exact or len(rows) >= 5),
    )


def check_pile(evidence: Evidence) -> Doubt | None:
    """One RT that is far commoner than its neighbours is a code, or the end of a screen."""
    if _are_responses(evidence):
        return None
    for name in evidence.recipe.columns("rt_ms"):
        logged = evidence.raw[name].first_of_lists.numbers[evidence.rows]
        value = _piled_value(logged[evidence.answered & (logged > 0)])
        if value is None:
            continue
        rows: Mask = evidence.answered & (logged == value)
        if share(_flagged(evidence, evidence.rows), of=logged == value) > 0.5:
            continue
        if not np.isin(evidence.people[rows], evidence.people[evidence.answered & ~rows]).any():
            continue  # These people have no other RT, so each analysis names and skips them.
        never_right = (evidence.scores == 1).any() and share(evidence.scores == 1, of=rows) == 0
        answers = {
            "They had no response": evidence.silencing(name, [text_of(value)]),
            "They are responses": as_read("piles"),
        }
        text = f"{name} is exactly {value:g} on {share(rows, of=evidence.answered):.1%} of trials."
        return Doubt(text, answers, sure=bool(is_code(value) and never_right))
    return None


def _piled_value(times: Floats) -> float | None:
    values, counts = np.unique(times, return_counts=True)
    if len(values) < 20:
        return None
    if counts[0] >= max(4, 0.005 * len(times)) and values[0] < 0.5 * values[1]:
        return float(values[0])
    top = int(counts.argmax())
    stands_out = counts[top] >= max(8, 5 * np.delete(counts, top).max(), 0.01 * len(times))
    return float(values[top]) if stands_out else None
