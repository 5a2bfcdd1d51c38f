import filecmp
import io

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.cli import main
from chronofit.core.figures import Axis, Figure, layer
from chronofit.output.project import SavedJob
from chronofit.running.jobs import Job
from chronofit.settings import build
from chronofit.trials.importing import import_data
from chronofit.trials.table import Trials
from chronofit_app.engine_loader import EngineLoader
from chronofit_app.exporting import exporter
from chronofit_app.form_dialog import FormDialog
from chronofit_app.job_queue import State
from chronofit_app.results.plot import Plot
from chronofit_app.widgets import TickList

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


@pytest.fixture(autouse=True)
def no_warming(monkeypatch):
    """Each job compiles what it needs."""
    monkeypatch.setattr(EngineLoader, "steer", lambda *_: None)


@pytest.fixture(scope="module")
def small_study():
    return chronofit.run("stopping", chronofit.simulate("mms", participants=3), resamples=0)


@pytest.fixture
def analysed(window, small_study):
    window.workspace.reset(small_study.job.data)
    window.queue.load([SavedJob(small_study)])
    window.queue_panel.select(window.queue.entries[0])
    return window


def test_the_window_and_the_command_line_write_the_same_files(window, qtbot, shared, tmp_path):
    data, theirs, ours = tmp_path / "zandbelt.csv", tmp_path / "cli", tmp_path / "gui"
    trials = pd.read_csv(shared / "data/stopping/zandbelt.csv")
    trials[trials.participant.isin(trials.participant.unique()[:3])].to_csv(data, index=False)
    drop(window, qtbot, data)
    window.exporter.export_to(run(window, qtbot, resamples="30").result, ours)
    qtbot.waitUntil(lambda: "Exported" in window.statusBar().currentMessage(), timeout=LONG)
    assert main(["run", "stopping", str(data), "--set", "resamples=30", "--out", str(theirs)]) == 0
    names = [str(path.relative_to(theirs)) for path in theirs.rglob("*.csv")]
    assert len(names) > 15
    assert filecmp.cmpfiles(ours, theirs, names, shallow=False)[0] == names


def test_the_example_gives_a_verdict_and_plots_on_every_tab(window, qtbot):
    qtbot.mouseClick(window.welcome.example, Qt.MouseButton.LeftButton)
    run(window, qtbot, resamples="0", models="mms,qms")
    results = window.results
    assert "simulated" in window.windowTitle()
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


def test_only_a_change_of_its_data_marks_a_result_out_of_date(window, qtbot):
    load(window, qtbot, "mms", participants=3)
    frame = window.workspace.trials.frame
    window.workspace.change("add", trials=Trials(frame.assign(half=frame.trial % 2)), by="half")
    entry = start(window, qtbot, "ssrt")
    notice, people = window.results.notice, window.data_panel.people
    assert "Split by half" in window.results.details.text()
    window.settings_panel.choice.setCurrentText("SSRT")
    window.settings_panel.form.set_texts({"resamples": "77"})
    window.workspace.change("split", by="")
    assert not notice.isVisible() and window.queue_panel.status(entry).startswith("Done")
    people.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    assert "data have changed" in notice.text()
    window.workspace.history.undo()
    assert not notice.isVisible()
    window.workspace.history.redo()
    window.queue_panel.buttons["Rerun"].click()
    assert "sim01" not in set(finish(window, qtbot).result.estimates.participant)
    assert not notice.isVisible() and entry.job.by == "half"


def test_new_data_keep_only_the_designs_whose_columns_they_have(window, qtbot):
    frame, panel = chronofit.simulate("diffusion", trials=50).assign(cue="a"), window.settings_panel
    window.workspace.load(import_data(frame))
    qtbot.waitUntil(
        lambda: not panel.choice.model().item(panel.choice.findData("ssrt")).isEnabled()
    )
    panel.choice.setCurrentIndex(panel.choice.findData("diffusion"))
    panel.form.set_texts({"a": "~ 0 + cue", "ter": "~ 0 + C(condition)"})
    window.workspace.load(import_data(frame.drop(columns="cue")))
    qtbot.waitUntil(lambda: panel.form.texts()["a"] == "~ 1")
    assert panel.form.texts()["ter"] == "~ 0 + C(condition)"


def test_a_duplicate_takes_new_settings_and_a_tool_takes_finished_jobs(analysed, qtbot):
    analysed.queue_panel.buttons["Duplicate…"].click()
    dialog = analysed.queue_panel.findChild(FormDialog)
    dialog.form.set_texts({"models": "mms,none"})
    dialog.go.click()
    copy = finish(analysed, qtbot)
    assert (copy.job.settings.models, copy.job.settings.resamples) == (("mms", "none"), 0)
    analysed.queue_panel.select(copy)
    analysed.tools_panel.buttons["compare"].click()
    analysed.tools_panel.findChild(FormDialog).go.click()
    finish(analysed, qtbot)
    assert [row[0] for row in analysed.results.section.small_tables[0].rows] == ["mms", "none"]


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
    assert [choice.itemText(place) for place in (1, 2, 3)] == [
        "Describe",
        "Stop-signal tasks",
        "SSRT",
    ]
    assert "Needs ignore trials" in choice.itemText(choice.findData("stopping"))
    assert not choice.model().item(choice.findData("stopping")).isEnabled()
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


def load(window, qtbot, model, **values):
    window.workspace.load(import_data(chronofit.simulate(model, **values)))
    qtbot.waitSignal(window.workspace.prepared).wait()


def start(window, qtbot, name, **values):
    analysis = ANALYSES[name]
    settings = build(analysis.settings, {"resamples": 0, **values})
    window.start(Job(analysis, settings, window.workspace.data))
    return finish(window, qtbot)


def test_an_added_column_leaves_results_up_to_date_and_a_new_role_does_not(window, qtbot):
    load(window, qtbot, "psychometric", participants=4)
    job, workspace = start(window, qtbot, "linearity").job, window.workspace
    for _ in range(2):
        window.results.add_columns.click()
    assert workspace.trials.has("linearized") and workspace.history.count() == 2
    assert not workspace.out_of_date(job)
    workspace.change("reread", trials=Trials(workspace.trials.frame.assign(reward=1.0)))
    assert workspace.out_of_date(job)


def test_variants_are_compared_and_a_rerun_takes_their_new_results(window, qtbot):
    load(window, qtbot, "psychometric", participants=3)
    fits = [start(window, qtbot, "psychometric", bias=bias) for bias in ("~ 1", "0")]
    window.tools_panel.buttons["compare"].click()
    assert "curve: bias fixed at 0" in window.tools_panel.findChild(TickList).item(1).text()
    window.tools_panel.findChild(FormDialog).go.click()
    comparison = finish(window, qtbot)
    window.workspace.change("leave out", left_out=frozenset({"sim01"}))
    for entry in (*fits, comparison):
        assert window.workspace.out_of_date(entry.job)
        window.queue_panel.select(entry)
        window.queue_panel.buttons["Rerun"].click()
        qtbot.waitUntil(lambda: not window.queue.running, timeout=LONG)
    assert "2 participants" in str(comparison.result)
    assert not window.workspace.out_of_date(comparison.job)


def test_a_removed_job_comes_back_with_undo(window, qtbot):
    load(window, qtbot, "mms", participants=2)
    entry = start(window, qtbot, "ssrt")
    window.queue_panel.buttons["Remove"].click()
    assert not window.queue.entries
    window.workspace.history.undo()
    assert window.results.entry is entry and entry.state is State.DONE


def test_three_choices_open_on_an_analysis_that_takes_them(window, qtbot):
    frame = pd.DataFrame(
        {"participant": "p", "rt_ms": np.arange(400, 700), "response": [*"abc"] * 100}
    )
    window.workspace.load(import_data(frame))
    choice = window.settings_panel.choice
    qtbot.waitUntil(lambda: not choice.model().item(choice.findData("diffusion")).isEnabled())
    assert not window.settings_panel.analysis.unmet(window.workspace.data.chosen)
    assert choice.findData("lca") < choice.findData("ssrt")


def test_the_report_opens_with_the_current_jobs_ticked_and_asks_before_replacing(
    window, qtbot, tmp_path, monkeypatch
):
    written = []
    monkeypatch.setattr(exporter, "write_report", lambda *given, **_: written.append(given[:2]))
    monkeypatch.setattr(exporter.QDesktopServices, "openUrl", lambda _: True)
    chronofit.simulate("mms", participants=3).to_csv(tmp_path / "study.csv", index=False)
    drop(window, qtbot, tmp_path / "study.csv")
    start(window, qtbot, "ssrt")
    window.workspace.change("leave out", left_out=frozenset({"sim01"}))
    current = [start(window, qtbot, name).result for name in ("ssrt", "strategy")]
    window.tools_panel.report.trigger()
    QApplication.activeModalWidget().go.click()
    qtbot.waitUntil(lambda: not window.exporter.busy)
    assert written == [(current, [tmp_path / "study_report.docx"])]
    (tmp_path / "mine.pdf").write_text("mine")
    window.tools_panel.report.trigger()
    QApplication.activeModalWidget().line.setText("mine.pdf")
    QApplication.activeModalWidget().go.click()
    assert QApplication.activeModalWidget().text() == "Replace mine.pdf?" and len(written) == 1


def test_an_export_goes_to_a_new_folder_beside_the_data(window, qtbot, tmp_path):
    chronofit.simulate("mms", participants=2).to_csv(tmp_path / "study.csv", index=False)
    drop(window, qtbot, tmp_path / "study.csv")
    start(window, qtbot, "ssrt")
    for name in ("study_ssrt", "study_ssrt_2"):
        window.tools_panel.export.trigger()
        QApplication.activeModalWidget().go.click()
        qtbot.waitUntil(lambda: not window.exporter.busy, timeout=LONG)
        assert (tmp_path / name / "estimates.csv").exists()
