"""Simulated studies, for any simulator.

Any setting may differ between conditions, `alpha=20/60`, and between participants: `a=1.4+-0.2`.
A second SD, `v=1/2+-0.5+-0.2`, moves each of a participant's values on its own.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from chronofit.analysis import Simulator
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.settings import Setting, as_text, build, describe, setting
from chronofit.tasks.simulated import Disturbed

MOST_TRIALS = 10_000_000
MOST_CONDITIONS = 100
MOST_DRAWS = 2000

Conditions = tuple[Any, ...]
"""A simulator's settings in each condition."""


@dataclass(frozen=True)
class StudySize:
    participants: int = setting(1, "Participants", "How many are simulated.", low=1, high=10_000)
    trials: int = setting(1000, "Trials each", "All trial types together.", low=1, high=MOST_TRIALS)

    def __post_init__(self) -> None:
        if self.participants * self.trials > MOST_TRIALS:
            raise Refusal(f"A simulation has at most {MOST_TRIALS:,} trials in all.")


@dataclass(frozen=True, eq=False)
class Population:
    """A model's typical settings, and how participants differ from them."""

    simulator: Simulator[Any]
    typical: Conditions
    spreads: Sequence[tuple[Setting, tuple[float, ...]]]
    stimuli: Conditions = ()
    """The settings whose stimuli it is shown, if those are another group's."""

    @classmethod
    def of(cls, simulator: Simulator[Any], values: Mapping[str, object]) -> "Population":
        kind: type = simulator.settings
        known = {item.name: item for item in describe(kind)}
        levels, spreads = {}, []
        for name, value in values.items():
            text, *sds = as_text(value).replace("±", "+-").split("+-")
            levels[name] = text.split("/")
            if sds and name in known:
                spreads.append((known[name], _read_spread(known[name], text, sds)))
        sizes = {len(texts) for texts in levels.values()} - {1}
        if len(sizes) > 1 or max(sizes, default=1) > MOST_CONDITIONS:
            raise Refusal(
                "Give each setting one value, or one for each of the same conditions with / "
                f"between them. There may be {MOST_CONDITIONS} conditions."
            )
        typical = tuple(
            build(
                simulator.settings, {name: texts[at % len(texts)] for name, texts in levels.items()}
            )
            for at in range(max(sizes, default=1))
        )
        return cls(simulator, typical, sorted(spreads, key=lambda pair: pair[0].name))

    def person(self, random: np.random.Generator, *, known: bool = False) -> Conditions:
        """One participant's settings. If `known`, the simulator has nothing left to vary.

        A simulator that varies participants itself gives its settings a method `individual`.
        """
        conditions = self._varied(random) if self.spreads else self.typical
        if hasattr(conditions[0], "individual") and (known or len(conditions) > 1):
            score = random.standard_normal()
            return tuple(settings.individual(score) for settings in conditions)
        return conditions

    @cached_property
    def average(self) -> Conditions:
        """The typical settings, except where leaving out impossible values moves their mean."""
        random, averages = np.random.default_rng(0), []
        people = [self._varied(random) for _ in range(MOST_DRAWS)]
        for settings, drawn in zip(self.typical, zip(*people, strict=True), strict=True):
            means = {}
            for item, _ in self.spreads:
                usual, values = getattr(settings, item.name), [getattr(x, item.name) for x in drawn]
                mean, error = np.mean(values, axis=0), np.std(values, axis=0) / MOST_DRAWS**0.5
                if (np.abs(mean - usual) > 4 * error + 1e-9).any():
                    means[item.name] = item.read(mean.tolist())
            averages.append(replace(settings, **means))
        return tuple(averages)

    def _varied(self, random: np.random.Generator) -> Conditions:
        """Normal, and drawn again until the model allows the values."""
        for _ in range(MOST_DRAWS):
            with suppress(Refusal):
                changes: list[dict[str, object]] = [{} for _ in self.typical]
                for item, (shared, separate) in self.spreads:
                    shift = shared * random.standard_normal()
                    for settings, changed in zip(self.typical, changes, strict=True):
                        moved = random.normal(np.add(getattr(settings, item.name), shift), separate)
                        changed[item.name] = item.read(np.atleast_1d(moved).tolist())
                return tuple(
                    replace(settings, **changed)
                    for settings, changed in zip(self.typical, changes, strict=True)
                )
        names = listed(item.name for item, _ in self.spreads)
        raise Refusal(f"With these SDs of {names}, hardly any participant has possible values.")

    def blocks(
        self, person: Conditions, trials: int, random: np.random.Generator
    ) -> list[pd.DataFrame]:
        """A participant's trials, in an equal block for each condition.

        Settings whose `stimulus` column is a parameter name it in `shown`. Everyone is then given
        its typical values, since people and groups differ in what they make of the same stimuli.
        """
        if trials < len(person):
            raise Refusal(f"{len(person)} conditions need at least as many trials, not {trials}.")
        blocks = []
        for at, settings in enumerate(person):
            frame = self.simulator.draw(settings, len(range(at, trials, len(person))), random)
            if (self.spreads or self.stimuli) and "stimulus" in frame and (name := settings.shown):
                typical = (self.stimuli or self.typical)[at]
                sizes, usual = (np.array(getattr(it, name)) for it in (settings, typical))
                levels = dict(zip([*-sizes, *sizes], [*(0 - usual), *usual], strict=True))
                frame["stimulus"] = frame["stimulus"].map(levels)
            if isinstance(settings, Disturbed):
                settings.disturb(frame, random)
            if len(person) > 1:
                frame["block" if "condition" in frame else "condition"] = f"c{at + 1}"
            blocks.append(frame)
        return blocks


def with_same_stimuli(groups: Sequence[Population]) -> list[Population]:
    """Groups whose stimuli are a parameter are all shown those of the one with the most levels."""

    def sizes(group: Population) -> list[tuple[float, ...]]:
        return [getattr(it, it.shown) for it in group.typical if getattr(it, "shown", "")]

    if len({(group.simulator.name, *map(len, sizes(group))) for group in groups}) > 1:
        return list(groups)
    richest = max(groups, key=lambda group: len(set().union(*sizes(group))))
    return [replace(group, stimuli=richest.typical) for group in groups]


def _read_spread(item: Setting, text: str, sds: Sequence[str]) -> tuple[float, ...]:
    if item.kind is not float or any(item.read(part) is None for part in text.split("/")):
        raise Refusal(f"Only a number can vary between participants, and '{item.name}' is none.")
    if len(sds) > 2:
        raise Refusal(f"'{item.name}' takes one SD or two, as in {text}+-0.5+-0.2.")
    sd = Setting(0.0, f"SD of {item.label}", "", low=0, name=item.name, kind=float)
    return tuple(sd.read(part) for part in (*sds, 0)[:2])


def joined(blocks: Sequence[pd.DataFrame], number: int) -> pd.DataFrame:
    """The trial table of the participant with this number."""
    frame = pd.concat(blocks, ignore_index=True)
    frame = frame.drop(columns=["participant", "excluded"], errors="ignore")
    frame.insert(0, "participant", f"sim{number:02}")
    if "trial" not in frame:
        frame.insert(1, "trial", range(1, len(frame) + 1))
    return frame


def planned(
    simulator: Simulator[Any], values: Mapping[str, object]
) -> tuple[Population, StudySize]:
    """`values` holds the model's settings and those of `StudySize`."""
    rest = dict(values)
    usual = asdict(StudySize(trials=simulator.trials))
    size = build(StudySize, {name: rest.pop(name, value) for name, value in usual.items()})
    return Population.of(simulator, rest), size


def simulate_study(
    simulator: Simulator[Any], values: Mapping[str, object], monitor: Monitor
) -> pd.DataFrame:
    """A trial table, from values as `planned` takes them."""
    population, size = planned(simulator, values)

    def draw(number: int) -> pd.DataFrame:
        random = monitor.generator("simulate", number)
        return joined(population.blocks(population.person(random), size.trials, random), number)

    return pd.concat(monitor.map(draw, range(1, size.participants + 1)), ignore_index=True)
