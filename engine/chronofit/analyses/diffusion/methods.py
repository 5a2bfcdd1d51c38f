"""The diffusion family's methods paragraphs, references and manual pages."""

from chronofit.analyses.diffusion.fit import DRAWN, SPARING, TOPIC
from chronofit.analyses.diffusion.settings import DiffusionSettings
from chronofit.analyses.diffusion.shrinkage import SPREADS
from chronofit.analyses.fit.methods import intervals, means, paragraph, parameters
from chronofit.analysis import About, Done, Reference
from chronofit.core.words import listed
from chronofit.tasks.choice_rt.observations import ALLOWED, CUT_OFFS, said
from chronofit.tasks.choice_rt.task import Study

RATCLIFF = Reference(
    "Ratcliff & Tuerlinckx, 2002",
    "Ratcliff, R., & Tuerlinckx, F. (2002). Estimating parameters of the diffusion model: "
    "Approaches to dealing with contaminant reaction times and parameter variability. "
    "*Psychonomic Bulletin & Review, 9*, 438-481. https://doi.org/10.3758/BF03196302",
)
DMAT = Reference(
    "Vandekerckhove & Tuerlinckx, 2007",
    "Vandekerckhove, J., & Tuerlinckx, F. (2007). Fitting the Ratcliff diffusion model to "
    "experimental data. *Psychonomic Bulletin & Review, 14*, 1011-1026.",
)
EZ = Reference(
    "Wagenmakers et al., 2007",
    "Wagenmakers, E.-J., van der Maas, H. L. J., & Grasman, R. P. P. P. (2007). An EZ-diffusion "
    "model for response time and accuracy. *Psychonomic Bulletin & Review, 14*, 3-22. "
    "https://doi.org/10.3758/BF03194023",
)
_CONTAMINANTS = {
    "default": "Contaminants were modelled as a free share of fast guesses and a free share of "
    "slow lapses, both choosing at random.",
    "dmat": f"Contaminants were modelled as guesses and delayed starts ({DMAT}).",
    "none": "No contaminants were modelled.",
}
_EZ_WITHIN = (
    "The equations were solved for the mean and variance that the model has between the cut-offs "
    "and before any deadline."
)


def _objective(settings: DiffusionSettings) -> str:
    if settings.method == "ml":
        return "by maximising the likelihood of every trial's response and time"
    edges = {
        "percentiles": "the 10th, 30th, 50th, 70th and 90th percentiles",
        "fixed": "DMAT's fixed times",
        "own": f"{listed((f'{edge:g}' for edge in settings.edges), 30)} ms",
    }[settings.bins]
    if settings.lower_edges:
        lower = listed((f"{edge:g}" for edge in settings.lower_edges), 30)
        edges += f", and for the lower boundary at {lower} ms"
    aim = "minimising Pearson's chi-square"
    aim = "maximising the multinomial likelihood" if settings.method == "multinomial" else aim
    return f"by {aim} of the counts in RT bins with edges at {edges} ({DMAT})"


def _shrinkage(done: Done) -> str:
    if said(done, SPARING):
        return "Both shares had exponential priors, which model comparisons did not use."
    if not said(done, DRAWN):
        return ""
    names = listed(name for name in SPREADS if getattr(done.settings, name) is None)
    return (
        f"The estimates maximised a penalised likelihood: {names} had t priors centred on values "
        "that we estimated from all participants together, and drift and the contaminants' shares "
        "had weak priors that offset their bias in small samples. Intervals include the "
        "uncertainty of those centres. Model comparisons used the unpenalised maximum."
    )


def _diffusion(done: Done) -> str:
    settings: DiffusionSettings = done.settings
    study = Study(done.given, settings)
    upper = study.sides[1]
    coding = (
        f"The upper boundary stood for '{upper[:1].lower()}{upper[1:]}', within-trial noise was "
        f"s = {settings.scale}, and times are in seconds."
    )
    unused = study.usage.in_words()
    if settings.method == "ez":
        return paragraph(
            "We computed boundary separation, drift rate and non-decision time for each "
            f"participant and condition with the EZ equations ({EZ}), with standard errors by "
            "the delta method.",
            coding,
            _EZ_WITHIN if said(done, ALLOWED) else "",
            unused,
            means(done),
        )
    late = any(
        row["use"] == "fitted: later than the deadline"
        for section in done.sections
        for row in section.tables.get("trials_used", ())
    )
    return paragraph(
        f"We fitted the diffusion model ({RATCLIFF}) to each participant {_objective(settings)}.",
        coding,
        parameters(done, TOPIC),
        _CONTAMINANTS[settings.contaminants],
        _shrinkage(done),
        "Trials that missed the deadline were fitted as censored at it." * late,
        CUT_OFFS if said(done, ALLOWED) else "",
        unused,
        intervals(done),
    )


def _explorer(_: Done) -> str:
    return f"We computed the predictions of the diffusion model ({RATCLIFF}) for set parameters."


DIFFUSION = About("diffusion.md", _diffusion, (RATCLIFF, DMAT, EZ))
EXPLORER = About("diffusion.md", _explorer, (RATCLIFF,))
