import filecmp
import io

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication

import chronofit
from chronofit.cli import main
from chronofit.figures import Axis, Figure, layer
from chronofit_app.job_form import FormDialog
from chronofit_app.job_queue import State
from chronofit_app.results.plot import Plot

LONG = 180_000
"""In ms. The first test to need a kernel waits while it compiles."""


def drop(window, qtbot, path):
    carried = QMimeData()
    carried.setUrls([QUrl.fromLocalFile(str(path))])
    press = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, carried, *press))
    qtbot.waitUntil(lambda: window.data_panel.people.topLevelItemCount() > 0, timeout=LONG)


def finish(window, qtbot):
    entry = window.queue.entries[-1]
    qtbot.waitUntil(lambda: not entry.active and not window.results.page.drawing, timeout=LONG)
    assert entry.state is State.DONE, entry.problem
    return entry


def run(window, qtbot, **texts):
    qtbot.waitUntil(window.settings_panel.run.isEnabled, timeout=LONG)
    window.settings_panel.form.set_texts(texts)
    qtbot.mouseClick(window.settings_panel.run, Qt.MouseButton.LeftButton)
    return finish(window, qtbot)


@pytest.fixture
def analysed(window, qtbot):
    qtbot.mouseClick(window.welcome.example, Qt.MouseButton.LeftButton)
    run(window, qtbot, resamples="0")
    return window


def test_the_window_and_the_command_line_write_the_same_files(window, qtbot, shared, tmp_path):
    data, theirs, ours = shared / "data/stopping/zandbelt.csv", tmp_path / "cli", tmp_path / "gui"
    drop(window, qtbot, data)
    window.exporter.export_to(run(window, qtbot, resamples="30").result, ours)
    qtbot.waitUntil(lambda: "Exported" in window.statusBar().currentMessage(), timeout=LONG)
    assert main(["run", "stopping", str(data), "--set", "resamples=30", "--out", str(theirs)]) == 0
    names = [str(path.relative_to(theirs)) for path in theirs.rglob("*.csv")]
    assert len(names) > 15
    assert filecmp.cmpfiles(ours, theirs, names, shallow=False)[0] == names


def test_the_example_gives_a_verdict_and_plots_on_every_tab(analysed, qtbot):
    results = analysed.results
    assert "simulated" in analysed.windowTitle()
    for topic in ("Overview", "Race check", "Fixed point", "MMS", "QMS"):
        for person in (0, 3):
            results.open_tab(topic)
            results.person.activated.emit(person)
            qtbot.waitUntil(lambda: not results.page.drawing)
            assert results.section.participant == ("sim03" if person else "")
            assert results.section.findings[0].headline in results.page.verdict.text()
            assert [plot.figure for plot in results.page.plots if plot.isVisible()] == list(
                results.section.figures
            )


def test_the_slider_previews_and_leaves_the_job_alone(analysed, qtbot):
    results, before = analysed.results, analysed.results.entry.result

    def peak():
        return results.page.plots[0].figure.layers[0].y.max()

    results.open_tab("Fixed point")
    qtbot.waitUntil(lambda: not results.page.drawing)
    smooth = peak()
    results.sliders.handles["bandwidth"].setValue(20)
    qtbot.waitUntil(lambda: peak() > 1.2 * smooth, timeout=LONG)
    assert results.entry.result is before
    results.sliders.keep.emit()
    assert finish(analysed, qtbot).job.settings.bandwidth == 20


def test_changes_mark_a_result_out_of_date_until_undone_or_rerun(analysed, qtbot):
    notice, people = analysed.results.notice, analysed.data_panel.people
    assert not notice.isVisible()
    analysed.settings_panel.form.set_texts({"rule": "classic"})
    assert "other settings" in notice.text()
    analysed.settings_panel.form.set_texts({"rule": "default"})
    people.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    assert "data have changed" in notice.text()
    analysed.workspace.history.undo()
    assert not notice.isVisible()
    analysed.workspace.history.redo()
    analysed.queue_panel.buttons["Rerun"].click()
    assert "sim01" not in set(finish(analysed, qtbot).result.estimates.participant)
    assert not notice.isVisible()


def test_a_duplicate_takes_new_settings_and_a_tool_takes_finished_jobs(analysed, qtbot):
    analysed.queue_panel.buttons["Duplicate…"].click()
    dialog = analysed.queue_panel.findChild(FormDialog)
    dialog.form.set_texts({"models": "mms,none"})
    dialog.go.click()
    copy = finish(analysed, qtbot)
    assert (copy.job.settings.models, copy.job.settings.resamples) == (("mms", "none"), 0)
    analysed.tools_panel.buttons["compare"].click()
    analysed.tools_panel.findChild(FormDialog).go.click()
    finish(analysed, qtbot)
    assert "mms is the best" in analysed.results.page.verdict.text()


def test_a_table_sorts_and_copies_every_digit(analysed, qtbot):
    analysed.results.open_tab("Tables")
    view, estimates = analysed.results.tables.view, analysed.results.entry.result.estimates
    qtbot.waitUntil(lambda: view.table.rowCount() > 0, timeout=LONG)
    view.sortByColumn(list(view.table.frame).index("estimate"), Qt.SortOrder.DescendingOrder)
    view.copy()
    qtbot.waitUntil(lambda: "estimate" in QApplication.clipboard().text(), timeout=LONG)
    pasted = pd.read_csv(io.StringIO(QApplication.clipboard().text()), sep="\t").estimate.dropna()
    assert pasted.to_numpy() == pytest.approx(np.sort(estimates.estimate.dropna())[::-1], rel=1e-14)


def test_plain_stop_signal_data_get_ssrt_and_a_reason_for_the_rest(window, qtbot, tmp_path):
    trials = chronofit.simulate("mms", ignore_share=0, participants=2)
    trials.assign(participant="<b>" + trials.participant).to_csv(
        tmp_path / "plain.csv", index=False
    )
    drop(window, qtbot, tmp_path / "plain.csv")
    choice = window.settings_panel.choice
    qtbot.waitUntil(lambda: choice.currentText() == "SSRT", timeout=LONG)
    assert "Needs ignore trials" in choice.itemText(0)
    assert not choice.model().item(0).isEnabled()
    run(window, qtbot, resamples="0")
    assert window.results.person.itemText(1) == "Participant <b>sim01"


def test_a_plot_shows_true_values_on_its_axes_and_under_the_pointer(qtbot):
    plot = Plot()
    qtbot.addWidget(plot)
    plot.resize(500, 400)
    plot.show()
    dots = layer("points", "<i>p</i>", [1000, 2000], [0.001, 0.002])
    for _ in range(2):
        plot.draw(Figure("f", "Title", Axis("RT", "ms"), Axis("Density"), (dots,)))
    assert [plot.canvas.getAxis(side).autoSIPrefixScale for side in ("left", "bottom")] == [1, 1]
    assert "&lt;i&gt;" in plot.legend.text()
    qtbot.wait(20)
    near = plot.canvas.getViewBox().mapViewToScene(QPointF(1990, 0.00199))
    plot.canvas.scene().sigMouseMoved.emit(near)
    assert plot.readout.text() == "<i>p</i>\nRT: 2000 ms\nDensity: 0.00200"
