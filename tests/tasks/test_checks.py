"""The check of fit, on simulated trials from each model and from something else."""

import numpy as np
import pytest
from scipy import stats

import chronofit
from chronofit.inference.checks import GROUP_MISSED, Count, missed


def flagged(result):
    return result.fits["flags"].str.contains("the model misses")


def test_a_count_is_missed_if_the_gap_is_both_large_and_beyond_chance():
    beyond = int(stats.binom.isf(0.0005, 100, 0.3)) + 1
    assert missed([Count(100, beyond, 30)]) and not missed([Count(100, beyond - 1, 30)])
    assert missed([Count(100, 0, 10)]) and missed([Count(100, 100, 90)])
    assert not missed([Count(1e6, 550_000, 500_000)]) and not missed([])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("diffusion", {}),
        ("diffusion", {"method": "ez"}),
        ("psychometric", {}),
        ("confidence", {}),
        ("lca-time", {"rivals": "bounded"}),
        ("lca-pulses", {}),
    ],
)
def test_a_true_model_is_not_flagged(name, settings):
    assert not flagged(
        chronofit.run(name, chronofit.simulate(name, participants=3), settings)
    ).any()


@pytest.mark.parametrize(
    ("name", "settings"),
    [("diffusion", {}), ("diffusion", {"method": "ez"}), ("lca", {"method": "linear"})],
)
def test_two_humps_of_times_are_missed(name, settings):
    data = chronofit.simulate("diffusion", v=2, trials=600)
    data.loc[::2, "rt_ms"] += 900
    assert flagged(chronofit.run(name, data, settings)).all()


def test_lapses_that_the_psychometric_curve_lacks_are_missed():
    data = chronofit.simulate("psychometric", noise=0.15, lapse=0.3, trials=2000)
    assert flagged(chronofit.run("psychometric", data)).all()
    assert not flagged(chronofit.run("psychometric", data, lapse="~ 1")).any()


def confident_errors(**size):
    """Confidence rises with the stimulus, whatever the choice."""
    data = chronofit.simulate("confidence", **size)
    noisy = data["stimulus"].abs() + np.random.default_rng(0).normal(0, 0.25, len(data))
    return data.assign(confidence=1 + np.digitize(noisy, [0.35, 0.6, 0.85]))


def test_confidence_that_rises_on_errors_is_missed():
    assert flagged(chronofit.run("confidence", confident_errors(trials=1500))).all()


def test_the_group_shows_a_misfit_that_short_sessions_hide():
    result = chronofit.run("confidence", confident_errors(trials=60, participants=12))
    flags = result.fits["flags"]
    assert flags.str.contains(GROUP_MISSED).all() and GROUP_MISSED in str(result).lower()
    assert flags.str.contains("the confidence ratings").mean() < 0.5
