import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit import Refusal
from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.cli import main
from chronofit.planning.choices import Choice, Models
from chronofit.planning.fitted_values import fitted_values

PLAIN = {"sv": 0, "sw": 0, "st": 0, "contaminants": "none"}


def mean_rt(trials, *by):
    return trials.groupby(list(by))["rt_ms"].mean()


def test_every_simulator_has_an_analysis():
    assert {Models.usual_fit(Choice(name)).name for name in SIMULATORS} <= set(ANALYSES)


def test_participants_differ_by_the_sds_given():
    trials = chronofit.simulate(
        "none", participants=150, trials=600, mu="300/350+-40+-10", sigma=1, tau=0, spread=0
    )
    means = mean_rt(trials, "participant", "condition").unstack()
    effect = means["c2"] - means["c1"]
    assert means["c1"].std() == pytest.approx(np.hypot(40, 10), rel=0.2)
    assert (effect.mean(), effect.std()) == pytest.approx((50, 10 * 2**0.5), abs=3)


def test_the_average_allows_for_impossible_values():
    (average,) = Models.built(Choice("diffusion", {"sv": "0+-1", "a": "1.5+-0.1"})).average
    assert average.a == (1.5,) and average.sv[0] == pytest.approx((2 / np.pi) ** 0.5, abs=0.05)


def test_a_participant_keeps_their_speed_in_every_condition():
    trials = chronofit.simulate("none", participants=8, ssrt="200/300", sigma=1, tau=0, spread=50)
    means = mean_rt(trials, "participant", "condition").unstack()
    assert means["c1"].std() > 20 and (means["c1"] - means["c2"]).abs().max() < 1


def test_everyone_sees_the_same_stimuli_whatever_their_drift():
    trials = chronofit.simulate("diffusion", participants=3, trials=10, v="1,2+-0.5")
    assert set(trials["stimulus"]) == {1, 2}


@pytest.mark.parametrize("model", ["none", "lca"])
def test_contaminants_and_deadlines(model):
    dirty = chronofit.simulate(model, trials=8000, fast=0.2).dropna(subset="rt_ms")
    assert (dirty["rt_ms"] < 150).mean() == pytest.approx(0.1, abs=0.015)
    cut = chronofit.simulate(model, trials=2000, slow=0.2, deadline=1900)
    go = cut.query("trial_type == 'go'") if model == "none" else cut
    assert cut["rt_ms"].max() <= 1900 and go["rt_ms"].isna().mean() > 0.16
    assert not (go.loc[go["rt_ms"].isna(), "correct"] == 1).any()


def test_the_race_fails_to_trigger_and_to_go_at_its_rates():
    trials = chronofit.simulate(
        "stop-race", trials=20_000, staircase=0, delays=0, ssrt=40, stop_tau=5, ssrt_sd=5,
        trigger_failure=0.2, go_failure=0.1,
    )  # fmt: skip
    answered = trials["rt_ms"].notna().groupby(trials["trial_type"]).mean()
    assert (answered["go"], answered["stop"]) == pytest.approx((0.9, 0.18), abs=0.015)


def test_ollman_s_wait_slows_responses_and_so_helps_stopping():
    waiting, plain = (chronofit.simulate(m, trials=20_000, spread=0) for m in ("ollman", "none"))
    assert mean_rt(waiting, "trial_type")["go"] == pytest.approx(320 + 70 + 80, abs=3)
    assert waiting["rt_ms"].isna().sum() > 1.5 * plain["rt_ms"].isna().sum()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": "1/2", "ter": "0.2/0.3/0.4"}, "same conditions"),
        ({"a": "1+-wide"}, "must be a number"),
        ({"a": "1+--1"}, "at least 0"),
        ({"deadline": "auto+-5"}, "Only a number"),
        ({"w": "0.5+-1e9"}, "hardly any participant"),
        ({"speed": "1+-1"}, "no setting 'speed'"),
    ],
)
def test_impossible_populations_are_refused(values, message):
    with pytest.raises(Refusal, match=message):
        chronofit.simulate("diffusion", values, trials=10)


def test_a_fit_gives_back_its_values_spread_and_crossed_design(tmp_path, capsys):
    data = chronofit.simulate(
        "diffusion", participants=12, trials=600, a="1/2", v="1,3", ter="0.4+-0.05", deadline=3000
    )
    fit = chronofit.run("diffusion", data, PLAIN, a="~ 0 + block", scale="0.1")
    source = fitted_values(fit)
    population = Models.built(source.choice)
    (typical,) = population.typical
    assert (source.participants, source.trials, typical.deadline) == (12, 600, 3000)
    assert typical.a + typical.v == pytest.approx((1, 1, 2, 2, 1, 3, 1, 3), rel=0.08)
    fastest = data.groupby("participant")["rt_ms"].min() / 1000
    spreads = {item.name: sds for item, sds in population.spreads}
    assert spreads["ter"] == pytest.approx((fastest.std(), 0), rel=0.25)

    chronofit.export(fit, tmp_path)
    (project,), out = tmp_path.glob("*.chronofit"), tmp_path / "new.csv"
    assert main(["simulate", str(project), "--trials", "40", "--out", str(out)]) == 0
    assert str(source.choice) in capsys.readouterr().out
    again = chronofit.simulate(fit, trials=40)
    np.testing.assert_allclose(pd.read_csv(out)["rt_ms"], again["rt_ms"])


@pytest.mark.parametrize(
    ("model", "values", "column"),
    [
        ("mms", {"staircase": 50}, "rt_ms"),
        ("mms", {}, "rt_ms"),
        ("qms", {}, "rt_ms"),
        ("pause", {}, "rt_ms"),
        ("stop-race", {}, "rt_ms"),
        ("confidence", {"source": "readout"}, "confidence"),
        ("lca-time", {}, "correct"),
    ],
)
def test_trials_simulated_from_a_fit_resemble_those_fitted(model, values, column):
    stopping = column == "rt_ms"
    data = chronofit.simulate(model, values, trials=5000, **({"spread": 0} if stopping else {}))
    analysis, _, own = (SIMULATORS[model].fit or model).partition(": models=")
    settings = {"models": own} if own else values
    again = chronofit.simulate(chronofit.run(analysis, data, settings, resamples=0), seed=2)
    by = "trial_type" if stopping else "stimulus"
    before, after = (it.groupby(by)[column].mean().to_numpy() for it in (data, again))
    assert after == pytest.approx(before, rel=0.03 if stopping else 0.1)


@pytest.mark.parametrize("method", ["ml", "ez"])
@pytest.mark.parametrize("names", [("low", "high"), (1, 2)])
def test_two_factors_whose_levels_share_names_stay_crossed(names, method):
    data = chronofit.simulate("diffusion", a=(1, 1, 2, 2), v=(1, 2.5, 1, 2.5), trials=4000)
    data["coherence"], data["caution"] = (
        np.resize(names, 4000),
        np.resize(np.repeat(names, 2), 4000),
    )
    designs = {"v": "~ 0 + C(coherence)", "a": "~ 0 + C(caution)", "method": method}
    source = fitted_values(chronofit.run("diffusion", data.drop(columns="stimulus"), designs))
    a, v = (np.array(source.values[name].split(","), dtype=float) for name in "av")
    assert len(a) == len(set(zip(a > 1.5, v > 1.75, strict=True))) == 4
    assert "coherence" in source.notes[0] and "caution" in source.notes[0]


def test_factors_that_go_together_in_the_data_are_not_crossed():
    data = chronofit.simulate("diffusion", a=(1, 2), v=(1, 2.5), trials=2000)
    data["block"] = data["condition"].map({"c1": "speed", "c2": "accuracy"})
    source = fitted_values(chronofit.run("diffusion", data, a="~ 0 + block"))
    a, v = (np.array(source.values[name].split(","), dtype=float) for name in "av")
    assert len(a) == 2 and a.argmax() == v.argmax()
