"""A stage of a job: one task and the items that it is run on, here or packed for elsewhere."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import lru_cache
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from chronofit.core.monitor import Outcome
from chronofit.trials.table import Trials

TASKS_AHEAD, POLL_SECONDS = 64, 0.05


def in_order(
    futures: Iterator[Any], outcome: Callable[[Any], Outcome], ahead: int = TASKS_AHEAD
) -> Generator[Outcome]:
    """Only some futures are made ahead, so that memory does not grow with their number."""
    started = deque(islice(futures, ahead))
    try:
        while started:
            yield outcome(started.popleft())
            started.extend(islice(futures, 1))
    finally:
        for future in started:
            future.cancel()


class _Parcel:
    """Pickles that refer to the data of a stage by number, so that no outcome carries them back."""

    def __init__(self, data: list[object]) -> None:
        self.data, self._places = data, {id(item): at for at, item in enumerate(data)}

    def dumps(self, value: object, *, gather: bool = False) -> bytes:
        from cloudpickle import Pickler

        def place(_: object, item: object) -> int | None:
            if gather and isinstance(item, np.random.Generator):
                raise TypeError("A task's random numbers would depend on what has run before it.")
            if gather and isinstance(item, np.ndarray | Trials) and id(item) not in self._places:
                self._places[id(item)] = len(self.data)
                self.data.append(item)
            return self._places.get(id(item))

        stream = BytesIO()
        type("Referring", (Pickler,), {"persistent_id": place})(stream).dump(value)
        return stream.getvalue()

    def loads(self, text: bytes) -> Any:
        methods = {"persistent_load": lambda _, place: self.data[place]}
        return type("Finding", (pickle.Unpickler,), methods)(BytesIO(text)).load()


class Stage(_Parcel):
    """`run_packed` takes `packed`, and `loads` reads what that gives."""

    def __init__(self, task: Callable[[Any], Any], items: Sequence[Any]) -> None:
        super().__init__([])
        work = self.dumps((task, items), gather=True)
        self.packed = pickle.dumps((self.data, work))


@lru_cache(maxsize=1)
def unpacked(packed: bytes) -> tuple[_Parcel, Any, Any]:
    import scipy.linalg  # noqa: F401 - it brings a BLAS of its own, to be limited too.

    threadpool_limits(1)
    data, work = pickle.loads(packed)
    parcel = _Parcel(data)
    task, items = parcel.loads(work)
    return parcel, task, items


def run_packed(packed: bytes, place: int) -> bytes:
    parcel, task, items = unpacked(packed)
    return parcel.dumps(task(items[place]))
