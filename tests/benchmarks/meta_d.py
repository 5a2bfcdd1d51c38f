"""Meta-d' beside metadpy, on the data of Maniscalco et al. (2017).

python -m tests.benchmarks.meta_d PYTHON_WITH_METADPY
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import chronofit

FILE = Path(__file__).resolve().parents[3] / "shared/data/evidence/maniscalco.csv"
RATINGS = 4


def counts(trials):
    """[participant, stimulus, from 'surely 0' to 'surely 1']"""
    rating = trials["confidence"]
    place = np.where(trials["response"] == 1, RATINGS - 1 + rating, RATINGS - rating)
    tables = np.zeros((trials["participant"].max() + 1, 2, 2 * RATINGS))
    np.add.at(tables, (trials["participant"], trials["stimulus"], place), 1)
    return tables


def main(python):
    frame = pd.read_csv(FILE).rename(columns=str.lower)
    frame = frame[frame["response"].isin([0, 1]) & frame["confidence"].between(1, RATINGS)]
    trials = frame[["stimulus", "response", "confidence"]].astype(int)
    trials["participant"] = pd.factorize(frame["subj_idx"])[0]
    tables = counts(trials)
    whole = tables.min(axis=(1, 2)) > 0
    for padding, people in ((True, np.arange(len(tables))), (False, np.flatnonzero(whole))):
        data = trials[trials["participant"].isin(people)]
        chronofit.run("meta-d", data.head(400), workers=1)
        began = time.process_time()
        result = chronofit.run("meta-d", data, padding=padding, workers=1)
        seconds = time.process_time() - began
        ours = result.estimates.query("scope == 'participant'").astype({"participant": int})
        ours = ours.pivot_table("estimate", "participant", "parameter")
        request = json.dumps((tables[people] + padding / (2 * RATINGS)).tolist())
        command = [python, Path(__file__).with_name("meta_d_peer.py")]
        theirs = json.loads(subprocess.check_output(command, input=request, text=True))
        print(f"{padding=}: {len(people)} people, {seconds:.1f} s against {theirs['seconds']:.1f}")
        for name, its in (("d_prime", "dprime"), ("meta_d", "meta_d"), ("m_ratio", "m_ratio")):
            gaps = (ours[name] - theirs[its]).abs()
            print(
                f"  {name}: median {gaps.median():.5f}, most {gaps.max():.5f}, "
                f"{(gaps > 0.001).sum()} over 0.001, {ours[name].isna().sum()} withheld, "
                f"{np.isnan(theirs[its]).sum()} failed in metadpy"
            )


if __name__ == "__main__":
    main(sys.argv[1])
