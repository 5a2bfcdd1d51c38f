"""The joint models as an analysis: their maxima, their verdicts and their place in `stopping`."""

import runpy

import numpy as np
import pytest

import chronofit
from chronofit.analyses.stopping.selective_race import JointModels, SelectiveSettings
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import maximise
from chronofit.planning.fitted_values import offers
from chronofit.planning.own_trials import own_trial_choices
from chronofit.settings import build
from tests.benchmarks.null_studies import joint_page, run
from tests.benchmarks.selective_race import AS_BASELINE, reference, unscreened
from tests.benchmarks.stopping_worlds import Plan, study


def page_of(account, world="tidy", people=6, **settings):
    plan = Plan("staircase", world, account, people, counts=(360, 200, 200))
    return joint_page(run("selective-race", study(plan, 1), **settings))


def test_the_likelihoods_and_maxima_are_the_baseline_s(shared):
    oracle = runpy.run_path(str(shared / "baselines/selective_race.py"))["likelihood"]
    trials, known = unscreened("zandbelt"), reference("zandbelt")
    fits = JointModels(trials, build(SelectiveSettings, AS_BASELINE)).fits
    for row in known[known.participant.isin(["0", "21", "35"])].to_dict("records"):
        rows = trials.people[row["participant"]]
        likelihood = fits[row["model"]].task.likelihood(rows)
        mean = {"release": row["release_mu"] + row["release_tau"], "release_slope": 0}
        ours = likelihood.log_likelihood(likelihood.layout.filled(row | mean)) @ likelihood.weights
        columns = (trials.frame[x].to_numpy()[rows] for x in ("trial_type", "delay_ms", "rt_ms"))
        assert ours == pytest.approx(np.log(oracle(row["model"], row, *columns)).sum(), abs=0.02)
        assert maximise(Objective(likelihood)).loglik > row["loglik"] - 0.05


@pytest.mark.parametrize(
    ("account", "times", "best"),
    [
        ("release", "telling the signals apart", "The release model"),
        ("hold", "a halt delays a response", "The hold model"),
        ("mms", "Stop signals halt", "The race with MMS"),
    ],
)
def test_the_page_leads_with_the_times_of_the_true_model(account, times, best):
    first, second, *rest = page_of(account).findings
    assert times in first.headline and "95% CI" in first.headline
    assert second.headline.startswith(best) and rest[-1].headline.startswith("No misfit")


def test_no_pause_is_reported_where_ignore_signals_do_nothing():
    findings = page_of("none").findings
    assert findings[0].headline.startswith("Stop signals halt") and "no pause" in findings[0].detail
    assert not any("best" in finding.headline for finding in findings)


def test_a_group_s_inhibition_function_rises_though_staircases_settle_far_apart():
    plan = Plan("staircase", account="release", people=6, counts=(100, 200, 40), slower_ms=400)
    page = joint_page(run("selective-race", study(plan, 1), models="hold"))
    observed = next(it for it in page.figures if "inhibition" in it.name).layers[0]
    assert (np.diff(observed.x) > 0).all() and np.corrcoef(observed.x, observed.y)[0, 1] > 0.9


def test_a_wrong_model_is_said_to_miss():
    finding = page_of("release", models="race-mms").findings[1]
    assert finding.headline.startswith("The race with MMS misses") and finding.tone == "doubt"


def test_the_release_is_withheld_where_a_cut_off_hides_it():
    page = page_of("release", "cut-off", people=2, models="release")
    assert "telling" not in page.findings[0].headline and "cut-off" in page.findings[0].detail
    assert page.small_tables[0].rows[1][-1] == "not determined"


def test_a_deadline_that_nobody_nears_does_not_hide_the_release():
    data = chronofit.simulate("release", participants=1, wrong_cancel=0.2).assign(deadline_ms=3000)
    assert "telling the signals apart" in str(
        chronofit.run("selective-race", data, models="release")
    )


def test_one_delay_fits_no_slope():
    data = chronofit.simulate("release", participants=1, trials=600, staircase=0, delays=300)
    result = chronofit.run("selective-race", data, models="release,race-mms")
    assert (
        result.estimates.query("parameter.str.endswith('slope')")["flags"].tolist() == ["fixed"] * 2
    )


@pytest.fixture(scope="module")
def job():
    data = chronofit.simulate("release", participants=2, trials=800, latency=200)
    return chronofit.run("stopping", data, models="mms,none", resamples=0)


def test_the_default_job_opens_on_the_two_times(job):
    assert str(job).startswith("Summary: Signals halt the response after")
    assert [*dict.fromkeys(page.topic for page in job.sections)][2] == "Joint model"
    assert set(job.tables["joint_comparison"].model) == {"release", "hold", "race-mms"}
    assert set(chronofit.run("compare", job).tables["comparison"].model) == {"mms", "none"}
    assert offers(job)[0] == ("mms", "") and own_trial_choices(job)[0].label == "mms"


def test_a_group_s_interval_of_a_rate_stays_between_0_and_1(job):
    rates = job.estimates.query("scope == 'group' and parameter in ('q', 'wrong_cancel')")
    assert rates.lower.min() == 0 and rates.upper.max() == 1


def test_a_twin_s_staircase_follows_its_own_outcomes(job):
    twin = chronofit.simulate(job, own_trials=True, model="release", participants=1)
    stops, real = (it[it.trial_type == "stop"][:160] for it in (twin, job.job.data.trials.frame))
    steps = np.where(stops.rt_ms.isna(), 50, -50)
    assert (stops.delay_ms[1:] == np.maximum(stops.delay_ms + steps, 0)[:-1].to_numpy()).all()
    assert (stops.delay_ms.to_numpy() != real.delay_ms.to_numpy()).any()


def test_a_fit_fills_the_simulator_s_settings(job):
    again = chronofit.simulate(job, model="release", participants=1, trials=6000)
    values = chronofit.run("selective-race", again, models="release").estimates
    assert values.query("parameter == 'latency'").estimate.item() == pytest.approx(200, abs=25)
