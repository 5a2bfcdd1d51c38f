"""The `between` command: Test effects for the pairs of levels of a split, and nothing else."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite, nan

import numpy as np

from chronofit.analyses.effects import pages
from chronofit.analyses.effects.differences import MOST_LEVELS, Difference, differences_across_split
from chronofit.analyses.effects.figures import means_figure
from chronofit.analyses.effects.quantities import (
    SHRUNKEN,
    Quantity,
    participant_estimates,
    quantities_of,
)
from chronofit.analyses.effects.sample import AS_IN_ANALYSIS, Pairing
from chronofit.analyses.fit import methods
from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analysis import Analysis
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed, number_text, p_value, uncapitalised
from chronofit.inference.left_out import is_left_out
from chronofit.results import Finding
from chronofit.running.jobs import Result
from chronofit.settings import ExactSettings, setting
from chronofit.trials.study_design import colours_of
from chronofit.trials.table import Trials


@dataclass(frozen=True)
class BetweenSettings(ExactSettings):
    pairing: Pairing = setting(
        "auto",
        "Across a split",
        "Automatic pairs two levels if most participants' names occur in both. Choose "
        "independent if different people share a name across groups.",
        captions={"auto": "paired if the same names"},
        folded=True,
    )
    everyone: bool = setting(
        False,
        "Include those left out",
        "Also uses the participants whom the analysis left out of its group results, such as "
        "those whose SSRT is not valid.",
        folded=True,
    )


def _unmet(results: Sequence[Result]) -> str:
    if len(results) != 1:
        return "Works on one job at a time."
    if is_hierarchical(results[0].sections):
        return f"{SHRUNKEN} Put the column into the fit's designs instead."
    levels = {split for splits in participant_estimates(results[0]).values() for split in splits}
    if not 2 <= len(levels) <= MOST_LEVELS:
        return f"Needs a job with estimates, split into 2 to {MOST_LEVELS} levels ('Split by')."
    return ""


def _figure(
    quantity: Quantity, family: Sequence[Difference], trials: Trials, everyone: bool
) -> Figure:
    ((by, levels),), key = quantity.factors.items(), quantity.key
    values = {
        place: item.estimate
        for place, item in quantity.estimates.items()
        if everyone or not is_left_out(item)
    }
    if all(item.paired for item in family):
        people = list(dict.fromkeys(person for person, _ in values))
        table = [[values.get((person, (level,)), nan) for level in levels] for person in people]
        y, group, colours = np.reshape(table, (-1, len(levels))), [0] * len(people), {"": 0}
    else:
        people, y = [person for person, _ in values], np.array([*values.values()])[:, None]
        group = [levels.index(level) for _, (level,) in values]
        colours = colours_of(trials, [by], levels)
    axes = Axis(by, ticks=levels), Axis(quantity.title, key.unit)
    name = f"between_{key.parameter}"
    return means_figure(name, quantity.title, axes, y, people, np.array(group), colours)


def _left_out(
    quantities: Sequence[Quantity], differences: Sequence[Difference], settings: BetweenSettings
) -> Iterator[Finding]:
    """Names them, and gives the first comparison the other way round."""
    names = {
        f"{person} ({levels[0]})"
        for quantity in quantities
        for (person, levels), item in quantity.estimates.items()
        if is_left_out(item)
    }
    otherwise = ""
    if names:
        other = differences_across_split(quantities[0], settings.pairing, not settings.everyone)[0]
        if isfinite(other.p):
            whom = "Without them" if settings.everyone else f"With those {AS_IN_ANALYSIS}"
            size = f"{number_text(other.mean.estimate)} ({p_value(other.p)})"
            otherwise = f"{whom}, {other.label} in {uncapitalised(quantities[0].title)} is {size}."
    if names and settings.everyone:
        headline = f"Includes those whom the analysis left out: {listed(sorted(names), 12)}."
        yield Finding(headline, otherwise, "doubt")
        otherwise = ""
    yield from pages.left_out_findings([item.sample for item in differences], otherwise)


def compare_levels(results: Sequence[Result], settings: BetweenSettings, monitor: Monitor) -> None:
    job = results[0].job
    assert job.source is not None
    models: dict[str, list[Quantity]] = defaultdict(list)
    for quantity in quantities_of(
        results[0], getattr(settings, "measures", ()), each_condition=True
    ):
        if len(quantity.factors[job.by]) > 1 and not quantity.borrowed:
            models[quantity.key.model].append(quantity)
    if not models:
        raise Refusal("No parameter was estimated at two levels of the split.")
    for model, quantities in models.items():
        families = {
            quantity: differences_across_split(quantity, settings.pairing, settings.everyone)
            for quantity in quantities
        }
        differences = [item for family in families.values() for item in family]
        topic = pages.DIFFERENCES + (f": {model}" if len(models) > 1 else "")
        page = pages.pairs_page(topic, differences, job.by)
        findings = [*page.findings, *_left_out(quantities, differences, settings)]
        figures = [
            _figure(*pair, job.source.chosen, settings.everyone) for pair in families.items()
        ]
        monitor.publish(replace(page, findings=findings, figures=figures))


BETWEEN = Analysis(
    "between",
    "Compare conditions",
    "Differences in each estimate between the conditions or groups of a split job.",
    BetweenSettings,
    compare_levels,
    "results",
    _unmet,
    about=methods.BETWEEN,
    in_window=False,
)
