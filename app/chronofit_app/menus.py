"""The menu bar. Whatever a button does can be done from here, and so from the keyboard."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QDockWidget, QMenu, QWidget

from chronofit_app.help import FLAGS, INDEX
from chronofit_app.widgets import command, tell, unmarked

if TYPE_CHECKING:
    from chronofit_app.window import Window

Key = QKeySequence.StandardKey


def _add(menu: QMenu, text: str, do: Callable[[], object], keys: str | Key = "") -> QAction:
    action = command(menu, text, do, keys=keys)
    menu.addAction(action)
    return action


def _focus(pane: QWidget) -> None:
    """Give the keyboard to the first control of a pane."""
    pane.show()
    pane.raise_()
    pane.activateWindow()
    for widget in (pane.focusWidget(), *pane.findChildren(QWidget)):
        if widget and _takes_keys(widget):
            widget.setFocus(Qt.FocusReason.ShortcutFocusReason)
            return


def _takes_keys(widget: QWidget) -> bool:
    usable = widget.isVisible() and widget.isEnabled() and not widget.inherits("QScrollArea")
    return usable and bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)


class Menus:
    def __init__(self, window: "Window", docks: list[QDockWidget]) -> None:
        self._window, bar = window, window.menuBar()
        self._panes: list[QWidget] = [*docks[:2], window.centralWidget() or window, *docks[2:]]
        self._fill_file(bar.addMenu("&File"))
        self._fill_edit(bar.addMenu("&Edit"))
        self._fill_job(bar.addMenu("&Job"))
        self.tools = bar.addMenu("&Tools")
        self._fill_view(bar.addMenu("&View"), docks)
        self._fill_help(bar.addMenu("&Help"))

    def _fill_file(self, menu: QMenu) -> None:
        window, projects = self._window, self._window.projects
        _add(menu, "&Open files…", window.importer.choose_files, Key.Open)
        _add(menu, "Open a &folder…", window.importer.choose_folder)
        self.examples = menu.addMenu("Simulated e&xamples")
        menu.addSeparator()
        _add(menu, "&New project", projects.new, Key.New)
        _add(menu, "Open a &project…", projects.choose_to_open, "Ctrl+Shift+O")
        self.recent = menu.addMenu("Re&cent projects")
        menu.aboutToShow.connect(self.list_recent)
        _add(menu, "&Save project", projects.save, Key.Save)
        _add(menu, "Save project &as…", projects.choose_to_save, "Ctrl+Shift+S")
        menu.addSeparator()
        menu.addActions([window.tools_panel.export, window.tools_panel.report])
        _add(menu, "Export the f&igure…", window.export_figure, "Ctrl+Shift+E")
        menu.addSeparator()
        _add(menu, "&Quit", window.quit, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def list_recent(self) -> None:
        projects = self._window.projects
        self.recent.clear()
        for path in projects.memory.recent:
            _add(self.recent, unmarked(str(path)), partial(projects.open, path))
        self.recent.setEnabled(not self.recent.isEmpty())

    def _fill_edit(self, menu: QMenu) -> None:
        history = self._window.workspace.history
        undo, redo = history.createUndoAction(menu), history.createRedoAction(menu)
        undo.setShortcuts(Key.Undo)
        redo.setShortcuts(Key.Redo)
        menu.addActions([undo, redo])
        menu.addSeparator()
        _add(menu, "Copy the &plot", self._window.copy_plot, "Ctrl+Shift+C")

    def _fill_job(self, menu: QMenu) -> None:
        menu.addActions(self._window.settings_panel.commands)
        menu.addSeparator()
        menu.addActions(list(self._window.queue_panel.commands.values()))

    def offer_tools(self) -> None:
        for group in self._window.tools_panel.groups:
            self.tools.addSeparator()
            self.tools.addActions(group)

    def _fill_view(self, menu: QMenu, docks: list[QDockWidget]) -> None:
        window = self._window
        for number, pane in enumerate(self._panes, 1):
            title = pane.windowTitle() or "Results"
            _add(menu, f"Go to {title}", partial(_focus, pane), f"Ctrl+{number}")
        _add(menu, "Next &pane", self._next_pane, "F6")
        _add(menu, "&Next tab", partial(window.results.step_tab, 1), "Ctrl+PgDown")
        _add(menu, "Pre&vious tab", partial(window.results.step_tab, -1), "Ctrl+PgUp")
        menu.addSeparator()
        menu.addActions([dock.toggleViewAction() for dock in docks])
        _add(menu, "&Reset the layout", window.reset_layout)

    def _next_pane(self) -> None:
        panes, before = (
            [pane for pane in self._panes if pane.isVisible()],
            QApplication.focusWidget(),
        )
        here = [at for at, pane in enumerate(panes, 1) if before and pane.isAncestorOf(before)]
        for pane in (panes * 2)[sum(here) :]:
            _focus(pane)
            if QApplication.focusWidget() is not before:
                return

    def _fill_help(self, menu: QMenu) -> None:
        window = self._window
        _add(menu, "&Manual", partial(window.show_help, INDEX))
        _add(menu, "&This analysis", window.explain_analysis, "F1")
        _add(menu, "&Flags", partial(window.show_help, FLAGS))
        _add(menu, "&Keyboard", partial(window.show_help, "window.md#keyboard"))
        _add(menu, "&About Chronofit", self._about).setMenuRole(QAction.MenuRole.AboutRole)

    def _about(self) -> None:
        box = tell(self._window, f"Chronofit {version('chronofit')}")
        box.setIconPixmap(self._window.windowIcon().pixmap(48))
