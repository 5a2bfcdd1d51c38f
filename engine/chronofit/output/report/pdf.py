"""The report as A4 pages, set by ReportLab."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from html import escape
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from reportlab import platypus, rl_config
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.platypus import Paragraph

from chronofit.core.monitor import checkpoint
from chronofit.output.apa import ApaTable
from chronofit.output.fonts import BUNDLED, fonts_for, lacking
from chronofit.output.report.blocks import ALERT, Block, Heading, Picture, Source, Table
from chronofit.output.report.html import with_italics
from chronofit.results import Finding

MARGIN = 17 * mm
WIDTH = A4[0] - 2 * MARGIN - 12
LONGEST_CELL = 600
FONT = "DejaVuSans"
"""It comes with matplotlib, and unlike PDF's own fonts has Greek, Cyrillic and accents."""
_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]")
_EAST_ASIAN = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")

_BODY = ParagraphStyle("body", fontName=FONT, fontSize=8.5, leading=12.5, spaceAfter=5)
_CAPTION = ParagraphStyle("caption", _BODY, spaceBefore=8, spaceAfter=3)
_SOURCE = ParagraphStyle("source", _BODY, leftIndent=18, firstLineIndent=-18)
_CELL = ParagraphStyle("cell", fontName=FONT, fontSize=7, leading=9)
_NUMBER = ParagraphStyle("number", _CELL, alignment=TA_RIGHT)
_NOTE = ParagraphStyle("note", _CELL, spaceBefore=3, spaceAfter=6)
_HEADINGS = {
    level: ParagraphStyle("heading", _BODY, fontSize=size, leading=1.25 * size, spaceBefore=size)
    for level, size in ((1, 17), (2, 12), (3, 10), (4, 9), (5, 8.5))
}


@cache
def _set_up() -> None:
    rl_config.useA85 = 0  # Encoding images as text, in Python, would take most of the time.
    names = [FONT + face for face in ("", "-Bold", "-Oblique", "-BoldOblique")]
    for name in names:
        pdfmetrics.registerFont(TTFont(name, str(BUNDLED / f"{name}.ttf")))
    pdfmetrics.registerFontFamily(FONT, *names)


@cache
def _registered(font: Path | str) -> str:
    """The name of an installed font, which is embedded, or of one that PDF readers supply."""
    name = font.stem if isinstance(font, Path) else font
    pdfmetrics.registerFont(
        TTFont(name, str(font)) if isinstance(font, Path) else UnicodeCIDFont(font)
    )
    pdfmetrics.registerFontFamily(name, name, name, name, name)
    return name


@cache
def _font_of(letter: str) -> str:
    """ReportLab embeds TrueType outlines only, and many East Asian fonts have others."""
    if not (lacked := lacking(letter)):
        return FONT
    if installed := fonts_for(lacked, truetype=True):
        with suppress(TTFError):
            return _registered(installed[letter])
    if _HANGUL.match(letter):
        return _registered("HYGothic-Medium")
    return _registered("STSong-Light") if _EAST_ASIAN.match(letter) else FONT


def _paragraph(markup: str, style: ParagraphStyle) -> Paragraph:
    """With another font for each run of letters that the usual one lacks."""
    if lacking(markup):
        runs = ((font, "".join(letters)) for font, letters in groupby(markup, _font_of))
        markup = "".join(
            text if font == FONT else f'<font name="{escape(font)}">{text}</font>'
            for font, text in runs
        )
    return Paragraph(markup, style)


def _width(text: str) -> float:
    return 10 + sum(
        pdfmetrics.stringWidth("".join(letters), font, _CELL.fontSize)
        for font, letters in groupby(text, _font_of)
    )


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
            heading = _paragraph(f"<b>{escape(text)}</b>", _HEADINGS[level])
            return [platypus.CondPageBreak(38 * mm), heading]
        case Finding(headline, detail, tone):
            ink = ALERT if tone == "doubt" else "black"
            text = f'<font color="{ink}"><b>{escape(headline)}</b></font> {escape(detail)}'
            return [_paragraph(text, _BODY)]
        case Table(title, body, number):
            caption = _caption("Table", number, title)
            return [platypus.CondPageBreak(28 * mm), caption, _table(body), _note(body.note)]
        case Picture(title, png, width, height, note, number):
            image = platypus.Image(BytesIO(png), width * mm, height * mm, hAlign="LEFT")
            return [platypus.KeepTogether([_caption("Figure", number, title), image, _note(note)])]
        case Source(entry):
            return [Paragraph(with_italics(entry), _SOURCE)]
    return [_paragraph(escape(block), _BODY)]


def _caption(kind: str, number: int, title: str) -> Paragraph:
    return _paragraph(f"<b>{kind} {number}</b><br/><i>{escape(title)}</i>", _CAPTION)


def _note(note: str) -> Paragraph:
    return _paragraph(f"<i>Note.</i> {escape(note)}" if note else "", _NOTE)


def _table(body: ApaTable) -> platypus.Table:
    styles = [_NUMBER if numeric else _CELL for numeric in body.numeric]
    rows = [[_paragraph(*pair) for pair in zip(body.headings, styles, strict=True)]]
    rows += [
        [
            _paragraph(escape(cell[:LONGEST_CELL]), style)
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
        rows, body.widths(_width, WIDTH), repeatRows=1, splitInRow=1, hAlign="LEFT", style=style
    )
