"""The command line: `chronofit run`, `import`, `simulate` and `list`."""

import argparse
import os
import re
import sys
import textwrap
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from chronofit import api
from chronofit.catalogue import ANALYSES, SIMULATORS, find
from chronofit.errors import Refusal
from chronofit.jobs import DEFAULT_SEED, Result
from chronofit.output.atomic import writing_to
from chronofit.output.csv import DECIMAL_COMMA, PLAIN, write_table
from chronofit.output.folder import Extras, check_folder, write_folder
from chronofit.output.project import is_project, read_project
from chronofit.results import GROUP
from chronofit.settings import as_text, build, describe
from chronofit.studies.pilots import offers
from chronofit.studies.twins import twin_choices
from chronofit.tables import STANDARD
from chronofit.trials.importing import arguments
from chronofit.trials.screening import Screening, table_to_save
from chronofit.words import count

UNFINISHED = "unfinished.chronofit"


def main(words: Sequence[str]) -> int:
    options = _parser().parse_args(words)
    try:
        options.verb(options)
    except Refusal as refusal:
        print(f"chronofit: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _say(*lines: object) -> None:
    """A reader that stops early, as `head` does, does not stop the work."""
    try:
        print(*lines, sep="\n", flush=True)
    except BrokenPipeError:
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
            kind = {"default": "", "metavar": ",".join(item.choices)}
        extras.add_argument(f"--{item.name.replace('_', '-')}", help=item.help, **kind)

    read = verbs.add_parser("import", help="write the trial table, as understood")
    read.add_argument("data", nargs="+", type=Path, help="files or folders")
    read.set_defaults(verb=_import)

    simulate = verbs.add_parser("simulate", help="write a simulated trial table")
    simulate.add_argument("model", help=f"a project with a fit, or {', '.join(SIMULATORS)}")
    simulate.add_argument("--trials", metavar="N", help="for each participant")
    simulate.add_argument("--participants", metavar="N", help="default: 1")
    simulate.set_defaults(verb=_simulate)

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
        verb.add_argument(
            "--overwrite", action="store_true", help="replace files that Chronofit did not write"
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


def _check(options: argparse.Namespace, folders: Sequence[Path]) -> None:
    """Before a long run, not after it."""
    _extras(options)
    for folder in [] if options.overwrite else folders:
        check_folder(folder)


def _export(result: Result, folder: Path, options: argparse.Namespace) -> None:
    # The numbers go first, so that no trouble with a figure can cost a long run.
    for extras in dict.fromkeys([Extras(decimal_comma=options.decimal_comma), _extras(options)]):
        write_folder(result, folder, extras, overwrite=options.overwrite)
    if data := result.job.data:
        _say(*data.notes, data.sentence)
    _say(result)
    if failed := sum(part.skipped and part.participant != GROUP for part in result.sections):
        _say(f"{count(failed, 'analysis', 'analyses')} of single participants could not be done:")
        _say("verdicts.csv says why.")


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
    folders = [options.out / name for name in names] if len(wanted) > 1 else [options.out]
    _check(options, folders)
    again, refusals = api.reproducer(options.workers, True, options.scheduler), []
    for item, folder in zip(wanted, folders, strict=True):
        title = f"{item.number}. {item.result.job.title}"
        _say(f"{title}, to {folder}")
        try:
            result = again(item.result, item.state == "waiting")
        except Refusal as refusal:
            refusals.append(f"{title}: {refusal}")
            continue
        _export(result, folder, options)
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
    return (
        "Estimates, fits and tests are NOT exactly as saved."
        + f" The largest change of an estimate is {moved:.2g} standard errors." * bool(moved >= 0)
        + f" Empty in one run only: {count(lone, 'estimate')}." * bool(lone)
    )


def _run(options: argparse.Namespace) -> None:
    if options.analysis not in ANALYSES and is_project(Path(options.analysis)):
        _run_project(options)
        return
    values = _settings(options)
    tools = {find(name, ANALYSES).name: _taken(values, f"{name}.") for name in options.then}
    _check(options, [options.out, *(options.out / name for name in tools)])
    running = {"seed": _seed(options), "workers": options.workers, "progress": True}
    running["scheduler"] = options.scheduler

    def run(name: str, given: Any, settings: dict[str, str], folder: Path, **more: Any) -> Result:
        unfinished = folder / UNFINISHED if find(name, ANALYSES).resumes else None
        result = api.run(name, given, settings, resume=unfinished, **running, **more)
        _export(result, folder, options)
        if unfinished:
            unfinished.unlink()
        return result

    reading = arguments.options_from(options)
    more = {name: getattr(options, name) for name in ("by", "leave_out", "preset")}
    result = run(options.analysis, options.data, values, options.out, reading=reading, **more)
    for name, own in tools.items():
        run(name, result, own, options.out / name)


def _taken(values: dict[str, str], prefix: str) -> dict[str, str]:
    names = [name for name in values if name.startswith(prefix)]
    return {name.removeprefix(prefix): values.pop(name) for name in names}


def _import(options: argparse.Namespace) -> None:
    data = api.load(options.data, _settings(options), arguments.options_from(options), True)
    _write(table_to_save(data.screened, data.screening), options, options.data)
    _say(*data.notes, data.sentence)


def _simulate(options: argparse.Namespace) -> None:
    size = {name: getattr(options, name) for name in ("trials", "participants")}
    values = _settings(options) | {name: value for name, value in size.items() if value}
    model, path = options.model, Path(options.model)
    if model not in SIMULATORS and is_project(path):
        fits = [
            result for result in api.open_project(path) if offers(result) or twin_choices(result)
        ]
        if not fits:
            raise Refusal(f"{path.name} has no fitted model to simulate from.")
        model = fits[-1]
    frame = api.simulate(model, values, seed=_seed(options), progress=True)
    _write(frame, options, [path])
    for note in frame.attrs.get("notes", ()):
        _say(note)


def _is_own_table(path: Path) -> bool:
    """Whether the file is empty, or a trial table as `import` or `simulate` writes it."""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        header, first = (re.split("[,;]", stream.readline(100_000).strip()) for _ in range(2))
    ours = header[0] == "participant" and ("excluded" in header or first[0] == "sim01")
    return ours or not path.stat().st_size


def _write(frame: pd.DataFrame, options: argparse.Namespace, sources: Sequence[Path] = ()) -> None:
    path: Path = options.out
    if path.resolve() in [source.resolve() for source in sources]:
        raise Refusal(f"--out would overwrite the data in {path}. Give another name.")
    with writing_to(path):
        if path.is_file() and not (options.overwrite or _is_own_table(path)):
            raise Refusal(
                f"{path} exists, and Chronofit did not write it. "
                "Give another name, or add --overwrite."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        write_table(frame, path, DECIMAL_COMMA if options.decimal_comma else PLAIN)
    people = count(frame["participant"].nunique(), "participant")
    _say(f"Wrote {count(len(frame), 'trial')} of {people} to {path}.")


def _list(options: argparse.Namespace) -> None:
    groups = {"run": ANALYSES, "simulate": SIMULATORS}
    entries = [(verb, item) for verb, group in groups.items() for item in group.values()]  # type: ignore[attr-defined]
    if not options.name:
        for verb, item in entries:
            _say(f"{verb:9}{item.name:22}{item.title}")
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
