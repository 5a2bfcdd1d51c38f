"""The chance that a design detects an effect, or tells two models apart."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite, nan
from typing import Literal

import numpy as np

from chronofit.analyses.tools.contrasts import WALD, ContrastSettings
from chronofit.analyses.tools.nesting import LIKELIHOOD_RATIO
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed
from chronofit.planning.choices import Models
from chronofit.planning.running import (
    DONE,
    FAILED,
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
from chronofit.results import GROUP, Finding, Section, Test
from chronofit.running.jobs import Result
from chronofit.settings import Settings, setting

TOPIC = "Power"
DETECTED, ABOUT = "detected", "about"


@dataclass(frozen=True)
class PowerSettings(StudySettings):
    simulate: Models = models_setting(
        "diffusion: v=1,1.6", "The model with the effect. Without one, power is the false alarms."
    )
    trials: tuple[int, ...] = trials_setting(100, 200, 400, 800)
    replicates: int = replicates_setting(200)
    detect: Literal["contrast", "test", "likelihood-ratio", "aic", "bic"] = setting(
        "contrast",
        "Detected by",
        "A contrast is tested across participants, or within a single one. A likelihood ratio "
        "needs two nested analyses, and a criterion two or more models.",
        captions={
            "contrast": "a contrast of parameters",
            "test": "the analysis's own test",
            "likelihood-ratio": "a test of nested models",
            "aic": "AIC choosing a model",
            "bic": "BIC choosing a model",
        },
    )
    which: str = setting(
        "",
        "Contrast, test or model",
        "The hypothesis, such as v[c1] = v[c2]; the test, such as fixed-point; or the model that "
        "is to win. Empty stands for the only one, or for the simulated model.",
    )
    level: float = setting(0.05, "Significance level", "For a test.", low=1e-12, high=0.5)
    target: float = setting(0.8, "Power wanted", "For the smallest design.", low=0.01, high=0.999)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.detect == "contrast":
            ContrastSettings(contrasts=self.which)
        if self.detect in ("contrast", "test") and self.fit and len(self.fit.items) > 1:
            raise Refusal("A contrast or an analysis's own test takes one analysis.")


def _tests(result: Result) -> list[Test]:
    """The group's or, if it has none and is one person, theirs."""
    found: dict[str, list[Test]] = {}
    for section in result.sections:
        found.setdefault(section.participant, []).extend(section.tests)
    group = found.pop(GROUP, [])
    assert result.job.source
    alone = len(result.job.source.chosen.people) == 1
    own = [test for tests in found.values() for test in tests] if alone else []
    return [test for test in group if isfinite(test.p)] + own if own else group


def _one_of(named: dict[str, Test], which: str, noun: str) -> tuple[str, Test]:
    if which in named:
        return which, named[which]
    if not which and len(named) == 1:
        return next(iter(named.items()))
    if not named:
        raise Refusal(f"The analysis gave no {noun} for the group.")
    names = listed((f"'{name}'" for name in named), 20)
    raise Refusal(f"Name one {noun} of these under 'Contrast, test or model' (which): {names}.")


def _test(settings: PowerSettings, results: Sequence[Result]) -> tuple[str, Test]:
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


def _score(settings: PowerSettings, replicate: Replicate, tally: Tally) -> None:
    if settings.detect in ("aic", "bic"):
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


def _verdict(settings: PowerSettings, found: dict[Cell, Share], about: str) -> Finding:
    target = f"{100 * settings.target:g}%"
    enough = [cell for cell, power in found.items() if power.value >= settings.target]
    # A design that is ahead of a larger one is so by chance.
    short = found.keys() - enough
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
        cell = max(found, key=lambda cell: found[cell].value)
        headline = f"None of these designs has {target} power. The best: {cell.design}."
    power = found[cell]
    detail = (
        f"There, {about} in {power.value:.1%} of data sets (95% interval from simulation error, "
        f"{power.lower:.1%} to {power.upper:.1%})."
    )
    if any(
        it.lower < settings.target <= it.upper for own, it in found.items() if _within(own, cell)
    ):
        detail += " More data sets could change that choice."
    return Finding(f"{cell.simulated}: " * (len(settings.simulate.items) > 1) + headline, detail)


def _within(cell: Cell, other: Cell) -> bool:
    return cell.participants * cell.trials <= other.participants * other.trials


def _curves(found: dict[Cell, Share], along: str, label: str) -> Iterator[Layer]:
    """A curve for each value of the design's other number, and for each model."""
    other = "trials" if along == "participants" else "participants"
    series: dict[str, list[tuple[float, ...]]] = {}
    for cell, power in found.items():
        name = label.format(cell.simulated, count(getattr(cell, other), other[:-1]))
        series.setdefault(name, []).append((getattr(cell, along), *power))
    for colour, (name, rows) in enumerate(series.items()):
        x, y, _, lower, upper = np.array(rows).T
        yield layer("line", name, x, y, colour, legend=False)
        yield layer("points", name, x, y, colour, interval=(lower, upper))


def _report(settings: PowerSettings, tally: Tally) -> list[Section]:
    tries = {cell: done for cell in settings.cells if (done := tally.total(DONE, *cell))}
    found = {cell: share(tally.total(DETECTED, *cell), done) for cell, done in tries.items()}
    findings = [
        _verdict(settings, {cell: it for cell, it in found.items() if cell[0] == model}, about[0])
        for model in settings.simulate.labels
        for about, _ in list(tally.under(ABOUT, model))[:1]
    ]
    rows = [
        cell.columns
        | {"data_sets": tries[cell], "not_analysed": tally.total(FAILED, *cell), "power": it.value}
        | {"se": it.se, "lower": it.lower, "upper": it.upper}
        for cell, it in found.items()
    ]
    wanted = layer("horizontal", "Power wanted", nan, settings.target, "faint", legend=False)
    label = "{0}, {1}" if len(settings.simulate.items) > 1 else "{1}"
    axes = {"trials": "Trials for each participant", "participants": "Participants"}
    varied = [name for name in axes if len(set(getattr(settings, name))) > 1] or ["trials"]
    figures = [
        Figure(
            f"power_by_{along}",
            "Power, with its 95% interval",
            Axis(axes[along], span=(0, 1.05 * max(getattr(settings, along)))),
            Axis("Share of data sets", span=(0, 1)),
            (wanted, *_curves(found, along, label)),
        )
        for along in varied
    ]
    return [Section(TOPIC, GROUP, findings, figures, tables={"power": rows})]


def run_power(given: Sequence[Result] | None, settings: PowerSettings, monitor: Monitor) -> None:
    if settings.detect in ("contrast", "test") and len(settings.methods.items) > 1:
        raise Refusal("These models are fitted by different analyses. Choose one for all.")
    run_study(given, settings, monitor, partial(_score, settings), partial(_report, settings))
