"""What a worker process runs. It imports little, so that starting one does not hold up the job."""

import os
import signal
import threading
from multiprocessing import parent_process
from typing import Any

_given: dict[str, Any] = {}


def begin(stage: bytes, cancel: object) -> None:
    _given.update(stage=stage, cancel=cancel)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def prepare() -> None:
    from chronofit.workers.stages import unpacked

    unpacked(_given["stage"])


def run(place: int) -> bytes:
    from chronofit.monitor import cancelled_by
    from chronofit.workers.stages import run_packed

    with cancelled_by(_given["cancel"]):
        return run_packed(_given["stage"], place)
