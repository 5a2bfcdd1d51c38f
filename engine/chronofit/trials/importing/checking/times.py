"""RTs and delays have sizes that can be, and RTs do not pile up."""

import numpy as np

from chronofit.arrays import Floats, Ints, Mask
from chronofit.trials.importing.cells import text_of
from chronofit.trials.importing.checking.evidence import Doubt, Evidence, as_read, is_code, share
from chronofit.trials.importing.deadlines import Piles, find_piles
from chronofit.trials.importing.guessing.draft import typical
from chronofit.trials.importing.meaning import combined
from chronofit.trials.importing.recipe import SOURCES, UNITS, Recipe
from chronofit.words import listed

POSSIBLE_MS = {"rt_ms": (15, 100_000), "delay_ms": (2.5, 10_000), "deadline_ms": (30, 300_000)}
"""The range of a typical value."""
MOST_GROUPINGS = 12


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
    rt_ms, right = meaning.pile_inputs
    people = recipe.columns("participant")
    conditions = [[name] for name in recipe.columns("deadline_ms") + evidence.labels]
    groupings = [[], *conditions[:MOST_GROUPINGS]]
    if people:
        groupings += [people, *(people + names for names in conditions[:3])]
    best: tuple[list[str], Piles, Ints] | None = None
    sampled = rt_ms[evidence.rows], right[evidence.rows]
    for names in groupings:
        if names and names == people:
            # One participant in hundreds may have had another deadline.
            groups, piles = meaning.people[0], find_piles(rt_ms, meaning.people[0], right)
            rows = piles.rows
        else:
            groups = combined([evidence.column(name) for name in names], len(evidence))
            piles = find_piles(sampled[0], groups, sampled[1])
            rows = evidence.rows[piles.rows]
        unmarked = meaning.answered[rows]
        sizes = np.bincount(groups[piles.rows[unmarked]])
        widespread = np.count_nonzero(sizes >= 3) >= 0.2 * len(piles.deadline_ms)
        rows = rows[unmarked]
        if len(rows) and (sizes.max() >= 8 or widespread):
            more = (
                best is None
                or np.isin(rows, evidence.rows).sum() > 1.1 * np.isin(best[2], evidence.rows).sum()
            )
            best = (names, piles, rows) if more else best
    return _deadline_doubt(evidence, *best) if best else None


def _deadline_doubt(evidence: Evidence, names: list[str], piles: Piles, rows: Ints) -> Doubt:
    meaning = evidence.meaning
    keyed = evidence.response is not None and meaning.column("response").filled[rows].any()
    wrong = meaning.scores is not None and not meaning.pile_inputs[1][rows].any()
    deadlines = [f"{value:,.0f}" for value in np.unique(piles.deadline_ms) if value > 0]
    where = f", which depends on {listed(names)}" if names else ""
    answers = {
        "They are timeouts": Recipe(
            map={"deadline_by": names or [evidence.raw.name_of("file_name")]}
        ),
        "They are responses": as_read("piles"),
    }
    if not names and len(columns := evidence.recipe.columns("rt_ms")) == 1:
        first = text_of(float(evidence.raw[columns[0]].first_of_lists.numbers[rows].min()))
        answers["They are timeouts"] = evidence.silencing(columns[0], [f">={first}"])
    return Doubt(
        f"RTs pile up at the longest value{where}: {listed(deadlines, 4)} ms.",
        answers,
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
        never_right = (evidence.scores == 1).any() and share(evidence.scores == 1, of=rows) == 0
        answers = {
            "They had no response": evidence.silencing(name, [text_of(value)]),
            "They are responses": as_read("piles"),
        }
        text = f"{name} is exactly {value:g} on {share(rows, of=evidence.answered):.0%} of trials."
        return Doubt(text, answers, sure=bool(is_code(value) and never_right))
    return None


def _piled_value(times: Floats) -> float | None:
    values, counts = np.unique(times, return_counts=True)
    if len(values) < 20:
        return None
    if counts[0] >= 4 and values[0] < 0.5 * values[1]:
        return float(values[0])
    top = int(counts.argmax())
    stands_out = counts[top] >= max(8, 5 * np.delete(counts, top).max(), 0.01 * len(times))
    return float(values[top]) if stands_out else None
