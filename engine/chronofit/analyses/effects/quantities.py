"""A finished job's participant-level estimates, and the factors along which they differ."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from chronofit.analyses.describe.measures import OBSERVED, SHARES, TITLES
from chronofit.core.errors import Refusal
from chronofit.designs.design import MOST_LISTED, Design, cells_of
from chronofit.designs.formula import Variable
from chronofit.inference.fitted import BORROWED, FIXED
from chronofit.results import GROUP, Estimate
from chronofit.running.jobs import Job, Result
from chronofit.settings import describe
from chronofit.trials.study_design import design_of
from chronofit.trials.table import Trials

SHRUNKEN = (
    "A hierarchical fit draws each participant's estimates towards the group, so they are not "
    "independent, and tests or correlations of them would mislead."
)
CONDITION = "condition"
"""The factor of estimates whose conditions are not the levels of any columns."""
NUISANCES = ("sv", "sw", "sz", "st", "sd_ter", "sd_start", "guesses", "lapses")
"""Fitted so that the others come out right. They are tested if named, or if they vary."""
RATING_STEP = "step_"
"""The names of meta-d's many criteria begin so. They are tested only if named."""
_POOLED_MODELS = ("-random", "-shared")

Levels = tuple[str, ...]


class Key(NamedTuple):
    """What an estimate is of."""

    model: str
    parameter: str
    condition: str
    unit: str

    @property
    def name(self) -> str:
        return self.parameter + (f" ({self.condition})" if self.condition else "")


def participant_estimates(result: Result) -> dict[Key, dict[str, dict[str, Estimate]]]:
    """The free estimates that are each participant's own, by level of the split and participant.

    Those that were drawn towards the group are left out, so that no tool can test them.
    """
    estimates: dict[Key, dict[str, dict[str, Estimate]]] = defaultdict(lambda: defaultdict(dict))
    for section in result.sections:
        for item in section.estimates if section.participant != GROUP else ():
            if not (FIXED in item.flags or item.shrunken or item.model.endswith(_POOLED_MODELS)):
                key = Key(item.model, item.parameter, item.condition, item.unit)
                estimates[key][section.split][section.participant] = item
    return estimates


@dataclass(frozen=True, eq=False)
class Quantity:
    """One thing to test: a parameter in all of its conditions, or one coefficient of a design."""

    key: Key
    title: str
    factors: Mapping[str, Levels]
    """The levels of each, in order. The job's split, if it has one, is the first."""
    estimates: Mapping[tuple[str, Levels], Estimate]
    """By participant, and by level of each factor."""

    @property
    def is_slope(self) -> bool:
        first = next(iter(self.estimates.values()))
        return first.coefficient and not first.condition.startswith("intercept")

    @property
    def borrowed(self) -> bool:
        """Whether most values say more about the whole study than about their participant."""
        return bool(np.mean([BORROWED in item.flags for item in self.estimates.values()]) > 0.5)

    @property
    def shown_as(self) -> tuple[float, str]:
        """What a page multiplies the values by, and the unit that it then names, if any."""
        if self.key.model == OBSERVED and self.key.parameter in SHARES:
            return 100, "%"
        return 1, self.key.unit if self.key.unit in ("s", "ms") else ""

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.shown_as[1]})" if self.shown_as[1] else self.title

    def at(self, factor: str, levels: Sequence[str]) -> "Quantity":
        """With only these levels of one factor."""
        place = list(self.factors).index(factor)
        estimates = {key: item for key, item in self.estimates.items() if key[1][place] in levels}
        return replace(self, factors={**self.factors, factor: tuple(levels)}, estimates=estimates)


def quantities_of(
    result: Result, wanted: Sequence[str] = (), *, each_condition: bool = False
) -> list[Quantity]:
    """Of the `wanted` parameters, or else of all that are not merely descriptive.

    With `each_condition`, the split is the only factor.
    """
    everything = participant_estimates(result)
    known = dict.fromkeys(key.parameter for key in everything)
    if unknown := [name for name in wanted if name not in known]:
        raise Refusal(f"There is no '{unknown[0]}' here. There are: {', '.join(known)}.")
    first = {key: next(iter(next(iter(it.values())).values())) for key, it in everything.items()}
    descriptive = {key for key, it in first.items() if it.descriptive and BORROWED not in it.flags}
    main = {key.parameter for key in first.keys() - descriptive}
    regressions = {key[:2] for key, item in first.items() if item.coefficient}
    members: dict[tuple[Key, bool], list[Key]] = defaultdict(list)
    for key, item in first.items():
        if wanted and key.parameter not in wanted:
            continue
        if key in descriptive and (not wanted or key.parameter in main):
            continue
        if key.parameter.startswith(RATING_STEP) and not wanted:
            continue
        if key.parameter in NUISANCES and not (wanted or key.condition or each_condition):
            continue
        if each_condition or item.coefficient or not key.condition:
            members[key, False].append(key)
        elif key[:2] not in regressions:  # A regression's cells follow from its coefficients.
            members[key._replace(condition=""), True].append(key)
    job, titles, quantities = result.job, parameter_titles(result), []
    labellings = _Labellings(job)
    for (key, has_conditions), keys in members.items():
        factors: dict[str, Levels] = {}
        cells: Mapping[str, Levels] = {key.condition: ()}
        if has_conditions:
            factors, cells = labellings.factors(key.parameter, [it.condition for it in keys])
        estimates = {
            (name, (split, *cells[it.condition]) if job.by else cells[it.condition]): item
            for it in keys
            for split, people in everything[it].items()
            for name, item in people.items()
        }
        if job.by:
            present = {levels[0] for _, levels in estimates}
            factors = {job.by: tuple(labellings.trials.in_order(job.by, present))} | factors
        title = titles.get(key.parameter, key.parameter)
        title += f" ({key.condition})" if key.condition else ""
        quantities.append(Quantity(key, title, factors, estimates))
    return quantities


def parameter_titles(result: Result) -> dict[str, str]:
    """The field's words for each parameter, as the job's own plots of it have them."""
    titles = dict(TITLES) if result.job.analysis.name == "describe" else {"ssrt": "SSRT"}
    for section in result.sections:
        for figure in section.figures if section.participant == GROUP else ():
            if (name := figure.name.removeprefix("parameter_")) != figure.name:
                titles[name] = figure.title.partition(":")[0].partition(", ")[0]
    return titles


def designs_of(job: Job) -> dict[str, Design]:
    """By setting. Those that are automatic are not among them."""
    kind: type = type(job.settings)
    values = {item.name: getattr(job.settings, item.name) for item in describe(kind)}
    return {name: value for name, value in values.items() if isinstance(value, Design)}


def condition_variables(job: Job, parameter: str, labels: Sequence[str]) -> tuple[Variable, ...]:
    """The variables whose combinations have these labels, if any have."""
    return _Labellings(job).find(parameter, labels)


class _Labellings:
    """Which columns a job's conditions stand for. Labels are matched, never parsed."""

    def __init__(self, job: Job) -> None:
        assert job.source is not None
        self._job, self.trials = job, job.source.chosen
        self._cells: dict[tuple[Variable, ...], dict[str, Levels]] = {}

    def _candidates(self, parameter: str) -> Iterator[tuple[Variable, ...]]:
        job, trials = self._job, self.trials
        designs, study = designs_of(job), design_of(trials)
        named = [designs[parameter].variables] if parameter in designs else []
        named += [design.variables for design in designs.values()]
        named.append(tuple(dict.fromkeys(chain(*named))))
        columns = tuple(getattr(job.settings, "conditions", ()))
        named += [
            tuple(Variable(name, factor=True) for name in names)
            for names in (columns, study.within, (*study.between, *study.within))
        ]
        constant = {job.by, *study.allowing("between", "covariate")}
        for variables in named:
            yield tuple(item for item in variables if item.column not in constant)
            yield variables
        for column in study.allowing("within"):
            yield (Variable(column, factor=True),)
        if trials.has("stimulus"):
            yield (Variable("stimulus", "abs", factor=True),)

    def _labelled(self, variables: tuple[Variable, ...]) -> dict[str, Levels]:
        """Each combination's levels, by its label and in their order."""
        if variables not in self._cells:
            self._cells[variables] = {}
            with suppress(Refusal):
                self._cells[variables] = _combinations(self.trials, variables)
        return self._cells[variables]

    def find(self, parameter: str, labels: Sequence[str]) -> tuple[Variable, ...]:
        matching = (
            variables
            for variables in self._candidates(parameter)
            if variables and self._labelled(variables).keys() >= set(labels)
        )
        return next(matching, ())

    def factors(
        self, parameter: str, labels: Sequence[str]
    ) -> tuple[dict[str, Levels], dict[str, Levels]]:
        """Each factor's levels, and each label's."""
        if not (variables := self.find(parameter, labels)):
            name = "model condition" if self._job.by == CONDITION else CONDITION
            name = "delay" if self.trials.has("delay_ms") else name
            return {name: tuple(labels)}, {label: (label,) for label in labels}
        cells = {key: levels for key, levels in self._labelled(variables).items() if key in labels}
        varying = [at for at, item in enumerate(variables) if item.name != self._job.by]
        factors = {
            variables[at].name: tuple(
                self.trials.in_order(variables[at].column, {it[at] for it in cells.values()})
            )
            for at in varying
        }
        return factors, {key: tuple(it[at] for at in varying) for key, it in cells.items()}


def _combinations(trials: Trials, variables: Sequence[Variable]) -> dict[str, Levels]:
    read = [variable.read(trials) for variable in variables]
    if any(item.numbers is not None and len(item) > MOST_LISTED for item in read):
        return {}
    filled = np.all([item.codes >= 0 for item in read], axis=0)
    cells = cells_of(trials if filled.all() else trials.take(filled), variables)
    return {
        name: tuple(item.label(item.codes[trial]) for item in cells.variables)
        for name, trial in zip(cells.names, cells.first, strict=True)
    }
