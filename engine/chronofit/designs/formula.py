"""Formulas such as `~ 0 + C(level) + log(contrast)`.

formulaic expands the operators into terms. Its evaluator, which runs Python, is never called:
a factor is a column's name inside the few functions listed here, or it is refused.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.words import level, listed
from chronofit.trials.table import Trials

FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "abs": np.abs,
    "log": np.log,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "square": np.square,
}
LONGEST = 1000
MOST_NAMES = 12
MOST_TERMS = 100
_BARE = r"[^\W\d][\w.]*+"
_COLUMN = re.compile(rf"`((?:[^`]|``)++)`|(?<![\w.])({_BARE})(?!\s*\()")


@dataclass(frozen=True)
class Variable:
    """A column, perhaps transformed. Text is always a factor; numbers are one inside `C()`."""

    column: str
    function: str = ""
    factor: bool = False

    @property
    def name(self) -> str:
        return f"{self.function}({self.column})" if self.function else self.column

    def __str__(self) -> str:
        text = self.column
        if not (text.isidentifier() and re.fullmatch(_BARE, text)):
            text = f"`{text.replace('`', '``')}`"
        text = f"{self.function}({text})" if self.function else text
        return f"C({text})" if self.factor else text

    def read(self, trials: Trials) -> "Levels":
        if not trials.has(self.column):
            offered = listed(trials.frame.columns.drop("excluded", errors="ignore"), most=30)
            raise Refusal(f"There is no column '{self.column}'. The columns are {offered}.")
        cells = trials.frame[self.column]
        if cells.dtype.kind not in "fiu":
            if self.function:
                raise Refusal(f"{self.name} needs numbers, and '{self.column}' holds text.")
            codes, distinct = pd.factorize(cells)
            texts = [level(value) for value in distinct]
            names = trials.in_order(self.column, set(texts) - {""})
            place = {name: index for index, name in enumerate(names)}
            recoded = np.array([*(place.get(text, -1) for text in texts), -1])
            return Levels(self, recoded[codes], tuple(names), None)
        numbers = trials.numbers(self.column)
        given = np.isfinite(numbers)
        with np.errstate(all="ignore"):
            numbers = FUNCTIONS[self.function](numbers) if self.function else numbers
        if not np.isfinite(numbers[given]).all():
            raise Refusal(f"{self.name} does not exist for every value of '{self.column}'.")
        values, inverse = np.unique(numbers[given], return_inverse=True)
        codes = np.full(len(trials), -1)
        if not self.factor:
            codes[given] = inverse
            return Levels(self, codes, (), values)
        # Numbers that differ only by rounding error have one name, and are one level.
        merged, unique = pd.factorize(np.array([level(x) for x in values.tolist()], dtype=object))
        codes[given] = merged[inverse]
        return Levels(self, codes, tuple(unique), None)


@dataclass(frozen=True, eq=False)
class Levels:
    """A variable's distinct values in some trials: `names` for a factor, else `numbers`."""

    variable: Variable
    codes: Ints
    """Each trial's level, or -1 where its cell is empty."""
    names: tuple[str, ...]
    numbers: Floats | None

    def __len__(self) -> int:
        return len(self.names if self.numbers is None else self.numbers)

    def label(self, code: int, alone: bool = True) -> str:
        """A number says which column it is from, unless it is a level of the only factor."""
        if self.numbers is not None:
            return f"{self.variable.name}={level(float(self.numbers[code]))}"
        name = self.names[code]
        plain = alone or not re.fullmatch(r"[-+.\de]*\d", name)
        return name if plain else f"{self.variable.name}={name}"


Term = tuple[Variable, ...]
"""A product of variables. The intercept is the empty one."""


@lru_cache(maxsize=256)
def read_formula(text: str) -> tuple[Term, ...]:
    from formulaic import SimpleFormula
    from formulaic.formula import Formula
    from formulaic.parser.algos.tokenize import tokenize

    if len(text) > LONGEST:
        raise Refusal(f"A formula may have at most {LONGEST:,} characters.")
    masked, columns = _masked(text)
    try:
        tokens = [(token.kind and token.kind.value, token.token) for token in tokenize(masked)]
        if any(kind == "operator" and re.search(r"\*\*|\^", sign) for kind, sign in tokens):
            raise Refusal("A formula takes no powers. For a quadratic term, write square(column).")
        if sum(kind in ("name", "python") for kind, _ in tokens) > MOST_NAMES:
            raise Refusal(f"A formula may name at most {MOST_NAMES} columns.")
        # The parser would multiply out other numbers.
        for kind, word in tokens:
            if kind == "value" and word not in ("0", "1"):
                raise _not_allowed(word, columns)
        formula = Formula(masked)
    except Refusal:
        raise
    except Exception:  # On unbalanced brackets the parser raises more than its own errors.
        formula = None
    if not isinstance(formula, SimpleFormula):
        raise Refusal(
            f"'{text}' is neither a number nor a formula such as ~ 0 + C(level) or ~ 1 + contrast."
        )
    if len(formula) > MOST_TERMS:
        raise Refusal(f"A formula may expand to at most {MOST_TERMS} terms, not {len(formula):,}.")
    terms = []
    for term in formula:
        parts = [item.expr for item in term.factors]
        terms.append(tuple(_variable(part, columns) for part in parts if part != "1"))
    if not terms:
        raise Refusal(f"The formula '{text}' has no terms. To hold a parameter, give a number.")
    return tuple(terms)


def _masked(text: str) -> tuple[str, dict[str, str]]:
    """The formula with a placeholder for each column, and the column for each placeholder.

    The parser reads names as Python does, which would refuse `lambda` and respell others.
    """
    placeholders: dict[str, str] = {}

    def mask(match: re.Match[str]) -> str:
        column = match[2] or match[1].replace("``", "`")
        return placeholders.setdefault(column, f"_{len(placeholders)}_")

    masked = _COLUMN.sub(mask, text)
    return masked, {placeholder: column for column, placeholder in placeholders.items()}


def _variable(text: str, columns: Mapping[str, str]) -> Variable:
    factor = re.fullmatch(r"C\((.+)\)", text)
    inner = factor[1] if factor else text
    call = re.fullmatch(rf"({'|'.join(FUNCTIONS)})\((.+)\)", inner)
    if (name := call[2] if call else inner) not in columns:
        raise _not_allowed(text, columns)
    return Variable(columns[name], call[1] if call else "", bool(factor))


def _not_allowed(masked: str, columns: Mapping[str, str]) -> Refusal:
    text = re.sub(r"_\d+_", lambda match: columns.get(match[0], match[0]), masked)
    allowed = listed(f"{function}()" for function in ("C", *FUNCTIONS))
    return Refusal(f"A formula cannot contain '{text}'. It takes column names, and {allowed}.")
