"""A job's tasks on a Dask cluster. Dask is an optional extra, imported only here."""

import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from itertools import islice
from time import monotonic, sleep
from typing import Any

from threadpoolctl import threadpool_limits

from chronofit.errors import Refusal
from chronofit.monitor import TASKS_AHEAD, Item, Outcome, checkpoint

CONNECT_SECONDS, WORKER_SECONDS, POLL_SECONDS = 4, 20, 0.1
AHEAD_PER_THREAD = 4


@cache
def _prepare() -> str:
    """Once in each worker. The number of BLAS threads changes the last digits."""
    import chronofit.catalogue  # noqa: F401 - loads every BLAS that is to be limited.

    threadpool_limits(1)
    return version("chronofit")


def _run(release: str, task: bytes, item: bytes) -> bytes:
    """Bytes go in and out, so that Dask reads nothing into the data that it carries."""
    import cloudpickle

    if _prepare() != release:
        raise Refusal(f"A worker has Chronofit {_prepare()}, and this computer has {release}.")
    return bytes(cloudpickle.dumps(pickle.loads(task)(pickle.loads(item))))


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

    def map(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """Dask runs a task again if its worker dies, and the task then gives the same numbers."""
        from cloudpickle import dumps
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        client, release = self._client, version("chronofit")
        started: deque[Any] = deque()
        try:
            ahead = max(TASKS_AHEAD, AHEAD_PER_THREAD * self._threads())
            # Sent once. Unlike scattered data, a task's result survives the loss of its worker.
            shared = client.submit(bytes, dumps(task), pure=False)
            waiting = (client.submit(_run, release, shared, dumps(it), pure=False) for it in items)
            started.extend(islice(waiting, ahead))
            while started:
                yield pickle.loads(self._result(started.popleft()))
                started.extend(islice(waiting, 1))
        except KilledWorker:
            raise Refusal("One task ended several workers. They may lack memory.") from None
        except (OSError, CancelledError, ClosedClientError) as error:
            raise Refusal(f"The Dask scheduler at {self._address} was lost ({error}).") from None
        finally:
            started.clear()

    def _result(self, future: Any) -> bytes:
        from distributed import wait

        while not future.done():
            checkpoint()
            if self._client.status != "running":
                raise ConnectionError("it closed the connection")
            with suppress(TimeoutError):
                wait([future], POLL_SECONDS)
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
