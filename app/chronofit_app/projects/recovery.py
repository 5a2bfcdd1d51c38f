"""The strip above the results that offers work which was never saved."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from chronofit_app.background import Background
from chronofit_app.projects.autosave import Claim, abandoned
from chronofit_app.widgets import ask, button, label, row


class RecoveryBar(QFrame):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("notice", True)
        self.claims: list[Claim] = []
        self._background = Background(self)
        self.text = label()
        self.restore = button("Re&store", lambda: self.chosen.emit(self.claims[0]))
        self.discard = button("Discard…", self._ask)
        later = button("Later", self.skip, "It will be offered again at the next start.")
        layout = row(self.text, self.restore, self.discard, later, grows=self.text)
        layout.setContentsMargins(8, 4, 4, 4)
        self.setLayout(layout)
        self.hide()

    def search(self, home: Path) -> None:
        self._background.request(lambda: abandoned(home), self._offer, bool)

    def _offer(self, claims: list[Claim]) -> None:
        self.claims = claims
        self.setVisible(bool(claims))
        if claims:
            when = datetime.fromtimestamp(claims[0].folder.stat().st_mtime)
            self.text.setText(f"There is unsaved work from {when:%d %B, %H:%M}.")

    def drop(self, claim: Claim) -> None:
        self._offer([other for other in self.claims if other is not claim])

    def skip(self) -> None:
        self.claims[0].lock.unlock()
        self.drop(self.claims[0])

    def _ask(self) -> None:
        claim = self.claims[0]

        def erase() -> None:
            self.drop(claim)
            claim.erase()

        ask(self, "Discard this work? It cannot be brought back.", "Discard", erase)
