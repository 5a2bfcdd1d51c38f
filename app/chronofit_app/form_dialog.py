"""A form in a dialog."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from chronofit_app.form import Form
from chronofit_app.widgets import STRETCH, closing_buttons, column, label, scrolling


class FormDialog(QDialog):
    """A form with one action, which is greyed out with the reason while it cannot be done."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        verb: str,
        form: Form,
        *above: QWidget,
        unmet: Callable[[], str] = str,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form, self._unmet, self.problem = form, unmet, label()
        buttons, self.go = closing_buttons(self, verb)
        self.setLayout(
            column(*above, scrolling(column(form, STRETCH)), self.problem, buttons, margin=10)
        )
        self.resize(460, 440)
        form.changed.connect(self.check)
        self.check()

    def check(self) -> None:
        self.problem.setText(self._unmet() or self.form.problem())
        self.go.setEnabled(not self.problem.text())
