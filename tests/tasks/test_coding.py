"""Diffusion and the LCA fit the same simulated trials, however each is coded."""

import numpy as np
import pytest

import chronofit
from chronofit.core.errors import Refusal


def signed(seed=1, **values):
    data = chronofit.simulate("diffusion", values, v=(-1.5, 0, 1.5), trials=300, seed=seed)
    right = (data["response"] == "1") == (data["stimulus"] > 0)
    judged = (data["stimulus"] != 0) & data["rt_ms"].notna()
    return data.assign(correct=right.astype(float).where(judged)).drop(columns="condition")


def with_third_key():
    data = signed()
    data.loc[[0, 2], ["response", "correct"]] = "space", 0.0
    return data


def with_logged_timeouts():
    return signed(deadline=1000).fillna({"rt_ms": 1000}).eval("correct = correct.fillna(0)")


@pytest.mark.parametrize("make", [signed, with_third_key, with_logged_timeouts])
@pytest.mark.parametrize("screening", [{}, {"cutoff_slow_ms": 900}])
def test_default_fits_of_signed_trials_compare(make, screening):
    fits = [
        chronofit.run("diffusion", make(), screening),
        chronofit.run("lca", make(), screening, method="linear"),
    ]
    table = chronofit.run("compare", fits).tables["comparison"]
    assert table["n"].nunique() == 1 and np.ptp(table["loglik"]) < 8


def test_one_model_has_one_likelihood_in_either_coding_but_no_nested_test():
    held = {"sv": 0, "sw": 0, "st": 0, "contaminants": "none"}
    data = signed().query("stimulus != 0")
    by_accuracy = chronofit.run("diffusion", data, held, v="~ 1")
    mirrored = chronofit.run("diffusion", data, held, upper="1", v="~ 0 + stimulus", w=0.5)
    table = chronofit.run("compare", [by_accuracy, mirrored]).tables["comparison"]
    assert np.ptp(table["loglik"]) < 1e-3
    with pytest.raises(Refusal, match="special case"):
        free_start = chronofit.run("diffusion", data, held, upper="1", v="~ 1")
        chronofit.run("likelihood-ratio", [by_accuracy, free_start])


def test_a_participant_with_other_keys_keeps_their_errors():
    data = signed(participants=25)
    other = data["participant"] == "sim25"
    data.loc[other, "response"] = data.loc[other, "response"].map({"0": "z", "1": "m"})
    assert (chronofit.run("diffusion", data, method="ez").fits["n"] == 300).all()
