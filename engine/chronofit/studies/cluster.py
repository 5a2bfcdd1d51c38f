"""A job's tasks on a Dask cluster. Dask is an optional extra, imported only here."""

import logging
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache
from importlib.metadata import version
from io import BytesIO
from itertools import islice
from time import monotonic, sleep
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from chronofit.errors import Refusal
from chronofit.monitor import TASKS_AHEAD, Item, Outcome, checkpoint
from chronofit.trials.table import Trials

CONNECT_SECONDS, WORKER_SECONDS, POLL_SECONDS = 4, 20, 0.1
AHEAD_PER_THREAD = 4


class _Parcel:
    """Pickles that refer to the data of a stage by number, so that no outcome carries them back."""

    def __init__(self, data: list[object]) -> None:
        self.data, self._places = data, {id(item): at for at, item in enumerate(data)}

    def dumps(self, value: object, *, gather: bool = False) -> bytes:
        from cloudpickle import Pickler

        def place(_: object, item: object) -> int | None:
            if gather and isinstance(item, np.ndarray | Trials) and id(item) not in self._places:
                self._places[id(item)] = len(self.data)
                self.data.append(item)
            return self._places.get(id(item))

        stream = BytesIO()
        type("Referring", (Pickler,), {"persistent_id": place})(stream).dump(value)
        return stream.getvalue()

    def loads(self, text: bytes) -> Any:
        found = {"persistent_load": lambda _, place: self.data[place]}
        return type("Finding", (pickle.Unpickler,), found)(BytesIO(text)).load()


@lru_cache(maxsize=1)
def _unpacked(release: str, stage: bytes) -> tuple[_Parcel, Any, Any]:
    """Once for each stage of a job, in each worker."""
    import scipy.linalg  # noqa: F401 - it brings a BLAS of its own, to be limited too.

    if (own := version("chronofit")) != release:
        raise Refusal(f"A worker has Chronofit {own}, and this computer has {release}.")
    threadpool_limits(1)
    data, work = pickle.loads(stage)
    parcel = _Parcel(data)
    task, items = parcel.loads(work)
    return parcel, task, items


def _run(release: str, stage: bytes, place: int) -> bytes:
    parcel, task, items = _unpacked(release, stage)
    return parcel.dumps(task(items[place]))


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
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        client, release, parcel = self._client, version("chronofit"), _Parcel([])
        work = parcel.dumps((task, items), gather=True)
        started: deque[Any] = deque()
        try:
            ahead = max(TASKS_AHEAD, AHEAD_PER_THREAD * self._threads())
            # Sent once. Unlike scattered data, a task's result survives the loss of its worker.
            stage = client.submit(bytes, pickle.dumps((parcel.data, work)), pure=False)
            waiting = (client.submit(_run, release, stage, at) for at in range(len(items)))
            started.extend(islice(waiting, ahead))
            while started:
                yield parcel.loads(self._result(started.popleft()))
                started.extend(islice(waiting, 1))
        except KilledWorker:
            raise Refusal("One task ended several workers. They may lack memory.") from None
        except (OSError, CancelledError, ClosedClientError):
            raise Refusal(
                f"The connection to the Dask scheduler at {self._address} was lost. "
                "A study can be resumed, there or on this computer."
            ) from None
        finally:
            started.clear()  # Dask drops the tasks that nobody waits for.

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
