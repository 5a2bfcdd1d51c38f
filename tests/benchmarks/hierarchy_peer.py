"""Cavanagh's model with HSSM's analytical likelihood and nutpie, in HSSM's own environment.

It prints the least bulk ESS of the group's means and SDs, and the CPU seconds after warm-up.
Only w is non-centred, and there are no lapses. HSSM's a is half the boundary separation.
"""

import json
import sys
from time import process_time

import arviz
import numpy as np
import nutpie
import pandas as pd
import pymc
from hssm.likelihoods import DDM

CENTRES, SDS = np.array([0, 0, 0, np.log(1.5), 0, np.log(0.3)]), np.array([2, 2, 2, 1, 1, 1])
CENTRED, W = [0, 1, 2, 3, 5], 4

data = pd.read_csv(sys.argv[1])
person, stimulus = data["subj_idx"].to_numpy(), pd.factorize(data["stim"], sort=True)[0]
people = int(person.max()) + 1
with pymc.Model() as model:
    mean = pymc.Normal("mean", CENTRES, SDS)
    sd = pymc.HalfStudentT("sd", nu=2, sigma=0.3, shape=6)
    start = np.zeros((people, 5))
    start[:, 3], start[:, 4] = 0.7, np.log(0.5 * data.groupby("subj_idx")["rt"].min())
    theta = pymc.Normal("theta", mean[CENTRED], sd[CENTRED], shape=(people, 5))
    w = pymc.math.invprobit(mean[W] + sd[W] * pymc.Normal("z", shape=people))
    DDM(
        "trials",
        v=theta[person, stimulus],
        a=(pymc.math.exp(theta[:, 3]) / 2)[person],
        z=w[person],
        t=pymc.math.exp(theta[:, 4])[person],
        observed=np.column_stack([data["rt"], 2 * data["response"] - 1]),
    )
# nutpie refuses a start at which any gradient is exactly zero.
noise = np.random.default_rng(0).normal(0, 0.05, (people, 6))
starts = {"theta": start + noise[:, :5], "z": noise[:, 5], "mean": CENTRES + 0.05}
compiled = nutpie.compile_pymc_model(model, initial_points=starts, jitter_rvs=set())
began = process_time()
trace = nutpie.sample(compiled, draws=500, tune=400, chains=2, cores=1, seed=1, progress_bar=False)
seconds = process_time() - began
# The time is shared out by the numbers of gradients.
steps = [float(it["n_steps"].sum()) for it in (trace.warmup_sample_stats, trace.sample_stats)]
ess = arviz.ess(trace, var_names=["mean", "sd"])
printed = {
    "ess": float(min(ess["mean"].min(), ess["sd"].min())),
    "seconds": seconds * steps[1] / sum(steps),
    "warm-up": seconds * steps[0] / sum(steps),
    "means": trace.posterior["mean"].mean(("chain", "draw")).to_numpy().round(3).tolist(),
}
print(json.dumps(printed))
