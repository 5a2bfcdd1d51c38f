"""Installed fonts for letters that the bundled one lacks, such as Chinese, Japanese and Korean."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from unicodedata import east_asian_width

import matplotlib
from fontTools.ttLib import TTFont
from matplotlib.font_manager import findSystemFonts
from matplotlib.ft2font import FT2Font

BUNDLED = Path(matplotlib.get_data_path(), "fonts", "ttf")
"""The folder of DejaVu Sans, which has Latin, Greek and Cyrillic letters."""

_USUAL = re.compile(r"msyh|yugothr|malgun|arial unicode|notosans|sourcehansans|wqy|droidsans", re.I)
_STYLED = re.compile(r"bold|bd\.|black|heavy|light|thin|medium|italic|oblique|mono", re.I)
_NO_LETTERS = re.compile(r"emoji|last ?resort", re.I)


@cache
def _bundled_letters() -> frozenset[int]:
    return frozenset(FT2Font(str(BUNDLED / "DejaVuSans.ttf")).get_charmap())


@cache
def _installed() -> list[Path]:
    """Plain faces of the usual sans-serif families come first."""
    paths = [path for path in map(Path, findSystemFonts()) if not _NO_LETTERS.search(path.name)]
    return sorted(
        paths, key=lambda path: (bool(_STYLED.search(path.name)), not _USUAL.match(path.name), path)
    )


def wide_letters(text: str) -> int:
    """How many of its letters are squares, twice as wide as Latin ones."""
    return sum(east_asian_width(letter) in "WF" for letter in text)


def lacking(text: str) -> frozenset[str]:
    """The letters of this text that the bundled font does not have."""
    return frozenset(
        letter
        for letter in set(text)
        if letter.isprintable() and not letter.isascii() and ord(letter) not in _bundled_letters()
    )


@cache
def is_truetype(path: Path) -> bool:
    """Whether its outlines are TrueType's, and not PostScript's, which PDF embeds differently."""
    with TTFont(path, fontNumber=0, lazy=True) as font:
        return "glyf" in font


@lru_cache(maxsize=8)
def _opened(path: Path) -> FT2Font:
    return FT2Font(str(path))


@lru_cache(maxsize=64)
def fonts_for(letters: frozenset[str], *, truetype: bool = False) -> Mapping[str, Path]:
    """The first installed font that has each letter. A letter that none has is absent."""
    fonts: dict[str, Path] = {}
    for path in _installed() if letters else ():
        try:
            font = _opened(path)
        except (OSError, RuntimeError):
            continue
        present = [it for it in letters - fonts.keys() if font.get_char_index(ord(it))]
        if present and font.scalable and (not truetype or is_truetype(path)):
            fonts |= dict.fromkeys(present, path)
        if len(fonts) == len(letters):
            break
    return fonts
