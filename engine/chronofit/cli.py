"""The command line: `chronofit run`, `import`, `simulate`, `report` and `list`."""

import argparse
import errno
import os
import sys
import textwrap
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from chronofit import api
from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.core.errors import Refusal, find
from chronofit.core.words import count, listed
from chronofit.output.csv import DECIMAL_COMMA, PLAIN, stream_table
from chronofit.output.delivery import Delivery
from chronofit.output.export import check_folder
from chronofit.output.folder import ALWAYS, PROJECT, Extras
from chronofit.output.project import is_project, read_project
from chronofit.output.protection import check_file, inputs_of, write_file
from chronofit.output.report import write_report
from chronofit.planning.fitted_values import offers
from chronofit.planning.own_trials import own_trial_choices
from chronofit.running.jobs import DEFAULT_SEED, Job, Result
from chronofit.running.tables import STANDARD
from chronofit.settings import as_text, build, describe
from chronofit.trials.importing import arguments
from chronofit.trials.inputs import NO_INPUTS, Inputs, with_wildcards_expanded
from chronofit.trials.screening import Screening

UNFINISHED = "unfinished.chronofit"
IMPORTED, SIMULATED = "imported table", "simulated table"


def main(words: Sequence[str]) -> int:
    options = _parser().parse_args(words)
    if "data" in options:
        options.data = with_wildcards_expanded(options.data)
    try:
        options.verb(options)
    except Refusal as refusal:
        print(f"chronofit: {refusal}", *getattr(refusal, "__notes__", ()), file=sys.stderr)
        return 2
    except KeyboardInterrupt as interruption:
        print(*getattr(interruption, "__notes__", ()), file=sys.stderr)
        return 130
    return 0


def _say(*lines: object) -> None:
    """A reader that stops early, as `head` does, does not stop the work."""
    try:
        print(*lines, sep="\n", flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows' broken pipe.
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "chronofit", description="With no command, or with files alone, opens the window."
    )
    parser.add_argument("--version", action="version", version=version("chronofit"))
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")

    run = verbs.add_parser("run", help="run an analysis and export its results")
    run.add_argument("analysis", help=f"a project file, or one of {', '.join(ANALYSES)}")
    run.add_argument("data", nargs="*", type=Path, help="files or folders")
    run.add_argument("--out", type=Path, required=True, metavar="DIR")
    run.add_argument("--by", default="", metavar="COLUMN", help="repeat for each of its values")
    run.add_argument("--leave-out", action="append", default=[], metavar="PARTICIPANT")
    run.add_argument(
        "--then", action="append", default=[], metavar="TOOL", help="run on the result, to DIR/TOOL"
    )
    run.add_argument("--workers", type=int, metavar="N", help="default: every core")
    run.add_argument("--scheduler", default="", metavar="ADDRESS", help="run on a Dask cluster")
    run.add_argument("--preset", default="", metavar="NAME", help="see `chronofit list power`")
    run.set_defaults(verb=_run)
    extras = run.add_argument_group("what is written besides CSV, settings and the project")
    for item in describe(Extras):
        kind: Any = {"action": "store_true"}
        if item.many:
            kind = {"default": "", "metavar": ",".join(item.choices) or "NAME,..."}
        extras.add_argument(f"--{item.name.replace('_', '-')}", help=item.help, **kind)

    read = verbs.add_parser("import", help="write the trial table, as understood")
    read.add_argument("data", nargs="+", type=Path, help="files or folders")
    read.set_defaults(verb=_import)

    simulate = verbs.add_parser("simulate", help="write a simulated trial table")
    simulate.add_argument("model", help=f"a project with a fit, or {', '.join(SIMULATORS)}")
    simulate.add_argument("--trials", metavar="N", help="for each participant")
    simulate.add_argument("--participants", metavar="N", help="default: 1")
    simulate.set_defaults(verb=_simulate)

    report = verbs.add_parser("report", help="write one report of finished jobs")
    report.add_argument("projects", nargs="+", type=Path, help="projects, or exported folders")
    report.add_argument(
        "--out",
        type=Path,
        action="append",
        required=True,
        metavar="FILE",
        help=".docx, .pdf or .html",
    )
    report.add_argument("--jobs", default="", metavar="N,...", help="by their numbers in the queue")
    report.add_argument("--title", default="", help="default: the name of the data")
    report.add_argument("--greyscale", action="store_true", help="figures that need no colour")
    report.add_argument(
        "--no-descriptives",
        action="store_false",
        dest="descriptives",
        help="only the jobs' results",
    )
    report.set_defaults(verb=_report)

    listing = verbs.add_parser("list", help="list the analyses and models, or the settings of one")
    listing.add_argument("name", nargs="?")
    listing.set_defaults(verb=_list)

    for verb in (read, simulate):
        verb.add_argument("--out", type=Path, required=True, metavar="FILE")
        verb.add_argument("--decimal-comma", action="store_true", help="write 0,5 and semicolons")
    for verb in (run, read):
        arguments.add_arguments(verb)
    for verb in (run, read, simulate):
        verb.add_argument(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="see `chronofit list`"
        )
    for verb in (run, read, simulate, report):
        verb.add_argument(
            "--overwrite", action="store_true", help="replace other files too, but never an input"
        )
    for verb in (run, simulate):
        verb.add_argument("--seed", type=int, metavar="N", help=f"default: {DEFAULT_SEED}")
    return parser


def _settings(options: argparse.Namespace) -> dict[str, str]:
    if loose := [text for text in options.set if "=" not in text]:
        raise Refusal(f"--set takes NAME=VALUE, not '{loose[0]}'.")
    return {name.strip(): value for name, value in (text.split("=", 1) for text in options.set)}


def _seed(options: argparse.Namespace) -> int:
    return DEFAULT_SEED if options.seed is None else int(options.seed)


def _extras(options: argparse.Namespace) -> Extras:
    return build(Extras, {item.name: getattr(options, item.name) for item in describe(Extras)})


def _reading(options: argparse.Namespace) -> dict[str, Any]:
    return arguments.options_from(options) | {"overwrite": options.overwrite}


def _delivery(options: argparse.Namespace, subfolders: Sequence[str], inputs: Inputs) -> Delivery:
    return Delivery(options.out, subfolders, _extras(options), inputs, overwrite=options.overwrite)


def _describe(result: Result) -> None:
    if data := result.job.data:
        _say(*data.notes, data.sentence)
    _say(result, *api.not_analysed(result))


def _run_project(options: argparse.Namespace) -> None:
    path = Path(options.analysis)
    given = [options.data, options.set, options.by, options.leave_out, options.then, options.preset]
    if any(given) or options.seed is not None or arguments.options_from(options):
        raise Refusal("A project is run as it was saved: it takes no data, settings or seed.")
    queue = read_project(path).queue
    wanted = [item for item in queue if item.state in ("done", "waiting")]
    if not wanted:
        raise Refusal(f"{path.name} has no finished or waiting job to run.")
    names = [f"{item.number}-{item.result.job.analysis.name}" for item in wanted]
    names = names if len(wanted) > 1 else [""]
    again, refusals = api.reproducer(options.workers, True, options.scheduler), []
    with _delivery(options, names, Inputs.of([path])) as delivery:
        for item, name in zip(wanted, names, strict=True):
            title = f"{item.number}. {item.result.job.title}"
            _say(f"{title}, to {options.out / name}")
            try:
                result = again(item.result, item.state == "waiting")
            except Refusal as refusal:
                refusals.append(f"{title}: {refusal}")
                continue
            delivery.add(name, result)
            _describe(result)
            if item.state == "done":
                _say(_agreement(item.result, result))
        if others := len(queue) - len(wanted):
            _say(f"Not run: {count(others, 'job')} that had failed or been cancelled.")
        if refusals:
            raise Refusal(" ".join(refusals))


def _agreement(saved: Result, fresh: Result) -> str:
    if all(fresh.tables[name].equals(saved.tables[name]) for name in STANDARD):
        return "Estimates, fits and tests are exactly as saved."
    keys = [*saved.estimates.columns[: saved.estimates.columns.get_loc("estimate")]]
    both = saved.estimates.merge(fresh.estimates, "outer", keys, suffixes=("", "_now"))
    moved = ((both["estimate_now"] - both["estimate"]).abs() / both["se"]).max()
    lone = int((both["estimate_now"].isna() != both["estimate"].isna()).sum())
    sentences = ["Estimates, fits and tests are NOT exactly as saved."]
    if moved >= 0:
        sentences.append(f"The largest change of an estimate is {moved:.2g} standard errors.")
    if lone:
        sentences.append(f"Empty in one run only: {count(lone, 'estimate')}.")
    return " ".join(sentences)


def _run(options: argparse.Namespace) -> None:
    if options.analysis not in ANALYSES and is_project(Path(options.analysis)):
        _run_project(options)
        return
    values = _settings(options)
    tools = {find(name, ANALYSES).name: _taken(values, f"{name}.") for name in options.then}
    # What can be refused is, before a long run and before a recipe is saved.
    _extras(options)
    check_folder(
        options.out, ["", *tools], ALWAYS, Inputs.of(options.data), overwrite=options.overwrite
    )
    prepare = partial(api.prepare, seed=_seed(options), progress=True)
    more = {name: getattr(options, name) for name in ("by", "leave_out", "preset")}
    job = prepare(options.analysis, options.data, values, reading=_reading(options), **more)
    finished: list[Path] = []

    def run(job: Job, subfolder: str) -> Result:
        unfinished = options.out / subfolder / UNFINISHED if job.analysis.resumes else None
        where = {"workers": options.workers, "scheduler": options.scheduler}
        result = api.complete(job, resume=unfinished, progress=True, **where)
        delivery.add(subfolder, result)
        _describe(result)
        if unfinished:
            finished.append(unfinished)
        return result

    with _delivery(options, ["", *tools], inputs_of(job)) as delivery:
        result = run(job, "")
        for name, settings in tools.items():
            run(prepare(name, result, settings), name)
    for path in finished:
        path.unlink(missing_ok=True)


def _taken(values: dict[str, str], prefix: str) -> dict[str, str]:
    names = [name for name in values if name.startswith(prefix)]
    return {name.removeprefix(prefix): values.pop(name) for name in names}


def _import(options: argparse.Namespace) -> None:
    check_file(options.out, IMPORTED, Inputs.of(options.data), overwrite=options.overwrite)
    data = api.load(options.data, _settings(options), _reading(options), True)
    _write(data.table_to_save(), options, IMPORTED, data.inputs)
    _say(*data.notes, data.sentence)


def _simulate(options: argparse.Namespace) -> None:
    size = {name: getattr(options, name) for name in ("trials", "participants")}
    values = _settings(options) | {name: value for name, value in size.items() if value}
    model, path = options.model, Path(options.model)
    from_project = model not in SIMULATORS and is_project(path)
    inputs = Inputs.of([path]) if from_project else NO_INPUTS
    check_file(options.out, SIMULATED, inputs, overwrite=options.overwrite)
    if from_project:
        fits = [
            result
            for result in api.open_project(path)
            if offers(result) or own_trial_choices(result)
        ]
        if not fits:
            raise Refusal(f"{path.name} has no fitted model to simulate from.")
        model = fits[-1]
    frame = api.simulated(model, values, _seed(options), True)
    _write(frame, options, SIMULATED, inputs)
    for note in frame.attrs.get("notes", ()):
        _say(note)


def _write(frame: pd.DataFrame, options: argparse.Namespace, kind: str, inputs: Inputs) -> None:
    path: Path = options.out
    write = partial(stream_table, frame, dialect=DECIMAL_COMMA if options.decimal_comma else PLAIN)
    write_file(path, write, kind, inputs, overwrite=options.overwrite)
    people = count(frame["participant"].nunique(), "participant")
    _say(f"Wrote {count(len(frame), 'trial')} of {people} to {path}.")


def _report(options: argparse.Namespace) -> None:
    paths = [path for given in options.projects for path in _projects_in(given)]
    done = [item for path in paths for item in read_project(path).queue if item.state == "done"]
    if numbers := {text.strip() for text in options.jobs.split(",")} - {""}:
        if len(paths) > 1:
            raise Refusal("--jobs chooses among the jobs of one project, and there are several.")
        if absent := numbers - {str(item.number) for item in done}:
            there = listed((f"{it.number} ({it.result.job.title})" for it in done), 30) or "none"
            raise Refusal(f"There is no finished job {listed(sorted(absent))}. There are: {there}.")
        done = [item for item in done if str(item.number) in numbers]
    choices = {
        name: getattr(options, name) for name in ("overwrite", "title", "greyscale", "descriptives")
    }
    write_report([item.result for item in done], options.out, Inputs.of(paths), **choices)
    _say(f"Wrote {count(len(done), 'job')} to {listed(options.out)}.")


def _projects_in(path: Path) -> list[Path]:
    """Those of an exported folder and of its tools, or else the file itself."""
    if not path.is_dir():
        return [path]
    if projects := [*path.glob(PROJECT), *sorted(path.glob(f"*/{PROJECT}"))]:
        return projects
    raise Refusal(f"{path} holds no exported results.")


def _list(options: argparse.Namespace) -> None:
    groups = {"run": ANALYSES, "simulate": SIMULATORS}
    entries = [(verb, item) for verb, group in groups.items() for item in group.values()]  # type: ignore[attr-defined]
    if not options.name:
        for verb, item in entries:
            _say(f"{verb:9}{item.name:26} {item.title}")
        return
    find(options.name, {item.name: item for _, item in entries} | {"screening": Screening})
    classes = {
        f"{verb} {item.name}": item.settings for verb, item in entries if item.name == options.name
    }
    if options.name in ANALYSES and (presets := ANALYSES[options.name].presets):
        _say(f"Presets: {', '.join(presets)}")
    for heading, settings in (classes or {"screening": Screening}).items():
        _say(heading)
        for field in describe(settings):
            choices = f" One of {', '.join(field.choices)}." if field.choices else ""
            _say(f"  {field.name}={as_text(field.default)} {field.unit}".rstrip())
            _say(textwrap.indent(textwrap.fill(f"{field.label}. {field.help}{choices}"), " " * 6))
