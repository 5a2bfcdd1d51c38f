import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import chronofit
from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.inference.objective import Objective
from chronofit.models.evidence.psychometric import TYPE_1, Psychometric
from chronofit.tasks.choice.links import PROBIT
from chronofit.tasks.evidence.settings import PsychometricSettings
from chronofit.tasks.evidence.task import StimulusTask
from chronofit.trials.importing import import_data
from tests.evidence.running import own, run


@pytest.fixture(scope="module")
def plain():
    return chronofit.simulate("psychometric", participants=3, bias=0.1)


@pytest.mark.parametrize("link", ["probit", "logistic"])
@pytest.mark.parametrize("data", ["maniscalco", "shekhar"])
def test_fits_agree_with_remeta(real, reference, data, link):
    config = "default" if link == "probit" else link
    theirs = reference(f"type1_{data}").query(f"config == '{config}'")
    people = theirs["subject"].astype(str)
    result = run("psychometric", real[data], link=link)
    loglik = result.fits.set_index("participant").loc[people, "loglik"].to_numpy()
    assert (loglik > theirs["loglik"] - 1e-6).all()
    # ReMeta's bounds stop a few fits short of the maximum.
    free = (theirs["type1_bias"].abs() < 0.99).to_numpy()
    assert loglik[free] == pytest.approx(theirs["loglik"][free], abs=1e-4)
    for name in ("noise", "bias"):
        ours = result.estimates.query("parameter == @name").set_index("participant").loc[people]
        assert ours["estimate"][free].tolist() == pytest.approx(
            theirs[f"type1_{name}"][free], abs=1e-3
        )
        assert ours["se"][free].tolist() == pytest.approx(
            theirs[f"se_type1_{name}"][free], rel=0.02
        )


@pytest.mark.parametrize("link", ["probit", "logistic"])
@pytest.mark.parametrize("more", [{"lapse": 0.08}, {"gain": 1.5}, {"noise_growth": 0.4}])
def test_known_parameters_are_recovered(more, link):
    truth = {"noise": 0.3, "bias": -0.1} | more
    data = chronofit.simulate("psychometric", truth, trials=100_000, link=link)
    result = run("psychometric", data, link=link, **dict.fromkeys(more, "~ 1"))
    for name, value in truth.items():
        assert own(result)[name] == pytest.approx(value, abs=3.5 * own(result, "se")[name])
        assert own(result)[name] == pytest.approx(value, rel=0.15)


def test_the_gradient_is_that_of_the_likelihood(plain):
    trials = import_data(plain).trials
    designs = {item.name: Design() for item in TYPE_1} | {"threshold": Design.parse("0.3")}
    task = StimulusTask(trials, PsychometricSettings(), designs).with_model(Psychometric(PROBIT))
    objective = Objective(task.likelihood(trials.people["sim01"]))
    point = np.array([0.5, 0.1, 0.7, 0.3, 0.05])
    numerical = approx_fprime(point, lambda at: objective.evaluate(at)[0])
    assert objective.evaluate(point)[1] == pytest.approx(numerical, rel=1e-4)


@pytest.mark.parametrize(("continuous", "widest"), [(True, 0.06), (False, 0.2001)])
def test_a_threshold_of_three_tenths_is_found(continuous, widest):
    data = chronofit.simulate(
        "psychometric", trials=8000, noise=0.4, threshold=0.3, continuous=continuous
    )
    result = run("psychometric", data, threshold="~ 1")
    lower, value, upper = (own(result, it)["threshold"] for it in ("lower", "estimate", "upper"))
    assert value == pytest.approx(0.3, abs=0.02)
    assert lower <= 0.3 <= upper < lower + widest


def test_bic_counts_every_free_parameter(plain):
    fits = run("psychometric", plain, threshold="~ 1", lapse="~ 1").fits
    assert (fits["k"] == 4).all()
    assert fits["bic"].tolist() == pytest.approx(4 * np.log(1000) - 2 * fits["loglik"])


@pytest.mark.parametrize("codes", [("1", "2"), ("-1", "1"), ("left", "right")])
def test_any_two_response_codes_give_the_same_fit(plain, codes):
    recoded = plain.assign(response=np.array(codes)[plain["response"].astype(int)])
    pd.testing.assert_frame_equal(
        run("psychometric", recoded).estimates, run("psychometric", plain).estimates
    )


@pytest.mark.parametrize("factor", [100, 1e-4])
def test_the_unit_of_the_stimulus_only_scales_the_estimates(plain, factor):
    scaled = plain.assign(stimulus=factor * plain["stimulus"])
    found, usual = (own(run("psychometric", it, lapse="~ 1")) for it in (scaled, plain))
    assert found[:2].tolist() == pytest.approx((factor * usual[:2]).tolist(), rel=1e-4)


def test_reversed_codes_are_named(plain):
    swapped = plain.assign(response=1 - plain["response"].astype(int))
    with pytest.raises(Refusal, match="mostly to negative"):
        run("psychometric", swapped)
    expected = own(run("psychometric", plain)).tolist()
    assert own(run("psychometric", swapped, upper="0")).tolist() == pytest.approx(expected)
    one = pd.concat([plain[:2000], swapped[2000:].astype({"response": "str"})])
    result = run("psychometric", one)
    assert len(result.fits) == 2 and "sim03: their choices run against" in str(result)


@pytest.mark.parametrize("noise", [0.01, 1e6], ids=["perfect", "guessing"])
def test_noise_that_the_choices_do_not_bound_is_withheld(plain, noise):
    odd = chronofit.simulate("psychometric", trials=200, noise=noise).assign(participant="a")
    for data in (odd, pd.concat([odd, plain])):
        result = run("psychometric", data)
        assert own(result)[["noise", "bias"]].isna().all()
        assert "not determined" in own(result, "flags")["noise"]


@pytest.mark.parametrize("intervals", ["wald", "profile", "bootstrap", "parametric"])
def test_designs_and_intervals(intervals):
    blocks = [
        chronofit.simulate("psychometric", trials=2000, noise=noise, seed=seed).assign(block=name)
        for seed, (name, noise) in enumerate({"a": 0.4, "b": 0.8}.items())
    ]
    data = pd.concat(blocks).drop(columns="trial")
    result = run("psychometric", data, noise="~ 0 + block", intervals=intervals, resamples=100)
    noise = result.estimates.query("parameter == 'noise'")
    assert noise["condition"].tolist() == ["a", "b"]
    assert noise["estimate"].tolist() == pytest.approx([0.4, 0.8], rel=0.12)
    assert (noise["upper"] - noise["lower"]).tolist() == pytest.approx([0.056, 0.15], rel=0.3)


def test_unused_trials_are_counted(plain):
    data = plain.copy()
    data.loc[:4, "response"], data.loc[10:12, "stimulus"] = "", np.nan
    used = run("psychometric", data).tables["trials_used"].query("participant == 'sim01'")
    assert used["trials"].tolist() == [992, 5, 3]


def test_shared_values_are_the_pooled_fit(real, reference):
    theirs = reference("pooled_fits").iloc[0]
    result = run("psychometric", real["maniscalco"], group="shared")
    shared = result.estimates.query("scope == 'group' and model == 'probit-shared'")
    assert shared["estimate"][:2].tolist() == pytest.approx([theirs.sigma, theirs.bias], abs=5e-4)
    assert result.fits.query("scope == 'group'")["aic"].item() == pytest.approx(
        theirs.aic, abs=0.01
    )
    assert result.tests[["df1", "verdict"]].values.tolist() == [[80, "participants differ"]]


def test_one_parameter_can_be_shared():
    data = chronofit.simulate(
        "psychometric", participants=12, trials=2000, noise=0.25, lapse=0.06, variation=0.3
    )
    result = run("psychometric", data, lapse="~ 1", group="shared", pooled="lapse")
    lapse = result.estimates.query("model == 'probit-shared' and parameter == 'lapse'")
    assert lapse["estimate"].tolist() == pytest.approx([lapse["estimate"].iloc[0]] * 13)
    assert lapse["estimate"].iloc[0] == pytest.approx(0.06, abs=0.012)
    held = run("psychometric", data, lapse=lapse["estimate"].iloc[0]).fits["loglik"].sum()
    assert result.fits.query("scope == 'group'")["loglik"].item() == pytest.approx(held, abs=0.01)


def test_random_effects_recover_the_group_and_steady_each_estimate():
    truth = np.random.default_rng(0).normal(0.6, 0.1, 60)
    data = pd.concat(
        chronofit.simulate("psychometric", trials=150, noise=noise, seed=n).assign(participant=n)
        for n, noise in enumerate(truth)
    )
    rows = run("psychometric", data, group="random").estimates
    group = rows.query("scope == 'group' and model == 'probit-random'").set_index("parameter")
    assert group.loc["noise", "lower"] < truth.mean() < group.loc["noise", "upper"]
    assert group.loc["noise_sd", "estimate"] == pytest.approx(truth.std(), abs=0.04)
    people = rows.query("scope == 'participant' and parameter == 'noise'").groupby("model")
    errors = people["estimate"].agg(lambda values: np.std(values - truth))
    assert errors["probit-random"] < 0.85 * errors["probit"]


def test_a_random_effect_near_its_bound_settles():
    data = chronofit.simulate("psychometric", participants=10, trials=1000, noise=0.25, lapse=0.05)
    rows = run("psychometric", data, lapse="~ 1", group="random").estimates
    group = rows.query("scope == 'group' and model == 'probit-random'").set_index("parameter")
    assert group.loc["lapse", "estimate"] == pytest.approx(0.05, abs=0.012)
    assert group.loc["lapse_sd", "estimate"] < 0.02
