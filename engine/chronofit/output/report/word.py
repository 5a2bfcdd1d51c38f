"""The report as a Word document, with real tables, styles, and captions that Word renumbers."""

import re
from collections.abc import Sequence
from functools import partial
from html import unescape
from io import BytesIO
from typing import Any, BinaryIO

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph
from reportlab.pdfbase.pdfmetrics import stringWidth

from chronofit.core.monitor import checkpoint
from chronofit.output.apa import ApaTable
from chronofit.output.fonts import wide_letters
from chronofit.output.report.blocks import ALERT, Block, Heading, Picture, Source, Table
from chronofit.results import Finding

FONT = "Times New Roman"
PAGE_MM, MARGIN_MM = (210, 297), 22
WIDTH_MM = PAGE_MM[0] - 2 * MARGIN_MM
CELL, SMALL_CELL, NOTE, REFERENCE = "Table Text", "Small Table Text", "Table Note", "Reference"
CELL_SIZES = {CELL: (9.5, 1.9), SMALL_CELL: (8.5, 0.9)}
"""The text in points, and the margin at each side in mm."""
STRETCHES = 1.32, 1.24, 1.16, 1.08, 1.0
"""A computer without Times may use a font that is a third wider. Tables leave room for it."""
MOST_KEPT_TOGETHER = 25
"""A table with more rows may break across pages."""
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_word(title: str, blocks: Sequence[Block], stream: BinaryIO) -> None:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = _clean(title)[:255], "", ""
    _set_styles(document)
    section = document.sections[0]
    section.page_width, section.page_height = map(Mm, PAGE_MM)
    for side in "left", "right", "top", "bottom":
        setattr(section, f"{side}_margin", Mm(MARGIN_MM))
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _field(footer, "PAGE", "1")
    for block in blocks:
        checkpoint()
        _add(document, block)
    document.save(stream)


def _set_styles(document: Document) -> None:
    styles: Any = document.styles
    for name in CELL, SMALL_CELL, NOTE, REFERENCE:
        styles.add_style(name, styles["Normal"].type).base_style = styles["Normal"]
    # In points: the size, and the space before and after.
    measures = {
        "Normal": (11, 0, 6),
        "Title": (20, 0, 6),
        "Heading 1": (14, 18, 6),
        "Heading 2": (12, 12, 4),
        "Heading 3": (11, 10, 3),
        "Heading 4": (11, 8, 3),
        "Caption": (10.5, 10, 4),
        **{name: (points, 1, 1) for name, (points, _) in CELL_SIZES.items()},
        NOTE: (9.5, 3, 9),
    }
    for name, (size, before, after) in measures.items():
        font, spacing = styles[name].font, styles[name].paragraph_format
        styles[name].element.get_or_add_rPr()._remove_rFonts()  # A theme's font would win.
        font.name, font.size, font.color.rgb = FONT, Pt(size), RGBColor(0, 0, 0)
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    styles["Caption"].paragraph_format.keep_with_next = True
    hanging = styles[REFERENCE].paragraph_format
    hanging.left_indent, hanging.first_line_indent = Mm(10), Mm(-10)


def _add(document: Document, block: Block) -> None:
    match block:
        case Heading(text, level):
            document.add_heading(_clean(text), level - 1)
        case Finding(headline, detail, tone):
            paragraph = document.add_paragraph()
            run = paragraph.add_run(_clean(headline))
            run.bold = True
            if tone == "doubt":
                run.font.color.rgb = RGBColor.from_string(ALERT[1:])
            paragraph.add_run(_clean(f" {detail}".rstrip()))
        case Table(title, body, number):
            _caption(document, "Table", number, title)
            _table(document, body)
            _note(document, body.note)
        case Picture(title, png, width, _, note, number):
            _caption(document, "Figure", number, title)
            paragraph = document.add_paragraph()
            paragraph.paragraph_format.keep_with_next = bool(note)
            picture = paragraph.add_run().add_picture(BytesIO(png), Mm(min(width, WIDTH_MM)))
            picture._inline.docPr.set("descr", _clean(f"{title}. {note}"))
            if note:
                _note(document, note)
        case Source(entry):
            paragraph = document.add_paragraph(style=REFERENCE)
            for place, text in enumerate(entry.split("*")):
                paragraph.add_run(text).italic = place % 2 == 1
        case str():
            document.add_paragraph(_clean(block))


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text)


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): text for name, text in attributes.items()})


def _field(paragraph: Paragraph, instruction: str, shown: str) -> None:
    field = _element("fldSimple", instr=instruction)
    field.append(paragraph.add_run(shown)._r)
    paragraph._p.append(field)


def _caption(document: Document, kind: str, number: int, title: str) -> None:
    paragraph = document.add_paragraph(f"{kind} ", "Caption")
    _field(paragraph, f"SEQ {kind} \\* ARABIC", str(number))
    run = paragraph.add_run(_clean(f"\n{title}"))
    run.bold, run.italic = False, True


def _note(document: Document, note: str) -> None:
    """Even without a note, this keeps what follows off the table's rule."""
    paragraph = document.add_paragraph(style=NOTE)
    if note:
        paragraph.add_run("Note. ").italic = True
        paragraph.add_run(_clean(note))
    else:
        paragraph.paragraph_format.space_after = paragraph.paragraph_format.space_before = Pt(0)


def _width(style: str, stretch: float, text: str) -> float:
    """Of a cell, in mm. PDF's own Times has the same widths, but lacks the wide letters."""
    points, margin = CELL_SIZES[style]
    letters = stringWidth(text, "Times-Roman", points) + points / 3 * wide_letters(text)
    return 2 * margin + 0.6 + stretch * letters * 25.4 / 72


def _layout(body: ApaTable) -> tuple[str, list[float]]:
    """The cells' style and the columns' widths, with which no word or number is broken."""
    crowded = body.is_crowded(partial(_width, CELL, 1), WIDTH_MM)
    layouts = [] if crowded else [(CELL, STRETCHES[0])]
    layouts += [(SMALL_CELL, stretch) for stretch in STRETCHES]
    fitting = (it for it in layouts if body.fits(partial(_width, *it), WIDTH_MM))
    style, stretch = next(fitting, layouts[-1])
    return style, body.widths(partial(_width, style, stretch), WIDTH_MM)


def _table(document: Document, body: ApaTable) -> None:
    """In APA style: rules above and below the headings, and under the last row."""
    table = document.add_table(len(body.rows) + 1, len(body.headings))
    table.autofit = False
    (name, widths), margins = _layout(body), _element("tblCellMar")
    for side in "left", "right":
        margins.append(_element(side, w=str(Mm(CELL_SIZES[name][1]).twips), type="dxa"))
    table._tbl.tblPr.insert_element_before(margins, "w:tblLook")
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Mm(width)
    style = document.styles[name].style_id
    for place, (row, texts) in enumerate(zip(table.rows, [body.headings, *body.rows], strict=True)):
        checkpoint()
        last = place == len(body.rows)
        row._tr.get_or_add_trPr().append(_element("cantSplit"))
        if not place:
            row._tr.get_or_add_trPr().append(_element("tblHeader"))
        for cell, text, numeric, width in zip(row.cells, texts, body.numeric, widths, strict=True):
            cell.width = Mm(width)
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # By name, it would be looked up for every cell.
            if numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if bool(body.note) if last else len(body.rows) <= MOST_KEPT_TOGETHER:
                paragraph.paragraph_format.keep_with_next = True
            if place:
                paragraph.add_run(_clean(text))
            else:
                _heading(paragraph, text)
            if last or not place:
                borders = _element("tcBorders")
                for side in ("bottom",) if place else ("top", "bottom"):
                    borders.append(_element(side, val="single", sz="6", color="000000"))
                cell._tc.get_or_add_tcPr().append(borders)


def _heading(paragraph: Paragraph, html: str) -> None:
    for tag, text in re.findall(r"(?:<(i|sub)>)?([^<]+)(?:</\w+>)?", html):
        run = paragraph.add_run(_clean(unescape(text)))
        run.italic, run.font.subscript = tag == "i", tag == "sub" or None
