"""Test effects beside R's afex, on random designs and from the trials on.

    python -m tests.benchmarks.effects_peer [STUDIES]

It needs Rscript with afex. R averages the trials and drops incomplete participants by itself.
"""

import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import chronofit

COLUMNS = ["df1", "df2", "f", "partial_eta_squared", "generalised_eta_squared", "p"]
SCRIPT = """
suppressMessages(library(afex))
for (path in Sys.glob("study*.csv")) {
  trials <- read.csv(path)
  pick <- function(start) { names <- grep(start, names(trials), value = TRUE)
                            if (length(names)) names }
  for (name in c("participant", pick("^group"))) trials[[name]] <- factor(trials[[name]])
  if (length(pick("^age"))) {
    cells <- unique(trials[c("participant", "age", pick("^within"))])
    held <- table(cells$participant)
    complete <- unique(cells[held[cells$participant] == max(held), c("participant", "age")])
    trials$age <- trials$age - mean(complete$age)
  }
  fit <- suppressMessages(suppressWarnings(aov_ez("participant", "rt_ms", trials,
    between = pick("^group"), within = pick("^within"), covariate = pick("^age"),
    factorize = FALSE, fun_aggregate = mean, include_aov = FALSE)))
  table <- as.data.frame(suppressWarnings(anova(fit, es = c("pes", "ges"))))
  table$n <- nrow(fit$data$wide)
  write.csv(table, sub("study", "afex", path))
}
"""


def random_study(number):
    """The trials, and the design. Each eight studies have every kind once."""
    unbalanced, missing, covariate = (bool(number >> bit & 1) for bit in range(3))
    random = np.random.default_rng(number)
    between = random.integers(2, 4, random.integers(0, 3))
    within = random.integers(
        2, 4 + (len(between) < 2), random.integers(0 if len(between) else 1, 3)
    )
    cells = list(product(*map(range, within)))
    groups = [
        group
        for group in product(*map(range, between))
        for _ in range(random.integers(6, 25) if unbalanced else 14)
    ]
    sds, effects = random.uniform(10, 50, len(cells)), random.normal(0, 8, len(cells))
    rows = []
    for person, group in enumerate(groups):
        age, speed = round(random.normal(40, 10), 1), random.normal(700 + 15 * sum(group), 40)
        means = speed + age + effects * (1 + sum(group)) + random.normal(0, sds)
        skipped = missing and person in (1, len(groups) - 1) and len(cells) > 1
        for cell, mean in list(zip(cells, means, strict=True))[skipped:]:
            row = {"participant": f"p{person}"} | ({"age": age} if covariate else {})
            row |= {f"group{at}": f"g{level}" for at, level in enumerate(group)}
            row |= {f"within{at}": f"w{level}" for at, level in enumerate(cell)}
            rows += [row | {"rt_ms": rt} for rt in random.normal(mean, 20, random.integers(2, 5))]
    uses = {"gro": "between", "wit": "within", "age": "covariate"}
    design = "; ".join(f"{name}: {uses[name[:3]]}" for name in rows[0] if name[:3] in uses)
    return pd.DataFrame(rows), design


def by_term(table, separator):
    return table.set_axis([":".join(sorted(name.split(separator))) for name in table.index])


if __name__ == "__main__":
    studies = [random_study(number) for number in range(int(sys.argv[1]) if sys.argv[1:] else 48)]
    errors, left_out = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for number, (trials, _) in enumerate(studies):
            trials.to_csv(Path(folder, f"study{number}.csv"), index=False)
        Path(folder, "afex.R").write_text(SCRIPT)
        subprocess.run(["Rscript", "afex.R"], cwd=folder, check=True)
        for number, (trials, design) in enumerate(studies):
            described = chronofit.run("describe", trials, design=design, workers=1)
            ours = chronofit.run("effects", described, workers=1).tables["anova"]
            ours = by_term(ours.set_index("effect"), " x ")
            afex = by_term(pd.read_csv(Path(folder, f"afex{number}.csv"), index_col=0), ":")
            assert sorted(ours.index) == sorted(afex.index) and {*ours.n} == {*afex.n}, number
            assert {*(ours.n + ours.left_out)} == {trials.participant.nunique()}
            left_out += ours.left_out.iloc[0]
            afex = afex.loc[ours.index, ["num Df", "den Df", "F", "pes", "ges", "Pr(>F)"]]
            errors.append((ours[COLUMNS] / afex.to_numpy() - 1).abs())
    everything = pd.concat(errors)
    print(f"{len(studies)} studies, {len(everything)} effects, {left_out} participants left out")
    print(f"Largest relative differences:\n{everything.max().to_string()}")
