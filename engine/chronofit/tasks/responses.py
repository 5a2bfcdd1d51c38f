"""Which of the responses in a table are the alternatives of the task."""

from collections.abc import Sequence

import numpy as np

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.designs.formula import Variable
from chronofit.trials.table import Trials

OTHER_KEYS = 0.05
"""Up to this share of further responses, a task still has two alternatives."""
FEWEST_ERRORS = 5


def lacks_choices(trials: Trials) -> str:
    given = trials.has("response") or trials.has("correct")
    return "" if given else "Needs a column for response or accuracy."


def unusual(choice: Ints, condition: Ints) -> int:
    """How many choices are not the commonest one of their condition."""
    counts = np.zeros((condition.max() + 1, choice.max() + 1), dtype=np.int64)
    np.add.at(counts, (condition, choice), 1)
    return len(choice) - int(counts.max(axis=1).sum())


class Responses:
    """`counts` are of the go trials that screening kept."""

    def __init__(self, trials: Trials) -> None:
        if lacking := trials.lacking("response"):
            raise Refusal(lacking)
        levels = Variable("response", factor=True).read(trials)
        self.names, self.codes = levels.names, levels.codes
        self.counted = trials.kept & trials.of_type("go") & (self.codes >= 0)
        self.counts = np.bincount(self.codes[self.counted], minlength=len(self.names))

    def commonest(self, number: int) -> list[str]:
        """In natural order."""
        return [self.names[at] for at in sorted(np.argsort(-self.counts, kind="stable")[:number])]

    def others(self, number: int, groups: Ints | None = None) -> float:
        """The share of responses beyond the commonest, overall or within each of these groups."""
        group = 0 if groups is None else groups[self.counted]
        size = max(len(self.names), 1)
        counts = np.bincount(group * size + self.codes[self.counted], minlength=size)
        ranked = -np.sort(-np.pad(counts, (0, -len(counts) % size)).reshape(-1, size))
        return float(ranked[:, number:].sum() / max(counts.sum(), 1))

    def places(self, alternatives: Sequence[str]) -> Ints:
        """Each trial's place among these, or -1."""
        known = {name: place for place, name in enumerate(alternatives)}
        return np.array([*(known.get(name, -1) for name in self.names), -1])[self.codes]

    def places_among_own_two(self, groups: Ints) -> Ints:
        """Each trial's place among the two commonest responses of its group, or -1."""
        counts = np.zeros((groups.max() + 1, max(len(self.names), 2)), dtype=np.int64)
        np.add.at(counts, (groups[self.counted], self.codes[self.counted]), 1)
        first, second = np.sort(np.argsort(-counts, kind="stable")[:, :2])[groups].T
        return np.select([self.codes == first, self.codes == second], [0, 1], -1)

    def two(self, upper: str | None, advice: str) -> tuple[str, str]:
        """The lower and the upper one, which by default is the later in natural order."""
        if self.others(2) > OTHER_KEYS:
            raise Refusal(
                f"The model takes two alternatives, and the responses are {listed(self.names)}. "
                f"{advice}"
            )
        chosen = self.commonest(2)
        if upper is not None and upper not in chosen and len(chosen) > 1:
            raise Refusal(f"'{upper}' is not one of the two responses, {listed(chosen)}.")
        top = upper or "".join(chosen[-1:])
        return next((name for name in chosen if name != top), "other"), top
