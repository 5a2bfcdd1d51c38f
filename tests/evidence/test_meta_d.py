import numpy as np
import pandas as pd
import pytest
from pytest import approx

import chronofit
from tests.evidence.running import own, run

FOUR = [[10, 13, 19, 29, 44, 24, 17, 44], [1, 1, 8, 5, 38, 29, 27, 91]]
TWO = [[242, 175, 67, 16], [72, 107, 175, 146]]
"""Simulated counts for each stimulus, from 'surely negative' to 'surely positive'."""


def trials(counts):
    ratings = len(counts[0]) // 2
    stimulus, place = divmod(np.repeat(np.arange(4 * ratings), np.ravel(counts)), 2 * ratings)
    confidence = np.where(place >= ratings, place - ratings + 1, ratings - place)
    columns = {"stimulus": stimulus, "response": 1 * (place >= ratings), "confidence": confidence}
    return pd.DataFrame(columns).assign(participant="a")


@pytest.mark.parametrize(
    ("counts", "padding", "metadpy"),
    [
        (FOUR, False, (1.0677, 0.5767, 0.5401)),
        (FOUR, True, (1.0548, 0.5724, 0.5426)),
        (TWO, False, (1.3339, 0.8463, 0.6344)),
    ],
)
def test_the_values_are_those_of_metadpy(counts, padding, metadpy):
    result = run("meta-d", trials(counts), padding=padding)
    assert own(result)[["d_prime", "meta_d", "m_ratio"]].tolist() == approx(metadpy, abs=2e-4)
    assert result.fits["n"].tolist() == [np.sum(counts)]


def test_conditions_give_what_each_gives_alone():
    easy = chronofit.simulate("meta-d", participants=1, d_prime=2.2, c=0.4).assign(participant="a")
    both = pd.concat([trials(FOUR).assign(stimulus=lambda x: 2 * x["stimulus"] - 1), easy])
    both["the task"] = ["hard"] * 400 + ["easy"] * len(easy)
    result = run("meta-d", both.drop(columns="trial"), conditions="the task")
    hard = result.estimates.query("parameter == 'm_ratio' and condition == 'hard'")
    assert hard["estimate"].iloc[0] == approx(0.5401, abs=2e-4)
    assert set(result.points["type_2_roc"]["series"]) >= {"easy", "hard", "hard, fitted"}


@pytest.mark.parametrize("d_prime", [0, 8])
def test_chance_and_perfect_choices_give_no_ratio(d_prime):
    data = chronofit.simulate("meta-d", participants=1, d_prime=d_prime, seed=1)
    assert np.isnan(own(run("meta-d", data))["m_ratio"])


def test_an_ideal_observer_of_widely_mixed_strengths_has_a_ratio_of_one():
    random = np.random.default_rng(0)
    stimulus = random.choice([0.2, 0.4, 0.8, 1.6, 3.2, 6.4], 20_000) * random.choice(
        [-1, 1], 20_000
    )
    evidence = random.normal(stimulus / 2)
    data = pd.DataFrame({"participant": "a", "stimulus": stimulus, "response": 1 * (evidence > 0)})
    data["confidence"] = np.searchsorted([0.5, 1, 1.6], np.abs(evidence)) + 1
    assert own(run("meta-d", data))["m_ratio"] == approx(1, abs=0.05)
    assert own(run("meta-d", data, strengths="pooled"))["m_ratio"] > 1.12


def test_effects_are_tested_on_the_ratio_and_not_on_every_criterion():
    data = chronofit.simulate("meta-d", participants=6, m_ratio="0.5/1.2")
    tested = chronofit.run("effects", run("meta-d", data, conditions="condition")).tests[
        "condition"
    ]
    assert tested.str.contains("m_ratio").any()
    assert not tested.str.contains("step").any()


def test_it_compares_with_the_confidence_model():
    data = chronofit.simulate("meta-d", participants=1, trials=3000, m_ratio=1.6)
    compared = chronofit.run("compare", [run("meta-d", data), run("confidence", data)])
    assert compared.tables["comparison"].sort_values("aic")["model"].iloc[0] == "meta-d"
