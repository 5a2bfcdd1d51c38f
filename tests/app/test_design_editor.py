import pytest
from PySide6.QtCore import Qt

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.designs.kinds import Kind
from chronofit.trials.table import Trials
from chronofit_app.job_form import JobForm


@pytest.fixture
def form(qtbot):
    frame = chronofit.simulate("diffusion", trials=200, participants=1)
    frame = frame.assign(excluded="", **{"my task": ["<b>x", "y"] * 50 + ["y", "<b>x"] * 50})
    opened = JobForm(ANALYSES["diffusion"])
    qtbot.addWidget(opened)
    opened.set_trials(Trials(frame))
    return opened


def choose(qtbot, dialog, kind, *columns):
    dialog.kinds[kind].setChecked(True)
    for name in columns:
        dialog.columns.findItems(name, Qt.MatchFlag.MatchExactly)[0].setCheckState(
            Qt.CheckState.Checked
        )
    qtbot.waitUntil(dialog.ok.isEnabled)


@pytest.mark.parametrize(
    ("kind", "columns", "text", "free"),
    [
        (Kind.FIXED, [], "0", 0),
        (Kind.FREE, ["stimulus", "my task"], "~ 0 + `my task`:C(stimulus)", 8),
        (Kind.ADDITIVE, ["stimulus", "my task"], "~ 1 + `my task` + C(stimulus)", 5),
        (Kind.LINEAR, ["stimulus"], "~ 1 + stimulus", 2),
        (Kind.LINEAR, ["stimulus", "my task"], "~ 0 + `my task` + `my task`:stimulus", 4),
    ],
)
def test_clicks_make_a_design_that_opens_as_it_was_made(qtbot, form, kind, columns, text, free):
    dialog = form.editors["v"].edit()
    choose(qtbot, dialog, kind, *columns)
    assert dialog.status.text() == f"v has {free} free parameters. The whole model has {free + 8}."
    dialog.accept()
    assert str(form.job().settings.v) == text
    again = form.editors["v"].edit()
    assert (again.kind, set(again.ticked)) == (kind, set(columns))
    again.reject()


def test_a_matrix_is_edited_cell_by_cell(qtbot, form):
    dialog = form.editors["v"].edit()
    choose(qtbot, dialog, Kind.MATRIX, "condition")
    dialog.grid.item(1, 1).setText("1")
    dialog.grid.item(2, 0).setText("1")
    dialog.grid.item(2, 1).setText("1")
    qtbot.waitUntil(lambda: "cannot be told apart" in dialog.status.text())
    assert not dialog.ok.isEnabled()
    dialog.grid.setCurrentCell(1, 1)
    dialog.remove.click()
    dialog.grid.item(3, 3).setText("0,5")
    qtbot.waitUntil(dialog.ok.isEnabled)
    dialog.accept()
    rows = dict(form.job().settings.v.rows)
    assert rows == {"c1": (1, 0, 0), "c2": (1, 0, 0), "c3": 0.5, "c4": (0, 0, 1)}
    again = form.editors["v"].edit()
    assert again.grid.item(3, 3).text() == "0.5"
    again.reject()


def test_a_bad_formula_is_explained_and_cancelling_changes_nothing(qtbot, form):
    dialog = form.editors["a"].edit()
    dialog.formula.clear()
    qtbot.keyClicks(dialog.formula, "~ nothing")
    qtbot.waitUntil(lambda: "no column 'nothing'" in dialog.status.text())
    assert not dialog.ok.isEnabled()
    dialog.reject()
    assert form.texts()["a"] == "~ 1"


def test_the_usual_designs_are_in_the_list(form):
    combo = form.editors["a"].combo
    combo.activated.emit(combo.findText("by my task"))
    assert (form.texts()["a"], combo.currentText()) == ("~ 0 + `my task`", "by my task")
