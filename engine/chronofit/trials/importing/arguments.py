"""The command line's options for reading data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.trials.importing.recipe import ASSUMPTIONS, CHECKS, LISTS

_TOPICS = (
    "; ".join(
        f"{topic}={'|'.join(choices)}"
        for topic, choices in ASSUMPTIONS.items()
        if topic not in CHECKS
    )
    + f"; {'|'.join(CHECKS)}=as-read"
)
PAIRS = {
    "map": ("ROLE=COLUMN", "the column for a role, as in rt_ms=RT or participant=id,group"),
    "keep": ("COLUMN=VALUE", "read only the rows with this value, or these: block=1,2"),
    "drop": ("COLUMN=VALUE", "set aside the rows with this value"),
    "no_response": ("COLUMN=VALUE", "a value that marks a trial without a response"),
    "ignore": ("COLUMN=VALUE", "a value that marks a signal that was to be ignored"),
    "units": ("ROLE=UNIT", "s or ms, as in rt_ms=s"),
    "types": ("VALUE=TYPE", "what a trial type means: go, stop, ignore or skip"),
    "scores": ("VALUE=SCORE", "what an accuracy means: correct, error or unknown"),
    "assume": ("TOPIC=CHOICE", _TOPICS),
}
FILES = {
    "recipe": "read as this saved recipe says",
    "save_recipe": "save how the data were read, for the next study",
    "join": "a table with a row for each participant, such as age and group",
}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the data")
    for name, (form, text) in PAIRS.items():
        group.add_argument(_flag(name), action="append", default=[], metavar=form, help=text)
    group.add_argument("--encoding", metavar="NAME", help="of text files, such as cp1251")
    for name, text in FILES.items():
        group.add_argument(_flag(name), type=Path, metavar="FILE", help=text)


def options_from(namespace: Namespace) -> dict[str, Any]:
    """The keyword arguments of `import_data`. Repeating a role or a column adds to its list."""
    single = (*FILES, "encoding")
    options = {name: getattr(namespace, name) for name in single if getattr(namespace, name)}
    for name, (form, _) in PAIRS.items():
        for pair in getattr(namespace, name):
            key, equals, value = pair.partition("=")
            if not equals:
                raise Refusal(f"{_flag(name)} takes {form}, and '{pair}' has no '='.")
            entries = options.setdefault(name, {})
            entries[key] = [*entries.get(key, []), value] if name in LISTS else value
    return options
