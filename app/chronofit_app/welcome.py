"""What the window shows before there are data."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from chronofit_app.importing import Importer
from chronofit_app.widgets import STRETCH, button, column, label, row


class Welcome(QFrame):
    def __init__(self, importer: Importer) -> None:
        super().__init__()
        self.setStyleSheet(
            "Welcome { border: 2px dashed palette(mid); border-radius: 12px; margin: 24px }"
        )
        title = label("Drop your data here", bold=True)
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 2)
        title.setFont(font)
        hint = label("A trial table, the files from your experiment software, or a whole folder.")
        for text in (title, hint):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.example = button(
            "Try the example", lambda: None, "A simulated selective-stopping study."
        )
        self.example.setEnabled(False)
        files = button("Open files…", importer.choose_files)
        folder = button("Open a folder…", importer.choose_folder)
        self.project = button("Open a project…", lambda: None)
        choices = row(STRETCH, files, folder, self.project, self.example, STRETCH)
        layout = column(STRETCH, title, hint, choices, STRETCH, margin=40)
        layout.setSpacing(14)
        self.setLayout(layout)
