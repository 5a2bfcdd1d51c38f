"""Hierarchical fits as users run them."""

import threading
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import chronofit
from chronofit.analyses.fit.hierarchical import run as job
from chronofit.analyses.fit.hierarchical.comparison import Evidence, comparison_page
from chronofit.analysis import Done
from chronofit.api import load
from chronofit.catalogue import ANALYSES
from chronofit.core.errors import Cancelled, Refusal
from chronofit.core.monitor import cancelled_by
from chronofit.inference.hierarchy import posterior, warmup
from chronofit.inference.hierarchy.fit import Hierarchy
from chronofit.inference.hierarchy.summary import SHRUNKEN, UNCONVERGED
from chronofit.models.diffusion.simulate import draw
from chronofit.results import GROUP, Fit
from chronofit.running.jobs import Job, Result, execute
from chronofit.settings import build

PLAIN = {"sv": 0, "sw": 0, "st": 0, "contaminants": "none", "resamples": 0}
EFFECTS = {"v": "~ level + group + age"}


def fit(data, workers=1, **settings):
    settings = {"estimation": "hierarchical", **PLAIN, **settings}
    return chronofit.run("diffusion", data, settings, workers=workers)


@cache
def study(people=16, trials=80):
    """Drift is 1 higher when easy, 0.8 lower in patients, and falls by 0.02 a year."""
    random, frames = np.random.default_rng(0), []
    for person in range(people):
        patient, age, easy = person % 2, int(random.integers(20, 70)), np.arange(trials) % 2
        values = np.zeros((7, trials))
        values[0], values[2], values[3] = random.lognormal(0.3, 0.1), 0.5, random.uniform(0.3, 0.4)
        values[1] = random.normal(2.4, 0.1) + easy - 0.8 * patient - 0.02 * age
        seconds, upper = draw(values, random)
        frame = pd.DataFrame({"rt_ms": 1000 * seconds, "correct": upper.astype(int)})
        frames.append(
            frame.assign(
                participant=f"p{person}", level=np.where(easy, "easy", "difficult"), age=age,
                group=("control", "patient")[patient],
            )
        )  # fmt: skip
    return pd.concat(frames, ignore_index=True)


@cache
def fitted():
    return fit(study(), resamples=200, **EFFECTS)


def test_cavanagh_matches_hssm(shared):
    data = pd.read_csv(shared / "data/choice/cavanagh2011.csv")
    data = data[["subj_idx", "stim", "rt", "response"]]
    result = fit(data, v="~ 0 + C(stim)", upper=1, covariance="diagonal")
    theirs = pd.read_csv(shared / "reference/hierarchy/cavanagh_independent_hssm.csv", index_col=0)
    draws, checks = result.tables["draws"][theirs.index], result.tables["convergence"]
    error = np.hypot(
        draws.std() / checks.set_index("quantity")["ess_bulk"] ** 0.5, theirs.mcse_mean
    )
    assert ((draws.mean() - theirs["mean"]).abs() / error).max() < 4
    assert (draws.std() / theirs["sd"]).tolist() == approx([1] * 12, abs=0.15)
    assert checks["converged"].all()


def test_effects_within_and_between_people_are_recovered():
    effects = fitted().tables["posterior_effects"].set_index("effect")
    truth = {"easy - difficult": 1, "patient - control": -0.8, "slope of age": -0.02}
    assert effects.index.tolist() == list(truth)
    assert (np.abs(effects["estimate"] - list(truth.values())) < 3 * effects["se"]).all()
    assert effects["verdict"].tolist() == ["positive", "negative", "negative"]
    assert fitted().tests["p"].isna().all()
    values = fitted().estimates.query("scope == 'group' and parameter == 'v'")
    v = values.set_index("condition")["estimate"]
    assert v["easy, patient"] - v["easy, control"] == approx(v["patient - control"])
    page = next(it for it in fitted().sections if it.topic == "Parameters")
    drift = next(figure for figure in page.figures if figure.name == "parameter_v")
    assert np.bincount(drift.layers[0].x.astype(int)).tolist() == [8] * len(drift.x.ticks)


def test_separate_fits_test_those_columns_across_people():
    result = fit(study(), estimation="individual", v="~ 1 + group")
    wide = result.tables["wide"].set_index("participant")["diffusion_v"]
    patient = wide.index.str[1:].astype(int) % 2 == 1
    welch = stats.ttest_ind(wide[patient], wide[~patient], equal_var=False)
    assert result.tests["statistic"].item() == approx(welch.statistic)
    tests = fit(study(), estimation="individual", **EFFECTS).tests
    assert tests["condition"].tolist() == ["v: patient - control", "v: slope of age"]
    assert (tests["verdict"] == "negative").all()


def test_exports_and_the_methods_say_what_the_estimates_are(tmp_path):
    result = fitted()
    people = result.estimates.query("scope == 'participant' and parameter == 'v'")
    assert len(people) == 32 and people["flags"].str.contains(SHRUNKEN).all()
    chronofit.export(result, tmp_path / "out")
    draws = pd.read_csv(tmp_path / "out/draws.csv")
    assert draws.columns[:3].tolist() == ["chain", "draw", "a"] and draws["chain"].nunique() == 4
    (opened,) = chronofit.open_project(tmp_path / "out/project.chronofit")
    pd.testing.assert_frame_equal(opened.tables["draws"], result.tables["draws"])
    done = Done(opened.job.data.chosen, opened.job.settings, opened.sections)
    assert "v, N(0, 2) and 0.3" in opened.job.analysis.about.methods(done)
    page = next(part for part in result.sections if not part.participant)
    assert any(layer.kind == "band" for layer in page.figures[0].layers)


def test_no_test_across_people_takes_shrunken_estimates():
    assert all(item.shrunken for part in fitted().sections for item in part.estimates)
    for tool in ("wald", "reliability", "between"):
        with pytest.raises(Refusal, match="towards the group"):
            chronofit.run(tool, [fitted()], workers=1)
    pd.testing.assert_frame_equal(chronofit.run("effects", [fitted()]).tests, fitted().tests)


def test_models_are_compared_by_marginal_likelihood_and_prediction():
    without = fit(study(), resamples=200, v="~ 1 + group + age")
    table = chronofit.run("compare", [without, fitted()]).tables["comparison"]
    assert "level" in table["model"][0]
    assert table["log_bf_best"][1] > 5 and table["delta_elpd"][1] > 2 * table["delta_elpd_se"][1]
    with pytest.raises(Refusal, match="only with other hierarchical"):
        chronofit.run("compare", [fitted(), fit(study(), estimation="individual")])


@pytest.mark.parametrize(
    ("leads", "converged", "verdict"),
    [((9, 10, 11), True, "one predicts best"), ((-9, 10, 29), True, "no verdict"),
     ((9, 10, 11), False, "no verdict")],
)  # fmt: skip
def test_prediction_decides_where_marginal_likelihoods_are_unreliable(leads, converged, verdict):
    def evidence(elpd):
        rows = {str(at): {"elpd_loo": value} for at, value in enumerate(elpd)}
        fits = dict.fromkeys(rows, Fit("model", 100, 3))
        rows[GROUP] = {
            "elpd_loo": sum(elpd), "high_pareto_k": 0, "log_marginal_likelihood": sum(elpd),
            "log_marginal_error": 0.9, "importance_ess": 1.2,
        }  # fmt: skip
        return Evidence(rows, fits, converged)

    page = comparison_page({"one": evidence(leads), "other": evidence((0, 0, 0))})
    assert verdict in page.findings[0].headline


def test_a_fit_simulates_and_does_not_depend_on_the_workers():
    one, two = (fit(study(6), workers, priors="a: 3, 0.01") for workers in (1, 2))
    pd.testing.assert_frame_equal(one.tables["draws"], two.tables["draws"])
    assert one.tables["draws"]["a"].mean() == approx(3, rel=0.03)
    simulated = chronofit.simulate(one, own_trials=True)
    assert simulated["rt_ms"].median() == approx(study(6)["rt_ms"].median(), rel=0.1)


def test_those_who_are_odd_or_lack_a_value_are_named_and_the_rest_go_on():
    data = study(10).copy()
    data.loc[data["participant"] == "p0", "rt_ms"] *= 10
    data.loc[data["participant"] == "p1", "age"] = np.nan
    data = data[(data["participant"] != "p2") | (data["level"] == "easy")]
    result = fit(data, v="~ level + age", covariance="diagonal")
    ter = result.estimates.query("parameter == 'ter'").set_index("participant")
    assert ter.loc["", "estimate"] == approx(0.35, abs=0.03)
    assert "left out" in ter.loc["p0", "flags"] and "p1" not in ter.index
    assert result.estimates.query("participant == 'p2' and parameter == 'v'").shape[0] == 1
    assert "'age', which is empty" in " ".join(result.tables["verdicts"]["detail"])


@pytest.mark.parametrize(
    ("analysis", "model", "values", "settings"),
    [
        ("diffusion", "diffusion", {"deadline": 1200}, {"cutoff_fast_ms": 330}),
        ("diffusion", "diffusion", {"v": 1}, {"bound": "linear", "sv": 0, "sw": 0}),
        ("diffusion", "diffusion", {"v": "-2,2", "paradigm": "go-no-go"}, {"sv": 0, "sw": 0}),
        ("lba", "lba", {}, {}),
        ("racing-diffusion", "racing-diffusion", {}, {}),
        ("conflict", "conflict", {}, {}),
        ("stop-race", "stop-race", {}, {}),
        ("selective-race", "release", {}, {"models": "release,hold"}),
        ("mixture", "mms", {}, {"models": "mms,qms,pause,constant,minimum,none"}),
        ("psychometric", "psychometric", {}, {"group": "random", "estimation": "individual"}),
        ("confidence", "confidence", {}, {}),
        ("meta-d", "meta-d", {}, {}),
        ("lca", "lca", {"inputs": "2,1"}, {"method": "linear"}),
        ("lca-time", "lca-time", {}, {}),
        ("lca-pulses", "lca-pulses", {}, {}),
    ],
)
def test_every_model_samples_its_own_likelihood(monkeypatch, analysis, model, values, settings):
    """For a few iterations. Everyone's likelihood in one call must be that of each alone."""
    sample, sampled = Hierarchy.sample, []

    def briefly(hierarchy, monitor, show):
        joint, theta = hierarchy.joint, hierarchy.alone
        alone = [
            item.log_likelihood(joint.values(theta[:, [at]], at)[0]) @ item.weights
            for at, item in enumerate(joint.likelihoods)
        ]
        assert joint.log_likelihood(theta) == approx(alone, abs=0.1)
        sampled.append(sample(hierarchy, monitor, enough=lambda it: it.iterations > 12))
        return sampled[-1]

    monkeypatch.setattr(Hierarchy, "sample", briefly)
    monkeypatch.setattr(warmup, "WINDOWS", (12,))
    monkeypatch.setattr(warmup, "FURTHER_WINDOWS", ())
    monkeypatch.setattr(warmup, "MOST_NEWTON_STEPS", 3)
    monkeypatch.setattr(posterior, "FIRST_BLOCK", 12)
    data = chronofit.simulate(model, values, participants=3, trials=200)
    settings = {"estimation": "hierarchical", "resamples": 0, **settings}
    result = chronofit.run(analysis, data, settings, workers=1)
    assert len(sampled) >= len(settings.get("models", "").split(","))
    assert all((draws.weights.std(axis=1) > 0).all() for _, draws in sampled)
    people = result.estimates[result.estimates["flags"].str.contains(SHRUNKEN)]
    assert people["participant"].nunique() == 3 and people["estimate"].notna().all()


def test_a_cancelled_fit_keeps_its_draws_and_says_that_they_are_unfinished(monkeypatch):
    monkeypatch.setattr(job, "PAUSE_SECONDS", 0)
    analysis, cancel, sections = ANALYSES["diffusion"], threading.Event(), []
    settings = build(analysis.settings, {"estimation": "hierarchical", **PLAIN})
    started = Job(analysis, settings, load(study(6), {}, {}, False))

    def keep(section):
        sections.append(section)
        if section.draws:
            cancel.set()

    with cancelled_by(cancel), pytest.raises(Cancelled):
        execute(started, 1, keep)
    result = Result(started).updated(sections)
    assert len(result.tables["draws"]) and "Unfinished" in str(result)
    assert result.estimates.query("parameter == 'a'")["flags"].str.contains(UNCONVERGED).all()


@pytest.mark.parametrize(
    ("analysis", "settings", "people", "reason"),
    [
        ("lca", {}, 6, "estimated by simulation"),
        ("diffusion", {"method": "ez"}, 6, "needs a likelihood"),
        ("diffusion", PLAIN, 2, "3 or more participants"),
        ("diffusion", {**PLAIN, "priors": "b: 1"}, 6, "no parameter b"),
        ("diffusion", {**PLAIN, "priors": "a: -1"}, 6, "must be above 0"),
        ("diffusion", {**PLAIN, "priors": "a: 1, 0"}, 6, "cannot be read"),
        ("diffusion", {**PLAIN, "v": "~ group * age"}, 4, "too few to estimate"),
    ],
)
def test_refusals_give_the_reason(analysis, settings, people, reason):
    with pytest.raises(Refusal, match=reason):
        chronofit.run(
            analysis, study(people), {"estimation": "hierarchical", **settings}, workers=1
        )


def test_an_interaction_is_the_difference_of_the_differences_that_are_shown():
    """Both groups raise a by 0.7, which is a larger ratio for those who start lower."""
    groups = [
        chronofit.simulate("diffusion", a=a, v=1.0, participants=8, trials=200, seed=seed)
        .assign(group=name, participant=lambda frame, name=name: name + frame.participant)
        .rename(columns={"response": "correct"})
        for seed, (name, a) in enumerate({"g1": "0.8/1.5+-0.05", "g2": "1.5/2.2+-0.05"}.items())
    ]
    result = fit(pd.concat(groups, ignore_index=True), a="~ condition * group", resamples=0)
    *mains, interaction = result.tables["posterior_effects"].itertuples()
    a = result.estimates.query("scope == 'group' and parameter == 'a'").set_index("condition")
    cells = a["estimate"][["c2, g2", "c1, g2", "c2, g1", "c1, g1"]]
    assert interaction.estimate == approx(cells @ [1, -1, -1, 1])
    assert interaction.lower < 0 < interaction.upper and interaction.bf10 < 1
    assert [item.verdict for item in mains] == ["positive", "positive"]
