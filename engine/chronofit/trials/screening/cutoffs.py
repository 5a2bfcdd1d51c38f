"""Cut-offs that hold for one participant, one condition or both, and their text."""

import math
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from chronofit.core.errors import Refusal
from chronofit.settings import as_text

Side = Literal["fast", "slow"]
SIDES: tuple[Side, Side] = ("fast", "slow")

Where = frozenset[tuple[str, str]]
"""Pairs of a column and a level, all of which a trial must match. Empty matches every trial."""
EVERYONE: Where = frozenset()

_ENTRY = re.compile(r"([^=&]+=[^=&]+(?:&[^=&]+=[^=&]+)*):([^:]*?)\.\.([^:]*)")
_RESERVED = re.compile(r"[%;&=:]")


@dataclass(frozen=True)
class Cutoff:
    where: Where
    side: Side
    ms: float


@dataclass(frozen=True)
class Cutoffs:
    """As text: `participant=s01:200..1500; participant=s02&block=speed:..900`."""

    entries: tuple[Cutoff, ...] = ()
    """In order of precedence: where two cover a trial, the later one holds."""

    def changed(self, where: Where, side: Side, ms: float | None) -> "Cutoffs":
        """With one cut-off set, or removed by None."""
        others = [item for item in self.entries if (item.where, item.side) != (where, side)]
        return _ordered(others if ms is None else [*others, Cutoff(where, side, ms)])

    def without(self, participant: str) -> "Cutoffs":
        theirs = ("participant", participant)
        return Cutoffs(tuple(item for item in self.entries if theirs not in item.where))

    @classmethod
    def parse(cls, text: str) -> "Cutoffs":
        by_place: dict[tuple[Where, Side], Cutoff] = {}
        for entry in filter(None, map(str.strip, text.split(";"))):
            by_place |= {(item.where, item.side): item for item in _read(entry)}
        return _ordered(list(by_place.values()))

    def __str__(self) -> str:
        ranges: dict[Where, dict[Side, str]] = {}
        for item in self.entries:
            ranges.setdefault(item.where, {})[item.side] = as_text(item.ms)
        return "; ".join(
            "&".join(f"{_quoted(column)}={_quoted(name)}" for column, name in sorted(where))
            + f":{ends.get('fast', '')}..{ends.get('slow', '')}"
            for where, ends in ranges.items()
        )


def _ordered(entries: list[Cutoff]) -> Cutoffs:
    """A participant's cut-off beats a condition's, and a narrower one beats a wider one."""

    def precedence(item: Cutoff) -> tuple[object, ...]:
        return "participant" in dict(item.where), len(item.where), sorted(item.where), item.side

    return Cutoffs(tuple(sorted(entries, key=precedence)))


def _read(entry: str) -> list[Cutoff]:
    refusal = Refusal(
        f"The cut-offs '{entry}' cannot be read. Write the fast and then the slow one in ms, "
        "as in participant=s01:200..1500; either may be left out."
    )
    if not (match := _ENTRY.fullmatch(entry)):
        raise refusal
    terms = (term.split("=") for term in match[1].split("&"))
    where = frozenset((unquote(column.strip()), unquote(name.strip())) for column, name in terms)
    try:
        ends = {
            side: float(end)
            for side, end in zip(SIDES, match.groups()[1:], strict=True)
            if end.strip()
        }
    except ValueError:
        raise refusal from None
    usable = ends and all(0 <= ms < math.inf for ms in ends.values())
    if not usable or ends.get("fast", 0) >= ends.get("slow", math.inf):
        raise refusal
    return [Cutoff(where, side, ms) for side, ms in ends.items()]


def _quoted(text: str) -> str:
    """Percent-encodes only what would be misread, so that ordinary names stay legible."""
    text = _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", text)
    return re.sub(r"^ | $", "%20", text)
