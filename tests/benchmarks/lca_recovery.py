"""Recovery of the LCA's parameters at default settings, from data simulated by the full model.

python -m tests.benchmarks.lca_recovery free|pulses|time|full [DATA_SETS]
"""

import sys
import time

import numpy as np
import pandas as pd

import chronofit

FREE = (
    {"inputs": (2, 1, 1), "leak": 0.5, "inhibition": 0.5, "threshold": 2},
    {"inputs": (5, 4), "leak": 2, "inhibition": 6, "threshold": 1.5},
    {"inputs": (10.5, 9.5), "leak": 6, "inhibition": 2, "threshold": 1.6},
)


def study(name, model, sets, trials, truth, **settings):
    data = chronofit.simulate(name, model, participants=sets, trials=trials, seed=11)
    started = time.process_time()
    result = chronofit.run(name, data, workers=1, **settings)
    found = result.estimates.query("scope == 'participant' and parameter in @truth")
    found = found[found["model"] == found["model"].iloc[0]].dropna(subset="estimate")
    true = found["parameter"].map(truth)
    table = (
        found.assign(
            true=true,
            squared=(found["estimate"] - true) ** 2,
            covered=true.between(found["lower"], found["upper"]),
            above=found["lower"] > 0,
            below=found["upper"] < 0,
        )
        .groupby("parameter")
        .agg(
            true=("true", "first"),
            printed=("estimate", "size"),
            median=("estimate", "median"),
            rmse=("squared", lambda squares: np.sqrt(squares.mean())),
            covered=("covered", "sum"),
            above_0=("above", "sum"),
            below_0=("below", "sum"),
        )
    )
    seconds = (time.process_time() - started) / sets
    print(f"\n{model} {settings}: {sets} sets of {trials:,} trials, {seconds:.2f} s each")
    print(table.reindex(list(truth)).round(2).to_string())
    return result


def free(sets):
    for model in FREE:
        inputs = model["inputs"]
        truth = {"advantage" + "_1" * (len(inputs) > 2): inputs[1] - inputs[0], "ter": 0.3}
        truth |= model | {"inputs": np.mean(inputs), "lambda": model["leak"] - model["inhibition"]}
        study("lca", model, sets, 1000, truth)
        rates = {name: model[name] for name in ("leak", "inhibition")}
        study(
            "lca",
            model,
            sets,
            1000,
            {k: v for k, v in truth.items() if k not in (*rates, "lambda")},
            **rates,
        )


def pulses(sets):
    for leak, inhibition in ((6, 2), (2, 6), (4, 4)):
        truth = {"lambda": leak - inhibition, "gain": 1}
        result = study("lca-pulses", {"leak": leak, "inhibition": inhibition}, sets, 2000, truth)
        print(result.tests.query("scope == 'participant'")["verdict"].value_counts().to_string())


def timed(sets):
    for leak, inhibition in ((6, 2), (2, 6)):
        result = study(
            "lca-time", {"leak": leak, "inhibition": inhibition}, sets, 3600, {"abs_lambda": 4}
        )
        best = result.fits.sort_values("bic").groupby("participant")["model"].first()
        print("Best by BIC:", best.value_counts().to_dict())


def full(sets):
    """With the floor near and far. Only the first model's estimates are counted."""
    for inputs in (2, 10):
        model, truth = {"inputs": inputs}, {"abs_lambda": 4, "inputs": inputs, "smaller_rate": 2}
        study("lca-time", model, sets, 3600, {"abs_lambda": 4}, rivals="bounded")
        result = study("lca-time", model, sets, 3600, truth, method="full", rivals="bounded")
        said = result.tables["verdicts"].query("scope == 'participant'")["verdict"]
        print("Said to differ:", said.str.contains("reduction differ").sum())


if __name__ == "__main__":
    pd.set_option("display.width", 200)
    runs = {"free": (free, 15), "pulses": (pulses, 200), "time": (timed, 40), "full": (full, 12)}
    run, usual = runs[sys.argv[1]]
    run(int(sys.argv[2]) if len(sys.argv) > 2 else usual)
