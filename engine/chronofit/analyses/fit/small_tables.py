"""Estimates as the small table of a page, in the field's words."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, isnan, nan
from typing import Any

from chronofit.core.words import interval_text, number_text
from chronofit.designs.parameters import Parameter
from chronofit.inference.fitted import AT_LIMIT, FIXED, NOT_DETERMINED, POORLY_DETERMINED
from chronofit.inference.ranking import CRITERIA
from chronofit.results import Estimate, SmallTable

UNKNOWN = ": left out as "
"""In a group mean's flag, between the count of those who lack the value and the reason."""
TIME_UNITS = ("s", "ms")


def parameter_titles(parameters: Iterable[Parameter]) -> dict[str, str]:
    """{'a': 'Boundary separation (a)'}: the words for a reader, and the name in the CSV files."""
    titles = {}
    for item in sorted(parameters, key=lambda it: it.minor):
        noun, comma, rest = item.title.partition(", ")
        named = len(item.name) > 1 and f" {item.name} ".replace("_", " ") in f" {noun} ".lower()
        titles[item.name] = item.title if named else f"{noun} ({item.name}){comma}{rest}"
    return titles


def estimates_table(
    estimates: Sequence[Estimate],
    titles: Mapping[str, str],
    caption: str,
    *,
    value: str = "Estimate",
    models: Mapping[str, str] | None = None,
    note: str = "",
    beside: Mapping[str, Sequence[Estimate]] | None = None,
) -> SmallTable:
    """One row for each estimate, with its condition and its 95% interval.

    `titles` has the parameters' words by name, and its order is that of the rows. An estimate
    that it does not name is left out, as is one that is held at 0. `value` heads the numbers:
    'Estimate' or 'Mean'. `models` has the models' words, for estimates of more than one model.
    `beside` has the same estimates computed in other ways, by the heading of their column.
    A column that would be empty is left out.
    """
    several_models = len({item.model for item in estimates}) > 1
    others = [{_key(it): it.estimate for it in column} for column in (beside or {}).values()]
    rows = []
    for model in dict.fromkeys(item.model for item in estimates):
        model_title = (models or {}).get(model, model) if several_models else ""
        for name, title in titles.items():
            items = [item for item in estimates if (item.model, item.parameter) == (model, name)]
            if all(FIXED in item.flags and item.estimate == 0 for item in items):
                continue
            label = f"{title}, in {items[0].unit}" if items[0].unit in TIME_UNITS else title
            for item in items:
                like = _size(item, items)
                numbers = [
                    number_text(item.estimate, like),
                    interval_text(item.lower, item.upper, like),
                    *(number_text(it.get(_key(item), nan), like) for it in others),
                ]
                rows.append((model_title, label, item.condition, *numbers, _remark(item)))
                model_title = label = ""
    headings = "Model", "Parameter", "Condition", value, "95% CI", *(beside or ()), "Remark"
    return SmallTable.of(caption, headings, rows, note)


def ranking_table(
    rows: Sequence[Mapping[str, Any]],
    criterion: str = "aic",
    titles: Mapping[str, str] | None = None,
) -> SmallTable:
    """The rows of a `Ranking`, best first. `titles` has the models' words, by label.

    Fits with shared parameters are left to comparison.csv, unless there are no others.
    """
    rows = [row for row in rows if row["basis"] == rows[0]["basis"]]
    criteria = dict.fromkeys([criterion, "aic", "bic"])
    cells = [
        (
            (titles or {}).get(row["model"], row["model"]),
            f"{row['k']:,}",
            number_text(row["loglik"], 10),
            *(number_text(row[f"delta_{name}"], 10) for name in criteria),
            str(row.get("favoured_by", "")),
        )
        for row in sorted(rows, key=lambda row: row[f"delta_{criterion}"])
    ]
    deltas = (f"\N{GREEK CAPITAL LETTER DELTA}{CRITERIA[name]}" for name in criteria)
    headings = "Model", "Free parameters", "Log-likelihood", *deltas, "Best for"
    note = "\N{GREEK CAPITAL LETTER DELTA} is the distance above the lowest value."
    if any("favoured_by" in row for row in rows):
        note = f"Sums over participants. {note} 'Best for' counts participants."
    return SmallTable.of(f"The models in the order of {CRITERIA[criterion]}", headings, cells, note)


def _key(item: Estimate) -> tuple[str, str, str]:
    return item.model, item.parameter, item.condition


def _size(item: Estimate, alike: Sequence[Estimate]) -> float:
    """A parameter's values and intervals are all rounded as one number of this size is."""
    if item.unit == "ms" and not item.coefficient:
        return 100
    peers = [item] if item.coefficient else [it for it in alike if not it.coefficient]
    sizes = [abs(it.estimate) for it in peers] + [(item.upper - item.lower) / 2]
    return max(filter(isfinite, sizes), default=0)


def _remark(item: Estimate) -> str:
    if isnan(item.estimate):
        return "not determined"
    remarks = [flag for flag in (FIXED, AT_LIMIT, POORLY_DETERMINED) if flag in item.flags]
    remarks += [
        f"unknown for {flag.partition(UNKNOWN)[0]}"
        for flag in item.flags
        if flag.endswith(UNKNOWN + NOT_DETERMINED)
    ]
    return "; ".join(remarks)
