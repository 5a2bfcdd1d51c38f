"""A screen of its own and a user without rights, on which check.py works the real window."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PATIENCE_S = 300
NOBODY = 65534


class Desktop:
    """Programs get a new home and a read-only working folder. Root runs them as `nobody`."""

    def __init__(self, folder: Path, display: str) -> None:
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(parents=True)
        self._user: dict[str, Any] = {}
        if os.getuid() == 0:
            self._user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(self.home, NOBODY, NOBODY)
        # A stand-in for the browser, which writes down the environment that it was given.
        browser = folder / "xdg-open"
        browser.write_text('#!/bin/sh\nenv >"$HOME/browser.txt"\n')
        browser.chmod(0o755)
        self._environment = {
            "DISPLAY": display,
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PATH": f"{folder}:/usr/bin:/bin",
        }

    def _options(self, where: str) -> dict[str, Any]:
        (self.folder / where).mkdir(0o555, exist_ok=True)
        return {"cwd": self.folder / where, "env": self._environment, **self._user}

    def run(self, *words: str | Path) -> str:
        options = self._options("terminal")
        return str(
            subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, **options).stdout
        )

    @contextmanager
    def window(self, name: str, *words: str | Path) -> Iterator[int]:
        """Yields the process's id, and leaves NAME.log and the last view as NAME.png."""
        log = self.folder / f"{name}.log"
        with log.open("w") as stream:
            program = subprocess.Popen(words, stdout=stream, stderr=stream, **self._options(name))
        try:
            self.until("Chronofit")
            yield program.pid
        finally:
            self.photograph(name)
            program.kill()
            program.wait()
        assert "Traceback" not in log.read_text(), f"See {log}."

    def do(self, *words: str) -> str:
        """xdotool, which complains while no window has the focus."""
        command, environment = ["xdotool", *words], self._environment
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    def until(self, title: str, *action: str) -> None:
        """Repeat an action, which a grey button ignores, until the front window has this title."""

        def there() -> bool:
            if title in self.do("getwindowfocus", "getwindowname"):
                return True
            if action:
                self.do(*action, "sleep", "2")
            return False

        wait(there, f"a window called '{title}'")

    def photograph(self, name: str) -> None:
        time.sleep(2)
        self.run("import", "-window", "root", self.home / f"{name}.png")


def wait(ready: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not ready():
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(1)


def settle(process: int) -> float:
    """Wait until the process is idle, and give the seconds of CPU that it has used."""

    def used() -> float:
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def idle() -> bool:
        before = used()
        time.sleep(5)
        return used() - before < 0.1

    wait(idle, "the program to finish its work")
    return used()


@contextmanager
def screen() -> Iterator[str]:
    """The name of a new X display with a window manager."""
    words = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        "1366x768x24",
    ]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=quiet, text=True) as server:
        try:
            assert server.stdout
            display = f":{int(server.stdout.readline())}"
            subprocess.Popen(
                ["openbox"], env=os.environ | {"DISPLAY": display}, stdout=quiet, stderr=quiet
            )
            yield display
        finally:
            server.terminate()
