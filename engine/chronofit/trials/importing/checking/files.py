"""Every file that belongs to the study is read, and read alike."""

import numpy as np

from chronofit.core.words import listed
from chronofit.trials.importing.checking.evidence import Doubt, Evidence
from chronofit.trials.importing.encodings import ENCODINGS
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.raw import FILE, kind_of
from chronofit.trials.importing.recipe import SOURCES, Recipe


def check_encoding(evidence: Evidence) -> Doubt | None:
    """Western words have an accent here and there. Other scripts need the user's eye."""
    for sheet in () if evidence.recipe.encoding else evidence.raw.sheets:
        if sheet.decoding is None:
            continue
        encoding, word = sheet.decoding.encoding, sheet.decoding.word
        foreign = sum(byte > 127 for byte in word)
        if encoding == "cp1252" and foreign <= max(2, len(word) / 3):
            continue
        shown = {name: word.decode(name, errors="replace") for name in ENCODINGS}
        answers = {
            f"{ENCODINGS[name]}: {shown[name]}": Recipe(encoding=name)
            for name in sorted(
                shown, key=lambda name: (not shown[name].isalnum(), name != encoding)
            )
            if "\ufffd" not in shown[name] and shown[name].isprintable()
        }
        if answers:
            return Doubt(f"{sheet.title} is not Unicode. Which of these reads rightly?", answers)
    return None


def check_unread(evidence: Evidence) -> Doubt | None:
    raw, origin = evidence.raw, evidence.raw.name_of(FILE)
    dropped = evidence.recipe.drop.get(origin, [])
    names = [name for name in raw.unread if name not in dropped and name not in raw.origins[FILE]]
    if not names or origin in evidence.draft.given.keep:
        return None
    more = f" Nor do {listed(names[1:], 4)} give any trials." if names[1:] else ""
    answers = {f"Go on without {listed(names, 4)}": evidence.dropping(origin, names)}
    return Doubt(raw.unread[names[0]] + more, answers, binding=True)


def check_renamed(evidence: Evidence) -> Doubt | None:
    """Files that lack a role's column, and have one that the others lack, call it otherwise."""
    raw, recipe = evidence.raw, evidence.recipe
    headers = {frozenset(map(str.casefold, sheet.columns)) for sheet in raw.sheets if sheet.header}
    for role in ("trial_type", "delay_ms", "response", "correct") if len(headers) > 1 else ():
        names = recipe.map.get(role, [])
        folded = {name.casefold() for name in names}
        lacking = [header for header in headers if not header & folded]
        if not names or not lacking or evidence.draft.given.map.get(role):
            continue
        theirs = set().union(*lacking).difference(*headers.difference(lacking))
        others = [
            name
            for name in evidence.draft.unused()
            if name.casefold() in theirs and np.any(raw[name].filled & evidence.draft.rows)
        ]
        named = [name for name in others if suggests(name, role)]
        alike = named or [name for name in others if kind_of(raw[name]) == kind_of(raw[names[0]])]
        if alike:
            title = SOURCES[role]
            answers = {
                f"Their {title.lower()} is in {name}": Recipe(map={role: [*names, name]})
                for name in alike[:4]
            }
            answers["They have none"] = Recipe(map={role: names})
            return Doubt(f"Some files have no column {listed(names)}.", answers, len(named) == 1)
    return None
