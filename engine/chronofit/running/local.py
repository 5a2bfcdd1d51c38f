"""A job's tasks on this computer.

They start on threads, which cost nothing. Where Python's global lock then keeps cores idle in a
long stage, the rest of that stage moves to processes, which take about a second to start.
"""

import logging
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, wait
from contextlib import closing, suppress
from contextvars import copy_context
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from chronofit.core.monitor import Item, Outcome, checkpoint
from chronofit.running import child
from chronofit.running.stages import POLL_SECONDS, Stage, in_order

WATCH_SECONDS, WORTH_SECONDS = 0.4, 3.0
"""A stage is timed for so long, and moves only if at least so much of it is left."""
BUSY_ENOUGH = 0.8
LARGEST_STAGE = 100_000_000
"""In bytes. Every process holds a copy."""


@dataclass(frozen=True)
class Local:
    threads: Executor
    processes: int

    def map(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        done, pace, asked, others = 0, _Pace(), self.processes < 2, None
        try:
            with closing(self._on_threads(task, items)) as outcomes:
                for done, outcome in enumerate(outcomes, 1):
                    yield outcome
                    if not asked and pace.wasteful(done, len(items) - done, self.processes):
                        asked, others = True, _Processes.of(task, items, self.processes)
                    if others and others.ready:
                        break
            if others:
                # If the fault is the task's own, it comes again on the threads.
                with suppress(Exception):
                    for outcome in others.map(range(done, len(items))):
                        done += 1
                        yield outcome
                yield from self._on_threads(task, items[done:])
        finally:
            if others:
                others.close()

    def _on_threads(
        self, task: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Generator[Outcome]:
        futures = (self.threads.submit(copy_context().run, task, item) for item in items)
        return in_order(futures, Future.result)


class _Pace:
    """System time is left out: threads that compete for the lock spend much of it."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.monotonic(), os.times().user

    def wasteful(self, done: int, left: int, cores: int) -> bool:
        wall, cpu = time.monotonic() - self._wall, os.times().user - self._cpu
        # When the first task ends, those that began with it are nearly done too.
        long = wall > WATCH_SECONDS and wall * left > WORTH_SECONDS * max(done, cores)
        return long and cpu < BUSY_ENOUGH * min(cores, left) * wall


class _Processes:
    def __init__(self, stage: Stage, number: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._stage, self._work = stage, child.Work(stage.packed, context.RawValue("b"))
        self._pool = ProcessPoolExecutor(number, context, child.begin, (self._work,))
        # A new process would run the user's script again, from its first line.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            self._starts = [self._pool.submit(child.prepare) for _ in range(number)]
        finally:
            sys.modules["__main__"] = main

    @classmethod
    def of(cls, task: Callable[..., Any], items: Sequence[Any], most: int) -> "_Processes | None":
        """None where they cannot be had, since the threads do as well, only slower."""
        try:
            stage = Stage(task, items)
            if len(stage.packed) <= LARGEST_STAGE:
                return cls(stage, min(most, len(items)))
        except Exception:
            logging.getLogger(__name__).info("No worker processes", exc_info=True)
        return None

    @property
    def ready(self) -> bool:
        return any(start.done() and not start.exception() for start in self._starts)

    def map(self, places: range) -> Iterator[Any]:
        return in_order((self._pool.submit(child.run, place) for place in places), self._outcome)

    def _outcome(self, future: Future[bytes]) -> Any:
        while not wait([future], POLL_SECONDS).done:
            checkpoint()
        return self._stage.loads(future.result())

    def close(self) -> None:
        self._work.stop.value = 1
        self._pool.shutdown(cancel_futures=True)
