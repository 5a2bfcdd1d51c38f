"""Follows the manual in a real window, finding each control by the words that a reader sees."""

import re
from html import unescape

from PIL import Image
from PySide6.QtCore import QPoint, QRect
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QScrollArea, QWidget

from chronofit_app.editor import Editor
from tests.benchmarks.clicks import Mouse
from tests.benchmarks.window import Driver


def _words(text):
    return text.replace("&", "").rstrip("…")


def _only(found, words):
    if len(found) != 1:
        raise LookupError(f"The window shows '{words}' {len(found)} times.")
    return found[0]


class Reader(Driver):
    """Its verbs act on the dialog in front, or else on the window. Pictures go into `folder`."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.mouse = folder, Mouse(self)
        self.read, self.typed = [], []
        """The text of each page of results that has been shown, and all that was entered."""
        self._heartbeat.stop()

    def warm(self):
        """Jobs compile what they need, and no picture speaks of that."""
        self.window.engine_status.hide()
        self.until(self.window.welcome.example.isEnabled)

    def settle(self):
        self.wait(0.3)
        entries = self.window.queue.entries
        self.until(lambda: not any(entry.active for entry in entries) and not self._working())
        if problems := [entry.problem for entry in entries if entry.problem]:
            raise RuntimeError(*problems)
        rows = self.window.results.page.verdict.text().replace("</td>", " | ").replace("<tr>", "\n")
        text = unescape(re.sub("<[^>]+>", "", rows.replace("</p>", "\n")))
        if text not in self.read:
            self.read.append(text)

    def example(self, title):
        """File > Simulated examples."""
        before, actions = self.window.workspace.data, self.window.menus.examples.actions()
        _only([it for it in actions if it.text() == title], title).trigger()
        self.until(lambda: self.window.workspace.data is not before)
        self.until(self.window.settings_panel.run.isEnabled)
        self.settle()

    def press(self, words, beside=None):
        """A button or a tick box. `beside` names the field that it belongs to."""
        holder = self.field(beside, Editor) if beside else self.mouse.front
        buttons = [it for it in holder.findChildren(QAbstractButton) if _words(it.text()) == words]
        button = _only([it for it in buttons if it.isVisible() and it.isEnabled()], words)
        self.mouse.click(button, words, QPoint(8, button.height() // 2))
        self.settle()

    def field(self, label, kind=QWidget):
        named = [
            it for it in self.mouse.front.findChildren(QWidget) if it.accessibleName() == label
        ]
        inside = {it for field in named for it in (field, *field.findChildren(kind))}
        return _only([it for it in inside if isinstance(it, kind) and it.isVisible()], label)

    def choose(self, label, words):
        self.mouse.choose(self.field(label, QComboBox), words)
        self.settle()

    def type(self, label, text):
        self.field(label, QLineEdit).setText(text)
        self.typed.append(text)

    def tab(self, title):
        self.window.results.open_tab(title)
        self.settle()

    def photograph(self, name, widget=None, plots=None, text=False):
        """By default the whole page of results. `plots` keeps only those, or with none the text."""
        self.wait(0.5)
        page = self.window.results.page
        widget = widget or page.findChild(QScrollArea).widget()
        area = widget.rect()
        if plots is not None:
            area = page.verdict.geometry() if text or not plots else QRect()
            for place in plots:
                area |= page.plots[place].geometry()
            area = area.adjusted(-4, -4, 4, 2) & widget.rect()
        path = self.folder / f"{name}.png"
        widget.grab(area).save(str(path))
        colours = Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
        colours.save(path, optimize=True)
