"""The options that only the diffusion analysis has."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.settings import setting
from chronofit.tasks.choice_rt.options import ChoiceRTOptions, contaminants_setting


def bound_setting(*, folded: bool = True) -> Any:
    return setting(
        "constant",
        "Boundaries",
        "Whether the boundaries stay apart, or close in as a decision goes on.",
        folded=folded,
        captions={"linear": "collapse linearly", "exponential": "collapse exponentially"},
    )


@dataclass(frozen=True)
class DiffusionOptions(ChoiceRTOptions):
    bound: Literal["constant", "linear", "exponential"] = bound_setting()
    paradigm: Literal["auto", "two-choice", "go-no-go"] = setting(
        "auto",
        "Task",
        "In a go/no-go task the lower boundary gives no response. By default it is one if only one "
        "key is ever pressed, or if not responding is scored as correct.",
        folded=True,
        captions={"auto": "automatic", "go-no-go": "go/no-go"},
    )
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
    contaminants: Literal["default", "lapses", "dmat", "none"] = contaminants_setting(
        "DMAT's mixture biases a and v downwards on clean data."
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
    scale: Literal["1", "0.1"] = setting(
        "1",
        "Noise s",
        "With 0.1, a, v and sv are a tenth as large, also where you hold them, and z and sz are "
        "listed too.",
        folded=True,
        captions={"0.1": "0.1, as in DMAT"},
        convention=True,
    )

    def __post_init__(self) -> None:
        collapse = vars(self)["collapse"]
        if self.bound == "constant" and collapse != Design() and collapse.fixed != 0:
            raise Refusal("A collapse needs boundaries that are linear or exponential.")
        if self.bound != "constant" and self.method == "ez":
            raise Refusal("EZ has constant boundaries. Choose maximum likelihood.")
        if self.hierarchical and self.method in ("chi-square", "ez"):
            raise Refusal(f"A hierarchical fit needs a likelihood, which {self.method} lacks.")
        if self.bins == "own" and not self.edges:
            raise Refusal("Own bins need their edges, such as edges=400,500,700 (in ms).")
        if (self.edges or self.lower_edges) and self.bins != "own":
            raise Refusal("Edges are used only with own bins. Choose those, or clear the edges.")
        for edges in (self.edges, self.lower_edges):
            if any(left >= right for left, right in pairwise(edges)):
                raise Refusal("The edges of the bins must rise.")
            if edges and edges[-1] < 50:
                raise Refusal("The edges of the bins are in milliseconds, not seconds.")
