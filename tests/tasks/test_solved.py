"""The first-passage solver, through the models that use it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from chronofit.designs.parameters import Values
from chronofit.models.conflict import Conflict
from chronofit.models.diffusion.collapsing import Collapsing
from chronofit.models.diffusion.model import Diffusion
from chronofit.models.lca.free import Linear
from chronofit.tasks.choice_rt.points import FOREVER, Points, Setup

CELL = np.zeros(1, dtype=np.int64)


def values_of(model, **given):
    rows = [[given.get(item.name, item.default)] for item in model.parameters]
    return Values(np.array(rows, float), {it.name: at for at, it in enumerate(model.parameters)})


def curves(model, function, times, sign=1.0, **given):
    """[lower or upper, time]"""
    points = Points.grid(CELL, np.asarray(times, float), Setup(congruence=np.array([sign])))
    return getattr(model, function)(values_of(model, **given), points).reshape(2, -1)


def central(cdf, tail=0.005):
    return (cdf > tail * cdf[:, -1:]) & (cdf < (1 - tail) * cdf[:, -1:])


@given(
    st.floats(0.6, 2.5), st.floats(-3, 3), st.floats(0.35, 0.65), st.sampled_from([0, 0.7, 1.5]),
    st.sampled_from([0, 0.2, 0.4]), st.sampled_from([0, 0.02, 0.2]),
)  # fmt: skip
def test_without_a_collapse_the_density_is_the_closed_form(a, v, w, sv, sw, width):
    given = {"a": a, "v": v, "w": w, "sv": sv, "sw": sw, "st": width, "collapse": 0}
    times = 0.3 - width / 2 + np.geomspace(0.003, 30, 150)
    cdf, exact = (curves(Diffusion(), name, times, **given) for name in ("cdf", "density"))
    solved = curves(Collapsing("linear"), "density", times, **given)
    assert solved[central(cdf)] == approx(exact[central(cdf)], rel=1e-3)
    assert curves(Collapsing("linear"), "cdf", times, **given) == approx(cdf, abs=1e-4)


@pytest.mark.parametrize("collapse", [0.3, 1.5])
def test_a_linear_collapse_matches_andersons_series(collapse):
    """Anderson (1960): images of the start in two lines that meet."""
    b, v, t = 0.8, 1.2, np.linspace(0.01, 0.999 * min(1 / collapse, 6), 400)
    image, slope = (4 * np.arange(-200, 201)[:, None] + 1) * b, b * collapse
    exponent = -(image**2) * (1 - collapse * t) / (2 * t) + slope * (b - slope * t) / 2
    driftless = (image * np.exp(exponent)).sum(axis=0) / np.sqrt(2 * np.pi * t**3)
    exact = driftless * np.exp(np.array([[-v], [v]]) * (b - slope * t) - v * v * t / 2)
    given = {"a": 2 * b, "v": v, "ter": 0, "sv": 0, "sw": 0, "st": 0, "collapse": collapse}
    solved, kept = curves(Collapsing("linear"), "density", t, **given), central(exact.cumsum(1))
    assert solved[kept] == approx(exact[kept], rel=1e-3)


@pytest.mark.parametrize("sd_start", [0.1, 0.2, 0.28])
def test_a_neutral_trial_is_a_diffusion_with_a_beta_start_and_a_normal_delay(sd_start):
    shape, times = (1 / (4 * sd_start**2) - 1) / 2, np.linspace(0.27, 0.65, 12)
    starts, delays = (np.arange(100) + 0.5) / 100, np.linspace(0.1, 0.56, 2301)
    weights = np.diff(stats.beta(shape, shape).cdf(np.linspace(0, 1, 101)))
    values = values_of(Diffusion(), a=0.9, v=4.5, ter=0, sv=0, sw=0, st=0)
    values = Values(values.matrix.repeat(100, axis=1), values.index).changed(w=starts)
    grid = np.linspace(0, 0.8, 200) ** 2
    points = Points.grid(np.arange(100), grid, Setup())
    decided = weights @ points.in_place(Diffusion().cdf(values, points)).reshape(100, 2, -1)[:, 1]
    normal = stats.norm(0.33, 0.035).pdf(delays) * (delays[1] - delays[0])
    exact = np.interp(times[:, None] - delays, grid, decided) @ normal
    assert curves(Conflict(), "cdf", times, 0.0, sd_start=sd_start)[1] == approx(exact, abs=2e-4)


def test_a_leak_gives_the_choice_probability_of_the_scale_function():
    y = np.linspace(-1, 1, 4001)
    for leak in (-3.0, 2.0):
        scale = np.exp(leak * y**2 - 2 * y)
        given = {"advantage": 1, "lambda": leak, "threshold": 1, "noise": 0.5**0.5}
        chance = curves(Linear(), "cdf", [FOREVER], **given)[1, 0]
        assert chance == approx(np.trapezoid(scale[:2001]) / np.trapezoid(scale), abs=1e-4)


@given(
    st.sampled_from(["linear", "exponential"]), st.floats(0.05, 8), st.floats(-100, 100),
    st.floats(-20, 25), st.floats(0, 10), st.floats(0.11, 0.89),
)  # fmt: skip
def test_even_absurd_values_give_chances_that_rise_to_about_one(bound, a, v, collapse, sv, w):
    given = {"a": a, "v": v, "collapse": collapse, "sv": sv, "w": w}
    cdf = curves(Collapsing(bound), "cdf", np.geomspace(0.2, FOREVER, 60), **given)
    assert np.diff(cdf).min() > -0.05
    assert cdf[:, -1].sum() == approx(1, abs=0.05)
