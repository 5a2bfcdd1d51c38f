"""What the methods paragraph says of a hierarchical fit."""

from collections.abc import Mapping, Sequence
from typing import Any

from chronofit.analyses.fit.hierarchical.pages import ADJUSTED, EFFECT, POSTERIOR_EFFECTS, rhat_text
from chronofit.analysis import Done, Reference
from chronofit.core.words import count, listed
from chronofit.inference.fitted import FIXED
from chronofit.inference.hierarchy.warmup import CHAINS
from chronofit.inference.left_out import FAR_OUT, is_left_out
from chronofit.results import GROUP, Section

HUANG_WAND = Reference(
    "Huang & Wand, 2013",
    "Huang, A., & Wand, M. P. (2013). Simple marginally noninformative prior distributions for "
    "covariance matrices. *Bayesian Analysis, 8*, 439-452.",
)
RHAT = Reference(
    "Vehtari et al., 2021",
    "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence "
    "of MCMC. *Bayesian Analysis, 16*, 667-718.",
)
REFERENCES = HUANG_WAND, RHAT
BY_SAMPLING = "in one hierarchical Bayesian model of all participants"


def _rows(done: Done, table: str) -> Sequence[Mapping[str, Any]]:
    return [row for section in done.sections for row in section.tables.get(table, ())]


def is_hierarchical(sections: Sequence[Section]) -> bool:
    """Whether the participants' fits are, and not just a group model beside them."""
    people = (section for section in sections if section.participant != GROUP)
    estimates = (item for section in people for item in section.estimates)
    free = [item for item in estimates if not (FIXED in item.flags or is_left_out(item))]
    return bool(free) and all(item.shrunken for item in free)


def _prior(row: Mapping[str, Any]) -> str:
    name, scale, centre = row["parameter"], row["scale"], f"{row['centre']:.3g}"
    if scale != "identity":
        name, centre = f"{scale} {name}", f"{scale} {centre}"
    within = ", counted within the limits that other parameters set" if row["limits"] else ""
    return f"{name}, N({centre}, {row['sd']:.3g}) and {row['between']:.3g}{within}"


def sampling(done: Done) -> str:
    """The model for people, its priors, the sampler and the Bayes factors."""
    priors, checks = _rows(done, "priors"), _rows(done, "convergence")
    people = "independent normal distributions"
    if _rows(done, "correlations"):
        people = f"a multivariate normal distribution, with uniform correlations ({HUANG_WAND})"
    sentences = [
        f"Participants' values followed {people}.",
        "The normal priors (mean, SD) of the group's means, and the scales of the half-t(2) priors "
        f"of the SDs between people, were: {'; '.join(dict.fromkeys(map(_prior, priors)))}.",
    ]
    if checks:
        rhat = max(float(row["rhat"]) for row in checks)
        ess = min(float(row[key]) for row in checks for key in ("ess_bulk", "ess_tail"))
        sentences.append(
            f"We ran {CHAINS} Markov chains for {checks[0]['iterations']:,} iterations after "
            f"warm-up. For the group's means, effects and SDs, R-hat was at most {rhat_text(rhat)} "
            f"and the effective sample size at least {ess:,.0f} ({RHAT})."
        )
        if failed := [row["quantity"] for row in checks if not row["converged"]]:
            sentences.append(f"The sampling had not converged for {listed(failed)}.")
    sentences.append(
        "We report posterior means with 95% credible intervals. On a log or probit scale, the "
        "group's value is the median over people."
    )
    if any(test.test == EFFECT for section in done.sections for test in section.tests):
        tested = {row["parameter"] for row in _rows(done, POSTERIOR_EFFECTS)}
        widths = {
            f"{it['effect']:.3g} for {it['parameter']}": 0
            for it in priors
            if it["parameter"] in tested
        }
        sentences.append(
            "Effects were estimated under priors as wide as those of the means. Their Bayes "
            "factors, by the Savage-Dickey ratio, set normal effects on the same scales, with an "
            f"SD of {listed(widths, 30)}, against none."
        )
    if any(ADJUSTED in it.detail for section in done.sections for it in section.findings):
        sentences.append(ADJUSTED)
    if left_out := {it.participant for it in done.sections if any(map(is_left_out, it.estimates))}:
        sentences.append(f"We left out {count(len(left_out), 'participant')} as {FAR_OUT}.")
    return " ".join(sentences)
