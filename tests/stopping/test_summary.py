"""The one answer that a selective-stopping job opens on."""

import numpy as np
import pytest

import chronofit
from chronofit.output.report.methods import methods_of

WIDE = {"participants": 8, "delays": (66, 166, 266, 366), "mu": 450, "sigma": 50}


def headlines(result, topic="Summary"):
    verdicts = result.tables["verdicts"].query("scope == 'group' and topic == @topic")
    return [text for text in verdicts.verdict if text]


def conclusion(result):
    tests = result.tests.query("scope == 'group' and test == 'late-ignore-signal'")
    return tests.query("condition == ''").iloc[0]


def test_it_leads_with_the_data_and_gives_the_best_account_s_estimates_last():
    result = chronofit.run("stopping", chronofit.simulate("pause", WIDE), resamples=40, joint=False)
    assert result.sections[0].topic == "Summary"
    assert headlines(result)[:5] == [
        "Ignore responses are slower than go responses.",
        "Failed stops are faster than go responses, as a race predicts.",
        "The pause model is the best of these models.",
        "No misfit of the pause model was detected.",
        "Estimates of the pause model.",
    ]
    assert headlines(result, "MMS")[:2] == [
        "MMS fits badly.",
        "The pause model describes these data better.",
    ]
    assert not any("Estimates" in text for text in headlines(result, "MMS"))
    methods = " ".join(methods_of(result)[0])
    assert "The constant shift and the pause model are Chronofit's own" in methods


def test_a_winner_that_is_rejected_is_called_so_here_and_in_compare_models():
    result = chronofit.run(
        "mixture", chronofit.simulate("pause", WIDE), models="qms,none", resamples=40
    )
    assert "Even QMS fits badly." in headlines(result)
    assert not any("Estimates" in text for text in headlines(result))
    assert "Even qms fits badly." in headlines(chronofit.run("compare", result), "Comparison")


@pytest.mark.parametrize("settings", [{"models": "mms"}, {"method": "moments"}])
def test_a_constant_cost_is_no_support_for_the_late_ignore_signal_hypothesis(settings):
    flat = chronofit.simulate("constant", WIDE, pi=0.4, shift=100)
    result = chronofit.run("stopping", flat, settings, resamples=0, joint=False)
    assert conclusion(result).p > 0.05 and "supported" not in result.tables["verdicts"].to_csv()
    falling = chronofit.run(
        "stopping", chronofit.simulate("mms", participants=8), settings, resamples=0, joint=False
    )
    assert conclusion(falling).p < 0.01 and "supported" in conclusion(falling).verdict


def test_one_far_slower_participant_is_named_and_moves_nothing():
    trials = chronofit.simulate("mms", participants=6)
    odd = trials.assign(rt_ms=trials.rt_ms * np.where(trials.participant == "sim06", 10, 1))
    result, without = (
        chronofit.run("stopping", data, models="mms,qms", resamples=0)
        for data in (odd, trials[trials.participant != "sim06"])
    )
    first, second = (it.estimates.query("scope == 'group'").estimate for it in (result, without))
    assert first.to_numpy() == pytest.approx(second.to_numpy())
    assert "Far from everyone else (participant sim06)" in str(result)
    first, second = (
        chronofit.run("wald", it).tests.query("scope == 'group'") for it in (result, without)
    )
    assert first.p.to_numpy() == pytest.approx(second.p.to_numpy())
    assert chronofit.simulate(result).equals(chronofit.simulate(without))


def test_it_repeats_the_doubts_about_the_estimates_that_it_gives():
    trials = chronofit.simulate("mms", participants=4, alpha=-60, delays=(150, 200, 250))
    result = chronofit.run("mixture", trials, models="mms", resamples=0)
    assert "Alpha is held up by its lower bound." in headlines(result)
