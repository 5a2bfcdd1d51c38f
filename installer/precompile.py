"""Compiles the kernels that the standalone application ships. chronofit.spec runs this.

python installer/precompile.py CACHE OUT

A kernel's argument types are known only once it is called. So everything in the catalogue is run on
a small simulated study, under each choice of each setting. What that leaves in the folder CACHE is
copied to OUT, and then compiled for the other targets too.
"""

import logging
import os
import shutil
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import pandas as pd
from numba.extending import is_jitted

import chronofit
from chronofit.analysis import Analysis
from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.core import jit
from chronofit.core.errors import Cancelled, Refusal
from chronofit.core.monitor import cancelled_by
from chronofit.designs.design import Design
from chronofit.settings import describe
from chronofit.trials.importing import import_data

PARTICIPANTS, MOST_TRIALS = 6, 420
CUT_OFFS = {"cutoff_fast_ms": 200, "cutoff_slow_ms": 2500}
"""Screening that makes likelihoods conditional, which has kernels of its own."""


class Patience:
    """Cancels a run that has stopped meeting new kernels. Times are seconds of CPU."""

    AT_FIRST, AFTER_COMPILING = 0.7, 10.0

    def __init__(self) -> None:
        self._end = time.process_time() + self.AT_FIRST

    def extend(self) -> None:
        self._end = time.process_time() + self.AFTER_COMPILING

    def is_set(self) -> bool:
        return time.process_time() > self._end


def attempt(work: Callable[[], object]) -> None:
    patience = Patience()
    with suppress(Cancelled, Refusal), cancelled_by(patience), jit.on_compile(patience.extend):
        work()


def variations(settings: type) -> Iterator[Mapping[str, object]]:
    """The defaults, every other choice of one setting at a time, and one design with a slope."""
    yield {}
    for item in describe(settings):
        for value in (False, True) if item.kind is bool else item.choices:
            if item.default not in (value, (value,)):
                yield {item.name: value}
    if designs := [item.name for item in describe(settings) if item.kind is Design]:
        yield {designs[0]: "~ 1 + progress"}


def simulated_studies() -> dict[str, pd.DataFrame]:
    studies = {}
    for name, simulator in SIMULATORS.items():
        trials = min(simulator.trials, MOST_TRIALS)
        study = chronofit.simulate(name, participants=PARTICIPANTS, trials=trials)
        studies[name] = study.assign(progress=study["trial"] / trials)
        for settings in variations(simulator.settings):
            attempt(partial(chronofit.simulate, name, settings, trials=trials))
    return studies


def studies_for(analysis: Analysis[Any, Any], studies: Mapping[str, pd.DataFrame]) -> list[Any]:
    """That of the analysis's own simulator, or else the first that it can analyse.

    A study with many responses is also given with two, for which a model may have other kernels.
    """
    for name in sorted(studies, key=lambda name: name != analysis.name):
        study = studies[name]
        if not analysis.unmet(import_data(study).trials):
            responses = [*study["response"].value_counts().index] if "response" in study else []
            if len(responses) > 2:
                return [study, study[study["response"].isin(responses[:2])]]
            return [study]
    print(f"No simulator makes data for '{analysis.name}'.", file=sys.stderr)
    return []


def run_catalogue() -> None:
    studies = simulated_studies()
    for name, analysis in ANALYSES.items():
        print(f"Compiling for {name}", flush=True)
        if analysis.warm:
            analysis.warm()
        if analysis.takes == "nothing":
            attempt(partial(chronofit.run, name, workers=1))
        elif analysis.takes == "trials":
            for study in studies_for(analysis, studies):
                for settings in (*variations(analysis.settings), CUT_OFFS):
                    attempt(partial(chronofit.run, name, study, settings, workers=1))


def kernels() -> set[Any]:
    modules = [module for name, module in sys.modules.items() if name.startswith("chronofit.")]
    return {item for module in modules for item in vars(module).values() if is_jitted(item)}


def _name(kernel: Any) -> str:
    return f"{kernel.py_func.__module__}.{kernel.__name__}"


def cached(kernel: Any) -> dict[tuple[Any, str], Path]:
    """The kernel's files in numba's cache, by their argument types and target."""
    files = kernel._cache._cache_file
    return {
        (signature, target): Path(files._data_path(name))
        for (signature, (_, target, _), _), name in files._load_index().items()
    }


def copy_to(out: Path) -> None:
    """For this process's target, every kernel with all the types that any target has met."""
    for kernel in sorted(kernels(), key=_name):
        for signature, _ in cached(kernel):
            key = signature, numba.config.CPU_NAME
            if key not in cached(kernel):
                kernel.compile(signature)
            path = out / jit.shipped_name(kernel.py_func, signature)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(zlib.compress(cached(kernel)[key].read_bytes()))


def main(cache: str, out: str, stage: str = "") -> None:
    """numba settles its cache and its target once, so each stage has a process of its own."""
    if stage == "run":
        logging.getLogger("chronofit").setLevel(logging.ERROR)
        run_catalogue()
        if missed := sorted(_name(kernel) for kernel in kernels() if not cached(kernel)):
            print(f"Not reached, so compiled on first use: {', '.join(missed)}", file=sys.stderr)
    elif stage == "copy":
        copy_to(Path(out))
    else:
        shutil.rmtree(out, ignore_errors=True)
        command = [sys.executable, __file__, cache, out]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([*command, "run"], env=environment, check=True)
        for target in jit.TARGETS:
            print(f"Compiling for {target}", flush=True)
            environment["NUMBA_CPU_NAME"] = target
            subprocess.run([*command, "copy"], env=environment, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
