"""Simulated observers."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.core.errors import Refusal
from chronofit.designs.design import MOST_LISTED
from chronofit.models.evidence.psychometric import NAMES, NOISE, draw_choices
from chronofit.models.evidence.ratings import Rater
from chronofit.settings import setting
from chronofit.tasks.choice.links import LINKS
from chronofit.tasks.evidence.settings import LinkName, Source, link_setting, source_setting
from chronofit.tasks.evidence.study import Study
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
    noise: float = setting(0.6, "Noise", "The SD of sensory noise.", low=1e-6, high=1e9)
    bias: float = setting(0.0, "Bias", "Added to the stimulus.", low=-1e9, high=1e9)
    threshold: float = setting(0.0, "Threshold", "Weaker stimuli are not sensed.", low=0, high=1e9)
    lapse: float = setting(0.0, "Lapse rate", "Random trials.", low=0, high=1, folded=True)
    gain: float = setting(
        0.0, "Nonlinear gain", "Of strong stimuli.", low=-8 / 9, high=30, folded=True
    )
    noise_growth: float = setting(
        0.0, "Noise growth", "How noise grows with the signal.", low=0, high=10, folded=True
    )
    variation: float = _variation(0.0)
    link: LinkName = link_setting()

    def __post_init__(self) -> None:
        if not max(self.magnitudes) > 0:
            raise Refusal("At least one magnitude must be above 0.")

    def individual(self, score: float) -> Self:
        return replace(self, noise=self.noise * np.exp(score * self.variation), variation=0.0)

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
    meta_noise: float = setting(
        0.3, "Metacognitive noise", "How noisy confidence is.", low=0, high=1e9
    )
    evidence_bias: float = setting(
        1.0, "Evidence bias", "Above 1 is overconfident.", low=0.02, high=15, folded=True
    )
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


def simulate(settings: Choosing, trials: int, random: np.random.Generator) -> pd.DataFrame:
    """Every signed level comes equally often, in random order."""
    link, reach = LINKS[settings.link], max(settings.magnitudes)
    levels = np.unique(np.outer(settings.magnitudes, [-1, 1])) + 0.0
    stimulus = random.permutation(np.resize(random.permutation(levels), trials))
    if settings.continuous:
        stimulus = random.uniform(-reach, reach, trials)
    x = np.sign(stimulus) * reach * (np.abs(stimulus) / reach) ** settings.exponent
    values = np.array([[getattr(settings, name)] for name in NAMES], dtype=float)
    values[NOISE] *= np.exp(settings.variation * random.standard_normal())
    choice, t, lapsed = draw_choices(values, x, reach, link, random)
    columns: dict[str, Any] = {
        "response": pd.array(["0", "1"], dtype="str").take((choice > 0).astype(np.int64)),
        "stimulus": stimulus,
    }
    if isinstance(settings, Rating):
        criteria = np.array(settings.criteria or ())
        noise = settings.meta_noise / (1 if settings.source == "report" else values[NOISE, 0])
        drawn = Rater(settings.source, link, noise, settings.evidence_bias, criteria).draw(
            t, random
        )
        guesses = random.random(trials)
        if len(criteria):
            drawn = np.searchsorted(criteria, drawn).astype(float) + 1
            guesses = np.floor(guesses * (len(criteria) + 1)) + 1
        columns["confidence"] = np.where(lapsed, guesses, drawn)
    return pd.DataFrame(columns, copy=False)
