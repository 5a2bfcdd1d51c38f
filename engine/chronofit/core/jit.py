"""The one decorator for compiled code.

Kernels release the GIL and are never `parallel`: the job's pool runs them side by side.
"""

import hashlib
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_configuring = threading.Lock()
_USUAL = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_VECTOR = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "forceinline": True}


@cache
def _stamp(module: ModuleType | None) -> str:
    """A digest of the module's source, its constants and every module whose kernels it imports.

    numba watches only a kernel's own file, so its cache would outlive a change to a callee or
    an imported number. Import both by name (`from x import f`) for this to see them.
    The standalone application keeps the source of every module that imports this one.
    """
    if module is None:
        return ""
    used = {inspect.getmodule(item.py_func) for item in vars(module).values() if is_jitted(item)}
    callees = "".join(sorted(_stamp(other) for other in used - {module}))
    source = Path(inspect.getfile(module)).read_bytes()
    numbers = [item for item in vars(module).values() if isinstance(item, Number | np.ndarray)]
    constants = repr([*(np.asarray(item).tolist() for item in numbers), *_USUAL, *_VECTOR])
    return hashlib.sha256(source + (callees + constants).encode()).hexdigest()[:16]


def _compile(function: Function, **options: object) -> Function:
    with _configuring:
        usual = numba.config.CACHE_DIR
        folder = Path(usual or user_cache_path("chronofit")) / _stamp(inspect.getmodule(function))
        numba.config.CACHE_DIR = str(folder)
        jit = partial(numba.njit, **_USUAL, **options)
        try:
            return cast(Function, jit(cache=True)(function))
        except RuntimeError:  # This user can write to no folder that numba would cache in.
            return cast(Function, jit()(function))
        finally:
            numba.config.CACHE_DIR = usual


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code in the user's cache folder."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered into vector lanes. NaN and infinity still work.

    It is inlined into its callers. Otherwise they reach one copy of it when they have just been
    compiled and another when they come from the cache, and the copies round differently.
    """
    return _compile(function, **_VECTOR)


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever a kernel is missing from the cache and starts to compile."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            notify()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
