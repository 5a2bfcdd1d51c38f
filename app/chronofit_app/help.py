"""The manual, read offline."""

import re
from collections.abc import Iterator
from functools import cache

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextCursor,
    QTextLength,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QWidget

from chronofit_app import theme
from chronofit_app.widgets import button, column, row
from chronofit_resources import FOLDER

INDEX, FLAGS = "index.md", "flags.md"
_HEADING = re.compile(r"^#+ +(.+)$", re.MULTILINE)
_LISTED = re.compile(r"^\| \[.*?\]\(([\w-]+\.md)", re.MULTILINE)


@cache
def pages() -> dict[str, str]:
    """Each page's text, in the order in which the index's tables list them."""
    texts = {path.name: path.read_text("utf-8") for path in sorted(FOLDER.glob("manual/*.md"))}
    order = [INDEX, *_LISTED.findall(texts.get(INDEX, "")), *texts]
    return {name: texts[name] for name in order if name in texts}


def anchor(heading: str) -> str:
    """As GitHub makes it, so that one link works there and here."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def flag_link(flag: str) -> str:
    """The section of the flags page that quotes the longest part of this flag."""
    pieces = _HEADING.split(pages().get(FLAGS, ""))
    quotes = [
        (len(quoted), f"{FLAGS}#{anchor(heading)}")
        for heading, text in zip(pieces[1::2], pieces[2::2], strict=True)
        for quoted in re.findall(r"`([^`]+)`", text.replace("\n", " "))
        if re.search(".*".join(map(re.escape, quoted.split("…"))), flag)
    ]
    return max(quotes)[1] if quotes else FLAGS


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Chronofit manual")
        self.page = ""
        self._trail: list[str] = []
        self.contents, self.search, self.browser = QListWidget(), QLineEdit(), QTextBrowser()
        self.contents.addItems(
            [(_HEADING.findall(text) or [name])[0] for name, text in pages().items()]
        )
        self.contents.setWordWrap(True)
        self.contents.setSpacing(2)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.setAccessibleName("Pages")
        self.search.setPlaceholderText("Search the manual (Ctrl+F)")
        self.search.setAccessibleName("Search")
        self.browser.setOpenLinks(False)
        self.browser.setSearchPaths([str(FOLDER / "manual")])
        self.browser.document().setDocumentMargin(14)
        self.back = button("&Back", self._go_back)
        layout = row(column(self.search, self.contents, self.back), self.browser)
        layout.setStretch(0, 1)
        layout.setStretch(1, 4)
        self.setLayout(column(layout, margin=6))
        self.resize(1240, 680)
        self.contents.currentRowChanged.connect(lambda place: self.go(list(pages())[place]))
        self.browser.anchorClicked.connect(self._follow)
        self.search.textChanged.connect(self._narrow)
        self.search.returnPressed.connect(self._find_next)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)

    def go(self, link: str) -> None:
        """Show 'page.md' or 'page.md#heading'."""
        name, _, heading = link.partition("#")
        name = name or self.page
        name = name if name in pages() else next(iter(pages()))
        self._trail.append(f"{name}#{heading}")
        self.back.setEnabled(len(self._trail) > 1)
        self.show()
        self.raise_()
        if name != self.page:
            self.page = name
            self.browser.setMarkdown(pages()[name])
            self._dress()
            self.contents.blockSignals(True)
            self.contents.setCurrentRow(list(pages()).index(name))
            self.contents.blockSignals(False)
        headings = (block for block in self._blocks() if block.blockFormat().headingLevel())
        block = next((item for item in headings if anchor(item.text()) == heading), None)
        self.browser.setTextCursor(QTextCursor(block or self.browser.document().begin()))
        bar = self.browser.verticalScrollBar()
        bar.setValue(bar.value() + self.browser.cursorRect().top() - 8 if block else 0)

    def _blocks(self) -> Iterator[QTextBlock]:
        document = self.browser.document()
        return map(document.findBlockByNumber, range(document.blockCount()))

    def _dress(self) -> None:
        """Qt sets Markdown without space above headings or inside cells, and pictures too wide."""
        editing = QTextCursor(self.browser.document())
        editing.beginEditBlock()
        for block in self._blocks():
            if (look := block.blockFormat()).headingLevel():
                look.setTopMargin(18)
                look.setBottomMargin(6)
                QTextCursor(block).setBlockFormat(look)
            self._fit_picture(block)
        for table in self.browser.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                ruling = table.format()
                ruling.setCellPadding(4)
                ruling.setBorderBrush(theme.colour("faint", 0.5))
                ruling.setBottomMargin(8)
                table.setFormat(ruling)
        editing.endEditBlock()
        self.browser.document().size()  # Lays out all of it, so that any heading can be reached.

    def _fit_picture(self, block: QTextBlock) -> None:
        """Scaled here, since the browser would drop pixels, and with them parts of digits."""
        cursor, document = QTextCursor(block), self.browser.document()
        cursor.setPosition(block.position() + block.length() - 1, cursor.MoveMode.KeepAnchor)
        if not (picture := cursor.charFormat().toImageFormat()).isValid():
            return
        image = QImage(str(FOLDER / "manual" / picture.name()))
        room = self.browser.maximumViewportSize().width() - 2 * document.documentMargin()
        width = min(image.width(), room - self.browser.verticalScrollBar().sizeHint().width())
        pixels = round(width * self.devicePixelRatioF())
        image = image.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)
        document.addResource(document.ResourceType.ImageResource, QUrl(picture.name()), image)
        picture.setWidth(width)
        picture.setMaximumWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
        cursor.setCharFormat(picture)

    def _follow(self, url: QUrl) -> None:
        if url.scheme() in ("http", "https"):
            QDesktopServices.openUrl(url)
        else:
            self.go(url.toString())

    def _go_back(self) -> None:
        self._trail.pop()
        self.go(self._trail.pop())

    def _narrow(self, words: str) -> None:
        for place, text in enumerate(pages().values()):
            self.contents.setRowHidden(place, words.casefold() not in text.casefold())

    def _find_next(self) -> None:
        """On this page, and then on the next one that has the words."""
        words, names = self.search.text(), list(pages())
        place = names.index(self.page) + 1
        if words and not self.browser.find(words):
            for name in names[place:] + names[:place]:
                if words.casefold() in pages()[name].casefold():
                    self.go(name)
                    self.browser.find(words)
                    return
