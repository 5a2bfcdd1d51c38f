"""A figure as a file. matplotlib is slow to import, so that waits until one is drawn."""

from chronofit.core.figures import Figure
from chronofit.output.figure_style import Lettered, Style, Subject


def draw(subject: Subject, style: Style) -> bytes:
    """The content of the file for one figure, or for several in panels."""
    from chronofit.output.drawing import render, render_sheet

    if isinstance(subject, Figure):
        return render(Lettered([subject]), style)
    return render(subject, style) if isinstance(subject, Lettered) else render_sheet(subject, style)
