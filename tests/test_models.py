"""The contract of a model, checked for every one that the catalogue can simulate and fit."""

from functools import cache

import numpy as np
import pytest
from pytest import approx

import chronofit
from chronofit.catalogue import SIMULATORS
from chronofit.inference.fitted import Restored
from chronofit.inference.likelihood import Likelihood
from chronofit.models.mixture.models import MODELS as MIXTURES
from chronofit.models.mixture.task import GoIgnore
from chronofit.planning.choices import Choice, Models
from chronofit.tasks.choice_rt.likelihood import TrialLikelihood
from chronofit.tasks.choice_rt.points import Points

TRIALS = 3000
CASES = {name: (name, {}, {}) for name, simulator in SIMULATORS.items() if simulator.stands_for} | {
    "diffusion": ("diffusion", {"sv": 0.8, "sw": 0.3, "st": 0.1}, {}),
    "collapsing": ("diffusion", {"bound": "linear", "sv": 0.8, "st": 0.1}, {"bound": "linear"}),
    "go-no-go": ("diffusion", {"paradigm": "go-no-go", "v": (-1.5, 1.5), "st": 0.1}, {"sw": 0}),
    "racing-biased": ("racing-diffusion", {"v": (-1.5, 1.5), "bias": 0.2, "s": 0.8}, {"s": "~ 1"}),
    "lba-three": ("lba", {"alternatives": 3, "sv": 0.7}, {"sv": "~ 1"}),
    "lba-biased": ("lba", {"v": (-1.5, 1.5), "bias": 0.3}, {}),
    "lca": ("lca", {}, {"leak": 0.5, "inhibition": 0.5, "effort": 0.3}),
    "lca-time": ("lca-time", {}, {"rivals": "variability"}),
}
"""Each simulator with its defaults, unless other values or settings of the fit are given."""
ROUGH = {"lca"}
"""Simulated densities, which have no gradient."""
APPROXIMATE = {"lca-time", "lca-pulses"}
"""The simulator is the full model and the fit its reduction, so they recover their own fits."""

every_model = pytest.mark.parametrize("case", CASES)


@cache
def fitted(case):
    """The result for one simulated participant, their true values, and their restored fit."""
    name, values, settings = CASES[case]
    population = Models.built(Choice(name, values))
    random = np.random.default_rng(1)
    (person,) = population.person(random, known=True)
    (frame,) = population.blocks((person,), TRIALS, random)
    usual = Models.usual_fit(Choice(name))
    data = frame.assign(participant="a")
    result = chronofit.run(usual.name, data, {**usual.values, **settings}, resamples=0, workers=1)
    fit = next(fit for part in result.sections if part.participant == "a" for fit in part.fits)
    job = result.job
    restored = job.analysis.restore(job.data.chosen, job.settings, {"a": fit})["a"]
    if fit.model in MIXTURES:  # They are saved as their own optimiser left them.
        task = GoIgnore(job.data.chosen, MIXTURES[fit.model], job.settings)
        likelihood = task.likelihood(np.arange(TRIALS))
        restored = Restored(likelihood, likelihood.layout.nearest(likelihood.starts()[0]))
    return result, person.truth(frame), restored


def at_fit(case):
    restored = fitted(case)[2]
    return restored.likelihood, restored.likelihood.layout.bounded(restored.coefficients)


def inside(likelihood, values):
    """A little way from any bound, where the gradient is one-sided."""
    low, high, scale = np.array(
        [[[it.low], [it.high], [it.scale]] for it in likelihood.layout.parameters]
    ).swapaxes(0, 1)
    moved = np.clip(values, low + 0.02 * scale, high - 0.02 * scale)
    return likelihood.layout.bounded(likelihood.layout.nearest(moved))


@every_model
def test_gradients_match_differences(case):
    likelihood, values = at_fit(case)
    if case in ROUGH or type(likelihood).gradient is Likelihood.gradient:
        pytest.skip("its gradient is by differences")
    values, free = inside(likelihood, values), np.unique(likelihood.layout.owner)
    terms, gradient = likelihood.gradient(values)
    assert terms == approx(likelihood.log_likelihood(values), abs=1e-5)
    differences = Likelihood.gradient(likelihood, values)[1]
    scales = np.array([[item.scale] for item in likelihood.layout.parameters])
    assert (gradient * scales)[free] == approx((differences * scales)[free], rel=5e-3, abs=5e-3)


@every_model
def test_the_density_integrates_to_one_and_the_simulator_follows_it(case):
    """Over trials drawn at some values, the likelihood ratio of any others has a mean of 1.

    That fails if the density's integral changes with a parameter, or the draws follow another.
    """
    likelihood, values = at_fit(case)
    values, layout = inside(likelihood, values), likelihood.layout
    drawn = likelihood.simulated(values, np.random.default_rng(2))
    here = drawn.log_likelihood(values)
    for row in np.unique(layout.owner):
        moved = values.copy()
        moved[row] += 0.015 * layout.parameters[row].scale
        ratios = np.exp(drawn.log_likelihood(moved) - here)
        mean = np.average(ratios, weights=drawn.weights)
        error = np.sqrt(np.average((ratios - mean) ** 2, weights=drawn.weights) / TRIALS)
        assert abs(mean - 1) <= 4.5 * error + 2e-4, layout.parameters[row].name


@every_model
def test_densities_of_times_add_up_to_their_cdf_and_to_one(case):
    likelihood, values = at_fit(case)
    if not isinstance(likelihood, TrialLikelihood):
        pytest.skip("its task has its own test of the total")
    model, named, setup = likelihood.model, likelihood.layout.named(values), likelihood.setup
    times = np.linspace(0, setup.horizon[0], 4001)
    points = Points.grid(np.zeros(1, dtype=np.int64), times, setup)
    density, cdf = (f(named, points).reshape(-1, len(times)) for f in (model.density, model.cdf))
    sums = (np.cumsum(density, axis=1) - density / 2) * times[1]
    assert np.abs(sums - cdf).max() < (0.005 if case in ROUGH else 0.001)
    total = likelihood.cdf(values, np.zeros(1, dtype=np.int64), np.array([1e4])).sum()
    assert total < 1 if case == "go-no-go" else total == approx(1, abs=0.001)


@every_model
def test_a_sampler_gets_the_same_likelihoods_for_several_people_at_once(case):
    likelihood, values = at_fit(case)
    values = inside(likelihood, values)
    people = [likelihood, likelihood.simulated(values, np.random.default_rng(2))]
    each = [values, inside(likelihood, 0.97 * values)]
    alone = [it.log_likelihood(own) @ it.weights for it, own in zip(people, each, strict=True)]
    assert type(likelihood).together(people)(np.hstack(each)) == approx(alone, abs=0.01)


@every_model
def test_known_values_are_recovered(case):
    result, truth, restored = fitted(case)
    if case in APPROXIMATE:
        job, truth = result.job, {name: value for (name, _), value in restored.truth.items()}
        data = restored.replayed(np.random.default_rng(3))
        result = chronofit.run(job.analysis.name, data, CASES[case][2], resamples=0, workers=1)
    rows = result.estimates.query("scope == 'participant' and model == @restored.likelihood.name")
    rows = rows[rows["parameter"].isin(truth) & rows["estimate"].notna()]
    checked = 0
    for name, estimates in rows.groupby("parameter"):
        true = np.unique(truth[name])
        true = true[np.isfinite(true)]
        if len(true) == len(estimates) and estimates["se"].notna().all():
            ordered, checked = estimates.sort_values("estimate"), checked + 1
            assert (np.abs(ordered["estimate"] - true) < 4 * ordered["se"]).all(), name
    assert checked or not rows["se"].notna().any()
