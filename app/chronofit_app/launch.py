"""The `chronofit` command: a verb goes to the command line, anything else opens the window."""

import gc
import io
import os
import sys

from chronofit_app.system import missing_libraries

VERBS = ("run", "import", "simulate", "report", "list")


def _write_utf8() -> None:
    """Windows would redirect output in a code page, which has no χ, and perhaps no Ł."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def main() -> int:
    _write_utf8()
    words = sys.argv[1:]
    if words and (words[0] in VERBS or words[0].startswith("-")):
        from chronofit import cli

        return cli.main(words)
    if problem := missing_libraries(os.environ):
        print(f"chronofit: {problem}", file=sys.stderr)
        return 2
    gc.disable()  # Imports leave no garbage, and the application then collects by its own timer.
    from chronofit.trials.inputs import with_wildcards_expanded
    from chronofit_app.application import create_application
    from chronofit_app.projects.memory import users_home
    from chronofit_app.window import Window

    application = create_application()
    window = Window(users_home())
    window.errors.install()
    application.file_opened.connect(window.open)
    window.show()
    if words:
        window.open(with_wildcards_expanded(words))
    return application.exec()
