"""The options of the two fits, beside the designs of their parameters."""

from dataclasses import dataclass
from typing import Any, Literal

from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.settings import AUTOMATIC, setting
from chronofit.tasks.choice_rt.options import responses_offered
from chronofit.trials.attached import Attached
from chronofit.trials.table import Trials

Rival = Literal["variability", "bounded"]
Bias = Literal["start", "input", "offset"]


def numeric_columns(trials: Trials) -> list[str]:
    return [name for name in trials.conditions if trials.frame[name].dtype.kind in "fiu"]


def _upper() -> Any:
    return setting(
        None,
        "Upper unit",
        "'correct' gives a unit to the correct answer and the others to wrong ones; a response "
        "gives each response a unit. By default, responses where the data give signed evidence.",
        options=responses_offered,
        convention=True,
        folded=True,
    )


@dataclass(frozen=True)
class TimedSettings(Estimation):
    method: Literal["linear", "full"] = setting(
        "linear",
        "Model",
        "The full model has a floor at zero, and takes longer. It is compared with its reduction.",
        captions={"linear": "linear reduction", "full": "full, with the floor"},
    )
    rivals: tuple[Rival, ...] = setting(
        ("variability", "bounded"),
        "Against",
        "Two other reasons for accuracy to level off.",
        captions={"variability": "drift variability", "bounded": "bounded diffusion"},
    )
    biases: tuple[Bias, ...] = setting(
        ("start", "input", "offset"),
        "Reward acts as",
        "Fitted if the reward column is signed: positive where the upper response pays more. "
        "The first kind is the one whose estimates are drawn.",
        captions={"start": "a head start", "input": "an input", "offset": "an offset"},
        folded=True,
    )
    assume: Literal["inhibition", "leak"] = setting(
        "inhibition",
        "Assume dominant",
        "In the reduction it only names the kinds of reward bias: a head start under inhibition "
        "predicts what an offset does under leak. The full model is fitted both ways, and this "
        "one is shown first.",
        folded=True,
    )
    reward_lead: float = setting(
        0.0,
        "Reward cue's lead",
        "For how long before the stimulus a reward input acts.",
        low=0,
        high=10_000,
        unit="ms",
        folded=True,
    )
    upper: str | None = _upper()
    intervals: Intervals = intervals_setting()


@dataclass(frozen=True)
class PulseSettings(Estimation):
    pulses: Attached | None = setting(
        None,
        "Pulse table",
        "A file with a row for each pulse, and the columns that tell its trial. Without one, the "
        "pulses are columns of the trials.",
        captions={AUTOMATIC: "none"},
    )
    sizes: tuple[str, ...] = setting(
        (),
        "Size columns",
        "Signed evidence for the upper response: pulse1, pulse2. By default, found by name. "
        "Without onsets, the columns are samples that fill the trial's duration evenly.",
        folded=True,
    )
    onsets: tuple[str, ...] = setting(
        (), "Onset columns", "One for each size column. By default, found by name.", folded=True
    )
    widths: tuple[str, ...] = setting(
        (),
        "Width columns",
        "One for each size column, or one for all. By default, found by name.",
        folded=True,
    )
    width: float | None = setting(
        None,
        "Pulse width",
        "How long every pulse or sample lasts, if no column says so.",
        low=1,
        unit="ms",
        folded=True,
    )
    time_unit: Literal["s", "ms"] | None = setting(
        None,
        "Onsets and widths in",
        "By default, the unit in which the pulses fit the trials' durations.",
        folded=True,
    )
    upper: str | None = _upper()
    intervals: Intervals = intervals_setting()
