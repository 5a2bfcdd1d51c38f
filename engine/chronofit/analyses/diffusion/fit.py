"""The diffusion analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from chronofit.analyses.diffusion.grouped import ChiSquare, Multinomial
from chronofit.analyses.diffusion.settings import DiffusionSettings, parameters
from chronofit.analyses.diffusion.shrinkage import fit_with_rule
from chronofit.analyses.fit.people import Person, Report, fit_people
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.designs.formula import Variable
from chronofit.inference.checks import misfits
from chronofit.inference.fitted import Fitted, fit_model
from chronofit.inference.shrinkage import Shrinkage
from chronofit.inference.statistics import LEVEL
from chronofit.models.diffusion import ez
from chronofit.models.diffusion.model import Diffusion, TrialLikelihood, lay_out, require_fittable
from chronofit.results import Finding, Fit, Section, Test
from chronofit.tasks.choice_rt.observations import ALLOWED, MISSES
from chronofit.tasks.choice_rt.plots import figures
from chronofit.tasks.choice_rt.predictions import averaged
from chronofit.tasks.choice_rt.task import Choices, Study
from chronofit.tasks.choice_rt.warnings import about_trials
from chronofit.tasks.ignored import factors
from chronofit.tasks.responses import OTHER_KEYS, Responses, lacks_choices
from chronofit.tasks.times import EXTREME, extreme
from chronofit.tasks.usage import trials_used, unused_in_words
from chronofit.trials.table import Trials

TOPIC = "Diffusion fit"
DRAWN = "are drawn towards the whole study's values."
SPARING = "Shares of contaminants are drawn towards zero."
MODELS = {"ml": TrialLikelihood, "multinomial": Multinomial, "chi-square": ChiSquare}


def unmet(trials: Trials) -> str:
    if reason := trials.lacking("rt_ms") or lacks_choices(trials):
        return reason
    if trials.has("correct") or (responses := Responses(trials)).others(2) <= OTHER_KEYS:
        return ""
    # Each level of a split may have its own two keys.
    splits = (Variable(name, factor=True).read(trials).codes + 1 for name in factors(trials))
    if any(responses.others(2, groups) <= OTHER_KEYS for groups in splits):
        return ""
    return f"Needs accuracy, or two alternatives. The responses are {listed(responses.names)}."


def fit_diffusion(trials: Trials, settings: DiffusionSettings, monitor: Monitor) -> None:
    study, rule = Study(trials, settings), monitor.shared

    def group_figures(people: Sequence[Person]) -> Sequence[Figure]:
        found = [
            fitted.model.predictions(fitted.values)
            for fitted in (person.fitted for person in people)
            if fitted and isinstance(fitted.model, Diffusion)
        ]
        return figures(averaged(found, list(study.colours)), study) if found else ()

    report = Report(
        TOPIC, group_figures, [_conventions(study, study.usage.unused(), rule)], study.colours
    )
    fit_people(
        report,
        lambda rows: fit_person(study.choices(rows), rule),
        trials.people,
        monitor,
        settings.intervals,
        settings.resamples,
    )


def fit_person(choices: Choices, rule: Shrinkage | None) -> Person:
    study, answered = choices.study, choices.answered
    require_fittable(choices)
    counts = {"fitted: a response": len(answered)}
    counts["fitted: later than the deadline"] = late = int(choices.censored.sum())
    unused = dict(choices.unused)
    if study.settings.method == "ez" and late:
        unused["later than the deadline"] = counts.pop("fitted: later than the deadline")
    section = Section(
        TOPIC, findings=[_conventions(study, unused, rule)], tables=trials_used(counts, unused)
    )
    if study.settings.method == "ez":
        return _by_ez(choices, section)
    layout = lay_out(choices)
    if len(choices.seconds) <= layout.k:
        raise Refusal(f"{len(choices.seconds)} trials are too few for {layout.k} free parameters.")
    model = MODELS[study.settings.method](choices, layout)
    fitted = fit_with_rule(rule, model) if rule else fit_model(model)
    if isinstance(model, Multinomial):
        section = replace(section, tests=[_goodness(model, fitted)])
    return Person.of(fitted, section)


def _goodness(model: Multinomial, fitted: Fitted) -> Test:
    best = model.layout.bounded((fitted.maximum or fitted.optimum).coefficients)
    statistic, freedom = model.misfit(best), model.freedom
    p = float(special.chdtrc(freedom, statistic)) if freedom else np.nan
    verdict = "the bins depart from the model" if p < LEVEL else "no misfit detected"
    return Test("goodness-of-fit", verdict if freedom else "no test", "", statistic, freedom, p=p)


def _by_ez(choices: Choices, section: Section) -> Person:
    own = {item.name: item for item in parameters(choices.study.noise, 0.0)}
    flags = tuple(about_trials(choices))
    flags += (EXTREME,) * extreme(choices.answered)
    plain, counts = ez.estimates(choices, own)
    flags += tuple(misfits({MISSES: counts}))
    estimates = [replace(item, flags=item.flags + flags) for item in plain]
    flags = tuple(dict.fromkeys(flag for item in estimates for flag in item.flags))
    section = replace(section, fits=[Fit("ez", len(choices.answered), len(estimates), flags=flags)])
    return Person(estimates, flags, [own[name] for name in ez.NAMES], section)


def _conventions(study: Study, unused: Mapping[str, int], rule: Shrinkage | None) -> Finding:
    detail = f"Noise s = {study.noise:g}; times in seconds. {unused_in_words(unused)}"
    if study.settings.method == "ez":
        detail += " EZ assumes no bias, no variability between trials and no contaminants."
    if rule and rule.spreads:
        detail += f" Estimates of {listed(rule.spreads)} {DRAWN}"
    elif rule:
        detail += f" {SPARING}"
    if study.shortened if study.settings.method == "ez" else study.observed.windows.cut:
        detail += f" {ALLOWED}"
    return Finding(
        f"Upper boundary: {study.sides[1][0].lower()}{study.sides[1][1:]}.",
        " ".join(detail.split()),
    )
