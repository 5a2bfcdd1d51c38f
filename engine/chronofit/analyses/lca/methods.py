"""The LCA family's methods paragraphs, references and manual pages."""

from chronofit.analyses.fit.methods import intervals, paragraph, parameters
from chronofit.analyses.lca import free_fit, pulses, timed_fit
from chronofit.analysis import About, Done, Reference
from chronofit.core.words import listed
from chronofit.models.lca.timed import BIASES, TimedStudy
from chronofit.tasks.choice_rt.observations import ALLOWED, CUT_OFFS, said

USHER = Reference(
    "Usher & McClelland, 2001",
    "Usher, M., & McClelland, J. L. (2001). The time course of perceptual choice: The leaky, "
    "competing accumulator model. *Psychological Review, 108*, 550-592. "
    "https://doi.org/10.1037/0033-295X.108.3.550",
)
_LINEAR = f"the linear reduction of the leaky competing accumulator ({USHER})"
_RIVALS = {"variability": "a diffusion with drift variability", "bounded": "a bounded diffusion"}


def _other_intervals(done: Done) -> str:
    return intervals(done).replace("Participants' 95%", "Participants' other 95%")


def _free(done: Done) -> str:
    fitted = f"We fitted {_LINEAR} to each participant's choices and times by maximum likelihood."
    if done.settings.method == "full":
        fitted = (
            f"We fitted the leaky competing accumulator ({USHER}), with activations bounded at "
            "zero, to each participant's choices and times by maximising a simulated likelihood "
            f"(simulation effort {done.settings.effort:g}). The search used the same noise at all "
            "parameter values, and the log-likelihood was then evaluated on fresh noise."
        )
    cut = CUT_OFFS if said(done, ALLOWED) else ""
    return paragraph(fitted, parameters(done, free_fit.TOPIC), cut, intervals(done))


def _timed(done: Done) -> str:
    settings = done.settings
    biases = [BIASES[name] for name in TimedStudy(done.given, settings).biases]
    rivals = listed(_RIVALS[name] for name in settings.rivals)
    return paragraph(
        f"We fitted {_LINEAR} to each participant's choices as a function of duration, by maximum "
        "likelihood. Such curves give the size of lambda (leak minus inhibition), not its sign.",
        "Its interval comes from its profile.",
        parameters(done, timed_fit.TOPIC),
        f"Reward was modelled in turn as {listed(biases)}, named on the assumption that "
        f"{settings.assume} dominates." * bool(biases),
        f"We compared the model by BIC with {rivals}." * bool(rivals),
        _other_intervals(done),
    )


def _pulses(done: Done) -> str:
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


FREE = About("lca.md#free-response", _free, (USHER,))
TIMED = About("lca.md#time-accuracy-curves", _timed, (USHER,))
PULSES = About("lca.md#pulses", _pulses, (USHER,))
EXPLORER = About("lca.md#exploring", _explorer, (USHER,))
