"""The report as A4 pages, set by ReportLab."""

from collections.abc import Sequence
from functools import cache
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib
from reportlab import platypus, rl_config
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph

from chronofit.core.monitor import checkpoint
from chronofit.output.apa import ApaTable
from chronofit.output.report.content import FIGURE, Block, Heading, Source, Table
from chronofit.output.report.html import ALERT, with_italics
from chronofit.results import Finding

MARGIN = 17 * mm
WIDTH = A4[0] - 2 * MARGIN - 12
LONGEST_CELL = 600
FONT = "DejaVuSans"
"""It comes with matplotlib, and unlike PDF's own fonts has Greek, Cyrillic and accents."""

_BODY = ParagraphStyle("body", fontName=FONT, fontSize=8.5, leading=12.5, spaceAfter=5)
_CAPTION = ParagraphStyle("caption", _BODY, spaceBefore=8, spaceAfter=3)
_SOURCE = ParagraphStyle("source", _BODY, leftIndent=18, firstLineIndent=-18)
_CELL = ParagraphStyle("cell", fontName=FONT, fontSize=7, leading=9)
_NUMBER = ParagraphStyle("number", _CELL, alignment=TA_RIGHT)
_NOTE = ParagraphStyle("note", _CELL, spaceBefore=3, spaceAfter=6)
_HEADINGS = {
    level: ParagraphStyle("heading", _BODY, fontSize=size, leading=1.25 * size, spaceBefore=size)
    for level, size in ((1, 17), (2, 12), (3, 9.5))
}


@cache
def _set_up() -> None:
    rl_config.useA85 = 0  # Encoding images as text, in Python, would take most of the time.
    names = [FONT + face for face in ("", "-Bold", "-Oblique", "-BoldOblique")]
    for name in names:
        path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
        pdfmetrics.registerFont(TTFont(name, str(path)))
    pdfmetrics.registerFontFamily(FONT, *names)


def write_pdf(title: str, blocks: Sequence[Block], stream: BinaryIO) -> None:
    _set_up()
    margins: Any = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    document = platypus.SimpleDocTemplate(
        stream, pagesize=A4, title=title, author="", creator="Chronofit", invariant=1, **margins
    )
    story = [item for block in blocks for item in _flowables(block)]
    document.build(story, onFirstPage=_number_page, onLaterPages=_number_page)


def _number_page(canvas: Any, document: Any) -> None:
    checkpoint()
    canvas.setFont(FONT, 7)
    canvas.drawCentredString(A4[0] / 2, MARGIN / 2, str(document.page))


def _flowables(block: Block) -> list[Any]:
    checkpoint()
    match block:
        case Heading(text, level):
            heading = Paragraph(f"<b>{escape(text)}</b>", _HEADINGS[level])
            return [platypus.CondPageBreak(38 * mm), heading]
        case Finding(headline, detail, tone):
            ink = ALERT if tone == "doubt" else "black"
            text = f'<font color="{ink}"><b>{escape(headline)}</b></font> {escape(detail)}'
            return [Paragraph(text, _BODY)]
        case Table(number, title, body):
            caption = Paragraph(f"<b>Table {number}</b><br/><i>{escape(title)}</i>", _CAPTION)
            note = f"<i>Note.</i> {escape(body.note)}" if body.note else ""
            return [platypus.CondPageBreak(28 * mm), caption, _table(body), Paragraph(note, _NOTE)]
        case Source(entry):
            return [Paragraph(with_italics(entry), _SOURCE)]
        case str():
            return [Paragraph(escape(block), _BODY)]
    size = FIGURE.width * mm, FIGURE.height * mm
    images = [platypus.Image(BytesIO(item.png), *size) for item in block]
    style: Any = [("LEFTPADDING", (0, 0), (-1, -1), 0)]
    return [platypus.Table([images], WIDTH / 2, hAlign="LEFT", style=style)]


def _table(body: ApaTable) -> platypus.Table:
    styles = [_NUMBER if numeric else _CELL for numeric in body.numeric]
    rows = [[Paragraph(*pair) for pair in zip(body.headings, styles, strict=True)]]
    rows += [
        [
            Paragraph(escape(cell[:LONGEST_CELL]), style)
            for cell, style in zip(row, styles, strict=True)
        ]
        for row in body.rows
    ]
    style: Any = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        *((f"{side}PADDING", (0, 0), (-1, -1), 3) for side in ("LEFT", "RIGHT")),
        *((f"{side}PADDING", (0, 0), (-1, -1), 1.5) for side in ("TOP", "BOTTOM")),
        ("LINEABOVE", (0, 0), (-1, 0), 0.7, "black"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.4, "black"),
        ("LINEBELOW", (0, -1), (-1, -1), 0.7, "black"),
    ]
    return platypus.Table(
        rows, _widths(body), repeatRows=1, splitInRow=1, hAlign="LEFT", style=style
    )


def _widths(body: ApaTable) -> list[float]:
    """Each column as wide as its cells. If that is too much, the widest ones wrap."""
    widths = []
    for place, words in enumerate(body.plain_headings):
        cells = [
            *(words.split() if len(words) > 14 else [words]),
            *(row[place] for row in body.rows),
        ]
        widths.append(
            10 + max(pdfmetrics.stringWidth(cell, FONT, _CELL.fontSize) for cell in cells)
        )
    cap = WIDTH
    while sum(min(width, cap) for width in widths) > WIDTH:
        cap *= 0.97
    return [min(width, cap) for width in widths]
