"""How figures are exported. Free of matplotlib, which is slow to import."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure
from chronofit.results import GROUP, Section
from chronofit.settings import setting

FORMATS = {"pdf": "PDF", "svg": "SVG", "png": "PNG", "tiff": "TIFF"}
MOST_PANELS, MOST_LETTERED = 1000, 24

Panels = Sequence[tuple[str, Figure]]
"""Participants' figures for one sheet, each with its caption."""


@dataclass(frozen=True)
class Lettered:
    """Different figures as the panels A, B, C, ... of one."""

    figures: Sequence[Figure]

    @property
    def narrow(self) -> bool:
        """Whether each has only a few categories, and so needs little width."""
        return all(0 < len(figure.x.ticks) <= 3 for figure in self.figures)

    @property
    def grid(self) -> tuple[int, int]:
        """How many panels lie across and down."""
        number = len(self.figures)
        across = min(number, 3 if number > 8 or (number > 4 and self.narrow) else 2)
        return across, ceil(len(self.figures) / across)


Subject = Figure | Lettered | Panels
"""Whatever can be drawn into one file."""


@dataclass(frozen=True)
class Style:
    format: Literal["pdf", "svg", "png", "tiff"] = setting(
        "pdf", "Format", "PDF and SVG stay sharp at any size, and can be edited.", captions=FORMATS
    )
    width: float = setting(
        85.0, "Width", "A journal's column is about 85 mm wide.", low=40, high=1000, unit="mm"
    )
    height: float = setting(70.0, "Height", "With title and legend.", low=30, high=1000, unit="mm")
    dpi: int = setting(600, "Resolution", "For PNG and TIFF.", low=50, high=2400, unit="dpi")
    font_size: float = setting(8.0, "Text size", "As printed.", low=4, high=36, unit="pt")
    greyscale: bool = setting(False, "Greyscale", "Tells series apart by shade and symbol.")


@dataclass(frozen=True)
class Wording:
    """What the user may change about one figure."""

    title: str = setting("", "Title", "Leave it empty for none.")
    x_label: str = setting("", "x label", "The caption of the horizontal axis.")
    y_label: str = setting("", "y label", "The caption of the vertical axis.")
    x_range: tuple[float, ...] = setting((), "x range", "From, to: 200, 900. Empty: automatic.")
    y_range: tuple[float, ...] = setting((), "y range", "From, to: 0, 0.5. Empty: automatic.")

    def __post_init__(self) -> None:
        for span in self.x_range, self.y_range:
            if span and (len(span) != 2 or span[0] >= span[1]):
                raise Refusal("A range is two numbers, the smaller first, such as 0, 0.5.")

    @classmethod
    def of(cls, figure: Figure) -> "Wording":
        return cls(figure.title, figure.x.caption, figure.y.caption)

    def applied(self, figure: Figure) -> Figure:
        def axis(old: Axis, label: str, span: tuple[float, ...]) -> Axis:
            return replace(old, name=label, unit="", span=(span[0], span[1]) if span else old.span)

        x = axis(figure.x, self.x_label, self.x_range)
        return replace(figure, title=self.title, x=x, y=axis(figure.y, self.y_label, self.y_range))


def panels(sections: Sequence[Section], like: Section, name: str) -> Panels:
    """Every participant's figure of this name, in the topic and split of `like`, captioned."""
    captioned = []
    for section in sections:
        if section.participant != GROUP and section.key[:2] == like.key[:2]:
            named = [figure for figure in section.figures if figure.name == name]
            for figure in named:
                caption = section.participant + (f": {figure.title}" if len(named) > 1 else "")
                captioned.append((caption, figure))
    return captioned
