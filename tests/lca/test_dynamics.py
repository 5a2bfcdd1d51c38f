"""The simulators and solvers, against values from plain Euler steps and from closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import special

import chronofit
from chronofit.core.errors import Refusal
from chronofit.models.lca import passage
from chronofit.models.lca.reduction import gathered, reward_weight, spread
from chronofit.models.lca.stepping import endings, pool, rates, states
from chronofit.models.lca.switching import INHIBITION, LEAK, switching


def at_two_seconds(leak, inhibition, paths=20_000):
    drive, by = np.array([[10.5], [9.5]]), rates(leak, inhibition, 1, 0.01)
    *_, x = states(np.zeros((2, paths)), lambda _: drive, by, 200, np.random.default_rng(1))
    return x


def test_the_default_simulation_has_the_mean_time_of_vanishing_steps():
    trials = chronofit.simulate("lca", inputs="2,1,1", trials=200_000)
    assert trials["rt_ms"].mean() == approx(1590, abs=7)
    shares = trials["response"].value_counts(normalize=True).sort_index().to_numpy()
    assert shares == approx([0.70, 0.15, 0.15], abs=0.005)


def test_long_steps_with_shared_noise_give_the_same_distribution():
    won, _ = endings(np.array([2.0, 1, 1]), rates(0.5, 0.5, 1, 0.04), 2.0, 800, 400, pool(), 3)
    assert won.sum() == approx(1, abs=1e-4)
    assert won.sum(axis=1) == approx([0.70, 0.15, 0.15], abs=0.004)
    assert won.sum(axis=0) @ (0.04 * (np.arange(400) + 0.5)) == approx(1.29, abs=0.007)


@pytest.mark.parametrize(
    ("leak", "inhibition", "wanted"), [(6, 2, 0.69), (4, 4, 0.84), (2, 6, 0.69)]
)
def test_the_linear_reduction_predicts_the_full_models_choices(leak, inhibition, wanted):
    x, net = at_two_seconds(leak, inhibition), leak - inhibition
    assert np.mean(x[0] > x[1]) == approx(wanted, abs=0.012)
    assert special.ndtr(gathered(net, 0, 2, 2) / spread(net, 2)) == approx(wanted, abs=0.005)


@pytest.mark.parametrize("order", [1, -1])
def test_late_pulses_matter_under_leak_and_early_ones_under_inhibition(order):
    leak, inhibition = (6, 2)[::order]
    trials = chronofit.simulate("lca-pulses", leak=leak, inhibition=inhibition, trials=45_000)
    followed = (trials["response"] == "1") == (trials["pulse_size"] > 0)
    wanted, onsets = [0.509, 0.544, 0.709][::order], np.array([0, 0.4, 0.8])
    assert followed.groupby(trials["pulse_onset_ms"]).mean().to_numpy() == approx(wanted, abs=0.012)
    mean = 2 * gathered(4 * order, onsets, onsets + 0.2, 1)
    assert special.ndtr(mean / spread(4 * order, 1)) == approx(wanted, abs=0.001)


def test_the_loser_rests_near_zero_and_a_correct_winner_stands_higher():
    """Euler steps of 1 ms give 5.03 and 4.51, and fall to these values as they shrink."""
    x = at_two_seconds(2, 6)
    assert x.min(axis=0).mean() < 0.05
    assert [x[0, x[0] > x[1]].mean(), x[1, x[1] > x[0]].mean()] == approx([4.99, 4.47], abs=0.03)


def test_more_leak_lowers_activation():
    assert (np.diff([at_two_seconds(leak, 2, 500).mean() for leak in (0, 1, 3, 6, 10)]) < 0).all()


def test_only_the_lca_lets_a_suppressed_option_recover():
    models = (LEAK, INHIBITION, np.inf), (0, 0, np.inf), (0, 0, 10)
    shares = np.mean([[switching(*model, seed)[0][0] for model in models] for seed in range(6)], 0)
    assert shares == approx([0.57, 0.30, 0.10], abs=0.025)


@given(st.floats(-8, 8).filter(lambda x: abs(x) > 1e-3), st.floats(0.01, 3), st.floats(0, 1))
def test_scaled_weights_give_the_textbook_ratios(net, time, start_sd):
    decay = np.exp(-net * time)
    sd = np.sqrt(start_sd**2 * decay**2 + (1 - decay**2) / net)
    wanted = np.array([(1 - decay) / net, decay, (1 - np.exp(-net * (time + 0.5))) / net, 1]) / sd
    pulls = [reward_weight(kind, net, time, 0.5) for kind in ("start", "input", "offset")]
    found = np.array([gathered(net, 0, time, time), *pulls]) / spread(net, time, start_sd)
    assert found == approx(wanted, rel=1e-6)


def test_bounded_diffusion_matches_simulation_and_its_limits():
    random, y = np.random.default_rng(1), np.full(20_000, 0.2)
    for _ in range(500):
        # Moving the bounds in by 0.5826 SDs of a step allows for crossings between steps.
        y += (np.abs(y) < 0.7 - 0.5826 * 0.001**0.5) * random.normal(-0.0008, 0.001**0.5, len(y))
    cases = np.array([[-0.8, 0.7, 0.2, 0.1, 0.5], [1, 1, 0, 0, 99], [1, 9, 0.2, 0.1, 1]])
    found = passage.bounded_choice(*cases.T.copy())
    assert found[0] == approx(np.mean(y > 0.1), abs=0.01)
    assert found[1:] == approx([special.expit(2), special.ndtr(1.1)], abs=1e-6)


def test_trials_past_the_deadline_have_no_response():
    trials = chronofit.simulate("lca", deadline=1200)
    late = trials["rt_ms"].isna()
    assert 0.3 < late.mean() < 0.8 and trials["rt_ms"].max() <= 1200
    assert (trials.loc[late, "response"] == "").all()
    with pytest.raises(Refusal, match="inputs=2,1,1"):
        chronofit.simulate("lca", inputs=2)
