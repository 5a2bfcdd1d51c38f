"""From the files that experiment software writes to the trial table.

files -> `Sheet`s -> one `Raw` table -> a `Recipe`, part given and part guessed -> `Trials`
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from chronofit.trials.importing.reading import Imported, Reading, interpret
from chronofit.trials.importing.recipe import Recipe, load_recipe, recipe_from
from chronofit.trials.importing.sources import Data, Place, load

__all__ = [
    "Data",
    "Imported",
    "Reading",
    "Recipe",
    "import_data",
    "interpret",
    "load",
]

Pairs = Mapping[Any, Any] | None


def import_data(
    data: Data,
    *,
    map: Pairs = None,
    keep: Pairs = None,
    drop: Pairs = None,
    no_response: Pairs = None,
    ignore: Pairs = None,
    units: Pairs = None,
    types: Pairs = None,
    scores: Pairs = None,
    assume: Pairs = None,
    encoding: str | None = None,
    recipe: Place | Mapping[str, Any] | None = None,
    join: Place | pd.DataFrame | None = None,
    on_advance: Callable[[float], None] = lambda share: None,
) -> Imported:
    """Read a DataFrame, files or folders, or refuse with the option that would settle a doubt.

    The options from `map` to `encoding` are the fields of `Recipe`, and override those of a saved
    `recipe`. `join` is a table with a row for each participant.
    """
    filters = {"keep": keep, "drop": drop, "no_response": no_response, "ignore": ignore}
    meanings = {"units": units, "types": types, "scores": scores, "assume": assume}
    saved = Recipe() if recipe is None else load_recipe(recipe)
    given = saved | recipe_from({"map": map, **filters, **meanings, "encoding": encoding})
    raw = load(data, on_advance, given.encoding)
    people = join if isinstance(join, pd.DataFrame) else Path(join) if join else raw.people_table
    reading = interpret(raw, given, people)
    return reading.accepted()
