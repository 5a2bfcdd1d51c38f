"""A project as `project.json` and the parts that it names, and back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from chronofit.core.errors import Refusal
from chronofit.core.figures import Colour
from chronofit.output.project.contents import Project, ReadData, SavedJob
from chronofit.output.project.plain import Unknown, expect, field_names, frame_of, instance, reader
from chronofit.results import Section
from chronofit.running.jobs import RELEASE, Job, Result
from chronofit.settings import AUTOMATIC, as_texts, build, describe
from chronofit.trials.attached import Attached
from chronofit.trials.dataset import Dataset
from chronofit.trials.inputs import Inputs
from chronofit.trials.screening import Screening
from chronofit.trials.table import Declaration, Trials

FORMAT = 1
FORMER_DEFAULTS = {
    "diffusion": {"paradigm": "two-choice"},
    "stopping": {"joint": "no"},
    "stop-race": {"drift": "keep"},
    "ssrt": {"pooled": "yes"},
}
"""By analysis, how results were computed before these settings existed."""

Record = dict[str, Any]
Part = Trials | Attached | Result


@dataclass(frozen=True)
class Loaded:
    """A part as it was read: its lines of JSON, and the size of its block of numbers."""

    lines: Iterable[Any]
    room: int


def _record(value: Any, **special: object) -> Record:
    kind: type = type(value)
    return {name: getattr(value, name) for name in field_names(kind)} | special


class Writer:
    """Whatever is used twice is written once, and is one object again when it is read."""

    def __init__(self, name_of: Callable[[Part], str]) -> None:
        self._name_of = name_of
        self._datasets: dict[Dataset, int] = {}
        self._results: dict[Result, int] = {}
        self._lists: dict[str, list[Record]] = {"datasets": [], "results": []}

    def manifest(self, project: Project) -> Record:
        queue = [_record(item, result=self._result(item.result)) for item in project.queue]
        forms = [self._job(job) for job in project.forms]
        record = _record(project, data=self._data(project.data), queue=queue, forms=forms)
        stamp = {"chronofit_project": FORMAT, "release": RELEASE}
        return {**stamp, **self._lists, "project": record}

    def _data(self, data: Dataset | None) -> int | None:
        if data is not None and data not in self._datasets:
            self._datasets[data] = len(self._datasets)
            marks = {str(row): bool(mark) for row, mark in data.marks.items()}
            trials, rules = self._name_of(data.trials), as_texts(data.screening)
            record = _record(data, trials=trials, screening=rules, marks=marks)
            self._lists["datasets"].append(record | {"declared": data.trials.declared})
        return None if data is None else self._datasets[data]

    def _result(self, result: Result) -> int:
        if result not in self._results:
            job = self._job(result.job)
            sections = self._name_of(result) if result.sections else None
            self._results[result] = len(self._results)
            self._lists["results"].append(
                {"job": job, "sections": sections, "release": result.release}
            )
        return self._results[result]

    def _job(self, job: Job) -> Record:
        settings: Record = dict(as_texts(job.settings))
        for name in settings:
            if isinstance(table := getattr(job.settings, name), Attached):
                settings[name] = {"name": table.name, "table": self._name_of(table)}
        return _record(
            job,
            analysis=job.analysis.name,
            settings=settings,
            data=self._data(job.data),
            results=[self._result(result) for result in job.results],
        )


class Reader:
    def __init__(self, load: Callable[[str], Loaded], inputs: Inputs) -> None:
        self._load, self._inputs = load, inputs
        self._tables: dict[str, Trials] = {}
        self._declared: dict[tuple[object, ...], Trials] = {}
        self._attached: dict[tuple[str, str], Attached] = {}
        self._sections: dict[str, tuple[Section, ...]] = {}
        self._datasets: list[Dataset] = []
        self._results: list[Result] = []

    def project(self, manifest: Record) -> Project:
        self._datasets = [self._dataset(saved) for saved in manifest["datasets"]]
        for saved in manifest["results"]:
            job, sections, release = saved["job"], self._read(saved["sections"]), RELEASE
            if sections:
                release = expect(saved.get("release", manifest["release"]), str)
                job = job | {"settings": FORMER_DEFAULTS.get(job["analysis"], {}) | job["settings"]}
            self._results.append(Result(self._job(job), sections, release))
        saved = manifest["project"]
        queue = [
            instance(SavedJob, row, result=self._results[row["result"]]) for row in saved["queue"]
        ]
        forms = tuple(map(self._job, saved["forms"]))
        project: Project = instance(
            Project, saved, data=self._data(saved), queue=tuple(queue), forms=forms
        )
        return project

    def _data(self, saved: Record) -> Dataset | None:
        return None if saved["data"] is None else self._datasets[saved["data"]]

    def _table(self, name: str) -> Trials:
        if name not in self._tables:
            part = self._load(name)
            self._tables[name] = Trials(frame_of(list(part.lines), part.room))
        return self._tables[name]

    def _attachment(self, name: str, table: str) -> Attached:
        """One object for all jobs, since its text finds it only while that object lives."""
        if (name, table) not in self._attached:
            self._attached[name, table] = Attached(name, self._table(table).frame)
        return self._attached[name, table]

    def _read(self, name: str | None) -> tuple[Section, ...]:
        if name is not None and name not in self._sections:
            self._sections[name] = tuple(map(_section, self._load(name).lines))
        return () if name is None else self._sections[name]

    def _dataset(self, saved: Record) -> Dataset:
        saved = dict(saved)
        declared = reader(Mapping[str, Declaration])(saved.pop("declared", {}))
        trials = self._declared.setdefault(
            (saved["trials"], *declared.items()),
            replace(self._table(saved["trials"]), declared=declared),
        )
        rules = self._settings(Screening, saved["screening"])
        data: Dataset = instance(
            ReadData, saved, trials=trials, screening=rules, inputs=self._inputs
        )
        in_range = all(0 <= row < len(trials) for row in data.marks)
        if not (trials.has("participant") and trials.has("excluded") and in_range):
            raise ValueError("a trial table is incomplete")
        return data

    def _job(self, saved: Record) -> Job:
        # The catalogue loads the compiled engine, which the window does not wait for.
        from chronofit.catalogue import ANALYSES

        if saved["analysis"] not in ANALYSES:
            raise Unknown(f"the analysis '{saved['analysis']}'")
        analysis = ANALYSES[saved["analysis"]]
        inputs: Sequence[int] = saved["results"]
        job: Job = instance(
            Job,
            saved,
            analysis=analysis,
            settings=self._settings(analysis.settings, saved["settings"]),
            data=self._data(saved),
            results=tuple(self._results[place] for place in inputs),
        )
        return job

    def _settings(self, kind: type, saved: Mapping[str, Any]) -> Any:
        declared = {item.name: item for item in describe(kind)}
        values: dict[str, object] = {}
        for name, value in saved.items():
            if name not in declared:
                raise Unknown(f"the setting '{name}'")
            if isinstance(value, dict):
                value = self._attachment(expect(value["name"], str), value["table"])
            elif getattr(declared[name].kind, "from_file", False) and _is_path(value):
                raise ValueError("a setting points to another file")
            values[name] = value
        try:
            return build(kind, values)
        except Refusal as refusal:
            raise Unknown(f"a setting that is refused here ({refusal})") from None


def _section(saved: Record) -> Section:
    section: Section = instance(Section, saved)
    for layer in (layer for figure in section.figures for layer in figure.layers):
        shapes = {
            part.shape for part in (layer.x, layer.y, layer.lower, layer.upper) if part is not None
        }
        coloured = isinstance(layer.colour, int) or layer.colour in get_args(get_args(Colour)[1])
        if shapes != {(len(layer.x),)} or not coloured:
            raise ValueError("a figure is incomplete")
    return section


def _is_path(text: str) -> bool:
    return text not in (AUTOMATIC, "") and not text.startswith("{")
