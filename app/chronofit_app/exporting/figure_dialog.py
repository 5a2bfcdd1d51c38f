"""A figure's words, ranges and size, beside a preview of the file."""

from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QWidget

from chronofit.core.figures import Figure
from chronofit.output.figure_style import Panels, Style, Wording, draw
from chronofit.settings import as_texts
from chronofit_app.background import Background
from chronofit_app.form import Form
from chronofit_app.widgets import STRETCH, column, label, row

PREVIEW = QSize(560, 440)
PAGE_WIDTH = "180"


class FigureDialog(QDialog):
    def __init__(
        self, parent: QWidget, figure: Figure, everyone: Panels, style: Style, worker: Background
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._figure, self._everyone, self._style, self._worker = figure, everyone, style, worker
        self.form = Form(Wording, Style)
        self.form.setMinimumWidth(320)
        self.sheet = QCheckBox("&All participants on one sheet")
        self.sheet.setEnabled(len(everyone) > 1)
        self.preview, self.problem = label(), label()
        self.preview.setFixedSize(PREVIEW)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setAccessibleName("Preview")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.copy = buttons.addButton("Co&py", QDialogButtonBox.ButtonRole.ActionRole)
        self.save = buttons.addButton("&Save…", QDialogButtonBox.ButtonRole.ActionRole)
        buttons.rejected.connect(self.reject)
        options = column(self.form, self.sheet, self.problem, STRETCH)
        self.setLayout(column(row(options, self.preview), buttons, margin=10))
        self.save.setDefault(True)
        self.form.changed.connect(self._redraw)
        self.sheet.toggled.connect(self._switch)
        self.finished.connect(worker.cancel)
        self.form.set_texts(as_texts(style) | as_texts(Wording.of(figure)))

    def _switch(self, sheet: bool) -> None:
        """Participants' figures may be worded otherwise than the group's."""
        wording = Wording.of(self._everyone[0][1] if sheet else self._figure)
        width = PAGE_WIDTH if sheet else as_texts(self._style)["width"]
        self.preview.setText("Drawing…")
        self.form.set_texts(as_texts(wording) | {"width": width})

    def choice(self) -> tuple[Figure | Panels, Style]:
        wording, style = self.form.values()
        if self.sheet.isChecked():
            return [(name, wording.applied(own)) for name, own in self._everyone], style
        return wording.applied(self._figure), style

    def _redraw(self) -> None:
        problem = self.form.problem()
        self.problem.setText(problem)
        self.copy.setEnabled(not problem)
        self.save.setEnabled(not problem)
        if problem:
            return
        (subject, style), ratio = self.choice(), self.devicePixelRatioF()
        dpi = round(1.5 * ratio * PREVIEW.width() * 25.4 / max(style.width, style.height))

        def work() -> QImage:
            small = replace(style, format="png", dpi=min(dpi, 300))
            image = QImage.fromData(draw(subject, small))
            keep, smooth = (
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            image = image.scaled(PREVIEW * ratio, keep, smooth)
            image.setDevicePixelRatio(ratio)
            return image

        self._worker.request(work, self._show, self.preview.setText)

    def _show(self, image: QImage) -> None:
        self.preview.setPixmap(QPixmap.fromImage(image))
