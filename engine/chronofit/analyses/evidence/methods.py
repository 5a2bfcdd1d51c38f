"""The evidence family's methods paragraphs, references and manual pages."""

from chronofit.analyses.evidence import meta_d
from chronofit.analyses.evidence.fit import CHOICES, CONFIDENCE
from chronofit.analyses.fit.hierarchical.methods import BY_SAMPLING, REFERENCES, sampling
from chronofit.analyses.fit.methods import intervals, paragraph, parameters, people, resampled
from chronofit.analysis import About, Done, Reference
from chronofit.core.words import listed
from chronofit.tasks.confidence.scale import Scale
from chronofit.tasks.evidence.linearization.linearize import saved_curve
from chronofit.tasks.evidence.study import Study

REMETA = Reference(
    "Guggenmos, 2022",
    "Guggenmos, M. (2022). Reverse engineering of metacognition. *eLife, 11*, e75420. "
    "https://doi.org/10.7554/eLife.75420",
)
MANISCALCO = Reference(
    "Maniscalco & Lau, 2012",
    "Maniscalco, B., & Lau, H. (2012). A signal detection theoretic approach for estimating "
    "metacognitive sensitivity from confidence ratings. *Consciousness and Cognition, 21*(1), "
    "422\N{EN DASH}430. https://doi.org/10.1016/j.concog.2011.09.021",
)
_POOLED = "from the hits and false alarms of all participants together,"
_ESTIMATORS = {
    "levels": f"{_POOLED} level by level",
    "rolling": f"{_POOLED} in a rolling window",
    "bins": f"{_POOLED} in bins of equal width",
    "quantiles": f"{_POOLED} in bins at quantiles",
    "within": "as one curve that participants share, each with their own noise and bias",
}
_SOURCES = {
    "report": "beta-distributed noise in the report of confidence",
    "readout": "lognormal noise in the readout of the evidence",
    "temperature": "lognormal noise in the observer's estimate of their own sensory noise",
}


def _linearity(done: Done) -> str:
    settings = done.settings
    method = next(item.model for part in done.sections for item in part.estimates)
    details = [f"{settings.bins} bins"] if method in ("bins", "quantiles") else []
    details += [f"at least {settings.window:,} trials"] if settings.window else []
    details += [f"smoothing {settings.smoothing:g}"] if settings.smoothing is not None else []
    return paragraph(
        f"We estimated the evidence that each stimulus magnitude gives ({settings.link} link) "
        f"{_ESTIMATORS[method]}{f' ({listed(details)})' if details else ''}, for use in models "
        f"that take evidence to be proportional to the stimulus ({REMETA}).",
        "Linearity was tested by the likelihood ratio of a freely bending curve to a straight "
        "one, with noise and bias free for each participant.",
        f"The curve's 95% intervals come from {settings.resamples:,} resamples."
        if resampled(done)
        else "",
        "A curve saved from other data was tested too, and gave the linearized evidence."
        if saved_curve(Study(done.given, settings))
        else "Each trial's linearized evidence was cross-fitted."
        if settings.cross_fit
        else "",
    )


_ALONE = "to each participant's choices by maximum likelihood"


def _choices(done: Done) -> str:
    settings, evidence = done.settings, "Stimulus magnitudes were taken as given."
    study = Study(done.given, settings)
    if saved_curve(study):
        evidence = "Magnitudes were turned into evidence by a curve saved from other data."
    elif settings.linearize or settings.curve or not study.proportional:
        evidence = "Stimulus levels were turned into evidence by a cross-fitted curve."
    noise = "normal" if settings.link == "probit" else "logistic"
    return paragraph(
        f"We fitted ReMeta's type 1 model ({REMETA}), with {noise} sensory noise, "
        f"{BY_SAMPLING if settings.hierarchical else _ALONE}.",
        evidence,
        parameters(done, CHOICES),
    )


def _ending(done: Done) -> str:
    settings = done.settings
    pooled = listed(settings.pooled) or "the free parameters"
    kind = "shared by everyone" if settings.group == "shared" else "normal random effects"
    group = f"We also fitted a group model, in which {pooled} were {kind}."
    grouped = settings.group != "separate" and people(done) > 1
    if settings.hierarchical:
        return intervals(done)
    if any("priors" in section.tables for section in done.sections):
        return paragraph(intervals(done), "We also fitted a hierarchical model.", sampling(done))
    return paragraph(intervals(done), group if grouped else "")


def _psychometric(done: Done) -> str:
    return paragraph(_choices(done), _ending(done))


def _confidence(done: Done) -> str:
    ratings = len(Scale(Study(done.given, done.settings), done.settings))
    return paragraph(
        _choices(done),
        "With each participant's own fit of that model held, we fitted the type 2 model to "
        f"confidence, as {ratings} ordered ratings, with {_SOURCES[done.settings.source]}.",
        parameters(done, CONFIDENCE),
        _ending(done),
    )


def _meta_d(done: Done) -> str:
    fit = meta_d.MetaFit(done.given, done.settings)
    alone = "to each participant's choices and ratings by maximum likelihood"
    return paragraph(
        f"We fitted meta-d' ({MANISCALCO}), with equal variances and {len(fit.task.scale)} ordered "
        f"ratings, {BY_SAMPLING if done.settings.hierarchical else alone}.",
        *fit.notes,
        parameters(done, meta_d.TOPIC),
        intervals(done),
    )


def _explorer(_: Done) -> str:
    return f"We computed the predictions of the meta-d' model ({MANISCALCO}) for set parameters."


META_D = About("meta-d.md", _meta_d, (MANISCALCO, *REFERENCES))
META_D_EXPLORER = About("meta-d.md#exploring", _explorer, (MANISCALCO,))
LINEARITY = About("evidence.md#the-linearity-check", _linearity, (REMETA,))
PSYCHOMETRIC = About("evidence.md#the-psychometric-curve", _psychometric, (REMETA, *REFERENCES))
CONFIDENCE_MODEL = About("evidence.md#the-confidence-model", _confidence, (REMETA, *REFERENCES))
