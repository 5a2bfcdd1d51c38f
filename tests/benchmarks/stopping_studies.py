"""Error rates, coverage and recovery of the stopping analyses, on simulated studies.

python -m tests.benchmarks.stopping_studies [STUDY ...] [--replicates 500]
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import chronofit
from chronofit.analyses.stopping import stop_race
from chronofit.analyses.stopping.fixed_point.analysis import FixedPointSettings, run_fixed_point
from chronofit.analyses.stopping.mixture.by_likelihood import ByLikelihood
from chronofit.analyses.stopping.mixture.by_moments import ByMoments
from chronofit.core.monitor import Monitor
from chronofit.inference.resampling import simulated_p
from chronofit.models.mixture.settings import MixtureSettings
from chronofit.results import GROUP
from chronofit.tasks.stop_signal.study import Person, prepare
from chronofit.trials.table import Trials

SETTINGS = MixtureSettings()
FALLING = (0.8, 0.6, 0.4, 0.2)
ZANDBELT = {
    "participants": 32, "trials": 960, "stop_share": 0.125, "ignore_share": 0.125,
    "delays": (66, 166, 266, 366, 466), "mu": 500, "sigma": 60, "tau": 90,
}  # fmt: skip


def simulated(model, seed, **settings):
    frame = chronofit.simulate(model, {"participants": 14} | settings, seed=seed)
    return Trials(frame.assign(excluded=""))


def group_fit(model, trials, estimator=ByLikelihood, settings=SETTINGS):
    study = prepare(trials, "ignore", settings)
    return estimator(model, study, list(study.people.values()), settings)


def group_tests(analysis, trials, settings, seed):
    sections = []
    analysis(trials, settings, Monitor(seed, on_section=sections.append))
    return [section for section in sections if section.participant == GROUP][-1].tests


def fixed_point_p(seed, size, sigma=40, tau=70, weights=FALLING, shift=False, people=14, gap=150):
    """Components `gap` apart; a plain shift has the same means."""
    random = np.random.default_rng(seed)
    level = np.tile(np.arange(len(weights)), size * people)
    weight = np.array(weights)[level]
    slowing = gap * (weight if shift else random.random(len(level)) < weight)
    rt_ms = random.normal(400, sigma, len(level)) + random.exponential(tau, len(level)) + slowing
    names = np.repeat([f"p{at}" for at in range(people)], size * len(weights))
    frame = pd.DataFrame({"participant": names, "delay_ms": 50.0 * level, "rt_ms": rt_ms})
    trials = Trials(frame.assign(trial_type="ignore", excluded=""))
    return group_tests(run_fixed_point, trials, FixedPointSettings(), seed)[0].p


def fixed_point(replicates):
    designs = {
        "sigma 40, tau 70": {},
        "sigma 80, tau 150": {"sigma": 80, "tau": 150},
        "weights .9 .5 .45 .4": {"weights": (0.9, 0.5, 0.45, 0.4)},
        "plain shift": {"shift": True},
    }
    for size in (60, 1800):
        for name, design in designs.items():
            rate = np.mean(
                [fixed_point_p(seed, size, **design) < 0.05 for seed in range(replicates)]
            )
            print(f"{name}, {size} trials a delay: {rate:.1%} rejected")
    many = {"sigma": 60, "tau": 110, "weights": (0.8, 0.55, 0.2), "people": 100, "gap": 80}
    rate = np.mean([fixed_point_p(seed, 18, **many) < 0.05 for seed in range(replicates)])
    print(f"100 people, 18 trials a delay: {rate:.1%} rejected")


def pooled_moments(trials):
    """The paper's estimate: everyone's RTs as if they were one person's."""
    study = prepare(trials, "ignore", SETTINGS)
    fields = ("go_ms", "rt_ms", "delay_ms", "level", "rows", "go_rows")
    everyone = Person(
        *(np.concatenate([getattr(p, f) for p in study.people.values()]) for f in fields)
    )
    return ByMoments("mms", study, [everyone], SETTINGS).values[0]


def alpha(replicates):
    for shape in ("exgaussian", "wald"):
        errors, covered = [], []
        for seed in range(replicates):
            trials = simulated("mms", seed, go_shape=shape)
            fit = group_fit("mms", trials)
            found = fit.with_intervals(fit.resample(400, np.random.default_rng(seed)))
            errors.append((found[0].estimate - 34, pooled_moments(trials) - 34))
            covered.append(
                [it.lower <= x <= it.upper for it, x in zip(found[:5], (34, *FALLING), strict=True)]
            )
        ours, theirs = np.sqrt(np.mean(np.square(errors), axis=0))
        print(
            f"{shape}: RMSE {ours:.2f} ms against {theirs:.2f} (ratio {ours / theirs:.2f}), bias "
            f"{np.mean(errors, axis=0)[0]:.2f}; alpha and each pi cover {np.mean(covered, axis=0)}"
        )


def goodness(replicates):
    """Over the members of groups of 14, with 110 resamples."""
    for shape in ("exgaussian", "wald"):
        own, covered = [], []
        for seed in range(replicates):
            study = prepare(simulated("mms", seed, go_shape=shape), "ignore", SETTINGS)
            fits = [ByLikelihood("mms", study, [one], SETTINGS) for one in study.people.values()]
            random = np.random.default_rng(seed)
            draws = np.array([fit.resample(110, random) for fit in fits])
            own += [simulated_p(f.misfit, d[:, -1]) for f, d in zip(fits, draws, strict=True)]
            for fit, rows in zip(fits, draws, strict=True):
                pairs = zip(fit.with_intervals(rows)[:5], (34, *FALLING), strict=True)
                covered.append([not (x < it.lower or x > it.upper) for it, x in pairs])
        print(
            f"{shape}: rejects {np.mean(np.array(own) < 0.05):.1%} of people; one person's "
            f"coverage of alpha and each pi {np.mean(covered, axis=0).round(3)}"
        )


def staircase(_):
    design = {"participants": 24, "trials": 1200, "stop_share": 0.2, "ignore_share": 0.2}
    design |= {"staircase": 50, "delays": 250, "mu": 450, "drift": 60, "ssrt": 270}
    for drift in ("staircase", "keep"):
        settings = replace(SETTINGS, drift=drift)
        fits = [
            group_fit("mms", simulated("mms", s, **design), settings=settings) for s in range(20)
        ]
        means = np.mean([[f.estimates[0].estimate, f.estimates[-1].estimate] for f in fits], axis=0)
        print(f"drift={drift}: alpha {means[0]:.1f} (34), pi_slope {means[1]:.3f} (-0.8)")


def best_model(model, seed, **design):
    trials = simulated(model, seed, **ZANDBELT | design)
    return min(("mms", "qms", "pause"), key=lambda name: group_fit(name, trials).fit.aic)


def confusion(replicates):
    for model in ("mms", "qms", "pause"):
        print(model, Counter(best_model(model, seed) for seed in range(replicates)))


RACE = np.array([420, 50, 90, 190, 25, 40, 0.05, 0.02])


def race_estimates(seed, stops):
    random = np.random.default_rng(seed)
    delay_ms = np.r_[np.full(3 * stops, np.nan), np.resize([130.0, 200, 270, 340, 410], stops)]
    size = len(delay_ms)
    go_ms, stop_ms = (
        random.normal(mu, sigma, size) + random.exponential(tau, size)
        for mu, sigma, tau in RACE[:6].reshape(2, 3)
    )
    stopped = (stop_ms + delay_ms < go_ms) & (random.random(size) >= RACE[6])
    frame = pd.DataFrame(
        {
            "participant": "p",
            "trial_type": np.where(np.isnan(delay_ms), "go", "stop"),
            "delay_ms": delay_ms,
            "rt_ms": np.where(stopped | (random.random(size) < RACE[7]), np.nan, go_ms),
            "excluded": "",
        }
    )
    fit = stop_race.StopRaceFit(Trials(frame), stop_race.RaceSettings(drift="keep"))
    return fit.person("p", Monitor()).estimates


def exgaussian(replicates):
    truth = dict(enumerate(RACE)) | {3: RACE[3] + RACE[5], 8: RACE[3]}
    for stops in (50, 100, 200, 400, 1000):
        fits = [race_estimates(seed, stops) for seed in range(replicates)]
        cells = []
        for at in (3, 8, 4, 5, 6):
            error = np.array([fit[at].estimate for fit in fits]) - truth[at]
            cover = [
                f[at].lower <= truth[at] <= f[at].upper for f in fits if f[at].lower == f[at].lower
            ]
            cells.append(
                f"{fits[0][at].parameter} bias {np.nanmean(error):.3g} RMSE "
                f"{np.sqrt(np.nanmean(error**2)):.3g} cover {np.mean(cover):.0%} "
                f"withheld {np.isnan(error).mean():.0%}"
            )
        print(f"{stops} stop trials:", *cells, sep="\n  ")


def ssrt(replicates):
    design = {"trials": 400, "stop_share": 0.25, "ignore_share": 0, "staircase": 50, "mu": 450}
    frame = chronofit.simulate("mms", design, participants=replicates, delays=250)
    rows = chronofit.run("ssrt", frame).estimates.query(
        "scope == 'participant' and condition == ''"
    )
    for model, own in rows.groupby("model"):
        cover = ((own.lower <= 250) & (own.upper >= 250)).mean()
        print(f"{model}: bias {own.estimate.mean() - 250:.1f} ms, coverage {cover:.1%}")


STUDIES = {
    s.__name__: s for s in (fixed_point, alpha, goodness, staircase, confusion, exgaussian, ssrt)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--replicates", type=int, default=500)
    options = parser.parse_args()
    with threadpool_limits(1):
        for name in options.studies:
            print(f"== {name}", flush=True)
            STUDIES[name](options.replicates)
