"""A job's tasks on a Dask cluster. Dask is an optional extra, imported only here."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from time import monotonic, sleep
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.core.monitor import Item, Outcome, checkpoint
from chronofit.running.stages import POLL_SECONDS, TASKS_AHEAD, Stage, in_order, run_packed

CONNECT_SECONDS, WORKER_SECONDS = 4, 20
AHEAD_PER_THREAD = 4


def _run(release: str, packed: bytes, place: int) -> bytes:
    if (installed := _release()) != release:
        raise Refusal(f"A worker has Chronofit {installed}, and this computer has {release}.")
    return run_packed(packed, place)


@cache
def _release() -> str:
    return version("chronofit")


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def _threads(self) -> int:
        """Waits a little for a first worker."""
        began = monotonic()
        while not (threads := sum(self._client.nthreads().values())):
            if monotonic() - began > WORKER_SECONDS:
                raise Refusal(f"The Dask scheduler at {self._address} has no workers.")
            checkpoint()
            sleep(POLL_SECONDS)
        return int(threads)

    def map(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], python_seconds: float
    ) -> Iterator[Outcome]:
        """Dask runs a task again if its worker dies, and the task then gives the same numbers."""
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        client, stage = self._client, Stage(task, items)
        try:
            ahead = max(TASKS_AHEAD, AHEAD_PER_THREAD * self._threads())
            # Sent once. Unlike scattered data, a task's result survives the loss of its worker.
            sent = client.submit(bytes, stage.packed, pure=False)
            futures = (client.submit(_run, _release(), sent, at) for at in range(len(items)))
            yield from in_order(futures, lambda future: stage.loads(self._result(future)), ahead)
        except KilledWorker:
            raise Refusal("One task ended several workers. They may lack memory.") from None
        except (OSError, CancelledError, ClosedClientError):
            raise Refusal(
                f"The connection to the Dask scheduler at {self._address} was lost. "
                "A study can be resumed, there or on this computer."
            ) from None

    def _result(self, future: Any) -> bytes:
        ended = threading.Event()
        future.add_done_callback(lambda _: ended.set())
        while not ended.wait(POLL_SECONDS):
            checkpoint()
            if self._client.status != "running":
                raise ConnectionError
        return bytes(future.result())


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise Refusal(
            "A cluster needs Dask, which is not installed. In Chronofit's folder and "
            'environment, run: pip install ".[cluster]"'
        ) from None
    # The client logs a traceback for what the refusals here say in a sentence.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        logging.getLogger(__name__).info("No connection to %s: %s", address, error)
        raise Refusal(
            f"No Dask scheduler answers at {address}. Check that it is running, and that the "
            "address is the one it printed, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        yield Cluster(client, address)
    finally:
        client.close()
