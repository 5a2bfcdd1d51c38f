"""A job, its result, and the one function that turns the first into the second."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from chronofit.analysis import Analysis
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor, cancelled_by, current_cancel
from chronofit.results import GROUP, Section, skipped
from chronofit.running import tables
from chronofit.running.cluster import connected
from chronofit.running.local import Local
from chronofit.trials.dataset import Dataset
from chronofit.trials.table import Trials

RELEASE = version("chronofit")
DEFAULT_SEED = 1
MOST_WORKERS = 256
MOST_PROCESSES = 8
"""Unless more workers are asked for. Each takes about 200 MB."""


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that decides the numbers."""

    analysis: Analysis[Any, Any]
    settings: Any
    data: Dataset | None = None
    results: "tuple[Result, ...]" = ()
    seed: int = DEFAULT_SEED
    name: str = ""
    """What the user calls it, if not by the analysis's title."""

    @property
    def title(self) -> str:
        return self.name or self.analysis.title

    @property
    def by(self) -> str:
        """The column that the results are split by. A tool inherits it from its input."""
        if self.data:
            return self.data.by
        return self.results[0].job.by if self.results and not self.analysis.resumes else ""

    @property
    def source(self) -> Dataset | None:
        """Its data or, for a tool, the data of its first input."""
        return self.data or (self.results[0].job.source if self.results else None)

    def inputs(self) -> dict[str, Any]:
        """What the analysis is run on, for each level of the split."""
        if self.data:
            return self.data.parts
        return {"": self.results or None}


@dataclass(frozen=True, eq=False)
class Result:
    """What a job has published so far."""

    job: Job
    sections: tuple[Section, ...] = ()
    release: str = RELEASE
    """The one that computed it, which is earlier if it comes from an old project."""

    def updated(self, sections: Iterable[Section]) -> "Result":
        latest = {section.key: section for section in (*self.sections, *sections)}
        return replace(self, sections=tuple(latest.values()))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file."""
        gathered = tables.gather(self.sections, self.job.by, self.job.data)
        if self.new_columns and self.job.data:
            gathered["trials_with_columns"] = self.with_columns(self.job.data.screened).frame
        return gathered

    @property
    def new_columns(self) -> list[str]:
        return list(dict.fromkeys(name for section in self.sections for name in section.columns))

    def with_columns(self, trials: Trials | None = None) -> Trials:
        """The job's whole trial table with the new columns, empty on rows that it did not see."""
        data = self.job.data
        assert data is not None
        columns = {name: np.full(len(data.trials), np.nan) for name in self.new_columns}
        for section in self.sections:
            for name, values in section.columns.items():
                columns[name][data.rows_of(section.split)] = values
        trials = trials or data.trials
        return Trials(trials.frame.assign(**columns), declared=trials.declared)

    @property
    def points(self) -> dict[str, pd.DataFrame]:
        """The points behind every figure, by the figure's name."""
        return dict(tables.points(self.sections, self.job.by))

    @property
    def estimates(self) -> pd.DataFrame:
        return self.tables["estimates"]

    @property
    def fits(self) -> pd.DataFrame:
        return self.tables["fits"]

    @property
    def tests(self) -> pd.DataFrame:
        return self.tables["tests"]

    def __str__(self) -> str:
        """The group's pages, without their figures."""
        lines = []
        for section in self.sections:
            if section.participant == GROUP:
                split = f"[{self.job.by} {section.split}] " if section.split else ""
                said = [
                    f"{split}{section.topic}: {finding.headline} {finding.detail}".rstrip()
                    for finding in section.findings
                ]
                small = [str(table) for table in section.small_tables if table.rows]
                lines += [*said[: section.opening], *small, *said[section.opening :]]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Result of {self.job.analysis.name}: {len(self.sections)} sections>"


def chain_of(results: Iterable[Result]) -> list[Result]:
    """These results, each after all that it rests on, and each once."""
    steps = (step for result in results for step in (*chain_of(result.job.results), result))
    return list(dict.fromkeys(steps))


def execute(
    job: Job,
    workers: int | None = None,
    on_section: Callable[[Section], None] = lambda _: None,
    on_advance: Callable[[float], None] = lambda _: None,
    *,
    scheduler: str = "",
    earlier: Sequence[Section] = (),
) -> Result:
    """Run a job to its end. `on_advance` is given each further share of the work that is done.

    Tasks run here, or on the Dask cluster at `scheduler`. A study goes on from `earlier`.
    """
    latest: dict[object, Section] = {}

    def keep(section: Section) -> None:
        latest[section.key] = section
        on_section(section)

    with working(job.seed, workers, on_advance, scheduler) as monitor:
        _run_parts(job, replace(monitor, on_section=keep, earlier=earlier))
    return Result(job, tuple(latest.values()))


@contextmanager
def working(
    seed: int, workers: int | None, on_advance: Callable[[float], None], scheduler: str = ""
) -> Iterator[Monitor]:
    """A monitor that has workers. By default there is one for every core."""
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise Refusal(f"The number of workers must be from 1 to {MOST_WORKERS}, not {workers}.")
    cancel = current_cancel() or threading.Event()
    cores = os.cpu_count() or 1
    pool = ThreadPoolExecutor(workers or cores, "chronofit-worker")
    local = Local(pool, workers or min(cores, MOST_PROCESSES))
    place = connected(scheduler) if scheduler else nullcontext(local)
    # BLAS threads would compete with the pool, and their number changes the last digits.
    with threadpool_limits(1), cancelled_by(cancel), pool, place as chosen:
        try:
            yield Monitor(seed, chosen, on_advance=on_advance)
        except KeyboardInterrupt:
            cancel.set()
            raise


def collect(job: Job) -> Result:
    """Run a job inside a task of another job: in this thread, and cancelled along with it."""
    sections: list[Section] = []
    _run_parts(job, Monitor(job.seed, on_section=sections.append))
    return Result(job).updated(sections)


def run_within(job: Job, monitor: Monitor) -> Result:
    """Run a job as a stage of another, on that one's workers, and keep its sections from it."""
    sections: list[Section] = []
    _run_parts(job, replace(monitor, seed=job.seed, on_section=sections.append))
    return Result(job).updated(sections)


def with_shared(job: Job, monitor: Monitor) -> Monitor:
    """A monitor for the rest of the job, which knows what every level of its split shares."""
    if not job.analysis.shared:
        return monitor
    inputs = {
        split: given for split, given in job.inputs().items() if not job.analysis.unmet(given)
    }
    shared = job.analysis.shared(inputs, job.settings, monitor.part(0.3)) if inputs else None
    return monitor if shared is None else replace(monitor.part(0.7), shared=shared)


def _run_parts(job: Job, monitor: Monitor) -> None:
    """One level of a split that is refused does not stop the others."""
    inputs, monitor = job.inputs(), with_shared(job, monitor)
    refusals = []
    for split, given in inputs.items():
        part = replace(monitor.part(1 / len(inputs)), split=split)
        try:
            if reason := job.analysis.unmet(given):
                raise Refusal(reason)
            job.analysis.run(given, job.settings, part)
        except Refusal as refusal:
            refusals.append(refusal)
            if len(refusals) == len(inputs):
                raise refusals[0] from None
            part.publish(skipped(job.analysis.title, GROUP, str(refusal)))
