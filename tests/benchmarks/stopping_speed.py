"""The mixture estimator against plain SciPy, workers against one, and the real data sets.

python -m tests.benchmarks.stopping_speed
"""

import resource
import runpy
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import chronofit
from tests.benchmarks.stopping_studies import group_fit, simulated

SHARED = Path(__file__).resolve().parents[3] / "shared"


def seconds(work, *arguments, clock=time.perf_counter, **options):
    started = clock()
    work(*arguments, **options)
    return clock() - started


def refits():
    peer, random = (
        runpy.run_path(str(SHARED / "baselines/mixture_fit.py")),
        np.random.default_rng(0),
    )

    def peer_refit(people):
        drawn = [people[at] for at in random.integers(len(people), size=len(people))]
        peer["fit"](drawn, lambda delay_ms: 1.0 * (delay_ms[:, None] == [83, 100, 117, 133]))

    for participants, trials in ((1, 840), (14, 840), (14, 8400), (200, 300)):
        fit = group_fit("mms", simulated("mms", 7, participants=participants, trials=trials))
        fit.resample(20, random)
        ours = seconds(fit.resample, 300, random, clock=time.process_time) / 300
        people = [peer["Person"](one.go_ms, one.rt_ms, one.delay_ms) for one in fit.people]
        theirs = np.mean([seconds(peer_refit, people, clock=time.process_time) for _ in range(10)])
        print(
            f"{participants} x {trials} trials: a refit takes {1000 * ours:.2f} ms against "
            f"{1000 * theirs:.1f} ms, {theirs / ours:.0f}x"
        )


def workers():
    data = chronofit.import_trials(SHARED / "data/stopping/zandbelt.csv")
    chronofit.run("stopping", data, resamples=20)
    one, two = (
        min(seconds(chronofit.run, "stopping", data, workers=n) for _ in range(2)) for n in (1, 2)
    )
    print(f"zandbelt: {one:.1f} s on one worker and {two:.1f} s on two, {one / two:.2f}x")


def real_data():
    for name in ("zandbelt", "bissett_selective", "eisenberg"):
        path = SHARED / f"data/stopping/{name}.csv"
        times = [f"resamples=0 {seconds(chronofit.run, 'stopping', path, resamples=0):.1f} s"]
        for analysis in ("stopping", "ssrt", "strategy", "stop-race"):
            times.append(f"{analysis} {seconds(chronofit.run, analysis, path):.1f} s")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{name}: {', '.join(times)}; peak memory so far {peak:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        refits()
    workers()
    real_data()
