"""What a form asks of the widget for one setting."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from chronofit.running.jobs import Result
from chronofit.settings import Setting
from chronofit.trials.table import Trials


class Editor(QWidget):
    """Editors speak the text that `--set` takes, so the engine does all the checking."""

    changed = Signal()
    wide = False
    """Needs the form's whole width, under its label."""
    labelled = False
    """Shows its own label."""

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.setting = setting

    def text(self) -> str:
        raise NotImplementedError

    def set_text(self, text: str) -> None:
        raise NotImplementedError

    def set_trials(self, trials: Trials | None) -> None:
        """The data have changed. For editors that offer columns or levels."""

    def set_results(self, results: Sequence[Result]) -> None:
        """A tool is to run on these, which meet its needs."""
