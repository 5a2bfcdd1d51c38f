import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize

import chronofit
from chronofit.analyses.stopping.mixture.by_likelihood import ByLikelihood
from chronofit.designs.design import Design
from chronofit.inference.fitted import fit_model
from chronofit.inference.objective import Objective
from chronofit.models.mixture import solving
from chronofit.models.mixture.likelihood import HEIGHTS, score
from chronofit.models.mixture.models import MODELS
from chronofit.models.mixture.settings import TITLES, MixtureSettings
from chronofit.models.mixture.task import GoIgnore
from chronofit.output.project import Project, read_project, write_project
from chronofit.planning.fitted_values import fitted_values
from chronofit.tasks.stop_signal.study import prepare
from chronofit.trials.screening import Screening, screen
from chronofit.trials.table import Trials
from tests.benchmarks.stopping_studies import FALLING, SETTINGS, group_fit, simulated

NO_TERMS = np.zeros((2, 0))


def group(result, parameter, model="mms"):
    return result.estimates.query(
        "scope == 'group' and parameter == @parameter and model == @model"
    )


@pytest.fixture(scope="module")
def study():
    return chronofit.simulate("mms", participants=14)


@pytest.mark.parametrize("model", TITLES)
@pytest.mark.parametrize("kept_ms", [(-500, 3000), (290, 520)])
def test_each_model_is_a_density_with_the_right_gradient_and_cdf(model, kept_ms):
    trials = simulated("pause", 1, participants=1, latency=250)
    if kept_ms[0] > 0:
        trials = screen(trials, Screening(cutoff_fast_ms=kept_ms[0], cutoff_slow_ms=kept_ms[1]), {})
    fit = group_fit(model, trials)
    panel, point = fit.form.panel, fit.peak.points[0] * 0.95 + 0.01
    gradient = np.zeros(len(point))
    score(panel, 0, point, gradient, NO_TERMS)
    numerical = optimize.approx_fprime(
        point, lambda x: score(panel, 0, x, gradient.copy(), NO_TERMS), 1e-6
    )
    assert gradient == pytest.approx(numerical, abs=0.01, rel=1e-4 if kept_ms[0] < 0 else 1e-3)

    x, one = np.linspace(*kept_ms, 1500), np.array([0, 1])

    def density(rt_ms):
        limits = np.array([[*panel.limits[0, :2], 1]])
        alone = panel._replace(go_start=0 * one, start=one, rt_ms=np.array([rt_ms]), limits=limits)
        return np.exp(score(alone, 0, fit.peak.points[0], gradient, NO_TERMS))

    cdf = integrate.cumulative_simpson([density(at) for at in x], x=x, initial=0)
    assert cdf[-1] == pytest.approx(1, abs=0.005)
    assert fit.predicted(0, 0, x) == pytest.approx(cdf, abs=0.008)
    drawn = solving.simulate(panel, fit.peak.points[0], 400, np.random.default_rng(0))[1]
    drawn = drawn[:, fit.form.level == 0]
    assert (drawn.reshape(-1, 1) <= x[::20]).mean(axis=0) == pytest.approx(cdf[::20], abs=0.015)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("staircase", [0, 50])
@pytest.mark.parametrize("cut", [False, True])
def test_the_task_gives_the_likelihood_that_is_fitted(model, staircase, cut):
    trials = simulated(model, 1, participants=1, staircase=staircase)
    if cut:
        trials = screen(trials, Screening(cutoff_fast_ms=290, cutoff_slow_ms=650), {})
    fit, task = group_fit(model, trials), GoIgnore(trials, MODELS[model], SETTINGS)
    likelihood = task.likelihood(np.arange(len(trials)))
    (best,) = likelihood.starts()
    assert likelihood.fingerprint == fit.fit.fingerprint and likelihood.layout.k == fit.fit.k
    assert likelihood.log_likelihood(best).sum() == pytest.approx(fit.fit.loglik, abs=1e-4)
    uses = [row["trials"] for row in task.trials_used(np.arange(840))["trials_used"]]
    assert (uses[0], sum(uses)) == (fit.fit.n, 840)

    objective, (panel, point) = Objective(likelihood), likelihood.for_kernels(0.95 * best)
    assert (objective.slack(likelihood.layout.nearest(likelihood.layout.filled({}))) >= 0).all()
    analytic = np.zeros(len(point))
    score(panel, 0, point, analytic, NO_TERMS)
    by_trial = likelihood.gradient(0.95 * best)[1]
    assert by_trial[:HEIGHTS].sum(axis=1) == pytest.approx(analytic[:HEIGHTS], abs=0.01)


@pytest.mark.parametrize(
    ("model", "staircase"), [("mms", 0), ("mms", 50), ("qms", 0), ("constant", 0), ("pause", 0)]
)
def test_the_shared_optimiser_recovers_what_the_likelihood_simulates(model, staircase):
    trials = simulated(model, 2, participants=1, trials=3000, staircase=staircase)
    task = GoIgnore(trials, MODELS[model], SETTINGS)
    likelihood = task.likelihood(np.arange(len(trials)))
    truth = likelihood.layout.nearest(likelihood.layout.filled({}))
    drawn = likelihood.simulated(likelihood.layout.values(truth), np.random.default_rng(0))
    fitted = fit_model(drawn)
    for quantity, item in zip(drawn.layout.quantities, fitted.estimates, strict=True):
        assert item.estimate == pytest.approx(quantity.value(truth), abs=3.5 * item.se)
    assert len(drawn.table()) == len(drawn.cell) and task.group_figures([fitted])


def test_a_saved_fit_is_simulated_in_its_conditions(tmp_path, monkeypatch):
    parts = [
        chronofit.simulate("mms", participants=3, alpha=alpha, spread=0, seed=alpha).assign(x=x)
        for x, alpha in ((1, 20), (2, 90))
    ]
    data = pd.concat(parts).drop(columns="trial")
    fit = chronofit.run(
        "mixture", data, models="mms", alpha="~ 1 + x", resamples=0, screening="none"
    )
    rows = [item for page in fit.sections for item in page.estimates if item.parameter == "alpha"]
    assert [item.coefficient for item in rows[:4]] == [True, True, False, False]
    write_project(Project.of(fit), tmp_path / "a.chronofit")
    saved = read_project(tmp_path / "a.chronofit").queue[0].result
    with monkeypatch.context() as patch:
        patch.delattr(solving, "solve")
        assert len(chronofit.simulate(saved, own_trials=True)) == 3 * 1200
    alphas = fitted_values(saved).values["alpha"].split("+-")[0].split("/")
    assert list(map(float, alphas)) == pytest.approx([20, 90], abs=12)
    trials, settings = fit.job.data.parts[""], MixtureSettings(alpha=Design.parse("~ 1 + x"))
    likelihood = GoIgnore(trials, MODELS["mms"], settings).likelihood(trials.people["sim01"])
    loglik = fit.fits.query("participant == 'sim01'").loglik.item()
    assert likelihood.log_likelihood(likelihood.starts()[0]).sum() == pytest.approx(loglik)


def test_it_agrees_with_the_plain_scipy_estimator(shared):
    oracle = runpy.run_path(str(shared / "baselines/mixture_fit.py"))
    fit = group_fit("mms", simulated("mms", 3))
    people = [oracle["Person"](one.go_ms, one.rt_ms, one.delay_ms) for one in fit.people]
    alpha, logits = oracle["fit"](people, lambda t: 1.0 * (t[:, None] == [83, 100, 117, 133]))
    assert fit.estimates[0].estimate == pytest.approx(alpha, abs=0.5)
    assert [it.estimate for it in fit.estimates[1:5]] == pytest.approx(
        1 / (1 + np.exp(-logits)), abs=0.01
    )


@pytest.mark.parametrize("method", ["likelihood", "moments"])
def test_alpha_and_pi_are_recovered_with_intervals(study, method):
    result = chronofit.run("mixture", study, method=method, models="mms", resamples=200)
    (alpha,) = group(result, "alpha").itertuples()
    assert alpha.lower < 34 < alpha.upper < alpha.lower + 40
    assert group(result, "pi").estimate.to_numpy() == pytest.approx(FALLING, abs=0.07)
    assert result.estimates.query("parameter == 'pi'").lower.notna().mean() > 0.9


def test_moments_solves_the_papers_equations(study):
    own = study[study.participant == "sim01"]
    go, ignore = own.query("trial_type == 'go'").rt_ms, own.query("trial_type == 'ignore'")
    by_delay = ignore.assign(square=ignore.rt_ms**2).groupby("delay_ms")[["rt_ms", "square"]].mean()

    def residuals(values):
        d, pi = by_delay.index + values[0], values[1:]
        second = by_delay.square - (go**2).mean() - pi * (d**2 + 2 * d * go.mean())
        return np.r_[by_delay.rt_ms - go.mean() - pi * d, second]

    exact = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": 20_000, "x_scale": "jac"}
    known = optimize.least_squares(
        residuals, [50, *[0.5] * 4], bounds=(0, [500, 1, 1, 1, 1]), **exact
    )
    found = chronofit.run("mixture", own, method="moments", models="mms", resamples=0).estimates
    assert found.query("scope == 'participant'").estimate.to_numpy() == pytest.approx(
        known.x, rel=2e-3
    )


@pytest.mark.parametrize("method", ["likelihood", "moments"])
def test_qms_gives_shifts_and_never_an_alpha_of_its_own(method):
    trials = chronofit.simulate("qms", participants=14)
    result = chronofit.run("mixture", trials, method=method, models="qms", resamples=0)
    assert set(result.estimates.parameter) == {"shift"}
    shifts = np.array(FALLING) * (np.array([83, 100, 117, 133]) + 34)
    assert group(result, "shift", "qms").estimate.to_numpy() == pytest.approx(shifts, abs=8)
    held = chronofit.run("mixture", trials, method=method, models="qms", alpha=34, resamples=0)
    pi = group(held, "pi", "qms")
    assert pi.estimate.to_numpy() == pytest.approx(FALLING, abs=0.06)
    assert pi["flags"].str.startswith("fixed").all()


@pytest.mark.parametrize("limit", [{"cutoff_slow_ms": 560}, {"deadline": 560}])
def test_a_cut_off_or_an_unstated_deadline_moves_no_estimate(limit):
    trials = chronofit.simulate("mms", participants=20, deadline=limit.get("deadline"))
    trials = trials.drop(columns="deadline_ms", errors="ignore")
    options = {"models": "mms", "resamples": 0, "cutoff_slow_ms": limit.get("cutoff_slow_ms")}
    result = chronofit.run("mixture", trials, options)
    assert group(result, "alpha").estimate.item() == pytest.approx(34, abs=6)
    assert group(result, "pi").estimate.to_numpy() == pytest.approx(FALLING, abs=0.05)
    (alpha,) = group(
        chronofit.run("mixture", trials, options, method="moments"), "alpha"
    ).itertuples()
    assert np.isnan(alpha.estimate) and "cut-off or deadline" in alpha.flags


def test_stray_rts_hardly_move_the_estimates(study):
    random, dirty = np.random.default_rng(0), study.copy()
    struck = dirty.rt_ms.notna() & (random.random(len(dirty)) < 0.02)
    dirty.loc[struck, "rt_ms"] = random.choice([20, 90, 2500, 9000], struck.sum()) * random.uniform(
        1, 2, struck.sum()
    )
    clean, spoilt = (
        chronofit.run("mixture", data, models="mms", resamples=0, screening="none")
        for data in (study, dirty)
    )
    assert group(spoilt, "alpha").estimate.item() == pytest.approx(
        group(clean, "alpha").estimate.item(), abs=2
    )


@pytest.mark.parametrize("model", ["mms", "constant", "pause"])
def test_no_random_start_beats_the_fit_on_real_data(shared, model):
    trials = Trials(chronofit.import_trials(shared / "data/stopping/zandbelt.csv"))
    prepared, random = prepare(trials, "ignore", SETTINGS), np.random.default_rng(0)
    for person in list(prepared.people.values())[:12]:
        fit = ByLikelihood(model, prepared, [person], SETTINGS)
        for _ in range(15):
            start = fit.peak.points.copy()
            start[0, HEIGHTS:] = random.uniform(*fit.form.box[:2])
            assert solving.local_maximum(fit.form, start).loglik < fit.peak.loglik + 0.01


@pytest.mark.parametrize("method", ["likelihood", "moments"])
def test_without_slowing_alpha_is_withheld(method):
    trials = chronofit.simulate("mms", participants=5, pi=0, seed=4)
    (alpha,) = group(
        chronofit.run("mixture", trials, method=method, resamples=0), "alpha"
    ).itertuples()
    assert np.isnan(alpha.estimate)
    assert "not determined" in alpha.flags


def test_the_bound_on_alpha_is_flagged_and_can_be_lifted():
    trials = chronofit.simulate("mms", participants=10, alpha=-40, delays=(150, 200, 250))
    (bound,) = group(chronofit.run("mixture", trials, resamples=0), "alpha").itertuples()
    assert (bound.estimate, bound.flags) == (0, "alpha is at its lower bound")
    lifted = chronofit.run("mixture", trials, lowest_alpha=-500, resamples=0)
    assert group(lifted, "alpha").estimate.item() == pytest.approx(-40, abs=6)


def test_a_drifting_staircase_is_recovered():
    design = {"participants": 40, "trials": 1200, "staircase": 50, "delays": 250, "mu": 450}
    result = chronofit.run(
        "mixture", chronofit.simulate("mms", design, drift=60), models="mms", resamples=0
    )
    assert group(result, "pi_slope").estimate.item() == pytest.approx(-0.8, abs=0.15)
    assert group(result, "alpha").estimate.item() == pytest.approx(34, abs=6)
    late = result.tests.query("scope == 'group' and test == 'late-ignore-signal'")
    assert late.query("condition == ''").p.item() < 0.001


@pytest.mark.parametrize("design", ["~ 0 + level", "~ level"])
def test_alpha_can_vary_with_difficulty(design):
    parts = [
        chronofit.simulate("mms", participants=8, alpha=alpha, spread=0, seed=alpha).assign(
            level=name
        )
        for name, alpha in (("easy", 20), ("hard", 90))
    ]
    trials = pd.concat(parts).drop(columns="trial")
    alpha = group(chronofit.run("mixture", trials, alpha=design, resamples=0), "alpha")
    assert list(alpha.condition) == ["easy", "hard"]
    assert alpha.estimate.to_numpy() == pytest.approx([20, 90], abs=8)


def test_goodness_of_fit_passes_the_true_model_and_fails_the_other(study):
    result = chronofit.run("mixture", study, resamples=100)
    p = (
        result.tests.query("scope == 'group' and test == 'goodness-of-fit'")
        .set_index("condition")
        .p
    )
    assert p["qms"] < 0.05 < p["mms"]
    assert group(result, "shift", "qms")["flags"].str.contains("fits badly").all()


@pytest.mark.parametrize("model", ["mms", "qms", "pause"])
def test_comparison_picks_the_generating_model(model):
    design = {"participants": 6, "delays": (66, 166, 266, 366, 466), "mu": 500, "sigma": 60}
    result = chronofit.run(
        "mixture", chronofit.simulate(model, design), models=list(TITLES), resamples=0
    )
    table = chronofit.run("compare", result).tables["comparison"].query("scope == 'group'")
    assert list(table.query("delta_aic == 0").model) == [model, model]


def test_one_bad_participant_stops_nobody_else(study):
    study = study[study.participant <= "sim06"]
    few = study[(study.participant != "sim02") | (study.trial < 20)].copy()
    few.loc[few.participant == "sim03", "rt_ms"] = 400.0
    result = chronofit.run("stopping", few, resamples=20)
    fitted = set(result.fits.query("scope == 'participant'").participant)
    assert fitted == set(study.participant) - {"sim02", "sim03"}
    verdicts = result.tables["verdicts"]
    assert not verdicts.detail.str.contains("unexpected").any()
    assert (
        "at least 30 go"
        in verdicts.query("participant == 'sim02' and topic == 'MMS'").detail.item()
    )


def test_a_shift_that_contradicts_the_mean_slowing_is_flagged(shared):
    result = chronofit.run(
        "mixture", shared / "data/stopping/zandbelt.csv", models="qms", resamples=0
    )
    negative = group(result, "shift", "qms").query("estimate < 0")
    assert list(negative["flags"]) == ["far from the observed slowing"] * 2


@pytest.mark.parametrize("staircase", [0, 50])
def test_twins_have_the_fitted_trials_and_the_fitted_alpha(staircase):
    data = chronofit.simulate("mms", participants=8, alpha=60, staircase=staircase)
    fit = chronofit.run(
        "stopping", data, models="mms,none", joint=False, resamples=0, screening="none"
    )
    twins = chronofit.simulate(fit, own_trials=True)
    used = data[(data.trial_type != "stop") & (data.correct == 1)]
    assert twins.delay_ms.to_numpy() == pytest.approx(used.delay_ms.to_numpy(), nan_ok=True)
    assert list(twins.trial_type) == list(used.trial_type) and "correct" not in twins
    again = chronofit.run("mixture", twins, resamples=0, screening="none")
    first, second = (group(result, "alpha").iloc[0] for result in (fit, again))
    assert second.estimate == pytest.approx(first.estimate, abs=3 * second.se)
    study = chronofit.run("recovery", fit, replicates=3, resamples=0)
    assert "alpha" in set(study.tables["recovery"].parameter)


def test_nested_mixtures_are_summed_over_participants_alone(study):
    held, free = (chronofit.run("mixture", study, alpha=it, resamples=0) for it in ("20", "~ 1"))
    tests = chronofit.run("likelihood-ratio", [held, free]).tests
    summed, shared = tests.query("scope == 'group'").itertuples()
    assert (summed.df1, shared.df1) == (14, 1) and "shared" in shared.verdict
    assert summed.statistic == pytest.approx(tests.query("scope != 'group'").statistic.sum())


def test_each_model_suggests_its_contrasts(study):
    fit = chronofit.run("mixture", study, models="mms,qms,constant", resamples=0)
    tests = chronofit.run("wald", fit).tests.query("scope == 'group'")
    assert [text.split("[")[0] for text in tests.condition] == ["mms: pi", "constant: pi", "shift"]
    assert (tests.p < 0.001).all()
    (at_zero,) = chronofit.run("wald", fit, contrasts="alpha = 0").tests.query("scope == 'group'").p
    assert np.isnan(at_zero)
