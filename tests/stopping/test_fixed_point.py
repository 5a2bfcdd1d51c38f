import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import chronofit
from chronofit.analyses.stopping.fixed_point import crossings
from tests.benchmarks.stopping_studies import fixed_point_p

CASES = [
    "grange_n1000_bw0.75",
    "grange_n512_bwnrd0",
    "zandbelt32x5_n512_bwnrd0",
    "zandbelt32x5_n1000_bw100",
    "zandbelt14x4_n512_bwnrd0",
    "zandbelt14x4_n1000_bw100",
]


@pytest.mark.parametrize("case", CASES)
def test_the_classic_rule_gives_the_numbers_of_r(shared, case):
    folder = shared / "reference/stopping/fixed_point"
    known = json.loads((folder / "results.json").read_text())[case]
    given, to_ms = pd.read_csv(folder / known["input"]), 1000 if "grange" in case else 1
    trials = pd.DataFrame(
        {"participant": given.pp, "delay_ms": given.cond * to_ms, "rt_ms": given.rt * to_ms}
    )
    result = chronofit.run(
        "fixed-point",
        trials.assign(trial_type="ignore"),
        rule="classic",
        points=known["n"],
        bandwidth=None if known["bw"] == "nrd0" else known["bw"] * to_ms,
        screening="none",
        resamples=0,
    )
    used = result.tables["crossings"].query("used == 1").crossing_ms / to_ms
    expected = pd.read_csv(folder / f"crossings_{case}.csv").sort_values("pp", kind="stable")
    assert used.to_numpy() == pytest.approx(expected.crossing.to_numpy(), rel=1e-9)
    (row,) = result.tests.itertuples()
    assert (row.statistic, row.p) == pytest.approx((known["F"], known["p"]), rel=1e-8)
    assert [row.df1, row.df2] == known["df"]
    assert 1 / row.bf01 == pytest.approx(known["bf10_200k"], rel=0.01)


def test_the_default_rule_finds_where_two_normals_cross():
    ranks = (np.arange(500) + 0.5) / 500
    samples = [stats.norm.ppf(ranks, mean, 50) for mean in (400, 460, 560)]
    crossed = crossings.by_default_rule(samples, None, 512)
    assert crossed.used == pytest.approx([430, 480, 510], abs=0.1)
    assert np.trapezoid(crossed.densities, crossed.x) == pytest.approx(1, abs=1e-3)


def test_mixtures_pass_and_plain_shifts_do_not():
    mixtures = [fixed_point_p(seed, 60, sigma=80, tau=150) for seed in range(20)]
    shifts = [fixed_point_p(seed, 60, shift=True) for seed in range(10)]
    assert sum(p < 0.05 for p in mixtures) <= 3
    assert sum(p < 0.05 for p in shifts) >= 8


def test_it_says_nothing_when_delays_do_not_differ():
    trials = chronofit.simulate("mms", participants=10, pi=0, seed=2)
    (verdict,) = chronofit.run("fixed-point", trials, resamples=200).tests.verdict
    assert "says nothing" in verdict


def test_a_weak_design_is_told_from_a_strong_one():
    def shifts_passing(trials, alpha):
        data = chronofit.simulate("qms", participants=14, trials=trials, alpha=alpha)
        return chronofit.run("fixed-point", data).tables["fixed_point_design"].shifts_pass[0]

    assert shifts_passing(400, 0) > 0.5
    assert shifts_passing(5000, 100) < 0.05


def test_too_few_delays_says_what_is_needed():
    trials = chronofit.simulate("mms", participants=5, delays=(100, 200))
    with pytest.raises(chronofit.Refusal, match="3 or more delays"):
        chronofit.run("fixed-point", trials)
    result = chronofit.run("stopping", trials, resamples=0)
    assert "3 or more delays" in str(result)
    assert "alpha" in set(result.estimates.parameter)


def test_only_the_classic_rule_gives_a_bayes_factor_and_only_simulation_a_p():
    trials = chronofit.simulate("mms", participants=5)
    calibrated, skipped = (chronofit.run("fixed-point", trials, resamples=n) for n in (50, 0))
    assert calibrated.tests.bf01.isna().all() and "BF" not in str(calibrated)
    assert 0 < calibrated.tests.p.item() <= 1 and skipped.tests.p.isna().all()


def test_densities_keep_their_mass_at_positive_rts():
    trials = chronofit.simulate("mms", participants=4, mu=200, tau=200)
    points = chronofit.run("fixed-point", trials, resamples=0).points
    assert min(points[name].x.min() for name in ("densities", "differences")) >= 0
    curve = points["densities"].query("participant == 'sim01' and series == '83 ms'")
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(1000, abs=3)
