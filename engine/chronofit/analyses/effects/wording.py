"""Effects and their statistics, as a results section words them."""

from math import isnan

from chronofit.analyses.effects.anova import FTest, Term
from chronofit.core.words import DASH, number_text, p_value

TIMES = "\N{MULTIPLICATION SIGN}"
ETA = "\N{GREEK SMALL LETTER ETA}\N{SUPERSCRIPT TWO}"


def term_name(term: Term, sign: str = TIMES) -> str:
    return f" {sign} ".join(term) or "mean"


def proportion(value: float) -> str:
    """'.32', for a number that cannot exceed 1."""
    return DASH if isnan(value) else number_text(value, 1).replace("0.", ".")


def proportions(interval: tuple[float, float]) -> str:
    return "" if isnan(interval[0]) else f"[{proportion(interval[0])}, {proportion(interval[1])}]"


def df_text(df: float) -> str:
    return DASH if isnan(df) else f"{df:.2f}".rstrip("0").rstrip(".")


def f_text(test: FTest) -> str:
    return f"F({df_text(test.df1)}, {df_text(test.df2)}) = {test.f:,.2f}, {p_value(test.p)}"


def factor_text(bayes_factor: float) -> str:
    return "> 1,000" if bayes_factor > 1000 else number_text(bayes_factor, max(bayes_factor, 1))
