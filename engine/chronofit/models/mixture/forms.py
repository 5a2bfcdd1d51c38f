"""Each model as coefficients to estimate and quantities to report, for one person or many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.designs.design import TITLES, all_equal, combinations
from chronofit.designs.parameters import Parameter
from chronofit.inference.resampling import FEWEST_PEOPLE
from chronofit.models.mixture.likelihood import UNIT_MS, Panel
from chronofit.models.mixture.models import (
    ALPHA,
    DELAY_SHIFT,
    LARGEST_LOGIT,
    LATENCY,
    MODELS,
    PI,
    PI_SLOPE,
    Q,
)
from chronofit.models.mixture.settings import MixtureSettings
from chronofit.models.mixture.shape import Shape
from chronofit.models.mixture.truncation import (
    CHANCE_ROLE,
    ONSET_ROLE,
    SAME_LIMIT_MS,
    SHIFT_ROLE,
    with_counts,
)
from chronofit.models.stopping.processes import PAUSE, SHIFT
from chronofit.tasks.outcomes import without_outcomes
from chronofit.tasks.stop_signal.study import Person, Study
from chronofit.trials.table import fingerprint

ROLES = dict.fromkeys(("alpha", "shift", "pause"), SHIFT_ROLE) | {"latency": ONSET_ROLE}
ROLES |= dict.fromkeys(("pi", "pi_slope", "q"), CHANCE_ROLE)
LOWER, UPPER, START = range(3)
FAR = 1e4
"""Stands for no bound."""


@dataclass(frozen=True, eq=False)
class Quantity:
    """A row of estimates: `offset + weights @ coefficients[first:]`, or its inverse logit."""

    parameter: str
    condition: str
    first: int
    weights: Floats
    unit: str = ""
    offset: float = 0.0
    logistic: bool = False
    coefficient: bool = False

    def row(self, size: int) -> Floats:
        row = np.zeros(size)
        row[self.first : self.first + len(self.weights)] = self.weights
        return row

    def value(self, coefficients: Floats) -> Floats:
        """For coefficients along the last axis."""
        linear = self.offset + coefficients @ self.row(coefficients.shape[-1])
        return np.asarray(special.expit(linear) if self.logistic else linear)


@dataclass(eq=False)
class Form:
    """Built up by `form_of`, and left alone after that."""

    study: Study
    people: Sequence[Person]
    shapes: Sequence[Shape]
    kind: int = SHIFT
    logistic: bool = False
    offset_ms: Floats | float = 0.0
    columns: list[Floats] = field(default_factory=list)
    boxes: list[tuple[int, float, float, float]] = field(default_factory=list)
    """Each coefficient's role, lower bound, upper bound and starting value."""
    quantities: list[Quantity] = field(default_factory=list)
    scanned: str = ""
    """The parameter that has many local maxima. Its coefficients come first."""
    scan: Floats = field(default_factory=lambda: np.empty(0))
    """The coefficients that set it to 1 ms on every trial."""
    scan_ms: tuple[float, float] = (0.0, 0.0)
    cell: Ints | int = 0
    """Each ignore trial's, in the design of alpha."""
    spans: dict[str, Floats] = field(default_factory=dict)
    hypotheses: list[str] = field(default_factory=list)
    conditions: dict[str, tuple[str, ...]] = field(default_factory=lambda: {TITLES: ("",)})
    """As in `Fit`, for the parameters that do not go by delay."""

    @cached_property
    def delay_ms(self) -> Floats:
        return np.concatenate([one.delay_ms for one in self.people])

    @cached_property
    def level(self) -> Ints:
        return np.concatenate([one.level for one in self.people])

    @cached_property
    def levels(self) -> list[int]:
        return [int(level) for level in np.unique(self.level)]

    @cached_property
    def box(self) -> Floats:
        """[LOWER and UPPER bound and START, coefficient]"""
        return np.array(self.boxes).reshape(-1, 4).T[1:].copy()

    @cached_property
    def panel(self) -> Panel:
        people, shapes, trials = self.people, self.shapes, len(self.level)
        starts = np.cumsum([0, *(len(one.rt_ms) for one in people)])
        drift_ms = self.study.drift_ms[np.concatenate([one.rows for one in people])]
        offset_ms, signal_ms = np.zeros(trials) + self.offset_ms, self.delay_ms - drift_ms
        design = np.array(self.columns, dtype=np.float64).reshape(-1, trials)
        limits_ms = np.vstack([shape.limits_ms for shape in shapes])
        limits = np.pad(limits_ms, ((0, 0), (0, 2)))
        if any(shape.grid[1] for shape in shapes):
            person = np.repeat(np.arange(len(people)), np.diff(starts))
            times = np.array([offset_ms, signal_ms * (self.kind == PAUSE)]) / SAME_LIMIT_MS
            alike = np.vstack([person, times, design * UNIT_MS / SAME_LIMIT_MS]).round()
            limits = with_counts(limits_ms, alike.T)
        return Panel(
            np.concatenate([np.sort(one.go_ms) for one in people]),
            np.cumsum([0, *(len(one.go_ms) for one in people)]),
            np.concatenate([one.rt_ms for one in people]),
            starts,
            np.array([shape.knots for shape in shapes]),
            np.array([shape.basis for shape in shapes]),
            np.array([shape.strays for shape in shapes]),
            np.array([shape.grid for shape in shapes]),
            np.vstack([shape.go_limits for shape in shapes]),
            limits,
            signal_ms,
            offset_ms,
            design,
            np.array([role for role, *_ in self.boxes], dtype=np.int64),
            self.kind,
            self.logistic,
        )

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.panel.go_ms, self.panel.rt_ms, self.delay_ms])

    def table(self, go_ms: Floats, rt_ms: Floats) -> pd.DataFrame:
        """One person's fitted trials with these RTs, which are in the panel's order."""
        (one,) = self.people
        rows = np.r_[one.go_rows[np.argsort(one.go_ms)], one.rows]
        order = np.argsort(rows)
        # The tails of the strays reach below zero.
        times = np.maximum(np.r_[go_ms, rt_ms], 1.0)[order]
        return without_outcomes(self.study.trials.take(rows[order])).assign(rt_ms=times)

    def add(self, column: Floats, role: int, low: float, high: float, start: float) -> int:
        self.columns.append(column)
        self.boxes.append((role, low, high, start))
        return len(self.columns) - 1

    def add_constant(self, parameter: Parameter, high: float, start: float = 0) -> None:
        """One value for all trials, from 0 to `high`."""
        name, unit = parameter.name, UNIT_MS if parameter.unit else 1.0
        first = self.add(np.ones(len(self.level)), ROLES[name], 0, high / unit, start)
        self.quantities.append(Quantity(name, "", first, np.array([unit]), parameter.unit))
        self.conditions[name] = ("",)
        if ROLES[name] == SHIFT_ROLE:
            self.scanned, self.scan, self.scan_ms = name, np.array([1 / UNIT_MS]), (0, high)

    def add_by_delay(
        self, parameter: Parameter, low: float, high: float, starts: Sequence[float]
    ) -> None:
        """A value at each level of delay."""
        name, unit = parameter.name, UNIT_MS if parameter.unit else 1.0
        conditions = [self.study.delays.names[level] for level in self.levels]
        for level, condition, start in zip(self.levels, conditions, starts, strict=True):
            first = self.add((self.level == level) * 1.0, ROLES[name], low, high, start / unit)
            self.quantities.append(
                Quantity(name, condition, first, np.array([unit]), parameter.unit)
            )
        self.hypotheses += all_equal(name, conditions)


def longest_shift_ms(people: Sequence[Person]) -> float:
    """Past this, hardly any ignore response is late enough to be a shifted go response."""
    return max(float(np.median([one.reach_ms for one in people])), 100.0)


def is_sloped(study: Study, people: Iterable[Person], settings: MixtureSettings) -> bool:
    """Whether pi is linear in the delay, on the logit scale, and not free at each."""
    wanted = settings.pi == "linear" or (settings.pi == "auto" and study.delays.binned)
    return wanted and any(len(one.delay_ms) and np.ptp(one.delay_ms) for one in people)


def form_of(
    model: str,
    study: Study,
    people: Sequence[Person],
    shapes: Sequence[Shape],
    settings: MixtureSettings,
    sloped: bool = False,
) -> Form:
    """With `sloped`, pi is linear in the delay whatever the settings and these people's delays."""
    form = Form(study, people, shapes, MODELS[model].process)
    for parameter in MODELS[model].effects:
        if parameter is ALPHA:
            _add_alpha(form, settings, longest_shift_ms(people))
        elif parameter is PI and (sloped or is_sloped(study, people, settings)):
            _add_linear_pi(form)
        elif parameter is PI:
            form.add_by_delay(PI, 0, 1, [0.4] * len(form.levels))
            form.spans[PI.name] = _span(form.columns[-len(form.levels) :])
        elif parameter is DELAY_SHIFT:
            form.add_by_delay(parameter, -FAR, FAR, [_slowing(people, at) for at in form.levels])
        elif parameter is LATENCY:
            slowest = np.median([shape.knots[-1] for shape in shapes]) - form.delay_ms.min()
            form.add_constant(parameter, max(float(slowest), UNIT_MS))
        elif parameter is Q:
            form.add_constant(parameter, 1, start=0.7)
        else:
            form.add_constant(parameter, longest_shift_ms(people))
    return form


def _slowing(people: Sequence[Person], level: int) -> float:
    present = [one for one in people if level in one.levels]
    return float(np.mean([np.median(one.at(level)) - np.median(one.go_ms) for one in present]))


def _add_alpha(form: Form, settings: MixtureSettings, longest_ms: float) -> None:
    rows = np.concatenate([one.rows for one in form.people])
    trials = form.study.trials
    design = settings.alpha.matrix(trials.take(rows), "alpha")
    names, reported, offsets = design.reported()
    # Bounds are on coefficients, so these are the conditions' own values wherever that is possible.
    matrix = design.matrix
    change = np.linalg.inv(matrix) if design.k == len(matrix) else np.eye(design.k)
    matrix = np.round(matrix @ change, 12)
    boxed = np.isin(matrix, (0, 1)).all() and (matrix.sum(axis=1) <= 1).all()
    sizes = np.abs(matrix).max(axis=0)
    low_ms = max(settings.lowest_alpha, -longest_ms - float(form.delay_ms.max()))
    high_ms = max(longest_ms - float(np.quantile(form.delay_ms, 0.1)), 200.0)
    low, high = (low_ms / UNIT_MS, high_ms / UNIT_MS) if boxed else (-FAR, FAR)
    for column in (matrix / sizes).T:
        form.add(column[design.cells.of_trial], SHIFT_ROLE, low, high, 0)
    form.offset_ms = form.delay_ms + design.offset[design.cells.of_trial]
    weights = np.round(reported @ change, 12) / sizes * UNIT_MS
    coefficients = design.k if design.regression else 0
    form.quantities += [
        Quantity("alpha", name, 0, weights[at], "ms", offsets[at], coefficient=at < coefficients)
        for at, name in enumerate(names)
    ]
    form.conditions = combinations({"alpha": design})
    form.spans["alpha"], form.cell = design.span(), design.cells.of_trial * (not design.by_trial)
    form.hypotheses += design.hypotheses("alpha")
    if design.k:
        form.scanned, form.scan_ms = "alpha", (low_ms, high_ms)
        form.scan = np.linalg.lstsq(matrix / sizes, np.full(len(matrix), 1 / UNIT_MS))[0]


def _span(columns: Sequence[Floats]) -> Floats:
    return np.column_stack([np.zeros(len(columns[0])), *columns])


def _add_linear_pi(form: Form) -> None:
    """The slope is within people. How their mean delays differ gets a slope of its own."""
    form.logistic = True
    centres = np.array([one.delay_ms.mean() for one in form.people])
    centre_ms = np.repeat(centres, [len(one.rt_ms) for one in form.people])
    within = (form.delay_ms - centre_ms) / UNIT_MS
    box = CHANCE_ROLE, -LARGEST_LOGIT, LARGEST_LOGIT, 0
    first = form.add(np.ones(len(within)), *box)
    form.add(within, *box)
    if len(centres) >= FEWEST_PEOPLE and centres.std() > 10:
        form.add((centre_ms - centres.mean()) / UNIT_MS, *box)
    form.spans["pi"] = _span(form.columns[first:])
    form.quantities.append(Quantity("pi", "", first, np.ones(1), logistic=True))
    for level in form.levels:
        weights = np.array([1, within[form.level == level].mean()])
        name = form.study.delays.names[level]
        form.quantities.append(Quantity("pi", name, first, weights, logistic=True))
    form.quantities.append(Quantity("pi_slope", "", first + 1, np.ones(1), PI_SLOPE.unit))
    form.hypotheses.append("pi_slope = 0")
