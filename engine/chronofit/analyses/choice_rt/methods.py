"""The methods paragraph of any model of choices and response times."""

import re

from chronofit.analyses.fit.methods import intervals, paragraph, parameters, said, to_whom
from chronofit.analysis import Done, Reference
from chronofit.core.words import listed
from chronofit.inference.shrinkage import DRAWN, SPARING
from chronofit.tasks.choice_rt.contaminants import (
    Contaminants,
    DmatMixture,
    GuessesAndLapses,
    Lapses,
)
from chronofit.tasks.choice_rt.observations import ALLOWED, CUT_OFFS
from chronofit.tasks.choice_rt.task import LATE, ChoiceRT

BY_TRIALS = "by maximising the likelihood of every trial's response and time"
DMAT = Reference(
    "Vandekerckhove & Tuerlinckx, 2007",
    "Vandekerckhove, J., & Tuerlinckx, F. (2007). Fitting the Ratcliff diffusion model to "
    "experimental data. *Psychonomic Bulletin & Review, 14*, 1011-1026.",
)
_CONTAMINANTS = {
    GuessesAndLapses: "Contaminants were modelled as a free share of fast guesses and a free share "
    "of slow lapses, both choosing at random.",
    Lapses: "Contaminants were modelled as a share of random choices at any time.",
    DmatMixture: f"Contaminants were modelled as guesses and delayed starts ({DMAT}).",
    Contaminants: "No contaminants were modelled.",
}


def coding(task: ChoiceRT) -> str:
    outcomes = re.sub("stands? for", "stood for", task.coding_in_words, count=1)
    return f"{outcomes} {task.model.convention}, and times are in seconds."


def _shrinkage(done: Done, task: ChoiceRT) -> str:
    if said(done, SPARING):
        collapse = " and the collapse a weak one" if "collapse" in task.model.priors({}) else ""
        return f"Both shares had exponential priors{collapse}, which model comparisons did not use."
    if not said(done, DRAWN):
        return ""
    names = listed(name for name in task.model.spreads if name in task.automatic)
    weak = listed([*task.model.priors({}), "the contaminants' shares"])
    return (
        f"The estimates maximised a penalised likelihood: {names} had t priors centred on values "
        f"that we estimated from all participants together, and {weak} "
        "had weak priors that offset their bias in small samples. Intervals include the "
        "uncertainty of those centres. Model comparisons used the unpenalised maximum."
    )


def fitted(done: Done, task: ChoiceRT, topic: str, how: str = BY_TRIALS) -> str:
    uses = {row["use"] for part in done.sections for row in part.tables.get("trials_used", ())}
    return paragraph(
        f"We fitted {task.model.noun} ({task.model.reference}) {to_whom(done, how)}.",
        coding(task),
        parameters(done, topic),
        _CONTAMINANTS[task.contaminants],
        _shrinkage(done, task),
        "Trials that missed the deadline were fitted as censored at it." if LATE in uses else "",
        CUT_OFFS if said(done, ALLOWED) else "",
        task.study.usage.in_words(),
        intervals(done),
    )
