"""The group's pages of a hierarchical fit, apart from its first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from chronofit.analyses.fit.hierarchical import figures
from chronofit.analyses.fit.small_tables import TIME_UNITS, estimates_table, parameter_titles
from chronofit.core.words import count, interval_text, listed, number_text, parameter_noun
from chronofit.designs.parameters import Parameter
from chronofit.inference.hierarchy.effects import EstimatedEffect
from chronofit.inference.hierarchy.joint import Joint
from chronofit.inference.hierarchy.posterior import LARGEST_RHAT, LEAST_ESS
from chronofit.inference.hierarchy.summary import LIKE_PRIOR, UNCONVERGED, Summary, described
from chronofit.inference.hierarchy.warmup import CHAINS
from chronofit.results import GROUP, Estimate, Finding, Row, Section, SmallTable, Test

EFFECTS, POSTERIORS, PRIORS = "Effects", "Posteriors", "Priors"
DIFFERENCES, SAMPLING = "Individual differences", "Sampling"
EFFECT = "posterior-effect"
"""The name of the tests."""
POSTERIOR_EFFECTS = "posterior_effects"
CREDIBLE = "95% CrI"
CONVINCING, LARGEST_FACTOR = 3.0, 1000.0
HIGHER, LOWER, NONE, OPEN = "positive", "negative", "evidence for no effect", "undecided"
MOST_CORRELATIONS = 10
ADJUSTED = "All correlated parameters could differ with the between-person columns."


def credible(table: SmallTable) -> SmallTable:
    return replace(table, headings=[CREDIBLE if it == "95% CI" else it for it in table.headings])


def parameters_of(joint: Joint) -> list[Parameter]:
    layout = joint.space.layout
    return [*layout.parameters, *(item.parameter for item in layout.derived)]


def factor_text(factor: float) -> str:
    """So few draws come near zero that a larger factor is not known any better."""
    if not 1 / LARGEST_FACTOR <= factor <= LARGEST_FACTOR:
        return f"> {LARGEST_FACTOR:,.0f}" if factor > 1 else f"< {1 / LARGEST_FACTOR:g}"
    return f"{factor:.2g}" if factor < 10 else f"{factor:,.0f}"


def rhat_text(rhat: float) -> str:
    """One that passes is not rounded up to the limit."""
    return f"{rhat:.5f}".rstrip("0") if round(rhat, 3) == LARGEST_RHAT else f"{rhat:.3f}"


def _effect_row(summary: Summary, item: EstimatedEffect) -> dict[str, object]:
    name, space = item.effect.parameter, summary.joint.space
    estimate, sd, lower, upper = described(item.draws.ravel()).tolist()
    factor, half, twice = item.bayes_factors.tolist()
    verdict = NONE if factor < 1 / CONVINCING else OPEN
    if factor > CONVINCING and lower * upper > 0:
        verdict = HIGHER if estimate > 0 else LOWER
    flags = summary.flags([name])
    return {
        "parameter": name, "effect": item.effect.name, "kind": item.effect.kind,
        "estimate": estimate, "se": sd, "lower": lower, "upper": upper,
        "unit": space.free[name].unit,
        "probability_positive": float((item.draws > 0).mean()), "bf10": factor,
        "bf10_half_width": half, "bf10_twice_width": twice,
        "prior_sd": space.priors[name].effect, "prior_scale": space.priors[name].link,
        "verdict": OPEN if UNCONVERGED in flags else verdict, "flags": "; ".join(flags),
    }  # fmt: skip


def _numbers(row: Mapping[str, object]) -> tuple[str, str]:
    estimate, lower, upper = (float(row[key]) for key in ("estimate", "lower", "upper"))  # type: ignore[arg-type]
    like = max(abs(lower), abs(upper))
    return number_text(estimate, like), interval_text(lower, upper, like)


def effects_finding(summary: Summary, rows: Sequence[Row]) -> Finding:
    free = summary.joint.space.free
    clear = [row for row in rows if row["verdict"] in (HIGHER, LOWER)]
    if not summary.posterior.passed.all() and all(row["verdict"] == OPEN for row in rows):
        return Finding("No effect is decided, and the sampling has not converged.", tone="doubt")
    if len(rows) == 1 or len(clear) == 1:
        (row,) = clear or rows
        parameter, (estimate, interval) = free[str(row["parameter"])], _numbers(row)
        unit = f" {parameter.unit}" if parameter.unit in TIME_UNITS else ""
        said = {NONE: "The data favour no effect on", OPEN: "The data leave open an effect on"}
        opening = said.get(str(row["verdict"]), "There is an effect on")
        factor = factor_text(float(row["bf10"]))  # type: ignore[arg-type]
        detail = f"{row['effect']}: {estimate}{unit} {interval}, Bayes factor {factor}."
        return Finding(f"{opening} {parameter_noun(parameter.title)}.", detail)
    if not clear:
        against = sum(row["verdict"] == NONE for row in rows)
        detail = f"For {against} of them the data favour no effect." if against else ""
        return Finding(f"None of the {len(rows)} effects is established.", detail)
    nouns = dict.fromkeys(parameter_noun(free[str(row["parameter"])].title) for row in clear)
    return Finding(
        f"There are effects on {listed(nouns)}.",
        f"{len(clear)} of {len(rows)} have a Bayes factor above {CONVINCING:g}.",
    )


def effects_page(summary: Summary) -> Section:
    rows = [_effect_row(summary, item) for item in summary.effects]
    space, cells, estimates, tests = summary.joint.space, [], [], []
    titles = parameter_titles(space.free.values())
    for item, row in zip(summary.effects, rows, strict=True):
        name, effect, verdict = item.effect.parameter, item.effect.name, str(row["verdict"])
        unit, numbers = space.free[name].unit, described(item.draws.ravel()).tolist()
        title = f"{titles[name]}, in {unit}" if unit in TIME_UNITS else titles[name]
        factors = map(factor_text, item.bayes_factors)
        cells.append((title, effect, *_numbers(row), *factors, verdict))
        estimate = Estimate(
            summary.model, name, numbers[0], effect, numbers[1], numbers[2], numbers[3], unit,
            summary.flags([name]), coefficient=True, shrunken=True,
        )  # fmt: skip
        # A slope within people is among the group's values already.
        if not any((it.parameter, it.condition) == (name, effect) for it in summary.group):
            estimates.append(estimate)
        bf01 = float(1 / item.bayes_factors[0])
        tests.append(Test(EFFECT, verdict, f"{name}: {effect}", numbers[0], bf01=bf01))
    priors = {it.effect.parameter: space.priors[it.effect.parameter] for it in summary.effects}
    widths = listed(
        f"{prior.effect:.2g} for {_linked(it, prior.link)}" for it, prior in priors.items()
    )
    findings, tables = [effects_finding(summary, rows)], {POSTERIOR_EFFECTS: rows}
    if space.adjusted:
        columns = listed(variable.name for variable in space.predictors)
        detail = (
            f"{ADJUSTED} Put {columns} in the design of {listed(space.adjusted)} to test those."
        )
        findings.append(Finding("", detail))
    table = SmallTable.of(
        "Effects on the group's values",
        ("Parameter", "Effect", "Estimate", CREDIBLE, "BF10", "Half", "Twice", "Verdict"),
        cells,
        f"BF10 sets effects with an SD of {widths} against none. 'Half' and 'Twice' are BF10 at "
        "those multiples of that SD. A slope is per unit, and its prior is per SD of its column.",
    )
    return Section(
        EFFECTS, GROUP, findings, figures.effect_figures(summary),
        estimates, tests=tests, tables=tables, small_tables=[table],
    )  # fmt: skip


def _linked(name: str, link: str) -> str:
    return name if link == "identity" else f"{link} {name}"


def priors_page(joint: Joint) -> Section:
    space, cells = joint.space, []
    rows: list[Row] = []
    for name, title in parameter_titles(space.free.values()).items():
        prior, limits = space.priors[name], "; ".join(joint.limits(name))
        numbers = {key: getattr(prior, key) for key in ("centre", "sd", "between", "effect")}
        rows.append({"parameter": name, "scale": prior.link, **numbers, "limits": limits})
        scale = ("as it is" if prior.link == "identity" else prior.link) + ("*" if limits else "")
        cells.append((title, scale, *(f"{value:.3g}" for value in numbers.values())))
    note = (
        "The centre is in the parameter's own unit, and the widths are on its scale. People's SD "
        "is half-t with 2 degrees of freedom. 'Effects' is for Bayes factors."
    )
    if bounded := [row for row in rows if row["limits"]]:
        rules = "; ".join(str(row["limits"]) for row in bounded)
        note += f" * Counted within the limits that other parameters set: {rules}."
    headings = "Parameter", "Scale", "Centre", "SD", "Between people", "Effects"
    first = next(iter(space.free))
    finding = Finding(
        "These priors of the group's values were used.",
        "To change one, enter its numbers under More options > Priors and run again, as in "
        f"{first}: {', '.join(cells[0][2:])}.",
    )
    return Section(
        PRIORS, GROUP, [finding], figures.prior_figures(space), tables={"priors": rows},
        small_tables=[SmallTable.of("Priors", headings, cells, note)],
    )  # fmt: skip


def posteriors_page(summary: Summary, colours: Mapping[str, int]) -> Section:
    finding = Finding("The posterior of each group value, over its prior.")
    return Section(POSTERIORS, GROUP, [finding], figures.posterior_figures(summary, colours))


def differences_page(summary: Summary) -> Section:
    """How much people differ, and which of their values go together."""
    space, titles = summary.joint.space, parameter_titles(parameters_of(summary.joint))
    titles_of_sds = {f"{name}_sd": title for name, title in titles.items()}
    present = {item.parameter for item in summary.spreads}
    tables = [
        estimates_table(
            summary.spreads,
            {name: title for name, title in titles_of_sds.items() if name in present},
            "SDs between people",
            value="SD",
            note="Beyond what any between-person columns explain.",
        )
    ]
    labels = [
        f"{owner.name} ({condition})" if condition else owner.name
        for owner, condition in zip(space.owners, space.conditions, strict=True)
    ]
    rows = [
        {"first": labels[j], "second": labels[k]}
        | dict(
            zip(("estimate", "se", "lower", "upper"), described(r.ravel()).tolist(), strict=True)
        )
        for (j, k), r in summary.correlations.items()
    ]
    strongest = sorted(rows, key=lambda row: -abs(float(row["estimate"])))
    clear = [row for row in strongest if float(row["lower"]) * float(row["upper"]) > 0]
    finding = Finding(
        "People's values were taken to be independent.", "Set Covariance to estimate correlations."
    )
    if rows:
        pairs = listed((f"{row['first']} with {row['second']}" for row in clear), 4)
        finding = Finding("No correlation between people's values is established.")
        if clear:
            finding = Finding(
                f"People's values correlate: {pairs}.",
                f"The interval leaves out zero for {len(clear)} of "
                f"{count(len(rows), 'correlation')}.",
            )
        if not summary.posterior.passed.all():
            finding = Finding("Do not report these: the sampling has not converged.", tone="doubt")
        cells = [(str(it["first"]), str(it["second"]), *_numbers(it)) for it in strongest]
        tables.append(
            SmallTable.of(
                "The strongest correlations" if len(rows) > MOST_CORRELATIONS else "Correlations",
                ("Value", "With", "r", CREDIBLE),
                cells[:MOST_CORRELATIONS],
                "Of the true values, on the scales of their priors, so trial noise does not weaken "
                "them.",
            )
        )
    flags = "" if summary.posterior.passed.all() else UNCONVERGED
    flagged = [{**row, "flags": flags} for row in rows]
    return Section(
        DIFFERENCES, GROUP, [finding], estimates=summary.spreads, tables={"correlations": flagged},
        small_tables=[credible(table) for table in tables],
    )  # fmt: skip


def sampling_page(summary: Summary, *, finished: bool) -> Section:
    posterior = summary.posterior
    rhat, bulk, tail = posterior.diagnostics
    rows: list[Row] = [
        {"quantity": name, "rhat": rhat[at], "ess_bulk": bulk[at], "ess_tail": tail[at]}
        | {"converged": bool(posterior.passed[at]), "iterations": posterior.iterations}
        for at, name in enumerate(summary.names)
    ]
    cells = [
        (summary.names[at], rhat_text(rhat[at]), f"{bulk[at]:,.0f}", f"{tail[at]:,.0f}")
        for at in np.argsort(bulk)[:5]
    ]
    table = SmallTable.of(
        "The quantities that mix worst",
        ("Quantity", "R-hat", "Bulk ESS", "Tail ESS"),
        cells,
        f"Sampling ends when all have R-hat under {LARGEST_RHAT} and ESS over {LEAST_ESS}.",
    )
    return Section(
        SAMPLING, GROUP, [convergence(summary, finished=finished)], figures.trace_figures(summary),
        tables={"convergence": rows}, small_tables=[table], draws=summary.columns(),
    )  # fmt: skip


def _affected(summary: Summary, doubtful: np.ndarray) -> str:
    means, sds = (summary.affected(doubtful, spreads=it) for it in (False, True))
    parts = [listed(means), f"the SD between people of {listed(sds)}" if sds else ""]
    return "; ".join(filter(None, parts))


def convergence(summary: Summary, *, finished: bool) -> Finding:
    posterior = summary.posterior
    rhat, ess = posterior.diagnostics[0].max(), posterior.diagnostics[1:].min()
    state = (
        f"After {count(posterior.iterations, 'iteration')} of {CHAINS} chains, R-hat is at most "
        f"{rhat_text(rhat)} and the effective sample size at least {ess:,.0f}."
    )
    if posterior.passed.all():
        return Finding("The sampling converged.", state)
    if not posterior.iterations:
        return Finding("Unfinished: these are rough values from the warm-up.", tone="doubt")
    which = _affected(summary, ~posterior.passed)
    if not finished:
        return Finding(
            "Unfinished: these values may still move.", f"{state} Open: {which}.", "doubt"
        )
    advice = "Do not report these. Hold a parameter, or narrow its prior."
    return Finding(f"The sampling did not converge for {which}.", f"{state} {advice}", "doubt")


def prior_doubts(summary: Summary) -> Iterator[Finding]:
    if summary.like_prior.any():
        yield Finding(
            f"{LIKE_PRIOR.capitalize()}: {_affected(summary, summary.like_prior)}.",
            "The data say little about these, so do not interpret them. The other values allow for "
            "that.",
            "doubt",
        )
