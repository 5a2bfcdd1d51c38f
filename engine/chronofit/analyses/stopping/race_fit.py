"""What the analyses that fit a model of stopping to each participant share."""

from collections.abc import Sequence
from typing import Any

from chronofit.analyses.fit.model_fit import ModelFit
from chronofit.analyses.fit.people import Person
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.designs.design import Design
from chronofit.designs.parameters import Parameter
from chronofit.inference.fitted import Fitted, fit_model
from chronofit.tasks.stop_signal.likelihood import StopSignalLikelihood
from chronofit.tasks.stop_signal.session import IGNORE, STOP
from chronofit.tasks.stop_signal.task import StopSignal

FEWEST_GO, FEWEST_EACH = 30, 5


def designs_of(settings: Any, parameters: Sequence[Parameter]) -> dict[str, Design]:
    return {item.name: getattr(settings, item.name) for item in parameters}


class RaceFit(ModelFit[StopSignal]):
    """Alone, a participant needs more trials than the task asks for."""

    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        likelihood = self.task.likelihood(rows)
        _require_enough(likelihood)
        return Person.of(self.fitted(likelihood), self.section(rows))

    def fitted(self, likelihood: StopSignalLikelihood) -> Fitted:
        return fit_model(likelihood)


def _require_enough(likelihood: StopSignalLikelihood) -> None:
    session = likelihood.session
    go, failed = len(session.go_ms), len(session.responses(STOP))
    stopped = int(session.stop.sum()) - failed
    if go < FEWEST_GO or min(failed, stopped) < FEWEST_EACH:
        raise Refusal(
            f"The race needs {FEWEST_GO} go responses, {FEWEST_EACH} failed stops and "
            f"{FEWEST_EACH} successful ones. There are {go}, {failed} and {stopped}."
        )
    ignored = len(session.responses(IGNORE))
    if likelihood.model.explains_ignoring and ignored < 3 * FEWEST_EACH:
        raise Refusal(f"The model needs {3 * FEWEST_EACH} ignore responses. There are {ignored}.")
