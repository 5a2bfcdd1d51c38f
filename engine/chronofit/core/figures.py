"""Figures described without any toolkit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from chronofit.core.arrays import Floats

Colour = int | Literal["ink", "faint", "alert"]
"""A condition's place in the palette, so that it keeps its colour everywhere, or a role."""

PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8f7bd8", "#a6a018",
    "#87d269", "#b40078", "#874b3c", "#87874b", "#00d2e1", "#96c396", "#0087ff", "#963c5a",
    "#873c96", "#786996", "#c3873c", "#00c369", "#3ca5ff", "#f04b78", "#0f5ab4", "#3c691e",
)  # fmt: skip
"""For light and dark backgrounds. The first row is after Okabe and Ito. Each later colour is the
farthest in CIELAB from those before it, with normal vision, deuteranopia and protanopia."""
RAMP = ("#5b3794", "#3b6fb6", "#1f9e89", "#7ab648", "#e69f00")
"""For ordered levels. Its lightness rises throughout, as that of viridis does."""
RAMP_START, RAMP_STEPS = 1000, 100
"""Colours from `RAMP_START` to `RAMP_START + RAMP_STEPS` are places along `RAMP`."""
GO_COLOUR: Colour = "ink"
STOP_COLOUR, IGNORE_COLOUR = 1, 2
SAME_PARTICIPANT = "Same participant"
"""The label of the lines that join each participant's conditions."""

Kind = Literal["line", "dashes", "steps", "points", "rings", "band", "vertical", "horizontal"]


def level_colours(levels: Sequence[str]) -> dict[str, int]:
    """Three or more levels that are numbers, such as delays, get shades in their order."""
    numbers = [re.fullmatch(r"(-?\d+\.?\d*)( ?\w*|%)", name) for name in levels]
    values = [float(match[1]) for match in numbers if match]
    if len(levels) < 3 or len(set(values)) < len(levels):
        return {name: place for place, name in enumerate(levels)}
    return dict(
        zip(
            levels,
            np.take(ordered_colours(len(levels)), np.argsort(np.argsort(values))).tolist(),
            strict=True,
        )
    )


def ordered_colours(number: int) -> list[int]:
    """Evenly spaced along the ramp, from dark to light."""
    return [RAMP_START + round(RAMP_STEPS * place / max(1, number - 1)) for place in range(number)]


def ramp_share(colour: int) -> float | None:
    """How far along the ramp a colour is, or None if it is of the palette."""
    share = (colour - RAMP_START) / RAMP_STEPS
    return share if 0 <= share <= 1 else None


def hex_of(colour: int) -> str:
    if (share := ramp_share(colour)) is None:
        return PALETTE[colour % len(PALETTE)]
    channels = np.transpose([list(bytes.fromhex(stop[1:])) for stop in RAMP])
    stops = np.linspace(0, 1, len(RAMP))
    return "#" + bytes(round(np.interp(share, stops, channel)) for channel in channels).hex()


@dataclass(frozen=True)
class Axis:
    name: str
    unit: str = ""
    ticks: tuple[str, ...] = ()
    """Names for the positions 0, 1, 2, ... of a categorical axis."""
    span: tuple[float, float] | None = None
    """The range shown at first. By default, all of the data."""

    @property
    def caption(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


@dataclass(frozen=True, eq=False)
class Layer:
    """One series. A band fills from `lower` to `upper`; on points they are error bars.

    NaN breaks a line. `steps` holds each y until the next x. `vertical` rules stand at x and
    `horizontal` ones at y.
    """

    kind: Kind
    label: str
    x: Floats
    y: Floats
    colour: Colour = "ink"
    lower: Floats | None = None
    upper: Floats | None = None
    legend: bool = True
    names: tuple[str, ...] = ()
    """What each point stands for, such as a participant. Shown under the pointer."""


def layer(
    kind: Kind,
    label: str,
    x: ArrayLike,
    y: ArrayLike,
    colour: Colour = "ink",
    *,
    interval: tuple[ArrayLike, ArrayLike] | None = None,
    legend: bool = True,
    names: tuple[str, ...] = (),
) -> Layer:
    """A layer from anything that broadcasts to arrays of one length."""
    given = (np.atleast_1d(np.asarray(part, dtype=float)) for part in (x, y, *(interval or ())))
    xs, ys, *ends = (part.copy() for part in np.broadcast_arrays(*given))
    lower, upper = ends or (None, None)
    return Layer(kind, label, xs, ys, colour, lower, upper, legend, names)


@dataclass(frozen=True, eq=False)
class Figure:
    name: str
    """Names the exported file. The same for every participant."""
    title: str
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
