"""Which files and sheets hold the trials."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.core.words import count, listed, natural_order
from chronofit.trials.importing import limits
from chronofit.trials.importing.formats import NO_ROWS, SUFFIXES, read_file
from chronofit.trials.importing.layouts import recognise, recognise_headerless, suggests
from chronofit.trials.importing.raw import Raw, stack, stem_of
from chronofit.trials.importing.sheets import Sheet, from_frame
from chronofit.trials.importing.variables import FEWEST_TRIALS
from chronofit.trials.inputs import Inputs

Place = str | os.PathLike[str]
Data = pd.DataFrame | Place | Sequence[Place]

_TOO_MUCH = "Together the files have {}."
_EXPORTED = {"settings.json", "project.chronofit"}
_PEOPLE_TABLE = r"participants?|subjects|demographics"
_EVENTS = re.compile(r"_(events|beh)\.tsv")
_BIDS_EXTRAS = re.compile(r"/phenotype/[^/]+$|_(scans|sessions)\.tsv$|\.json$")


def load(
    data: Data, on_advance: Callable[[float], None] = lambda share: None, encoding: str = ""
) -> Raw:
    """Read every table of trials in a frame, in files or in folders, and stack them."""
    if isinstance(data, pd.DataFrame):
        if data.empty:
            raise Refusal("The table has no rows.")
        on_advance(1.0)
        return stack([from_frame(data)], "data")
    places = [Path(data)] if isinstance(data, str | os.PathLike) else list(map(Path, data))
    exports: list[str] = []
    named = _paths(places, exports)
    paths = list({path.resolve(): path for path in named}.values())
    sheets: list[Sheet] = []
    twice = len(named) - len(paths)
    notes = [f"Read only once {count(twice, 'file')} that would be loaded twice."] if twice else []
    if exports:
        notes.append(f"Passed over the results exported to {listed(exports)}.")
    failed: dict[Path, str] = {}
    rows = cells = 0
    for path in paths:
        checkpoint()
        try:
            for sheet in read_file(path, encoding):
                sheets.append(sheet)
                rows, cells = rows + len(sheet), cells + len(sheet) * len(sheet.cells)
        except Refusal as refusal:
            notes.append(str(refusal))
            failed[path] = str(refusal)
        limits.check_total(rows, cells, _TOO_MUCH)
        on_advance(1 / len(paths))
    if not sheets:
        raise Refusal(" ".join(notes[-3:]))
    people = [sheet for sheet in sheets if _lists_people(sheet)]
    chosen = _with_trials([sheet for sheet in sheets if sheet not in people] or sheets)
    # Stacked, every row has a cell for each column of any file.
    rows, names = (
        sum(map(len, chosen)),
        {name.casefold() for sheet in chosen for name in sheet.columns},
    )
    limits.check_total(rows, rows * len(names), _TOO_MUCH)
    others = [sheet for sheet in sheets if sheet not in chosen]
    people = [sheet for sheet in people if sheet not in chosen]
    if unused := [sheet.title for sheet in others if sheet not in people[:1]]:
        notes.append(f"Found no trials like the rest in {count(len(unused), 'table')}: "
                     f"{listed(unused)}.")  # fmt: skip
    name = places[0].resolve() if len(places) == 1 else places[0].resolve().parent
    raw = stack(list(chosen), stem_of(name), notes, people[0].path if people else None)
    read = {sheet.path for sheet in chosen}
    for sheet in others:
        if sheet.path not in read and sheet not in people:
            failed[sheet.path] = f"{sheet.path.name} has no table like the other files'."
    return replace(
        raw,
        inputs=Inputs.of([*places, *(sheet.path for sheet in chosen)], named),
        places=tuple(places),
        encoding=encoding,
        unread=_missed(failed, read),
        other_cells=sum(len(one) * len(one.cells) for one in others if one.path in read),
    )


def _lists_people(sheet: Sheet) -> bool:
    """A table of participants may hold summaries, such as a mean RT, and is still not trials."""
    if not re.fullmatch(_PEOPLE_TABLE, stem_of(sheet.path), re.IGNORECASE):
        return False
    ids = [cells for name, cells in sheet.columns.items() if suggests(name, "participant")]
    return not _is_timed(sheet) or any(len(set(cells)) > len(sheet) / 2 for cells in ids)


def _missed(failed: Mapping[Path, str], read: Iterable[Path]) -> dict[str, str]:
    """Of the files that gave no trials, those that are named like the files that did."""

    def pattern(path: Path) -> str:
        return re.sub(r"\d+", "0", path.name.casefold())

    patterns = set(map(pattern, read)) if failed else set()
    suffixes = {Path(name).suffix for name in patterns} - {".txt", ".json"}
    return {
        stem_of(path): reason
        for path, reason in failed.items()
        if NO_ROWS not in reason
        if pattern(path) in patterns or ("cannot be read" in reason and path.suffix in suffixes)
    }


def _paths(places: Sequence[Path], exports: list[str]) -> list[Path]:
    if not places:
        raise Refusal("Name at least one file or folder of data.")
    files: list[Path] = []
    for place in places:
        if place.is_dir():
            within = list(islice(_walk(place, exports), limits.MOST_FILES + 1))
            if not within:
                raise Refusal(f"The folder {place} has no data files ({', '.join(SUFFIXES)}).")
            if any(_EVENTS.search(path.name) for path in within):
                within = [path for path in within if not _BIDS_EXTRAS.search(path.as_posix())]
            files += sorted(within, key=lambda path: natural_order(str(path)))
        elif place.exists():
            files.append(place)
        else:
            raise Refusal(f"There is no file or folder {place}.")
        if len(files) > limits.MOST_FILES:
            raise Refusal(f"There are more than the limit of {limits.MOST_FILES:,} data files.")
    return files


def _walk(folder: Path, exports: list[str]) -> Iterator[Path]:
    """Subfolders of exported results are not entered, and are added to `exports`."""
    for root, folders, files in os.walk(folder):
        checkpoint()
        if Path(root) != folder and set(files) >= _EXPORTED:
            exports.append(Path(root).name)
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        names = [name for name in files if not name.startswith((".", "~$"))]
        # A BIDS folder also holds images, recordings and their descriptions.
        events = [name for name in names if _EVENTS.search(name)]
        for name in events or names:
            if name.lower().removesuffix(".gz").endswith(SUFFIXES):
                yield Path(root, name)


def _with_trials(sheets: Sequence[Sheet]) -> dict[Sheet, None]:
    """Every table with an RT column; failing that, those like the likeliest one."""
    timed = [sheet for sheet in sheets if _is_timed(sheet)]
    rows: Counter[object] = Counter()
    for sheet in sheets:
        rows[_form(sheet)] += len(sheet)

    def merit(sheet: Sheet) -> tuple[bool, int]:
        answered = any(suggests(name, "response", "correct") for name in sheet.header)
        known = recognise_headerless(sheet.name, "o" * len(sheet.cells))[0].sheet
        return answered or bool(known), rows[_form(sheet)]

    lead = max(sheets, key=merit)
    timed_rows = sum(map(len, timed))
    named = lead.header or (lead.name and timed_rows >= FEWEST_TRIALS)
    if timed and (named or timed_rows * 5 > rows[_form(lead)]):
        # A table with most of the same columns has trials too, and may call its RT otherwise.
        usual = {name.casefold() for name in max(timed, key=len).header}
        chosen = set(timed)
        return dict.fromkeys(
            sheet
            for sheet in sheets
            if sheet in chosen
            or len(usual.intersection(map(str.casefold, sheet.header))) >= max(2, 0.6 * len(usual))
        )
    return dict.fromkeys(sheet for sheet in sheets if _form(sheet) == _form(lead))


def _is_timed(sheet: Sheet) -> bool:
    layout = recognise(*sheet.header)
    return "rt_ms" in layout.names or any(suggests(name, "rt_ms") for name in sheet.header)


def _form(sheet: Sheet) -> object:
    names = frozenset(name.casefold() for name in sheet.header if name)
    variable = re.sub(r"\d+", "", sheet.name)
    return names or (variable if sheet.path.suffix == ".mat" else "", len(sheet.columns))
