"""The automatic sv, sw and st, and the search for the maximum. All trials are simulated."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import chronofit
from chronofit.inference.fitted import BORROWED
from tests.benchmarks import cutoffs, diffusion_maxima
from tests.benchmarks.few_trials import group, study

FREE = dict.fromkeys(("sv", "sw", "st"), "~ 1")


def table(result, scope):
    return result.estimates.query("scope == @scope").set_index("parameter")


@pytest.mark.parametrize(("world", "trials"), [("plain", 40), ("dirty", 100), ("all", 700)])
def test_group_means_are_near_the_truth_and_drift_ranks_people_as_ez_does(world, trials):
    scores = study(world, trials, np.random.default_rng(3), people=20)
    assert [scores[name] for name in ("a", "v", "ter")] == approx([0, 0, 0], abs=8)
    assert scores["r"] > scores["r of EZ"] - 0.05


@pytest.fixture(scope="module")
def short():
    frame = group(60, np.random.default_rng(1), people=8, sv=0.8, st=0.1)[0]
    return frame.assign(group=np.where(frame["participant"] < "s004", "one", "two"))


@pytest.fixture(scope="module")
def default(short):
    return chronofit.run("diffusion", short)


def test_every_level_of_a_split_gets_the_whole_studys_rule(short, default):
    split = chronofit.run("diffusion", short, by="group", seed=5, workers=2)
    columns = ["estimate", "lower", "upper"]
    pd.testing.assert_frame_equal(
        table(split, "participant")[columns], table(default, "participant")[columns]
    )


def test_a_formula_is_plain_maximum_likelihood_which_comparisons_use_either_way(short, default):
    free = chronofit.run("diffusion", short, FREE)
    assert (default.fits["loglik"] - free.fits["loglik"]).abs().median() < 0.01
    assert default.fits["k"].equals(free.fits["k"])
    drawn, alone = (table(result, "participant").loc["sv"] for result in (default, free))
    assert drawn["estimate"].std() < 0.2 < alone["estimate"].std()
    assert drawn["flags"].str.contains(BORROWED).all()
    assert not alone["flags"].str.contains(BORROWED).any()


def test_the_groups_interval_includes_the_error_that_everyone_shares(default):
    drifts = table(default, "participant").loc["v", "estimate"]
    assert table(default, "group").loc["v", "se"] > 1.1 * drifts.sem()


def test_one_odd_participant_hardly_moves_the_others():
    frame = group(200, np.random.default_rng(2), people=10, st=0.1)[0]
    odd = frame["participant"] == "s009"
    spoilt = frame.assign(rt_ms=frame["rt_ms"] + odd * np.resize([0, 900], len(frame)))
    without, including = (
        table(chronofit.run("diffusion", data), "participant").loc["v", "estimate"][:9].mean()
        for data in (frame[~odd], spoilt)
    )
    assert including == approx(without, rel=0.06)


@pytest.mark.parametrize("case", ["default", "multinomial", "ez"])
def test_a_slow_cut_off_makes_no_false_effect(case):
    gaps = cutoffs.differences(case, 16, 800, np.random.default_rng(1))
    assert (gaps.mean().abs() < 2.5 * gaps.sem()).all()


@pytest.mark.parametrize(
    ("case", "people", "best"),
    [("cavanagh", 2, -393.32), ("cavanagh", 10, -347.8), ("speed_acc", 8, -1781.94)],
)
def test_real_fits_with_several_peaks_reach_the_highest(shared, case, people, best):
    """The values are the best of 25 random starts."""
    file, settings = diffusion_maxima.CASES[case]
    assert (
        diffusion_maxima.reached(diffusion_maxima.dataset(file, people), settings)[-1] > best - 0.1
    )


@pytest.mark.parametrize("seed", [4, 12])
def test_a_range_of_starts_that_is_only_noise_makes_no_effect_on_ter(seed):
    """In these studies the typical sw comes out near 0.35, and is truly 0."""
    values = {"v": "2+-0.3", "a": "1/1.8+-0.1"}
    trials = chronofit.simulate("diffusion", values, participants=20, trials=200, seed=seed)
    fit = chronofit.run("diffusion", trials, dict.fromkeys(["a", "v", "ter"], "~ 0 + condition"))
    anova = chronofit.run("effects", fit).tables["anova"].set_index("parameter")
    assert anova.p["ter"] < 0.01 and anova.p_welch["ter"] > 0.05 > anova.p_welch["a"]
