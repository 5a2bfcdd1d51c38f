"""How often each claim is printed in simulated studies in which it is false, and where it is true.

python -m tests.benchmarks.null_studies [CHECK ...] [--studies 300] [--worlds WORLD ...]

A check simulates one study and returns, for each claim, whether it was made. To add a claim, add
a check to `CHECKS`; the tests run each on a few studies.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from chronofit.analyses.stopping.fixed_point.analysis import FixedPointSettings, run_fixed_point
from chronofit.analyses.stopping.mixture import late_signal
from chronofit.analyses.stopping.mixture.by_likelihood import ByLikelihood
from chronofit.analyses.stopping.mixture.goodness import Goodness
from chronofit.analyses.stopping.overview import overview
from chronofit.analyses.stopping.race import check_race
from chronofit.analyses.stopping.race_goodness import FAR
from chronofit.analyses.stopping.selective_page import TOPIC as JOINT
from chronofit.catalogue import ANALYSES
from chronofit.core.monitor import Monitor
from chronofit.inference.ranking import Ranking
from chronofit.inference.statistics import LEVEL
from chronofit.models.mixture.settings import NAMES, MixtureSettings
from chronofit.models.stopping.selective import MODELS
from chronofit.results import GROUP
from chronofit.running.jobs import Job, collect
from chronofit.settings import build
from chronofit.tasks.stop_signal.study import prepare
from tests.benchmarks.stopping_worlds import (
    ALPHA_MS,
    DESIGNS,
    PAUSES,
    RELEASE_MS,
    SSRT_MS,
    WORLDS,
    Plan,
    study,
)

SETTINGS = MixtureSettings()
ACCOUNTS = ("mms", "qms", "constant", "pause")
"""The minimum and no-effect models are left out for speed: they can only withhold a claim."""
PAPER = Plan(
    account="mms", people=14, counts=(360, 240, 240), delays=(83, 100, 117, 133), go=(320, 40, 70)
)


def run(name, data=None, results=(), seed=1, **settings):
    analysis = ANALYSES[name]
    return collect(Job(analysis, build(analysis.settings, settings), data, results, seed))


def headline(analysis, settings, plan, seed):
    """The verdict on the group's page."""
    pages = []
    analysis(study(plan, seed).chosen, settings, Monitor(seed, on_section=pages.append))
    return [page for page in pages if page.participant == GROUP][-1].findings[0].headline


def slowing(plan, seed):
    text = headline(partial(overview, test=True), SETTINGS, plan, seed)
    return {"ignore responses are slower or faster": "er than go" in text}


def violation(plan, seed):
    text = headline(check_race, SETTINGS, plan, seed)
    return {"the race inequality is violated": "is violated" in text}


def race_holds(plan, seed, blind=True):
    text = headline(check_race, SETTINGS, replace(plan, blind=blind), seed)
    return {"failed stops are faster": "as a race predicts" in text}


def _fixed_point(plan, seed):
    return headline(run_fixed_point, FixedPointSettings(resamples=199), plan, seed)


def no_fixed_point(plan, seed):
    text = _fixed_point(replace(plan, account="constant"), seed)
    return {"there is no fixed point": "no common fixed point" in text}


def fixed_point(plan, seed):
    text = _fixed_point(replace(plan, account="sloped-shift"), seed)
    return {"the densities cross as a mixture's": "as a mixture's" in text}


def _group_fits(prepared, models):
    people, fits = [prepared.people[name] for name in prepared.members(prepared.people)], {}
    for model in models:
        fits[model] = ByLikelihood(
            model, prepared, people, SETTINGS, next(iter(fits.values()), None)
        )
    return fits


def late_ignore_signal(plan, seed, account=""):
    account = account or (("flat-mms", "flat-shift")[seed % 2] if plan.world == "rival" else "flat")
    prepared = prepare(study(replace(plan, account=account), seed).chosen, "ignore", SETTINGS)
    slopes = {name: fit.pi_slope for name, fit in _group_fits(prepared, late_signal.MODELS).items()}
    return {"later signals affect fewer": "supported" in late_signal.conclusion(slopes)[0].verdict}


def accounts(plan, seed, truth=""):
    """Each of `ACCOUNTS` is the truth in turn, so the others are always its rivals."""
    truth = truth or ACCOUNTS[seed % len(ACCOUNTS)]
    plan = plan if plan == PAPER else replace(plan, people=8)
    prepared = prepare(study(replace(plan, account=truth), seed).chosen, "ignore", SETTINGS)
    group = _group_fits(prepared, ACCOUNTS)
    people = [
        _group_fits(replace(prepared, people={"": one}), ACCOUNTS) for one in group[truth].people
    ]
    names = {name: NAMES[name] for name in ACCOUNTS}
    shared, *each = ({name: it.fit for name, it in fits.items()} for fits in (group, *people))
    ranking = Ranking(each, names, shared=Ranking([shared], names))
    best = ACCOUNTS[ranking.best] if "is the best" in ranking.verdict()[0].headline else ""
    random = np.random.default_rng(seed)
    simulated = np.array([fits[truth].resample(39, random)[:, -1] for fits in people])
    test, _ = Goodness(np.array([fits[truth].misfit for fits in people]), simulated).test(truth)
    claims = {"a wrong account is the best": best not in ("", truth)}
    claims["the true account fits badly"] = "fits badly" in test.verdict
    return claims | ({"the true account is the best": best == truth} if plan == PAPER else {})


def alpha(plan, seed):
    prepared = prepare(study(replace(plan, account="mms"), seed).chosen, "ignore", SETTINGS)
    fit = _group_fits(prepared, ["mms"])["mms"]
    item = fit.with_intervals(fit.resample(60, np.random.default_rng(seed)))[0]
    return {"alpha's interval misses it": item.lower > ALPHA_MS or item.upper < ALPHA_MS}


def _differing(result):
    """The parameters that differ between the groups."""
    tests = [test for page in run("between", results=(result,)).sections for test in page.tests]
    return {test.condition.split()[1].rstrip(":") for test in tests if test.p < LEVEL}


def _differs(analysis, plan, seed):
    return "ssrt" in _differing(run(analysis, study(plan, seed, by="group"), resamples=0))


def ssrt(plan, seed):
    plan = replace(plan, people=40, counts=(300, 100, 0))
    return {"SSRT differs between groups": _differs("ssrt", plan, seed)}


def stop_race(plan, seed):
    plan = replace(plan, people=8, counts=(300, 200, 0))
    return {"the race's SSRT differs between groups": _differs("stop-race", plan, seed)}


def joint_page(result):
    return next(it for it in result.sections if (it.topic, it.participant) == (JOINT, GROUP))


def _apart(plan, seed):
    """Each cell has random numbers of its own, so that these slow checks can be pooled."""
    cells = [(design, world) for design in DESIGNS for world in WORLDS]
    cell = plan.design, plan.world
    return seed + 12_000 * cells.index(cell) if cell in cells else seed


def joint_times(plan, seed):
    """Under the release model, with two groups whose times are equal."""
    data = study(replace(plan, account="release"), _apart(plan, seed), by="group")
    result = run("selective-race", data, models="release")
    differing, claims = _differing(result), {}
    for name, true_ms in (("latency", SSRT_MS), ("release", RELEASE_MS)):
        means = [
            item
            for page in result.sections
            for item in page.estimates
            if page.participant == GROUP and item.parameter == name
        ]
        claims[f"{name} differs between groups"] = name in differing
        claims[f"{name}'s interval misses it"] = np.mean(
            [item.lower > true_ms or item.upper < true_ms for item in means]
        )
    return claims


def joint_models(plan, seed, truth=""):
    """Release, hold, the race with MMS and no effect of ignore signals are the truth in turn."""
    truth = truth or ("release", "mms", "hold", "none")[seed % 4]
    result = run("selective-race", study(replace(plan, account=truth), _apart(plan, seed)))
    findings, name = joint_page(result).findings, "race-mms" if truth in ("mms", "none") else truth
    best = [it.headline.lower() for it in findings if "is the best" in it.headline]
    right = any(MODELS[name].noun.lower() in headline for headline in best)
    tests = [test for page in result.sections if page.participant == GROUP for test in page.tests]
    verdicts = {test.verdict for test in tests if test.condition.startswith(f"{name}:")}
    paused = "telling the signals apart" in findings[0].headline or "a halt" in findings[0].headline
    claims = {
        "a wrong joint model is the best": bool(best) and not right,
        "the true joint model misses": FAR in verdicts,
        "a pause is reported": paused and truth not in PAUSES,
    }
    return claims | ({"the true joint model is the best": right} if plan == PAPER else {})


def strategy(plan, seed):
    """The share of participants who are put in a wrong class without a warning."""
    account, right = (("none", "independent"), ("constant", "stop-then"))[seed % 2]
    pages = run("strategy", study(replace(plan, account=account), seed)).sections
    rows = [row for page in pages for row in page.tables.get("strategies", ())]
    wrong = [
        not row["strategy"].startswith((right, "unclassified")) and not row["flags"] for row in rows
    ]
    return {"a participant has a wrong strategy": np.mean(wrong)}


CHECKS = {
    check.__name__: check
    for check in (
        slowing, violation, race_holds, ssrt, strategy, no_fixed_point, fixed_point,
        late_ignore_signal, alpha, stop_race, accounts, joint_times, joint_models,
    )
}  # fmt: skip
WHERE_TRUE = (
    slowing,
    partial(race_holds, blind=False),
    lambda plan, seed: violation(replace(plan, slow_failures=0.1), seed),
    partial(late_ignore_signal, account="mms"),
    partial(accounts, truth="mms"),
)


def rates(check, plan, studies):
    made = defaultdict(list)
    for seed in range(studies):
        for claim, value in check(plan, seed).items():
            made[claim].append(value)
    return {claim: float(np.mean(values)) for claim, values in made.items()}


def mean_ssrt(plan, studies):
    """The group's SSRT over all delays and at each, as errors in ms."""
    errors = defaultdict(list)
    for seed in range(studies):
        page = run("ssrt", study(plan, seed), resamples=0).sections[-1]
        for item in page.estimates:
            if item.model == "integration" and np.isfinite(item.estimate):
                errors[item.condition].append(item.estimate - SSRT_MS)
    return {condition: float(np.mean(values)) for condition, values in errors.items()}


def _bias(studies):
    plain, studies = Plan(people=20, counts=(300, 100, 0)), max(1, studies // 15)
    for delays in (tuple(range(0, 501, 50)), (100, 200, 300, 400, 500), (100, 175, 250, 325)):
        plans = (
            replace(plain, delays=delays, go=(mean - 80, 50, 80)) for mean in range(400, 651, 50)
        )
        errors = [f"{mean_ssrt(plan, studies).get('', np.nan):+.1f}" for plan in plans]
        print(f"SSRT error at go RTs of 400 to 650 ms, delays {delays}:", *errors, flush=True)
    for design in ("staircase", "staircases"):
        errors = mean_ssrt(replace(plain, design=design, world="drift"), studies)
        print(f"{design} with drift:", *(f"{name} {ms:+.1f}" for name, ms in errors.items()))


def _power(studies):
    for check in WHERE_TRUE:
        for claim, rate in rates(check, PAPER, studies).items():
            print(f"In the paper's design, {claim}: {rate:.1%}", flush=True)


def _table(check, studies, worlds):
    for design in DESIGNS:
        row = [rates(check, Plan(design, world), studies) for world in worlds]
        for claim in row[0]:
            cells = (f"{100 * cell[claim]:.1f}" for cell in row)
            print("", claim, design, *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("checks", nargs="*", default=[*CHECKS, "power", "bias"])
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--worlds", nargs="+", default=WORLDS)
    options = parser.parse_args()
    print("", "Claim, in % of studies", "Delays", *options.worlds, "", sep=" | ")
    with threadpool_limits(1):
        for name in options.checks:
            if name in CHECKS:
                _table(CHECKS[name], options.studies, options.worlds)
            else:
                {"power": _power, "bias": _bias}[name](options.studies)
