"""The command line: `chronofit run`, `import`, `simulate` and `list`."""

import argparse
import sys
import textwrap
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from chronofit import api
from chronofit.catalogue import ANALYSES, SIMULATORS, find
from chronofit.errors import Refusal
from chronofit.jobs import DEFAULT_SEED
from chronofit.output.csv import write_table
from chronofit.results import GROUP
from chronofit.settings import as_text, describe
from chronofit.trials.importing import arguments
from chronofit.trials.screening import Screening, table_to_save
from chronofit.words import count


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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "chronofit", description="With no command, or with files alone, opens the window."
    )
    parser.add_argument("--version", action="version", version=version("chronofit"))
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")

    run = verbs.add_parser("run", help="run an analysis and export its results")
    run.add_argument("analysis", help=", ".join(ANALYSES))
    run.add_argument("data", nargs="*", type=Path, help="files or folders")
    run.add_argument("--out", type=Path, required=True, metavar="DIR")
    run.add_argument("--by", default="", metavar="COLUMN", help="repeat for each of its values")
    run.add_argument("--leave-out", action="append", default=[], metavar="PARTICIPANT")
    run.add_argument(
        "--then", action="append", default=[], metavar="TOOL", help="run on the result, to DIR/TOOL"
    )
    run.add_argument("--workers", type=int, metavar="N", help="default: every core")
    run.set_defaults(verb=_run)

    read = verbs.add_parser("import", help="write the trial table, as understood")
    read.add_argument("data", nargs="+", type=Path, help="files or folders")
    read.set_defaults(verb=_import)

    simulate = verbs.add_parser("simulate", help="write a simulated trial table")
    simulate.add_argument("model", help=", ".join(SIMULATORS))
    simulate.add_argument("--trials", metavar="N", help="for each participant")
    simulate.add_argument("--participants", metavar="N", help="default: 1")
    simulate.set_defaults(verb=_simulate)

    listing = verbs.add_parser("list", help="list the analyses and models, or the settings of one")
    listing.add_argument("name", nargs="?")
    listing.set_defaults(verb=_list)

    for verb in (read, simulate):
        verb.add_argument("--out", type=Path, required=True, metavar="FILE")
    for verb in (run, read):
        arguments.add_arguments(verb)
    for verb in (run, read, simulate):
        verb.add_argument(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="see `chronofit list`"
        )
    for verb in (run, simulate):
        verb.add_argument("--seed", type=int, default=DEFAULT_SEED, metavar="N")
    return parser


def _settings(options: argparse.Namespace) -> dict[str, str]:
    if loose := [text for text in options.set if "=" not in text]:
        raise Refusal(f"--set takes NAME=VALUE, not '{loose[0]}'.")
    return {name.strip(): value for name, value in (text.split("=", 1) for text in options.set)}


def _run(options: argparse.Namespace) -> None:
    values = _settings(options)
    tools = {find(name, ANALYSES).name: _taken(values, f"{name}.") for name in options.then}
    running = {"seed": options.seed, "workers": options.workers, "progress": True}
    result = api.run(
        options.analysis,
        options.data,
        values,
        by=options.by,
        leave_out=options.leave_out,
        reading=arguments.options_from(options),
        **running,
    )
    api.export(result, options.out)
    if data := result.job.data:
        print(*data.notes, data.sentence, sep="\n")
    print(result)
    if failed := sum(part.skipped and part.participant != GROUP for part in result.sections):
        print(f"{count(failed, 'analysis', 'analyses')} of single participants could not be done:")
        print("verdicts.csv says why.")
    for name, own in tools.items():
        outcome = api.run(name, result, own, **running)
        api.export(outcome, options.out / name)
        print(outcome)


def _taken(values: dict[str, str], prefix: str) -> dict[str, str]:
    names = [name for name in values if name.startswith(prefix)]
    return {name.removeprefix(prefix): values.pop(name) for name in names}


def _import(options: argparse.Namespace) -> None:
    data = api.load(options.data, _settings(options), arguments.options_from(options), True)
    _write(table_to_save(data.screened, data.screening), options.out, options.data)
    print(*data.notes, data.sentence, sep="\n")


def _simulate(options: argparse.Namespace) -> None:
    size = {name: getattr(options, name) for name in ("trials", "participants")}
    values = _settings(options) | {name: value for name, value in size.items() if value}
    _write(api.simulate(options.model, values, seed=options.seed, progress=True), options.out)


def _write(frame: pd.DataFrame, path: Path, sources: Sequence[Path] = ()) -> None:
    if path.resolve() in [source.resolve() for source in sources]:
        raise Refusal(f"--out would overwrite the data in {path}. Give another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_table(frame, path)
    except OSError as error:
        raise Refusal(f"Could not write to {path}: {error.strerror}.") from None
    people = count(frame["participant"].nunique(), "participant")
    print(f"Wrote {count(len(frame), 'trial')} of {people} to {path}.")


def _list(options: argparse.Namespace) -> None:
    groups = {"run": ANALYSES, "simulate": SIMULATORS}
    entries = [(verb, item) for verb, group in groups.items() for item in group.values()]  # type: ignore[attr-defined]
    if not options.name:
        for verb, item in entries:
            print(f"{verb:9}{item.name:22}{item.title}")
        return
    find(options.name, {item.name: item for _, item in entries} | {"screening": Screening})
    classes = {
        f"{verb} {item.name}": item.settings for verb, item in entries if item.name == options.name
    }
    for heading, settings in (classes or {"screening": Screening}).items():
        print(heading)
        for field in describe(settings):
            choices = f" One of {', '.join(field.choices)}." if field.choices else ""
            print(f"  {field.name}={as_text(field.default)} {field.unit}".rstrip())
            print(textwrap.indent(textwrap.fill(f"{field.label}. {field.help}{choices}"), " " * 6))
