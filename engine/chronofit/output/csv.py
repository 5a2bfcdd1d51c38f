"""Tables as text that spreadsheets read as data and never as formulas."""

from pathlib import Path

import pandas as pd

_FORMULA = r"^(?![+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)(?=\s*[=+\-@]|[\t\r])"


def _inert(texts: "pd.Index[str]") -> "pd.Index[str]":
    """An apostrophe goes before text that a spreadsheet would run. Numbers stay as they are."""
    return texts.str.replace(_FORMULA, "'", regex=True)


def table_text(frame: pd.DataFrame, separator: str = ",") -> str:
    """Numbers are written in full, so that they read back exactly."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]).columns:
        codes, texts = frame[name].astype("str").factorize()
        safe[name] = _inert(pd.Index(texts, dtype="str")).append(pd.Index([""])).to_numpy()[codes]
    safe.columns = _inert(frame.columns.astype("str"))
    return safe.to_csv(index=False, sep=separator, lineterminator="\n")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    text = table_text(frame)
    # Excel needs the byte-order mark to show accents, and plain text is safest without it.
    path.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig", newline="")
