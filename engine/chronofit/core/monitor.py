"""An analysis's one link to the outside: workers, seeds, progress, results and cancelling."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from time import monotonic, sleep
from typing import Any, Protocol, TypeVar

import numpy as np

from chronofit.core.errors import Cancelled, Refusal, explain
from chronofit.results import Section, skipped

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Signal(Protocol):
    def is_set(self) -> bool: ...


_cancel: ContextVar[Any] = ContextVar("cancel", default=None)
current_cancel = _cancel.get


class RightOfWay:
    """While a window draws, tasks wait at their checkpoints, and so leave it Python's lock."""

    AFTER, AT_MOST = 0.004, 0.2
    """In seconds. Briefer work is not worth a wait, and longer work may be waiting for a task."""
    since = -inf

    def claim(self) -> None:
        if self.since == -inf:
            self.since = monotonic()

    def release(self) -> None:
        self.since = -inf

    def respect(self) -> None:
        while self.AFTER < monotonic() - self.since < self.AT_MOST:
            sleep(self.AFTER)


right_of_way = RightOfWay()


def checkpoint() -> None:
    """Stop here if the job was cancelled. Long tasks call it at least every 0.1 s."""
    if (cancel := _cancel.get()) is not None:
        if cancel.is_set():
            raise Cancelled
        right_of_way.respect()


@contextmanager
def cancelled_by(cancel: Signal | None) -> Iterator[None]:
    """Inside, and in every task started from inside, `checkpoint` obeys this event."""
    token = _cancel.set(cancel)
    try:
        yield
    finally:
        _cancel.reset(token)


def _ignore(*_: object) -> None:
    pass


class Workers(Protocol):
    def map(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], python_seconds: float
    ) -> Iterator[Outcome]: ...


@dataclass(frozen=True)
class Monitor:
    """By default it runs tasks in the calling thread and tells nobody."""

    seed: int = 0
    workers: Workers | None = None
    on_section: Callable[[Section], None] = _ignore
    on_advance: Callable[[float], None] = _ignore
    weight: float = 1.0
    """The share of the whole job that this monitor stands for."""
    split: str = ""
    earlier: Sequence[Section] = ()
    """What an interrupted run of the same job had published."""
    shared: Any = None
    """What `Analysis.shared` gave."""

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise Refusal(f"The seed must be 0 or more, not {self.seed}.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A task that is sent to another process takes only its random numbers along."""
        return partial(Monitor, self.seed, split=self.split), ()

    def part(self, share: float) -> "Monitor":
        """A monitor for one stage, which takes about this share of the time."""
        return replace(self, weight=self.weight * share)

    def publish(self, section: Section) -> None:
        checkpoint()
        self.on_section(replace(section, split=section.split or self.split))

    def generator(self, *purpose: object) -> np.random.Generator:
        """Random numbers that depend on the seed and on these names, and on nothing else."""
        digest = hashlib.sha256("\0".join(map(str, (self.split, *purpose))).encode()).digest()
        return np.random.default_rng([self.seed, int.from_bytes(digest[:16])])

    def map(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], python_seconds: float = 0
    ) -> Iterator[Outcome]:
        """Run tasks side by side and yield their outcomes in order. Never call it from a task.

        A task may be run twice, so it makes its own generator and is not given one.
        `python_seconds` is about how long one spends outside kernels: see `running.local`.
        """
        checked, workers = partial(_checked, task), self.workers
        outcomes = workers.map(checked, items, python_seconds) if workers else map(checked, items)
        for outcome in outcomes:
            self.on_advance(self.weight / len(items))
            yield outcome

    def each(
        self,
        topic: str,
        task: Callable[[Item, np.random.Generator], tuple[Section, Outcome]],
        people: Mapping[str, Item],
        python_seconds: float = 0,
    ) -> dict[str, Outcome]:
        """Run a task for each participant, publish its section and keep its outcome.

        A participant who fails gets a section that says why, and the others go on.
        If all fail, the analysis is refused.
        """
        attempt = partial(_attempt, task, partial(self.generator, topic))
        outcomes: dict[str, Outcome] = {}
        reasons = []
        attempts = self.map(attempt, [*people.items()], python_seconds)
        for name, done in zip(people, attempts, strict=True):
            if isinstance(done, str):
                self.publish(skipped(topic, name, done))
                reasons.append(f" Participant {name}: {done}")
            else:
                self.publish(replace(done[0], participant=name))
                outcomes[name] = done[1]
        if not outcomes:
            raise Refusal("No participant could be analysed." + "".join(reasons[:1]))
        return outcomes


def _checked(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    checkpoint()
    return task(item)


def _attempt(
    task: Callable[[Item, np.random.Generator], Outcome],
    generator: Callable[[str], np.random.Generator],
    work: tuple[str, Item],
) -> Outcome | str:
    name, item = work
    try:
        return task(item, generator(name))
    except Exception as error:
        if not isinstance(error, Refusal):
            logging.getLogger(__name__).exception("Participant %s failed", name)
        return explain(error)
