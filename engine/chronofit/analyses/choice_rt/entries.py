"""The catalogue's entries for a model of choices and times: a fit, an explorer and a simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chronofit.analyses.choice_rt import explorer
from chronofit.analyses.choice_rt.fit import ChoiceRTAnalysis
from chronofit.analyses.fit.hierarchical.methods import REFERENCES
from chronofit.analysis import About, Analysis, Simulator
from chronofit.core.monitor import Monitor
from chronofit.designs.fields import design_field, with_fields
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.trials.table import Trials

Entry = Analysis[Any, Any] | Simulator[Any]


def fit_entry(analysis: ChoiceRTAnalysis, warm: Callable[[], object]) -> Analysis[Any, Any]:
    model = analysis.model

    def free_parameters(settings: Any, trials: Trials) -> int:
        return analysis.free_parameters(trials, settings)

    def run(trials: Trials, settings: Any, monitor: Monitor) -> None:
        analysis.fit(trials, settings).run(monitor, settings)

    fields = map(design_field, analysis.designed)
    return Analysis(
        model.name,
        model.title,
        model.summary,
        with_fields(analysis.options, fields, free_parameters=free_parameters),
        run,
        unmet=analysis.unmet,
        shared=analysis.shared,
        restore=lambda trials, settings, fits: analysis.fit(trials, settings).restore(fits),
        warm=warm,
        finds=analysis.finds,
        about=About(
            analysis.manual, analysis.methods, (model.reference, *analysis.references, *REFERENCES)
        ),
    )


def entries(analysis: ChoiceRTAnalysis, example: str = "") -> list[Entry]:
    """`example` names the simulator's default study in the window's menu."""
    model = analysis.model
    simulation = analysis.simulation.for_model(model)
    exploration = explorer.settings_of(analysis.designed, analysis.exploration)

    def warm() -> None:
        analysis.explore(exploration())
        simulation().draw(1, np.random.default_rng(0))

    explained = (
        f"We computed the predictions of {model.noun} ({model.reference}) for set parameters."
    )
    return [
        fit_entry(analysis, warm),
        Analysis(
            f"{model.name}-explorer",
            f"Explore {model.noun}",
            "Move the parameters, and watch the predicted choices and times.",
            exploration,
            lambda _, settings, monitor: monitor.publish(analysis.explore(settings)),
            takes="nothing",
            preview=lambda _, settings, __: analysis.explore(settings),
            about=About(analysis.manual, lambda _: explained, (model.reference,)),
        ),
        Simulator(
            model.name,
            model.title,
            simulation,
            simulation.draw,
            trials=1000,
            participants=12,
            example=example,
            stands_for={model.name: ()},
        ),
    ]


def model_entries(model: ChoiceRTModel, manual: str, example: str = "") -> list[Entry]:
    """For a model that has no options of its own. `manual` is its page."""
    return entries(ChoiceRTAnalysis(model, manual), example)
