"""Each model as coefficients to estimate and quantities to report, for one person or many."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.designs.design import all_equal
from chronofit.inference.resampling import FEWEST_PEOPLE
from chronofit.models.mixture.likelihood import CHANCE_ROLE, ONSET_ROLE, SHIFT_ROLE, UNIT_MS, Panel
from chronofit.models.mixture.settings import MixtureSettings
from chronofit.models.mixture.shape import Shape
from chronofit.models.mixture.truncation import SAME_LIMIT_MS, with_counts
from chronofit.models.stopping.processes import MINIMUM, MIXTURE, PAUSE, SHIFT
from chronofit.tasks.stop_signal.study import Person, Study

LARGEST_LOGIT = 10.0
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
        """Rows of lower bounds, upper bounds and starting values."""
        return np.array(self.boxes).reshape(-1, 4).T[1:].copy()

    @cached_property
    def panel(self) -> Panel:
        people, shapes, trials = self.people, self.shapes, len(self.level)
        starts = np.cumsum([0, *(len(one.rt_ms) for one in people)])
        drift_ms = self.study.drift_ms[np.concatenate([one.rows for one in people])]
        offset_ms, signal_ms = np.zeros(trials) + self.offset_ms, self.delay_ms - drift_ms
        design = np.array(self.columns, dtype=np.float64).reshape(-1, trials)
        limits = np.column_stack([np.vstack([it.limits_ms for it in shapes]), np.zeros(trials)])
        if any(shape.grid[1] for shape in shapes):
            person = np.repeat(np.arange(len(people)), np.diff(starts))
            times = np.array([offset_ms, signal_ms * (self.kind == PAUSE)]) / SAME_LIMIT_MS
            alike = np.vstack([person, times, design * UNIT_MS / SAME_LIMIT_MS]).round()
            limits = with_counts(limits[:, :2], alike.T)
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
            np.array([box[0] for box in self.boxes], dtype=np.int64),
            self.kind,
            self.logistic,
        )

    def add(self, column: Floats, role: int, low: float, high: float, start: float) -> int:
        self.columns.append(column)
        self.boxes.append((role, low, high, start))
        return len(self.columns) - 1

    def add_time(self, parameter: str, role: int, low_ms: float, high_ms: float) -> None:
        """One value for all trials."""
        first = self.add(np.ones(len(self.level)), role, low_ms / UNIT_MS, high_ms / UNIT_MS, 0)
        self.quantities.append(Quantity(parameter, "", first, np.array([UNIT_MS]), "ms"))
        if role == SHIFT_ROLE:
            self.scanned, self.scan = parameter, np.array([1 / UNIT_MS])
            self.scan_ms = low_ms, high_ms


def longest_shift_ms(people: Sequence[Person]) -> float:
    """Past this, hardly any ignore response is late enough to be a shifted go response."""
    return max(float(np.median([one.reach_ms for one in people])), 100.0)


def form_of(
    model: str,
    study: Study,
    people: Sequence[Person],
    shapes: Sequence[Shape],
    settings: MixtureSettings,
) -> Form:
    form = Form(study, people, shapes)
    if model in ("mms", "minimum"):
        form.kind = MIXTURE if model == "mms" else MINIMUM
        _add_alpha(form, settings, longest_shift_ms(people))
    elif model == "constant":
        form.kind = MIXTURE
        form.add_time("shift", SHIFT_ROLE, 0, longest_shift_ms(people))
    elif model == "pause":
        form.kind = PAUSE
        form.add_time("pause", SHIFT_ROLE, 0, longest_shift_ms(people))
        slowest = np.median([shape.knots[-1] for shape in shapes]) - form.delay_ms.min()
        form.add_time("latency", ONSET_ROLE, 0, max(float(slowest), UNIT_MS))
        first = form.add(np.ones(len(form.level)), CHANCE_ROLE, 0, 1, 0.7)
        form.quantities.append(Quantity("q", "", first, np.ones(1)))
    elif model == "qms":
        for level in form.levels:
            own = [one for one in people if level in one.levels]
            gap = np.mean([np.median(one.at(level)) - np.median(one.go_ms) for one in own])
            first = form.add((form.level == level) * 1.0, SHIFT_ROLE, -FAR, FAR, gap / UNIT_MS)
            name = study.delays.names[level]
            form.quantities.append(Quantity("shift", name, first, np.array([UNIT_MS]), "ms"))
        form.hypotheses += all_equal("shift", [item.condition for item in form.quantities])
    if form.kind == MIXTURE:
        sloped = settings.pi == "linear" or (settings.pi == "auto" and study.delays.binned)
        varied = any(np.ptp(one.delay_ms) for one in people)
        (_add_linear_pi if sloped and varied else _add_free_pi)(form)
    return form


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
    form.quantities += [
        Quantity("alpha", name, 0, row, "ms", offset)
        for name, row, offset in zip(names, weights, offsets, strict=True)
    ]
    form.spans["alpha"], form.cell = design.span(), design.cells.of_trial * (not design.by_trial)
    form.hypotheses += design.hypotheses("alpha")
    if design.k:
        form.scanned, form.scan_ms = "alpha", (low_ms, high_ms)
        form.scan = np.linalg.lstsq(matrix / sizes, np.full(len(matrix), 1 / UNIT_MS))[0]


def _span(columns: Sequence[Floats]) -> Floats:
    return np.column_stack([np.zeros(len(columns[0])), *columns])


def _add_free_pi(form: Form) -> None:
    for level in form.levels:
        first = form.add((form.level == level) * 1.0, CHANCE_ROLE, 0, 1, 0.4)
        form.quantities.append(Quantity("pi", form.study.delays.names[level], first, np.ones(1)))
    form.spans["pi"] = _span(form.columns[-len(form.levels) :])
    form.hypotheses += all_equal("pi", [form.study.delays.names[at] for at in form.levels])


def _add_linear_pi(form: Form) -> None:
    """The slope is within people. How their mean delays differ gets a slope of its own."""
    form.logistic = True
    centres = np.array([one.delay_ms.mean() for one in form.people])
    own_centre = np.repeat(centres, [len(one.rt_ms) for one in form.people])
    within = (form.delay_ms - own_centre) / UNIT_MS
    box = CHANCE_ROLE, -LARGEST_LOGIT, LARGEST_LOGIT, 0
    first = form.add(np.ones(len(within)), *box)
    form.add(within, *box)
    if len(centres) >= FEWEST_PEOPLE and centres.std() > 10:
        form.add((own_centre - centres.mean()) / UNIT_MS, *box)
    form.spans["pi"] = _span(form.columns[first:])
    form.quantities.append(Quantity("pi", "", first, np.ones(1), logistic=True))
    for level in form.levels:
        weights = np.array([1, within[form.level == level].mean()])
        name = form.study.delays.names[level]
        form.quantities.append(Quantity("pi", name, first, weights, logistic=True))
    form.quantities.append(Quantity("pi_slope", "", first + 1, np.ones(1), "logit per 100 ms"))
    form.hypotheses.append("pi_slope = 0")
