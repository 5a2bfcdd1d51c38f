"""What a diffusion fit penalises: the automatic sv, sw and st, and the shares of contaminants."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import hypot

import numpy as np

from chronofit.analyses.diffusion.settings import DiffusionSettings
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.fitted import Fitted
from chronofit.inference.penalty import Prior
from chronofit.inference.shrinkage import Shrinkage, Spread, estimate, fit_shrunk
from chronofit.models.diffusion.density import NAMES
from chronofit.models.diffusion.model import Diffusion, TrialLikelihood, lay_out, require_fittable
from chronofit.tasks.choice_rt.task import Study
from chronofit.trials.screening import kept_range
from chronofit.trials.table import Trials

_SV = NAMES.index("sv")
ENOUGH_TRIALS = 1500
"""If the median participant has this many, everyone is fitted alone."""
MOST_TRIALS, FEWEST_PEOPLE, MOST_PEOPLE = 20_000, 20, 250
"""The typical values rest on about so many trials, of at least and at most so many people."""
SPREADS = {"sv": Spread(0.45, 0.5, 0.13), "sw": Spread(0.3, 1.2, 0.2), "st": Spread(0.5, 0.8, 0.2)}
"""In a task with a median RT up to 0.6 s, the usual values are 0.68, 0.1 and 0.1 s."""
DRIFT = Prior(width=0.3, freedom=2.0)
"""Maximum likelihood overstates a drift by about three times its squared relative error, 9% at 40
trials. A prior that falls as v^-3 takes that away. It widens with sv, under which v's error grows
and its bias does not."""
SHARES = dict.fromkeys(("guesses", "lapses"), Prior(rate=30.0))
BINNED_SHARES = dict.fromkeys(SHARES, Prior(rate=100.0))
"""As if so many more trials had been seen, none of them a contaminant."""


def study_rule(
    parts: Mapping[str, Trials], settings: DiffusionSettings, monitor: Monitor
) -> Shrinkage | None:
    """One rule for everyone, at every level of a split. None for plain maximum likelihood.

    Contaminants show in the extreme times. Cut-offs and bins hide those, and an unpenalised share
    then takes the errors of the easiest condition, which makes its a and ter seem to differ.
    """
    if settings.method == "ez":
        return None
    if rule := _with_spreads(parts, settings, monitor):
        return rule
    if settings.contaminants != "default":
        return None
    if settings.method != "ml":
        return Shrinkage({}, BINNED_SHARES)
    cut = any(np.isfinite(kept_range(trials)).any() for trials in parts.values())
    return Shrinkage({}, SHARES) if cut else None


def _with_spreads(
    parts: Mapping[str, Trials], settings: DiffusionSettings, monitor: Monitor
) -> Shrinkage | None:
    spreads = {name: spread for name, spread in SPREADS.items() if getattr(settings, name) is None}
    if not spreads or settings.method != "ml":
        return None
    sizes = [np.bincount(part.person_of, part.kept & part.of_type("go")) for part in parts.values()]
    if (usual := max(np.median(np.concatenate(sizes)), 1)) >= ENOUGH_TRIALS:
        return None
    people = []
    for trials in parts.values():
        with suppress(Refusal):
            study = Study(trials, settings)
            people += [(study, rows) for rows in trials.people.values()]
    wanted = min(int(np.clip(MOST_TRIALS / usual, FEWEST_PEOPLE, MOST_PEOPLE)), len(people))
    models = []
    for place in np.linspace(0, len(people) - 1, wanted).round().astype(int):
        study, rows = people[place]
        with suppress(Refusal):
            choices = study.choices(rows)
            require_fittable(choices)
            models.append(TrialLikelihood(choices, lay_out(choices), far_lapses=True))
    rule = Shrinkage(spreads, {"v": DRIFT, **SHARES})
    if not models:
        return None
    rule = estimate(rule, models, monitor)
    held = models[0].layout.offset[_SV].mean() / models[0].layout.parameters[_SV].scale
    sv = dict(zip(spreads, rule.centre, strict=True)).get("sv", held)
    drift = DRIFT._replace(width=hypot(DRIFT.width, sv))
    return replace(rule, others={"v": drift, **SHARES})


def fit_with_rule(rule: Shrinkage, plain: Diffusion) -> Fitted:
    return fit_shrunk(rule, type(plain)(plain.choices, plain.layout, far_lapses=True), plain)
