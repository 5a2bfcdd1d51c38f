"""What counts as a response is one, and accuracy is not lost."""

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.words import count
from chronofit.trials.importing.cells import NUMBER, text_of
from chronofit.trials.importing.checking.evidence import Doubt, Evidence, as_read, is_code, share
from chronofit.trials.importing.guessing.draft import typical
from chronofit.trials.importing.guessing.outcomes import is_bunched
from chronofit.trials.importing.layouts import HEADERLESS, OTHER_NAMES, OWN, named
from chronofit.trials.importing.recipe import ASSUMPTIONS, Recipe
from chronofit.trials.table import BLANK


def check_negative(evidence: Evidence) -> Doubt | None:
    """A negative RT is a code, a press before the stimulus, or a signed RT as in HDDM."""
    draft, meaning, layout = evidence.draft, evidence.meaning, evidence.raw.layout
    logged = meaning.logged("rt_ms")
    if "negative-rt" in evidence.recipe.assume or not (negative := logged < 0).any():
        return None
    negative &= draft.rows & ~meaning.silent
    keyed = _has_usual_key(evidence)
    values = np.unique(logged[negative])
    codes = [
        float(value)
        for value in values
        if is_code(value)
        and not (keyed[negative & (logged == value)].all() and (len(values) > 3 or layout is OWN))
        and (len(values) <= 3 or value in (-1, -0.001) or np.sum(logged == value) > 2)
    ]
    rows = negative & ~np.isin(logged, codes)
    pressed, varied = share(keyed, of=rows) > 0.9, len(values) - len(codes) > 3
    if not rows.any() or not (pressed or varied or layout.premature):
        return None
    # A signed RT is as long as any other, whereas a premature press comes just before the stimulus.
    mirrored = typical(-logged, rows) > 0.7 * typical(logged, draft.rows)
    unpressed = evidence.response is not None and not keyed[rows].any()
    if varied and mirrored and layout is not OWN:
        likeliest, sure = "no-response" if unpressed else "lower", False
    elif layout.premature:
        likeliest, sure = "premature", True
    else:
        repeated = not varied and np.count_nonzero(rows) > len(values) + 1
        likeliest, sure = "no-response" if unpressed else "premature", pressed and not repeated
    answers = {}
    for choice in dict.fromkeys([likeliest, *ASSUMPTIONS["negative-rt"]]):
        answer = Recipe(assume={"negative-rt": choice})
        if codes and choice != "no-response":
            for name in evidence.recipe.columns("rt_ms"):
                answer |= evidence.silencing(name, list(map(text_of, codes)))
        if choice != "lower" or mirrored:
            answers[ASSUMPTIONS["negative-rt"][choice]] = answer
    text = f"The RT is negative on {count(int(rows.sum()), 'trial')}."
    binding = layout is OWN or (varied and draft.share(rows) >= 0.02)
    return Doubt(text, answers, sure, binding)


def _has_usual_key(evidence: Evidence) -> Mask:
    """The raw rows whose response also occurs with a positive RT."""
    if evidence.response is None:
        return np.zeros(len(evidence.raw), dtype=bool)
    response = evidence.meaning.column("response")
    usual = response.level_counts(evidence.draft.rows & evidence.meaning.answered) > 0
    return response.spread(usual) & response.filled


def check_placeholders(evidence: Evidence) -> Doubt | None:
    """A response that is never correct, and whose RTs are all alike, stands for none."""
    if evidence.accepts("codes") or not evidence.recipe.columns("rt_ms"):
        return None
    logged = evidence.meaning.logged("rt_ms")[evidence.rows]
    for name in evidence.recipe.columns("response"):
        if evidence.draft.given.no_response.get(name) == []:
            continue
        for value, rows in evidence.levels(name).items():
            marked = value in evidence.recipe.no_response.get(name, [])
            if marked or (evidence.scores[rows & ~evidence.stop] == 1).any():
                continue
            if sign := _sign_of_placeholder(evidence, value, rows, logged):
                answers = {
                    "It means no response": evidence.silencing(name, [value]),
                    "It is a response": as_read("codes"),
                }
                return Doubt(f"Where {name} is {value}, {sign}.", answers, sure=True)
    return None


def _sign_of_placeholder(evidence: Evidence, value: str, rows: Mask, logged: Floats) -> str:
    number = float(value) if NUMBER.fullmatch(value) else np.nan
    theirs = evidence.rt_ms[rows & evidence.answered]
    others = evidence.rt_ms[~rows & evidence.answered]
    if len(others) < 10 or is_bunched(others):
        return ""
    stale = np.append(False, logged[1:] == logged[:-1])
    carried = share(stale, of=rows & evidence.answered) > 0.8 and share(stale, of=~rows) < 0.2
    if len(theirs) >= 3 and carried:
        return "the RT is that of the row before"
    if value == BLANK:
        return ""
    if is_code(number) and (logged[rows] == number).all():
        return "so is the RT"
    if len(theirs) >= 3 and np.ptp(theirs) == 0 and np.mean(others == theirs[0]) < 0.02:
        return f"the RT is always {theirs[0]:,g} ms"
    late = len(theirs) >= 3 and theirs.min() >= np.percentile(others, 99)
    return "the RT is always the longest" if late and np.ptp(theirs) < 0.03 * theirs.max() else ""


def check_accuracy(evidence: Evidence) -> Doubt | None:
    """Accuracy, by any name, has one value on successful stops and on most go trials."""
    recipe, stop, answered = evidence.recipe, evidence.stop, evidence.answered
    failed, stopped = stop & answered, stop & ~answered
    stated, unnamed = evidence.draft.given.map, evidence.raw.layout is HEADERLESS
    known = recipe.columns("correct") + recipe.columns("expected")
    if "correct" in stated or "expected" in stated or (known and not unnamed):
        return None
    if min(np.count_nonzero(failed), np.count_nonzero(stopped)) < 4:
        return None
    responses = [] if "response" in stated else recipe.columns("response")
    for name in known + responses + evidence.labels:
        levels = {value: rows for value, rows in evidence.levels(name).items() if value != BLANK}
        if len(levels) != 2:
            continue
        (right, its_rows), (wrong, other_rows) = levels.items()
        on_go = share(its_rows, of=evidence.go & answered)
        decides = min(share(its_rows, of=stopped), share(other_rows, of=failed)) >= 0.98
        if decides and on_go > 0.7 and (on_go < 1 or name in responses or unnamed):
            scored = Recipe(map={"correct": [name]}, scores={right: "correct", wrong: "error"})
            if name in responses:
                scored |= Recipe(map={"response": []})
            answers = {"It is the accuracy": scored, "It is not": Recipe(map={"correct": []})}
            text = f"{name} is {right} on most go trials, and on stop trials if they succeed."
            return Doubt(text, answers, sure=True)
    return None


def check_side(evidence: Evidence) -> Doubt | None:
    """In a study of confidence, the column that the correct responses equal is the stimulus."""
    recipe, response, scored = evidence.recipe, evidence.response, ~np.isnan(evidence.scores)
    unknown = evidence.draft.is_open("stimulus") and evidence.draft.is_open("side")
    if response is None or not unknown or not recipe.columns("confidence") or not scored.any():
        return None
    strengths = [
        name
        for name in named(evidence.draft.unused(), OTHER_NAMES["intensity"])
        if (evidence.numbers(name) >= 0).all()
    ]
    for name in evidence.labels if len(strengths) == 1 else ():
        same = evidence.numbers(name) == response.numbers
        implied = share(same == (evidence.scores == 1), of=scored & evidence.answered)
        if len(evidence.levels(name)) == 2 and implied > 0.98:
            signed = Recipe(map={"side": [name], "stimulus": strengths})
            answers = {
                f"It is the stimulus, and {strengths[0]} is its strength": signed,
                "It is not the stimulus": Recipe(map={"side": []}),
            }
            return Doubt(f"A response is correct where it equals {name}.", answers, sure=True)
    return None
