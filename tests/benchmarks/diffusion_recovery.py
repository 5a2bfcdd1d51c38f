"""Bias and coverage of the diffusion fit with sv, sw and st free, on simulated data.

python -m tests.benchmarks.diffusion_recovery [DATA_SETS] [SEED] [CONTAMINANTS]
"""

import sys

import numpy as np
import pandas as pd

import chronofit

TRUTH = {"a": 1.6, "w": 0.5, "ter": 0.3, "sv": 0.8, "sw": 0.625, "st": 0.1}
FREE = dict.fromkeys(("sv", "sw", "st"), "~ 1")


def study(sets, seed, contaminants, *, share, keep_response=False):
    trials = chronofit.simulate(
        "diffusion", TRUTH, v=(0, 1, 2, 3), participants=sets, trials=1000, seed=seed
    )
    random = np.random.default_rng(seed + 1)
    kind = random.random(len(trials))
    fast, slow = kind < share, kind > 1 - share
    trials.loc[fast, "rt_ms"] = random.uniform(50, 250, fast.sum())
    trials.loc[slow, "rt_ms"] = random.uniform(2000, 5000, slow.sum())
    blind = fast if keep_response else fast | slow
    trials.loc[blind, "response"] = random.choice(["0", "1"], blind.sum())
    found = chronofit.run("diffusion", trials, FREE, contaminants=contaminants, workers=1).estimates
    found = found[(found["scope"] == "participant") & found["parameter"].isin([*TRUTH, "v"])]
    true = found["parameter"].map(TRUTH).fillna(pd.to_numeric(found["condition"], errors="coerce"))
    error = found["estimate"] - true
    return (
        found.assign(
            bias=100 * error / true.where(true != 0, 100),
            covered=100 * true.between(found["lower"], found["upper"]),
        )
        .groupby(["parameter", "condition"], sort=False)
        .agg(bias=("bias", "median"), coverage=("covered", "mean"))
    )


if __name__ == "__main__":
    sets = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 2
    contaminants = sys.argv[3] if len(sys.argv) > 3 else "default"
    cases = {
        "clean": study(sets, seed, contaminants, share=0),
        "random slow responses": study(sets, seed, contaminants, share=0.025),
        "delayed responses": study(sets, seed, contaminants, share=0.025, keep_response=True),
    }
    print("Median bias in % (absolute for v = 0), and coverage of the 95% intervals in %")
    print(pd.concat(cases, axis=1).round(2).to_string())
