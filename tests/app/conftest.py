import threading

import pytest

from chronofit_app.window import Window


@pytest.fixture
def window(qtbot):
    """The main window with its engine loaded. Closing it must leave no thread behind."""
    before = set(threading.enumerate())
    opened = Window()
    qtbot.addWidget(opened)
    opened.resize(1366, 768)
    opened.show()
    qtbot.waitUntil(opened.welcome.example.isEnabled, timeout=60_000)
    yield opened
    opened.close()
    left = [thread.name for thread in set(threading.enumerate()) - before]
    assert not [name for name in left if name.startswith("chronofit")]
