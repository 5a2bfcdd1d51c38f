"""Which conditions of a fit's parameters occur together, read from the trials that it fitted."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice, permutations, product
from typing import Any

import numpy as np

from chronofit.core.errors import Refusal
from chronofit.designs.design import Design, cells_of
from chronofit.designs.formula import Variable
from chronofit.planning.simulation import MOST_CONDITIONS
from chronofit.trials.table import Trials

Variables = tuple[Variable, ...]
MOST_ORDERS = 6
_STIMULUS = [
    (Variable("stimulus", function, factor),)
    for function in ("", "abs")
    for factor in (True, False)
]
"""What an automatic design may follow."""


def combinations(
    conditions: Mapping[str, tuple[str, ...]], settings: Any, trials: Trials
) -> dict[str, dict[str, str]]:
    """Under a title for each, the condition of every parameter. `conditions` lists each one's."""
    trials = trials.take(trials.kept)
    followed = {
        name: variables
        for name, levels in conditions.items()
        if levels != ("",) and (variables := _followed(name, levels, settings, trials))
    }
    every = tuple(dict.fromkeys(item for variables in followed.values() for item in variables))
    trials = _complete(trials, every)
    joint, names = cells_of(trials, every), {}
    for name, variables in followed.items():
        cells = cells_of(trials, variables)
        names[name] = np.array(cells.names)[cells.of_trial[joint.first]].tolist()
    occurring = {
        title: {name: levels[place] for name, levels in names.items()}
        for place, title in enumerate(_titles(trials, every))
        if all(levels[place] in conditions[name] for name, levels in names.items())
    }
    # What follows no column, as a delay's bin does, is crossed with the rest.
    rest = {name: levels for name, levels in conditions.items() if name not in followed}
    factors, combined = list(dict.fromkeys(rest.values())), {}
    for title, *levels in islice(product(occurring, *factors), MOST_CONDITIONS + 1):
        others = {name: levels[factors.index(factor)] for name, factor in rest.items()}
        combined[", ".join(filter(None, [title, *levels]))] = occurring[title] | others
    if len(combined) > MOST_CONDITIONS:
        raise Refusal(f"This fit has more than {MOST_CONDITIONS} conditions.")
    return combined


def _complete(trials: Trials, variables: Variables) -> Trials:
    known = [item.read(trials).codes >= 0 for item in variables]
    return trials.take(np.all(known, axis=0)) if known else trials


def _titles(trials: Trials, variables: Variables) -> list[str]:
    """Of each combination of levels. A name that two columns share says whose it is."""
    cells = cells_of(trials, variables)
    uses = Counter(name for item in cells.variables for name in item.names)
    alone = len(variables) == 1

    def words(trial: int) -> Iterator[str]:
        for item in cells.variables:
            label = item.label(item.codes[trial], alone)
            yield f"{item.variable.name} {label}" if uses[label] > 1 else label

    return [", ".join(words(trial)) for trial in cells.first]


def _followed(name: str, levels: tuple[str, ...], settings: Any, trials: Trials) -> Variables:
    """The variables whose combinations these are: of its own design, or else of any in the fit."""
    designs = {key: it.variables for key, it in vars(settings).items() if isinstance(it, Design)}
    further = tuple(Variable(it, factor=True) for it in getattr(settings, "conditions", ()))
    automatic = _STIMULUS if trials.has("stimulus") else []
    # Numbered parameters, such as advantage_2, share one setting.
    key = name if hasattr(settings, name) else name.rpartition("_")[0]
    if key in designs:
        candidates = [designs[key], *automatic]
    else:
        candidates = list(automatic) if hasattr(settings, key) else []
    # EZ's conditions are those of all designs together, in any order.
    candidates += [*designs.values(), *automatic, further]
    for stimulus in [(), *automatic]:
        parts = dict.fromkeys(filter(None, [*designs.values(), stimulus]))
        candidates += [sum(order, ()) for order in islice(permutations(parts), MOST_ORDERS)]
    for variables in (tuple(dict.fromkeys(it)) for it in candidates if it):
        for tried in (variables, tuple(dict.fromkeys(variables + further))):
            if set(levels) <= set(cells_of(_complete(trials, tried), tried).names):
                return tried
    return ()
