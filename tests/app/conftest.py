import threading

import pytest

from chronofit.catalogue import ANALYSES
from chronofit_app.window import Window


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Takes the place of the user's autosave, layout and recent files, in subprocesses too."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("CHRONOFIT_HOME", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """SSRT is the quick job of these tests, which do not wait for it to be compiled."""
    ANALYSES["ssrt"].warm()


@pytest.fixture
def window(qtbot, home):
    """The main window with its engine loaded. Closing it must leave no thread behind."""
    before = set(threading.enumerate())
    opened = Window(home)
    qtbot.addWidget(opened)
    opened.resize(1366, 768)
    opened.show()
    qtbot.waitUntil(opened.welcome.example.isEnabled, timeout=60_000)
    yield opened
    opened.close()
    left = [thread.name for thread in set(threading.enumerate()) - before]
    assert not [name for name in left if name.startswith("chronofit")]
