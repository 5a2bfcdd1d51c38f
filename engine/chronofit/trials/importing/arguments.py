"""The command line's options for reading data."""

from argparse import ArgumentParser, Namespace
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--map", action="append", default=[], metavar="ROLE=COLUMN")
    parser.add_argument("--keep", action="append", default=[], metavar="COLUMN=VALUE")


def options_from(namespace: Namespace) -> dict[str, Any]:
    return {
        name: dict(pair.partition("=")[::2] for pair in getattr(namespace, name))
        for name in ("map", "keep")
    }
