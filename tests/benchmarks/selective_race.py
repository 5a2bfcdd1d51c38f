"""The joint models against their oracle, on real data and on simulated studies.

python -m tests.benchmarks.selective_race [STUDY ...] [--replicates 100]

`maxima`, `real` and `ideas` need ../shared.
"""

import argparse
import runpy
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

import chronofit
from chronofit.analyses.stopping.selective_race import JointModels, SelectiveSettings
from chronofit.inference.left_out import is_left_out
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import maximise
from chronofit.models.stopping.selective import MODELS
from chronofit.settings import build
from chronofit.trials.screening import Screening
from chronofit.trials.table import Trials
from tests.benchmarks.null_studies import joint_page, run
from tests.benchmarks.selective_ideas import gains
from tests.benchmarks.stopping_worlds import DESIGNS, PAUSES, RELEASE_MS, SSRT_MS, Plan, study

SHARED = Path(__file__).parents[3] / "shared"
BISSETT = Plan("staircase", "drift", "release", people=24, counts=(720, 240, 240), go=(440, 60, 90))
AS_BASELINE = {"drift": "keep", "release_slope": 0}
REAL = ("zandbelt", 32), ("bissett_selective", 24), ("eisenberg", 40)
TIMED = 4
"""The baseline takes seconds, so it is timed on this many people of each data set."""


def unscreened(name):
    """As the baseline reads them, with no deadline inferred."""
    frame = chronofit.import_trials(SHARED / f"data/stopping/{name}.csv", screening="none")
    return Trials(frame.assign(deadline_ms=1e6))


def reference(name):
    path = SHARED / f"reference/stopping/selective_race_{name.split('_')[0]}.csv"
    return pd.read_csv(path, dtype={"participant": str})


def maxima(_):
    baseline = runpy.run_path(str(SHARED / "baselines/selective_race.py"))["fit"]
    for name in ("zandbelt", "bissett_selective"):
        trials, known = unscreened(name), reference(name)
        fits = JointModels(trials, build(SelectiveSettings, AS_BASELINE)).fits
        gaps, seconds = [], np.zeros(3)
        fits["release"].person(known.participant[0], None)
        for at, row in enumerate(known.itertuples()):
            rows, fit, times = (
                trials.people[row.participant],
                fits[row.model],
                [time.process_time()],
            )
            gaps.append(maximise(Objective(fit.task.likelihood(rows))).loglik - row.loglik)
            if at < TIMED * len(MODELS):
                times.append(time.process_time())
                fit.person(row.participant, None)
                times.append(time.process_time())
                columns = trials.frame.iloc[rows][["trial_type", "delay_ms", "rt_ms"]]
                baseline(row.model, *(columns[column].to_numpy() for column in columns))
                seconds += np.diff([*times, time.process_time()])
        print(
            f"{name}: {len(gaps)} fits, at worst {min(gaps):+.3f} from the reference, "
            f"{np.sum(np.array(gaps) > 0.05)} higher. {seconds[2] / seconds[0]:.0f}x as fast, and "
            f"{seconds[2] / seconds[1]:.0f}x with intervals, checks and plots "
            f"({seconds[2] / TIMED / len(MODELS):.2f} s a fit for the baseline)"
        )


def _first_people(name, number):
    frame = chronofit.import_trials(SHARED / f"data/stopping/{name}.csv")
    return frame[frame.participant.isin([*Trials(frame).people][:number])]


def real(_):
    """The slope was chosen on the 1st, 3rd, 5th, ... of each set's first 80 people."""
    for name, first in (*REAL, ("eisenberg", 160)):
        frame = _first_people(name, first)
        held_out = [who for at, who in enumerate(Trials(frame).people) if at % 2 or at >= 80]
        results = [
            chronofit.run("selective-race", frame, drift="remove", workers=1, **settings)
            for settings in ({}, {"models": "release", "release_slope": 0})
        ]
        fits = [it.fits.query("scope == 'participant'") for it in results]
        aic = fits[0].pivot(index="participant", columns="model", values="aic")
        aic["no slope"] = fits[1].set_index("participant").aic
        gains = aic.sub(aic.pop("race-mms"), axis=0).dropna()
        slope = (gains["release"] - gains["no slope"]).reindex(held_out).dropna()
        print(f"{name}, {len(gains)} people. AIC against race-mms:", gains.sum().round().to_dict())
        print("  wins:", (gains < 0).sum().to_dict())
        print(f"  the slope, for {len(slope)} people held out: {slope.sum():.0f}")
        for result in results:
            for test in result.tests.query("scope == 'group'").itertuples():
                print(f"  {test.condition}: {test.statistic:.3f}, {test.verdict}")


def ideas(_):
    """What further parameters would do to the AIC, summed over the odd and the even people."""
    for name, first in REAL:
        table = gains(Trials(_first_people(name, first)))
        halves = pd.DataFrame({"odd": table[::2].sum(), "even": table[1::2].sum()})
        print(name, halves.round().to_string(), sep="\n", flush=True)


def confusion(replicates):
    for truth in ("release", "mms"):
        picks, clear = Counter(), 0
        for seed in range(replicates):
            page = joint_page(run("selective-race", study(replace(BISSETT, account=truth), seed)))
            picks[min(page.tables["comparison"], key=lambda row: row["aic"])["model"]] += 1
            clear += any("is the best" in finding.headline for finding in page.findings)
        print(f"{truth}: lowest AIC {dict(picks)}, clearly in {clear}", flush=True)


def _estimates(plan, seed):
    result = run("selective-race", study(plan, seed), models="release")
    return pd.DataFrame(
        vars(item) | {"group": not page.participant}
        for page in result.sections
        for item in page.estimates
    )


def coverage(replicates):
    rows = pd.concat(_estimates(BISSETT, seed).query("group") for seed in range(replicates))
    for name, true_ms in (("latency", SSRT_MS), ("release", RELEASE_MS)):
        means = rows[rows.parameter == name]
        covers = ((means.lower <= true_ms) & (true_ms <= means.upper)).mean()
        print(f"{name}: covers {covers:.1%}, bias {means.estimate.mean() - true_ms:+.1f} ms")


def recovery(replicates):
    """Single participants from the simulator's defaults."""
    names = ["latency", "release", "release_slope", "q", "wrong_release"]
    for signals in (30, 60, 120, 240, 480):
        settings = {"trials": 5 * signals, "participants": 1, "replicates": replicates}
        table = chronofit.run("recovery", simulate="release", settings=settings, workers=1)
        rows = table.tables["recovery"].set_index("parameter").loc[names]
        print(signals, rows[["bias", "rmse", "coverage", "estimates"]].round(3).to_dict("index"))


def _false_effects(result, names, random):
    """By Welch's test in studies of 16 and 16, each of which draws its own from the people."""
    values = defaultdict(lambda: {"a": [], "b": []})
    for page in result.sections:
        for item in page.estimates if page.participant else ():
            if item.parameter in names and item.model in ("exgaussian", "mms"):
                value = np.nan if is_left_out(item) else item.estimate
                values[f"{item.parameter} {item.condition}".strip()][page.split].append(value)
    for name, groups in values.items():
        drawn = (np.ma.masked_invalid(random.choice(x, (4000, 16))) for x in groups.values())
        moments = [part for x in drawn for part in (x.mean(1), x.std(1, ddof=1), x.count(1))]
        p = stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue
        means = " and ".join(f"{np.nanmean(x):.3g}" for x in groups.values())
        print(f"  {name}: {np.mean(p < 0.05):.1%} false; means {means}", flush=True)


def cutoffs(replicates):
    """Two groups differ only in go speed, by 60 ms, and a cut-off takes 5% of the trials."""
    random = np.random.default_rng(0)
    cases = (
        ("stop-race", {}, {"counts": (300, 100, 0)}, ("ssrt",)),
        ("mixture", {"models": "mms"}, {"account": "mms"}, ("alpha", "pi", "pi_slope")),
    )
    for (analysis, settings, design, names), delays in product(cases, DESIGNS):
        data = study(Plan(delays, people=6 * replicates, slower_ms=60, **design), 1, by="group")
        # Slower people get longer delays from a staircase, and so truly have a lower pi.
        equal = [name for name in names if (name, delays) != ("pi", "staircase")]
        rt_ms = data.trials.numbers("rt_ms")
        ordered, taken = np.sort(rt_ms[np.isfinite(rt_ms)]).tolist(), len(rt_ms) // 20
        for rule in ({"cutoff_slow_ms": ordered[-taken]}, {"cutoff_fast_ms": ordered[taken]}):
            print(f"{analysis}, {delays}, {rule}")
            cut = replace(data, screening=Screening(**rule))
            _false_effects(run(analysis, cut, resamples=0, **settings), equal, random)


def wrong_releases(replicates):
    """Plain stop-signal data in which 12% of halted responses come after all."""
    for account, delays in product(PAUSES, DESIGNS):
        data = study(Plan(delays, account=account, people=replicates, counts=(600, 200, 0)), 1)
        for wanted in (False, True):
            pages = run("stop-race", data, wrong_releases=wanted).sections
            (mean,) = (
                it for page in pages if not page.participant for it in page.estimates
                if it.parameter == "ssrt"
            )  # fmt: skip
            print(f"{account}, {delays}, option {wanted}: {mean.estimate:.1f} +- {mean.se:.1f}")
        pages = run("ssrt", data, resamples=0).sections
        rows = [it for page in pages if page.participant for it in page.estimates]
        each = [it.estimate for it in rows if it.model == "integration" and not it.condition]
        print(f"  by integration: {np.nanmean(each):.1f}")


STUDIES = {
    it.__name__: it
    for it in (maxima, real, ideas, confusion, coverage, recovery, cutoffs, wrong_releases)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--replicates", type=int, default=100)
    options = parser.parse_args()
    with threadpool_limits(1):
        for name in options.studies:
            print(f"== {name}", flush=True)
            STUDIES[name](options.replicates)
