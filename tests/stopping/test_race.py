import numpy as np
import pytest
from scipy import stats

import chronofit
from chronofit.analyses.stopping.race import smirnov_test
from tests.benchmarks.stopping_worlds import Plan, study


@pytest.mark.parametrize(("go", "failed"), [(50, 4), (300, 25), (40, 40), (4000, 2000)])
def test_the_one_sided_test_is_scipys(go, failed):
    random = np.random.default_rng(go)
    samples = random.normal(400, 50, go), random.normal(400 + 70 / failed**0.5, 50, failed)
    method = "exact" if go < 1000 else "asymp"
    known = stats.ks_2samp(*samples, alternative="greater", method=method)
    assert smirnov_test(*samples) == pytest.approx((known.statistic, known.pvalue), rel=0.01)


def overall(result):
    return result.tests.query("scope == 'group' and condition == ''").iloc[0]


def test_an_independent_race_passes_and_slow_failures_do_not():
    trials = chronofit.simulate("mms", participants=8)
    assert overall(chronofit.run("race-check", trials)).p > 0.5
    trials.loc[(trials.trial_type == "stop") & (trials.delay_ms == 83), "rt_ms"] += 150
    result = chronofit.run("race-check", trials)
    assert overall(result).p < 0.001
    assert set(result.tests.query("verdict == 'violated'").condition) == {"83"}
    shaded = result.points["race_cdfs"].query("series == 'Below the go CDF' and scope == 'group'")
    assert (shaded.upper - shaded.lower).max() > 0.2


def test_slow_people_who_fail_more_often_are_no_violation():
    """Pooled raw RTs would show failed stops far slower than go responses."""
    trials = chronofit.simulate("mms", participants=8, spread=0)
    slow = trials.participant > "sim04"
    trials.loc[slow, "rt_ms"] += 400
    trials = trials[slow | (trials.trial_type != "stop") | (trials.trial % 10 == 0)]
    means = trials.groupby("trial_type").rt_ms.mean()
    assert means["stop"] > means["go"] + 50
    assert overall(chronofit.run("race-check", trials)).p > 0.5


def test_a_few_slow_failures_at_short_delays_are_found():
    """No participant has enough failed stops at any one of the eleven delays."""
    plan = Plan(
        people=20, counts=(300, 110, 0), delays=tuple(range(0, 501, 50)), slow_failures=0.05
    )
    result = chronofit.run("race-check", study(plan, 1).trials.frame)
    assert overall(result).p < 0.001 and "violated in the group" in overall(result).verdict


def test_the_published_violation_at_the_shortest_delay_is_found(shared):
    result = chronofit.run("race-check", shared / "data/stopping/bissett_plain.csv")
    assert overall(result).p < 0.05 and "up to 100 ms" in str(result)


def test_a_weak_test_s_silence_is_not_called_absence():
    result = chronofit.run(
        "race-check", study(Plan(people=4, counts=(60, 16, 0), blind=True), 1).trials.frame
    )
    assert "inconclusive" in overall(result).verdict
    assert not result.tests.verdict.str.contains("not violated").any()
