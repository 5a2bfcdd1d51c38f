import sys

import pytest

from chronofit_app import system

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks Qt's libraries")


def test_a_missing_library_gets_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr(system, "_loads", lambda name: "xcb-cursor" not in name)
    monkeypatch.setattr(system.shutil, "which", lambda name: name == "apt-get")
    assert system.missing_libraries({"DISPLAY": ":0"}).endswith("apt-get install libxcb-cursor0")
    assert system.missing_libraries({"QT_QPA_PLATFORM": "offscreen"}) == ""


def test_no_display_points_to_the_command_line(monkeypatch):
    monkeypatch.setattr(system, "_loads", lambda name: True)
    assert "chronofit run" in system.missing_libraries({})
