"""Work off the GUI thread, where only the latest request counts."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from chronofit.core.errors import Cancelled, Refusal, explain
from chronofit.core.monitor import cancelled_by, checkpoint

T = TypeVar("T")


def _give_way() -> None:
    """On Linux this is for one thread, and those that it starts."""
    if sys.platform == "linux":
        os.nice(5)


class Background(QObject):
    """One worker thread. The window stops every `Background` among its descendants on closing."""

    _called = Signal(object)

    def __init__(self, parent: QObject, *, patient: bool = False) -> None:
        """Long, `patient` work gives way to the window and to what its user is waiting for."""
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, "chronofit-background", _give_way if patient else None)
        self._cancel = threading.Event()
        self._stopped = False
        self.busy = False
        self._called.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self.destroyed.connect(partial(self._thread.shutdown, wait=False, cancel_futures=True))

    def request(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[str], object],
    ) -> None:
        """Cancel what came before and run `work`. The callbacks run on the GUI thread."""
        self.cancel()
        if not self._stopped:
            self._cancel = threading.Event()
            self.busy = True
            self._thread.submit(self._run, self._cancel, work, done, failed)

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """From inside `work`: call back on the GUI thread, unless cancelled by then."""
        cancel = self._cancel
        checkpoint()
        self._called.emit((cancel, False, callback, arguments))

    def cancel(self) -> None:
        """Nothing from the current request reaches the GUI thread after this."""
        self._cancel.set()
        self.busy = False

    def finish(self) -> None:
        """Wait for the current request to end by itself, and drop its callbacks."""
        if self.busy and not self._stopped:
            self._thread.submit(bool).result()
            self.cancel()

    def stop(self) -> None:
        self._stopped = True
        self.cancel()
        self._thread.shutdown(cancel_futures=True)

    def _run(
        self,
        cancel: threading.Event,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[str], object],
    ) -> None:
        try:
            with cancelled_by(cancel):
                checkpoint()
                self._called.emit((cancel, True, done, (work(),)))
        except Cancelled:
            pass
        except Exception as error:
            if not isinstance(error, Refusal):
                logging.getLogger(__name__).exception("Background work failed")
            self._called.emit((cancel, True, failed, (explain(error),)))

    def _call(self, message: tuple[threading.Event, bool, Callable[..., object], Any]) -> None:
        cancel, last, callback, arguments = message
        if not cancel.is_set():
            self.busy = not last
            callback(*arguments)
