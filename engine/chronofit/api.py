"""The verbs of the command line, for Python."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

import pandas as pd
from tqdm import tqdm

from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.core.errors import Refusal, find
from chronofit.core.words import count, listed
from chronofit.output.export import Export
from chronofit.output.folder import Extras
from chronofit.output.project import ReadData, read_project
from chronofit.output.protection import inputs_of, write_recipe
from chronofit.output.report import write_report
from chronofit.output.resuming import resumed
from chronofit.planning.choices import OWN_TRIALS, Choice
from chronofit.planning.fitted_values import FittedValues, fitted_values
from chronofit.planning.own_trials import (
    own_size,
    own_trial_choice,
    own_trial_choices,
    simulate_own_trials,
)
from chronofit.planning.simulation import simulate_study
from chronofit.results import GROUP
from chronofit.running.jobs import DEFAULT_SEED, Job, Result, execute, working
from chronofit.settings import Setting, as_text, build, describe
from chronofit.trials.dataset import Dataset
from chronofit.trials.declaring import with_design
from chronofit.trials.importing import import_data
from chronofit.trials.inputs import NO_INPUTS, Inputs
from chronofit.trials.screening import Screening
from chronofit.trials.screening.participants import require_applicable

FileName = str | PathLike[str]
Data = pd.DataFrame | FileName | Sequence[FileName]
DESIGN = "design"
_OWN_TRIALS = Setting(False, "Own trials", "", name="own_trials", kind=bool)
_LOG = logging.getLogger("chronofit")


@contextmanager
def _bar(label: str, shown: bool) -> Iterator[Callable[[float], None]]:
    """A progress bar on standard error, if that is a terminal."""
    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    hidden = None if shown else True
    with tqdm(desc=label, total=1.0 + 1e-6, bar_format=layout, leave=False, disable=hidden) as bar:

        def advance(share: float) -> None:
            bar.update(min(share, 1 - bar.n))

        yield advance


def load(
    data: Data,
    screening: Mapping[str, object],
    reading: Mapping[str, Any],
    progress: bool,
    by: str = "",
    leave_out: Iterable[str] = (),
    also_read: Inputs = NO_INPUTS,
) -> Dataset:
    """Read files or a DataFrame, ready to be screened and split.

    `reading` has the options of `import_data`, and perhaps `save_recipe` and `overwrite`.
    """
    screening, reading = dict(screening), dict(reading)
    design, rules = str(screening.pop(DESIGN, "")), build(Screening, screening)
    save_recipe, overwrite = reading.pop("save_recipe", None), reading.pop("overwrite", False)
    with _bar("Reading", progress) as advance:
        imported = import_data(cast(Any, data), on_advance=advance, **reading)
    left_out = frozenset([leave_out] if isinstance(leave_out, str) else map(str, leave_out))
    if strangers := left_out.difference(imported.trials.people):
        raise Refusal(f"There is no participant {listed(sorted(strangers))} to leave out.")
    dataset = ReadData.of(imported, screening=rules, left_out=left_out, by=by)
    dataset = with_design(dataset, design)
    require_applicable(dataset.trials, rules)
    if isinstance(recipe := reading.get("recipe"), str | PathLike):
        dataset = replace(dataset, inputs=dataset.inputs | Inputs.of([Path(recipe)]))
    if save_recipe and imported.reading:
        inputs = dataset.inputs | also_read
        write_recipe(imported.reading.recipe, Path(save_recipe), inputs, overwrite=overwrite)
    return dataset


def _show(notes: Iterable[str]) -> None:
    """On standard error, unless the program has set up logging otherwise."""
    for note in notes:
        _LOG.warning("%s", note)


def _show_reading(data: Dataset) -> None:
    _show(data.notes)
    if data.absent or not data.chosen.kept.all():
        _show([data.sentence])


def not_analysed(result: Result) -> list[str]:
    """A note if any participant was skipped."""
    if failed := sum(part.skipped and part.participant != GROUP for part in result.sections):
        what = f"{count(failed, 'analysis', 'analyses')} of single participants"
        return [f"{what} could not be done: the table of verdicts says why."]
    return []


def _screening_among(values: dict[str, Any]) -> dict[str, object]:
    """Take the screening settings and the study's design out of `values`."""
    names = [DESIGN, *(item.name for item in describe(Screening))]
    return {name: values.pop(name) for name in names if name in values}


def import_trials(data: Data, *, progress: bool = False, **options: Any) -> pd.DataFrame:
    """The trial table as understood, with screening's reasons in `excluded`.

    `options` are the reading options (`map`, `keep`, ...) and the screening settings.
    What reading set aside or corrected is logged, and listed in the frame's `attrs["notes"]`.
    """
    dataset = load(data, _screening_among(options), options, progress)
    frame = dataset.table_to_save()
    frame.attrs["notes"] = dataset.notes
    _show_reading(dataset)
    return frame


def run(
    analysis: str,
    data: Data | Result | Sequence[Result] | None = None,
    settings: Mapping[str, object] | None = None,
    *,
    by: str = "",
    leave_out: Iterable[str] = (),
    reading: Mapping[str, Any] | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: str = "",
    preset: str = "",
    resume: FileName | None = None,
    progress: bool = False,
    **more_settings: object,
) -> Result:
    """Run an analysis on trials, or a tool such as `compare` on earlier results.

    Settings come as a mapping, as keywords or both. `reading` holds options of `import_trials`.
    A study keeps its progress in the file `resume`. It is run on a fit to simulate that fit's
    participants at their own trials. A fit given as `simulate` supplies a population instead.
    """
    job = prepare(
        analysis,
        data,
        {**(settings or {}), **more_settings},
        by=by,
        leave_out=leave_out,
        reading=reading,
        seed=seed,
        preset=preset,
        progress=progress,
    )
    if job.data:
        _show_reading(job.data)
    result = complete(job, workers=workers, scheduler=scheduler, resume=resume, progress=progress)
    _show(not_analysed(result))
    return result


def prepare(
    analysis: str,
    data: Data | Result | Sequence[Result] | None,
    settings: Mapping[str, object],
    *,
    by: str = "",
    leave_out: Iterable[str] = (),
    reading: Mapping[str, Any] | None = None,
    seed: int,
    preset: str = "",
    progress: bool,
) -> Job:
    """The first half of `run`: check the settings and read the data."""
    chosen = find(analysis, ANALYSES)
    if preset and not chosen.presets:
        raise Refusal(f"'{analysis}' has no presets.")
    values = {**(find(preset, chosen.presets) if preset else {}), **settings}
    if isinstance(fit := values.get("simulate"), Result):
        del values["simulate"]
        if source := _values_of(fit, {}):
            size = {"participants": source.participants, "trials": source.trials}
            values = size | values | {"simulate": source.choice}
        else:
            data = fit
    wanted = chosen.takes
    if chosen.resumes and isinstance(data, Result):
        values, wanted = _on_own_trials(data, values), "results"
    screening = _screening_among(values)
    options = build(chosen.settings, values)
    given = list(data) if isinstance(data, list | tuple) else [] if data is None else [data]
    results = tuple(item for item in given if isinstance(item, Result))
    takes = "results" if results else "trials" if given else "nothing"
    if takes != wanted:
        words = {"trials": "data", "results": "the results of another analysis"}
        raise Refusal(f"'{analysis}' is run on {words.get(wanted, 'no data')}.")
    job = Job(chosen, options, None, results, seed)
    if takes != "trials":
        return job
    dataset = load(
        cast(Data, data), screening, reading or {}, progress, by, leave_out, inputs_of(job)
    )
    return replace(job, data=dataset)


def complete(
    job: Job, *, workers: int | None, scheduler: str, resume: FileName | None, progress: bool
) -> Result:
    """The second half of `run`."""
    with _bar(job.analysis.title, progress) as advance:
        start = partial(execute, job, workers, on_advance=advance, scheduler=scheduler)
        return resumed(job, Path(resume), start) if resume else start()


def _on_own_trials(fit: Result, values: Mapping[str, object]) -> dict[str, object]:
    """A study's settings for a fit's own trials, by default in the fit's own numbers."""
    named = Choice.read(as_text(values.get("simulate", OWN_TRIALS)))
    if named.name != OWN_TRIALS:
        raise Refusal("A study that is run on a fit simulates that fit, and no other model.")
    choice = own_trial_choice(fit, named.values)
    return {**asdict(own_size(fit, choice)), **values, "simulate": choice}


def simulate(
    model: str | Result,
    /,
    settings: Mapping[str, object] | None = None,
    *,
    seed: int = DEFAULT_SEED,
    progress: bool = False,
    **more_settings: object,
) -> pd.DataFrame:
    """A simulated trial table. `trials` (for each participant) and `participants` are settings.

    A result supplies them all, from its fit of `model` at the level `split`, by default the first.
    With `own_trials`, its participants are simulated at their own trials. The frame's
    `attrs["notes"]` then says what was simulated.
    """
    frame = simulated(model, {**(settings or {}), **more_settings}, seed, progress)
    _show(frame.attrs.get("notes", ()))
    return frame


def simulated(
    model: str | Result, settings: Mapping[str, object], seed: int, progress: bool
) -> pd.DataFrame:
    """`simulate`, without showing the notes."""
    values = dict(settings)
    with _bar("Simulating", progress) as advance, working(seed, None, advance) as monitor:
        if not isinstance(model, Result):
            return simulate_study(find(model, SIMULATORS), values, monitor)
        which = {name: as_text(values.pop(name, "")) for name in ("model", "split")}
        at_own_trials = _OWN_TRIALS.read(values.pop(_OWN_TRIALS.name, False))
        if at_own_trials or not (source := _values_of(model, which)):
            return simulate_own_trials(model, own_trial_choice(model, which), values, monitor)
        frame = simulate_study(SIMULATORS[source.choice.name], source.values | values, monitor)
    frame.attrs["notes"] = f'The fit is: "{source.choice}".', *source.notes
    return frame


def _values_of(fit: Result, which: Mapping[str, str]) -> FittedValues | None:
    """None for a fit that a simulator's settings cannot express, but that has twins."""
    try:
        return fitted_values(fit, **which)
    except Refusal:
        if own_trial_choices(fit):
            return None
        raise


def export(result: Result, folder: FileName, *, overwrite: bool = False, **extras: object) -> None:
    """Write the files that Export writes in the window.

    `extras` are `workbook`, `report`, `figures`, `sheets`, `greyscale`, `decimal_comma`,
    `columns` and `all_data`.

    Only with `overwrite` is a file replaced that an earlier export did not leave there, and an
    input never is.
    """
    Export({"": result}, Path(folder), build(Extras, extras)).write(overwrite=overwrite)


def report(
    results: Result | Sequence[Result],
    path: FileName,
    *,
    title: str = "",
    greyscale: bool = False,
    descriptives: bool = True,
    overwrite: bool = False,
) -> None:
    """Write one report of these results, as the path's suffix says: `.docx`, `.pdf` or `.html`."""
    chosen = [results] if isinstance(results, Result) else list(results)
    write_report(
        chosen,
        [Path(path)],
        overwrite=overwrite,
        title=title,
        greyscale=greyscale,
        descriptives=descriptives,
    )


def open_project(path: FileName) -> list[Result]:
    """The results of a project's finished jobs, as they were saved."""
    return [item.result for item in read_project(Path(path)).queue if item.state == "done"]


def reproducer(workers: int | None, progress: bool, scheduler: str = "") -> Callable[..., Result]:
    """What computes a project's result afresh, after those that it rests on, each only once."""
    fresh: dict[Result, Result] = {}

    def again(saved: Result, unfinished: bool = False) -> Result:
        if saved not in fresh:
            job = replace(saved.job, results=tuple(map(again, saved.job.results)))
            with _bar(job.title, progress) as advance:
                earlier = saved.sections if unfinished else ()
                fresh[saved] = execute(
                    job, workers, on_advance=advance, scheduler=scheduler, earlier=earlier
                )
        return fresh[saved]

    return again
