"""Takes the README's picture of the window. Run it on a display of at least 1366x768.

python -m tests.benchmarks.screenshot
"""

from PySide6.QtCore import QEventLoop, QTimer

from chronofit_app.application import create_application
from chronofit_app.window import Window
from chronofit_resources import FOLDER


def wait(ms):
    loop = QEventLoop()
    QTimer.singleShot(ms, loop.quit)
    loop.exec()


def until(ready):
    while not ready():
        wait(50)


if __name__ == "__main__":
    application = create_application()
    window = Window()
    window.resize(1366, 740)
    window.show()
    until(lambda: window.engine.ready)
    window.welcome.example.click()
    until(window.settings_panel.run.isEnabled)
    window.settings_panel.run.click()
    until(lambda: not window.queue.entries[0].active)
    window.results.open_tab("MMS")
    wait(1000)
    window.grab().save(str(FOLDER / "manual" / "window.png"))
    window.close()
