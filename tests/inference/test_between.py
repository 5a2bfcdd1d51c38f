"""The tools that work on finished jobs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import chronofit
from chronofit.api import load
from chronofit.catalogue import ANALYSES
from chronofit.running.jobs import Job, execute

PLAIN = {"trials": 400, "stop_share": 0.25, "ignore_share": 0, "staircase": 50, "delays": 200}


def two_sessions(rename):
    first = chronofit.simulate("mms", PLAIN, participants=10, mu=450)
    second = chronofit.simulate("mms", PLAIN, participants=10, mu=450, ssrt=290, seed=2)
    second["participant"] += rename
    return pd.concat([first.assign(drug="a"), second.assign(drug="b")]).drop(columns="trial")


@pytest.mark.parametrize(("rename", "kind"), [("", "paired-t"), ("x", "welch-t")])
def test_conditions_are_paired_if_the_people_are_the_same(rename, kind):
    result = chronofit.run("ssrt", two_sessions(rename), by="drug", resamples=0)
    wide = result.tables["wide"]
    a, b = (
        wide[wide.drug == level].integration_ssrt if rename else wide[f"integration_ssrt_{level}"]
        for level in "ab"
    )
    known = stats.ttest_ind(b, a, equal_var=False) if rename else stats.ttest_rel(b, a)
    compared = chronofit.run("between", result)
    test, gap = compared.tests.iloc[0], compared.estimates.iloc[0]
    assert (test.test, gap.condition) == (kind, "b minus a")
    assert (test.statistic, test.p) == pytest.approx((known.statistic, known.pvalue))
    assert (gap.lower, gap.upper) == pytest.approx(tuple(known.confidence_interval()))


def test_reliability_tracks_how_much_people_differ():
    def reliability(ssrts):
        people = [
            chronofit.simulate("mms", PLAIN, mu=500, ssrt=ssrt, seed=at).assign(
                participant=f"p{at}"
            )
            for at, ssrt in enumerate(ssrts)
        ]
        result = chronofit.run("ssrt", pd.concat(people), resamples=0)
        return chronofit.run("reliability", result, splits=4).estimates.iloc[0]

    varied, alike = reliability(np.linspace(150, 350, 25)), reliability(np.full(25, 250))
    assert 0.85 < varied.lower < varied.estimate < varied.upper < 1
    assert alike.lower < 0.2


@pytest.fixture(scope="module")
def study():
    return chronofit.simulate("mms", participants=4)


def test_comparison_adds_up_the_fits_of_several_jobs(study):
    jobs = [chronofit.run("mixture", study, models=name, resamples=0) for name in ("mms", "none")]
    table = chronofit.run("compare", jobs).tables["comparison"]
    summed = table.query("scope == 'group'").iloc[:2]
    own = pd.concat(job.fits for job in jobs).query("scope == 'participant'").groupby("model")
    assert summed.aic.to_numpy() == pytest.approx(own.aic.sum())
    assert summed.bic.to_numpy() == pytest.approx(own.bic.sum())
    assert list(summed.favoured_by) == [4, 0]
    assert summed.weight_aic.sum() == pytest.approx(1)


def test_comparison_tells_two_jobs_of_one_model_apart(study):
    data, mixture = load(study, {}, {}, False), ANALYSES["mixture"]
    jobs = [
        execute(Job(mixture, mixture.settings(0, models=("mms",), pi=pi), data, name=pi))
        for pi in ("free", "linear")
    ]
    assert set(chronofit.run("compare", jobs).tables["comparison"].model) == {
        "mms free",
        "mms linear",
    }


@pytest.mark.parametrize("change", [{"cutoff_slow_ms": 600}, {"drift": "remove"}])
def test_comparison_refuses_fits_to_different_trials(study, change):
    first = chronofit.run("mixture", study, models="mms", resamples=0)
    second = chronofit.run("mixture", study, change, models="qms", resamples=0)
    with pytest.raises(chronofit.Refusal, match="different trials"):
        chronofit.run("compare", [first, second])
