"""Where the standalone application starts."""

import multiprocessing
import os
import sys

from platformdirs import user_cache_path

from chronofit_app.launch import main

multiprocessing.freeze_support()
# A worker process sets its libraries up afresh, since their path is taken back below.
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

# The browser that shows a report must not load this application's libraries.
for name in ("QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
    os.environ.pop(name, None)
if sys.platform == "linux":
    os.environ["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH_ORIG", "")

# PyInstaller names a temporary folder, which makes every start list the system's fonts again.
os.environ["MPLCONFIGDIR"] = str(user_cache_path("chronofit") / "matplotlib")

sys.exit(main())
