import pytest
from PySide6.QtWidgets import QComboBox

import chronofit
from chronofit import Refusal
from chronofit.catalogue import ANALYSES
from chronofit.output.project import read_project, write_project
from chronofit.planning import running
from chronofit.running import jobs
from chronofit.running.jobs import Job
from chronofit_app.form_dialog import FormDialog
from chronofit_app.job_queue import State

LONG = 60_000


def opened(parent, press):
    press.click()
    return [dialog for dialog in parent.findChildren(FormDialog) if dialog.isVisible()][-1]


def start_from(dialog, words):
    (combo,) = (
        child for child in dialog.findChildren(QComboBox) if child.accessibleName() == "Start from"
    )
    place = next(at for at in range(combo.count()) if words in combo.itemText(at))
    combo.activated.emit(place)


def test_simulated_trials_open_as_data_and_their_fit_fills_the_form(qtbot, window):
    tools = window.tools_panel
    dialog = opened(tools, tools.buttons["simulate"])
    dialog.form.combo.setCurrentIndex(dialog.form.combo.findData("psychometric"))
    dialog.form.inner.set_texts({"noise": "0.4+-"})
    assert "must be a number" in dialog.problem.text() and not dialog.go.isEnabled()
    dialog.form.inner.set_texts({"noise": "0.4+-0.1"})
    dialog.form.set_texts({"participants": "6"})
    dialog.go.click()
    qtbot.waitUntil(lambda: window.workspace.data is not None, timeout=LONG)
    same = chronofit.simulate("psychometric", participants=6, noise="0.4+-0.1")
    assert window.workspace.data.trials.frame["response"].tolist() == same["response"].tolist()

    analysis = ANALYSES["psychometric"]
    entry = window.start(Job(analysis, analysis.settings(), window.workspace.data))
    qtbot.waitUntil(lambda: entry.state is State.DONE, timeout=LONG)
    dialog = opened(tools, tools.buttons["power"])
    start_from(dialog, ": its values")
    qtbot.waitUntil(lambda: dialog.form.texts()["participants"] == "6", timeout=LONG)
    model = dialog.form.job().settings.simulate.items[0]
    assert float(model.values["noise"].split("+-")[0]) == pytest.approx(0.4, abs=0.1)

    start_from(dialog, "its own trials")
    dialog.form.set_texts({"trials": "1000", "replicates": "3", "which": "bias = 0"})
    dialog.go.click()
    study = window.queue.entries[-1]
    qtbot.waitUntil(lambda: not study.active, timeout=LONG)
    alike = chronofit.run("power", entry.result, replicates=3, which="bias = 0")
    assert study.result.tables["power"].equals(alike.tables["power"])

    dialog = opened(tools, tools.buttons["simulate"])
    start_from(dialog, "its own trials")
    dialog.go.click()
    qtbot.waitUntil(lambda: window.workspace.data.trials.has("twin_of"), timeout=LONG)
    twins = chronofit.simulate(entry.result, own_trials=True)
    assert window.workspace.data.trials.frame["response"].tolist() == twins["response"].tolist()


def test_a_preset_can_be_edited_model_by_model(window):
    dialog = opened(window.tools_panel, window.tools_panel.buttons["power"])
    start_from(dialog, "dmat-power")
    editor = dialog.form.editors["fit"]
    inner = opened(editor, editor.edit)
    inner.form.inner.set_texts({"sv": "0"})
    inner.form.rules.set_texts({"outlier_rule": "mad"})
    inner.go.click()
    first, second = dialog.form.job().settings.fit.items
    assert first.label == "one drift" and "sv" not in second.values
    assert {
        "sv": "0",
        "outlier_rule": "mad",
        "contaminants": "none",
    }.items() <= first.values.items()


def test_a_study_is_cancelled_saved_and_resumed(qtbot, window, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "PUBLISH_SECONDS", 0.02)
    values = {"simulate": "psychometric", "replicates": "40"}
    dialog = opened(window.tools_panel, window.tools_panel.buttons["recovery"])
    dialog.form.set_texts(values)
    dialog.go.click()
    (entry,) = window.queue.entries
    qtbot.waitUntil(lambda: bool(entry.result.sections), timeout=LONG)
    assert entry.saved().state == "waiting" and entry.saved().result.sections
    window.queue.cancel(entry)
    write_project(window.projects.snapshot(), tmp_path / "study.chronofit")
    window.queue.load(read_project(tmp_path / "study.chronofit").queue)
    (entry,) = window.queue.entries
    window.queue_panel.select(entry)
    resume = window.queue_panel.buttons["Rerun"]
    assert resume.text() == "Resume"
    resume.click()
    assert "Unfinished" in str(entry.result)
    qtbot.waitUntil(lambda: entry.state is State.DONE, timeout=LONG)
    straight = chronofit.run("recovery", settings=values)
    assert entry.result.tables["recovery"].equals(straight.tables["recovery"])


def test_jobs_go_to_the_scheduler_given(qtbot, window, monkeypatch):
    def refuse(address):
        raise Refusal(f"Nobody at {address}.")

    monkeypatch.setattr(jobs, "connected", refuse)
    dialog = opened(window.tools_panel, window.tools_panel.buttons["cluster"])
    dialog.form.set_texts({"scheduler": "the cluster"})
    dialog.go.click()
    entry = window.start(Job(ANALYSES["power"], ANALYSES["power"].settings()))
    qtbot.waitUntil(lambda: entry.state is State.FAILED, timeout=LONG)
    assert entry.problem == "Nobody at the cluster."
