"""Icons and the manual."""

from pathlib import Path

FOLDER = Path(__file__).parent
