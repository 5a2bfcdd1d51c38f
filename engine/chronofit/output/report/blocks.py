"""The parts that a report is made of, whatever its format."""

from dataclasses import dataclass

from chronofit.output.apa import ApaTable
from chronofit.results import Finding

ALERT = "#c0281c"


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    """1 is the report's title."""


@dataclass(frozen=True)
class Picture:
    title: str
    png: bytes
    width: float
    height: float
    """In mm."""
    note: str = ""
    number: int = 0


@dataclass(frozen=True)
class Table:
    title: str
    body: ApaTable
    number: int = 0


@dataclass(frozen=True)
class Source:
    """An entry of the reference list, with *italics* between asterisks."""

    entry: str


Block = Heading | str | Finding | Picture | Table | Source
"""A string is a paragraph."""
