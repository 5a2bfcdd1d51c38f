"""Units, and the moments from which delays and RTs were logged."""

import numpy as np

from chronofit.core.arrays import Mask
from chronofit.core.words import listed
from chronofit.trials.importing.guessing.draft import ENOUGH, Draft, sampled, typical
from chronofit.trials.importing.layouts import OTHER_NAMES, OWN, is_named, says, unit_in
from chronofit.trials.importing.meaning import GO, SECONDS_BELOW, STOP
from chronofit.trials.importing.recipe import TIMES, UNITS, Recipe, answers_on
from chronofit.trials.importing.staircase import staircase_of

SIZES = {
    "rt_ms": (15, 100, 100_000),
    "delay_ms": (2.5, 25, 10_000),
    "deadline_ms": (30, 100, np.inf),
    "duration_ms": (5, 15, np.inf),
}
"""A typical time below the first number is in seconds, and between the other two in ms."""
POSSIBLE_MS = {"rt_ms": (15, 100_000), "delay_ms": (2.5, 10_000), "deadline_ms": (30, 300_000)}
"""The range of a typical time."""


def find_units(draft: Draft) -> None:
    for role in TIMES:
        names = draft.recipe.columns(role)
        if not names or role in draft.recipe.units:
            continue
        logged = draft.meaning.logged(role)
        size, (seconds_below, ms_from, ms_to) = typical(logged, draft.rows), SIZES[role]
        stated = unit_in(names[0])
        by_size = "s" if size < seconds_below else "ms" if ms_from <= size < ms_to else ""
        unit = by_size or stated or (draft.layout.unit if size < ms_to else "")
        answers = {UNITS[code]: Recipe(units={role: code}) for code in [unit or "ms", "ms", "s"]}
        if (
            np.isnan(size)
            or (draft.layout is OWN and stated)
            or (stated == "ms" and role != "rt_ms" and size > 1)
        ):
            draft.adopt(Recipe(units={role: stated or "ms"}))
        elif role in ("rt_ms", "delay_ms") and _is_mixed(draft, role):
            mixed = {UNITS["mixed"]: Recipe(units={role: "mixed"})}
            text = f"{listed(names)} seems to be in seconds in some rows and in ms in others."
            draft.ask(f"{text} What is its unit?", mixed | answers)
        elif not unit or unit != (stated or unit):
            _ask_for_unit(draft, role, size, answers)
        else:
            draft.adopt(Recipe(units={role: unit}))


def _ask_for_unit(draft: Draft, role: str, size: float, answers: dict[str, Recipe]) -> None:
    """Only a unit in which the times are possible is offered."""
    least, most = POSSIBLE_MS.get(role, (0, np.inf))
    possible = {
        label: answer
        for label, answer in answers.items()
        if least <= size * (1000 if answer.units[role] == "s" else 1) <= most
    }
    names = listed(draft.recipe.columns(role))
    possible["It holds something else"] = Recipe(map={role: []})
    draft.ask(
        f"A typical value of {names} is {size:g}. In what unit? Times in frames, or on the "
        "session's clock, have to be converted first.",
        possible,
    )


def _is_mixed(draft: Draft, role: str) -> bool:
    """Whether many trials, or nearly all of one participant's, are 1,000 times the others."""
    logged = draft.meaning.logged(role)
    small = draft.rows & (logged > 0) & (logged < SECONDS_BELOW / 4)
    large = draft.rows & (logged > 100) & (logged < 9999)
    fewer = min(small, large, key=np.count_nonzero)
    if len(np.unique(sampled(logged, fewer))) < 3:
        return False
    people, timed = draft.meaning.people[0], draft.rows & (logged > 0)
    shares = np.bincount(people[timed], fewer[timed]) / np.bincount(people[timed]).clip(1)
    return bool(shares.max() > 0.8 or draft.share(fewer, of=timed) > 0.1)


def check_staircase(draft: Draft) -> None:
    """A delay steps after its trial. If the step shows in the trial's own row, it is the next."""
    if "delay" in draft.recipe.assume or not draft.recipe.columns("delay_ms"):
        return
    first = draft.rows.copy()
    first[10 * ENOUGH :] = False
    steps, by_same, by_last = staircase_of(draft.meaning, first).evidence()
    if steps >= 12 and by_same >= 0.95 and by_last < by_same - 0.2:
        draft.adopt(Recipe(assume={"delay": "after-step"}))
    elif steps >= 5 and by_same >= 0.85 and by_last < by_same - 0.15 and _is_stepwise(draft):
        draft.ask(
            "The delay seems to follow each stop trial's own outcome. When was it logged?",
            answers_on("delay"),
        )


def _is_stepwise(draft: Draft) -> bool:
    """Whether the delay moves by one step at a time, as it does not among fixed delays."""
    sizes = np.abs(staircase_of(draft.meaning, draft.rows).steps).round()
    return bool(np.mean(sizes[sizes > 0] == np.median(sizes[sizes > 0])) > 0.75)


def check_stop_rts(draft: Draft) -> None:
    """Responses on stop trials may be in another column, and timed from the signal."""
    meaning, names = draft.meaning, draft.recipe.columns("rt_ms")
    stop = draft.rows & (meaning.kinds == STOP)
    stated = "stop-rt" in draft.recipe.assume or draft.recipe.columns("rt_from_signal")
    if not names or stated or np.count_nonzero(stop) < 10:
        return
    go_ms = typical(meaning.rt_ms, draft.rows & (meaning.kinds == GO))
    stop_ms = typical(meaning.rt_ms, stop)
    first = np.flatnonzero(stop[: 10 * ENOUGH])
    delay_ms = typical(meaning.milliseconds("delay_ms", first), stop[first])
    too_early = (
        stop_ms < 0.5 * go_ms and stop_ms + delay_ms > 0.7 * go_ms and draft.given.version > 1
    )
    rate = draft.share(meaning.answered, of=stop)
    nearly = not 0.04 < rate < 0.96 and delay_ms > 0 and draft.given.version > 1
    if too_early or (len(names) > 1 and stop_ms < 0.65 * go_ms):
        text = f"A typical RT is {go_ms:.0f} ms on go trials but {stop_ms:.0f} ms on stop trials."
        draft.ask(text, answers_on("stop-rt"))
    elif (rate in (0, 1) or nearly) and "rt_ms" not in names:
        answers = _ways_to_tell_stopping(draft, stop) if rate > 0.5 else _other_rts(draft, stop)
        amount = {0.0: "No", 1.0: "Every"}.get(rate, "Nearly every" if rate > 0.5 else "Hardly any")
        draft.ask(
            f"{amount} stop trial has a response, going by {listed(names)}. "
            "If another column says otherwise, name the stop trials' own RT column (--map "
            "rt_ms.stop=COLUMN), or what marks no response (--no-response COLUMN=VALUE).",
            answers | {"That is right": Recipe(assume={"stop-rt": "from-go"})},
        )


def _ways_to_tell_stopping(draft: Draft, stop: Mask) -> dict[str, Recipe]:
    """The response, a label, a flag or accuracy may mark the successful ones."""
    answers, scores = {}, draft.meaning.scores
    responses = draft.recipe.columns("response")
    for name in responses + draft.recipe.columns("trial_type") + draft.unused():
        flag = is_named(name, OTHER_NAMES["inhibited"])
        word = "nothing" if name in responses else "yes" if flag else "stopped"
        for value in draft.raw[name].counts(stop, most=8):
            rows = draft.raw[name].holds([value], literally=True)
            if 0.15 < draft.share(rows, of=stop) < 0.85 and says(value, word):
                values = [*draft.recipe.no_response.get(name, []), value]
                answers[f"Not where {name} is {value}"] = Recipe(no_response={name: values})
    if scores is not None and 0.15 < draft.share(scores == 1, of=stop) < 0.85:
        answers["Not those that are scored correct"] = Recipe(assume={"stopping": "by-accuracy"})
    return answers


def _other_rts(draft: Draft, stop: Mask) -> dict[str, Recipe]:
    """The columns that have a time like an RT on some of the stop trials."""
    size = typical(draft.meaning.logged("rt_ms"), draft.rows)
    return {
        f"Their RTs are in {name}": Recipe(map={"rt_ms.stop": [name]})
        for name in draft.unused()
        if 0.1 < draft.share(draft.raw[name].numbers > 0, of=stop) < 0.9
        and 0.15 < typical(draft.raw[name].numbers, stop) / size < 1.3
    }
