"""Evidence that varies within a trial: temporal weights, and the sign of lambda."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from chronofit.analyses.fit.people import Person, fit_people
from chronofit.analyses.lca.report import (
    INHIBITION,
    LEAK,
    NEITHER,
    dominance,
    report_of,
    verdicts,
    with_own_profile,
)
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.designs.design import Design
from chronofit.designs.layout import Quantity
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import MISSES_CURVE, Checks, binned
from chronofit.inference.fitted import NOT_DETERMINED, Fitted, fit_model, withheld
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import feasible, local_maximum
from chronofit.inference.statistics import LEVEL, Z95, mean_of
from chronofit.models.lca.free import LAMBDA, LAMBDA_TITLE
from chronofit.models.lca.reduction import VARIANCE, Choices, gathered, lapses_design
from chronofit.results import Estimate, Section, Test
from chronofit.tasks.coding import code
from chronofit.tasks.groups import Groups
from chronofit.tasks.responses import lacks_choices
from chronofit.tasks.timed_choice.pulse_table import PULSE_SETTINGS, read_pulses
from chronofit.tasks.timed_choice.settings import PulseSettings
from chronofit.tasks.timed_choice.task import Study, advantage_design
from chronofit.trials.table import Trials

TOPIC = "Pulses"
PARTS = 5
"""Temporal weights are measured in this many parts of the trial."""
_CAVEATS = {
    LEAK: "Late evidence counts for more.",
    INHIBITION: "Early evidence counts for more, as it also would with a bound.",
}


class PulseStudy(Study):
    def __init__(self, trials: Trials, settings: PulseSettings) -> None:
        coding = code(trials, settings.upper, race=True, signed=True, reads_stimulus=False)
        if coding.alternatives > 2:
            raise Refusal(f"Pulses take two alternatives, not {coding.alternatives}.")
        self.pulses = pulses = read_pulses(trials, settings)
        self.attached = bool(settings.pulses)
        widths = pulses.offset - pulses.onset
        self.evidence, lit = pulses.summed(pulses.size * widths), pulses.summed(widths)
        usable = trials.kept & pulses.known & (pulses.end > 0)
        numbers = np.bincount(pulses.trial, minlength=len(trials))[usable]
        gaps = lit[usable].sum() < 0.8 * pulses.end[usable].sum()
        varied = len(np.unique(numbers[numbers > 0])) > 1
        designs = {
            LAMBDA: settings.net_leak,
            "gain": settings.gain,
            "advantage": settings.advantage or advantage_design(trials, coding),
            "pulse_noise": settings.pulse_noise or Design.parse("~ 1" if gaps and varied else "0"),
            "lapses": settings.lapses or lapses_design(self.evidence[usable]),
        }
        reasons = {
            "without readable pulses": ~pulses.known,
            "no duration": ~(pulses.end > 0),
            "neither response": coding.choice < 0,
        }
        super().__init__(trials, coding, designs, reasons)
        axis = Axis("Summed evidence", "size x seconds")
        self.sums = Groups.along(self.evidence.round(9), self.used, axis, 12, 9)

    @property
    def convention(self) -> str:
        return f"Each unit's noise is 1. {self.pulses.source}"


class Pulsed(Choices):
    name = "lca-pulses"

    def __init__(self, study: PulseStudy, rows: Ints) -> None:
        self.study, self.pulses = study, study.pulses.of(rows)
        pulses = self.pulses
        self.tempo, lit = float(np.median(pulses.end)), (pulses.offset - pulses.onset).sum()
        strength = math.sqrt(
            pulses.summed((pulses.size * (pulses.offset - pulses.onset)) ** 2).mean()
        )
        if not strength:
            raise Refusal("These trials have no pulses.")
        self._crowding = pulses.end.sum() / lit
        """Noise that comes with the pulses is this much denser, for the same total."""
        rate, root = 4 / self.tempo, math.sqrt(self.tempo)
        own = [
            Parameter(LAMBDA, LAMBDA_TITLE, "per s", -12 * rate, 12 * rate, rate),
            Parameter("gain", "Input for each unit of size", "per s", scale=2 * root / strength),
            Parameter("advantage", "Steady input advantage", "per s", scale=3 / root),
            Parameter("pulse_noise", "Share of noise in pulses", "", 0.0, 0.999, 0.5, (0.0, 0.999)),
        ]
        super().__init__(study, rows, own)
        self.outdated = PULSE_SETTINGS if study.attached else ()

    def table(self) -> pd.DataFrame:
        """Pulses from a second table become columns, since new participants are not in it."""
        return super().table().assign(**self.pulses.columns() if self.study.attached else {})

    def starts(self) -> Sequence[Floats]:
        towards = math.copysign(1, self.study.evidence[self.rows] @ (self.upper - 0.5))
        usual = {"gain": towards * self.layout.parameters[1].scale / 3, "pulse_noise": 0.3}
        return [self.start(usual | {LAMBDA: sign * 1.5 / self.tempo}) for sign in (-1, 1)]

    def process(self, values: dict[str, Floats]) -> Floats:
        pulses, net_leak, end = self.pulses, values[LAMBDA], self.pulses.end
        each = pulses.onset, pulses.offset, end[pulses.trial]
        mean = values["gain"] * pulses.summed(pulses.size * gathered(net_leak[pulses.trial], *each))
        mean += values["advantage"] * gathered(net_leak, 0, end, end)
        variance, share = gathered(2 * net_leak, 0, end, end), values["pulse_noise"]
        if share.any():
            within = pulses.summed(gathered(2 * net_leak[pulses.trial], *each))
            variance = (1 - share) * variance + share * self._crowding * within
        return np.asarray(special.ndtr(mean / np.sqrt(VARIANCE * variance)))

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        """The same regression is run on the choices and on the model's probabilities."""
        pulses, chance, sums = self.pulses, self.chance(values), self.study.sums
        edges = np.linspace(0, 1, PARTS + 1)[:, None] * pulses.end[pulses.trial]
        inside = np.diff(np.clip(edges, pulses.onset, pulses.offset), axis=0).round(9)
        parts = np.array([pulses.summed(pulses.size * row) for row in inside])
        lit = parts.std(axis=1) > 0.01 * parts.std(axis=1).max()
        steady = self.layout.rows("advantage")[self.cell].T
        columns = np.vstack([parts[lit], steady[steady.any(axis=1)]]).T
        found = np.full((2, 2, PARTS), np.nan)
        for index, outcome in enumerate((self.upper.astype(float), chance)):
            found[index][:, lit] = _logistic(columns, outcome)[:, : lit.sum()]
        (seen, se), (expected, _), x = *found, 100 * (np.arange(PARTS) + 0.5) / PARTS
        weights = (
            layer("horizontal", "None", np.nan, 0, "faint", legend=False),
            layer(
                "dashes",
                "Model",
                x,
                np.interp(x, x[lit], expected[lit]) if lit.any() else x * np.nan,
                0,
            ),
            layer("points", "Data", x, seen, 0, interval=(seen - Z95 * se, seen + Z95 * se)),
        )
        choices = (
            layer("dashes", "Model", sums.x, sums.means(self.rows, chance), 0),
            layer("points", "Data", sums.x, sums.means(self.rows, self.upper.astype(float)), 0),
        )
        time = Axis("Time in the trial", "%", span=(0, 100))
        share = Axis(f"Share of: {self.study.coding.labels[1].lower()}", span=(0, 1))
        return (
            Figure("temporal_weights", "Temporal weights", time, Axis("Logistic weight"), weights),
            Figure("pulse_choices", "Choices", sums.axis, share, choices),
        )

    def checks(self, values: Floats) -> Checks:
        sums = self.study.sums.of_trial[self.rows]
        counts = binned("evidence", sums, self.upper, self.chance(values))
        return {MISSES_CURVE: counts}

    def warnings(self, values: Floats) -> Sequence[str]:
        _, model, data = self.curves(values)[0].layers
        assert data.upper is not None
        squares = ((data.y - model.y) / (data.upper - data.y) * Z95) ** 2
        p = special.chdtrc(max(np.isfinite(squares).sum() - 2, 1), np.nansum(squares))
        found = ["the model misses the temporal weights"] * bool(p < 0.001)
        return found + self.ignored(values, np.sign(self.study.evidence[self.rows]))


def _logistic(columns: Floats, outcome: Floats) -> Floats:
    """Coefficients and standard errors by Newton's method. A slight ridge keeps them finite."""
    sizes = np.sqrt((columns**2).mean(axis=0))
    x, found, ridge = columns / sizes, np.zeros(len(sizes)), 0.01 * np.eye(len(sizes))
    for _ in range(12):
        p = special.expit(x @ found)
        inverse = np.linalg.inv((x.T * (p * (1 - p))) @ x + ridge)
        found += inverse @ (x.T @ (outcome - p) - ridge @ found)
    return np.asarray(np.array([found, np.sqrt(np.diag(inverse))]) / sizes)


def unmet(trials: Trials) -> str:
    return lacks_choices(trials)


@dataclass(frozen=True, eq=False)
class _Unmeasured(Fitted):
    """A fit whose profile of lambda is flat. The inputs' sizes then only mirror its value."""

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        return tuple(
            withheld(item, NOT_DETERMINED, *self.flags)
            if item.parameter in (LAMBDA, "gain", "advantage")
            else item
            for item in super().estimates
        )


def _ratio_test(fitted: Fitted, quantity: Quantity) -> Test:
    """Against lambda = 0. It gives the sign also where the size is too large to be measured."""
    objective, top = Objective(fitted.likelihood), fitted.optimum
    held = quantity.rows[0], -float(quantity.offsets[0])
    starts = top.coefficients, objective.layout.nearest(fitted.likelihood.starts()[0])
    level = max(
        local_maximum(objective, feasible(objective, start, held), held).loglik for start in starts
    )
    statistic, value = max(2 * (top.loglik - level), 0.0), quantity.value(top.coefficients)
    p = float(special.chdtrc(1, statistic))
    verdict = dominance(value, value) if p < LEVEL else NEITHER
    return Test("dominance", verdict, quantity.condition, statistic, 1, p=p)


def fit_pulses(trials: Trials, settings: PulseSettings, monitor: Monitor) -> None:
    study = PulseStudy(trials, settings)

    def fit_one(rows: Ints) -> Person:
        fitted, profiles = with_own_profile(
            fit_model(Pulsed(study, study.usage.enough(rows))), LAMBDA
        )
        tests = [_ratio_test(fitted, it.quantity) for it in profiles if not it.quantity.coefficient]
        section = replace(study.section(TOPIC, study.convention, rows), tests=tests)
        far = fitted.likelihood.layout.parameters[0].scale
        if profiles and all(item.lower < -far and item.upper > far for item in profiles):
            fitted = _Unmeasured(**{it.name: getattr(fitted, it.name) for it in fields(fitted)})
        return Person.of(fitted, section)

    def conclude(section: Section) -> Section:
        found = verdicts(section.estimates, _CAVEATS, section.tests)
        return replace(section, findings=[*found, *section.findings])

    report = replace(report_of(TOPIC, study.note(study.convention), conclude), group_tests=_across)
    fit_people(report, fit_one, trials.people, monitor, settings.intervals, settings.resamples)


def _across(people: Sequence[Person]) -> list[Test]:
    found: dict[str, list[float]] = defaultdict(list)
    for person in people:
        own = {
            item.condition: item.estimate for item in person.estimates if item.parameter == LAMBDA
        }
        for test in person.section.tests:
            found[test.condition].append(own[test.condition])
    means = {name: mean_of(np.array(values)) for name, values in found.items()}
    return [
        Test("dominance", dominance(*mean.interval), name, mean.t, mean.df, p=mean.p)
        for name, mean in means.items()
    ]
