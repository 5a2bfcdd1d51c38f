"""Every family with designs names a column whose large effect it ignores."""

import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.trials.table import Trials

CASES = {
    "diffusion": ("diffusion", "a", (1, 2.5), "a", {}),
    "psychometric": ("psychometric", "bias", (-0.6, 0.6), "bias", {}),
    "confidence": ("confidence", "evidence_bias", (0.3, 3), "criteria", {}),
    "lca": ("lca", "inputs", ("2,1", "5,4"), "threshold", {"method": "linear"}),
    "lca-time": ("lca-time", "advantages", ("0.1", "8"), "advantage", {"rivals": "variability"}),
    "mixture": ("mms", "alpha", (0, 400), "alpha", {"models": "mms"}),
}


def named(result):
    flags = result.fits.query("scope == 'participant'")["flags"].iloc[0].split("; ")
    return [flag.split()[-1] for flag in flags if "ignores" in flag]


@pytest.mark.parametrize("analysis", CASES)
def test_a_large_effect_is_named_once_and_not_when_it_is_modelled(analysis):
    model, varied, values, freed, settings = CASES[analysis]
    same = {"pi": "0.95,0.95,0.95,0.95"} if model == "mms" else {}
    parts = (chronofit.simulate(model, {varied: it, "trials": 900} | same) for it in values)
    data = pd.concat(part.assign(cue=cue) for part, cue in zip(parts, "xy", strict=True))
    data["trial"] = np.arange(len(data)) + 1
    data = data.drop(columns="condition", errors="ignore")
    if analysis == "lca-time":
        data = data.drop(columns=["stimulus", "response"])
    data["stint"] = [f"s{at // 300}" for at in range(len(data))]
    data["echo"] = data.get("response", "none")
    assert named(chronofit.run(analysis, data, settings, resamples=0)) == ["cue"]
    assert not named(chronofit.run(analysis, data, settings | {freed: "~ 0 + cue"}, resamples=0))


def test_diffusion_is_not_offered_for_three_alternatives():
    three = chronofit.simulate("lca", inputs="2,2,2").drop(columns="correct", errors="ignore")
    unmet = ANALYSES["diffusion"].unmet
    assert "0, 1 and 2" in unmet(Trials(three.assign(excluded="")))
    assert not unmet(Trials(three.assign(excluded="", task=three.response == "2")))
