"""Hierarchical fits: agreement with other samplers, calibration, coverage and speed.

    python -m tests.benchmarks.hierarchy [references] [calibration] [coverage] [growth]
                                         [--studies N] [--only CASE] [--hssm PYTHON]

PYTHON is an interpreter that has HSSM and nutpie. Times are CPU seconds, with compiling left out.
"""

import argparse
import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

import chronofit
from chronofit.analyses.diffusion.fit import DiffusionAnalysis
from chronofit.analyses.stopping.stop_race import race_task
from chronofit.catalogue import ANALYSES
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.fitted import fit_model
from chronofit.inference.hierarchy.chain import Position
from chronofit.inference.hierarchy.fit import Hierarchy
from chronofit.inference.hierarchy.joint import Joint
from chronofit.inference.hierarchy.summary import Summary
from chronofit.models.diffusion.simulate import draw
from chronofit.models.mixture.models import MODELS
from chronofit.models.mixture.task import GoIgnore
from chronofit.settings import build
from chronofit.trials.table import Trials

SHARED = Path(__file__).resolve().parents[3] / "shared"
REFERENCE = SHARED / "reference/hierarchy"
SEVEN = {"v": "~ 0 + C(level)", "upper": "1", "contaminants": "none", "covariance": "diagonal"}
FOUR = SEVEN | {"sv": 0, "sw": 0, "st": 0}
TASKS = {
    "diffusion": DiffusionAnalysis().task,
    "stop-race": race_task,
    "mixture": lambda trials, settings: GoIgnore(trials, MODELS["mms"], settings),
}
RENAMED = {"_low": "", "_share": "", "_tf": "_trigger_failure", "_gf": "_go_failure"}


def hierarchy_of(analysis, frame, settings):
    """Without screening, and without anyone who is far out."""
    texts = {name: str for name in ("participant", "response") if name in frame}
    trials = Trials(frame.astype(texts).assign(excluded=""))
    settings = build(ANALYSES[analysis].settings, settings)
    task = TASKS[analysis](trials, settings)
    likelihoods = {}
    for name, rows in trials.people.items():
        with suppress(Refusal):
            likelihoods[name] = task.likelihood(rows)
    hierarchy = Hierarchy.of(likelihoods, trials, settings)
    if far_out := hierarchy.far_out():
        kept = {name: item for name, item in likelihoods.items() if name not in far_out}
        return Hierarchy.of(kept, trials, settings)
    return hierarchy


def briefly(hierarchy, seed, iterations=1):
    posterior = hierarchy.sample(Monitor(seed), enough=lambda it: it.iterations >= iterations)[1]
    return Summary(hierarchy.joint, posterior)


def cavanagh():
    frame = pd.read_csv(SHARED / "data/choice/cavanagh2011.csv")
    columns = {"participant": frame.subj_idx, "level": frame.stim, "rt_ms": 1000 * frame.rt}
    return pd.DataFrame(columns).assign(response=frame.response.astype(int))


def timed(analysis, frame, settings, seed=1):
    """The summary, and the seconds until the first group means and until the end."""
    start, shown = process_time(), []
    hierarchy = hierarchy_of(analysis, frame, settings)
    posterior = hierarchy.sample(Monitor(seed), lambda _: shown.append(process_time()))[1]
    return Summary(hierarchy.joint, posterior), shown[0] - start, process_time() - start


def references(arguments):
    """Pass: every mean within 4 errors, and every SD within 15% (25% for the last two)."""
    from arviz_stats.base import array_stats

    def data(name):
        return pd.read_csv(REFERENCE / f"{name}_data.csv")

    cases = {
        "cavanagh_independent_hssm": ("diffusion", cavanagh(), FOUR),
        "cavanagh_correlated_prototype": ("diffusion", cavanagh(), FOUR | {"covariance": "full"}),
        "ddm4_few_nutpie ddm4_few_prototype": ("diffusion", data("ddm4_few"), FOUR),
        "ddm7_few_nutpie ddm7_few_prototype": ("diffusion", data("ddm7_few"), SEVEN),
        "race_nutpie race_prototype": ("stop-race", data("race"), {"covariance": "diagonal"}),
    }
    briefly(hierarchy_of("diffusion", cavanagh(), FOUR), 0).posterior.passed.all()
    for names, case in cases.items():
        if arguments.only not in names:
            continue
        hierarchy_of(*case)
        summary, first, seconds = timed(*case)
        rhat, *ess = summary.posterior.diagnostics
        print(
            f"{seconds:.2f} s, means at {first:.1f}: R-hat {rhat.max():.3f}, ESS {np.min(ess):.0f}"
        )
        means, sds = summary.sampled.mean(axis=(1, 2)), summary.sampled.std(axis=(1, 2))
        for name in names.split():
            theirs = pd.read_csv(REFERENCE / f"{name}.csv", index_col=0)
            for old, new in RENAMED.items():
                theirs.index = theirs.index.str.replace(old, new)
            theirs = theirs.loc[summary.names]
            errors = np.hypot(array_stats.mcse(summary.sampled), theirs["mcse_mean"])
            distance, ratio = np.abs(means - theirs["mean"]) / errors, sds / theirs["sd"]
            print(
                f"  {name}: means within {distance.max():.1f} errors, SDs within "
                f"{np.abs(ratio - 1).max():.0%} ({np.abs(ratio - 1).idxmax()})",
                flush=True,
            )


def against_hssm(python):
    """The least bulk ESS of the 12 group means and SDs, for each second after warm-up."""
    script, data = Path(__file__).with_name("hierarchy_peer.py"), "data/choice/cavanagh2011.csv"
    own = {key: it for key, it in os.environ.items() if not key.startswith(("NUMBA", "PYTHON"))}
    printed = subprocess.check_output([python, script, SHARED / data], env=own)
    theirs = json.loads(printed.splitlines()[-1])
    briefly(hierarchy_of("diffusion", cavanagh(), FOUR), 0).posterior.passed.all()
    rates, totals = [], [timed("diffusion", cavanagh(), FOUR, seed)[2] for seed in range(5)]
    for seed in range(5):
        hierarchy = hierarchy_of("diffusion", cavanagh(), FOUR)
        sampler, posterior = hierarchy.sample(Monitor(seed), enough=lambda _: True)
        ends = zip(
            posterior.weights[:, -1], posterior.W[:, -1], posterior.theta[:, -1], strict=True
        )
        start, random = process_time(), np.random.default_rng(seed)
        runs = [
            sampler.run(Position(b, W, theta.astype(float)), 750, random) for b, W, theta in ends
        ]
        seconds = process_time() - start
        rates.append(type(posterior).of(runs, 750).diagnostics[1].min() / seconds)
    rate = theirs["ess"] / theirs["seconds"]
    print(f"HSSM: {theirs}, {rate:.2f} a second. Chronofit: {np.round(rates)} a second.")
    print(f"Ratio {np.median(rates) / rate:.0f}. Seconds until converged: {np.round(totals, 2)}")


def calibration(arguments):
    """Simulation-based calibration (Talts et al., 2018): ranks of the truth among the draws.

    The priors are narrower than the defaults, so that every simulated study can be fitted.
    """
    cases = {
        "diffusion": (
            chronofit.simulate("diffusion", participants=6, trials=40, v=1.0, sv=1.0, st=0.1),
            {"contaminants": "none", "upper": "1"},
            "a: 1.5, .2, .1; v: 1, .5, .2; w: .5, .2, .1; ter: .3, .2, .1; sv: 1, .4, .1; "
            "sw: .3, .4, .1; st: .15, .4, .1",
        ),
        "stop-race": (
            pd.read_csv(REFERENCE / "race_data.csv").iloc[: 5 * 240],
            {"drift": "keep"},
            "go_mu: 450, .1, .05; go_sigma: 60, .3, .1; go_tau: 90, .3, .1; ssrt: 220, .2, .1; "
            "stop_sigma: 35, .5, .1; stop_tau: 45, .5, .1; trigger_failure: .07, .5, .1; "
            "go_failure: .02, .3, .1",
        ),
        "mixture": (
            chronofit.simulate("mms", participants=5, trials=300),
            {"pi": "linear"},
            "height1: -3.2, .2, .05; height2: -1.3, .1, .05; height3: -.3, .05, .02; "
            "height5: -.35, .05, .02; height6: -1.5, .1, .05; height7: -4.5, .2, .05; "
            "alpha: 34, .5, .1; pi: .5, .5, .1; pi_slope: -.8, .5, .2",
        ),
    }
    studies = arguments.studies
    for analysis, (frame, settings, priors) in cases.items():
        if arguments.only not in analysis:
            continue
        template = hierarchy_of(analysis, frame, settings | {"priors": priors}).joint
        ranks, start = [], process_time()
        for seed in range(studies):
            random = np.random.default_rng(seed)
            weights, sd, theta = _from_prior(template, random)
            people = [
                likelihood.simulated(template.values(theta[:, [at]], at)[0], random)
                for at, likelihood in enumerate(template.likelihoods)
            ]
            sampled = briefly(Hierarchy(Joint(template.space, people)), seed, 400).sampled
            ranks.append((sampled < np.r_[weights, sd][:, None, None]).mean(axis=(1, 2)))
        ranks, away = np.array(ranks), np.abs(np.array(ranks) - 0.5)
        least = min(stats.kstest(column, "uniform").pvalue for column in ranks.T)
        print(
            f"{analysis}: {studies} studies, {ranks.shape[1]} quantities. Within the central 95% "
            f"{np.mean(away < 0.475):.1%}, 50% {np.mean(away < 0.25):.1%}. "
            f"Least p of uniform ranks {least:.3f}, or {min(least * ranks.shape[1], 1):.2f} "
            f"corrected ({process_time() - start:.0f} s).",
            flush=True,
        )


def _from_prior(joint, random):
    """Weights, SDs and people that lie within every wall which does not come from the data."""
    group, people = joint.space.group, len(joint.likelihoods)
    while True:
        weights = group.centre + random.standard_normal(len(group.centre)) / group.precision**0.5
        covariance = np.zeros((len(group.block),) * 2)
        for block in np.unique(group.block):
            members = np.flatnonzero(group.block == block)
            scale = np.diag(4 * random.gamma(0.5, group.between[members] ** 2))
            drawn = stats.invwishart.rvs(len(members) + 1, scale, random_state=random)
            covariance[np.ix_(members, members)] = drawn
        theta = random.multivariate_normal(weights, covariance, people).T.copy()
        if joint.likelihoods[0].name != "mms" or np.isfinite(joint.log_likelihood(theta)).all():
            return weights, np.diag(covariance) ** 0.5, theta


def _people(world, people, random):
    """[a or v or ter, person]. The groups differ in a and ter but not in v, which goes with a."""
    z = random.standard_normal((3, people))
    if world == "skewed":
        z = (random.gamma(2, size=(3, people)) - 2) / 2**0.5
    z[1] = 0.5 * z[0] + 0.75**0.5 * z[1]
    older = np.arange(people) % 2 - 0.5
    a, ter = 1.5 * np.exp(0.2 * z[0] + 0.3 * older), 0.35 * np.exp(0.15 * z[2] + 0.2 * older)
    return np.array([a, 1.5 + 0.4 * z[1], ter])


def _study(truth, trials, random):
    values = np.zeros((7, truth.shape[1] * trials))
    values[[0, 1, 3]], values[2] = truth.repeat(trials, axis=1), 0.5
    (seconds, upper), person = draw(values, random), np.arange(truth.shape[1]).repeat(trials)
    columns = {"participant": person, "rt_ms": 1000 * seconds, "correct": 1.0 * upper}
    return pd.DataFrame(columns).assign(group=np.where(person % 2, "old", "young"))


def coverage(arguments, people=20, trials=48):
    """Of the group's a, v and ter, and of a null effect on v. Then each person's RMSE."""
    settings = {"v": "~ 1 + group", "sv": 0, "sw": 0, "st": 0, "contaminants": "none"}
    studies = arguments.studies
    for world in filter(lambda name: arguments.only in name, ("normal", "skewed", "odd")):
        covered, claims, errors = [], [], []
        for seed in range(studies):
            random = np.random.default_rng([seed, len(world)])
            truth = _people(world, people, random)
            if world == "odd":  # In turn: ten times too slow, or pressing keys at random.
                truth[:, 0] = (truth[:, 0] * [10**0.5, 10**-0.5, 10], [0.6, 0, 0.2])[seed % 2]
            summary = briefly(
                hierarchy_of("diffusion", _study(truth, trials, random), settings), seed
            )
            group = {it.parameter: it for it in summary.group if not it.condition}
            (effect,) = summary.effects
            low, high = np.quantile(effect.draws, [0.025, 0.975])
            true = {"a": 1.5, "v": 1.5, "ter": 0.35}.items()
            covered.append(
                [*(group[it].lower < x < group[it].upper for it, x in true), low < 0 < high]
            )
            claims.append(effect.bayes_factors[0] > 3 and low * high > 0)
            if world == "normal" and seed < 15:
                for at, likelihood in enumerate(summary.joint.likelihoods):
                    both = summary.person(at), fit_model(likelihood).estimates
                    errors.append([[x[j].estimate for j in (0, 1, 3)] - truth[:, at] for x in both])
        shares = np.mean(covered, axis=0).round(3)
        print(
            f"{world}: {studies} studies cover a, v, ter and the null effect {shares}, in all "
            f"{np.mean(covered):.1%}. False effects: {sum(claims)}.",
            flush=True,
        )
        if errors:
            errors = np.array(errors)[np.isfinite(errors).all(axis=(1, 2))]
            together, alone = np.sqrt(np.mean(errors**2, axis=0))
            print(f"  RMSE of {len(errors)} people's a, v, ter: {(together / alone - 1).round(2)}")


def growth(_):
    """Seconds until convergence of a plain diffusion model, and for 560 iterations of the race."""
    settings = {"sv": 0, "sw": 0, "st": 0, "contaminants": "none"}
    briefly(hierarchy_of("diffusion", cavanagh(), FOUR), 0).posterior.passed.all()
    for people in (33, 130, 522):
        random = np.random.default_rng(0)
        frame = _study(_people("normal", people, random), 48, random)
        summary, _, seconds = timed("diffusion", frame, settings)
        print(f"diffusion, {people}: {seconds:.1f} s, {summary.posterior.iterations} iterations")
    frame = pd.read_csv(SHARED / "data/stopping/eisenberg.csv")
    for people in (33, 130, 522):
        some = frame[frame["participant"].isin(frame["participant"].unique()[:people])]
        start, shown = process_time(), []
        posterior = hierarchy_of("stop-race", some, {}).sample(
            Monitor(1),
            lambda _, shown=shown: shown.append(process_time()),
            lambda it: it.iterations >= 500,
        )[1]
        ess = posterior.diagnostics[1]
        print(
            f"race, {people}: means at {shown[0] - start:.1f} s, {posterior.iterations} iterations "
            f"at {process_time() - start:.0f} s, with bulk ESS {ess.round().tolist()}",
            flush=True,
        )


def main():
    parts = {part.__name__: part for part in (references, calibration, coverage, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[])
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    parser.add_argument("--hssm")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.hssm:
            against_hssm(arguments.hssm)
        for name in arguments.parts or ([] if arguments.hssm else parts):
            parts[name](arguments)


if __name__ == "__main__":
    main()
