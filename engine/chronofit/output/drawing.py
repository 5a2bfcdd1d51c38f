"""Figures for print, drawn by matplotlib."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from io import BytesIO
from math import ceil, sqrt
from pathlib import Path
from string import ascii_uppercase
from textwrap import fill, shorten
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.figure import FigureBase
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, TransformedBbox

from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure, Layer, hex_of, ramp_share
from chronofit.core.monitor import checkpoint
from chronofit.core.words import level
from chronofit.output.figure_style import MOST_LETTERED, MOST_PANELS, Lettered, Panels, Style
from chronofit.output.fonts import fonts_for, is_truetype, lacking, wide_letters
from chronofit.running.tables import extent

MM = 1 / 25.4
POINT_MM = 25.4 / 72
MOST_PIXELS = 150_000_000
SMALLEST_PANEL = (5.2, 4.2)
"""A participant's share of a sheet, in mm for each point of text size."""

_ROLES = {"ink": "#000000", "faint": "#969696", "alert": "#c0281c"}
_GREY_ROLES = _ROLES | {"faint": "#b4b4b4", "alert": "#000000"}
_GREYS = ("#1a1a1a", "#858585", "#4d4d4d", "#a0a0a0")
_STEPS = [1, 2, 5, 10]
_SLANT: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
_SYMBOLS = "s^Dv<P>X"
_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
_FORMATS: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
}

# matplotlib's settings and font cache belong to the whole process.
_drawing = threading.Lock()
# East Asian fonts often have no bold face, which is no reason to warn anyone.
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: "Failed to find font weight" not in str(record.msg)
)


class _Label(Text):
    """A sheet with thousands of these can be cancelled while it is being saved."""

    zorder = Line2D.zorder

    def draw(self, renderer: Any) -> None:
        checkpoint()
        super().draw(renderer)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return [name for name in _FONTS if name in installed]


@cache
def _family_of(path: Path) -> str:
    """matplotlib's list of fonts lacks those that were installed after its first use."""
    fontManager.addfont(path)
    return FT2Font(str(path)).family_name


def _words_of(figures: Sequence[Figure]) -> str:
    return "".join(
        text
        for figure in figures
        for text in (
            figure.title,
            *(text for axis in (figure.x, figure.y) for text in (axis.caption, *axis.ticks)),
            *(layer.label for layer in figure.layers),
        )
    )


@contextmanager
def _sheet(style: Style, width: float, height: float, words: str) -> Iterator[Sheet]:
    """With fonts that have every letter of `words`."""
    letters = lacking(words)
    fonts = fonts_for(letters, truetype=True)
    further = dict.fromkeys([*fonts.values(), *fonts_for(letters.difference(fonts)).values()])
    if style.format in ("png", "tiff") and width * height * (MM * style.dpi) ** 2 > MOST_PIXELS:
        raise Refusal(
            f"{width:.0f} x {height:.0f} mm at {style.dpi} dpi is over {MOST_PIXELS // 10**6} "
            "million pixels. Lower the resolution, or choose PDF."
        )
    settings: Any = {
        **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
        "font.family": [*_fonts(), *map(_family_of, sorted(further))],
        "font.size": style.font_size,
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.formatter.useoffset": False,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
        "legend.frameon": False,
        "legend.columnspacing": 1.0,
        "legend.handletextpad": 0.4,
        "legend.labelspacing": 0.25,
        "pdf.fonttype": 42 if all(map(is_truetype, further)) else 3,
        "svg.fonttype": "none",
        "svg.hashsalt": "chronofit",
    }
    with _drawing, matplotlib.rc_context(settings):
        yield Sheet((width * MM, height * MM))


def _saved(sheet: Sheet, style: Style) -> bytes:
    stream = BytesIO()
    kind = "png" if style.format == "tiff" else style.format
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        sheet.savefig(stream, format=kind, dpi=style.dpi, **_FORMATS[kind])
    if kind == "svg":  # XML allows no control characters, and matplotlib passes them on.
        return re.sub(rb"[\0-\x08\x0b\x0c\x0e-\x1f]", b"", stream.getvalue())
    return _as_tiff(stream, style) if style.format == "tiff" else stream.getvalue()


def _as_tiff(png: BytesIO, style: Style) -> bytes:
    """Journals want LZW and no alpha channel, which matplotlib's own TIFF has."""
    from PIL.PngImagePlugin import PngImageFile

    png.seek(0)
    image, stream = PngImageFile(png).convert("L" if style.greyscale else "RGB"), BytesIO()
    image.save(stream, "TIFF", compression="tiff_lzw", dpi=(style.dpi, style.dpi))
    return stream.getvalue()


def _letters(style: Style, mm: float) -> int:
    """About how many letters fit into this length."""
    return max(8, int(mm * MM * 72 / (0.52 * style.font_size)))


def render(lettered: Lettered, style: Style) -> bytes:
    """The content of the file. A figure that is alone has no letter."""
    figures = lettered.figures
    if not 0 < len(figures) <= MOST_LETTERED:
        raise Refusal(f"A figure takes 1 to {MOST_LETTERED} lettered panels, not {len(figures):,}.")
    across, down = lettered.grid
    with _sheet(style, style.width, style.height, _words_of(figures)) as sheet:
        sheet.set_layout_engine("constrained")
        if len(figures) == 1:
            _panel(sheet, figures[0], style, "")
        else:
            cells = sheet.subfigures(down, across, squeeze=False).flat
            cell = replace(style, width=style.width / across, height=style.height / down)
            for figure, place, letter in zip(figures, cells, ascii_uppercase, strict=False):
                _panel(place, figure, cell, letter)
        content = _saved(sheet, style)
        sheet.clear()  # Frees the pixels now, without waiting for the garbage collector.
        return content


def _panel(place: FigureBase, figure: Figure, style: Style, letter: str) -> None:
    """One figure with its own title and legend. `style` has the size of its place."""
    checkpoint()
    axes = place.add_subplot()
    view = _view(extent(figure, "x"), extent(figure, "y"))
    axes.set(xlim=view.intervalx, ylim=view.intervaly)
    legend = _plot(axes, figure, style, view, 1.0)
    for side, axis in ("x", axes.xaxis), ("y", axes.yaxis):
        if getattr(figure, side).ticks:
            names, slant = _categories(figure, side, view, _letters(style, style.width - 15))
            axis.set_ticks(list(names), names.values(), **slant)
        else:
            axis.set_major_locator(MaxNLocator(7, steps=_STEPS))
    axes.set_xlabel(fill(figure.x.caption, _letters(style, style.width - 15)))
    axes.set_ylabel(fill(figure.y.caption, _letters(style, style.height * 0.7)))
    if title := fill(f"{letter}  {figure.title}".strip(), _letters(style, style.width * 0.88)):
        left: Any = {"x": 0.01, "ha": "left"} if letter else {}
        place.suptitle(title, size=style.font_size, weight="bold", **left)
    if legend:
        columns = _legend_columns(legend, style, style.width)
        handles, labels = list(legend.values()), list(legend)
        place.legend(handles, labels, loc="outside lower center", ncols=columns, borderpad=0)


def _legend_columns(legend: dict[str, Any], style: Style, width: float) -> int:
    lengths = [len(label) + wide_letters(label) + 7 for label in legend]
    for rows in range(1, len(lengths)):
        widths = [max(lengths[at : at + rows]) for at in range(0, len(lengths), rows)]
        if max(sum(widths), sum(sorted(lengths)[-len(widths) :])) <= _letters(style, 0.97 * width):
            return len(widths)
    return 1


def render_sheet(panels: Panels, style: Style) -> bytes:
    """All participants side by side. The sheet grows where its panels would be too small."""
    if not 0 < len(panels) <= MOST_PANELS:
        raise Refusal(f"A sheet takes 1 to {MOST_PANELS:,} panels, not {len(panels):,}.")
    figures, unit = [figure for _, figure in panels], style.font_size
    least_across, least_down = (unit * share for share in SMALLEST_PANEL)
    across = min(len(panels), max(ceil(sqrt(0.6 * len(panels))), int(style.width / least_across)))
    down = ceil(len(panels) / across)
    side, top, bottom = 0.7 * unit, 0.9 * unit, 2.1 * unit
    width = max(style.width, across * least_across + side)
    height = max(style.height, down * least_down + top + bottom)
    cell = (width - side) / across, (height - top - bottom) / down
    spans = [_common_span(figures, "x"), _common_span(figures, "y")]
    one_legend = _legends_agree(figures)
    words = _words_of(figures) + "".join(caption for caption, _ in panels)
    with _sheet(style, width, height, words) as sheet:
        # One Axes, measured in mm, holds every panel: each further one would take 15 ms.
        axes = sheet.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()
        legend: dict[str, Any] = {}
        for place, (caption, figure) in enumerate(panels):
            checkpoint()
            row, column = divmod(place, across)
            left = side + column * cell[0] + 1.15 * unit
            low = height - top - (row + 1) * cell[1] + 0.75 * unit
            box = Bbox.from_bounds(left, low, cell[0] - 1.45 * unit, cell[1] - 1.4 * unit)
            view = _view(spans[0] or extent(figure, "x"), spans[1] or extent(figure, "y"))
            shown = TransformedBbox(box, axes.transData)
            entries = _plot(axes, figure, style, view, 0.6, shown)
            _frame(axes, figure, style, view, box, caption, _letters(style, cell[0]))
            if one_legend:
                legend |= entries
            elif entries:
                look: Any = {"fontsize": unit * 0.55, "loc": "lower right", "borderpad": 0}
                axes.add_artist(
                    Legend(axes, entries.values(), entries, bbox_to_anchor=shown, **look)
                )
        first = figures[0]
        title = shorten(first.title, _letters(style, width))
        sheet.text(0.5, 1 - top / 2 / height, title, weight="bold", ha="center", va="center")
        sheet.text(0.5, (bottom - unit / 3) / height, first.x.caption, ha="center", va="center")
        sheet.text(side / 2 / width, 0.5, first.y.caption, rotation=90, ha="center", va="center")
        if legend:
            columns = _legend_columns(legend, style, width)
            anchor = (0.5, (bottom - unit / 2) / height)
            sheet.legend(
                legend.values(), legend, loc="upper center", bbox_to_anchor=anchor, ncols=columns
            )
        return _saved(sheet, style)


def _common_span(figures: Sequence[Figure], side: str) -> tuple[float, float] | None:
    """One range for all panels, unless that would squeeze the typical one."""
    spans = np.array([extent(figure, side) for figure in figures])
    low, high = spans[:, 0].min(), spans[:, 1].max()
    categorical = any(getattr(figure, side).ticks for figure in figures)
    return None if categorical or high - low > 3 * np.median(np.diff(spans)) else (low, high)


def _legends_agree(figures: Sequence[Figure]) -> bool:
    """Whether a colour means the same in every panel, in a legend that fits under them."""
    legends = [
        {(layer.label, layer.colour) for layer in figure.layers if layer.legend and layer.label}
        for figure in figures
    ]
    longest = max(legends, key=len)
    return len(longest) <= 12 and all(legend <= longest for legend in legends)


def _view(*spans: tuple[float, float]) -> Bbox:
    """The ranges of x and y, with a margin."""
    return Bbox(np.transpose(spans)).expanded(1.06, 1.06)


def _categories(
    figure: Figure, side: str, view: Bbox, letters: int
) -> tuple[dict[float, str], dict[str, Any]]:
    """The names to show by their places, and how they slant if they cannot be wrapped."""
    ticks, (low, high) = getattr(figure, side).ticks, getattr(view, f"interval{side}")
    room = letters // len(ticks)
    slanted = side == "x" and max(map(len, " ".join([*ticks, "."]).split())) > room
    shown = [at for at in range(len(ticks)) if low <= at <= high][:: len(ticks) // 25 + 1]
    whole = slanted or side == "y"
    names = {float(at): ticks[at] if whole else fill(ticks[at], room or 1) for at in shown}
    return names, _SLANT if slanted else {}


def _frame(
    axes: Axes, figure: Figure, style: Style, view: Bbox, box: Bbox, caption: str, letters: int
) -> None:
    """A panel's caption, rules and ticks. `box` is where its `view` lies on the sheet."""

    def write(x: float, y: float, text: str, size: float, **look: Any) -> None:
        axes.add_artist(_Label(x, y, text, size=size * style.font_size, **look))

    caption = caption if len(caption) <= letters else f"{caption[: letters - 1]}…"
    write(box.intervalx.mean(), box.y1 + 2 * POINT_MM, caption, 0.9, ha="center")
    path = [(box.x0, box.y1), (box.x0, box.y0), (box.x1, box.y0)]
    for at, side in enumerate("xy"):
        span, outward = view.get_points()[:, at], np.eye(2)[1 - at] * -POINT_MM
        slant: dict[str, Any] = {}
        if getattr(figure, side).ticks:
            names, slant = _categories(figure, side, view, letters)
        else:
            values = MaxNLocator(3, steps=_STEPS).tick_values(*span)
            values = values[(values >= span[0]) & (values <= span[1])]
            names = {x: level(round(x, 12)).replace("-", "\N{MINUS SIGN}") for x in values.tolist()}
        look = {"ha": "right", "va": "center_baseline"} if at else {"ha": "center", "va": "top"}
        for value, name in names.items():
            foot = box.p0.copy()
            foot[at] = np.interp(value, span, box.get_points()[:, at])
            path += [(np.nan, np.nan), tuple(foot), tuple(foot + 2.5 * outward)]
            x, y = foot + 4 * outward
            write(x, y, name, 0.75, **look | slant)
    xs, ys = np.transpose(path)
    axes.add_artist(Line2D(xs, ys, color="black", linewidth=0.6))


def _plot(
    axes: Axes, figure: Figure, style: Style, view: Bbox, scale: float, box: Any = None
) -> dict[str, Any]:
    """Draws the layers, in the whole of the axes or in a box, and gives the legend's entries."""
    shades = len({layer.colour for layer in figure.layers} - {"ink", "faint"})
    legend: dict[str, Any] = {}
    for layer in figure.layers:
        artists = _draw(axes, layer, style, view, scale, marked=shades > 1)
        for artist in artists if box is not None else ():
            artist.set_transform(BboxTransform(view, box))
            artist.set_clip_box(box)
        if layer.legend and layer.label and _shows(layer):
            legend.setdefault(layer.label, artists[-1])
    return legend


def _shows(layer: Layer) -> bool:
    if layer.kind == "band" and layer.lower is not None:
        return bool(np.isfinite(layer.lower).any())
    return bool(np.isfinite(layer.x if layer.kind == "vertical" else layer.y).any())


def _draw(
    axes: Axes, layer: Layer, style: Style, view: Bbox, scale: float, marked: bool
) -> list[Any]:
    """The last of the artists stands for the layer in a legend."""
    grey, symbol = style.greyscale, "o"
    if isinstance(layer.colour, str):
        colour = (_GREY_ROLES if grey else _ROLES)[layer.colour]
        symbol = "*" if grey and layer.colour == "alert" else symbol
    elif not grey:
        colour = hex_of(layer.colour)
    elif (share := ramp_share(layer.colour)) is not None:
        colour, symbol = f"{0.1 + 0.6 * share:.2f}", _SYMBOLS[round(share * (len(_SYMBOLS) - 1))]
    else:
        colour, symbol = _GREYS[layer.colour % len(_GREYS)], _SYMBOLS[layer.colour % len(_SYMBOLS)]
    if layer.kind == "band":
        assert layer.lower is not None and layer.upper is not None
        return [
            axes.fill_between(layer.x, layer.lower, layer.upper, color=colour, alpha=0.22, lw=0)
        ]
    if layer.kind == "vertical":
        return [axes.vlines(layer.x, view.y0, view.y1, color=colour, lw=0.7 * scale, ls="--")]
    if layer.kind == "horizontal":
        return [axes.hlines(layer.y, view.x0, view.x1, color=colour, lw=0.7 * scale, ls="--")]
    bars = []
    hollow = layer.kind in ("rings", "dashes")
    look: dict[str, Any] = {
        "color": colour,
        "mfc": "none" if hollow else colour,
        "mew": 0.7 * hollow,
    }
    if layer.kind in ("points", "rings"):
        if layer.lower is not None and layer.upper is not None:
            bars = [axes.vlines(layer.x, layer.lower, layer.upper, color=colour, lw=0.8 * scale)]
        size = 5 if hollow else 4.2 if len(layer.x) < 25 else 3 if len(layer.x) < 300 else 2
        if layer.colour == "faint" and not hollow:
            size, look = min(size, 2.6), look | {"alpha": 0.6}
        look |= {"ls": "", "marker": symbol, "ms": size * scale}
    else:
        look |= (
            {"lw": 0.5 * scale, "alpha": 0.6} if layer.colour == "faint" else {"lw": 1.1 * scale}
        )
        look |= {"ls": "--" if layer.kind == "dashes" else "-"}
        look |= {"drawstyle": "steps-post" if layer.kind == "steps" else "default"}
        # Dashes already mean 'fitted', so in grey it is symbols that tell conditions apart.
        if grey and marked and symbol != "o" and len(layer.x):
            every = max(1, len(layer.x) // 7)
            look |= {"marker": symbol, "ms": 3.4 * scale, "markevery": (every // 2, every)}
    return [*bars, *axes.plot(layer.x, layer.y, **look)]
