import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import chronofit
from chronofit.stopping.exgaussian import STRAYS, race_terms
from tests.benchmarks.stopping_studies import RACE, race_estimates

PLAIN = {"trials": 800, "stop_share": 0.25, "ignore_share": 0, "staircase": 50, "delays": 200}


def overall(result, scope="participant", model="integration"):
    return result.estimates.query("scope == @scope and model == @model and condition == ''")


@pytest.mark.parametrize(
    "name", ["zandbelt", "bissett_selective", "bissett_plain", "ucla", "eisenberg"]
)
def test_integration_is_analyze_its(shared, name):
    known = pd.read_csv(shared / "reference/stopping/ssrt.csv", dtype={"participant": str})
    result = chronofit.run(
        "ssrt", shared / f"data/stopping/{name}.csv", screening="none", resamples=0
    )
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


def test_the_race_likelihood_is_the_textbook_one():
    go, stop = (stats.exponnorm(tau / sd, mu, sd) for mu, sd, tau in RACE[:6].reshape(2, 3))
    tf, gf = RACE[6:]
    wins = integrate.quad(lambda u: stop.pdf(u) * go.sf(u + 250), 0, 2000, points=[200])[0]
    known = [
        (1 - gf) * go.pdf(500),
        gf,
        (1 - gf) * go.pdf(480) * (tf + (1 - tf) * stop.sf(230)),
        gf + (1 - gf) * (1 - tf) * wins,
    ]
    trials = np.array([500, np.nan, 480, np.nan]), np.array([np.nan, np.nan, 250, 250]), 0.0
    terms, slopes = race_terms(RACE, *trials)
    assert np.exp(terms) / (1 - STRAYS) == pytest.approx(known, rel=1e-6)
    numerical = optimize.approx_fprime(RACE, lambda values: race_terms(values, *trials)[0], 1e-7)
    assert slopes == pytest.approx(numerical, rel=1e-3, abs=1e-6)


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
