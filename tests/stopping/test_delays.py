import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chronofit
from chronofit.tasks.stop_signal.delays import Delays, find_delays
from chronofit.tasks.stop_signal.response_range import deadlines
from chronofit.tasks.stop_signal.study import drift
from chronofit.trials.table import Trials
from tests.benchmarks.stopping_worlds import Plan, study


def delays_of(frame):
    return find_delays(Trials(frame), "ignore", 3)


def test_fixed_delays_are_recognised_shuffled_blocked_or_jittered():
    frame = chronofit.simulate("mms", participants=3)
    jitter = np.random.default_rng(0).uniform(-1, 1, len(frame))
    for variant in (
        frame,
        frame.sort_values("delay_ms"),
        frame.assign(delay_ms=frame.delay_ms + jitter),
    ):
        assert delays_of(variant).names == ["83", "100", "117", "133"]


def test_a_staircase_is_binned_and_the_rule_is_shown():
    frame = chronofit.simulate("mms", staircase=50, delays=200)
    assert delays_of(frame).staircase
    assert "3 bins of nearly equal count" in str(chronofit.run("race-check", frame))


@given(st.lists(st.integers(-4, 12), min_size=1, max_size=80), st.integers(3, 6))
def test_bins_are_ordered_keep_ties_together_and_are_never_empty(steps, bins):
    delay_ms = np.sort(50.0 * np.array(steps))
    levels = Delays(None, bins, True).levels(delay_ms)
    assert (np.diff(levels) >= 0).all()
    assert not np.diff(levels)[np.diff(delay_ms) == 0].any()
    assert set(levels) == set(range(min(bins, len(set(steps)))))


def test_drift_follows_a_slow_wave_and_not_a_stray():
    wave = 80 * np.sin(np.arange(2000) * 2 * np.pi / 1000)
    rt_ms = 500 + wave + np.random.default_rng(1).normal(0, 40, 2000)
    rt_ms[1000] = 1e6
    assert drift(rt_ms, np.arange(2000) % 4 < 3)[100:-100] == pytest.approx(wave[100:-100], abs=16)


def test_every_trial_is_accounted_for(shared):
    result = chronofit.run("mixture", shared / "data/stopping/bissett_selective.csv", resamples=0)
    counts = result.tables["trial_counts"].query("scope == 'group'")
    assert counts.trials.sum() == 28_800
    assert counts[["excluded", "no_response", "wrong_key", "rts_used"]].sum(axis=None) == 28_800
    (fitted,) = result.fits.query("scope == 'group' and model == 'mms'").n
    assert fitted == counts.query("trial_type != 'stop'").rts_used.sum()


@pytest.mark.parametrize("people", [1, 8])
@pytest.mark.parametrize(
    ("design", "kind"),
    [("fixed", (False, False)), ("staircase", (True, True)), ("staircases", (True, False))],
)
def test_fixed_delays_one_staircase_and_several_are_told_apart(design, kind, people):
    for seed in range(10):
        plan = Plan(design, "drift", people=people, delays=(150, 200, 250, 300, 350))
        delays = find_delays(study(plan, seed).trials, "stop", 3)
        assert (delays.staircase, delays.one_staircase) == kind


def test_the_overview_plots_the_rts_that_the_other_tabs_use():
    frame = study(Plan("staircase", "drift", people=8, counts=(600, 200, 200)), 1).trials.frame

    def rise(data, **settings):
        counts = chronofit.run("race-check", data, **settings).tables["trial_counts"]
        means = counts.query("scope == 'group' and trial_type == 'ignore'").set_index("condition")
        return means.mean_rt_ms["long"] - means.mean_rt_ms["short"]

    assert rise(frame) < 20 < 40 < rise(frame, drift="keep")
    unordered = frame.sort_values(["participant", "trial_type"], kind="stable")
    assert rise(unordered) == pytest.approx(rise(frame, drift="keep"))
    assert "could not be removed" in str(chronofit.run("race-check", unordered))


@pytest.mark.parametrize(("cut", "inferred"), [([0], 0), ([9], 1), ([0, 1, 2], 3)])
def test_a_lone_abrupt_end_is_a_deadline_only_if_few_others_are_later(cut, inferred):
    tail = 80 * np.log(200 / np.arange(1, 201))
    rt_ms = 300 + 80 * np.arange(10)[:, None] + tail
    rt_ms[:, -3:] = rt_ms[cut, :20] = np.nan
    frame = pd.DataFrame({"participant": np.arange(10).repeat(200), "rt_ms": rt_ms.ravel()})
    trials = Trials(frame.astype({"participant": str}).assign(trial_type="go", excluded=""))
    assert np.isfinite(deadlines(trials)).sum() == 200 * inferred
