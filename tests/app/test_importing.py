"""Opening data as a user does: with no dialog, with one click, or with corrections."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMenu, QPushButton, QToolButton, QWidget

from chronofit.trials.importing import import_data
from chronofit_app.background import Background
from chronofit_app.importing import Importer
from chronofit_app.importing.pickers import Choice, Ticks
from tests.trials.importing.lookalikes import assert_reads_as_stop_task, session, write

TRUTH = session()
LAB = pd.DataFrame(
    {
        "Subject": "<b>001</b>",
        "Block": np.where(TRUTH.trial <= 60, "A", "B"),
        "Signal": TRUTH.stop,
        "SSD": TRUTH.delay_ms / 1000,
        "RT": TRUTH.rt_ms.fillna(0) / 1000,
        "ACC": TRUTH.correct,
    }
)


class User:
    def __init__(self, qtbot, folder):
        self.qtbot, self.folder, self.window = qtbot, folder, QWidget()
        qtbot.addWidget(self.window)
        self.importer = Importer(self.window)

    @property
    def dialog(self):
        return self.importer.dialog

    def open(self, table):
        self.importer.open([write(self.folder / "study.csv", table)])
        self.qtbot.waitUntil(lambda: self.dialog is not None)

    def change(self, action):
        before = self.dialog.reading
        action()
        self.qtbot.waitUntil(lambda: self.dialog.reading is not before)

    def control(self, kind, name):
        controls = self.dialog.form.findChildren(kind)
        return next(own for own in controls if name in own.accessibleName())

    def choose(self, name, text):
        choice = self.control(Choice, name)
        assert choice.findText(text) >= 0
        self.change(lambda: choice.activated.emit(choice.findText(text)))

    def answer(self, question, text):
        buttons = self.dialog.form.findChildren(QPushButton)
        asked = (it for it in buttons if question in it.accessibleDescription())
        self.change(next(it for it in asked if it.text() == text).click)

    def pick(self, name, *path):
        menu = self.control(QToolButton, name).menu()
        for text in path:
            menu.aboutToShow.emit()
            action = next(own for own in menu.actions() if own.text() == text)
            menu = QMenu.menuInAction(action)
        action.trigger()

    def accept(self):
        with self.qtbot.waitSignal(self.importer.imported) as signal:
            self.qtbot.mouseClick(self.dialog.import_button, Qt.MouseButton.LeftButton)
        return signal.args[0]


@pytest.fixture
def user(qtbot, tmp_path):
    user = User(qtbot, tmp_path)
    yield user
    user.window.findChild(Background).stop()


def test_a_trial_table_opens_without_a_dialog_and_can_be_reviewed(user, qtbot, tmp_path):
    table = TRUTH[["trial_type", "delay_ms", "rt_ms", "correct"]].assign(participant="a")
    shares = []
    user.importer.progress.connect(shares.append)
    with qtbot.waitSignal(user.importer.imported) as signal:
        user.importer.open([write(tmp_path / "trials.csv", table)])
    assert user.dialog is None
    assert shares == sorted(shares) and shares[-1] == 1
    user.importer.review(signal.args[0])
    assert_reads_as_stop_task(user.accept(), TRUTH)


def test_one_click_accepts_a_sure_reading(user):
    user.open(LAB)
    assert user.dialog.summary.table.frame["Trials"].sum() == len(TRUTH)
    labels = user.dialog.findChildren(QLabel)
    assert all(own.textFormat() == Qt.TextFormat.PlainText for own in labels)
    assert_reads_as_stop_task(user.accept(), TRUTH)


def test_a_doubt_has_to_be_answered(user):
    user.open(LAB.assign(ACC=TRUTH.correct + 1))
    assert not user.dialog.import_button.isEnabled()
    user.dialog.accept()
    user.answer("What accuracy is '2'", "correct")
    user.answer("What accuracy is '1'", "error")
    assert_reads_as_stop_task(user.accept(), TRUTH)


def test_unknown_columns_are_mapped_and_the_recipe_serves_the_command_line(user, tmp_path):
    user.open(LAB.set_axis(list("uvwxyz"), axis=1))
    answers = [it.text() for it in user.dialog.form.findChildren(QPushButton)]
    assert "y does" in answers
    for role, name in ("Response time", "y"), ("Signal delay", "x"), ("Accuracy", "z"):
        user.choose(role, name)
    user.choose("Participant", "u")
    user.change(lambda: user.pick("column for participant", "A further column", "v"))
    user.dialog.save_recipe(tmp_path / "recipe.json")
    imported = user.accept()
    assert_reads_as_stop_task(imported, TRUTH)
    assert list(imported.trials.people) == ["<b>001</b>_A", "<b>001</b>_B"]
    again = import_data(tmp_path / "study.csv", recipe=tmp_path / "recipe.json")
    pd.testing.assert_frame_equal(again.trials.frame, imported.trials.frame)


def test_a_row_filter_is_added_and_removed(user):
    user.open(LAB)
    # The list that drops down would wait for a click.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ticks, "showMenu", lambda ticks: ticks.menu().aboutToShow.emit())
        user.pick("A rule", "Keep where", "Block")
    ticks = user.control(Ticks, "Keep where Block")
    ticks.boxes["A"].click()
    user.change(ticks.menu().aboutToHide.emit)
    assert user.dialog.reading.rows.sum() == 60
    user.change(user.control(QToolButton, "Remove the rule: Keep").click)
    assert user.dialog.reading.rows.all()


def test_the_encoding_is_chosen(user, qtbot, tmp_path):
    user.importer.open([write(tmp_path / "a.csv", LAB.assign(Block="неслово"), encoding="cp1251")])
    qtbot.waitUntil(lambda: user.dialog is not None)
    assert not user.dialog.import_button.isEnabled()
    user.choose("Text encoding", "Cyrillic (cp1251)")
    assert set(user.accept().trials.frame["Block"]) == {"неслово"}


def test_participants_are_joined(user, tmp_path):
    user.open(LAB)
    table = write(tmp_path / "people.csv", {"id": ["<b>001</b>"], "age": [44]})
    user.change(lambda: user.dialog.join(table))
    assert set(user.accept().trials.frame["age"]) == {44}


def test_an_unreadable_file_is_reported(user, qtbot, tmp_path):
    with qtbot.waitSignal(user.importer.failed) as signal:
        user.importer.open([tmp_path / "gone.csv"])
    assert "gone.csv" in signal.args[0]


def test_the_window_shows_before_slow_libraries_are_imported():
    slow = {"numba", "scipy.special", "matplotlib", "reportlab", "docx", "distributed"}
    code = f"import sys, chronofit_app.window; print({slow} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "set()"
