"""Screening's cut-offs in the likelihood, on simulated trials."""

import numpy as np
import pytest
from pytest import approx

import chronofit
from chronofit.inference.fitted import fit_model
from chronofit.inference.likelihood import Likelihood
from chronofit.models.diffusion.density import predict
from chronofit.settings import build
from chronofit.trials.screening import Screening, screen
from chronofit.trials.table import Trials
from tests.tasks.likelihoods import likelihood_of, with_outcomes

TRUTH = {"a": 1.6, "v": 1.0, "ter": 0.3}
SIMPLE = {"sv": 0, "sw": 0, "st": 0}
CUT = {"cutoff_fast_ms": 400, "cutoff_slow_ms": 1300}


def simulated(trials, **values):
    return chronofit.simulate("diffusion", TRUTH | values, trials=trials)


def screened(data, screening):
    return screen(Trials(data.assign(excluded="")), build(Screening, screening), {})


def diffusion(data, screening, **settings):
    return likelihood_of("diffusion", screened(data, screening), **settings)


def lca(data, screening, method):
    return likelihood_of("lca", screened(data, screening), method=method)


@pytest.mark.parametrize("method", ["ml", "multinomial", "chi-square", "ez"])
@pytest.mark.parametrize(
    "screening", [CUT, {"outlier_rule": "sd", "outlier_limit": 1.5}, {"outlier_rule": "mad"}]
)
def test_every_method_recovers_the_truth_from_cut_trials(method, screening):
    result = chronofit.run("diffusion", simulated(20_000), SIMPLE | screening, method=method)
    estimates = result.estimates.set_index("parameter")["estimate"]
    assert result.fits["n"].item() < 19_000
    assert estimates[list(TRUTH)].tolist() == approx(list(TRUTH.values()), rel=0.05)
    assert "misses" not in result.fits["flags"].item()


def test_ez_allows_for_a_deadline():
    result = chronofit.run("diffusion", simulated(20_000, deadline=1200), method="ez")
    assert result.estimates["estimate"].tolist() == approx(list(TRUTH.values()), rel=0.04)


@pytest.mark.parametrize("logged", [np.nan, 1500])
def test_the_chance_of_a_kept_trial_includes_misses_unless_they_are_cut_too(logged):
    data = simulated(300, deadline=1500).fillna({"rt_ms": logged})
    model = diffusion(data, CUT, contaminants="none")
    values = np.array([[1.6], [1.0], [0.5], [0.3], [0.2], [0.1], [0.1]])
    low, end, late = predict(values, [0.4, 1.3, 1.5], 0, [[False], [True]]).sum(axis=0)
    choices = model.session
    density = predict(values, choices.seconds, 0, choices.upper, cumulative=False)
    assert choices.censored.any() == np.isnan(logged)
    kept = end - low + (1 - late if np.isnan(logged) else 0)
    expected = np.log(np.where(choices.censored, 1 - late, density) / kept).sum()
    assert model.log_likelihood(values).sum() == approx(expected, abs=1e-4)


@pytest.mark.parametrize("contaminants", ["default", "dmat"])
@pytest.mark.parametrize("method", ["ml", "multinomial"])
def test_gradients_match_differences(method, contaminants):
    rules = {"own_cutoffs": "condition=c1:400..1200; condition=c2:..1000"}
    data = simulated(500, v=(1, 2), deadline=1400)
    model = diffusion(data, rules, method=method, contaminants=contaminants)
    values = model.starts()[0]
    assert model.gradient(values)[1] == approx(
        Likelihood.gradient(model, values)[1], rel=1e-3, abs=1e-3
    )


def test_the_bins_of_cut_trials_hold_all_of_the_probability():
    model = diffusion(
        simulated(500, deadline=1500).query("not rt_ms < 400 and not rt_ms > 1300"),
        CUT,
        method="multinomial",
    )
    assert model.chances(model.starts()[0])[0].sum() == approx(1, abs=1e-6)


@pytest.mark.parametrize("method", ["full", "linear"])
def test_the_lcas_density_integrates_to_one_between_the_cut_offs(method):
    model = lca(simulated(1000).query("400 <= rt_ms <= 1300"), CUT, method)
    values = model.layout.values(model.layout.nearest(model.starts()[0]))
    half, slowest = len(model.cell) // 2, model.session.seconds.max()
    places = np.arange(len(model.cell))
    seconds = np.minimum(0.4 + (places % half + 0.5) * 0.9 / half, slowest)
    model = with_outcomes(model, seconds, places // half % 2)
    assert model.likelihoods(values).mean() * 2 * half * 0.9 / half == approx(1, abs=0.01)


@pytest.mark.parametrize("family", ["diffusion", "lca"])
def test_plots_and_resamples_are_cut_like_the_data_and_replays_are_not(family):
    data, random = simulated(4000), np.random.default_rng(0)
    model = diffusion(data, CUT, **SIMPLE) if family == "diffusion" else lca(data, CUT, "linear")
    fitted = fit_model(model)
    resampled = model.simulated(fitted.values, random).session.seconds * 1000
    assert len(resampled) == len(model.cell) and 400 <= resampled.min() < resampled.max() <= 1300
    assert (model.replayed(fitted.values, random)["rt_ms"] > 1300).mean() == approx(0.15, abs=0.05)
    cdfs = [figure for figure in fitted.curves if "cdf" in figure.name]
    curves = [layer for figure in cdfs for layer in figure.layers if layer.kind == "dashes"]
    assert all(curve.x.min() > 399 and curve.x.max() < 1301 for curve in curves)
    assert sum(curve.y[-1] for curve in curves) == approx(0.98, abs=0.01)
    assert not fitted.flags


def test_a_fit_cannot_hide_more_trials_beyond_a_cut_off_than_were_removed():
    data = chronofit.simulate("diffusion", a=1.3, v=2, ter=0.35, trials=150, participants=20)
    cut = data["rt_ms"].quantile(0.15)
    table = chronofit.run("diffusion", data, SIMPLE, cutoff_fast_ms=cut).estimates
    ter = table.query("scope == 'participant' and parameter == 'ter'")["estimate"]
    assert ter.min() > 0.25 and ter.mean() == approx(0.35, rel=0.04)
