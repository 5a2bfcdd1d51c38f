"""The dialogs behind Simulate, Recovery, Power and Cluster in the Tools panel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from chronofit.analysis import Analysis
from chronofit.jobs import DEFAULT_SEED, Result
from chronofit.monitor import Monitor
from chronofit.settings import as_texts, setting
from chronofit.simulation import StudySize, simulate_study
from chronofit.studies.choices import Choice, Models
from chronofit.studies.pilots import Pilot, offers, pilot_of
from chronofit.trials.importing import Imported, import_data
from chronofit.trials.table import Trials
from chronofit_app.background import Background
from chronofit_app.form import Form
from chronofit_app.job_form import FormDialog, JobForm
from chronofit_app.job_queue import JobQueue, State
from chronofit_app.planning.choosing import ChoiceForm
from chronofit_app.widgets import column, holding, label, row

SAMPLE_TRIALS = 240


@dataclass(frozen=True)
class Size(StudySize):
    seed: int = setting(DEFAULT_SEED, "Seed", "The same seed gives the same trials.", low=0)


@dataclass(frozen=True)
class Where:
    scheduler: str = setting(
        "", "Dask scheduler", "Such as tcp://127.0.0.1:8786. Empty runs jobs on this computer."
    )


class Planning(QObject):
    requested = Signal(object)
    simulated = Signal(object)
    progress = Signal(float)
    failed = Signal(str)
    moved = Signal(str)
    """Jobs now run at this scheduler, or here."""

    def __init__(self, parent: QWidget, queue: JobQueue) -> None:
        super().__init__(parent)
        self._panel, self._queue = parent, queue
        self._simulating, self._adopting, self._sampling = (Background(self) for _ in range(3))
        self._last: dict[str, Any] = {}

    def _starts(
        self, adopt: Callable[[Pilot], object], others: Mapping[str, Callable[[], object]]
    ) -> QWidget:
        """A list of what a form can be filled from: `others`, and the finished fits."""
        combo, note, actions = QComboBox(), label(quiet=True), [*others.values()]
        combo.setAccessibleName("Start from")
        combo.setPlaceholderText("the values below")
        combo.addItems(list(others))

        def show(pilot: Pilot) -> None:
            adopt(pilot)
            note.setText(" ".join(pilot.notes))

        def request(result: Result, *which: str) -> None:
            self._adopting.request(partial(pilot_of, result, *which), show, note.setText)

        for entry in self._queue.entries:
            for name, split in offers(entry.result) if entry.state is State.DONE else ():
                combo.addItem(f"The fit in {entry.title}: {name} {split}".strip())
                actions.append(partial(request, entry.result, name, split))
        for step in (self._adopting.cancel, note.clear):
            combo.activated.connect(step)
        combo.activated.connect(lambda place: actions[place]())
        combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        line = row(label("Start from", wrap=False), combo)
        line.setStretch(1, 1)
        return holding(column(line, note))

    def _open(self, title: str, verb: str, form: Form, *above: QWidget) -> FormDialog:
        dialog = FormDialog(self._panel, title, verb, form, *above)
        dialog.resize(560, 660)
        for worker in (self._adopting, self._sampling):
            dialog.finished.connect(worker.cancel)
        dialog.open()
        return dialog

    def simulate(self) -> None:
        form = ChoiceForm(Models, Size)

        def usual_size() -> None:
            model = Models.find(form.choice.name)
            form.set_texts(as_texts(StudySize(model.participants, model.trials)))

        def show(choice: Choice, size: Mapping[str, str]) -> None:
            form.show_choice(choice)
            form.set_texts(size)

        def adopt(pilot: Pilot) -> None:
            show(
                pilot.choice, {"participants": str(pilot.participants), "trials": str(pilot.trials)}
            )

        def start() -> None:
            self._last["simulate"] = form.choice, form.texts()
            work = partial(self._draw, form.choice, form.values()[0])
            self._simulating.request(work, self.simulated.emit, self.failed.emit)

        form.combo.currentIndexChanged.connect(usual_size)
        usual_size()
        if "simulate" in self._last:
            show(*self._last["simulate"])
        defaults = {"The defaults": lambda: form.show_choice(Choice(form.choice.name))}
        about = label("The simulated trials open as data. Edit > Undo brings yours back.")
        dialog = self._open("Simulate", "Simulate", form, about, self._starts(adopt, defaults))
        dialog.accepted.connect(start)

    def _draw(self, choice: Choice, size: Size) -> Imported:
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            if int(50 * (done + share)) > int(50 * done):
                self._simulating.post(self.progress.emit, 0.9 * (done + share))
            done += share

        model = Models.find(choice.name)
        values = {"participants": size.participants, "trials": size.trials, **choice.values}
        read = import_data(simulate_study(model, values, Monitor(size.seed, on_advance=advance)))
        note = f"Simulated with seed {size.seed} from {choice}."
        return replace(read, name=f"{model.title} (simulated)", notes=(*read.notes, note))

    def study(self, tool: Analysis[Any, Any]) -> None:
        form = JobForm(tool)
        usual = form.texts()

        def adopt(pilot: Pilot) -> None:
            trials = ",".join(str(round(pilot.trials * share)) for share in (0.5, 1, 2))
            size = {"participants": str(pilot.participants), "trials": trials}
            form.set_texts(usual | size | {"simulate": str(pilot.choice)})

        def sample() -> None:
            """The analyses' forms offer the columns of simulated trials."""
            work = partial(_sample, form.texts()["simulate"])
            self._sampling.request(work, form.set_trials, lambda _: form.set_trials(None))

        def start() -> None:
            self._last[tool.name] = form.texts()
            self.requested.emit(form.job())

        def fill(values: Mapping[str, str]) -> None:
            form.set_texts({**usual, **values})

        presets = {f"The preset {name}": partial(fill, it) for name, it in tool.presets.items()}
        starts = self._starts(adopt, {"The defaults": partial(fill, {}), **presets})
        form.editors["simulate"].changed.connect(sample)
        fill(self._last.get(tool.name, {}))
        self._open(tool.title, "Run", form, label(tool.summary), starts).accepted.connect(start)

    def choose_cluster(self) -> None:
        form = Form(Where)
        form.set_texts({"scheduler": self._queue.scheduler})
        about = label(
            "Jobs that start from now on run on this Dask cluster, until you empty the address or "
            "close Chronofit. Their trials are sent there, and a cluster can run code on this "
            "computer, so use only one that you trust."
        )

        def move() -> None:
            self._queue.scheduler = form.values()[0].scheduler
            self.moved.emit(self._queue.scheduler)

        dialog = self._open("Cluster", "OK", form, about)
        dialog.resize(480, 190)
        dialog.accepted.connect(move)


def _sample(text: str) -> Trials:
    first = Models.parse(text).items[0]
    values = {**first.values, "trials": SAMPLE_TRIALS}
    return Trials(simulate_study(Models.find(first.name), values, Monitor()).assign(excluded=""))
