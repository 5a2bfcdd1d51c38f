"""The LCA family's methods paragraphs, references and manual pages."""

from chronofit.analyses.fit.hierarchical.methods import BY_SAMPLING, REFERENCES, is_hierarchical
from chronofit.analyses.fit.methods import intervals, paragraph, parameters
from chronofit.analyses.lca import pulses, timed_fit
from chronofit.analysis import About, Done
from chronofit.core.words import listed
from chronofit.models.lca.free import USHER
from chronofit.models.lca.timed import BIASES

_LINEAR = f"the linear reduction of the leaky competing accumulator ({USHER})"
_RIVALS = {"variability": "a diffusion with drift variability", "bounded": "a bounded diffusion"}


def _other_intervals(done: Done) -> str:
    return intervals(done).replace("Participants' 95%", "Participants' other 95%")


def _together(done: Done, data: str, topic: str) -> str:
    model = _LINEAR
    if getattr(done.settings, "method", "") == "full":
        model = f"the leaky competing accumulator ({USHER}), with {done.settings.assume} dominant,"
    opening = f"We fitted {model} to {data}, {BY_SAMPLING}."
    return paragraph(opening, parameters(done, topic), intervals(done))


def _timed(done: Done) -> str:
    if is_hierarchical(done.sections):
        return _together(done, "choices as a function of duration", timed_fit.TOPIC)
    settings = done.settings
    biases = [BIASES[name] for name in timed_fit.TimedFit(done.given, settings).biases]
    rivals = listed(_RIVALS[name] for name in settings.rivals)
    rewards = (
        f"Reward was modelled in turn as {listed(biases)}, named on the assumption that "
        f"{settings.assume} dominates."
    )
    full = (
        "We also fitted the full model, with activations bounded at zero, once with leak and once "
        "with inhibition dominant, by solving its backward equation on a grid. The estimates are "
        f"those of the full model under {settings.assume}."
    )
    return paragraph(
        f"We fitted {_LINEAR} to each participant's choices as a function of duration, by maximum "
        "likelihood. Such curves give the size of lambda (leak minus inhibition), not its sign.",
        "Its interval comes from its profile.",
        full if settings.method == "full" else "",
        parameters(done, timed_fit.TOPIC),
        rewards if biases else "",
        f"We compared the model by BIC with {rivals}." if rivals else "",
        _other_intervals(done),
    )


def _pulses(done: Done) -> str:
    if is_hierarchical(done.sections):
        return _together(done, "choices, given the evidence within each trial", pulses.TOPIC)
    return paragraph(
        f"We fitted {_LINEAR} to each participant's choices, given the evidence within each "
        "trial, by maximum likelihood.",
        parameters(done, pulses.TOPIC),
        "Lambda (leak minus inhibition) was tested against zero by a likelihood ratio, and its "
        "interval comes from its profile. Temporal weights are from a logistic regression of "
        "choices on the evidence in successive parts of the trial.",
        _other_intervals(done),
    )


def _explorer(_: Done) -> str:
    return f"We simulated the leaky competing accumulator ({USHER}) for set parameters."


TIMED = About("lca.md#time-accuracy-curves", _timed, (USHER, *REFERENCES))
PULSES = About("lca.md#pulses", _pulses, (USHER, *REFERENCES))
EXPLORER = About("lca.md#exploring", _explorer, (USHER,))
