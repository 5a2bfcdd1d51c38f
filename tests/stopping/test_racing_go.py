"""The stop-signal race with a racing diffusion as its go process."""

import numpy as np
import pytest
from pytest import approx

import chronofit
from chronofit.inference.likelihood import Likelihood
from chronofit.tasks.stop_signal.model import Points

TRUTH = {"v": 2.2, "v_mean": 2.8, "B": 1.4, "go_ter": 170, "ssrt": 220, "stop_sigma": 30}
TRUTH |= {"stop_tau": 40, "trigger_failure": 0.05, "go_failure": 0.02}
RACING = {"go_process": "racing-diffusion", "resamples": 0}


@pytest.fixture(scope="module")
def truth():
    """A likelihood at a staircase's trials, and values for it."""
    result = chronofit.run(
        "stop-race", chronofit.simulate("stop-race", wrong_key=0.05, trials=1200), RACING
    )
    fit, job = result.sections[0].fits[0], result.job
    likelihood = job.analysis.restore(job.data.chosen, job.settings, {"sim01": fit})[
        "sim01"
    ].likelihood
    return likelihood, likelihood.layout.filled(TRUTH)


def test_gradients_match_differences(truth):
    likelihood, values = truth
    scales = np.array([[item.scale] for item in likelihood.layout.parameters])
    expected = Likelihood.gradient(likelihood, values)[1] * scales
    assert likelihood.gradient(values)[1] * scales == approx(expected, rel=1e-3, abs=1e-3)


def test_the_density_adds_up_to_the_cdf(truth):
    likelihood, values = truth
    stop = np.full(1500, np.argmax(likelihood.session.stop))
    points = Points.of(likelihood.session, likelihood.layout.cell).at(stop, np.arange(1500.0))
    cdf = likelihood.model.evaluator(points, likelihood.layout.index)(values, False)[0]
    points.cumulative[:] = False
    density = likelihood.model.evaluator(points, likelihood.layout.index)(values, False)[0]
    assert density.cumsum() - density / 2 == approx(cdf, abs=3e-5)


def test_its_own_trials_are_recovered_and_preferred_to_an_exgaussian_go_process(truth):
    likelihood, values = truth
    data = likelihood.replayed(values, np.random.default_rng(0))
    fits = [chronofit.run("stop-race", data, given) for given in (RACING, {"choice_errors": True})]
    estimates = fits[0].estimates.set_index("parameter").loc[["v", "v_mean", "B", "go_ter", "ssrt"]]
    assert (
        (estimates["estimate"] - estimates.index.map(TRUTH)).abs() < 3.5 * estimates["se"]
    ).all()
    table = chronofit.run("compare", fits).tables["comparison"]
    assert "racing" in table.loc[table["aic"].idxmin(), "model"].lower()
    assert chronofit.simulate(fits[0])["rt_ms"].median() == approx(data["rt_ms"].median(), abs=15)
