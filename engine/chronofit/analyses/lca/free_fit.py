"""The free-response analysis."""

from dataclasses import replace

import numpy as np

from chronofit.analyses.fit.people import PROFILES, Person, fit_people
from chronofit.analyses.lca.free_study import FreeStudy
from chronofit.analyses.lca.report import NEITHER, Cautious, report_of, verdicts
from chronofit.analyses.lca.search import fit_full, profile
from chronofit.core.arrays import Ints
from chronofit.core.monitor import Monitor
from chronofit.inference.fitted import fit_model
from chronofit.inference.intervals import profile_figures, profiled, with_profiles
from chronofit.models.lca.free import Full, Linear
from chronofit.results import Finding, Section
from chronofit.tasks.responses import lacks_choices
from chronofit.tasks.timed_choice.settings import FreeSettings
from chronofit.trials.table import Trials

TOPIC = "LCA fit"
_CAVEATS = {NEITHER: "Evidence that varies within a trial tells them apart far better."}
_NO_VERDICT = Finding(
    "This lambda does not say whether leak or inhibition dominates.",
    "A threshold on each unit, or a falling bound, also makes it negative.",
)
_PROFILES = Finding(
    "Each curve holds one value and fits the rest again.",
    "A curve that stays under the line is a value that the data do not determine.",
)


def unmet(trials: Trials) -> str:
    return trials.lacking("rt_ms") or lacks_choices(trials)


def fit_free(trials: Trials, settings: FreeSettings, monitor: Monitor) -> None:
    study, full = FreeStudy(trials, settings), settings.method == "full"

    def fit_one(item: tuple[str, Ints]) -> Person:
        name, rows = item
        section = study.section(TOPIC, study.convention, rows)
        if not full:
            return Person.of(
                Cautious.of(fit_model(Linear(study, study.usage.enough(rows)))), section
            )
        random = monitor.generator("noise", name)
        model = Full(study, study.usage.enough(rows), int(random.integers(2**62)), settings.effort)
        fitted, best = fit_full(model, random)
        more = []
        if settings.intervals == "profile":
            net = [it for it in model.layout.quantities if it.function and not it.fixed]
            found = [profile(fitted, best, it) for it in (*net, *profiled(fitted))]
            more.append(Section(PROFILES, name, [_PROFILES], profile_figures(found)))
            fitted = replace(fitted, intervals=with_profiles(fitted, found).intervals)
        noise = Finding(
            "Checked on fresh noise.",
            f"The log-likelihood is {fitted.optimum.loglik:,.1f}, and differs between "
            f"simulations with an SD of {fitted.noise:.2f}.",
        )
        section = replace(section, findings=[noise, *section.findings])
        return replace(Person.of(fitted, section), more=more)

    def conclude(section: Section) -> Section:
        if not full:
            return replace(section, findings=[*section.findings, _NO_VERDICT])
        return replace(
            section, findings=[*verdicts(section.estimates, _CAVEATS), *section.findings]
        )

    people = {name: (name, np.asarray(rows)) for name, rows in trials.people.items()}
    intervals = "wald" if full else settings.intervals
    report = report_of(TOPIC, study.note(study.convention), conclude)
    fit_people(report, fit_one, people, monitor, intervals, settings.resamples)
