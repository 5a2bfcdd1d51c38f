"""The two ways in which work stops without anything being broken."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class Refusal(ValueError):
    """The input cannot be used. The message tells the user why, and what would help."""


class Cancelled(BaseException):
    """The user cancelled. Like KeyboardInterrupt, it passes through `except Exception`."""


def find(name: str, among: Mapping[str, T]) -> T:
    if name not in among:
        raise Refusal(f"There is no '{name}'. Choose from {', '.join(among)}.")
    return among[name]


def explain(error: Exception) -> str:
    """One line for the user about any failure."""
    if isinstance(error, Refusal):
        return str(error)
    return f"Chronofit met an unexpected error ({type(error).__name__}: {error})."
