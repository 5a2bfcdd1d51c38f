"""Which rows are trials."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from chronofit.core.arrays import Mask
from chronofit.core.words import count, listed
from chronofit.trials.importing.cells import ANY
from chronofit.trials.importing.guessing.draft import Draft
from chronofit.trials.importing.guessing.roles import component, parts_of
from chronofit.trials.importing.layouts import (
    HEADERLESS,
    NAMES,
    OTHER_NAMES,
    is_named,
    named,
    says,
    slug,
    suggests,
)
from chronofit.trials.importing.raw import FILE, kind_of
from chronofit.trials.importing.recipe import Recipe


def matching(draft: Draft, rules: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns and values here that a layout's patterns stand for."""
    matches = {
        name: [value for value in draft.counts(name) if re.fullmatch(values, slug(value))]
        for columns, values in rules.items()
        for name in draft.named(columns)
    }
    return {name: values for name, values in matches.items() if values}


def follow_layout(draft: Draft) -> None:
    layout = draft.layout
    for name, values in matching(draft, layout.keep).items():
        if not draft.is_filtered(name):
            draft.adopt(Recipe(keep={name: values}))
    for name, values in matching(draft, layout.drop).items():
        _drop(draft, name, values)
    for name in draft.named(layout.practice):
        if not _is_dropped_alike(draft, name):
            _drop(draft, name, [ANY], _doubt_of_practice(draft, name, [ANY]))
    if once := draft.named(layout.once):
        # A time limit also ends screens, such as a fixation, on which nobody responds.
        silent = matching(draft, layout.no_response)
        answered = draft.rows.copy()
        for name, values in silent.items():
            answered &= ~draft.raw[name].holds(values)
        _keep_labels_of(draft, answered)
        draft.adopt(Recipe(map={"once": once}))


def _is_dropped_alike(draft: Draft, name: str) -> bool:
    """A loop writes several columns, and what the user said of one holds for all."""
    loop = name.rpartition(".")[0]
    return any(other.rpartition(".")[0] == loop for other in draft.recipe.drop)


def _drop(draft: Draft, name: str, values: list[str], doubt: str = "") -> None:
    rows = draft.raw[name].holds(values)
    if draft.is_filtered(name) or not 0 < draft.share(rows) < 1:
        return
    before = draft.recipe.drop.get(name, [])
    aside = Recipe(drop={name: [*before, *values]})
    if doubt:
        where = f"where {name} is {'filled' if values == [ANY] else listed(values)}"
        answers = {"Set them aside": aside, "They are trials": Recipe(drop={name: before})}
        draft.ask(f"Are the {count(draft.among(rows), 'row')} {where} {doubt}?", answers)
    else:
        draft.adopt(aside)


def drop_practice_and_screens(draft: Draft) -> None:
    raw, layout = draft.raw, draft.layout
    for name in draft.named(OTHER_NAMES["practice_flag"]):
        if values := [value for value in draft.counts(name) if says(value, "yes")]:
            _drop(draft, name, values, _doubt_of_practice(draft, name, values))
    labels = draft.named(layout.labels)
    stages = draft.named(OTHER_NAMES["stage"] if raw.sheets[0].header else r"column\d+")
    files = [raw.name_of(FILE)] if len(raw.sheets) > 1 else []
    for name in dict.fromkeys([*labels, *stages, *files]):
        values = list(raw[name].counts(draft.rows, most=len(raw.sheets) + 200))
        if practice := [value for value in values if says(value, "practice")]:
            _drop(draft, name, practice, _doubt_of_practice(draft, name, practice))
        screens = [value for value in values if says(value, "screen") and value not in practice]
        if screens and name not in files:
            rows = raw[name].holds(screens)
            if not _has_times(draft, rows) or (name in labels and draft.share(rows) < 0.15):
                _drop(draft, name, screens)
            elif not is_named(name, OTHER_NAMES["condition"]):
                _drop(draft, name, screens, "screens between the trials")
        if training := [value for value in values if says(value, "training")]:
            _drop(draft, name, training, "practice")


def _doubt_of_practice(draft: Draft, name: str, values: list[str]) -> str:
    """Practice is short. Where it is most of the data, it may be what the study is about."""
    return "practice" if draft.share(draft.raw[name].holds(values)) >= 0.45 else ""


def _has_times(draft: Draft, rows: Mask) -> bool:
    names = draft.recipe.columns("rt_ms") or [n for n in draft.raw.columns if suggests(n, "rt_ms")]
    unnamed = draft.layout is HEADERLESS
    return unnamed or any(draft.share(draft.raw[n].numbers > 0, of=rows) > 0.5 for n in names)


def choose_task(draft: Draft) -> None:
    """Files of several tasks, or a trial's several response screens, are not one data set."""
    names = named(draft.raw.names, OTHER_NAMES["task"])
    if draft.layout.once:
        names += [name for name in draft.named(draft.layout.labels) if "screen" in slug(name)][:1]
    for name in names:
        values = list(draft.raw[name].counts(draft.rows & draft.raw[name].filled))
        if len(values) > 1 and not draft.is_filtered(name):
            answers = {value: Recipe(keep={name: [value]}) for value in values[:8]}
            answers["All of them"] = Recipe(keep={name: values})
            draft.ask(f"{name} has {len(values)} values. Which is to be read?", answers)


def drop_files_without_rt(draft: Draft) -> None:
    """Otherwise all their rows would count as trials without a response."""
    raw, chosen = draft.raw, draft.recipe.columns("rt_ms")
    if len(raw.sheets) == 1 or not chosen:
        return
    folded = {name.casefold() for name in chosen}
    lacking = [
        index
        for index, (sheet, span) in enumerate(zip(raw.sheets, raw.spans, strict=True))
        if sheet.header and folded.isdisjoint(map(str.casefold, sheet.columns))
        if draft.rows[span].any()
    ]
    origin = raw.sheet_or_file(range(len(raw.sheets)))
    column, given = raw.name_of(origin), draft.given
    stated = (raw.name_of(FILE), column)
    if not lacking or any(name in given.keep or given.drop.get(name) == [] for name in stated):
        return
    names = [raw.origins[origin][index] for index in lacking]
    theirs = np.isin(raw.sheet_of, lacking)
    filled = [
        name for name in draft.unused() if draft.among((raw[name].numbers > 0) & theirs) >= 10
    ]
    others = [name for name in filled if suggests(name, "rt_ms")] or [
        name
        for name in filled
        if not draft.among(raw[name].filled & ~theirs) and kind_of(raw[name]) in "ms"
    ]
    answers = {
        f"Their RTs are in {name}": Recipe(map={"rt_ms": [*chosen, name]}) for name in others[:4]
    }
    answers["Leave them out"] = Recipe(drop={column: [*draft.recipe.drop.get(column, []), *names]})
    titles = listed([raw.sheets[index].title for index in lacking], 4)
    draft.ask(f"There is no column {listed(chosen)} in {titles}.", answers)


def keep_trial_screens(draft: Draft) -> None:
    """In a log of every screen, trials are the rows that were scored or could be answered."""
    layout, recipe = draft.layout, draft.recipe
    times = recipe.columns("rt_ms") + recipe.columns("rt_from_signal")
    if not times or layout.once or not draft.is_open("marker"):
        return
    scored = recipe.columns("correct") + recipe.columns("expected")
    if any(component(draft, name) for name in times):
        parts = [parts_of(draft, name) for name in times]
        markers = [name for part in parts for name in part.values()]
        _mark(draft, markers, sure=all(part.keys() - {"rt_ms", "response"} for part in parts))
    elif layout.unmarked_screens:
        markers = scored + [name for name in draft.unused() if _is_about_stopping(name)]
        if markers and (marked := _any_filled(draft, markers)).any():
            _keep_labels_of(draft, marked)
            if layout.no_response:
                # A screen of the trials' kind that timed out is a trial, though it has no score.
                draft.adopt(Recipe(map={"marker": []}))
            else:
                _mark(draft, markers, sure=False)


def _is_about_stopping(name: str) -> bool:
    return is_named(name, NAMES["trial_type"][0]) or is_named(name, NAMES["delay_ms"][0])


def _any_filled(draft: Draft, names: Sequence[str]) -> Mask:
    filled: Mask = np.logical_or.reduce([draft.raw[name].filled for name in names])
    return filled & draft.rows


def _keep_labels_of(draft: Draft, trials: Mask) -> None:
    for name in draft.named(draft.layout.labels):
        values = list(draft.raw[name].counts(trials))
        if (
            values
            and not draft.is_filtered(name)
            and draft.share(draft.raw[name].holds(values)) < 1
        ):
            draft.adopt(Recipe(keep={name: values}))


def _mark(draft: Draft, markers: list[str], sure: bool) -> None:
    """Keep the marked rows, and ask about unmarked ones that look like trials nobody answered."""
    raw, marked = draft.raw, _any_filled(draft, markers)
    only_marked = Recipe(map={"marker": markers})
    timed = draft.meaning.logged("rt_ms") > 0
    if sure or draft.among(marked & ~timed) or draft.share(marked) == 1:
        draft.adopt(only_marked if draft.share(marked) < 1 else Recipe(map={"marker": []}))
        return
    inputs = [component(draft, name) for name in markers if component(draft, name)]
    design = [
        name
        for name in draft.unused()
        if not suggests(name, "rt_ms", "response")
        and not any(word in slug(name) for word in inputs)
        if draft.share(raw[name].filled, of=marked) == 1
    ]
    alike = draft.rows & ~marked & ~timed
    for name in design:
        alike &= raw[name].filled
    if not 0 < draft.among(alike) < draft.among(marked) / 2:
        draft.adopt(only_marked)
        return
    tightest = sorted(design, key=lambda name: draft.among(raw[name].filled))[:1]
    draft.ask(
        f"Is a row without a response a trial? {draft.whereabouts(alike, markers[0])}",
        {
            "A trial without a response": Recipe(map={"marker": tightest}),
            "Not a trial": only_marked,
        },
    )


def ask_about_labels(draft: Draft) -> None:
    """With nothing scored, a kind of row in which nobody ever responds may be no trial."""
    layout, recipe = draft.layout, draft.recipe
    labels = draft.named(layout.labels)
    settled = layout.once or not draft.is_open("marker") or recipe.columns("trial_type")
    chosen = draft.given.keep or any(map(draft.is_filtered, labels))
    if not labels or not recipe.columns("rt_ms") or settled or chosen:
        return
    timed = draft.meaning.logged("rt_ms") > 0
    for name, values in matching(draft, layout.no_response).items():
        timed &= ~draft.raw[name].holds(values)
    for name in labels:
        answered = {value: draft.among(rows & timed) for value, rows in draft.levels(name)}
        if layout.unmarked_screens and len(answered) > 1:
            values = sorted(answered, key=answered.__getitem__, reverse=True)
            answers = {value: Recipe(keep={name: [value]}) for value in values[:4]}
            answers["All of them"] = Recipe(keep={name: values})
            draft.ask(f"Which value of {name} marks the trials?", answers)
            break
        quiet = [v for v, number in answered.items() if not number and not says(v, "stop", "nogo")]
        _drop(draft, name, quiet, "screens between the trials")
    if layout.unmarked_screens and labels == ["trial_type"] and not draft.given.drop:
        draft.ask(
            "Nothing in the file tells trials from instructions and fixations of the same plugin. "
            "A row filter on the stimulus may. Which rows are trials?",
            {
                "The rows with an RT": Recipe(map={"marker": recipe.columns("rt_ms")}),
                "All rows": Recipe(map={"marker": []}),
            },
        )
