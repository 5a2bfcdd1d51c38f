"""The dialogs behind Simulate, Recovery, Power and Cluster in the Tools panel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from chronofit.analysis import Analysis
from chronofit.core.monitor import Monitor
from chronofit.planning.choices import OWN_TRIALS, Choice, Models
from chronofit.planning.fitted_values import FittedValues, fitted_values, offers
from chronofit.planning.own_trials import own_size, own_trial_choices, simulate_own_trials
from chronofit.planning.simulation import StudySize, simulate_study
from chronofit.running.jobs import DEFAULT_SEED, Result, working
from chronofit.settings import as_texts, setting
from chronofit.trials.importing import Imported, import_data
from chronofit.trials.table import Trials
from chronofit_app.background import Background
from chronofit_app.form import Form
from chronofit_app.form_dialog import FormDialog
from chronofit_app.job_form import JobForm
from chronofit_app.job_queue import JobQueue, State
from chronofit_app.planning.choosing import ChoiceForm
from chronofit_app.widgets import column, holding, label, row

SAMPLE_TRIALS = 240
OWN = (
    "Each simulated participant has the estimates and the fitted trials of a real one. Fewer "
    "trials are a random part of them, and more repeat them."
)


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
        self._fits: dict[str, Result] = {}
        """By dialog, the fit that it last started from."""

    def _starts(
        self,
        tool: str,
        adopt: Callable[[FittedValues], object],
        others: Mapping[str, Callable[[], object]],
    ) -> QWidget:
        """A list of what a form can be filled from: the finished fits, and `others`."""
        combo, note = QComboBox(), label(quiet=True)
        combo.setAccessibleName("Start from")
        combo.setPlaceholderText("the values below")
        starts: dict[str, Callable[[], object]] = {}

        def show(result: Result, source: FittedValues) -> None:
            self._fits[tool] = result
            adopt(source)
            note.setText(" ".join(source.notes))

        def request(result: Result, *which: str) -> None:
            work = partial(fitted_values, result, *which)
            self._adopting.request(work, partial(show, result), note.setText)

        for entry in (entry for entry in self._queue.entries if entry.state is State.DONE):
            result = entry.result
            choices = {item.label: item for item in own_trial_choices(result)}
            for name, choice in choices.items():
                size = own_size(result, choice)
                source = FittedValues(choice, size.participants, size.trials, (OWN,))
                title = f"{entry.title} ({name})" if len(choices) > 1 else entry.title
                starts[f"{title}: its own trials"] = partial(show, result, source)
            for which in (values := offers(result)):
                name = " ".join(which).strip()
                title = f"{entry.title} ({name})" if len(values) > 1 else entry.title
                starts[f"{title}: its values"] = partial(request, result, *which)
        starts |= others
        combo.addItems(list(starts))
        for step in (self._adopting.cancel, note.clear):
            combo.activated.connect(step)
        combo.activated.connect(lambda place: starts[combo.itemText(place)]())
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
            model = Models.find(form.combo.currentData())
            form.set_texts(as_texts(StudySize(model.participants, model.trials)))

        def show(choice: Choice, size: Mapping[str, str]) -> None:
            form.show_choice(choice)
            form.set_texts(size)

        def adopt(source: FittedValues) -> None:
            show(
                source.choice,
                {"participants": str(source.participants), "trials": str(source.trials)},
            )

        def start() -> None:
            self._last["simulate"] = form.choice, form.texts()
            self.draw(form.choice, form.values()[0])

        form.combo.currentIndexChanged.connect(usual_size)
        usual_size()
        if "simulate" in self._last:
            show(*self._last["simulate"])
        defaults = {"The defaults": lambda: form.show_choice(Choice(form.combo.currentData()))}
        about = label("The simulated trials open as data. Edit > Undo brings yours back.")
        starts = self._starts("simulate", adopt, defaults)
        self._open("Simulate", "Simulate", form, about, starts).accepted.connect(start)

    def draw(self, choice: Choice, size: Size) -> None:
        work = partial(self._drawn, choice, size, self._fits.get("simulate"))
        self._simulating.request(work, self.simulated.emit, self.failed.emit)

    def _drawn(self, choice: Choice, size: Size, fit: Result | None) -> Imported:
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            if int(50 * (done + share)) > int(50 * done):
                self._simulating.post(self.progress.emit, 0.9 * (done + share))
            done += share

        values: dict[str, object] = {"participants": size.participants, "trials": size.trials}
        with working(size.seed, None, advance) as monitor:
            if fit and choice.name == OWN_TRIALS:
                frame, title = simulate_own_trials(fit, choice, values, monitor), fit.job.title
                (note,) = frame.attrs["notes"]
            else:
                model = Models.find(choice.name)
                frame, title = (
                    simulate_study(model, {**values, **choice.values}, monitor),
                    model.title,
                )
                note = f"Simulated with seed {size.seed} from {choice}."
        read = import_data(frame)
        return replace(read, name=f"{title} (simulated)", notes=(*read.notes, note))

    def study(self, tool: Analysis[Any, Any]) -> None:
        form = JobForm(tool)
        usual = form.texts()

        def adopt(source: FittedValues) -> None:
            shares = (0.5, 1, 2) if "," in usual["trials"] else (1,)
            trials = ",".join(str(round(source.trials * share)) for share in shares)
            size = {"participants": str(source.participants), "trials": trials}
            form.set_texts(usual | size | {"simulate": str(source.choice)})

        def given() -> tuple[Result, ...]:
            return (
                (self._fits[tool.name],) if Models.read(form.texts()["simulate"]).own_trials else ()
            )

        def sample() -> None:
            """The analyses' forms offer the columns of simulated trials."""
            work = partial(_sample, form.texts()["simulate"], given())
            self._sampling.request(work, form.set_trials, lambda _: form.set_trials(None))

        def start() -> None:
            self._last[tool.name] = form.texts()
            self.requested.emit(form.job(results=given()))

        def fill(values: Mapping[str, str]) -> None:
            form.set_texts({**usual, **values})

        presets = {f"The preset {name}": partial(fill, it) for name, it in tool.presets.items()}
        starts = self._starts(tool.name, adopt, {"The defaults": partial(fill, {}), **presets})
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


def _sample(text: str, fits: tuple[Result, ...]) -> Trials:
    if fits and (data := fits[0].job.data):
        return data.trials
    first = Models.parse(text).items[0]
    values = {**first.values, "trials": SAMPLE_TRIALS}
    return Trials(simulate_study(Models.find(first.name), values, Monitor()).assign(excluded=""))
