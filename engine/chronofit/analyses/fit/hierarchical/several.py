"""Rival hierarchical models in one job: each fitted in turn, and then compared."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from chronofit.analyses.fit.hierarchical.comparison import (
    TOPIC,
    comparison_page,
    evidence_in,
    incomparable,
)
from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.hierarchy.options import Estimation
from chronofit.results import GROUP, Section, skipped


def fit_several(
    fits: Mapping[str, ModelFit[Any]],
    parameters: Mapping[str, set[str]],
    settings: Estimation,
    monitor: Monitor,
) -> None:
    """Both mappings are by the model's name. One that is refused does not stop the others."""
    published, refusals = {}, []

    def publish(name: str, section: Section) -> None:
        """With several models, pages and rows say whose they are."""
        if len(fits) > 1:
            title, tables = fits[name].topic, section.tables.items()
            topic = title if section.topic == title else f"{title}: {section.topic.lower()}"
            rows = {table: [{"model": name, **row} for row in part] for table, part in tables}
            section = replace(section, topic=topic, tables=rows)
        published[section.key] = section
        monitor.on_section(section)

    for name, fit in fits.items():
        foreign = set().union(*parameters.values()) - parameters[name]
        part = replace(monitor.part(1 / len(fits)), on_section=partial(publish, name))
        try:
            fit.run(part, replace(settings, priors=settings.priors.without(foreign)))
        except Refusal as refusal:
            refusals.append(refusal)
            if len(refusals) == len(fits):
                raise
            monitor.publish(skipped(fit.topic, GROUP, str(refusal)))
    models = {fits[name].topic: it for (_, name), it in evidence_in(published.values()).items()}
    if len(models) > 1 and (reason := incomparable(models)):
        monitor.publish(skipped(TOPIC, GROUP, reason))
    elif len(models) > 1:
        monitor.publish(comparison_page(models))
