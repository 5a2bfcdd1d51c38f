"""The diffusion fit against hddm-wfpt with SLSQP, in CPU time on one core.

pip install hddm-wfpt; python -m tests.benchmarks.diffusion_speed [--large]

Both maximise the plain likelihood.
Ours is the whole job, with standard errors, checks and figures. The peer gets our first start and
our limits, and computes estimates only. Its optimum is scored by our likelihood.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from hddm_wfpt import wfpt
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import chronofit
from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import feasible
from chronofit.models.diffusion.simulate import draw
from chronofit.running.jobs import Job, execute
from chronofit.settings import build
from chronofit.trials.dataset import Dataset
from chronofit.trials.table import Trials
from tests.tasks.likelihoods import task_of

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "choice"
TRUTH = {"a": 1.6, "v": (0, 1, 2, 3), "sv": 0.8, "sw": 0.625, "st": 0.1}
PRECISION = 1e-4, 2, 2, 1, 1e-3


def table(frame):
    frame = frame.assign(participant=frame.get("id", 1), rt_ms=1000 * frame["rt"], excluded="")
    frame = frame.drop(columns=["rt", "id"], errors="ignore").reset_index(drop=True)
    return Trials(frame.astype({"participant": str, "response": str}))


def simulated(trials):
    return Trials(
        chronofit.simulate("diffusion", TRUTH, trials=trials, participants=1).assign(excluded="")
    )


def with_covariate():
    random = np.random.default_rng(1)
    x = random.uniform(0, 3, 1000)
    seconds, upper = draw(np.array(np.broadcast_arrays(1.6, x, 0.5, 0.3, 0.8, 0.625, 0.1)), random)
    return table(pd.DataFrame({"x": x, "rt": seconds, "response": upper.astype(int)}))


def peer(likelihood, outliers):
    """CPU seconds, and the log-likelihood of its estimate without contaminants."""
    objective, choices = Objective(likelihood), likelihood.session
    layout = objective.layout
    start = feasible(objective, layout.nearest(objective.likelihood.starts()[0]))
    signed = np.where(choices.upper, choices.seconds, -choices.seconds)
    by_trial = layout.matrices["v"].by_trial
    cells = [signed[layout.cell == cell] for cell in range(0 if by_trial else len(layout.first))]

    def cost(x):
        values, share = layout.bounded(x[: layout.k]), x[-1] if outliers else 0
        if by_trial:
            a, _, w, ter, sv, sw, st = values[:, 0]
            drifts = values[1, layout.cell]
            total = wfpt.wiener_like_multi(
                signed, drifts, sv, a, w, sw, ter, st, 1e-4, ["v"], *PRECISION[1:]
            )
        else:
            total = sum(
                wfpt.wiener_like(times, v, sv, a, w, sw, ter, st, *PRECISION, share, 0.1)
                for times, (a, v, w, ter, sv, sw, st) in zip(cells, values.T, strict=True)
            )
        # Per trial, so that SLSQP's first steps have a sensible length.
        return -total / len(signed) if np.isfinite(total) else 1e3

    bounds = np.pad(objective.bounds, ((0, 0), (0, int(outliers))))
    limits = {
        "type": "ineq",
        "fun": lambda x: bounds @ x - objective.minima,
        "jac": lambda _: bounds,
    }
    began = time.process_time()
    found = minimize(
        cost,
        np.append(start, [0.02] * outliers),
        method="SLSQP",
        bounds=[(None, None)] * layout.k + [(0, 0.45)] * outliers,
        constraints=limits,
        options={"ftol": 1e-4 / len(signed), "maxiter": 200},
    )
    return time.process_time() - began, objective.evaluate(found.x[: layout.k])[0]


def race(name, trials, **values):
    values |= dict.fromkeys(["sv", "sw", "st"], "~ 1")
    settings = build(ANALYSES["diffusion"].settings, {"contaminants": "none"} | values)
    times = []
    for _ in range(3):
        began = time.process_time()
        result = execute(Job(ANALYSES["diffusion"], settings, Dataset(trials)), workers=1)
        times.append(time.process_time() - began)
    outliers = settings.contaminants != "none"
    task = task_of("diffusion", Dataset(trials).chosen, values | {"contaminants": "none"})
    with threadpool_limits(1):
        seconds, logliks = np.transpose(
            [peer(task.likelihood(rows), outliers) for rows in trials.people.values()]
        )
    ours, behind = np.median(times), np.median(result.fits["loglik"] - logliks)
    line = f"{name:32}{ours:8.3f} s {seconds.sum():8.2f} s {seconds.sum() / ours:6.0f}x"
    print(line + ("" if outliers else f"  peer's log L is {behind:.3f} lower"), flush=True)


def simulator():
    settings = build(SIMULATORS["diffusion"].settings, TRUTH)
    for size, calls in ((1_000_000, 1), (250, 400)):
        began, random = time.process_time(), np.random.default_rng(1)
        for _ in range(calls):
            SIMULATORS["diffusion"].draw(settings, size, random)
        rate = size * calls / (time.process_time() - began)
        print(f"Simulating in calls of {size:,}: {rate:,.0f} trials/s")


if __name__ == "__main__":
    sim = table(pd.read_csv(DATA / "sim_4x250.csv"))
    words = pd.read_csv(DATA / "speed_acc.csv").query("not censor and id <= 6")
    free = {"v": "~ 0 + C(condition)"}
    both = {"v": "~ 0 + frequency", "a": "~ 0 + condition", "ter": "~ 0 + condition"}
    print(f"{'':32}{'ours':>10} {'peer':>10}")
    race("sim_4x250", sim, **free)
    race(
        "speed_acc, accuracy blocks",
        table(words.query("condition == 'accuracy'")),
        v="~ 0 + stim_cat",
    )
    race("speed_acc, both instructions", table(words), **both)
    race("sim_4x250, contaminants", sim, **free, contaminants="default")
    race("1,000 trials, covariate", with_covariate(), v="~ 1 + x")
    for size in (100, 100_000) if "--large" in sys.argv else (100,):
        race(f"{size:,} trials", simulated(size), **free)
    simulator()
