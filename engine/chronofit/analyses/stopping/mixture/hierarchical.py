"""MMS and its rivals as hierarchical models, one after another, and their comparison."""

from collections.abc import Mapping
from dataclasses import dataclass

from chronofit.analyses.fit.hierarchical.several import fit_several
from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.stopping.mixture.analysis import restore_mixtures
from chronofit.analysis import Generative
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.hierarchy.options import Estimation
from chronofit.models.mixture.models import MODELS
from chronofit.models.mixture.settings import TITLES, MixtureSettings
from chronofit.models.mixture.task import GoIgnore
from chronofit.results import Fit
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
    tasks = {name: GoIgnore(trials, MODELS[name], settings) for name in settings.fitted_models}
    fits = {
        name: ModelFit(it, TITLES[name], "wald", settings.resamples) for name, it in tasks.items()
    }
    parameters = {name: {item.name for item in task.parameters} for name, task in tasks.items()}
    fit_several(fits, parameters, settings, monitor)
