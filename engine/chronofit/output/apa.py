"""Tables in APA style: rounded, with three horizontal rules and the flags in a note."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape, unescape
from typing import Any

import pandas as pd

from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.output.csv import Dialect
from chronofit.results import SmallTable

MOST_ROWS = 2000
LONGEST_HEADING, LONGEST_UNBROKEN = 100, 14
_HEADINGS = {
    "se": "<i>SE</i>",
    "sd": "<i>SD</i>",
    "n": "<i>n</i>",
    "k": "<i>k</i>",
    "p": "<i>p</i>",
    "df": "<i>df</i>",
    "df1": "<i>df</i>",
    "bf01": "BF<sub>01</sub>",
    "bf10": "BF<sub>10</sub>",
    "loglik": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "interval": "95% CI",
}
_SYMBOLS = ("F", "M", "N", "SD", "SE", "d", "df", "k", "n", "p", "r", "t", "z")
_FONT = "font-family:'Times New Roman',serif;font-size:11pt"
_RULE = "1pt solid black"


@dataclass(frozen=True)
class ApaTable:
    headings: list[str]
    """As HTML."""
    rows: list[list[str]]
    numeric: list[bool]
    note: str = ""

    @classmethod
    def of(cls, table: SmallTable) -> "ApaTable":
        marked = {it: f"<i>{it}</i>" for it in _SYMBOLS}
        marked |= {it: _HEADINGS[it.lower()] for it in ("BF01", "BF10")}
        headings = [marked.get(text) or escape(text) for text in table.headings]
        return cls(headings, [list(row) for row in table.rows], table.numeric, table.note)

    @property
    def plain_headings(self) -> list[str]:
        return [unescape(re.sub("<[^>]+>", "", heading)) for heading in self.headings]

    def widths(self, measure: Callable[[str], float], room: float) -> list[float]:
        """Each column as wide as its cells. If that is more than `room`, words wrap before numbers.

        Only if even single words do not fit is every column squeezed.
        """
        whole, least = self._extents(measure)
        if sum(whole) <= room:
            return whole
        if sum(least) >= room:
            cap = _cap(least, room)
            return [min(width, cap) for width in least]
        share = (room - sum(least)) / (sum(whole) - sum(least))
        return [low + share * (high - low) for low, high in zip(least, whole, strict=True)]

    def is_crowded(self, measure: Callable[[str], float], room: float) -> bool:
        """Whether its cells are wider than `room` unless they wrap."""
        return sum(self._extents(measure)[0]) > room

    def fits(self, measure: Callable[[str], float], room: float) -> bool:
        """Whether wrapping between words is enough."""
        return sum(self._extents(measure)[1]) <= room

    def _extents(self, measure: Callable[[str], float]) -> tuple[list[float], list[float]]:
        """Each column's width with no cell wrapped, and with each word on a line of its own."""
        whole, least = [], []
        for place, heading in enumerate(self.plain_headings):
            cells = {row[place] for row in self.rows}
            # A number may part from its interval, but not from its SD.
            gap = r" (?=\[)" if self.numeric[place] else r"\s+"
            words = {word for cell in cells for word in re.split(gap, cell)}
            least.append(max(map(measure, ["", *heading.split(), *words])))
            unbroken = heading if len(heading) <= LONGEST_UNBROKEN else ""
            whole.append(max(least[-1], *map(measure, [unbroken, *cells])))
        return whole, least

    def text(self) -> str:
        """For programs that take no HTML."""
        lines = [self.plain_headings, *self.rows, *([[f"Note. {self.note}"]] if self.note else [])]
        return "".join("\t".join(map(Dialect("\t").cell, line)) + "\n" for line in lines)

    def html(self) -> str:
        """With its style on each cell, since Word drops style sheets when pasting."""

        def line(tag: str, cells: list[str], rules: str) -> str:
            right = "right" if tag == "th" else "right;white-space:nowrap"
            return "".join(
                f'<{tag} style="{_FONT};font-weight:normal;padding:2pt 6pt;vertical-align:top;'
                f'text-align:{right if numeric else "left"};{rules}">'
                f"{cell}</{tag}>"
                for cell, numeric in zip(cells, self.numeric, strict=True)
            )

        lines = [line("th", self.headings, f"border-top:{_RULE};border-bottom:{_RULE}")]
        for place, row in enumerate(self.rows, 1):
            rules = f"border-bottom:{_RULE}" if place == len(self.rows) else ""
            lines.append(line("td", [escape(cell) for cell in row], rules))
        body = "".join(f"<tr>{cells}</tr>\n" for cells in lines)
        note = f'<p style="{_FONT}"><i>Note.</i> {escape(self.note)}</p>' if self.note else ""
        return f'<table style="border-collapse:collapse" cellspacing="0">\n{body}</table>{note}'


def _cap(widths: list[float], room: float) -> float:
    """The width to which the widest columns must be cut."""
    cap = room
    while sum(min(width, cap) for width in widths) > room:
        cap *= 0.97
    return cap


def apa_table(frame: pd.DataFrame) -> ApaTable:
    """Columns that are empty throughout are left out."""
    if len(frame) > MOST_ROWS:
        raise Refusal(
            f"A table for a paper has at most {MOST_ROWS:,} rows, and this has {len(frame):,}. "
            "Select some rows, or choose the group's."
        )
    columns: dict[str, list[str]] = {}
    for name, column in frame.items():
        checkpoint()
        word = _probability if name == "p" or str(name).startswith("p_") else _cell
        whole = column.dtype.kind == "f" and column.round().equals(column)
        cells = [word(value, whole) for value in column.tolist()]
        if name in ("df", "df1", "df2"):
            cells = [cell.removesuffix(".00").replace(",", "") for cell in cells]
        columns[str(name)] = cells
    numeric = {str(name) for name, column in frame.items() if column.dtype.kind in "fiu"}
    columns = _joined(columns, "lower", "upper", "interval", "[{}, {}]")
    columns = _joined(columns, "df1", "df2", "df", "{}, {}")
    if "scope" in columns and "participant" in columns:
        del columns["scope"]
        if any(columns["participant"]):
            columns["participant"] = [name or "Group" for name in columns["participant"]]
    note = _flags_as_note(columns)
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    return ApaTable(
        [_HEADINGS.get(name) or escape(_heading(name)) for name in columns],
        [list(row) for row in zip(*columns.values(), strict=True)],
        [name in numeric or name in ("interval", "df") for name in columns],
        note,
    )


def _heading(name: str) -> str:
    words = name.replace("_", " ")
    if len(words) > LONGEST_HEADING:
        words = f"{words[:LONGEST_HEADING]}…"
    return words[:1].upper() + words[1:]


def _joined(
    columns: dict[str, list[str]], first: str, second: str, name: str, form: str
) -> dict[str, list[str]]:
    if first not in columns or second not in columns or name in columns:
        return columns
    open_end = "\N{EM DASH}" if name == "interval" else ""
    cells = [
        form.format(one or open_end, two or open_end).strip(", ") if one or two else ""
        for one, two in zip(columns[first], columns[second], strict=True)
    ]
    return {
        name if key == first else key: cells if key == first else unchanged
        for key, unchanged in columns.items()
        if key != second
    }


def _flags_as_note(columns: dict[str, list[str]]) -> str:
    """Each flag becomes a number in its column."""
    numbers: dict[str, int] = {}
    if "flags" in columns:
        columns["flags"] = [
            ", ".join(
                str(numbers.setdefault(flag, len(numbers) + 1))
                for flag in filter(None, cell.split("; "))
            )
            for cell in columns["flags"]
        ]
    flags = " ".join(f"({number}) {flag.rstrip('.')}." for flag, number in numbers.items())
    return flags and f"Flags: {flags}"


def _cell(value: Any, whole: bool) -> str:
    """Two decimals, or two significant digits where those would show too little."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    size = abs(value)
    if math.isinf(value):
        text = str(value).replace("inf", "\N{INFINITY}")
    elif size >= 1e7 or 0 < size < 1e-4:
        text = f"{value:.2e}"
    elif whole or isinstance(value, int):
        text = f"{value + 0.0:,.0f}"
    else:
        text = f"{value + 0.0:,.{max(2, 1 - math.floor(math.log10(size or 1)))}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def _probability(value: Any, whole: bool) -> str:
    if not isinstance(value, float) or not 0 <= value <= 1:
        return _cell(value, whole)
    return "< .001" if value < 0.001 else "> .999" if value > 0.999 else f"{value:.3f}"[1:]
