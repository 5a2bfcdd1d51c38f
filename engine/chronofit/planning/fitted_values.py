"""A finished fit as the settings of a simulator: its estimates, its design and its spread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.designs.design import TITLES
from chronofit.inference.left_out import left_out_in
from chronofit.planning.choices import Choice, Models
from chronofit.planning.own_trials import Key, with_coefficients
from chronofit.planning.simulation import MOST_CONDITIONS
from chronofit.results import GROUP, Estimate, Fit
from chronofit.running.jobs import Result
from chronofit.settings import Setting, as_text, describe
from chronofit.tasks.simulated import Adopter

UNKNOWN = "unknown"
"""Stands for a value that the fit does not determine, and that the user must give."""
_NO_FIT = "This job has no fitted model to simulate from."


@dataclass(frozen=True)
class FittedValues:
    choice: Choice
    participants: int
    trials: int
    notes: tuple[str, ...]

    @property
    def values(self) -> dict[str, object]:
        return {"participants": self.participants, "trials": self.trials, **self.choice.values}


def offers(result: Result) -> list[tuple[str, str]]:
    """The simulators that can stand for this result, each for every level of its split."""
    analysis = result.job.analysis.name
    # A group's page may have been given its place before its model was fitted.
    pages = sorted(result.sections, key=lambda page: page.participant == GROUP)
    fitted = dict.fromkeys((page.split, item.model) for page in pages for item in page.estimates)
    return list(
        dict.fromkeys(
            (name, split)
            for split, model in fitted
            for name, simulator in Models.offered().items()
            if analysis in simulator.stands_for
            and model in (simulator.stands_for[analysis] or [model])
        )
    )


def fitted_values(result: Result, model: str = "", split: str = "") -> FittedValues:
    """By default, of the first model that was fitted."""
    every = offers(result)
    wanted = [it for it in every if model in ("", it[0]) and split in ("", it[1])]
    if not wanted or not result.job.data:
        choices = listed(" for ".join(filter(None, item)) for item in every)
        raise Refusal(f"This job can be simulated as {choices}." if every else _NO_FIT)
    model, split = wanted[0]
    simulator, trials = Models.find(model), result.job.data.parts[split]
    kind, models = simulator.settings, simulator.stands_for[result.job.analysis.name]
    left_out = left_out_in(result.sections, split)
    if left_out >= trials.people.keys():
        left_out = set()
    trials = trials.take(~trials.frame["participant"].isin(left_out).to_numpy())
    declared = {item.name: item for item in describe(kind)}
    keys, table = _estimates(result, models, split, left_out)
    fits = [
        fit
        for section in with_coefficients(result).sections
        for fit in section.fits
        if section.split == split and fit.model in (models or [fit.model])
    ]
    cells = _cells(keys, kind.whole, fits)
    adopt, unused = kind.from_fit(trials, result.job.settings), set[str]()
    adopted = [
        [
            _adopted(adopt, {name: row[at] for name, at in cell.items()}, declared, unused)
            for cell in cells.values()
        ]
        for row in table
    ]
    texts = {
        name: _text(declared[name], [[cell[name] for cell in person] for person in adopted])
        for name in adopted[0][0]
    }
    notes = [f"The conditions are, in order: {'; '.join(cells)}."] if len(cells) > 1 else []
    if unused:
        notes.append(f"The simulator has no {listed(sorted(unused))}.")
    if split:
        notes.append(f"This is {result.job.by} {split}.")
    values = {name: text for name, text in texts.items() if text != as_text(declared[name].default)}
    size = round(float(np.median([len(rows) for rows in trials.people.values()])))
    return FittedValues(Choice(model, values), len(trials.people), size, tuple(notes))


def _estimates(
    result: Result, models: Sequence[str], split: str, left_out: set[str]
) -> tuple[list[Key], Floats]:
    """A row for the group, and one for each participant with the estimation error taken out."""
    people: dict[str, dict[Key, Estimate]] = {GROUP: {}}
    for section in result.sections:
        for item in section.estimates if section.split == split else ():
            if item.model in (models or [item.model]) and section.participant not in left_out:
                person = people.setdefault(section.participant, {})
                person.setdefault((item.parameter, item.condition), item)
    group = people.pop(GROUP)
    keys = list(dict.fromkeys(key for person in people.values() for key in person))
    table = np.full((1 + len(people), len(keys)), np.nan)
    for at, key in enumerate(keys):
        values, errors = np.array(
            [
                (person[key].estimate, person[key].se) if key in person else (np.nan,) * 2
                for person in people.values()
            ]
        ).T
        known = values[np.isfinite(values)]
        centre = group[key].estimate if key in group else np.nan
        table[:, at] = centre if np.isfinite(centre) or not len(known) else known.mean()
        if len(known) > 1 and np.ptp(known) and np.isfinite(errors).any():
            real = max(1 - np.nanmean(errors**2) / known.var(ddof=1), 0)
            table[1:, at] += np.nan_to_num(values - known.mean()) * real**0.5
    return keys, table


def _cells(
    keys: Sequence[Key], whole: Sequence[str], fits: Sequence[Fit]
) -> dict[str, dict[str, int]]:
    """Each combination of the fit's conditions, with the place of each parameter's estimate.

    Without recorded conditions, as for SSRT, each parameter's one value is taken.
    """
    places = {key: at for at, key in enumerate(keys)}
    shared = {
        f"{name}[{condition}]" if condition else name: at
        for (name, condition), at in places.items()
        if name in whole
    }
    combinations: dict[tuple[Key, ...], str] = {}
    for fit in sorted(fits, key=lambda fit: -len(fit.conditions.get(TITLES, ()))):
        conditions = {
            x: levels for x, levels in fit.conditions.items() if x not in (TITLES, *whole)
        }
        if by_trial := [name for name, levels in conditions.items() if not levels]:
            raise Refusal(
                f"In this fit, {listed(by_trial)} changes from trial to trial, which a simulator's "
                "settings cannot say. Simulate the fit at its own trials."
            )
        for at, title in enumerate(fit.conditions.get(TITLES, ())):
            cell = tuple((name, levels[at]) for name, levels in conditions.items())
            if places.keys() >= set(cell):
                combinations.setdefault(cell, title)
    if len(combinations) > MOST_CONDITIONS:
        raise Refusal(f"This fit has more than {MOST_CONDITIONS} conditions.")
    combinations = combinations or {tuple(key for key in keys if not key[1]): ""}
    return {
        title: shared | {key[0]: places[key] for key in cell}
        for cell, title in combinations.items()
    }


def _adopted(
    adopt: Adopter, values: dict[str, float], declared: Mapping[str, Setting], unused: set[str]
) -> dict[str, object]:
    settings = adopt(values)
    unused.update(name for name, value in values.items() if value and name not in declared)
    return {name: value for name, value in values.items() if name in declared} | dict(settings)


def _text(item: Setting, people: Sequence[Sequence[Any]]) -> str:
    """The group's values in each condition, then the SDs between participants."""
    if item.kind is not float or people[0][0] is None:
        return as_text(people[0][0])
    numbers = np.array(people, dtype=float)
    if not np.isfinite(numbers[0]).all():
        return UNKNOWN
    between = "," if item.many and numbers.ndim == 2 else "/"
    if (numbers == numbers[:, :1]).all():
        numbers = numbers[:, :1]
    text = between.join(",".join(map(_short, np.atleast_1d(cell))) for cell in numbers[0])
    deviations = (numbers[1:] - numbers[0]).reshape(len(numbers) - 1, -1)
    if len(deviations) < 2 or np.ptp(deviations, axis=0).max() < 1e-9:
        return text
    size, means = deviations.shape[1], deviations.mean(axis=1, keepdims=True)
    separate = (deviations - means).var(axis=0, ddof=1).mean() * size / max(size - 1, 1)
    shared = max(round(means.var(ddof=1) - separate / size, 14), 0)
    sds = [shared, separate] if separate > 1e-18 else [shared]
    return text + "".join(f"+-{_short(variance**0.5, 2)}" for variance in sds)


def _short(number: float, digits: int = 4) -> str:
    return as_text(float(f"{number:.{digits}g}"))
