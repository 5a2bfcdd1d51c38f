"""Completing a recipe. What the user gave is never guessed, and a doubt becomes a question."""

from chronofit.core.monitor import checkpoint
from chronofit.trials.importing.guessing import outcomes, people, roles, rows, timing, types
from chronofit.trials.importing.guessing.draft import Draft
from chronofit.trials.importing.layouts import OWN
from chronofit.trials.importing.raw import Raw
from chronofit.trials.importing.recipe import Recipe
from chronofit.trials.table import ROLES

STEPS = (
    rows.follow_layout,
    rows.drop_practice_and_screens,
    rows.choose_task,
    roles.find_rt,
    rows.drop_files_without_rt,
    roles.find_outcomes,
    rows.keep_trial_screens,
    types.find_types,
    rows.ask_about_labels,
    types.find_delay,
    roles.find_others,
    roles.find_answer_key,
    people.find_participant,
    timing.find_units,
    outcomes.find_silence,
    outcomes.find_timeouts,
    outcomes.find_scores,
    outcomes.check_omissions,
    timing.check_staircase,
    timing.check_stop_rts,
)
OWN_STEPS = (types.find_meanings, timing.find_units, outcomes.find_scores)


def complete(raw: Raw, given: Recipe) -> Draft:
    draft = Draft(raw, given)
    if raw.layout is OWN:
        taken = {name for names in given.map.values() for name in names}
        for role in ROLES:
            if role in raw.columns and role not in taken and draft.is_open(role):
                draft.adopt(Recipe(map={role: [role]}))
    for step in OWN_STEPS if raw.layout is OWN else STEPS:
        checkpoint()
        if draft.rows.any():
            step(draft)
    return draft
