"""Three studies by mouse, from a raw file to a Word report, with the clicks counted.

    python -m tests.benchmarks.clicks FOLDER [STUDY ...]

Run it on a display. FOLDER gets the reports, and a picture of the screen after each step.
"""

import shutil
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QFileDialog, QListView

import chronofit
from chronofit_app import files
from tests.benchmarks.window import Driver

CHOICE = Path(__file__).resolve().parents[3] / "shared/data/choice"
LEFT = Qt.MouseButton.LeftButton
LONGEST_WAIT = 30


class Mouse:
    """Reaches only what is visible and enabled, as a user does."""

    def __init__(self, driver, folder=None):
        self.driver, self.window, self.folder, self.clicks = driver, driver.window, folder, []

    @property
    def front(self):
        return self.driver.application.activeModalWidget() or self.window

    def click(self, widget, name, *place):
        assert widget.isVisible() and widget.isEnabled(), name
        self.clicks.append(name)
        QTest.mouseClick(widget, LEFT, Qt.KeyboardModifier.NoModifier, *place)
        self.driver.wait(0.3)

    def press(self, text):
        def matches():
            buttons = self.front.findChildren(QAbstractButton)
            usable = (it for it in buttons if it.isVisible() and it.isEnabled())
            return [it for it in usable if it.text().replace("&", "").rstrip("…") == text]

        end = time.perf_counter() + LONGEST_WAIT
        self.driver.until(lambda: matches() or time.perf_counter() > end)
        self.look(text)
        self.click(matches()[0], text)

    def pick(self, view, text):
        model = view.model()
        rows = (
            model.index(at, 0, view.rootIndex()) for at in range(model.rowCount(view.rootIndex()))
        )
        row = next(it for it in rows if it.data() == text)
        view.scrollTo(row)
        self.click(view.viewport(), text, view.visualRect(row).center())

    def choose(self, combo, text):
        self.click(combo, combo.accessibleName())
        self.driver.wait(0.5)  # Qt ignores a second click that could be a double one.
        self.look(text)
        self.pick(combo.view(), text)
        assert combo.currentText() == text

    def open(self, path, *answers):
        files.last.folder = path.parent
        self.press("Open files")
        self.front.setViewMode(QFileDialog.ViewMode.List)
        self.driver.wait(0.5)
        self.pick(self.front.findChild(QListView, "listView"), path.name)
        self.press("Open")
        self.driver.until(lambda: self.window.importer.dialog or self.window.workspace.data)
        if self.window.importer.dialog:
            for text in (*answers, "Import"):
                self.press(text)
        self.driver.until(self.window.settings_panel.run.isEnabled)
        self.driver.wait(1)

    def run(self):
        self.press("Run")
        entry = self.window.queue.entries[-1]
        self.driver.until(lambda: not entry.active)
        assert not entry.problem, entry.problem
        self.driver.show(entry)

    def test_effects(self):
        self.press("Test effects")
        self.run()

    def report(self):
        self.press("Report")
        self.press("Save")
        self.driver.until(lambda: not self.window.exporter.busy)

    def look(self, before):
        if self.folder:
            name = f"{len(self.clicks) + 1:02} {before}.png"
            self.window.screen().grabWindow(0).save(str(self.folder / name))


def medical_decisions(mouse):
    mouse.open(Path(shutil.copy(CHOICE / "med_dec.csv", mouse.folder)), "Yes: 55 people")
    mouse.choose(mouse.window.settings_panel.form.editors["v"].combo, "by difficulty")
    mouse.run()
    mouse.test_effects()


def flanker(mouse):
    mouse.open(Path(shutil.copy(CHOICE / "ulrich2015_flanker.csv", mouse.folder)))
    mouse.choose(mouse.window.settings_panel.choice, "Describe")
    mouse.run()
    mouse.test_effects()


def clinic_trials():
    """Simulated: patients stop 35 ms later, and everyone 1.5 ms later for each year of age."""
    random, people = np.random.default_rng(1), []
    for number in range(44):
        group, age = "ADHD" if number % 2 else "control", int(random.integers(18, 60))
        values = {
            "ssrt": 150 + 35 * (group == "ADHD") + 1.5 * age + random.normal(0, 20),
            "mu": random.normal(400, 40),
            "go_failure": 0.3 if number == 5 else 0.02,
            "wrong_key": 0.03,
            "delays": 250,
        }
        trials = chronofit.simulate("stop-race", values, trials=280, seed=number)
        people.append(
            pd.DataFrame(
                {
                    "subject": 101 + number,
                    "diagnosis": group,
                    "age": age,
                    "trial": trials["trial"],
                    "signal": 1 * (trials["trial_type"] == "stop"),
                    "ssd": trials["delay_ms"],
                    "rt": trials["rt_ms"].round(),
                    "correct": trials["correct"],
                }
            )
        )
    return pd.concat(people)


def clinic(mouse):
    clinic_trials().to_csv(path := mouse.folder / "clinic.csv", index=False)
    mouse.open(path)
    mouse.run()
    mouse.test_effects()


STUDIES = {"med_dec": medical_decisions, "flanker": flanker, "clinic": clinic}

if __name__ == "__main__":
    for name in sys.argv[2:] or STUDIES:
        (folder := Path(sys.argv[1]).absolute() / name).mkdir(parents=True)
        with Driver() as driver, patch.object(QDesktopServices, "openUrl"):
            mouse = Mouse(driver, folder)
            STUDIES[name](mouse)
            mouse.report()
            driver.save(folder / "study.chronofit")
            (report,) = folder.glob("*.docx")
            print(f"{report.name}: {len(mouse.clicks)} clicks: {', '.join(mouse.clicks)}")
