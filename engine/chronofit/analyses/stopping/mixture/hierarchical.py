"""MMS and its rivals as hierarchical models, one after another, and their comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from chronofit.analyses.fit.hierarchical.comparison import (
    comparison_page,
    evidence_in,
    incomparable,
)
from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.stopping.mixture.analysis import restore_mixtures
from chronofit.analysis import Generative
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.hierarchy.options import Estimation
from chronofit.models.mixture.models import MODELS
from chronofit.models.mixture.settings import TITLES, MixtureSettings
from chronofit.models.mixture.task import GoIgnore
from chronofit.results import Fit, Section
from chronofit.trials.table import Trials


@dataclass(frozen=True)
class MixtureOptions(Estimation, MixtureSettings):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hierarchical and self.method != "likelihood":
            raise Refusal("A hierarchical fit needs the likelihood as its estimator, not moments.")


def restore_either(
    trials: Trials, settings: MixtureOptions, fits: Mapping[str, Fit]
) -> Mapping[str, Generative]:
    """For `Analysis.restore`. The two kinds of fit save different coefficients."""
    if not settings.hierarchical:
        return restore_mixtures(trials, settings, fits)
    task = GoIgnore(trials, MODELS[next(iter(fits.values())).model], settings)
    return ModelFit(task, "", "wald", 0).restore(fits)


def fit_hierarchically(trials: Trials, settings: MixtureOptions, monitor: Monitor) -> None:
    names, published = settings.fitted_models, {}
    tasks = {name: GoIgnore(trials, MODELS[name], settings) for name in names}
    known = {item.name for task in tasks.values() for item in task.parameters}

    def publish(name: str, section: Section) -> None:
        """With several models, pages and rows say whose they are."""
        if len(names) > 1:
            title, tables = TITLES[name], section.tables.items()
            topic = title if section.topic == title else f"{title}: {section.topic.lower()}"
            rows = {table: [{"model": name, **row} for row in part] for table, part in tables}
            section = replace(section, topic=topic, tables=rows)
        published[section.key] = section
        monitor.on_section(section)

    for name, task in tasks.items():
        foreign = known - {item.name for item in task.parameters}
        part = replace(monitor.part(1 / len(names)), on_section=partial(publish, name))
        fit = ModelFit(task, TITLES[name], "wald", settings.resamples)
        fit.run(part, replace(settings, priors=settings.priors.without(foreign)))
    models = {TITLES[name]: it for (_, name), it in evidence_in(published.values()).items()}
    if len(models) > 1 and not incomparable(models):
        monitor.publish(comparison_page(models))
