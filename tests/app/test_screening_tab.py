import shlex

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication

import chronofit
from chronofit.analysis import Analysis
from chronofit.running.jobs import Job
from chronofit.settings import Settings
from chronofit.trials.importing import Imported, import_data
from chronofit.trials.screening import Screening
from chronofit.trials.table import Trials
from chronofit_app.background import Background
from chronofit_app.screening import ScreeningTab
from chronofit_app.workspace import Workspace

LEFT = Qt.MouseButton.LeftButton


def choices():
    """Simulated. Trial 11 is too fast, 21 to 23 are slow, and participant c misses many."""
    random = np.random.default_rng(0)
    rt_ms = random.uniform(300, 700, 300).round()
    rt_ms[[10, 20, 21, 22]] = 20, 1200, 1210, 1190
    rt_ms[200::3] = np.nan
    return pd.DataFrame(
        {
            "participant": np.repeat([*"abc"], 100),
            "rt_ms": rt_ms,
            "correct": 1.0 * (random.random(300) < 0.9),
            "level": np.tile(["easy", "hard"], 150),
        }
    )


class User:
    """Works the tab with mouse and keys."""

    def __init__(self, qtbot):
        self.qtbot, self.workspace = qtbot, Workspace(None)
        self.tab = ScreeningTab(self.workspace)
        self.tab.resize(800, 640)
        qtbot.addWidget(self.tab)

    def open(self, frame):
        self.workspace.load(Imported(Trials(frame.assign(excluded="")), "data", (), {}, {}))
        self.tab.show()
        self.tab.activateWindow()
        self.settle()
        self.board = self.tab.board
        self.trials, self.histogram, self.accuracy = self.board.plots.each

    def settle(self):
        self.qtbot.wait(15)
        self.qtbot.waitUntil(lambda: bool(self.tab.board) and not self.tab.board.busy)
        QApplication.processEvents()

    def move(self, plot, x, y):
        self.qtbot.wait(15)
        pixel = plot.canvas.mapFromScene(plot.view.mapViewToScene(QPointF(x, y)))
        self.qtbot.mouseMove(plot.canvas.viewport(), pixel)
        return pixel

    def drag(self, plot, start, *path, modifier=Qt.KeyboardModifier.NoModifier, before_drop=None):
        pixel = self.move(plot, *start)
        self.qtbot.mousePress(plot.canvas.viewport(), LEFT, modifier, pixel)
        for point in path:
            pixel = self.move(plot, *point)
        if before_drop:
            before_drop()
        self.qtbot.mouseRelease(plot.canvas.viewport(), LEFT, modifier, pixel)
        self.settle()

    def choose(self, combo, text):
        combo.setCurrentIndex(combo.findText(text))
        combo.activated.emit(combo.currentIndex())
        self.settle()

    def type(self, box, text):
        box.selectAll()
        self.qtbot.keyClicks(box, text)
        self.qtbot.keyClick(box, Qt.Key.Key_Return)
        self.settle()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget(), key, modifier)
        self.settle()
        return self.board.people.current

    @property
    def lost(self):
        return list(np.flatnonzero(~self.workspace.data.screened.kept))

    @property
    def rules(self):
        return self.workspace.data.screening


@pytest.fixture
def newcomer(qtbot):
    user = User(qtbot)
    yield user
    for worker in user.tab.findChildren(Background) + user.workspace.findChildren(Background):
        worker.stop()


@pytest.fixture
def user(newcomer):
    newcomer.open(choices())
    return newcomer


def test_nothing_is_built_or_computed_while_hidden(newcomer, qtbot):
    with qtbot.waitSignal(newcomer.workspace.prepared):
        newcomer.workspace.load(import_data(choices()))
    assert newcomer.tab.board is None
    newcomer.open(choices())
    sheet = newcomer.board.plots.sheet
    newcomer.tab.hide()
    with qtbot.waitSignal(newcomer.workspace.prepared):
        newcomer.workspace.change("mark", marks={0: True})
    qtbot.wait(30)
    assert newcomer.board.plots.sheet is sheet
    newcomer.tab.show()
    newcomer.settle()
    assert newcomer.board.plots.sheet.excluded[0]


def test_it_fits_a_small_window_with_the_rules_open(user):
    user.board.show_rules.click()
    user.settle()
    assert (user.tab.width(), user.tab.height()) == (800, 640)


def test_a_dragged_cutoff_is_previewed_and_is_one_step_to_undo(user):
    def previewed():
        assert user.rules == Screening()
        assert user.histogram.bars.stacks[-1][1].sum() > 10
        assert user.trials.handles["fast"].value() == user.histogram.handles["fast"].value()
        assert "Faster than" in user.board.status.text()

    user.drag(user.histogram, (50, 1), (200, 1), (300, 1), (400, 1), before_drop=previewed)
    assert user.rules.cutoff_fast_ms == pytest.approx(400, abs=10)
    assert user.lost == list(np.flatnonzero(choices()["rt_ms"] < user.rules.cutoff_fast_ms))
    assert f"excluded {len(user.lost)} of 300" in user.board.footer.sentence.toPlainText()
    user.workspace.history.undo()
    user.settle()
    assert user.lost == [10]
    assert user.histogram.handles["fast"].value() == 50


def test_the_slow_handle_is_pulled_in_from_the_edge_and_dragged_off_again(user):
    parked = user.histogram.handles["slow"].value()
    user.drag(user.histogram, (parked, 1), (1100, 1), (1000, 1))
    assert user.lost == [10, 20, 21, 22]
    user.drag(user.histogram, (user.rules.cutoff_slow_ms, 1), (1100, 1), (parked + 15, 1))
    assert user.rules == Screening()


def test_own_cutoffs_give_the_same_exclusions_as_options(user):
    user.choose(user.board.bar.whose, "this participant")
    user.drag(user.accuracy, (50, 70), (200, 70), (400, 70))
    assert len(user.lost) > 10 and max(user.lost) < 100
    user.choose(user.board.bar.whose, "everyone")
    user.choose(user.board.bar.subset, "level: hard")
    user.type(user.board.bar.boxes["slow"], "650")
    assert max(user.lost) > 200
    user.board.footer.copy_options()
    options = dict(
        word.split("=", 1) for word in shlex.split(QApplication.clipboard().text())[1::2]
    )
    again = chronofit.import_trials(choices(), **options)
    assert list(np.flatnonzero(again["excluded"] != "")) == user.lost
    user.board.clear_participant()
    assert str(user.rules.own_cutoffs) == "level=hard:..650"


@pytest.mark.parametrize(("text", "cause"), [("soon", "no cut-off"), ("900", "must lie below")])
def test_a_typed_cutoff_that_cannot_be_meant_changes_nothing(user, text, cause):
    user.type(user.board.bar.boxes["slow"], "800")
    user.type(user.board.bar.boxes["fast"], text)
    assert user.rules == Screening(cutoff_slow_ms=800)
    assert cause in user.board.status.text()
    assert user.board.bar.boxes["fast"].text() == ""


def test_a_click_restores_a_trial_whose_reason_shows_under_the_pointer(user):
    user.move(user.trials, 11, 20)
    assert "too fast to be a response" in user.trials.readout.text()
    user.drag(user.trials, (11, 20))
    assert user.lost == []
    user.drag(user.trials, (11, 20))
    assert (user.lost, user.workspace.data.marks) == ([10], {})


def test_a_lasso_excludes_and_then_restores(user):
    loop = (15, 1000), (30, 1000), (30, 1240), (15, 1240)
    user.drag(user.trials, *loop)
    assert user.lost == [10, 20, 21, 22]
    assert "excluded by eye (3)" in user.trials.legend.text()
    user.drag(user.trials, *loop)
    assert user.workspace.data.marks == {}
    user.drag(user.trials, *loop)
    wide = (15, 200), (30, 200), *loop[2:]
    user.drag(user.trials, *wide, modifier=Qt.KeyboardModifier.ShiftModifier)
    assert user.lost == [10]


def test_a_lasso_takes_trials_without_a_response_of_the_participant_shown(user):
    user.board.people.go_to("c")
    user.settle()
    user.drag(user.trials, (5.5, 200), (5.5, -150), (-1, -150), (-1, 200))
    assert user.lost == [10, 200, 203]


def test_the_zoom_outlasts_a_mark_but_not_a_step(user):
    user.trials.view.setRange(xRange=(15, 30), padding=0)
    user.drag(user.trials, (22, 1210))
    assert user.lost == [10, 21]
    assert user.trials.view.viewRange()[0] == [15, 30]
    user.press(Qt.Key.Key_Right)
    assert user.trials.view.viewRange()[0][1] > 100


def test_keys_and_the_overview_lead_to_participants(user, qtbot):
    keys = Qt.Key.Key_Right, Qt.Key.Key_Down, Qt.Key.Key_Right, Qt.Key.Key_Left, Qt.Key.Key_Up
    assert [user.press(key) for key in keys] == [*"bcacb"]
    people = user.board.people
    people.go_to("a")
    assert user.press(Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier) == "c"
    assert "omissions 34%" in people.verdict.text()
    people.leave_out.click()
    user.settle()
    assert user.workspace.data.left_out == {"c"}
    assert user.board.footer.sentence.toPlainText().startswith("We left out 1 participant.")
    x, y = people.strips.positions(0)
    qtbot.mouseClick(people.strips, LEFT, pos=QPointF(x[1], y[1]).toPoint())
    user.settle()
    assert user.board.plots.sheet.name == "b"
    assert not people.leave_out.isChecked()


def test_the_sorted_table_and_the_plots_show_the_same_participant(user):
    people = user.board.people
    people.listing.click()
    people.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    people.table.selectRow(0)
    user.settle()
    assert user.board.plots.sheet.name == "c"
    people.step(1)
    assert (people.current, people.table.currentIndex().row()) == ("a", 2)
    people.table.doubleClicked.emit(people.table.currentIndex())
    assert user.histogram.isVisible()


def test_the_rules_panel_applies_follows_undo_and_refuses(user, qtbot):
    panel = user.board.rules
    panel.form.editors["outlier_rule"].set_text("mad")
    user.settle()
    assert user.lost == [10, 20, 21, 22]
    user.workspace.history.undo()
    user.settle()
    assert panel.form.texts()["outlier_rule"] == "none"
    panel.form.editors["own_cutoffs"].set_text("participant=z:200..")
    qtbot.waitUntil(lambda: "no participant 'z'" in panel.problem.text())
    assert user.rules == Screening()


def test_with_the_rules_off_trials_can_still_be_marked(user):
    user.workspace.change("rules", screening=Screening("none"))
    user.settle()
    assert not user.histogram.handles["fast"].isVisible()
    user.drag(user.trials, (11, 20))
    assert user.workspace.data.screened.frame["excluded"][10] == "excluded by eye"


def test_saved_trials_open_with_the_same_exclusions(user, qtbot, tmp_path):
    user.workspace.change("marks", marks={10: False, 5: True})
    user.settle()
    footer = user.board.footer
    footer.copy.click()
    assert "picked out by eye (n = 1)" in QApplication.clipboard().text()
    footer.save_to(user.workspace.data, tmp_path / "screened.csv")
    qtbot.waitUntil(footer.save.isEnabled)
    again = chronofit.import_trials(tmp_path / "screened.csv")
    assert list(np.flatnonzero(again["excluded"] != "")) == [5]


def test_data_without_accuracy_or_without_rts(user):
    user.open(choices().drop(columns="correct"))
    assert user.histogram.isVisible() and not user.accuracy.isVisible()
    user.open(choices().drop(columns="rt_ms"))
    assert user.board.no_rts.isVisible() and user.board.people.table.isVisible()
    assert not user.histogram.isVisible()
    user.workspace.history.setIndex(1)
    user.settle()
    assert user.accuracy.isVisible() and not user.board.no_rts.isVisible()


@pytest.mark.parametrize(
    "frame",
    [
        choices().head(1),
        choices().assign(rt_ms=np.nan),
        choices().assign(rt_ms=500.0, correct=np.nan),
        choices().assign(rt_ms=0.0),
        choices().assign(rt_ms=-choices()["rt_ms"]),
        choices().assign(rt_ms=choices()["rt_ms"] / 1000),
        choices().assign(trial_type="stop", participant="<b>&x"),
        choices().assign(level=np.repeat(["easy", "hard", None], 100)),
    ],
    ids=["one", "silent", "equal", "zero", "negative", "seconds", "stops", "between"],
)
def test_degenerate_data_are_shown_under_every_rule(newcomer, frame):
    newcomer.open(frame)
    rules = Screening(outlier_rule="mad", ewma_rule="sustained", screen_within=("level",))
    newcomer.workspace.change("rules", screening=rules, left_out=frozenset(frame["participant"]))
    newcomer.settle()
    board = newcomer.board
    newcomer.choose(board.bar.subset, board.bar.subset.itemText(board.bar.subset.count() - 1))
    board.people.step(-1)
    newcomer.settle()
    newcomer.tab.grab()
    assert board.plots.sheet.data is newcomer.workspace.data
    assert board.plots.sheet.name == frame["participant"].iloc[-1]
    assert "We left out" in board.footer.sentence.toPlainText()
    assert "error" not in board.status.text()


def test_in_the_window_a_change_of_screening_puts_results_out_of_date(window, qtbot):
    window.workspace.load(import_data(choices()))
    window.results.open_tab("Screening")
    tab = window.findChild(ScreeningTab)
    qtbot.waitUntil(lambda: bool(tab.board) and not tab.board.busy)
    analysis = Analysis("idle", "Idle", "", Settings, lambda *_: None)
    job = Job(analysis, Settings(), window.workspace.data)
    assert not window.workspace.out_of_date(job)
    tab.board.bar.typed.emit("fast", 400.0)
    assert window.workspace.out_of_date(job)
    window.workspace.history.undo()
    assert not window.workspace.out_of_date(job)
