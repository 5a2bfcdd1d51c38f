import re
import sys

import pytest
from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.output.figure_style import Style
from chronofit.output.project import read_project
from chronofit.results import Fit, Section
from chronofit.running.jobs import Job
from chronofit.trials.importing import import_data
from chronofit_app import help as manual
from chronofit_app.engine_loader import EngineLoader
from chronofit_app.job_queue import State
from chronofit_app.projects.autosave import abandoned
from chronofit_app.window import Window


@pytest.fixture(autouse=True)
def no_warming(monkeypatch):
    """These tests need no kernel, and closing a window waits for any that is being warmed."""
    monkeypatch.setattr(EngineLoader, "_warm", lambda *_: None)


@pytest.fixture
def working(window, qtbot):
    """With data, one trial excluded by eye, a finished job and a changed setting."""
    window.workspace.load(import_data(chronofit.simulate("mms", participants=3, trials=200)))
    window.workspace.change("exclude", marks={2: True})
    qtbot.waitUntil(window.settings_panel.run.isEnabled)
    window.settings_panel.form.set_texts({"bins": "5", "seed": "9"})
    entry = window.start(ssrt(window))
    qtbot.waitUntil(lambda: entry.state is State.DONE)
    return window


@pytest.fixture
def another(qtbot, home):
    opened = Window(home)
    qtbot.addWidget(opened)
    yield opened
    opened.close()


def ssrt(window):
    return Job(ANALYSES["ssrt"], ANALYSES["ssrt"].settings(resamples=0), window.workspace.data)


def box(window, qtbot):
    def shown():
        return [item for item in window.findChildren(QMessageBox) if item.isVisible()]

    qtbot.waitUntil(lambda: bool(shown()))
    return shown()[-1]


def press(message, text):
    next(item for item in message.buttons() if item.text().replace("&", "") == text).click()


def save(window, qtbot, path):
    window.projects.save_to(path)
    qtbot.waitUntil(lambda: not window.projects.busy)


def test_a_saved_project_opens_as_it_was(working, another, qtbot, tmp_path):
    path = tmp_path / "study.chronofit"
    assert working.windowTitle().endswith("* - Chronofit")
    save(working, qtbot, path)
    assert working.windowTitle() == "study - Chronofit"
    another.show()
    another.open([path])
    qtbot.waitUntil(
        lambda: another.projects.path == path and another.settings_panel.run.isEnabled()
    )
    entry = another.results.entry
    assert entry.result.estimates.equals(working.results.entry.result.estimates)
    assert not another.workspace.out_of_date(entry.job) and not another.projects.unsaved
    assert another.workspace.data.marks == {2: True}
    assert another.workspace.imported.recipe == working.workspace.imported.recipe
    assert another.settings_panel.form.texts() == working.settings_panel.form.texts()
    assert another.projects.memory.recent == [path]


def test_a_job_is_on_the_disk_when_it_is_done_and_the_rest_run_again(working, qtbot, home):
    seen = []

    def look(entry):
        if entry.state is State.DONE and not seen:
            seen.append(read_project(next((home / "autosave").glob("*/"))))
            QTimer.singleShot(0, working.close)
            working.queue.secure = lambda *_: None
            working.queue._start_next = lambda: None

    working.queue.updated.connect(look)
    for _ in range(2):
        working.start(ssrt(working), now=False)
    assert not abandoned(home)
    qtbot.waitUntil(working.isHidden)
    assert [item.state for item in seen[0].queue] == ["done", "done", "waiting"]

    second = Window(home)
    qtbot.addWidget(second)
    second.show()
    qtbot.waitUntil(second.projects.recovery.isVisible)
    second.projects.recovery.restore.click()
    qtbot.waitUntil(lambda: [item.state for item in second.queue.entries] == [State.DONE] * 3)
    assert second.projects.unsaved and second.workspace.data.marks == {2: True}
    assert len(list((home / "autosave").glob("*/"))) == 1
    second.close()


def test_closing_asks_and_only_an_answer_discards(working, qtbot, home):
    from_the_title_bar = QCloseEvent()
    from_the_title_bar.spontaneous = lambda: True
    working.closeEvent(from_the_title_bar)
    press(box(working, qtbot), "Cancel")
    assert working.isVisible()
    working.quit()
    press(box(working, qtbot), "Don't save")
    assert working.isHidden() and not abandoned(home)


def test_a_failed_save_keeps_the_window_and_the_work(working, qtbot, tmp_path):
    working.quit()
    press(box(working, qtbot), "Save")
    dialog = working.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "absent" / "a.chronofit"))
    dialog.close()
    assert "Could not write" in box(working, qtbot).text()
    assert working.isVisible() and working.projects.unsaved


def test_saving_asks_if_the_file_has_changed_since(working, qtbot, tmp_path):
    save(working, qtbot, tmp_path / "a.chronofit")
    (tmp_path / "a.chronofit").write_text("someone else's")
    working.projects.save()
    assert "another window or program" in box(working, qtbot).text()


def test_a_damaged_project_leaves_the_work_alone(working, qtbot, tmp_path):
    (tmp_path / "bad.chronofit").write_text("participant,rt_ms")
    working.open([tmp_path / "bad.chronofit"])
    press(box(working, qtbot), "Don't save")
    assert "damaged" in box(working, qtbot).text()
    assert len(working.queue.entries) == 1 and working.projects.unsaved


def test_a_failing_autosave_is_shown_and_costs_no_result(window, qtbot, home):
    (home / "autosave").write_text("in the way")
    window.workspace.load(import_data(chronofit.simulate("mms", trials=200)))
    entry = window.start(ssrt(window))
    qtbot.waitUntil(lambda: entry.state is State.DONE)
    assert "Autosave has failed" in window.autosave_status.text()


def test_the_layout_is_remembered(window, qtbot, home):
    window.tools_panel.parent().hide()
    window.close()
    second = Window(home)
    qtbot.addWidget(second)
    second.show()
    assert not second.tools_panel.isVisible()
    second.reset_layout()
    assert second.tools_panel.isVisible()
    second.close()


def test_exporting_asks_before_it_overwrites(working, qtbot, tmp_path):
    (tmp_path / "fits.csv").write_text("mine")
    working.exporter.export_to(working.results.entry.result, tmp_path)
    message = box(working, qtbot)
    assert "fits.csv" in message.text() and len(list(tmp_path.iterdir())) == 1
    press(message, "Replace")
    qtbot.waitUntil(lambda: not working.exporter.busy)
    assert (tmp_path / "fits.csv").read_text().startswith("scope")


def test_a_figure_goes_to_the_clipboard_and_to_a_file(working, qtbot, tmp_path):
    qtbot.waitUntil(lambda: working.results.plot is not None)
    QApplication.clipboard().clear()
    working.copy_plot()
    qtbot.waitUntil(lambda: QApplication.clipboard().image().width() > 900, timeout=30_000)
    figure = working.results.plot.figure
    dialog = working.exporter.edit_figure(figure, working.results.layouts(figure))
    dialog.form.set_texts({"x_range": "5"})
    assert not dialog.save.isEnabled()
    dialog.form.set_texts({"x_range": "", "title": "My own"})
    working.exporter.figure_to(dialog.choice()[0], Style(), tmp_path / "a.svg")
    qtbot.waitUntil(lambda: not working.exporter.busy, timeout=30_000)
    assert ">My own<" in (tmp_path / "a.svg").read_text()


def test_a_table_is_copied_for_word_and_in_the_local_number_format(working, qtbot):
    tables = working.results.tables
    working.results.open_tab("Tables")
    qtbot.waitUntil(lambda: tables.view.table.rowCount() > 0)
    tables.copy_apa.click()
    assert "border-top" in QApplication.clipboard().mimeData().html()
    tables.view.setLocale(type(tables.locale())("de_DE"))
    tables.copy.click()
    first = tables.view.table.frame["estimate"].tolist()[0]
    assert f"\t{first}\t".replace(".", ",") in QApplication.clipboard().text()
    QApplication.clipboard().clear()


def test_the_keyboard_reaches_every_pane_and_runs_a_job(working, qtbot):
    working.activateWindow()
    qtbot.waitUntil(working.isActiveWindow)
    panes = [working.data_panel, working.settings_panel, working.results, working.queue_panel]
    for key, pane in zip("12345", [*panes, working.tools_panel], strict=True):
        qtbot.keyClick(working, key, Qt.KeyboardModifier.ControlModifier)
        assert pane.isAncestorOf(QApplication.focusWidget())
    qtbot.waitUntil(lambda: not working.results.page.drawing)
    reached = set()
    for _ in range(70):
        qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.add(QApplication.focusWidget())
    report = working.tools_panel.buttons["report"]
    assert {working.results.plot, working.settings_panel.run, report} <= reached
    working.settings_panel.choice.setCurrentText("SSRT")
    qtbot.keyClick(working, "r", Qt.KeyboardModifier.ControlModifier)
    assert len(working.queue.entries) == 2


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_shown_once_and_the_work_survives(working, qtbot, tmp_path):
    hook = sys.excepthook
    working.errors.install()
    try:
        for _ in range(3):
            QTimer.singleShot(0, lambda: 1 / 0)
        qtbot.waitUntil(lambda: working.errors.dialog is not None)
    finally:
        working.errors.uninstall()
    working.errors.dialog.copy.click()
    assert QApplication.clipboard().text().count("ZeroDivisionError") == 1
    assert sys.excepthook is hook
    save(working, qtbot, tmp_path / "a.chronofit")
    assert len(chronofit.open_project(tmp_path / "a.chronofit")) == 1


@pytest.mark.parametrize("name", ANALYSES)
def test_every_analysis_links_to_a_section_that_exists(name):
    page, _, heading = ANALYSES[name].about.manual.partition("#")
    headings = [line.lstrip("#") for line in manual.pages()[page].splitlines() if line[:1] == "#"]
    assert not heading or heading in map(manual.anchor, headings)


@pytest.mark.parametrize("name", [name for name, text in manual.pages().items() if "![" in text])
def test_the_manual_s_pictures_show_within_the_help_window(qtbot, name):
    qtbot.addWidget(shown := manual.HelpWindow(None))
    shown.go(name)
    document = shown.browser.document()
    for file in re.findall(r"!\[.*\]\((.*)\)", manual.pages()[name]):
        assert document.resource(document.ResourceType.ImageResource, QUrl(file))
    assert document.size().width() <= shown.browser.viewport().width()


def test_a_flag_leads_to_its_section(working):
    page = working.results.page
    page.present(Section("", fits=[Fit("m", 1, 1, flags=("3 of 8 fewer than 50 stop trials",))]))
    link = page.verdict.text().split('"')[-2]
    page.verdict.linkActivated.emit(link)
    assert working.help.page == "flags.md"
    assert working.help.browser.textCursor().block().text() == "Too few trials"
    assert working.help.browser.verticalScrollBar().value() > 0
