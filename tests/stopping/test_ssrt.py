import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import chronofit
from tests.benchmarks.null_studies import mean_ssrt
from tests.benchmarks.stopping_studies import race_estimates
from tests.benchmarks.stopping_worlds import Plan, study

PLAIN = {"trials": 800, "stop_share": 0.25, "ignore_share": 0, "staircase": 50, "delays": 200}


def overall(result, scope="participant", model="integration"):
    return result.estimates.query("scope == @scope and model == @model and condition == ''")


@pytest.mark.parametrize(
    "name", ["zandbelt", "bissett_selective", "bissett_plain", "ucla", "eisenberg"]
)
def test_integration_is_analyze_its(shared, name):
    known = pd.read_csv(shared / "reference/stopping/ssrt.csv", dtype={"participant": str})
    pooled = name not in ("bissett_selective", "eisenberg")  # These have one staircase.
    data = shared / f"data/stopping/{name}.csv"
    result = chronofit.run("ssrt", data, screening="none", resamples=0, pooled=pooled)
    both = known.query("data == @name").merge(overall(result), on="participant", how="outer")
    never_stopped = both.p_respond == 1
    assert both.estimate[~never_stopped].to_numpy() == pytest.approx(
        both.ssrt_integration[~never_stopped], abs=1e-4
    )
    assert both.estimate[never_stopped].isna().all()
    slow = both.mean_signal_respond > both.mean_go
    assert (both["flags"].str.contains("failed stops are slower") == slow)[~never_stopped].all()


def test_a_plain_staircase_is_recovered_by_both_methods():
    result = chronofit.run("ssrt", chronofit.simulate("mms", PLAIN, participants=30, mu=450))
    for model in ("integration", "mean"):
        assert overall(result, "group", model).estimate.item() == pytest.approx(250, abs=12)
        own = overall(result, model=model)
        assert ((own.lower < 250) & (own.upper > 250)).mean() > 0.75


def test_rules_about_rts_do_not_move_integration():
    trials = chronofit.simulate("mms", PLAIN, participants=3)
    raw, trimmed = (
        overall(chronofit.run("ssrt", trials, options, resamples=0)).estimate.to_numpy()
        for options in ({}, {"cutoff_fast_ms": 300, "cutoff_slow_ms": 450})
    )
    assert trimmed == pytest.approx(raw)


@pytest.mark.parametrize(("scale", "column"), [(1, "r1"), (2**-0.5, "r707")])
@pytest.mark.parametrize("name", ["zandbelt", "bissett_selective"])
def test_strategies_match_the_reference(shared, name, scale, column):
    known = pd.read_csv(shared / "reference/stopping/strategy.csv", dtype={"participant": str})
    known = known.query("data == @name").set_index("participant")
    data = shared / f"data/stopping/{name}.csv"
    tests = chronofit.run("strategy", data, screening="none", prior_scale=scale).tests
    found = {
        test: rows.set_index("participant").loc[known.index] for test, rows in tests.groupby("test")
    }
    names = {"dDtS": "dependent discriminate-then-stop", "StD": "stop-then-discriminate"}
    names |= {"iDtS": "independent discriminate-then-stop", "none": "unclassified"}
    assert list(found["strategy"].verdict) == list(known[f"strategy_{column}"].map(names))
    for test, short in (("failed-stop-faster", "sr"), ("ignore-slower", "ig")):
        expected = known[f"lnbf10_{short}_{column}"].to_numpy()
        assert -np.log(found[test].bf01.to_numpy()) == pytest.approx(expected, abs=0.01, rel=1e-3)


def test_the_race_is_recovered_and_few_trials_are_flagged():
    many = {item.parameter: item for item in race_estimates(1, 8000)}
    assert many["ssrt"].estimate == pytest.approx(230, abs=6)
    assert many["trigger_failure"].estimate == pytest.approx(0.05, abs=0.02)
    assert many["go_failure"].estimate == pytest.approx(0.02, abs=0.003)
    assert many["go_tau"].estimate == pytest.approx(90, abs=3)
    assert not many["ssrt"].flags
    assert all("fewer than 200 stop trials" in item.flags for item in race_estimates(1, 60))


def test_the_files_own_exclusions_are_dropped_and_saved_rule_reasons_are_not():
    def ssrt(data):
        return overall(chronofit.run("ssrt", data, resamples=0)).estimate.item()

    trials = chronofit.simulate("mms", PLAIN)
    marked = trials.assign(excluded=np.where(trials.trial > 500, "speaker off", ""))
    assert ssrt(marked) == ssrt(trials[trials.trial <= 500]) != ssrt(trials)
    saved = chronofit.import_trials(
        trials, cutoff_fast_ms=300, outlier_rule="sd", outlier_limit=1.5
    )
    assert saved.excluded.nunique() == 3
    assert ssrt(saved) == ssrt(trials)


def table(seed=1, **plan):
    return study(Plan(**{"counts": (300, 100, 0)} | plan), seed).trials.frame


def test_fixed_delays_give_the_root_of_the_race_equation():
    trials = table(people=1)
    go, stop = (trials[trials.trial_type == kind] for kind in ("go", "stop"))
    shares = np.arange(1, len(go) + 1) / (len(go) + 1)

    def excess(ssrt):
        chances = np.interp(stop.delay_ms + ssrt, np.sort(go.rt_ms), shares, left=0, right=1)
        return chances.mean() - stop.rt_ms.notna().mean()

    result = chronofit.run("ssrt", trials, resamples=0)
    assert overall(result).estimate.item() == pytest.approx(
        optimize.brentq(excess, 0, 900), abs=0.05
    )
    (by_mean,) = overall(result, model="mean").itertuples()
    assert np.isnan(by_mean.estimate) and "needs one staircase" in by_mean.flags
    assert "mean method" not in str(result)


@pytest.mark.parametrize("go_ms", [400, 650])
@pytest.mark.parametrize("design", ["fixed", "staircases"])
def test_ssrt_does_not_follow_go_speed(design, go_ms):
    plan = Plan(
        design,
        people=60,
        counts=(300, 100, 0),
        delays=(100, 200, 300, 400, 500),
        go=(go_ms - 80, 50, 80),
    )
    assert mean_ssrt(plan, 2)[""] == pytest.approx(0, abs=10)


def test_drift_makes_no_trend_over_a_staircase_s_bins():
    errors = mean_ssrt(Plan("staircase", "drift", people=100, counts=(480, 160, 0)), 1)
    assert errors["short"] == pytest.approx(errors["long"], abs=15)


def test_the_reported_cases(shared):
    folder = shared / "cases/conclusions"
    groups = chronofit.run("ssrt", folder / "fixed_delays.csv", by="group", resamples=0)
    assert list(overall(groups, "group").estimate) == pytest.approx([221, 223], abs=1)
    assert chronofit.run("between", groups).tests.p.item() > 0.5
    two = chronofit.run("ssrt", shared / "cases/lab_files/two_staircases.csv", resamples=0)
    assert "interleaved staircases" in str(two)


def test_an_invalid_ssrt_is_named_and_in_no_result_of_the_group():
    trials = table(seed=3, design="staircase", world="odd", people=12)  # p0 hardly ever stops.
    result, without = (
        chronofit.run("ssrt", data, by="group", resamples=0)
        for data in (trials, trials[trials.participant != "p0"])
    )
    means = result.estimates.query("scope == 'group' and model == 'integration' and group == 'a'")
    means = means.set_index("condition").estimate
    assert means[""] == overall(without, "group").estimate.iloc[0]
    assert means["everyone"] == pytest.approx(overall(result).query("group == 'a'").estimate.mean())
    assert "(participant p0)" in str(result) and f"{means['everyone']:.0f} ms" in str(result)
    compared = chronofit.run("between", result)
    assert compared.tests.p.item() == chronofit.run("between", without).tests.p.item()
    assert "p0 (a)" in str(compared)
    assert chronofit.run("between", result, everyone=True).tests.p.item() != compared.tests.p.item()


def test_a_stretch_excluded_by_eye_goes_whole_but_a_single_go_response_stays():
    def ssrt(data):
        return overall(chronofit.run("ssrt", data, resamples=0)).estimate.item()

    trials = table(people=1)
    stretch = trials.index >= 300
    asleep = trials.assign(rt_ms=trials.rt_ms + 400 * stretch)
    assert ssrt(asleep.assign(excluded=np.where(stretch, "excluded by eye", ""))) == ssrt(
        trials[:300]
    )
    slowest = trials.index == trials.query("trial_type == 'go'").rt_ms.idxmax()
    assert ssrt(trials.assign(excluded=np.where(slowest, "excluded by eye", ""))) == ssrt(trials)


def test_the_race_s_means_are_over_the_same_people_and_add_up():
    trials = table(people=12, counts=(180, 60, 0), world="triggers")
    trials.loc[trials.participant == "p3", ["rt_ms", "delay_ms"]] *= 10
    result = chronofit.run("stop-race", trials)
    rows = result.estimates.query("scope == 'participant'")
    counted = rows[~rows["flags"].str.contains("left out of the group")]
    means = result.estimates.query("scope == 'group'").set_index("parameter").estimate.dropna()
    each = counted.pivot(index="participant", columns="parameter", values="estimate")
    assert (
        "p3" not in each.index and "far from everyone else (participant p3)" in str(result).lower()
    )
    assert means.to_numpy() == pytest.approx(each[means.index].mean(skipna=False).to_numpy())


@pytest.mark.parametrize("world", ["cut-off", "deadline"])
def test_the_race_allows_for_lost_slow_responses(world):
    data = study(Plan(world=world, people=1, counts=(9000, 3000, 0)), seed=2)
    result = chronofit.run(
        "stop-race", data.trials.frame, cutoff_slow_ms=data.screening.cutoff_slow_ms
    )
    values = result.estimates.set_index("parameter").estimate
    assert values["go_tau"] == pytest.approx(80, abs=8)
    assert values["go_failure"] < 0.015


def test_delays_that_never_reach_the_go_rts_give_no_group_ssrt():
    trials = table(people=12, delays=(100, 150, 200, 250), go=(570, 50, 80))
    result = chronofit.run("ssrt", trials, resamples=0)
    assert np.isnan(overall(result, "group").estimate.item()) and "all too short" in str(result)


def test_blocks_of_one_delay_are_set_against_their_own_go_trials():
    blocks = [
        table(delay, people=30, counts=(75, 25, 0), delays=(delay,), go=(270 + delay / 2, 50, 80))
        for delay in (100, 200, 300, 400)
    ]
    result = chronofit.run("ssrt", pd.concat(blocks), resamples=0)
    assert overall(result, "group").estimate.item() == pytest.approx(220, abs=12)
    assert "in blocks" in str(result)
