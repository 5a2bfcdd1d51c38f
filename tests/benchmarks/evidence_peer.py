"""Runs under remeta's own interpreter: one task on an .npz of trials, answered as JSON."""

import json
import sys
import time
import warnings

import numpy as np
import remeta
from scipy.special import log_ndtr

warnings.simplefilter("ignore")
task, data = sys.argv[1], np.load(sys.argv[2])
stimuli, choices = data["stimuli"], data["choices"]
remeta.ReMeta().fit_type1(stimuli[:100], choices[:100], verbosity=0, silence_warnings=True)
started = time.process_time()
if task == "rolling":
    found = remeta.linearize_stimulus_evidence(stimuli, choices, method="rolling", verbosity=0)
    answer = {"evidence": found.tolist()}
elif task == "type1":
    answer = {"loglik": 0.0}
    for person in np.unique(data["participant"]):
        model, own = remeta.ReMeta(), data["participant"] == person
        model.fit_type1(stimuli[own], choices[own], verbosity=0, silence_warnings=True)
        found = model.summary().params
        z = (stimuli[own] + found["type1_bias"]) / found["type1_noise"]
        answer["loglik"] += float(log_ndtr((2 * choices[own] - 1) * z).sum())
else:
    model = remeta.ReMeta()
    model.fit(stimuli, choices, data["confidence"], n_ratings=4, verbosity=0, silence_warnings=True)
    answer = {name: np.asarray(value).tolist() for name, value in model.summary().params.items()}
print(json.dumps(answer | {"seconds": time.process_time() - started}))
