"""Collapsing boundaries and go/no-go data."""

import numpy as np
import pytest
from pytest import approx

import chronofit
from chronofit.core.errors import Refusal
from chronofit.tasks.choice_rt.go_no_go import is_go_no_go
from chronofit.trials.table import Trials

PLAIN = {"sv": 0, "sw": 0, "st": 0}


@pytest.mark.parametrize("collapse", [0, 0.6])
def test_constant_boundaries_are_nested_in_collapsing_ones(collapse):
    data = chronofit.simulate("diffusion", v=1, bound="linear", collapse=collapse, trials=800)
    fits = [chronofit.run("diffusion", data, PLAIN, bound=x) for x in ("constant", "linear")]
    test = chronofit.run("likelihood-ratio", fits).tests.iloc[0]
    assert test["df1"] == 1 and (test["p"] < 0.01) == bool(collapse)
    assert "collapse t" in fits[1].sections[0].findings[-1].detail


def test_short_sessions_with_constant_boundaries_show_no_collapse():
    held = PLAIN | {"sv": 1, "w": 0.5}
    data = chronofit.simulate("diffusion", held, v=1.5, participants=40, trials=80)
    fits = [chronofit.run("diffusion", data, held, bound=x) for x in ("constant", "linear")]
    mean = fits[1].estimates.query("scope == 'group' and parameter == 'collapse'").iloc[0]
    assert mean["lower"] < 0 < mean["upper"] < 0.2
    tests = chronofit.run("likelihood-ratio", fits).tests
    assert tests.query("scope == 'group'")["p"].item() > 0.05


@pytest.mark.parametrize("settings", [{"collapse": 0.3}, {"bound": "linear", "method": "ez"}])
def test_a_collapse_that_would_be_ignored_is_refused(settings):
    with pytest.raises(Refusal, match="boundaries"):
        chronofit.run("diffusion", chronofit.simulate("diffusion", trials=100), settings)


@pytest.fixture(scope="module")
def withheld():
    """Without responses at the very deadline, which could be read as timeouts."""
    data = chronofit.simulate("diffusion", paradigm="go-no-go", v=(-1.5, 1.5), w=0.6, deadline=900)
    return data[~(data["rt_ms"] > 890)]


def layouts(data):
    """The same trials, as different labs would save them."""
    go, answered = data["stimulus"] > 0, data["rt_ms"].notna()
    bare, correct = data.drop(columns=["stimulus", "condition"]), (go == answered).astype(int)
    yield bare.assign(kind=np.where(go, "Go", "NoGo"))
    yield bare.assign(correct=correct)
    yield bare.drop(columns="response").assign(correct=correct)
    yield bare.assign(trial_type=np.where(go, "go", "no-go"), correct=correct)


def test_every_layout_of_go_no_go_data_gives_one_fit_and_uses_every_trial(withheld):
    expected = chronofit.run("diffusion", withheld, PLAIN)
    estimates = expected.estimates.set_index("parameter")
    for name, true in {"go_distance": 0.56, "v": [-1.5, 1.5], "ter": 0.3}.items():
        assert np.all(np.abs(estimates["estimate"][name] - true) < 3.5 * estimates["se"][name])
    for data in layouts(withheld):
        fits = chronofit.run("diffusion", data, PLAIN).fits
        assert fits["loglik"].item() == approx(expected.fits["loglik"].item(), abs=0.01)
    again = chronofit.simulate(expected)
    assert again["rt_ms"].isna().mean() == approx(withheld["rt_ms"].isna().mean(), abs=0.05)


def test_omissions_in_a_choice_or_a_stop_signal_task_do_not_make_it_go_no_go():
    choices = chronofit.simulate("diffusion", deadline=700, trials=300)
    scored = choices.drop(columns="response").assign(correct=choices["response"] == "1")
    one_key = scored.assign(
        correct=scored["correct"] * 1, response=np.where(scored["rt_ms"] > 0, "x", "")
    )
    for data in (choices, scored, one_key, chronofit.simulate("stop-race", trials=200)):
        assert not is_go_no_go(Trials(data.assign(excluded="")))
