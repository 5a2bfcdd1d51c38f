"""The queue: jobs run one after another, each on all the workers."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import Any
from weakref import WeakSet

from PySide6.QtCore import QObject, QTimer, Signal

from chronofit.core.monitor import checkpoint
from chronofit.output.project import SavedJob
from chronofit.results import Section
from chronofit.running.jobs import Job, Result, execute
from chronofit_app.background import Background

REFRESH_MS = 60


class State(Enum):
    WAITING = "Waiting"
    RUNNING = "Running"
    DONE = "Done"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


@dataclass(eq=False)
class Entry:
    """One row of the queue."""

    number: int
    result: Result
    state: State = State.WAITING
    progress: float = 0.0
    seconds: float = 0.0
    problem: str = ""
    compiling: bool = False
    """A kernel has started to compile since the job last made progress."""
    paced_from: tuple[float, float] = (0.0, 0.0)
    """The progress and seconds at which compiling last ended."""
    made: WeakSet[Job] = field(default_factory=WeakSet)
    """The jobs that this row held before it was rerun."""

    @property
    def job(self) -> Job:
        return self.result.job

    @property
    def title(self) -> str:
        return f"{self.number}. {self.job.title}"

    @property
    def active(self) -> bool:
        return self.state in (State.WAITING, State.RUNNING)

    @property
    def resumable(self) -> bool:
        interrupted = self.state in (State.CANCELLED, State.FAILED)
        return interrupted and self.job.analysis.resumes and bool(self.result.sections)

    def saved(self) -> SavedJob:
        if self.active:
            kept = self.result if self.job.analysis.resumes else Result(self.job)
            return SavedJob(kept, self.number, "waiting")
        state: Any = self.state.name.lower()
        return SavedJob(self.result, self.number, state, self.seconds, self.problem)

    @property
    def seconds_left(self) -> float | None:
        """None until there is enough progress to tell."""
        share, seconds = self.progress - self.paced_from[0], self.seconds - self.paced_from[1]
        if self.compiling or share < 0.03 or seconds < 0.5:
            return None
        return seconds * max(0.0, 1 - self.progress) / share


@dataclass
class _Run:
    """Workers append here and the GUI thread drains it, so a fast job cannot flood the window."""

    entry: Entry
    started: float = field(default_factory=time.monotonic)
    sections: deque[Section] = field(default_factory=deque)
    shares: deque[float | None] = field(default_factory=deque)
    """Each further share of the work, and None when a kernel starts to compile."""


class JobQueue(QObject):
    rearranged = Signal()
    updated = Signal(object)
    """An entry's state, progress or result has changed."""
    changed = Signal()
    """Either of those, or the order."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.entries: list[Entry] = []
        self.scheduler = ""
        """The address of a Dask cluster. No file keeps it, so that opening one reaches no host."""
        self._added = 0
        self._run: _Run | None = None
        self._background = Background(self, patient=True)
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self._drain)
        self.secure: Callable[[Result, float], object] = lambda result, seconds: None
        """Called from the job's thread with each result, before the job counts as done."""
        self.rearranged.connect(self.changed)
        self.updated.connect(lambda: self.changed.emit())

    @property
    def running(self) -> bool:
        return self._run is not None

    def load(self, jobs: Sequence[SavedJob]) -> None:
        """Replace every entry, and start those that were waiting."""
        self._background.cancel()
        self._timer.stop()
        self._run = None
        self.entries = [
            Entry(job.number, job.result, State[job.state.upper()], 0.0, job.seconds, job.problem)
            for job in jobs
        ]
        self._added = max((job.number for job in jobs), default=0)
        self.rearranged.emit()
        self._start_next()

    def add(self, job: Job, *, first: bool = False) -> Entry:
        """Queue a job last, or ahead of those that are waiting."""
        self._added += 1
        entry = Entry(self._added, Result(job))
        ahead = [at for at, other in enumerate(self.entries) if other.state is State.WAITING]
        self.entries.insert(ahead[0] if first and ahead else len(self.entries), entry)
        self.rearranged.emit()
        self._start_next()
        return entry

    def rerun(self, entry: Entry, job: Job) -> None:
        self.cancel(entry)
        kept = entry.result if entry.resumable and job is entry.job else Result(job)
        entry.made.add(entry.job)
        entry.result, entry.state = kept, State.WAITING
        entry.compiling, entry.paced_from = False, (0.0, 0.0)
        entry.progress, entry.seconds, entry.problem = 0.0, 0.0, ""
        self.updated.emit(entry)
        self._start_next()

    def latest(self, result: Result) -> Result:
        """The same row's result as it is now, if that has been rerun to its end."""
        done = (entry for entry in self.entries if entry.state is State.DONE)
        return next((entry.result for entry in done if result.job in entry.made), result)

    def cancel(self, entry: Entry) -> None:
        """What a running job has shown so far stays, and nothing is added to it."""
        if entry.state is State.RUNNING:
            self._background.cancel()
            self._end(State.CANCELLED)
        elif entry.state is State.WAITING:
            entry.state = State.CANCELLED
            self.updated.emit(entry)

    def remove(self, entry: Entry) -> None:
        self.cancel(entry)
        self.entries.remove(entry)
        self.rearranged.emit()

    def move(self, entry: Entry, place: int) -> None:
        """It also brings back one that was removed."""
        self.entries = [other for other in self.entries if other is not entry]
        self.entries.insert(max(0, place), entry)
        self.rearranged.emit()

    def _start_next(self) -> None:
        entry = next((item for item in self.entries if item.state is State.WAITING), None)
        if self._run or not entry:
            return
        run = self._run = _Run(entry)
        job, entry.state = entry.job, State.RUNNING
        start = partial(execute, scheduler=self.scheduler, earlier=entry.result.sections)

        def work() -> Result:
            from chronofit.core.jit import on_compile

            def compiling() -> None:
                checkpoint()
                run.shares.append(None)

            with on_compile(compiling):
                result = start(job, None, run.sections.append, run.shares.append)
            self.secure(result, time.monotonic() - run.started)
            return result

        self._background.request(work, self._succeed, self._fail)
        self._timer.start()
        self.updated.emit(entry)

    def _drain(self) -> None:
        if run := self._run:
            entry = run.entry
            if fresh := [run.sections.popleft() for _ in range(len(run.sections))]:
                entry.result = entry.result.updated(fresh)
            entry.seconds = time.monotonic() - run.started
            for share in [run.shares.popleft() for _ in range(len(run.shares))]:
                entry.progress += share or 0.0
                if entry.compiling:
                    entry.paced_from = entry.progress, entry.seconds
                entry.compiling = share is None
            self.updated.emit(entry)

    def _succeed(self, result: Result) -> None:
        if run := self._run:
            run.sections.clear()
            run.entry.result = result
        self._drain()
        self._end(State.DONE)

    def _fail(self, problem: str) -> None:
        self._drain()
        self._end(State.FAILED, problem)

    def _end(self, state: State, problem: str = "") -> None:
        if run := self._run:
            self._run = None
            self._timer.stop()
            run.entry.state, run.entry.problem = state, problem
            self.updated.emit(run.entry)
            self._start_next()
