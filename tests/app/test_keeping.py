"""The window loses neither the user's screening nor their files."""

import pandas as pd
import pytest

import chronofit
from chronofit.output.figure_style import Style
from chronofit.settings import build
from chronofit.trials.importing import Recipe, import_data
from chronofit.trials.screening import Screening
from chronofit_app.results.view import SCREENING
from chronofit_app.screening.footer import Footer
from tests.app.test_projects import box, no_warming, ssrt  # noqa: F401
from tests.links import link

RULES = {"outlier_rule": "mad", "own_cutoffs": "participant=sim02:200..900"}


@pytest.fixture
def screened(window, tmp_path):
    trials = chronofit.simulate("mms", participants=3, trials=200)
    trials = trials.assign(half=trials["trial"] // 101, code="x" + trials["participant"])
    trials.to_csv(tmp_path / "study.csv", index=False)
    window.workspace.load(import_data(tmp_path / "study.csv"))
    choices = {"marks": {2: True, 350: True}, "left_out": frozenset({"sim03"}), "by": "half"}
    window.workspace.change("screen", screening=build(Screening, RULES), **choices)
    return window


def corrected(window, qtbot, change):
    window.data_panel.correct.click()
    dialog, before = window.importer.dialog, window.workspace.data
    change(dialog)
    qtbot.waitUntil(dialog.import_button.isEnabled)
    dialog.import_button.click()
    assert window.workspace.data is not before
    return window.workspace.data


def test_joining_participants_keeps_the_screening(screened, qtbot):
    before = screened.workspace.data
    people = pd.DataFrame({"participant": ["sim01", "sim02", "sim03"], "age": [20, 30, 40]})
    after = corrected(screened, qtbot, lambda dialog: dialog.join(people))
    assert after.chosen.frame.drop(columns="age").equals(before.chosen.frame)
    assert (after.by, screened.statusBar().currentMessage()) == ("half", "Kept the screening.")


def test_screening_follows_trials_and_people_through_a_correction(screened, qtbot):
    recipe = Recipe(map={"participant": ["code"]}, drop={"trial": ["<=10"]})
    after = corrected(screened, qtbot, lambda dialog: dialog.revise(recipe))
    marked = after.trials.frame.loc[list(after.marks), ["participant", "trial"]]
    assert marked.to_numpy().tolist() == [["xsim02", 151]]
    assert after.left_out == {"xsim03"}
    assert str(after.screening.own_cutoffs) == "participant=xsim02:200..900"
    assert "except 1 mark on rows that are no longer" in screened.statusBar().currentMessage()


def test_a_project_keeps_its_screening_when_its_files_are_opened_again(screened, qtbot, tmp_path):
    screened.projects.save_to(tmp_path / "a.chronofit")
    qtbot.waitUntil(lambda: not screened.projects.busy)
    screened.projects.open(tmp_path / "a.chronofit")
    qtbot.waitUntil(lambda: screened.workspace.imported.reading is None)
    screened.workspace.load(import_data(tmp_path / "study.csv", drop={"participant": "sim01"}))
    assert screened.workspace.data.marks == {150: True}
    other = chronofit.simulate("mms", participants=3, trials=200, seed=2)
    assert "starts afresh" in screened.workspace.load(import_data(other))
    assert screened.workspace.data.screening == Screening()


def test_nothing_is_saved_over_the_open_data(screened, qtbot, tmp_path):
    path, exporter = tmp_path / "study.csv", screened.exporter
    entry = screened.start(ssrt(screened))
    qtbot.waitUntil(lambda: not entry.active)
    figure = next(figure for section in entry.result.sections for figure in section.figures)
    before = path.read_bytes()
    link(tmp_path / "fits.csv", path)
    link(tmp_path / "report.docx", path)
    screened.results.open_tab(SCREENING)
    qtbot.waitUntil(lambda: screened.findChild(Footer) is not None)
    screened.data_panel.correct.click()
    for save in (
        lambda: screened.importer.dialog.save_recipe(path),
        lambda: screened.findChild(Footer).save_to(screened.workspace.data, path),
        lambda: screened.projects.save_to(path),
        lambda: exporter.report_to([entry.result], [tmp_path / "report.docx"]),
        lambda: exporter.figure_to(figure, Style("svg"), path),
        lambda: exporter.export_to(entry.result, tmp_path),
    ):
        save()
        refusal = box(screened, qtbot)
        assert "never replaces an input" in refusal.text()
        refusal.reject()
        assert path.read_bytes() == before
