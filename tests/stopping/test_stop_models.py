"""The models of go, stop and ignore trials: their maths, and the task that they share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import chronofit
from chronofit.analyses.stopping.stop_race import RaceSettings, race_task
from chronofit.designs.parameters import Values
from chronofit.models.stopping import selective
from chronofit.models.stopping.exgaussian import curves, overtaken, overtaken_by
from chronofit.models.stopping.stop_race import StopRace
from chronofit.settings import build
from chronofit.tasks.stop_signal.model import Points
from chronofit.tasks.stop_signal.session import GO, IGNORE, NEVER_MS, STOP, right_keys
from chronofit.trials.table import Trials
from tests.benchmarks.stopping_worlds import Plan, study

MODELS = [StopRace(), StopRace(wrong_releases=True, choice_errors=True), *selective.MODELS.values()]
UNUSUAL = {"go_failure": 0.02, "trigger_failure": 0.05, "wrong_release": 0.2, "error_shift": -60}


def exgaussian(mu, sigma, tau):
    return stats.exponnorm(tau / sigma, mu, sigma)


def values_of(model):
    rows = [[UNUSUAL.get(item.name, item.default)] for item in model.parameters]
    return Values(np.array(rows, float), {x.name: at for at, x in enumerate(model.parameters)})


def points_of(trial_type, time_ms, cumulative):
    time_ms, size = np.asarray(time_ms, float), len(time_ms)
    return Points(
        np.full(size, trial_type), np.full(size, 0.0 if trial_type == GO else 250.0),
        np.full(size, 10.0), np.zeros(size, int), time_ms, np.full(size, cumulative),
        np.full(size, np.nan), 200.0,
    )  # fmt: skip


def evaluate(model, points, matrix=None, gradient=False):
    values = values_of(model)
    return model.evaluator(points, values.index)(
        values.matrix if matrix is None else matrix, gradient
    )


def test_the_race_likelihood_is_the_textbook_one():
    go, stop = exgaussian(460, 50, 80), exgaussian(190, 30, 30)
    wins = integrate.quad(lambda u: stop.pdf(u) * go.sf(u + 250), 0, 2000, points=[200])[0]
    known = {
        (GO, 500, False): go.pdf(500),
        (GO, NEVER_MS, True): 1,
        (STOP, 480, False): go.pdf(480) * (0.05 + 0.95 * stop.sf(230)),
        (STOP, NEVER_MS, True): 1 - 0.95 * wins,
    }
    for (trial_type, time_ms, cumulative), chance in known.items():
        points = points_of(trial_type, [time_ms], cumulative)
        assert evaluate(StopRace(), points).item() == pytest.approx(0.98 * chance, rel=1e-4)


@pytest.mark.parametrize("stop", [(420, 8, 0.5), (400, 250, 0.5), (380, 1, 90), (600, 60, 200)])
def test_the_chance_of_being_overtaken_is_the_integral(stop):
    grid, time_ms = np.linspace(0, 4000, 16_001), np.arange(250.0, 1300, 35)
    heights = exgaussian(450, 40, 110).pdf(grid) * exgaussian(*stop).cdf(grid)
    known = np.interp(time_ms, grid, integrate.cumulative_simpson(heights, x=grid, initial=0))
    go, stop = (tuple(np.full(len(time_ms), x, float) for x in it) for it in ((450, 40, 110), stop))
    ever = overtaken(go, stop, len(time_ms))
    by_then = overtaken_by(time_ms, time_ms > 0, go, stop, curves(time_ms, *go), ever)
    assert by_then[0] == pytest.approx(known, abs=5e-5)


@pytest.mark.parametrize("trial_type", [GO, STOP, IGNORE])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_density_cdf_gradient_and_simulator_agree(model, trial_type):
    time_ms, values = np.arange(101.0, 1800, 4), values_of(model)
    both = [points_of(trial_type, time_ms, cumulative) for cumulative in (False, True)]
    density, cdf = (evaluate(model, points, gradient=True) for points in both)
    integral = integrate.cumulative_simpson(density[0], x=time_ms, initial=0)
    assert integral == pytest.approx(cdf[0] - cdf[0, 0], abs=1e-4)
    for points, result in zip(both, (density, cdf), strict=True):
        for row, item in enumerate(model.parameters):
            step = 1e-6 * item.scale * np.eye(len(values.matrix))[:, [row]]
            above, below = (evaluate(model, points, values.matrix + x)[0] for x in (step, -step))
            assert result[1 + row] * item.scale == pytest.approx(
                (above - below) / 2e-6, abs=5e-4 * result[0].max()
            ), item.name
    many = both[0].take(np.zeros(40_000, int))
    rt_ms, right = model.simulate(values, many, np.random.default_rng(1))
    assert np.sort(rt_ms).searchsorted(time_ms) / 40_000 == pytest.approx(cdf[0], abs=0.01)
    if model.explains_keys:
        wrong = evaluate(model, replace(both[1], correct=0 * time_ms))[0]
        assert np.sort(rt_ms[~right]).searchsorted(time_ms) / 40_000 == pytest.approx(
            wrong, abs=0.003
        )


@pytest.mark.parametrize("world", ["cut-off", "deadline"])
def test_the_gradient_allows_for_limits_and_drift(world):
    trials = study(Plan("staircase", world, people=1), seed=1).chosen
    task = race_task(trials, build(RaceSettings, {"drift": "remove"}))
    likelihood = task.likelihood(trials.people["p0"])
    values = likelihood.starts()[0]
    numerical = super(type(likelihood), likelihood).gradient(values)[1]
    assert likelihood.gradient(values)[1] == pytest.approx(numerical, rel=2e-3, abs=1e-4)


def test_the_task_takes_someone_who_never_stops_and_the_separate_fit_does_not():
    trials = study(Plan(people=1, counts=(60, 4, 0), delays=(600,)), seed=1).chosen
    likelihood = race_task(trials, RaceSettings()).likelihood(trials.people["p0"])
    assert np.isfinite(likelihood.log_likelihood(likelihood.starts()[0])).all()
    with pytest.raises(chronofit.Refusal, match="5 successful ones"):
        chronofit.run("stop-race", trials.frame)


def test_a_design_may_read_a_column_that_only_stop_trials_have():
    data = chronofit.simulate(
        "stop-race", trials=4000, ssrt="200/280", staircase=0, delays="80,160"
    )
    data["signal"] = data.pop("condition").where(data.trial_type == "stop")
    result = chronofit.run("stop-race", data, ssrt="~ 0 + signal")
    ssrt = result.estimates.query("parameter == 'ssrt'").set_index("condition").estimate
    assert ssrt.to_dict() == pytest.approx({"c1": 200, "c2": 280}, abs=12)
    assert result.fits.n.item() == len(data)


def test_wrong_releases_give_a_valid_ssrt_where_failed_stops_are_slow():
    data = chronofit.simulate("stop-race", trials=6000, wrong_release=0.3, hold=250, spread=0)
    plain, allowed = (chronofit.run("stop-race", data, wrong_releases=x) for x in (False, True))
    assert "slower than go" in plain.fits["flags"].item() and not allowed.fits["flags"].item()
    values = allowed.estimates.set_index("parameter").estimate
    assert values[["ssrt", "hold"]].tolist() == pytest.approx([250, 250], abs=20)
    assert values["wrong_release"] == pytest.approx(0.3, abs=0.05)


def test_choice_errors_have_their_own_rate_and_speed():
    data = chronofit.simulate("stop-race", trials=6000, wrong_key=0.1, error_shift=-70)
    values = chronofit.run("stop-race", data, choice_errors=True).estimates
    values = values.set_index("parameter").estimate
    assert values[["ssrt", "error_shift"]].tolist() == pytest.approx([250, -70], abs=12)
    assert values["wrong_key"] == pytest.approx(0.1, abs=0.015)


def test_a_failed_stop_s_key_is_judged_by_the_go_trials():
    frame = pd.DataFrame(
        {
            "participant": "p",
            "trial_type": ["go", "go", "go", "stop", "stop", "stop", "stop"],
            "stimulus": [1.0, -1, 1, 1, -1, 2, 1],
            "response": ["r", "l", "l", "r", "r", "r", ""],
            "correct": [1.0, 1, 0, 0, 0, 0, 1],
            "rt_ms": [400.0] * 6 + [np.nan],
        }
    )
    np.testing.assert_array_equal(right_keys(Trials(frame)), [1, 1, 0, 1, 0, np.nan, np.nan])
