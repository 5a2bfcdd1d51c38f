"""Loads the engine after the window has shown, and warms its kernels."""

import gc
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from chronofit.analysis import Analysis
from chronofit.trials.importing import Imported, import_data
from chronofit_app.background import Background

if TYPE_CHECKING:
    from chronofit.planning.examples import Example

COMPILING = "First launch: compiling the engine in the background. You can go on working."

Warm = Callable[[], object]


class EngineLoader(QObject):
    """Only one kernel compiles at a time, so what the user needs next goes first."""

    loaded = Signal(object)
    """The catalogue module. Warming starts with the first `steer` after this."""
    status = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.ready = False
        self._cold: list[Warm] = []
        self._warming: Warm | None = None
        self._background = Background(self, patient=True)

    def start(self) -> None:
        self.status.emit("Loading the engine…")
        self._background.request(_catalogue, self._offer, self.status.emit)

    def _offer(self, catalogue: Any) -> None:
        gc.freeze()
        self._cold = list(dict.fromkeys(it.warm for it in catalogue.ANALYSES.values() if it.warm))
        self.status.emit("")
        self.loaded.emit(catalogue)

    def steer(self, chosen: Analysis[Any, Any] | None, job_runs: bool) -> None:
        """Warm the chosen analysis first, and nothing while a job compiles what it needs."""
        if self._cold:
            self._cold.sort(key=lambda warm: not chosen or warm is not chosen.warm)
            self._turn_to(None if job_runs else self._cold[0])

    def _turn_to(self, warm: Warm | None) -> None:
        """The one under way stops before its next kernel, and those that are done stay done."""
        if warm is not self._warming:
            self._warming = warm
            self._background.cancel()
            if warm:
                self._background.request(lambda: self._warm(warm), self._next, self._next)
            else:
                self.status.emit("")

    def _warm(self, warm: Warm) -> None:
        from chronofit.core.jit import on_compile

        with on_compile(lambda: self._background.post(self.status.emit, COMPILING)):
            warm()

    def _next(self, _: object) -> None:
        self._cold = [warm for warm in self._cold if warm is not self._warming]
        self._turn_to(next(iter(self._cold), None))
        if not self._cold:
            gc.freeze()
            self.ready = True


def _catalogue() -> object:
    from chronofit import catalogue

    return catalogue


def simulated(example: "Example") -> Imported:
    return replace(import_data(example.simulate()), name=f"{example.title} (simulated)")
