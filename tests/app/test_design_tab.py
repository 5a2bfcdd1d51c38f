"""Saying the design, and excluding participants by rule, in the Data panel."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt

from chronofit.trials.importing import import_data
from chronofit.trials.study_design import design_of


@pytest.fixture
def opened(qtbot, window):
    random, person = np.random.default_rng(1), np.arange(600) // 100
    frame = pd.DataFrame({"participant": person, "rt_ms": random.normal(600, 50, 600)})
    frame["correct"] = (random.random(600) < np.where(person, 0.95, 0.5)) * 1
    frame["load"], frame["group"] = random.choice(["high", "low"], 600), person % 2
    window.workspace.load(import_data(frame))
    qtbot.waitUntil(lambda: bool(window.data_panel.design.uses))
    return window.data_panel, window.workspace


def test_the_design_is_corrected_and_undone(qtbot, opened):
    panel, workspace = opened
    assert panel.design_words.text() == "Within: load. Between: group."
    dialog = panel.design.edit_levels("load")
    dialog.levels.item(0).setText("hard")
    dialog.move_level(1)
    dialog.accept()
    assert list(workspace.data.chosen.rows_by("load")) == ["low", "hard"]
    combo = panel.design.uses["group"]
    combo.setCurrentIndex(combo.findData("unused"))
    combo.activated.emit(combo.currentIndex())
    qtbot.waitUntil(lambda: panel.design_words.text() == "Within: load.")
    workspace.history.undo()
    assert design_of(workspace.trials).between == ("group",)


def test_a_rule_is_previewed_applied_and_overruled(qtbot, opened):
    panel, workspace = opened
    dialog = panel.choose_rules()
    assert list(dialog.form.editors) == ["least_accuracy", "most_omissions"]
    dialog.form.set_texts({"least_accuracy": "70"})
    qtbot.waitUntil(lambda: "exclude 1 of 6" in dialog.outcome.text())
    dialog.accept()
    first = panel.people.topLevelItem(0)
    qtbot.waitUntil(lambda: first.checkState(0) == Qt.CheckState.Unchecked)
    assert "accuracy below 70%" in first.toolTip(0)
    first.setCheckState(0, Qt.CheckState.Checked)
    assert not workspace.data.absent and "We kept 1 participant who" in workspace.data.sentence
