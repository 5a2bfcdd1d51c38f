"""A fit's participants simulated at their own trials, with outcomes from their own fit."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from math import isnan
from statistics import fmean

import numpy as np
import pandas as pd

from chronofit.analysis import Generative
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed
from chronofit.planning.choices import OWN_TRIALS, Choice, Method
from chronofit.planning.simulation import StudySize, joined
from chronofit.results import GROUP
from chronofit.running.jobs import Result, collect
from chronofit.settings import build
from chronofit.trials.screening import Screening

SOURCE = "twin_of"

Key = tuple[str, str]
"""A parameter and a condition."""


def own_trial_choices(result: Result) -> list[Choice]:
    """One for each fitted model that predicts single trials, at each level of the split."""
    fitted = dict.fromkeys(
        (fit.model, section.split)
        for section in (result.sections if result.job.data and result.job.analysis.restore else ())
        for fit in section.fits
        if section.participant != GROUP and (fit.likelihood or (fit.curves and fit.names))
    )
    return [
        Choice(OWN_TRIALS, {"model": model, "split": split}, f"{model} for {result.job.by} {split}")
        if split
        else Choice(OWN_TRIALS, {"model": model}, model)
        for model, split in fitted
    ]


def own_trial_choice(result: Result, wanted: Mapping[str, str]) -> Choice:
    """The first with this `model` and `split`, as far as they are given."""
    every = own_trial_choices(result)
    for choice in every:
        if all(text in ("", choice.values.get(name)) for name, text in wanted.items()):
            return choice
    if not every:
        raise Refusal(
            "This job fitted no model of single trials, so it cannot be simulated at them."
        )
    names = listed(choice.label for choice in every)
    raise Refusal(f"This job can be simulated at its own trials as {names}.")


def _is_of(choice: Choice, model: str, split: str) -> bool:
    return (model, split) == (choice.values["model"], choice.values.get("split", ""))


def own_size(result: Result, choice: Choice) -> StudySize:
    """How many participants were fitted, and to how many trials as a rule."""
    sizes = {
        section.participant: fit.n
        for section in result.sections
        for fit in section.fits
        if section.participant != GROUP and _is_of(choice, fit.model, section.split)
    }
    return StudySize(len(sizes), round(float(np.median([*sizes.values()]))))


def with_coefficients(result: Result) -> Result:
    """A project of release 0.2.0 has no coefficients or conditions, so its job is run for them."""
    fits = [fit for section in result.sections for fit in section.fits]
    if not fits or any(fit.conditions for fit in fits):
        return result
    return collect(replace(result.job, settings=replace(result.job.settings, resamples=0)))


@dataclass(frozen=True, eq=False)
class OwnTrials:
    """A population that consists of the fitted participants."""

    people: Mapping[str, Generative]
    method: Method
    """The fit's own analysis, as it applies to the simulated trials."""
    usual: int
    """The median number of trials. Asking for it gives everyone exactly their own."""
    truths: Mapping[str, Mapping[Key, float]]
    """What recovery is judged against: the values that the fit determined."""

    @classmethod
    def of(cls, result: Result, choice: Choice) -> "OwnTrials":
        job, choice = result.job, own_trial_choice(result, choice.values)
        assert job.data and job.analysis.restore
        split = choice.values.get("split", "")
        fits = {
            section.participant: fit
            for section in with_coefficients(result).sections
            for fit in section.fits
            if section.participant != GROUP and _is_of(choice, fit.model, section.split)
        }
        people = job.analysis.restore(job.data.parts[split], job.settings, fits)
        usual, outdated = job.analysis.settings(), next(iter(people.values())).outdated
        settings = replace(job.settings, **{name: getattr(usual, name) for name in outdated})
        # Cut-offs that were set by hand name real participants.
        screening = replace(job.data.screening, own_cutoffs=Screening().own_cutoffs)
        method, size = Method(job.analysis, settings, screening), own_size(result, choice)
        return cls(people, method, size.trials, _truths(result, choice, people))

    def person(self, random: np.random.Generator, *, known: bool = False) -> str:
        return list(self.people)[random.integers(len(self.people))]

    def blocks(self, person: str, trials: int, random: np.random.Generator) -> list[pd.DataFrame]:
        """Whole runs of the participant's trials, and then a random part of one, in order."""
        model = self.people[person]
        runs = [model.replayed(random)]
        whole, rest = (1, 0) if trials == self.usual else divmod(trials, len(runs[0]))
        runs += [model.replayed(random) for _ in range(whole + bool(rest) - 1)]
        if rest:
            runs[-1] = runs[-1].iloc[np.sort(random.permutation(len(runs[-1]))[:rest])]
        return [frame.assign(**{SOURCE: person}) for frame in runs]


def _truths(
    result: Result, choice: Choice, people: Mapping[str, Generative]
) -> dict[str, dict[Key, float]]:
    """The group has a true value only where everyone has one."""
    unknown = {
        (section.participant, (item.parameter, item.condition))
        for section in result.sections
        for item in section.estimates
        if isnan(item.estimate) and _is_of(choice, item.model, section.split)
    }
    truths = {
        name: {key: value for key, value in model.truth.items() if (name, key) not in unknown}
        for name, model in people.items()
    }
    shared = set.intersection(*map(set, truths.values()))
    return truths | {
        GROUP: {key: fmean(values[key] for values in truths.values()) for key in shared}
    }


def simulate_own_trials(
    result: Result, choice: Choice, size: Mapping[str, object], monitor: Monitor
) -> pd.DataFrame:
    """A trial table, whose `attrs["notes"]` say what it is."""
    if unknown := sorted(size.keys() - {"participants", "trials"}):
        raise Refusal(f"A fit's own trials keep its values, so {listed(unknown)} cannot be set.")
    wanted = build(StudySize, {**asdict(own_size(result, choice)), **size})
    own_trials = OwnTrials.of(result, choice)
    names = list(own_trials.people)

    def draw(number: int) -> pd.DataFrame:
        person, random = names[(number - 1) % len(names)], monitor.generator("twin", number)
        return joined(own_trials.blocks(person, wanted.trials, random), number)

    numbers = range(1, wanted.participants + 1)
    frame = pd.concat(monitor.map(draw, numbers), ignore_index=True)
    frame.attrs["notes"] = (
        f"Simulated with seed {monitor.seed} from the fits of {choice.label}, "
        f"for {count(len(names), 'participant')} at the trials that were fitted. The column "
        f"{SOURCE} names them.",
    )
    return frame
