"""The chance that a design detects an effect, or tells two models apart."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite, nan
from typing import Any, Literal

import numpy as np

from chronofit.analyses.effects.analysis import EffectsSettings, Tester
from chronofit.analyses.effects.pages import claims_of
from chronofit.analyses.effects.quantities import quantities_of
from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analyses.fit.hierarchical.pages import POSTERIOR_EFFECTS
from chronofit.analyses.tools.contrasts import WALD, ContrastSettings
from chronofit.analyses.tools.nesting import LIKELIHOOD_RATIO
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, interval_text, listed
from chronofit.planning.choices import Models
from chronofit.planning.running import (
    DONE,
    FAILED,
    GROUP_COLUMN,
    Cell,
    Replicate,
    Share,
    StudySettings,
    Tally,
    models_setting,
    ranking,
    replicates_setting,
    run_study,
    share,
    tool_on,
    trials_setting,
)
from chronofit.planning.simulation import StudySize
from chronofit.results import GROUP, Finding, Section, SmallTable, Test
from chronofit.running.jobs import Result
from chronofit.settings import Settings, setting

TOPIC = "Power"
ONE_ANALYSIS = ("contrast", "groups", "interaction", "test")
DETECTED, ABOUT = "detected", "about"


@dataclass(frozen=True)
class PowerSettings(StudySettings):
    simulate: Models = models_setting(
        "diffusion: v=1,1.6", "The model with the effect. Without one, power is the false alarms."
    )
    trials: tuple[int, ...] = trials_setting(100, 200, 400, 800)
    replicates: int = replicates_setting(200)
    detect: Literal[
        "contrast", "groups", "interaction", "test", "likelihood-ratio", "aic", "bic"
    ] = setting(
        "contrast",
        "Detected by",
        "A contrast is tested across participants, or within a single one. A likelihood ratio "
        "needs two nested analyses, and a criterion two or more models. For groups, add a model to "
        "Simulate for each group.",
        captions={
            "contrast": "a contrast of parameters",
            "groups": "a difference between groups",
            "interaction": "a group by condition interaction",
            "test": "the analysis's own test",
            "likelihood-ratio": "a test of nested models",
            "aic": "AIC choosing a model",
            "bic": "BIC choosing a model",
        },
    )
    which: str = setting(
        "",
        "Contrast, test or model",
        "The hypothesis, such as v[c1] = v[c2]; for groups the parameter, such as v; the test, "
        "such as fixed-point; or the model that is to win. Empty stands for the only one, for the "
        "parameter in which the groups differ, or for the simulated model.",
    )
    level: float = setting(0.05, "Significance level", "For a test.", low=1e-12, high=0.5)
    target: float = setting(0.8, "Power wanted", "For the smallest design.", low=0.01, high=0.999)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.detect == "contrast":
            ContrastSettings(contrasts=self.which)
        if self.detect in ONE_ANALYSIS and self.fit and len(self.fit.items) > 1:
            raise Refusal("A contrast, an effect or an analysis's own test takes one analysis.")
        if self.groups and (len(self.groups) < 2 or min(self.participants) < 2):
            raise Refusal(
                "To compare groups, simulate a model for each, with at least 2 participants in it."
            )
        if self.groups:
            StudySize(len(self.groups) * max(self.participants), max(self.trials))

    @property
    def groups(self) -> list[str]:
        return self.simulate.labels if self.detect in ("groups", "interaction") else []

    @property
    def group_parameter(self) -> str:
        """The one that is named, or else the only setting in which the groups differ."""
        given = [choice.values for choice in self.simulate.items]
        names = {name for values in given for name in values}
        differing = [name for name in names if len({values.get(name) for values in given}) > 1]
        return self.which.strip() or (differing[0] if len(differing) == 1 else "")


def _tests(result: Result) -> list[Test]:
    """The group's or, if it has none and is one person, theirs."""
    by_person: dict[str, list[Test]] = {}
    for section in result.sections:
        by_person.setdefault(section.participant, []).extend(section.tests)
    group = by_person.pop(GROUP, [])
    assert result.job.source
    alone = len(result.job.source.chosen.people) == 1
    theirs = [test for tests in by_person.values() for test in tests] if alone else []
    return [test for test in group if isfinite(test.p)] + theirs if theirs else group


def _one_of(named: dict[str, Test], which: str, noun: str) -> tuple[str, Test]:
    if which in named:
        return which, named[which]
    if not which and len(named) == 1:
        return next(iter(named.items()))
    if not named:
        raise Refusal(f"The analysis gave no {noun} for the group.")
    names = listed((f"'{name}'" for name in named), 20)
    raise Refusal(f"Name one {noun} of these under 'Contrast, test or model' (which): {names}.")


def _group_test(settings: PowerSettings, result: Result) -> tuple[str, Test]:
    """The effect as Test effects judges it when it is the only one planned."""
    parameter = settings.group_parameter
    if not parameter:
        raise Refusal("Name the parameter to be tested under 'Contrast, test or model' (which).")
    tester = Tester.of(result, EffectsSettings(groups=(GROUP_COLUMN,), adjust=False))
    samples = [tester.sample(quantity) for quantity in quantities_of(result, [parameter])]
    for claim in claims_of([sample for sample in samples if sample.testable]):
        term = claim.effect.term
        if term[:1] == (GROUP_COLUMN,) and (len(term) > 1) == (settings.detect == "interaction"):
            return f"the effect of {claim.phrase}", claim.tests[-1]
    if any(sample.testable for sample in samples):
        raise Refusal(
            f"The analysis does not estimate {parameter} in each condition. Under 'Analyse with' "
            "(fit), let it vary by condition, or choose Describe."
        )
    raise Refusal(f"Too few participants have an estimate of {parameter}.")


def _test(settings: PowerSettings, results: Sequence[Result]) -> tuple[str, Test]:
    if settings.groups:
        return _group_test(settings, results[0])
    named: dict[str, Test] = {}
    if settings.detect == "test":
        for test in _tests(results[0]):
            named.setdefault(test.test, test)
        return _one_of(named, settings.which.strip(), "test")
    if settings.detect == "contrast":
        tested = tool_on(WALD, ContrastSettings(contrasts=settings.which), results[:1])
        return _one_of({test.condition: test for test in _tests(tested)}, "", "hypothesis")
    tested = tool_on(LIKELIHOOD_RATIO, Settings(), results)
    for test in _tests(tested):
        named.setdefault(test.condition, test)
    return _one_of(named, settings.which.strip(), "test")


def _posterior_effect(settings: PowerSettings, result: Result) -> tuple[str, bool]:
    """A hierarchical fit detects an effect whose credible interval leaves out zero."""
    kinds = {"contrast": "within", "groups": "between", "interaction": "interaction", "test": ""}
    if settings.detect not in kinds:
        raise Refusal("A hierarchical fit has no AIC, BIC or likelihood ratio. Detect an effect.")
    rows: dict[str, Any] = {
        f"{row['parameter']}: {row['effect']}": row
        for section in result.sections
        for row in section.tables.get(POSTERIOR_EFFECTS, ())
        if kinds[settings.detect] in ("", row["kind"])
    }
    if not rows:
        raise Refusal("The hierarchical fit has no such effect. Put its columns into the designs.")
    which = settings.group_parameter if settings.groups else settings.which.strip()
    if pair := re.fullmatch(r"(\w+)\[(.+)\]\s*=\s*\1\[(.+)\]", which):
        either = (f"{pair[1]}: {pair[a]} - {pair[b]}" for a, b in ((2, 3), (3, 2)))
        which = next((name for name in either if name in rows), which)
    named = [name for name, row in rows.items() if which in ("", name, row["parameter"])]
    if len(named) != 1:
        names = listed((f"'{name}'" for name in rows), 20)
        raise Refusal(f"Name one effect of these under 'Contrast, test or model' (which): {names}.")
    above = rows[named[0]]["probability_positive"]
    about = f"the {1 - settings.level:.0%} credible interval of {named[0]} leaves out zero"
    return about, 2 * min(above, 1 - above) < settings.level


def _score(settings: PowerSettings, replicate: Replicate, tally: Tally) -> None:
    if any(is_hierarchical(result.sections) for result in replicate.results):
        about, detected = _posterior_effect(settings, replicate.results[0])
    elif settings.detect in ("aic", "bic"):
        scores = ranking(replicate.results, settings.detect)
        wanted = settings.which.strip() or settings.simulate.fitted or replicate.cell.simulated
        named = [name for name in scores if name == wanted or name.endswith(f"({wanted})")]
        if len(named) != 1:
            raise Refusal(f"Name the model that is to win (which): one of {listed(scores)}.")
        about = f"{settings.detect.upper()} chooses {named[0]}"
        detected = scores[named[0]] == min(scores.values())
    else:
        name, test = _test(settings, replicate.results)
        if not isfinite(test.p):
            raise Refusal(f"{name}: {test.verdict.rstrip('.')}.")
        verb = "is rejected" if settings.detect == "contrast" else "is significant"
        about, detected = f"{name} {verb} at p < {settings.level:g}", test.p < settings.level
    tally.add(detected, DETECTED, *replicate.cell)
    tally.add(1, ABOUT, replicate.cell.simulated, about)


def _verdict(settings: PowerSettings, powers: dict[Cell, Share], about: str) -> Finding:
    target = f"{100 * settings.target:g}%"
    enough = [cell for cell, power in powers.items() if power.value >= settings.target]
    # A design that is ahead of a larger one is so by chance.
    short = powers.keys() - enough
    steady = [
        cell
        for cell in enough
        if not any(
            it.participants >= cell.participants and it.trials >= cell.trials for it in short
        )
    ]
    if enough:
        cell = min(
            steady or enough, key=lambda cell: (cell.participants * cell.trials, cell.participants)
        )
        headline = f"The smallest of these designs with {target} power: {cell.design}."
    else:
        cell = max(powers, key=lambda cell: powers[cell].value)
        headline = f"None of these designs has {target} power. The best: {cell.design}."
    power = powers[cell]
    detail = (
        f"There, {about} in {power.value:.1%} of data sets (95% interval from simulation error, "
        f"{power.lower:.1%} to {power.upper:.1%})."
    )
    smaller = (share for other, share in powers.items() if _within(other, cell))
    if any(it.lower < settings.target <= it.upper for it in smaller):
        detail += " More data sets could change that choice."
    if settings.groups:
        headline = f"{headline[:-1]}, in each group."
    elif len(settings.simulate.items) > 1:
        headline = f"{cell.simulated}: {headline}"
    return Finding(headline, detail)


def _within(cell: Cell, other: Cell) -> bool:
    return cell.participants * cell.trials <= other.participants * other.trials


def _curves(powers: dict[Cell, Share], along: str, label: str) -> Iterator[Layer]:
    """A curve for each value of the design's other number, and for each model."""
    other = "trials" if along == "participants" else "participants"
    series: dict[str, list[tuple[float, ...]]] = {}
    for cell, power in powers.items():
        name = label.format(cell.simulated, count(getattr(cell, other), other[:-1]))
        series.setdefault(name, []).append((getattr(cell, along), *power))
    for colour, (name, rows) in enumerate(series.items()):
        x, y, _, lower, upper = np.array(rows).T
        yield layer("line", name, x, y, colour, legend=False)
        yield layer("points", name, x, y, colour, interval=(lower, upper))


def _report(settings: PowerSettings, tally: Tally) -> list[Section]:
    tries = {cell: done for cell in settings.cells if (done := tally.total(DONE, *cell))}
    powers = {cell: share(tally.total(DETECTED, *cell), done) for cell, done in tries.items()}
    models = list(dict.fromkeys(cell.simulated for cell in settings.cells))
    findings = [
        _verdict(settings, {cell: it for cell, it in powers.items() if cell[0] == model}, about[0])
        for model in models
        for about, _ in list(tally.under(ABOUT, model))[:1]
    ]
    rows = [
        cell.columns
        | {"data_sets": tries[cell], "not_analysed": tally.total(FAILED, *cell), "power": it.value}
        | {"se": it.se, "lower": it.lower, "upper": it.upper}
        for cell, it in powers.items()
    ]
    wanted = layer("horizontal", "Power wanted", nan, settings.target, "faint", legend=False)
    label = "{0}, {1}" if len(models) > 1 else "{1}"
    people = "Participants in each group" if settings.groups else "Participants"
    axes = {"trials": "Trials for each participant", "participants": people}
    varied = [name for name in axes if len(set(getattr(settings, name))) > 1] or ["trials"]
    figures = [
        Figure(
            f"power_by_{along}",
            "Power, with its 95% interval",
            Axis(axes[along], span=(0, 1.05 * max(getattr(settings, along)))),
            Axis("Share of data sets", span=(0, 1)),
            (wanted, *_curves(powers, along, label)),
        )
        for along in varied
    ]
    cells = [
        (
            cell.simulated if len(models) > 1 else "",
            *(f"{size:,}" for size in cell[1:]),
            f"{100 * it.value:.1f}",
            interval_text(100 * it.lower, 100 * it.upper, 10),
        )
        for cell, it in powers.items()
    ]
    table = SmallTable.of(
        "Power by design", ("Simulated", people, "Trials each", "Power (%)", "95% CI"), cells
    )
    return [Section(TOPIC, GROUP, findings, figures, tables={"power": rows}, small_tables=[table])]


def run_power(given: Sequence[Result] | None, settings: PowerSettings, monitor: Monitor) -> None:
    if settings.detect in ONE_ANALYSIS and len(settings.methods.items) > 1:
        raise Refusal("These models are fitted by different analyses. Choose one for all.")
    run_study(given, settings, monitor, partial(_score, settings), partial(_report, settings))
