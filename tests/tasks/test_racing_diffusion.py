import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import chronofit
from chronofit.models.racing_diffusion import RacingDiffusion

MODEL = RacingDiffusion()


def finishing(b, v, s, t):
    """The density and the survival function."""
    own = np.array([[b], [v], [s]], dtype=float).repeat(2, axis=1)
    return MODEL.finishing(own, np.full(2, t), np.array([True, False]))[0]


@given(st.floats(0.2, 4), st.floats(0.05, 8), st.floats(0.5, 2), st.floats(0.02, 10))
def test_a_finishing_time_is_inverse_gaussian(b, v, s, t):
    shape = (b / s) ** 2
    wald = stats.invgauss(b / v / shape, scale=shape)
    assert finishing(b, v, s, t) == approx([wald.pdf(t), wald.sf(t)], rel=1e-7, abs=1e-11)


def test_with_a_negative_drift_some_never_finish_in_the_formula_and_in_the_simulator():
    finished = integrate.quad(lambda t: finishing(1, -0.6, 1.2, t)[0], 0, 2)[0]
    assert finishing(1, -0.6, 1.2, 2)[1] == approx(1 - finished)
    own = np.array([[1], [-0.6], [1.2]]).repeat(40_000, axis=1)
    times = MODEL.draw_finishing(own, np.random.default_rng(0))
    assert (times < 2).mean() == approx(finished, abs=0.01)
    assert np.isfinite(times).mean() == approx(np.exp(-1.2 / 1.44), abs=0.01)


def test_four_responses_are_recovered():
    data = chronofit.simulate("racing-diffusion", alternatives=4, v=3, v_mean=1.5, trials=2000)
    estimates = chronofit.run("racing-diffusion", data).estimates.set_index("parameter")
    for name, true in {"v": 3, "v_mean": 1.5, "B": 1.3, "ter": 0.2}.items():
        assert abs(estimates.at[name, "estimate"] - true) < 3.5 * estimates.at[name, "se"]
