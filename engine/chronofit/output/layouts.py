"""Figures made of several: levels of a split drawn over each other, and panels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.figures import Colour, Figure, Layer, level_colours
from chronofit.output.figure_style import MOST_LETTERED, Lettered, Subject, panels
from chronofit.results import Section
from chronofit.running.tables import extent

MOST_SERIES = 8
DODGE = 0.15
"""How far the outer levels stand from the middle of a category."""


def layouts(
    sections: Sequence[Section], page: Section, figure: Figure, by: str
) -> dict[str, Subject]:
    """Whatever a figure of this page can be exported as part of, by its description."""
    offered: dict[str, Subject] = {}
    if 1 < len(page.figures) <= MOST_LETTERED:
        offered["All figures of this page, in panels"] = Lettered(page.figures)
    if len(levels := across_levels(sections, page, figure)) > 1:
        if together := overlaid(levels):
            offered[f"Each {by}, overlaid"] = together
        if len(levels) <= MOST_LETTERED:
            offered[f"Each {by}, in panels"] = Lettered(side_by_side(levels, by))
    if len(everyone := panels(sections, page, figure.name)) > 1:
        offered["All participants on one sheet"] = everyone
    return offered


def side_by_side(levels: Mapping[str, Figure], by: str) -> list[Figure]:
    """Each titled with its level, and all with the same ranges."""
    spans = {}
    for side in "xy":
        ends = np.array([extent(figure, side) for figure in levels.values()])
        spans[side] = float(ends.min()), float(ends.max())
    return [
        replace(
            figure,
            title=f"{figure.title} ({by} {level})",
            x=figure.x if figure.x.ticks else replace(figure.x, span=spans["x"]),
            y=figure.y if figure.y.ticks else replace(figure.y, span=spans["y"]),
        )
        for level, figure in levels.items()
    ]


def across_levels(sections: Sequence[Section], like: Section, figure: Figure) -> dict[str, Figure]:
    """The figure of this name in each level of the split, for the topic and person of `like`."""
    levels = {}
    for section in sections:
        if section.key[1:] == like.key[1:]:
            named = [item for item in section.figures if item.name == figure.name]
            named = named if len(named) == 1 else [it for it in named if it.title == figure.title]
            if named:
                levels[section.split] = named[0]
    return levels


def overlaid(levels: Mapping[str, Figure]) -> Figure | None:
    """None if the axes differ, or if there would be too many series to tell apart.

    Participants' faint dots and curves are left out, since they would not show their level.
    """
    first = next(iter(levels.values()))
    axes = {(it.x.caption, it.y.caption, it.x.ticks, it.y.ticks) for it in levels.values()}
    one_label = all(map(_one_label, levels.values()))
    series = {
        (level, "ink" if first.x.ticks and one_label else layer.colour): None
        for level, figure in levels.items()
        for layer in figure.layers
        if layer.colour != "faint"
    }
    if len(levels) < 2 or len(axes) > 1 or first.y.ticks or len(series) > MOST_SERIES:
        return None
    by_level = len(series) == len(levels)
    shades = level_colours(list(levels))
    colours: dict[tuple[str, Colour], int] = {key: place for place, key in enumerate(series)}
    shifts = np.linspace(-DODGE, DODGE, len(levels)) if first.x.ticks else np.zeros(len(levels))
    layers = [layer for layer in first.layers if _is_reference(layer)]
    for (level, figure), shift in zip(levels.items(), shifts, strict=True):
        for layer in figure.layers:
            if layer.colour != "faint":
                colour = shades[level] if by_level else colours.get((level, layer.colour))
                colour = colours[level, "ink"] if colour is None else colour
                label = level if one_label else f"{level}: {layer.label}"
                label = label if layer.label else ""
                layers.append(replace(layer, label=label, colour=colour, x=layer.x + shift))
    x, y = (replace(getattr(first, side), span=_span(levels, side)) for side in "xy")
    return replace(first, x=x, y=y, layers=tuple(layers))


def _one_label(figure: Figure) -> bool:
    shown = [layer for layer in figure.layers if layer.colour != "faint" and layer.legend]
    return len({layer.label for layer in shown}) == 1


def _is_reference(layer: Layer) -> bool:
    return layer.colour == "faint" and layer.kind in ("horizontal", "vertical")


def _span(levels: Mapping[str, Figure], side: str) -> tuple[float, float] | None:
    spans = [getattr(figure, side).span for figure in levels.values()]
    return None if None in spans else (min(it[0] for it in spans), max(it[1] for it in spans))
