"""Whose trials they are."""

import numpy as np

from chronofit.core.arrays import Ints
from chronofit.core.words import count, listed
from chronofit.trials.importing.copies import copies
from chronofit.trials.importing.guessing.draft import Draft
from chronofit.trials.importing.guessing.roles import candidates
from chronofit.trials.importing.layouts import NAMES, OTHER_NAMES, is_named, named
from chronofit.trials.importing.raw import FILE, FILE_ID, FOLDER, SHEET, Raw
from chronofit.trials.importing.recipe import Recipe
from chronofit.trials.table import BLANK


def _as(*columns: str) -> Recipe:
    return Recipe(map={"participant": list(columns)})


def find_participant(draft: Draft) -> None:
    if not draft.is_open("participant"):
        return
    raw = draft.raw

    def people(name: str) -> int:
        return int(np.count_nonzero(raw[name].level_counts(draft.rows & raw[name].filled)))

    def fits(name: str) -> bool:
        """An `id` that differs from row to row numbers the rows."""
        sure = is_named(name, NAMES["participant"][0])
        return people(name) > 0 and (sure or people(name) <= max(1, draft.among(draft.rows) / 3))

    columns = candidates(draft, "participant", fits)
    if not columns:
        _from_files(draft)
        return
    name = (
        columns[0] if len(columns) == 1 or columns[0] == "participant" else max(columns, key=people)
    )
    runs = np.count_nonzero(np.diff(raw[name].codes[draft.rows]))
    if not is_named(name, NAMES["participant"][0]) and runs > draft.among(draft.rows) / 3:
        answers = {"It names the participant": _as(name), "It does not": _by_file(raw)}
        draft.ask(f"{name} changes from row to row. Does it name the participant?", answers)
        return
    draft.adopt(_as(name))
    if len(raw.sheets) > 1:
        _check_files(draft, name)
    # A table that Chronofit wrote has had this question answered.
    if not {"rt_ms", "excluded"} <= set(raw.columns):
        _check_cohorts(draft, name)


def _file_origins(raw: Raw) -> list[str]:
    """What would name the participant where no column does."""
    several = [raw.sheet_or_file(range(len(raw.sheets)))] if len(raw.sheets) > 1 else []
    return [FILE_ID] if FILE_ID in raw.origins and several != [SHEET] else several


def _by_file(raw: Raw) -> Recipe:
    return _as(*map(raw.name_of, _file_origins(raw)))


def _from_files(draft: Draft) -> None:
    raw, columns = draft.raw, _file_origins(draft.raw)
    if not columns:
        draft.notes.append("No column names a participant, so all trials count as one person's.")
        return
    names = raw.origins[columns[0]]
    people, folders = len(set(names)), len(set(raw.origins[FOLDER]))
    bids = all(name.startswith("sub-") for name in names)
    if columns == [SHEET]:
        answers = {"Each sheet is a participant": _by_file(raw), "All are one participant's": _as()}
        answers[f"Read only {names[0]}"] = _as() | Recipe(keep={raw.name_of(SHEET): [names[0]]})
        draft.ask(f"The sheets {listed(names, 4)} hold trials, and name no participant.", answers)
    elif bids or (people == len(names) and (folders in (1, people) or columns == [FILE_ID])):
        draft.adopt(_by_file(raw))
    else:
        answers = {
            f"{count(number, 'participant')}, such as {raw.origins[origin][0]}": _as(
                raw.name_of(origin)
            )
            for origin in dict.fromkeys([*columns, FOLDER, FILE])
            if (number := len(set(raw.origins[origin]))) > 1 or origin == columns[0]
        }
        draft.ask(f"No column names a participant. Whose are the {len(names)} files?", answers)


def _pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """The distinct pairs of two codes."""
    changes = np.append(True, (first[1:] != first[:-1]) | (second[1:] != second[:-1]))
    pairs = np.unique(np.stack([first[changes], second[changes]]), axis=1)
    return pairs[0], pairs[1]


def _check_files(draft: Draft, name: str) -> None:
    """One id in several files is a second session, or else an id that nobody changed."""
    raw, (codes, texts) = draft.raw, draft.meaning.people
    rows = draft.rows & ~copies(draft.meaning, draft.rows)[0]
    people, sheets = _pairs(codes[rows], raw.sheet_of[rows])
    if unnamed := [
        raw.sheets[at].title for who, at in zip(people, sheets, strict=True) if not texts[who]
    ]:
        answers = {"Name everyone after their file": _by_file(raw)}
        answers["Set those rows aside"] = _as(name) | Recipe(drop={name: [BLANK]})
        draft.ask(f"{name} is empty in {listed(unnamed, 4)}.", answers)
        return
    sessions = named(raw.names, f"(file_)?({OTHER_NAMES['session']})")
    for person in np.flatnonzero(np.bincount(people) > 1):
        theirs = sheets[people == person]
        spans = [raw.spans[at] for at in theirs]
        firsts = [at.start + int(np.argmax(rows[at] & (codes[at] == person))) for at in spans]
        told_apart = any(
            len({raw[other].text(row) for row in firsts}) == len(theirs) for other in sessions
        )
        if told_apart:
            continue
        origin = raw.sheet_or_file(theirs)
        titles = listed([raw.sheets[at].title for at in theirs], 4)
        answers = {
            "They are one person's trials": _as(name),
            "Each is another person": _as(name, raw.name_of(origin)),
        }
        merged = [at for at in theirs if np.count_nonzero(sheets == at) > 1]
        if len(merged) == 1:
            column, whole = raw.name_of(origin), raw.origins[origin][merged[0]]
            without = [*draft.recipe.drop.get(column, []), whole]
            answers = {
                f"Leave out {whole}, which merges the others": Recipe(drop={column: without}),
                f"Read only {whole}": Recipe(keep={column: [whole]}),
            } | answers
        elif origin == SHEET:
            first = raw.origins[SHEET][theirs[0]]
            answers = {f"Read only {first}": Recipe(keep={raw.name_of(SHEET): [first]})} | answers
        draft.ask(f"{name} is {texts[person]} in each of {titles}.", answers)
        return


def _check_cohorts(draft: Draft, name: str) -> None:
    """Numbering often starts again in each group, so that an id alone is several people."""
    raw = draft.raw
    for cohort in draft.named(OTHER_NAMES["cohort"]):
        ids, groups = raw[name].codes[draft.rows], raw[cohort].codes[draft.rows]
        people, _ = _pairs(ids, groups)
        runs = 1 + np.count_nonzero((np.diff(ids) != 0) | (np.diff(groups) != 0))
        if len(people) > len(set(people)) and runs < 3 * len(people):
            draft.ask(
                f"The same {name} occurs under more than one {cohort}. Are these different people?",
                {
                    f"Yes: {len(people)} people": _as(name, cohort),
                    f"No: {len(set(people))} people": _as(name),
                },
            )
            return
