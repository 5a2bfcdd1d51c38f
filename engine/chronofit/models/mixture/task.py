"""Go and ignore trials, prepared for MMS or a rival, and one participant's likelihood."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.designs.design import Design
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Constraint, Parameter
from chronofit.inference.fitted import Fitted
from chronofit.inference.likelihood import Likelihood, Totals
from chronofit.models.mixture import predictions, solving
from chronofit.models.mixture.forms import ROLES, Form, form_of, is_sloped
from chronofit.models.mixture.likelihood import (
    HEIGHTS,
    KIND,
    TERMS,
    UNIT_MS,
    Panel,
    score,
    spline_of,
)
from chronofit.models.mixture.models import (
    ALPHA,
    DELAY_SHIFT,
    LARGEST_LOGIT,
    PI,
    PI_SLOPE,
    SPLINE,
    IgnoreModel,
)
from chronofit.models.mixture.settings import MixtureSettings
from chronofit.models.mixture.shape import shape_of
from chronofit.models.mixture.truncation import CHANCE_ROLE, SHARED_WITH
from chronofit.results import Finding, Row
from chronofit.tasks.interface import Task
from chronofit.tasks.stop_signal.plots import cdf_figure
from chronofit.tasks.stop_signal.study import Person, Study, prepare, usable
from chronofit.tasks.times import require_variation
from chronofit.tasks.usage import Usage
from chronofit.trials.table import Trials

FEWEST_GO, FEWEST_IGNORE = 30, 15
IMPOSSIBLE = -500.0
"""A trial's log-likelihood under a spline that is no density."""
FLATTEST_TAIL = 1e-5
"""The least slope of the log density in either tail, per ms."""


def ignore_study(trials: Trials, settings: MixtureSettings) -> Study:
    """Without the ignore trials that have no value for alpha's design."""
    study, known = prepare(trials, "ignore", settings), settings.alpha.usable(trials)
    people = {name: one.only(known[one.rows]) for name, one in study.people.items()}
    return replace(study, people=people)


def require_enough(person: Person) -> None:
    if len(person.go_ms) < FEWEST_GO or len(person.rt_ms) < FEWEST_IGNORE:
        raise Refusal(
            f"The models need at least {FEWEST_GO} go and {FEWEST_IGNORE} ignore responses "
            f"that are usable. There are {len(person.go_ms)} and {len(person.rt_ms)}."
        )
    require_variation(person.go_ms, "go RTs")
    require_variation(person.rt_ms, "ignore RTs")


class GoIgnore(Task):
    """Everyone has the same parameters. Pi and QMS's shift have the delays for conditions."""

    def __init__(self, trials: Trials, model: IgnoreModel, settings: MixtureSettings) -> None:
        settings = replace(settings, alpha=settings.alpha.within_people(trials))
        self.trials, self.model, self.settings = trials, model, settings
        self.study = ignore_study(trials, settings)
        self.colours = dict(zip(self.study.delays.names, self.study.delays.colours, strict=True))
        reasons = {
            "a stop trial": trials.of_type("stop"),
            "no usable response or no delay": ~usable(trials, errors=settings.uses_errors),
            "no value for alpha's design": ~settings.alpha.usable(trials) & ~trials.of_type("go"),
        }
        self.usage, people = Usage(trials, reasons, only_go=False), self.study.people.values()
        self.sloped = PI in model.effects and is_sloped(self.study, people, settings)
        lowest = min(settings.lowest_alpha, settings.alpha.fixed or 0.0)
        self.parameters = [
            replace(it, low=lowest) if it == ALPHA else it for it in model.parameters
        ]
        self.designs = {ALPHA.name: settings.alpha}
        self._level_column = "delay"
        while any(item.column == self._level_column for item in settings.alpha.variables):
            self._level_column += "_level"
        if self.sloped:
            self.parameters.append(PI_SLOPE)
        elif model.parameters[-1] in (PI, DELAY_SHIFT):
            self.designs[model.parameters[-1].name] = Design.parse(f"0 + C({self._level_column})")

    def likelihood(self, rows: Ints) -> "IgnoreLikelihood":
        person = [*self.study.people.values()][self.trials.person_of[rows[0]]]
        require_enough(person)
        shapes = [shape_of(self.study, person)]
        form = form_of(self.model.name, self.study, [person], shapes, self.settings, self.sloped)
        # A go trial depends on the spline alone, so it may join any ignore trial's cell.
        places = np.r_[np.zeros_like(person.go_rows), np.arange(len(person.rows))]
        levels = {self._level_column: np.array(self.study.delays.names)[person.level[places]]}
        frame = self.trials.take(person.rows[places]).frame.assign(**levels)
        trials = Trials(frame, declared=self.trials.declared)
        return IgnoreLikelihood(self.model, form, Layout(self.parameters, self.designs, trials))

    def conventions(self, rows: Ints | slice) -> Finding:
        return Finding(self.study.delays.rule, self.usage.in_words(rows))

    def trials_used(self, rows: Ints) -> Mapping[str, Sequence[Row]]:
        return self.usage.table(rows)

    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        pairs = [(it.likelihood, it.values) for it in fits]
        fitted = [(it, values) for it, values in pairs if isinstance(it, IgnoreLikelihood)]
        return [_cdf_figure(fitted)] if fitted else []


def _cdf_figure(fits: Sequence[tuple["IgnoreLikelihood", Floats]]) -> Figure:
    def predicted(person: int, level: int, x: Floats) -> Floats:
        likelihood, values = fits[person]
        trials = np.flatnonzero(likelihood.form.level == level)
        return predictions.mean_cdf(*likelihood.for_kernels(values), 0, trials, x)

    first, people = fits[0][0], [likelihood.form.people[0] for likelihood, _ in fits]
    return cdf_figure(first.name, first.form.study, people, predicted)


class IgnoreLikelihood(Likelihood):
    """The observations are the go RTs, from fastest to slowest, and then the ignore RTs."""

    kind = KIND

    def __init__(self, model: IgnoreModel, form: Form, layout: Layout) -> None:
        self.model, self.form, self.layout, self.name = model, form, layout, model.name
        self.cell, self.weights = layout.cell, np.ones(len(layout.cell))
        self.fingerprint = form.fingerprint
        panel, effects = form.panel, layout.parameters[HEIGHTS:]
        self._ignore_cell = self.cell[len(panel.go_ms) :]
        self._roles = np.array([ROLES[item.name] for item in effects], dtype=np.int64)
        self._factors = np.array([self._factor(item) for item in effects])
        self._factors.shape = len(effects), len(panel.rt_ms)
        self._offset_ms = form.delay_ms * (ALPHA in model.effects)
        shared = panel.go_limits[:, SHARED_WITH], len(panel.go_ms) + panel.limits[:, SHARED_WITH]
        self._shared_with = np.concatenate(shared).astype(np.int64)

    def _factor(self, parameter: Parameter) -> Floats:
        """What the parameter is multiplied by on each ignore trial, in the kernels' units."""
        delay_ms = self.form.delay_ms
        if parameter == PI_SLOPE:
            return np.asarray((delay_ms - delay_ms.mean()) / UNIT_MS)
        return np.full(len(delay_ms), 1 if ROLES[parameter.name] == CHANCE_ROLE else 1 / UNIT_MS)

    def _effects(self, values: Floats) -> Floats:
        effects = values[HEIGHTS:].copy()
        if self.form.logistic:
            pi = self.layout.index[PI.name] - HEIGHTS
            effects[pi] = special.logit(effects[pi]).clip(-LARGEST_LOGIT, LARGEST_LOGIT)
        return effects

    def for_kernels(self, values: Floats) -> tuple[Panel, Floats]:
        """A panel whose design holds each trial's values, so that all its coefficients are 1."""
        effects = self._effects(values)
        design = effects.take(self._ignore_cell, axis=1) * self._factors
        panel = self.form.panel._replace(design=design, role=self._roles, offset_ms=self._offset_ms)
        return panel, np.concatenate([values[:HEIGHTS, 0], np.ones(len(effects))])

    def log_likelihood(self, values: Floats) -> Floats:
        (panel, point), terms = self.for_kernels(values), np.zeros((2, len(self.cell)))
        if score(panel, 0, point, point.copy(), terms) == -np.inf:
            return np.full(len(self.cell), IMPOSSIBLE)
        density, kept = terms
        return np.asarray(np.log(density) - kept[self._shared_with])

    @classmethod
    def together(cls, people: Sequence[Self]) -> Totals:
        panels, first = [item.form.panel for item in people], people[0]
        stacked: dict[str, Any] = {
            name: np.concatenate([getattr(panel, name) for panel in panels])
            for name in Panel._fields
            if name not in ("go_start", "start", "design", "role", "kind", "logistic")
        }
        panel = panels[0]._replace(
            **stacked,
            go_start=np.cumsum([0, *(len(item.go_ms) for item in panels)]),
            start=np.cumsum([0, *(len(item.rt_ms) for item in panels)]),
        )
        panel = panel._replace(offset_ms=np.concatenate([item._offset_ms for item in people]))
        first_cells = np.cumsum([0, *(len(item.layout.first) for item in people)])[:-1]
        cell = np.concatenate(
            [it._ignore_cell + at for it, at in zip(people, first_cells, strict=True)]
        )
        factors, no_terms = np.hstack([item._factors for item in people]), np.zeros((2, 0))

        def totals(values: Floats) -> Floats:
            design = first._effects(values).take(cell, axis=1) * factors
            whole = panel._replace(design=design, role=first._roles)
            points, unused = np.ones((len(people), len(values))), np.empty(len(values))
            points[:, :HEIGHTS] = values[:HEIGHTS, first_cells].T
            return np.array([score(whole, at, x, unused, no_terms) for at, x in enumerate(points)])

        return totals

    def constraints(self) -> Sequence[Constraint]:
        """The slopes of the spline's tails are linear in its heights."""
        shape, names = self.form.shapes[0], [item.name for item in SPLINE]
        splines = np.array([spline_of(shape.basis, shape.knots, unit) for unit in np.eye(HEIGHTS)])
        rule = "the go density must fall away at both ends"
        return [
            Constraint(dict(zip(names, UNIT_MS * tail, strict=True)), UNIT_MS * FLATTEST_TAIL, rule)
            for tail in (splines[:, 1], -splines[:, TERMS])
        ]

    def starts(self) -> Sequence[Floats]:
        """The global maximum, by the mixtures' own search."""
        start = self.layout.filled(self.model.starts(self.form.shapes[0])[0])
        point = solving.solve(self.form, start[None, :HEIGHTS, 0]).peak.points[0]
        best = solving.FittedMixture(self.form, point).truth
        best |= {(item.name, ""): x for item, x in zip(SPLINE, point, strict=False)}
        quantities = self.layout.quantities
        wanted = [best[it.parameter.name, it.condition] - it.offsets[0] for it in quantities]
        rows = np.vstack([item.rows for item in quantities])
        return [self.layout.bounded(np.linalg.lstsq(rows, wanted)[0])]

    def simulated(self, values: Floats, random: np.random.Generator) -> Self:
        go_ms, rt_ms = solving.simulate(*self.for_kernels(values), 1, random)
        form = copy.copy(self.form)
        form.panel = form.panel._replace(go_ms=go_ms[0], rt_ms=rt_ms[0])
        other = type(self)(self.model, form, self.layout)
        other.penalty = self.penalty
        return other

    def table(self) -> pd.DataFrame:
        return self.form.table(self.form.panel.go_ms, self.form.panel.rt_ms)

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        return (_cdf_figure([(self, values)]),)
