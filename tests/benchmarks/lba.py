"""The LBA: speed against rtdists with nlminb, recovery by trial count, and the maxima reached.

python -m tests.benchmarks.lba [speed|recovery|maxima]       speed needs R with rtdists
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import feasible, local_maximum, maximise, slsqp
from chronofit.running.jobs import Job, execute
from chronofit.settings import build
from chronofit.trials.dataset import Dataset
from chronofit.trials.table import Trials
from tests.benchmarks.diffusion_maxima import CASES, dataset
from tests.tasks.likelihoods import likelihood_of, task_of

PLAIN = {"contaminants": "none", "A": "~ 1"}
PEER = """
suppressMessages(library(rtdists))
given <- commandArgs(TRUE); d <- read.csv(given[1]); start <- as.numeric(given[-1])
cost <- function(p) -sum(log(pmax(1e-200, dLBA(d$rt, d$response, A = p[5], b = p[5] + p[3],
  t0 = p[4], mean_v = p[2] + c(-1, 1) * p[1] / 2, sd_v = c(1, 1), silent = TRUE))))
spent <- system.time(fit <- nlminb(start, cost, lower = c(-50, -10, 0.01, 0, 1e-4),
  upper = c(50, 50, 100, min(d$rt), 100)))
cat(spent[["user.self"]], -fit$objective)
"""


def least_cpu(work):
    times = []
    for _ in range(5):
        began = time.process_time()
        outcome = work()
        times.append(time.process_time() - began)
    return min(times), outcome


def speed():
    """Both start from our first start. The peer computes estimates only."""
    rows = []
    for size, seed in [(1000, seed) for seed in range(5)] + [(100, 0), (20_000, 0)]:
        frame = chronofit.simulate("lba", v=1.8, trials=size, seed=seed)
        trials = Trials(frame.assign(excluded=""))
        likelihood = likelihood_of("lba", trials, **PLAIN)
        search, best = least_cpu(lambda it=likelihood: maximise(Objective(it)))
        job = Job(ANALYSES["lba"], build(ANALYSES["lba"].settings, PLAIN), Dataset(trials))
        whole = least_cpu(lambda job=job: execute(job, workers=1))[0]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "trials.csv"
            columns = {"rt": frame["rt_ms"] / 1000, "response": frame["correct"].astype(int) + 1}
            pd.DataFrame(columns).to_csv(file)
            command = ["Rscript", "-e", PEER, file, *map(str, likelihood.starts()[0][:5, 0])]
            peer, loglik = map(float, subprocess.check_output(command, text=True).split())
        rows.append((size, peer, search, peer / search, whole, peer / whole, best.loglik - loglik))
    names = ["trials", "peer, s", "search, s", "ratio", "whole job, s", "ratio", "log L gained"]
    print(pd.DataFrame(rows, columns=names).round(4).to_string(index=False))


def recovery(people=60):
    """Default fits of people who differ, with 1% fast and 1% slow contaminants."""
    model = "lba: v=2+-0.5; v_mean=2.2+-0.3; B=1+-0.2; ter=0.2+-0.03; A=0.6+-0.15"
    table = chronofit.run(
        "recovery", simulate=f"{model}; fast=0.01; slow=0.01", trials=(40, 100, 400, 1000),
        participants=people, replicates=1, workers=1,
    ).tables["recovery"].query("estimate_of == 'participant' and true > 0.05")  # fmt: skip
    table = table.assign(percent=100 * table["bias"] / table["true"])
    wanted = ["percent", "correlation", "coverage", "not_estimated"]
    print(table.set_index(["parameter", "trials"])[wanted].sort_index().round(2).to_string())


def maxima(starts=10, people=12):
    """How often the search ends below the best of random starts, on real data.

    A top at which B has shrunk to nothing fits the fastest responses with a spike, and is left out.
    """
    random = np.random.default_rng(1)
    for name, (file, settings) in CASES.items():
        settings = {{"a": "B"}.get(key, key): value for key, value in settings.items()}
        trials = dataset(file, people).chosen
        task, gaps = task_of("lba", trials, settings), []
        for rows in trials.people.values():
            objective = Objective(task.likelihood(rows))
            layout, first = objective.layout, objective.likelihood.starts()[0]
            moved = (first * random.lognormal(0, 0.5, (len(first), 1)) for _ in range(starts))
            tops = [slsqp(objective, feasible(objective, layout.nearest(it))) for it in moved]
            tops = [
                top
                for top in tops
                if layout.named(layout.values(top.coefficients))["B"].min() > 0.05
            ] or [maximise(objective)]
            best = local_maximum(objective, max(tops, key=lambda top: top.loglik).coefficients)
            gaps.append(best.loglik - maximise(objective).loglik)
        below = np.sum(np.greater(gaps, 0.1))
        print(f"{name}: {below} of {len(gaps)} end over 0.1 below, the worst by {max(gaps):.2f}")


if __name__ == "__main__":
    for benchmark in (speed, recovery, maxima):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
