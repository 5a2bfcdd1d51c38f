"""What an analysis publishes: sections of findings, figures and table rows. All plain data."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import log, nan
from typing import Literal, Self

from chronofit.core.arrays import Floats
from chronofit.core.figures import Figure

GROUP = ""
"""The participant of a section that speaks of the whole group."""

Row = Mapping[str, object]
_NUMBER = re.compile(r"[-+\u2212<>≤≥\[( ]*(\.?\d|∞|—)[-+\u2212\d\s.,%()\[\]∞—±e]*(m?s|of [\d,]+)?")


@dataclass(frozen=True)
class Finding:
    """A verdict in plain words, and the numbers that it rests on."""

    headline: str
    detail: str = ""
    tone: Literal["plain", "doubt"] = "plain"


@dataclass(frozen=True)
class SmallTable:
    """What a page shows under its first finding, and a report prints with a number. All text."""

    caption: str
    """Without a full stop: 'Mean estimates of the diffusion model'."""
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def __post_init__(self) -> None:
        if any(len(row) != len(self.headings) for row in self.rows):
            raise ValueError("a table's rows do not match its headings")

    @classmethod
    def of(
        cls, caption: str, headings: Sequence[str], rows: Iterable[Sequence[str]], note: str = ""
    ) -> Self:
        """Without the columns that are empty in every row."""
        cells = list(rows)
        used = [place for place in range(len(headings)) if any(row[place] for row in cells)]
        kept = tuple(tuple(row[place] for place in used) for row in cells)
        return cls(caption, tuple(headings[place] for place in used), kept, note)

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are aligned at the right. The first names the row."""
        return [
            place > 0 and all(_NUMBER.fullmatch(row[place] or "0") for row in self.rows)
            for place in range(len(self.headings))
        ]

    def __str__(self) -> str:
        """In aligned columns, for a terminal."""
        lines, numeric = [self.headings, *self.rows], self.numeric
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = (
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(line, widths, numeric, strict=True)
            )
            for line in lines
        )
        return "\n".join(
            f"  {line}".rstrip() for line in (self.caption, *aligned, self.note) if line
        )


@dataclass(frozen=True)
class Estimate:
    """A row of estimates.csv. A value that the data do not determine is NaN, with a flag."""

    model: str
    parameter: str
    estimate: float
    condition: str = ""
    se: float = nan
    lower: float = nan
    upper: float = nan
    unit: str = ""
    flags: tuple[str, ...] = ()
    descriptive: bool = False
    """It describes a part of the data, or mostly repeats the study's value. It is tested only
    if the user names it."""
    coefficient: bool = False
    """A slope or an intercept of a design, and not the parameter's value in some condition."""
    shrunken: bool = False
    """From a hierarchical fit, so people's values are not independent. No test may take it."""
    shared: tuple[float, ...] = ()
    """How far it moves with one SD of each error that the whole study shares, such as that of
    the typical sv. Averaging over participants does not reduce these."""


@dataclass(frozen=True)
class Test:
    """A row of tests.csv."""

    __test__ = False

    test: str
    verdict: str
    condition: str = ""
    statistic: float = nan
    df1: float = nan
    df2: float = nan
    p: float = nan
    bf01: float = nan


@dataclass(frozen=True, eq=False)
class Fit:
    """A row of fits.csv, and what comparisons and tests need to know about it."""

    model: str
    n: int
    k: int
    loglik: float = nan
    flags: tuple[str, ...] = ()
    likelihood: str = ""
    """What the likelihood is of, and in which unit. Only fits of one kind are comparable."""
    fingerprint: str = ""
    """A digest of the trials fitted."""
    names: tuple[str, ...] = ()
    coefficients: Floats | None = None
    covariance: Floats | None = None
    designs: Mapping[str, Floats] = field(default_factory=dict)
    """Each parameter's design, for telling whether one fit is nested in another."""
    curves: tuple[Figure, ...] = ()
    """Data against this fit's predictions. A comparison overlays the `dashes` of its fits."""
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Each parameter's range. Holding one at an end of it changes the likelihood-ratio test."""
    hypotheses: tuple[str, ...] = ()
    """The Wald tests that its designs suggest, in terms of `names`: 'v[easy] = v[hard]'."""
    noise: float = 0.0
    """The SD of `loglik` over fresh simulations, if it is simulated."""
    conditions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By parameter, its condition in each combination that occurs; none if it varies by trial."""
    optimum: Floats | None = None
    """The coefficients of its designs, where the search ended, even if they are not reported."""
    penalised: bool = False
    shared: Floats | None = None
    """[name, source], as in `Estimate`."""

    @property
    def aic(self) -> float:
        return 2 * self.k - 2 * self.loglik

    @property
    def bic(self) -> float:
        return self.k * log(self.n) - 2 * self.loglik


@dataclass(frozen=True)
class Slider:
    """A setting that redraws its section live, through the analysis's `preview`."""

    setting: str
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Section:
    """One topic, which is one tab of the results, for one participant or for the group.

    Publishing a section again replaces it, which is how intervals fill in.
    """

    topic: str
    participant: str = GROUP
    findings: Sequence[Finding] = ()
    figures: Sequence[Figure] = ()
    estimates: Sequence[Estimate] = ()
    fits: Sequence[Fit] = ()
    tests: Sequence[Test] = ()
    tables: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    """Rows for further tables, by file name."""
    columns: Mapping[str, Floats] = field(default_factory=dict)
    """New columns that the user may add to the data: a value for each row of the trials given."""
    sliders: Sequence[Slider] = ()
    skipped: bool = False
    """Nothing could be computed, and the finding says why."""
    split: str = ""
    """The level of the column that the job is split by. The monitor fills it in."""
    memo: Mapping[str, Floats] = field(default_factory=dict)
    """What a study needs in order to be resumed."""
    small_tables: Sequence[SmallTable] = ()
    """A page is its opening findings, these, its other findings, and then its figures."""
    opening: int = 1
    """How many findings stand above the small tables."""
    draws: Mapping[str, Floats] = field(default_factory=dict)
    """For draws.csv: the posterior of each group-level quantity, [chain, draw]."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.split, self.topic, self.participant


def skipped(topic: str, participant: str, reason: str) -> Section:
    """The section that stands in for one that could not be computed."""
    return Section(topic, participant, [Finding("Not analysed.", reason, "doubt")], skipped=True)
