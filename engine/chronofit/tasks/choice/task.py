"""What every experiment with two choices and no response times shares."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import pandas as pd

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Parameter
from chronofit.results import Row
from chronofit.tasks.choice.likelihood import ChoiceLikelihood
from chronofit.tasks.choice.model import ChoiceModel, Session
from chronofit.tasks.interface import Task
from chronofit.tasks.usage import Usage
from chronofit.trials.table import fingerprint


def designs_of(settings: object, parameters: Iterable[Parameter]) -> dict[str, Design]:
    """Those that the settings give. The automatic ones are left out."""
    given = {item.name: getattr(settings, item.setting or item.name, None) for item in parameters}
    return {name: design for name, design in given.items() if design}


class ChoiceTask(Task):
    model: ChoiceModel[Any, Any]
    lapse: Parameter
    """The share of trials that are answered at random."""
    designs: Mapping[str, Design]
    usage: Usage

    @abstractmethod
    def session(self, rows: Ints) -> Session[Any]:
        """Of these rows, all of them used."""

    def with_model(self, model: ChoiceModel[Any, Any]) -> Self:
        other = copy.copy(self)
        other.model = model
        return other

    def likelihood(self, rows: Ints) -> ChoiceLikelihood:
        session = self.session(used := self.usage.enough(rows))
        if session.upper.all() or not session.upper.any():
            raise Refusal("The same response was given on every trial.")
        parameters = (*self.model.parameters_for(session), self.lapse)
        layout = Layout(parameters, self.designs, self.trials.take(used))
        if len(used) <= layout.k:
            raise Refusal(f"{len(used)} trials are too few for {layout.k} parameters.")
        return ChoiceLikelihood(self.model, session, layout, self.fingerprint(used))

    def fingerprint(self, rows: Ints) -> str:
        """Of the answers as the table has them, so that it does not depend on their coding."""
        answers = self.trials.frame["response" if self.trials.has("response") else "correct"]
        return fingerprint([pd.factorize(answers.iloc[rows])[0].astype(float)])

    def trials_used(self, rows: Ints) -> Mapping[str, Sequence[Row]]:
        return self.usage.table(rows)
