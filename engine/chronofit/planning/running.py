"""What recovery and power share: simulate a data set, analyse it, and add it to running sums."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import nan, sqrt
from statistics import fmean
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.analyses.tools.comparison import COMPARE, ComparisonSettings
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal, explain
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.core.words import count
from chronofit.inference.ranking import OWN
from chronofit.inference.statistics import wilson
from chronofit.planning.choices import Choice, Method, Methods, Models
from chronofit.planning.own_trials import OwnTrials
from chronofit.planning.simulation import (
    MOST_TRIALS,
    Population,
    StudySize,
    joined,
    with_same_stimuli,
)
from chronofit.results import GROUP, Finding, Section
from chronofit.running.jobs import Job, Result, collect
from chronofit.settings import setting
from chronofit.trials.dataset import Dataset
from chronofit.trials.table import Trials

PUBLISH_SECONDS = 0.7
PYTHON_SECONDS = 0.03
"""About what it takes to simulate and analyse one participant, or to report a data set."""
HOPELESS_AFTER = 20
"""A study is refused if none of its first rounds of data sets can be analysed."""
MOST_DESIGNS = 200
GROUP_COLUMN = "group"
DONE, FAILED, REASON, SKIPPED = "done", "failed", "reason", "skipped"


def models_setting(text: str, meaning: str) -> Any:
    return setting(Models.read(text), "Simulate", meaning)


def trials_setting(*default: int) -> Any:
    meaning = "For each participant, in all conditions together. List several to compare them."
    return setting(default, "Trials each", meaning, low=1, high=MOST_TRIALS)


def replicates_setting(default: int) -> Any:
    meaning = "For each design. Four times as many halve the simulation error."
    return setting(default, "Data sets", meaning, low=1, high=1_000_000)


@dataclass(frozen=True)
class StudySettings:
    simulate: Models = models_setting("diffusion", "")
    fit: Methods | None = setting(
        None,
        "Analyse with",
        "One analysis or several, each with its settings and screening. By default, the one "
        "that fits the simulated model.",
    )
    trials: tuple[int, ...] = trials_setting(400)
    participants: tuple[int, ...] = setting(
        (1,),
        "Participants",
        "In each data set, or in each group. List several to compare them.",
        low=1,
        high=10_000,
    )
    replicates: int = replicates_setting(100)
    resamples: int = setting(
        200,
        "Resamples",
        "Within each data set, for analyses whose intervals or tests need them. 0 is much "
        "quicker, but leaves those out or uncalibrated.",
        low=0,
        high=100_000,
        folded=True,
    )

    def __post_init__(self) -> None:
        StudySize(max(self.participants), max(self.trials))
        if len(self.trials) * len(self.participants) > MOST_DESIGNS:
            raise Refusal(f"A study compares at most {MOST_DESIGNS} designs.")

    @cached_property
    def methods(self) -> Methods:
        """With the study's number of resamples, unless one has its own."""
        models = () if self.simulate.own_trials else self.simulate.items
        usual = {str(fit): fit for fit in map(Models.usual_fit, models)}
        chosen = self.fit.items if self.fit else usual.values()
        shared = {"resamples": str(self.resamples)}
        return Methods(tuple(Choice(it.name, {**shared, **it.values}, it.label) for it in chosen))

    @property
    def groups(self) -> list[str]:
        """The simulated models' labels, if each is one group of every data set."""
        return []

    @cached_property
    def cells(self) -> list["Cell"]:
        sizes = sorted(set(self.participants)), sorted(set(self.trials))
        labels = [" against ".join(self.groups)] if self.groups else self.simulate.labels
        return [Cell(*parts) for parts in product(labels, *sizes)]


class Cell(NamedTuple):
    """One model in one design."""

    simulated: str
    participants: int
    trials: int

    @property
    def design(self) -> str:
        return f"{count(self.participants, 'participant')} with {count(self.trials, 'trial')}"

    @property
    def columns(self) -> dict[str, object]:
        return self._asdict()


class Tally:
    """Sums by name, and a few kept rows. It is all that a study remembers of its data sets."""

    MOST_KEPT = 200

    def __init__(self) -> None:
        self.arrays: dict[str, Floats] = {}

    @staticmethod
    def _key(names: Sequence[object]) -> str:
        return "\x1f".join(map(str, names))

    def add(self, values: ArrayLike, *names: object) -> None:
        """Numbers are summed. The rows of a matrix are kept, while there is room."""
        key, new = self._key(names), np.array(values, dtype=float, ndmin=1)
        if (old := self.arrays.get(key)) is not None:
            new = np.vstack([old, new])[: self.MOST_KEPT] if new.ndim > 1 else old + new
        self.arrays[key] = new

    def total(self, *names: object) -> int:
        return int(self.arrays.get(self._key(names), [0])[0])

    def under(self, *names: object) -> Iterator[tuple[list[str], Floats]]:
        """The entries whose names begin with these, with the rest of their names."""
        start = self._key((*names, ""))
        for key, values in self.arrays.items():
            if key.startswith(start):
                yield key.removeprefix(start).split("\x1f"), values


@dataclass(frozen=True, eq=False)
class Replicate:
    """One simulated data set, and what each analysis made of it."""

    cell: Cell
    population: Population | OwnTrials
    people: dict[str, tuple[Any, list[pd.DataFrame]]]
    results: tuple[Result, ...]


Score = Callable[[Replicate, Tally], None]


@dataclass(frozen=True, eq=False)
class _Task:
    cells: Sequence[Cell]
    populations: Mapping[str, Any]
    methods: dict[str, Method]
    score: Score
    monitor: Monitor
    groups: Sequence[str]

    def __call__(self, place: int) -> Tally:
        """Designs take turns, so that the whole curve sharpens together."""
        number, at = divmod(place, len(self.cells))
        cell, tally = self.cells[at], Tally()
        random, people, frames = self.monitor.generator(*cell, number), {}, []
        members = product(self.groups or [cell.simulated], range(cell.participants))
        for who, (label, _) in enumerate(members, 1):
            checkpoint()
            population = self.populations[label]
            person = population.person(random, known=True)
            blocks = population.blocks(person, cell.trials, random)
            frames.append(joined(blocks, who))
            if self.groups:
                frames[-1][GROUP_COLUMN] = label
            people[frames[-1]["participant"].iloc[0]] = person, blocks
        trials = Trials(pd.concat(frames, ignore_index=True).assign(excluded=""))
        seed = int(random.integers(2**31))
        try:
            jobs = [
                Job(
                    it.analysis,
                    it.settings,
                    Dataset(trials, screening=it.screening),
                    (),
                    seed,
                    name,
                )
                for name, it in self.methods.items()
            ]
            results = tuple(map(collect, jobs))
            self.score(Replicate(cell, population, people, results), tally)
            lost = {part.participant for it in results for part in it.sections if part.skipped}
            tally.add(len(lost - {GROUP}), SKIPPED)
        except Exception as error:
            tally = Tally()
            tally.add(1, FAILED, *cell)
            tally.add(1, REASON, explain(error))
        tally.add(1, DONE, *cell)
        return tally


def run_study(
    given: Sequence[Result] | None,
    settings: StudySettings,
    monitor: Monitor,
    score: Score,
    report: Callable[[Tally], Sequence[Section]],
) -> None:
    """Data sets are added in a fixed order, so a resumed study ends with the very same sums."""
    cells, tally = settings.cells, Tally()
    for section in monitor.earlier:
        tally.arrays.update(section.memo)
    task = _Task(cells, *_prepared(given, settings), score, monitor, settings.groups)
    total = settings.replicates * len(cells)
    start, shown = sum(tally.total(DONE, *cell) for cell in cells), monotonic()

    about = f"Simulated from the fits of {cells[0].simulated}, at their own trials."
    source = [Finding("", about)] if settings.simulate.own_trials else []

    def publish(done: int) -> None:
        first, *others = report(tally)
        findings = [*first.findings, *source, *_troubles(tally, cells, done, total)]
        for section in (replace(first, findings=findings, memo=dict(tally.arrays)), *others):
            monitor.publish(section)

    monitor.on_advance(monitor.weight * start / total)
    seconds = PYTHON_SECONDS * (1 + fmean(settings.participants)) * len(task.methods)
    remaining = monitor.part(1 - start / total).map(task, range(start, total), seconds)
    for done, scored in enumerate(remaining, start + 1):
        for key, values in scored.arrays.items():
            if not key.startswith(REASON) or not any(tally.under(REASON)):
                tally.add(values, key)
        failed = sum(tally.total(FAILED, *cell) for cell in cells)
        if failed == done >= min(total, HOPELESS_AFTER * len(cells)):
            raise Refusal(f"No simulated data set could be analysed. {_reason(tally)}")
        if done < total and monotonic() - shown > PUBLISH_SECONDS:
            publish(done)
            shown = monotonic()
    publish(total)


def _prepared(
    given: Sequence[Result] | None, settings: StudySettings
) -> tuple[Mapping[str, Population | OwnTrials], dict[str, Method]]:
    models, chosen = settings.simulate, settings.methods
    methods = dict(zip(chosen.labels, map(Methods.built, chosen.items), strict=True))
    if not models.own_trials:
        populations = list(map(Models.built, models.items))
        if settings.groups:
            populations = with_same_stimuli(populations)
        return dict(zip(models.labels, populations, strict=True)), methods
    if not given:
        raise Refusal("To simulate a fit at its own trials, start from that fit.")
    own_trials = OwnTrials.of(given[0], models.items[0])
    method = replace(
        own_trials.method,
        settings=replace(own_trials.method.settings, resamples=settings.resamples),
    )
    return {models.labels[0]: own_trials}, methods or {method.analysis.name: method}


def _reason(tally: Tally) -> str:
    return next(tally.under(REASON))[0][0]


def _troubles(tally: Tally, cells: Sequence[Cell], done: int, total: int) -> Iterator[Finding]:
    if failed := sum(tally.total(FAILED, *cell) for cell in cells):
        headline = f"{failed:,} of {count(done, 'data set')} could not be analysed."
        yield Finding(headline, f"The tables count them. The first: {_reason(tally)}", "doubt")
    if skipped := tally.total(SKIPPED):
        headline = f"{count(skipped, 'simulated participant')} could not be analysed."
        yield Finding(headline, "Their data sets were analysed without them.", "doubt")
    if done < total:
        yield Finding("", f"Unfinished: {done:,} of {count(total, 'data set')} so far.")


def tool_on(tool: Any, settings: object, results: Sequence[Result]) -> Result:
    return collect(Job(tool, settings, results=tuple(results)))


def ranking(results: Sequence[Result], criterion: str) -> dict[str, float]:
    """Each model's criterion, summed over participants."""
    compared = tool_on(COMPARE, ComparisonSettings(), results).sections
    group = next(section for section in compared if section.participant == GROUP)
    rows: Any = group.tables["comparison"]
    rows = [row for row in rows if row["basis"] == OWN] or rows
    return {row["model"]: row[criterion] for row in rows}


class Share(NamedTuple):
    value: float = nan
    se: float = nan
    lower: float = nan
    upper: float = nan


def share(hits: float, tries: float) -> Share:
    """With Wilson's 95% interval, which holds near 0 and 1 too."""
    if not tries:
        return Share()
    value = hits / tries
    lower, upper = map(float, wilson(np.array(value), tries))
    se = sqrt(value * (1 - value) / tries)
    return Share(value, se, min(max(lower, 0), value), max(min(upper, 1), value))
