"""The page that sums up the joint models: two times, whether to believe them, and the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan

from chronofit.analyses.fit.small_tables import estimates_table
from chronofit.analyses.stopping.race_goodness import TEST, goodness_finding, goodness_table
from chronofit.core.words import count, listed, sentence
from chronofit.inference.fitted import FIXED, POORLY_DETERMINED
from chronofit.inference.left_out import is_left_out
from chronofit.inference.ranking import Ranking
from chronofit.models.stopping.selective import MODELS
from chronofit.results import GROUP, Estimate, Finding, Section, SmallTable

TOPIC = "Joint model"
FEWEST_PEOPLE = 5
"""With fewer, a test across participants says too little, and each one's trials are used."""
CUT_SHORT = "a cut-off or deadline hides too many ignore responses"
_LEADING = ("latency", "release", "hold", "q", "wrong_release", "wrong_cancel")
_WORDS = {"latency": "the time to halt", "release": "the time to tell the signals apart"}
_WORDS["hold"] = "the hold"

Pages = Mapping[str, Section]
"""One participant's, or the group's, by model."""


@dataclass(frozen=True)
class Evidence:
    ranking: Ranking | None
    slowed: bool
    """Ignore responses are clearly slower than go responses."""

    def leader(self, models: Sequence[str]) -> str:
        return models[self.ranking.best if self.ranking else 0]


def page(
    pages: Pages,
    evidence: Evidence,
    people: Mapping[str, Pages] | None = None,
    group: Evidence | None = None,
) -> Section:
    """The group's page is given its `people`. A participant's follows the `group`'s model."""
    name = (group or evidence).leader(list(pages))
    model, shown, ranking = MODELS[name], pages[name], evidence.ranking
    each = [person[name] for person in (people or {}).values()]
    # A lone participant's results are not repeated in the group's rows.
    results = each[0] if each and not shown.estimates else shown
    times = ["latency"]
    if evidence.slowed:
        times += [it.name for it in model.parameters if it.name in ("release", "hold")]
    titles = {
        item.name: item.title
        for wanted in _LEADING
        for item in model.parameters
        if item.name == wanted and (wanted in times or wanted not in _WORDS)
    }
    tests = [test for test in results.tests if test.test == TEST]
    determined = _determined(times, results.estimates, each if results is shown else ())
    findings = [
        Finding(_headline(times, results.estimates), f"{_basis(name, evidence)} {determined}"),
        *(map(_of_joint_models, ranking.verdict()) if ranking and evidence.slowed else ()),
        *([goodness_finding(model.noun, tests)] if tests else ()),
        *(
            it
            for it in shown.findings
            if it.headline.startswith("Left out") or it.headline.endswith("could not be fitted.")
        ),
    ]
    of_group = results.participant == GROUP
    caption = f"{'Mean estimates' if of_group else 'Estimates'} of {model.noun}"
    value = "Mean" if of_group else "Estimate"
    tables = [estimates_table(results.estimates, titles, caption, value=value)]
    if tests:
        tables.append(goodness_table(tests))
    rows = {}
    if ranking and shown.participant == GROUP:
        tables.append(_comparison(ranking))
        rows["comparison"] = ranking.group_rows()
    return Section(
        TOPIC, shown.participant, findings, shown.figures, tables=rows, small_tables=tables
    )


def _of_joint_models(verdict: Finding) -> Finding:
    """The summary of `stopping` has a second ranking, of the accounts of ignore trials alone."""
    return replace(verdict, headline=verdict.headline.replace("these models", "the joint models"))


def _time(name: str, estimates: Sequence[Estimate]) -> str:
    """'191 ms (95% CI 180 to 202)', a range over conditions, or nothing if it is unknown."""
    items = [it for it in estimates if it.parameter == name and not it.coefficient]
    if not (values := [item.estimate for item in items if not isnan(item.estimate)]):
        return ""
    if len(items) > 1:
        return f"{min(values):,.0f} to {max(values):,.0f} ms, by condition"
    (item,) = items
    if isnan(item.lower):
        return f"{item.estimate:,.0f} ms" + (" (as held)" if FIXED in item.flags else "")
    return f"{item.estimate:,.0f} ms (95% CI {item.lower:,.0f} to {item.upper:,.0f})"


def _headline(times: Sequence[str], estimates: Sequence[Estimate]) -> str:
    signals = "signals" if len(times) > 1 else "stop signals"
    phrases = {
        "latency": f"{signals} halt the response after",
        "release": "telling the signals apart and going on takes",
        "hold": "a halt delays a response by",
    }
    clauses = [f"{phrases[name]} {text}" for name in times if (text := _time(name, estimates))]
    if not clauses:
        return "There is no single value of how soon signals halt the response."
    return sentence([", and ".join(clauses)])


def _basis(name: str, evidence: Evidence) -> str:
    """Which model the times are of, and why one may be missing."""
    if not evidence.slowed:
        return (
            "Ignore responses are not clearly slower than go responses, so there is no pause from "
            "which to tell how long discriminating the signals takes."
        )
    if name == "release":
        return "Times are from a signal at the mean delay, under the release model."
    return f"This is under {MODELS[name].noun}, which has no time for telling the signals apart."


def _sharp(name: str, estimates: Sequence[Estimate]) -> bool:
    items = (item for item in estimates if item.parameter == name)
    return not any(isnan(it.estimate) or POORLY_DETERMINED in it.flags for it in items)


def _determined(
    times: Sequence[str], estimates: Sequence[Estimate], each: Sequence[Section]
) -> str:
    """Which of the times these data settle."""
    free = [
        x for x in times if any(it.parameter == x and FIXED not in it.flags for it in estimates)
    ]
    members = [it.estimates for it in each if not any(map(is_left_out, it.estimates))]
    sentences = []
    if vague := [_WORDS[name] for name in free if not _sharp(name, estimates)]:
        cut = any(CUT_SHORT in flag for item in estimates for flag in item.flags)
        why = f": {CUT_SHORT}" if cut else ""
        sentences.append(f"These data do not settle {listed(vague)}{why}.")
    if settled := [name for name in free if _sharp(name, estimates)]:
        if members:
            numbers = (
                f"{_WORDS[name]} for {sum(_sharp(name, person) for person in members):,}"
                for name in settled
            )
            people = count(len(members), "participant")
            sentences.append(f"Of {people}, their own trials settle {listed(numbers)}.")
        else:
            sentences.append(f"These data settle {listed(_WORDS[name] for name in settled)}.")
    return " ".join(sentences)


def _comparison(ranking: Ranking) -> SmallTable:
    rows = [
        (MODELS[label].title, f"{delta:,.1f}", f"{votes:,} of {len(ranking.people):,}")
        for label, delta, votes in zip(ranking.labels, ranking.deltas(), ranking.votes, strict=True)
    ]
    headings = "Model", "AIC above the best", "Best for"
    return SmallTable.of("Models of all three types of trial", headings, rows)
