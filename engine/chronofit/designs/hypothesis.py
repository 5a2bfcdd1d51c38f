"""Hypotheses such as `v[word] + v[nonword] = 0`, and their Wald tests by the delta method."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.results import Fit

LONGEST = 5000
_NAME = re.compile(r"(?<![\w.])([^\W\d]\w*)(?:\s*\[\s*((?:[^\[\]]|\[[^\[\]]*\])*?)\s*\])?")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Some arithmetic expressions are all equal. One alone is compared with zero."""

    text: str
    names: tuple[str, ...]
    sides: tuple[ast.expr, ...]

    @classmethod
    def parse(cls, text: str) -> "Hypothesis":
        names: dict[str, str] = {}

        def placeholder(match: re.Match[str]) -> str:
            name = match[1] + (f"[{match[2]}]" if match[2] else "")
            return names.setdefault(name, f"x{len(names)}")

        try:
            parts = re.split("==?", _NAME.sub(placeholder, text).replace("^", "**"))
            if len(text) > LONGEST or not names:
                raise ValueError(text)
            if len(parts) == 1:
                parts.append("0")
            sides = tuple(ast.parse(part.strip(), mode="eval").body for part in parts)
            hypothesis = cls(text.strip(), tuple(names), sides)
            hypothesis._differences(np.ones(len(names)))
        except (SyntaxError, ValueError, KeyError, OverflowError, RecursionError, MemoryError):
            raise Refusal(
                f"'{text.strip()[:80]}' is not a hypothesis. Write names from the estimates, "
                "numbers and + - * / ^, as in v[easy] = v[hard] or a[speed] / a[accuracy] = 1."
            ) from None
        return hypothesis

    def _differences(self, values: Any) -> Any:
        known = {f"x{index}": value for index, value in enumerate(values)}
        with np.errstate(all="ignore"):
            first, *others = np.broadcast_arrays(*(_value(side, known) for side in self.sides))
            return first - np.array(others)

    def at_an_end(self, fit: Fit) -> bool:
        """Whether it puts one value at an end of its range, where estimates err to one side."""
        name = self.names[0]
        if len(self.names) > 1 or f"{name} = 0" in fit.hypotheses or "[intercept" in name:
            return False
        ends = fit.bounds.get(name.partition("[")[0], ())
        return any(not self._differences([np.float64(end)]).any() for end in ends)

    def contrasts(self, fit: Fit) -> tuple[Floats, Floats]:
        """The first side minus each other one, and their covariance, which may be NaN."""
        assert fit.coefficients is not None and fit.covariance is not None
        at = [fit.names.index(name) for name in self.names]
        values = fit.coefficients[at]
        jacobian = self._jacobian(values)
        with np.errstate(invalid="ignore"):
            return self._differences(values), jacobian @ fit.covariance[np.ix_(at, at)] @ jacobian.T

    def shared_errors(self, fit: Fit) -> Floats:
        """[contrast, source]: the contrasts' part in the errors that the whole study shares."""
        assert fit.coefficients is not None
        at = [fit.names.index(name) for name in self.names]
        shared = np.zeros((len(at), 0)) if fit.shared is None else fit.shared[at]
        return np.asarray(self._jacobian(fit.coefficients[at]) @ shared)

    def _jacobian(self, values: Floats) -> Floats:
        """A step along the imaginary axis gives a derivative without cancellation."""
        steps = values[:, None] + 1e-20j * np.eye(len(values))
        return np.asarray(self._differences(steps).imag / 1e-20)


def _value(node: ast.expr, known: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.Name(id=name):
            return known[name]
        case ast.UnaryOp(op=sign, operand=operand):
            return _OPERATORS[type(sign)](_value(operand, known))
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](_value(left, known), _value(right, known))
    raise ValueError(node)


def distance(contrasts: Floats, covariance: Floats) -> tuple[float, int]:
    """The squared distance from zero in standard errors, and its degrees of freedom.

    These are none if the contrasts are unknown or held. Redundant ones count once.
    """
    if not np.isfinite(contrasts).all() or not np.isfinite(covariance).all():
        return np.nan, 0
    free = np.diag(covariance) > 1e-18
    errors = np.sqrt(np.diag(covariance)[free])
    strengths, axes = np.linalg.eigh(covariance[free][:, free] / np.outer(errors, errors))
    real = strengths > 1e-9
    return float(((contrasts[free] / errors @ axes)[real] ** 2 / strengths[real]).sum()), int(
        real.sum()
    )
