"""Wald and likelihood-ratio tests, on diffusion fits."""

import numpy as np
import pytest
from scipy import special

import chronofit
from chronofit.analyses.tools.nesting import tail
from chronofit.core.errors import Refusal
from chronofit.designs.hypothesis import Hypothesis, distance
from chronofit.results import Fit

SIMPLE = {"sv": 0, "sw": 0, "st": 0, "contaminants": "none"}


@pytest.fixture(scope="module")
def data():
    return chronofit.simulate("diffusion", v=(1, 1.3, 1.6), trials=900, participants=5)


def fit(data, **settings):
    return chronofit.run("diffusion", data, SIMPLE | settings)


def people(result):
    return result.tests.query("scope == 'participant'")


def test_the_delta_method_on_a_ratio():
    names, values = ("a[x, y=1]", "a[z]"), np.array([3.0, 2])
    known = Fit("m", 1, 2, names=names, coefficients=values, covariance=np.diag([0.04, 0.01]))
    contrast, variance = Hypothesis.parse("a[x, y=1] / a[ z ] = 1").contrasts(known)
    assert (contrast.item(), variance.item()) == pytest.approx((0.5, 0.04 / 4 + 0.01 * 9 / 16))
    repeated = Hypothesis.parse("a[z] = 1 = 2 - a[z]").contrasts(known)
    assert distance(*repeated) == pytest.approx((100, 1))


@pytest.mark.parametrize(
    "text", ["open('x', 'w')", "a.b", "a =", "1 = 1", "a if a else a", "a @ a"]
)
def test_only_arithmetic_is_a_hypothesis(text):
    with pytest.raises(Refusal, match="not a hypothesis"):
        Hypothesis.parse(text)


def test_wald_and_likelihood_ratio_tests_agree(data):
    free, equal = fit(data), fit(data, v="~ 1")
    wald, ratio = chronofit.run("wald", free), chronofit.run("likelihood-ratio", [free, equal])
    gain = 2 * (free.fits["loglik"] - equal.fits["loglik"]).to_numpy()
    assert people(ratio)["statistic"].to_numpy() == pytest.approx(gain)
    assert people(wald)["statistic"].to_numpy() == pytest.approx(gain, rel=0.03)
    assert set(people(wald)["df1"]) == set(people(ratio)["df1"]) == {2}
    assert ratio.tests["p"][0] == pytest.approx(special.chdtrc(10, gain.sum()))
    assert ratio.tests["condition"][0] == "one value of v within v automatic"


def test_the_groups_contrast_is_a_paired_t_test(data):
    result = fit(data)
    wide = result.tables["wide"]
    change = wide["diffusion_v_1.6"] - wide["diffusion_v_1"]
    test = chronofit.run("wald", result, contrasts="v[1.6] = v[1]").tests.iloc[0]
    assert test["statistic"] == pytest.approx((change.mean() / change.sem()) ** 2)
    with pytest.raises(Refusal, match=r"no v\[7\] here. There are a, v\[1\]"):
        chronofit.run("wald", result, contrasts="v[7] = 0")
    assert chronofit.run("wald", result, contrasts="sv = 0").tests["p"].isna().all()


@pytest.mark.parametrize(
    ("simple", "freedom", "boundary"),
    [
        ({"v": "~ stimulus"}, 1, False),
        ({"w": 0.5}, 1, False),
        ({"st": 0}, 1, True),
        ({"contaminants": "none"}, 2, True),
    ],
)
def test_special_cases_and_boundaries_are_recognised(data, simple, freedom, boundary):
    full = {"st": "~ 1", "contaminants": "default"}
    tests = chronofit.run("likelihood-ratio", [fit(data, **full | simple), fit(data, **full)])
    assert set(people(tests)["df1"]) == {freedom} and tests.tests["p"].notna().all()
    assert set(people(tests)["verdict"].str.contains("boundary")) == {boundary}


@pytest.mark.parametrize(
    "other",
    [
        {"v": "~ 1", "a": "~ condition", "ter": "~ condition"},
        {"sv": 1, "w": 0.5},
        {"scale": 0.1, "w": 0.5},
    ],
)
def test_fewer_parameters_are_not_enough_to_be_nested(data, other):
    with pytest.raises(Refusal, match="special case"):
        chronofit.run("likelihood-ratio", [fit(data), fit(data, **other)])


def test_fits_to_other_trials_are_refused(data):
    with pytest.raises(Refusal, match="different trials"):
        chronofit.run("likelihood-ratio", [fit(data), fit(data[data["trial"] > 1], v="~ 1")])


def test_a_boundary_halves_the_p_value():
    assert tail(2.7055, 1, 1) == pytest.approx(0.05, abs=1e-4)
    assert tail(5.138, 2, 1) == pytest.approx(0.05, abs=1e-4)  # Kodde and Palm (1986), table 1.
