"""The methods paragraph of Test effects."""

from typing import Any

from chronofit.analyses.effects.pages import WELCH
from chronofit.analyses.fit import methods
from chronofit.analysis import About, Done, Reference
from chronofit.core.words import count, listed

GREENHOUSE = Reference(
    "Greenhouse & Geisser, 1959",
    "Greenhouse, S. W., & Geisser, S. (1959). On methods in the analysis of profile data. "
    "*Psychometrika, 24*, 95-112. https://doi.org/10.1007/BF02289823",
)
BRUNNER = Reference(
    "Brunner et al., 1997",
    "Brunner, E., Dette, H., & Munk, A. (1997). Box-type approximations in nonparametric "
    "factorial designs. *Journal of the American Statistical Association, 92*, 1494-1502. "
    "https://doi.org/10.1080/01621459.1997.10473671",
)

_KINDS = {
    "within": "within participants",
    "between": "between participants",
    "covariate": "a covariate",
}


def _methods(done: Done) -> str:
    kinds = {test.test for part in done.sections for test in part.tests}
    rows: list[Any] = [row for part in done.sections for row in part.tables.get("anova", ())]
    if "wald" in kinds:
        return methods.WALD.methods(done)
    if not rows and "correlation" not in kinds:
        if kinds & {"paired-t", "welch-t"}:
            return methods.BETWEEN.methods(done)
        return "The effects are those of the hierarchical model itself."
    sentences = []
    if rows:
        main = (row for row in rows if row.get("kind") in _KINDS and " x " not in row["effect"])
        factors = dict.fromkeys(f"{row['effect']} ({_KINDS[row['kind']]})" for row in main)
        sentences.append(
            f"We tested {f'the effects of {listed(factors)} on ' if factors else ''}the "
            "participants' values by analyses of variance, with type III sums of squares."
        )
    if any(row["epsilon"] < 1 - 1e-9 for row in rows):
        sentences.append(f"Degrees of freedom were corrected for non-sphericity ({GREENHOUSE}).")
    if WELCH in kinds:
        sentences.append(
            "Conclusions rest on Welch-type versions of these tests, which allow for unequal "
            f"variances ({BRUNNER})."
        )
        if any(item.shared for part in done.given[0].sections for item in part.estimates):
            sentences.append(
                "They include the error of the parameters that were estimated from all "
                "participants together."
            )
    if WELCH in kinds and "correlation" in kinds and done.settings.adjust:
        sentences.append("Covariates were centred, and their slopes tested with HC3 errors.")
    if len(rows) > 1:
        sentences.append("The p values were Holm-corrected for all of a model's effects.")
    if lost := max((row["left_out"] for row in rows), default=0):
        sentences.append(
            "A participant who lacked a valid value was left out of that measure's tests (at "
            f"most {count(lost, 'participant')})."
        )
    if kinds & {"paired-t", "welch-t"}:
        sentences.append(
            "Pairs of levels were compared by t tests, paired within participants and Welch's "
            "between them, Holm-corrected within each factor, with Cohen's d and JZS Bayes "
            f"factors (scale 0.707; {methods.ROUDER_T})."
        )
    if "correlation" in kinds:
        sentences.append(
            "Correlations were computed within any groups, and counted only if Pearson's and "
            "Spearman's both survived Holm's correction."
        )
    return methods.paragraph(*sentences)


EFFECTS_METHODS = About(
    "comparing.md#test-effects", _methods, (GREENHOUSE, BRUNNER, methods.ROUDER_T)
)
