from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.core.errors import Refusal
from tests.evidence import exact
from tests.evidence.running import own, run

SOURCES = ["report", "readout", "temperature"]
CRITERIA = ["criterion_1", "criterion_2", "criterion_3"]


@pytest.fixture(scope="module")
def rated():
    return chronofit.simulate("confidence", bias=0.1)


def scored(data, values, source):
    trials = data["stimulus"], data["response"].astype(int), data["confidence"] - 1
    numbers = values["noise"], values["bias"], values["meta_noise"], values[CRITERIA].to_numpy()
    return exact.log_likelihood(*trials, *numbers, source, values.get("evidence_bias", 1))


@pytest.mark.parametrize("row", range(6))
def test_fits_agree_with_remeta_and_are_no_worse(real, reference, row):
    theirs = SimpleNamespace(**reference("type2_fits").iloc[row])
    data = real[theirs.data].query("participant == @theirs.subject").dropna()
    ends = "0,1" if theirs.data == "shekhar" else "1,4"
    result = run("confidence", data, source=theirs.noise_type, scale=ends, ratings=4)
    if theirs.data == "shekhar":
        data = data.assign(confidence=np.digitize(data["confidence"], [0.25, 0.5, 0.75]) + 1)
    criteria = [theirs.type2_criteria_0, theirs.type2_criteria_1, theirs.type2_criteria_2]
    values = pd.Series(
        [theirs.type1_noise, theirs.type1_bias, theirs.type2_noise, *criteria],
        ["noise", "bias", "meta_noise", *CRITERIA],
    )
    (fit,) = result.fits.itertuples()
    assert (fit.n, fit.k) == (theirs.n, 6)
    assert fit.loglik > scored(data, values, theirs.noise_type) - 1e-3
    assert own(result)[:2].tolist() == pytest.approx(values[:2].tolist(), abs=1e-3)
    # ReMeta stops at its bound for participant 2, and 1.6 short of the maximum for temperature.
    if theirs.subject != 2 and theirs.noise_type != "temperature":
        assert own(result)[CRITERIA].tolist() == pytest.approx(criteria, abs=0.02)
        assert own(result)["meta_noise"] == pytest.approx(theirs.type2_noise, abs=0.08)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("meta_noise", [0.01, 0.08, 0.4, 2])
@pytest.mark.parametrize("source", SOURCES)
def test_the_likelihood_is_exact(source, meta_noise, continuous):
    truth = {"source": source, "meta_noise": meta_noise, "evidence_bias": 1.2}
    data = chronofit.simulate("confidence", truth, trials=400, noise=0.4, continuous=continuous)
    result = run("confidence", data, **truth, even_criteria=True, scale="1,4")
    values = pd.concat([own(result), pd.Series([0.25, 0.5, 0.75], CRITERIA)])
    assert result.fits["loglik"][0] == pytest.approx(scored(data, values, source), abs=1e-3)


@pytest.mark.parametrize("link", ["probit", "logistic"])
@pytest.mark.parametrize("source", SOURCES)
def test_known_parameters_are_recovered(source, link):
    truth = {"noise": 0.5, "bias": 0.1, "meta_noise": 0.3}
    model = {"source": source, "link": link}
    data = chronofit.simulate("confidence", truth | model, trials=60_000, criteria=(0.3, 0.6, 0.85))
    found = own(run("confidence", data, **model))
    assert found[list(truth)].tolist() == pytest.approx(list(truth.values()), abs=0.03)
    assert found[CRITERIA].tolist() == pytest.approx([0.3, 0.6, 0.85], abs=0.02)


def test_continuous_confidence_with_evidence_bias_and_lapses():
    truth = {"noise": 0.35, "lapse": 0.05, "meta_noise": 0.2, "evidence_bias": 0.7}
    data = chronofit.simulate("confidence", truth, trials=40_000, criteria=None)
    data["confidence"] *= 100
    result = run("confidence", data, even_criteria=True, evidence_bias="~ 1", lapse="~ 1")
    assert own(result)[list(truth)].tolist() == pytest.approx(list(truth.values()), abs=0.025)
    assert "from 0 to 100 is cut into 20" in str(result)


@pytest.mark.parametrize(
    ("recode", "settings"),
    [
        (lambda data: (data["confidence"] - 0.5) / 4, {}),
        (lambda data: 5 - data["confidence"], {"scale": "4,1"}),
        (
            lambda data: 4.5 + (data["confidence"] - 0.5) * (2 * data["response"].astype(int) - 1),
            {},
        ),
    ],
    ids=["shares", "reversed", "two-sided"],
)
def test_the_coding_of_ratings_does_not_matter(rated, recode, settings):
    found = run("confidence", rated.assign(confidence=recode(rated)), **settings)
    pd.testing.assert_frame_equal(found.estimates, run("confidence", rated).estimates)


def test_doubtful_scales_are_refused_with_the_remedy(rated):
    with pytest.raises(Refusal, match="ends of the scale as 4, 1"):
        run("confidence", rated.assign(confidence=5 - rated["confidence"]))
    coded = rated.assign(confidence=rated["confidence"].where(rated["trial"] > 7, -1))
    with pytest.raises(Refusal, match="is -1 on 7 of the trials"):
        run("confidence", coded)
    assert run("confidence", coded, scale="1,4").tables["trials_used"]["trials"].tolist() == [
        993,
        7,
    ]
    with pytest.raises(Refusal, match="no data tell them apart"):
        run("confidence", rated, source="readout", evidence_bias="~ 1")


def test_one_participant_s_failure_does_not_stop_the_others(rated):
    flat = rated.assign(participant="flat", confidence=2.0)
    result = run("confidence", pd.concat([flat, rated]))
    assert result.fits["participant"].tolist() == ["sim01"]
    assert "same rating" in " ".join(result.tables["verdicts"]["detail"])


@pytest.mark.parametrize("intervals", ["profile", "bootstrap", "parametric"])
def test_slower_intervals_agree_with_standard_errors(rated, intervals):
    usual, slow = (
        run("confidence", rated, intervals=it, resamples=150) for it in ("wald", intervals)
    )
    for end in ("lower", "upper"):
        names = ["noise", *CRITERIA]
        assert own(slow, end)[names].tolist() == pytest.approx(
            own(usual, end)[names].tolist(), abs=0.03
        )


def test_a_design_and_a_comparison_of_sources():
    blocks = [
        chronofit.simulate("confidence", trials=6000, meta_noise=noise, seed=seed).assign(drug=name)
        for seed, (name, noise) in enumerate({"off": 0.2, "on": 0.6}.items())
    ]
    data = pd.concat(blocks).drop(columns="trial")
    fits = [run("confidence", data, source=it, meta_noise="~ 0 + drug") for it in SOURCES]
    found = fits[0].estimates.query("parameter == 'meta_noise'")["estimate"]
    assert found.tolist() == pytest.approx([0.2, 0.6], abs=0.07)
    table = chronofit.run("compare", fits).tables["comparison"]
    assert table.sort_values("aic")["model"].iloc[0] == "report"


def test_shared_values_recover_metacognitive_noise():
    data = chronofit.simulate("confidence", participants=16, trials=500, meta_noise=0.4)
    result = run("confidence", data, group="shared", pooled="meta_noise,criteria")
    rows = result.estimates.query("scope == 'group' and model == 'report-shared'")
    found = rows.set_index("parameter")
    assert found.loc["meta_noise", "estimate"] == pytest.approx(0.4, abs=0.06)
    assert found.loc[CRITERIA, "estimate"].tolist() == pytest.approx([0.25, 0.5, 0.75], abs=0.02)
    assert result.fits.query("scope == 'group'")["flags"].tolist() == [""]


def test_nested_fits_are_recognised_and_group_models_compare():
    data = chronofit.simulate("confidence", participants=5, trials=400)
    even = run("confidence", data, even_criteria=True, group="shared")
    free = run("confidence", data, group="shared")
    tests = chronofit.run("likelihood-ratio", [even, free]).tests
    assert tests.query("scope == 'group'")["df1"].tolist() == [15]
    table = chronofit.run("compare", [even, free]).tables["comparison"]
    assert table.query("scope == 'group'")["k"].tolist() == [15, 30, 11, 14]
