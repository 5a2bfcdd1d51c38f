"""Choices with response times, prepared for any model of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.core.words import count, listed
from chronofit.designs.design import MOST_LISTED, Design, within_people
from chronofit.designs.layout import Layout
from chronofit.inference.fitted import Fitted
from chronofit.results import Finding, Row
from chronofit.tasks.choice_rt.contaminants import KINDS
from chronofit.tasks.choice_rt.likelihood import ChoiceRTLikelihood, TrialLikelihood
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.observations import ALLOWED
from chronofit.tasks.choice_rt.options import ChoiceRTOptions
from chronofit.tasks.choice_rt.plots import figures
from chronofit.tasks.choice_rt.predictions import averaged
from chronofit.tasks.choice_rt.study import Session, Study
from chronofit.tasks.coding import Coding, code
from chronofit.tasks.interface import Task
from chronofit.tasks.times import require_variation
from chronofit.tasks.usage import require_enough, trials_used
from chronofit.trials.table import Trials

LATE = "fitted: later than the deadline"


class ChoiceRT(Task):
    likelihood_type: type[ChoiceRTLikelihood] = TrialLikelihood
    python_seconds = 0.06
    late = "later than the deadline"
    """What a trial without a response is fitted as."""

    def __init__(
        self,
        trials: Trials,
        model: ChoiceRTModel,
        options: ChoiceRTOptions,
        contaminants: str,
        alternatives: int | None = None,
        value_columns: Sequence[str] = (),
    ) -> None:
        """`options` also has a design, or None, for each of the model's parameters."""
        self.trials, self.model, self.options = trials, model, options
        self.contaminants = KINDS[contaminants]
        given = {
            item.name: getattr(options, item.setting or item.name, Design())
            for item in (*model.parameters, *self.contaminants.parameters)
        }
        given |= within_people({name: it for name, it in given.items() if it}, trials)
        coding = self.coding(given[model.drift], alternatives, signed=bool(value_columns))
        designs = self._designs(given, coding)
        self.automatic = {name for name in given if not given[name] and designs[name].fixed is None}
        """The parameters that are free although the user said nothing of them."""
        self.study = Study(trials, coding, designs, options, value_columns)
        self.colours = self.study.colours

    def coding(self, drift: Design | None, alternatives: int | None, *, signed: bool) -> Coding:
        """`drift` is the user's design, and `signed` whether the alternatives have values."""
        return code(
            self.trials,
            self.options.upper,
            alternatives,
            race=self.model.race,
            signed=signed,
            reads_stimulus=drift is None or any(it.column == "stimulus" for it in drift.variables),
        )

    def _designs(self, given: Mapping[str, Design | None], coding: Coding) -> dict[str, Design]:
        held = self.model.held(coding.of_accuracy)
        designs = {
            name: design or Design.parse(str(held.get(name, "~ 1")))
            for name, design in given.items()
        }
        designs[self.model.drift] = given[self.model.drift] or self.drift_design(coding)
        return designs | {
            f"{name}_{response}": designs[name]
            for name in self.model.per_response
            for response in coding.outcomes[1:]
        }

    def drift_design(self, coding: Coding) -> Design:
        """A value for each of a few levels of the stimulus, and otherwise a line."""
        stimulus = self.trials.numbers("stimulus")[self.trials.kept & self.trials.of_type("go")]
        stimulus = np.abs(stimulus) if coding.of_accuracy else stimulus
        levels = len(np.unique(stimulus[np.isfinite(stimulus)]))
        term = "abs(stimulus)" if coding.of_accuracy else "stimulus"
        formula = f"0 + C({term})" if levels <= MOST_LISTED // 2 else f"1 + {term}"
        return Design.parse(formula) if levels > 1 else Design()

    def session(self, rows: Ints) -> Session:
        session = self.study.session(rows)
        require_enough(len(session.answered), "usable response", session.unused)
        require_variation(session.answered)
        return session

    def layout(self, session: Session) -> Layout:
        study, parameters = self.study, self.model.parameters_for(session)
        every = (*parameters, *self.contaminants.parameters)
        split = (*study.conditions, *study.valued)
        return Layout(every, study.designs, session.trials, split, self.model.derived(parameters))

    def likelihood(self, rows: Ints, *, far_lapses: bool = False) -> ChoiceRTLikelihood:
        session = self.session(rows)
        layout = self.layout(session)
        if (trials := len(session.seconds)) <= layout.k:
            raise Refusal(f"{trials} trials are too few for {layout.k} free parameters.")
        return self.likelihood_type(
            self.model, session, layout, self.contaminants, far_lapses=far_lapses
        )

    def free_parameters(self) -> int:
        """For a participant who has every condition."""
        session = self.study.session(np.arange(len(self.trials)))
        if not len(session.answered):
            raise Refusal("No trial has both a response and a time.")
        return self.layout(session).k

    @property
    def coding_in_words(self) -> str:
        coding, upper = self.study.coding, self.study.labels[-1]
        if not self.model.race:
            return f"The upper boundary stands for {upper[0].lower()}{upper[1:]}."
        if coding.accuracy:
            wrong = count(coding.alternatives - 1, "wrong one")
            return f"The accumulators stand for the correct answer, and {wrong}."
        return f"The accumulators stand for responses {listed(coding.outcomes)}."

    def conventions(self, rows: Ints | slice) -> Finding:
        study = self.study
        said = [f"{self.model.convention}; times in seconds.", study.usage.in_words(rows)]
        if study.valued:
            said.append(f"Inputs follow {listed(item.column for item in study.valued)}.")
        if late := int((study.usage.used & study.observed.censored)[rows].sum()):
            said.append(f"{count(late, 'trial')} counted as {self.late}.")
        if study.observed.windows.cut:
            said.append(ALLOWED)
        if pooled := listed(study.spare.in_design):
            said.append(f"No parameter varies with {pooled}, whose levels are pooled.")
        return Finding(self.coding_in_words, " ".join(filter(None, said)))

    def trials_used(self, rows: Ints) -> Mapping[str, Sequence[Row]]:
        usage = self.study.usage
        late = self.study.observed.censored[rows[usage.used[rows]]]
        counts = {"fitted: a response": int((~late).sum()), f"fitted: {self.late}": int(late.sum())}
        return trials_used(counts, usage.unused(rows))

    def group_figures(self, fits: Sequence[Fitted]) -> Sequence[Figure]:
        people = [
            fitted.likelihood.predictions(fitted.values)
            for fitted in fits
            if isinstance(fitted.likelihood, ChoiceRTLikelihood)
        ]
        return figures(averaged(people), self.study, self.model.drift) if people else ()
