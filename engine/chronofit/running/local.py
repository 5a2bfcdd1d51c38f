"""A job's tasks on this computer.

Kernels run side by side on threads, but Python code does not. So a stage says how long each of its
tasks spends in Python. If that adds up to `WORTH_SECONDS` or more, the stage runs in processes. The
threads work on it only during the second or so that those take to start.
"""

import logging
import multiprocessing
import sys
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

WORTH_SECONDS = 3.0
LARGEST_STAGE = 100_000_000
"""In bytes. Every process holds a copy."""


@dataclass(frozen=True)
class Local:
    threads: Executor
    processes: int

    def map(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], python_seconds: float
    ) -> Iterator[Outcome]:
        long = min(self.processes, len(items)) > 1 and python_seconds * len(items) >= WORTH_SECONDS
        done, others = 0, _Processes.of(task, items, self.processes) if long else None
        try:
            with closing(self._on_threads(task, items)) as outcomes:
                for outcome in outcomes:
                    done += 1
                    yield outcome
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
