import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chronofit
from chronofit.core.errors import Refusal
from chronofit.tasks.evidence.curve import Curve
from tests.evidence.running import curve, run

COHERENCES = (0, 0.032, 0.064, 0.128, 0.256, 0.512, 1)
METHODS = ["levels", "rolling", "bins", "quantiles", "within"]


@pytest.fixture(scope="module")
def bent():
    return chronofit.simulate("linearity", participants=6)


@pytest.mark.parametrize(
    ("data", "column", "settings"),
    [
        ("maniscalco", "rolling", {}),
        ("maniscalco", "rolling_1000", {"window": 1000}),
        ("maniscalco", "discretize_quantile", {"method": "quantiles"}),
        ("shekhar", "exact", {}),
        ("shekhar", "rolling", {"method": "rolling"}),
        ("shekhar", "exact_logistic", {"link": "logistic"}),
    ],
)
def test_curves_agree_with_remeta(real, reference, data, column, settings):
    evidence = curve(run("linearity", real[data], **settings))[1]
    assert evidence == pytest.approx(reference(f"linearized_{data}")[column], abs=5e-4)


def test_the_guide_s_example_from_its_own_file(shared):
    result = run("linearity", shared / "data/evidence/maniscalco.csv")
    before, after = result.fits.itertuples()
    assert before.aic == pytest.approx(23814.1, abs=0.01)
    assert 4 - 2 * after.loglik <= 23444
    assert after.k > 2 and after.aic == 2 * after.k - 2 * after.loglik
    assert result.tests["verdict"][0] == "not linear"
    assert "37 trials were not fitted: without one of the two responses" in str(result)


@pytest.mark.parametrize("exponent", [0.6, 2])
@pytest.mark.parametrize(
    "design",
    [{"magnitudes": COHERENCES}, {"magnitudes": tuple(np.arange(21) / 20)}, {"continuous": True}],
)
def test_a_known_curve_is_recovered(design, exponent):
    data = chronofit.simulate(
        "psychometric", design, participants=20, trials=3000, exponent=exponent, variation=0.2
    )
    x, evidence = curve(run("linearity", data))
    assert np.abs(evidence - (x / x.max()) ** exponent).max() < 0.04


@pytest.mark.parametrize("method", METHODS)
def test_a_zero_level_does_not_collapse_the_others(real, method):
    x, evidence = curve(run("linearity", real["stine"], method=method))
    assert x[0] == evidence[0] == 0
    assert (np.diff(evidence) > 0.005).all()


def test_bins_never_flip_a_stimulus(real, reference):
    assert reference("linearized_maniscalco")["discretize_linear"].min() < 0
    assert curve(run("linearity", real["maniscalco"], method="bins"))[1].min() > 0


def test_one_noisy_level_does_not_lift_the_later_ones():
    data = chronofit.simulate("psychometric", trials=20_000)
    lucky = pd.DataFrame({"stimulus": [0.1, -0.1] * 15, "response": ["1", "0"] * 15})
    data = pd.concat([data, lucky.assign(participant="sim01")]).drop(columns="trial")
    x, evidence = curve(run("linearity", data, method="levels"))
    assert evidence[1:] == pytest.approx(x[1:], abs=0.05)


def test_people_who_differ_do_not_make_a_line_look_bent():
    settings = {"participants": 200, "trials": 60, "variation": 0.4}
    studies = (chronofit.simulate("psychometric", settings, seed=seed) for seed in range(12))
    statistics = [run("linearity", it, cross_fit=False).tests["statistic"][0] for it in studies]
    assert np.mean(statistics) < 5.6


@pytest.mark.parametrize("people", [1, 10])
def test_the_column_does_not_flatter_a_fit(people):
    """The true evidence is the stimulus, so an honest curve cannot beat it on average."""
    many = {"magnitudes": tuple(np.arange(1, 31) / 30), "participants": people}
    gains = []
    for seed in range(4):
        data = chronofit.simulate("psychometric", many, trials=3000 // people, seed=seed)
        scores = [run("psychometric", data).fits["loglik"].sum()]
        for crossed in (True, False):
            added = run("linearity", data, method="levels", cross_fit=crossed).with_columns().frame
            scores.append(run("psychometric", added, stimulus="linearized").fits["loglik"].sum())
        gains.append(np.diff(scores).cumsum())
    honest, flattered = np.mean(gains, axis=0)
    assert honest < 0 and flattered > 4


def test_the_column_covers_trials_without_a_response(bent):
    data = bent.assign(response=bent["response"].where(bent["trial"] > 5, ""))
    added = run("linearity", data).with_columns().frame
    assert added["linearized"].notna().all()
    assert (added["linearized"] * added["stimulus"] >= 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_bands_hold_the_curve_and_repeat(bent, method):
    first, second = (run("linearity", bent, method=method, resamples=100) for _ in range(2))
    pd.testing.assert_frame_equal(first.estimates, second.estimates)
    middle = first.estimates.iloc[8:16]
    assert ((middle["lower"] < middle["estimate"]) & (middle["estimate"] < middle["upper"])).all()


def test_a_pilot_curve_is_saved_and_applied(bent, tmp_path):
    pilot = run("linearity", chronofit.simulate("linearity", seed=5))
    chronofit.export(pilot, tmp_path)
    from_file = run("linearity", bent, curve=tmp_path / "curve.csv")
    added = from_file.with_columns().frame
    expected = np.sign(added["stimulus"]) * np.interp(added["stimulus"].abs(), *curve(pilot))
    assert added["linearized"].to_numpy() == pytest.approx(expected)
    assert from_file.fits["k"].tolist() == [2, 2]
    text = str(from_file.job.settings.curve)
    (tmp_path / "curve.csv").unlink()
    fits = run("psychometric", bent, curve=text).fits
    assert fits["loglik"].sum() > run("psychometric", bent).fits["loglik"].sum() + 10
    with pytest.raises(Refusal, match="same unit"):
        run("psychometric", bent.assign(stimulus=100 * bent["stimulus"]), curve=text)


def test_a_curve_saved_from_the_same_trials_is_cross_fitted(bent, tmp_path):
    chronofit.export(run("linearity", bent), tmp_path)
    some = bent.query("participant != 'sim01'")
    applied = run("psychometric", some, curve=tmp_path / "curve.csv")
    pd.testing.assert_frame_equal(applied.fits, run("psychometric", some, linearize=True).fits)


@given(st.text(max_size=40))
def test_any_text_is_a_curve_or_a_refusal(text):
    for attempt in (text, "{" + text, '{"evidence": ' + text + "}"):
        with pytest.raises(Refusal):
            Curve.parse(attempt)


@pytest.mark.parametrize(
    "code",
    [lambda m: 100 * m, lambda m: 6 - 5 * m, lambda m: 5 * m - 1, np.log],
    ids=["percent", "higher is harder", "codes from 0", "logarithms"],
)
def test_a_category_with_a_difficulty_column(code):
    signed = chronofit.simulate("psychometric", trials=5000, exponent=0.5)
    x = signed["stimulus"]
    data = signed.assign(stimulus=1 + (x > 0), how=code(x.abs()).round(6))
    found = run("linearity", data, difficulty="how", method="levels")
    expected = curve(run("linearity", signed, method="levels"))[1]
    assert np.sort(curve(found)[1]) == pytest.approx(expected)
    fit = run("psychometric", data, difficulty="how").fits
    assert fit["loglik"][0] > run("psychometric", signed).fits["loglik"][0] - 1e-6


def test_difficulty_may_be_text():
    data = chronofit.simulate("psychometric", trials=6000, magnitudes=(0.2, 0.5, 1))
    names = data["stimulus"].abs().map({0.2: "hard", 0.5: "medium", 1: "easy"})
    data = data.assign(stimulus=np.sign(data["stimulus"]), difficulty=names)
    found = run("linearity", data).estimates
    assert found["condition"].tolist() == ["hard", "medium", "easy"]
    assert found["estimate"].tolist() == pytest.approx([0.2, 0.5, 1], abs=0.06)


def test_what_cannot_be_linearized_is_refused(bent):
    with pytest.raises(Refusal, match="same strength"):
        run("linearity", bent.assign(stimulus=np.sign(bent["stimulus"])))
    with pytest.raises(Refusal, match="chance"):
        run("linearity", bent.assign(response=bent["trial"] % 2))
    with pytest.raises(Refusal, match="needs 100 trials"):
        run("linearity", bent.head(60))


def test_levels_without_errors_are_flagged():
    data = chronofit.simulate("psychometric", trials=3000, noise=0.15, magnitudes=(0, 0.1, 0.2, 1))
    flags = run("linearity", data).estimates["flags"]
    assert [flag[:9] for flag in flags] == ["fixed", "", "", "no errors"]
    with pytest.raises(Refusal, match="no errors"):
        run("linearity", chronofit.simulate("psychometric", noise=0.001))


def test_the_curve_within_participants_is_judged_and_drawn_in_its_own_model():
    data = chronofit.simulate(
        "psychometric", participants=20, trials=1500, variation=0.7, exponent=1.5, noise=0.3
    )
    result = chronofit.run("linearity", data, resamples=0)
    remedy = result.sections[0].findings[1]
    before, after, _, pooled = (
        float(text.replace(",", "")) for text in re.findall(r"[\d,]+\.\d", remedy.detail)
    )
    assert "within participants" in remedy.headline and after < pooled < before
    assert result.fits["aic"].tolist() == pytest.approx([before, after], abs=0.06)
    assert result.fits["k"].tolist() == [40, 44]
    line, dots = result.sections[0].figures[0].layers[:2]
    assert dots.y == pytest.approx(line.y, abs=0.005) and (dots.upper > dots.y).all()


def test_a_few_lapses_at_easy_levels_do_not_hide_a_bend():
    magnitudes = (0.016, 0.032, 0.064, 0.128, 0.256, 0.512)
    data = chronofit.simulate(
        "psychometric", magnitudes=magnitudes, noise=0.06, lapse=0.004, variation=0.4,
        participants=6, trials=5000,
    )  # fmt: skip
    result = chronofit.run("linearity", data, method="within", resamples=0)
    ratio = 2 * np.ptp(result.fits["loglik"])
    assert result.tests["statistic"].item() == pytest.approx(ratio, rel=0.2) and ratio > 50
