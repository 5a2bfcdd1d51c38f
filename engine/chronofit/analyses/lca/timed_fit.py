"""The time-accuracy analysis: every account side by side, and then the LCA's estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from chronofit.analyses.fit.people import Person, fit_people
from chronofit.analyses.fit.summary import group_estimates
from chronofit.analyses.lca.report import MOST_UNKNOWN, averaged, report_of, with_own_profile
from chronofit.core.arrays import Ints
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.inference.fitted import Fitted, Restored, fit_model
from chronofit.models.lca.timed import Timed, TimedStudy
from chronofit.results import GROUP, Finding, Section
from chronofit.tasks.responses import lacks_choices
from chronofit.tasks.timed_choice.settings import TimedSettings
from chronofit.trials.table import Trials

TOPIC, RIVALS = "Time-accuracy", "Rivals"
CLEAR = 6.0
"""A smaller difference of BIC does not tell two accounts apart (Kass & Raftery, 1995)."""
NO_SIGN = Finding(
    "These curves cannot tell leak from inhibition.",
    "They give the size of lambda, leak minus inhibition. Its sign needs evidence that varies "
    "within a trial.",
)


def unmet(trials: Trials) -> str:
    return trials.lacking("duration_ms") or lacks_choices(trials)


def fit_timed(trials: Trials, settings: TimedSettings, monitor: Monitor) -> None:
    study = TimedStudy(trials, settings)
    models = [
        (account, bias)
        for account in ("lca", *settings.rivals)
        for bias in study.biases or [""]
        # Without leak or a bound, a head start is an offset.
        if (account, bias) != ("variability", "offset") or "start" not in study.biases
    ]

    def fit_one(rows: Ints) -> Person:
        fitted = fit_model(Timed(study, study.usage.enough(rows), *models[0]))
        return Person.of(
            with_own_profile(fitted, "abs_lambda")[0], study.section(TOPIC, study.convention, rows)
        )

    def conclude(section: Section) -> Section:
        return replace(section, findings=[*section.findings, NO_SIGN])

    share = 1 / len(models) if settings.intervals == "wald" else 0.8
    report, slower = report_of(TOPIC, study.note(study.convention), conclude), settings.intervals
    people = fit_people(
        report, fit_one, trials.people, monitor.part(share), slower, settings.resamples
    )

    def compare(own: Fitted, _: np.random.Generator) -> tuple[Section, list[Fitted]]:
        assert isinstance(own.likelihood, Timed)
        rivals = [fit_model(Timed(study, own.likelihood.rows, *model)) for model in models[1:]]
        estimates = [item for fitted in rivals for item in fitted.estimates]
        section = replace(_compared({"": [own, *rivals]}), fits=[item.fit for item in rivals])
        return replace(section, estimates=estimates), [own, *rivals]

    if len(models) > 1:
        first = {name: person.fitted for name, person in people.items() if person.fitted}
        found = monitor.part(1 - share).each(RIVALS, compare, first)
        for fits in list(zip(*found.values(), strict=True))[1:]:
            monitor.on_twins(
                fits[0].likelihood.name,
                {
                    x: Restored(it.likelihood, it.optimum.coefficients)
                    for x, it in zip(found, fits, strict=True)
                },
            )
        by_model = list(zip(*found.values(), strict=True))[1:] if len(found) > 1 else []
        means = [
            mean
            for fits in by_model
            for mean in group_estimates((it.estimates for it in fits), MOST_UNKNOWN)
        ]
        monitor.publish(replace(_compared(found), estimates=means))


def _compared(people: Mapping[str, Sequence[Fitted]]) -> Section:
    """By BIC, summed over these people. Each account is drawn with its best kind of bias."""
    models = [fitted.likelihood for fitted in next(iter(people.values()))]
    timed = [model for model in models if isinstance(model, Timed)]
    each = np.array([[fitted.fit.bic for fitted in fits] for fits in people.values()])
    excess = each.sum(axis=0) - each.sum(axis=0).min()
    order = np.argsort(excess, kind="stable")
    close = [timed[index].title for index in order if excess[index] < CLEAR]
    headline = f"The best account is {close[0]}."
    if len(close) > 1:
        headline = f"The data do not tell {listed(close)} apart."
    detail = "; ".join(f"{timed[index].title} {excess[index]:.1f}" for index in order)
    detail = f"BIC above the best: {detail}."
    if len(people) > 1:
        wins = int((each[:, order[0]] < each[:, order[1:]].min(axis=1) - 0.01).sum())
        detail += f" Summed over {len(people)} participants, of whom {wins} favour the first."
    figures = []
    for index in sorted({timed[index].account: index for index in order[::-1]}.values()):
        curves = averaged([fits[index].curves for fits in people.values()])
        figures += [replace(item, name=f"{item.name}_{timed[index].name}") for item in curves]
    places, names = np.arange(len(timed)), tuple(model.name for model in timed)
    layers = (layer("points", "BIC", places, excess, 0, legend=False),)
    axes = Axis("Model", ticks=names), Axis("BIC above the best")
    figures += [Figure("rivals_bic", "Lower is better", *axes, layers)] * (len(figures) % 2)
    return Section(RIVALS, GROUP, [Finding(headline, detail)], figures)
