"""Methods paragraphs of the shared tools, and the sentences that every model's has in common."""

from collections import Counter, defaultdict

from chronofit.analyses.fit import across
from chronofit.analyses.fit.hierarchical import comparison
from chronofit.analyses.fit.hierarchical.methods import BY_SAMPLING, is_hierarchical, sampling
from chronofit.analysis import About, Done, Reference
from chronofit.core.words import count, listed, parameter_noun
from chronofit.designs.design import Design
from chronofit.designs.kinds import in_words, numeric_columns
from chronofit.inference.fitted import FIXED
from chronofit.inference.left_out import LEFT_OUT, is_left_out
from chronofit.inference.ranking import ACROSS, CRITERIA
from chronofit.inference.resampling import FEWEST_RESAMPLES
from chronofit.results import GROUP, Estimate
from chronofit.trials.table import Trials

ROUDER_T = Reference(
    "Rouder et al., 2009",
    "Rouder, J. N., Speckman, P. L., Sun, D., Morey, R. D., & Iverson, G. (2009). Bayesian t "
    "tests for accepting and rejecting the null hypothesis. *Psychonomic Bulletin & Review, 16*, "
    "225-237. https://doi.org/10.3758/PBR.16.2.225",
)
SELF_LIANG = Reference(
    "Self & Liang, 1987",
    "Self, S. G., & Liang, K.-Y. (1987). Asymptotic properties of maximum likelihood estimators "
    "and likelihood ratio tests under nonstandard conditions. *Journal of the American "
    "Statistical Association, 82*, 605-610. https://doi.org/10.1080/01621459.1987.10478472",
)


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def said(done: Done, sentence: str) -> bool:
    """Whether a run said this. A saved result may come from a release that did otherwise."""
    return any(sentence in finding.detail for part in done.sections for finding in part.findings)


def resampled(done: Done) -> bool:
    return bool(done.settings.resamples >= FEWEST_RESAMPLES)


def people(done: Done) -> int:
    return len({part.participant for part in done.sections if not part.skipped} - {GROUP})


def parameters(done: Done, *topics: str) -> str:
    """Which were estimated and which held, read from the fits, so that 'automatic' is resolved."""
    by_name: dict[str, list[Estimate]] = defaultdict(list)
    for section in done.sections:
        if section.participant != GROUP and section.topic in topics:
            for item in section.estimates:
                by_name[item.parameter].append(item)
    free, held = [], []
    nouns = {
        figure.name: parameter_noun(figure.title)
        for section in done.sections
        for figure in section.figures
        if figure.name.startswith("parameter_")
    }
    numeric = numeric_columns(done.given if isinstance(done.given, Trials) else None)
    for name, items in by_name.items():
        if conditions := dict.fromkeys(it.condition for it in items if FIXED not in it.flags):
            design = getattr(done.settings, name, None)
            notes = []
            if isinstance(design, Design) and design.variables:
                notes.append("by a design matrix" if design.rows else in_words(design, numeric))
            elif slopes := [text for text in conditions if text.startswith("slope of")]:
                notes.append(f"with the {listed(slopes)}")
            elif len(conditions) > 1:
                notes.append(f"for {listed(filter(None, conditions), 6)}")
            words = nouns.get(f"parameter_{name}", name)
            if f" {name} " not in f" {words} ":
                notes.insert(0, name)
            free.append(f"{words} ({', '.join(notes)})" if notes else words)
        else:
            values = listed(dict.fromkeys(f"{item.estimate:.4g}" for item in items), 4)
            held.append(f"{name} at {values}")
    holding = f", and held {listed(held, 30)}" if held else ""
    return f"We estimated {listed(free, 30)}{holding}." if free else ""


def to_whom(done: Done, how: str) -> str:
    """The end of 'We fitted the model'. `how` is said of separate fits."""
    return BY_SAMPLING if is_hierarchical(done.sections) else f"to each participant {how}"


def intervals(done: Done) -> str:
    """For an analysis that is run by `fit_people`, or hierarchically."""
    if is_hierarchical(done.sections):
        return sampling(done)
    kind, times = done.settings.intervals, f"{done.settings.resamples:,} resamples"
    source = "the shape of the likelihood around its maximum"
    if kind == "profile":
        source = "likelihood profiles"
    elif kind != "wald" and resampled(done):
        drawn = "a bootstrap of the trials" if kind == "bootstrap" else "a parametric bootstrap"
        source = f"the percentiles of {drawn} ({times})"
    return paragraph(f"Participants' 95% intervals come from {source}.", means(done), _across(done))


def _across(done: Done) -> str:
    tests = (test.test for section in done.sections for test in section.tests)
    return across.METHODS if across.TEST in tests else ""


def means(done: Done) -> str:
    if people(done) < 2:
        return ""
    text = "Group values are means over participants, with 95% t intervals."
    reasons = {
        section.participant: item.flags[item.flags.index(LEFT_OUT) - 1]
        for section in done.sections
        for item in section.estimates[:1]
        if is_left_out(item)
    }
    if reasons:
        tally = "; ".join(f"{number}: {why}" for why, number in Counter(reasons.values()).items())
        text += f" They leave out {count(len(reasons), 'participant')} ({tally})."
    return text


def ranking(criterion: str, several_people: bool) -> str:
    text = f"We compared the models by {criterion}"
    if not several_people:
        return f"{text}."
    return (
        f"{text}, summed over the participants who had a fit of every model. A model counted as "
        "better than another only if its sum was lower by 2 or more, its advantage held across "
        "participants (one-sided Wilcoxon signed-rank test), and any fits with shared parameters "
        "agreed."
    )


def _compare(done: Done) -> str:
    if any(is_hierarchical(result.sections) for result in done.given):
        return comparison.METHODS
    rows = (row for part in done.sections for row in part.tables.get("comparison", ()))
    tested = people(done) > 1 and any(ACROSS in row for row in rows)
    return paragraph(
        ranking(CRITERIA[done.settings.criterion], tested),
        "Differences below twice the noise of a simulated likelihood were taken as none.",
    )


def _between(done: Done) -> str:
    kinds = dict.fromkeys(test.test for part in done.sections for test in part.tests)
    names = ["Welch's t tests" if "welch" in kind.lower() else "paired t tests" for kind in kinds]
    return (
        "We compared each participant-level estimate between each pair of levels with "
        f"{listed(dict.fromkeys(names)) or 't tests'} and JZS Bayes factors (scale 0.707; "
        f"{ROUDER_T}). The p values were Holm-corrected for the pairs of levels, but not for the "
        "number of parameters."
    )


def _reliability(done: Done) -> str:
    splits = done.settings.splits
    halves = (
        f"{splits:,} random splits, averaged as Fisher's z" if splits else "odd and even trials"
    )
    return (
        "We repeated the analysis on two halves of each participant's trials, balanced for trial "
        "type and for any fixed delays or stimulus levels, and correlated the halves' estimates "
        f"over participants ({halves}). The correlations were stepped up to full length by the "
        "Spearman-Brown formula."
    )


def _wald(done: Done) -> str:
    tests = [test for part in done.sections for test in part.tests]
    across = any(test.test == "contrast" and test.p == test.p for test in tests)
    hypotheses = listed(dict.fromkeys(f"'{test.condition}'" for test in tests), 12)
    return paragraph(
        f"We tested {hypotheses} by Wald tests within each participant.",
        "Across participants, their contrasts were tested with Hotelling's test, which for a "
        "single contrast is the t test."
        if across
        else "",
    )


def _likelihood_ratio(done: Done) -> str:
    verdicts = (test.verdict for section in done.sections for test in section.tests)
    return paragraph(
        "We compared nested models by likelihood-ratio tests, for each participant and summed "
        "over participants. Where the simpler model held a parameter at an end of its range, "
        f"p came from a mixture of chi-square distributions ({SELF_LIANG}).",
        "In tests of a collapse, p came from each statistic divided by 1 + 100 / n for n trials, "
        "a Bartlett correction found by simulation."
        if any("Bartlett" in verdict for verdict in verdicts)
        else "",
    )


COMPARE = About("comparing.md#compare-models", _compare, (comparison.TRAN, comparison.LOO))
BETWEEN = About("comparing.md#test-effects", _between, (ROUDER_T,))
RELIABILITY = About("comparing.md#reliability", _reliability)
WALD = About("designs.md#tests", _wald)
LIKELIHOOD_RATIO = About("designs.md#tests", _likelihood_ratio, (SELF_LIANG,))
