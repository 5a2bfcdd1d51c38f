"""The contract: how an analysis and a simulator are declared."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np
import pandas as pd

from chronofit.core.monitor import Monitor
from chronofit.results import Fit, Section

Input = TypeVar("Input")
Options = TypeVar("Options")


@dataclass(frozen=True)
class Reference:
    cited: str
    """As it stands in a methods paragraph: 'Ratcliff, 1978'."""
    entry: str
    """As it stands in the reference list, with *italics* between asterisks."""

    def __str__(self) -> str:
        return self.cited


@dataclass(frozen=True)
class Done:
    """One run of an analysis: what it was given, and what it published."""

    given: Any
    settings: Any
    sections: Sequence[Section]


@dataclass(frozen=True)
class About:
    """What the report and Help say about an analysis."""

    manual: str
    """Its page, and perhaps a heading there: 'stopping.md#the-race-check'."""
    methods: Callable[[Done], str]
    """A methods paragraph that says what was really done."""
    references: tuple[Reference, ...] = ()
    """The report lists those that the paragraph cites."""


class Generative(Protocol):
    """One participant's fitted model, as something to simulate from."""

    @property
    def truth(self) -> Mapping[tuple[str, str], float]:
        """The values that it simulates with, by parameter and condition."""

    @property
    def outdated(self) -> Sequence[str]:
        """The analysis's settings that do not apply to what it simulates."""

    def replayed(self, random: np.random.Generator) -> pd.DataFrame:
        """The trials that were fitted, with new outcomes."""


@dataclass(frozen=True)
class Analysis(Generic[Input, Options]):
    name: str
    """As typed after `chronofit run`."""
    title: str
    summary: str
    settings: type[Options]
    run: Callable[[Input, Options, Monitor], None]
    """Publishes sections through the monitor, or raises a Refusal."""
    takes: Literal["trials", "results", "nothing"] = "trials"
    """`run` is given `Trials`, a tuple of `Result`, or None. Tools lists the last two kinds."""
    unmet: Callable[[Input], str] = lambda _: ""
    """What the input lacks for this analysis, or nothing. Quick, and calls no kernel."""
    shared: Callable[[Mapping[str, Input], Options, Monitor], Any] | None = None
    """Decides, from every level of a split, what must be the same for all: `monitor.shared`."""
    restore: Callable[[Input, Options, Mapping[str, Fit]], Mapping[str, Generative]] | None = None
    """The participants' models from their saved fits of one model, without fitting again."""
    preview: Callable[[Input, Options, Section], Section] | None = None
    """The given section again under other settings, quickly, while a slider moves."""
    warm: Callable[[], object] | None = None
    """Calls the kernels on a tiny input, so that they are ready before the user presses Run."""
    about: About | None = None
    resumes: bool = False
    """It goes on from `monitor.earlier`, so what it published before an interruption is kept."""
    presets: Mapping[str, Mapping[str, str]] = field(default_factory=dict, hash=False)
    """Settings as text, by the name that `--preset` takes."""
    finds: Callable[[Input, Options], Iterable[str]] | None = None
    """The conditions that it reads although no setting names them. An export keeps these too."""
    trimmed: Callable[[Input, Options], Options] | None = None
    """The settings for an export, with no more of an attached table than these trials need."""
    in_window: bool = True
    """False for a command whose work another analysis does there."""


@dataclass(frozen=True)
class Simulator(Generic[Options]):
    name: str
    """As typed after `chronofit simulate`."""
    title: str
    settings: type[Options]
    draw: Callable[[Options, int, np.random.Generator], pd.DataFrame]
    """One participant's trials, this many of them, without `participant` and `trial`."""
    trials: int
    participants: int = 1
    """How many the example has."""
    example: str = ""
    """If given, the window offers the default simulation as an example, under this name."""
    fit: str = ""
    """The analysis that studies use, if not the one of the same name: 'mixture: models=mms'."""
    stands_for: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The analyses whose fits can fill its settings, and which of their models, if not all."""
