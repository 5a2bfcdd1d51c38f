"""What the window shows before there are data."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame

from chronofit_app.importing import Importer
from chronofit_app.widgets import STRETCH, button, column, label, row
from chronofit_resources import FOLDER


class Welcome(QFrame):
    def __init__(self, importer: Importer) -> None:
        super().__init__()
        logo, title = label(), label("Drop your data here", bold=True)
        logo.setPixmap(QIcon(str(FOLDER / "icons" / "chronofit.svg")).pixmap(72))
        title.setStyleSheet(f"font-size: {2 * self.font().pointSizeF()}pt")
        hint = label(
            "A trial table, the files from your experiment software, or a whole folder.", quiet=True
        )
        for text in (logo, title, hint):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.example = button("Try the example", tip="A simulated selective-stopping study.")
        self.example.setEnabled(False)
        files = button("Open files…", importer.choose_files)
        files.setDefault(True)
        folder = button("Open a folder…", importer.choose_folder)
        self.project = button("Open a project…")
        choices = row(STRETCH, files, folder, self.project, self.example, STRETCH)
        layout = column(STRETCH, logo, title, hint, choices, STRETCH, margin=40)
        layout.setSpacing(14)
        self.setLayout(layout)
