"""Free-response trials: their times, their deadlines, and the values of their alternatives."""

import re
from functools import cached_property

import numpy as np

from chronofit.analyses.lca.report import LAMBDA
from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis
from chronofit.core.words import count, listed
from chronofit.designs.design import Design
from chronofit.designs.formula import Variable
from chronofit.tasks.choice_rt.observations import ALLOWED, observe
from chronofit.tasks.coding import code
from chronofit.tasks.timed_choice.settings import FreeSettings, numeric_columns
from chronofit.tasks.timed_choice.study import Groups, Study, advantage_design
from chronofit.trials.table import Trials

_VALUE = re.compile(
    r"(.*(?:rating|value|worth|val|input|evidence|liking)[_ .]?)(.+)", re.IGNORECASE
)
_SHARED = ("gain", "inputs", "leak", "inhibition", "threshold", "ter", "st", "noise", "lapses")
RANKS = ("Best", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth")


def value_columns(trials: Trials) -> tuple[str, ...]:
    """Columns such as rating1 and rating2, if their endings are the responses."""
    responses = (
        Variable("response", factor=True).read(trials).names if trials.has("response") else ()
    )
    numeric = numeric_columns(trials)
    for stem in dict.fromkeys(found[1] for found in map(_VALUE.fullmatch, numeric) if found):
        names = tuple(stem + response for response in responses)
        if len(names) > 1 and set(names) <= set(numeric):
            return names
    return ()


class FreeStudy(Study):
    def __init__(self, trials: Trials, settings: FreeSettings) -> None:
        columns = settings.values or (() if settings.upper else value_columns(trials))
        units = settings.alternatives or len(columns) or None
        reads_stimulus = settings.advantage is None or any(
            item.column == "stimulus" for item in settings.advantage.variables
        )
        coding = code(
            trials,
            settings.upper,
            units,
            race=True,
            signed=bool(columns),
            reads_stimulus=reads_stimulus,
        )
        if wrong := [name for name in columns if name not in numeric_columns(trials)]:
            raise Refusal(f"There is no column of numbers called {listed(wrong)}.")
        if columns and (coding.accuracy or len(columns) != coding.alternatives):
            raise Refusal("Values need one column for each response, and a unit for each.")
        if settings.method == "linear" and coding.alternatives > 2:
            raise Refusal(
                f"The linear reduction takes two alternatives, not {coding.alternatives}."
            )
        first, *others = coding.outcomes
        self.advantages = [
            (f"advantage_{name}", f"Input of {name} minus input of {first}") for name in others
        ]
        if len(others) == 1:
            self.advantages = [("advantage", self.advantages[0][1])]
        usual = Design.parse("0") if columns else advantage_design(trials, coding)
        designs = {name: settings.advantage or usual for name, _ in self.advantages}
        designs |= {name: getattr(settings, name) for name in _SHARED} | {LAMBDA: settings.net_leak}
        self.observed, reasons = observe(trials, coding, settings.deadline)
        super().__init__(trials, coding, designs, reasons, map(Variable, columns))
        worth = np.array([trials.numbers(name) for name in columns]).reshape(-1, len(trials)).T
        self.worth = worth - worth[self.used].mean() if columns else worth
        """Each alternative's value less the grand mean, [trial, unit]."""
        self.worth_sd = float(self.worth[self.used].std()) if columns else 1.0
        if not self.worth_sd:
            raise Refusal(f"The values in {listed(columns)} are all the same.")
        pooled = [coding.alternatives - 1, 1] if coding.accuracy else [1] * coding.alternatives
        self.blind = np.array(pooled) / coding.alternatives
        """The chance of each outcome for a blind guess."""

    @property
    def convention(self) -> str:
        late = int((self.used & self.observed.censored).sum())
        said = ["Times are in seconds."]
        said += [f"Inputs follow {listed(item.column for item in self.split)}."] * bool(self.split)
        said += [f"In all, {count(late, 'trial')} fitted as past the deadline."] * bool(late)
        if self.observed.windows.cut:
            said.append(ALLOWED)
        return " ".join(said)

    @property
    def labels(self) -> tuple[str, ...]:
        """Of the outcomes as they are plotted: by rank, if the alternatives have values."""
        return RANKS[: self.coding.alternatives] if self.split else self.coding.labels

    def order(self, rows: Ints) -> Ints:
        """The outcome that each label stands for, [trial, label]."""
        if self.split:
            return np.argsort(-self.worth[rows], axis=1, kind="stable")
        return np.tile(np.arange(len(self.labels)), (len(rows), 1))

    @cached_property
    def groups(self) -> Groups:
        if not self.split:
            return self.conditions
        best, units = self.worth.max(axis=1), self.coding.alternatives
        lead = np.round((units * best - self.worth.sum(axis=1)) / (units - 1), 9)
        return Groups.along(lead, self.used, Axis("Best value minus the others' mean"), 6, 5)
