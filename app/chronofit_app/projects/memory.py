"""What the window remembers between starts: its layout, recent projects and figure style."""

import os
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from PySide6.QtCore import QSettings

MOST_RECENT = 10


def users_home() -> Path:
    """The folder for the memory and for autosave."""
    return Path(os.environ.get("CHRONOFIT_HOME") or user_data_path("chronofit", appauthor=False))


class Memory:
    """Without a home, it lasts as long as the window and touches no file."""

    def __init__(self, home: Path | None) -> None:
        self._file = home and QSettings(str(home / "window.ini"), QSettings.Format.IniFormat)
        self._values: dict[str, Any] = {}

    def get(self, key: str, kind: type) -> Any:
        value = self._file.value(key) if self._file else self._values.get(key)
        return value if isinstance(value, kind) else kind()

    def set(self, key: str, value: object) -> None:
        self._values[key] = value
        if self._file:
            self._file.setValue(key, value)
            self._file.sync()

    @property
    def recent(self) -> list[Path]:
        return [Path(line) for line in self.get("recent", str).splitlines()]

    def add_recent(self, path: Path) -> None:
        paths = list(dict.fromkeys([path.absolute(), *self.recent]))
        self.set("recent", "\n".join(map(str, paths[:MOST_RECENT])))
