"""Go, stop and ignore trials, prepared for any model of them."""

import copy
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.core.words import count
from chronofit.designs.design import Design, within_people
from chronofit.designs.layout import Layout
from chronofit.inference.fitted import Fitted
from chronofit.results import Finding, Row
from chronofit.tasks.groups import Groups
from chronofit.tasks.interface import Task
from chronofit.tasks.stop_signal.delays import find_delays
from chronofit.tasks.stop_signal.fit_plots import figures
from chronofit.tasks.stop_signal.likelihood import Setup, StopSignalLikelihood
from chronofit.tasks.stop_signal.model import StopSignalModel
from chronofit.tasks.stop_signal.predictions import Grid, Predictions
from chronofit.tasks.stop_signal.session import GO, Session, observe
from chronofit.tasks.stop_signal.study import DelaySettings, drift_of, wants_drift_removed
from chronofit.tasks.times import require_variation
from chronofit.tasks.usage import Usage, listable, predictors, require_enough, trials_used
from chronofit.trials.table import Trials

OUTCOMES = ("rt_ms", "response", "correct")
ALLOWED = "The fit allows for the limits on response times."
DRIFT = "Go times follow each participant's slow changes of speed."


class StopSignal(Task):
    def __init__(
        self,
        trials: Trials,
        model: StopSignalModel,
        designs: Mapping[str, Design],
        options: DelaySettings,
        *,
        omissions: bool = True,
    ) -> None:
        """`designs` may be for several models. Without `omissions`, go omissions are left out."""
        designs = within_people(designs, trials)
        self.trials, self.model, self.designs = trials, model, designs
        delays = find_delays(trials, "stop", options.bins)
        drifting = wants_drift_removed(delays, options)
        self.observed, reasons = observe(
            trials,
            drift_of(trials) if drifting else np.zeros(len(trials)),
            ignores=model.explains_ignoring,
            omissions=omissions,
            keys=model.explains_keys,
        )
        self._of_signals = self._columns_of_signals()
        levels = predictors(trials, designs.values(), OUTCOMES)
        go = self.observed.trial_type == GO
        empty = {
            f"'{name}' is empty": (item.codes < 0) & ~(go & (name in self._of_signals))
            for item in levels
            if (name := item.variable.column)
        }
        self.usage = Usage(trials, {**reasons, **empty}, only_go=False)
        self.usage.require_some()
        used = self.usage.used
        if not (used & self.observed.responded).any() or not (used & ~go).any():
            raise Refusal(f"A fit needs responses and signals. {self.usage.in_words()}".strip())
        self.grid = Grid.of(self.observed, used, delays, trials.person_of)
        self._one_staircase = delays.one_staircase
        if few := listable(levels):
            names = Groups.by_design(trials, used & ~go, few).names
            self.colours = {name: place for place, name in enumerate(names) if name}

    def _columns_of_signals(self) -> set[str]:
        """Those that no design of the go process reads."""
        columns: dict[bool, set[str]] = {True: set(), False: set()}
        for name, design in self.designs.items():
            columns[name in self.model.of_going].update(it.column for it in design.variables)
        return columns[False] - columns[True]

    def with_model(self, model: StopSignalModel) -> Self:
        """The same trials under a rival that explains as much of them."""
        other = copy.copy(self)
        other.model = model
        return other

    def session(self, rows: Ints) -> Session:
        session = self.observed.take(rows[self.usage.used[rows]])
        require_enough(len(session.go_ms), "usable go response", self.usage.unused(rows))
        require_variation(session.go_ms, "go RTs")
        return session

    def layout(self, session: Session) -> Layout:
        """A go trial borrows a signal trial's values of the columns that only describe signals."""
        trials, go = self.trials.take(session.rows), session.trial_type == GO
        if self._of_signals and not go.all():
            lender = np.where(go, np.argmin(go), np.arange(len(go)))
            borrowed = {name: trials.frame[name].array[lender] for name in self._of_signals}
            trials = Trials(trials.frame.assign(**borrowed), declared=trials.declared)
        parameters = self.model.parameters_for(session)
        return Layout(parameters, self.designs, trials, derived=self.model.derived(parameters))

    def likelihood(self, rows: Ints) -> StopSignalLikelihood:
        session = self.session(rows)
        setup = Setup(self.model, self.trials, self.grid, self._one_staircase)
        return StopSignalLikelihood(setup, session, self.layout(session))

    def conventions(self, rows: Ints | slice) -> Finding:
        used = self.usage.used[rows]
        types = "go, stop and ignore" if self.model.explains_ignoring else "go and stop"
        keys = "" if self.model.explains_keys else ", wrong keys included"
        said = [f"The model saw {count(int(used.sum()), f'{types} trial')}{keys}."]
        said.append(self.usage.in_words(rows))
        if self.observed.drift_ms.any():
            said.append(DRIFT)
        if self.observed.windows.cut:
            said.append(ALLOWED)
        return Finding("", " ".join(filter(None, said)))

    def trials_used(self, rows: Ints) -> Mapping[str, Sequence[Row]]:
        responded = self.observed.responded[rows[self.usage.used[rows]]]
        counts = {"fitted: a response": responded.sum(), "fitted: no response": (~responded).sum()}
        return trials_used({use: int(n) for use, n in counts.items()}, self.usage.unused(rows))

    def predictions(self, fits: Sequence[Fitted]) -> list[Predictions]:
        return [
            fitted.likelihood.predictions(fitted.values)
            for fitted in fits
            if isinstance(fitted.likelihood, StopSignalLikelihood)
        ]

    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        people = self.predictions(fits)
        return figures(people, self.grid) if people else ()
