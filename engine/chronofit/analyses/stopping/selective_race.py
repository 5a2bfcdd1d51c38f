"""The joint models of go, stop and ignore trials: each fitted to everyone, and then compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from chronofit.analyses.fit.hierarchical.several import fit_several
from chronofit.analyses.fit.people import PARAMETERS, Person, Report
from chronofit.analyses.stopping import selective_page
from chronofit.analyses.stopping.race_fit import RaceFit, blunted, designs_of
from chronofit.analyses.stopping.selective_page import CUT_SHORT, TOPIC
from chronofit.analysis import Generative
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.designs.design import Design
from chronofit.designs.fields import design_field, with_fields
from chronofit.inference.fitted import Fitted
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.inference.ranking import Ranking
from chronofit.inference.statistics import LEVEL, Mean, difference, mean_of
from chronofit.models.stopping.selective import MODELS
from chronofit.results import GROUP, Finding, Fit, Section
from chronofit.settings import setting
from chronofit.tasks.stop_signal.likelihood import StopSignalLikelihood
from chronofit.tasks.stop_signal.session import IGNORE
from chronofit.tasks.stop_signal.study import DelaySettings, far_out_by_speed
from chronofit.tasks.stop_signal.task import StopSignal
from chronofit.trials.table import Trials

ModelName = Literal["release", "hold", "race-mms"]
_PARAMETERS = [*{it.name: it for model in MODELS.values() for it in model.parameters}.values()]
SLOPES = "release_slope", "pi_slope"
UNDER_WAY = Section(TOPIC, GROUP, [Finding("The joint models are being fitted.")])
MOST_LATE, MOST_LATE_ALONE = 0.08, 0.3
"""The share of ignore responses that limits may take: of the study's, and of one participant's."""


@dataclass(frozen=True)
class SelectiveOptions(Estimation, DelaySettings):
    models: tuple[ModelName, ...] = setting(
        get_args(ModelName),
        "Models",
        "In the first two, every signal pauses the response. The third is Jahansa et al.'s: a "
        "race on stop trials, and MMS on ignore trials.",
        captions={name: model.title for name, model in MODELS.items()},
    )
    intervals: Intervals = intervals_setting()


SelectiveSettings = with_fields(SelectiveOptions, map(design_field, _PARAMETERS))


class SelectiveFit(RaceFit):
    """Release times are withheld where a slow limit hides their tail, which they would rest on."""

    def __init__(self, task: StopSignal, topic: str, settings: Any, *, on_threads: bool) -> None:
        """`on_threads` starts no worker processes, which would add to a large job's memory."""
        super().__init__(task, topic, settings)
        self._on_threads = on_threads
        self._cut_short = task.observed.share_too_late(IGNORE) > MOST_LATE

    def run(self, monitor: Monitor, settings: Estimation | None = None) -> dict[str, Person]:
        releases = any(item.name == "release" for item in self.task.model.parameters)
        if settings and settings.hierarchical and releases and self._cut_short:
            raise Refusal(
                "A deadline or cut-off hides the slow ignore responses, on which release times "
                "rest. Fit each participant alone, which withholds those, or choose another model."
            )
        return super().run(monitor, settings)

    def report(self) -> Report:
        report = super().report()
        return replace(report, python_seconds=0) if self._on_threads else report

    def fitted(self, likelihood: StopSignalLikelihood) -> Fitted:
        fitted = blunted(super().fitted(likelihood), ["latency", "release", "release_slope", "q"])
        trials = self.task.trials
        rows = np.flatnonzero(trials.person_of == trials.person_of[likelihood.session.rows[0]])
        share = self.task.observed.take(rows).share_too_late(IGNORE)
        hidden = [it.parameter.name.startswith("release") for it in likelihood.layout.quantities]
        if not any(hidden) or not (self._cut_short or share > MOST_LATE_ALONE):
            return fitted
        known = replace(
            fitted.uncertainty, upper=np.where(hidden, np.inf, fitted.uncertainty.upper)
        )
        return replace(fitted, uncertainty=known, flags=(*fitted.flags, CUT_SHORT))


def _delays_vary(trials: Trials) -> bool:
    """Within anyone. If not, a slope over delays could fit nothing, yet would count in the AIC."""
    delay_ms = np.where(trials.of_type("go"), np.nan, trials.numbers("delay_ms"))
    return bool((pd.Series(delay_ms).groupby(trials.person_of).nunique() > 1).any())


class JointModels:
    """With `one_tab`, the models' results go on the joint page, and they have no tabs."""

    def __init__(self, trials: Trials, settings: Any, *, one_tab: bool = False) -> None:
        self.trials, self.settings, self.one_tab = trials, settings, one_tab
        models = [model for name, model in MODELS.items() if name in settings.models]
        designs = designs_of(settings, [it for model in models for it in model.parameters])
        if not _delays_vary(trials):
            free = (name for name in SLOPES if designs.get(name) == Design())
            designs |= dict.fromkeys(free, Design.parse("0"))
        self.task = StopSignal(trials, models[0], designs, settings)
        self.fits = {
            model.name: SelectiveFit(
                self.task.with_model(model), model.title, settings, on_threads=one_tab
            )
            for model in models
        }
        self._pages: dict[str, dict[str, Section]] = {}
        """By participant and model."""

    def run(self, monitor: Monitor) -> None:
        if self.settings.hierarchical:
            names = {name: {it.name for it in MODELS[name].parameters} for name in self.fits}
            fit_several(self.fits, names, self.settings, monitor)
            return
        monitor.publish(UNDER_WAY)
        for name, fit in self.fits.items():
            fit.run(self._collecting(name, monitor.part(1 / len(self.fits))))
        lags = {name: self._ignore_lag(name) for name in self._pages if self._fits_of(name)}
        far_out = far_out_by_speed(self.trials)
        members = [name for name in lags if name not in far_out] or [*lags]
        group = selective_page.Evidence(self._ranking(members), self._slowed(members, lags))
        people = {name: self._pages[name] for name in members}
        page = selective_page.page(self._pages[GROUP], group, people)
        monitor.publish(self._with_results(page))
        for name in self.trials.people:
            pages = self._pages[name]
            if name in lags:
                alone = replace(group, ranking=self._ranking([name]))
                monitor.publish(self._with_results(selective_page.page(pages, alone, group=group)))
            else:
                refusal = next(page for page in pages.values() if page.skipped)
                monitor.publish(replace(refusal, topic=TOPIC))
        self._pages.clear()

    def _collecting(self, model: str, monitor: Monitor) -> Monitor:
        first, title = model == next(iter(self.fits)), MODELS[model].title

        def see(section: Section) -> None:
            if section.topic == title:
                earliest = not self._pages
                if first and section.figures and (earliest or section.participant == GROUP):
                    self._show_meanwhile(section, monitor)
                self._pages.setdefault(section.participant, {})[model] = section
            elif not first:
                if section.topic == PARAMETERS:
                    return
                section = replace(section, topic=f"{section.topic}: {MODELS[model].noun}")
            if self.one_tab:
                return
            # All models use the same trials, which are counted once.
            repeated = section.topic == title and not first
            monitor.on_section(replace(section, tables={}) if repeated else section)

        return replace(monitor, on_section=see)

    @staticmethod
    def _show_meanwhile(page: Section, monitor: Monitor) -> None:
        whose = f"participant {page.participant}" if page.participant else "the group"
        finding = Finding("", f"Meanwhile, this is the first model's fit to {whose}.")
        findings = [*UNDER_WAY.findings, finding]
        monitor.publish(replace(UNDER_WAY, findings=findings, figures=page.figures))

    def _fits_of(self, name: str) -> dict[str, Fit]:
        """Nothing, unless every model could be fitted to this participant."""
        fits = {model: page.fits[0] for model, page in self._pages[name].items() if page.fits}
        return fits if len(fits) == len(self.fits) else {}

    def _ranking(self, names: Sequence[str]) -> Ranking | None:
        if len(self.fits) == 1 or not names:
            return None
        nouns = {model: MODELS[model].noun for model in self.fits}
        return Ranking([self._fits_of(name) for name in names], nouns)

    def _ignore_lag(self, name: str) -> Mean:
        session = self.task.session(self.trials.people[name])
        return difference(session.responses(IGNORE), session.go_ms)

    @staticmethod
    def _slowed(names: Sequence[str], lags: Mapping[str, Mean]) -> bool:
        """Whether ignore responses are slower than go responses, as any pause would make them."""
        if len(names) < selective_page.FEWEST_PEOPLE:
            return any(lags[name].p_above < LEVEL / 2 / len(names) for name in names)
        return mean_of(np.array([lags[name].estimate for name in names])).p_above < LEVEL / 2

    def _with_results(self, page: Section) -> Section:
        if not self.one_tab:
            return page
        models = self._pages[page.participant].values()
        tables = {"joint_comparison": page.tables["comparison"]} if page.tables else {}
        return replace(
            page,
            estimates=[item for model in models for item in model.estimates],
            fits=[replace(fit, curves=()) for model in models for fit in model.fits],
            tests=[test for model in models for test in model.tests],
            tables=tables,
        )

    def restore(self, fits: Mapping[str, Fit]) -> Mapping[str, Generative]:
        return self.fits[next(iter(fits.values())).model].restore(fits)
