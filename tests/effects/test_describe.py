"""Describe, against pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import chronofit
from chronofit.analyses.describe.exgaussian import AT_LIMIT, UNKNOWN, fit_exgaussians
from chronofit.tasks.description.distributions import Cells, Distributions, SortedTimes
from chronofit.tasks.description.plots import Curve, delta_figure


@pytest.fixture(scope="module")
def flanker():
    random, size = np.random.default_rng(1), 6 * 400
    frame = pd.DataFrame({"participant": np.repeat(list("abcdef"), 400)})
    frame["group"] = np.where(frame.participant < "d", "old", "young")
    frame["flankers"] = random.choice(["congruent", "incongruent"], size)
    slowing = np.where(frame.flankers == "incongruent", 1.5, 1)
    frame["rt_ms"] = random.normal(400, 40, size) + slowing * random.exponential(100, size)
    frame["correct"] = (random.random(size) < np.where(frame.rt_ms < 420, 0.6, 0.95)) * 1.0
    frame.loc[::50, ["rt_ms", "correct"]] = np.nan
    return frame


def test_the_measures_are_those_of_pandas(flanker):
    result = chronofit.run("describe", flanker, workers=1)
    ours = result.estimates.query("scope == 'participant'")
    ours = ours.pivot(index=["participant", "condition"], columns="parameter", values="estimate")
    cells = ["participant", "flankers"]
    rt = flanker.query("correct == 1").groupby(cells).rt_ms
    known = {
        "mean_rt": rt.mean(),
        "median_rt": rt.median(),
        "sd_rt": rt.std(),
        "rt_q90": rt.quantile(0.9),
        "accuracy": flanker.groupby(cells).correct.mean(),
        "omissions": flanker.rt_ms.isna().groupby([flanker[name] for name in cells]).mean(),
    }
    for name, values in known.items():
        assert list(ours[name]) == pytest.approx(list(values))
    means = result.estimates.query("scope == 'group' and parameter == 'mean_rt'")
    old = means.set_index("condition").estimate["old, congruent"]
    assert old == pytest.approx(rt.mean().loc[list("abc"), "congruent"].mean())

    points = result.points["delta_plot"].query("scope == 'group'")
    drawn = points[points.series == "old: incongruent minus congruent"].tail(9)
    deciles = rt.quantile(np.arange(1, 10) / 10).loc[list("abc")].groupby(level=[1, 2]).mean()
    assert list(drawn.y) == pytest.approx(list(deciles["incongruent"] - deciles["congruent"]))
    accuracy = result.points["conditional_accuracy"].query("scope == 'group'").y.to_numpy()[:5]
    assert accuracy[0] < 0.75 < 0.9 < accuracy[-1]


def fitted(*samples, low=-np.inf, high=np.inf):
    starts, ends = np.cumsum([0, *map(len, samples)]), np.ones(len(samples))
    return fit_exgaussians(np.concatenate(samples), starts, low * ends, high * ends)


def test_the_ex_gaussian_is_at_its_maximum_and_allows_for_cut_offs():
    random = np.random.default_rng(1)
    rt_ms = random.normal(400, 40, 20_000) + random.exponential(150, 20_000)
    shape, mu, sigma = stats.exponnorm.fit(rt_ms[:300], 3, loc=400, scale=40)
    values, status = fitted(rt_ms[:300], rt_ms[:39], 2000 - rt_ms[:300])
    assert values[0] == pytest.approx([mu, sigma, shape * sigma], rel=1e-3)
    assert list(status[1:]) == [UNKNOWN, AT_LIMIT] and values[2, 2] == 0
    cut = rt_ms[(rt_ms > 360) & (rt_ms < 800)]
    assert fitted(cut, low=360, high=800)[0][0] == pytest.approx([400, 40, 150], abs=5)


def test_stopping_has_the_consensus_table_with_the_same_ssrt():
    plain = {"trials": 300, "stop_share": 0.25, "ignore_share": 0, "staircase": 50, "delays": 200}
    trials = chronofit.simulate("mms", plain, participants=5)
    wide = chronofit.run("describe", trials, workers=1).tables["wide"]
    ssrt = chronofit.run("ssrt", trials, resamples=0, workers=1).tables
    assert list(wide.observed_ssrt) == pytest.approx(list(ssrt["wide"].integration_ssrt))
    for ours, theirs in {
        "go_rt": "mean_go_ms",
        "p_respond": "p_respond",
        "mean_delay": "mean_delay_ms",
        "failed_stop_rt": "mean_failed_stop_ms",
    }.items():
        assert list(wide[f"observed_{ours}"]) == pytest.approx(list(ssrt["ssrt_checks"][theirs]))


def test_predictions_are_drawn_over_the_data():
    def summary(shift_ms):
        condition, everyone = np.arange(200) % 2, np.ones(200, dtype=bool)
        cells, rt_ms = Cells.of(0 * condition, condition, 1, 2), np.arange(200) // 2 + 400.0
        return Distributions.of(
            SortedTimes.of(cells, rt_ms + shift_ms * condition, np.ones(200), everyone)
        )

    figure = delta_figure([Curve("effect", 0, [0], [1], [0])], summary(30), summary(25))
    heights = {layer.kind: layer.y[0] for layer in figure.layers}
    assert heights == pytest.approx({"horizontal": 0, "dashes": 25, "points": 30})
