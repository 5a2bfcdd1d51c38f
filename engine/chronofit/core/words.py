"""Numbers and lists as they are written in verdicts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import floor, isfinite, isnan, log10

DASH = "\N{EM DASH}"


def count(number: int, noun: str, plural: str = "") -> str:
    """'1 trial', '1,200 trials'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """'a, b and c', or 'a, b and 7 more' past `most` names."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capitalised(name: str) -> str:
    """'The pause model', to open a sentence. A label such as 'mms' keeps its case."""
    return f"T{name[1:]}" if name.startswith("the ") else name


def uncapitalised(title: str) -> str:
    """A title in the middle of a sentence: 'drift rate', but 'SSRT' and 'P(respond)'."""
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def parameter_noun(title: str) -> str:
    """A parameter's title as it stands in a sentence. 'SD of drift' keeps its capitals."""
    noun = title.partition(", ")[0]
    return noun if noun[1:2].isupper() else noun[:1].lower() + noun[1:]


def level_text(factor: str, name: str) -> str:
    """'easy', but 'session 2'."""
    return name if name[:1].isalpha() else f"{factor} {name}"


def sentence(clauses: Sequence[str]) -> str:
    """'Did not converge; poorly determined.' A parameter's name keeps its case."""
    text = "; ".join(clauses)
    named = re.match(r"\S+ is (at the end|negative)", text)
    return f"{text[0] if named else text[0].upper()}{text[1:]}."


def sentences(text: str) -> list[str]:
    return [part for part in re.split(r"(?<=[^A-Z]\.) (?=[A-Z])", text) if part]


def shared_and_rest(texts: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The sentences that all the texts have, and by name what else any of them says."""
    parts = {name: sentences(text) for name, text in texts.items()}
    shared = [it for it in next(iter(parts.values())) if all(it in each for each in parts.values())]
    rest = {name: " ".join(it for it in each if it not in shared) for name, each in parts.items()}
    return " ".join(shared), {name: text for name, text in rest.items() if text}


def p_value(p: float) -> str:
    """'p = .032' or 'p < .001'."""
    return "p < .001" if p < 0.001 else f"p = {p:.3f}".replace("= 0.", "= .")


def number_text(value: float, like: float | None = None) -> str:
    """For a table: three significant digits, or the decimals that `like` needs for three."""
    if isnan(value):
        return DASH
    size = abs(value if like is None else like)
    decimals = min(max(2 - floor(log10(size)), 0), 6) if size and isfinite(size) else 0
    text = f"{round(value, decimals) + 0.0:,.{decimals}f}"
    return text.replace("-", "\N{MINUS SIGN}").replace("inf", "\N{INFINITY}")


def interval_text(lower: float, upper: float, like: float | None = None) -> str:
    """For a table: '[0.95, 1.20]', or nothing if neither end is known. See `number_text`."""
    if isnan(lower) and isnan(upper):
        return ""
    if like is None:
        like = max((abs(end) for end in (lower, upper) if isfinite(end)), default=0)
    return f"[{number_text(lower, like)}, {number_text(upper, like)}]"


def p_text(p: float) -> str:
    """For a table: '.032', '< .001', or nothing if there is none."""
    if p > 0.999:
        return "> .999"
    return "" if isnan(p) else p_value(p).removeprefix("p ").removeprefix("= ")


def level(value: object) -> str:
    """The name of a condition's level, so that 0 and 0.0 are the same one."""
    return f"{value + 0.0:.12g}" if isinstance(value, float) else str(value)


def natural_order(name: str) -> tuple[list[tuple[int, float, str]], str]:
    """A sort key that puts s2 before s10, and -50 before 0.25 before 0.5."""
    pieces = enumerate(re.split(r"(^-?\d+\.?\d*|\d+)", name.casefold()))
    return [(0, float(text), "") if odd % 2 else (1, 0.0, text) for odd, text in pieces], name
