"""Text as UTF-8, whatever encoding its file has."""

import codecs
import re
from dataclasses import dataclass

from chronofit.core.errors import Refusal

ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
    "mac_roman": "Western European (Mac)",
}
"""Those that are offered. Any other that Python knows can be named."""
_GUESSED = ["utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932", "gb18030"]
_NOT_ASCII = re.compile(
    rb"(?<![^\s,;\"])(?=[^\s,;\"]{0,60}[\x80-\xff])[^\s,;\"]{1,60}(?![^\s,;\"])"
)


@dataclass(frozen=True)
class Decoding:
    """How a file that is not Unicode was read."""

    encoding: str
    word: bytes
    """One that is not ASCII, from which a user can tell whether the encoding is right."""


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        examples = ", ".join(f"{key} ({title})" for key, title in ENCODINGS.items())
        raise Refusal(f"--encoding does not take '{name}'. It takes, say: {examples}.") from None


def as_utf8(data: bytes, encoding: str) -> tuple[bytes, Decoding | None]:
    """Unicode is read as such, whatever encoding is named for the files beside it."""
    if b"\0" not in data and (data.isascii() or data.decode(errors="ignore").encode() == data):
        return data.removeprefix(codecs.BOM_UTF8), None
    if not encoding or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        from charset_normalizer import from_bytes

        allowed = _GUESSED if b"\0" in data else _GUESSED[3:]
        best = from_bytes(
            data, cp_isolation=allowed, threshold=1, preemptive_behaviour=False
        ).best()
        encoding = best.encoding if best else "latin_1"
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise Refusal(f"it is not text in the encoding {encoding}") from None
    if "\0" in text:
        raise Refusal("it is damaged, or is not text, a workbook, or an SPSS, R or MATLAB file")
    words = [] if b"\0" in data else _NOT_ASCII.findall(data[:200_000])[:200]
    word = max(words, key=lambda word: sum(byte > 127 for byte in word), default=b"")
    return text.removeprefix("\ufeff").encode(), None if b"\0" in data else Decoding(encoding, word)
