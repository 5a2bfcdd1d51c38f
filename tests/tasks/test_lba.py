from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import chronofit
from chronofit.designs.parameters import Values
from chronofit.models import lba
from chronofit.tasks.choice_rt.points import Points, Setup

MODEL = lba.LBA()
INDEX = {item.name: at for at, item in enumerate(MODEL.parameters)}


def test_the_density_matches_rtdists(shared):
    table = pd.read_csv(shared / "reference" / "lba" / "density.csv")
    assert (table["sv2"] == 1).all()
    rows = table.assign(
        v=table["v1"] - table["v2"], v_mean=(table["v1"] + table["v2"]) / 2, sv=table["sv1"], bias=0
    )
    cell = np.arange(len(table))
    points = Points(table["rt"].to_numpy(), cell, np.ones_like(cell), Setup())
    density = MODEL.density(Values(rows[list(INDEX)].to_numpy().T, INDEX), points)[0]
    assert np.abs(density - table["density"]).max() < 1e-9


@given(
    st.sampled_from([0, 0.01, 0.5, 3]), st.floats(0.05, 3), st.floats(-7, 8), st.floats(0.3, 2),
    st.floats(0.05, 30),
)  # fmt: skip
def test_one_accumulator_matches_quadrature_in_the_tails_and_without_start_noise(a, b, v, s, t):
    drift, a = stats.truncnorm(-v / s, np.inf, v, s), max(a, lba.LEAST)
    distances = np.linspace(b, a + b, 4097)
    expected = [
        integrate.simpson(y, x=distances) / a
        for y in (drift.pdf(distances / t) * distances / t**2, drift.cdf(distances / t))
    ]
    own = np.array([[a], [b], [v], [s]], dtype=float).repeat(2, axis=1)
    values = MODEL.finishing(own, np.full(2, t), np.array([True, False]))[0]
    assert values == approx(expected, rel=1e-4, abs=1e-9)


def test_the_model_is_one_short_file():
    assert len(Path(lba.__file__).read_text("utf-8").splitlines()) <= 200


@pytest.mark.parametrize("generator", ["lba", "diffusion"])
def test_comparison_with_the_diffusion_model_finds_the_generator(generator):
    data = chronofit.simulate(generator, v=(-1.5, 1.5), trials=3000)
    fits = [chronofit.run(name, data) for name in ("lba", "diffusion")]
    table = chronofit.run("compare", fits).tables["comparison"]
    assert table.loc[table["aic"].idxmin(), "model"].lower().startswith(generator)


def test_each_of_three_responses_without_a_right_answer_gets_its_own_drift():
    data = chronofit.simulate("lca", inputs=(1, 2, 1), trials=1500).drop(columns="correct")
    result = chronofit.run("lba", data)
    estimates = result.estimates.set_index("parameter")
    assert estimates.at["v_1", "lower"] > 0 and estimates.at["v_2", "lower"] < 0
    assert {"cdf_1", "cdf_2", "cdf_3"} <= set(result.points)
    again = chronofit.simulate(result)
    shares = [it["response"].value_counts(normalize=True).sort_index() for it in (data, again)]
    assert shares[1].tolist() == approx(shares[0].tolist(), abs=0.05)
