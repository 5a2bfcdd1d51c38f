"""Between-person terms of a design, tested on the estimates of separate fits.

Each effect is a coefficient of a regression across people. Its error is the sandwich estimate HC2
with Bell and McCaffrey's (2002) degrees of freedom, which for two groups is close to Welch's test.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, product, zip_longest
from math import isfinite, nan

import numpy as np

from chronofit.analyses.fit.people import Person
from chronofit.analyses.fit.small_tables import parameter_titles
from chronofit.core.arrays import Floats
from chronofit.core.words import interval_text, listed, number_text, p_text, uncapitalised
from chronofit.designs.between import Predictor, between_terms, between_variables, has_value
from chronofit.designs.contrasts import Contrast, effects_of
from chronofit.designs.design import DesignMatrix
from chronofit.designs.layout import Layout
from chronofit.inference.fitted import BORROWED
from chronofit.inference.left_out import Reasons
from chronofit.inference.statistics import LEVEL, Mean, holm
from chronofit.results import GROUP, Estimate, Finding, Section, SmallTable, Test, skipped
from chronofit.trials.table import Trials

TOPIC, TEST = "Between people", "across-people"
METHODS = (
    "Columns that only tell people apart were left out of each participant's design, and tested "
    "by regressing the estimates on them, with heteroscedasticity-consistent errors (HC2)."
)
FEWEST_SPARE = 2


def _value(estimates: Sequence[Estimate], contrast: Contrast, matrix: DesignMatrix) -> Floats:
    """One participant's contrast of one parameter, and then its shared errors."""
    known = {
        item.condition: np.array([item.estimate, *item.shared])
        for item in estimates
        if not (item.descriptive or BORROWED in item.flags)
    }
    unknown = np.full(1, nan)
    if contrast.cells is None or matrix.by_trial:
        return known.get(matrix.names[max(contrast.coefficient, 0)], unknown)
    pairs = zip(matrix.cells.names, contrast.cells, strict=True)
    return np.atleast_1d(sum(weight * known.get(name, unknown) for name, weight in pairs if weight))


def _product(codes: Iterable[Floats]) -> Floats:
    """The codes of an interaction."""
    return np.array([np.prod(factors) for factors in product(*codes)])


def _regression(x: Floats, y: Floats, row: Floats, shared: Floats) -> Mean | None:
    """`shared` is [source, participant]: how far y moves with each error of the whole study."""
    if len(y) < x.shape[1] + FEWEST_SPARE or np.linalg.matrix_rank(x) < x.shape[1]:
        return None
    inverse = np.linalg.pinv(x)
    residual = np.eye(len(y)) - x @ inverse
    if np.diag(residual).min() < 1e-9:  # Someone is a group alone.
        return None
    shares = (row @ inverse) ** 2 / np.diag(residual)
    freedom = (shares @ np.diag(residual)) ** 2 / (shares @ residual**2 @ shares)
    variance = shares @ (residual @ y) ** 2 + ((shared @ (row @ inverse)) ** 2).sum()
    return Mean(float(row @ inverse @ y), float(variance) ** 0.5, freedom)


def _effects(
    name: str, layout: Layout, estimates: Mapping[str, Sequence[Estimate]], study: Trials
) -> dict[str, tuple[Mean | None, int]]:
    """Each between-person effect on a parameter, and how many people it rests on."""
    design, matrix = layout.designs[name], layout.matrices[name]
    variables = between_variables([design])
    complete = np.all([has_value(variable, study) for variable in variables], axis=0)
    people = [
        it for it, known in zip(study.people, complete, strict=True) if known and it in estimates
    ]
    if len(people) < 2:
        return {}
    predictors = {variable: Predictor.of(variable, study, people) for variable in variables}
    columns = {
        term: np.array(
            [_product(predictors[it].codes[i] for it in term) for i in range(len(people))]
        )
        for term in between_terms(design)
    }
    x, results = np.column_stack([np.ones(len(people)), *columns.values()]), {}
    for effect in (it for it in effects_of(name, design, matrix, predictors) if it.between):
        each = ([it for it in estimates[person] if it.parameter == name] for person in people)
        values = [_value(items, effect.within, matrix) for items in each]
        columns_of_y = np.array([*zip_longest(*values, fillvalue=0.0)])
        y, shared = columns_of_y[0], columns_of_y[1:]
        difference = _product(item.difference for item in effect.between.values())
        parts = (
            difference if term == tuple(effect.between) else np.zeros(codes.shape[1])
            for term, codes in columns.items()
        )
        known, row = np.isfinite(y), np.concatenate([[0], *parts]) / effect.span
        results[effect.name] = (
            _regression(x[known], y[known], row, shared[:, known]),
            int(known.sum()),
        )
    return results


def across_people(people: Mapping[str, Person], left_out: Reasons, study: Trials) -> Section | None:
    """None if no design has a between-person term."""
    estimates = {name: person.estimates for name, person in people.items() if name not in left_out}
    layouts = [person.fitted.likelihood.layout for person in people.values() if person.fitted]
    if not layouts:
        return None
    layout = max(layouts, key=lambda item: item.k)
    names = [it for it in layout.index if it in layout.designs and layout.designs[it].between]
    if not names:
        return None
    titles, tests, cells = parameter_titles(layout.parameters), [], []
    for name in names:
        for effect, (mean, size) in _effects(name, layout, estimates, study).items():
            condition = f"{name}: {effect}"
            if mean is None or not mean.se > 0:
                tests.append(Test(TEST, "too few participants have their own estimate", condition))
                cells.append((titles[name], effect, "", "", str(size), "", "not tested"))
                continue
            t, p, (lower, upper) = mean.t, mean.p, mean.interval
            verdict = "no clear effect" if p >= LEVEL else "positive" if t > 0 else "negative"
            tests.append(Test(TEST, verdict, condition, t, mean.df, p=p))
            like = max(abs(lower), abs(upper))
            numbers = number_text(mean.estimate, like), interval_text(lower, upper, like)
            cells.append((titles[name], effect, *numbers, str(size), p_text(p), verdict))
    if not any(isfinite(test.p) for test in tests):
        reason = "Too few participants have estimates of their own. Try a hierarchical fit."
        return skipped(TOPIC, GROUP, reason)
    adjusted = holm(np.array([test.p for test in tests]))
    clear = [f"{row[1]} in {uncapitalised(row[0])}" for row in compress(cells, adjusted < LEVEL)]
    finding = Finding(
        f"People differ: {listed(clear, 4)}." if clear else "No effect between people is clear.",
        "That allows for the number of tests (Holm). Each participant was fitted without these "
        "columns, which were then tested across people.",
    )
    headings = "Parameter", "Effect", "Estimate", "95% CI", "People", "p", "Verdict"
    note = "The p values in the table are not corrected for their number."
    table = SmallTable.of("Effects between people", headings, cells, note)
    return Section(TOPIC, GROUP, [finding], tests=tests, small_tables=[table])
