"""The fixed-point test for a study, and its verdict."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from typing import Literal, NamedTuple

import numpy as np

from chronofit.analyses.stopping.fixed_point import calibration, crossings, figures
from chronofit.analyses.stopping.fixed_point.crossings import Crossed
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.core.words import count, listed, p_value
from chronofit.inference.resampling import FEWEST_RESAMPLES, simulated_p
from chronofit.inference.statistics import LEVEL, anova_bf01, repeated_anova
from chronofit.results import GROUP, Finding, Row, Section, Slider, Test
from chronofit.settings import setting
from chronofit.tasks.stop_signal.study import IgnoreSettings, Person, Study, prepare
from chronofit.tasks.times import extreme, require_variation
from chronofit.trials.table import Trials

TOPIC, TEST = "Fixed point", "fixed-point"
FEWEST_TRIALS, FEWEST_LEVELS, FEWEST_PEOPLE = 5, 3, 3
USUAL_FOR_MIXTURE = 0.2
"""A p below this is too near a rejection to speak for a mixture."""


@dataclass(frozen=True)
class FixedPointSettings(IgnoreSettings):
    rule: Literal["default", "classic"] = setting(
        "default",
        "Crossing rule",
        "Classic gives the numbers of R's fixedpointproperty, but rejects too many true mixtures.",
        captions={"default": "calibrated", "classic": "classic (as in R)"},
    )
    bandwidth: float | None = setting(
        None,
        "Bandwidth",
        "The SD of the smoothing kernel. Automatic is each participant's SD of ignore RTs, or "
        "Silverman's rule under the classic rule.",
        low=1,
        high=100_000,
        unit="ms",
        folded=True,
    )
    points: int = setting(
        512, "Grid points", "At how many RTs a density is found.", low=32, high=8192, folded=True
    )


class _Simulation(NamedTuple):
    """The calibrated p, and how often simulated studies of this design pass the test."""

    p: float
    p_of_shift: float
    """How often a plain shift gives crossings that agree as well."""
    mixtures_pass: float
    shifts_pass: float


def run_fixed_point(trials: Trials, settings: FixedPointSettings, monitor: Monitor) -> None:
    study = prepare(trials, "ignore", settings)
    levels = _levels(study)
    task = partial(_person, study, levels, settings)
    crossed = monitor.part(0.3).each(TOPIC, task, study.people)
    crossed = {name: crossed[name] for name in study.members(crossed)}
    monitor.publish(_group(study, levels, settings, crossed, None))
    if settings.resamples >= FEWEST_RESAMPLES and len(crossed) >= FEWEST_PEOPLE:
        simulation = _simulate(study, levels, settings, crossed, monitor.part(0.7))
        monitor.publish(_group(study, levels, settings, crossed, simulation))


def preview(trials: Trials, settings: FixedPointSettings, shown: Section) -> Section:
    study = prepare(trials, "ignore", settings)
    levels = _levels(study)
    if shown.participant != GROUP:
        return _person(study, levels, settings, study.people[shown.participant])[0]
    crossed = {}
    for name in study.members(study.people):
        checkpoint()
        with suppress(Refusal):
            crossed[name] = _cross(study, levels, settings, study.people[name])
    if not crossed:
        raise Refusal("No participant's densities cross at this bandwidth.")
    return _group(study, levels, replace(settings, resamples=0), crossed, None)


def _levels(study: Study) -> list[int]:
    """Those at which at least half of the participants have enough trials."""
    size = len(study.delays.names)
    counts = [np.bincount(one.level, minlength=size) for one in study.people.values()]
    counts = [row for row in counts if row.any()] or counts
    levels = np.flatnonzero((np.array(counts) >= FEWEST_TRIALS).mean(axis=0) >= 0.5).tolist()
    if len(levels) < FEWEST_LEVELS:
        raise Refusal(
            f"The fixed-point test needs ignore trials at {FEWEST_LEVELS} or more delays, with at "
            f"least {FEWEST_TRIALS} usable responses for each participant at each. These data "
            f"have that at {len(levels) or 'none'}."
        )
    return list(levels)


def _cross(study: Study, levels: list[int], settings: FixedPointSettings, one: Person) -> Crossed:
    samples = [one.at(level) for level in levels]
    if few := [study.delays.labels[at] for at in levels if len(one.at(at)) < FEWEST_TRIALS]:
        raise Refusal(
            f"The fixed-point test needs {FEWEST_TRIALS} usable ignore responses at every delay, "
            f"and there are fewer at: {listed(few)}."
        )
    require_variation(one.rt_ms, "ignore RTs")
    if extreme(one.rt_ms):
        raise Refusal(
            "A few ignore RTs lie so far out that the others fall between the points of the grid, "
            "or under one bandwidth. Screen them out."
        )
    rule = crossings.by_classic_rule if settings.rule == "classic" else crossings.by_default_rule
    crossed = rule(samples, settings.bandwidth, settings.points)
    if np.isnan(crossed.used).any():
        raise Refusal(
            "Two of the densities do not cross: they are the same, or the grid is coarse."
        )
    return crossed


def _slider(bandwidth: float, spread: float) -> list[Slider]:
    low, high = max(1.0, min(spread / 20, bandwidth)), max(2 * spread, bandwidth, 2.0)
    return [Slider("bandwidth", bandwidth, low, high)]


def _person(
    study: Study, levels: list[int], settings: FixedPointSettings, person: Person, _: object = None
) -> tuple[Section, Crossed]:
    crossed = _cross(study, levels, settings, person)
    names = figures.pair_names([study.delays.names[level] for level in levels])
    rows: list[Row] = []
    step = crossed.x[1] - crossed.x[0]
    for name, used, every in zip(names, crossed.used, figures.every_crossing(crossed), strict=True):
        others = every[np.abs(every - used) > step]
        rows.append({"pair": name, "crossing_ms": used, "used": 1})
        rows += [{"pair": name, "crossing_ms": other, "used": 0} for other in others]
    finding = Finding(
        f"The densities cross between {crossed.used.min():.0f} and {crossed.used.max():.0f} ms.",
        "Mixtures of the same two densities would all cross at one point, but one participant's "
        f"crossings are noisy: the test is the group's. Bandwidth {crossed.bandwidth:.0f} ms.",
    )
    axis = Axis("Response time", "ms")
    section = Section(
        TOPIC,
        findings=[finding],
        figures=figures.density_figures(crossed, levels, study.delays.labels, axis),
        tables={"crossings": rows},
        sliders=_slider(crossed.bandwidth, float(person.rt_ms.std())),
    )
    return section, crossed


def _samples(study: Study, levels: list[int], names: list[str]) -> list[list[Floats]]:
    return [[study.people[name].at(level) for level in levels] for name in names]


def _simulate(
    study: Study,
    levels: list[int],
    settings: FixedPointSettings,
    crossed: dict[str, Crossed],
    monitor: Monitor,
) -> _Simulation:
    names = list(crossed)
    samples = _samples(study, levels, names)
    bandwidth = settings.bandwidth if settings.rule == "default" else None
    nulls = calibration.nearest_mixtures(samples, bandwidth)
    means_ms = np.mean([[sample.mean() for sample in person] for person in samples], axis=0)

    def simulate(at: int) -> tuple[Floats, Floats, Floats]:
        generator, go_ms = monitor.generator(TOPIC, names[at]), study.people[names[at]].go_ms
        designs = calibration.design_crossings(samples[at], go_ms, means_ms, bandwidth, generator)
        return calibration.null_crossings(nulls[at], generator), *designs

    people = list(monitor.map(simulate, range(len(names))))
    generator = monitor.generator(TOPIC, "studies")
    null, mixture, shift = (
        calibration.study_p_values(draws, settings.resamples, generator)
        for draws in zip(*people, strict=True)
    )
    observed = repeated_anova(np.array([one.used for one in crossed.values()]), corrected=True).p
    # A study of such mixtures would be calibrated on itself, not on the present data.
    critical = np.quantile(np.nan_to_num(mixture, nan=1), LEVEL)
    passing = (float(np.mean(~(p < critical))) for p in (mixture, shift))
    return _Simulation(
        simulated_p(-float(observed), -null), simulated_p(float(observed), shift), *passing
    )


def _group(
    study: Study,
    levels: list[int],
    settings: FixedPointSettings,
    crossed: dict[str, Crossed],
    simulation: _Simulation | None,
) -> Section:
    used = np.array([one.used for one in crossed.values()])
    x, densities = figures.mean_densities(list(crossed.values()))
    bandwidth = float(np.mean([one.bandwidth for one in crossed.values()]))
    mean = Crossed(x, densities, bandwidth, crossings.main_crossings(densities[None], x)[0])
    axis = Axis("Response time, aligned on each mean", "ms")
    drawn = figures.density_figures(mean, levels, study.delays.labels, axis, "Main crossing")
    spread = float(np.mean([study.people[name].rt_ms.std() for name in crossed]))
    section = Section(TOPIC, figures=drawn, sliders=_slider(bandwidth, spread))
    if len(crossed) < FEWEST_PEOPLE:
        need = f"The fixed-point test needs {FEWEST_PEOPLE} participants or more."
        finding = Finding(need, f"Only {len(crossed)} could be used.", "doubt")
        return replace(section, findings=[finding], tests=[Test(TEST, need)])

    classic = settings.rule == "classic"
    f, df1, df2, p = map(float, repeated_anova(used, corrected=not classic))
    means = np.array(
        [list(map(np.mean, person)) for person in _samples(study, levels, list(crossed))]
    )
    delay_effect_p = float(repeated_anova(means, corrected=True).p)
    statistic, bf01 = f"F({df1:.3g}, {df2:.4g}) = {f:.2f}", nan
    if classic:
        bf01 = anova_bf01(used)
        verdict = _verdict(p, delay_effect_p, None)
        numbers = (
            f"{statistic}, {p_value(p)}, BF01 = {bf01:.3g}. Classic rule, whose p and Bayes factor "
            "both speak against about a quarter of true mixtures."
        )
    elif simulation:
        p = simulation.p
        verdict = _verdict(p, delay_effect_p, simulation)
        numbers = f"{statistic}, {p_value(p)} from {settings.resamples:,} simulated mixtures."
    else:
        state = "is under way" if settings.resamples >= FEWEST_RESAMPLES else "was skipped"
        verdict = Finding(f"The fixed-point test needs its calibration, which {state}.")
        numbers, p = f"{statistic}.", nan
    detail = " ".join(filter(None, [numbers, verdict.detail, _coverage(study, levels, crossed)]))
    findings, shares = [replace(verdict, detail=detail)], []
    if simulation:
        shares = [{name: getattr(simulation, name) for name in ("mixtures_pass", "shifts_pass")}]
        if not classic:
            findings.append(_design(simulation))
    return replace(
        section,
        findings=findings,
        figures=[*drawn, figures.crossing_figure(used, list(crossed), levels)],
        tests=[Test(TEST, verdict.headline, "", f, df1, df2, p, bf01)],
        tables={"fixed_point_design": shares},
    )


def _verdict(p: float, delay_effect_p: float, simulation: _Simulation | None) -> Finding:
    """Agreeing crossings speak for a mixture only if a plain shift would seldom give them."""
    if np.isnan(p):
        return Finding("The crossings do not vary, so they cannot be tested.", tone="doubt")
    if p < LEVEL:
        return Finding(
            "The densities of ignore RTs have no common fixed point.",
            "That speaks against a mixture of two fixed densities, but not against MMS, whose "
            "slow component moves with the delay.",
        )
    if not delay_effect_p < LEVEL:
        return Finding(
            "The fixed-point test says nothing here: no effect of delay was detected.",
            f"Mean ignore RT by delay: {p_value(delay_effect_p)}.",
            "doubt",
        )
    if (
        simulation
        and p > USUAL_FOR_MIXTURE
        and simulation.p_of_shift < LEVEL
        and simulation.shifts_pass <= 0.5
    ):
        return Finding(
            "The densities cross as a mixture's do, and closer together than a plain shift's.",
            f"Against simulated shifts, {p_value(simulation.p_of_shift)}.",
        )
    return Finding("A fixed point is not rejected, but that is no evidence for a mixture.")


def _coverage(study: Study, levels: list[int], crossed: dict[str, Crossed]) -> str:
    notes = []
    if absent := [name for name in study.people if name not in crossed]:
        notes.append(f"Without {count(len(absent), 'participant')} ({listed(absent)}).")
    if rare := [name for at, name in enumerate(study.delays.labels) if at not in levels]:
        notes.append(f"Too few trials to use: {listed(rare)}.")
    return " ".join(notes)


def _design(simulation: _Simulation) -> Finding:
    detail = (
        f"Simulated from these RTs and trial counts, {simulation.mixtures_pass:.0%} of mixtures "
        f"and {simulation.shifts_pass:.0%} of plain shifts pass the calibrated test."
    )
    if simulation.shifts_pass <= 0.2:
        return Finding("This design can tell a mixture from a shift.", detail)
    how = "only sometimes" if simulation.shifts_pass <= 0.5 else "seldom"
    return Finding(f"This design can {how} tell a mixture from a shift.", detail, "doubt")
