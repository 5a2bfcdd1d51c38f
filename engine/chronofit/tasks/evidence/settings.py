"""The options of the analyses of a stimulus, beside the designs of their parameters."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from dataclasses import dataclass
from typing import Any, Literal

from chronofit.core.errors import Refusal
from chronofit.designs.design import MOST_LISTED, Design
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.inference.pooling import Pooling, pooling_setting
from chronofit.settings import AUTOMATIC, Settings, setting
from chronofit.tasks.evidence.curve import Curve
from chronofit.trials.table import BLANK, Trials

MOST_RATINGS = 30
LinkName = Literal["probit", "logistic"]
Source = Literal["report", "readout", "temperature"]
FirstStage = Literal["noise", "bias", "lapse", "gain", "noise_growth"]
BothStages = Literal[FirstStage, "meta_noise", "evidence_bias", "criteria"]


def _signed_columns(trials: Trials) -> list[str]:
    numeric = [name for name in trials.conditions if trials.frame[name].dtype.kind in "fiu"]
    return ["stimulus", *numeric] if trials.has("stimulus") else numeric


def _responses(trials: Trials) -> list[str]:
    codes = trials.rows_by("response") if trials.has("response") else {}
    return [code for code in codes if code != BLANK][:MOST_LISTED]


def link_setting() -> Any:
    return setting("probit", "Link", "Normal or logistic sensory noise.", folded=True)


def source_setting() -> Any:
    return setting(
        "report",
        "Confidence noise at",
        "Where metacognitive noise enters: in the report of confidence, in the readout of the "
        "evidence, or in the observer's estimate of their own noise (temperature).",
    )


def _pooled() -> Any:
    meaning = "Which ones the group model pools. By default, all that are free."
    return setting((), "Pooled parameters", meaning, folded=True)


@dataclass(frozen=True)
class StimulusSettings(Settings):
    stimulus: str | None = setting(
        None,
        "Stimulus",
        "A column of signed magnitudes, or of two categories. By default, the stimulus role.",
        options=_signed_columns,
        convention=True,
    )
    difficulty: str | None = setting(
        None,
        "Difficulty",
        "If the stimulus is only a category, the column that says how strong or hard it was. "
        "By default, one with a name such as contrast or coherence.",
        options=lambda trials: trials.conditions,
        convention=True,
    )
    upper: str | None = setting(
        None,
        "Positive response",
        "The response that is right for a positive stimulus. By default, the larger code.",
        options=_responses,
        convention=True,
        folded=True,
    )
    link: LinkName = link_setting()
    curve: Curve | None = setting(
        None,
        "Saved curve",
        "The curve.csv from a linearity check of pilot data. It turns magnitudes into evidence.",
        folded=True,
        captions={AUTOMATIC: "none"},
    )


@dataclass(frozen=True)
class LinearitySettings(StimulusSettings):
    method: Literal["levels", "rolling", "bins", "quantiles", "within"] | None = setting(
        None,
        "Method",
        "By default, by level for up to 10 well-filled levels and a rolling window otherwise, "
        "unless the curve within participants fits clearly better.",
        captions={
            "levels": "by level",
            "rolling": "rolling window",
            "bins": "bins of equal width",
            "quantiles": "bins at quantiles",
            "within": "within participants",
        },
    )
    window: int | None = setting(
        None,
        "Window",
        "The fewest trials in a rolling window. By default a tenth of all, from 150 to 5,000.",
        low=10,
        high=100_000_000,
        unit="trials",
        folded=True,
    )
    smoothing: float | None = setting(
        None,
        "Smoothing",
        "The SD of the smoothing after a rolling window, as a share of the levels. By default 0.1.",
        low=0,
        high=0.5,
        folded=True,
    )
    bins: int = setting(10, "Bins", "For the two binned methods.", low=2, high=100, folded=True)
    cross_fit: bool = setting(
        True,
        "Cross-fit the column",
        "Each trial's linearized evidence comes from other participants' choices (or, in a small "
        "group, other trials'), which keeps the AIC and BIC of later fits honest.",
        folded=True,
    )

    def __post_init__(self) -> None:
        if self.method not in (None, "rolling") and (self.window, self.smoothing) != (None, None):
            raise Refusal("Window and smoothing belong to the rolling method. Clear them for this.")


@dataclass(frozen=True)
class EvidenceSettings(StimulusSettings):
    linearize: bool = setting(
        False,
        "Linearize",
        "Turn magnitudes into evidence first, by a curve that is cross-fitted so that AIC and BIC "
        "stay honest. Difficulty levels that are no magnitudes are always linearized.",
        convention=True,
    )
    intervals: Intervals = intervals_setting()


@dataclass(frozen=True)
class PsychometricSettings(Estimation, EvidenceSettings):
    group: Pooling = pooling_setting()
    pooled: tuple[FirstStage, ...] = _pooled()

    def __post_init__(self) -> None:
        if self.hierarchical and self.group == "shared":
            raise Refusal("A fit is either hierarchical or has shared values. Choose one.")
        if self.pooled and self.group == "separate":
            raise Refusal("Pooled parameters need a group model: shared or random.")
        for name in self.pooled:
            if getattr(self, name).fixed is not None:
                raise Refusal(f"The group model cannot pool {name}, which is held.")


@dataclass(frozen=True)
class RatingSettings(EvidenceSettings):
    ratings: int | None = setting(
        None,
        "Ratings",
        "Cut the confidence scale into this many equal steps. By default ratings stay as they "
        "are, and continuous confidence gets 4 steps, or 20 with even criteria.",
        low=2,
        high=MOST_RATINGS,
        folded=True,
    )
    scale: tuple[float, ...] = setting(
        (),
        "Ends of the scale",
        "Guessing and then certain, such as 0, 100. By default, the lowest and highest confidence "
        "in the data. Trials outside are counted and left out.",
        folded=True,
    )

    def __post_init__(self) -> None:
        if self.scale and (len(self.scale) != 2 or self.scale[0] == self.scale[1]):
            raise Refusal("The ends of the scale are two numbers, guessing first: 0, 100.")


@dataclass(frozen=True)
class ConfidenceSettings(RatingSettings, PsychometricSettings):
    pooled: tuple[BothStages, ...] = _pooled()  # type: ignore[assignment]
    source: Source = source_setting()
    even_criteria: bool = setting(
        False,
        "Hold criteria evenly",
        "Read confidence as it was given, on a scale from guessing to certain.",
        folded=True,
    )

    def __post_init__(self) -> None:
        RatingSettings.__post_init__(self)
        PsychometricSettings.__post_init__(self)
        criteria, bias = (getattr(self, name) for name in ("criteria", "evidence_bias"))
        if criteria.fixed is not None or (self.even_criteria and criteria != Design()):
            raise Refusal("Criteria take a formula, or are held evenly with even_criteria=yes.")
        if self.even_criteria and "criteria" in self.pooled:
            raise Refusal("The group model cannot pool criteria, which is held.")
        both = bias.fixed is None and not bias.rows
        if both and not self.even_criteria and self.source != "report":
            raise Refusal(
                f"With noise at the {self.source}, evidence bias and criteria do the same, so no "
                "data tell them apart. Hold the evidence bias, or hold the criteria evenly."
            )
