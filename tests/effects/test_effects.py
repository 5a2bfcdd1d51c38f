"""Test effects, against afex and SciPy, and on studies with no effect."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import chronofit
from chronofit.output.project import Project, read_project, write_project
from tests.benchmarks.effects import World, false_claims
from tests.effects.studies import described, mixed_study, trials_of

PLAIN = {"sv": 0, "sw": 0, "st": 0, "contaminants": "none"}
COLUMNS = ["df1", "df2", "f", "partial_eta_squared", "generalised_eta_squared", "p"]
AFEX = {
    "balanced": {
        "group": (1, 18, 1.794263, 0.09064561, 0.07063143, 0.1970762),
        "group x load": (1.1254, 20.25721, 6.581075, 0.2677293, 0.03627849, 0.01576268),
    },
    "missing cell": {
        "group": (2, 31, 3.149866, 0.1688948, 0.136066, 0.0568418),
        "group x dose x load": (2.363923, 36.6408, 0.2653058, 0.01682846, 0.001738511, 0.8036052),
    },
    "covariate": {
        "group": (1, 20, 4.293393, 0.1767309, 0.1405855, 0.05140513),
        "dose x load": (1.194893, 23.89786, 8.914224, 0.3082989, 0.04523378, 0.004511171),
        "age x dose x load": (1.194893, 23.89786, 0.4081973, 0.02000163, 0.002164767, 0.5650328),
    },
}
"""From afex 1.2.1's aov_ez, on the trials of `mixed_study`."""


def effects(result, **settings):
    return chronofit.run("effects", result, workers=1, **settings)


@pytest.mark.parametrize(
    ("study", "sizes"),
    [("balanced", (10, 10)), ("missing cell", (7, 12, 16)), ("covariate", (8, 15))],
)
def test_the_anova_is_that_of_afex(study, sizes):
    values, groups, age, within = mixed_study(sizes)
    if study == "missing cell":
        values[2, 4] = np.nan
    result = effects(
        described(values, groups, age if study == "covariate" else None, within=within)
    )
    table = result.tables["anova"].set_index("effect")
    tests = result.tests.query("test == 'anova'").set_index("condition")
    for effect, known in AFEX[study].items():
        assert tuple(table.loc[effect, COLUMNS]) == pytest.approx(known, rel=1e-5)
        assert tests.p[f"mean_rt: {effect}"] == table.p[effect]
    if study == "missing cell":
        assert set(table.left_out) == {1}
        assert "No estimate in some condition (participant p3)" in str(result)


def test_differences_are_welch_s_and_paired_t_tests():
    values, groups, *_ = mixed_study((7, 12))
    values = values[:, :2]
    result = effects(described(values, groups))
    rows = result.tables["differences"].set_index("comparison")
    a, b = values[groups == "a"], values[groups == "b"]
    for name, known in {
        "b minus a": stats.ttest_ind(b.mean(axis=1), a.mean(axis=1), equal_var=False),
        "c2: b minus a": stats.ttest_ind(b[:, 1], a[:, 1], equal_var=False),
        "a: c2 minus c1": stats.ttest_rel(a[:, 1], a[:, 0]),
    }.items():
        ours = rows.loc[name, ["t", "p_uncorrected", "lower", "upper"]]
        assert tuple(ours) == pytest.approx((*known[:2], *known.confidence_interval()))
    change, paired = np.diff(a).ravel(), rows.loc["a: c2 minus c1"]
    assert paired.d == pytest.approx(change.mean() / change.std(ddof=1))
    assert stats.nct.cdf(paired.t, 6, paired.d_lower * 7**0.5) == pytest.approx(0.975)
    welch = stats.ttest_ind(np.diff(b).ravel(), change, equal_var=False)
    interaction = result.tables["anova"].set_index("effect").loc["group x condition"]
    assert interaction.p_welch == pytest.approx(welch.pvalue)
    main = result.tables["anova"].set_index("effect").loc["condition"]
    eta = main.partial_eta_squared_lower
    assert stats.ncf.cdf(main.f, 1, 17, 17 * eta / (1 - eta)) == pytest.approx(0.975)


def test_unequal_variances_make_no_claims():
    usual, welch, claimed = false_claims(World((10, 30), (3, 1)), 200)
    assert usual > 0.18 and welch < 0.09 and claimed < 0.08


def test_an_error_that_all_estimates_share_counts_in_every_test():
    values, errors = mixed_study((7, 12))[0][:, :2], {"c1": (3.0, 1.0), "c2": (9.0, 9.0)}
    job = described(values)
    sections = [
        replace(part, estimates=[replace(it, shared=errors[it.condition]) for it in part.estimates])
        for part in job.sections
    ]
    tables = effects(replace(job, sections=tuple(sections))).tables
    change = np.diff(values).ravel()
    t = change.mean() / np.hypot(stats.sem(change), 10)
    ((difference,), (anova,)) = (tables[it].itertuples() for it in ("differences", "anova"))
    assert difference.t == pytest.approx(t)
    assert anova.p_welch == pytest.approx(difference.p_uncorrected)
    assert anova.p == pytest.approx(stats.ttest_1samp(change, 0).pvalue)


def test_a_bayes_factor_has_welch_s_degrees_of_freedom():
    values = np.r_[np.linspace(600, 800, 5), np.linspace(555, 565, 40)][:, None]
    (row,) = (
        effects(described(values, np.repeat(["a", "b"], [5, 40])))
        .tables["differences"]
        .itertuples()
    )
    # No prior can give more than this (Sellke, Bayarri & Berger, 2001).
    assert 1 < row.bf10 < -1 / (np.e * row.p_uncorrected * np.log(row.p_uncorrected))


def test_an_interaction_is_worded_by_the_factor_that_has_two_levels():
    random, levels = np.random.default_rng(1), np.tile(list("vwxyz"), 2)
    values = random.normal(600, 30, (12, 10)) + np.r_[np.zeros(5), 40 * np.arange(5)]
    within = {"dose": np.repeat([1, 2], 5), "load": levels}
    (finding,) = effects(described(values, within=within)).sections[0].findings
    assert re.match(
        r"In mean RT, dose 2 minus dose 1 ranged .* for v to .* for z \(F", finding.detail
    )


def test_a_split_is_a_factor_like_any_other():
    values, groups, *_ = mixed_study((7, 12))
    frame = trials_of(values[:, :3], groups)
    whole = effects(chronofit.run("describe", frame)).tables["anova"]
    for by in ("group", "condition"):
        split = effects(chronofit.run("describe", frame, by=by)).tables["anova"]
        assert list(split.effect) == list(whole.effect)
        assert list(split.p) == pytest.approx(list(whole.p))


def test_patients_on_and_off_a_drug_are_paired_but_not_with_controls():
    values, *_ = mixed_study((8, 8))
    patients = trials_of(values[:8, :2], within={"state": ["off", "on"]})
    controls = trials_of(values[:, :1]).iloc[16:].assign(state="control")
    result = effects(chronofit.run("describe", pd.concat([patients, controls]), by="state"))
    assert list(result.tests.test) == ["welch-t", "welch-t", "paired-t"]


def test_a_conclusion_that_rests_on_a_covariate_is_pointed_out():
    random, groups = np.random.default_rng(2), np.repeat(["a", "b"], 15)
    age = np.round(random.normal(30 + 15 * (groups == "b"), 6), 1)
    values = random.normal(400 + 8 * age, 20)[:, None]
    job = described(values, groups, age)
    result = effects(job)
    assert "Adjusting for age changes a conclusion" in str(result)
    within_groups = [
        x - pd.Series(x).groupby(groups).transform("mean") for x in (age, values[:, 0])
    ]
    (r,) = result.tests.query("test == 'correlation'").statistic
    assert r == pytest.approx(stats.pearsonr(*within_groups).statistic)
    assert list(effects(job, adjust=False).tables["anova"].verdict) == ["an effect"]


def test_an_export_reproduces_the_effects(tmp_path):
    values, groups, age, within = mixed_study((6, 6))
    frame = trials_of(values, groups, age, within).assign(score=np.repeat(age**2, 12))
    design = "dose: within; load: within; group: (b=patients, a=controls)"
    result = effects(chronofit.run("describe", frame, design=design))
    chronofit.export(result, tmp_path)
    (saved,) = chronofit.open_project(tmp_path / "project.chronofit")
    assert not saved.job.source.trials.has("score")
    again = chronofit.api.reproducer(1, False)(saved)
    assert again.tests.equals(result.tests) and "controls minus patients" in str(again)
    write_project(Project.of(result), tmp_path / "whole.chronofit")
    declared = read_project(tmp_path / "whole.chronofit").data.trials.declared
    assert declared == result.job.source.trials.declared


@pytest.mark.parametrize("tool", ["effects", "between", "reliability", "wald"])
def test_shrunken_estimates_reach_no_test(tool):
    values, groups, *_ = mixed_study((7, 12))
    result = chronofit.run("describe", trials_of(values[:, :2], groups), by="group")
    sections = [
        replace(part, estimates=[replace(item, shrunken=True) for item in part.estimates])
        for part in result.sections
    ]
    with pytest.raises(chronofit.Refusal, match="not independent"):
        chronofit.run(tool, replace(result, sections=tuple(sections)))


def test_a_fit_s_conditions_are_its_factors():
    trials = chronofit.simulate(
        "diffusion", v="1,2+-0.3+-0.1", a="1.2/1.6+-0.1", participants=6, trials=300
    )
    columns = [name for name in ("condition", "block") if name in trials]
    fit = chronofit.run(
        "diffusion", trials, PLAIN, v=f"~ 0 + {':'.join(columns)}", a="~ 0 + block", workers=1
    )
    verdicts = effects(fit).tables["anova"].set_index(["parameter", "effect"]).verdict
    assert list(verdicts[verdicts == "an effect"].index) == [("a", "block"), ("v", "condition")]
    assert ("v", "condition x block") in verdicts


def test_the_parameter_that_a_condition_affects_is_found():
    trials = chronofit.simulate(
        "diffusion", v="1.5+-0.3", a="1.1/1.6+-0.1", participants=6, trials=200
    )
    fit = chronofit.run("diffusion", trials, PLAIN, workers=1)
    result = chronofit.run("which-parameter", fit, parameters="v,a", workers=1)
    assert list(result.tests.verdict) == ["no clear change", "affected"]
    models = result.tables["comparison"].query("scope == 'group'").set_index("model")
    added = {"no effect": 0, "effect on v": 6, "effect on a": 6, "effect on v + a": 12}
    assert dict(models.k - fit.fits.k.sum()) == added
    assert "is on boundary separation." in str(result)


@pytest.mark.parametrize(("detect", "least", "most"), [("groups", 0.9, 1), ("interaction", 0, 0.3)])
def test_power_tells_a_difference_of_groups_from_an_interaction(detect, least, most):
    groups = "diffusion: ter=0.3/0.35+-0.02 | diffusion: ter=0.4/0.45+-0.02"
    study = {"simulate": groups, "fit": "describe", "which": "mean_rt", "detect": detect}
    result = chronofit.run(
        "power", None, study, participants=5, trials=100, replicates=10, workers=1
    )
    (row,) = result.tables["power"].itertuples()
    assert least <= row.power <= most and not row.not_analysed
