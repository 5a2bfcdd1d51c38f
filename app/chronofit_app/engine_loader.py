"""Loads the engine after the window has shown, and warms its kernels."""

import gc
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from chronofit.analysis import Simulator
from chronofit.jobs import DEFAULT_SEED
from chronofit.monitor import Monitor, checkpoint
from chronofit.simulation import simulate_study
from chronofit.trials.importing import Imported, import_data
from chronofit_app.background import Background

COMPILING = "First launch: compiling the engine in the background. Jobs may wait for it."


class EngineLoader(QObject):
    loaded = Signal(object)
    """The catalogue module."""
    status = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.ready = False
        self._background = Background(self)

    def start(self) -> None:
        self.status.emit("Loading the engine…")
        self._background.request(self._load, self._finish, self.status.emit)

    def _load(self) -> None:
        from chronofit import catalogue
        from chronofit.jit import on_compile

        post = self._background.post
        post(self.loaded.emit, catalogue)
        with on_compile(lambda: post(self.status.emit, COMPILING)):
            for warm in dict.fromkeys(item.warm for item in catalogue.ANALYSES.values()):
                checkpoint()
                if warm:
                    warm()

    def _finish(self, _: None) -> None:
        gc.freeze()
        self.ready = True
        self.status.emit("")


def example(simulator: Simulator[Any]) -> Imported:
    frame = simulate_study(
        simulator, {"participants": simulator.participants}, Monitor(DEFAULT_SEED)
    )
    return replace(import_data(frame), name=f"{simulator.example} (simulated)")
