"""Settings that hold other settings: `diffusion: v=0,1,2; a=0.8 | lca`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from chronofit.analysis import Analysis
from chronofit.core.errors import Refusal, find
from chronofit.planning.simulation import Population
from chronofit.settings import build, describe
from chronofit.trials.screening import Screening

LABEL = "label"
OWN_TRIALS = "own-trials"
"""In place of a model: the participants of the fit that a study is given, at their own trials."""
MOST_CHOICES = 12


@dataclass(frozen=True)
class Choice:
    """A model or an analysis by name, with those of its settings that were given."""

    name: str
    values: Mapping[str, str] = field(default_factory=dict, hash=False)
    label: str = ""

    def __str__(self) -> str:
        values = {**self.values, **({LABEL: self.label} if self.label else {})}
        texts = "; ".join(f"{name}={value}" for name, value in values.items())
        return f"{self.name}: {texts}" if texts else self.name

    @classmethod
    def read(cls, text: str) -> "Choice":
        name, _, rest = text.partition(":")
        values = {}
        for part in filter(str.strip, rest.split(";")):
            key, equals, value = part.partition("=")
            if not equals:
                raise Refusal(f"Settings are NAME=VALUE with ; between, not '{part.strip()}'.")
            values[key.strip()] = value.strip()
        label = values.pop(LABEL, "")
        return cls(name.strip(), values, label)


@dataclass(frozen=True)
class Choices:
    items: tuple[Choice, ...]
    noun: ClassVar[str]

    def __str__(self) -> str:
        return " | ".join(map(str, self.items))

    @classmethod
    def read(cls, text: str) -> Self:
        """Without the checks, which need the catalogue."""
        return cls(tuple(Choice.read(part) for part in text.split("|") if part.strip()))

    @classmethod
    def parse(cls, text: str) -> Self:
        choices = cls.read(text)
        if not 0 < len(choices.items) <= MOST_CHOICES:
            raise Refusal(f"Choose at least one {cls.noun}, and at most {MOST_CHOICES}.")
        choices.check()
        return choices

    def check(self) -> None:
        for item in self.items:
            self.built(item)

    @staticmethod
    def offered() -> Mapping[str, Any]:
        raise NotImplementedError

    @classmethod
    def built(cls, choice: Choice) -> Any:
        raise NotImplementedError

    @classmethod
    def find(cls, name: str) -> Any:
        return find(name, cls.offered())

    @property
    def labels(self) -> list[str]:
        """Their own, or else their names, numbered where those are the same."""
        names = [item.label or item.name for item in self.items]
        return [
            name if names.count(name) == 1 else f"{name} {names[: at + 1].count(name)}"
            for at, name in enumerate(names)
        ]


class Models(Choices):
    noun = "model"

    @property
    def own_trials(self) -> bool:
        return [item.name for item in self.items] == [OWN_TRIALS]

    @property
    def fitted(self) -> str:
        """The model that is simulated at its own trials, if any is."""
        return self.items[0].values["model"] if self.own_trials else ""

    def check(self) -> None:
        if not self.own_trials:
            super().check()

    @staticmethod
    def offered() -> Mapping[str, Any]:
        # The window shows before the compiled engine is loaded.
        from chronofit.analyses.catalogue import SIMULATORS

        return SIMULATORS

    @classmethod
    def usual_fit(cls, choice: Choice) -> Choice:
        """The analysis that fits this model. It takes over options that both have, as a link."""
        fit = Choice.read(cls.find(choice.name).fit or choice.name)
        options = {item.name for item in describe(Methods.find(fit.name).settings) if item.choices}
        shared = {name: text for name, text in choice.values.items() if name in options}
        return replace(fit, values={**fit.values, **shared})

    @classmethod
    def built(cls, choice: Choice) -> Population:
        return Population.of(cls.find(choice.name), choice.values)


@dataclass(frozen=True)
class Method:
    analysis: Analysis[Any, Any]
    settings: Any
    screening: Screening


class Methods(Choices):
    noun = "analysis"

    @staticmethod
    def offered() -> Mapping[str, Any]:
        from chronofit.analyses.catalogue import ANALYSES

        return {name: item for name, item in ANALYSES.items() if item.takes == "trials"}

    @classmethod
    def built(cls, choice: Choice) -> Method:
        analysis, values = cls.find(choice.name), dict(choice.values)
        for name in values.keys() & files_among(analysis.settings):
            raise Refusal(f"A study reads no files, so it cannot take '{name}'.")
        rules = {it.name: values.pop(it.name) for it in describe(Screening) if it.name in values}
        return Method(analysis, build(analysis.settings, values), build(Screening, rules))


def files_among(settings: type) -> Sequence[str]:
    return [item.name for item in describe(settings) if getattr(item.kind, "from_file", False)]
