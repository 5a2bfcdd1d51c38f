"""A figure's words, ranges and size, beside a preview of the file."""

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from chronofit.core.figures import Figure
from chronofit.output.figure_file import draw
from chronofit.output.figure_style import Lettered, Style, Subject, Wording
from chronofit.settings import as_texts
from chronofit_app.background import Background
from chronofit_app.form import Form
from chronofit_app.widgets import STRETCH, Combo, column, label, row

PREVIEW = QSize(560, 440)
PAGE_WIDTH, PANEL_HEIGHT = 180.0, 65.0
"""In mm."""


class FigureDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        figure: Figure,
        layouts: Mapping[str, Subject],
        style: Style,
        worker: Background,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._layouts: dict[str, Subject] = {"This figure alone": figure, **layouts}
        self._style, self._worker = style, worker
        self.form = Form(Wording, Style)
        self.form.setMinimumWidth(320)
        self.layout_choice = Combo("Layout")
        self.layout_choice.addItems(list(self._layouts))
        self.layout_choice.setEnabled(bool(layouts))
        self.preview, self.problem = label(), label()
        self.preview.setFixedSize(PREVIEW)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setAccessibleName("Preview")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.copy = buttons.addButton("Co&py", QDialogButtonBox.ButtonRole.ActionRole)
        self.save = buttons.addButton("&Save…", QDialogButtonBox.ButtonRole.ActionRole)
        buttons.rejected.connect(self.reject)
        options = column(self.layout_choice, self.form, self.problem, STRETCH)
        self.setLayout(column(row(options, self.preview), buttons, margin=10))
        self.save.setDefault(True)
        self.form.changed.connect(self._redraw)
        self.layout_choice.currentIndexChanged.connect(self._switch)
        self.finished.connect(worker.cancel)
        self.form.set_texts(as_texts(style) | as_texts(Wording.of(figure)))

    @property
    def _subject(self) -> Subject:
        return self._layouts[self.layout_choice.currentText()]

    def _switch(self) -> None:
        """Each layout has its own words and size. Lettered panels keep the words that they have."""
        subject, style = self._subject, self._style
        if isinstance(subject, Figure):
            wording = Wording.of(subject)
        elif isinstance(subject, Lettered):
            height = min(PANEL_HEIGHT * subject.grid[1], 1000)
            wording, style = Wording(), replace(style, width=PAGE_WIDTH, height=height)
        else:
            wording, style = Wording.of(subject[0][1]), replace(style, width=PAGE_WIDTH)
        for name in as_texts(wording):
            self.form.editors[name].setEnabled(not isinstance(subject, Lettered))
        self.preview.setText("Drawing…")
        size = {name: as_texts(style)[name] for name in ("width", "height")}
        self.form.set_texts(as_texts(wording) | size)

    def choice(self) -> tuple[Subject, Style]:
        (wording, style), subject = self.form.values(), self._subject
        if isinstance(subject, Lettered):
            return subject, style
        if isinstance(subject, Figure):
            return wording.applied(subject), style
        return [(name, wording.applied(figure)) for name, figure in subject], style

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
