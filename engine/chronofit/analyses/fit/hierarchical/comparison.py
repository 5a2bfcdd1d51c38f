"""Hierarchical fits of the same trials, by their marginal likelihoods and their predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import exp, hypot
from typing import Any

import numpy as np

from chronofit.analyses.fit.hierarchical.pages import CONVINCING, factor_text
from chronofit.analyses.fit.hierarchical.run import EVIDENCE
from chronofit.analysis import Reference
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.words import count, listed
from chronofit.inference.hierarchy.evidence import HIGH_PARETO_K
from chronofit.inference.hierarchy.summary import UNCONVERGED
from chronofit.results import GROUP, Finding, Fit, Row, Section, SmallTable

TOPIC, BASIS = "Comparison", "hierarchical"
FEWEST_EFFECTIVE = 5
"""With fewer effective importance draws, not even the marginal likelihood's error is known."""
CLEAR_ERRORS = 3
"""A lead in ELPD decides on its own if it is this many standard errors."""
TRAN = Reference(
    "Tran et al., 2021",
    "Tran, M.-N., Scharth, M., Gunawan, D., Kohn, R., Brown, S. D., & Hawkins, G. E. (2021). "
    "Robustly estimating the marginal likelihood for cognitive models via importance sampling. "
    "*Behavior Research Methods, 53*, 1148-1165.",
)
LOO = Reference(
    "Vehtari et al., 2017",
    "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model evaluation using "
    "leave-one-out cross-validation and WAIC. *Statistics and Computing, 27*, 1413-1432.",
)
METHODS = (
    "We compared the hierarchical models by their marginal likelihoods, estimated by importance "
    f"sampling ({TRAN}), and by Pareto-smoothed leave-one-out cross-validation over trials "
    f"({LOO}), with the standard errors of differences taken across participants."
)


@dataclass
class Evidence:
    """Of one model."""

    rows: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    """By participant, and for the group."""
    fits: dict[str, Fit] = field(default_factory=dict)
    converged: bool = True


def evidence_in(sections: Iterable[Section]) -> dict[tuple[str, str], Evidence]:
    """By split and model."""
    models: dict[tuple[str, str], Evidence] = {}
    for section in sections:
        for row in section.tables.get(EVIDENCE, ()):
            evidence = models.setdefault((section.split, str(row["model"])), Evidence())
            evidence.rows[section.participant] = row
            if section.fits:
                evidence.fits[section.participant] = section.fits[0]
            if section.participant == GROUP:
                evidence.converged = all(UNCONVERGED not in it.flags for it in section.estimates)
    return {key: evidence for key, evidence in models.items() if GROUP in evidence.rows}


def incomparable(models: Mapping[str, Evidence]) -> str:
    trials = {
        frozenset((name, fit.likelihood, fit.fingerprint) for name, fit in evidence.fits.items())
        for evidence in models.values()
    }
    if len(trials) < 2:
        return ""
    sizes = listed(
        f"{label}: {sum(fit.n for fit in it.fits.values()):,} trials of {len(it.fits):,}"
        for label, it in models.items()
    )
    return (
        f"These hierarchical fits are to different trials or participants ({sizes}). Run them on "
        "the same data, with the same screening and participants."
    )


def _rows(models: Mapping[str, Evidence]) -> list[dict[str, Any]]:
    """Best first, by marginal likelihood."""
    people = list(next(iter(models.values())).fits)
    elpd = {x: np.array([it.rows[name]["elpd_loo"] for name in people]) for x, it in models.items()}
    predicts_best = max(elpd.values(), key=np.sum)
    order = sorted(models, key=lambda label: -models[label].rows[GROUP]["log_marginal_likelihood"])
    best, rows = models[order[0]].rows[GROUP], []
    for label in order:
        group, behind = models[label].rows[GROUP], predicts_best - elpd[label]
        doubts = {
            UNCONVERGED: not models[label].converged,
            "the marginal likelihood is unreliable": group["importance_ess"] < FEWEST_EFFECTIVE,
        }
        rows.append(
            {"basis": BASIS, **group, "model": label}
            | {"log_bf_best": best["log_marginal_likelihood"] - group["log_marginal_likelihood"]}
            | {"delta_elpd": behind.sum(), "delta_elpd_se": behind.std(ddof=1) * len(people) ** 0.5}
            | {"flags": "; ".join(flag for flag, raised in doubts.items() if raised)}
        )
    return rows


def _by_prediction(rows: list[dict[str, Any]]) -> Finding | None:
    """For marginal likelihoods that are unreliable, as those of many correlated values can be."""
    best, *others = sorted(rows, key=lambda row: row["delta_elpd"])
    if any(UNCONVERGED in row["flags"] for row in rows) or any(
        row["delta_elpd"] <= CLEAR_ERRORS * row["delta_elpd_se"] for row in others
    ):
        return None
    second = others[0]
    return Finding(
        f"{best['model']} predicts best.",
        f"Its ELPD is {second['delta_elpd']:,.1f} ± {second['delta_elpd_se']:.1f} above that of "
        f"{second['model']}. The marginal likelihoods are too rough for a Bayes factor.",
    )


def _verdict(rows: list[dict[str, Any]]) -> Finding:
    first, second = rows[:2]
    lead = second["log_bf_best"]
    error = hypot(first["log_marginal_error"], second["log_marginal_error"])
    detail = f"Against {second['model']}, its Bayes factor is {factor_text(exp(min(lead, 20)))}."
    if first["flags"] or second["flags"]:
        flags = listed(f"{row['model']} ({row['flags']})" for row in rows if row["flags"])
        return _by_prediction(rows) or Finding(
            "The marginal likelihoods give no verdict.", f"In doubt: {flags}.", "doubt"
        )
    if first["delta_elpd"] > 2 * first["delta_elpd_se"]:
        rival = min(rows, key=lambda row: row["delta_elpd"])["model"]
        headline = (
            f"The criteria disagree: {first['model']} is likelier, but {rival} predicts better."
        )
        return Finding(headline, detail, "doubt")
    if lead - 2 * error < np.log(CONVINCING):
        return Finding(
            f"The data do not decide between {first['model']} and {second['model']}.", detail
        )
    return Finding(f"The best model is {first['model']}.", detail)


def comparison_page(models: Mapping[str, Evidence]) -> Section:
    if reason := incomparable(models):
        raise Refusal(reason)
    rows = _rows(models)
    findings = [_verdict(rows)]
    if unsure := max(row["high_pareto_k"] for row in rows):
        trials = sum(fit.n for fit in next(iter(models.values())).fits.values())
        findings.append(
            Finding(
                f"Pareto's k is above {HIGH_PARETO_K} for up to {count(unsure, 'trial')}.",
                f"The predictions of those, out of {trials:,}, are rough.",
                "doubt" if unsure > 0.01 * trials else "plain",
            )
        )
    cells = [
        (
            row["model"],
            f"{row['log_marginal_likelihood']:,.1f} ± {row['log_marginal_error']:.1f}",
            f"{row['log_bf_best']:,.1f}",
            f"{row['elpd_loo']:,.1f}",
            f"{row['delta_elpd']:,.1f} ± {row['delta_elpd_se']:.1f}",
        )
        for row in rows
    ]
    table = SmallTable.of(
        "The models in the order of their marginal likelihoods",
        ("Model", "Log marginal likelihood", "Behind", "ELPD (LOO)", "Behind"),
        cells,
        "Higher is better. ± is the error of simulation, and for ELPD that across participants.",
    )
    x, behind = np.arange(len(rows)), np.array([row["delta_elpd"] for row in rows])
    reach = 2 * np.array([row["delta_elpd_se"] for row in rows])
    layers = (
        layer("points", "Marginal likelihood", x - 0.1, [row["log_bf_best"] for row in rows], 0),
        layer(
            "points", "ELPD, ± 2 SE", x + 0.1, behind, 1, interval=(behind - reach, behind + reach)
        ),
    )
    axes = Axis("Model", ticks=tuple(row["model"] for row in rows)), Axis("Behind the best (log)")
    figure = Figure("model_differences", "Lower is better", *axes, layers)
    tables: dict[str, list[Row]] = {"comparison": [*rows]}
    return Section(TOPIC, GROUP, findings, [figure], tables=tables, small_tables=[table])
