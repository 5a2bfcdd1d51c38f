"""The options of the diffusion analysis, and the parameters that they speak of."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import Any, Literal

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.designs.design import MOST_LISTED, Design
from chronofit.designs.layout import Parameter
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.settings import AUTOMATIC, Settings, setting
from chronofit.tasks.choice_rt.observations import deadline_setting
from chronofit.tasks.coding import CORRECT
from chronofit.tasks.ignored import factors, sample
from chronofit.trials.table import BLANK, Trials

TITLES = {
    "a": "Boundary separation",
    "v": "Drift rate",
    "w": "Starting point, as a share of a",
    "ter": "Non-decision time",
    "sv": "SD of drift",
    "sw": "Range of starting points, as a share of a",
    "st": "Range of non-decision times",
}
_FORMS = " It is fixed at a number, or follows a formula such as ~ 1 or ~ 0 + C(level)."


def _responses(trials: Trials) -> list[str]:
    codes = sample(trials).rows_by("response") if trials.has("response") else {}
    named = [code for code in codes if code not in (BLANK, CORRECT)][:MOST_LISTED]
    return [CORRECT] * (trials.has("correct") or CORRECT in codes) + named


def _design(label: str, meaning: str, *, folded: bool = False, automatic: str = "") -> Any:
    default = None if automatic else Design()
    return setting(default, label, meaning + _FORMS, folded=folded, captions={AUTOMATIC: automatic})


def _spread(label: str, meaning: str) -> Any:
    usual = " By default each participant's is drawn towards the whole study's, the more so the "
    return _design(
        label, f"{meaning}{usual}fewer trials there are.", folded=True, automatic="automatic"
    )


@dataclass(frozen=True)
class DiffusionSettings(Settings):
    upper: str | None = setting(
        None,
        "Upper boundary",
        "'correct' fits correct responses against errors; a response fits it against the other. "
        "By default, accuracy where the data have it, or else the larger response code.",
        options=_responses,
    )
    v: Design | None = _design(
        "Drift v",
        "The rate of evidence. By default it is free for each stimulus, if the data name one.",
        automatic="automatic",
    )
    a: Design = _design("Boundary a", "The distance between the boundaries: caution.")
    ter: Design = _design("Non-decision ter", "The mean time outside the decision, in seconds.")
    w: Design | None = _design(
        "Start w",
        "z / a. Holding it ties z to a. By default it is 0.5 when accuracy is fitted.",
        folded=True,
        automatic="automatic",
    )
    sv: Design | None = _spread("Drift SD sv", "How drift varies between trials (eta).")
    sw: Design | None = _spread("Start range sw", "The full range of the start: sz / a.")
    st: Design | None = _spread("Time range st", "The full range of ter, in seconds.")
    method: Literal["ml", "multinomial", "chi-square", "ez"] = setting(
        "ml",
        "Method",
        "Maximum likelihood uses every trial's time. The grouped methods count trials in bins, as "
        "DMAT does. EZ turns each condition's mean, variance and accuracy into a, v and ter.",
        folded=True,
        captions={
            "ml": "maximum likelihood",
            "multinomial": "grouped likelihood",
            "chi-square": "grouped chi-square",
            "ez": "EZ",
        },
    )
    contaminants: Literal["default", "dmat", "none"] = setting(
        "default",
        "Contaminants",
        "Trials that do not come from the model. The default fits a share of fast guesses and a "
        "share of lapses. DMAT's mixture biases a and v downwards on clean data.",
        folded=True,
        captions={"default": "guesses and lapses", "dmat": "DMAT's mixture"},
    )
    deadline: float | None = deadline_setting()
    conditions: tuple[str, ...] = setting(
        (),
        "Further conditions",
        "Plots, bins and EZ tell conditions apart by the columns in the designs, and by these. "
        "Grouped fits can be compared only if their conditions are the same.",
        options=factors,
        folded=True,
    )
    bins: Literal["percentiles", "fixed", "own"] = setting(
        "percentiles",
        "Bins",
        "For the grouped methods: at percentiles 10, 30, 50, 70 and 90, or at fixed times.",
        folded=True,
        captions={"fixed": "DMAT's fixed edges", "own": "own edges"},
    )
    edges: tuple[float, ...] = setting(
        (), "Own edges", "In rising order: 400, 500, 700.", low=1, unit="ms", folded=True
    )
    lower_edges: tuple[float, ...] = setting(
        (),
        "Lower boundary's edges",
        "If errors, or lower responses, are to have other edges.",
        low=1,
        unit="ms",
        folded=True,
    )
    intervals: Intervals = intervals_setting()
    scale: Literal["1", "0.1"] = setting(
        "1",
        "Noise s",
        "With 0.1, a, v and sv are a tenth as large, also where you hold them, and z and sz are "
        "listed too.",
        folded=True,
        captions={"0.1": "0.1, as in DMAT"},
    )

    def __post_init__(self) -> None:
        if self.bins == "own" and not self.edges:
            raise Refusal("Own bins need their edges, such as edges=400,500,700 (in ms).")
        if (self.edges or self.lower_edges) and self.bins != "own":
            raise Refusal("Edges are used only with own bins. Choose those, or clear the edges.")
        for edges in (self.edges, self.lower_edges):
            if any(left >= right for left, right in pairwise(edges)):
                raise Refusal("The edges of the bins must rise.")
            if edges and edges[-1] < 50:
                raise Refusal("The edges of the bins are in milliseconds, not seconds.")

    def free_parameters(self, trials: Trials) -> int:
        """For a participant who has every condition."""
        from chronofit.models.diffusion.model import count_parameters

        return count_parameters(trials, self)


def units(noise: float) -> Floats:
    """What a, v, w, ter, sv, sw and st are multiplied by under this noise, as a column."""
    return np.array([[noise], [noise], [1], [1], [noise], [1], [1]])


def parameters(noise: float, median: float) -> tuple[Parameter, ...]:
    """What counts as a large change depends on how slow the task is: on its median time."""
    tempo = max(1.0, median / 0.6)
    unit, pace = f"s = {noise:g}", noise / sqrt(tempo)
    details: dict[str, tuple[Any, ...]] = {
        "a": (unit, 0.05 * noise, 50 * noise, noise * sqrt(tempo)),
        "v": (unit, -100 * noise, 100 * noise, 3 * pace),
        "w": ("", 0.005, 0.995, 0.25),
        "ter": ("s", 0.0, 60.0, 0.15 * tempo),
        "sv": (unit, 0.0, 50 * noise, 1.5 * pace, (0.0,), True),
        "sw": ("", 0.0, 1.0, 0.35, (0.0,), True),
        "st": ("s", 0.0, 60.0, 0.2 * tempo, (0.0,), True),
    }
    return tuple(Parameter(name, TITLES[name], *rest) for name, rest in details.items())
