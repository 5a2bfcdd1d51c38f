"""What a fit of choices and times penalises: automatic spreads, and the shares of contaminants."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.penalty import Prior
from chronofit.inference.shrinkage import Shrinkage, estimate
from chronofit.tasks.choice_rt.contaminants import GuessesAndLapses
from chronofit.tasks.choice_rt.task import ChoiceRT
from chronofit.trials.screening import kept_range
from chronofit.trials.table import Trials

ENOUGH_TRIALS = 1500
"""If the median participant has this many, everyone is fitted alone."""
MOST_TRIALS, FEWEST_PEOPLE, MOST_PEOPLE = 20_000, 20, 250
"""The typical values rest on about so many trials, of at least and at most so many people."""


def shares_prior(trials: float = 30.0) -> dict[str, Prior]:
    """As if so many more trials had been seen, none of them a contaminant."""
    return {item.name: Prior(rate=trials) for item in GuessesAndLapses.parameters}


def study_rule(
    parts: Mapping[str, Trials],
    prepare: Callable[[Trials], ChoiceRT],
    automatic: bool,
    guesses: bool,
    monitor: Monitor,
) -> Shrinkage | None:
    """One rule for everyone, at every level of a split. None for plain maximum likelihood.

    `automatic` is whether any spread is left to it, and `guesses` whether the contaminants are the
    default ones. Those show in the extreme times. Cut-offs hide these, and an unpenalised share
    then takes the errors of the easiest condition, whose other parameters then seem to differ.
    """
    sizes = [np.bincount(part.person_of, part.kept & part.of_type("go")) for part in parts.values()]
    usual, tasks = max(float(np.median(np.concatenate(sizes))), 1), []
    for trials in parts.values() if automatic and usual < ENOUGH_TRIALS else ():
        with suppress(Refusal):
            tasks.append(prepare(trials))
    if tasks and (rule := _with_spreads(tasks, usual, monitor)):
        return rule
    cut = any(np.isfinite(kept_range(trials)).any() for trials in parts.values())
    return Shrinkage({}, shares_prior()) if cut and guesses else None


def _with_spreads(tasks: Sequence[ChoiceRT], usual: float, monitor: Monitor) -> Shrinkage | None:
    """`usual` is the median participant's number of trials."""
    model = tasks[0].model
    spreads = {
        name: spread
        for name, spread in model.spreads.items()
        if all(name in task.automatic for task in tasks)
    }
    if not spreads:
        return None
    people = [(task, rows) for task in tasks for rows in task.trials.people.values()]
    wanted = min(int(np.clip(MOST_TRIALS / usual, FEWEST_PEOPLE, MOST_PEOPLE)), len(people))
    likelihoods = []
    for place in np.linspace(0, len(people) - 1, wanted).round().astype(int):
        task, rows = people[place]
        with suppress(Refusal):
            likelihoods.append(task.likelihood(rows, far_lapses=True))
    if not likelihoods:
        return None
    rule = estimate(
        Shrinkage(spreads, {**model.priors({}), **shares_prior()}), likelihoods, monitor
    )
    layout = likelihoods[0].layout
    typical = {
        item.name: float(held.mean()) / item.scale
        for item, held in zip(layout.parameters, layout.offset, strict=True)
    } | dict(zip(spreads, rule.centre, strict=True))
    return replace(rule, others={**model.priors(typical), **shares_prior()})
