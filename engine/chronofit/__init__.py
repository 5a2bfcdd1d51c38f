"""Fit models to response times and choices. See the manual's page on scripting."""

from importlib import import_module
from typing import TYPE_CHECKING

from chronofit.core.errors import Refusal

if TYPE_CHECKING:
    from chronofit.api import export, import_trials, open_project, report, run, simulate

__all__ = ["Refusal", "export", "import_trials", "open_project", "report", "run", "simulate"]


def __getattr__(name: str) -> object:
    # The verbs load on first use, so that the window can show before numba and SciPy are in.
    if name in __all__:
        return getattr(import_module("chronofit.api"), name)
    raise AttributeError(f"module 'chronofit' has no attribute {name!r}")
