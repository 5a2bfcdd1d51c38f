"""Which ids in two tables name the same person."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from chronofit.core.arrays import Ints

_WORDS_FOR_PERSON = re.compile(r"sub(j(ect)?)?|sbj|participant|ppn?|ppt|vpn?|id|[sp]")


def match_ids(ours: Sequence[str], theirs: Sequence[str]) -> Ints:
    """For each of our ids, its place among theirs, or -1.

    Case, punctuation and leading zeros are ignored wherever that confuses no one. So is a word
    for 'participant' that all ids of a table begin with: sub-01 is 1, but C01 is neither P01 nor 1.
    """
    places = np.full(len(ours), -1)
    for form in str, str.casefold, _plain:
        _fill(places, ours, theirs, form)
    prefixes = {_prefix(ours), _prefix(theirs)} - {""}
    general = all(map(_WORDS_FOR_PERSON.fullmatch, prefixes))
    # A lone S or P may also stand for a group, such as siblings or patients.
    if general and (len(prefixes) == 1 or all(len(prefix) > 1 for prefix in prefixes)):
        _fill(places, ours, theirs, lambda name: re.sub(r"^\D+(?=\d)", "", _plain(name)))
    return places


def _fill(
    places: Ints, ours: Sequence[str], theirs: Sequence[str], form: Callable[[str], str]
) -> None:
    """Match those who are still unmatched, where one id on each side has the same form."""
    our_forms, their_forms = list(map(form, ours)), list(map(form, theirs))
    our_uses, their_uses, taken = Counter(our_forms), Counter(their_forms), set(places.tolist())
    free = {name: at for at, name in enumerate(their_forms) if name and at not in taken}
    for at, name in enumerate(our_forms):
        if places[at] < 0 and name in free and our_uses[name] == their_uses[name] == 1:
            places[at] = free[name]


def _plain(name: str) -> str:
    """'Sub-007_b' is 'sub 7 b', and '7.0' is '7'. The digits of '7.01' stay as they are."""
    whole = re.sub(r"^(\d+)[.,]0+$", r"\1", name.casefold())
    parts = re.findall(r"(?:^-)?\d+(?:[.,]\d+)*|[^\W\d_]+|[^\w\s.-]", whole)
    return " ".join(re.sub(r"^0+(?=\d)", "", part) for part in parts)


def _prefix(names: Sequence[str]) -> str:
    """What precedes the number in all of these ids, or '?' if that differs."""
    numbered = (re.match(r"(\D*)\d", _plain(name)) for name in names)
    prefixes = {match[1].strip() for match in numbered if match}
    return prefixes.pop() if len(prefixes) == 1 else "?"
