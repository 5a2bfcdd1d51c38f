"""Follows the manual in a real window, finding each control by the words that a reader sees."""

from PIL import Image
from PySide6.QtCore import QRect
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QScrollArea, QWidget

from tests.benchmarks.window import Driver


def _words(text):
    return text.replace("&", "").rstrip("… ▾")


def _only(found, words):
    if len(found) != 1:
        raise LookupError(f"The window shows '{words}' {len(found)} times.")
    return found[0]


class Reader(Driver):
    """Its verbs act on the dialog in front, or else on the window. Pictures go into `folder`."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def warm(self):
        """Jobs compile what they need."""
        self.until(self.window.welcome.example.isEnabled)

    @property
    def front(self):
        return self.application.activeModalWidget() or self.window

    def settle(self):
        self.wait(0.3)
        entries = self.window.queue.entries
        self.until(lambda: not any(entry.active for entry in entries) and not self._working())
        if problems := [entry.problem for entry in entries if entry.problem]:
            raise RuntimeError(*problems)

    def example(self, title):
        """File > Simulated examples."""
        before, actions = self.window.workspace.data, self.window.menus.examples.actions()
        _only([it for it in actions if it.text() == title], title).trigger()
        self.until(lambda: self.window.workspace.data is not before)
        self.until(self.window.settings_panel.run.isEnabled)
        self.settle()

    def press(self, words, entry=None):
        """A button, or an `entry` of its menu."""
        buttons = self.front.findChildren(QAbstractButton)
        usable = [it for it in buttons if it.isVisible() and it.isEnabled()]
        button = _only([it for it in usable if _words(it.text()) == words], words)
        if entry:
            actions = button.menu().actions()
            _only([it for it in actions if _words(it.text()) == entry], entry).trigger()
        else:
            button.click()
        self.settle()

    def field(self, label, kind=QWidget):
        named = [it for it in self.front.findChildren(QWidget) if it.accessibleName() == label]
        inside = {it for field in named for it in (field, *field.findChildren(kind))}
        return _only([it for it in inside if isinstance(it, kind) and it.isVisible()], label)

    def choose(self, label, words):
        combo = self.field(label, QComboBox)
        offered = [combo.itemText(place) for place in range(combo.count())]
        combo.setCurrentIndex(offered.index(_only([it for it in offered if it == words], words)))
        combo.activated.emit(combo.currentIndex())
        self.settle()

    def type(self, label, text):
        self.field(label, QLineEdit).setText(text)

    def tab(self, title):
        self.window.results.open_tab(title)
        self.settle()

    def photograph(self, name, widget=None, plots=None):
        """By default the whole page of results, unscrolled. `plots` keeps only those."""
        self.wait(0.5)
        page = self.window.results.page
        widget = widget or page.findChild(QScrollArea).widget()
        area = widget.rect()
        if plots is not None:
            area = QRect() if plots else page.verdict.geometry()
            for place in plots:
                area |= page.plots[place].geometry()
        path = self.folder / f"{name}.png"
        widget.grab(area).save(str(path))
        colours = Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
        colours.save(path, optimize=True)
