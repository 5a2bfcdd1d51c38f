import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronofit.models.diffusion.density import NAMES, evaluate, predict
from chronofit.models.diffusion.simulate import draw
from chronofit.tasks.choice_rt.points import FOREVER, Points, Setup


@st.composite
def processes(pick):
    w = pick(st.floats(0.1, 0.9))
    sw = 2 * min(w, 1 - w) * pick(st.floats(0.01, 0.98))
    a, v, sv = pick(st.floats(0.4, 4)), pick(st.floats(-8, 8)), pick(st.floats(0.01, 4))
    return np.array([[a], [v], [w], [0.4], [sv], [sw], [pick(st.floats(0.01, 0.6))]])


@pytest.mark.parametrize("column", ["pdf", "cdf"])
@pytest.mark.parametrize("others", [0, 30], ids=["alone", "sharing a table"])
def test_matches_fine_quadrature(shared, column, others):
    rows = pd.read_csv(shared / "reference/diffusion/density_cdf.csv")
    times = np.append(1, np.linspace(0.5, 2, others))[:, None] * rows["rt"].to_numpy()
    values, cells = rows[list(NAMES)].to_numpy().T, np.arange(len(rows))
    found = predict(values, times, cells, rows["response"], column == "cdf")[0]
    assert len(rows) == 600
    assert found == pytest.approx(rows[column].to_numpy(), rel=1e-6, abs=1e-9)


@given(processes())
def test_the_two_responses_share_all_probability(values):
    assert predict(values, FOREVER, 0, [False, True]).sum() == pytest.approx(1, abs=1e-6)


@given(processes(), st.booleans(), st.sampled_from([2, 12]))
def test_derivatives_match_differences(values, cumulative, count):
    seconds = np.tile(np.geomspace(0.43, 2.5, count), 2)
    upper = np.arange(2 * count) >= count
    points = Points(seconds, np.zeros(2 * count, dtype=np.int64), upper.astype(np.int64), Setup())
    found = evaluate(values, points, cumulative)
    for row, step in enumerate(1e-5 * np.eye(7)[..., None], 1):
        above, below = (evaluate(values + sign * step, points, cumulative)[0] for sign in (1, -1))
        assert found[row] == pytest.approx((above - below) / 2e-5, rel=2e-3, abs=2e-3)


def test_absurd_times_and_values_give_numbers():
    values = np.array([[0.05, 50, 1], [100, -100, 0], [0.005, 0.995, 0.5], [0.3] * 3, [0, 50, 0]])
    values = np.vstack([values, [0.01, 0, 1], [0.6, 0, 0]])
    times = np.array([0, 0.004, 0.3, 0.3000001, 0.6, 6, 1175])[:, None]
    for cumulative in (False, True):
        assert np.isfinite(predict(values, times, [0, 1, 2], True, cumulative)).all()


@pytest.mark.parametrize(
    "values",
    [
        (1.6, 1, 0.5, 0.3, 0.8, 0.625, 0.1),
        (1, -6, 0.3, 0.3, 0, 0, 0),
        (2.5, 0, 0.7, 0.3, 0, 0, 0.3),
    ],
)
def test_a_million_draws_follow_the_cdf(values):
    values = np.array(values, dtype=float)[:, None]
    seconds, upper = draw(np.repeat(values, 10**6, axis=1), np.random.default_rng(0))
    grid = np.quantile(seconds, np.linspace(0.001, 0.999, 200))
    for side in (False, True):
        seen = np.searchsorted(np.sort(seconds[upper == side]), grid) / 10**6
        assert np.abs(seen - predict(values, grid, 0, side)).max() < 1.63e-3
