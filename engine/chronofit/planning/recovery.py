"""How well an analysis finds the parameters, and the model, that made the data."""

# ruff: noqa: RUF009 - the calls in the defaults make dataclass fields.

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf, isfinite, nan, sqrt
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analyses.tools.comparison import COMPARE
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, level, listed, number_text
from chronofit.inference.fitted import FIXED
from chronofit.planning.choices import Methods, Models
from chronofit.planning.own_trials import OwnTrials
from chronofit.planning.running import (
    DONE,
    FAILED,
    Cell,
    Replicate,
    StudySettings,
    Tally,
    models_setting,
    ranking,
    run_study,
    share,
)
from chronofit.planning.simulation import Conditions
from chronofit.results import GROUP, Estimate, Finding, Section, SmallTable
from chronofit.running.jobs import Result
from chronofit.settings import describe, setting

TOPIC, PRECISION, CONFUSION = "Recovery", "Precision", "Confusion"
SUMS, POINTS, CHOSEN = "sums", "points", "chosen"
LEVELS = ("stimulus", "delay_ms", "condition", "block")
"""The simulated columns by which an estimate's condition may be named."""
MOST_FIGURES = 24
POOR_COVERAGE = 0.9

Row = dict[str, Any]


@dataclass(frozen=True)
class RecoverySettings(StudySettings):
    simulate: Models = models_setting(
        "diffusion: a=1.4+-0.25; v=0.5,2+-0.5; w=0.5+-0.05; ter=0.3+-0.04; "
        "sv=0.8+-0.3; sw=0.3+-0.1; st=0.1+-0.03",
        "One model or several. Give parameters an SD, as in 1.4+-0.2, to cover a range of values.",
    )
    criterion: Literal["aic", "bic"] = setting(
        "aic",
        "Criterion",
        "Which one chooses the model in the confusion matrix.",
        captions={"aic": "AIC", "bic": "BIC"},
        folded=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.simulate.own_trials:
            if self.fit:
                raise Refusal("Recovery at a fit's own trials uses that fit's analysis.")
            return
        for choice in self.methods.items:
            settings = Methods.built(choice).settings
            kind: type = type(settings)
            for item in describe(kind):
                if item.convention and getattr(settings, item.name) != item.default:
                    raise Refusal(
                        f"Leave '{item.name}' as it is: it changes what the estimates mean."
                    )


class _Truth:
    """The value that one participant's estimate should have, if it has a single one."""

    def __init__(self, person: Conditions, blocks: Sequence[pd.DataFrame]) -> None:
        each = [settings.truth(block) for settings, block in zip(person, blocks, strict=True)]
        self._values = {
            name: np.concatenate(
                [
                    np.full(len(it), truth.get(name, nan))
                    for truth, it in zip(each, blocks, strict=True)
                ]
            )
            for name in each[0]
        }
        frame = pd.concat(blocks, ignore_index=True)
        self._rows: dict[str, Any] = {"": slice(None)}
        for column in frame.columns.intersection(list(LEVELS)):
            for value, rows in frame.groupby(column).indices.items():
                self._rows[level(value)] = self._rows[f"{column}={level(value)}"] = rows

    def get(self, key: tuple[str, str], default: float) -> float:
        parameter, condition = key
        if parameter not in self._values or condition not in self._rows:
            return default
        values = self._values[parameter][self._rows[condition]]
        values = values[~np.isnan(values)]
        return float(values[0]) if len(values) and np.ptp(values) < 1e-12 else default


def _truths(replicate: Replicate) -> Mapping[str, _Truth | Mapping[tuple[str, str], float]]:
    population, people = replicate.population, replicate.people
    if isinstance(population, OwnTrials):
        real = {GROUP: GROUP} | {name: person for name, (person, _) in people.items()}
        return {name: population.truths[person] for name, person in real.items()}
    average = population.average if len(people) > 1 else population.typical
    everyone = {**people, GROUP: (average, next(iter(people.values()))[1])}
    return {name: _Truth(*person) for name, person in everyone.items()}


def _score(settings: RecoverySettings, replicate: Replicate, tally: Tally) -> None:
    cell, truths = replicate.cell, _truths(replicate)
    for result in replicate.results:
        # Beside the simulated model, a rival's parameter of the same name has no true value.
        models = {item.model for part in result.sections for item in part.estimates}
        fitted = settings.simulate.fitted or (cell.simulated if cell.simulated in models else "")
        personal = any(part.estimates for part in result.sections if part.participant != GROUP)
        for section in result.sections:
            scope = "group" if section.participant == GROUP else "participant"
            if scope == "group" and personal and cell.participants == 1:
                continue
            for item in (it for it in section.estimates if fitted in ("", it.model)):
                true = truths[section.participant].get((item.parameter, item.condition), nan)
                if isfinite(true) and not any(flag.endswith(FIXED) for flag in item.flags):
                    names = scope, result.job.name, item.model, item.parameter, item.condition
                    tally.add(_sums(item, true), SUMS, *cell, *names, item.unit)
                    if cell[1:] == settings.cells[-1][1:] and (scope != "group" or not personal):
                        tally.add([[true, item.estimate]], POINTS, cell.simulated, *names[1:])
    sampled = any(is_hierarchical(result.sections) for result in replicate.results)
    if not sampled and not COMPARE.unmet(replicate.results):
        scores = ranking(replicate.results, settings.criterion)
        for name, score in scores.items():
            tally.add(score == min(scores.values()), CHOSEN, *cell, name)
    if not tally.arrays:
        raise Refusal("The analysis estimates no parameter whose true value is known.")


def _sums(item: Estimate, true: float) -> Floats:
    if not isfinite(item.estimate):
        return np.zeros(8)
    error, bounded = item.estimate - true, isfinite(item.lower + item.upper)
    covered = item.lower <= true <= item.upper
    return np.array([1, true, error, true**2, error**2, true * error, bounded, covered])


def _rows(cell: Cell, tally: Tally) -> Iterator[Row]:
    for (scope, method, model, parameter, condition, unit), sums in tally.under(SUMS, *cell):
        n, bounded, covered = int(sums[0]), int(sums[6]), sums[7]
        true, bias, true2, error2, both = sums[1:6] / n if n else [nan] * 5
        spread, scatter, joint = true2 - true**2, max(error2 - bias**2, 0), both - true * bias
        varied = n > 2 and spread > 1e-9 * true2
        expected = tally.total(DONE, *cell) * (cell.participants if scope != "group" else 1)
        coverage = share(covered, bounded)
        yield cell.columns | {
            "analysis": method,
            "model": model,
            "estimate_of": scope,
            "parameter": parameter,
            "condition": condition,
            "true": true,
            "bias": bias,
            "bias_se": sqrt(scatter / (n - 1)) if n > 1 else nan,
            "rmse": sqrt(error2),
            "correlation": (spread + joint)
            / sqrt(spread * max(spread + 2 * joint + scatter, 1e-300))
            if varied
            else nan,
            "coverage": coverage.value,
            "coverage_se": coverage.se,
            "unit": unit,
            "estimates": n,
            "not_estimated": expected - n,
            "intervals": bounded,
        }


def _parameter_words(settings: RecoverySettings) -> dict[str, str]:
    """Each simulated parameter as its form names it, with its unit."""
    models = () if settings.simulate.own_trials else settings.simulate.items
    return {
        item.name: f"{item.label} ({item.unit})" if item.unit else item.label
        for choice in models
        for item in describe(Models.find(choice.name).settings)
    }


def _in_words(row: Row, words: Mapping[str, str]) -> Row:
    """For the page. The table `recovery` keeps the names that scripts use."""
    worded = {"parameter": words.get(row["parameter"], row["parameter"])}
    for column, offered in (("simulated", Models.offered()), ("analysis", Methods.offered())):
        if row[column] in offered:
            worded[column] = offered[row[column]].title
    return row | worded


def _name(row: Row) -> str:
    return str(row["parameter"] + (f"[{row['condition']}]" if row["condition"] else ""))


def _label(method: str, model: str, fitted: Sequence[tuple[str, ...]]) -> str:
    alone = all(other == model for analysis, other in fitted if analysis == method)
    return method if alone else f"{method} ({model})"


def _bias_margin(row: Row) -> float:
    """Three standard errors, or their equivalent in Student's t if there are few estimates."""
    freedom = row["estimates"] - 1
    return float(special.stdtrit(freedom, special.ndtr(3)) * row["bias_se"]) if freedom > 0 else inf


def _verdicts(rows: Sequence[Row], several: bool) -> Iterator[Finding]:
    """For the largest design."""
    parts: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        parts.setdefault((row["simulated"], row["analysis"], row["model"]), []).append(row)
    for (simulated, method, model), judged in parts.items():
        judged = [row for row in judged if row["estimate_of"] == "participant"] or judged
        biased = [
            _name(row)
            for row in judged
            if abs(row["bias"]) > max(_bias_margin(row), row["rmse"] / 2)
        ]
        narrow = [
            _name(row)
            for row in judged
            if share(row["coverage"] * row["intervals"], row["intervals"]).upper < POOR_COVERAGE
        ]
        lacking = [_name(row) for row in judged if row["not_estimated"] > row["estimates"] / 9]
        faults = {
            "Biased": biased,
            "Intervals miss too often": narrow,
            "Often not estimated": lacking,
        }
        said = " ".join(f"{fault}: {listed(names)}." for fault, names in faults.items() if names)
        fitted = _label(method, model, [key[1:] for key in parts])
        yield Finding(
            (f"{simulated}, analysed with {fitted}. " if several else "")
            + (said or "No large bias found."),
            "",
            "doubt" if said else "plain",
        )


def _table(rows: Sequence[Row], several: bool) -> SmallTable:
    """Participants' estimates or, where there are none, the group's."""
    judged = [row for row in rows if row["estimate_of"] == "participant"] or rows
    cells = [
        (
            f"{row['simulated']}, by {row['model']}" if several else "",
            _name(row),
            *(number_text(row[name], row["rmse"]) for name in ("bias", "rmse")),
            number_text(100 * row["coverage"], 100) if row["intervals"] else "",
        )
        for row in judged
        if row["estimates"]
    ]
    headings = "Model", "Parameter", "Bias", "RMSE", "Coverage (%)"
    return SmallTable.of("How well each parameter is recovered", headings, cells)


def _figures(
    name: str,
    layers: Mapping[tuple[str, str], Sequence[Layer]],
    x: str,
    y: str,
    words: Mapping[str, str],
) -> list[Figure]:
    several = len({simulated for simulated, _ in layers}) > 1
    return [
        Figure(
            f"{name}_{at + 1}_{parameter}",
            words.get(parameter, parameter) + (f" of {simulated}" if several else ""),
            Axis(x),
            Axis(y),
            tuple(drawn),
        )
        for at, ((simulated, parameter), drawn) in enumerate(list(layers.items())[:MOST_FIGURES])
    ]


def _scatter(tally: Tally, words: Mapping[str, str]) -> list[Figure]:
    by_parameter: dict[tuple[str, str], dict[str, list[Floats]]] = {}
    fitted = [(names[1], names[2]) for names, _ in tally.under(POINTS)]
    for (simulated, method, model, parameter, _), points in tally.under(POINTS):
        label = _label(method, model, fitted)
        by_parameter.setdefault((simulated, parameter), {}).setdefault(label, []).append(points)
    labels = list(dict.fromkeys(label for by_label in by_parameter.values() for label in by_label))
    layers = {}
    for key, by_label in by_parameter.items():
        stacked = {label: np.vstack(parts) for label, parts in by_label.items()}
        both = np.vstack(list(stacked.values()))
        ends = [np.nanmin(both), np.nanmax(both)]
        layers[key] = [layer("line", "Exact", ends, ends, "faint", legend=False)] + [
            layer("rings", label, xy[:, 0], xy[:, 1], labels.index(label), legend=len(labels) > 1)
            for label, xy in stacked.items()
        ]
    return _figures("recovery", layers, "True", "Estimated", words)


def _precision(rows: Sequence[Row], words: Mapping[str, str]) -> list[Figure]:
    """The error of the group's estimate, which for one participant is theirs."""
    keys = ["simulated", "parameter", "analysis", "model", "participants"]
    frame = pd.DataFrame(rows).query("estimate_of == 'group' or participants == 1")
    varied = [key for key in keys[2:] if frame[key].nunique() > 1]
    layers: dict[tuple[str, str], list[Layer]] = {}
    for values, part in frame.groupby(keys, sort=False):
        named = dict(zip(keys, map(str, values), strict=True))
        named["participants"] = count(int(named["participants"]), "participant")
        label = ", ".join(dict.fromkeys(named[key] for key in varied)) or "RMSE"
        rmse = (part["rmse"] ** 2).groupby(part["trials"]).mean() ** 0.5
        drawn = layers.setdefault((named["simulated"], named["parameter"]), [])
        colour = len(drawn) // 2
        drawn.append(layer("line", label, rmse.index, rmse, colour, legend=False))
        drawn.append(layer("points", label, rmse.index, rmse, colour, legend=bool(varied)))
    return _figures("precision", layers, "Trials for each participant", "RMSE", words)


def _confusion(settings: RecoverySettings, tally: Tally) -> Iterator[Section]:
    wins = {
        cell: {name: sums[0] for (name,), sums in tally.under(CHOSEN, *cell)}
        for cell in settings.cells
    }
    models = list(dict.fromkeys(name for chosen_times in wins.values() for name in chosen_times))
    if not models:
        return
    rows, findings, shown = [], [], {}
    for cell, chosen_times in wins.items():
        done = tally.total(DONE, *cell)
        shares = {name: share(chosen_times.get(name, 0), done) for name in models}
        counts = {"data_sets": done, "not_analysed": tally.total(FAILED, *cell)}
        rows.append(cell.columns | counts | {f"chose {n}": it.value for n, it in shares.items()})
        if done and cell[1:] == settings.cells[-1][1:]:
            shown[cell.simulated] = shares
            chosen = listed(f"{n} in {it.value:.0%}" for n, it in shares.items() if it.value)
            detail = f"{settings.criterion.upper()} chose {chosen or 'none'} of {done:,} data sets."
            findings.append(Finding(f"Simulated from {cell.simulated}:", detail))
    layers = []
    for colour, name in enumerate(models if shown else ()):
        y, _, lower, upper = np.array([chosen_times[name] for chosen_times in shown.values()]).T
        x = np.arange(len(shown)) + 0.6 * ((colour + 0.5) / len(models) - 0.5)
        layers.append(layer("points", name, x, y, colour, interval=(lower, upper)))
    axes = Axis("Simulated model", ticks=tuple(shown)), Axis("Share of data sets", span=(0, 1))
    figure = Figure(
        "confusion", f"The model chosen, {settings.cells[-1].design}", *axes, (*layers,)
    )
    yield Section(CONFUSION, GROUP, findings, [figure], tables={"confusion": rows})


def _report(settings: RecoverySettings, tally: Tally) -> list[Section]:
    rows = [row for cell in settings.cells for row in _rows(cell, tally)]
    last, words = settings.cells[-1], _parameter_words(settings)
    largest = [
        _in_words(row, words) for row in rows if (row["participants"], row["trials"]) == last[1:]
    ]
    several = len({(row["simulated"], row["analysis"], row["model"]) for row in rows}) > 1
    note = f"For {last.design}."
    findings = [*_verdicts(largest, several), Finding("", note)]
    page = Section(TOPIC, GROUP, findings, _scatter(tally, words), tables={"recovery": rows})
    sections = [replace(page, small_tables=[_table(largest, several)], opening=len(findings))]
    if rows and len(set(settings.trials)) > 1:
        about = Finding("The error of the group's estimate.", "Conditions are pooled.")
        sections.append(Section(PRECISION, GROUP, [about], _precision(rows, words)))
    return [*sections, *_confusion(settings, tally)]


def run_recovery(
    given: Sequence[Result] | None, settings: RecoverySettings, monitor: Monitor
) -> None:
    run_study(given, settings, monitor, partial(_score, settings), partial(_report, settings))
