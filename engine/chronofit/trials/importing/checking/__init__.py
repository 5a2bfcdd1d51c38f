"""A finished reading, checked against what any experiment looks like.

Guessing goes by names and conventions. The checks go by how the trials behave, and so they also
catch what no convention foresaw. A check that fails is put right where the evidence leaves no
other reading, and is otherwise a question.
"""

from collections.abc import Callable

from chronofit.core.monitor import checkpoint
from chronofit.trials.importing.checking import files, people, responses, rows, signals, times
from chronofit.trials.importing.checking.evidence import Doubt, Evidence
from chronofit.trials.importing.guessing import complete
from chronofit.trials.importing.guessing.draft import Draft
from chronofit.trials.importing.layouts import OWN
from chronofit.trials.importing.raw import Raw
from chronofit.trials.importing.recipe import OPTIONS, Question, Recipe

Check = Callable[[Evidence], Doubt | None]

CHECKS: tuple[Check, ...] = (
    files.check_encoding,
    files.check_unread,
    files.check_renamed,
    rows.check_set_aside,
    rows.check_size,
    times.check_unnamed_rts,
    times.check_units,
    responses.check_negative,
    responses.check_placeholders,
    rows.check_odd_rows,
    rows.check_repeats,
    people.check_unnamed,
    people.check_ids,
    times.check_deadlines,
    times.check_pile,
    signals.check_unmarked,
    signals.check_split_rts,
    signals.check_ignored,
    signals.check_go_blocks,
    responses.check_accuracy,
    responses.check_side,
    people.check_order,
)
OWN_CHECKS: tuple[Check, ...] = (
    files.check_encoding,
    files.check_unread,
    responses.check_negative,
    people.check_order,
)
MOST_ROUNDS = 4
"""One check may fail for several columns or values."""


def settle(raw: Raw, given: Recipe) -> Draft:
    """Guessing starts again after each likeliest answer, so that all questions come at once."""
    evidence = Evidence(complete(raw, given))
    questions: list[Question] = []
    notes: list[str] = []
    for check in OWN_CHECKS if raw.layout is OWN else CHECKS:
        checkpoint()
        seen = set()
        for _ in range(MOST_ROUNDS):
            doubt = check(evidence) if len(evidence) else None
            if doubt is None or doubt.text in seen:
                break
            seen.add(doubt.text)
            label, answer = next(iter(doubt.answers.items()))
            if given.version == 1 and not doubt.binding:
                option = answer.as_options()
                notes.append(f"{doubt.text} The recipe is followed; to change that, add {option}.")
                break
            if not doubt.sure or _overrides(answer, given):
                questions.append(Question(doubt.text, doubt.answers))
            elif doubt.text:
                notes.append(f"{doubt.text} {label}.")
            evidence = Evidence(complete(raw, evidence.draft.given | answer))
    draft = evidence.draft
    draft.questions += questions
    draft.notes += notes
    return draft


def _overrides(answer: Recipe, given: Recipe) -> bool:
    """What the user has said is never changed unasked."""
    return any(
        getattr(given, option).get(key, value) != value
        for option in OPTIONS
        for key, value in getattr(answer, option).items()
    )
