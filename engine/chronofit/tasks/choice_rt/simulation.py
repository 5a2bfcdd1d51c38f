"""The simulator that any model of choices and response times gets."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.core.errors import Refusal
from chronofit.designs.fields import value_field, with_fields
from chronofit.designs.parameters import Constraint, Values
from chronofit.settings import setting
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.points import Setup
from chronofit.tasks.coding import MOST_ALTERNATIVES, code
from chronofit.tasks.simulated import Adopter, Disturbed, usual_deadline
from chronofit.trials.table import Trials

_KEYS = pd.array([str(key) for key in range(MOST_ALTERNATIVES)], dtype="str")


def values_of(model: ChoiceRTModel, settings: object) -> Values:
    """From settings that are named like its parameters. Each condition is a cell."""
    rows = [np.atleast_1d(getattr(settings, item.name)) for item in model.parameters]
    if len({len(row) for row in rows} - {1}) > 1:
        raise Refusal("Give each parameter one value, or one for each of the same conditions.")
    index = {item.name: at for at, item in enumerate(model.parameters)}
    return Values(np.array(np.broadcast_arrays(*rows), dtype=float), index)


def shortfall(constraint: Constraint, values: Values) -> float:
    """How far the values are from meeting it. Negative if they do."""
    total = sum(weight * values[name] for name, weight in constraint.weights.items())
    return float(np.max(constraint.low - total))


@dataclass(frozen=True)
class Simulation(Disturbed):
    """`for_model` adds a setting for each parameter."""

    model: ClassVar[ChoiceRTModel]

    @classmethod
    def for_model(cls, model: ChoiceRTModel) -> type["Simulation"]:
        fields = [
            value_field(item, model.example.get(item.name, (item.default,)))
            for item in model.parameters
        ]
        return with_fields(cls, fields, model=model, shown=model.drift)

    def __post_init__(self) -> None:
        values = self.values
        for constraint in self.model.constraints_for(values.index, self.setup):
            if shortfall(constraint, values) > 1e-12:
                raise Refusal(f"These values are not possible: {constraint.rule}.")

    @property
    def values(self) -> Values:
        return values_of(self.generator, self)

    @property
    def generator(self) -> ChoiceRTModel:
        """The form of the model that these settings choose."""
        return self.model

    @property
    def setup(self) -> Setup:
        return Setup()

    def draw(self, trials: int, random: np.random.Generator) -> pd.DataFrame:
        """Conditions take turns. Where drift differs between them, it is the `stimulus`."""
        values, setup = self.values, self.setup
        conditions = values.matrix.shape[1]
        condition = np.arange(trials) % conditions
        seconds, choice = self.generator.simulate(values, condition, setup, random)
        columns: dict[str, Any] = {"rt_ms": 1000 * seconds, "response": _KEYS.take(choice)}
        if setup.pooled:
            right = random.integers(setup.alternatives, size=trials)
            wrong = (right + random.integers(1, setup.alternatives, trials)) % setup.alternatives
            columns["response"] = _KEYS.take(np.where(choice, right, wrong))
            columns["correct"] = choice.astype(float)
        if np.ptp(drift := values[self.model.drift]):
            columns["stimulus"] = drift[condition]
        if conditions > 1:
            names = [f"c{number + 1}" for number in range(conditions)]
            columns["condition"] = pd.array(names, dtype="str").take(condition)
        return pd.DataFrame(columns, copy=False)

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        values = self.values
        rows: dict[str, ArrayLike] = {x: np.resize(values[x], len(frame)) for x in values.index}
        return rows | {"guesses": self.fast, "lapses": self.slow}

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        deadline = settings.deadline or usual_deadline(trials)

        def adopt(values: dict[str, float]) -> dict[str, object]:
            stray, gamma = 1 - values.pop("pi", 1), np.nan_to_num(values.pop("gamma", 0))
            fast = values.pop("guesses", stray * gamma)
            slow = values.pop("lapses", stray * (1 - gamma))
            return {"deadline": deadline, "fast": fast, "slow": slow}

        return adopt


@dataclass(frozen=True)
class RaceSimulation(Simulation):
    """The last accumulator is the correct one, unless a parameter tells the responses apart."""

    alternatives: int = setting(
        2, "Alternatives", "How many responses compete.", low=2, high=MOST_ALTERNATIVES
    )

    @property
    def setup(self) -> Setup:
        values, model = self.values, self.model
        biased = any((values[x] != value).any() for x, value in model.held(accuracy=True).items())
        return Setup(self.alternatives, not (biased or (values[model.drift] < 0).any()))

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        coding = code(trials, settings.upper, settings.alternatives, race=True)
        if len(coding.outcomes) > 2:
            raise Refusal(
                "In this fit each response has a drift of its own. Simulate it at its own trials."
            )
        adopt = super().from_fit(trials, settings)
        return lambda values: {**adopt(values), "alternatives": coding.alternatives}
