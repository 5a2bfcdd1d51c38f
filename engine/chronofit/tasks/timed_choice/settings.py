"""The options of the two fits."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from dataclasses import dataclass
from typing import Any, Literal

from chronofit.designs.design import Design
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.settings import AUTOMATIC, Settings, setting
from chronofit.tasks.choice_rt.options import responses_offered
from chronofit.trials.attached import Attached
from chronofit.trials.table import Trials

_FORMS = (
    " A number holds it, ~ 1 fits one value, ~ 0 + C(level) one for each level, and "
    "~ 1 + contrast a line."
)

Rival = Literal["variability", "bounded"]
Bias = Literal["start", "input", "offset"]


def numeric_columns(trials: Trials) -> list[str]:
    return [name for name in trials.conditions if trials.frame[name].dtype.kind in "fiu"]


def _design(label: str, meaning: str, default: str | None = "~ 1", *, folded: bool = True) -> Any:
    design = Design.parse(default) if default else None
    return setting(design, label, meaning + _FORMS, folded=folded)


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


def _advantage(*, folded: bool = False) -> Any:
    meaning = "A unit's input minus the first unit's. By default it follows any stimulus column."
    return _design("Input advantage", meaning, None, folded=folded)


def _lapses() -> Any:
    meaning = "The share of blind guesses. By default it is fitted if the evidence has many levels."
    return _design("Lapses", meaning, None)


@dataclass(frozen=True)
class TimedSettings(Settings):
    advantage: Design | None = _advantage()
    rivals: tuple[Rival, ...] = setting(
        ("variability", "bounded"),
        "Against",
        "Two other reasons for accuracy to level off.",
        captions={"variability": "drift variability", "bounded": "bounded diffusion"},
    )
    abs_lambda: Design = _design("Size of lambda", "Leak minus inhibition, without its sign.")
    ter: Design = _design("Delay ter", "The part of the duration that gives no evidence, in s.")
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
        "It only names the kinds of reward bias: a head start under inhibition predicts what an "
        "offset does under leak, and the reverse.",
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
    start_sd: Design | None = _design(
        "Start SD", "Of the difference at onset. By default it is fitted only with rewards.", None
    )
    lapses: Design | None = _lapses()
    upper: str | None = _upper()
    intervals: Intervals = intervals_setting()


@dataclass(frozen=True)
class PulseSettings(Settings):
    pulses: Attached | None = setting(
        None,
        "Pulse table",
        "A file with a row for each pulse, and the columns that tell its trial. Without one, the "
        "pulses are columns of the trials.",
        captions={AUTOMATIC: "none"},
    )
    net_leak: Design = _design("Net leak", "Leak minus inhibition (lambda).", folded=False)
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
    gain: Design = _design("Gain", "The input for each unit of a pulse's size.")
    advantage: Design | None = _advantage(folded=True)
    pulse_noise: Design | None = _design(
        "Noise in pulses",
        "The share of the noise that comes with the pulses and not with time. By default it is "
        "fitted if trials have different numbers of pulses, with gaps between them.",
        None,
    )
    lapses: Design | None = _lapses()
    upper: str | None = _upper()
    intervals: Intervals = intervals_setting()
