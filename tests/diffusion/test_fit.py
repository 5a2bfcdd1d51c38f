import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.core.errors import Refusal
from chronofit.inference.fitted import fit_model
from chronofit.inference.likelihood import Likelihood
from chronofit.models.diffusion import moments
from chronofit.trials.table import Trials
from tests.tasks.likelihoods import likelihood_of

TRUTH = {"a": 1.4, "v": 1.5, "w": 0.45, "ter": 0.35, "sv": 0.8, "sw": 0.3, "st": 0.15}
PLAIN = {"contaminants": "none", "screening": "none"}
SIMPLE = {"sv": 0, "sw": 0, "st": 0}
BY_CONDITION = "~ 0 + C(condition)"


def simulated(trials=2000, participants=1, seed=1, **values):
    return chronofit.simulate(
        "diffusion", TRUTH | values, trials=trials, participants=participants, seed=seed
    )


def fit(data, **settings):
    return chronofit.run("diffusion", data, settings)


def own(result):
    return result.estimates.query("scope == 'participant'").set_index("parameter")


def covered(result, truth, errors=3):
    found = own(result).loc[list(truth)]
    return (abs(found["estimate"] - pd.Series(truth)) < errors * found["se"]).all()


def model_for(frame, **settings):
    return likelihood_of("diffusion", Trials(chronofit.import_trials(frame)), **settings)


def test_reaches_every_reference_optimum(shared):
    best = pd.read_csv(shared / "reference/diffusion/best_fits.csv")
    words = pd.read_csv(shared / "data/choice/speed_acc.csv").query("not censor and id <= 6")
    by = {"a": "~ 0 + condition", "ter": "~ 0 + condition", "v": "~ 0 + frequency"}
    fits = pd.concat(
        [
            fit(shared / "data/choice/sim_4x250.csv", v=BY_CONDITION, **PLAIN).fits,
            fit(words.query("condition == 'accuracy'"), v="~ stim_cat", upper="word", **PLAIN).fits,
            fit(words, upper="word", **by, **PLAIN).fits,
        ]
    )
    assert fits[["n", "k"]].to_numpy().tolist() == best[["n", "k"]].to_numpy().tolist()
    assert -fits["loglik"].to_numpy() == pytest.approx(best["nll"].to_numpy(), abs=0.01)


@pytest.mark.parametrize("bins", ["fixed", "percentiles"])
def test_grouped_fits_match_dmats_rules(shared, bins):
    """DMAT drops the ten errors of condition 4, so they are dropped here too."""
    row = pd.read_csv(shared / "reference/diffusion/grouped_fits_sim.csv").iloc[
        int(bins != "fixed")
    ]
    data = pd.read_csv(shared / "data/choice/sim_4x250.csv")
    settings = {"v": BY_CONDITION, "method": "multinomial", "bins": bins, "contaminants": "none"}
    model = model_for(data.query("condition < 4 or response == 1"), **settings)
    truth = np.array([1.6, 0, 1, 2, 3, 0.5, 0.3, 0.8, 0.625, 0.1])
    deviance = -2 * model.weights @ model.log_likelihood(model.layout.values(truth))
    assert deviance == pytest.approx(row["deviance_at_truth"], abs=0.01)
    assert -2 * fit_model(model).optimum.loglik < row["deviance"] + 0.01
    assert fit(data, **settings).fits["n"].item() == 1000


@pytest.mark.parametrize("method", ["ml", "multinomial", "chi-square"])
def test_recovers_the_parameters(method):
    result = fit(simulated(20_000), method=method, contaminants="none")
    assert covered(result, {name: TRUTH[name] for name in ("a", "v", "w", "ter")})
    assert result.fits["flags"].item() == ""
    assert result.fits["loglik"].isna().item() == (method == "chi-square")
    assert (result.tests["p"] > 0.01).all() and len(result.tests) == (method != "ml")


def test_standard_errors_match_the_spread_between_data_sets():
    found = own(fit(simulated(500, 100, **SIMPLE), **SIMPLE, **PLAIN)).loc[["a", "v", "ter"]]
    groups = found.groupby("parameter")
    assert (groups["se"].mean() / groups["estimate"].std()).between(0.85, 1.2).all()


@pytest.mark.parametrize("contaminants", ["none", "default", "dmat"])
@pytest.mark.parametrize("method", ["ml", "multinomial", "chi-square"])
def test_slopes_match_differences_with_a_deadline(method, contaminants):
    data = simulated(400, v=(1, 2), deadline=1000)
    model = model_for(data, method=method, contaminants=contaminants, scale=0.1)
    values = model.starts()[0]
    numerical = Likelihood.gradient(model, values)[1]
    assert model.gradient(values)[1] == pytest.approx(numerical, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("contaminants", ["default", "dmat"])
def test_a_mixture_is_refitted_from_its_own_simulation(contaminants):
    model = model_for(simulated(20_000, fast=0.03, slow=0.03), contaminants=contaminants)
    first = fit_model(model)
    second = fit_model(model.simulated(first.values, np.random.default_rng(0)))
    assert second.values[[0, 1, 3, 7]] == pytest.approx(first.values[[0, 1, 3, 7]], 0.12, 0.01)


def test_contaminants_are_found_and_clean_data_are_left_alone():
    dirty = fit(simulated(10_000, fast=0.025, slow=0.025))
    found = own(dirty)["estimate"]
    assert found[["a", "v", "ter"]].tolist() == pytest.approx([1.4, 1.5, 0.35], rel=0.1)
    assert found[["guesses", "lapses"]].between(0.015, 0.04).all()
    clean, plain = (
        own(fit(simulated(1000, 20), contaminants=kind)) for kind in ("default", "none")
    )
    for name in ("a", "v", "ter"):
        assert (clean["estimate"][name] / plain["estimate"][name]).median() == pytest.approx(
            1, 0.02
        )


def test_a_trial_level_covariate_is_recovered():
    x = np.linspace(-1, 1, 600)
    data = simulated(600, v=tuple(1 + 2 * x), **SIMPLE).drop(columns="condition")
    found = own(fit(data, **SIMPLE)).loc["v"].set_index("condition")
    assert found.index.tolist() == ["intercept", "slope of stimulus"]
    assert (abs(found["estimate"] - [0, 1]) < 3 * found["se"]).all()
    with pytest.raises(Refusal, match="needs maximum likelihood"):
        fit(data, method="multinomial")


def test_dmats_scale_changes_only_the_units():
    one, tenth = fit(simulated(), sv=0.8), fit(simulated(), sv=0.08, scale=0.1)
    assert tenth.fits["loglik"].item() == pytest.approx(one.fits["loglik"].item(), abs=1e-3)
    one, tenth = own(one), own(tenth)
    for column in ("estimate", "se"):
        assert tenth[column][:2].tolist() == pytest.approx((one[column][:2] / 10).tolist(), 0.03)
    assert tenth["estimate"]["z"] == pytest.approx(tenth["estimate"][["a", "w"]].prod())
    assert (tenth["unit"]["a"], tenth["flags"]["sv"]) == ("s = 0.1", "fixed")


def test_ez_gives_the_published_example_and_recovers():
    """Wagenmakers, van der Maas and Grasman (2007), with s = 0.1."""
    found = moments.invert(*np.array([0.802, 0.723, 0.112]))
    assert found == pytest.approx([1.4, 0.999, 0.3], abs=2e-3)
    assert covered(fit(simulated(w=0.5, **SIMPLE), method="ez"), {"a": 1.4, "v": 1.5, "ter": 0.35})


def test_accuracy_coding_is_the_default_and_ties_the_start():
    data = simulated(v=(-1.5, 1.5), w=0.5)
    data["correct"] = ((data["response"] == "1") == (data["stimulus"] > 0)).astype(int)
    result = fit(data)
    assert own(result)["flags"]["w"] == "fixed" and covered(result, {"v": 1.5})
    assert np.sign(own(fit(data, upper="0")).loc["v", "estimate"]).tolist() == [1, -1]


def test_a_third_response_is_counted_and_three_alternatives_are_refused():
    data = simulated(300)
    data.loc[:2, "response"] = "space"
    used = fit(data).tables["trials_used"].set_index("use")["trials"]
    assert used["not fitted: neither of the two responses"] == 3 and used.sum() == 300
    data.loc[:99, "response"] = "space"
    with pytest.raises(Refusal, match="two alternatives"):
        fit(data)


def test_a_condition_that_the_model_ignores_is_flagged():
    assert "ignores a large effect" in fit(simulated(v=(-2, 2)), v="~ 1").fits["flags"].item()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ter": 2, "contaminants": "none", "st": 0}, "fastest response"),
        ({"w": 0.1, "sw": 0.5}, "between the boundaries"),
        ({"ter": 300, "st": 0}, "ter must be at most"),
        ({"a": -1}, "a must be at least"),
        ({"v": "~ response"}, "what the model predicts"),
        ({"upper": "left"}, "not one of the two"),
        ({"upper": "correct"}, "accuracy"),
        ({"bins": "own", "edges": "0.4,0.6"}, "at least 1"),
    ],
)
def test_impossible_settings_are_refused(settings, cause):
    with pytest.raises(Refusal, match=cause):
        fit(simulated(200), **settings)


def test_a_model_with_nothing_free_is_scored():
    assert fit(simulated(), **TRUTH, **PLAIN).fits["k"].item() == 0


# What users of other tools run into.


@pytest.mark.parametrize("screening", ["default", "none"])
def test_one_trial_faster_than_ter_does_no_harm(screening):
    data = simulated()
    before = own(fit(data))["estimate"][:4].tolist()
    data.loc[0, "rt_ms"] = 80
    assert own(fit(data, screening=screening))["estimate"][:4].tolist() == pytest.approx(
        before, 0.03
    )


@pytest.mark.parametrize("logged", [np.nan, -1, 900])
def test_a_deadline_censors_and_a_missing_code_is_no_time(logged):
    data = simulated(6000, deadline=900, **SIMPLE)
    missed = data["rt_ms"].isna()
    result = fit(data.fillna({"rt_ms": logged}), **SIMPLE)
    assert missed.mean() > 0.1 and result.fits["n"].item() == 6000
    assert covered(result, {"a": 1.4, "v": 1.5, "ter": 0.35})


def test_a_timeout_logged_as_an_error_is_censored():
    data = simulated(6000, deadline=900, w=0.5, **SIMPLE).fillna({"rt_ms": 901})
    data["correct"] = (data.pop("response") == "1").astype(int)
    assert covered(fit(data, **SIMPLE), {"a": 1.4, "v": 1.5, "ter": 0.35})


def test_misses_without_a_deadline_are_counted_and_flagged():
    data = simulated(deadline=900).drop(columns="deadline_ms")
    assert "without a deadline" in fit(data).fits["flags"].item()
    assert fit(data, deadline=900).fits["n"].item() == 2000


@pytest.mark.parametrize(("v", "flag"), [(7, "fewer than 5 errors"), (-1, "below chance")])
def test_no_errors_or_too_many_are_fitted_and_flagged(v, flag):
    data = simulated(300, v=v, **SIMPLE)
    data = data.rename(columns={"response": "correct"})
    result = chronofit.run("diffusion", data, reading={"scores": {"0": "error", "1": "correct"}})
    assert flag in result.fits["flags"].item() and flag in own(result)["flags"]["v"]


@pytest.mark.parametrize("codes", [(1, 2), (-1, 1), ("left", "right"), (9, 10)])
def test_any_two_response_codes_give_the_same_fit(codes):
    data = simulated(300)
    recoded = data.assign(response=data["response"].map(dict(zip("01", codes, strict=True))))
    pd.testing.assert_frame_equal(fit(recoded).estimates, fit(data).estimates)


def test_level_0_and_0_point_0_are_one_condition(tmp_path):
    data = simulated(400)
    data.assign(level=np.resize(["0", "0.0", "1", "1.00"], 400)).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert own(fit(tmp_path / "a.csv", v="~ C(level)")).loc["v", "condition"].tolist() == ["0", "1"]


def test_the_order_of_participants_and_the_workers_do_not_matter():
    data = simulated(200, 3)
    settings = {"intervals": "bootstrap", "resamples": 30, **SIMPLE}
    backwards = data.sort_values("participant", ascending=False, kind="stable")
    first = chronofit.run("diffusion", data, settings, workers=1).estimates
    pd.testing.assert_frame_equal(
        first, chronofit.run("diffusion", backwards, settings, workers=3).estimates
    )


def test_six_second_responses_are_fitted():
    slow = {"a": 6, "v": 0.35, "ter": 1.5}
    data = simulated(**slow, sv=0.1, st=0.5)
    result = fit(data)
    assert data["rt_ms"].median() > 6000 and covered(result, slow)
    assert result.fits["flags"].item() == ""


def test_a_participant_with_too_few_trials_does_not_stop_the_others():
    result = fit(simulated(200, 3).iloc[:405])
    assert len(result.fits) == 2 and "1 participant could not be fitted" in str(result)


@pytest.mark.parametrize(
    "name",
    ["sim_4x250", "speed_acc", "roitman2002", "ulrich2015_flanker", "cavanagh2011", "med_dec"],
)
def test_real_data_fit_without_unflagged_nonsense(shared, name):
    reading = {"map": {"participant": "id,group"}} if name == "med_dec" else {}
    result = chronofit.run("diffusion", shared / f"data/choice/{name}.csv", reading=reading)
    assert not any(section.skipped for section in result.sections)
    assert np.isfinite(result.fits["loglik"]).all()
    trusted = own(result).query("flags == ''")["estimate"]
    plausible = {"a": (0.5, 4), "v": (-9, 12), "w": (0.2, 0.8), "ter": (0.1, 1.3), "st": (0, 1)}
    for parameter, ends in plausible.items():
        assert trusted[trusted.index == parameter].between(*ends).all()


def test_the_explorer_agrees_with_the_closed_form_and_survives_any_slider():
    explorer = ANALYSES["diffusion-explorer"]
    shown = chronofit.run(explorer.name, a=1.4, v=1, **SIMPLE).sections[0]
    assert shown.findings[0].headline.startswith(f"{1 / (1 + np.exp(-1.4)):.1%}")
    for end in ("low", "high"):
        values = {slider.setting: getattr(slider, end) for slider in shown.sliders}
        moved = explorer.preview(None, explorer.settings(**values), shown)
        assert all(np.isfinite(layer.y).all() for layer in moved.figures[0].layers)
