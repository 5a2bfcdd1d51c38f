"""The diffusion analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from chronofit.diffusion import ez
from chronofit.diffusion.choices import Choices, Study
from chronofit.diffusion.doubts import about_trials
from chronofit.diffusion.grouped import ChiSquare, Multinomial
from chronofit.diffusion.model import Diffusion, TrialLikelihood, lay_out
from chronofit.diffusion.plots import figures
from chronofit.diffusion.predictions import averaged
from chronofit.diffusion.settings import DiffusionSettings, parameters
from chronofit.errors import Refusal
from chronofit.figures import Figure
from chronofit.fitting.fitted import Fitted, fit_model
from chronofit.fitting.inference import LEVEL
from chronofit.fitting.people import Person, Report, fit_people
from chronofit.monitor import Monitor
from chronofit.results import Finding, Fit, Section, Test
from chronofit.trials.table import Trials
from chronofit.words import count, listed

TOPIC = "Diffusion fit"
FEWEST_TRIALS = 20
MOST_CONDITIONS = 100
MODELS = {"ml": TrialLikelihood, "multinomial": Multinomial, "chi-square": ChiSquare}


def unmet(trials: Trials) -> str:
    if trials.has("response") or trials.has("correct"):
        return trials.lacking("rt_ms")
    return trials.lacking("rt_ms") or "Needs a column for response or accuracy."


def fit_diffusion(trials: Trials, settings: DiffusionSettings, monitor: Monitor) -> None:
    study = Study(trials, settings)
    if len(study.colours) > MOST_CONDITIONS:
        raise Refusal(
            f"{listed(item.name for item in study.conditions)} make {len(study.colours):,} "
            f"conditions, and a fit takes at most {MOST_CONDITIONS}."
        )

    def group_figures(people: Sequence[Person]) -> Sequence[Figure]:
        found = [
            fitted.model.predictions(fitted.values)
            for fitted in (person.fitted for person in people)
            if fitted and isinstance(fitted.model, Diffusion)
        ]
        return figures(averaged(found, list(study.colours)), study) if found else ()

    report = Report(TOPIC, group_figures, [_conventions(study, study.unused())], study.colours)
    fit_people(
        report,
        lambda rows: fit_person(study.choices(rows)),
        trials.people,
        monitor,
        settings.intervals,
        settings.resamples,
    )


def fit_person(choices: Choices) -> Person:
    study, answered = choices.study, choices.answered
    if len(answered) < FEWEST_TRIALS:
        raise Refusal(
            f"There are {count(len(answered), 'usable response')}, and a fit needs "
            f"{FEWEST_TRIALS}. {_unused(choices.unused)}".strip()
        )
    if answered[len(answered) // 10] == answered[-1 - len(answered) // 10]:
        raise Refusal("Nearly all response times are the same.")
    counts = {"fitted: a response": len(answered)}
    counts["fitted: later than the deadline"] = late = int(choices.censored.sum())
    unused = dict(choices.unused)
    if study.settings.method == "ez" and late:
        unused["later than the deadline"] = counts.pop("fitted: later than the deadline")
    counts |= {f"not fitted: {reason}": number for reason, number in unused.items()}
    rows = [{"use": use, "trials": number} for use, number in counts.items() if number]
    section = Section(TOPIC, findings=[_conventions(study, unused)], tables={"trials_used": rows})
    if study.settings.method == "ez":
        return _by_ez(choices, section)
    fitted = fit_choices(choices)
    if isinstance(fitted.model, Multinomial):
        section = replace(section, tests=[_goodness(fitted.model, fitted)])
    return Person.of(fitted, section)


def fit_choices(choices: Choices) -> Fitted:
    layout, method = lay_out(choices), choices.study.settings.method
    if len(choices.seconds) <= layout.k:
        raise Refusal(f"{len(choices.seconds)} trials are too few for {layout.k} free parameters.")
    return fit_model(MODELS[method](choices, layout))


def _goodness(model: Multinomial, fitted: Fitted) -> Test:
    statistic, freedom = model.misfit(fitted.values), model.freedom
    p = float(special.chdtrc(freedom, statistic)) if freedom else np.nan
    verdict = "the bins depart from the model" if p < LEVEL else "no misfit detected"
    return Test("goodness-of-fit", verdict if freedom else "no test", "", statistic, freedom, p=p)


def _by_ez(choices: Choices, section: Section) -> Person:
    own = {item.name: item for item in parameters(choices.study.noise, 0.0)}
    flags = tuple(about_trials(choices))
    if choices.censored.mean() > 0.01:
        flags += ("EZ cannot use the trials that missed the deadline",)
    estimates = [replace(item, flags=item.flags + flags) for item in ez.estimates(choices, own)]
    flags = tuple(dict.fromkeys(flag for item in estimates for flag in item.flags))
    section = replace(section, fits=[Fit("ez", len(choices.answered), len(estimates), flags=flags)])
    return Person(estimates, flags, [own[name] for name in ez.NAMES], section)


def _unused(unused: Mapping[str, int]) -> str:
    reasons = "; ".join(f"{number:,} {reason}" for reason, number in unused.items())
    return f"Trials not fitted: {reasons}." if unused else ""


def _conventions(study: Study, unused: Mapping[str, int]) -> Finding:
    detail = f"Noise s = {study.noise:g}; times in seconds. {_unused(unused)}"
    if study.settings.method == "ez":
        detail += " EZ assumes no bias, no variability between trials and no contaminants."
    return Finding(
        f"Upper boundary: {study.sides[1][0].lower()}{study.sides[1][1:]}.", detail.strip()
    )
