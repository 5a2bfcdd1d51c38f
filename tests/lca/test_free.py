import numpy as np
import pandas as pd
import pytest
from pytest import approx

import chronofit
from chronofit.core.errors import Refusal
from chronofit.trials.importing import import_data
from tests.tasks.likelihoods import likelihood_of, with_outcomes

TRUTH = {"inputs": (3, 4), "leak": 2, "inhibition": 2, "threshold": 1.3}


def own(result):
    return result.estimates.query("scope == 'participant'").set_index("parameter")


def likelihood(frame, **settings):
    return likelihood_of("lca", import_data(frame).trials, **settings)


@pytest.fixture(scope="module")
def trials():
    return chronofit.simulate("lca", TRUTH, trials=1000)


def test_with_leak_and_inhibition_held_the_rest_is_recovered(trials):
    found = own(chronofit.run("lca", trials, leak=2, inhibition=2, st=0, effort=0.5))
    for name, true in {"advantage": 1, "inputs": 3.5, "threshold": 1.3, "ter": 0.3}.items():
        assert abs(found.at[name, "estimate"] - true) < min(2.5 * found.at[name, "se"], true / 2)
    assert found.at["lambda", "flags"] == "fixed"


def test_what_trades_off_is_withheld_and_the_noise_is_reported():
    result = chronofit.run("lca", chronofit.simulate("lca", trials=600), effort=0.25)
    found = own(result)
    for name in ("inputs", "leak", "inhibition", "threshold", "lambda"):
        assert np.isnan(found.at[name, "estimate"]) and "not determined" in found.at[name, "flags"]
    for name in ("advantage_1", "advantage_2"):
        assert found.at[name, "lower"] < -1 < found.at[name, "upper"] < 0
    assert "Neither leak nor inhibition" in str(result)
    assert 0 < next(fit.noise for section in result.sections for fit in section.fits) < 1.5


def test_the_same_seed_gives_the_same_fit_on_any_number_of_workers():
    data = chronofit.simulate("lca", TRUTH, trials=200, participants=2)
    options = {"leak": 2, "inhibition": 2, "effort": 0.1}
    one, two = (chronofit.run("lca", data, options, workers=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.estimates, two.estimates, check_exact=True)


def test_profiles_show_a_flat_lambda(trials):
    options = {"intervals": "profile", "effort": 0.1, "st": 0, "lapses": 0.01, "advantage": 1}
    options |= {"ter": 0.3}
    result = chronofit.run("lca", trials.head(300), options)
    curve = result.points["profile_lambda"].query("series == 'lambda' and y < 3.84")
    assert np.ptp(curve["x"]) > 10
    assert "Neither leak nor inhibition" in str(result)


@pytest.mark.parametrize("method", ["full", "linear"])
def test_densities_and_the_chance_of_missing_the_deadline_sum_to_one(trials, method):
    data = trials.assign(deadline_ms=900.0)
    data.loc[data["rt_ms"] > 900, ["rt_ms", "response", "correct"]] = [np.nan, "", np.nan]
    model = likelihood(data, method=method)
    assert model.session.censored.sum() == (trials["rt_ms"] > 900).sum() > 0
    values = model.layout.values(model.layout.nearest(model.starts()[0]))
    times = np.tile((np.arange(499) + 0.5) * 0.9 / 499, 2)
    seconds, choice = np.r_[times, 0.9, 0.9], np.r_[np.repeat([0, 1], 499), -1, -1]
    found = with_outcomes(model, seconds, choice).likelihoods(values)
    assert found[:-2].sum() * 0.9 / 499 + found[-1] == approx(1, abs=0.003)


def test_the_linear_reduction_recovers_its_own_parameters(trials):
    many = pd.concat([trials] * 6).assign(
        stimulus=np.tile([-1, -0.3, 0.3, 1], 1500), trial=range(6000)
    )
    model = likelihood(many.drop(columns="correct"), method="linear")
    truth = {"lambda": 3.0, "threshold": 1.0, "ter": 0.35, "st": 0.1}
    coefficients = np.array([0, 2.5, *truth.values(), 0.001])
    drawn = model.simulated(model.layout.values(coefficients), np.random.default_rng(1))
    drawn = drawn.session.observed
    data = many[["stimulus"]].assign(rt_ms=1000 * drawn.seconds, response=drawn.choice)
    result = chronofit.run("lca", data, method="linear")
    found = own(result)
    for name, true in truth.items():
        assert abs(found.at[name, "estimate"] - true) < min(3 * found.at[name, "se"], true / 2)
    assert "dominates." not in str(result).replace("whether leak or inhibition dominates.", "")


def test_without_leak_the_linear_reduction_is_the_diffusion_model():
    data = chronofit.simulate("diffusion", v=1, trials=800)
    plain = {"w": 0.5, "sv": 0, "sw": 0, "st": 0, "contaminants": "none"}
    diffusion = chronofit.run("diffusion", data, plain)
    linear = chronofit.run(
        "lca", data, method="linear", net_leak=0, st=0, noise=0.5**0.5, lapses=0.001
    )
    assert linear.fits["loglik"][0] == approx(diffusion.fits["loglik"][0], abs=1.0)
    ours = own(linear).loc[["threshold", "advantage", "ter"], "estimate"].to_numpy() * [2, 1, 1]
    assert ours == approx(own(diffusion).loc[["a", "v", "ter"], "estimate"].to_numpy(), rel=0.015)
    assert "linear" in str(chronofit.run("compare", [diffusion, linear]))


def test_units_follow_accuracy_when_the_right_answer_changes():
    data = chronofit.simulate("lca", trials=300)
    assert not likelihood(data).session.study.coding.accuracy
    turned = (data["response"].astype(int) + np.arange(300)) % 3
    coding = likelihood(data.assign(response=turned)).session.study.coding
    assert coding.accuracy and coding.alternatives == 3


def test_every_trial_is_counted(trials):
    data = trials.copy()
    data.loc[:2, "response"] = "space"
    data.loc[10:16, "rt_ms"] = np.nan
    used = chronofit.run("lca", data, method="linear", upper="1").tables["trials_used"]
    assert sorted(used["trials"]) == [3, 7, 990]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"method": "linear"}, "two alternatives"),
        ({"method": "linear", "leak": 1}, "has no leak"),
        ({"noise": "~ 1"}, "set the scale"),
        ({"intervals": "bootstrap"}, "profiles"),
        ({"values": "a,b,c"}, "no column of numbers"),
        ({"threshold": "~ 0 + response"}, "what the model predicts"),
    ],
)
def test_refusals_name_their_cause(settings, words):
    with pytest.raises(Refusal, match=words):
        chronofit.run("lca", chronofit.simulate("lca", trials=100), settings)
