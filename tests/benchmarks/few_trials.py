"""The default diffusion fit against EZ, from short sessions to long ones, on simulated groups.

python -m tests.benchmarks.few_trials [TRIALS,...] [PEOPLE_IN_ALL] [SEED] [WORLD,...]
"""

import sys

import numpy as np
import pandas as pd

import chronofit
from chronofit.models.diffusion.simulate import draw

PEOPLE = 30
NAMES = ["a", "v", "ter"]
WORLDS = {
    "plain": {},
    "sv": {"sv": 1.0},
    "st": {"st": 0.15},
    "all": {"sv": 1.0, "sw": 0.3, "st": 0.15},
    "wide": {"sv": 0.8, "sw": 0.6, "st": 0.1},
    "dirty": {"sv": 0.6, "sw": 0.2, "st": 0.1, "strays": 0.025},
}


def group(trials, random, people=PEOPLE, means=(1.4, 1.8, 0.32), sv=0, sw=0, st=0, strays=0):
    """Trials, and each person's a, v and ter. There are `strays` of either kind, fast and slow."""
    truth = random.normal(means, [0.18, 0.4, 0.04], (people, 3))
    a, v, ter = truth.repeat(trials, axis=0).T
    seconds, correct = draw(np.array(np.broadcast_arrays(a, v, 0.5, ter, sv, sw, st)), random)
    kind = random.random(len(seconds))
    fast, slow = kind < strays, kind > 1 - strays
    seconds[fast] = random.uniform(0.05, 0.25, fast.sum())
    seconds[slow] = random.uniform(2, 5, slow.sum())
    correct[fast | slow] = random.random((fast | slow).sum()) < 0.5
    names = [f"s{number:03}" for number in range(people)]
    columns = {"rt_ms": (1000 * seconds).round(), "correct": correct.astype(int)}
    frame = pd.DataFrame({"participant": np.repeat(names, trials), **columns})
    return frame, pd.DataFrame(truth, names, NAMES)


def scores(frame, truth, **settings):
    """The group means' errors in %; and of v, its correlation, coverage and flags of misfit."""
    table = chronofit.run("diffusion", frame, settings, workers=1).estimates
    means = table.query("scope == 'group'").set_index("parameter").loc[NAMES]
    drifts = table.query("scope == 'participant' and parameter == 'v'").set_index("participant")
    errors = 100 * (means["estimate"] / truth.mean() - 1)
    inside = truth["v"].between(drifts["lower"], drifts["upper"])
    missed = 100 * drifts["flags"].str.contains("misses").mean()
    correlation = drifts["estimate"].corr(truth["v"])
    return {**errors, "r": correlation, "covered": 100 * inside.mean(), "misses": missed}


def study(world, trials, random, **more):
    frame, truth = group(trials, random, **WORLDS[world], **more)
    return scores(frame, truth) | {"r of EZ": scores(frame, truth, method="ez")["r"]}


if __name__ == "__main__":
    given = dict(enumerate(sys.argv[1:]))
    random = np.random.default_rng(int(given.get(2, 1)))
    rows = {}
    for trials in map(int, given.get(0, "40,100,300,1000").split(",")):
        for world in given.get(3, ",".join(WORLDS)).split(","):
            studies = range(int(given.get(1, 150)) // PEOPLE)
            table = pd.DataFrame([study(world, trials, random) for _ in studies])
            rows[trials, world] = {**table.mean(), "SD of v's error": table["v"].std()}
    print(f"Means over studies of {PEOPLE}: errors of group means in %, and v's r and coverage")
    print(pd.DataFrame(rows).T.round(2).to_string())
