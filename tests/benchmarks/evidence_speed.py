"""CPU time beside remeta, whose answers are scored by the same exact likelihood as ours.

python -m tests.benchmarks.evidence_speed PYTHON, where that interpreter has remeta 0.99.8.
Our times are of whole runs, from a table to the result, with its tests and figures.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import chronofit
from tests.evidence import exact

DATA = Path(__file__).resolve().parents[3] / "shared/data/evidence"


def peer(task, table):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trials.npz"
        rated = (table["confidence"] - 0.5) / 4 if "confidence" in table else table["stimulus"]
        people = pd.factorize(table["participant"])[0] if "participant" in table else 0 * rated
        choices = {"stimuli": table["stimulus"], "choices": table["response"]}
        np.savez(path, **choices, confidence=rated, participant=people)
        command = [sys.argv[1], Path(__file__).with_name("evidence_peer.py"), task, path]
        alone = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(command, env=alone, check=True, capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def ours(analysis, table, **settings):
    times = []
    for _ in range(6):
        started = time.process_time()
        result = chronofit.run(analysis, table, settings, workers=1, resamples=0, screening="none")
        times.append(time.process_time() - started)
    return result, np.median(times[1:])


def report(name, seconds, theirs, loglik, their_loglik):
    print(
        f"{name:44} {1000 * seconds:6.1f} ms  remeta {theirs['seconds']:7.2f} s  "
        f"{theirs['seconds'] / seconds:6.0f}x  log-likelihood {loglik - their_loglik:+.4f}",
        flush=True,
    )


def rolling(name, table):
    result, seconds = ours("linearity", table, method="rolling")
    curve, x = result.estimates, table["stimulus"]
    evidence = np.sign(x) * np.interp(abs(x), curve["condition"].astype(float), curve["estimate"])
    theirs = peer("rolling", table)
    scores = (exact.probit_loglik(it, table["response"]) for it in (evidence, theirs["evidence"]))
    report(f"rolling, {name}", seconds, theirs, *scores)


def both_stages(name, table):
    result, seconds = ours("confidence", table)
    own = result.estimates.set_index("parameter")["estimate"]
    theirs = peer("type2", table)
    trials = table["stimulus"], table["response"], table["confidence"] - 1
    mine = own["noise"], own["bias"], own["meta_noise"], own.filter(like="criterion").to_numpy()
    names = "type1_noise", "type1_bias", "type2_noise", "type2_criteria"
    scores = (
        exact.log_likelihood(*trials, *mine),
        exact.log_likelihood(*trials, *(theirs[key] for key in names)),
    )
    report(f"type 1 and 2, {name}", seconds, theirs, *scores)


def first_stage(name, table):
    result, seconds = ours("psychometric", table)
    theirs = peer("type1", table)
    report(f"type 1, {name}", seconds, theirs, result.fits["loglik"].sum(), theirs["loglik"])


def simulated(model, **settings):
    table = chronofit.simulate(model, settings, continuous=True)
    return table.astype({"response": int})


if __name__ == "__main__":
    given = pd.read_csv(DATA / "maniscalco.csv").dropna(subset="Response")
    signed = (2 * given["Stimulus"] - 1) * given["Contrast"] / given["Contrast"].max()
    contrasts = pd.DataFrame(
        {"participant": given["Subj_idx"], "stimulus": signed, "response": given["Response"]}
    )
    given = pd.read_csv(DATA / "shekhar.csv").query("subject == 0")
    ratings = np.digitize(given["confidence"], [0.25, 0.5, 0.75]) + 1
    rated = pd.DataFrame(
        {"stimulus": given["stimuli"], "response": given["choices"], "confidence": ratings}
    )
    rolling("maniscalco, 20,873 trials", contrasts)
    rolling("2,000 trials, each its own", simulated("psychometric", trials=2000, exponent=1.5))
    first_stage("shekhar, 800 trials", rated)
    first_stage("maniscalco, 41 participants", contrasts)
    both_stages("shekhar, 800 trials", rated)
    both_stages("800 trials, each its own", simulated("confidence", trials=800, bias=0.1))
