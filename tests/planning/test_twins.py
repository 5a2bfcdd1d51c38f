import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit import Refusal
from chronofit.cli import main
from chronofit.planning.own_trials import OwnTrials, own_trial_choice, own_trial_choices

PLAIN = {"sv": 0, "sw": 0, "st": 0, "contaminants": "none"}


def with_covariate(participants=3):
    """Drift rises by 0.75 with each unit of `theta`, in cells of very unequal size."""
    data = chronofit.simulate(
        "diffusion", participants=participants, trials=900, v="0.5,1.25,2", deadline=1500
    )
    data["theta"] = (data.pop("stimulus") - 0.5) / 0.75
    data["theta"] += np.random.default_rng(1).normal(0, 0.01, len(data))
    return data[(data["theta"] < 1.5) | (data["trial"] < 300)].drop(columns="condition")


@pytest.fixture(scope="module")
def sloped():
    return chronofit.run("diffusion", with_covariate(), PLAIN, v="~ 1 + theta")


def two_sided():
    data = chronofit.simulate("confidence")
    return data.assign(confidence=6 + (2 * data["response"].astype(int) - 1) * data["confidence"])


def keys():
    data = chronofit.simulate("diffusion", trials=300)
    right, correct = np.random.default_rng(0).random(300) < 0.5, data["response"].astype(int)
    return data.assign(response=np.where(right == correct, "m", "z"), correct=correct)


def accuracy_alone():
    data = chronofit.simulate("psychometric")
    return data.assign(correct=1 * (data.pop("response").astype(int) == (data["stimulus"] > 0)))


CASES = {
    "deadline": ("diffusion", lambda: with_covariate(1), PLAIN | {"v": "~ theta"}),
    "accuracy": ("diffusion", keys, PLAIN),
    "responses": ("diffusion", keys, PLAIN | {"upper": "m"}),
    "bins": ("diffusion", keys, PLAIN | {"method": "chi-square"}),
    "linearized": ("psychometric", lambda: chronofit.simulate("linearity"), {"linearize": True}),
    "no response": ("psychometric", accuracy_alone, {}),
    "ratings": ("confidence", lambda: chronofit.simulate("confidence"), {}),
    "two-sided": ("confidence", two_sided, {}),
    "linear": ("lca", lambda: chronofit.simulate("lca", inputs="2,1"), {"method": "linear"}),
    "reward": (
        "lca-time",
        lambda: chronofit.simulate("lca-time", bias="start", reward_bias=0.3),
        {"rivals": "variability", "biases": "start"},
    ),
    "pulses": ("lca-pulses", lambda: chronofit.simulate("lca-pulses"), {}),
    "race": ("stop-race", lambda: chronofit.simulate("stop-race", trials=3000), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_model_writes_its_trials_as_they_were_read_and_its_twin_is_fitted_alike(case):
    analysis, make, settings = CASES[case]
    fit = chronofit.run(analysis, make(), settings, screening="none")
    (fitted,) = OwnTrials.of(fit, own_trial_choice(fit, {})).people.values()
    written, read = fitted.likelihood.table(), fit.job.data.trials.frame
    if analysis == "confidence":
        assert written.pop("confidence").corr(read["confidence"]) > 0.9
    pd.testing.assert_frame_equal(written, read[written.columns], check_dtype=False)

    twin = chronofit.simulate(fit, own_trials=True, trials=4 * len(read))
    again = chronofit.run(analysis, twin, settings, screening="none")
    keys = ["model", "parameter", "condition"]
    both = fit.estimates.merge(again.estimates, on=keys).dropna(subset=["estimate_x", "se_y"])
    both = both[both["model"] == fitted.likelihood.name]
    assert len(both) and ((both["estimate_x"] - both["estimate_y"]).abs() < 4 * both["se_y"]).all()


def test_twins_keep_the_design_row_by_row(sloped):
    twins, real = chronofit.simulate(sloped), sloped.job.data.screened
    real = real.frame[real.kept]
    assert twins["twin_of"].tolist() == real["participant"].tolist()
    np.testing.assert_array_equal(twins[["trial", "theta"]], real[["trial", "theta"]])
    assert abs(twins["rt_ms"].corr(real["rt_ms"].reset_index(drop=True))) < 0.15
    assert twins["rt_ms"].max() <= 1500 and twins["rt_ms"].isna().any()
    assert twins.equals(chronofit.simulate(sloped))
    assert not twins.equals(chronofit.simulate(sloped, seed=2))


def test_twins_come_in_any_number_from_a_saved_project(sloped, tmp_path):
    chronofit.export(sloped, tmp_path)
    (project,), out = tmp_path.glob("*.chronofit"), tmp_path / "twins.csv"
    words = ["--participants", "5", "--trials", "50", "--set", "own_trials=yes"]
    assert main(["simulate", str(project), *words, "--out", str(out)]) == 0
    twins = pd.read_csv(out)
    assert twins.groupby("participant").size().tolist() == [50] * 5
    assert twins.groupby("participant")["trial"].is_monotonic_increasing.all()
    same = chronofit.simulate(sloped, participants=5, trials=50)
    np.testing.assert_allclose(twins["rt_ms"], same["rt_ms"])


def test_pulses_from_a_second_table_become_columns(tmp_path):
    data = chronofit.simulate("lca-pulses")
    columns = [name for name in data if name.startswith("pulse")]
    data[["participant", "trial", *columns]].to_csv(tmp_path / "pulses.csv", index=False)
    fit = chronofit.run("lca-pulses", data.drop(columns=columns), pulses=tmp_path / "pulses.csv")
    plain = chronofit.run("lca-pulses", data)
    fits = [
        chronofit.run("lca-pulses", chronofit.simulate(it, own_trials=1)) for it in (fit, plain)
    ]
    np.testing.assert_allclose(*(it.estimates["estimate"] for it in fits), rtol=1e-4)
    study = chronofit.run("recovery", fit, replicates=2).tables["recovery"]
    assert set(study["estimates"]) == {2}


def test_recovery_and_power_in_the_own_design(sloped):
    table = chronofit.run("recovery", sloped, replicates=20).tables["recovery"]
    slope = table[table["condition"].str.contains("theta")].set_index("estimate_of")
    assert slope["true"].tolist() == pytest.approx([0.75] * 2, abs=0.15)
    assert (slope["bias"].abs() < 0.05).all() and (slope["coverage"] >= 0.8).all()
    sizes = {"trials": "30,600", "participants": 1, "replicates": 20}
    power = chronofit.run("power", simulate=sloped, settings=sizes).tables["power"]["power"]
    assert power[0] < 0.7 and power[1] == 1


def test_what_twins_cannot_do_is_refused(sloped):
    with pytest.raises(Refusal, match="a cannot be set"):
        chronofit.simulate(sloped, a=2)
    with pytest.raises(Refusal, match="own trials as diffusion"):
        chronofit.simulate(sloped, model="lca")
    with pytest.raises(Refusal, match="start from that fit"):
        chronofit.run("power", simulate="own-trials")
    with pytest.raises(Refusal, match="uses that fit's analysis"):
        chronofit.run("recovery", sloped, fit="lca")
    with pytest.raises(Refusal, match="no model of single trials"):
        chronofit.simulate(chronofit.run("diffusion", keys(), method="ez"), own_trials=True)


def test_a_value_that_the_fit_left_empty_is_no_truth():
    data = chronofit.simulate("psychometric", participants=3, trials=300)
    guesses = np.random.default_rng(0).integers(2, size=len(data)).astype(str)
    data["response"] = data["response"].astype(str).where(data["participant"] != "sim01", guesses)
    fit = chronofit.run("psychometric", data)
    assert fit.estimates.query("parameter == 'noise'")["estimate"].isna().any()
    table = chronofit.run("recovery", fit, replicates=5).tables["recovery"]
    (noise,) = table.query("parameter == 'noise'").itertuples()
    assert noise.estimate_of == "participant" and noise.not_estimated and noise.true < 2


def test_a_study_names_its_level_and_takes_any_screening_of_its_fit():
    data = chronofit.simulate("stop-race", trials=1600, ssrt="200/250")
    rules = {"outlier_rule": "mad", "screen_within": "condition"}
    rules["own_cutoffs"] = "participant=real:100..2000"
    fit = chronofit.run("stop-race", data.assign(participant="real"), rules, by="condition")
    study = chronofit.run("recovery", fit, replicates=2, simulate="own-trials: split=c2")
    assert "exgaussian for condition c2" in str(study)
    assert study.tables["recovery"].query("parameter == 'ssrt'")["true"].item() > 225


def test_power_by_aic_looks_for_the_model_whose_twins_they_are():
    data = chronofit.simulate("mms", trials=840)
    fit = chronofit.run("mixture", data, resamples=0)
    study = chronofit.run("power", fit, detect="aic", replicates=3, resamples=0)
    assert "AIC chooses mms in 100" in str(study)
    assert not own_trial_choices(chronofit.run("mixture", data, method="moments", resamples=0))
