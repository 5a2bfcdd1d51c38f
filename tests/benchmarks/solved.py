"""The first-passage solver: against closed forms, against PyDDM, and on real data.

python -m tests.benchmarks.solved accuracy|flanker|simon|maxima
python -m tests.benchmarks.solved agreement|speed PYTHON_WITH_PYDDM [conflict,linear,exponential]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import chronofit
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import feasible, local_maximum, maximise, slsqp
from chronofit.models.conflict import Conflict
from chronofit.models.diffusion.collapsing import Collapsing
from chronofit.models.diffusion.model import Diffusion
from tests.benchmarks.diffusion_maxima import DATA, dataset
from tests.benchmarks.lba import least_cpu
from tests.tasks.likelihoods import task_of
from tests.tasks.test_conflict import delta_plot
from tests.tasks.test_solved import central, curves

_CLOSING = {"a": 1.6, "v": 1.2, "ter": 0.3, "st": 0.1, "collapse": 0.6}
_HELD = {"sv": 0, "sw": 0, "w": 0.5}
CASES = {
    "conflict": (Conflict(), {item.name: item.default for item in Conflict.parameters}, {}),
    "linear": (Collapsing("linear"), _CLOSING, _HELD),
    "exponential": (Collapsing("exponential"), _CLOSING, _HELD),
}
"""The model, the values that are fitted, and those that PyDDM cannot or need not fit."""


def accuracy(sets=400):
    """The largest relative error of the density over each response's central 99%."""
    random, rows = np.random.default_rng(0), []
    for _ in range(sets):
        ranges = {"a": (0.6, 3), "v": (-6, 6), "w": (0.3, 0.7)}
        given = {name: random.uniform(*ends) for name, ends in ranges.items()}
        spreads = {"sv": 2, "sw": 0.5, "st": 0.25}
        given |= {x: random.uniform(0, most) * random.integers(2) for x, most in spreads.items()}
        times = 0.3 - given["st"] / 2 + np.geomspace(0.002, 40, 300)
        cdf, exact = (curves(Diffusion(), name, times, **given) for name in ("cdf", "density"))
        solved = curves(Collapsing("linear"), "density", times, **given, collapse=0)
        kept = central(cdf) & (cdf[:, -1:] > 1e-4)
        rows.append((abs(given["v"]) * given["a"], np.abs(solved[kept] / exact[kept] - 1).max()))
    table = pd.DataFrame(rows, columns=["a |v|", "error"])
    errors = (100 * table["error"]).groupby(pd.cut(table["a |v|"], [0, 4, 8, 12, 18]))
    print(errors.agg(["size", "median", "max", lambda x: (x > 0.1).sum()]).to_string())


def _ask(python, kind, values, trials, step=None):
    request = {"kind": kind, "values": values, "trials": trials.to_dict("list"), "step": step}
    command = [python, Path(__file__).with_name("solved_peer.py")]
    return json.loads(subprocess.check_output(command, input=json.dumps(request), text=True))


def agreement(python, kinds=CASES):
    """With PyDDM at steps of 0.1 and 0.05 ms, extrapolated."""
    for kind in kinds:
        model, values, held = CASES[kind]
        for change in ({}, {"tau": 0.03} if kind == "conflict" else {"collapse": 1.2}):
            times, given = np.linspace(0.2, 2.2 if held else 1.0, 200), values | change
            ours, cdf = (curves(model, x, times, -1.0, **given, **held) for x in ("density", "cdf"))
            trials = pd.DataFrame(
                {"rt": [*times, *times], "upper": np.repeat([0, 1], 200), "sign": -1}
            )
            theirs = np.reshape(_ask(python, kind, given, trials)["ours"], (2, -1))
            errors = np.abs(ours / theirs - 1)[central(cdf)]
            print(f"{kind} {change}: median {np.median(errors):.4%}, most {errors.max():.4%}")


def speed(python, kinds=CASES):
    """1,000 trials. PyDDM has its default search, its default step and a finer one, and the
    shortest duration that holds the trials. It computes no standard errors."""
    for kind in kinds:
        _, values, held = CASES[kind]
        name, bound = ("diffusion", {"bound": kind}) if held else (kind, {})
        data = chronofit.simulate(name, values | bound, trials=1000)
        plain = bound | held | dict.fromkeys(values, "~ 1") | {"contaminants": "none"}
        (usual, _), (same, result) = (
            least_cpu(lambda it=(name, data, given): chronofit.run(*it, workers=1))
            for given in (bound, plain)
        )
        fitted = result.estimates.set_index("parameter")["estimate"][list(values)].to_dict()
        trials = pd.DataFrame({"rt": data["rt_ms"] / 1000, "sign": 0})
        trials["upper"] = data.get("correct", data["response"] == "1").astype(int)
        if not held:
            trials["sign"] = np.where(data["congruency"] == "congruent", 1, -1)
        print(f"{kind}: the same model {same:.3f} s, the default {usual:.3f} s.")
        for step in (0.005, 0.002):
            answer = _ask(python, kind, fitted, trials, step)
            ours, theirs = (np.log(answer[side]).sum() for side in ("ours", "theirs"))
            print(
                f"  PyDDM at {step}: {answer['seconds']:.1f} s ({answer['seconds'] / same:.0f}x). "
                f"Log-likelihood {ours:.2f} (by our solver {result.fits['loglik'].item():.2f}), "
                f"against {theirs:.2f}.",
                flush=True,
            )
        times = []
        for seed in range(2, 12):
            data = chronofit.simulate(name, values | bound, trials=1000, seed=seed)
            began = time.process_time()
            chronofit.run(name, data, bound, workers=1)
            times.append(time.process_time() - began)
        print(f"  Ten more at default settings: {np.median(times):.2f} s, at most {max(times):.2f}")


def flanker():
    file = DATA / "ulrich2015_flanker.csv"
    conflict = chronofit.run("conflict", file, workers=1)
    group = conflict.estimates.query("scope == 'group'")
    print(group[["parameter", "estimate", "lower", "upper", "flags"]].round(3).to_string())
    print("Delta plot, data and model:", *(x.round(1) for x in delta_plot(conflict, "")), sep="\n")
    own = conflict.fits.query("scope == 'participant'")
    for designs in ({}, {"v": "~ 0 + Cond"}, {"v": "~ 0 + Cond", "ter": "~ 0 + Cond"}):
        rival = chronofit.run("diffusion", file, designs, workers=1).fits
        gains = rival.query("scope == 'participant'")["aic"].to_numpy() - own["aic"].to_numpy()
        print(f"{designs}: better for {(gains > 0).sum()} of {len(gains)}, by {gains.sum():.0f}")


def simon():
    """Ulrich et al.'s Simon task has a pulse that peaks at about 35 ms."""
    values = {"a": "0.87+-0.1", "v": "5.4+-0.9", "amplitude": "0.13+-0.03", "tau": "0.035+-0.008"}
    data = chronofit.simulate("conflict", values, participants=16, trials=336, fast=0.01, slow=0.01)
    result = chronofit.run("conflict", data, workers=1)
    group = result.estimates.query("scope == 'group'")
    print(group[["parameter", "estimate", "lower", "upper", "flags"]].round(3).to_string())
    print("Delta plot, data and model:", *(x.round(1) for x in delta_plot(result, "")), sep="\n")


def maxima(starts=6, people=8):
    """How often the search ends below the best of random starts, on real data."""
    random = np.random.default_rng(1)
    for name, file, settings in (
        ("conflict", "ulrich2015_flanker", {}),
        ("racing-diffusion", "cavanagh2011", {}),
        ("diffusion", "cavanagh2011", {"bound": "linear"}),
        ("diffusion", "med_dec", {"bound": "exponential"}),
    ):
        trials = dataset(file, people).chosen
        task, gaps = task_of(name, trials, settings), []
        for rows in trials.people.values():
            objective = Objective(task.likelihood(rows))
            layout, first = objective.layout, objective.likelihood.starts()[0]
            moved = (first * random.lognormal(0, 0.3, (len(first), 1)) for _ in range(starts))
            tops = [slsqp(objective, feasible(objective, layout.nearest(it))) for it in moved]
            best = local_maximum(objective, max(tops, key=lambda top: top.loglik).coefficients)
            gaps.append(best.loglik - maximise(objective).loglik)
        below = np.sum(np.greater(gaps, 0.1))
        print(f"{name} {settings}: {below} of {len(gaps)} over 0.1 below, worst {max(gaps):.2f}")


if __name__ == "__main__":
    name, *rest = sys.argv[1:]
    globals()[name](*rest[:1], *(text.split(",") for text in rest[1:]))
