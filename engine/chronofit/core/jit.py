"""The one decorator for compiled code.

Kernels release the GIL and are never `parallel`: the job's pool runs them side by side.
"""

import hashlib
import inspect
import pickle
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features, get_process_triple
from numba.core import event
from numba.core.compiler import CompileResult
from numba.extending import is_jitted
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

SHIPPED = Path(__file__).with_name("compiled")
"""Only the standalone application has this folder, which installer/precompile.py fills."""

_X86_TARGETS = {
    "x86-64-v4": ("avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"),
    "x86-64-v3": ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
    "x86-64-v2": (),  # NumPy needs as much.
}
TARGETS = _X86_TARGETS if get_process_triple().startswith("x86_64") else {"generic": ()}
"""The instruction sets that kernels are compiled for, the fastest first, and what each needs."""

_configuring = threading.Lock()
_USUAL = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_VECTOR = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "forceinline": True}


def _choose_target() -> None:
    """Compile for a family of processors, unless NUMBA_CPU_NAME names one.

    Code tuned to one model would not run on every other, and would order its sums differently, so
    the standalone application and Python would disagree in the last digits.
    """
    numba.config.CPU_NAME = numba.config.CPU_NAME or next(
        name
        for name, needs in TARGETS.items()
        if all(get_host_cpu_features().get(feature) for feature in needs)
    )
    if numba.config.CPU_NAME in TARGETS:
        # LLVM would leave half of each AVX-512 register unused, which halves the LCA's speed.
        wide = numba.config.CPU_NAME == "x86-64-v4"
        numba.config.CPU_FEATURES = "-prefer-256-bit" if wide else ""


_choose_target()


def shipped_name(function: Callable[..., Any], signature: object) -> Path:
    """Where in `SHIPPED` the machine code for these argument types and this target lies."""
    described = f"{function.__module__}.{function.__qualname__}{signature}"
    digest = hashlib.sha256(described.encode()).hexdigest()[:16]
    return Path(numba.config.CPU_NAME, f"{function.__name__}-{digest}.nbc.z")


class _ShippedFirst:
    """A kernel's cache, which looks among the shipped kernels before it looks among the user's."""

    def __init__(self, function: Callable[..., Any], users_cache: Any) -> None:
        self._function, self._users_cache = function, users_cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._users_cache, name)

    def load_overload(self, signature: object, context: Any) -> Any:
        path = SHIPPED / shipped_name(self._function, signature)
        if not path.exists():
            return self._users_cache.load_overload(signature, context)
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(zlib.decompress(path.read_bytes())))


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
            compiled = jit(cache=True)(function)
        except RuntimeError:  # This user can write to no folder that numba would cache in.
            compiled = jit()(function)
        finally:
            numba.config.CACHE_DIR = usual
    if SHIPPED.is_dir():
        compiled._cache = _ShippedFirst(function, compiled._cache)
    return cast(Function, compiled)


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
