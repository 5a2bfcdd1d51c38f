"""The catalogue's entry for a `ModelFit` whose form comes from its model's parameters."""

from collections.abc import Callable, Iterable
from typing import Any

from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analysis import Analysis
from chronofit.core.monitor import Monitor
from chronofit.designs.fields import design_field, with_fields
from chronofit.designs.parameters import Parameter
from chronofit.inference.hierarchy.options import Estimation
from chronofit.trials.table import Trials


def entry(
    name: str,
    title: str,
    summary: str,
    options: type,
    parameters: Iterable[Parameter],
    fit: Callable[[Trials, Any], ModelFit[Any]],
    **details: Any,
) -> Analysis[Any, Any]:
    """`details` are further fields of `Analysis`."""

    def run(trials: Trials, settings: Any, monitor: Monitor) -> None:
        fit(trials, settings).run(monitor, settings if isinstance(settings, Estimation) else None)

    return Analysis(
        name,
        title,
        summary,
        with_fields(options, map(design_field, parameters)),
        run,
        restore=lambda trials, settings, fits: fit(trials, settings).restore(fits),
        **details,
    )
