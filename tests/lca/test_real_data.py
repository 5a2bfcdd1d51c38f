"""Real files, from the import dialog to the results, in the window."""

import pytest
from PySide6.QtCore import Qt

from chronofit.trials.importing import Recipe
from chronofit_app.job_queue import State
from tests.app.conftest import home, window  # noqa: F401


def fitted(qtbot, opened, path, recipe, title, **texts):
    opened.open([path])
    qtbot.waitUntil(lambda: bool(opened.importer.dialog or opened.workspace.data), timeout=30_000)
    if dialog := opened.importer.dialog:
        before = dialog.reading
        dialog.revise(Recipe(**recipe))
        qtbot.waitUntil(lambda: dialog.reading is not before, timeout=30_000)
        dialog.import_button.click()
    panel = opened.settings_panel
    qtbot.waitUntil(
        lambda: panel.choice.findText("(Needs", Qt.MatchFlag.MatchContains) > 0, timeout=30_000
    )
    panel.choice.setCurrentIndex(panel.choice.findText(title))
    for name, text in texts.items():
        panel.form.editors[name].set_text(text)
    panel.run.click()
    qtbot.waitUntil(lambda: not opened.results.entry.active, timeout=120_000)
    assert opened.results.entry.state is State.DONE
    return opened.results.entry.result


def value(result, parameter):
    return result.estimates.query("parameter == @parameter").iloc[-1]


@pytest.fixture
def fit(qtbot, window, shared):  # noqa: F811
    return lambda name, *rest, **texts: fitted(
        qtbot, window, shared / "data" / name, *rest, **texts
    )


def test_stine_durations(fit):
    recipe = {"keep": {"task": ["VSD"], "subject": ["4"]}, "map": {"duration_ms": ["time"]}}
    result = fit("evidence/stine.csv", recipe, "LCA: time-accuracy")
    assert result.fits["n"].tolist() == [3086] * 3
    assert value(result, "abs_lambda")["lower"] > 2


def test_waskom_observers_integrate_with_hardly_any_leak(fit, shared):
    pulses = str(shared / "data/evidence/waskom_pulses.csv")
    result = fit("evidence/waskom_trials.csv", {}, "LCA: pulses", pulses=pulses)
    assert result.fits["n"].sum() == 14_869
    assert -0.06 < value(result, "lambda")["lower"] < 0 < value(result, "lambda")["upper"] < 0.06


def test_krajbich_ratings_drive_three_units(fit):
    result = fit("choice/krajbich.csv", {"keep": {"subject": ["1"]}}, "LCA: free response")
    assert "rating1, rating2 and rating3" in str(result)
    assert value(result, "gain")["lower"] > 0.2
