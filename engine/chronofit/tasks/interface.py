"""The two halves of any fit: a model, which has no data, and a task, which has no model's maths.

Each kind of data has a subclass of both. Its `Model` adds the density and the simulator in the
form that those data need, and its `Task` joins a model and a participant in a `Likelihood`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from numpy.typing import ArrayLike

from chronofit.core.arrays import Ints
from chronofit.core.figures import Figure
from chronofit.designs.parameters import Constraint, Derived, Parameter, Values
from chronofit.inference.fitted import Fitted
from chronofit.inference.likelihood import Likelihood
from chronofit.results import Finding, Row
from chronofit.trials.table import Trials

Data = TypeVar("Data")
"""One participant's trials, as the task has prepared them."""
Start = Mapping[str, ArrayLike]
"""By parameter, one value or one for each trial. Any that is missing starts at its default."""


class Model(ABC, Generic[Data]):
    name: str
    """The `model` column of the tables."""
    title: str
    parameters: Sequence[Parameter]
    constraints: Sequence[Constraint] = ()
    """Beyond each parameter's own bounds."""
    ridge: str = ""
    """A bounded parameter that runs along the likelihood's ridge, if it has a long one."""
    step: float = 1e-6
    """For numerical gradients, as a share of a parameter's scale. A rough density needs more."""

    def parameters_for(self, data: Data) -> Sequence[Parameter]:
        """With the scales and bounds that suit these trials."""
        return self.parameters

    def derived(self, parameters: Sequence[Parameter]) -> Sequence[Derived]:
        return ()

    @abstractmethod
    def starts(self, data: Data) -> Sequence[Start]:
        """Values to search from. They need not suit the designs or the constraints."""

    def warnings(self, values: Values, data: Data) -> Sequence[str]:
        """Reasons to distrust a fit that only this model knows, in a few words each."""
        return ()


class Task(ABC):
    """One study's trials, prepared for a model. Its decisions are the same for everyone."""

    trials: Trials
    colours: Mapping[str, int] = {}
    """Of the conditions."""
    python_seconds: float = 0.02
    """About what one participant's fit spends outside kernels. It decides about processes."""

    @abstractmethod
    def likelihood(self, rows: Ints) -> Likelihood:
        """For the participant who has these rows. Raises a Refusal if they cannot be fitted."""

    @abstractmethod
    def conventions(self, rows: Ints | slice) -> Finding:
        """How these trials were coded, and why any were not fitted."""

    @abstractmethod
    def trials_used(self, rows: Ints) -> Mapping[str, Sequence[Row]]:
        """The table that accounts for each of a participant's trials."""

    @abstractmethod
    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        """The group's data against its fits."""
