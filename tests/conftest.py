import os
import shutil
from importlib.metadata import distribution
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keeps the tests' receipts and rescued results out of the user's own folders."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHRONOFIT_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=os.name == "nt")
def _font(tmp_path_factory):
    """On Windows, Qt without a screen has no font but those that it is given."""
    folder = tmp_path_factory.mktemp("fonts")
    fonts = Path(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf"))
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        shutil.copy(fonts / name, folder)
    os.environ.setdefault("QT_QPA_FONTDIR", str(folder))


@pytest.fixture(scope="session")
def shared():
    """Real data and outside reference values, which are other people's and not in the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs the real data and reference values in ../shared")
    return folder
