"""The pages of Test effects: the ANOVA, and the differences that say which way its effects go."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite, nan

import numpy as np

from chronofit.analyses.effects.anova import Effect
from chronofit.analyses.effects.differences import Difference
from chronofit.analyses.effects.figures import means_figure
from chronofit.analyses.effects.quantities import Quantity
from chronofit.analyses.effects.sample import Sample
from chronofit.analyses.effects.wording import (
    ETA,
    df_text,
    f_text,
    factor_text,
    proportion,
    proportions,
    term_name,
)
from chronofit.core.figures import Axis, Figure
from chronofit.core.words import (
    count,
    interval_text,
    level_text,
    listed,
    natural_order,
    number_text,
    p_text,
    uncapitalised,
)
from chronofit.inference.left_out import by_flag
from chronofit.inference.statistics import LEVEL, holm, mean_of
from chronofit.results import GROUP, Estimate, Finding, Row, Section, SmallTable, Test
from chronofit.trials.study_design import colours_of
from chronofit.trials.table import Trials

TOPIC, DIFFERENCES = "Effects", "Differences"
ANOVA, WELCH = "anova", "welch-anova"
CLEAR, ALONE, UNCLEAR = "an effect", "an effect, if tested alone", "no clear effect"
NO_VARIATION = "no test: the estimates do not vary"
MOST_WORDED = 3
TENTHS = ("ms", "%")
"""The units in which a difference has at most one decimal."""


@dataclass(frozen=True, eq=False)
class Claim:
    """One row of the ANOVA table. It goes by the test that allows for unequal variances."""

    sample: Sample
    effect: Effect
    p_holm: float

    @property
    def verdict(self) -> str:
        if not isfinite(self.p_holm):
            return NO_VARIATION
        return CLEAR if self.p_holm < LEVEL else ALONE if self.effect.robust.p < LEVEL else UNCLEAR

    @property
    def has_own_test(self) -> bool:
        """Whether the deciding test is another than the usual F."""
        return bool(self.sample.between.levels or self.sample.covariates or len(self.sample.shared))

    @property
    def kind(self) -> str:
        """How its factors vary: within participants, between them, as a covariate, or mixed."""
        sample = self.sample
        kinds = dict.fromkeys(sample.within.levels, "within")
        kinds |= dict.fromkeys(sample.between.levels, "between")
        used = {kinds.get(name, "covariate") for name in self.effect.term}
        return "mixed" if len(used) > 1 else "".join(used)

    @property
    def statistic(self) -> str:
        """The deciding test, as a results section gives it."""
        return ("Welch's " if self.has_own_test else "") + f_text(self.effect.robust)

    @property
    def phrase(self) -> str:
        return f"{term_name(self.effect.term)} on {uncapitalised(self.sample.quantity.title)}"

    @property
    def tests(self) -> list[Test]:
        condition = f"{self.sample.quantity.key.name}: {term_name(self.effect.term, 'x')}"
        tests = {ANOVA: self.effect.usual}
        if self.has_own_test:
            tests[WELCH] = self.effect.robust
        return [Test(name, self.verdict, condition, *it, it.p) for name, it in tests.items()]

    @property
    def row(self) -> Row:
        key, effect = self.sample.quantity.key, self.effect
        return {
            "model": key.model, "parameter": key.name, "effect": term_name(effect.term, "x"),
            "kind": self.kind, "n": len(self.sample.people), "left_out": len(self.sample.left_out),
            **effect.usual._asdict(), "epsilon": effect.epsilon, "p": effect.usual.p,
            "partial_eta_squared": effect.partial_eta_squared,
            "partial_eta_squared_lower": effect.interval[0],
            "partial_eta_squared_upper": effect.interval[1],
            "generalised_eta_squared": effect.generalised_eta_squared,
            "p_welch": effect.robust.p, "p_holm": self.p_holm, "verdict": self.verdict,
        }  # fmt: skip


def claims_of(samples: Sequence[Sample]) -> list[Claim]:
    """Every effect of every sample, corrected for them all. Only a slope is tested against 0."""
    effects = [
        (sample, effect)
        for sample in samples
        for effect in sample.model.effects()
        if effect.term or sample.quantity.is_slope
    ]
    adjusted = holm(np.array([effect.robust.p for _, effect in effects])).tolist()
    return [Claim(*pair, p) for pair, p in zip(effects, adjusted, strict=True)]


def effects_page(
    topic: str,
    claims: Sequence[Claim],
    differences: Sequence[Difference],
    notes: Sequence[Finding],
    trials: Trials,
) -> Section:
    samples = list(dict.fromkeys(claim.sample for claim in claims))
    findings = [_summary(claims, differences), *_doubts(claims), *notes]
    return Section(
        topic,
        GROUP,
        findings,
        [sample_figure(sample, trials) for sample in samples],
        [item for sample in samples for item in _cell_means(sample)],
        tests=[test for claim in claims for test in claim.tests],
        tables={"anova": [claim.row for claim in claims]},
        small_tables=[_anova_table(claims)],
    )


def _summary(claims: Sequence[Claim], differences: Sequence[Difference]) -> Finding:
    tested = [claim for claim in claims if isfinite(claim.p_holm)]
    if not tested:
        return Finding("Nothing could be tested.", "The estimates do not vary.", "doubt")
    clear = [claim for claim in tested if claim.verdict == CLEAR]
    terms: dict[Sample, list[str]] = defaultdict(list)
    slopes = []
    for claim in clear:
        if claim.effect.term:
            terms[claim.sample].append(term_name(claim.effect.term))
        else:
            slopes.append(uncapitalised(claim.sample.quantity.title))
    measures: dict[str, list[str]] = defaultdict(list)
    for sample, names in terms.items():
        measures[listed(names)].append(uncapitalised(sample.quantity.title))
    sentences = []
    if clauses := [f"of {names} on {listed(titles)}" for names, titles in measures.items()]:
        verb = "were effects" if len(clear) - len(slopes) > 1 else "was an effect"
        sentences.append(f"There {verb} {', and '.join(clauses)}.")
    if slopes:
        sentences.append(f"The mean {listed(slopes)} differed from 0.")
    if not clear:
        factors = list(dict.fromkeys(name for claim in tested for name in claim.effect.term))
        titles = dict.fromkeys(uncapitalised(claim.sample.quantity.title) for claim in tested)
        of = f" of {' or '.join(factors)}" if factors else ""
        sentences.append(
            f"There was no clear effect{of} on {listed(titles, 4).replace(' and ', ' or ')}."
        )
    worded = {claim: text for claim in clear if (text := _direction(claim, differences))}
    # An interaction qualifies its main effects, so it is described in their place.
    details = [
        text
        for claim, text in worded.items()
        if not any(
            it.sample is claim.sample and {*it.effect.term} > {*claim.effect.term} for it in worded
        )
    ][:MOST_WORDED]
    if alone := [claim.phrase for claim in tested if claim.verdict == ALONE]:
        details.append(
            f"Significant alone, but not after correcting for {count(len(tested), 'test')}: "
            f"{listed(alone, 4)}."
        )
    return Finding(" ".join(sentences), " ".join(details))


def _direction(claim: Claim, differences: Sequence[Difference]) -> str:
    """A main effect's largest difference, or the simple effects of a factor with two levels."""
    sample, term = claim.sample, claim.effect.term
    for factor in reversed(term):
        others = tuple(name for name in term if name != factor)
        matching = [
            item
            for item in differences
            if item.sample is sample and item.factor == factor and tuple(item.where) == others
        ]
        if matching and not others:
            largest = max(matching, key=lambda item: abs(item.mean.estimate))
            test = claim.statistic if len(matching) == 1 else f"over all levels, {claim.statistic}"
            return f"{_worded(largest)[:-1]} ({test})."
        if len({(item.earlier, item.later) for item in matching}) == 1:
            return f"{_simple_effects(matching)} ({claim.statistic})."
    return ""


def _simple_effects(items: Sequence[Difference]) -> str:
    """Of one pair of levels, at each level of another factor or at its extremes."""
    quantity = items[0].sample.quantity

    def size(item: Difference) -> str:
        ((factor, level),) = item.where.items()
        return f"{_amount(item.mean.estimate, quantity)} for {level_text(factor, level)}"

    sizes = f"was {listed(map(size, items))}"
    if len(items) > MOST_WORDED:
        least, *_, most = sorted(items, key=lambda item: item.mean.estimate)
        sizes = f"ranged from {size(least)} to {size(most)}"
    return f"In {uncapitalised(quantity.title)}, {replace(items[0], where={}).label} {sizes}"


def _amount(value: float, quantity: Quantity) -> str:
    times, unit = quantity.shown_as
    text = number_text(times * value, max(abs(times * value), 10) if unit in TENTHS else None)
    return f"{text} {'percentage points' if unit == '%' else unit}".strip()


def _worded(item: Difference) -> str:
    quantity, size = item.sample.quantity, item.mean.estimate
    higher, lower = (item.later, item.earlier) if size > 0 else (item.earlier, item.later)
    higher, lower = level_text(item.factor, higher), level_text(item.factor, lower)
    where = "".join(f" ({level_text(*pair)})" for pair in item.where.items())
    amount = _amount(abs(size), quantity)
    adjusted = f", adjusted for {listed(item.sample.covariates)}" if item.sample.covariates else ""
    return f"{quantity.title}{where} was {amount} higher for {higher} than for {lower}{adjusted}."


def _doubts(claims: Sequence[Claim]) -> Iterator[Finding]:
    """Where the usual F alone would have made a claim."""
    misleading = [it for it in claims if it.effect.usual.p < LEVEL <= it.effect.robust.p]
    for claim in misleading[:MOST_WORDED]:
        yield Finding(
            f"The usual F overstates the effect of {claim.phrase}.",
            f"Allowing for {_allowances([claim])}, {f_text(claim.effect.robust)}.",
            "doubt",
        )


def _allowances(claims: Sequence[Claim]) -> str:
    """What the deciding tests allow for, and the usual F does not."""
    allowed = []
    if any(claim.sample.between.levels or claim.sample.covariates for claim in claims):
        allowed.append("unequal variances")
    if any(len(claim.sample.shared) for claim in claims):
        allowed.append("the error that all participants' estimates share")
    return listed(allowed)


def _anova_table(claims: Sequence[Claim]) -> SmallTable:
    rows, before = [], None
    for claim in claims:
        effect, usual, sample = claim.effect, claim.effect.usual, claim.sample
        title, size = (
            (sample.quantity.title, f"{len(sample.people):,}") if sample is not before else ("", "")
        )
        rows.append((
            title, size, term_name(effect.term), number_text(usual.f, 1),
            f"{df_text(usual.df1)}, {df_text(usual.df2)}", p_text(usual.p),
            proportion(effect.partial_eta_squared), proportions(effect.interval),
            p_text(effect.robust.p) if claim.has_own_test else "",
            p_text(claim.p_holm) if len(claims) > 1 else "",
        ))  # fmt: skip
        before = sample
    notes = []
    if any(claim.effect.epsilon < 1 - 1e-9 for claim in claims):
        notes.append("The df are corrected by Greenhouse and Geisser's method.")
    welch = any(claim.has_own_test for claim in claims)
    if welch:
        notes.append(f"Welch's p allows for {_allowances(claims)}.")
    if len(claims) > 1:
        notes.append(
            f"Holm's p corrects {'it' if welch else 'p'} for all of these tests, and decides."
        )
    headings = (
        "Measure",
        "n",
        "Effect",
        "F",
        "df",
        "p",
        f"Partial {ETA}",
        "95% CI",
        "Welch's p",
        "Holm's p",
    )
    return SmallTable.of("Analyses of variance", headings, rows, " ".join(notes))


def _cell_means(sample: Sample) -> Iterator[Estimate]:
    key = sample.quantity.key
    for place, group in enumerate(sample.between.names):
        for values, cell in zip(sample.values.T, sample.within.names, strict=True):
            mean = mean_of(values[sample.group == place])
            condition = ", ".join(filter(None, [key.condition, group, cell]))
            numbers = (mean.se, *mean.interval) if mean.se else (nan, nan, nan)
            yield Estimate(*key[:2], mean.estimate, condition, *numbers, key.unit, descriptive=True)


def sample_figure(sample: Sample, trials: Trials) -> Figure:
    quantity, along = sample.quantity, sample.within if sample.within.levels else sample.between
    x = Axis(", ".join(along.levels), ticks=tuple(name or "all" for name in along.names))
    axes = x, Axis(quantity.title, quantity.key.unit)
    colours = colours_of(trials, list(sample.between.levels), sample.between.names)
    name = f"effects_{quantity.key.parameter}"
    return means_figure(
        name, quantity.title, axes, sample.values, sample.people, sample.group, colours
    )


def means_table(samples: Sequence[Sample]) -> SmallTable:
    """A row for each measure and condition, and a column for each group."""
    groups = list(dict.fromkeys(name for sample in samples for name in sample.between.names))
    rows = []
    for sample in samples:
        title, shown = sample.quantity.heading, sample.quantity.shown_as[0] * sample.values
        like = float(np.abs(shown.mean(axis=0)).max())
        for values, condition in zip(shown.T, sample.within.names, strict=True):
            cells = dict.fromkeys(groups, "")
            for place, group in enumerate(sample.between.names):
                members = values[sample.group == place]
                mean, sd = float(members.mean()), float(members.std(ddof=1))
                cells[group] = f"{number_text(mean, like)} ({number_text(sd, like)})"
            rows.append((title, condition, *cells.values()))
            title = ""
    headings = "Measure", "Condition", *(name or "Mean (SD)" for name in groups)
    return SmallTable.of("Means of those who were tested", headings, rows, "SDs are in brackets.")


def differences_page(
    topic: str, differences: Sequence[Difference], shown: Sequence[Difference], opening: Finding
) -> Section:
    """The table on the page has those that are `shown`, and the files have all."""
    rows, before = [], ""
    for item in shown:
        quantity, mean, (d, lower, upper) = item.sample.quantity, item.mean, item.d
        (times, unit), title = quantity.shown_as, quantity.heading
        size, ends = (
            times * mean.estimate,
            (times * item.estimate.lower, times * item.estimate.upper),
        )
        like = max(abs(size), 2 * times * mean.se, 10 if unit in TENTHS else 0)
        rows.append((
            "" if title == before else title, item.label, number_text(size, like),
            interval_text(*ends, like), number_text(mean.t, 1),
            df_text(round(mean.df, 1)), p_text(item.p),
            f"{number_text(d, 1)} {interval_text(lower, upper, 1)}".strip(), factor_text(item.bf10),
        ))  # fmt: skip
        before = title
    note = "Each p is corrected for the other pairs of its factor (Holm)."
    if any(item.paired for item in shown):
        note += " Within participants, d is in SDs of their differences."
    if any(item.paired and len(set(np.bincount(item.sample.group))) > 1 for item in shown):
        note += " Groups count equally, whatever their sizes."
    if covariates := dict.fromkeys(name for item in shown for name in item.sample.covariates):
        note += f" Differences are adjusted for {listed(covariates)}."
    if len(shown) < len(differences):
        note += f" The table 'differences' has all {len(differences):,} comparisons."
    headings = "Measure", "Comparison", "Difference", "95% CI", "t", "df", "p", "d [95% CI]", "BF10"
    return Section(
        topic,
        GROUP,
        [opening],
        estimates=[item.estimate for item in differences],
        tests=[item.test for item in differences],
        tables={"differences": [item.row for item in differences]},
        small_tables=[SmallTable.of("Pairwise differences", headings, rows, note)],
    )


def follow_up_page(
    topic: str, claims: Sequence[Claim], differences: Sequence[Difference]
) -> Section:
    """Differences are claimed only where the ANOVA has found their effect."""
    verdicts = {(claim.sample, frozenset(claim.effect.term)): claim.verdict for claim in claims}

    def of_effect(item: Difference) -> str:
        return verdicts[item.sample, frozenset([item.factor, *item.where])]

    shown = [item for item in differences if not item.where or of_effect(item) in (CLEAR, ALONE)]
    clear = [item for item in shown if of_effect(item) == CLEAR and item.p < LEVEL]
    opening = Finding("No difference stands out, once all of the tests are allowed for.")
    if clear:
        clear.sort(key=lambda item: (bool(item.where), -abs(item.mean.estimate)))
        largest: dict[tuple[Sample, str], Difference] = {}
        for item in clear:
            largest.setdefault((item.sample, item.factor), item)
        clear = [item for item in shown if item in largest.values()]
        opening = Finding(_worded(clear[0]), " ".join(map(_worded, clear[1:MOST_WORDED])))
    page = differences_page(topic, differences, shown, opening)
    tests = [
        replace(test, verdict=f"{test.verdict}, if tested alone")
        if item.p < LEVEL
        and CLEAR not in (of_effect(item), verdicts[item.sample, frozenset([item.factor])])
        else test
        for item, test in zip(differences, page.tests, strict=True)
    ]
    means = means_table(list(dict.fromkeys(claim.sample for claim in claims)))
    return replace(page, tests=tests, small_tables=[*page.small_tables, means])


def pairs_page(topic: str, differences: Sequence[Difference], by: str) -> Section:
    """For differences that no ANOVA stands behind, whose claims are corrected for them all."""
    tested = [item for item in differences if isfinite(item.p)]
    adjusted = holm(np.array([item.p for item in tested]))
    clear = [item for item, p in zip(tested, adjusted, strict=True) if p < LEVEL]
    comparisons = count(len(tested), "comparison")
    details = [_worded(item) for item in clear[:MOST_WORDED]]
    if (alone := sum(item.p < LEVEL for item in tested)) > len(clear):
        details.append(f"Tested one by one, {alone} would show a difference.")
    titles = listed(
        dict.fromkeys(uncapitalised(it.sample.quantity.title) for it in clear or tested), 4
    )
    headline = f"There was {'a' if clear else 'no clear'} difference across {by} in {titles}"
    if len(tested) > 1:
        share = f"{len(clear)} of {comparisons}" if clear else f"{comparisons}, taken together"
        headline += f" ({share})"
    opening = Finding(f"{headline}.", " ".join(details))
    if not tested:
        why = "Too few participants have estimates, or those do not vary."
        opening = Finding(f"Nothing could be compared across {by}.", why, "doubt")
    return differences_page(topic, differences, tested, opening)


def left_out_findings(samples: Sequence[Sample], otherwise: str = "") -> Iterator[Finding]:
    """Names everyone who is missing from a test, by reason, and any conditions that are."""
    where: dict[tuple[str, str], list[str]] = defaultdict(list)
    titles = dict.fromkeys(uncapitalised(sample.quantity.title) for sample in samples)
    for sample in samples:
        for name, reason in sample.left_out.items():
            where[name, reason].append(uncapitalised(sample.quantity.title))
    reasons: dict[str, list[str]] = defaultdict(list)
    for name, reason in sorted(where, key=lambda pair: natural_order(pair[0])):
        some = dict.fromkeys(where[name, reason])
        reasons[name].append(reason if some == titles else f"{reason}, for {listed(some, 3)}")
    if reasons:
        everyone = {name for sample in samples for name in (*sample.people, *sample.left_out)}
        headline = f"Left out of tests: {len(reasons):,} of {count(len(everyone), 'participant')}."
        yield Finding(headline, f"{by_flag(reasons)} {otherwise}".strip(), "doubt")
    if rare := dict.fromkeys(name for sample in samples for name in sample.rare):
        why = "Fewer than half of the participants have an estimate there."
        yield Finding(f"Not tested in {listed(rare)}.", why, "doubt")
