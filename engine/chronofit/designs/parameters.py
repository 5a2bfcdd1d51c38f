"""A model's parameters, declared once. Forms, sliders, bounds and flags all come from here."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Literal, Self

from numpy.typing import ArrayLike

from chronofit.core.arrays import Floats

Link = Literal["identity", "log", "probit"]
USUAL_PACES = 0.4, 2.5
"""A declared prior is wide enough for tasks that take this many times as long as the usual one."""


@dataclass(frozen=True)
class GroupPrior:
    """For a hierarchical fit, in which people are normal on the scale of the link.

    The group's mean there is normal around link(centre), and the SD between people is half-t.
    """

    link: Link
    centre: float
    """In the parameter's own unit. The other numbers are on the scale of the link."""
    sd: float = 1.0
    between: float = 0.3
    """The scale of the half-t."""
    effect: float = 0.2
    """The SD of the effects that a Bayes factor sets against none."""
    correlated: bool = True
    """False where trials say too little about anyone for a correlation to be estimated."""

    def times(self, factor: float) -> Self:
        """For the parameter multiplied by this factor."""
        if self.link == "probit":
            return self
        width = factor if self.link == "identity" else 1.0
        return replace(
            self,
            centre=self.centre * factor,
            sd=self.sd * width,
            between=self.between * width,
            effect=self.effect * width,
        )


@dataclass(frozen=True)
class Parameter:
    name: str
    title: str
    unit: str = ""
    low: float = -inf
    high: float = inf
    scale: float = 1.0
    """A large change. An interval twice this wide says little."""
    attainable: tuple[float, ...] = ()
    """Which of `low` and `high` are real values, such as a rate of 0. Others end the search."""
    spread: bool = False
    """The likelihood depends on its square, as on an SD, and so has no gradient at 0."""
    widest: float = 20.0
    """In scales. An estimate with a wider interval is withheld."""
    _: KW_ONLY
    default: float = 0.0
    """A typical value, from which simulators and explorers start."""
    time_power: float = 0.0
    """Its scale grows as this power of the task's duration: 1 for a time, -1 for a rate."""
    label: str = ""
    """In forms, where the title is too long."""
    help: str = ""
    design: str | None = "~ 1"
    """Its design unless the user gives one. None leaves it to the model and the data."""
    folded: bool = True
    """Its design is under 'More options'."""
    setting: str = ""
    """The name of its design, if not its own."""
    convention: bool = False
    """It sets the scale of the others."""
    minor: bool = False
    """A table lists it after the others, and after what is derived from them."""
    prior: GroupPrior | None = None
    """If the one that follows from its bounds, default and scale will not do."""
    pace: float = 1.0
    """What `slowed` was given."""
    default_in_scales: float | None = None
    """As declared, so that the default prior follows when a task changes `scale`."""

    def __post_init__(self) -> None:
        if self.default_in_scales is None:
            object.__setattr__(self, "default_in_scales", self.default / self.scale)

    def slowed(self, factor: float) -> Self:
        """For a task that takes this many times as long as the usual one."""
        return replace(self, scale=self.scale * factor**self.time_power, pace=self.pace * factor)

    def stretched(self, factor: float) -> Self:
        """With its scale, bounds and default for a task that takes this many times as long."""
        by = factor**self.time_power
        low, high, default = self.low * by, self.high * by, self.default * by
        ends = tuple(end * by for end in self.attainable)
        return replace(
            self, scale=self.scale * by, low=low, high=high, default=default, attainable=ends
        )

    @property
    def group_prior(self) -> GroupPrior:
        """By default a share has a probit link, and anything else that is positive a log link."""
        if self.prior:
            usual = min(max(self.pace, USUAL_PACES[0]), USUAL_PACES[1])
            return self.prior.times((self.pace / usual) ** self.time_power)
        typical, scale = (self.default_in_scales or 0) * self.scale, self.scale
        if self.low < 0:
            centre = 0.0 if self.low == -self.high else typical
            return GroupPrior("identity", centre, 1.5 * scale, scale / 6, scale / 4)
        if self.high <= 1 and not self.unit and not self.time_power:
            rare = self.attainable == (self.low,)
            return GroupPrior("probit", typical if 0 < typical < 1 else 0.05 if rare else 0.5)
        # Towards zero the likelihood is flat on a log scale, so only the prior ends that plateau.
        if self.spread:
            return GroupPrior("log", typical or scale / 2, 0.7)
        return GroupPrior("log", typical or scale)


@dataclass(frozen=True)
class Derived:
    """A function of parameters that is reported beside them, such as leak minus inhibition."""

    parameter: Parameter
    inputs: tuple[str, ...]
    function: Callable[..., float]


@dataclass(frozen=True, eq=False)
class Constraint:
    """In every cell, the weighted sum of these parameters is at least `low`."""

    weights: Mapping[str, float]
    low: float | Floats
    rule: str
    """In words: 'ter must be at least half of st'."""


class Values:
    """Parameter values, [parameter, cell], whose rows are read by name."""

    def __init__(self, matrix: Floats, index: Mapping[str, int]) -> None:
        self.matrix, self.index = matrix, index

    def __getitem__(self, name: str) -> Floats:
        row: Floats = self.matrix[self.index[name]]
        return row

    def changed(self, **rows: ArrayLike) -> "Values":
        matrix = self.matrix.copy()
        for name, row in rows.items():
            matrix[self.index[name]] = row
        return Values(matrix, self.index)
