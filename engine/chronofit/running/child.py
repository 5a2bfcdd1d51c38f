"""What a worker process runs. It imports little, so that starting one does not hold up the job."""

import atexit
import os
import signal
import threading
from dataclasses import dataclass
from multiprocessing import parent_process
from typing import Any

WATCH_SECONDS = 0.02


@dataclass
class Work:
    stage: bytes
    stop: Any
    """A shared byte. An event has a lock, which a process that is killed could take with it."""
    loaded: bool = False

    def is_set(self) -> bool:
        return bool(self.stop.value)


_work: Work


def begin(work: Work) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(os._exit, 0)  # The job would wait for the libraries to be unloaded.
    threading.Thread(target=_watch, daemon=True).start()


def _watch() -> None:
    """Ends with the parent, and at a stop that comes before any `checkpoint` could see it."""
    parent = parent_process()
    while parent and parent.is_alive() and (_work.loaded or not _work.is_set()):
        parent.join(WATCH_SECONDS)
    os._exit(1)


def prepare() -> None:
    from chronofit.running.stages import unpacked

    unpacked(_work.stage)
    _work.loaded = True


def run(place: int) -> bytes:
    from chronofit.core.monitor import cancelled_by
    from chronofit.running.stages import run_packed

    prepare()
    with cancelled_by(_work):
        return run_packed(_work.stage, place)
