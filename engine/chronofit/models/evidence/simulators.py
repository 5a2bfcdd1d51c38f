"""Simulated observers."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.core.errors import Refusal
from chronofit.designs.design import MOST_LISTED
from chronofit.designs.fields import value_field, with_fields
from chronofit.designs.parameters import Values
from chronofit.models.evidence.confidence import Confidence
from chronofit.models.evidence.meta_d import SIDES, MetaD, draw_ratings
from chronofit.models.evidence.psychometric import TYPE_1, draw_choices
from chronofit.models.evidence.ratings import Rater
from chronofit.settings import setting
from chronofit.tasks.choice.links import LINKS
from chronofit.tasks.evidence.settings import LinkName, Source, link_setting, source_setting
from chronofit.tasks.evidence.study import Study
from chronofit.tasks.evidence.task import Stimuli
from chronofit.tasks.simulated import Adopter, Simulated
from chronofit.trials.table import Trials


def _exponent(default: float) -> Any:
    meaning = "True evidence is the magnitude to this power. 1 is linear."
    return setting(default, "Exponent", meaning, low=0.1, high=10)


def _variation(default: float) -> Any:
    meaning = "The SD of log noise between participants."
    return setting(default, "Variation", meaning, low=0, high=2, folded=True)


def _magnitudes(*default: float) -> Any:
    return setting(default, "Magnitudes", "Each is shown on both sides.", low=0, high=1e9)


@dataclass(frozen=True)
class Choosing(Simulated):
    magnitudes: tuple[float, ...] = _magnitudes(0.2, 0.4, 0.6, 0.8, 1.0)
    continuous: bool = setting(
        False,
        "Continuous",
        "Each trial has its own magnitude, from 0 to the largest listed.",
        folded=True,
    )
    exponent: float = _exponent(1.0)
    variation: float = _variation(0.0)
    link: LinkName = link_setting()

    def __post_init__(self) -> None:
        if not max(self.magnitudes) > 0:
            raise Refusal("At least one magnitude must be above 0.")

    def individual(self, score: float) -> Self:
        changes: dict[str, Any] = {"noise": vars(self)["noise"] * np.exp(score * self.variation)}
        return replace(self, variation=0.0, **changes)

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        strength = frame["stimulus"].abs().to_numpy() / max(self.magnitudes)
        return super().truth(frame) | {"evidence": strength**self.exponent}

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        study = Study(trials, settings)
        if settings.linearize or settings.curve or study.names:
            raise Refusal("This fit is to linearized evidence. Simulate it at its own trials.")
        levels = np.unique(study.magnitude[study.used])
        continuous = len(levels) > MOST_LISTED
        design: dict[str, object] = {"link": settings.link, "continuous": continuous}
        design["magnitudes"] = tuple(levels[-1:] if continuous else levels)
        return lambda _: design


@dataclass(frozen=True)
class Rating(Choosing):
    source: Source = source_setting()
    criteria: tuple[float, ...] | None = setting(
        (0.25, 0.5, 0.75),
        "Criteria",
        "Rising levels of confidence between ratings. With none, confidence is continuous.",
        low=0,
        high=1,
        captions={"auto": "none"},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(low >= high for low, high in pairwise(self.criteria or ())):
            raise Refusal("The criteria must rise.")

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        criteria = {f"criterion_{at}": value for at, value in enumerate(self.criteria or (), 1)}
        return {**super().truth(frame), **criteria}

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        choices = super().from_fit(trials, settings)

        def adopt(values: dict[str, float]) -> dict[str, object]:
            criteria = [values.pop(name) for name in list(values) if name.startswith("criterion_")]
            return {
                **choices(values),
                "source": settings.source,
                "criteria": tuple(criteria) or None,
            }

        return adopt


@dataclass(frozen=True)
class Bending(Rating):
    magnitudes: tuple[float, ...] = _magnitudes(*(step / 20 for step in range(21)))
    exponent: float = _exponent(1.8)
    variation: float = _variation(0.15)


def with_values(base: type[Choosing]) -> type[Choosing]:
    """With a setting for each parameter."""
    rated = Confidence.parameters[:2] if issubclass(base, Rating) else ()
    # A simulation may leave the range that a fit searches.
    wider = {"lapse": 1.0, "meta_noise": inf}
    parameters = (replace(it, high=wider.get(it.name, it.high)) for it in (*TYPE_1, *rated))
    return with_fields(base, [value_field(item, item.default) for item in parameters])


def simulate(settings: Choosing, trials: int, random: np.random.Generator) -> pd.DataFrame:
    """Every signed level comes equally often, in random order."""
    link, reach = LINKS[settings.link], max(settings.magnitudes)
    levels = np.unique(np.outer(settings.magnitudes, [-1, 1])) + 0.0
    stimulus = random.permutation(np.resize(random.permutation(levels), trials))
    if settings.continuous:
        stimulus = random.uniform(-reach, reach, trials)
    x = np.sign(stimulus) * reach * (np.abs(stimulus) / reach) ** settings.exponent
    given = vars(settings) | {
        "noise": vars(settings)["noise"] * np.exp(settings.variation * random.standard_normal())
    }
    index = {item.name: row for row, item in enumerate(TYPE_1)}
    values = Values(np.array([[given[name]] for name in index], dtype=float), index)
    upper, t, lapsed = draw_choices(values, Stimuli(x, reach), link, random)
    columns: dict[str, Any] = {
        "response": pd.array(["0", "1"], dtype="str").take(upper.astype(np.int64)),
        "stimulus": stimulus,
    }
    if isinstance(settings, Rating):
        criteria = np.array(settings.criteria or ())
        noise = given["meta_noise"] / (1 if settings.source == "report" else given["noise"])
        drawn = Rater(settings.source, link, noise, given["evidence_bias"], criteria).draw(
            t, random
        )
        guesses = random.random(trials)
        if len(criteria):
            drawn = np.searchsorted(criteria, drawn).astype(float) + 1
            guesses = np.floor(guesses * (len(criteria) + 1)) + 1
        columns["confidence"] = np.where(lapsed, guesses, drawn)
    return pd.DataFrame(columns, copy=False)


def _steps(side: str) -> Any:
    meaning = "How much more evidence each rating needs than the one before."
    return setting((0.5, 0.5, 0.5), f"Steps, {side} response", meaning, low=0, high=12, folded=True)


@dataclass(frozen=True)
class Detecting(Simulated):
    """An observer of two stimuli, whose ratings follow meta-d'."""

    steps_negative: tuple[float, ...] = _steps("negative")
    steps_positive: tuple[float, ...] = _steps("positive")

    def __post_init__(self) -> None:
        if len(self.steps_negative) != len(self.steps_positive):
            raise Refusal("Give both responses the same number of steps.")

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        given = vars(self)
        steps = {
            f"step_{side}_{n}": step
            for side in SIDES
            for n, step in enumerate(given[f"steps_{side}"], 2)
        }
        return {**super().truth(frame), **steps, "meta_d": given["m_ratio"] * given["d_prime"]}

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        def adopt(values: dict[str, float]) -> dict[str, object]:
            values.pop("meta_d", None)
            names = {side: [x for x in values if x.startswith(f"step_{side}")] for side in SIDES}
            return {f"steps_{side}": tuple(map(values.pop, names[side])) for side in SIDES}

        return adopt


DETECTING = with_fields(Detecting, [value_field(it, it.default) for it in MetaD.parameters[:-1]])


def simulate_detection(
    settings: Detecting, trials: int, random: np.random.Generator
) -> pd.DataFrame:
    given, stimulus = vars(settings), random.permutation(np.resize([-1.0, 1.0], trials))
    z = stimulus * given["d_prime"] / 2 - given["c"]
    upper = (random.normal(z) > 0).astype(np.int64)
    steps = np.array([settings.steps_negative, settings.steps_positive])[upper].T
    rating = draw_ratings(given["m_ratio"] * z * (2 * upper - 1), steps, random)
    response = pd.array(["0", "1"], dtype="str").take(upper)
    return pd.DataFrame({"response": response, "stimulus": stimulus, "confidence": rating + 1.0})
