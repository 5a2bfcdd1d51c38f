"""The pages of a description: a sentence, a table and plots, for the group and each participant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan, nan

import numpy as np

from chronofit.analyses.describe.measures import EXGAUSSIAN, SHARES, Measure
from chronofit.analyses.describe.study import Study
from chronofit.analyses.effects.figures import means_figure
from chronofit.analyses.fit.summary import MOST_UNKNOWN
from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Figure, Kind
from chronofit.core.words import DASH, count, level_text, listed, number_text, uncapitalised
from chronofit.inference.fitted import NOT_DETERMINED
from chronofit.inference.left_out import (
    FAR_OUT,
    LEFT_OUT,
    by_flag,
    far_out,
    left_out_finding,
    own_finding,
)
from chronofit.inference.statistics import mean_of
from chronofit.results import GROUP, Estimate, Finding, Section, SmallTable
from chronofit.tasks.description.distributions import DECILES, Distributions
from chronofit.tasks.description.plots import (
    Curve,
    cdf_figure,
    conditional_accuracy_figure,
    delta_figure,
)
from chronofit.trials.study_design import colours_of

TOPIC, SHAPES = "Descriptives", "Distributions"
MOST_DELTA_LEVELS = 4
NO_VALUE = "no valid value"
_MARKERS: tuple[Kind, ...] = "points", "rings"
"""Tell two conditions apart, so that each group keeps its colour."""
_LACKING = (NOT_DETERMINED,)
_NEED_SUCH_TRIALS = ("error_rt",)
"""Whoever has no such trials has no row, which is no reason for doubt."""
_CHOICE_TABLE = (
    "trials", "mean_rt", "median_rt", "sd_rt", "accuracy", "choice_share", "omissions",
    "mean_confidence",
)  # fmt: skip
_STOPPING_TABLE = (
    "go_rt", "omissions", "go_errors", "p_respond", "mean_delay", "failed_stop_rt", "ssrt"
)  # fmt: skip
_SHAPE_TABLE = "rt_q10", "rt_q50", "rt_q90", "mu", "sigma", "tau"


def _text(measure: Measure, value: float) -> str:
    if isnan(value):
        return DASH
    if measure.name in SHARES:
        return f"{100 * value:.1f}"
    return f"{value:.2f}" if measure.name == "mean_confidence" else f"{value:,.0f}"


def _unit(measure: Measure) -> str:
    return "%" if measure.name in SHARES else measure.unit


def _heading(measure: Measure) -> str:
    return f"{measure.title} ({_unit(measure)})" if _unit(measure) else measure.title


@dataclass(frozen=True, eq=False)
class Pages:
    study: Study
    measures: Mapping[str, Measure]
    distributions: Distributions | None

    @cached_property
    def _people(self) -> list[str]:
        return list(self.study.trials.people)

    @cached_property
    def _headline_measures(self) -> list[Measure]:
        """Those that open the page, and that Test effects takes unless it is given others."""
        if "go_rt" in self.measures:
            return self._pick("ssrt", "go_rt")
        return self._pick("mean_rt", "accuracy", "choice_share", "mean_confidence")

    def _pick(self, *names: str) -> list[Measure]:
        return [self.measures[name] for name in names if name in self.measures]

    @cached_property
    def _far(self) -> set[int]:
        """Those whose RTs are so far from the rest that they would rule any mean."""
        times = [measure.values for measure in self._pick("median_rt")]
        return set(np.flatnonzero(far_out(times[0])).tolist()) if times else set()

    @cached_property
    def _group_of(self) -> Ints:
        groups = self.study.groups.codes.copy()
        groups[list(self._far)] = -1
        return groups

    @cached_property
    def _members(self) -> dict[str, list[int]]:
        names = enumerate(self.study.groups.names)
        return {name: np.flatnonzero(self._group_of == at).tolist() for at, name in names}

    def _conditions(self, measure: Measure) -> Sequence[str]:
        names = self.study.conditions.names
        return names if measure.values.shape[1] == len(names) else ("",)

    def _label(self, group: str, condition: str) -> str:
        """A cell in words. A level that is only a number follows the name of its column."""
        names = []
        for name, crossing in (group, self.study.groups), (condition, self.study.conditions):
            if name:
                alone = len(crossing.columns) == 1
                names.append(level_text(crossing.columns[0], name) if alone else name)
        return ", ".join(names)

    def sections(self) -> Iterator[Section]:
        for person in range(len(self._people)):
            yield self._of_person(person)
        if len(self._people) == 1:
            page = self._of_person(0)
            yield Section(TOPIC, GROUP, page.findings, page.figures, small_tables=page.small_tables)
            return
        yield self._of_group()
        if self.distributions:
            yield self._shapes()

    def _of_person(self, person: int) -> Section:
        reasons = [FAR_OUT] if person in self._far else []
        marks = (FAR_OUT, LEFT_OUT) if reasons else ()
        estimates = []
        for measure in self.measures.values():
            names, unit = (measure.model, measure.name), measure.unit
            descriptive = measure not in self._headline_measures
            values = zip(measure.values[person].tolist(), self._conditions(measure), strict=True)
            for place, (value, condition) in enumerate(values):
                if isnan(value) and measure.name in _NEED_SUCH_TRIALS:
                    continue
                flags = measure.flags.get((person, place)) or (_LACKING if isnan(value) else ())
                flags = tuple(dict.fromkeys(flags + marks)) if marks else flags
                estimates.append(
                    Estimate(*names, value, condition, nan, nan, nan, unit, flags, descriptive)
                )
        members = {"": [person]}
        findings = [self._summary(members), *own_finding(reasons)]
        table = self._table("Performance", self._main_measures, members)
        return Section(
            TOPIC, self._people[person], findings, self._curves(members), estimates,
            small_tables=[table],
        )  # fmt: skip

    @cached_property
    def _main_measures(self) -> list[Measure]:
        if "go_rt" in self.measures:
            return self._pick(*_STOPPING_TABLE)
        shown = self._pick(*_CHOICE_TABLE)
        return [it for it in shown if it.name != "omissions" or (it.values > 0).any()]

    @cached_property
    def _first_page(self) -> list[Measure]:
        """The measures whose group means, and so whose flags, belong to the first page."""
        shapes = ("rt_q", "mu", "sigma", "tau")
        return [it for name, it in self.measures.items() if not name.startswith(shapes)]

    @cached_property
    def _valid(self) -> dict[str, Floats]:
        return {name: measure.valid for name, measure in self.measures.items()}

    def _values(self, measure: Measure, people: list[int], condition: int) -> Floats:
        """Those that stand for the group. If most lack an ex-Gaussian fit, the rest do not."""
        if len(people) == 1:
            value = self._valid[measure.name][people[0], condition : condition + 1]
            return value[:0] if isnan(value[0]) else value
        values = self._valid[measure.name][people, condition]
        known = values[np.isfinite(values)]
        if measure.model == EXGAUSSIAN and len(known) < (1 - MOST_UNKNOWN) * len(values):
            return known[:0]
        return np.asarray(known)

    def _summary(self, members: Mapping[str, list[int]]) -> Finding:
        """The headline measures in each cell, or their range if the cells are many."""
        clauses: list[str] = []
        for measure in self._headline_measures[:2]:
            means = {
                self._label(group, condition): sum(values) / len(values)
                for group, people in members.items()
                for place, condition in enumerate(self._conditions(measure))
                if (values := self._values(measure, people, place).tolist())
            }
            unit = {"ms": " ms"}.get(measure.unit, _unit(measure))
            ends = sorted(means, key=means.__getitem__)
            texts = {
                cell: _text(measure, means[cell]) + unit + (f" ({cell})" if cell else "")
                for cell in means
            }
            title = uncapitalised(measure.title) if clauses else measure.title
            if len(means) > 2:
                clauses.append(f"{title} ranged from {texts[ends[0]]} to {texts[ends[-1]]}")
            elif means:
                clauses.append(f"{title} was {listed(texts.values())}")
        if not clauses:
            return Finding("There are no responses to describe.", tone="doubt")
        return Finding(f"{'; '.join(clauses)}.")

    def _table(
        self,
        subject: str,
        measures: Sequence[Measure],
        members: Mapping[str, list[int]],
        note: str = "",
    ) -> SmallTable:
        """A row for each cell. A measure that is not split by condition stands in the first."""
        groups, conditions = self.study.groups.columns, self.study.conditions
        of_group, rows = members is self._members, []
        for group, people in members.items():
            for place, condition in enumerate(conditions.names):
                cells = [
                    self._cell(it, people, place) if place < it.values.shape[1] else ""
                    for it in measures
                ]
                size = f"{len(people):,}" if of_group and not (place and groups) else ""
                labels = ("" if place else group, size, condition) if groups else (condition, size)
                rows.append((*labels, *cells))
        by = listed([*(groups if of_group else ()), *conditions.columns])
        within = ", ".join(conditions.columns)
        first = (", ".join(groups), "n", within) if groups else (within, "n")
        headings = *first, *map(_heading, measures)
        return SmallTable.of(f"{subject} by {by}" if by else subject, headings, rows, note)

    def _cell(self, measure: Measure, people: list[int], condition: int) -> str:
        if len(people) == 1:
            return _text(measure, float(self._valid[measure.name][people[0], condition]))
        values = self._values(measure, people, condition)
        mean = _text(measure, float(values.mean()) if len(values) else nan)
        if len(values) < 2 or measure.name == "trials":
            return mean
        return f"{mean} ({_text(measure, float(values.std(ddof=1)))})"

    def _of_group(self) -> Section:
        estimates = [item for measure in self._first_page for item in self._means(measure)]
        responses = "correct responses" if "accuracy" in self.measures else "all responses"
        if "go_rt" in self.measures:
            responses = "all responses, and SSRT is by integration"
        note = "Means over participants, with SDs in brackets."
        if self.distributions:
            note += f" RTs are of {responses}."
        table = self._table("Performance", self._main_measures, self._members, note)
        far = {self._people[person]: [FAR_OUT] for person in sorted(self._far)}
        findings = [self._summary(self._members), *left_out_finding(far, len(self._people))]
        findings += [*self._lacking(self._headline_measures), *self._unplaced()]
        figures = list(map(self._means_figure, self._headline_measures))
        return Section(TOPIC, GROUP, findings, figures, estimates, small_tables=[table])

    def _means(self, measure: Measure) -> Iterator[Estimate]:
        for group, people in self._members.items():
            for place, condition in enumerate(self._conditions(measure)):
                mean = mean_of(values := self._values(measure, people, place))
                lacking = len(people) - len(values)
                flags = (f"{lacking} of {len(people)}: {NO_VALUE}",) if lacking else ()
                if measure.name in _NEED_SUCH_TRIALS:
                    flags = ()
                cell = ", ".join(filter(None, [group, condition]))
                numbers = mean.estimate, cell, mean.se, *mean.interval
                yield Estimate(measure.model, measure.name, *numbers, measure.unit, flags)

    def _lacking(self, measures: Sequence[Measure]) -> Iterator[Finding]:
        for measure in measures:
            reasons = {}
            for person, place in np.argwhere(np.isnan(self._valid[measure.name])).tolist():
                flags = measure.flags.get((person, place)) or ("no such trials in a condition",)
                reasons[self._people[person]] = [flag for flag in flags if flag != LEFT_OUT]
            if reasons:
                subject = "The ex-Gaussian fit" if measure.model == EXGAUSSIAN else measure.title
                people = f"{len(reasons):,} of {count(len(self._people), 'participant')}"
                yield Finding(f"{subject} is missing for {people}.", by_flag(reasons), "doubt")

    def _unplaced(self) -> Iterator[Finding]:
        trials = self.study.trials
        if number := int((~self.study.placed & trials.kept & trials.of_type("go")).sum()):
            columns = " or ".join(self.study.conditions.columns)
            yield Finding(
                f"Not described: {count(number, 'trial')} with no {columns}.", tone="doubt"
            )

    def _means_figure(self, measure: Measure) -> Figure:
        groups, conditions = self.study.groups, self._conditions(measure)
        x = Axis(", ".join(self.study.conditions.columns), ticks=tuple(conditions))
        if len(conditions) == 1:
            x = Axis(", ".join(groups.columns), ticks=tuple(name or "all" for name in groups.names))
        axes = x, Axis(measure.title, measure.unit)
        colours = self._group_colours
        values, name = self._valid[measure.name], f"parameter_{measure.name}"
        return means_figure(
            name, measure.title, axes, values, self._people, self._group_of, colours
        )

    def _shapes(self) -> Section:
        measures = self._pick(*_SHAPE_TABLE)
        note = "Means over participants, with SDs. Mu, sigma and tau are of ex-Gaussian fits."
        table = self._table("Distributions of RT", measures, self._members, note)
        findings = [self._delta_finding(), *self._lacking(self._pick("tau"))]
        others = (it for it in self.measures.values() if it not in self._first_page)
        estimates = [item for measure in others for item in self._means(measure)]
        figures = self._curves(self._members)
        return Section(SHAPES, GROUP, findings, figures, estimates, small_tables=[table])

    def _delta_finding(self) -> Finding:
        assert self.distributions
        everyone = {"": np.flatnonzero(self._group_of >= 0).tolist()}
        how = "The plots are means over participants, with 95% intervals where there are bars."
        for column in self.study.conditions.columns[:1]:
            for curve in self._deltas(column, everyone)[-1:]:
                if layers := delta_figure([curve], self.distributions).layers:
                    fast, slow = (
                        f"{number_text(value, 100)} ms" for value in layers[-1].y[[0, -1]]
                    )
                    return Finding(
                        f"The difference {curve.label} was {fast} among the fastest responses "
                        f"and {slow} among the slowest.",
                        f"These are the 10th and 90th percentiles. {how}",
                    )
        deciles = self.distributions.deciles_ms[everyone[""]].reshape(-1, len(DECILES))
        fast, slow = (number_text(mean_of(deciles[:, at]).estimate, 100) for at in (0, -1))
        return Finding(f"The middle 80% of a participant's RTs ran from {fast} to {slow} ms.", how)

    def _deltas(self, column: str, members: Mapping[str, list[int]]) -> list[Curve]:
        """Each level against the first, over the combinations of other columns that both have."""
        crossing = self.study.conditions
        at = crossing.columns.index(column)
        cells: dict[str, dict[tuple[str, ...], int]] = {}
        for place, levels in enumerate(crossing.levels):
            cells.setdefault(levels[at], {})[levels[:at] + levels[at + 1 :]] = place
        first, *others = self.study.trials.in_order(column, cells)
        curves: list[Curve] = []
        for level in others if len(cells) <= MOST_DELTA_LEVELS else ():
            shared = [rest for rest in cells[level] if rest in cells[first]]
            later, baseline = ([cells[name][rest] for rest in shared] for name in (level, first))
            for group, people in members.items() if shared else ():
                difference = f"{level_text(column, level)} minus {level_text(column, first)}"
                label = ": ".join(filter(None, [group, difference]))
                colour = self._group_colours[group] if group and len(others) == 1 else len(curves)
                curves.append(Curve(label, colour, people, later, baseline))
        return curves

    @cached_property
    def _group_colours(self) -> dict[str, int]:
        return colours_of(self.study.trials, self.study.groups.columns, self.study.groups.names)

    @cached_property
    def _condition_colours(self) -> dict[str, int]:
        conditions = self.study.conditions
        return colours_of(self.study.trials, conditions.columns, conditions.names)

    def _curves(self, members: Mapping[str, list[int]]) -> list[Figure]:
        if not (observed := self.distributions):
            return []
        curves: list[Curve] = []
        for group, people in members.items():
            for place, (condition, colour) in enumerate(self._condition_colours.items()):
                label = self._label(group, condition) or "All trials"
                curve = Curve(label, len(curves) if group else colour, people, [place])
                if group and len(self._condition_colours) <= len(_MARKERS):
                    curve = replace(
                        curve, colour=self._group_colours[group], marker=_MARKERS[place]
                    )
                curves.append(curve)
        figures = [cdf_figure(curves, observed), conditional_accuracy_figure(curves, observed)]
        for column in self.study.conditions.columns:
            title = f"Delta plot for {column}"
            figures.insert(-2, delta_figure(self._deltas(column, members), observed, title=title))
        return [figure for figure in figures if figure.layers]
