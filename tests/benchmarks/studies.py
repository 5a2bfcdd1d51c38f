"""The presets, the simulator against rtdists, memory, and Dask against threads.

python -m tests.benchmarks.studies [PRESET | simulator | memory | dask ...]
"""

import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np

import chronofit
from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.models.diffusion.density import predict
from chronofit.models.diffusion.simulate import draw
from chronofit.running.jobs import Job, execute
from chronofit.settings import build
from chronofit.trials.table import Trials
from tests.planning.loopback import loopback_cluster

PRESETS = {name: tool for tool in ("power", "recovery") for name in ANALYSES[tool].presets}
TRUTH = {"a": 1.6, "v": 1, "ter": 0.3, "sv": 0.8, "sw": 0.625, "st": 0.1}
RTDISTS = """library(rtdists)
cat(system.time(for (i in 1:{calls})
  rdiffusion({size}, a=1.6, v=1, t0=0.25, z=0.8, sv=0.8, sz=1, st0=0.1))[["user.self"]])"""
OBSERVERS = {"simulate": "psychometric: noise=0.6+-0.1", "trials": 5000}


def preset(name):
    began = time.process_time()
    result = chronofit.run(PRESETS[name], preset=name, workers=1)
    print(f"{name}, {time.process_time() - began:.0f} s of CPU\n{result}")
    for table in {"power", "recovery", "confusion"} & result.tables.keys():
        print(result.tables[table].iloc[:, 2:].round(4).to_csv(index=False), flush=True)


def simulator():
    model, random = SIMULATORS["diffusion"], np.random.default_rng(1)
    settings = build(model.settings, TRUTH)
    seconds, upper = draw(np.repeat(settings.values, 10**6, axis=1), random)
    grid = np.quantile(seconds, np.linspace(0.001, 0.999, 500))
    seen = [np.searchsorted(np.sort(seconds[upper == side]), grid) / 10**6 for side in (0, 1)]
    gap = np.abs(seen - predict(settings.values, grid, 0, np.array([[False], [True]]))).max()
    print(f"Largest gap from the CDF in a million trials: {gap:.5f}; chance allows 0.00136")
    for size, calls in ((1_000_000, 1), (250, 100)) if shutil.which("Rscript") else ():
        began = time.process_time()
        for _ in range(calls):
            model.draw(settings, size, random)
        ours = time.process_time() - began
        script = RTDISTS.format(size=size, calls=calls)
        peer = float(subprocess.check_output(["Rscript", "-e", script]))
        rates = f"{size * calls / ours:,.0f} trials/s, rtdists {size * calls / peer:,.0f}"
        print(f"In calls of {size:,}: {rates}: {peer / ours:.1f}x")


def memory():
    chronofit.run("recovery", settings=OBSERVERS, replicates=1)
    for replicates in (100, 1000):
        tracemalloc.start()
        chronofit.run("recovery", settings=OBSERVERS, replicates=replicates, workers=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{replicates * OBSERVERS['trials']:,} trials: a peak of {peak / 1e6:.1f} MB")


def same(one, other):
    tables = all(table.equals(other.tables[name]) for name, table in one.tables.items())
    return "identical" if tables and list(one.tables) == list(other.tables) else "DIFFERENT"


def dask():
    with loopback_cluster() as cluster:
        address = cluster.scheduler_address
        for name, analysis in ANALYSES.items():
            if analysis.takes != "trials":
                continue
            models = sorted(SIMULATORS, key=lambda model: model != name)
            samples = (chronofit.simulate(it, participants=4, trials=600) for it in models)
            data = next(it for it in samples if not analysis.unmet(Trials(it.assign(excluded=""))))
            values = {"resamples": 20} | ({"effort": 0.1} if name == "lca" else {})
            both = (chronofit.run(name, data, values, scheduler=at) for at in ("", address))
            print(f"{name}: {same(*both)}", flush=True)
        tool, done = ANALYSES["recovery"], []
        job = Job(tool, build(tool.settings, OBSERVERS | {"replicates": 200}))

        def kill_midway(share):
            done.append(share)
            if len(done) == 100:
                os.kill(cluster.workers[0].pid, signal.SIGKILL)

        killed = execute(job, on_advance=kill_midway, scheduler=address)
        print(f"recovery, with a worker killed midway: {same(execute(job), killed)}")


if __name__ == "__main__":
    others = {"simulator": simulator, "memory": memory, "dask": dask}
    for wanted in sys.argv[1:] or [*others, *PRESETS]:
        others[wanted]() if wanted in others else preset(wanted)
