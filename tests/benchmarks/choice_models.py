"""The conflict model, collapsing boundaries, go/no-go and racing diffusion on simulated studies.

python -m tests.benchmarks.choice_models recovery|effects|no_collapse|mimicry [PEOPLE] [NAME,...]
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import chronofit

DIRTY = {"fast": 0.01, "slow": 0.01}
_DIFFUSION = {"a": "1.4+-0.2", "ter": "0.3+-0.03", "sv": 0.6, "sw": 0.2, "st": 0.1}
MODELS = {
    "diffusion": ("diffusion", _DIFFUSION | {"v": "-1.5,1.5+-0+-0.3"}, {}),
    "linear": (
        "diffusion",
        _DIFFUSION | {"v": "-1.5,1.5+-0+-0.3", "bound": "linear", "collapse": "0.5+-0.2"},
        {"bound": "linear"},
    ),
    "exponential": (
        "diffusion",
        _DIFFUSION | {"v": "-1.5,1.5+-0+-0.3", "bound": "exponential", "collapse": "0.7+-0.3"},
        {"bound": "exponential"},
    ),
    "go-no-go": (
        "diffusion",
        _DIFFUSION | {"v": "-2,2.5+-0+-0.4", "w": "0.6+-0.05", "paradigm": "go-no-go",
                      "deadline": 1200},
        {},
    ),
    "conflict": (
        "conflict",
        {"a": "0.9+-0.13", "v": "4.5+-0.9", "amplitude": "0.15+-0.04", "tau": "0.1+-0.03",
         "ter": "0.33+-0.025"},
        {},
    ),
    "racing-diffusion": (
        "racing-diffusion",
        {"v": "2+-0.5", "v_mean": "2.2+-0.3", "B": "1.3+-0.2", "ter": "0.2+-0.03"},
        {},
    ),
    "meta-d": ("meta-d", {"m_ratio": "0.8+-0.25", "d_prime": "1.5+-0.3", "c": "0+-0.2"}, {}),
}  # fmt: skip
"""The simulator and analysis, the population, and the settings of the fit."""
CHANGES = {
    "conflict: tau": {"tau": "0.05+-0.015"},
    "conflict: amplitude": {"amplitude": "0.22+-0.04"},
    "conflict: speed": {"v": "3.3+-0.7", "a": "1.1+-0.13", "ter": "0.38+-0.025"},
    "go-no-go: w": {"w": "0.7+-0.05"},
    "go-no-go: a": {"a": "1.1+-0.16"},
    "linear: a": {"a": "1.8+-0.2"},
    "meta-d: d_prime": {"d_prime": "0.9+-0.2"},
    "meta-d: ratings": {"steps_negative": "0.2,0.2,0.2", "steps_positive": "0.2,0.2,0.2"},
}
"""How a second group differs."""


def untidy(simulator, values):
    """With contaminants, if the model has times."""
    return values if simulator == "meta-d" else values | DIRTY


def people_of(result):
    rows = result.estimates.query(
        "scope == 'participant' and parameter not in ('guesses', 'lapses')"
    )
    return rows[~rows["flags"].str.contains("fixed")]


def recovery(people=30, names=MODELS):
    """Default fits of people who differ, with 1% fast and 1% slow contaminants."""
    for name in names:
        simulator, values, _ = MODELS[name]
        text = "; ".join(f"{key}={value}" for key, value in untidy(simulator, values).items())
        table = chronofit.run(
            "recovery", simulate=f"{simulator}: {text}", trials=(100, 400, 1000),
            participants=people, replicates=1, workers=1,
        ).tables["recovery"].query("estimate_of == 'participant' and abs(true) > 0.02")  # fmt: skip
        table = table.assign(percent=100 * table["bias"] / table["true"])
        wanted = ["percent", "correlation", "coverage", "not_estimated"]
        table = table.pivot_table(wanted, ["parameter", "condition"], "trials", dropna=True)
        print(name, table[wanted].round(2).to_string(), sep="\n", flush=True)


def effects(people=30, names=CHANGES, **more):
    """Welch's t for each parameter that would be tested, between two groups of 300 trials."""
    for name in names:
        simulator, values, settings = MODELS[name.partition(":")[0]]
        groups = [
            chronofit.simulate(
                simulator,
                untidy(simulator, values) | change,
                participants=people,
                trials=300,
                seed=seed,
            )
            for seed, change in enumerate([{}, CHANGES[name]])
        ]
        data = pd.concat(
            frame.assign(group=group, participant=group + frame["participant"])
            for group, frame in zip("AB", groups, strict=True)
        )
        rows = people_of(chronofit.run(simulator, data, settings | more, by="group", workers=1))
        print(name, more)
        for key, part in rows.groupby(["parameter", "condition"]):
            first, second = (
                part["estimate"][part["participant"].str.startswith(x)].dropna() for x in "AB"
            )
            t = stats.ttest_ind(second, first, equal_var=False).statistic
            borrowed = part["flags"].str.contains("whole study").mean()
            print(
                f"  {' '.join(key):14}{first.mean():7.3f}{second.mean():7.3f}  t = {t:5.1f}  "
                f"withheld {part['estimate'].isna().mean():4.0%}  borrowed {borrowed:4.0%}",
                flush=True,
            )


WORLDS = {
    "clean": (400, {}, {}),
    "contaminated": (400, DIRTY, {}),
    "short": (100, {}, {}),
    "short, contaminated": (100, DIRTY, {}),
    "cut": (400, DIRTY, {"cutoff_fast_ms": 200, "cutoff_slow_ms": 1500}),
    "deadline": (400, {"deadline": 1200}, {}),
    "collapsing": (400, DIRTY | {"bound": "linear", "collapse": 0.3}, {}),
}


def no_collapse(people=30, names=WORLDS):
    """What each test says where sv is 1 and, but for the last world, boundaries are constant."""
    for seed, name in enumerate(WORLDS, 20):
        if name in names:
            trials, world, screening = WORLDS[name]
            values = _DIFFUSION | {"v": "1.5+-0.3", "sv": 1} | world
            data = chronofit.simulate(
                "diffusion", values, participants=people, trials=trials, seed=seed
            )
            fits = [
                chronofit.run("diffusion", data, screening, bound=bound, w=0.5, workers=1)
                for bound in ("constant", "linear")
            ]
            mean = fits[1].estimates.query("scope == 'group' and parameter == 'collapse'")
            test = chronofit.run("likelihood-ratio", fits).tests.query("scope == 'group'")
            print(
                name, mean[["estimate", "lower", "upper"]].round(3).to_numpy(),
                test[["statistic", "df1", "p"]].round(3).to_numpy(),
                str(chronofit.run("compare", fits)).partition(". ")[0], flush=True,
            )  # fmt: skip


RIVALS = {
    "diffusion": ("diffusion", {}),
    "linear": ("diffusion", {"bound": "linear"}),
    "exponential": ("diffusion", {"bound": "exponential"}),
    "lba": ("lba", {}),
    "racing-diffusion": ("racing-diffusion", {}),
    "lca-linear": ("lca", {"method": "linear"}),
    "conflict": ("conflict", {}),
}
_TWO = {"a": "1.3+-0.15", "v": "2,1.3+-0.3", "ter": "0.3+-0.03", "sv": 0.8, "sw": 0.2, "st": 0.1}
GENERATORS = {
    "diffusion": ("diffusion", _TWO),
    "linear": ("diffusion", _TWO | {"bound": "linear", "collapse": 0.6}),
    "exponential": ("diffusion", _TWO | {"bound": "exponential", "collapse": 0.9}),
    "lba": ("lba", {"v": "2.5,1.6+-0.3", "B": "1+-0.15"}),
    "racing-diffusion": ("racing-diffusion", {"v": "2.5,1.6+-0.3", "B": "1.3+-0.15"}),
    "conflict": MODELS["conflict"][:2],
}


def mimicry(people=10, names=GENERATORS, trials=500):
    """Which model has each person's least AIC. An easy condition is called congruent, and in
    every model but the conflict model the drift differs between the two."""
    counts = {}
    for seed, name in enumerate(names):
        simulator, values = GENERATORS[name]
        data = chronofit.simulate(simulator, values, participants=people, trials=trials, seed=seed)
        if name != "conflict":
            data["congruency"] = np.where(data["condition"] == "c1", "congruent", "incongruent")
        correct = data.get("correct", data["response"] == "1").astype(int)
        data = data[["participant", "rt_ms", "congruency"]].assign(correct=correct)
        scores = {}
        for rival, (analysis, settings) in RIVALS.items():
            design = {"advantage" if analysis == "lca" else "v": "~ 0 + congruency"}
            # AIC uses the plain maximum, which the study's typical values do not change.
            free = {
                "diffusion": ("sv", "sw", "st"),
                "lba": ("A",),
                "conflict": ("tau", "sd_ter", "sd_start"),
            }
            given = settings | dict.fromkeys(free.get(analysis, ()), "~ 1")
            given |= {} if analysis == "conflict" else design
            fits = chronofit.run(analysis, data, given, workers=1).fits
            scores[rival] = fits.query("scope == 'participant'").set_index("participant")["aic"]
        counts[name] = pd.DataFrame(scores).idxmin(axis=1).value_counts().reindex(RIVALS)
    print(pd.DataFrame(counts).T.fillna(0).astype(int).to_string())


if __name__ == "__main__":
    name, *rest = sys.argv[1:]
    globals()[name](*map(int, rest[:1]), *(text.split(",") for text in rest[1:]))
