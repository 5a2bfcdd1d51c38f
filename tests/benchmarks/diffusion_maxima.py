"""How far diffusion fits of real data end below the best maximum that random starts find.

python -m tests.benchmarks.diffusion_maxima [STARTS] [PEOPLE_A_SET]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from chronofit.api import load
from chronofit.catalogue import ANALYSES
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import feasible, local_maximum, slsqp
from chronofit.running.jobs import Job, execute
from chronofit.settings import build
from tests.tasks.likelihoods import task_of

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "choice"
BY_INSTRUCTION = {"a": "~ 0 + condition", "ter": "~ 0 + condition", "v": "~ 0 + frequency"}
CASES = {
    "speed_acc": ("speed_acc", {}),
    "speed_acc, designs": ("speed_acc", BY_INSTRUCTION),
    "flanker": ("ulrich2015_flanker", {}),
    "cavanagh": ("cavanagh2011", {}),
    "cavanagh, designs": ("cavanagh2011", {"v": "~ 0 + stim", "a": "~ 0 + C(dbs)"}),
    "med_dec": ("med_dec", {}),
    "med_dec, designs": ("med_dec", {"v": "~ 0 + classification:difficulty"}),
    "speed_acc, responses": ("speed_acc", {"upper": "word", "v": "~ 0 + stim_cat"}),
    "flanker, designs": ("ulrich2015_flanker", {"v": "~ 0 + Cond", "ter": "~ 0 + Cond"}),
    "med_dec, responses": ("med_dec", {"upper": "blast", "v": "~ 0 + classification"}),
}
FREE = dict.fromkeys(("sv", "sw", "st"), "~ 1")


def dataset(file, people):
    reading = {"map": {"participant": "id,group"}} if file == "med_dec" else {}
    data = load(DATA / f"{file}.csv", {}, reading, False)
    return replace(data, left_out=frozenset([*data.trials.people][people:]))


def best_of(model, starts, random):
    objective, layout, tops = Objective(model), model.layout, []
    for _ in range(starts):
        values = model.starts()[0]
        values[:2] *= random.uniform(0.7, [[1.5], [2.2]])
        values[3] *= random.uniform(0.7, 1.4)
        values[4:6] = random.uniform(0.05, [[2.5], [0.9]])
        values[6] = values[3].mean() * random.uniform(0.02, 1.3)
        values[7:] = random.uniform(0, 0.25, (2, 1)) ** 2
        tops.append(slsqp(objective, feasible(objective, layout.nearest(values)), None, 1e-3))
    return local_maximum(objective, max(tops, key=lambda top: top.loglik).coefficients).loglik


def models(data, settings):
    task = task_of("diffusion", data.chosen, settings)
    return [task.likelihood(rows) for rows in data.chosen.people.values()]


def reached(data, settings):
    job = Job(ANALYSES["diffusion"], build(ANALYSES["diffusion"].settings, settings), data)
    return execute(job, workers=1).fits["loglik"].to_numpy()


if __name__ == "__main__":
    given, random, rows = dict(enumerate(map(int, sys.argv[1:]))), np.random.default_rng(1), {}
    for name, (file, settings) in CASES.items():
        data = dataset(file, given.get(1, 100))
        best = np.array([best_of(it, given.get(0, 30), random) for it in models(data, settings)])
        for label, more in {"default": {}, "all free": FREE}.items():
            gaps = best - reached(data, settings | more)
            rows[name, label] = len(gaps), (gaps > 0.1).sum(), gaps.max().round(2)
    print(pd.DataFrame(rows, ["fits", "over 0.1 below", "worst"]).T.to_string())
